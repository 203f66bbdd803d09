//! A relay in front of the real API server that lets one new write through, and then stalls the next.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;

use derig_testbed::{Running, Scene};
use serde_json::json;

/// Writes that change nothing that a rule is about.
const INCIDENTAL: [&str; 5] = ["/leases", "/events", "reviews ", "\"dryRun\":[\"All\"]", "/namespaces/derig-system/"];

#[derive(Default)]
struct Gate {
    /// A write that is repeated after a restart is no further step.
    passed: HashSet<String>,
    is_spent: bool,
    is_stalling: bool,
}

pub struct Relay {
    gate: Arc<Mutex<Gate>>,
    _proxy: Running,
}

impl Relay {
    /// Points `controller.kubeconfig` at a new relay. kubectl's proxy adds TLS and the controller's credentials.
    pub fn start(scene: &Scene) -> Self {
        let proxy = scene.spawn("kubectl", "proxy --kubeconfig controller.kubeconfig --unix-socket proxy.sock");
        let socket = scene.path("proxy.sock");
        scene.wait_until("the proxy listens", || Ok(UnixStream::connect(&socket).is_ok()));
        let (listener, gate) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Gate>>::default());
        let mut kubeconfig = scene.kubeconfig();
        kubeconfig["clusters"][0]["cluster"] = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
        kubeconfig["users"][0]["user"] = json!({});
        scene.write("controller.kubeconfig", &kubeconfig.to_string());

        let shared = gate.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (gate, server) = (shared.clone(), UnixStream::connect(&socket));
                thread::spawn(move || forward(client, server?, &gate));
            }
        });
        Self { gate, _proxy: proxy }
    }

    pub fn is_stalling(&self) -> bool {
        self.gate.lock().unwrap().is_stalling
    }

    pub fn allow_another_write(&self) {
        let mut gate = self.gate.lock().unwrap();
        (gate.is_spent, gate.is_stalling) = (false, false);
    }
}

impl Gate {
    fn admits(&mut self, request: &str) -> bool {
        let is_step = !request.starts_with("GET ") && !INCIDENTAL.iter().any(|text| request.contains(text));
        if is_step && !self.passed.contains(request) {
            self.is_stalling = std::mem::replace(&mut self.is_spent, true);
            self.passed.extend((!self.is_stalling).then(|| request.to_owned()));
            return !self.is_stalling;
        }
        true
    }
}

fn forward(client: TcpStream, mut server: UnixStream, gate: &Mutex<Gate>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let (mut requests, mut is_watch) = (BufReader::new(client), false);
    while let Ok(request) = read_request(&mut requests) {
        is_watch = request.contains("watch=true");
        if gate.lock().unwrap().admits(&request) {
            server.write_all(request.as_bytes())?;
        }
    }
    // A write that was let through must land, though its sender has died.
    if is_watch { server.shutdown(Shutdown::Both) } else { Ok(()) }
}

fn read_request(from: &mut impl BufRead) -> io::Result<String> {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        if from.read_line(&mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    from.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}
