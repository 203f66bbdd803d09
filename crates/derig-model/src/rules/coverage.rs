//! What a rule protects now, and why it protects nothing. `derig rules` and the condition
//! `Matching` both ask here.

use std::collections::BTreeSet;

use super::excerpt::View;
use super::lookup::OfOneKind;
use super::table::Table;
use super::uses::Uses;
use super::{DependencyRule, Match};
use crate::names::Address;
use crate::names::kind_names::MAX_TYPOS;
use crate::names::kinds::Kinds;
use crate::objects::Object;
use crate::text::wording::some_of;

pub const KIND_NOT_INSTALLED: &str = "KindNotInstalled";

/// Why a rule protects nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The cause as one word, for a condition.
    pub reason: &'static str,
    pub message: String,
}

/// A rule, and every object of the kinds of its two sides.
pub struct Coverage<'a> {
    pub rule: &'a DependencyRule,
    pub of_user_kind: Vec<&'a Object>,
    pub of_needed_kind: Vec<&'a Object>,
}

impl<'a> Uses<'a> {
    /// The objects that this very rule keeps. Its former specs do not count.
    pub fn protected_by(&self, rule: &DependencyRule) -> impl Iterator<Item = &'a Object> {
        self.by_address.iter().filter_map(move |(address, uses)| {
            uses.iter()
                .find(|found| std::ptr::eq(found.rule, rule) && found.needed.address == *address)
                .map(|found| found.needed)
        })
    }
}

/// The objects of a rule's two kinds from which to tell why it protects nothing: of each the first
/// `most`, and any others on which the reason depends.
pub fn sample(rule: &DependencyRule, view: &View, most: usize) -> [Vec<Object>; 2] {
    let all = |side: &Match| {
        Vec::from_iter(view.tables_of(&side.kind))
            .into_iter()
            .flat_map(Table::objects)
    };
    let [mut users, mut needed] = [rule.user.as_ref(), Some(&rule.needs)]
        .map(|side| Vec::from_iter(side.into_iter().flat_map(all).take(most)));
    if let Some(side) = &rule.user {
        let mut selected = all(side).filter(|user| side.selects(user)).peekable();
        users.extend(selected.peek().cloned());
        if let Some(naming) = selected.find(|user| rule.wanted_by(user).names != Some(Vec::new())) {
            let ids = view.needs(&naming, &[rule]);
            needed.extend(ids.iter().take(most).filter_map(|id| view.get(id)));
            users.push(naming);
        }
    }
    needed.extend(all(&rule.needs).find(|object| rule.needs.selects(object)));
    [users, needed]
}

impl<'a> Coverage<'a> {
    pub fn users(&self) -> impl Iterator<Item = &'a Object> {
        let side = self.rule.user.as_ref();
        self.of_user_kind
            .iter()
            .copied()
            .filter(move |object| side.is_some_and(|side| side.selects(object)))
    }

    /// Each name that a user gives and that no matching object has, with that user.
    pub fn dangling(&self, kinds: &Kinds) -> Vec<(&'a Object, Address)> {
        let needs = &self.rule.needs;
        let is_namespaced = kinds.get(&needs.kind).is_none_or(|kind| kind.namespaced);
        let index: OfOneKind = self.of_needed_kind.iter().copied().collect();
        let mut dangling = Vec::new();
        for user in self.users() {
            let wanted = self.rule.wanted_by(user);
            let found = self.rule.needed_by(user, &index);
            let places = wanted.places().unwrap_or_default();
            let namespace = places.first().copied().flatten().filter(|_| is_namespaced);
            for name in wanted.names.iter().flatten() {
                let address = Address::new(needs.kind.clone(), namespace, name);
                if address != user.address && found.iter().all(|needed| needed.name() != name) {
                    dangling.push((user, address));
                }
            }
        }
        dangling
    }

    /// For a rule that protects nothing: the first of its parts that matches nothing.
    pub fn mismatch(&self, kinds: &Kinds) -> Mismatch {
        let (reason, message) = self.first_empty_part(kinds);
        Mismatch { reason, message }
    }

    fn first_empty_part(&self, kinds: &Kinds) -> (&'static str, String) {
        let DependencyRule { user, needs, .. } = self.rule;
        let mut sides = user.iter().chain([needs]);
        if let Some(side) = sides.find(|side| kinds.get(&side.kind).is_none()) {
            return (KIND_NOT_INSTALLED, kinds.not_installed(&side.kind));
        }
        if let Some(user) = user {
            let Some(first) = self.users().next() else {
                return ("NoUsers", selects_nothing(user, &self.of_user_kind));
            };
            if let Some(path) = &needs.name_from
                && self.users().all(|user| {
                    let names = self.rule.wanted_by(user).names;
                    names.is_some_and(|names| names.is_empty())
                })
            {
                let message = format!(
                    "{path} gives no name in any user, such as {}",
                    first.address
                );
                return ("NoReferences", message);
            }
        }
        let mut candidates = self.of_needed_kind.iter();
        if !candidates.any(|object| needs.selects(object)) && needs.name_from.is_none() {
            return ("NoObjects", selects_nothing(needs, &self.of_needed_kind));
        }
        let message = match self.dangling(kinds).first() {
            Some((user, missing)) => format!(
                "{} needs {missing}, which the rule does not find{}",
                user.address,
                similar(&missing.name, &self.of_needed_kind)
            ),
            None if user.is_none() => "what it selects is in the controller's own namespace".into(),
            None => format!(
                "no {} is where a user needs one, but for uses that would deadlock",
                needs.kind.kind
            ),
        };
        ("NoObjects", message)
    }
}

/// `there is no Secret named "a" in the namespace "b"`, and what may have been meant.
fn selects_nothing(side: &Match, of_kind: &[&Object]) -> String {
    let mut text = format!("there is no {}", side.kind.kind);
    text.extend(side.name.iter().map(|name| format!(" named {name:?}")));
    text.extend(
        side.only_namespace()
            .map(|name| format!(" in the namespace {name:?}")),
    );
    if side.selector != Default::default() {
        text += " with those labels";
    }
    let elsewhere: BTreeSet<&str> = of_kind
        .iter()
        .filter_map(|object| object.namespace())
        .filter(|name| {
            side.only_namespace()
                .is_some_and(|stated| *name != stated && is_near(name, stated))
        })
        .collect();
    match &side.name {
        Some(name) => text + &similar(name, of_kind),
        None if elsewhere.is_empty() => text,
        None => format!("{text}; there are some in {}", some_of(elsewhere)),
    }
}

fn is_near(name: &str, written: &str) -> bool {
    strsim::osa_distance(name, &written.to_lowercase()) <= MAX_TYPOS.min(written.len() / 3)
}

/// The objects of this name, or nearly so, as the end of a sentence.
fn similar(name: &str, of_kind: &[&Object]) -> String {
    let near: BTreeSet<String> = of_kind
        .iter()
        .filter(|object| is_near(object.name(), name))
        .map(|object| object.address.to_string())
        .collect();
    if near.is_empty() {
        String::new()
    } else {
        format!("; there is {}", some_of(near))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::names::GroupKind;
    use crate::names::kinds::Kind;
    use crate::rules::{API_VERSION, KIND};

    /// How many objects the rule protects, or else why none.
    fn verdict(spec: &str) -> String {
        let kind = |group, name: &str| Kind {
            id: GroupKind::new(group, name),
            versions: vec!["v1".into()],
            plural: name.to_lowercase() + "s",
            namespaced: true,
            verbs: Vec::new(),
            singular: String::new(),
            short_names: Vec::new(),
            categories: Vec::new(),
        };
        let kinds = Kinds::new([kind("", "Secret"), kind("db.io", "Database")], Vec::new());
        let object = |api_version, kind, name| {
            let document = json!({"apiVersion": api_version, "kind": kind,
                "metadata": {"namespace": "shop", "name": name},
                "spec": {"login": "signing-key", "typo": "signing-kye"}});
            Object::from_value(&document).unwrap()
        };
        let secret = object("v1", "Secret", "signing-key");
        let database = object("db.io/v1", "Database", "orders");
        let spec: Value = serde_saphyr::from_str(&format!("{{{spec}}}")).unwrap();
        let rule = json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": "a"}, "spec": spec});
        let rule = DependencyRule::from_value(&rule).unwrap();
        let uses = Uses::among([&rule], [&secret, &database], &kinds, None);
        let coverage = Coverage {
            rule: &rule,
            of_user_kind: vec![&database],
            of_needed_kind: vec![&secret],
        };
        match uses.protected_by(&rule).count() {
            0 => {
                let Mismatch { reason, message } = coverage.mismatch(&kinds);
                format!("{reason}: {message}")
            }
            count => count.to_string(),
        }
    }

    #[test]
    fn a_rule_that_protects_nothing_names_the_part_at_fault_and_what_is_near() {
        let secret = |fields: &str| format!("needs: {{group: '', kind: Secret, {fields}}}");
        let used = |user: &str, path: &str| {
            let needs = secret(&format!("nameFrom: {path}"));
            format!("user: {{group: db.io, kind: Database, {user}}}, {needs}")
        };
        let near = "; there is Secret shop/signing-key";
        for (spec, start, end) in [
            (secret("name: signing-key"), "1", "1"),
            (used("name: orders", ".spec.login"), "1", "1"),
            (secret("name: signing-kye"), "NoObjects", near),
            (secret("name: signing-key, namespace: x"), "NoObjects", near),
            (secret("namespace: shpo"), "NoObjects", "some in shop"),
            (
                secret("selector: {matchLabels: {a: b}}"),
                "NoObjects",
                "labels",
            ),
            (
                used("name: ordres", ".spec.login"),
                "NoUsers",
                "shop/orders",
            ),
            (
                used("name: orders", ".spec.logn"),
                "NoReferences",
                "shop/orders",
            ),
            (used("name: orders", ".spec.typo"), "NoObjects", near),
            (
                "needs: {group: '', kind: secret}".into(),
                KIND_NOT_INSTALLED,
                "{group: \"\", kind: Secret}?",
            ),
            (
                "needs: {group: db.com, kind: Database}".into(),
                KIND_NOT_INSTALLED,
                "{group: \"db.io\", kind: Database}?",
            ),
            (
                "needs: {group: a.io, kind: Widget}".into(),
                KIND_NOT_INSTALLED,
                "is not installed",
            ),
        ] {
            let verdict = verdict(&spec);
            assert!(
                verdict.starts_with(start) && verdict.ends_with(end),
                "{spec}: {verdict}"
            );
        }
    }
}
