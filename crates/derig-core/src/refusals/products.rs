//! The harms that only the catalogue knows of.

use std::collections::HashSet;

use super::{Assessment, Harm, Stake, Way};
use crate::catalogue::{Catalogue, Destruction, Inventory};
use crate::edges::Context;
use crate::identity::Address;
use crate::request::Risk;
use crate::scope::Why;
use crate::snapshot::Id;

pub(super) fn add(context: Context, found: &mut Assessment) {
    let Context { cluster, scope } = context;
    for id in scope.doomed(cluster).filter(|&id| cluster.is_finalized(id)) {
        add_destruction(context, id, found);
    }
    found.harms.extend(context.pending().flat_map(|id| [suspension(context, id), uninstaller(context, id)]).flatten());
}

/// Outside objects that would put a member back.
pub(super) fn managers(context: Context) -> Vec<Stake> {
    let Context { cluster, scope } = context;
    let stake = |manager: Id| {
        let management = Catalogue::builtin().management(cluster.object(manager))?;
        let managed = management.objects.iter().flat_map(|entry| cluster.inventoried(entry));
        let members = cluster.sorted(managed.filter(|&id| context.removes(id) && scope.members[&id].why != Why::Owned));
        let (&culprit, others) = members.split_first()?;
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let reason = format!("would put back {}{more}", cluster.object(culprit).address);
        let way = Way::Advice("name it too, or remove the objects from its source");
        Some(Stake { risk: Risk::Managed, outsider: manager, culprit, reason, way })
    };
    let candidates = Catalogue::builtin().kinds().flat_map(|kind| cluster.snapshot.of_kind(kind));
    candidates.filter(|&id| context.is_outside(id)).filter_map(stake).collect()
}

fn add_destruction(context: Context, member: Id, found: &mut Assessment) {
    let Context { cluster, scope } = context;
    let is_chosen =
        matches!(scope.members[&member].why, Why::Named | Why::Listed) || cluster.object(member).terminating();
    for first in destructions(context, member) {
        let (finalizer, root) = (&first.finalizer, &cluster.object(member).address);
        let remedy = format!("--abandon {finalizer} leaves it be; naming {root} runs the finalizer");
        let Toll { destroyed, erased } = toll(context, member, first);
        if is_chosen {
            found.destroyed.extend(destroyed);
            found.erased.extend(erased);
        } else {
            let harm =
                |(object, reason)| Harm { object, ..context.harm(Some(Risk::Destroys), member, reason, &remedy) };
            found.harms.extend(erased.into_iter().chain(destroyed).map(harm));
        }
    }
}

/// What these members' finalizers would destroy once a repair lets them run, but for those that were named.
pub(crate) fn unleashed(context: Context, members: &[Id], abandon: &[String]) -> Vec<(Address, String)> {
    let is_unchosen = |id: &&Id| !matches!(context.scope.members[id].why, Why::Named | Why::Listed);
    let tolls = members.iter().filter(is_unchosen).flat_map(|&id| {
        let running = destructions(context, id).into_iter().filter(|it| !abandon.contains(&it.finalizer));
        running.map(move |first| toll(context, id, first))
    });
    tolls.flat_map(|toll| toll.erased.into_iter().chain(toll.destroyed)).collect()
}

/// Objects, each with a sentence's end about it.
#[derive(Default)]
struct Toll {
    destroyed: Vec<(Address, String)>,
    erased: Vec<(Address, String)>,
}

fn toll(context: Context, member: Id, first: Destruction) -> Toll {
    let (cluster, finalizer, mut toll) = (context.cluster, first.finalizer.clone(), Toll::default());
    let root = &cluster.object(member).address;
    // What a finalizer destroys may have such a finalizer too.
    let (mut pending, mut seen) = (vec![(member, first)], HashSet::from([member]));
    while let Some((holder, destruction)) = pending.pop() {
        if let Some(what) = &destruction.erases {
            let reason = format!("its finalizer {} erases {what}", destruction.finalizer);
            toll.erased.push((cluster.object(holder).address.clone(), reason));
        }
        let place = if destruction.remote { ", in another cluster," } else { "" };
        for (address, id) in destruction.objects.iter().flat_map(|entry| victims(context, &destruction, entry)) {
            toll.destroyed.push((address, format!("is destroyed{place} by the finalizer {finalizer} of {root}")));
            if let Some(id) = id.filter(|&id| seen.insert(id)) {
                pending.extend(destructions(context, id).into_iter().map(|next| (id, next)));
            }
        }
    }
    toll
}

fn destructions(Context { cluster, scope }: Context, id: Id) -> Vec<Destruction> {
    let mut all = Catalogue::builtin().destruction(cluster.object(id));
    all.retain(|it| !scope.deletes(id) || !cluster.request.abandon.contains(&it.finalizer));
    all
}

/// The outside objects that an entry stands for. One that cannot be seen is taken to exist.
fn victims(
    Context { cluster, scope }: Context,
    destruction: &Destruction,
    entry: &Inventory,
) -> Vec<(Address, Option<Id>)> {
    let known = if destruction.remote { Vec::new() } else { cluster.inventoried(entry) };
    if let (Inventory::Object(address), []) = (entry, known.as_slice()) {
        let address = cluster.scoped(address);
        let in_target = address.namespace.as_ref().is_some_and(|it| scope.namespaces.contains(it));
        let is_served = cluster.snapshot.is_partial() || cluster.snapshot.kinds.get(&address.kind).is_some();
        let is_absent = !is_served || cluster.snapshot.sees(&address.kind, address.namespace.as_deref());
        let may_exist = destruction.remote || !(in_target || is_absent);
        return may_exist.then_some((address, None)).into_iter().collect();
    }
    let is_hit = |id: &Id| {
        !scope.deletes(*id) && cluster.object(*id).alive() && !destruction.spared.include(cluster.object(*id))
    };
    known.into_iter().filter(is_hit).map(|id| (cluster.object(id).address.clone(), Some(id))).collect()
}

fn suspension(context: Context, id: Id) -> Option<Harm> {
    let cluster = context.cluster;
    let suspension = Catalogue::builtin()
        .suspension(cluster.object(id))
        .filter(|it| !cluster.request.abandon.contains(&it.finalizer))?;
    let reason = format!("has its clean-up suspended. {}", suspension.reason.trim_end_matches('.'));
    Some(context.harm(Some(Risk::Suspended), id, reason, suspension.advice.trim_end_matches('.')))
}

fn uninstaller(context: Context, id: Id) -> Option<Harm> {
    let cluster = context.cluster;
    let uninstaller = Catalogue::builtin().uninstaller(cluster.object(id))?;
    let mut evidence = uninstaller.evidence_of_use.iter().flat_map(|kind| cluster.snapshot.of_kind(kind));
    let is_in_use = uninstaller.evidence_of_use.is_empty() || evidence.any(|id| !cluster.object(id).gone);
    // A chart's pre-delete hook is its uninstaller.
    let has_its_own = cluster.request.release.as_ref().is_some_and(|release| release.runs_pre_delete_hooks);
    let reason = format!("is part of {}, which needs its own uninstaller", uninstaller.product);
    (is_in_use && !has_its_own)
        .then(|| context.harm(Some(Risk::Uninstaller), id, reason, uninstaller.advice.trim_end_matches('.')))
}
