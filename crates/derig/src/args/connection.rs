//! kubectl's connection flags.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use derig_cluster::api::connect;
use derig_model::text::duration;

use super::{namespace, not_blank};

// An empty value is usually an unset shell variable, and must not select the default cluster or namespace.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// The namespace of the target [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// The kubeconfig to use [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank)]
    #[arg(alias = "kube-context")]
    context: Option<String>,
    /// Use the ServiceAccount of the Pod that derig runs in, and no kubeconfig
    #[arg(long, global = true, hide_short_help = true)]
    in_cluster: bool,
    /// The kubeconfig's cluster to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    user: Option<String>,
    /// Act as this user or ServiceAccount
    #[arg(long = "as", global = true, value_name = "USER", value_parser = not_blank)]
    #[arg(alias = "kube-as-user")]
    as_user: Option<String>,
    /// With --as, act as a member of this group; may be repeated
    #[arg(long = "as-group", global = true, value_name = "GROUP", value_parser = not_blank)]
    #[arg(alias = "kube-as-group")]
    as_groups: Vec<String>,
    /// With --as, act with this UID
    #[arg(long, global = true, value_name = "UID", value_parser = not_blank, hide_short_help = true)]
    as_uid: Option<String>,
    /// The API server's address
    #[arg(short, long, global = true, value_name = "URL", value_parser = not_blank, hide_short_help = true)]
    #[arg(alias = "kube-apiserver")]
    server: Option<String>,
    /// A bearer token, in place of the context's credentials
    #[arg(long, global = true, value_parser = not_blank, hide_short_help = true)]
    #[arg(alias = "kube-token")]
    token: Option<String>,
    /// The certificate of the authority that signed the server's
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    #[arg(alias = "kube-ca-file")]
    certificate_authority: Option<PathBuf>,
    /// A client certificate to log in with
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_certificate: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_key: Option<PathBuf>,
    /// Do not check the server's certificate
    #[arg(
        long,
        global = true,
        value_name = "BOOL",
        hide_short_help = true,
        hide_possible_values = true
    )]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(alias = "kube-insecure-skip-tls-verify")]
    insecure_skip_tls_verify: Option<bool>,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    #[arg(alias = "kube-tls-server-name")]
    tls_server_name: Option<String>,
    /// How long one request may take [default: 10s for the first, then 65s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = seconds_or_duration, hide_short_help = true)]
    request_timeout: Option<Duration>,
}

impl ConnectionArgs {
    /// Takes what no flag has given from Helm's environment variables. As for Helm, an empty one is unset.
    pub(super) fn default_to_helms(&mut self) -> Result<(), String> {
        let variable = |name: &str| {
            Some(env::var_os(name)?.to_string_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        if self.namespace.is_none() {
            let checked = variable("HELM_NAMESPACE")
                .as_deref()
                .map(namespace)
                .transpose();
            self.namespace = checked.map_err(|problem| format!("HELM_NAMESPACE: {problem}"))?;
        }
        for (flag, name) in [
            (&mut self.context, "HELM_KUBECONTEXT"),
            (&mut self.server, "HELM_KUBEAPISERVER"),
            (&mut self.token, "HELM_KUBETOKEN"),
            (&mut self.as_user, "HELM_KUBEASUSER"),
            (&mut self.tls_server_name, "HELM_KUBETLS_SERVER_NAME"),
        ] {
            *flag = flag.take().or_else(|| variable(name));
        }
        if self.as_groups.is_empty() {
            let groups = variable("HELM_KUBEASGROUPS").unwrap_or_default();
            self.as_groups = groups
                .trim_matches([',', ' '])
                .split_terminator(',')
                .map(str::to_owned)
                .collect();
        }
        // A flag for either way of trusting the server outranks the variables for both.
        if self.certificate_authority.is_none() && self.insecure_skip_tls_verify != Some(true) {
            let is_true = |text: String| ["1", "t", "T", "true", "True", "TRUE"].contains(&&*text);
            self.certificate_authority = variable("HELM_KUBECAFILE").map(PathBuf::from);
            self.insecure_skip_tls_verify = self
                .insecure_skip_tls_verify
                .or_else(|| variable("HELM_KUBEINSECURE_SKIP_TLS_VERIFY").map(is_true));
        }
        Ok(())
    }

    /// Whether the flags say which cluster is meant, whatever the current context is.
    pub(super) fn names_its_cluster(&self) -> bool {
        self.context.is_some() || self.in_cluster
    }

    /// clap does not check conflicts between global flags on either side of the subcommand.
    pub(super) fn names_two_clusters(&self) -> bool {
        let entries = [&self.context, &self.cluster, &self.user, &self.server];
        self.in_cluster && (self.kubeconfig.is_some() || entries.iter().any(|flag| flag.is_some()))
    }

    /// What a suggested command needs to reach the same cluster. Credentials are left out.
    pub fn flags(&self) -> Vec<String> {
        let kubeconfig = self
            .kubeconfig
            .as_ref()
            .map(|path| path.display().to_string());
        let flags = [
            ("kubeconfig", &kubeconfig),
            ("context", &self.context),
            ("cluster", &self.cluster),
            ("user", &self.user),
            ("as", &self.as_user),
        ];
        let server = self
            .server
            .as_ref()
            .filter(|url| !url.contains('@'))
            .map(|url| format!("--server={url}"));
        flags
            .iter()
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)))
            .chain(server)
            .chain(
                self.as_groups
                    .iter()
                    .map(|group| format!("--as-group={group}")),
            )
            .collect()
    }

    pub(super) fn options(&self) -> connect::Options {
        connect::Options {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            in_cluster: self.in_cluster,
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            namespace: self.namespace.clone(),
            server: self.server.clone(),
            token: self.token.clone(),
            certificate_authority: self.certificate_authority.clone(),
            client_certificate: self.client_certificate.clone(),
            client_key: self.client_key.clone(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify.unwrap_or_default(),
            tls_server_name: self.tls_server_name.clone(),
            request_timeout: self.request_timeout.filter(|limit| !limit.is_zero()),
            as_user: self.as_user.clone(),
            as_uid: self.as_uid.clone(),
            as_groups: self.as_groups.clone(),
            ..connect::Options::default()
        }
    }
}

/// kubectl reads a bare number as seconds in this one flag.
fn seconds_or_duration(text: &str) -> Result<Duration, String> {
    text.parse::<u32>().map_or_else(
        |_| duration::parse(text),
        |seconds| Ok(Duration::from_secs(seconds.into())),
    )
}
