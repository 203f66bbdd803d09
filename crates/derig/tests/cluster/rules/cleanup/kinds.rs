//! Kinds that stop being served. Only one whose CRD is gone has taken its objects along.

use std::time::Duration;

use derig_kube::{Error, Teardown};
use derig_testbed::Scene;
use derig_testbed::cases::with_client;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::json;

use super::super::support::{Rules, rule};
use super::{Cleanups, example, provision, provisioned, record_name};
use crate::support::Derig;

#[test]
fn a_deleted_api_service_deprovisions_nothing_releases_nothing_and_finishes_no_teardown() {
    let scene = Scene::alone();
    let broker = provision(&scene);
    let instance = scene.aggregated_api("ext", "Instance").add(
        "$ns",
        "cache",
        json!({"plan": "basic"}),
        Duration::ZERO,
    );
    scene.apply("{ConfigMap held: {}, ConfigMap denied: {}}");
    let cleanup = example(
        "instances",
        broker.url(),
        json!({"for": {"group": "ext.$group", "kind": "Instance"}}),
    );
    let keeps = [("held", "Hold"), ("denied", "Deny")].map(|(name, mode)| {
        let needs = format!("{{group: '', kind: ConfigMap, name: {name}}}");
        rule(
            name,
            &format!(
                "user: {{group: ext.$group, kind: Instance}}, needs: {needs}, onDelete: {mode}"
            ),
        )
    });
    scene.write(
        "rules.json",
        &format!("{cleanup}\n{}\n{}", keeps[0], keeps[1]),
    );
    scene.install_derig("--rules rules.json");
    let start = || scene.start_controller(&format!("--listen {}", scene.service_address()));
    let controller = start();
    scene.submit(&cleanup);
    for rule in keeps.iter() {
        scene.enforce(rule);
    }
    scene.wait_for_record("cache", "Recorded");
    scene.remove("ConfigMap held");

    // The next controller knows only what this one has stored.
    controller.signal("TERM");
    controller.finish();
    scene.remove("APIService v1.ext.$group");
    let _controller = start();

    scene.wait_for_event("KindUnavailable", "Instance $ns/cache may still exist");
    for rule in &keeps {
        scene.wait_until("the kind is missed", || {
            Ok(scene
                .wait_for_reason(rule, "KindUnavailable")
                .contains("no longer"))
        });
    }
    assert!(broker.requests().is_empty());
    scene.assert_finalizers("ConfigMap held", &["hold.derig.dev/$ns-held"]);
    scene.assert_denied("ConfigMap denied", &["was last seen in use"]);
    scene
        .derig("uninstall --dry-run")
        .exits(3)
        .mentions(&["may be owed"]);

    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(
        &scene.text("ext.$group"),
        "v1",
        "Instance",
    ));
    let teardown = Teardown::new([(&serde_json::from_value(instance).unwrap(), &resource)]);
    with_client(scene.kubeconfig(), async |client| {
        assert!(matches!(
            teardown.step(client).await,
            Err(Error::Request(_))
        ));
        Ok(())
    })
    .unwrap();

    scene.kubectl("delete dependencyrule $ns-held").exits(0);
    scene.assert_gone("ConfigMap held");
}

#[test]
fn a_clean_up_runs_after_its_crd_has_gone_and_one_that_names_no_crd_once_it_is_told() {
    let (scene, broker) = provisioned(json!({"deadline": "0s"}));
    broker.provision("old");
    let mut old = scene.wait_for_record("cache", "Recorded")["spec"].take();
    broker.set_down(true);
    scene.remove("CRD Plan, CRD Instance");
    scene.wait_until_gone("CRD Instance");
    broker.set_down(false);
    scene.wait_until_cleaned_up("cache");
    assert!(!broker.has("cache"));

    // As version 0.1 stored it.
    (
        old["object"]["name"],
        old["values"]["instance_id"],
        old["recordUid"],
    ) = (json!("old"), json!("old"), json!(null));
    scene.apply(
        &json!({"CleanupRecord $ns-old": {"spec": old, "status": {"phase": "Recorded"}}})
            .to_string(),
    );
    scene.wait_for_event(
        "KindUnavailable",
        "derig.dev/served-kinds: Instance.$group=PLURAL.$group",
    );
    assert!(broker.has("old"));

    let told =
        "metadata: {annotations: {derig.dev/served-kinds: Instance.$group=instances.$group}}";
    scene
        .admin()
        .patch(
            &record_name(&scene.wait_for_record("old", "Recorded")),
            told,
        )
        .unwrap();
    scene.wait_until_cleaned_up("old");
    assert!(!broker.has("old"));
}
