//! One chosen fault at a time.

mod controller;
mod fix;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use derig_testbed::Scene;
use derig_testbed::faults::Fault;

use crate::delete::{Shape, Target, Teardown, operator};
use crate::rule_support::Rules;
use crate::rules::dependency;
use crate::stage::{STAGE, Stage, binary};
use crate::trial::{Swap, attempt};

const KUBECONFIGS: (&str, &str) = ("admin.kubeconfig", "proxy.kubeconfig");

#[test]
fn a_read_that_is_throttled_many_times_is_still_made() {
    let scene = STAGE.scene("busy");
    scene.apply("Secret login: {}");
    let refusals = AtomicUsize::new(0);

    let run = attempt(&scene, "delete secret login", move |call| {
        let is_list = call.path.ends_with("/busy/secrets") && !call.is_watch();
        (is_list && refusals.fetch_add(1, Ordering::Relaxed) < 8).then_some(Fault::Status(429))
    });

    assert_eq!(run.code(), Some(0));
    scene.assert_gone("Secret login");
}

#[test]
fn no_request_is_repeated_before_its_retry_after() {
    let scene = STAGE.scene("throttled");
    scene.apply("Secret slow: {finalizers: [example.com/slow]}");
    let calls = Arc::new(Mutex::new(HashMap::<String, Vec<Instant>>::new()));
    let seen = calls.clone();
    let admin = scene.admin().clone();

    let run = attempt(&scene, "delete secret slow", move |call| {
        let mut seen = seen.lock().unwrap();
        let times = seen.entry(call.key()).or_default();
        if call.is_watch() && !times.is_empty() {
            admin
                .patch("Secret slow", "metadata: {finalizers: null}")
                .unwrap();
        }
        times.push(Instant::now());
        (times.len() == 1 && (call.path == "/apis" || call.path.contains("/secrets")))
            .then_some(Fault::Status(429))
    });

    assert_eq!(run.code(), Some(0));
    let calls = calls.lock().unwrap();
    let secrets = "/api/v1/namespaces/throttled/secrets";
    let throttled = [
        "GET /apis",
        "GET %",
        "GET % (watch)",
        "DELETE %/slow (dry)",
        "DELETE %/slow",
    ];
    let pause = |key: &str| {
        calls
            .get(&key.replace('%', secrets))
            .map(|times| times[1] - times[0])
            .unwrap()
    };
    let hasty = throttled
        .into_iter()
        .filter(|key| pause(key) < Duration::from_secs(1));
    assert_eq!(hasty.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn nothing_is_deleted_while_what_gives_the_order_cannot_be_read() {
    let scene = STAGE.scene("blind");
    scene.install(operator());
    scene.apply("Bucket photos: {}");

    for (kind, code) in [
        ("/dependencyrules", 401),
        ("/buckets", 500),
        ("/rolebindings", 503),
        ("/buckets", 404),
    ] {
        let line = "delete bucket/photos deployment/bucket-operator";
        let run = attempt(&scene, line, move |call| {
            call.path.ends_with(kind).then_some(Fault::Status(code))
        });

        assert_eq!(
            (run.code(), run.written),
            (Some(4), Vec::new()),
            "{kind} answers {code}"
        );
    }
}

#[test]
fn a_404_from_a_proxy_does_not_mean_gone() {
    let scene = STAGE.scene("unrouted");
    scene.apply("Secret login: {}");

    let _proxy = scene.proxy(KUBECONFIGS, |call| {
        call.path.contains("/secrets").then_some(Fault::Status(404))
    });

    for (line, status) in [("delete secret login --yes", 4), ("why secret login", 1)] {
        scene
            .spawn(binary(), &format!("{line} --kubeconfig proxy.kubeconfig"))
            .finish()
            .exits(status);
    }

    scene.assert_intact("Secret login");
}

#[test]
fn a_scan_that_could_not_read_everything_does_not_report_success() {
    let scene = Scene::alone();
    let why = || {
        scene
            .spawn(binary(), "why --kubeconfig proxy.kubeconfig")
            .finish()
    };
    let _calm = scene.proxy(KUBECONFIGS, |_| None);
    why().exits(0);

    let _rough = scene.proxy(KUBECONFIGS, |call| {
        call.path
            .ends_with("/secrets")
            .then_some(Fault::Status(500))
    });

    why().exits(1).mentions(&["Secret cannot be read"]);
}

#[test]
fn an_empty_plan_asks_nothing_and_so_deletes_nothing_that_appears_after_it() {
    let scene = STAGE.scene("unasked");
    scene.write(
        "late.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: late}}",
    );
    let admin = scene.admin().clone();
    let seen = Mutex::new(HashSet::new());
    // The plan reads nothing twice.
    let proxy = scene.proxy(KUBECONFIGS, move |call| {
        if call.path.contains("/unasked/secrets") && !seen.lock().unwrap().insert(call.key()) {
            admin.apply("Secret late: {}").unwrap();
        }
        None
    });

    scene
        .spawn(
            binary(),
            "delete -f late.yaml --kubeconfig proxy.kubeconfig",
        )
        .finish()
        .exits(0);

    assert_eq!(proxy.written(), [""; 0]);
}

#[test]
fn a_crd_is_not_deleted_while_its_instances_cannot_be_read_again() {
    let scene = STAGE.scene("relist");
    scene.apply(
        "
        CRD Crate: {}
        Secret slow:
          finalizers: [example.com/slow]
          annotations: {config.kubernetes.io/depends-on: apiextensions.k8s.io/CustomResourceDefinition/crates.$group}
        ",
    );
    let admin = scene.admin().clone();
    let has_begun = AtomicBool::new(false);

    let run = attempt(
        &scene,
        "delete secret/slow crd/crates.$group --timeout 15s",
        move |call| {
            if call.is_write() && call.path.ends_with("/slow") {
                let admin = admin.clone();
                thread::spawn(move || {
                    thread::sleep(Duration::from_secs(3));
                    admin.patch("Secret slow", "metadata: {finalizers: null}")
                });
            }
            has_begun.fetch_or(call.is_write(), Ordering::Relaxed);
            (has_begun.load(Ordering::Relaxed) && call.path.ends_with("/crates"))
                .then_some(Fault::Status(500))
        },
    );

    run.outcome.unwrap().exits(1).mentions(&["cannot be read"]);
    scene.assert_gone("Secret slow");
    scene.assert_intact("CRD Crate");
}

#[test]
fn a_newcomer_is_not_deleted_until_what_it_needs_could_be_read() {
    let scene = STAGE.scene("newcomer");
    let kinds = vec!["Bucket", "Secret"];
    let shape = Shape {
        target: Target::Owner,
        kinds,
        edges: vec![(0, 1)],
        swapped: None,
        has_extras: false,
    };
    let teardown = Teardown::set_up(&scene, &shape);
    let admin = scene.admin().clone();
    let reads = Arc::new(AtomicUsize::new(0));
    let counted = reads.clone();

    let run = attempt(&scene, &teardown.line, move |call| {
        if call.is_write() && call.path.ends_with("/part-0") {
            admin
                .apply("Bucket late: {owners: [ConfigMap owner], finalizers: [$group/cleanup]}")
                .unwrap();
        }
        // As many as one read's retries.
        let is_read = call.method == "GET" && call.path.ends_with("/late");
        (is_read && counted.fetch_add(1, Ordering::Relaxed) < 5).then_some(Fault::Status(500))
    });

    run.outcome.unwrap().exits(0).mentions(&["trying again"]);
    assert!(reads.load(Ordering::Relaxed) > 5);
    scene.assert_gone("Bucket late");
    teardown.judge(&scene);
}

#[test]
fn an_object_with_the_name_of_one_that_somebody_else_deleted_is_left() {
    let scene = STAGE.scene("same-name-404");
    scene.apply("Secret login: {}");
    let admin = scene.admin().clone();
    let stage = Mutex::new(0);

    let run = attempt(&scene, "delete secret login", move |call| {
        let mut stage = stage.lock().unwrap();
        match *stage {
            0 if call.is_write() => admin.delete("Secret login").unwrap(),
            1 => admin.apply("Secret login: {}").unwrap(),
            _ => return None,
        }
        *stage += 1;
        None
    });

    run.outcome
        .unwrap()
        .exits(1)
        .mentions(&["was made after the plan"]);
    scene.assert_intact("Secret login");
}

#[test]
fn a_watch_that_never_speaks_gives_no_false_done() {
    let scene = STAGE.scene("silent");
    scene.apply("Secret slow: {finalizers: [example.com/slow]}");
    let silence = Fault::Stall(Duration::from_secs(60));

    let run = attempt(&scene, "delete secret slow --timeout 10s", move |call| {
        call.is_watch().then_some(silence)
    });

    run.outcome
        .unwrap()
        .exits(1)
        .mentions(&["example.com/slow"]);
}

#[test]
fn an_object_of_the_same_name_is_not_taken_for_an_object_that_came_back_from_a_failed_delete() {
    for (namespace, fault) in [
        ("same-name-429", Fault::Status(429)),
        ("same-name-cut", Fault::Cut),
    ] {
        let scene = STAGE.scene(namespace);
        scene.apply("Secret login: {labels: {doomed: 'yes'}}");
        let swap = Swap::of(&scene, "Secret login", "{labels: {doomed: 'yes'}}").policy;
        let is_first = AtomicBool::new(true);

        let run = attempt(&scene, "delete secrets -l doomed=yes", move |call| {
            swap(call)
                .or((call.is_write() && is_first.swap(false, Ordering::Relaxed)).then_some(fault))
        });

        run.outcome
            .unwrap()
            .exits(1)
            .mentions(&["was made after the plan"]);
        scene.assert_intact("Secret login");
    }
}

#[test]
fn a_second_run_is_not_done_while_a_child_of_the_gone_owner_is_left() {
    let scene = STAGE.scene("ownerless");
    scene.apply("{ConfigMap owner: {}, Secret child: {owners: [ConfigMap owner], finalizers: [example.com/slow]}}");
    // As a run does that is killed after its first write.
    scene.remove("ConfigMap owner");

    let again = attempt(&scene, "delete configmap owner --timeout 10s", |_| None);

    again
        .outcome
        .unwrap()
        .exits(1)
        .mentions(&["example.com/slow"]);
}

#[test]
fn a_teardown_and_a_hold_outlast_a_restart_of_the_api_server() {
    let stage = Stage::with_rules();
    let _controller = stage
        .base
        .start_controller(&format!("--listen {}", stage.base.service_address()));
    let scene = stage.scene("restart");
    let rule = dependency("Hold");
    scene.apply("{Image main: {}, Host user: {spec: {uses: main}}}");
    scene.submit(&rule);
    scene.wait_for_reason(&rule, "InForce");
    scene.remove("Image main");
    scene.start_manifest();
    scene.install(operator());
    scene
        .apply("{Secret login: {}, Bucket photos: {spec: {logins: [{secretRef: {name: login}}]}}}");
    let everything = scene.save_manifest("install.yaml");
    scene.pause_cleanups();
    let derig = scene.spawn(binary(), "delete -f install.yaml --yes --timeout 0");
    scene.wait_until_terminating("Bucket photos");

    stage.cluster.restart_api_server().unwrap();

    scene.assert_intact("Secret login, Deployment bucket-operator");
    scene.resume_cleanups();
    if derig.finish().code != Some(0) {
        scene
            .spawn(binary(), "delete -f install.yaml --yes")
            .finish()
            .exits(0);
    }
    scene.assert_gone(&everything);
    scene.assert_no_leak();
    scene.assert_finalizers("Image main", &["hold.derig.dev/$ns-use"]);
    scene.remove("Host user");
    scene.wait_until_gone("Image main");
}
