//! `derig controller`: enforce the cluster's rules until stopped.

use derig_cluster::api::connect;
use derig_controller::names::DEFAULT_NAMESPACE;
use derig_controller::{Settings, serve};

use super::consent::interruption;
use crate::args::{Cli, ControllerArgs};
use crate::exit::{Failure, Status};

pub async fn controller(cli: &Cli, args: &ControllerArgs) -> Result<Status, Failure> {
    let stop = interruption();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(std::io::stderr)
        .init();
    let api = connect::connect(&cli.connect_options()).await?.api;
    let settings = Settings {
        namespace: cli
            .connection
            .namespace
            .as_deref()
            .unwrap_or(DEFAULT_NAMESPACE)
            .to_owned(),
        listen: args.listen,
        webhook_url: args.webhook_url.clone(),
        drain_namespaces: args.drain_namespaces,
    };
    serve(api, settings, stop)
        .await
        .map(|()| Status::Done)
        .map_err(Failure::bad_input)
}
