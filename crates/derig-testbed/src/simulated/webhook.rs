//! An admission webhook behind a Service.

use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::ServerConfig;
use serde_json::{Value, json};

use super::https::{accept, read_head, tls_for};
use crate::scene::must;
use crate::scene::names::Name;
use crate::{Client, Cluster, Scene};

type Objection = dyn Fn(&Client) -> Result<Option<String>> + Send + Sync;

/// A webhook that fails closed, and answers only while a Pod of its backend runs.
pub struct Webhook {
    backend: String,
    operation: &'static str,
    example: String,
    objection: Box<Objection>,
    patch: Option<&'static str>,
}

impl Webhook {
    /// Sees the updates of the kind of `example`, an existing object on which it is proved to be in force.
    pub fn on_update(backend: &str, example: &str) -> Self {
        Self {
            backend: backend.into(),
            operation: "UPDATE",
            example: example.into(),
            objection: Box::new(|_| Ok(None)),
            patch: None,
        }
    }

    /// Sees the deletions of the kind of `example`, an existing object on which it is proved to be in force.
    pub fn on_delete(backend: &str, example: &str) -> Self {
        Self {
            operation: "DELETE",
            ..Self::on_update(backend, example)
        }
    }

    /// Mutates every request by this JSON patch, under a `MutatingWebhookConfiguration`.
    pub fn patching(self, patch: &'static str) -> Self {
        Self {
            patch: Some(patch),
            ..self
        }
    }

    /// Denies every request with this message.
    pub fn denying(self, message: &'static str) -> Self {
        Self {
            objection: Box::new(move |_| Ok(Some(message.into()))),
            ..self
        }
    }

    /// Denies a request whenever this gives a message.
    pub fn judging(
        self,
        objection: impl Fn(&Client) -> Result<Option<String>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            objection: Box::new(objection),
            ..self
        }
    }

    /// Denies every request for as long as this object exists.
    pub fn denying_while(self, name: &'static str) -> Self {
        let objection = move |client: &Client| {
            Ok(client
                .exists(name)?
                .then(|| format!("{name} must go first")))
        };
        Self {
            objection: Box::new(objection),
            ..self
        }
    }
}

struct Endpoint {
    webhook: Webhook,
    backend: Name,
    tls: Arc<ServerConfig>,
    cluster: Arc<Cluster>,
    admin: Client,
    answered: AtomicBool,
}

impl Scene {
    /// Puts a webhook in force as `Service BACKEND` and `ValidatingWebhookConfiguration $ns-BACKEND`, and gives the
    /// configuration in the form that [`Scene::apply`] takes.
    #[track_caller]
    pub fn serve(&self, webhook: Webhook) -> String {
        let backend = must(self.admin.names.parse(&webhook.backend));
        let example = must(self.admin.names.parse(&webhook.example));
        let name = backend.name.clone();
        let namespace = backend.namespace.clone().unwrap_or_default();
        let operation = webhook.operation;
        let sort = if webhook.patch.is_some() {
            "Mutating"
        } else {
            "Validating"
        };

        crate::assert_services_are_on_loopback();
        // Kubernetes keeps the lowest addresses of the Service range for those who choose their own.
        static NEXT_HOST: AtomicU8 = AtomicU8::new(2);
        let address = Ipv4Addr::new(127, 64, 0, NEXT_HOST.fetch_add(1, Ordering::Relaxed));
        let listener = must(TcpListener::bind((address, 0)));
        let port = must(listener.local_addr()).port();
        let endpoint = Arc::new(Endpoint {
            tls: must(tls_for(&self.cluster, &format!("{name}.{namespace}.svc"))),
            cluster: self.cluster.clone(),
            admin: self.admin.clone(),
            answered: AtomicBool::new(false),
            webhook,
            backend,
        });
        self.listen(listener, endpoint.clone());

        let group = example.kind.group();
        let plural = example.kind.plural();
        let authority = BASE64_STANDARD.encode(self.cluster.authority.pem());
        let configuration = format!(
            "
            {sort}WebhookConfiguration $ns-{name}:
              webhooks:
              - name: {name}.$group
                admissionReviewVersions: [v1]
                sideEffects: None
                rules: [{{apiGroups: ['{group}'], apiVersions: [v1], resources: [{plural}], operations: [{operation}]}}]
                clientConfig: {{service: {{namespace: {namespace}, name: {name}, port: {port}}}, caBundle: {authority}}}
            "
        );
        self.apply(&format!(
            "
            Service {namespace}/{name}:
              spec: {{clusterIP: {address}, selector: {{app: {name}}}, ports: [{{port: {port}}}]}}
            "
        ));
        self.apply(&configuration);

        let api = &self.admin.api;
        let dry_run = format!("{}?dryRun=All", example.path());
        self.wait_until(&format!("the webhook {name} is in force"), || {
            let _verdict = if operation == "DELETE" {
                api.delete(&dry_run)
            } else {
                api.patch(&dry_run, &json!({}))
            };
            Ok(endpoint.answered.load(Ordering::Relaxed))
        });
        configuration
    }

    fn listen(&self, listener: TcpListener, endpoint: Arc<Endpoint>) {
        let over = self.over.clone();
        // Not blocking, so that the thread notices the end of the scene.
        must(listener.set_nonblocking(true));
        self.workers.lock().unwrap().push(thread::spawn(move || {
            while !over.load(Ordering::Relaxed) {
                match listener.accept() {
                    // To the API server, a request that fails here is a webhook that is down.
                    Ok((connection, _)) => drop(endpoint.answer(connection)),
                    Err(_) => thread::sleep(Duration::from_millis(10)),
                }
            }
        }));
    }
}

impl Endpoint {
    fn answer(&self, connection: TcpStream) -> Result<()> {
        let namespace = self.backend.namespace.as_deref().unwrap_or_default();
        self.cluster
            .kubelet
            .running_pod(namespace, &self.backend.name)
            .context("no Pod runs")?;
        connection.set_nonblocking(false)?;
        connection.set_read_timeout(Some(Duration::from_secs(5)))?;
        let mut stream = accept(&self.tls, connection)?;

        let mut review = read_json_body(&mut stream)?;
        let objection = (self.webhook.objection)(&self.admin)?;
        let uid = review["request"].take()["uid"].take();
        review["response"] =
            json!({"uid": uid, "allowed": objection.is_none(), "status": {"message": objection}});
        if let Some(patch) = self.webhook.patch {
            review["response"]["patchType"] = json!("JSONPatch");
            review["response"]["patch"] =
                json!(BASE64_STANDARD.encode(self.admin.names.substitute(patch)));
        }

        let body = review.to_string();
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
        stream.write_all(
            format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
        self.answered.store(true, Ordering::Relaxed);
        Ok(stream.flush()?)
    }
}

fn read_json_body(stream: impl Read) -> Result<Value> {
    let mut reader = BufReader::new(stream);
    let head = read_head(&mut reader)?;
    let mut headers = [httparse::EMPTY_HEADER; 32];
    httparse::Request::new(&mut headers).parse(head.as_bytes())?;
    let length = headers
        .iter()
        .find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = str::from_utf8(length.context("the request has no length")?.value)?.parse()?;
    Ok(serde_json::from_reader(reader.take(length))?)
}
