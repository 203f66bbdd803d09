//! The plan of one namespace, as the rest of the cluster grows.

use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use derig_testbed::{Operator, Scene};

use crate::support::{
    AS_DISTANT_USER, AS_USER, DERIG, FAR, cluster, create, distance, quantile, requests,
};

const NAMESPACES: usize = 100;
const ROUNDS: usize = 5;
/// The garbage collector looks for new kinds every 30 seconds, and then lists them all.
const UNTIL_QUIET: Duration = Duration::from_secs(35);

fn cluster_with_kinds(kinds: usize) -> Scene {
    let scene = cluster();
    create(
        &scene,
        (0..kinds).map(|number| format!("CRD Kind{number}x: {{}}")),
    );
    create(
        &scene,
        (0..NAMESPACES).map(|number| format!("Namespace $ns-{number}: {{}}")),
    );
    for number in 0..kinds {
        let first = format!("Kind{number}x first: {{}}");
        scene.wait_until("the kind is served", || {
            Ok(scene.admin().apply(&first).is_ok())
        });
    }
    scene
}

/// Adds objects of a kilobyte, spread over these namespaces, and over this many custom kinds. With
/// no kinds, they are ConfigMaps.
fn add(scene: &Scene, numbers: Range<usize>, namespaces: Range<usize>, kinds: usize) {
    let text = "x".repeat(1000);
    let object = |number: usize| {
        let place = namespaces.start + number % namespaces.len();
        match (number / 7).checked_rem(kinds) {
            None => format!("ConfigMap $ns-{place}/plain-{number}: {{data: {{text: {text}}}}}"),
            Some(kind) => {
                format!("Kind{kind}x $ns-{place}/custom-{number}: {{spec: {{text: {text}}}}}")
            }
        }
    };
    create(scene, numbers.map(object));
}

/// The median seconds and megabytes of a command, and its requests, as cells of a table.
fn cost(scene: &Scene, line: &str, status: i32) -> String {
    let before = requests(scene);
    let rounds = [(); ROUNDS].map(|()| {
        let (outcome, usage) = scene.spawn(DERIG, line).measure();
        outcome.exits(status);
        usage
    });
    format!(
        "{:.2} s | {:.0} MB | {}",
        quantile(rounds.map(|usage| usage.seconds).to_vec(), 0.5),
        quantile(rounds.map(|usage| usage.megabytes).to_vec(), 0.5),
        (requests(scene) - before) / ROUNDS as u64
    )
}

pub fn many_objects() -> String {
    let kinds = 300;
    let scene = cluster_with_kinds(kinds);
    let _distance = distance(&scene);
    add(&scene, 0..10_000, 0..NAMESPACES, 0);
    add(&scene, 0..10_000, 0..NAMESPACES, kinds);
    scene.install(Operator::new("operator", "Kind0x").running_in("$ns-1"));
    let mut table = format!(
        "| Command | Time | Memory | Requests | Time at {FAR:?} | Memory | Requests |\n|{}\n",
        "---|".repeat(7)
    );
    let mut measure = |title: &str, command: &str, status: i32| {
        let [near, far] = [AS_USER, AS_DISTANT_USER]
            .map(|user| cost(&scene, &format!("{user} {command}"), status));
        table += &format!("| {title} | {near} | {far} |\n");
    };
    let plan = "plan namespace $ns-0";
    sleep(UNTIL_QUIET);
    measure("`products`, among 20,000 objects", "products", 0);
    measure(
        "`plan` of the operator's namespace",
        "plan namespace $ns-1",
        3,
    );
    measure("`plan` of one namespace", plan, 0);
    add(&scene, 10_000..100_000, 2..NAMESPACES, 0);
    sleep(UNTIL_QUIET);
    measure("The same, with 90,000 more ConfigMaps elsewhere", plan, 0);
    add(&scene, 10_000..100_000, 2..NAMESPACES, kinds);
    sleep(UNTIL_QUIET);
    measure("And with 90,000 more custom objects", plan, 0);
    table
}

pub fn many_kinds() -> String {
    let kinds = 1000;
    let scene = cluster_with_kinds(kinds);
    let _distance = distance(&scene);
    add(&scene, 0..10_000, 0..NAMESPACES, kinds);
    sleep(2 * UNTIL_QUIET);
    let plan = cost(
        &scene,
        &format!("{AS_DISTANT_USER} plan namespace $ns-0"),
        0,
    );
    // This also fills kubectl's cache of kinds, so that its time is that of the lists alone.
    let listing = format!("{AS_DISTANT_USER} api-resources --namespaced --verbs=list -o name");
    let names = scene.spawn_kubectl(&listing).measure().0.exits(0).stdout;
    let names: Vec<&str> = names.lines().collect();
    let line = format!("{AS_DISTANT_USER} get -n $ns-0 -o name {}", names.join(","));
    let (outcome, usage) = scene.spawn_kubectl(&line).measure();
    outcome.exits(0);
    format!(
        "| {kinds} CRDs, at {FAR:?} | Time | Memory | Requests |\n|---|---|---|---|\n\
         | `plan` of one namespace | {plan} |\n\
         | `kubectl get` of every kind in it | {:.2} s | {:.0} MB | {} |\n",
        usage.seconds,
        usage.megabytes,
        names.len()
    )
}
