//! Unpacking from tables just the objects that decide the uses of a few, so that the work does not
//! grow with the tables.

use std::collections::{BTreeMap, BTreeSet};

use super::DependencyRule;
use super::table::{Id, Key, Reference, Table, Target, id_of};
use super::uses::{Uses, has_finished};
use crate::names::GroupKind;
use crate::names::builtin::{CRD, NAMESPACE};
use crate::names::kinds::Kinds;
use crate::objects::Object;
use crate::traversal::outside_cycles;

/// As a limit on the users that are unpacked.
pub const ALL: usize = usize::MAX;

/// Rules, and the tables that hold the objects of their kinds.
pub struct View<'a> {
    pub current: Vec<&'a DependencyRule>,
    /// As in [`InForce::former`](super::uses::InForce::former).
    pub former: Vec<&'a DependencyRule>,
    pub tables: Vec<&'a Table>,
    pub kinds: &'a Kinds,
    /// The namespace in which nothing is kept.
    pub exempt: Option<&'a str>,
    /// The rules that lie on a cycle of kinds. Only their uses can lie on a cycle of objects.
    pub(super) on_cycles: Vec<&'a DependencyRule>,
}

impl<'a> View<'a> {
    pub fn new(
        current: impl IntoIterator<Item = &'a DependencyRule>,
        former: impl IntoIterator<Item = &'a DependencyRule>,
        tables: impl IntoIterator<Item = &'a Table>,
        kinds: &'a Kinds,
        exempt: Option<&'a str>,
    ) -> Self {
        let current = Vec::from_iter(current);
        let former = Vec::from_iter(former);
        let mut on_cycles = [&current[..], &former[..]].concat();
        let edge = |&rule: &&'a DependencyRule| Some((rule.user_kind()?, &rule.needs.kind));
        let outside = outside_cycles(on_cycles.clone(), edge);
        on_cycles.retain(|rule| !includes(&outside, rule));
        Self {
            current,
            former,
            tables: Vec::from_iter(tables),
            kinds,
            exempt,
            on_cycles,
        }
    }

    pub fn rules(&self) -> impl Iterator<Item = &'a DependencyRule> {
        self.current.iter().chain(&self.former).copied()
    }

    pub fn is_on_a_cycle(&self, rule: &DependencyRule) -> bool {
        includes(&self.on_cycles, rule)
    }

    pub fn tables_of(&self, kind: &GroupKind) -> impl Iterator<Item = &'a Table> {
        let tables = self.tables.iter().copied();
        tables.filter(move |table| table.kind() == kind)
    }

    pub fn get(&self, (kind, key): &Id) -> Option<Object> {
        self.tables_of(kind).find_map(|table| table.get(key))
    }

    /// The objects that the target stands for. If it gives an address, that counts even with no object there.
    pub fn ids(&self, target: &Target) -> Vec<Id> {
        let id = |key| (target.kind.clone(), key);
        match (target.namespace.as_deref(), target.name.as_deref()) {
            (Some(namespace), Some(name)) => vec![id(Key::new(namespace, name))],
            (namespace, name) => (self.tables_of(&target.kind))
                .flat_map(|table| table.keys(namespace, name).cloned().map(id))
                .collect(),
        }
    }

    /// A superset of what the object needs under these rules.
    pub fn needs(&self, user: &Object, rules: &[&DependencyRule]) -> Vec<Id> {
        (rules.iter())
            .filter(|rule| rule.user_kind() == Some(user.kind()))
            .filter_map(|rule| Reference::of(rule, self.kinds))
            .flat_map(|reference| reference.targets(user))
            .flat_map(|target| self.ids(&target))
            .collect()
    }
}

pub(super) fn includes(rules: &[&DependencyRule], rule: &DependencyRule) -> bool {
    rules.iter().any(|other| std::ptr::eq(*other, rule))
}

/// Whether the object holds the other under the rule, unless that closes a cycle.
pub fn is_user(rule: &DependencyRule, user: &Object, needed: &Object) -> bool {
    rule.user.as_ref().is_some_and(|side| side.selects(user))
        && !has_finished(user)
        && rule.wanted_by(user).accepts(needed)
}

/// Some unpacked objects.
#[derive(Default)]
pub struct Excerpt {
    /// Boxed, since a map's nodes are often half empty.
    objects: BTreeMap<Id, Box<Object>>,
    /// The objects of which everything is here that they lead to under the rules on cycles.
    pub(super) followed: BTreeSet<Id>,
}

impl Excerpt {
    /// Takes the object as given, whatever the tables have at its address.
    pub fn insert(&mut self, object: Object) -> Id {
        let id = id_of(&object.address);
        self.objects.insert(id.clone(), Box::new(object));
        id
    }

    pub fn get(&self, id: &Id) -> Option<&Object> {
        self.objects.get(id).map(Box::as_ref)
    }

    /// Adds the other's objects, where this has none at the address.
    pub fn absorb(&mut self, other: Self) {
        for (id, object) in other.objects {
            self.objects.entry(id).or_insert(object);
        }
    }

    /// Adds the object, and whatever could close a cycle through it.
    pub fn add(&mut self, view: &View, id: &Id) {
        let mut next = vec![id.clone()];
        while let Some(id) = next.pop() {
            if !self.objects.contains_key(&id) {
                let found = view.get(&id);
                self.objects
                    .extend(found.map(|object| (id.clone(), Box::new(object))));
            }
            let may_be_on_one = |rule: &&DependencyRule| rule.needs.kind == id.0;
            if let Some(object) = self.objects.get(&id)
                && view.on_cycles.iter().any(may_be_on_one)
                && self.followed.insert(id)
            {
                next.extend(view.needs(object, &view.on_cycles));
            }
        }
    }

    /// Adds the object, and what it needs.
    pub fn add_with_needs(&mut self, view: &View, id: &Id) {
        self.add(view, id);
        let rules = Vec::from_iter(view.rules());
        let needs = self.get(id).map(|user| view.needs(user, &rules));
        for needed in needs.iter().flatten() {
            self.add(view, needed);
        }
    }

    /// Adds the object, and under each rule up to `most` users from its own namespace and as many
    /// from others. One of each decides the marks on the object and on its containers.
    pub fn add_with_users(&mut self, view: &View, id: &Id, most: usize) {
        self.add(view, id);
        let Some(needed) = self.get(id) else { return };
        let rules = view.rules().filter(|rule| rule.needs.selects(needed));
        let users: Vec<_> = rules
            .flat_map(|rule| self.users(view, rule, needed, most))
            .collect();
        for (id, unpacked) in users {
            if let Some(user) = unpacked {
                self.objects.entry(id.clone()).or_insert(user);
            }
            // A cascade orders the users among themselves.
            if most == ALL {
                self.add(view, &id);
            }
        }
    }

    /// Each comes with its object, unless that is here already.
    fn users(
        &self,
        view: &View,
        rule: &DependencyRule,
        needed: &Object,
        most: usize,
    ) -> Vec<(Id, Option<Box<Object>>)> {
        let Some(kind) = rule.user_kind() else {
            return Vec::new();
        };
        // Such a user may not count, if the object is inside it.
        let most = if kind.is_any(&[NAMESPACE, CRD]) {
            ALL
        } else {
            most
        };
        let is_local = rule.stays_in_a_namespace(view.kinds);
        let namespace = needed.namespace().unwrap_or_default();
        let mut users = Vec::new();
        let (mut inside, mut outside) = (0, 0);
        for table in view.tables_of(kind) {
            for key in table.candidates(rule, needed) {
                if inside >= most && (is_local || outside >= most) {
                    break;
                }
                let found = if key.namespace() == namespace {
                    &mut inside
                } else {
                    &mut outside
                };
                let id = (kind.clone(), key.clone());
                // A followed user is here already, and may be on a cycle. No other can be.
                if *found >= most || self.followed.contains(&id) {
                    continue;
                }
                let known = self.get(&id);
                let unpacked = known.map_or_else(|| table.get(key).map(Box::new), |_| None);
                let user = known.or(unpacked.as_deref());
                if user.is_some_and(|user| is_user(rule, user, needed)) {
                    *found += 1;
                    users.push((id, unpacked));
                }
            }
        }
        users
    }

    /// Complete only for the objects that were added with their users.
    pub fn uses<'a>(&'a self, view: &View<'a>) -> Uses<'a> {
        Uses::with_former(
            view.current.iter().copied(),
            view.former.iter().copied(),
            self.objects.values().map(Box::as_ref),
            view.kinds,
            view.exempt,
        )
    }
}
