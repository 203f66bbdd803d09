//! The controller with over 100,000 held objects, and what its webhook adds to a DELETE.

use std::net::TcpListener;
use std::thread::sleep;
use std::time::{Duration, Instant};

use derig_testbed::{Cluster, Running, Scene};

use crate::support::{DERIG, create, quantile};

/// Each is a namespace with so many Databases, and a held Secret for each.
const USERS: [usize; 4] = [100, 1000, 10_000, 100_000];
const DELETIONS: usize = 21;
const RELEASES: usize = 5;

fn rule(scene: &Scene, name: &str, needs: &str, mode: &str) {
    let spec = format!(
        "{{user: {{group: $group, kind: Database}}, needs: {{group: '', kind: {needs}, nameFrom: .spec.uses}}, onDelete: {mode}}}"
    );
    scene.write(
        "rule.yaml",
        &format!("apiVersion: derig.dev/v1alpha1\nkind: DependencyRule\nmetadata: {{name: {name}}}\nspec: {spec}\n"),
    );
    scene.kubectl("apply -f rule.yaml").exits(0);
}

/// With the seconds until the rule of this name is in force. It returns once the users are indexed too.
fn start(scene: &Scene, name: &str) -> (Running, f64) {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let began = Instant::now();
    let controller = scene.spawn(
        DERIG,
        &format!("controller -n derig-system --listen {address} --webhook-url https://{address}"),
    );
    let wait = format!("wait dependencyrule/{name} --for=condition=Ready --timeout=30m");
    scene.spawn_kubectl(&wait).measure().0.exits(0);
    let seconds = began.elapsed().as_secs_f64();
    let metrics =
        format!("--server https://{address} --insecure-skip-tls-verify get --raw /metrics");
    scene.wait_until("the users are indexed", || {
        Ok(scene
            .kubectl(&metrics)
            .stdout
            .contains("derig_indexed_objects{"))
    });
    (controller, seconds)
}

/// The median and the greatest time of some steps, made one at a time.
fn time(count: usize, step: impl Fn(usize)) -> String {
    let time = |number| {
        let began = Instant::now();
        step(number);
        began.elapsed().as_secs_f64() * 1e3
    };
    let samples: Vec<f64> = (0..count).map(time).collect();
    let [median, most] = [0.5, 1.0].map(|share| quantile(samples.clone(), share));
    format!("{median:.0} ms ({most:.0})")
}

/// DELETEs of new ConfigMaps that no Database names.
fn allowed(scene: &Scene, users: usize) -> String {
    let name = |number| format!("ConfigMap $ns-{users}/unused-{number}");
    create(scene, (0..DELETIONS).map(|number| name(number) + ": {}"));
    time(DELETIONS, |number| {
        scene.admin().delete(&name(number)).unwrap()
    })
}

fn denied(scene: &Scene, users: usize) -> String {
    let name = |number| format!("ConfigMap $ns-{users}/s{number}");
    create(scene, (0..DELETIONS).map(|number| name(number) + ": {}"));
    time(DELETIONS, |number| {
        let denial = scene.admin().delete(&name(number)).unwrap_err();
        assert!(denial.to_string().contains("is in use by"), "{denial}");
    })
}

/// From the DELETE of a deleted Secret's last user until the Secret is gone.
fn released(scene: &Scene, users: usize) -> String {
    let admin = scene.admin();
    time(RELEASES, |number| {
        let secret = format!("Secret $ns-{users}/s{}", DELETIONS + number);
        let database = format!("Database $ns-{users}/d{}", DELETIONS + number);
        admin.delete(&secret).unwrap();
        admin.delete(&database).unwrap();
        while admin.exists(&secret).unwrap() {
            sleep(Duration::from_millis(5));
        }
    })
}

pub fn table() -> String {
    let scene = Scene::on(Cluster::start_with_progress().unwrap(), "users");
    scene.apply("{Namespace derig-system: {}, CRD Database: {}}");
    let crds = scene.spawn(DERIG, "manifests --crds-only").measure().0;
    scene.write("crds.yaml", &crds.exits(0).stdout);
    scene.kubectl("create -f crds.yaml").exits(0);
    scene
        .kubectl("wait --for=condition=Established -f crds.yaml")
        .exits(0);
    for users in USERS {
        scene.apply(&format!("Namespace $ns-{users}: {{}}"));
        let pair = |number| {
            format!(
                "{{Secret $ns-{users}/s{number}: {{}}, Database $ns-{users}/d{number}: {{spec: {{uses: s{number}}}}}}}"
            )
        };
        create(&scene, (0..users).map(pair));
    }
    let unguarded = allowed(&scene, USERS[0]);

    rule(&scene, "hold", "Secret", "Hold");
    let (first, marking) = start(&scene, "hold");
    let first_peak = first.megabytes().unwrap();
    let held: usize = USERS.iter().sum();
    assert_eq!(
        scene.get("DependencyRule hold")["status"]["protected"],
        held
    );
    first.signal("TERM");
    first.measure().0.exits(0);

    rule(&scene, "deny", "ConfigMap", "Deny");
    let (second, restart) = start(&scene, "deny");
    let rows = USERS.map(|users| {
        let times = [allowed, denied, released].map(|measure| measure(&scene, users));
        format!("| {users} | {} |\n", times.join(" | "))
    });
    let later_peak = second.megabytes().unwrap();
    format!(
        "| With {held} held objects | Time | Peak memory |\n|---|---|---|\n\
         | First start, until every hold is placed | {marking:.1} s | {first_peak:.0} MB |\n\
         | Later start, until a new rule is `Ready` | {restart:.1} s | {later_peak:.0} MB |\n\n\
         An unguarded DELETE: {unguarded}\n\n\
         | Possible users | Allowed DELETE | Denied DELETE | Release of a hold |\n|---|---|---|---|\n{}",
        rows.concat()
    )
}
