//! Which DependencyRules a controller enforces, and on what. The reconcilers, the webhook and the RBAC all ask here.

use derig_core::builtin::{ACCOUNT, CRD, DEPENDENCY_RULE, NAMESPACE, SECRET, VALIDATING_WEBHOOKS};
use derig_core::identity::GroupKind;
use derig_core::kinds::Kinds;
use derig_core::object::Object;
use derig_core::rules::{DependencyRule, InCluster, OnDelete};
use derig_core::snapshot::Detail;
use derig_kube::api::Api;
use derig_kube::live;

use crate::names::{DRAIN, DRAINED};

/// Why the rule could never do what it says. `home` is the controller's namespace.
pub fn flaw(rule: &DependencyRule, kinds: &Kinds, home: &str) -> Option<String> {
    let (needs, denies) = (&rule.needs, rule.on_delete == OnDelete::Deny);
    for side in rule.user.iter().chain([needs]) {
        let Some(kind) = kinds.get(&side.kind) else { continue };
        if !kind.allows("list") || !kind.allows("watch") {
            return Some(format!("{} cannot be listed and watched", side.kind));
        }
        if !kind.namespaced && side.namespace.is_some() {
            return Some(format!("{} has no namespaces, so the match selects nothing", side.kind));
        }
    }
    let is_home = needs.only_namespace().or(needs.name.as_deref().filter(|_| needs.kind == NAMESPACE)) == Some(home);
    let flaws = [
        (is_home, "the controller keeps nothing in its own namespace"),
        (needs.kind == DEPENDENCY_RULE, "deleting a rule must always be a way out"),
        (denies && *needs.kind.group == *VALIDATING_WEBHOOKS.0, "no webhook is called for this kind; use Hold"),
        (!denies && needs.kind == ACCOUNT, "a deleted ServiceAccount stops working even while it is held; use Deny"),
        (
            rule.on_delete == OnDelete::Hold && needs.kind.is_any(&[NAMESPACE, CRD]),
            "a finalizer does not keep the contents of a Namespace or CRD; use Deny",
        ),
        (
            rule.user_kind().is_some_and(|kind| *kind == SECRET) && !rule.paths().is_empty(),
            "a path can read only the metadata of a Secret",
        ),
    ];
    flaws.into_iter().find(|(found, _)| *found).map(|(_, flaw)| flaw.to_owned())
}

pub fn is_enforced(rule: &DependencyRule, kinds: &Kinds, home: &str) -> bool {
    !rule.order_only && flaw(rule, kinds, home).is_none()
}

/// The enforced rules and the invalid ones, read live.
pub async fn rules_now(api: &Api, kinds: &Kinds, home: &str) -> Result<InCluster, String> {
    let kind = kinds.get(&DEPENDENCY_RULE.id()).ok_or("DependencyRules are not served")?;
    let objects = live::list(api, kind, None, Detail::Full).await;
    let mut found = InCluster::among(&objects.map_err(|error| format!("the rules cannot be listed: {error}"))?);
    found.rules.retain(|rule| is_enforced(rule, kinds, home));
    Ok(found)
}

/// The kinds of the rule's two sides.
pub fn named_kinds(rule: &DependencyRule) -> impl Iterator<Item = &GroupKind> {
    rule.user_kind().into_iter().chain([&rule.needs.kind])
}

/// The kinds on which the rule places marks, and under `Deny` those whose deletions the webhook must see.
pub fn marked_kinds(rule: &DependencyRule, kinds: &Kinds) -> Vec<GroupKind> {
    let (needed, denies) = (&rule.needs.kind, rule.on_delete == OnDelete::Deny);
    let has_outsiders = kinds.get(needed).is_none_or(|kind| kind.namespaced) && !rule.stays_in_a_namespace(kinds);
    let containers = [(!needed.is_builtin(), CRD), (has_outsiders, NAMESPACE)];
    let guarded = containers.into_iter().filter(|(applies, _)| denies && *applies).map(|(_, kind)| kind.id());
    [needed.clone()].into_iter().chain(guarded).collect()
}

/// Whether this Namespace has been deleted, and asks to be drained.
pub fn asks_for_drain(namespace: &Object) -> bool {
    namespace.terminating() && namespace.labels.get(DRAIN).is_some_and(|value| value == "true")
}

/// Whether its sweep is to be held off.
pub fn is_draining(namespace: &Object) -> bool {
    asks_for_drain(namespace) && namespace.annotations.get(DRAINED) != Some(&namespace.uid)
}
