//! Deleting, in a terminating namespace, what the namespace controller cannot reach.
//!
//! The namespace controller stops at a held Pod or a denied object, and so may never reach the
//! dependent that the object is kept for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use derig_cluster::enforce::{hold, teardown};
use derig_core::explain::NUDGED;
use derig_model::names::builtin::NAMESPACE;
use derig_model::objects::Object;
use derig_model::rules::OnDelete;
use derig_model::rules::holds::{Mark, marks_on};
use derig_model::rules::uses::{Use, some_of};
use jiff::{SignedDuration, Timestamp};

use super::Pass;
use super::agenda::Subjects;
use super::events::Event;
use super::jobs::{Done, Key, State};
use crate::rules::enforcement::is_draining;

/// The namespace controller starts by itself this long after the deletion.
const FIRST_NAMESPACE_SYNC: SignedDuration = SignedDuration::from_secs(5);
const NUDGE_AGAIN: Duration = Duration::from_secs(3600);

/// Unblocks the namespace controller where a rule has stopped it.
#[derive(Default)]
pub struct TerminatingNamespaces {
    /// The UIDs of the terminating Namespaces, and of the objects in them, at which the namespace
    /// controller may have stopped.
    obstacles: HashSet<String>,
}

impl TerminatingNamespaces {
    pub fn reconcile(&mut self, pass: &mut Pass, subjects: &Subjects) {
        let uses = &subjects.uses;
        let contents = terminating_contents(pass, &subjects.objects);
        let known = std::mem::take(&mut self.obstacles);
        if contents.is_empty() {
            return;
        }
        let dependents: BTreeSet<&str> = uses
            .needed()
            .flat_map(|(_, uses)| uses)
            .filter_map(|usage| Some(&*usage.user?.uid))
            .collect();
        let goes_too = |dependent: &Object| {
            dependent
                .namespace()
                .is_some_and(|name| contents.contains_key(name))
        };
        let comes_first = |usage: &Use| {
            usage.rule.on_delete == OnDelete::Deny || usage.user.is_some_and(goes_too)
        };

        for (namespace, objects) in contents.values() {
            let mut to_delete = Vec::new();
            let mut marked_kinds = BTreeSet::new();
            for &object in objects {
                let marks = marks_on(object);
                let is_denied = marks.iter().any(Mark::denies);
                let was_denied = known.contains(&object.uid);
                if !marks.is_empty() {
                    marked_kinds.insert(object.kind());
                }
                if is_denied || was_denied {
                    self.obstacles.insert(object.uid.clone());
                }
                let is_free = !is_denied && !uses.of(&object.address).iter().any(comes_first);
                if object.alive() && is_free && (was_denied || dependents.contains(&*object.uid)) {
                    to_delete.push(object);
                }
            }
            offer_delete(pass, namespace, &to_delete);
            if !marked_kinds.is_empty() || known.contains(&namespace.uid) {
                self.obstacles.insert(namespace.uid.clone());
                nudge(pass, namespace, marked_kinds);
            }
        }
    }
}

/// By name, each terminating Namespace with the cached objects in it. Those being drained are left
/// out, since a drain deletes in its own order.
fn terminating_contents<'a, 'p: 'a>(
    pass: &mut Pass<'p>,
    subjects: &[&'a Object],
) -> BTreeMap<&'a str, (&'a Object, Vec<&'a Object>)> {
    let may_drain = pass.may_drain();
    let mut contents: BTreeMap<_, _> = pass
        .cache
        .of(&NAMESPACE.id())
        .filter(|namespace| {
            namespace.terminating() && namespace.name() != pass.context.own_namespace()
        })
        .filter(|namespace| !(may_drain && is_draining(namespace)))
        .map(|namespace| (namespace.name(), (namespace, Vec::new())))
        .collect();
    if contents.is_empty() {
        return contents;
    }
    for &object in subjects {
        if let Some((_, objects)) = object.namespace().and_then(|name| contents.get_mut(name)) {
            objects.push(object);
        }
    }
    contents
}

fn offer_delete(pass: &mut Pass, namespace: &Object, to_delete: &[&Object]) {
    if to_delete.is_empty() {
        return;
    }
    let may_drain = pass.may_drain();
    let uids: Vec<&String> = to_delete.iter().map(|object| &object.uid).collect();
    let state = pass
        .jobs
        .offer(Key::DeleteContents(namespace.uid.clone()), uids, || {
            let context = pass.context.clone();
            let namespace = namespace.clone();
            let to_delete: Vec<Object> = to_delete.iter().copied().cloned().collect();
            async move {
                // Delete nothing in a new Namespace of the same name, nor in one that is being
                // drained.
                if context
                    .latest(&namespace)
                    .await?
                    .is_some_and(|latest| !(may_drain && is_draining(&latest)))
                {
                    teardown::delete(
                        &context.api,
                        context.kinds(),
                        &Vec::from_iter(&to_delete),
                        false,
                    )
                    .await?;
                    tracing::info!(
                        objects = some_of(&to_delete),
                        "deleted in a terminating namespace"
                    );
                }
                Ok(Done::Again)
            }
        });
    if let State::Failed(problem) = state {
        pass.announce(Event::warning(namespace, None, "SweepBlocked", problem));
    }
}

/// Edits the Namespace, which makes the namespace controller retry at once. It may otherwise have
/// backed off for a minute.
fn nudge(pass: &mut Pass, namespace: &Object, obstacles: impl std::hash::Hash) {
    let now = Timestamp::now();
    if namespace
        .deleted
        .is_some_and(|deleted| now.duration_since(deleted) < FIRST_NAMESPACE_SYNC)
    {
        return;
    }
    pass.jobs
        .offer(Key::Nudge(namespace.uid.clone()), obstacles, || {
            let context = pass.context.clone();
            let namespace = namespace.clone();
            async move {
                let kind = context.kind(namespace.kind())?;
                let written =
                    hold::annotate(&context.api, kind, &namespace, NUDGED, &now.to_string()).await;
                written
                    .map_err(|fault| format!("{} cannot be nudged: {fault}", namespace.address))?;
                Ok(Done::For(NUDGE_AGAIN))
            }
        });
}
