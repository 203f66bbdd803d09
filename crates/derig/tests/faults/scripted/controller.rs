//! One chosen fault at a time, in the controller.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use derig_testbed::Scene;
use derig_testbed::faults::Fault;

use crate::rule_support::Rules;
use crate::stage::binary;

#[test]
fn the_leader_outlasts_a_failed_renewal_of_its_lease_and_not_an_outage() {
    let scene = Scene::alone();
    scene.install_derig("");
    let is_out = Arc::new(AtomicBool::new(false));
    let outage = is_out.clone();
    let renewals = AtomicUsize::new(0);
    let _proxy = scene.proxy(("controller.kubeconfig", "proxy.kubeconfig"), move |call| {
        let fails = || {
            outage.load(Ordering::Relaxed)
                || (call.method == "PATCH" && renewals.fetch_add(1, Ordering::Relaxed) % 2 == 1)
        };
        (call.path.contains("/leases") && fails()).then_some(Fault::Status(500))
    });
    let line = format!(
        "controller --kubeconfig proxy.kubeconfig --listen {}",
        scene.service_address()
    );
    let mut controller = scene.spawn(binary(), &line);
    let mut counts = || {
        let outcome = controller.outcome();
        let log = outcome.stdout + &outcome.stderr;
        ["out of reach", "\"leading", "no longer leading"].map(|text| log.matches(text).count())
    };

    // On a busy machine the lease may run out all the same, so one fault that it outlasts is enough. The latest may not
    // have had its effect yet.
    scene.wait_until("it has led through a fault", || {
        let [faults, _, stops] = counts();
        Ok(faults >= stops + 2)
    });
    is_out.store(true, Ordering::Relaxed);
    scene.wait_until("it has stopped leading", || {
        let [_, starts, stops] = counts();
        Ok(starts == stops)
    });
}
