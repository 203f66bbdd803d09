//! Each command that `why` suggests is run as printed, and harms nothing that its finding does not name.

use std::collections::{BTreeMap, BTreeSet};

use derig_testbed::{Outcome, Scene, Webhook};
use serde_json::Value;

use super::{PHOTOS, Stuck};
use crate::support::{BINARY, Derig, bucket_operator, one_bucket, scene_with};

const KINDS: [&str; 11] = [
    "APIService",
    "Bucket",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "Deployment",
    "Namespace",
    "PersistentVolumeClaim",
    "Pod",
    "Secret",
    "ServiceAccount",
];

/// Each of the scene's objects, by the name that findings give it, with what an act could take from it.
fn inventory(scene: &Scene) -> BTreeMap<String, Value> {
    let mut objects = BTreeMap::new();
    for kind in KINDS {
        for object in scene.admin().list(kind).unwrap() {
            let metadata = &object["metadata"];
            let place = [&metadata["namespace"], &metadata["name"]].map(Value::as_str);
            let place: Vec<&str> = place.into_iter().flatten().collect();
            let state =
                ["uid", "finalizers", "deletionTimestamp"].map(|field| metadata[field].clone());
            objects.insert(format!("{kind} {}", place.join("/")), state.into());
        }
    }
    objects
}

/// Whether this object of the inventory is a terminating Namespace, or is in one.
fn namespace_is_terminating(inventory: &BTreeMap<String, Value>, name: &str) -> bool {
    let namespace = name.strip_prefix("Namespace ").or_else(|| {
        let (_, place) = name.split_once(' ')?;
        Some(place.split_once('/')?.0)
    });
    namespace
        .and_then(|namespace| inventory.get(&format!("Namespace {namespace}")))
        .is_some_and(|state| state[2].is_string())
}

/// Runs a command in a shell. derig's question is answered, and an editor saves nothing.
fn paste(scene: &Scene, command: &str) -> Outcome {
    let asks = command.starts_with("derig fix") || command.starts_with("derig delete");
    let answer = if asks { "--yes --timeout 40s" } else { "" };
    let script =
        format!("derig() {{ '{BINARY}' \"$@\"; }}\nexport KUBE_EDITOR=true\n{command} {answer}\n");
    scene.write("advice.sh", &script);
    scene.spawn("sh", "advice.sh").finish()
}

/// Runs each suggested command that only reads. Every test of a cause comes through here.
#[track_caller]
pub fn assert_reading_commands_run(scene: &Scene, findings: &[Value]) {
    let commands = findings
        .iter()
        .filter_map(|finding| finding["command"].as_str());
    for command in commands.collect::<BTreeSet<_>>() {
        let is_accepted = |outcome: &Outcome| match command.split(' ').nth(1) {
            Some("why") => matches!(outcome.code, Some(0 | 1)),
            // The testbed's node serves only the logs that a test has written.
            Some("logs") => outcome.code == Some(0) || outcome.stderr.contains("Error from server"),
            _ => outcome.code == Some(0),
        };
        if matches!(
            command.split(' ').nth(1),
            Some("get" | "describe" | "edit" | "logs" | "why")
        ) {
            let outcome = paste(scene, command);
            assert!(is_accepted(&outcome), "{command}: {outcome}");
        }
    }
}

/// Runs the command of the first finding with this cause, and gives that command.
#[track_caller]
fn follow(scene: &Scene, target: &str, cause: &str) -> String {
    let mut finding = Value::Null;
    scene.wait_until(&format!("`why {target}` finds {cause}"), || {
        let diagnosis = scene.derig(&format!("why {target} -o json")).json();
        let mut findings = diagnosis["findings"].as_array().unwrap().iter();
        finding = findings
            .find(|found| found["cause"] == cause)
            .cloned()
            .unwrap_or_default();
        Ok(!finding.is_null())
    });
    let command = finding["command"].as_str().unwrap();
    let before = inventory(scene);

    let outcome = paste(scene, command);
    let is_accepted =
        outcome.code == Some(0) || (outcome.code == Some(1) && command.starts_with("derig"));
    assert!(is_accepted, "{outcome}");

    let after = inventory(scene);
    let is_named = |name: &str| {
        let is_it = |object: &Value| {
            let own = object["name"].as_str().unwrap_or("?");
            name.starts_with(object["kind"].as_str().unwrap_or("?"))
                && name.rsplit([' ', '/']).next() == Some(own)
        };
        is_it(&finding["object"])
            || is_it(&finding["culprit"])
            || finding.to_string().contains(name)
            || command.contains(&name.replace(' ', "/").to_lowercase())
    };
    for (name, state) in &before {
        // The namespace controller deletes these at its own pace. Only their finalizers can be harmed.
        let is_unharmed = if namespace_is_terminating(&before, name) {
            state[1].is_null() || after.get(name).is_some_and(|now| now[1] == state[1])
        } else {
            after.get(name) == Some(state)
        };
        assert!(
            is_unharmed || is_named(name),
            "`{command}` has changed {name}, which {finding} does not name"
        );
    }
    command.to_owned()
}

/// `Bucket photos`, stuck, beside a healthy one.
fn stuck_after(fault: impl FnOnce(&Scene)) -> Scene {
    let scene = one_bucket();
    scene.apply("Bucket bystander: {}");
    fault(&scene);
    scene.make_terminating("Bucket photos");
    scene
}

#[test]
fn starting_a_controller_finishes_only_the_deletions_that_were_listed() {
    let scene = stuck_after(|scene| {
        scene.apply("Bucket videos: {}");
        scene.stop("bucket-operator");
        scene.make_terminating("Bucket videos");
    });
    scene
        .derig(&format!("why {PHOTOS}"))
        .mentions(&["Bucket $ns/videos"]);

    assert!(follow(&scene, PHOTOS, "controller-down").starts_with("kubectl scale"));

    scene.wait_until_gone("Bucket videos");
    scene.assert_intact("Bucket bystander");
    scene.assert_no_leak();
}

#[test]
fn a_lost_account_is_made_again() {
    let scene = stuck_after(|scene| {
        scene.pause_cleanups();
        scene
            .admin()
            .delete("ServiceAccount bucket-operator")
            .unwrap();
    });

    follow(&scene, PHOTOS, "controller-down");

    scene.assert_intact("ServiceAccount bucket-operator");
}

#[test]
fn abandoning_one_object_of_a_terminating_namespace_spares_the_others_clean_up() {
    let scene = scene_with(bucket_operator());
    scene.apply("{Namespace $ns-app: {}, Bucket $ns-app/photos: {}, Bucket $ns-app/videos: {}}");
    scene.pause_cleanups();
    let refusal =
        "unable to create new content in namespace $ns-app because it is being terminated";
    let status = format!("{{status: {{message: {refusal}}}}}");
    scene
        .admin()
        .patch("Bucket $ns-app/photos", &status)
        .unwrap();
    scene.make_terminating("Namespace $ns-app");
    scene.wait_until_terminating("Bucket $ns-app/videos");

    assert!(follow(&scene, "namespace $ns-app", "namespace-terminating").contains("--abandon"));

    scene.assert_gone("Bucket $ns-app/photos");
    scene.assert_finalizers("Bucket $ns-app/videos", &["$group/cleanup"]);
}

#[test]
fn a_missing_controllers_finalizer_is_abandoned_on_one_object() {
    let scene = stuck_after(|scene| {
        scene.stop("bucket-operator");
        scene.admin().delete("Deployment bucket-operator").unwrap();
        scene.make_terminating("Bucket bystander");
    });
    scene
        .derig(&format!("plan {PHOTOS}"))
        .mentions(&["no workload seems to be its controller"]);

    follow(&scene, PHOTOS, "controller-missing");

    assert_eq!(scene.admin().list("Bucket").unwrap().len(), 1);
}

#[test]
fn the_finalizer_kubernetes_is_abandoned_on_a_secret_and_never_forces_a_namespace() {
    let scene = scene_with(bucket_operator());
    scene.apply("{Namespace $ns-app: {}, Secret $ns-app/login: {finalizers: [kubernetes]}}");
    scene
        .derig("plan namespace $ns-app")
        .mentions(&["will wait for its finalizer kubernetes"]);
    scene.make_terminating("Namespace $ns-app");
    scene.wait_until_terminating("Secret $ns-app/login");
    scene
        .fix("namespace $ns-app --abandon kubernetes")
        .exits(2)
        .mentions(&["force"]);
    scene.wait_until_gone("ServiceAccount $ns-app/default");

    let command = follow(&scene, "namespace $ns-app", "controller-missing");

    assert!(command.contains("secret/login") && command.contains("--abandon kubernetes"));
    scene.wait_until_gone("Namespace $ns-app");
}

/// Alone, since any other run would report its grant.
#[test]
fn a_grant_finishes_the_clean_up() {
    let scene = Scene::alone();
    scene.apply("CRD Bucket: {}");
    scene.install(bucket_operator());
    scene.apply("{Bucket photos: {spec: {size: 1}}, Bucket bystander: {}}");
    scene
        .admin()
        .delete("ClusterRoleBinding $ns-bucket-operator")
        .unwrap();
    scene.make_terminating("Bucket photos");

    follow(&scene, PHOTOS, "controller-forbidden");

    scene.assert_gone("Bucket photos");
    scene.assert_no_leak();
}

#[test]
fn a_missing_dependency_and_an_interrupted_run_are_mended_without_a_loss() {
    let scene = scene_with(bucket_operator().needing("Secret login"));
    scene.apply(
        "
        Bucket photos: {spec: {secretRef: {name: login}}}
        ConfigMap pinned: {finalizers: [derig.dev/teardown]}
        ",
    );
    scene.make_terminating("Bucket photos");

    follow(&scene, "configmap pinned", "interrupted-run");
    follow(&scene, PHOTOS, "dependency-missing");

    scene.assert_finalizers("ConfigMap pinned", &[]);
    scene.assert_intact("ConfigMap pinned");
    scene.assert_finalizers("Bucket photos", &["$group/cleanup"]);
}

#[test]
fn a_claims_finished_pod_is_deleted_and_another_pod_is_not() {
    let scene = scene_with(bucket_operator());
    scene.apply(
        "
        PersistentVolumeClaim work: {}
        Pod build: {pod: {restartPolicy: Never, volumes: [{name: work, persistentVolumeClaim: {claimName: work}}]}}
        Pod bystander: {pod: {restartPolicy: Never}}
        ",
    );
    scene.wait_until("the Pod has run", || {
        Ok(scene.get("Pod build")["status"]["phase"] == "Succeeded")
    });
    scene.make_terminating("PersistentVolumeClaim work");

    follow(&scene, "pvc work", "in-use");

    scene.assert_gone("Pod build");
}

#[test]
fn a_webhook_is_started_inspected_or_removed() {
    let scene = stuck_after(|scene| {
        scene.apply("Deployment gate: {}");
        scene.pause_cleanups();
        scene.serve(Webhook::on_update("Deployment gate", "Bucket photos").denying("not today"));
    });
    assert!(follow(&scene, PHOTOS, "admission-denied").starts_with("kubectl get"));

    scene.stop("gate");
    assert!(follow(&scene, PHOTOS, "webhook-unreachable").starts_with("kubectl scale"));

    scene.admin().delete("Service gate").unwrap();
    scene.resume_cleanups();
    scene.stop("gate");
    assert!(follow(&scene, PHOTOS, "webhook-unreachable").starts_with("derig fix"));
    scene.assert_gone("Bucket photos");
    scene.assert_no_leak();
}

#[test]
fn a_node_is_described_or_declared_out_of_service_with_its_other_pods_named() {
    let scene = scene_with(bucket_operator());
    scene.apply(
        "
        Node $ns-node: {}
        Pod store: {pod: {nodeName: $ns-node, terminationGracePeriodSeconds: 1}}
        ",
    );
    let set_ready = |ready: &str| {
        let status =
            format!(r#"{{"status":{{"conditions":[{{"type":"Ready","status":"{ready}"}}]}}}}"#);
        scene
            .kubectl(&format!(
                "patch node $ns-node --subresource status --type merge -p {status}"
            ))
            .exits(0);
    };
    set_ready("True");
    scene.make_terminating("Pod store");
    assert!(follow(&scene, "pod store", "kubelet-blocked").starts_with("kubectl describe"));

    set_ready("Unknown");
    scene.derig("why pod store").mentions(&["every other Pod"]);
    assert!(follow(&scene, "pod store", "node-unreachable").starts_with("kubectl taint"));
}

/// Alone, since a broken API holds up every namespace, and a scan sees every scene.
#[test]
fn a_scan_leads_to_the_removal_of_a_dead_api_and_of_an_expired_grant() {
    let scene = Scene::alone();
    scene.apply(
        "
        CRD Bucket: {}
        ClusterRole $ns-bystander: {}
        ClusterRole derig-grant-old: {}
        ClusterRoleBinding derig-grant-old:
          labels: {derig.dev/temporary-grant: old}
          annotations: {derig.dev/expires: '2020-01-01T00:00:00Z'}
          roleRef: {kind: ClusterRole, name: derig-grant-old}
        APIService v1.metrics.example.test:
          spec:
            {group: metrics.example.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
              insecureSkipTLSVerify: true, service: {namespace: $ns, name: adapter}}
        ",
    );

    assert!(follow(&scene, "", "api-unavailable").starts_with("kubectl delete"));
    assert!(follow(&scene, "", "interrupted-run").starts_with("kubectl delete"));

    scene.assert_gone("APIService v1.metrics.example.test, ClusterRole derig-grant-old");
}

#[test]
fn an_interrupted_deletion_is_finished_for_one_owner() {
    let scene = scene_with(bucket_operator());
    scene.apply("{ConfigMap owner: {finalizers: [derig.dev/teardown]}, ConfigMap bystander: {}}");
    scene.make_terminating("ConfigMap owner");

    assert!(follow(&scene, "configmap owner", "controller-missing").starts_with("derig delete"));

    scene.assert_gone("ConfigMap owner");
}
