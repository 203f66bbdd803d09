//! What `fix` would change, in words that a person can say yes to.

use std::collections::BTreeSet;

use derig_model::names::builtin::{API_SERVICE, NAMESPACE, PIN, POD};
use derig_model::names::kinds::Kind;
use derig_model::objects::object_ref::Note;
use derig_model::objects::snapshot::Id;

use super::case::Case;
use super::finding::{Change, Repair};
use super::keep_data;
use crate::safety;

/// The annotation whose change makes a controller look at an object again.
pub const NUDGED: &str = "derig.dev/nudged";

/// The server rejects updates in a missing namespace, so its teardown makes those changes later.
pub fn is_reachable(case: &Case, id: Id) -> bool {
    let snapshot = case.cluster.snapshot;
    let home = case
        .object(id)
        .namespace()
        .map(|name| snapshot.find(NAMESPACE, None, name));
    home != Some(None) || !snapshot.sees(&NAMESPACE.id(), None)
}

fn abandoned(case: &Case) -> Vec<Change> {
    let abandon = &case.inquiry.options.abandon;
    let scope = case.context.scope;
    let subjects = case
        .subjects
        .iter()
        .copied()
        .filter(|&id| scope.deletes(id))
        .filter(|&id| is_reachable(case, id));
    subjects
        .flat_map(|id| {
            abandon
                .iter()
                .filter(move |name| case.object(id).has_finalizer(name))
                .map(move |name| Change::Abandon(id, name.clone()))
        })
        .collect()
}

pub fn describe(case: &Case, changes: Vec<Change>) -> Vec<Repair> {
    let abandoned = abandoned(case);
    let given_up: BTreeSet<Id> = abandoned
        .iter()
        .filter_map(|change| {
            if let Change::Abandon(id, _) = change {
                Some(*id)
            } else {
                None
            }
        })
        .collect();
    let is_needless = |change: &Change| matches!(change, Change::Nudge(id) | Change::Grant(id, ..) if given_up.contains(id));
    let changes: BTreeSet<Change> = abandoned
        .into_iter()
        .chain(changes)
        .filter(|change| !is_needless(change))
        .collect();
    let switches = keep_data::unset_switches(case);
    if !switches.is_empty() {
        let retain = |switch| repair(case, Change::Retain(Box::new(switch)));
        return switches.into_iter().map(retain).collect();
    }
    changes
        .into_iter()
        .map(|change| repair(case, change))
        .collect()
}

fn repair(case: &Case, change: Change) -> Repair {
    let (id, action) = match &change {
        Change::Recreate(name) => {
            let object = case.cluster.snapshot.reference(&NAMESPACE.at(None, name));
            return Repair {
                object,
                action: "is made again, and torn down with all that is in it".to_owned(),
                change,
                uid: String::new(),
            };
        }
        Change::Abandon(id, name) => (
            *id,
            format!(
                "loses its finalizer {name} with no clean-up, so what that stands for may leak"
            ),
        ),
        Change::Retain(switch) => (switch.id, keep_data::describe(case, switch)),
        Change::Unpin(id) => (*id, format!("loses the finalizer {PIN}, and stays")),
        Change::RemoveWebhook(id, name) => (
            *id,
            format!("loses its webhook {name}, whose Service no longer exists"),
        ),
        Change::Delete(id) if case.object(*id).is(API_SERVICE) => {
            (*id, "is deleted: its Service no longer exists".to_owned())
        }
        Change::Delete(id) if case.object(*id).is(POD) => {
            (*id, "is deleted, with its logs: it has finished".to_owned())
        }
        Change::Delete(id) => {
            // The object itself may have been listed at another version.
            let kind = case.cluster.snapshot.kinds.get(case.object(*id).kind());
            let version = kind.map(Kind::api_version).unwrap_or_default();
            (
                *id,
                format!("is deleted at the version in which it is stored, {version}"),
            )
        }
        Change::Grant(id, namespace, name) => {
            let kind = &case.object(*id).kind().kind;
            (
                *id,
                format!(
                    "may be updated by {namespace}/{name} until this command ends. It takes a ClusterRole, which also lets that account read every {kind}, and update those of these names in any namespace"
                ),
            )
        }
        Change::Restart(id, backlog) => (
            *id,
            format!(
                "gets new Pods, as by `kubectl rollout restart`. They will carry out {backlog}"
            ),
        ),
        Change::Nudge(id) => (
            *id,
            format!("gets the annotation {NUDGED}, so that its controller looks at it again"),
        ),
    };
    Repair {
        object: case.cluster.snapshot.reference(&case.object(id).address),
        action,
        change,
        uid: case.object(id).uid.clone(),
    }
}

/// What the subjects' finalizers would destroy outside the target. It may exist only because the
/// deletion hangs.
pub fn destruction(case: &Case) -> Vec<Note> {
    let losses = if !case.cluster.request.keep_data {
        safety::destroyed_by_finalizers(case.context, &case.subjects, &case.inquiry.options.abandon)
    } else if keep_data::unset_switches(case).is_empty() {
        keep_data::losses(case)
    } else {
        // The only repairs are the switches, which set nothing going.
        Vec::new()
    };
    let mut notes: Vec<Note> = losses
        .into_iter()
        .map(|loss| Note {
            object: case.cluster.snapshot.reference(&loss.object),
            reason: loss.reason,
            bytes: None,
        })
        .collect();
    notes.sort();
    notes.dedup();
    notes
}
