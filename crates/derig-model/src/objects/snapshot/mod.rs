//! What has been read of a cluster: its objects, and which reads succeeded.

mod skimming;
mod updates;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Index;

use serde::{Deserialize, Serialize};

pub use self::skimming::{Filter, NameHash, Omitted, Skimming};
use super::Object;
use crate::names::builtin::{Builtin, CRD};
use crate::names::kinds::{Kind, Kinds};
use crate::names::{Address, GroupKind};

/// An object's place in a [`Snapshot`]. It stands for one UID, and later objects have greater ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Detail {
    Metadata,
    Full,
}

/// A list of one kind, or a get of one object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Read {
    #[serde(flatten)]
    pub kind: GroupKind,
    /// `None` reads the whole cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub detail: Detail,
}

impl Read {
    pub fn list(kind: &GroupKind, namespace: Option<&str>, detail: Detail) -> Self {
        Self {
            kind: kind.clone(),
            namespace: namespace.map(str::to_owned),
            name: None,
            detail,
        }
    }

    /// Itself and every read whose reply holds all that its own would, narrowest first.
    pub fn widenings(&self) -> impl Iterator<Item = Self> + use<> {
        let list = |namespace| Self::list(&self.kind, namespace, self.detail);
        let places = [self.clone(), list(self.namespace.as_deref()), list(None)];
        places.into_iter().flat_map(|wider| {
            [
                wider.clone(),
                Self {
                    detail: Detail::Full,
                    ..wider
                },
            ]
        })
    }

    pub fn get(address: &Address, detail: Detail) -> Self {
        Self {
            name: Some(address.name.clone()),
            ..Self::list(&address.kind, address.namespace.as_deref(), detail)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Failure {
    Forbidden,
    /// The server has nothing at that path. Its objects may exist all the same, at another version
    /// or behind another API.
    NotServed,
    Broken(String),
}

/// The reply to a [`Read`].
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub objects: Vec<Object>,
    /// Where a watch can take over.
    pub resource_version: String,
    pub omitted: Option<Omitted>,
}

/// What an observation did to the snapshot, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Nothing that a plan rests on.
    Minor,
    /// It began to terminate, lost a finalizer, or went.
    Progress,
    /// It is new, or its owners, finalizers or spec changed: a plan may be out of date.
    Shape,
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub kinds: Kinds,
    /// It comes from files, so that nothing more can be read.
    pub offline: bool,
    /// Those files say which reads they hold, though that may be none.
    pub lists_its_reads: bool,
    pub skimming: Skimming,
    objects: Vec<Object>,
    by_uid: HashMap<String, Id>,
    by_name: HashMap<String, Vec<Id>>,
    /// By namespace, then by name.
    by_place: HashMap<String, HashMap<String, Vec<Id>>>,
    by_kind: BTreeMap<GroupKind, BTreeMap<String, Vec<Id>>>,
    reads: BTreeMap<Read, Result<String, Failure>>,
    omitted: HashMap<GroupKind, Omitted>,
    presumed: HashSet<Id>,
    /// The addresses at which another API shows an object again.
    views: HashMap<Address, Id>,
}

impl Index<Id> for Snapshot {
    type Output = Object;

    fn index(&self, id: Id) -> &Object {
        &self.objects[id.0 as usize]
    }
}

impl Snapshot {
    pub fn new(kinds: Kinds) -> Self {
        Self {
            kinds,
            ..Self::default()
        }
    }

    /// The id that the next new object will get.
    pub fn next_id(&self) -> Id {
        Id(self.objects.len() as u32)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.next_id().0).map(Id)
    }

    pub fn by_uid(&self, uid: &str) -> Option<Id> {
        self.by_uid.get(uid).copied()
    }

    /// The objects of any kind with this name in one namespace, or at cluster scope.
    pub fn named_in(&self, namespace: Option<&str>, name: &str) -> &[Id] {
        let found = self
            .by_place
            .get(namespace.unwrap_or_default())
            .and_then(|names| names.get(name));
        found.map_or(&[], Vec::as_slice)
    }

    /// The objects of any kind and namespace with this name, in the order in which they were seen.
    pub fn named(&self, name: &str) -> impl Iterator<Item = Id> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// Every object that has had this address, oldest first.
    pub fn all_at<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = Id> + 'a {
        let same_name = self.named_in(address.namespace.as_deref(), &address.name);
        same_name
            .iter()
            .copied()
            .filter(|&id| *self[id].kind() == address.kind)
    }

    /// The latest object at this address.
    pub fn at(&self, address: &Address) -> Option<Id> {
        self.all_at(address).last()
    }

    /// The object of another kind for which this address is only a second name.
    pub fn shown_at(&self, address: &Address) -> Option<Id> {
        self.views.get(address).copied()
    }

    pub fn find(&self, kind: Builtin, namespace: Option<&str>, name: &str) -> Option<Id> {
        self.named_in(namespace, name)
            .iter()
            .copied()
            .rfind(|&id| self[id].is(kind))
    }

    pub fn of_kind(&self, kind: &GroupKind) -> impl Iterator<Item = Id> + use<'_> {
        self.by_kind
            .get(kind)
            .into_iter()
            .flat_map(BTreeMap::values)
            .flatten()
            .copied()
    }

    pub fn of_kind_in(&self, kind: &GroupKind, namespace: &str) -> &[Id] {
        self.by_kind
            .get(kind)
            .and_then(|places| places.get(namespace))
            .map_or(&[], Vec::as_slice)
    }

    pub fn of_kinds<'a>(&'a self, kinds: &'a [Builtin]) -> impl Iterator<Item = Id> + 'a {
        kinds.iter().flat_map(|kind| self.of_kind(&kind.id()))
    }

    pub fn contents<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = Id> + 'a {
        self.by_kind
            .values()
            .filter_map(move |places| places.get(namespace))
            .flatten()
            .copied()
    }

    /// Whether another server than kube-apiserver may keep this kind. It may ignore a dry run, or
    /// delete later than it says.
    pub fn is_aggregated(&self, kind: &GroupKind) -> bool {
        let looks_native = || {
            !self.sees(&CRD.id(), None) && self.kinds.get(kind).is_some_and(Kind::is_surely_native)
        };
        !kind.is_builtin() && self.crd_of(kind).is_none() && !looks_native()
    }

    /// Puts ids in an order that does not depend on the order in which the objects were read.
    pub fn sorted(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut ids: Vec<Id> = ids.into_iter().collect();
        ids.sort_by_key(|&id| (&self[id].address, id));
        ids.dedup();
        ids
    }

    /// The address without a namespace, if its kind has none.
    pub fn scoped(&self, address: &Address) -> Address {
        let is_cluster_scoped = self
            .kinds
            .get(&address.kind)
            .is_some_and(|kind| !kind.namespaced);
        Address {
            namespace: address.namespace.clone().filter(|_| !is_cluster_scoped),
            ..address.clone()
        }
    }

    pub fn crd_of(&self, kind: &GroupKind) -> Option<Id> {
        self.find(
            CRD,
            None,
            &format!("{}.{}", self.kinds.get(kind)?.plural, kind.group),
        )
    }

    /// The kind that a CRD defines.
    pub fn defined_by(&self, crd: Id) -> Option<&GroupKind> {
        let (plural, group) = self[crd]
            .name()
            .split_once('.')
            .filter(|_| self[crd].is(CRD))?;
        self.kinds
            .in_group(group)
            .find(|kind| kind.plural == plural)
            .map(|kind| &kind.id)
    }

    pub fn reads(&self) -> impl Iterator<Item = (&Read, &Result<String, Failure>)> {
        self.reads.iter()
    }

    pub fn outcome(&self, read: &Read) -> Option<&Result<String, Failure>> {
        self.reads.get(read)
    }

    /// The resource version of a successful read that holds all that `read` would.
    pub fn covering(&self, read: &Read) -> Option<&str> {
        read.widenings()
            .filter(|wider| !self.may_omit(wider, read))
            .find_map(|wider| self.reads.get(&wider)?.as_deref().ok())
    }

    /// The version of the latest successful read, skimmed or not, from which a watch could follow
    /// the objects of `read`.
    pub fn latest_version(&self, read: &Read) -> Option<&str> {
        let versions = read
            .widenings()
            .filter_map(|wider| self.reads.get(&wider)?.as_deref().ok());
        versions.max_by_key(|version| version.parse::<u128>().ok())
    }

    /// Whether an object of this kind and namespace would be here if it existed.
    pub fn sees(&self, kind: &GroupKind, namespace: Option<&str>) -> bool {
        let namespace =
            namespace.filter(|_| self.kinds.get(kind).is_none_or(|kind| kind.namespaced));
        let read = Read::list(kind, namespace, Detail::Metadata);
        self.covering(&read).is_some()
    }

    /// It comes from files that do not say which reads they hold, so an absent object may just have
    /// been left out.
    pub fn is_partial(&self) -> bool {
        self.offline && !self.lists_its_reads
    }

    /// Why it is not known whether an object is at this address.
    pub fn failure_to_find(&self, address: &Address) -> Option<&Failure> {
        let get = Read::get(address, Detail::Metadata);
        let tried = [Read::get(address, Detail::Full), get.clone()]
            .into_iter()
            .find_map(|read| self.reads.get(&read)?.as_ref().err());
        tried.filter(|_| self.covering(&get).is_none())
    }

    /// Changes the version at which a kind is read, so that its failed reads are worth another try.
    pub fn read_again_at(&mut self, kind: &GroupKind, version: &str) {
        if self.kinds.prefer(kind, version) {
            self.reads
                .retain(|read, outcome| read.kind != *kind || outcome.is_ok());
        }
    }

    /// Takes in a later discovery. Kinds that it lacks stay, since their objects are still known by
    /// them.
    pub fn rediscover(&mut self, kinds: &Kinds) {
        for kind in kinds.iter() {
            self.kinds.replace(kind.clone());
        }
    }

    /// The name of the kind's CRD, if one is known to define it, or to have done so.
    pub fn known_definition(&self, kind: &GroupKind) -> Option<String> {
        self.kinds
            .get(kind)
            .filter(|served| self.crd_of(kind).is_some() || served.is_surely_native())?
            .definition()
    }

    /// Notes that a read was made, without its objects.
    pub fn note(&mut self, read: Read, outcome: Result<String, Failure>) {
        self.reads.insert(read, outcome);
    }

    /// Puts another state of the same object in its place, to plan as if it had been changed.
    pub fn assume(&mut self, id: Id, object: Object) {
        debug_assert_eq!(object.uid, self[id].uid);
        self.objects[id.0 as usize] = object;
    }
}
