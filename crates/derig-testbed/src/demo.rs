//! The same shop deleted twice: by kubectl, which hangs and leaks, and by derig, which does neither.

use std::path::Path;
use std::sync::Arc;

use crate::{Cluster, Operator, Scene};

const DATABASES: usize = 2;

/// Sets up a namespace with an application, its two databases and their operator.
pub fn shop(cluster: &Arc<Cluster>, namespace: &str) -> Scene {
    let scene = Scene::on(cluster.clone(), namespace);
    scene.apply("CRD Database: {}");
    scene.install(Operator::new("db-operator", "Database").needing("Secret cloud-login"));
    scene.apply(
        "
        Secret cloud-login: {stringData: {password: open-sesame}}
        Database orders: {spec: {credentialsSecretRef: {name: cloud-login}}}
        Database billing: {spec: {credentialsSecretRef: {name: cloud-login}}}
        Deployment storefront: {}
        ",
    );
    scene
}

/// Plays the demo with the given derig binary, and panics unless it goes as told. The stuck shop is handed back.
pub fn play(cluster: &Arc<Cluster>, derig: &Path) -> Scene {
    println!(
        "Two namespaces hold the same shop: an operator, and {DATABASES} Databases that stand for cloud resources."
    );
    println!("The operator frees each resource when its Database is deleted.\n");
    let (plain, twin) = (shop(cluster, "shop-a"), shop(cluster, "shop-b"));

    println!("First, a plain deletion. We give it 15 seconds.\n");
    plain.kubectl("delete namespace $ns --timeout=15s").exits(1);
    plain.wait_until_gone("Deployment db-operator");
    plain.wait_until_terminating("Database orders");
    plain.wait_until_terminating("Database billing");
    let leaks = plain.leaks();
    assert_eq!(leaks.len(), DATABASES, "the plain deletion should leak every database");
    println!("It hangs for good: Kubernetes stopped the operator before it deleted the Databases.");
    println!("Leaked: {}\n", leaks.join(", "));

    println!("Now its twin, with derig.\n");
    twin.spawn(derig, "delete namespace $ns --yes").finish().exits(0);
    twin.assert_gone("Namespace $ns");
    twin.assert_no_leak();
    assert_eq!(plain.get("Namespace $ns")["status"]["phase"], "Terminating");
    println!("shop-b is gone. Leaked: nothing. shop-a is still terminating.");
    plain
}
