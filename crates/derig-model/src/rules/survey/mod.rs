//! How the marks on every object compare with the rules, kept current by judging only what a change
//! can affect.

mod findings;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::iter::from_fn;

pub use self::findings::{Counts, Finding, Findings};
use super::excerpt::{Excerpt, View, includes};
use super::holds::Mark;
use super::table::{Id, Key, Reference, Target};
use super::{DependencyRule, Match};
use crate::names::GroupKind;
use crate::names::kinds::Kind;

/// What has happened to the tables since the survey was last told.
#[derive(Default)]
pub struct Changes {
    pub affected: BTreeSet<Target>,
    /// The kinds whose tables were filled anew or dropped.
    pub replaced: BTreeSet<GroupKind>,
}

/// All besides objects that the findings on one kind depend on.
#[derive(PartialEq)]
struct Basis {
    kind: Option<Kind>,
    /// Each rule's mark, whether it is current, and its sides.
    rules: Vec<(Mark, bool, Match, Option<Reference>)>,
}

impl Basis {
    fn of(kind: &GroupKind, view: &View) -> Self {
        let needs_it = |rule: &DependencyRule| rule.needs.kind == *kind;
        let is_on_a_cycle = view.on_cycles.iter().any(|rule| needs_it(rule));
        let rules = (view.rules())
            .filter(|rule| needs_it(rule) || (is_on_a_cycle && view.is_on_a_cycle(rule)))
            .map(|rule| {
                let is_current = includes(&view.current, rule);
                let reference = Reference::of(rule, view.kinds);
                (Mark::of(rule), is_current, rule.needs.clone(), reference)
            });
        Self {
            kind: view.kinds.get(kind).cloned(),
            rules: rules.collect(),
        }
    }

    fn user_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        let references = self.rules.iter().filter_map(|(.., sides)| sides.as_ref());
        references.map(|reference| &reference.user.kind)
    }
}

#[derive(Default)]
pub struct Survey {
    pub findings: Findings,
    bases: BTreeMap<GroupKind, Basis>,
    /// What a change to an object may have affected.
    affected: BTreeSet<Id>,
    /// What is left of each kind that is being judged as a whole.
    unjudged: BTreeMap<GroupKind, Vec<Key>>,
}

impl Survey {
    /// Takes in the changes, and judges about `most` objects that they affect and as many others.
    pub fn advance(&mut self, view: &View, changes: Changes, most: usize) {
        self.renew_bases(view, &changes.replaced);
        let affected = changes.affected.iter().flat_map(|target| view.ids(target));
        self.affected.extend(affected);

        let mut excerpt = Excerpt::default();
        let mut due: BTreeSet<Id> = from_fn(|| self.affected.pop_first()).take(most).collect();
        for id in &due {
            excerpt.add(view, id);
        }
        // A change may have closed or broken a cycle through any of these.
        due.extend(excerpt.followed.iter().cloned());
        due.extend(from_fn(|| self.next_unjudged()).take(most));
        while !due.is_empty() {
            for id in &due {
                excerpt.add_with_users(view, id, 1);
            }
            let uses = excerpt.uses(view);
            let containers = due
                .into_iter()
                .flat_map(|id| self.findings.judge(excerpt.get(&id), id, &uses, view));
            due = containers.collect();
        }
    }

    fn renew_bases(&mut self, view: &View, replaced: &BTreeSet<GroupKind>) {
        let earlier = std::mem::take(&mut self.bases);
        let present = view.tables.iter().map(|table| table.kind());
        let kinds: BTreeSet<&GroupKind> = present.chain(earlier.keys()).collect();
        for kind in kinds {
            let basis = Basis::of(kind, view);
            let table = view.tables_of(kind).next();
            let is_stale = earlier.get(kind) != Some(&basis)
                || replaced.contains(kind)
                || basis.user_kinds().any(|kind| replaced.contains(kind));
            if is_stale {
                let listed = table.into_iter().flat_map(|table| table.keys(None, None));
                let mut keys: Vec<Key> = listed.chain(self.findings.keys(kind)).cloned().collect();
                keys.sort();
                keys.dedup();
                self.unjudged.insert(kind.clone(), keys);
            }
            self.bases.extend(table.map(|_| (kind.clone(), basis)));
        }
        self.unjudged.retain(|_, keys| !keys.is_empty());
    }

    /// A small kind goes first, so that its rules do not wait for a large one's.
    fn next_unjudged(&mut self) -> Option<Id> {
        let (kind, keys) = self
            .unjudged
            .iter_mut()
            .min_by_key(|(_, keys)| keys.len())?;
        let id = (kind.clone(), keys.pop()?);
        if keys.is_empty() {
            self.unjudged.remove(&id.0);
        }
        Some(id)
    }

    /// Whether every object of the kind has been judged under the present rules.
    pub fn covers(&self, kind: &GroupKind) -> bool {
        !self.unjudged.contains_key(kind)
    }

    /// Whether some change has yet to be judged.
    pub fn lags(&self) -> bool {
        !self.affected.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.lags() || !self.unjudged.is_empty()
    }
}
