//! Lists across the cluster of which only some objects are kept.
//!
//! An object with a finalizer may name the target from any namespace, and no selector finds such
//! objects, so every custom kind is listed. Of the objects elsewhere that have no finalizer, only a
//! hash of the name is kept. A kind is read whole once something mentions one of those names.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Detail, Found, Read, Snapshot};
use crate::names::GroupKind;
use crate::objects::Object;

/// Which lists may be skimmed. By default, none.
#[derive(Clone, Debug, Default)]
pub struct Skimming {
    pub kinds: BTreeSet<GroupKind>,
    /// Every object in these is kept.
    pub namespaces: BTreeSet<String>,
}

/// Which objects of one list are kept, besides those with a finalizer.
#[derive(Clone, Debug)]
pub struct Filter {
    namespaces: BTreeSet<String>,
    /// The known objects elsewhere, which would otherwise seem to have gone.
    uids: HashSet<String>,
}

/// What a list left out.
#[derive(Clone, Debug)]
pub struct Omitted {
    /// Nothing was left out of these.
    whole_namespaces: BTreeSet<String>,
    names: Vec<NameHash>,
}

/// Two names with one hash only cause a kind to be read whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameHash(u64);

impl NameHash {
    pub fn of(name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Found {
    /// Adds an object of the reply, or only its name if the filter leaves it out.
    pub fn add(&mut self, object: Object, filter: Option<&Filter>) {
        let Some(filter) = filter.filter(|filter| !filter.keeps(&object)) else {
            return self.objects.push(object);
        };
        let omitted = self.omitted.get_or_insert_with(|| Omitted {
            whole_namespaces: filter.namespaces.clone(),
            names: Vec::new(),
        });
        omitted.names.push(NameHash::of(object.name()));
    }
}

impl Filter {
    fn keeps(&self, object: &Object) -> bool {
        !object.finalizers.is_empty()
            || (object.namespace()).is_none_or(|namespace| self.namespaces.contains(namespace))
            || self.uids.contains(&object.uid)
    }
}

fn is_skimmable(read: &Read) -> bool {
    read.namespace.is_none() && read.name.is_none() && read.detail == Detail::Metadata
}

impl Snapshot {
    /// How to skim the reply to a read that is sent now. `None` if all of it is to be kept.
    pub fn filter_for(&self, read: &Read) -> Option<Filter> {
        if !is_skimmable(read) || !self.skimming.kinds.contains(&read.kind) {
            return None;
        }
        // When the cluster is read again, this list stands in for the narrower reads of its kind.
        let narrower = (self.reads.range(read..))
            .take_while(|(other, _)| other.kind == read.kind)
            .filter_map(|(other, _)| other.namespace.as_ref());
        let namespaces: BTreeSet<String> = (self.skimming.namespaces.iter())
            .chain(narrower)
            .cloned()
            .collect();
        let elsewhere = self
            .of_kind(&read.kind)
            .map(|id| &self[id])
            .filter(|known| {
                (known.namespace()).is_some_and(|namespace| !namespaces.contains(namespace))
            });
        Some(Filter {
            uids: elsewhere.map(|known| known.uid.clone()).collect(),
            namespaces,
        })
    }

    /// Whether the latest list of this kind across the cluster left objects out.
    pub fn has_skimmed(&self, kind: &GroupKind) -> bool {
        self.omitted.contains_key(kind)
    }

    /// Whether an object of this kind that was left out may have one of the names.
    pub fn has_omitted_any(&self, kind: &GroupKind, names: &HashSet<NameHash>) -> bool {
        (self.omitted.get(kind))
            .is_some_and(|omitted| omitted.names.iter().any(|name| names.contains(name)))
    }

    /// Whether the reply to `wider` may have left out objects that `read` asks for.
    pub(super) fn may_omit(&self, wider: &Read, read: &Read) -> bool {
        let omitted = self
            .omitted
            .get(&wider.kind)
            .filter(|_| is_skimmable(wider));
        omitted.is_some_and(|omitted| {
            (read.namespace.as_ref())
                .is_none_or(|namespace| !omitted.whole_namespaces.contains(namespace))
        })
    }

    /// Forgets a skimmed list if the same read, now wanted whole, has failed. Only its failure
    /// keeps it from being asked for again.
    pub(super) fn forget_skimmed(&mut self, failed: &Read) {
        if is_skimmable(failed)
            && !self.skimming.kinds.contains(&failed.kind)
            && self.omitted.remove(&failed.kind).is_some()
        {
            self.reads.remove(failed);
        }
    }

    pub(super) fn note_omitted(&mut self, read: &Read, omitted: Option<Omitted>) {
        match omitted {
            Some(omitted) => drop(self.omitted.insert(read.kind.clone(), omitted)),
            None if is_skimmable(read) => drop(self.omitted.remove(&read.kind)),
            None => {}
        }
    }
}
