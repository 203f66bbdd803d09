//! `derig controller`: enforce the cluster's rules until stopped.

use std::net::SocketAddr;

use clap::Args;
use derig_controller::names::DEFAULT_NAMESPACE;
use derig_controller::{Settings, serve};
use derig_kube::connect;
use http::Uri;

use crate::args::Cli;
use crate::consent::interruption;
use crate::exit::{Failure, Status};

#[derive(Args)]
pub struct ControllerArgs {
    /// Where to serve admission, /healthz, /readyz and /metrics, all over HTTPS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    /// How the API server reaches --listen [default: the install's Service]
    #[arg(long, value_name = "URL", value_parser = webhook_url)]
    webhook_url: Option<Uri>,
    /// Tear a deleted Namespace with the label derig.dev/drain=true down in order, before its sweep
    #[arg(long)]
    drain_namespaces: bool,
}

fn webhook_url(text: &str) -> Result<Uri, &'static str> {
    let is_plain =
        |url: &Uri| url.scheme_str() == Some("https") && url.path() == "/" && !text.contains(['@', '?', '#']);
    text.parse().ok().filter(is_plain).ok_or("expected https://HOST or https://HOST:PORT")
}

pub async fn controller(cli: &Cli, args: &ControllerArgs) -> Result<Status, Failure> {
    let stop = interruption();
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(std::io::stderr).init();
    let api = connect::connect(&cli.connection.options(cli.concurrency)).await?.api;
    let settings = Settings {
        namespace: cli.connection.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE).to_owned(),
        listen: args.listen,
        webhook_url: args.webhook_url.clone(),
        drain_namespaces: args.drain_namespaces,
    };
    serve(api, settings, stop).await.map(|()| Status::Done).map_err(Failure::bad_input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_url_is_only_an_https_host() {
        assert!(
            ["https://a.test", "https://127.0.0.1:8443/", "https://[::1]:1"].map(webhook_url).iter().all(Result::is_ok)
        );
        for url in ["http://a.test", "a.test:443", "https://a.test/hook", "https://me@a.test", "https://a.test?x", ""] {
            assert!(webhook_url(url).is_err(), "{url}");
        }
    }
}
