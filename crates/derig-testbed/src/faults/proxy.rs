//! Plain HTTP on loopback in front, and a user's connection to the real API server behind.
//!
//! It writes HTTP itself, because a server library would not break off in the middle of a reply.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use ureq::http::Request;

use crate::Scene;
use crate::cluster::api::Api;
use crate::scene::must;

const STREAM: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n";
const PASSED_HEADERS: [&str; 3] = ["accept", "content-type", "user-agent"];

/// One request.
pub struct Call {
    /// Such as `DELETE`.
    pub method: String,
    /// Without the query. A policy may change it.
    pub path: String,
    /// Without the question mark.
    pub query: String,
    /// What is sent on, so a policy may change it.
    pub body: String,
    headers: Vec<(String, String)>,
}

impl Call {
    /// Whether the reply is a stream of events.
    pub fn is_watch(&self) -> bool {
        self.query.contains("watch=true")
    }

    /// Whether it would change the cluster.
    pub fn is_write(&self) -> bool {
        let is_dry = self.query.contains("dryRun=All") || self.body.contains(r#""dryRun":["All"]"#);
        self.method != "GET" && !is_dry && !self.path.ends_with("reviews")
    }

    /// The same for a request and its repetition, in this run or another.
    pub fn key(&self) -> String {
        let sort = match self.method.as_str() {
            "GET" if self.is_watch() => " (watch)",
            _ if self.method == "GET" || self.is_write() => "",
            _ => " (dry)",
        };
        format!("{} {}{sort}", self.method, self.path)
    }
}

/// What can happen to one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The connection is cut, and the server never gets the request.
    Cut,
    /// The server never gets the request, and the connection stays open.
    Hang,
    /// The server never gets the request, which is answered with this status. A 429 says `Retry-After: 1`.
    Status(u16),
    /// The server never gets the request, which is answered as when the kind's cache cannot be filled.
    CacheNotReady,
    /// The server carries the request out, and the connection is cut.
    LoseReply,
    /// The server carries the request out, and the answer is a 500 all the same.
    SpoilReply,
    /// The connection is cut halfway through the reply, or through a watch's first event.
    Truncate,
    /// The request, or each event of a watch, is held up.
    Late(Duration),
    /// A watch begins, says nothing for this long, and is cut.
    Stall(Duration),
    /// A watch begins, and reports 410 Gone.
    Compacted,
    /// The reply has another word in place of this text.
    Hide(&'static str),
}

type Policy = dyn Fn(&mut Call) -> Option<Fault> + Send + Sync;

struct Shared {
    upstream: Api,
    policy: Box<Policy>,
    written: Mutex<Vec<String>>,
}

/// Takes new connections until it is dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    address: SocketAddr,
    is_over: Arc<AtomicBool>,
}

impl Scene {
    /// Starts a proxy that acts as the user of the kubeconfig `from`, and writes the kubeconfig `to` for reaching it.
    #[track_caller]
    pub fn proxy(
        &self,
        (from, to): (&str, &str),
        policy: impl Fn(&mut Call) -> Option<Fault> + Send + Sync + 'static,
    ) -> Proxy {
        let mut kubeconfig: Value = must(serde_json::from_slice(&must(fs::read(self.path(from)))));
        let user = std::mem::replace(&mut kubeconfig["users"][0]["user"], json!({}));
        let upstream = match user["token"].as_str() {
            Some(token) => must(Api::with_token(
                self.cluster.url(),
                &self.cluster.authority,
                token.into(),
            )),
            None if user == self.kubeconfig()["users"][0]["user"] => self.admin.api.clone(),
            None => panic!("{from} has no token, and is not the administrator's"),
        };
        let listener = must(TcpListener::bind("127.0.0.1:0"));
        let address = must(listener.local_addr());
        // The authority stays, or the client would spend its time on loading those of the system.
        kubeconfig["clusters"][0]["cluster"]["server"] = json!(format!("http://{address}"));
        self.write(to, &kubeconfig.to_string());

        let shared = Arc::new(Shared {
            upstream,
            policy: Box::new(policy),
            written: Mutex::default(),
        });
        let served = shared.clone();
        let is_over = Arc::<AtomicBool>::default();
        let proxy = Proxy {
            shared,
            address,
            is_over: is_over.clone(),
        };
        thread::spawn(move || {
            for client in listener
                .incoming()
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .flatten()
            {
                let served = served.clone();
                thread::spawn(move || served.serve(&client));
            }
        });
        proxy
    }
}

impl Proxy {
    /// The [`Call::key`] of each write that the server has accepted.
    pub fn written(&self) -> Vec<String> {
        self.shared.written.lock().unwrap().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    /// Any error cuts the connection, as does an API server that is down.
    fn serve(&self, mut client: &TcpStream) -> Result<()> {
        client.set_nodelay(true)?;
        let mut requests = BufReader::new(client);
        loop {
            let mut call = read_call(&mut requests)?;
            let fault = (self.policy)(&mut call);
            match fault {
                Some(Fault::Cut) => return Ok(()),
                Some(Fault::Hang) => return Ok(io::copy(&mut requests, &mut io::sink()).map(drop)?),
                Some(Fault::Status(code)) => refuse(client, code)?,
                Some(Fault::CacheNotReady) => {
                    let mut status = status(429);
                    status["message"] = json!("storage is (re)initializing");
                    answer_with(client, 429, &status)?
                }
                Some(Fault::Stall(time)) => {
                    client.write_all(STREAM)?;
                    sleep(time);
                    return Ok(());
                }
                Some(Fault::Compacted) => {
                    client.write_all(STREAM)?;
                    client.write_all(
                        chunk(&format!(
                            "{}\n",
                            json!({"type": "ERROR", "object": status(410)})
                        ))
                        .as_bytes(),
                    )?;
                    client.write_all(chunk("").as_bytes())?;
                }
                _ => self.forward(&call, fault, client)?,
            }
        }
    }

    fn forward(&self, call: &Call, fault: Option<Fault>, mut client: &TcpStream) -> Result<()> {
        let delay = match fault {
            Some(Fault::Late(time)) => time,
            _ => Duration::ZERO,
        };
        let censor = |text: String| {
            if let Some(Fault::Hide(word)) = fault {
                text.replace(word, "hidden")
            } else {
                text
            }
        };
        let send = move |text: String| write_reply(client, &text, fault == Some(Fault::Truncate));
        sleep(delay);
        let request = Request::builder()
            .method(&*call.method)
            .uri(format!("{}?{}", call.path, call.query));
        let request = call.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let (head, body) = self
            .upstream
            .relay(request.body(&*call.body)?)?
            .into_parts();
        let mut body = BufReader::new(body.into_reader());
        if call.is_write() && head.status.is_success() {
            self.written.lock().unwrap().push(call.key());
        }
        if call.is_watch() && head.status.is_success() {
            client.write_all(STREAM)?;
            // Events are timed as they arrive, so that the delays of a busy watch do not add up.
            let (sender, events) = mpsc::channel();
            thread::spawn(move || {
                body.lines()
                    .try_for_each(|event| sender.send((Instant::now(), event)))
            });
            for (arrived, event) in events {
                sleep(delay.saturating_sub(arrived.elapsed()));
                send(chunk(&censor(event? + "\n")))?;
            }
            return send(chunk(""));
        }
        let mut text = String::new();
        body.read_to_string(&mut text)?;
        let passed = |name| {
            Some(format!(
                "{name}: {}\r\n",
                head.headers.get(name)?.to_str().ok()?
            ))
        };
        let headers: String = ["retry-after", "audit-id"]
            .into_iter()
            .filter_map(passed)
            .collect();
        match fault {
            Some(Fault::LoseReply) => bail!("the reply is lost"),
            Some(Fault::SpoilReply) => refuse(client, 500),
            _ => send(reply(head.status.as_u16(), &headers, &censor(text))),
        }
    }
}

/// With `truncate`, writes only a part and fails, which cuts the connection.
fn write_reply(mut client: &TcpStream, text: &str, truncate: bool) -> Result<()> {
    let length = if truncate {
        text.len() * 3 / 4
    } else {
        text.len()
    };
    client.write_all(&text.as_bytes()[..length])?;
    ensure!(!truncate, "the reply is truncated");
    Ok(())
}

fn read_call(from: &mut impl BufRead) -> Result<Call> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(
            from.read_until(b'\n', &mut head)? > 0,
            "the client has gone"
        );
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    let (method, target) = request
        .method
        .zip(request.path)
        .context("the request is malformed")?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |name: &str| {
        let found = request
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(found.value).into_owned())
    };
    let mut body = vec![0; header("content-length").map_or(Ok(0), |length| length.parse())?];
    from.read_exact(&mut body)?;
    let headers = PASSED_HEADERS
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), header(name)?)))
        .collect();
    Ok(Call {
        method: method.into(),
        path: path.into(),
        query: query.into(),
        body: String::from_utf8(body)?,
        headers,
    })
}

fn refuse(client: &TcpStream, code: u16) -> Result<()> {
    answer_with(client, code, &status(code))
}

fn answer_with(mut client: &TcpStream, code: u16, status: &Value) -> Result<()> {
    let headers = if code == 429 {
        "Retry-After: 1\r\n"
    } else {
        ""
    };
    Ok(client.write_all(reply(code, headers, &status.to_string()).as_bytes())?)
}

fn status(code: u16) -> Value {
    let reason = match code {
        401 => "Unauthorized",
        410 => "Expired",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        _ => "InternalError",
    };
    let message = format!("injected fault: {reason}");
    json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "code": code, "reason": reason, "message": message})
}

fn reply(code: u16, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {code} \r\nContent-Type: application/json\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}
