//! The objects of one kind in a few hundred bytes each, to be found by name or by what they need.

mod layout;
mod packed;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::iter::successors;
use std::ops::Bound;
use std::sync::Arc;

pub(super) use self::layout::Reference;
pub use self::layout::{Layout, Target};
use self::packed::{Fields, unpack};
use super::DependencyRule;
use crate::names::kinds::Kind;
use crate::names::{Address, GroupKind};
use crate::objects::Object;

/// `NAMESPACE/NAME`, so that the keys of one namespace lie together.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

/// An address whose copies share their text.
pub type Id = (GroupKind, Key);

pub fn id_of(address: &Address) -> Id {
    let namespace = address.namespace.as_deref().unwrap_or_default();
    (address.kind.clone(), Key::new(namespace, &address.name))
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self(format!("{namespace}/{name}").into())
    }

    /// Empty at cluster scope.
    pub fn namespace(&self) -> &str {
        self.parts().0
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Table {
    kind: GroupKind,
    api_version: Arc<str>,
    layout: Layout,
    fields: Fields,
    objects: BTreeMap<Key, Box<[u8]>>,
    /// Each user, after the hash of each of its targets. A collision only adds a candidate.
    users: BTreeSet<(u64, Key)>,
    hasher: RandomState,
}

type Keys<'a> = Box<dyn Iterator<Item = &'a Key> + 'a>;

impl Table {
    pub fn new(kind: &Kind, layout: Layout) -> Self {
        Self {
            kind: kind.id.clone(),
            api_version: kind.api_version().into(),
            fields: Fields::of(&layout),
            layout,
            objects: BTreeMap::new(),
            users: BTreeSet::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn kind(&self) -> &GroupKind {
        &self.kind
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// Adds or replaces the object. Gives the objects whose uses may have changed with it.
    pub fn insert(&mut self, object: &Object) -> Vec<Target> {
        let (_, key) = id_of(&object.address);
        let packed = self.fields.pack(object);
        let is_as_before = self.get(&key).is_some_and(|mut old| {
            old.resource_version.clone_from(&object.resource_version);
            self.fields.pack(&old) == packed
        });
        let mut affected = Vec::new();
        if !is_as_before {
            affected = self.remove(object);
            for (hash, target) in self.targets(object) {
                self.users.insert((hash, key.clone()));
                affected.push(target);
            }
        }
        self.objects.insert(key, packed);
        affected
    }

    /// Removes whatever has the object's address. Gives the same as [`insert`](Self::insert).
    pub fn remove(&mut self, object: &Object) -> Vec<Target> {
        let (_, key) = id_of(&object.address);
        let mut affected = vec![Target::of(object)];
        if let Some(old) = self.get(&key) {
            for (hash, target) in self.targets(&old) {
                self.users.remove(&(hash, key.clone()));
                affected.push(target);
            }
            self.objects.remove(&key);
        }
        affected
    }

    fn targets(&self, user: &Object) -> Vec<(u64, Target)> {
        let mut targets = Vec::new();
        for (position, reference) in self.layout.references.iter().enumerate() {
            targets.extend(reference.targets(user).into_iter().map(|target| {
                let hash = self.hash(
                    position,
                    target.namespace.as_deref(),
                    target.name.as_deref(),
                );
                (hash, target)
            }));
        }
        targets
    }

    fn hash(&self, reference: usize, namespace: Option<&str>, name: Option<&str>) -> u64 {
        self.hasher.hash_one((reference, namespace, name))
    }

    /// The object, with only the fields that the layout keeps.
    pub fn get(&self, key: &Key) -> Option<Object> {
        let (namespace, name) = key.parts();
        let packed = self.objects.get(key)?;
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        let address = Address::new(self.kind.clone(), namespace, name);
        Some(unpack(packed, address, self.api_version.clone()))
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.objects.keys().filter_map(|key| self.get(key))
    }

    /// The objects in this namespace and of this name. `None` stands for any.
    pub fn keys<'a>(&'a self, namespace: Option<&str>, name: Option<&str>) -> Keys<'a> {
        let from = move |start: Bound<Key>| self.objects.range((start, Bound::Unbounded));
        let exact = move |namespace: &str, name: &str| {
            Some(self.objects.get_key_value(&Key::new(namespace, name))?.0)
        };
        match (namespace.map(str::to_owned), name.map(str::to_owned)) {
            (None, None) => Box::new(self.objects.keys()),
            (Some(namespace), Some(name)) => Box::new(exact(&namespace, &name).into_iter()),
            (Some(namespace), None) => Box::new(
                from(Bound::Included(Key::new(&namespace, "")))
                    .map(|(key, _)| key)
                    .take_while(move |key| key.namespace() == namespace),
            ),
            (None, Some(name)) => {
                let firsts = successors(self.objects.keys().next(), move |key| {
                    // `0` is the character after `/`.
                    let beyond = Key(format!("{}0", key.namespace()).into());
                    Some(from(Bound::Included(beyond)).next()?.0)
                });
                Box::new(firsts.filter_map(move |first| exact(first.namespace(), &name)))
            }
        }
    }

    /// A superset of the objects that need this one under the rule.
    pub fn candidates<'a>(&'a self, rule: &DependencyRule, needed: &Object) -> Keys<'a> {
        let is_the_rules = |reference: &Reference| {
            Some(&reference.user) == rule.user.as_ref()
                && reference.needs == rule.needs
                && reference.is_namespaced == needed.namespace().is_some()
        };
        let Some(position) = self.layout.references.iter().position(is_the_rules) else {
            return self.keys(None, None);
        };
        let hashes = [Some(needed.namespace().unwrap_or_default()), None].map(|namespace| {
            [Some(needed.name()), None].map(|name| self.hash(position, namespace, name))
        });
        Box::new(hashes.into_iter().flatten().flat_map(|hash| {
            let from_its_first = self.users.range((hash, Key::default())..);
            from_its_first.map_while(move |(other, key)| (*other == hash).then_some(key))
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::names::kinds::Kinds;
    use crate::objects::jsonpath::{JsonPath, Subject};

    /// A Host as it comes back from a table for a rule with this `nameFrom`, and as it went in.
    fn round_trip(path: &str) -> (Object, Object) {
        let kind = json!({"group": "a.io", "kind": "Host", "versions": ["v1"], "plural": "hosts", "namespaced": true, "verbs": []});
        let kind: Kind = serde_json::from_value(kind).unwrap();
        let spec = json!({"user": {"group": "a.io", "kind": "Host"}, "needs": {"group": "", "kind": "Secret", "nameFrom": path}});
        let rule = DependencyRule::former("logins", &spec).unwrap();
        let host = Object::from_value(&json!({
            "apiVersion": "a.io/v1", "kind": "Host",
            "metadata": {
                "namespace": "rack", "name": "a", "labels": {"a.b/c": "label"}, "annotations": {"a.b/c": "note", "d": "e"},
                "ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": "1"}],
            },
            "spec": {"login": "root", "a.b": {"c": 7}, "it's": "quoted", "disks": [{"key": "left", "on": true}, {"key": "right"}]},
            "status": {"power": "on"},
        }))
        .unwrap();
        let mut table = Table::new(&kind, Layout::of(&kind.id, [&rule], &Kinds::default()));
        table.insert(&host);
        (table.get(&Key::new("rack", "a")).unwrap(), host)
    }

    #[test]
    fn every_path_reads_the_same_in_a_packed_object() {
        for path in [
            ".spec.login",
            ".spec['a.b'].c",
            r#".spec["it's"]"#,
            ".spec.disks[*].key",
            ".spec.disks[?(@.on==true)].key",
            ".spec..key",
            ".spec.*",
            ".kind",
            ".apiVersion",
            ".metadata.name",
            ".metadata.labels.*",
            ".metadata.annotations['a.b/c']",
            ".metadata.annotations.*",
            ".metadata.ownerReferences[*].name",
            ".metadata..name",
        ] {
            let (packed, whole) = round_trip(path);
            let path = JsonPath::parse(path).unwrap();
            assert!(!whole.texts_at(&path).is_empty(), "{path}");
            assert_eq!(packed.texts_at(&path), whole.texts_at(&path), "{path}");
        }
    }

    #[test]
    fn what_no_rule_reads_is_left_out() {
        let (packed, _) = round_trip(".spec.login");
        assert_eq!(packed.body, Some(json!({"spec": {"login": "root"}})));
        assert!(packed.annotations.is_empty() && packed.owners.is_empty());
    }
}
