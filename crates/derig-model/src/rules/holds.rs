//! The finalizers and labels by which a rule keeps an object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::{DependencyRule, OnDelete};
use crate::names::builtin::{HOLD, holder};
use crate::objects::Object;

/// Between the domain and the dependent's UID, in the finalizer of the library's `Hold`.
pub const HELD_BY: &str = "/held-by-";
/// With a rule's name after it, the label of `Deny`.
pub const DENY: &str = "deny.derig.dev/";
/// Set beside any label of `Deny`. The webhook fails closed for it.
pub const IN_USE: &str = "derig.dev/in-use";

/// One rule's mark on one object. Each rule has its own, so that it can let go without knowing
/// about the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    Hold(String),
    Deny(String),
}

pub type Marks = BTreeSet<Mark>;

impl Mark {
    pub fn of(rule: &DependencyRule) -> Self {
        match rule.on_delete {
            OnDelete::Hold | OnDelete::Cascade => Self::Hold(rule.name.clone()),
            OnDelete::Deny => Self::Deny(rule.name.clone()),
        }
    }

    pub fn rule(&self) -> &str {
        let (Self::Hold(rule) | Self::Deny(rule)) = self;
        rule
    }

    pub fn denies(&self) -> bool {
        matches!(self, Self::Deny(_))
    }

    /// A terminating object gets no `Deny` label, since its DELETE has already been accepted.
    pub fn suits(&self, object: &Object) -> bool {
        !self.denies() || !object.terminating()
    }
}

pub fn marks_on(object: &Object) -> Marks {
    let holds = object
        .pending_finalizers()
        .filter_map(|finalizer| holder(&finalizer.name))
        .map(|rule| Mark::Hold(rule.into()));
    let denials = object
        .labels
        .keys()
        .filter_map(|key| key.strip_prefix(DENY))
        .map(|rule| Mark::Deny(rule.into()));
    holds.chain(denials).collect()
}

/// Those of the wanted marks that the object lacks, and can still take.
pub fn missing_from(object: &Object, wanted: &Marks) -> Marks {
    let present = marks_on(object);
    let is_placed = |mark: &Mark| {
        present.contains(mark) && (!mark.denies() || object.labels.contains_key(IN_USE))
    };
    let missing = wanted.iter().filter(|mark| !is_placed(mark));
    missing.filter(|_| object.alive()).cloned().collect()
}

/// The fields of `metadata` in a merge patch that leaves the object with just these marks. `None`
/// if it has them.
pub fn patch(object: &Object, wanted: &Marks) -> Option<Map<String, Value>> {
    let present = marks_on(object);
    let mut labels = BTreeMap::new();
    let mut metadata = Map::new();
    for mark in present.symmetric_difference(wanted) {
        match mark {
            Mark::Deny(rule) => {
                _ = labels.insert(
                    format!("{DENY}{rule}"),
                    wanted.contains(mark).then_some("true"),
                )
            }
            Mark::Hold(_) => {
                _ = metadata.insert("finalizers".to_owned(), finalizers(object, wanted))
            }
        }
    }
    let in_use = wanted.iter().any(Mark::denies).then_some("true");
    if object.labels.get(IN_USE).map(String::as_str) != in_use {
        labels.insert(IN_USE.to_owned(), in_use);
    }
    if !labels.is_empty() {
        metadata.insert("labels".to_owned(), json!(labels));
    }
    (!metadata.is_empty()).then_some(metadata)
}

/// The same for a patch that removes the chosen marks.
pub fn without(object: &Object, goes: impl Fn(&Mark) -> bool) -> Option<Map<String, Value>> {
    patch(
        object,
        &marks_on(object)
            .into_iter()
            .filter(|mark| !goes(mark))
            .collect(),
    )
}

/// Whether a label with this key is a mark.
pub fn is_label(key: &str) -> bool {
    key == IN_USE || key.starts_with(DENY)
}

fn finalizers(object: &Object, wanted: &Marks) -> Value {
    let others = object
        .pending_finalizers()
        .map(|finalizer| finalizer.name.clone())
        .filter(|name| holder(name).is_none());
    let holds = wanted
        .iter()
        .filter(|mark| !mark.denies())
        .map(|mark| format!("{HOLD}{}", mark.rule()));
    others.chain(holds).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(finalizers: Value, labels: Value) -> Object {
        let metadata = json!({"name": "login", "finalizers": finalizers, "labels": labels});
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))
            .unwrap()
    }

    #[test]
    fn a_patch_touches_only_derigs_own_marks() {
        let object = secret(
            json!(["hold.derig.dev/old", "acme.io/wipe"]),
            json!({"tier": "web"}),
        );
        let patch = patch(
            &object,
            &[Mark::Hold("new".into()), Mark::Deny("guard".into())].into(),
        );
        let labels = json!({"deny.derig.dev/guard": "true", "derig.dev/in-use": "true"});
        assert_eq!(
            json!(patch),
            json!({"finalizers": ["acme.io/wipe", "hold.derig.dev/new"], "labels": labels})
        );
    }

    #[test]
    fn the_shared_label_goes_with_the_last_denial() {
        let object = secret(
            json!([]),
            json!({"deny.derig.dev/a": "true", "deny.derig.dev/b": "true", IN_USE: "true"}),
        );
        assert_eq!(patch(&object, &marks_on(&object)), None);
        let one_left = patch(&object, &[Mark::Deny("a".into())].into());
        assert_eq!(
            json!(one_left),
            json!({"labels": {"deny.derig.dev/b": null}})
        );
        assert_eq!(
            json!(patch(&object, &Marks::new()))["labels"].get(IN_USE),
            Some(&Value::Null)
        );
    }
}
