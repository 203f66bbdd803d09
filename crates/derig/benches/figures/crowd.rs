//! Many targets at once, and what other users notice.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use derig_testbed::{Operator, Scene};

use crate::support::{AS_USER, DERIG, cluster, create, quantile};

const PREVIEWS: usize = 200;

fn make_previews(scene: &Scene) {
    let each = |yaml: &'static str| {
        (0..PREVIEWS).map(move |number| yaml.replace('N', &number.to_string()))
    };
    create(
        scene,
        each("$ns-N: {labels: {preview: 'true'}}").map(|rest| format!("Namespace {rest}")),
    );
    create(
        scene,
        each(
            "{Database $ns-N/db: {spec: {size: 1}}, ConfigMap $ns-N/settings: {}, Secret $ns-N/login: {}}",
        ),
    );
    scene.wait_until("the namespaces are filled", || {
        Ok(scene.admin().list("ConfigMap")?.len() > 2 * PREVIEWS)
    });
    scene.apply("{}");
    sleep(Duration::from_secs(3));
}

/// How long it takes until only `spared` previews are left.
fn time_until(scene: &Scene, spared: usize) -> f64 {
    let began = Instant::now();
    while scene.admin().list("Namespace").unwrap().len() > spared + 1 {
        sleep(Duration::from_millis(500));
    }
    began.elapsed().as_secs_f64()
}

pub fn previews() -> String {
    let mut table =
        format!("| {PREVIEWS} namespaces | Until the last that can go is gone |\n|---|---|\n");
    for (title, is_derig, stuck) in [
        ("kubectl", false, 0),
        ("derig", true, 0),
        ("derig, one of them stuck", true, 1),
    ] {
        let scene = cluster();
        scene.apply("CRD Database: {}");
        scene.install(Operator::new("db-operator", "Database"));
        make_previews(&scene);
        create(
            &scene,
            (0..stuck)
                .map(|_| "ConfigMap $ns-0/held: {finalizers: [nobody.example/cleanup]}".to_owned()),
        );
        let line = format!("{AS_USER} delete namespace -l preview");
        let running = if is_derig {
            scene.spawn(DERIG, &format!("{line} --yes -o json --timeout 1h"))
        } else {
            scene.spawn_kubectl(&line)
        };
        table += &format!("| {title} | {:.1} s |\n", time_until(&scene, stuck));
        if stuck > 0 {
            running.signal("INT");
        }
        running.measure().0.exits(stuck as i32);
        scene.assert_no_leak();
    }
    table
}

/// The milliseconds of another user's reads, while `work` runs.
fn reads_during(scene: &Scene, work: impl FnOnce()) -> String {
    let bystander = scene.client_for("bystander");
    let is_over = AtomicBool::new(false);
    let read = || {
        sleep(Duration::from_millis(20));
        let began = Instant::now();
        assert!(bystander.exists("Namespace $ns").unwrap());
        (!is_over.load(Ordering::Relaxed)).then(|| began.elapsed().as_secs_f64() * 1e3)
    };
    let samples: Vec<f64> = thread::scope(|threads| {
        let reader = threads.spawn(|| std::iter::from_fn(read).collect());
        work();
        is_over.store(true, Ordering::Relaxed);
        reader.join().unwrap()
    });
    format!(
        "{} | {:.0} ms | {:.0} ms",
        samples.len(),
        quantile(samples.clone(), 0.5),
        quantile(samples, 0.99)
    )
}

pub fn bystander() -> String {
    let scene = cluster();
    create(
        &scene,
        (0..10_000).map(|number| format!("Secret bulk-{number}: {{}}")),
    );
    sleep(Duration::from_secs(3));
    let idle = reads_during(&scene, || sleep(Duration::from_secs(5)));
    let busy = reads_during(&scene, || {
        _ = scene
            .spawn(DERIG, &format!("{AS_USER} delete secrets --all --yes"))
            .measure()
            .0
            .exits(0)
    });
    format!(
        "| Another user's reads | All answered | Median | 99th percentile |\n|---|---|---|---|\n\
         | On an idle cluster | {idle} |\n| While derig deletes 10,000 objects | {busy} |\n"
    )
}
