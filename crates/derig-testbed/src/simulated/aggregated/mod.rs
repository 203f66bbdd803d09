//! An aggregated API, whose objects live outside the control plane and outlast its APIService.

mod store;

use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustls::ServerConfig;
use serde_json::{Value, json};
use store::{Filter, Store};
use ureq::http::Request;

use super::https::{accept, read_head, tls_for};
use crate::scene::must;
use crate::{Client, Scene, wait};

/// How long a watch stays open.
const WATCH_TIME: Duration = Duration::from_secs(10);

/// The server behind `APIService v1.NAME.$group` and `Service NAME`, with one namespaced kind.
///
/// Its only write is DELETE, which it reports as a success even while the object lingers, and carries out even as a dry
/// run. It holds up every namespace while it starts or is down, so its scene needs a cluster of its own.
#[derive(Clone)]
pub struct AggregatedApi(Arc<Backend>);

struct Backend {
    admin: Client,
    tls: Arc<ServerConfig>,
    port: u16,
    group: String,
    kind: String,
    store: Mutex<Store>,
    is_down: AtomicBool,
}

impl Scene {
    /// Serves `kind` in the group `NAME.$group` until the scene ends, and waits until it is discovered.
    #[track_caller]
    pub fn aggregated_api(&self, name: &str, kind: &str) -> AggregatedApi {
        let listener = must(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let api = AggregatedApi(Arc::new(Backend {
            admin: self.admin.clone(),
            tls: must(tls_for(&self.cluster, "127.0.0.1")),
            port: must(listener.local_addr()).port(),
            group: self.text(&format!("{name}.$group")),
            kind: kind.to_owned(),
            store: Mutex::default(),
            is_down: AtomicBool::new(false),
        }));
        let backend = api.0.clone();
        let over = self.over.clone();
        must(listener.set_nonblocking(true));
        self.workers.lock().unwrap().push(thread::spawn(move || {
            while !over.load(Ordering::Relaxed) {
                let backend = backend.clone();
                match listener.accept() {
                    Ok((connection, _)) => {
                        drop(thread::spawn(move || backend.serve_connection(connection)))
                    }
                    Err(_) => thread::sleep(Duration::from_millis(20)),
                }
            }
        }));
        self.apply(&api.manifest(name));
        api.wait_until_available(true);
        api
    }
}

impl AggregatedApi {
    /// `APIService v1.NAME.$group`.
    pub fn api_service(&self) -> String {
        format!("APIService v1.{}", self.0.group)
    }

    /// A Service of this name, and the APIService that calls it.
    pub fn manifest(&self, service: &str) -> String {
        let Backend { group, port, .. } = &*self.0;
        format!(
            "
            Service {service}: {{spec: {{type: ExternalName, externalName: 127.0.0.1}}}}
            APIService v1.{group}:
              spec:
                {{group: {group}, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
                  insecureSkipTLSVerify: true, service: {{namespace: $ns, name: {service}, port: {port}}}}}
            "
        )
    }

    /// Stores an object, which lingers for this long after its DELETE, and returns it.
    pub fn add(&self, namespace: &str, name: &str, spec: Value, lingers: Duration) -> Value {
        let namespace = self.0.admin.names.substitute(namespace);
        let metadata = json!({"name": name, "namespace": namespace, "uid": format!("uid-of-{namespace}-{name}")});
        let object = json!({"apiVersion": self.0.api_version(), "kind": self.0.kind, "metadata": metadata, "spec": spec});
        self.0.store().add(object, lingers)
    }

    /// The name of each object that it stores, followed by ` (terminating)` if it has had its DELETE.
    pub fn stored(&self) -> Vec<String> {
        self.0.store().names()
    }

    /// While down, it answers 503. Waits until the API server has noticed.
    #[track_caller]
    pub fn set_down(&self, is_down: bool) {
        self.0.is_down.store(is_down, Ordering::Relaxed);
        self.wait_until_available(!is_down);
    }

    /// Waits until the APIService's condition and discovery both say so.
    #[track_caller]
    pub fn wait_until_available(&self, is_available: bool) {
        let Backend { admin, group, .. } = &*self.0;
        let name = self.api_service();
        let expected = if is_available {
            ["True", "Current"]
        } else {
            ["False", "Stale"]
        };
        let mut polls = 0;
        let has_noticed = || {
            // Without an edit, the API server looks again only after a minute.
            if polls % 10 == 0 {
                admin.patch(
                    &name,
                    &format!("metadata: {{labels: {{poll: n{polls}-{is_available}}}}}"),
                )?;
            }
            polls += 1;
            let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
            let request = Request::get("/apis").header("Accept", accept).body("")?;
            let text = admin.api.relay(request)?.into_body().read_to_string()?;
            let discovered: Value = serde_json::from_str(&text)?;
            let mut groups = discovered["items"].as_array().into_iter().flatten();
            let listed = groups.find(|listed| listed["metadata"]["name"] == *group);
            let api = admin.get(&name)?.unwrap_or_default();
            Ok(api["status"]["conditions"][0]["status"] == expected[0]
                && listed.is_some_and(|listed| listed["versions"][0]["freshness"] == expected[1]))
        };
        must(wait::until(&format!("{name} is {expected:?}"), has_noticed));
    }
}

impl Backend {
    fn api_version(&self) -> String {
        format!("{}/v1", self.group)
    }

    fn plural(&self) -> String {
        self.kind.to_lowercase() + "s"
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        let mut store = self.store.lock().unwrap();
        store.remove_due();
        store
    }

    fn serve_connection(&self, connection: TcpStream) -> Result<()> {
        connection.set_nonblocking(false)?;
        let mut reader = BufReader::new(accept(&self.tls, connection)?);
        let head = read_head(&mut reader)?;
        let mut words = head.split(' ');
        let method = words.next().unwrap_or_default();
        self.answer(method, words.next().unwrap_or_default(), reader.get_mut())?;
        reader.get_mut().conn.send_close_notify();
        reader.get_mut().flush()?;
        // Closing with a request's body unread would reset the connection.
        Ok(reader.read_to_end(&mut Vec::new()).map(drop)?)
    }

    fn answer(&self, method: &str, target: &str, client: &mut impl Write) -> Result<()> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameter = |prefix| query.split('&').find_map(|pair| pair.strip_prefix(prefix));
        if self.is_down.load(Ordering::Relaxed) {
            return send(client, 503, &status(503, "ServiceUnavailable"));
        }
        let Some(rest) = path.strip_prefix(&format!("/apis/{}", self.api_version())) else {
            return send(client, 404, "");
        };
        let (namespace, name) = match rest.split('/').skip(1).collect::<Vec<_>>()[..] {
            [] => return send(client, 200, &self.resources().to_string()),
            [_] => (None, None),
            ["namespaces", namespace, _] => (Some(namespace), None),
            ["namespaces", namespace, _, name] => (Some(namespace), Some(name)),
            _ => return send(client, 404, ""),
        };
        let filter = Filter {
            namespace,
            name: name.or(parameter("fieldSelector=metadata.name%3D")),
        };
        let (items, version) = self.store().list(&filter);
        match (method, name) {
            ("GET", None) if parameter("watch=").is_some() => {
                let after = parameter("resourceVersion=").and_then(|text| text.parse().ok());
                self.watch(&filter, after.unwrap_or(0), client)
            }
            ("GET", None) => {
                let list = json!({
                    "apiVersion": self.api_version(), "kind": format!("{}List", self.kind),
                    "metadata": {"resourceVersion": version.to_string()}, "items": items,
                });
                send(client, 200, &list.to_string())
            }
            (_, Some(_)) if items.is_empty() => send(client, 404, &status(404, "NotFound")),
            ("GET", Some(_)) => send(client, 200, &items[0].to_string()),
            ("DELETE", Some(_)) => {
                self.store().delete(&filter);
                send(client, 200, &status(200, ""))
            }
            _ => send(client, 405, &status(405, "MethodNotAllowed")),
        }
    }

    fn watch(&self, filter: &Filter, mut after: usize, client: &mut impl Write) -> Result<()> {
        send(client, 200, "")?;
        let began = Instant::now();
        while began.elapsed() < WATCH_TIME && !self.is_down.load(Ordering::Relaxed) {
            let events = self.store().events(filter, &mut after);
            for event in events {
                writeln!(client, "{event}")?;
            }
            client.flush()?;
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn resources(&self) -> Value {
        let verbs = ["create", "delete", "get", "list", "patch", "watch"];
        let resource = json!({"name": self.plural(), "singularName": "", "kind": self.kind, "namespaced": true, "verbs": verbs});
        json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": self.api_version(), "resources": [resource]})
    }
}

fn status(code: u16, reason: &str) -> String {
    let status = if code == 200 { "Success" } else { "Failure" };
    json!({"apiVersion": "v1", "kind": "Status", "status": status, "code": code, "reason": reason, "message": reason})
        .to_string()
}

fn send(client: &mut impl Write, code: u16, body: &str) -> Result<()> {
    write!(
        client,
        "HTTP/1.1 {code} X\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}"
    )?;
    Ok(client.flush()?)
}
