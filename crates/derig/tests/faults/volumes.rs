//! Generated claims, with the workloads that mount them and the driver behind them.

use derig_testbed::faults::Rng;
use derig_testbed::{Departures, Reclaim, Scene};

use crate::stage::STAGE;
use crate::trial::{no_policy, until_done};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Names,
    Selector,
    Manifest,
    Namespace,
    /// The driver runs in the namespace that goes.
    NamespaceWithDriver,
}

#[derive(Debug)]
struct Claim {
    name: String,
    reclaim: Reclaim,
    /// As `Kind name`.
    workload: Option<String>,
}

impl Claim {
    fn generate(rng: &mut Rng, at: usize, target: Target) -> Self {
        let kind = rng.pick(&[None, Some("Deployment"), Some("StatefulSet")]);
        // derig refuses to take the driver from a volume that stays.
        let may_stay = target != Target::NamespaceWithDriver && kind != Some("StatefulSet");
        Self {
            name: format!("data-part-{at}-0"),
            reclaim: if rng.chance(35) && may_stay {
                Reclaim::Retain
            } else {
                Reclaim::Delete
            },
            workload: kind.map(|kind| format!("{kind} part-{at}")),
        }
    }

    fn create(&self, scene: &Scene) {
        let name = &self.name;
        match self
            .workload
            .as_ref()
            .and_then(|workload| workload.split_once(' '))
        {
            Some(("StatefulSet", workload)) => scene.run_stateful_set(workload),
            Some((_, workload)) => {
                scene.provision("$ns", name, self.reclaim);
                let volume =
                    format!("{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}");
                scene.apply(&format!(
                    "Deployment {workload}: {{pod: {{volumes: [{volume}]}}}}"
                ));
            }
            None => scene.provision("$ns", name, self.reclaim),
        }
    }

    /// What the target names, in the order in which it must go.
    fn named(&self) -> Vec<String> {
        let claim = format!("PersistentVolumeClaim {}", self.name);
        self.workload.iter().cloned().chain([claim]).collect()
    }

    fn volume(&self) -> String {
        format!("PersistentVolume $ns-{}", self.name)
    }
}

/// Prepares what the target needs, and gives its words on the command line.
fn spell(scene: &Scene, target: Target, named: &[String]) -> String {
    match target {
        Target::Names => named
            .iter()
            .map(|name| name.replace(' ', "/") + " ")
            .collect(),
        Target::Selector => {
            for name in named {
                scene
                    .admin()
                    .patch(name, "metadata: {labels: {doomed: 'yes'}}")
                    .unwrap();
            }
            "deployments,statefulsets,pvc -l doomed=yes".into()
        }
        Target::Manifest => {
            let documents = named.iter().map(|name| format!("{}\n", scene.get(name)));
            scene.write("install.json", &documents.collect::<String>());
            "-f install.json".into()
        }
        Target::Namespace | Target::NamespaceWithDriver => "namespace $ns".into(),
    }
}

#[test]
fn seeds() {
    STAGE.play("volumes", &[0], |scene, seed| {
        use Target::*;
        let mut rng = Rng::new(seed, "volumes");
        let target = rng.pick(&[Names, Selector, Manifest, Namespace, NamespaceWithDriver]);
        let claims: Vec<_> = (0..=rng.below(3))
            .map(|at| Claim::generate(&mut rng, at, target))
            .collect();
        println!("{}: {target:?}, {claims:?}", scene.text("$ns"));
        let mut staying_volumes = Vec::new();
        let spare = if target == Namespace {
            "$ns-storage"
        } else {
            "$ns"
        };
        if target == NamespaceWithDriver {
            scene.install_csi_driver("$ns");
        } else {
            scene.apply("Namespace $ns-storage: {}");
            scene.install_csi_driver("$ns-storage");
            scene.provision(spare, "spare", Reclaim::Delete);
            staying_volumes.push("PersistentVolume $ns-spare".to_owned());
        }
        let mut order = Vec::new();
        let mut to_delete = Vec::new();
        for claim in &claims {
            claim.create(scene);
            let mut going = claim.named();
            match claim.reclaim {
                Reclaim::Delete => going.push(claim.volume()),
                Reclaim::Retain => staying_volumes.push(claim.volume()),
            }
            going.extend((target == NamespaceWithDriver).then(|| "Deployment disk-driver".into()));
            order.push(scene.watch(&going.join(", ")));
            to_delete.extend(going);
        }
        let named: Vec<String> = claims.iter().flat_map(Claim::named).collect();
        let line = format!("delete {} --timeout 2m", spell(scene, target, &named));

        until_done(scene, seed, &line, no_policy());

        scene.assert_gone(&to_delete.join(", "));
        match target {
            NamespaceWithDriver => scene.assert_gone("Namespace $ns"),
            _ => scene.assert_intact(&format!(
                "PersistentVolumeClaim {spare}/spare, Deployment $ns-storage/disk-driver, {}",
                staying_volumes.join(", ")
            )),
        }
        let mut disks: Vec<String> = staying_volumes
            .iter()
            .map(|name| scene.text(name))
            .collect();
        disks.sort();
        assert_eq!(scene.outside_resources(), disks, "the disks that remain");
        order.into_iter().for_each(Departures::assert_in_order);
    });
}
