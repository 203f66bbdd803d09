//! Who uses what under the rules that a controller enforces. The reconciler and the webhook both
//! decide by it.

mod lists;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use self::lists::{bears_on, guards_contents, lists_for};
use super::holds::{Mark, Marks, marks_on};
use super::lookup::OfOneKind;
use super::{DependencyRule, OnDelete};
use crate::names::builtin::{CRD, FOREGROUND, NAMESPACE, PIN};
use crate::names::kinds::Kinds;
use crate::names::served_kinds::ServedKinds;
use crate::names::{Address, GroupKind};
use crate::objects::Object;
use crate::text::wording;
use crate::traversal::outside_cycles;

/// About how many characters the objects named in a message take.
const WIDTH: usize = 300;

/// What a controller enforces at one moment.
#[derive(Default)]
pub struct InForce {
    pub rules: Vec<DependencyRule>,
    /// The specs that rules had before an edit, each as a `Hold`. They keep only terminating
    /// objects that have the rule's finalizer.
    pub former: Vec<DependencyRule>,
    /// The names of the rules that cannot be read.
    pub invalid: Vec<String>,
    pub served_kinds: ServedKinds,
    /// The dependents are read in full, because the caller looks at fields that no rule names.
    pub reads_whole_dependents: bool,
}

/// One reason to keep an object.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub rule: &'a DependencyRule,
    /// `None` under a rule that protects unconditionally.
    pub user: Option<&'a Object>,
    pub needed: &'a Object,
}

impl Use<'_> {
    /// Under `Deny`, the Namespace and CRD whose deletion would take the needed object and leave its user.
    pub fn kept_containers(&self, kinds: &Kinds) -> Vec<Address> {
        if self.rule.on_delete != OnDelete::Deny || self.needed.terminating() {
            return Vec::new();
        }
        let leaves_the_dependent = |container: &Address| {
            let goes_too =
                |user: &Object| container.kind == NAMESPACE && lies_in(user, &container.name);
            self.user
                .is_none_or(|user| user.address != *container && !goes_too(user))
        };
        containers(self.needed, kinds)
            .filter(leaves_the_dependent)
            .collect()
    }
}

/// The uses that count among some objects.
#[derive(Debug, Default)]
pub struct Uses<'a> {
    /// By what they keep: the needed object, and under `Deny` its CRD and Namespace too.
    pub(super) by_address: BTreeMap<Address, Vec<Use<'a>>>,
}

impl<'a> Uses<'a> {
    /// Nothing in the namespace `exempt` is kept, so that a controller can never block its own
    /// removal.
    pub fn among(
        rules: impl IntoIterator<Item = &'a DependencyRule>,
        objects: impl IntoIterator<Item = &'a Object>,
        kinds: &Kinds,
        exempt: Option<&str>,
    ) -> Self {
        Self::with_former(rules, [], objects, kinds, exempt)
    }

    /// The same, with the uses under [`InForce::former`].
    pub fn with_former(
        rules: impl IntoIterator<Item = &'a DependencyRule>,
        former: impl IntoIterator<Item = &'a DependencyRule>,
        objects: impl IntoIterator<Item = &'a Object>,
        kinds: &Kinds,
        exempt: Option<&str>,
    ) -> Self {
        let mut by_kind: HashMap<&GroupKind, Vec<&Object>> = HashMap::new();
        for object in objects {
            by_kind.entry(object.kind()).or_default().push(object);
        }
        let counts = |found: &Use| {
            // A terminating Namespace or CRD waits for its contents, so it must not hold one of
            // them in turn.
            let waits_for_it = |user: &Object| {
                user.terminating()
                    && containers(found.needed, kinds).any(|container| container == user.address)
            };
            exempt.is_none_or(|exempt| !lies_in(found.needed, exempt))
                && !found.user.is_some_and(waits_for_it)
        };
        let is_held = |found: &Use| {
            found.needed.terminating() && marks_on(found.needed).contains(&Mark::of(found.rule))
        };
        let edge = |found: &Use<'a>| Some((&*found.user?.uid, &*found.needed.uid));
        let held = former
            .into_iter()
            .flat_map(|rule| under(rule, &by_kind))
            .filter(counts)
            .filter(is_held);
        let held = outside_cycles(held.collect(), edge);
        // Where an edit has closed a cycle, the use under the current spec is dropped, and the
        // former one stays.
        let current = rules
            .into_iter()
            .flat_map(|rule| under(rule, &by_kind))
            .filter(counts);
        let all = current
            .map(|found| (found, true))
            .chain(held.iter().map(|found| (*found, false)));
        let all = outside_cycles(all.collect(), |(found, _)| edge(found));
        let current = all
            .into_iter()
            .filter_map(|(found, is_current)| is_current.then_some(found));

        Self::index(current.chain(held), kinds)
    }

    fn index(uses: impl Iterator<Item = Use<'a>>, kinds: &Kinds) -> Self {
        let mut by_address: BTreeMap<Address, Vec<Use>> = BTreeMap::new();
        for usage in uses {
            by_address
                .entry(usage.needed.address.clone())
                .or_default()
                .push(usage);
            for container in usage.kept_containers(kinds) {
                by_address.entry(container).or_default().push(usage);
            }
        }
        Self { by_address }
    }

    /// What keeps the object at this address.
    pub fn of(&self, address: &Address) -> &[Use<'a>] {
        self.by_address.get(address).map_or(&[], Vec::as_slice)
    }

    /// What keeps the object for its own sake, and not for its contents'.
    pub fn direct(&self, object: &Object) -> impl Iterator<Item = &Use<'a>> {
        let uses = self.of(&object.address).iter();
        uses.filter(|usage| usage.needed.address == object.address)
    }

    /// The marks that these uses call for.
    pub fn marks_for(&self, object: &Object) -> Marks {
        let mut rules: Vec<&DependencyRule> = self
            .of(&object.address)
            .iter()
            .map(|usage| usage.rule)
            .collect();
        rules.dedup_by(|a, b| std::ptr::eq(*a, *b));
        rules
            .into_iter()
            .map(Mark::of)
            .filter(|mark| mark.suits(object))
            .collect()
    }

    /// Each object that is itself needed, with its uses.
    pub fn needed(&self) -> impl Iterator<Item = (&'a Object, Vec<Use<'a>>)> {
        self.by_address.iter().filter_map(|(address, uses)| {
            let direct: Vec<Use> = uses
                .iter()
                .copied()
                .filter(|usage| usage.needed.address == *address)
                .collect();
            Some((direct.first()?.needed, direct))
        })
    }
}

/// Whether it is in this namespace, or is the Namespace.
pub fn lies_in(object: &Object, namespace: &str) -> bool {
    object.namespace() == Some(namespace) || (object.is(NAMESPACE) && object.name() == namespace)
}

/// The Namespace and CRD whose deletion would take the object.
pub fn containers(object: &Object, kinds: &Kinds) -> impl Iterator<Item = Address> + use<> {
    let definition = kinds
        .get(object.kind())
        .and_then(|kind| kind.definition())
        .map(|name| CRD.at(None, &name));
    object
        .namespace()
        .map(|name| NAMESPACE.at(None, name))
        .into_iter()
        .chain(definition)
}

/// Whether a dependent only waits for its children to go. It then no longer holds what it needed,
/// which may be one of them.
pub fn has_finished(user: &Object) -> bool {
    let mut pending = user
        .pending_finalizers()
        .map(|finalizer| finalizer.name.as_str())
        .peekable();
    user.terminating()
        && pending.peek().is_some()
        && pending.all(|name| name == FOREGROUND || name == PIN)
}

fn under<'a>(
    rule: &'a DependencyRule,
    by_kind: &HashMap<&GroupKind, Vec<&'a Object>>,
) -> Vec<Use<'a>> {
    let of_kind = |kind| by_kind.get(kind).into_iter().flatten().copied();
    let selected = of_kind(&rule.needs.kind).filter(|object| rule.needs.selects(object));
    let Some(users) = &rule.user else {
        return selected
            .map(|needed| Use {
                rule,
                user: None,
                needed,
            })
            .collect();
    };

    let index: OfOneKind = selected.collect();
    let mut uses = Vec::new();
    for user in of_kind(&users.kind).filter(|user| users.selects(user) && !has_finished(user)) {
        uses.extend(rule.needed_by(user, &index).into_iter().map(|needed| Use {
            rule,
            user: Some(user),
            needed,
        }));
    }
    uses
}

/// `Database shop/a, Database shop/b and 3 more`.
pub fn some_of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    let addresses: BTreeSet<&Address> = objects.into_iter().map(|object| &object.address).collect();
    wording::within(WIDTH, addresses.iter().map(ToString::to_string))
}

/// Why these uses keep the object at `address`, as a sentence about it for each rule.
pub fn explain(address: &Address, uses: &[Use]) -> String {
    let mut by_rule: BTreeMap<&str, Vec<Use>> = BTreeMap::new();
    for usage in uses {
        by_rule.entry(&usage.rule.name).or_default().push(*usage);
    }
    let sentence = |(name, uses): (&str, Vec<Use>)| {
        let inside = some_of(
            uses.iter()
                .map(|usage| usage.needed)
                .filter(|needed| needed.address != *address),
        );
        let subject = if inside.is_empty() {
            format!("{address} is")
        } else {
            format!("{address} would take {inside},")
        };
        let users = some_of(uses.iter().filter_map(|usage| usage.user));
        let state = if users.is_empty() {
            "protected".to_owned()
        } else {
            format!("in use by {users}")
        };
        let reason = uses[0]
            .rule
            .reason
            .as_ref()
            .map(|reason| format!(": {}", reason.trim_end_matches('.')));
        format!(
            "{subject} {state} (DependencyRule {name}{})",
            reason.unwrap_or_default()
        )
    };
    by_rule
        .into_iter()
        .map(sentence)
        .collect::<Vec<_>>()
        .join("; ")
}
