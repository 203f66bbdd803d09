//! Outside objects that would lose their controller, their definition, their backend, or something that they name.

use std::collections::HashMap;

use super::{Guest, Stake, Way};
use crate::builtin::{API_SERVICE, CLAIM, CRD, VOLUME, WEBHOOKS};
use crate::edges::declared::{depends_on, describe, needed_under, rules, users_under};
use crate::edges::{Class, Context};
use crate::identity::Address;
use crate::inspect::access::{Aim, Grant};
use crate::inspect::admission::called_services;
use crate::inspect::attribution::{Candidate, kinship, telling_labels};
use crate::inspect::reach;
use crate::inspect::references::{Certainty, Reference};
use crate::object::{Finalizer, Object, items};
use crate::request::Risk;
use crate::snapshot::Id;

pub(super) fn find(context: Context, warnings: &mut Vec<(Id, String)>) -> Vec<Stake> {
    let cluster = context.cluster;
    let (mut stakes, mut references) = (Vec::new(), HashMap::new());
    for id in cluster.snapshot.ids().filter(|&id| context.is_outside(id) && cluster.is_finalized(id)) {
        stakes.extend(cluster.finalizers(id).filter_map(|finalizer| lost_controller(context, id, finalizer, warnings)));
        if !cluster.object(id).kind().is_builtin() {
            stakes.extend(lost_reference(context, id, &mut references, warnings));
        }
    }
    stakes.extend(lost_definitions(context));
    stakes.extend(lost_backends(context));
    stakes.extend(lost_claims(context));
    stakes.extend(broken_rules(context));
    stakes
}

fn stranded(outsider: Id, culprit: Id, reason: String) -> Stake {
    Stake { risk: Risk::Strands, outsider, culprit, reason, way: Way::Dependent }
}

/// The member without which the workload could no longer update the object.
fn disabler(context: Context, workload: Id, object: &Object) -> Option<Id> {
    let cluster = context.cluster;
    let own = [Some(workload), cluster.account_of(workload)].into_iter().flatten().find(|&id| context.removes(id));
    own.or_else(|| {
        let revoked = |grant: Grant| grant.parts().find(|&id| context.removes(id));
        let grants =
            cluster.grants_of(workload).into_iter().filter(|&it| cluster.access.updates(it, object, "").is_some());
        cluster.sorted(grants.map(revoked).collect::<Option<Vec<Id>>>()?).first().copied()
    })
}

/// Whether the finalizer is like `audit.acme.io` on a kind of `acme.io`: its extra label names the controller and not
/// the kind, and a controller without that label stays to write the status.
fn is_add_on(Context { cluster, .. }: Context, object: &Object, best: &Candidate, remaining: &[&Candidate]) -> bool {
    let is_host =
        |it: &&Candidate| it.kinship < best.kinship && cluster.aim(it.workload, object, "/status") >= Some(Aim::Group);
    best.kinship > telling_labels(&object.kind().group).len()
        && kinship(cluster.object(best.workload), &telling_labels(&object.kind().kind)) == 0
        && remaining.iter().any(is_host)
}

fn lost_controller(context: Context, id: Id, finalizer: &Finalizer, warnings: &mut Vec<(Id, String)>) -> Option<Stake> {
    let (cluster, object) = (context.cluster, context.cluster.object(id));
    let (attribution, name) = (cluster.attribution(id, finalizer), &finalizer.name);
    let (mut lost, mut remaining) = (Vec::new(), Vec::new());
    for candidate in attribution.counted_candidates() {
        let workload = cluster.object(candidate.workload);
        match disabler(context, candidate.workload, object) {
            Some(culprit) => lost.push((candidate, culprit)),
            None if workload.alive() && workload.field("/spec/replicas") != 0 => remaining.push(candidate),
            None => {}
        }
    }
    let &(best, culprit) = lost.first()?;
    // A sibling that shares the controller's broad role is no stand-in for it, nor for one that the finalizer names.
    let is_named = |it: &Candidate| {
        name.split_once('/').is_some_and(|(_, end)| cluster.object(it.workload).name().ends_with(&format!("-{end}")))
    };
    let is_replaced = (remaining.iter())
        .any(|it| it.kinship >= best.kinship && it.aim == Some(Aim::Resource) && is_named(it) >= is_named(best));
    if !remaining.is_empty() && (is_replaced || attribution.controller() != Some(best.workload)) {
        return None;
    }
    let controllers: Vec<Id> = lost.iter().map(|(candidate, _)| candidate.workload).collect();
    let (controller, subject) = if controllers.len() == 1 || attribution.controller() == Some(best.workload) {
        let address = &cluster.object(best.workload).address;
        (address.to_string(), address.to_string())
    } else {
        let family = cluster.one_of(&controllers);
        (family.clone(), format!("its controller, {family},"))
    };
    let without =
        if culprit == best.workload { String::new() } else { format!(" without {}", cluster.object(culprit).address) };
    let reason = format!("could never be deleted: {subject} would no longer remove its finalizer {name}{without}");
    let (risk, way) = if object.is(VOLUME) {
        return super::volumes::stake(context, id, culprit, reason);
    } else if !cluster.is_guest(id, finalizer) && !is_add_on(context, object, best, &remaining) {
        (Risk::Strands, Way::Dependent)
    } else if best.is_evident(finalizer) {
        (Risk::Guests, Way::Guest(Guest { object: id, finalizer: name.clone(), controllers, culprit }))
    } else if cluster.request.remove_guest_finalizers || finalizer.is_of_kubernetes() {
        warnings.push((id, format!("keeps its finalizer {name}: nothing shows that it belongs to {controller}")));
        return None;
    } else {
        (Risk::Guests, Way::Advice("check whose finalizer it is; only its role points to this workload"))
    };
    Some(Stake { risk, outsider: id, culprit, reason, way })
}

/// The nearest member among what the object names, and what those name in turn.
fn lost_reference(
    context: Context,
    id: Id,
    known: &mut HashMap<Id, Vec<Reference>>,
    warnings: &mut Vec<(Id, String)>,
) -> Option<Stake> {
    let cluster = context.cluster;
    let address = |id: Id| &cluster.object(id).address;
    if let Some(culprit) = depends_on(cluster, id).0.into_iter().find(|&needed| context.removes(needed)) {
        return Some(stranded(id, culprit, format!("has clean-up to do, and depends on {}", address(culprit))));
    }
    let mut stake = None;
    reach([id], |user| {
        let references = known.entry(user).or_insert_with(|| {
            let mut references = cluster.references(user);
            references.sort_by_key(|it| (it.certainty, address(it.needed)));
            references
        });
        let mut onward = Vec::new();
        for Reference { needed, path, certainty } in references.iter() {
            let is_sure = *certainty <= Certainty::Named;
            if context.removes(*needed) && is_sure {
                let through = if user == id { path.clone() } else { format!("through {}", address(user)) };
                let reason = format!("has clean-up to do, and names {} ({through})", address(*needed));
                stake.get_or_insert(stranded(id, *needed, reason));
            } else if context.removes(*needed) && *certainty == Certainty::Distant && user == id {
                warnings.push((id, format!("is outside the target, and seems to name {} ({path})", address(*needed))));
            } else if is_sure && !address(*needed).kind.is_builtin() {
                onward.push(*needed);
            }
        }
        onward
    });
    stake
}

fn instances(context: Context<'_>, crd: Id) -> impl Iterator<Item = Id> {
    let snapshot = context.cluster.snapshot;
    snapshot
        .defined_by(crd)
        .into_iter()
        .flat_map(|kind| snapshot.of_kind(kind))
        .filter(move |&id| context.is_outside(id))
}

fn lost_definitions(context: Context<'_>) -> impl Iterator<Item = Stake> {
    let cluster = context.cluster;
    cluster.snapshot.of_kinds(&[CRD]).filter(move |&crd| context.removes(crd)).flat_map(move |crd| {
        let reason = format!("would be destroyed with {}", cluster.object(crd).address);
        instances(context, crd).map(move |id| stranded(id, crd, reason.clone()))
    })
}

fn lost_backends(context: Context) -> Vec<Stake> {
    let (cluster, snapshot) = (context.cluster, context.cluster.snapshot);
    let silencer = |address: &Address| {
        let service = snapshot.at(address)?;
        let backends = cluster.sorted(cluster.backends_of(service).iter().copied());
        let all_go = backends.iter().all(|&id| context.scope.deletes(id) || !cluster.object(id).alive());
        [service].into_iter().chain(backends.into_iter().filter(|_| all_go)).find(|&id| context.removes(id))
    };
    let mut stakes = Vec::new();
    for id in
        snapshot.of_kinds(WEBHOOKS).chain(snapshot.of_kinds(&[API_SERVICE, CRD])).filter(|&id| context.is_outside(id))
    {
        let (object, services) = (cluster.object(id), called_services(cluster.object(id)));
        let culprits: Vec<Id> = services.iter().filter_map(silencer).collect();
        let Some(&culprit) = culprits.first() else { continue };
        let backend = &cluster.object(culprit).address;
        let has_others = culprits.len() < services.len()
            || items(object.field("/webhooks")).iter().any(|it| it["clientConfig"]["url"].is_string());
        if object.is(CRD) {
            let reason = format!("could not be read without its conversion webhook, {backend}");
            stakes.extend(instances(context, id).map(|instance| stranded(instance, culprit, reason.clone())));
        } else {
            let way = if has_others {
                Way::Advice("remove that entry from it first; its others have backends that stay")
            } else {
                Way::Dependent
            };
            stakes
                .push(Stake { way, ..stranded(id, culprit, format!("would be left without its backend, {backend}")) });
        }
    }
    stakes
}

/// A claim does not go while a scheduled Pod mounts it.
fn lost_claims(context: Context) -> Vec<Stake> {
    let (cluster, mut stakes) = (context.cluster, Vec::new());
    for claim in cluster.snapshot.of_kinds(&[CLAIM]).filter(|&id| context.removes(id)) {
        for id in cluster.pods_using(claim).into_iter().filter(|&id| context.is_outside(id)) {
            let user = if cluster.object(id).alive() { cluster.top_of(id) } else { id };
            let reason = format!("uses {}, which cannot go until it does", cluster.object(claim).address);
            stakes.push(Stake { way: Way::Advice("name it too"), ..stranded(user, claim, reason) });
        }
    }
    stakes
}

/// The user's rules protect for any user; the catalogue's only for one with clean-up to do.
fn broken_rules(context: Context) -> Vec<Stake> {
    let (cluster, mut stakes) = (context.cluster, Vec::new());
    let applies = |kind| cluster.snapshot.of_kind(kind).any(|id| context.removes(id));
    for (rule, class) in rules(cluster).filter(|(rule, _)| !rule.order_only && applies(&rule.needs.kind)) {
        let counts = |id: &Id| context.is_outside(*id) && (class == Class::Declared || cluster.is_finalized(*id));
        for user in users_under(cluster, rule).into_iter().filter(counts) {
            let lost = cluster.sorted(needed_under(cluster, rule, user).into_iter().filter(|&id| context.removes(id)));
            let Some(&culprit) = lost.first() else { continue };
            let stake =
                stranded(user, culprit, format!("needs {} ({})", cluster.object(culprit).address, describe(rule)));
            stakes.push(if cluster.object(user).holds_others() {
                Stake { way: Way::Advice("name it too"), ..stake }
            } else {
                stake
            });
        }
    }
    stakes
}
