//! The reads that show which controllers serve the target, and what those in the target serve.

use std::collections::BTreeMap;

use derig_model::names::builtin::{
    ACCESS, ACCOUNT, CLUSTER_ROLE_BINDING, CSI_DRIVER, LONG_RUNNING, ROLE_BINDING, VOLUME,
};
use derig_model::objects::items;
use derig_model::objects::snapshot::Detail::{Full, Metadata};
use derig_model::objects::snapshot::{Id, Read};

use super::WantedReads;
use crate::inspect::access::Grant;
use crate::scope::Context;

impl WantedReads<'_> {
    /// The workloads and RBAC that show whose finalizers are involved.
    pub(super) fn controllers(&mut self) {
        let Context { cluster, scope } = self.context;
        let snapshot = cluster.snapshot;
        let has_work =
            |id: Id| cluster.has_controller_finalizer(id) || cluster.object(id).is(VOLUME);
        let is_served = scope
            .ids()
            .any(|id| has_work(id) || cluster.storage.volume_of(id).is_some());
        if is_served || self.may_hold_a_controller() {
            self.everywhere(ACCESS, Full);
        }
        let serves_workloads = scope.ids().any(|id| {
            cluster.object(id).kind().is_any(ACCESS) || cluster.object(id).is(CSI_DRIVER)
        });
        if is_served
            || serves_workloads
            || (self.may_hold_a_controller() && snapshot.ids().any(has_work))
        {
            self.everywhere(LONG_RUNNING, Full);
        }
    }

    /// The built-in objects on which a controller that the target stops may have put its finalizer.
    pub(super) fn served_objects(&mut self) {
        let Context { cluster, scope } = self.context;
        let mut grants: BTreeMap<Id, Grant> = BTreeMap::new();
        for &workload in &cluster.controllers.workloads {
            let stops = scope.deletes(workload)
                || cluster
                    .access
                    .account_of(workload)
                    .is_some_and(|id| scope.deletes(id));
            let lost = cluster
                .access
                .grants_of(workload)
                .into_iter()
                .filter(|grant| stops || grant.parts().any(|id| scope.deletes(id)));
            grants.extend(lost.map(|grant| (grant.binding, grant)));
        }
        for grant in grants.into_values() {
            let namespace = cluster.object(grant.binding).namespace();
            for kind in self
                .kinds()
                .filter(|kind| kind.namespaced && kind.id.is_builtin())
            {
                if cluster
                    .access
                    .updates_kind(grant, &kind.id, "", None)
                    .is_some()
                {
                    self.want(Read::list(&kind.id, namespace, Metadata));
                }
            }
        }
    }

    /// The ServiceAccounts elsewhere that lose a binding. An object may name one for its clean-up.
    pub(super) fn bound_accounts(&mut self) {
        let Context { cluster, scope } = self.context;
        let has_cleanup = |id: Id| !scope.contains(id) && cluster.has_controller_finalizer(id);
        if !cluster.snapshot.ids().any(has_cleanup) {
            return;
        }
        for id in cluster
            .snapshot
            .of_kinds(&[ROLE_BINDING, CLUSTER_ROLE_BINDING])
        {
            if !scope.deletes(id) {
                continue;
            }
            for subject in items(cluster.object(id).field("/subjects")) {
                if let Some(namespace) = subject["namespace"].as_str() {
                    self.want(Read::list(&ACCOUNT.id(), Some(namespace), Metadata));
                }
            }
        }
    }
}
