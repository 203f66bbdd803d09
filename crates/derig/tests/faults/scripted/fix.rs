//! One chosen fault at a time, in `derig fix`.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use derig_testbed::faults::{Call, Fault};

use crate::fix::orphaned_finalizer;
use crate::forced::force;
use crate::grant::{GRANT, left_by, strand};
use crate::stage::{SECOND_STAGE, STAGE};
use crate::trial::{Attempt, attempt};

#[test]
fn fix_repeats_a_repair_that_met_a_fault_and_admits_that_it_may_have_been_made() {
    let scene = STAGE.scene("unanswered");
    let cause = orphaned_finalizer(&scene);
    let writes = AtomicUsize::new(0);

    let run = attempt(&scene, &format!("fix {}", cause.words), move |call| match (
        writes.fetch_add(call.is_write().into(), Ordering::Relaxed),
        call.is_write(),
    ) {
        (0, true) | (2.., _) => Some(Fault::Cut),
        (1, true) => Some(Fault::LoseReply),
        _ => None,
    });

    assert_eq!((run.code(), run.written.len()), (Some(1), 1));
    (cause.judge)(&scene);
}

#[test]
fn fix_is_not_done_while_a_killed_run_may_have_left_a_grant() {
    let scene = STAGE.scene("leftovers");

    let run = attempt(&scene, "fix secret/absent", |call| {
        call.query.contains("temporary-grant").then_some(Fault::Cut)
    });

    run.outcome
        .unwrap()
        .exits(1)
        .mentions(&["may still be in force"]);
}

/// Runs `fix --grant` to its end, and gives the kinds of what is left of its grant.
fn grant_left(
    namespace: &str,
    policy: impl Fn(&mut Call) -> Option<Fault> + Send + Sync + 'static,
) -> (Attempt, Vec<String>) {
    let scene = SECOND_STAGE.scene(namespace);
    strand(&scene, &["photos".into()], "RoleBinding");

    let run = attempt(
        &scene,
        &format!("fix bucket $ns-photos {GRANT}"),
        move |call| {
            (call.method == "DELETE" && call.path.contains("/derig-grant-"))
                .then(|| policy(call))?
        },
    );

    scene.assert_gone("Bucket $ns-photos");
    let left = left_by(&scene, [&run]);
    let kinds = left
        .iter()
        .map(|name| name.split(' ').next().unwrap().to_owned());
    (run, kinds.collect())
}

#[test]
fn the_removal_of_a_grant_is_repeated_after_a_fault() {
    let seen = Mutex::new(HashSet::new());

    let (run, left) = grant_left("revoked-late", move |call| {
        seen.lock()
            .unwrap()
            .insert(call.key())
            .then_some(Fault::Status(500))
    });

    assert_eq!((run.code(), left), (Some(0), Vec::new()));
}

#[test]
fn a_404_from_a_proxy_does_not_pass_for_the_removal_of_a_grant_or_spare_its_role() {
    let (run, left) = grant_left("revoked-half", |call| {
        call.path
            .contains("/clusterrolebindings/")
            .then_some(Fault::Status(404))
    });

    run.outcome
        .unwrap()
        .exits(1)
        .mentions(&["may still be in force"]);
    assert_eq!(left, ["ClusterRoleBinding"]);
}

#[test]
fn a_namespace_that_was_made_again_is_torn_down_however_slow_the_server() {
    let scene = STAGE.scene("slow-look");
    scene.apply("Secret stranded: {}");
    force(&scene);
    let looks = AtomicUsize::new(0);

    // The first two looks each take longer than fix waits for a repair to have an effect.
    let run = attempt(&scene, "fix namespace $ns", move |call| {
        let is_slow =
            call.path.ends_with("/slow-look/secrets") && looks.fetch_add(1, Ordering::Relaxed) < 2;
        is_slow.then_some(Fault::Late(Duration::from_secs(6)))
    });

    assert_eq!(run.code(), Some(0));
    scene.assert_gone("Namespace $ns, Secret stranded");
}
