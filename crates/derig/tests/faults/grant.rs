//! Generated deletions whose controller has lost its rights, and `fix --grant`.

use derig_testbed::Scene;
use derig_testbed::faults::Rng;
use serde_json::{Value, json};

use crate::delete::operator;
use crate::rule_support::Rules;
use crate::stage::{GROUP, SECOND_STAGE, wait_long};
use crate::trial::{Attempt, no_policy, until_done};

const LABEL: &str = "derig.dev/temporary-grant";
pub const GRANT: &str = "--grant $ns/bucket-operator --timeout 2m";

/// Leaves the Buckets `$ns-NAME` terminating, once their operator has lost its Role or RoleBinding.
pub fn strand(scene: &Scene, names: &[String], lost_kind: &str) {
    scene.install(operator());
    for name in names {
        scene.apply(&format!(
            "Bucket $ns-{name}: {{labels: {{name: {name}}}, spec: {{size: 1}}}}"
        ));
    }
    scene.remove(&format!("{lost_kind} $ns-bucket-operator"));
    wait_long(scene, "the operator has lost its rights", || {
        let question = "auth can-i patch buckets --as system:serviceaccount:$ns:bucket-operator";
        scene.kubectl(question).stdout.starts_with("no")
    });
    for name in names {
        scene.remove(&format!("Bucket $ns-{name}"));
    }
}

/// The roles and bindings of these attempts that still exist, each as `Kind name`.
pub fn left_by<'a>(scene: &Scene, attempts: impl IntoIterator<Item = &'a Attempt>) -> Vec<String> {
    let posted = attempts.into_iter().flat_map(|attempt| &attempt.posted);
    let runs: Vec<&str> = posted
        .map(|grant| grant["metadata"]["labels"][LABEL].as_str().unwrap())
        .collect();
    if runs.is_empty() {
        return Vec::new();
    }
    let line = format!("get clusterroles,clusterrolebindings -l {LABEL} -o json");
    let listed = scene.kubectl(&line).exits(0).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let grants = listed["items"].as_array().unwrap().iter();
    grants
        .filter(|grant| runs.contains(&&*text(&grant["metadata"]["labels"][LABEL])))
        .map(|grant| text(&grant["kind"]) + " " + &text(&grant["metadata"]["name"]))
        .collect()
}

/// A grant is for the one account, and lets it write only the target.
fn assert_narrow(scene: &Scene, grant: &Value, target: &[String]) {
    if grant["kind"] == "ClusterRoleBinding" {
        let account = json!({"kind": "ServiceAccount", "namespace": scene.text("$ns"), "name": "bucket-operator"});
        return assert_eq!(grant["subjects"], json!([account]));
    }
    let is_in_target = |name: &Value| {
        target
            .iter()
            .any(|own| *name == scene.text(&format!("$ns-{own}")))
    };
    for rule in grant["rules"].as_array().unwrap() {
        let names = rule["resourceNames"].as_array();
        let is_narrow = rule["verbs"] == json!(["get", "list", "watch"])
            || names.is_some_and(|names| !names.is_empty() && names.iter().all(is_in_target));
        assert!(
            is_narrow && rule["apiGroups"] == json!([GROUP]),
            "{rule} is too wide"
        );
    }
}

/// Whether it ended by itself, and gave no warning that a grant of its own may be left.
fn claims_to_leave_nothing(attempt: &&Attempt) -> bool {
    attempt.outcome.as_ref().is_some_and(|outcome| {
        let warning = "Cannot remove the temporary grants of this run";
        outcome.code == Some(0) || !(outcome.stdout.clone() + &outcome.stderr).contains(warning)
    })
}

#[test]
fn seeds() {
    SECOND_STAGE.play("grant", &[0], |scene, seed| {
        let mut rng = Rng::new(seed, "grant");
        let target: Vec<String> = (0..=rng.below(3)).map(|at| format!("part-{at}")).collect();
        let stuck = [&target[..], &["spare".to_owned()]].concat();
        strand(scene, &stuck, rng.pick(&["Role", "RoleBinding"]));
        let names = target.iter().map(|name| format!("$ns-{name} ")).collect();
        let spelling: String = rng.pick(&[names, "-l name!=spare".to_owned()]);

        let line = format!("fix buckets {spelling} {GRANT}");
        let attempts = until_done(scene, seed, &line, no_policy());

        for name in &target {
            let bucket = format!("Bucket $ns-{name}");
            scene.assert_gone(&bucket);
            assert!(
                !scene
                    .leaks()
                    .contains(&scene.text(&format!("Bucket $ns/$ns-{name}"))),
                "{bucket} leaked"
            );
        }
        scene.assert_finalizers("Bucket $ns-spare", &["$group/cleanup"]);
        for grant in attempts.iter().flat_map(|attempt| &attempt.posted) {
            assert_narrow(scene, grant, &target);
        }
        let (tidy, untidy): (Vec<_>, Vec<_>) = attempts.iter().partition(claims_to_leave_nothing);
        assert_eq!(
            left_by(scene, tidy),
            [""; 0],
            "a grant is left, unannounced"
        );

        let leftovers = left_by(scene, untidy.clone());
        for name in &leftovers {
            let expired = "metadata: {annotations: {derig.dev/expires: '2020-01-01T00:00:00Z'}}";
            scene.admin().patch(name, expired).unwrap();
        }
        if !leftovers.is_empty() {
            until_done(scene, seed, &line, no_policy());
            assert_eq!(left_by(scene, untidy), [""; 0], "an expired grant is left");
        }
    });
}
