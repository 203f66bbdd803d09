//! A proxy that puts the API server a round trip away.
//!
//! It relays bytes, so TLS and HTTP are those of the program and the server, and each handshake
//! costs what it would. It models neither a limited bandwidth nor lost packets.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::sync::{Arc, Weak};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};
use std::{fs, iter};

use serde_json::Value;

use crate::Scene;
use crate::scene::must;

/// Takes new connections until it is dropped.
pub struct Distance(Arc<SocketAddr>);

impl Scene {
    /// Starts a proxy that adds `round_trip` to every exchange, and writes the kubeconfig `to`, with
    /// which the user of the kubeconfig `from` goes through it.
    #[track_caller]
    pub fn distance(&self, (from, to): (&str, &str), round_trip: Duration) -> Distance {
        let server: SocketAddr = must(self.cluster.url().trim_start_matches("https://").parse());
        let listener = must(TcpListener::bind("127.0.0.1:0"));
        let distance = Distance(Arc::new(must(listener.local_addr())));
        let mut kubeconfig: Value = must(serde_json::from_slice(&must(fs::read(self.path(from)))));
        kubeconfig["clusters"][0]["cluster"]["server"] = distance.url().into();
        self.write(to, &kubeconfig.to_string());
        let handle: Weak<SocketAddr> = Arc::downgrade(&distance.0);
        thread::spawn(move || {
            let clients = listener.incoming();
            for client in clients.take_while(|_| handle.strong_count() > 0).flatten() {
                thread::spawn(move || connect(client, server, round_trip));
            }
        });
        distance
    }
}

impl Distance {
    /// The API server's address, by way of this proxy.
    pub fn url(&self) -> String {
        format!("https://{}", self.0)
    }
}

impl Drop for Distance {
    fn drop(&mut self) {
        let address = *self.0;
        self.0 = Arc::new(address);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(address);
    }
}

fn connect(client: TcpStream, server: SocketAddr, round_trip: Duration) -> io::Result<()> {
    // TCP's own handshake.
    sleep(round_trip);
    let server = TcpStream::connect(server)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    thread::scope(|threads| {
        threads.spawn(|| relay(&client, &server, round_trip / 2));
        relay(&server, &client, round_trip / 2);
    });
    Ok(())
}

/// Delays each chunk from its own arrival, so that delays overlap as on a wire.
fn relay(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) {
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|threads| {
        threads.spawn(move || {
            for (due, chunk) in receiver {
                sleep(due.saturating_duration_since(Instant::now()));
                if to.write_all(&chunk).is_err() {
                    break;
                }
            }
            let _ = to.shutdown(Shutdown::Both);
        });
        let mut buffer = vec![0; 64 * 1024];
        let chunks = iter::from_fn(|| {
            let length = from.read(&mut buffer).ok().filter(|length| *length > 0)?;
            Some((Instant::now() + delay, buffer[..length].to_vec()))
        });
        let _ = { chunks }.try_for_each(move |chunk| sender.send(chunk));
    });
}
