//! Generated clusters, emptied by `--external`. It reaches every namespace, so the seeds take turns
//! on a cluster of their own.

use std::sync::{Arc, Mutex};

use derig_testbed::faults::Rng;
use derig_testbed::{Departures, Reclaim, Scene};

use crate::seeds;
use crate::support::Derig;
use crate::trial::{no_policy, until_done};

/// Gives the objects that a manager keeps putting back, and the order to check.
fn generate(scene: &Scene, seed: u64) -> (String, Vec<Departures>) {
    let mut rng = Rng::new(seed, "cloud");
    let mut managed = String::new();
    let mut before_machines = Vec::new();
    for number in 0..3 + rng.below(4) {
        let name = format!("part-{seed}-{number}");
        let sort = rng.pick(&["Service", "Bucket", "DNSEndpoint", "claim", "StatefulSet"]);
        println!("seed {seed}: {sort} {name}");
        let mut object = format!("{sort} {name}");
        match sort {
            "DNSEndpoint" => scene.publish_dns(&name),
            "StatefulSet" => {
                scene.run_stateful_set(&name);
                object = format!("PersistentVolume $ns-data-{name}-0");
            }
            "claim" => {
                scene.provision("$ns", &name, Reclaim::Delete);
                object = format!("PersistentVolume $ns-{name}");
            }
            _ => {
                let fields = if sort == "Service" {
                    Scene::LOAD_BALANCER
                } else {
                    "{}"
                };
                let yaml = format!("{object}: {fields}\n");
                scene.apply(&yaml);
                managed.extend(rng.chance(50).then_some(yaml));
            }
        }
        before_machines.push(object);
    }
    if !rng.chance(70) {
        return (managed, Vec::new());
    }
    scene.launch_machine(&seed.to_string());
    if rng.chance(50) {
        scene.apply(&format!(
            "Pod blocker: {{annotations: {{karpenter.sh/do-not-disrupt: 'true'}}, \
             pod: {{nodeName: $ns-{seed}, terminationGracePeriodSeconds: 0}}}}"
        ));
    }
    let order = |object: &String| scene.watch(&format!("{object}, NodePool $ns-pool"));
    (managed, before_machines.iter().map(order).collect())
}

#[test]
fn seeds() {
    let scene = Scene::alone();
    scene.install_cloud();
    scene.apply("{Deployment gitops: {}, Service inner: {spec: {ports: [{port: 80}]}}}");
    let managed = Arc::new(Mutex::new(String::new()));
    let source = managed.clone();
    let admin = scene.admin().clone();
    scene.while_running("Deployment gitops", move |_| {
        admin.create_missing(&source.lock().unwrap())
    });
    for seed in seeds::chosen("external", &[0, 1]) {
        let (objects, orders) = generate(&scene, seed);
        *managed.lock().unwrap() = objects;
        assert_ne!(scene.outside_resources(), [""; 0]);

        let line = "delete --external --context testbed --settle 6s --timeout 2m";
        until_done(&scene, seed, line, no_policy());

        assert_eq!(scene.outside_resources(), [""; 0], "seed {seed} leaked");
        orders.into_iter().for_each(Departures::assert_in_order);
        scene.assert_intact("Service inner, Deployment gitops, Deployment $ns-cloud/karpenter");
        seeds::report("external", seed, true);

        managed.lock().unwrap().clear();
        scene.kubectl("delete statefulsets --all").exits(0);
        scene.derig("uninstall --yes").exits(0);
        scene.wait_until_unfenced();
    }
}
