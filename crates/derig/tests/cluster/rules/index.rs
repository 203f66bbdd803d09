//! Decisions among too many users to list, while the controller's watches of them bring nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use derig_cluster::enforce::index::FEW;
use derig_testbed::faults::{Call, Fault};
use derig_testbed::{Cluster, Scene};

use super::support::{Rules, hosts_need, spare_address};

const FOR_EVER: Duration = Duration::from_secs(3600);

/// What the proxy does with the requests for Hosts.
#[derive(Default)]
struct Hosts {
    to_catch_ups: Mutex<Option<Fault>>,
    to_lists: Mutex<Option<Fault>>,
    pages: AtomicUsize,
}

impl Hosts {
    fn meet(&self, call: &Call) -> Option<Fault> {
        if !call.path.ends_with("/hosts") || call.query.contains("fieldSelector") {
            None
        } else if call.query.contains("timeoutSeconds") {
            *self.to_catch_ups.lock().unwrap()
        } else if call.is_watch() {
            Some(Fault::Stall(FOR_EVER))
        } else {
            self.pages.fetch_add(1, Ordering::Relaxed);
            *self.to_lists.lock().unwrap()
        }
    }

    fn set(&self, to_catch_ups: Option<Fault>, to_lists: Option<Fault>) {
        *self.to_catch_ups.lock().unwrap() = to_catch_ups;
        *self.to_lists.lock().unwrap() = to_lists;
    }
}

fn create_idle_hosts(scene: &Scene) {
    let numbers = Vec::from_iter(0..FEW + 10);
    thread::scope(|threads| {
        for some in numbers.chunks(FEW / 16) {
            threads.spawn(move || {
                for number in some {
                    let host = format!("Host idle-{number}: {{}}");
                    scene.admin().apply(&host).unwrap();
                }
            });
        }
    });
}

#[test]
fn a_user_that_no_watch_has_brought_counts_among_thousands() {
    let scene = Scene::on(Cluster::start_with_progress().unwrap(), "rack");
    scene.install_derig("");
    scene.apply("{CRD Host: {}, CRD Image: {}}");
    create_idle_hosts(&scene);
    scene.apply("{Image old: {}, Host old: {spec: {uses: old}}}");
    let rules = [
        hosts_need("images", ("$group", "Image"), "Deny"),
        hosts_need("logins", ("", "Secret"), "Hold"),
    ];
    for rule in &rules {
        scene.grant(rule);
        scene.submit(rule);
    }
    let hosts = Arc::<Hosts>::default();
    let (policy, file) = (hosts.clone(), "controller.kubeconfig");
    let _proxy = scene.proxy((file, file), move |call| policy.meet(call));
    let replica = |address: &str, metric: &str| {
        let replica = scene.start_controller(&format!("--listen {address}"));
        scene.wait_until(&format!("{address} has indexed the Hosts"), || {
            let metrics = scene.call(address, "get --raw /metrics").stdout;
            Ok(metrics.contains("derig_indexed_objects{kind=\"Host.") && metrics.contains(metric))
        });
        replica
    };
    let _leader = replica(&spare_address(), "derig_leader 1");
    // Only this one answers admission.
    let _follower = replica(&scene.service_address(), "derig_leader 0");
    for rule in &rules {
        scene.wait_for_reason(rule, "InForce");
    }

    hosts.set(None, Some(Fault::Status(403)));
    scene.assert_denied("Image old", &["in use by Host rack/old"]);
    scene.apply("{Image new: {}, Image edited: {}, Image unused: {}}");
    scene.apply("Host new: {spec: {uses: new}}");
    scene.assert_denied("Image new", &["in use by Host rack/new"]);
    scene.apply("Host idle-7: {spec: {uses: edited}}");
    scene.assert_denied("Image edited", &["in use by Host rack/idle-7"]);

    // The leader still sees the user, so the label stays, and any doubt would refuse the deletion.
    scene.remove("Host old");
    scene.wait_until("a deletion is allowed without a list", || {
        let pages = hosts.pages.load(Ordering::Relaxed);
        let tried = scene.kubectl("delete --dry-run=server images.$group old");
        Ok(tried.stdout.contains("deleted") && hosts.pages.load(Ordering::Relaxed) == pages)
    });
    assert!(scene.is_marked("Image old"));

    // The leader sees no user of either Secret, and reads before it releases them.
    let held = "{finalizers: [hold.derig.dev/$ns-logins]}";
    scene.apply("Host login: {spec: {uses: used}}");
    scene.apply(&format!("Secret used: {held}"));
    scene.apply(&format!("Secret unused: {held}"));
    scene.wait_until_marked("Secret unused", false);
    assert!(scene.is_marked("Secret used"));

    // With no proof, it lists.
    let faults = [Fault::Status(403), Fault::Compacted, Fault::Stall(FOR_EVER)];
    for (round, fault) in faults.into_iter().enumerate() {
        hosts.set(Some(fault), None);
        scene.apply(&format!("Image i{round}: {{}}"));
        scene.apply(&format!("Host h{round}: {{spec: {{uses: i{round}}}}}"));
        scene.assert_denied(&format!("Image i{round}"), &["in use by Host rack/h"]);
    }
    scene.remove("Image unused");

    // With neither, the label decides.
    hosts.set(Some(Fault::Status(403)), Some(Fault::Status(403)));
    scene.assert_denied("Image old", &["was last seen in use"]);
}
