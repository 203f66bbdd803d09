//! A cluster whose requests can be counted, and work done 32 at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use derig_testbed::Scene;
use derig_testbed::faults::Distance;

pub const DERIG: &str = env!("CARGO_BIN_EXE_derig");
/// Makes a program an ordinary administrator, to whom the server's flow control applies.
pub const AS_USER: &str = "KUBECONFIG=user.kubeconfig";
/// The same user, a round trip of [`FAR`] away.
pub const AS_DISTANT_USER: &str = "KUBECONFIG=distant.kubeconfig";
pub const FAR: Duration = Duration::from_millis(50);
const AT_A_TIME: usize = 32;

pub fn cluster() -> Scene {
    let scene = Scene::alone();
    scene.apply(
        "
        ClusterRoleBinding users:
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
          subjects: [{kind: User, name: user}, {kind: User, name: bystander}]
        ",
    );
    scene.write_kubeconfig_for("user");
    scene
}

/// Serves [`AS_DISTANT_USER`] until it is dropped.
pub fn distance(scene: &Scene) -> Distance {
    scene.distance(("user.kubeconfig", "distant.kubeconfig"), FAR)
}

pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let worker =
        || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).for_each(&work);
    thread::scope(|threads| (0..AT_A_TIME).for_each(|_| _ = threads.spawn(worker)));
}

pub fn create(scene: &Scene, objects: impl IntoIterator<Item = String>) {
    in_parallel(&objects.into_iter().collect::<Vec<_>>(), |yaml| {
        scene.admin().apply(yaml).unwrap()
    });
}

/// How many requests ordinary users have made. The control plane and the testbed fall under other flow schemas.
pub fn requests(scene: &Scene) -> u64 {
    let metrics = scene
        .spawn_kubectl("get --raw /metrics")
        .measure()
        .0
        .exits(0)
        .stdout;
    let counter = r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="global-default""#;
    metrics
        .lines()
        .filter(|line| line.starts_with(counter))
        .filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok())
        .sum()
}

/// The value below which this share of the samples lies.
pub fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}
