//! The kubelet's side of `kubectl logs`, for logs that a test writes.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use serde_json::json;

use super::https::{accept, read_head, tls_for};
use crate::Scene;
use crate::cluster::Cluster;
use crate::cluster::kubelet::NODE;
use crate::scene::must;

pub(crate) struct Logs {
    tls: Arc<ServerConfig>,
    /// By `NAMESPACE/POD`, and whether it is that of the previous run.
    texts: Mutex<HashMap<(String, bool), String>>,
}

impl Scene {
    /// Sets the log of a Pod in `$ns`, or of its previous run. Each line must begin with its time, as on a node.
    #[track_caller]
    pub fn write_log(&self, pod: &str, previous: bool, text: &str) {
        let logs = self
            .cluster
            .logs
            .get_or_init(|| must(Logs::serve(&self.cluster)));
        logs.texts.lock().unwrap().insert(
            (self.text(&format!("$ns/{pod}")), previous),
            self.text(text),
        );
    }
}

impl Logs {
    fn serve(cluster: &Cluster) -> Result<Arc<Self>> {
        let logs = Arc::new(Self {
            tls: tls_for(cluster, "127.0.0.1")?,
            texts: Mutex::default(),
        });
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let status = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr()?.port()}},
        });
        cluster.admin().patch(
            &format!("/api/v1/nodes/{NODE}/status"),
            &json!({"status": status}),
        )?;
        let served = logs.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                drop(served.answer(connection));
            }
        });
        Ok(logs)
    }

    fn answer(&self, connection: TcpStream) -> Result<()> {
        let mut reader = BufReader::new(accept(&self.tls, connection)?);
        let head = read_head(&mut reader)?;
        let body = self.tail(head.split(' ').nth(1).unwrap_or_default())?;
        let stream = reader.get_mut();
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        )?;
        stream.write_all(&body)?;
        Ok(stream.flush()?)
    }

    /// For `/containerLogs/NAMESPACE/POD/CONTAINER?QUERY`.
    fn tail(&self, target: &str) -> Result<Vec<u8>> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (pod, _container) = path
            .trim_start_matches("/containerLogs/")
            .rsplit_once('/')
            .context("no container")?;
        let query: HashMap<&str, &str> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .collect();
        let limit = |key| {
            query
                .get(key)
                .map_or(Ok(usize::MAX), |number| number.parse())
        };
        let key = (pod.to_owned(), query.get("previous") == Some(&"true"));
        let text = self
            .texts
            .lock()
            .unwrap()
            .get(&key)
            .cloned()
            .unwrap_or_default();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let mut body = lines[lines.len().saturating_sub(limit("tailLines")?)..]
            .concat()
            .into_bytes();
        body.truncate(limit("limitBytes")?);
        Ok(body)
    }
}
