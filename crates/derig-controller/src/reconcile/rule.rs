//! A DependencyRule as one pass sees it: what it says, what it said before, and what its status records.

use std::collections::BTreeSet;

use derig_model::names::GroupKind;
use derig_model::names::served_kinds::ServedKinds;
use derig_model::objects::Object;
use derig_model::rules::{DependencyRule, Invalid};
use serde_json::Value;

use super::Context;
use super::pass::Pass;
use crate::names::RULE_FINALIZER;
use crate::rules::enforcement::{flaw, former_specs, history_of, holds, named_kinds};
use crate::rules::history::History;
use crate::rules::status::Status;

/// A rule in the cluster, whatever its state.
pub struct Rule {
    pub object: Object,
    pub parsed: Result<DependencyRule, Invalid>,
    pub flaw: Option<String>,
    /// The kinds in its `status.markedKinds`.
    pub recorded: BTreeSet<GroupKind>,
    /// Its earlier specs, each as it was written and as a rule.
    pub former: Vec<(Value, DependencyRule)>,
    pub served_kinds: ServedKinds,
    /// Its history, with its present spec and kinds added.
    pub history: History,
    pub is_history_stored: bool,
}

impl Rule {
    pub fn new(object: &Object, context: &Context) -> Self {
        let parsed = DependencyRule::from_object(object);
        let status = Status::of(object);
        let present = parsed.as_ref().ok();
        let flaw = present.and_then(|rule| flaw(rule, context.kinds(), context.own_namespace()));
        let holding = present.filter(|rule| flaw.is_none() && !rule.order_only && holds(rule));
        let earlier = history_of(object, present, holding.is_some());
        let former = former_specs(object, &earlier, holding.is_some());

        let specs = present
            .into_iter()
            .chain(former.iter().map(|(_, rule)| rule));
        let named: BTreeSet<&GroupKind> = specs.flat_map(named_kinds).collect();
        let mut served_kinds = earlier.served_kinds();
        served_kinds.retain(|kind| present.is_none() || named.contains(kind));
        for kind in named.iter() {
            context.served.observe(kind, &mut served_kinds);
        }

        let mut held_under = earlier.held_under;
        let spec = object.field("/spec");
        let can_hold = holding
            .is_some_and(|rule| named_kinds(rule).all(|kind| context.kinds().get(kind).is_some()));
        if can_hold && !held_under.contains(spec) {
            held_under.push(spec.clone());
        }
        let history = History::new(held_under, &served_kinds);
        let is_history_stored = status.history.as_ref() == Some(&history);
        let recorded = status.marked_kinds();
        Self {
            object: object.clone(),
            parsed,
            flaw,
            recorded,
            former,
            served_kinds,
            history,
            is_history_stored,
        }
    }

    pub fn enforced(&self) -> Option<&DependencyRule> {
        self.parsed
            .as_ref()
            .ok()
            .filter(|rule| self.object.alive() && self.flaw.is_none() && !rule.order_only)
    }

    /// The rule, if it is enforced and the cache holds every object of its kinds.
    pub fn active(&self, pass: &Pass) -> Option<&DependencyRule> {
        self.enforced()
            .filter(|enforced| named_kinds(enforced).all(|kind| self.is_cached(kind, pass)))
    }

    /// Whether the rule is enforced, and lacks at most the lists that are under way.
    pub fn is_cached_or_listing(&self, pass: &Pass) -> bool {
        self.enforced().is_some_and(|enforced| {
            named_kinds(enforced)
                .all(|kind| self.is_cached(kind, pass) || pass.cache.is_listing(kind))
        })
    }

    /// Whether the cache holds every object of one of the rule's kinds. A kind that is gone has none.
    pub fn is_cached(&self, kind: &GroupKind, pass: &Pass) -> bool {
        pass.cache.is_current(kind) || self.is_gone(kind, pass.context)
    }

    /// Whether no object of one of the rule's kinds can exist.
    pub fn is_gone(&self, kind: &GroupKind, context: &Context) -> bool {
        matches!(context.served.find(kind, &self.served_kinds), Ok(None))
    }

    pub fn former_rules(&self) -> impl Iterator<Item = &DependencyRule> {
        self.former.iter().map(|(_, rule)| rule)
    }

    /// Its present spec if that is enforced, and its earlier ones.
    pub fn specs(&self) -> impl Iterator<Item = &DependencyRule> {
        self.enforced().into_iter().chain(self.former_rules())
    }

    /// Whether a mark may be placed on this kind. The rule's finalizer and status must be stored
    /// first, so that the mark can be found and removed after a crash or the rule's deletion.
    pub fn may_mark(&self, kind: &GroupKind) -> bool {
        self.object.has_finalizer(RULE_FINALIZER)
            && self.recorded.contains(kind)
            && self.is_history_stored
    }
}
