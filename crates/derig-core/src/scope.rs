//! Which objects a deletion takes: what was named, the contents of its Namespaces, and what they own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::SignedDuration;
use serde::Serialize;

use crate::builtin::{CLAIM, CRON_JOB, DEPLOYMENT, JOB, NAMESPACE, REPLICA_SET, VOLUME};
use crate::identity::{Address, GroupKind};
use crate::inspect::Cluster;
use crate::object::Owner;
use crate::snapshot::Id;
use crate::target::Named;

/// Why an object is part of a teardown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Why {
    Named,
    Listed,
    InNamespace,
    Owned,
    /// Outside the target, and taken by `--with-dependents`.
    Dependent,
    /// A volume that its claim's deletion destroys. It is only waited for.
    Reclaimed,
    /// Outside the target, already terminating, and in need of the target. It is only waited for.
    Terminating,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub why: Why,
    /// The [`Named::unit`] that brought it in.
    pub unit: Arc<str>,
    /// Why it is left alone after all, though the job is not done while it is there.
    pub spared: Option<String>,
}

impl Member {
    pub fn is_deleted(&self) -> bool {
        self.spared.is_none() && !matches!(self.why, Why::Reclaimed | Why::Terminating)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub members: BTreeMap<Id, Member>,
    /// The Namespaces that go whole.
    pub namespaces: BTreeSet<String>,
    /// What a manifest would have taken, and why it stays.
    pub kept: BTreeMap<Id, String>,
}

impl Scope {
    pub(crate) fn of(cluster: &Cluster) -> Self {
        let snapshot = cluster.snapshot;
        let mut scope = Self { kept: kept(cluster), ..Self::default() };
        let mut absent = HashMap::new();
        let mut namespaces = Vec::new();
        for named in &cluster.request.named {
            let unit: Arc<str> = named.unit().into();
            let ids: Vec<Id> = snapshot.incarnations(&named.address).collect();
            if ids.iter().any(|id| scope.kept.contains_key(id)) {
                continue;
            }
            for &id in &ids {
                let why = if named.listing.is_some() { Why::Listed } else { Why::Named };
                let spared = stranger(cluster, named, id).or_else(|| returned_too_often(cluster, id));
                scope.members.entry(id).or_insert(Member { why, unit: unit.clone(), spared });
            }
            let original = ids.iter().copied().rfind(|&id| !cluster.history.is_new(id));
            if original.is_none() {
                absent.insert(&named.address, unit.clone());
            }
            if named.address.kind == NAMESPACE {
                scope.namespaces.insert(named.address.name.clone());
                namespaces.push((named.address.name.as_str(), original, unit));
            }
        }
        for (name, namespace, unit) in namespaces {
            for id in snapshot.contents(name).filter(|&id| !is_of_a_successor(cluster, namespace, id)) {
                scope.admit(cluster, id, Why::InNamespace, &unit);
            }
        }
        scope.admit_leftovers(cluster, &absent);
        // Sorted, since what two parts of the target both take belongs to the one that reaches it first.
        scope.close(cluster, cluster.sorted(scope.ids()));
        scope
    }

    pub(crate) fn join(&mut self, cluster: &Cluster, id: Id, why: Why, unit: &Arc<str>) {
        if self.admit(cluster, id, why, unit) {
            self.close(cluster, vec![id]);
        }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.members.contains_key(&id)
    }

    pub fn deletes(&self, id: Id) -> bool {
        self.members.get(&id).is_some_and(Member::is_deleted)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + Clone + '_ {
        self.members.keys().copied()
    }

    /// The members that derig has yet to see deleted and gone.
    pub(crate) fn doomed<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = Id> + 'a {
        self.ids().filter(|&id| self.deletes(id) && !cluster.object(id).gone)
    }

    pub(crate) fn owners<'a>(&'a self, cluster: &'a Cluster, id: Id) -> impl Iterator<Item = Id> + 'a {
        let (home, collected) = (cluster.object(id).namespace(), self.deletes(id));
        let is_its_namespace =
            move |owner: Id| cluster.object(owner).is(NAMESPACE) && Some(cluster.object(owner).name()) == home;
        cluster.owners(id).filter(move |&owner| collected && self.deletes(owner) && !is_its_namespace(owner))
    }

    pub(crate) fn children<'a>(&'a self, cluster: &'a Cluster, id: Id) -> impl Iterator<Item = Id> + 'a {
        cluster.children(id).iter().copied().filter(move |&child| self.owners(cluster, child).any(|owner| owner == id))
    }

    fn admit(&mut self, cluster: &Cluster, id: Id, why: Why, unit: &Arc<str>) -> bool {
        let is_new = !self.contains(id);
        if is_new {
            self.members.insert(id, Member { why, unit: unit.clone(), spared: returned_too_often(cluster, id) });
        }
        is_new
    }

    /// Adds what the garbage collector, the namespace controller and the volume reclaimer would take with these.
    fn close(&mut self, cluster: &Cluster, mut pending: Vec<Id>) {
        while let Some(id) = pending.pop() {
            let (object, unit) = (cluster.object(id), self.members[&id].unit.clone());
            if !self.deletes(id) {
                continue;
            }
            let orphans = object.terminating() && object.finalizers.iter().any(|finalizer| finalizer.name == "orphan");
            for &child in cluster.children(id).iter().filter(|_| !orphans) {
                if self.loses_every_owner(cluster, child) && self.admit(cluster, child, Why::Owned, &unit) {
                    pending.push(child);
                }
            }
            if object.is(NAMESPACE) && self.namespaces.insert(object.name().to_owned()) {
                let contents =
                    cluster.snapshot.contents(object.name()).filter(|&it| !is_of_a_successor(cluster, Some(id), it));
                pending.extend(contents.filter(|&content| self.admit(cluster, content, Why::InNamespace, &unit)));
            }
            if let Some(volume) =
                cluster.volume_of(id).filter(|&it| object.is(CLAIM) && cluster.object(it).is_reclaimed())
            {
                self.admit(cluster, volume, Why::Reclaimed, &unit);
            }
        }
    }

    fn loses_every_owner(&self, cluster: &Cluster, id: Id) -> bool {
        let goes = |owner: &Owner| cluster.snapshot.by_uid(&owner.uid).is_some_and(|owner| self.deletes(owner));
        cluster.object(id).owners.iter().all(|owner| goes(owner) || cluster.has_lost(id, owner))
    }

    /// Finds what an interrupted run left behind objects that are gone: their orphans, and their volumes.
    fn admit_leftovers(&mut self, cluster: &Cluster, absent: &HashMap<&Address, Arc<str>>) {
        if absent.is_empty() {
            return;
        }
        // An object seen after its owner's kind was listed may belong to an owner that is just as new.
        for id in cluster.snapshot.ids().filter(|&id| !cluster.history.is_new(id)) {
            let object = cluster.object(id);
            let lost = object.owners.iter().filter(|owner| cluster.snapshot.by_uid(&owner.uid).is_none());
            let mut forebears = lost.flat_map(|owner| forebears(cluster, owner, object.namespace()));
            if let Some(unit) = forebears.find_map(|it| absent.get(&it)).filter(|_| self.loses_every_owner(cluster, id))
            {
                self.admit(cluster, id, Why::Owned, unit);
            }
            let is_released =
                object.is(VOLUME) && object.is_reclaimed() && object.text("/status/phase") != Some("Available");
            if let Some(claim) = object.claim_address().filter(|it| is_released && cluster.snapshot.at(it).is_none()) {
                let namespace = NAMESPACE.at(None, claim.namespace.as_deref().unwrap_or_default());
                if let Some(unit) = absent.get(&claim).or(absent.get(&namespace)) {
                    self.admit(cluster, id, Why::Reclaimed, unit);
                }
            }
        }
    }
}

/// The address of a lost owner, and of the workload that its generated name points to.
fn forebears(cluster: &Cluster, owner: &Owner, namespace: Option<&str>) -> Vec<Address> {
    let kind = GroupKind::of(&owner.api_version, &owner.kind);
    let maker = [(REPLICA_SET, DEPLOYMENT), (JOB, CRON_JOB)].into_iter().find(|(made, _)| kind == *made);
    let above = maker.zip(owner.name.rsplit_once('-')).map(|((_, maker), (name, _))| maker.at(namespace, name));
    [cluster.scoped(&Address::new(kind, namespace, &owner.name))].into_iter().chain(above).collect()
}

/// Whether a new object lives in a later Namespace of the same name. A terminating one takes no new objects.
fn is_of_a_successor(cluster: &Cluster, namespace: Option<Id>, id: Id) -> bool {
    let is_later = |namespace: Id| match (cluster.object(namespace).deleted, cluster.object(id).created) {
        (Some(deleted), Some(created)) => created.duration_since(deleted) > SignedDuration::from_secs(1),
        _ => cluster.object(namespace).gone,
    };
    cluster.history.is_new(id) && namespace.is_none_or(is_later)
}

/// Consent was for the object in the plan, not for another that someone has since made under its name.
fn stranger(cluster: &Cluster, named: &Named, id: Id) -> Option<String> {
    let (history, snapshot) = (cluster.history, cluster.snapshot);
    let is_first = named.listing.is_some() && snapshot.incarnations(&named.address).next() == Some(id);
    let is_in_doubt = snapshot.incarnations(&named.address).any(|old| old < id && history.unconfirmed.contains(&old));
    let expected = (is_first || (history.returns(snapshot, id) > 0 && !is_in_doubt)) && named.address.kind != NAMESPACE;
    (history.is_new(id) && !expected).then(|| format!("was made after the plan{}", by_creator(cluster, id)))
}

fn returned_too_often(cluster: &Cluster, id: Id) -> Option<String> {
    (cluster.history.returns(cluster.snapshot, id) >= 2)
        .then(|| format!("came back twice, made{}", by_creator(cluster, id)))
}

fn by_creator(cluster: &Cluster, id: Id) -> String {
    match &cluster.object(id).creator {
        Some(manager) => format!(" by the field manager {manager}"),
        None => " by an unknown manager".to_owned(),
    }
}

/// What keep markers, and other owners than its release, hold back from a manifest, with the Namespaces and CRDs that it needs.
fn kept(cluster: &Cluster) -> BTreeMap<Id, String> {
    let (snapshot, request) = (cluster.snapshot, cluster.request);
    let marker = |id: Id| {
        cluster
            .keep_marker(id)
            .filter(|_| !request.include_kept)
            .map(|it| format!("is marked {it}; --include-kept deletes it"))
    };
    let mut kept = BTreeMap::new();
    for id in request.named.iter().filter(|it| it.listing.is_some()).filter_map(|it| snapshot.at(&it.address)) {
        kept.extend(marker(id).or_else(|| disowned(cluster, id)).map(|reason| (id, reason)));
        if cluster.object(id).is(NAMESPACE) && cluster.object(id).alive() {
            let unowned =
                snapshot.contents(cluster.object(id).name()).filter(|&it| cluster.object(it).owners.is_empty());
            kept.extend(unowned.filter_map(|content| Some((content, marker(content)?))));
        }
    }
    kept.retain(|&id, _| cluster.object(id).alive());
    for id in cluster.sorted(kept.keys().copied()) {
        let object = cluster.object(id);
        let namespace = object.namespace().and_then(|name| snapshot.find(NAMESPACE, None, name));
        for holder in [namespace, snapshot.crd_of(object.kind())].into_iter().flatten() {
            if cluster.listing(holder).is_some() {
                kept.entry(holder).or_insert_with(|| format!("is needed by {}", object.address));
            }
        }
    }
    kept
}

pub(crate) const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub(crate) const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

fn disowned(cluster: &Cluster, id: Id) -> Option<String> {
    let (ours, annotations) = (cluster.request.release.as_ref()?, &cluster.object(id).annotations);
    let Some((namespace, name)) = annotations.get(RELEASE_NAMESPACE).zip(annotations.get(RELEASE_NAME)) else {
        let reason = format!("lacks {RELEASE_NAME}, so it may not be the release's own; --include-kept deletes it");
        return (!cluster.request.include_kept).then_some(reason);
    };
    (*namespace != ours.namespace || *name != ours.name)
        .then(|| format!("now belongs to the release {namespace}/{name}"))
}
