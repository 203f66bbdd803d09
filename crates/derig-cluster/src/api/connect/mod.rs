//! From kubectl's flags and kubeconfig to a cluster that has answered.

mod kubeconfig;
mod tls;
mod transport;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use derig_model::names::kinds::Kinds;
use futures::future::join_all;
use kube::client::ConfigExt;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tower::buffer::BufferLayer;

pub use self::kubeconfig::is_in_pod;
use self::kubeconfig::{Chosen, Environment};
use self::transport::{Protocol, SHARED_CONNECTIONS};
use super::discovery::discover;
use super::login::Renew;
use super::{Api, Request};
use crate::api;

/// How long a cluster may take over its first answer, unless `--request-timeout` says otherwise.
const FIRST_ANSWER: Duration = Duration::from_secs(10);

/// kubectl's connection flags. It has no `Debug`, because of the token.
#[derive(Clone, Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Use the Pod's ServiceAccount, and no kubeconfig.
    pub in_cluster: bool,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub namespace: Option<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub certificate_authority: Option<PathBuf>,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Option<String>,
    pub request_timeout: Option<Duration>,
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    /// How many requests may be in flight, not counting watches.
    pub concurrency: usize,
    /// More may be in flight to a distant server, so that `concurrency` are in it at once.
    pub follows_distance: bool,
    /// Requests may share a few connections, which saves a handshake for each that is in flight.
    pub prefers_http2: bool,
}

pub struct Connection {
    pub api: Api,
    pub context: String,
    /// The server's URL, without any user or password.
    pub server: String,
    /// Who the server says we are, or else the kubeconfig's name for the user.
    pub user: String,
    pub groups: Vec<String>,
    /// From `-n`, or else the context.
    pub namespace: String,
    pub kinds: Kinds,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no kubeconfig: ~/.kube/config does not exist; name one with --kubeconfig or KUBECONFIG"
    )]
    NoKubeconfig,
    #[error("--in-cluster works only in a Pod, and KUBERNETES_SERVICE_HOST is not set")]
    NotInPod,
    #[error("KUBECONFIG names no file that exists: {0}")]
    MissingKubeconfig(String),
    #[error("cannot read the kubeconfig {}: {problem}", path.display())]
    ReadKubeconfig { path: PathBuf, problem: String },
    #[error("the kubeconfig has no current context; choose one with --context ({known})")]
    NoContext { known: String },
    #[error("the kubeconfig has no {what} {name:?} ({known})")]
    NoEntry {
        what: &'static str,
        name: String,
        known: String,
    },
    #[error("cannot use context {context}: {problem}")]
    Unusable { context: String, problem: String },
    #[error(
        "cannot get credentials for context {context}: {problem}; log in again, or check the kubeconfig's user"
    )]
    Credentials { context: String, problem: String },
    #[error(
        "cannot connect to {server} (context {context}): {error}; {}",
        next_step(error)
    )]
    Unreachable {
        server: String,
        context: String,
        error: api::Error,
    },
}

impl Error {
    /// Whether the cluster or the login failed, as opposed to the flags or the kubeconfig being wrong.
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Credentials { .. } | Self::Unreachable { .. })
    }
}

fn next_step(error: &api::Error) -> &'static str {
    match error {
        api::Error::Status { code: 401, .. } => {
            "the server rejected the credentials, so log in again"
        }
        api::Error::Status { code: 403, .. } => "check the context's user, and any --as",
        api::Error::Transport(cause) if cause.to_lowercase().contains("certificate") => {
            "check the context's certificates and the server's name"
        }
        api::Error::Transport(_) => "check that the cluster is up, and any VPN or proxy on the way",
        _ => "check that this is the address of a working Kubernetes API server",
    }
}

pub async fn connect(options: &Options) -> Result<Connection, Error> {
    let Chosen {
        config,
        context,
        user,
    } = kubeconfig::choose(options, &Environment::of_process())?;
    let server = without_userinfo(&config.cluster_url);
    let namespace = config.default_namespace.clone();
    tls::install_provider();
    let protocol = Protocol::of(options, &config);
    let renew = renewal(&config, protocol);
    // This may block, since a credential plugin may prompt a person.
    let built = tokio::task::spawn_blocking(move || client(config, protocol))
        .await
        .map_err(|_| {
            // kube panics on a plugin's token that no header can hold.
            Error::Credentials {
                context: context.clone(),
                problem: "the token is malformed".into(),
            }
        })?;
    let client = built.map_err(|error| match (context.clone(), api::cause(&error), error) {
        (context, problem, kube::Error::Auth(_)) => Error::Credentials { context, problem },
        (context, _, kube::Error::ProxyProtocolUnsupported { .. }) => Error::Unusable {
            context,
            problem: "the proxy's URL is not http, https or socks5".into(),
        },
        (context, problem, kube::Error::RustlsTls(_) | kube::Error::InferKubeconfig(_)) => {
            Error::Unusable {
                context,
                problem: format!("a certificate or key cannot be loaded: {problem}"),
            }
        }
        (context, problem, _) => Error::Unusable { context, problem },
    })?;

    let mut api = Api::new(client, options.concurrency).renewing_with(renew);
    if options.follows_distance {
        api = api.following_distance();
    }
    if let Some(limit) = options.request_timeout {
        api = api.with_time_limit(limit);
    }
    let first_contact = api
        .clone()
        .with_time_limit(options.request_timeout.unwrap_or(FIRST_ANSWER));
    match tokio::try_join!(discover(&first_contact), async {
        let opening = open_shared_connections(&first_contact, protocol);
        Ok(tokio::join!(identity(&first_contact), opening).0)
    }) {
        Ok((kinds, identity)) => {
            let (user, groups) = identity.unwrap_or((user, options.as_groups.clone()));
            Ok(Connection {
                api,
                context,
                server,
                user,
                groups,
                namespace,
                kinds,
            })
        }
        // The server's alert when it cannot verify the client's signature.
        Err(api::Error::Transport(cause)) if cause.contains("DecryptError") => {
            Err(Error::Unusable {
                context,
                problem: "the client key does not belong to its certificate".into(),
            })
        }
        Err(error) => Err(Error::Unreachable {
            server,
            context,
            error,
        }),
    }
}

/// `None` if the credentials are fixed, so that a new client would be rejected too.
fn renewal(config: &kube::Config, protocol: Protocol) -> Option<Renew> {
    let credentials = &config.auth_info;
    if credentials.exec.is_none() && credentials.token_file.is_none() {
        return None;
    }
    let config = config.clone();
    Some(Arc::new(move || client(config.clone(), protocol).ok()))
}

fn client(mut config: kube::Config, protocol: Protocol) -> Result<kube::Client, kube::Error> {
    config.default_retry = false;
    // Read for each new client, so that a renewal gets the file's present token.
    if let Some(token) = kubeconfig::padded_token(&config.auth_info) {
        config.auth_info.token = Some(token);
    }
    let Some(authorization) = config.auth_layer()? else {
        return Ok(transport::builder(config, protocol)?.build());
    };
    // Left in the config, a plugin would be run again, at up to seconds each. The layer refreshes its token.
    config.auth_info = kubeconfig::without_tokens(config.auth_info);
    Ok(transport::builder(config, protocol)?
        .with_layer(&BufferLayer::new(1024))
        .with_layer(&authorization)
        .build())
}

/// Opens all but the one that [`identity`] takes. Later, each request of a burst would open its own.
async fn open_shared_connections(api: &Api, protocol: Protocol) {
    const CHEAP_PATHS: [&str; SHARED_CONNECTIONS - 1] = ["/version", "/livez/ping", "/readyz/ping"];
    if protocol == Protocol::Http2 {
        join_all(CHEAP_PATHS.map(|path| api.send::<IgnoredAny>(Request::get(path)))).await;
    }
}

async fn identity(api: &Api) -> Option<(String, Vec<String>)> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let answer: Value = api
        .send_with_retries(Request::post(
            "/apis/authentication.k8s.io/v1/selfsubjectreviews",
            review,
        ))
        .await
        .ok()?;
    let user = &answer["status"]["userInfo"];
    Some((
        user["username"].as_str()?.to_owned(),
        serde_json::from_value(user["groups"].clone()).unwrap_or_default(),
    ))
}

fn without_userinfo(url: &http::Uri) -> String {
    let host = url
        .authority()
        .and_then(|authority| authority.as_str().rsplit('@').next())
        .unwrap_or_default();
    format!(
        "{}://{host}{}",
        url.scheme_str().unwrap_or_default(),
        url.path().trim_end_matches('/')
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_is_shown_without_its_password() {
        let url = "https://alice:hunter2@127.0.0.1:6443/clusters/a/"
            .parse()
            .unwrap();
        assert_eq!(without_userinfo(&url), "https://127.0.0.1:6443/clusters/a");
    }
}
