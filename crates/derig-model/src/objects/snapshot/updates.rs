//! How replies and watch events change a snapshot.

use std::collections::HashSet;

use super::{Change, Detail, Failure, Found, Id, Read, Snapshot};
use crate::names::Address;
use crate::names::builtin::is_controller_finalizer;
use crate::objects::Object;

impl Snapshot {
    /// Takes in the reply to a read that was sent when the next id was `horizon`.
    ///
    /// An object that is missing from the reply is gone, unless it was first seen while the read
    /// was under way.
    pub fn record(
        &mut self,
        read: Read,
        horizon: Id,
        reply: Result<Found, Failure>,
    ) -> Vec<(Id, Change)> {
        let found = match reply {
            Ok(found) => found,
            Err(failure) => {
                self.forget_skimmed(&read);
                self.reads.entry(read).or_insert(Err(failure));
                return Vec::new();
            }
        };
        let mut changes: Vec<_> = found
            .objects
            .into_iter()
            .map(|object| self.observe(object))
            .collect();
        let present: HashSet<Id> = changes.iter().map(|(id, _)| *id).collect();
        let mut missing: Vec<Id> = match (&read.name, read.namespace.as_deref()) {
            (Some(name), namespace) => self
                .all_at(&Address::new(read.kind.clone(), namespace, name))
                .collect(),
            (None, Some(namespace)) => self.of_kind_in(&read.kind, namespace).to_vec(),
            (None, None) => self.of_kind(&read.kind).collect(),
        };
        missing.retain(|id| *id < horizon && !present.contains(id));
        changes.extend(missing.into_iter().map(|id| (id, self.mark_gone(id))));
        self.note_omitted(&read, found.omitted);
        self.reads.insert(read, Ok(found.resource_version));
        changes
    }

    /// Treats an object as gone, until it is seen again.
    pub fn presume_gone(&mut self, id: Id) {
        if self.mark_gone(id) == Change::Progress {
            self.presumed.insert(id);
        }
    }

    pub fn mark_gone(&mut self, id: Id) -> Change {
        self.presumed.remove(&id);
        let was_gone = std::mem::replace(&mut self.objects[id.0 as usize].gone, true);
        if was_gone {
            Change::Minor
        } else {
            Change::Progress
        }
    }

    /// Takes in one version of an object. Versions may arrive out of order.
    pub fn observe(&mut self, seen: Object) -> (Id, Change) {
        let known = self.by_uid(&seen.uid);
        // Some aggregated APIs show a built-in object again under a kind of their own.
        let is_view = |id: Id| self[id].kind() != seen.kind();
        let (id, change) = match known {
            Some(id) if !is_view(id) && self.presumed.contains(&id) => {
                self.presumed.remove(&id);
                self.objects[id.0 as usize].gone = false;
                merge(&mut self.objects[id.0 as usize], seen);
                (id, Change::Shape)
            }
            Some(id) if !is_view(id) => (id, merge(&mut self.objects[id.0 as usize], seen)),
            Some(id) if !seen.kind().is_builtin() => {
                self.views.insert(seen.address, id);
                (id, Change::Minor)
            }
            _ => {
                if let Some(view) = known {
                    self.mark_gone(view);
                    self.views
                        .insert(self[view].address.clone(), self.next_id());
                }
                (self.insert(seen), Change::Shape)
            }
        };
        if change == Change::Shape && self[id].body.is_none() {
            self.reads
                .remove(&Read::get(&self[id].address, Detail::Full));
        }
        (id, change)
    }

    fn insert(&mut self, object: Object) -> Id {
        let id = self.next_id();
        let place = object.namespace().unwrap_or_default();
        self.by_uid.insert(object.uid.clone(), id);
        self.by_name
            .entry(object.name().to_owned())
            .or_default()
            .push(id);
        self.by_place
            .entry(place.to_owned())
            .or_default()
            .entry(object.name().to_owned())
            .or_default()
            .push(id);
        self.by_kind
            .entry(object.kind().clone())
            .or_default()
            .entry(place.to_owned())
            .or_default()
            .push(id);
        self.objects.push(object);
        id
    }
}

fn merge(known: &mut Object, mut seen: Object) -> Change {
    let revision = |object: &Object| object.resource_version.parse::<u128>().ok();
    if known.gone
        || revision(&seen)
            .zip(revision(known))
            .is_some_and(|(seen, known)| seen < known)
    {
        let gains_body = !known.gone && known.body.is_none() && seen.body.is_some();
        if gains_body {
            known.body = seen.body;
        }
        return if gains_body {
            Change::Shape
        } else {
            Change::Minor
        };
    }
    // Deletion raises the generation too.
    let has_new_spec = seen.generation != known.generation && !seen.terminating();
    let affects_plan = has_new_spec
        || seen.owners != known.owners
        || (known.body.is_none() && seen.body.is_some())
        || (!seen.terminating()
            && (seen.labels != known.labels || seen.annotations != known.annotations))
        || seen.finalizers.iter().any(|new| {
            is_controller_finalizer(&new.name)
                && known.finalizers.iter().all(|old| old.name != new.name)
        });
    let progressed = seen.terminating() != known.terminating()
        || (seen.terminating()
            && known
                .pending_finalizers()
                .any(|old| !seen.has_finalizer(&old.name)));
    for mut old in std::mem::take(&mut known.finalizers) {
        if !seen.has_finalizer(&old.name) {
            old.removed = true;
            seen.finalizers.push(old);
        }
    }
    if seen.body.is_none() && !has_new_spec {
        seen.body = known.body.take();
    }
    *known = seen;
    match (affects_plan, progressed) {
        (true, _) => Change::Shape,
        (_, true) => Change::Progress,
        _ => Change::Minor,
    }
}
