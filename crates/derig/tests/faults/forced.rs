//! Generated namespaces that were forced, and so have left their objects behind.

use derig_testbed::Scene;
use derig_testbed::faults::Rng;

use crate::contents::Contents;
use crate::rule_support::Rules;
use crate::stage::STAGE;
use crate::trial::{attempt, before_write, never_done, no_policy, until_done};

const FIX: &str = "fix namespace $ns --timeout 2m";

/// Without its finalizer, the Namespace goes at the second DELETE, and the namespace controller never touches it.
pub fn force(scene: &Scene) {
    scene.write(
        "forced.json",
        r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "$ns"}}"#,
    );
    scene
        .kubectl("replace --raw /api/v1/namespaces/$ns/finalize -f forced.json")
        .exits(0);
    scene.remove("Namespace $ns, Namespace $ns");
    scene.assert_gone("Namespace $ns");
}

/// Somebody else makes the Namespace again just before derig does. It is theirs, with all that is in it.
fn a_namespace_made_by_another_stays(scene: &Scene, seed: u64) {
    let admin = scene.admin().clone();
    let policy = before_write("/api/v1/namespaces".into(), move || {
        admin.apply("Namespace $ns: {}").unwrap()
    });

    never_done(scene, seed, FIX, policy.clone());
    let without_faults = attempt(scene, FIX, move |call| policy(call));

    assert_eq!(without_faults.code(), Some(1));
    scene.assert_nothing_deleted();
}

#[test]
fn seeds() {
    STAGE.play("forced", &[0], |scene, seed| {
        let mut rng = Rng::new(seed, "forced");
        let contents = Contents::set_up(scene, seed);
        force(scene);
        if rng.chance(20) {
            return a_namespace_made_by_another_stays(scene, seed);
        }
        if rng.chance(50) {
            // No finalizer can be removed in a namespace that does not exist.
            scene.remove(&contents.first);
        }

        until_done(scene, seed, FIX, no_policy());

        contents.judge(scene);
    });
}
