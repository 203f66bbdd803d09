//! What must be read to know all the uses of one object.

use std::collections::BTreeSet;

use crate::names::GroupKind;
use crate::names::builtin::{CRD, NAMESPACE};
use crate::names::kinds::Kinds;
use crate::objects::Object;
use crate::objects::snapshot::{Detail, Read};
use crate::rules::{DependencyRule, OnDelete};
use crate::traversal::reach;

/// Whether the rule could keep this object, for its own sake or for its contents'.
pub fn bears_on(rule: &DependencyRule, object: &Object, kinds: &Kinds) -> bool {
    rule.needs.selects(object) || guards_contents(rule, object, kinds)
}

/// Whether the rule could keep this Namespace or CRD for the sake of an object in it.
pub fn guards_contents(rule: &DependencyRule, container: &Object, kinds: &Kinds) -> bool {
    let Some(kind) = kinds
        .get(&rule.needs.kind)
        .filter(|_| rule.on_delete == OnDelete::Deny)
    else {
        return false;
    };
    let may_be_inside = || {
        rule.needs
            .only_namespace()
            .is_none_or(|only| only == container.name())
    };
    (container.is(CRD) && kind.definition().as_deref() == Some(container.name()))
        || (container.is(NAMESPACE)
            && kind.namespaced
            && !rule.stays_in_a_namespace(kinds)
            && may_be_inside())
}

/// The lists that hold the object's dependents under `asked`, and whatever could close a cycle
/// through it under `all`.
pub fn lists_for(
    object: &Object,
    asked: &[&DependencyRule],
    all: &[&DependencyRule],
    kinds: &Kinds,
) -> BTreeSet<Read> {
    let list = |kind: &GroupKind, namespace: Option<&str>| {
        let reads_bodies = all
            .iter()
            .any(|rule| rule.user_kind() == Some(kind) && !rule.paths().is_empty());
        let namespace = namespace.filter(|_| kinds.get(kind).is_some_and(|kind| kind.namespaced));
        Read::list(
            kind,
            namespace,
            if reads_bodies {
                Detail::Full
            } else {
                Detail::Metadata
            },
        )
    };
    let mut lists = BTreeSet::new();
    for rule in asked.iter().filter(|rule| bears_on(rule, object, kinds)) {
        let mut namespace = object.namespace();
        if guards_contents(rule, object, kinds) {
            namespace = object.is(NAMESPACE).then(|| object.name());
            lists.insert(list(
                &rule.needs.kind,
                namespace.or(rule.needs.only_namespace()),
            ));
        }
        let Some(user) = &rule.user else { continue };
        let cycle = rules_on_cycle_with(rule, all);
        let is_local = cycle
            .iter()
            .chain([rule])
            .all(|rule| rule.stays_in_a_namespace(kinds));
        let place = namespace.filter(|_| is_local);
        lists.insert(list(&user.kind, place.or(user.only_namespace())));
        lists.extend(
            cycle
                .iter()
                .filter_map(|rule| rule.user_kind())
                .map(|kind| list(kind, place)),
        );
    }
    lists
}

/// The rules that lie on a cycle of kinds with this one.
fn rules_on_cycle_with<'a>(
    rule: &DependencyRule,
    all: &[&'a DependencyRule],
) -> Vec<&'a DependencyRule> {
    let needs = |kind: &GroupKind| -> Vec<&GroupKind> {
        all.iter()
            .filter(|other| other.user_kind() == Some(kind))
            .map(|other| &other.needs.kind)
            .collect()
    };
    let leads = |from: &GroupKind, to: Option<&GroupKind>| {
        to.is_some_and(|to| from == to || reach(needs(from), needs).contains(&to))
    };
    let is_on_it = |other: &&DependencyRule| {
        leads(&rule.needs.kind, other.user_kind()) && leads(&other.needs.kind, rule.user_kind())
    };
    all.iter().copied().filter(is_on_it).collect()
}
