//! The control planes that the seeds share, and the running of many side by side.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::Duration;
use std::{env, thread};

use derig_testbed::{Cluster, Scene};

use crate::controller::Controller;
use crate::rule_support::Rules;
use crate::{cleanup, rules, seeds};

/// Shared, since a CRD for each seed would cost more than the rest of it.
pub const GROUP: &str = "faults.test";
const DEFINITIONS: &str = "{CRD Bucket: {spec: {group: faults.test}}, CRD Host: {spec: {group: faults.test}}, \
    CRD Image: {spec: {group: faults.test}}}";
/// They mostly wait.
const SIDE_BY_SIDE: usize = 12;

pub struct Stage {
    pub cluster: Arc<Cluster>,
    /// Has the controller's kubeconfig.
    pub base: Scene,
    pub controller_flags: &'static str,
    /// Runs for as long as any test holds it.
    pub controller: Mutex<Weak<Controller>>,
}

pub static STAGE: LazyLock<Stage> = LazyLock::new(Stage::with_rules);
/// For drains, whose wide rights would hide one that a rule lacks, and for grants, which any `fix` may remove.
pub static SECOND_STAGE: LazyLock<Stage> = LazyLock::new(|| {
    let stage = Stage {
        controller_flags: "--drain-namespaces",
        ..Stage::new()
    };
    stage.base.install_derig(stage.controller_flags);
    stage
});

impl Stage {
    /// Without derig's CRDs and RBAC.
    pub fn new() -> Self {
        let cluster = Cluster::start().unwrap();
        let base = Scene::on(cluster.clone(), "base");
        base.apply(DEFINITIONS);
        Self {
            cluster,
            base,
            controller_flags: "",
            controller: Mutex::default(),
        }
    }

    pub fn with_rules() -> Self {
        let stage = Self::new();
        let samples = rules::samples() + &cleanup::prepare(&stage.base);
        stage.base.write("rules.json", &samples);
        stage.base.install_derig("--rules rules.json");
        stage
    }

    pub fn scene(&self, namespace: &str) -> Scene {
        let scene = Scene::on(self.cluster.clone(), namespace);
        // They exist, so this only teaches the scene their kinds.
        scene.admin().create_missing(DEFINITIONS).unwrap();
        scene
    }

    /// Plays each seed in a namespace of its own, as many at a time as `DERIG_SIDE_BY_SIDE` says.
    pub fn play(&self, family: &str, usual: &[u64], scenario: fn(&Scene, u64)) {
        let at_once = env::var("DERIG_SIDE_BY_SIDE").map_or(SIDE_BY_SIDE, |text| {
            let number = text.parse().ok().filter(|&number| number > 0);
            number.expect("DERIG_SIDE_BY_SIDE is a positive number")
        });
        self.play_at_most(at_once, family, usual, scenario);
    }

    pub fn play_at_most(
        &self,
        at_once: usize,
        family: &str,
        usual: &[u64],
        scenario: fn(&Scene, u64),
    ) {
        let queue = Mutex::new(seeds::chosen(family, usual).into_iter());
        let failed = Mutex::new(Vec::new());
        let next = || queue.lock().unwrap().next();
        thread::scope(|threads| {
            for _ in 0..at_once {
                threads.spawn(|| {
                    while let Some(seed) = next() {
                        let namespace = format!("{family}-{seed}-x");
                        let play = || scenario(&self.scene(&namespace), seed);
                        let has_passed = catch_unwind(AssertUnwindSafe(play)).is_ok();
                        seeds::report(family, seed, has_passed);
                        failed.lock().unwrap().extend((!has_passed).then_some(seed));
                    }
                });
            }
        });
        let failed = failed.into_inner().unwrap();
        let replay = format!("DERIG_SEEDS=SEED cargo test -p derig --test faults {family}::seeds");
        assert!(
            failed.is_empty(),
            "the seeds {failed:?} failed; to replay one: {replay}"
        );
    }
}

/// Waits for something that takes many seconds. With many seeds, polling would cost more than all else.
pub fn wait_long(scene: &Scene, what: &str, reached: impl Fn() -> bool) {
    scene.wait_until(what, || {
        let is_reached = reached();
        if !is_reached {
            thread::sleep(Duration::from_millis(700));
        }
        Ok(is_reached)
    });
}

pub fn wait_long_until_gone(scene: &Scene, name: &str) {
    wait_long(scene, &format!("{name} is gone"), || {
        !scene.admin().exists(name).unwrap()
    });
}

/// A long run may name a copy, which no build replaces.
pub fn binary() -> String {
    env::var("DERIG_UNDER_TEST").unwrap_or_else(|_| crate::support::BINARY.to_owned())
}
