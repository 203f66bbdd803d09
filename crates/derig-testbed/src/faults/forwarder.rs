//! Forwarding TCP connections unread, so that TLS runs from end to end.

use std::io::{self, Read, Write};
use std::iter;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use crate::scene::must;
use crate::wait;

/// What becomes of one connection.
#[derive(Clone, Copy)]
pub struct Route {
    /// The server, on loopback.
    pub to: SocketAddr,
    /// After how many bytes from the server it is cut.
    pub cut_after: Option<u64>,
    /// What is added to every exchange.
    pub round_trip: Duration,
}

impl Route {
    /// With no cut and no delay.
    pub fn to(to: SocketAddr) -> Self {
        Self {
            to,
            cut_after: None,
            round_trip: Duration::ZERO,
        }
    }
}

struct Client {
    connection: TcpStream,
    /// Serves it until it hangs up.
    thread: JoinHandle<()>,
    is_dead: Arc<AtomicBool>,
}

/// Stands for a Service, or for a network that cuts or delays connections. It listens until it is dropped.
pub struct Forwarder {
    address: SocketAddr,
    clients: Arc<Mutex<Vec<Client>>>,
    over: Arc<AtomicBool>,
}

impl Forwarder {
    /// Asks `route` about each connection, and closes one that gets none.
    #[track_caller]
    pub fn start(listen: &str, mut route: impl FnMut() -> Option<Route> + Send + 'static) -> Self {
        let listener = must(TcpListener::bind(listen));
        let forwarder = Self {
            address: must(listener.local_addr()),
            clients: Arc::default(),
            over: Arc::default(),
        };
        let (clients, over) = (forwarder.clients.clone(), forwarder.over.clone());
        thread::spawn(move || {
            let incoming = listener.incoming().flatten();
            for client in incoming.take_while(|_| !over.load(Ordering::Relaxed)) {
                // Locked first, so that a cut takes every connection that was routed before it.
                let mut clients = clients.lock().unwrap();
                clients.retain(|client| !client.thread.is_finished());
                if let (Some(route), Ok(copy)) = (route(), client.try_clone()) {
                    let is_dead = Arc::<AtomicBool>::default();
                    let flag = is_dead.clone();
                    let thread = thread::spawn(move || {
                        _ = forward(&copy, route, &flag);
                        _ = copy.shutdown(Shutdown::Both);
                    });
                    clients.push(Client {
                        connection: client,
                        thread,
                        is_dead,
                    });
                }
            }
        });
        forwarder
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Cuts every connection, and waits until the clients have noticed.
    #[track_caller]
    pub fn cut_all(&self) {
        let clients = std::mem::take(&mut *self.clients.lock().unwrap());
        for client in &clients {
            _ = client.connection.shutdown(Shutdown::Write);
        }
        must(wait::until("the clients hang up", || {
            Ok(clients.iter().all(|client| client.thread.is_finished()))
        }));
    }

    /// From now on loses every byte of the open connections and tells nobody, as a NAT that has forgotten them does.
    pub fn black_hole_all(&self) {
        for client in self.clients.lock().unwrap().iter() {
            client.is_dead.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.over.store(true, Ordering::Relaxed);
        // Wakes the listener.
        _ = TcpStream::connect(self.address);
    }
}

fn forward(client: &TcpStream, route: Route, is_dead: &AtomicBool) -> io::Result<()> {
    // TCP's own handshake.
    sleep(route.round_trip);
    let server = &TcpStream::connect(route.to)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let replies = server.take(route.cut_after.unwrap_or(u64::MAX));
    thread::scope(|threads| {
        threads.spawn(|| relay(client, server, route.round_trip / 2, is_dead));
        relay(replies, client, route.round_trip / 2, is_dead);
    });
    Ok(())
}

/// Delays each chunk from its own arrival, so that delays overlap as on a wire.
fn relay(mut from: impl Read, mut to: &TcpStream, delay: Duration, is_dead: &AtomicBool) {
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|threads| {
        threads.spawn(move || {
            for (due, chunk) in receiver {
                sleep(due.saturating_duration_since(Instant::now()));
                if !is_dead.load(Ordering::Relaxed) && to.write_all(&chunk).is_err() {
                    break;
                }
            }
            let _ = to.shutdown(Shutdown::Write);
        });
        let mut buffer = vec![0; 64 * 1024];
        let chunks = iter::from_fn(|| {
            let length = from.read(&mut buffer).ok().filter(|length| *length > 0)?;
            Some((Instant::now() + delay, buffer[..length].to_vec()))
        });
        let _ = { chunks }.try_for_each(move |chunk| sender.send(chunk));
    });
}
