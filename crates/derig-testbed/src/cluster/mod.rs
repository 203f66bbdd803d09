//! A throwaway control plane on loopback.

pub(crate) mod api;
mod isolation;
pub(crate) mod kubelet;
pub(crate) mod mirror;
pub(crate) mod object;
pub(crate) mod pki;
pub(crate) mod platform;
mod sandbox;
mod servers;
pub(crate) mod tools;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use api::Api;
use base64::prelude::{BASE64_STANDARD, Engine};
use kubelet::Kubelet;
use pki::{Authority, Identity};
use serde_json::{Value, json};
use servers::{MoreFlags, Servers};

/// A real etcd, kube-apiserver and kube-controller-manager, with RBAC and ServiceAccount tokens.
///
/// Its processes and files go when it is dropped, or else when this process ends in any way.
pub struct Cluster {
    pub(crate) kubelet: Arc<Kubelet>,
    pub(crate) authority: Authority,
    /// Served from the first time that a scene writes one.
    pub(crate) logs: std::sync::OnceLock<Arc<crate::simulated::Logs>>,
    servers: Servers,
}

impl Cluster {
    /// Starts a cluster, fetching the servers first if need be.
    pub fn start() -> Result<Arc<Self>> {
        Self::start_with(MoreFlags::default())
    }

    /// The same, with an etcd that tells its watchers of its progress ten times a second.
    ///
    /// Since Kubernetes 1.31 the API server asks for that as often, while a consistent read waits. The testbed's etcd
    /// is too old to be asked, and so the bookmarks of a quiet kind would stay behind for ten minutes.
    pub fn start_with_progress() -> Result<Arc<Self>> {
        Self::start_with(MoreFlags {
            etcd: "--experimental-watch-progress-notify-interval=100ms",
            ..MoreFlags::default()
        })
    }

    /// The same, with an API server that closes HTTP/2 connections as often as it can be told to.
    pub fn start_with_goaway() -> Result<Arc<Self>> {
        Self::start_with(MoreFlags {
            api_server: "--goaway-chance=0.02",
            ..MoreFlags::default()
        })
    }

    fn start_with(more: MoreFlags) -> Result<Arc<Self>> {
        platform::check_platform()?;
        isolation::enter();
        let authority = Authority::new()?;
        let servers = Servers::start(&authority, more)?;
        Ok(Arc::new(Self {
            kubelet: Kubelet::start(servers.admin.clone())?,
            authority,
            logs: Default::default(),
            servers,
        }))
    }

    /// The cluster that all the tests of this process share.
    pub(crate) fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Result<Arc<Cluster>>> = LazyLock::new(Cluster::start);
        SHARED
            .as_ref()
            .unwrap_or_else(|error| panic!("the control plane did not start: {error:#}"))
            .clone()
    }

    /// The API server's address.
    pub fn url(&self) -> &str {
        self.admin().url()
    }

    /// Ends the API server with SIGKILL, starts another at its address, and waits until that is ready.
    pub fn restart_api_server(&self) -> Result<()> {
        self.servers.restart_api_server()
    }

    /// Holds the servers' data and logs.
    pub fn folder(&self) -> &Path {
        self.servers.sandbox.folder()
    }

    pub(crate) fn admin(&self) -> &Api {
        &self.servers.admin
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.servers.sandbox.command(program)
    }

    pub(crate) fn kubeconfig(
        &self,
        user: &str,
        group: Option<&str>,
        namespace: &str,
    ) -> Result<Value> {
        Ok(kubeconfig(
            self.url(),
            &self.authority,
            &self.authority.user(user, group)?,
            namespace,
        ))
    }

    pub(crate) fn token(&self, namespace: &str, account: &str) -> Result<String> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let mut issued = self.admin().post(
            &path,
            &json!({"spec": {"expirationSeconds": 7 * 24 * 60 * 60}}),
        )?;
        Ok(serde_json::from_value(issued["status"]["token"].take())?)
    }
}

fn kubeconfig(url: &str, authority: &Authority, user: &Identity, namespace: &str) -> Value {
    let cluster = json!({"server": url, "certificate-authority-data": BASE64_STANDARD.encode(authority.pem())});
    let user = json!({
        "client-certificate-data": BASE64_STANDARD.encode(user.certificate.pem()),
        "client-key-data": BASE64_STANDARD.encode(user.key.serialize_pem()),
    });
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "testbed",
        "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed", "namespace": namespace}}],
        "clusters": [{"name": "testbed", "cluster": cluster}],
        "users": [{"name": "testbed", "user": user}],
    })
}
