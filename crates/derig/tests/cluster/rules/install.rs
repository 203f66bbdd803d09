//! The install, its replicas, their death, and `derig uninstall`.

use derig_testbed::faults::Fault;
use derig_testbed::{Running, Scene};
use serde_json::{Value, json};

use super::support::{Rules, STATUS_CRD, WEBHOOK, example, marks_of, rule, spare_address};
use crate::support::Derig;

const INSTALL: &str = "Deployment derig-system/derig-controller, Secret derig-system/derig-controller, \
    ClusterRole derig-controller, ClusterRoleBinding derig-controller, \
    CustomResourceDefinition dependencyrules.derig.dev, CustomResourceDefinition restorerules.derig.dev";

fn rules() -> [Value; 2] {
    ["host-logins", "boot-images"].map(example)
}

fn install(scene: &Scene) {
    scene.write(
        "rules.json",
        &rules().map(|rule| rule.to_string()).join("\n"),
    );
    scene.install_derig("--rules rules.json");
    for rule in rules().iter() {
        scene.submit(rule);
    }
}

fn wait_until_in_force(scene: &Scene) {
    for rule in rules().iter() {
        _ = scene.wait_for_reason(rule, "InForce");
    }
}

fn leads(scene: &Scene, address: &str) -> bool {
    scene
        .call(address, "get --raw /metrics")
        .stdout
        .contains("derig_leader 1")
}

/// `Host a` holds `Secret login`, and has `Image wipe` denied.
fn one_host() -> Scene {
    let scene = Scene::alone();
    scene.apply("{CRD Host: {}, CRD Image: {}, Secret login: {}, Image wipe: {}, Image spare: {}}");
    scene.apply("Host a: {spec: {login: login, image: wipe}}");
    install(&scene);
    scene
}

#[track_caller]
fn assert_uninstalled(scene: &Scene) {
    scene.assert_gone(&format!("{INSTALL}, {WEBHOOK}"));
    let rest = scene
        .kubectl("get secrets,images.$group,crds,namespaces -A -o json")
        .exits(0)
        .json();
    assert_eq!(
        Vec::from_iter(rest["items"].as_array().unwrap().iter().flat_map(marks_of)),
        [""; 0]
    );
}

fn assert_narrow(configuration: &Value, scene: &Scene) {
    let entry = |webhook: &Value| {
        assert_eq!(
            webhook["namespaceSelector"]["matchExpressions"][0]["values"],
            json!(["derig-system"])
        );
        let rules = webhook["rules"].as_array().unwrap();
        assert!(
            rules
                .iter()
                .all(|rule| rule["operations"] == json!(["DELETE"]))
        );
        json!([
            webhook["name"],
            webhook["failurePolicy"],
            Vec::from_iter(rules.iter().map(|rule| &rule["resources"][0]))
        ])
    };
    let guarded = json!(["images", "customresourcedefinitions"]);
    assert_eq!(
        Vec::from_iter(
            configuration["webhooks"]
                .as_array()
                .unwrap()
                .iter()
                .map(entry)
        ),
        [
            json!(["in-use.derig.dev", "Fail", guarded]),
            json!(["unused.derig.dev", "Ignore", guarded]),
            json!(["probe.derig.dev", "Ignore", ["dependencyrules"]]),
        ]
    );
    for action in [
        "delete secrets",
        "create secrets",
        "list configmaps",
        "patch hosts.$group",
        "delete namespaces",
    ] {
        scene
            .kubectl(&format!(
                "auth can-i {action} --kubeconfig controller.kubeconfig"
            ))
            .exits(1);
    }
}

fn replica(scene: &Scene, listen: &str, reached_at: &str) -> Running {
    let running = scene.start_controller(&format!(
        "--listen {listen} --webhook-url https://{reached_at}"
    ));
    scene.wait_until("it is ready", || {
        Ok(scene.call(listen, "get --raw /readyz").stdout == "ok\n")
    });
    running
}

#[test]
fn two_replicas_both_answer_and_one_takes_over_in_the_middle_of_a_deletion() {
    let scene = one_host();
    let first = spare_address();
    let second = spare_address();
    let leader = replica(&scene, &first, &second);
    assert!(
        scene
            .wait_for_reason(&rules()[1], "WebhookNotInForce")
            .contains("no answer")
    );

    // All admission goes to the replica that does not lead.
    let standby = replica(&scene, &second, &second);
    wait_until_in_force(&scene);
    assert!(leads(&scene, &first) && !leads(&scene, &second));
    scene.assert_denied("Image wipe", &["in use by Host $ns/a"]);
    assert_narrow(&scene.get(WEBHOOK), &scene);

    scene.remove("Secret login");
    leader.kill();
    scene.assert_denied("Image wipe", &["in use by Host $ns/a"]);
    scene.remove("Host a");
    scene.wait_until_gone("Secret login");
    scene.wait_until_marked("Image wipe", false);

    scene.remove(WEBHOOK);
    let _third = replica(&scene, &first, &second);
    scene.apply("Host b: {spec: {image: wipe}}");
    scene.wait_until("the deleted webhook is back", || {
        let dry_run = scene.kubectl("delete images.$group wipe --dry-run=server");
        Ok(dry_run.stderr.contains("Host"))
    });

    standby.signal("TERM");
    let log = standby.finish().exits(0).stderr;
    assert!(log.lines().all(|line| {
        serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["level"].is_string())
    }));
    scene.wait_until("the third replica leads", || Ok(leads(&scene, &first)));
}

#[test]
fn a_dead_controller_blocks_only_what_is_in_use_and_uninstall_works_with_or_without_one() {
    let scene = one_host();
    let controller = scene.start_controller(&format!("--listen {}", scene.service_address()));
    wait_until_in_force(&scene);
    scene.apply(
        "{Image freed: {}, Host b: {spec: {image: freed}}, ConfigMap derig-system/theirs: {}}",
    );
    scene.wait_until_marked("Image freed", true);
    controller.kill();

    scene.assert_denied("Image wipe", &["failed calling webhook"]);
    scene.assert_denied("CRD Image", &["failed calling webhook"]);
    scene
        .kubectl("label images.$group freed derig.dev/in-use-")
        .exits(0);
    scene.remove("Image spare, Image freed, Secret login");
    scene.assert_gone("Image spare, Image freed");

    scene
        .derig("uninstall -n $ns")
        .exits(3)
        .mentions(&["installed in the namespace derig-system"]);
    scene
        .derig("uninstall --dry-run")
        .exits(0)
        .mentions(&["no longer held", "Secret $ns/login"]);
    scene.assert_intact(INSTALL);
    scene
        .derig("uninstall")
        .exits(0)
        .mentions(&["derig-system stays", "ConfigMap derig-system/theirs"]);
    assert_uninstalled(&scene);
    scene.assert_gone("Secret login");
    scene.assert_intact("Image wipe, Host a, ConfigMap derig-system/theirs");

    scene.remove("ConfigMap derig-system/theirs");
    install(&scene);
    // It was not given the rights for a drain, so it must not deny the namespace controller.
    let _controller = scene.start_controller(&format!(
        "--listen {} --drain-namespaces",
        scene.service_address()
    ));
    wait_until_in_force(&scene);
    scene.wait_until("the namespace controller is not denied", || {
        Ok(!scene.get(WEBHOOK).to_string().contains("drain.derig.dev"))
    });
    scene.derig("uninstall --yes").exits(0);
    assert_uninstalled(&scene);
    scene.assert_gone("Namespace derig-system");
    scene
        .derig("uninstall")
        .exits(0)
        .mentions(&["not installed"]);
    scene
        .derig(&format!("controller --listen {}", spare_address()))
        .exits(2)
        .mentions(&["--crds-only"]);
}

#[test]
fn uninstall_tells_an_outage_from_a_refusal_warns_when_unasked_and_spares_a_late_arrival() {
    let scene = Scene::alone();
    scene.install_derig("");
    let kubeconfigs = ("admin.kubeconfig", "proxy.kubeconfig");
    let uninstall = "uninstall --kubeconfig proxy.kubeconfig";
    for (path, fault, code) in [
        ("/customresourcedefinitions", Fault::Cut, 4),
        ("/cleanuprecords", Fault::Status(503), 4),
        ("/configmaps", Fault::Cut, 4),
        ("/dependencyrules", Fault::Status(403), 3),
    ] {
        let proxy = scene.proxy(kubeconfigs, move |call| {
            call.path.ends_with(path).then_some(fault)
        });
        scene.derig(uninstall).exits(code);
        assert_eq!(proxy.written(), [""; 0]);
    }

    let admin = scene.admin().clone();
    let _proxy = scene.proxy(kubeconfigs, move |call| {
        if call.is_write() {
            admin
                .create_missing("ConfigMap derig-system/late: {}")
                .unwrap();
        }
        None
    });
    scene.derig(uninstall).exits(1).mentions(&[
        "warning: there is no terminal",
        "holds ConfigMap derig-system/late",
    ]);
    scene.assert_gone(INSTALL);
    scene.assert_intact("Namespace derig-system, ConfigMap derig-system/late");
}

#[test]
fn manifests_asks_the_cluster_for_a_plural_and_otherwise_warns_of_its_guess() {
    let scene = Scene::new();
    scene.write("crd.yaml", &format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: mice.$group}}, {}}}",
        STATUS_CRD.replace("scope:", "group: $group, names: {kind: Mouse, plural: mice}, scope:"),
    ));
    scene.kubectl("create -f crd.yaml").exits(0);
    scene.write(
        "rule.json",
        &rule("mice", "needs: {group: $group, kind: Mouse}").to_string(),
    );

    scene.wait_until("it finds the plural", || {
        Ok(scene
            .derig("manifests --rules rule.json")
            .stdout
            .contains("- mice"))
    });

    scene
        .derig("manifests --rules rule.json --offline")
        .exits(0)
        .mentions(&["warning", "- mouses"]);
    scene
        .derig("manifests -n $ns")
        .exits(0)
        .omits(&["kind: Namespace", "derig-system", "warning"]);
    scene.kubectl("delete -f crd.yaml").exits(0);
}
