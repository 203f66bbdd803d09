//! The rules that a cluster holds, as a plan follows them.

use serde_json::json;

use super::{API_VERSION, DependencyRule, Invalid, KIND, REASON};
use crate::builtin::{Builtin, DEPENDENCY_RULE};
use crate::cleanup::CLEANUP_RULE;
use crate::object::Object;
use crate::plan::report::Note;
use crate::request::Request;
use crate::snapshot::Snapshot;

/// The DependencyRules of a cluster, without those that are being deleted.
#[derive(Default)]
pub struct InCluster {
    pub rules: Vec<DependencyRule>,
    /// By name.
    pub invalid: Vec<(String, Invalid)>,
}

impl InCluster {
    /// What [`InCluster::follow`] reads, with their bodies.
    pub const KINDS: [Builtin; 2] = [DEPENDENCY_RULE, CLEANUP_RULE];

    pub fn among<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut found = Self::default();
        for object in objects.into_iter().filter(|object| object.alive() && object.body.is_some()) {
            match DependencyRule::from_object(object) {
                Ok(rule) => found.rules.push(rule),
                Err(invalid) => found.invalid.push((object.name().to_owned(), invalid)),
            }
        }
        found
    }

    pub fn of(snapshot: &Snapshot) -> Self {
        Self::among(snapshot.of_kinds(&[DEPENDENCY_RULE]).map(|id| &snapshot[id]))
    }

    /// Puts the snapshot's rules into the request, in place of any read earlier, and warns of each that is invalid.
    pub fn follow(snapshot: &Snapshot, request: &mut Request) -> Vec<Note> {
        let Self { rules, invalid } = Self::of(snapshot);
        request.rules.retain(|rule| !rule.in_cluster);
        request.rules.extend(rules);
        let cleanups = snapshot.of_kinds(&[CLEANUP_RULE]).map(|id| &snapshot[id]);
        request.rules.extend(cleanups.filter(|rule| rule.alive()).filter_map(need_of_credentials));
        let warning = |(name, invalid): (String, _)| Note {
            object: snapshot.reference(&DEPENDENCY_RULE.at(None, &name)),
            reason: format!("is ignored: {invalid}"),
            bytes: None,
        };
        invalid.into_iter().map(warning).collect()
    }
}

/// A CleanupRule's objects need the Secret that its action logs in with. This reads only what a dump keeps of the rule.
fn need_of_credentials(cleanup: &Object) -> Option<DependencyRule> {
    let fields = ["/spec/serviceBroker/secret", "/spec/http/secret"];
    let secret = fields.into_iter().map(|it| cleanup.field(it)).find(|it| it.is_object())?;
    let needs = json!({"group": "", "kind": "Secret", "namespace": secret["namespace"], "name": secret["name"]});
    let reason = format!("{} logs in with it", cleanup.address);
    let rule = DependencyRule::from_value(&json!({
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {"name": cleanup.name(), "annotations": {REASON: reason}},
        "spec": {"user": cleanup.field("/spec/for"), "needs": needs},
    }));
    // No DependencyRule can have this name, so no hold is taken for this rule's.
    Some(DependencyRule { name: cleanup.address.to_string(), in_cluster: true, ..rule.ok()? })
}
