//! Requests that share connections to the real API server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use derig_cluster::api::connect::{Options, connect};
use derig_cluster::api::{Api, Request};
use derig_testbed::faults::{Forwarder, Route};
use derig_testbed::{Cluster, Scene};
use futures::future::try_join_all;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::support::Derig;

/// What the user of `user.kubeconfig` goes through.
struct Network {
    forwarder: Forwarder,
    connections: Arc<AtomicUsize>,
}

impl Network {
    fn of(scene: &Scene) -> Self {
        let route = Route::to(scene.server_address());
        let connections = Arc::<AtomicUsize>::default();
        let count = connections.clone();
        let forwarder = Forwarder::start("127.0.0.1:0", move || {
            count.fetch_add(1, Ordering::Relaxed);
            Some(route)
        });
        let mut kubeconfig = scene.kubeconfig();
        kubeconfig["clusters"][0]["cluster"]["server"] =
            json!(format!("https://{}", forwarder.address()));
        scene.write("user.kubeconfig", &kubeconfig.to_string());
        Self {
            forwarder,
            connections,
        }
    }

    /// How many were made since the last call.
    fn new_connections(&self) -> usize {
        self.connections.swap(0, Ordering::Relaxed)
    }
}

async fn api(scene: &Scene) -> Api {
    let options = Options {
        kubeconfig: Some(scene.path("user.kubeconfig")),
        concurrency: 32,
        prefers_http2: true,
        ..Options::default()
    };
    connect(&options).await.unwrap().api
}

fn config_maps(scene: &Scene) -> String {
    scene.text("/api/v1/namespaces/$ns/configmaps")
}

#[test]
fn a_plan_shares_four_connections_unless_told_otherwise() {
    let scene = Scene::new();
    let network = Network::of(&scene);
    let connections = |variable: &str, flag: &str| {
        let plan = "plan namespace $ns --kubeconfig user.kubeconfig";
        scene.derig(&format!("{variable} {plan} {flag}")).exits(0);
        network.new_connections()
    };

    // Discovery has two of its own.
    assert_eq!(connections("", ""), 6);
    assert!(connections("DISABLE_HTTP2=1", "") > 6);
    assert!(connections("", "--concurrency 200") > 6);
}

#[tokio::test]
async fn a_watch_takes_no_stream_of_a_shared_connection() {
    let scene = Scene::new();
    let network = Network::of(&scene);
    let api = api(&scene).await;
    network.new_connections();

    let watch = Request::get(config_maps(&scene)).query("resourceVersion", "0");
    let watches = (0..20).map(|_| api.watch::<IgnoredAny>(watch.clone()));
    let _open = try_join_all(watches).await.unwrap();

    // Two of them may take those that discovery has left.
    assert!(network.new_connections() >= 18);
}

#[tokio::test]
async fn a_connection_that_dies_without_closing_is_replaced() {
    let scene = Scene::new();
    let network = Network::of(&scene);
    let api = api(&scene).await;
    network.forwarder.black_hole_all();

    let list = Request::get(config_maps(&scene));
    api.send_with_retries::<IgnoredAny>(list).await.unwrap();
}

#[tokio::test]
async fn each_write_is_made_once_although_the_server_keeps_closing_the_connection() {
    let scene = Scene::on(Cluster::start_with_goaway().unwrap(), "shop");
    let network = Network::of(&scene);
    let api = api(&scene).await;
    network.new_connections();

    // One attempt each. A second one would meet the object that the first had made.
    let creations = (0..1000).map(|number| {
        let object =
            json!({"metadata": {"name": format!("note-{number}"), "labels": {"old": "yes"}}});
        api.send::<IgnoredAny>(Request::post(config_maps(&scene), object))
    });
    try_join_all(creations).await.unwrap();

    assert!(network.new_connections() > 0);
    let deletion = "configmaps -l old --kubeconfig user.kubeconfig";
    scene.delete(deletion).exits(0);
    scene.assert_gone("ConfigMap note-0, ConfigMap note-999");
}
