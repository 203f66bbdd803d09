//! The latest finding on each object, and the sums of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::names::{Address, GroupKind};
use crate::objects::Object;
use crate::rules::excerpt::{View, includes};
use crate::rules::holds::{Mark, Marks, marks_on, missing_from};
use crate::rules::table::{Id, Key, id_of};
use crate::rules::uses::{Use, Uses};

/// How one object stands under the rules.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Finding {
    /// The names of the rules whose present spec keeps it.
    protected_by: BTreeSet<String>,
    /// The marks that its uses call for on its Namespace and CRD.
    on_containers: BTreeSet<(Address, Mark)>,
    missing: Marks,
    pub present: Marks,
    /// Those of the present marks that no use calls for.
    pub unused: Marks,
    /// It is terminating, and has a mark.
    pub is_held_up: bool,
}

/// Numbers of objects under one rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub protected: usize,
    pub marked: usize,
    pub unmarked: usize,
}

#[derive(Default)]
pub struct Findings {
    /// An object that no rule bears on has none.
    by_object: BTreeMap<Id, Rc<Finding>>,
    /// Most objects stand alike, and share one finding.
    distinct: HashSet<Rc<Finding>>,
    by_rule: HashMap<String, Counts>,
    /// For each mark on a container, how many objects in it call for that.
    by_container: HashMap<Address, BTreeMap<Mark, usize>>,
    /// The objects that lack a mark.
    pub unmarked: BTreeSet<Id>,
    /// The others that are held up, or have an unused mark.
    pub leaving: BTreeMap<Id, Rc<Finding>>,
}

impl Findings {
    pub fn counts(&self, rule: &str) -> Counts {
        self.by_rule.get(rule).copied().unwrap_or_default()
    }

    /// The marks that the object should have. `uses` need not hold those of a container's contents.
    pub fn wanted_on(&self, object: &Object, uses: &Uses) -> Marks {
        let own = uses.direct(object).map(|usage| Mark::of(usage.rule));
        let for_contents = self.by_container.get(&object.address);
        own.chain(for_contents.into_iter().flat_map(BTreeMap::keys).cloned())
            .filter(|mark| mark.suits(object))
            .collect()
    }

    /// The objects of a kind that have a finding.
    pub(super) fn keys(&self, kind: &GroupKind) -> impl Iterator<Item = &Key> {
        let from_its_first = self.by_object.range((kind.clone(), Key::default())..);
        from_its_first.map_while(move |((other, key), _)| (other == kind).then_some(key))
    }

    /// The objects of a kind that are not simply in use and marked, each with its finding.
    pub fn unsettled(&self, kind: &GroupKind) -> impl Iterator<Item = (&Id, &Finding)> {
        let ids = self.leaving.keys().chain(&self.unmarked);
        ids.filter(move |id| id.0 == *kind)
            .map(|id| (id, &*self.by_object[id]))
    }

    /// Replaces the finding at this address. Gives the containers that must now be judged.
    pub(super) fn judge(
        &mut self,
        object: Option<&Object>,
        id: Id,
        uses: &Uses,
        view: &View,
    ) -> Vec<Id> {
        let new = object.map_or_else(Finding::default, |object| self.find(object, uses, view));
        let mut containers = Vec::new();
        let old = self.by_object.remove(&id);
        self.unmarked.remove(&id);
        self.leaving.remove(&id);
        // The new one is counted first, so that a container that both keep is not judged again.
        if new != Finding::default() {
            let new = self.distinct.get(&new).cloned().unwrap_or(Rc::new(new));
            self.distinct.insert(new.clone());
            self.count(&new, 1, &mut containers);
            if !new.missing.is_empty() {
                self.unmarked.insert(id.clone());
            } else if new.is_held_up || !new.unused.is_empty() {
                self.leaving.insert(id.clone(), new.clone());
            }
            self.by_object.insert(id, new);
        }
        if let Some(old) = old {
            self.count(&old, -1, &mut containers);
            // The other copy is the set's own.
            if Rc::strong_count(&old) == 2 {
                self.distinct.remove(&old);
            }
        }
        containers
    }

    fn find(&self, object: &Object, uses: &Uses, view: &View) -> Finding {
        let wanted = self.wanted_on(object, uses);
        let present = marks_on(object);
        let on_containers = |usage: &Use| {
            let mark = Mark::of(usage.rule);
            let containers = usage.kept_containers(view.kinds).into_iter();
            containers.map(move |container| (container, mark.clone()))
        };
        Finding {
            protected_by: (uses.direct(object))
                .filter(|usage| includes(&view.current, usage.rule))
                .map(|usage| usage.rule.name.clone())
                .collect(),
            on_containers: uses.direct(object).flat_map(on_containers).collect(),
            missing: missing_from(object, &wanted),
            unused: &present - &wanted,
            is_held_up: object.terminating() && !present.is_empty(),
            present,
        }
    }

    /// Adds the finding to the sums, or takes it from them.
    fn count(&mut self, finding: &Finding, step: isize, containers: &mut Vec<Id>) {
        let add = |count: &mut usize| *count = count.strict_add_signed(step);
        let mut add_for = |rule: &str, field: fn(&mut Counts) -> &mut usize| {
            let counts = self.by_rule.entry(rule.to_owned()).or_default();
            add(field(counts));
            if *counts == Counts::default() {
                self.by_rule.remove(rule);
            }
        };
        for rule in &finding.protected_by {
            add_for(rule, |counts| &mut counts.protected);
        }
        for mark in &finding.present {
            add_for(mark.rule(), |counts| &mut counts.marked);
        }
        for mark in &finding.missing {
            add_for(mark.rule(), |counts| &mut counts.unmarked);
        }
        for (container, mark) in &finding.on_containers {
            let marks = self.by_container.entry(container.clone()).or_default();
            let before = marks.len();
            add(marks.entry(mark.clone()).or_default());
            marks.retain(|_, count| *count > 0);
            containers.extend((marks.len() != before).then(|| id_of(container)));
            if marks.is_empty() {
                self.by_container.remove(container);
            }
        }
    }
}
