//! What dry runs have shown, and what the current run has done so far.

use std::collections::{HashMap, HashSet};

use derig_model::names::{Address, GroupKind};
use derig_model::objects::denial::Denial;
use derig_model::objects::snapshot::{Id, Snapshot};

use super::switch::Edit;

/// A dry run, or an access review.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// May the caller delete every object of this kind in this namespace?
    Kind(GroupKind, Option<String>),
    Delete(Id),
    /// Add or remove this finalizer.
    Patch(Id, String),
    /// Set these retain switches.
    Retain(Id, Edit),
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The DELETEs that a dry run turned down.
    pub denials: HashMap<Id, Denial>,
    /// The objects whose finalizers a dry run could not change.
    pub unpatchable: HashMap<Id, Denial>,
    /// The objects whose retain switch a dry run could not set.
    pub unswitchable: HashMap<Id, Denial>,
    /// The probes that have been sent, whatever their result.
    pub probed: HashSet<Probe>,
    /// The kinds, each with a namespace, in which the caller may not delete everything.
    pub restricted: HashSet<(GroupKind, Option<String>)>,
    /// Objects from this id on were first seen after the plan was made.
    pub first_new: Option<Id>,
    /// Objects from this id on were made after every clean-up had finished.
    pub first_after_clean_ups: Option<Id>,
    /// What this run has deleted.
    pub deleted: HashSet<Id>,
    /// The deleted objects whose DELETE got no clear answer, so that someone else may have deleted
    /// them.
    pub unconfirmed: HashSet<Id>,
    /// What this run has pinned, or tried to.
    pub pinned: HashSet<Id>,
    /// The members that had a keep marker when the plan was shown.
    pub marked: HashSet<Address>,
}

impl History {
    pub fn record(&mut self, probe: Probe, denial: Option<Denial>) {
        if let Some(denial) = denial {
            match &probe {
                Probe::Kind(kind, namespace) => {
                    self.restricted.insert((kind.clone(), namespace.clone()));
                }
                Probe::Delete(id) => drop(self.denials.insert(*id, denial)),
                Probe::Retain(id, _) => drop(self.unswitchable.insert(*id, denial)),
                Probe::Patch(id, _) => drop(self.unpatchable.insert(*id, denial)),
            }
        }
        self.probed.insert(probe);
    }

    pub fn is_new(&self, id: Id) -> bool {
        self.first_new.is_some_and(|first| id >= first)
    }

    /// How often this run has deleted an earlier object of the same address.
    pub fn returns(&self, snapshot: &Snapshot, id: Id) -> usize {
        if !self.is_new(id) {
            return 0;
        }
        snapshot
            .all_at(&snapshot[id].address)
            .filter(|old| *old < id && self.deleted.contains(old))
            .count()
    }
}
