//! An API server that is far away.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::Duration;

use derig_testbed::Scene;

use crate::support::Derig;

const ROUND_TRIP: Duration = Duration::from_millis(300);

/// The most requests that were in flight at once while derig deleted 100 objects.
fn most_in_flight(flags: &str) -> usize {
    let scene = Scene::new();
    let objects =
        (0..100).map(|number| format!("Secret login-{number}: {{labels: {{old: 'yes'}}}}\n"));
    scene.apply(&objects.collect::<String>());
    let in_flight = AtomicUsize::new(0);
    let most = Arc::new(AtomicUsize::new(0));
    let noted = most.clone();
    let _proxy = scene.proxy(("admin.kubeconfig", "far.kubeconfig"), move |call| {
        let count = usize::from(!call.is_watch());
        noted.fetch_max(
            in_flight.fetch_add(count, Ordering::SeqCst) + count,
            Ordering::SeqCst,
        );
        sleep(ROUND_TRIP);
        in_flight.fetch_sub(count, Ordering::SeqCst);
        None
    });

    scene
        .delete(&format!(
            "secrets -l old --kubeconfig far.kubeconfig {flags}"
        ))
        .exits(0);

    scene.assert_gone("Secret login-0, Secret login-99");
    most.load(Ordering::SeqCst)
}

#[test]
fn more_requests_are_in_flight_unless_their_number_is_given() {
    let (free, given) = (most_in_flight(""), most_in_flight("--concurrency 32"));

    assert!(
        (33..=96).contains(&free) && given <= 32,
        "{free} and {given}"
    );
}

#[test]
fn a_namespace_goes_over_tls_from_a_distance() {
    let scene = crate::support::one_bucket();
    let _distance = scene.distance(
        ("admin.kubeconfig", "far.kubeconfig"),
        Duration::from_millis(50),
    );

    scene
        .delete("namespace $ns --kubeconfig far.kubeconfig")
        .exits(0);

    scene.assert_gone("Namespace $ns");
    scene.assert_no_leak();
}
