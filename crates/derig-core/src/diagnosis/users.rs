//! `in-use`: an object that is kept for as long as another exists.

use std::collections::HashMap;

use super::case::Case;
use super::finding::{Cause, Change, Remedy};
use crate::builtin::{CLAIM, VOLUME};
use crate::edges::declared::{describe, needed_under, users_under};
use crate::holds::{HELD_BY, holder};
use crate::inspect::Cluster;
use crate::object::{Finalizer, Object};
use crate::snapshot::Id;

pub fn awaits_children(object: &Object) -> bool {
    object.terminating() && !object.gone && object.has_finalizer("foregroundDeletion")
}

/// The object for which an operator holds this one with the library's `Hold`, if it is still there.
pub fn held_for(cluster: &Cluster, id: Id, finalizer: &Finalizer) -> Option<Id> {
    let user = cluster.snapshot.by_uid(finalizer.name.split_once(HELD_BY)?.1)?;
    (user != id && !cluster.object(user).gone).then_some(user)
}

/// What a terminating object waits for, each with the reason.
pub fn of(cluster: &Cluster, id: Id) -> Vec<(Id, String)> {
    let (snapshot, object) = (cluster.snapshot, cluster.object(id));
    let mut users: Vec<(Id, String)> = Vec::new();
    if object.is(CLAIM) && object.has_finalizer("kubernetes.io/pvc-protection") {
        users.extend(
            cluster
                .pods_using(id)
                .into_iter()
                .map(|pod| (pod, "It mounts the claim, which Kubernetes keeps until the Pod is gone".to_owned())),
        );
    }
    if object.is(VOLUME) && object.has_finalizer("kubernetes.io/pv-protection") && object.is_bound() {
        let claim = object.claim_address().and_then(|address| snapshot.at(&address));
        users.extend(claim.map(|claim| {
            (claim, "It is bound to the volume, which Kubernetes keeps until the claim is gone".to_owned())
        }));
    }
    if awaits_children(object) {
        let blocks = |child: &&Id| {
            cluster
                .object(**child)
                .owners
                .iter()
                .any(|it| it.uid == object.uid && it.block_owner_deletion == Some(true))
        };
        users.extend(
            cluster
                .children(id)
                .iter()
                .filter(blocks)
                .map(|&child| (child, "A deletion in the foreground waits for this child".to_owned())),
        );
    }
    for name in object.pending_finalizers().filter_map(|finalizer| holder(&finalizer.name)) {
        for &(user, rule) in cluster.rule_users.get_or_init(|| rule_users(cluster)).get(&id).into_iter().flatten() {
            let rule = &cluster.request.rules[rule];
            if rule.name == name {
                users.push((user, format!("A hold keeps the object for it ({})", describe(rule))));
            }
        }
    }
    for finalizer in object.pending_finalizers() {
        let evidence = || format!("Its operator holds the object for it ({})", finalizer.name);
        users.extend(held_for(cluster, id, finalizer).map(|user| (user, evidence())));
    }
    users.retain(|(user, _)| !cluster.object(*user).gone);
    users
}

fn rule_users(cluster: &Cluster) -> HashMap<Id, Vec<(Id, usize)>> {
    let mut users: HashMap<Id, Vec<(Id, usize)>> = HashMap::new();
    for (position, rule) in cluster.request.rules.iter().enumerate() {
        for user in users_under(cluster, rule) {
            for needed in needed_under(cluster, rule, user) {
                users.entry(needed).or_default().push((user, position));
            }
        }
    }
    users
}

pub fn examine(case: &mut Case, id: Id) {
    let (cluster, object) = (case.cluster, case.object(id));
    for (user, evidence) in of(cluster, id).into_iter().filter(|_| object.terminating()) {
        let culprit = case.object(user);
        let is_spent = object.is(CLAIM) && culprit.is_workload() && culprit.alive() && culprit.has_finished();
        let (evidence, remedy) = if is_spent {
            (
                format!("{evidence}, even one that has finished"),
                Remedy::run("Delete the finished Pod", case.fix(id, &[])),
            )
        } else if culprit.terminating() || cluster.sweeper(user).is_some() || awaits_children(object) {
            (
                evidence,
                Remedy::run(
                    "It is on its way out; see what holds it up",
                    case.on("derig", "why", &culprit.address, &[]),
                ),
            )
        } else {
            let top = &case.object(if culprit.is_workload() { cluster.top_of(user) } else { user }).address;
            (evidence, Remedy::run("If it is no longer needed, delete it", case.on("derig", "delete", top, &[])))
        };
        case.find(Cause::InUse, &object.address, Some(&culprit.address), evidence, remedy).change =
            is_spent.then_some(Change::Delete(user));
    }
}
