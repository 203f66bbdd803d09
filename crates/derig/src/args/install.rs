//! The flags of the commands that run, install and remove the controller.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use derig_model::text::duration;
use http::Uri;

#[derive(Args)]
pub struct ControllerArgs {
    /// Where to serve admission, /healthz, /readyz and /metrics, all over HTTPS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    pub listen: SocketAddr,
    /// How the API server reaches --listen [default: the install's Service]
    #[arg(long, value_name = "URL", value_parser = webhook_url)]
    pub webhook_url: Option<Uri>,
    /// Tear a deleted Namespace with the label derig.dev/drain=true down in order, before the namespace controller empties it
    #[arg(long)]
    pub drain_namespaces: bool,
}

fn webhook_url(text: &str) -> Result<Uri, &'static str> {
    let is_plain = |url: &Uri| {
        url.scheme_str() == Some("https") && url.path() == "/" && !text.contains(['@', '?', '#'])
    };
    text.parse()
        .ok()
        .filter(is_plain)
        .ok_or("expected https://HOST or https://HOST:PORT")
}

#[derive(Args)]
pub struct ManifestsArgs {
    /// Grant what the rules in this file or folder need; may be repeated. The rules themselves are not printed
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Run the controller with this flag, and grant it the right to read and delete everything
    #[arg(long)]
    pub drain_namespaces: bool,
    /// An image whose entrypoint is derig
    #[arg(long, value_name = "IMAGE", default_value = concat!("derig:", env!("CARGO_PKG_VERSION")))]
    pub image: String,
    /// Leave the Pods' user to OpenShift, which rejects a fixed one. The Helm chart finds that out itself
    #[arg(long, conflicts_with_all = ["crds_only", "helm_values"])]
    pub openshift: bool,
    /// Guess the plurals of the rules' custom kinds, instead of asking the cluster
    #[arg(long)]
    pub offline: bool,
    /// Print only the definitions of the rules
    #[arg(long, conflicts_with_all = ["rules", "drain_namespaces", "image"])]
    pub crds_only: bool,
    /// Print the values with which derig's Helm chart makes the same install
    #[arg(long, conflicts_with = "crds_only")]
    pub helm_values: bool,
}

#[derive(Args)]
pub struct UninstallArgs {
    /// Do not ask. With no terminal, nothing is asked anyway
    #[arg(short, long)]
    pub yes: bool,
    /// Only show what would be removed
    #[arg(long)]
    pub dry_run: bool,
    /// Stop waiting after this long; 0 waits for ever
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    pub timeout: Duration,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_url_is_only_an_https_host() {
        assert!(
            [
                "https://a.test",
                "https://127.0.0.1:8443/",
                "https://[::1]:1"
            ]
            .map(webhook_url)
            .iter()
            .all(Result::is_ok)
        );
        for url in [
            "http://a.test",
            "a.test:443",
            "https://a.test/hook",
            "https://me@a.test",
            "https://a.test?x",
            "",
        ] {
            assert!(webhook_url(url).is_err(), "{url}");
        }
    }
}
