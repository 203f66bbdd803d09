//! A large namespace, quiet and with Jobs that keep starting in it.

use std::thread::sleep;
use std::time::Duration;

use derig_testbed::{Operator, Scene};

use crate::support::{AS_DISTANT_USER, AS_USER, DERIG, FAR, cluster, create, distance};

const OBJECTS: usize = 5000;
const BETWEEN_JOBS: Duration = Duration::from_millis(200);

/// The seconds that the teardown takes, and the Jobs that start meanwhile.
fn run(scene: &Scene, user: &str, starts_jobs: bool) -> (f64, usize) {
    scene.apply("{Namespace $ns-bulk: {}, Deployment $ns-bulk/site: {}}");
    let database = |number| format!("Database $ns-bulk/db-{number}: {{spec: {{size: 1}}}}");
    create(scene, (0..OBJECTS).map(database));
    let is_taken_up = |object: &serde_json::Value| object["metadata"]["finalizers"].is_array();
    while !scene
        .admin()
        .list("Database")
        .unwrap()
        .iter()
        .all(is_taken_up)
    {
        sleep(Duration::from_secs(2));
    }
    sleep(Duration::from_secs(2));
    let running = scene.spawn(DERIG, &format!("{user} delete namespace $ns-bulk --yes"));
    let (jobs, (outcome, usage)) = std::thread::scope(|threads| {
        // A Namespace that is terminating takes no more.
        let start = |number: &usize| {
            sleep(BETWEEN_JOBS);
            let job = format!("Job $ns-bulk/report-{number}: {{run: sleep 1}}");
            starts_jobs && scene.admin().apply(&job).is_ok()
        };
        let jobs = threads.spawn(move || (0..).take_while(start).count());
        let measured = running.measure();
        (jobs.join().unwrap(), measured)
    });
    outcome.exits(0);
    scene.assert_gone("Namespace $ns-bulk");
    scene.assert_no_leak();
    (usage.seconds, jobs)
}

pub fn table() -> String {
    let scene = cluster();
    scene.apply("CRD Database: {}");
    scene.install(Operator::new("db-operator", "Database"));
    let _distance = distance(&scene);
    let mut table = format!(
        "| Namespace of {OBJECTS} with finalizers | Quiet | While Jobs start | Of the quiet one | Jobs |\n|---|---|---|---|---|\n"
    );
    for (delay, user) in [(Duration::ZERO, AS_USER), (FAR, AS_DISTANT_USER)] {
        let [(quiet, _), (busy, jobs)] =
            [false, true].map(|starts_jobs| run(&scene, user, starts_jobs));
        table += &format!(
            "| At {} ms | {quiet:.1} s | {busy:.1} s | {:.2} | {jobs} |\n",
            delay.as_millis(),
            busy / quiet,
        );
    }
    table
}
