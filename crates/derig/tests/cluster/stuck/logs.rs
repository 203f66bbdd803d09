//! A controller that runs and cannot finish: what its log says, and restarting it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use derig_testbed::{Reclaim, Scene};
use jiff::Timestamp;

use super::{PHOTOS, Stuck};
use crate::support::{BINARY, Derig, bucket_operator, scene_with};

const NOT_EMPTY: &str =
    "ERROR cannot delete $ns/photos at s3://admin:hunter2@store: not empty\x1b[2J";

/// `Bucket photos`, deleted under an operator that does not finish.
fn stuck_bucket() -> Scene {
    let scene = scene_with(bucket_operator().cleanup(|_, _| Ok(false)));
    scene.apply("Bucket photos: {}");
    scene.make_terminating("Bucket photos");
    scene
}

fn pods(scene: &Scene) -> Vec<String> {
    let all = scene.admin().list("Pod").unwrap().into_iter();
    all.filter(|pod| {
        pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
    })
    .filter_map(|pod| Some(pod["metadata"]["name"].as_str()?.to_owned()))
    .collect()
}

fn now(line: &str) -> String {
    format!("{} {line}\n", Timestamp::now())
}

#[test]
fn only_why_and_fix_quote_the_errors_about_the_object() {
    let scene = stuck_bucket();
    let pod = &pods(&scene)[0];
    let others = "2020-01-01T00:00:00Z ERROR cannot create $ns/photos\n".to_owned()
        + &now("ERROR $ns/videos: no quota");
    scene.write_log(pod, false, &others);
    scene.assert_causes(PHOTOS, &["controller-working bucket-operator"]);

    scene.write_log(pod, false, &(others + &now(NOT_EMPTY).repeat(1000)));

    scene.assert_causes(PHOTOS, &["controller-failing bucket-operator"]);
    let why = scene
        .derig(&format!("why {PHOTOS}"))
        .mentions(&["1000", pod, r"\u{1b}[2J"]);
    assert_eq!(
        why.omits(&["hunter2", "quota", "create", "\x1b"])
            .stdout
            .matches("s3://")
            .count(),
        1
    );
    // With no terminal, it stops at its question.
    (scene.derig(&format!("fix {PHOTOS}")).exits(2))
        .mentions(&["s3://"])
        .omits(&["new Pods"]);
    for command in ["why --no-logs", "dump"] {
        (scene.derig(&format!("{command} {PHOTOS}")))
            .mentions(&["photos"])
            .omits(&["s3://"]);
    }
    // These end by their time-outs, so they run side by side.
    let waiting = ["fix --no-logs", "delete"]
        .map(|command| scene.spawn(BINARY, &format!("{command} --yes --timeout 20s {PHOTOS}")));
    for command in waiting {
        command
            .finish()
            .exits(1)
            .mentions(&["controller-working"])
            .omits(&["s3://"]);
    }
}

#[test]
fn the_end_of_a_huge_log_of_the_leaders_previous_run_is_read() {
    let scene = stuck_bucket();
    scene
        .admin()
        .patch("Deployment bucket-operator", "{spec: {replicas: 5}}")
        .unwrap();
    scene.wait_until("five Pods run", || Ok(pods(&scene).len() == 5));
    let leader = &pods(&scene)[4];
    scene.write(
        "lease.yaml",
        &format!("{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: leader}}, spec: {{holderIdentity: {leader}_1}}}}"),
    );
    scene.kubectl("create -f lease.yaml").exits(0);
    let container = scene.get(&format!("Pod {leader}"))["spec"]["containers"][0]["name"].clone();
    scene.write(
        "status.yaml",
        &format!("status: {{containerStatuses: [{{name: {container}, restartCount: 1}}]}}"),
    );
    scene
        .kubectl(&format!(
            "patch pod {leader} --subresource status --type merge --patch-file status.yaml"
        ))
        .exits(0);

    scene.write_log(
        leader,
        true,
        &(now(&"x".repeat(40_000)).repeat(100) + &now(NOT_EMPTY)),
    );

    // derig gives a log five seconds, which megabytes can take on a busy machine.
    let mut outcome = None;
    scene.wait_until("the log arrives in time", || {
        let why = outcome.insert(scene.derig(&format!("why {PHOTOS}")));
        Ok(!why.stdout.contains("no answer within"))
    });
    outcome
        .unwrap()
        .mentions(&["controller-failing", leader, "--previous"])
        .omits(&["Not seen"]);
}

#[test]
fn a_log_that_may_not_be_read_changes_no_finding() {
    let scene = stuck_bucket();
    scene.write_log(&pods(&scene)[0], false, &now(NOT_EMPTY));
    scene.apply(
        "ClusterRole $ns-reader:
           rules:
           - {apiGroups: [''], resources: [pods, serviceaccounts, namespaces], verbs: [get, list]}
           - {apiGroups: [apps, rbac.authorization.k8s.io, $group], resources: ['*'], verbs: [get, list]}",
    );
    scene
        .kubectl("create clusterrolebinding $ns-reader --clusterrole $ns-reader --user $ns-reader")
        .exits(0);

    let why = scene
        .derig(&format!("why {PHOTOS} --as $ns-reader"))
        .exits(1);

    why.mentions(&["controller-working", "you may not get pods/log"])
        .omits(&["s3://"]);
}

#[test]
fn a_restart_is_made_once_and_lets_a_new_process_finish() {
    let is_fixed = Arc::new(AtomicBool::new(false));
    let can_finish = is_fixed.clone();
    let scene =
        scene_with(bucket_operator().cleanup(move |_, _| Ok(can_finish.load(Ordering::Relaxed))));
    // With no spec its finalizer has no field manager, and a controller that is only a guess is not restarted.
    scene.apply("Bucket photos: {spec: {size: 1}}");
    scene.make_terminating("Bucket photos");
    let first = pods(&scene);

    let fix = scene.spawn(
        BINARY,
        &format!("fix {PHOTOS} --yes --restart --patience 1s --timeout 5m"),
    );
    scene.wait_until("the Pod is replaced", || {
        Ok(!pods(&scene).contains(&first[0]))
    });
    // Several times the patience, in which a second restart would come.
    std::thread::sleep(std::time::Duration::from_secs(5));
    is_fixed.store(true, Ordering::Relaxed);

    fix.finish()
        .exits(0)
        .mentions(&["gets new Pods", "every pending deletion"]);
    assert_eq!(
        scene.get("Deployment bucket-operator")["metadata"]["generation"],
        2
    );
    scene.assert_no_leak();
}

#[test]
fn the_root_cause_of_a_volume_is_that_of_its_attachment() {
    let scene = Scene::new();
    scene.install_csi_driver("$ns");
    scene.provision("$ns", "ledgers", Reclaim::Delete);
    scene.pause_cleanups();
    let pod = &pods(&scene)[0];
    scene.apply(
        "VolumeAttachment $ns-attached:
           finalizers: [external-attacher/disks]
           spec: {attacher: disks.$group, nodeName: node-1, source: {persistentVolumeName: $ns-ledgers}}",
    );
    scene.apply(
        "
        ClusterRole $ns-attacher:
          rules: [{apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, update, patch]}]
        ClusterRoleBinding $ns-attacher:
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $ns-attacher}
          subjects: [{kind: ServiceAccount, namespace: $ns, name: disk-driver}]
        ",
    );
    let finalizers = "[kubernetes.io/pv-protection, external-attacher/disks]";
    let volume = "PersistentVolume $ns-ledgers";
    scene
        .admin()
        .patch(
            volume,
            &format!("{{metadata: {{finalizers: {finalizers}}}}}"),
        )
        .unwrap();
    scene
        .admin()
        .delete("PersistentVolumeClaim ledgers")
        .unwrap();
    scene.wait_until_terminating(volume);
    scene.make_terminating("VolumeAttachment $ns-attached");
    scene.write_log(
        pod,
        false,
        &now(r#"ERROR cannot detach "$ns-attached": the instance is locked"#),
    );

    let why = scene.derig("why pv $ns-ledgers -o json").exits(1).json();

    let root = &why["findings"][0];
    assert_eq!(
        [&root["cause"], &root["object"]["kind"]],
        ["controller-failing", "VolumeAttachment"],
        "{why}"
    );
}

#[test]
fn a_volume_that_is_released_and_not_erased_is_found_without_a_target() {
    let scene = Scene::alone();
    scene.install_csi_driver("$ns");
    scene.provision("$ns", "ledgers", Reclaim::Delete);
    scene.stop("disk-driver");
    scene
        .admin()
        .delete("PersistentVolumeClaim ledgers")
        .unwrap();
    scene.wait_until_gone("PersistentVolumeClaim ledgers");

    scene.assert_causes("", &["controller-down disk-driver"]);
}
