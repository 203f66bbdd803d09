//! What a webhook's answer to a dry run means for the order: it denies for now, denies for good, or
//! does not answer.

use std::collections::{BTreeMap, HashMap, HashSet};

use derig_model::names::builtin::{NAMESPACE, SERVICE};
use derig_model::objects::denial::Denier;
use derig_model::objects::snapshot::Id;
use derig_model::traversal::reach;

use super::{Class, Needs, Vertex};
use crate::inspect::admission::called_services;
use crate::inspect::names::api_domain;
use crate::scope::Context;

/// Whether this webhook configuration is in the target and has no working backend. It can only
/// block, so it goes first.
pub(super) fn is_dead(Context { cluster, scope }: Context, configuration: Id) -> bool {
    let snapshot = cluster.snapshot;
    let services = called_services(cluster.object(configuration));
    let is_missing = |service: &derig_model::names::Address| {
        snapshot.at(service).is_none() && snapshot.sees(&SERVICE.id(), service.namespace.as_deref())
    };
    let mut own = cluster
        .admission
        .webhooks
        .iter()
        .filter(|webhook| webhook.configuration == configuration);
    scope.deletes(configuration)
        && ((!services.is_empty() && services.iter().all(is_missing))
            || own.any(|webhook| cluster.admission.unanswered.contains(webhook.name)))
}

pub(super) fn add(context: Context, needs: &mut Needs) {
    let Context { cluster, scope } = context;
    let mut refused = Vec::new();
    for id in cluster.sorted(
        cluster
            .history
            .denials
            .keys()
            .copied()
            .filter(|&id| scope.deletes(id) && cluster.object(id).alive()),
    ) {
        match &cluster.history.denials[&id].by {
            Denier::Webhook(_) => refused.push(id),
            Denier::DeadWebhook(name) => {
                let blockers: Vec<Id> = cluster
                    .admission
                    .configurations_with(name)
                    .into_iter()
                    .filter(|&configuration| scope.deletes(configuration))
                    .collect();
                needs.unexplained.extend(blockers.is_empty().then_some(id));
                for blocker in blockers {
                    needs.add(
                        blocker,
                        id,
                        Class::Controller,
                        format!("does not answer, and blocks {}", cluster.object(id).address),
                    );
                }
            }
            Denier::Rbac | Denier::Policy => needs.unexplained.push(id),
        }
    }
    if !refused.is_empty() {
        explain(context, &refused, needs);
    }
}

/// The objects that are already ordered after something: by a declaration, or by a reference from
/// the denying webhook's own product.
fn already_waiting(Context { cluster, scope }: Context, needs: &Needs) -> HashSet<Vertex> {
    let is_used_by_its_guard = |need: &&super::Need| {
        let denial = need
            .needed
            .object()
            .and_then(|id| cluster.history.denials.get(&id));
        let Some((Denier::Webhook(name), dependent)) =
            denial.map(|denial| &denial.by).zip(need.dependent.object())
        else {
            return false;
        };
        need.class == Class::Reference
            && scope.deletes(dependent)
            && api_domain(&cluster.object(dependent).kind().group) == api_domain(name)
    };
    needs
        .list
        .iter()
        .filter(|need| need.class.is_declared() || is_used_by_its_guard(need))
        .map(|need| need.needed)
        .collect()
}

/// The refused objects, and all that must go after them.
fn with_successors(refused: &[Id], needs: &Needs) -> HashSet<Vertex> {
    let mut onward: HashMap<Vertex, Vec<Vertex>> = HashMap::new();
    for need in &needs.list {
        onward.entry(need.dependent).or_default().push(need.needed);
    }
    let starts = refused.iter().map(|&id| Vertex::from(id));
    reach(starts, |vertex| {
        onward.get(&vertex).cloned().unwrap_or_default()
    })
    .into_iter()
    .collect()
}

/// Makes each refused object wait for the members whose deletion could make the webhook allow it.
fn explain(context: Context, refused: &[Id], needs: &mut Needs) {
    let Context { cluster, scope } = context;
    let later = with_successors(refused, needs);
    let goes_earlier = |id: &Id| scope.deletes(*id) && !later.contains(&Vertex::from(*id));

    let mut by_domain: BTreeMap<Vec<&str>, Vec<Id>> = BTreeMap::new();
    for id in scope
        .ids()
        .filter(goes_earlier)
        .filter(|&id| !cluster.object(id).kind().is_builtin())
    {
        by_domain
            .entry(api_domain(&cluster.object(id).kind().group))
            .or_default()
            .push(id);
    }
    let ordered = already_waiting(context, needs);

    let mut gates: BTreeMap<&[&str], Vertex> = BTreeMap::new();
    for &id in refused {
        let evidence = format!(
            "a webhook may be keeping {} for it",
            cluster.object(id).address
        );
        let named: Vec<Id> = named_by_denial(context, id)
            .into_iter()
            .filter(goes_earlier)
            .collect();
        for &dependent in &named {
            needs.add(dependent, id, Class::Denied, evidence.clone());
        }
        if !named.is_empty() || ordered.contains(&id.into()) {
            continue;
        }
        let kind = cluster.object(id).kind();
        let Some((domain, same_vendor)) = by_domain
            .get_key_value(&api_domain(&kind.group))
            .filter(|_| !kind.is_builtin())
        else {
            needs.unexplained.push(id);
            continue;
        };
        let gate = *gates
            .entry(domain)
            .or_insert_with(|| gate_after(context, &kind.group, same_vendor, needs));
        needs.add(gate, id, Class::Denied, evidence);
    }
}

/// A gate that waits for these objects of one vendor, or only for those with a controller's
/// finalizer if there are any.
fn gate_after(context: Context, group: &str, objects: &[Id], needs: &mut Needs) -> Vertex {
    let gate = needs.gate(format!("the other objects of {group}"));
    // An object with no finalizer is likelier to be read by a clean-up than to block it.
    let any_has_finalizer = objects
        .iter()
        .any(|&id| context.has_controller_finalizer(id));
    for &dependent in objects
        .iter()
        .filter(|&&id| !any_has_finalizer || context.has_controller_finalizer(id))
    {
        needs.add(
            dependent,
            gate,
            Class::Denied,
            "a webhook may be keeping another object for it".to_owned(),
        );
    }
    gate
}

/// The objects that a denial's message mentions. A built-in object's name may be any word, so its
/// kind must be there too.
fn named_by_denial(Context { cluster, .. }: Context, id: Id) -> Vec<Id> {
    let denial = &cluster.history.denials[&id];
    let reason = denial.reason_of_webhook();
    let words = denial.possible_names();
    let is_meant = |other: &Id| {
        let other = cluster.object(*other);
        let denied = cluster.object(id);
        let says_kind = reason
            .to_lowercase()
            .contains(&other.kind().kind.to_lowercase());
        !other.is(NAMESPACE)
            && other.name() != denied.name()
            && (says_kind || !other.kind().is_builtin())
    };
    cluster.sorted(
        words
            .flat_map(|word| cluster.snapshot.named(word))
            .filter(is_meant),
    )
}
