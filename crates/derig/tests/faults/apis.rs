//! Generated deletions beside a live aggregated API, and one that is dead or down. Such an API holds up every namespace,
//! so the seeds take turns on a cluster of their own.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use derig_testbed::faults::{Fault, Rng};
use derig_testbed::{AggregatedApi, Scene};
use serde_json::{Value, json};

use crate::rule_support::Rules;
use crate::stage::Stage;
use crate::trial::{Policy, before_write, never_done, no_policy, until_done};

const APP: &str = "$ns-app";
const FIX: &str = "fix namespace $ns-app";
const DELETE_NAMESPACE: &str = "delete namespace $ns-app";

/// The live API, with one to three Reports in `$ns-app` that linger once deleted.
struct Reports {
    api: AggregatedApi,
    objects: Vec<Value>,
}

impl Reports {
    fn set_up(scene: &Scene, rng: &mut Rng) -> Self {
        scene.apply("Namespace $ns-app: {}");
        let api = scene.aggregated_api("ext", "Report");
        let objects = (0..=rng.below(3))
            .map(|at| api.add(APP, &format!("part-{at}"), json!({}), rng.pause(2000)))
            .collect();
        Self { api, objects }
    }

    fn delete_by_name(&self) -> String {
        let names = (0..self.objects.len()).map(|at| format!(" part-{at}"));
        format!(
            "delete -n {APP} reports.ext.$group{}",
            names.collect::<String>()
        )
    }

    /// Runs the command to its end, which must spare the API and a Report in another namespace.
    fn assert_deleted_by(&self, scene: &Scene, seed: u64, line: &str, policy: Policy) {
        self.api.add("$ns", "spare", json!({}), Duration::ZERO);

        until_done(scene, seed, &format!("{line} --timeout 2m"), policy);

        assert_eq!(self.api.stored(), ["spare"]);
        scene.assert_intact(&format!("{}, Service ext", self.api.api_service()));
        if line.contains("namespace") {
            scene.assert_gone("Namespace $ns-app");
        }
    }
}

/// After the first write, some requests about Reports are answered as while the backend restarts or is not registered.
fn outage_in_mid_run(rng: &mut Rng) -> Policy {
    let code = rng.pick(&[404, 503]);
    let length = rng.below(8);
    let left = Mutex::new(None);
    Arc::new(move |call| {
        let mut left = left.lock().unwrap();
        if left.is_none() && call.is_write() {
            *left = Some(length);
            return None;
        }
        let left = left.as_mut().filter(|_| call.path.contains("/reports"))?;
        *left = left.checked_sub(1)?;
        Some(Fault::Status(code))
    })
}

/// `fix` deletes an APIService whose Service is gone, unless it gets another just before the DELETE arrives.
fn a_dead_api_is_removed(scene: &Scene, seed: u64, reports: &Reports, is_repaired: bool) {
    let dead = scene.aggregated_api("metrics", "Sample");
    scene.remove("Service metrics");
    dead.wait_until_available(false);
    scene.remove("Namespace $ns-app");
    let (admin, api) = (scene.admin().clone(), dead.clone());
    let repair = before_write(scene.text("/v1.metrics.$group"), move || {
        admin.apply(&api.manifest("metrics-new")).unwrap();
        api.wait_until_available(true);
    });

    reports.assert_deleted_by(
        scene,
        seed,
        FIX,
        if is_repaired { repair } else { no_policy() },
    );

    if scene.admin().exists("Service metrics-new").unwrap() {
        scene.assert_intact(&dead.api_service());
    } else {
        scene.assert_gone(&dead.api_service());
    }
}

/// Nothing is done, and the APIService is not removed, until the backend is back.
fn a_backend_that_is_down_is_waited_for(scene: &Scene, seed: u64, reports: &Reports, line: &str) {
    reports.api.set_down(true);
    if line == FIX {
        scene.remove("Namespace $ns-app");
    }

    never_done(scene, seed, &format!("{line} --timeout 10s"), no_policy());

    scene.assert_intact(&reports.api.api_service());
    reports.api.set_down(false);
    reports.assert_deleted_by(scene, seed, line, no_policy());
}

/// A manifest has the API and its objects, which nothing could delete once the APIService has gone.
fn an_api_goes_after_its_objects(scene: &Scene, seed: u64, reports: &Reports, policy: Policy) {
    let api = [reports.api.api_service(), "Service ext".to_owned()];
    let objects = api
        .iter()
        .map(|name| scene.get(name))
        .chain(reports.objects.clone());
    let documents: String = objects.map(|object| format!("{object}\n")).collect();
    scene.write("install.json", &documents);
    let order = scene.watch(&api.join(", "));

    until_done(scene, seed, "delete -f install.json --timeout 2m", policy);

    assert_eq!(reports.api.stored(), [""; 0]);
    scene.assert_gone(&api.join(", "));
    order.assert_in_order();
}

#[test]
fn seeds() {
    Stage::new().play_at_most(1, "apis", &[0], |scene, seed| {
        let mut rng = Rng::new(seed, "apis");
        let reports = Reports::set_up(scene, &mut rng);
        let by_name = reports.delete_by_name();
        let outage = outage_in_mid_run(&mut rng);
        match seed % 4 {
            0 => a_dead_api_is_removed(scene, seed, &reports, rng.chance(40)),
            1 => {
                let line = rng.pick(&[FIX, DELETE_NAMESPACE, &by_name]);
                a_backend_that_is_down_is_waited_for(scene, seed, &reports, line);
            }
            2 => {
                let line = rng.pick(&[DELETE_NAMESPACE, &by_name]);
                reports.assert_deleted_by(scene, seed, line, outage);
            }
            _ => an_api_goes_after_its_objects(scene, seed, &reports, outage),
        }
    });
}
