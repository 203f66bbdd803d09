//! Reads that go to the server, for decisions that a cache is not good enough for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use derig_core::builtin::CRD;
use derig_core::identity::{Address, GroupKind};
use derig_core::kinds::{Kind, Kinds};
use derig_core::object::Object;
use derig_core::rules::DependencyRule;
use derig_core::snapshot::{Detail, Read};
use derig_core::uses::{Uses, lists_for};
use futures::future::join_all;

use crate::api::{Api, Error};
use crate::discovery::discover;
use crate::reads;

pub async fn get(api: &Api, kind: &Kind, address: &Address, detail: Detail) -> Result<Option<Object>, Error> {
    Ok(reads::read(api, kind, &Read::get(address, detail)).await?.objects.pop())
}

pub async fn list(api: &Api, kind: &Kind, namespace: Option<&str>, detail: Detail) -> Result<Vec<Object>, Error> {
    Ok(reads::read(api, kind, &Read::list(&kind.id, namespace, detail)).await?.objects)
}

/// The kinds of a cluster, with what it takes to tell one that is absent from one that is out of order.
#[derive(Clone, Default)]
pub struct Served {
    pub kinds: Kinds,
    /// Defined by a CRD and missing from discovery. Their objects may exist all the same.
    pub unserved: BTreeSet<GroupKind>,
}

impl Served {
    pub async fn survey(api: &Api) -> Result<Self, Error> {
        let mut kinds = discover(api).await?;
        let crds = kinds.get(&CRD.id()).cloned().ok_or_else(|| Error::Decode("it does not serve CRDs".into()))?;
        let mut defined = list(api, &crds, None, Detail::Metadata).await?;
        let is_served =
            |kinds: &Kinds, crd: &Object| kinds.iter().any(|it| it.definition().as_deref() == Some(crd.name()));
        defined.retain(|crd| !is_served(&kinds, crd));
        if !defined.is_empty() {
            kinds = discover(api).await?;
        }
        let mut unserved = BTreeSet::new();
        for crd in defined.iter().filter(|crd| !is_served(&kinds, crd)) {
            let Some(crd) = get(api, &crds, &crd.address, Detail::Full).await? else { continue };
            let text = |pointer| crd.text(pointer).unwrap_or_default();
            unserved.insert(GroupKind::new(text("/spec/group"), text("/spec/names/kind")));
        }
        Ok(Self { kinds, unserved })
    }

    /// `None` only if no object of the kind can exist.
    pub fn find(&self, id: &GroupKind) -> Result<Option<&Kind>, String> {
        match self.kinds.get(id) {
            None if self.unserved.contains(id) => Err("its CRD is not served".to_owned()),
            None if self.kinds.stale.iter().any(|api| *api.group == *id.group) => Err("its API does not answer".into()),
            found => Ok(found),
        }
    }
}

/// Some objects, and all that could be using them a moment ago.
pub struct Reading {
    objects: Vec<Object>,
    unread: BTreeMap<GroupKind, String>,
}

impl Reading {
    /// Finds the users of `subjects` under `asked`, which are some of `all` the rules in force.
    pub async fn of(
        api: &Api,
        kinds: &Kinds,
        subjects: &[Object],
        (asked, all): (&[&DependencyRule], &[&DependencyRule]),
        limit: Duration,
    ) -> Self {
        let lists: BTreeSet<Read> = subjects.iter().flat_map(|it| lists_for(it, asked, all, kinds)).collect();
        let replies = join_all(lists.iter().map(|read| tokio::time::timeout(limit, list_any(api, kinds, read)))).await;
        let mut reading = Self { objects: subjects.to_vec(), unread: BTreeMap::new() };
        // The subjects stand as given, whatever has their names by now.
        let mut known: HashSet<Address> = subjects.iter().map(|it| it.address.clone()).collect();
        let versions: HashSet<&str> = subjects.iter().map(|it| &*it.uid).collect();
        for (read, reply) in lists.into_iter().zip(replies) {
            match reply.unwrap_or_else(|_| Err("the server is too slow".to_owned())) {
                Ok(found) => found.into_iter().for_each(|object| reading.add(object, &mut known, &versions)),
                Err(problem) => drop(reading.unread.insert(read.kind, problem)),
            }
        }
        reading
    }

    fn add(&mut self, object: Object, known: &mut HashSet<Address>, subjects: &HashSet<&str>) {
        if known.insert(object.address.clone()) {
            self.objects.push(object);
        } else if subjects.contains(&*object.uid) && object.body.is_some() {
            // A subject may be a user too, and its own copy may lack the fields that say so.
            let subject = self.objects.iter_mut().find(|subject| subject.uid == object.uid);
            subject.into_iter().for_each(|subject| subject.body.clone_from(&object.body));
        }
    }

    /// Complete only for the subjects, and for the rules of which there is no [`doubt`](Self::doubt).
    pub fn uses<'a>(&'a self, rules: &[&'a DependencyRule], kinds: &Kinds, exempt: Option<&str>) -> Uses<'a> {
        Uses::among(rules.iter().copied(), &self.objects, kinds, exempt)
    }

    /// Why any use, or any cycle, may have been missed.
    pub fn gap(&self) -> Option<String> {
        self.unread.first_key_value().map(|(kind, problem)| format!("{kind} cannot be listed: {problem}"))
    }

    /// Why there may be uses under this rule that were not found.
    pub fn doubt(&self, rule: &DependencyRule) -> Option<String> {
        let mut kinds = rule.user_kind().into_iter().chain([&rule.needs.kind]);
        kinds.find_map(|kind| Some(format!("{kind} cannot be listed: {}", self.unread.get(kind)?)))
    }
}

/// A kind that is not where it was may have moved to another version, or gone.
pub async fn list_any(api: &Api, kinds: &Kinds, read: &Read) -> Result<Vec<Object>, String> {
    if let Some(kind) = kinds.get(&read.kind) {
        match list(api, kind, read.namespace.as_deref(), read.detail).await {
            Err(error) if error.code() == Some(404) => {}
            settled => return settled.map_err(|error| error.to_string()),
        }
    }
    let served = Served::survey(api).await.map_err(|error| error.to_string())?;
    let Some(kind) = served.find(&read.kind)? else { return Ok(Vec::new()) };
    list(api, kind, read.namespace.as_deref(), read.detail).await.map_err(|error| error.to_string())
}
