//! APIs that do not answer. They hold up every namespace, so each test has a cluster of its own.

use derig_testbed::faults::Fault;
use derig_testbed::{Scene, Webhook};
use serde_json::json;

use super::{Stuck, saved};
use crate::support::{Derig, bucket_operator};

const API: &str = "APIService v1.metrics.example.test";

#[test]
fn stacked_an_api_is_removed_only_once_its_service_is_gone_and_then_a_dead_webhook_too() {
    let scene = Scene::alone();
    scene.apply(
        "{CRD Bucket: {}, Namespace $ns-app: {}, Namespace $ns-empty: {}, Deployment gate: {}}",
    );
    scene.install(bucket_operator());
    scene.apply("Bucket $ns-app/photos: {}");
    scene
        .derig("why")
        .exits(0)
        .mentions(&["Nothing is being deleted"]);
    scene.serve(Webhook::on_update(
        "Deployment gate",
        "Bucket $ns-app/photos",
    ));
    scene.apply(&format!(
        "
        Service adapter: {{spec: {{selector: {{app: adapter}}, ports: [{{port: 443}}]}}}}
        {API}:
          spec:
            {{group: metrics.example.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
              insecureSkipTLSVerify: true, service: {{namespace: $ns, name: adapter}}}}
        "
    ));
    let unavailable = "api-unavailable v1.metrics.example.test";
    scene.assert_causes("", &[unavailable]);
    scene.wait_until("a plan meets it", || {
        Ok(scene
            .derig("plan namespace $ns-app")
            .stdout
            .contains("api-unavailable"))
    });
    scene.make_terminating("Namespace $ns-empty");
    scene.assert_causes("namespace $ns-empty", &[unavailable]);
    scene.assert_only_advice("namespace $ns-empty");

    scene.admin().delete("Service adapter").unwrap();
    scene.admin().delete("Service gate").unwrap();
    scene.make_terminating("Namespace $ns-app");
    scene.assert_causes(
        "namespace $ns-app",
        &[unavailable, "webhook-unreachable $ns-gate"],
    );
    scene.fix("namespace $ns-app $ns-empty").exits(0);

    scene.assert_gone(&format!("Namespace $ns-app, Namespace $ns-empty, {API}"));
    scene.assert_no_leak();
    assert!(saved(&scene).contains("metrics.example.test"));
}

/// Serves the kind at a second, preferred version, through a webhook that does not exist.
fn break_conversion(scene: &Scene, kind: &str, stored: &str) {
    let crd = format!("CRD {kind}");
    let mut versions = [(); 2].map(|()| scene.get(&crd)["spec"]["versions"][0].clone());
    versions[1]["name"] = json!("v2");
    for version in versions.iter_mut() {
        version["storage"] = json!(version["name"] == stored);
    }
    let service = json!({"namespace": "default", "name": "converter"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
    let spec = json!({"spec": {"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}}});
    scene.admin().patch(&crd, &spec.to_string()).unwrap();
}

/// As with an etcd newer than the testbed's own.
fn lists_come_from_the_cache(scene: &Scene) -> bool {
    let metrics = scene.spawn_kubectl("get --raw /metrics").measure().0;
    (metrics.exits(0).stdout).contains("apiserver_watch_cache_consistent_read_total{")
}

/// The proxy stands for an API server whose cache answers lists: first one that was filled before
/// the webhook died, and then one that cannot be filled.
#[test]
fn a_dead_conversion_webhook_is_found_behind_the_api_servers_cache() {
    let scene = Scene::alone();
    scene.apply(
        "
        CRD Note: {}
        Namespace plain: {}
        Namespace other: {}
        Note plain/milk: {}
        ConfigMap other/held: {finalizers: [$group/hold]}
        ",
    );
    break_conversion(&scene, "Note", "v1");
    let cause = "conversion-unreachable notes.$group";
    scene.assert_causes("", &[cause]);
    scene.make_terminating("Namespace plain");
    scene.make_terminating("Namespace other");

    let _filled = scene.proxy(("admin.kubeconfig", "filled.kubeconfig"), |call| {
        if call.method == "GET" && call.path.ends_with("/notes") {
            call.path = call.path.replace("/v2/", "/v1/");
        }
        None
    });
    scene
        .derig("fix namespace plain --kubeconfig filled.kubeconfig")
        .exits(2)
        .mentions(&["conversion-unreachable", "stored, $group/v1"]);

    let _empty = scene.proxy(("admin.kubeconfig", "empty.kubeconfig"), |call| {
        let needs_cache = call.path.contains("/v2/") && !call.query.contains("limit=");
        needs_cache.then_some(Fault::CacheNotReady)
    });
    let is_blamed = |flags: &str| {
        let causes = scene.causes(&format!("namespace other {flags}"));
        causes.contains(&scene.text(cause))
    };
    assert!(is_blamed("--kubeconfig empty.kubeconfig"));
    assert_eq!(is_blamed(""), lists_come_from_the_cache(&scene));
}

#[test]
fn unconvertible_objects_are_deleted_as_stored_unless_they_have_finalizers_or_of_mixed_versions() {
    let scene = Scene::alone();
    scene.apply(
        "
        CRD Note: {}
        CRD Letter: {}
        Namespace plain: {}
        Namespace pending: {}
        Namespace mixed: {}
        Note plain/milk: {}
        Note pending/eggs: {finalizers: [$group/cleanup]}
        Note bystander: {}
        Letter mixed/dear: {}
        ",
    );
    break_conversion(&scene, "Note", "v1");
    // This is what stalls the garbage collector, though nothing is being deleted.
    scene.assert_causes("", &["conversion-unreachable notes.$group"]);
    scene
        .derig("plan namespace plain")
        .exits(3)
        .mentions(&["conversion-unreachable"]);
    scene.make_terminating("Namespace plain");
    scene.make_terminating("Namespace pending");
    scene.assert_causes("namespace plain", &["conversion-unreachable notes.$group"]);

    let outcome = scene.fix("namespace plain");
    scene.assert_gone("Note plain/milk");
    if lists_come_from_the_cache(&scene) {
        outcome.exits(1).mentions(&["cache"]);
    } else {
        outcome.exits(0);
        scene.assert_gone("Namespace plain");
    }
    scene.assert_only_advice("namespace pending");
    scene.assert_intact("Note bystander");
    assert_eq!(
        scene.get("CRD Note")["spec"]["conversion"]["strategy"],
        "Webhook"
    );

    break_conversion(&scene, "Letter", "v2");
    scene.wait_until("Letters cannot be read", || {
        Ok(scene
            .causes("")
            .iter()
            .any(|cause| cause.contains("letters")))
    });
    scene.make_terminating("Namespace mixed");
    scene.assert_only_advice("namespace mixed");
    scene
        .derig("why namespace mixed")
        .mentions(&["letters.$group", "more than one"]);
}
