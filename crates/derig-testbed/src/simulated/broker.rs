//! An Open Service Broker that is strict about its requests, and faulty on demand.

use std::collections::{BTreeSet, VecDeque};
use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::ServerConfig;

use super::https::{accept, read_head, tls_for};
use crate::Scene;
use crate::scene::must;

/// It knows only the service `redis`, the plan `small` and the user `admin`.
#[derive(Clone)]
pub struct Broker {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// By their paths after `/v2/service_instances/`.
    provisioned: BTreeSet<String>,
    is_down: bool,
    is_busy: bool,
    script: VecDeque<String>,
    requests: Vec<String>,
}

impl Scene {
    /// Serves a broker on loopback until the scene ends.
    #[track_caller]
    pub fn broker(&self) -> Broker {
        self.serve_broker(None)
    }

    /// The same over HTTPS, and the PEM of the authority to trust.
    #[track_caller]
    pub fn secure_broker(&self) -> (Broker, String) {
        (
            self.serve_broker(Some(must(tls_for(&self.cluster, "127.0.0.1")))),
            self.cluster.authority.pem(),
        )
    }

    fn serve_broker(&self, tls: Option<Arc<ServerConfig>>) -> Broker {
        let listener = must(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let url = format!(
            "{}://{}",
            if tls.is_some() { "https" } else { "http" },
            must(listener.local_addr())
        );
        let broker = Broker {
            url,
            state: Arc::default(),
        };
        let over = self.over.clone();
        let served = broker.clone();
        must(listener.set_nonblocking(true));
        self.workers.lock().unwrap().push(thread::spawn(move || {
            while !over.load(Ordering::Relaxed) {
                let broker = served.clone();
                let tls = tls.clone();
                match listener.accept() {
                    Ok((connection, _)) => {
                        drop(thread::spawn(move || broker.accept(connection, tls)))
                    }
                    Err(_) => thread::sleep(Duration::from_millis(20)),
                }
            }
        }));
        broker
    }
}

impl Broker {
    /// The password of `admin`.
    pub const PASSWORD: &str = "open-sesame";
    /// As a scripted reply: none, for as long as the client waits.
    pub const SILENCE: &str = "";

    /// An HTTP reply. `status` may go on with header lines.
    pub fn reply(status: &str, body: &str) -> String {
        let (code, headers) = status
            .split_once('\n')
            .map_or((status, String::new()), |parts| {
                (parts.0, format!("{}\r\n", parts.1))
            });
        format!(
            "HTTP/1.1 {code} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    /// Its address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Makes an instance, or as `INSTANCE/service_bindings/ID` a binding.
    pub fn provision(&self, id: &str) {
        self.state().provisioned.insert(id.to_owned());
    }

    /// Whether it still exists.
    pub fn has(&self, id: &str) -> bool {
        self.state().provisioned.contains(id)
    }

    /// What a DELETE and its polls come to, for a simulated operator. True once it has gone.
    pub fn deprovision(&self, id: &str) -> bool {
        let mut state = self.state();
        if !state.is_down && !state.is_busy {
            state.provisioned.remove(id);
        }
        !state.is_down && !state.provisioned.contains(id)
    }

    /// While down, it answers 503.
    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    /// While busy, it accepts deletions and reports them in progress.
    pub fn set_busy(&self, is_busy: bool) {
        self.state().is_busy = is_busy;
    }

    /// Gives these replies to the next requests, whatever they ask.
    pub fn script(&self, replies: impl IntoIterator<Item = String>) {
        self.state().script.extend(replies);
    }

    /// The head of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state().requests.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn accept(&self, connection: TcpStream, tls: Option<Arc<ServerConfig>>) -> Result<()> {
        connection.set_nonblocking(false)?;
        match tls {
            Some(tls) => self.serve_connection(accept(&tls, connection)?),
            None => self.serve_connection(connection),
        }
    }

    fn serve_connection(&self, stream: impl Read + Write) -> Result<()> {
        let mut reader = BufReader::new(stream);
        let head = read_head(&mut reader)?;
        let reply = self.state().answer(head);
        if reply == Self::SILENCE {
            reader.read_to_end(&mut Vec::new())?;
        }
        reader.get_mut().write_all(reply.as_bytes())?;
        Ok(reader.get_mut().flush()?)
    }
}

impl State {
    fn answer(&mut self, head: String) -> String {
        let reply = self.script.pop_front().unwrap_or_else(|| {
            let (status, body) = self.obey(&head);
            Broker::reply(status, body)
        });
        self.requests.push(head);
        reply
    }

    fn obey(&mut self, head: &str) -> (&'static str, &'static str) {
        let mut words = head.split(' ');
        let method = words.next().unwrap_or_default();
        let target = words.next().unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let has = |pair| query.split('&').any(|given| given == pair);
        let login = format!(
            "authorization: Basic {}\r\n",
            BASE64_STANDARD.encode(format!("admin:{}", Broker::PASSWORD))
        );
        let Some(path) = path.strip_prefix("/v2/service_instances/") else {
            return ("404", "{}");
        };
        let (id, is_poll) = path
            .strip_suffix("/last_operation")
            .map_or((path, false), |id| (id, true));
        let is_well_formed = match method {
            "GET" => is_poll && has("operation=op%201%262"),
            "DELETE" => !is_poll && has("accepts_incomplete=true"),
            _ => false,
        };
        match (is_poll, self.is_busy) {
            _ if self.is_down => ("503", "{}"),
            _ if !head.contains(&login) => ("401", "{}"),
            _ if !head.contains("x-broker-api-version: 2.17\r\n") => ("412", "{}"),
            _ if !is_well_formed || !has("service_id=redis") || !has("plan_id=small") => {
                ("400", "{}")
            }
            (false, true) if self.provisioned.contains(id) => ("202", r#"{"operation": "op 1&2"}"#),
            (true, true) => ("200", r#"{"state": "in progress"}"#),
            _ if !self.provisioned.remove(id) => ("410", "{}"),
            (true, _) => ("200", r#"{"state": "succeeded"}"#),
            (false, _) => ("200", "{}"),
        }
    }
}
