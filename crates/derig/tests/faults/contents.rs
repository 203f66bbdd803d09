//! The generated contents of a namespace that is to go.

use derig_testbed::faults::Rng;
use derig_testbed::{Departures, Reclaim, Scene};

use crate::delete::{Shape, Target, Teardown};

/// The objects of a generated teardown, and perhaps an owner whose children need each other, and a claim beside its driver.
pub struct Contents {
    /// An object that nothing needs.
    pub first: String,
    teardown: Teardown,
    order: Vec<Departures>,
}

impl Contents {
    pub fn set_up(scene: &Scene, seed: u64) -> Self {
        let shape = Shape {
            target: Target::Namespace,
            swapped: None,
            ..Shape::generate(seed)
        };
        let mut rng = Rng::new(seed, "contents");
        let has_owner = rng.chance(40) && shape.kinds.contains(&"Bucket");
        let has_claim = rng.chance(25);
        println!(
            "{}: {shape:?}, owner: {has_owner}, claim: {has_claim}",
            scene.text("$ns")
        );
        let teardown = Teardown::set_up(scene, &shape);
        let mut order = Vec::new();
        if has_owner {
            scene.apply(
                "
                ConfigMap owner: {}
                Secret login: {owners: [ConfigMap owner]}
                Bucket child: {owners: [ConfigMap owner], spec: {logins: [{secretRef: {name: login}}]}}
                ",
            );
            order.push(scene.watch("Bucket child, Secret login"));
        }
        if has_claim {
            scene.install_csi_driver("$ns");
            scene.provision("$ns", "data", Reclaim::Delete);
            order.push(scene.watch("PersistentVolume $ns-data, Deployment disk-driver"));
        }
        Self {
            first: shape.name(0),
            teardown,
            order,
        }
    }

    /// Checks that all has gone, in order and with nothing leaked.
    pub fn judge(self, scene: &Scene) {
        scene.assert_gone("ConfigMap owner, ServiceAccount default, PersistentVolume $ns-data");
        self.teardown.judge(scene);
        self.order.into_iter().for_each(Departures::assert_in_order);
    }
}
