//! A finalized object needs its controller, and a workload needs what it runs with.

use super::{Class, Context, Needs};
use crate::builtin::CLAIM;
use crate::inspect::access::Grant;
use crate::snapshot::Id;

pub(super) fn add(context: Context, id: Id, needs: &mut Needs) {
    let (cluster, object) = (context.cluster, context.cluster.object(id));
    for finalizer in cluster.finalizers(id) {
        let evidence = cluster.describe_finalizer(id, finalizer);
        for workload in cluster.attribution(id, finalizer).protected() {
            needs.add_settling(id, workload, Class::Controller, evidence.clone(), cluster.request.settle);
            let grants = cluster.grants_of(workload).into_iter();
            let local = grants.filter(|it| {
                object.namespace().is_some() && cluster.object(it.binding).namespace() == object.namespace()
            });
            for part in local.flat_map(Grant::parts).filter(|&part| context.scope.contains(part)) {
                needs.add(
                    id,
                    part,
                    Class::Controller,
                    format!("its controller works under {}", cluster.object(part).address),
                );
            }
        }
    }
    if !context.is_active(id) {
        return;
    }
    let asked = cluster
        .webhooks
        .iter()
        .filter(|it| ["UPDATE", "DELETE"].iter().any(|verb| it.sees(cluster.snapshot, object, verb)));
    for configuration in cluster.sorted(asked.map(|webhook| webhook.configuration)) {
        if super::denied::is_dead(context, configuration) {
            needs.add(
                configuration,
                id,
                Class::Controller,
                format!("has no backend, and would block {}", object.address),
            );
        } else {
            needs.add(
                id,
                configuration,
                Class::Controller,
                format!("is admitted by {}", cluster.object(configuration).address),
            );
        }
    }
}

pub(super) fn add_runtime(Context { cluster, scope }: Context, id: Id, needs: &mut Needs) {
    let workload = cluster.object(id);
    if !workload.is_workload() || workload.body.is_none() {
        return;
    }
    let mut need = |needed: Id, class: Class, verb: &str| {
        if scope.contains(needed) {
            needs.add(id, needed, class, format!("{verb} {}", cluster.object(needed).address));
        }
    };
    cluster.account_of(id).into_iter().for_each(|account| need(account, Class::Runtime, "runs as"));
    for (kind, name) in workload.mounts() {
        let class = if kind == CLAIM { Class::Structure } else { Class::Runtime };
        cluster.snapshot.find(kind, workload.namespace(), name).into_iter().for_each(|it| need(it, class, "mounts"));
    }
    if workload.is_top_workload() {
        cluster.services_of(id).iter().for_each(|&service| need(service, Class::Runtime, "serves"));
        // An operator that stays has a binding in each namespace that it serves, which must not tie those together.
        let matters = |it: &Grant| {
            scope.contains(id)
                || cluster.object(it.binding).namespace().is_none_or(|it| Some(it) == workload.namespace())
        };
        cluster
            .grants_of(id)
            .into_iter()
            .filter(matters)
            .flat_map(Grant::parts)
            .for_each(|part| need(part, Class::Runtime, "works under"));
    }
}
