//! Objects that appear, or come back, in the middle of a teardown.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use derig_testbed::{Operator, Scene};

use crate::support::{Derig, bucket_operator, one_bucket, scene_with};

#[test]
fn an_object_that_appears_in_the_namespace_is_cleaned_up_too() {
    let scene = one_bucket();
    scene.pause_cleanups();
    let derig = scene.start_deleting("namespace $ns");
    scene.wait_until_terminating("Bucket photos");

    scene
        .admin()
        .apply("Bucket latecomer: {finalizers: [$group/cleanup]}")
        .unwrap();
    scene.wait_until_terminating("Bucket latecomer");
    scene.resume_cleanups();

    derig.finish().exits(0);
    scene.assert_gone("Namespace $ns");
    scene.assert_no_leak();
}

#[test]
fn a_claim_that_appears_after_consent_stops_the_run() {
    let scene = one_bucket();
    scene.pause_cleanups();
    let derig = scene.start_deleting("namespace $ns");
    scene.wait_until_terminating("Bucket photos");

    scene.apply("PersistentVolumeClaim ledgers: {}");
    scene.resume_cleanups();

    derig.finish().exits(1).mentions(&["ledgers"]);
    scene.assert_intact("PersistentVolumeClaim ledgers, Namespace $ns");
}

/// `Bucket phoenix` is put back up to `returns` times. `Bucket anchor` keeps the run going until that has happened.
fn bucket_that_comes_back(returns: usize) -> Scene {
    let returned = Arc::new(AtomicUsize::new(0));
    let seen = returned.clone();
    let scene =
        scene_with(bucket_operator().cleanup(move |_, bucket| {
            Ok(bucket["metadata"]["name"] != "anchor"
                || seen.load(Ordering::Relaxed) >= returns.min(2))
        }));
    scene.apply("{Bucket phoenix: {}, Bucket anchor: {}}");
    scene.apply(
        &Operator::new("syncer", "Bucket")
            .managing("Bucket")
            .manifest(&scene),
    );
    scene.while_running("Deployment syncer", move |client| {
        if returned.load(Ordering::Relaxed) < returns && !client.exists("Bucket phoenix")? {
            client.apply("Bucket phoenix: {spec: {size: 1}}")?;
            returned.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    });
    scene
}

#[test]
fn an_object_that_comes_back_once_is_deleted_again() {
    let scene = bucket_that_comes_back(1);

    scene.delete("buckets.$group phoenix anchor").exits(0);

    scene.assert_gone("Bucket phoenix, Bucket anchor");
    scene.assert_no_leak();
}

#[test]
fn an_object_that_keeps_coming_back_is_left_and_its_maker_named() {
    let scene = bucket_that_comes_back(usize::MAX);

    scene
        .delete("buckets.$group phoenix anchor --timeout 1h")
        .exits(1)
        .mentions(&["phoenix", "syncer"]);

    scene.assert_intact("Bucket phoenix");
}

#[test]
fn a_namespace_goes_though_jobs_keep_starting_in_it() {
    let scene = one_bucket();
    scene.pause_cleanups();
    let mut derig = scene.start_deleting("namespace $ns");
    scene.wait_until_terminating("Bucket photos");

    // Each is still running when the next ones start.
    let mut started = 0;
    while !derig.has_ended() {
        let job = format!("Job report-{started}: {{run: sleep 4}}");
        started += usize::from(scene.admin().apply(&job).is_ok());
        if started == 2 {
            scene.resume_cleanups();
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
    }

    derig.finish().exits(0);
    scene.assert_gone("Namespace $ns");
    scene.assert_no_leak();
    let finished = scene.finished_jobs();
    assert!(
        ["report-0", "report-1"]
            .iter()
            .all(|job| finished.iter().any(|name| name == job)),
        "{finished:?}"
    );
}
