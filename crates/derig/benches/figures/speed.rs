//! Four teardowns, near and far, each by raw DELETEs in a known order, by derig, and by the usual tool.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use derig_testbed::faults::Distance;
use derig_testbed::{Client, Helm, Operator, Scene};

use crate::support::{
    AS_DISTANT_USER, AS_USER, DERIG, FAR, cluster, create, distance, in_parallel, quantile,
    requests,
};

/// Times that are mostly the processor's vary much more than those that are mostly waits.
const MANY_ROUNDS: usize = 17;
const FEW_ROUNDS: usize = 3;
/// From afar, each round takes much longer.
const MOST_FAR_ROUNDS: usize = 9;

struct Case {
    title: &'static str,
    /// Makes the objects, and gives their names in waves.
    set_up: fn(&Scene) -> Vec<Vec<String>>,
    target: &'static str,
    /// `helm …`, or else kubectl's arguments.
    usual: &'static str,
    near_rounds: usize,
}

const CASES: &[Case] = &[
    Case {
        title: "Manifest of 1,000",
        set_up: manifest,
        target: "-f bulk.yaml",
        usual: "delete -f bulk.yaml --wait=false",
        near_rounds: MANY_ROUNDS,
    },
    Case {
        title: "Helm release of 1,000",
        set_up: release,
        target: "--helm-release bulk",
        usual: "helm uninstall bulk",
        near_rounds: MANY_ROUNDS,
    },
    Case {
        title: "One owner of 600",
        set_up: owner,
        target: "configmap root",
        usual: "delete configmap root --cascade=foreground",
        near_rounds: MANY_ROUNDS,
    },
    Case {
        title: "Namespace of 200 with finalizers",
        set_up: namespace,
        target: "namespace $ns-bulk",
        usual: "delete namespace $ns-bulk",
        near_rounds: FEW_ROUNDS,
    },
];

fn numbered(stem: &str, count: usize) -> Vec<String> {
    (0..count)
        .map(|number| format!("{stem}-{number}"))
        .collect()
}

fn settings(names: &[String]) -> impl Iterator<Item = String> {
    names
        .iter()
        .map(|name| format!("{name}: {{data: {{text: {}}}}}\n", "x".repeat(200)))
}

fn manifest(scene: &Scene) -> Vec<Vec<String>> {
    let names = numbered("ConfigMap settings", 1000);
    if scene.path("bulk.yaml").exists() {
        create(scene, settings(&names));
    } else {
        scene.start_manifest();
        scene.apply(&settings(&names).collect::<String>());
        scene.save_manifest("bulk.yaml");
    }
    vec![names]
}

fn release(scene: &Scene) -> Vec<Vec<String>> {
    let names = numbered("ConfigMap charted", 1000);
    scene.write_chart(&[&settings(&names).collect::<String>()]);
    scene.helm(Helm::V4, "install bulk ./chart").exits(0);
    vec![names, vec!["Secret sh.helm.release.v1.bulk.v1".to_owned()]]
}

fn owner(scene: &Scene) -> Vec<Vec<String>> {
    let children = numbered("Secret child", 600);
    scene.apply("ConfigMap root: {}");
    create(
        scene,
        children
            .iter()
            .map(|name| format!("{name}: {{owners: [ConfigMap root]}}")),
    );
    vec![vec!["ConfigMap root".to_owned()], children]
}

fn namespace(scene: &Scene) -> Vec<Vec<String>> {
    let databases = numbered("Database $ns-bulk/db", 200);
    scene.apply("{Namespace $ns-bulk: {}, Deployment $ns-bulk/site: {}}");
    scene.apply(
        &databases
            .iter()
            .map(|name| format!("{name}: {{spec: {{size: 1}}}}\n"))
            .collect::<String>(),
    );
    vec![
        databases,
        vec!["Deployment $ns-bulk/site".to_owned()],
        vec!["Namespace $ns-bulk".to_owned()],
    ]
}

/// The number of a wave's objects that exist.
fn left(scene: &Scene, client: &Client, wave: &[String]) -> usize {
    let kind = wave[0].split(' ').next().unwrap();
    let names: HashSet<String> = wave
        .iter()
        .map(|name| scene.text(name.rsplit([' ', '/']).next().unwrap()))
        .collect();
    let objects = client.list(kind).unwrap();
    let existing = objects
        .iter()
        .filter_map(|object| object["metadata"]["name"].as_str());
    existing.filter(|name| names.contains(*name)).count()
}

fn floor(scene: &Scene, distance: Option<&Distance>, waves: &[Vec<String>]) -> f64 {
    let user = match distance {
        Some(distance) => scene.client_at(&distance.url(), "user"),
        None => scene.client_for("user"),
    };
    let began = Instant::now();
    for wave in waves {
        in_parallel(wave, |name| user.delete(name).unwrap());
        while left(scene, &user, wave) > 0 {
            sleep(Duration::from_millis(10));
        }
    }
    began.elapsed().as_secs_f64()
}

#[derive(Clone, Copy)]
enum Tool {
    Floor,
    /// With these flags.
    Derig(&'static str),
    Usual,
}

/// The seconds and the requests of one teardown.
fn run(scene: &Scene, distance: Option<&Distance>, case: &Case, tool: Tool) -> (f64, u64) {
    // Counted this early, since that leaves the API server much garbage to collect.
    let before = requests(scene);
    let waves = (case.set_up)(scene);
    // The controllers are still taking the new objects in.
    sleep(Duration::from_secs(2));
    let user = distance.map_or(AS_USER, |_| AS_DISTANT_USER);
    let running = match (tool, case.usual.strip_prefix("helm ")) {
        (Tool::Floor, _) => None,
        (Tool::Derig(flags), _) => Some(scene.spawn(
            DERIG,
            &format!("{user} delete --yes {flags} {}", case.target),
        )),
        (Tool::Usual, Some(line)) => Some(scene.spawn_helm(Helm::V4, &format!("{user} {line}"))),
        (Tool::Usual, None) => Some(scene.spawn_kubectl(&format!("{user} {}", case.usual))),
    };
    let seconds = running.map_or_else(
        || floor(scene, distance, &waves),
        |running| {
            let (outcome, usage) = running.measure();
            outcome.exits(0);
            usage.seconds
        },
    );
    let made = requests(scene) - before;
    assert!(
        (waves.iter()).all(|wave| left(scene, scene.admin(), wave) == 0),
        "{} is not gone",
        case.title
    );
    scene.assert_no_leak();
    (seconds, made)
}

/// For each tool, the seconds and the requests of each round. Each round begins with another tool.
fn take_turns(
    scene: &Scene,
    distance: Option<&Distance>,
    case: &Case,
    tools: &[Tool],
) -> Vec<Vec<(f64, u64)>> {
    let mut runs = vec![Vec::new(); tools.len()];
    for round in 0..distance.map_or(case.near_rounds, |_| case.near_rounds.min(MOST_FAR_ROUNDS)) {
        for tool in (0..tools.len()).map(|turn| (round + turn) % tools.len()) {
            runs[tool].push(run(scene, distance, case, tools[tool]));
        }
    }
    runs
}

/// The median seconds, and the first run's requests.
fn cost(runs: &[(f64, u64)]) -> String {
    let seconds = quantile(runs.iter().map(|run| run.0).collect(), 0.5);
    format!("{seconds:.2} s ({})", runs[0].1)
}

/// The median and the quartiles of the rounds' ratios. A machine's speed changes less within a
/// round than between rounds.
fn ratio(runs: &[(f64, u64)], floor: &[(f64, u64)]) -> String {
    let ratios: Vec<f64> = (runs.iter().zip(floor))
        .map(|(run, floor)| run.0 / floor.0)
        .collect();
    let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(ratios.clone(), share));
    format!("{median:.2} ({low:.2} to {high:.2})")
}

fn table(is_far: bool) -> String {
    let scene = cluster();
    scene.apply("CRD Database: {}");
    scene.install(Operator::new("db-operator", "Database"));
    let distance = is_far.then(|| distance(&scene));
    let mut tools = vec![Tool::Floor, Tool::Derig("")];
    let mut table = "| Case | Floor | derig | Of the floor | kubectl or Helm |".to_owned();
    if is_far {
        tools.push(Tool::Derig("--concurrency 32"));
        table = format!("At {FAR:?}:\n\n{table} `--concurrency 32`, of the floor |");
    }
    table += &format!("\n|{}\n", "---|".repeat(3 + tools.len()));
    for case in CASES {
        let runs = take_turns(&scene, distance.as_ref(), case, &tools);
        let usual = run(&scene, distance.as_ref(), case, Tool::Usual);
        let mut cells = vec![
            case.title.to_owned(),
            cost(&runs[0]),
            cost(&runs[1]),
            ratio(&runs[1], &runs[0]),
            cost(&[usual]),
        ];
        cells.extend(is_far.then(|| ratio(&runs[2], &runs[0])));
        let row = format!("| {} |\n", cells.join(" | "));
        eprint!("{row}");
        table += &row;
    }
    table
}

pub fn near() -> String {
    table(false)
}

pub fn far() -> String {
    table(true)
}
