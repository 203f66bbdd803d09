//! Which cluster and credentials the flags, the environment and the kubeconfig select, by client-go's rules.

use std::env;
use std::ffi::OsString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use http::Uri;
use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError, NamedAuthInfo, NamedCluster,
    NamedContext,
};
use secrecy::{ExposeSecret, SecretString};

use super::{Error, Options};

/// How many names an error offers.
const NAMES_SHOWN: usize = 10;

#[derive(Default)]
pub(super) struct Environment {
    kubeconfig: OsString,
    home: Option<PathBuf>,
    in_pod: bool,
}

impl Environment {
    pub(super) fn of_process() -> Self {
        Self {
            kubeconfig: env::var_os("KUBECONFIG").unwrap_or_default(),
            home: env::home_dir(),
            in_pod: is_in_pod(),
        }
    }
}

pub fn is_in_pod() -> bool {
    env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty())
}

pub(super) struct Chosen {
    pub config: Config,
    pub context: String,
    pub user: String,
}

/// The kubeconfig's entries for one context, before the flags are applied.
#[derive(Default)]
struct Entries {
    context: String,
    namespace: Option<String>,
    cluster: Cluster,
    user: String,
    credentials: AuthInfo,
}

pub(super) fn choose(options: &Options, environment: &Environment) -> Result<Chosen, Error> {
    let names_an_entry =
        options.context.is_some() || options.cluster.is_some() || options.user.is_some();
    let kubeconfig = match options.in_cluster {
        true if !environment.in_pod => return Err(Error::NotInPod),
        true => None,
        false => load(options, environment)?,
    };
    let mut entries = match kubeconfig {
        Some(kubeconfig) => entries(&kubeconfig, options)?,
        None if names_an_entry => return Err(Error::NoKubeconfig),
        None if options.server.is_some() => entries(&Kubeconfig::default(), options)?,
        None if environment.in_pod => in_cluster()?,
        None => return Err(Error::NoKubeconfig),
    };
    override_cluster(&mut entries.cluster, options);
    override_credentials(&mut entries.credentials, options);
    let context = entries.context.clone();
    let user = entries
        .credentials
        .impersonate
        .clone()
        .unwrap_or_else(|| entries.user.clone());
    entries.namespace = options.namespace.clone().or(entries.namespace);
    match config(entries) {
        Ok(config) => Ok(Chosen {
            config,
            context,
            user,
        }),
        Err(problem) => Err(Error::Unusable { context, problem }),
    }
}

/// `None` only if no kubeconfig is named and the default one does not exist.
fn load(options: &Options, environment: &Environment) -> Result<Option<Kubeconfig>, Error> {
    let paths: Vec<PathBuf> = match &options.kubeconfig {
        Some(path) => vec![path.clone()],
        None if environment.kubeconfig.is_empty() => environment
            .home
            .iter()
            .map(|home| home.join(".kube").join("config"))
            .filter(|path| exists(path))
            .collect(),
        None => match env::split_paths(&environment.kubeconfig)
            .filter(|path| exists(path))
            .collect::<Vec<_>>()
        {
            found if found.is_empty() => {
                return Err(Error::MissingKubeconfig(
                    environment.kubeconfig.display().to_string(),
                ));
            }
            found => found,
        },
    };
    paths
        .into_iter()
        .try_fold(None, |merged: Option<Kubeconfig>, path| {
            let next = Kubeconfig::read_from(&path).and_then(|mut next| {
                next.current_context.take_if(|name| name.is_empty());
                merged.unwrap_or_default().merge(next)
            });
            next.map(Some).map_err(|error| Error::ReadKubeconfig {
                path,
                problem: problem(error),
            })
        })
}

/// A path that cannot be checked counts as existing, so that reading it reports the error.
fn exists(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
}

/// Describes the error without the parser's own message, which quotes the file, credentials
/// included.
fn problem(error: KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(error) => {
            format!(
                "line {} is not valid in a kubeconfig",
                error.location().map_or(1, |location| location.line())
            )
        }
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        other => other.to_string(),
    }
}

fn entries(kubeconfig: &Kubeconfig, options: &Options) -> Result<Entries, Error> {
    let contexts = || {
        kubeconfig
            .contexts
            .iter()
            .map(|entry| (&entry.name, &entry.context))
    };
    let clusters = kubeconfig
        .clusters
        .iter()
        .map(|entry| (&entry.name, &entry.cluster));
    let users = kubeconfig
        .auth_infos
        .iter()
        .map(|entry| (&entry.name, &entry.auth_info));

    let name = options
        .context
        .as_ref()
        .or(kubeconfig.current_context.as_ref());
    let context = match name {
        Some(name) => entry("context", name, contexts())?,
        None if options.server.is_some() || options.cluster.is_some() => Context::default(),
        None => {
            return Err(Error::NoContext {
                known: known(contexts().map(|(name, _)| name)),
            });
        }
    };
    let cluster = match options.cluster.as_ref().unwrap_or(&context.cluster) {
        name if name.is_empty() => Cluster::default(),
        name => entry("cluster", name, clusters)?,
    };
    let user = options
        .user
        .clone()
        .or(context.user)
        .filter(|name| !name.is_empty());
    let credentials = match user.as_ref().map(|name| entry("user", name, users)) {
        Some(Err(error)) if options.user.is_some() => return Err(error),
        // A context may name a user that has no entry, for a server that needs none.
        found => found.and_then(Result::ok).unwrap_or_default(),
    };
    Ok(Entries {
        context: name.map_or("(none)", String::as_str).to_owned(),
        namespace: context.namespace.filter(|name| !name.is_empty()),
        cluster,
        user: user.unwrap_or_else(|| "an unnamed user".into()),
        credentials,
    })
}

fn entry<'a, T: Clone + Default + 'a>(
    what: &'static str,
    name: &str,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T, Error> {
    match entries.clone().find(|(candidate, _)| *candidate == name) {
        Some((_, found)) => Ok(found.clone().unwrap_or_default()),
        None => Err(Error::NoEntry {
            what,
            name: name.to_owned(),
            known: known(entries.map(|(name, _)| name)),
        }),
    }
}

fn known<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.map(String::as_str).collect();
    match names.len() {
        0 => "it has none".into(),
        1..=NAMES_SHOWN => format!("it has {}", names.join(", ")),
        count => format!(
            "it has {} and {} more",
            names[..NAMES_SHOWN].join(", "),
            count - NAMES_SHOWN
        ),
    }
}

fn in_cluster() -> Result<Entries, Error> {
    let context = "(in-cluster)".to_owned();
    let config = Config::incluster().map_err(|error| Error::Unusable {
        context: context.clone(),
        problem: error.to_string(),
    })?;
    let cluster = Cluster {
        server: Some(config.cluster_url.to_string()),
        certificate_authority: config.root_cert_file.as_deref().map(text),
        ..Cluster::default()
    };
    let namespace = Some(config.default_namespace);
    let user = "the Pod's ServiceAccount".into();
    Ok(Entries {
        context,
        namespace,
        cluster,
        user,
        credentials: config.auth_info,
    })
}

fn override_cluster(cluster: &mut Cluster, options: &Options) {
    if options.server.is_some() {
        (cluster.server, cluster.tls_server_name) = (options.server.clone(), None);
    }
    if options.tls_server_name.is_some() {
        cluster.tls_server_name = options.tls_server_name.clone();
    }
    if options.insecure_skip_tls_verify || options.certificate_authority.is_some() {
        cluster.insecure_skip_tls_verify = Some(options.insecure_skip_tls_verify);
        cluster.certificate_authority = options.certificate_authority.as_deref().map(text);
        cluster.certificate_authority_data = None;
    }
}

fn override_credentials(credentials: &mut AuthInfo, options: &Options) {
    if let Some(token) = &options.token {
        // The server prefers a certificate to a token, so one left in place would act as someone else.
        *credentials = AuthInfo {
            token: Some(token.trim().into()),
            ..anonymous(credentials.clone())
        };
    }
    if let Some(path) = &options.client_certificate {
        (
            credentials.client_certificate,
            credentials.client_certificate_data,
        ) = (Some(text(path)), None);
    }
    if let Some(path) = &options.client_key {
        (credentials.client_key, credentials.client_key_data) = (Some(text(path)), None);
    }
    if options.as_user.is_some() {
        credentials.impersonate = options.as_user.clone();
    }
    if options.as_uid.is_some() {
        credentials.impersonate_uid = options.as_uid.clone();
    }
    if !options.as_groups.is_empty() {
        credentials.impersonate_groups = Some(options.as_groups.clone());
    }
}

/// Without whatever makes an `Authorization` header.
pub(super) fn without_tokens(credentials: AuthInfo) -> AuthInfo {
    AuthInfo {
        username: None,
        password: None,
        token: None,
        token_file: None,
        auth_provider: None,
        exec: None,
        ..credentials
    }
}

fn anonymous(credentials: AuthInfo) -> AuthInfo {
    AuthInfo {
        client_certificate: None,
        client_certificate_data: None,
        client_key: None,
        client_key_data: None,
        ..without_tokens(credentials)
    }
}

fn config(
    Entries {
        namespace,
        mut cluster,
        mut credentials,
        ..
    }: Entries,
) -> Result<Config, String> {
    let server = cluster
        .server
        .as_deref()
        .filter(|server| !server.is_empty())
        .ok_or("its cluster has no server")?;
    let server = url(server, "https")
        .filter(|server| matches!(server.scheme_str(), Some("http" | "https")))
        .ok_or("its server is not an http or https URL")?;
    let is_plain = server.scheme_str() == Some("http");
    if is_plain {
        credentials = anonymous(credentials);
    }
    check(&credentials)?;
    let own_proxy = cluster.proxy_url.clone().filter(|proxy| !proxy.is_empty());
    cluster.server = Some(server.to_string());

    let name = || "chosen".to_owned();
    let context = Context {
        cluster: name(),
        user: Some(name()),
        namespace,
        ..Context::default()
    };
    let mut config = Config::try_from(Kubeconfig {
        clusters: vec![NamedCluster {
            name: name(),
            cluster: Some(cluster),
            ..Default::default()
        }],
        auth_infos: vec![NamedAuthInfo {
            name: name(),
            auth_info: Some(credentials),
            ..Default::default()
        }],
        contexts: vec![NamedContext {
            name: name(),
            context: Some(context),
            ..Default::default()
        }],
        current_context: Some(name()),
        ..Kubeconfig::default()
    })
    .map_err(problem)?;

    // As in Go, the kubeconfig's own proxy always applies, and HTTPS_PROXY never to plain HTTP or to this machine.
    let ambient_proxy = config
        .proxy_url
        .take()
        .filter(|_| !is_plain && !is_loopback(&server));
    if let Some(proxy) = own_proxy.or(ambient_proxy.map(|proxy| proxy.to_string())) {
        config.proxy_url = Some(url(&proxy, "http").ok_or("its proxy is not a URL")?);
    }
    Ok(config)
}

/// A token file's content, trimmed, if it needs that. kube would send its last newline along, which no header may hold.
pub(super) fn padded_token(credentials: &AuthInfo) -> Option<SecretString> {
    let token = std::fs::read_to_string(credentials.token_file.as_ref()?).ok()?;
    (token != token.trim()).then(|| token.trim().into())
}

fn check(credentials: &AuthInfo) -> Result<(), &'static str> {
    if padded_token(credentials)
        .or(credentials.token.clone())
        .is_some_and(|token| token.expose_secret().contains(char::is_control))
    {
        return Err("its token holds a line break or another control character");
    }
    let has_groups = credentials
        .impersonate_groups
        .as_ref()
        .is_some_and(|groups| !groups.is_empty());
    if credentials.impersonate.is_none() && (has_groups || credentials.impersonate_uid.is_some()) {
        return Err("--as-group and --as-uid need --as");
    }
    Ok(())
}

fn url(text: &str, default_scheme: &str) -> Option<Uri> {
    if text.contains("://") {
        text.parse().ok()
    } else {
        format!("{default_scheme}://{text}").parse().ok()
    }
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests;
