//! Which objects stop waiting out of caution when a run stalls, and which Jobs may be part of a
//! clean-up and must finish.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use derig_model::names::builtin::{CLAIM, CRON_JOB, JOB, NAMESPACE, RESTRICTIONS};
use derig_model::objects::snapshot::Id;

use crate::order::edges::{Class, Needs};
use crate::order::graph::Edge;
use crate::order::graph::builder::Builder;
use crate::scope::Context;

impl<'a> Builder<'a> {
    /// Finds the objects that stop waiting in a stall, lets the guessed edges to them yield, and
    /// returns them.
    pub(super) fn let_guesses_yield(&mut self, needs: &Needs) -> HashSet<Id> {
        let mut ordinary = self.ordinary();
        ordinary.extend(&needs.possible_holders);
        for edge in self
            .graph
            .edges
            .iter_mut()
            .filter(|edge| edge.class == Class::Guess)
        {
            edge.yields = self.graph.nodes[edge.to]
                .object
                .is_some_and(|id| ordinary.contains(&id));
        }
        ordinary
    }

    /// Whether an object was made since the teardown began, in this run or in one that was
    /// interrupted.
    fn recency(&self) -> impl Fn(Id) -> bool + use<'a> {
        let Context { cluster, scope } = self.context;
        let began = scope
            .ids()
            .filter(|&id| self.context.has_controller_finalizer(id))
            .filter_map(|id| cluster.object(id).deleted)
            .min();
        move |id| {
            let object = cluster.object(id);
            // Timestamps count whole seconds. A clean-up's Job is made within the second of the
            // deletion.
            let is_later =
                |(created, began)| created > began || (created == began && object.is(JOB));
            cluster.history.is_new(id) || object.created.zip(began).is_some_and(is_later)
        }
    }

    pub(super) fn protect_clean_up_jobs(&mut self) {
        let Context { cluster, scope } = self.context;
        let is_recent = self.recency();
        let mut edges = Vec::new();
        for job in scope
            .to_delete(cluster)
            .filter(|&id| cluster.object(id).is(JOB) && is_recent(id))
        {
            let object = cluster.object(job);
            if object.owners.iter().any(|owner| owner.kind == CRON_JOB.1)
                || (cluster.history.first_after_clean_ups).is_some_and(|first| job >= first)
            {
                continue;
            }
            if let Some(deletion) = self.deletion(self.node(job)) {
                deletion.finishes_first = true;
            }
            let namespace = object
                .namespace()
                .and_then(|name| cluster.snapshot.find(NAMESPACE, None, name));
            if let Some(namespace) = namespace.filter(|&id| scope.deletes(id)) {
                edges.push(Edge::new(
                    self.node(job),
                    self.node(namespace),
                    Class::Caution,
                    "may be part of a clean-up",
                ));
            }
        }
        self.graph.offer(edges);
    }

    /// The objects that may stop waiting: workloads that are nobody's controller, their claims, and
    /// objects that only restrict them.
    fn ordinary(&self) -> HashSet<Id> {
        let Context { cluster, scope } = self.context;
        let attributions = scope.ids().flat_map(|id| {
            self.context
                .finalizers(id)
                .map(move |finalizer| cluster.controllers.attribution(id, finalizer))
        });
        let lists = attributions
            .flat_map(|attribution| [attribution.entitled.clone(), attribution.protected.clone()]);
        let lists: HashMap<_, _> = lists.map(|list| (Rc::as_ptr(&list), list)).collect();
        let controllers: HashSet<Id> = lists
            .values()
            .flat_map(|list| list.iter().copied())
            .collect();
        let is_recent = self.recency();
        let is_ordinary = |top: Id| !controllers.contains(&top) && !is_recent(top);
        let mut ordinary: HashSet<Id> = scope
            .ids()
            .filter(|&id| {
                cluster.object(id).is_workload() && is_ordinary(cluster.ownership.top_of(id))
            })
            .collect();
        let claims_of = |&id: &Id| {
            let claims = cluster
                .object(id)
                .mounts()
                .into_iter()
                .filter(|(kind, _)| *kind == CLAIM);
            claims.filter_map(move |(_, name)| {
                cluster
                    .snapshot
                    .find(CLAIM, cluster.object(id).namespace(), name)
            })
        };
        let claims: Vec<Id> = ordinary
            .iter()
            .flat_map(claims_of)
            .filter(|&claim| !is_recent(claim))
            .collect();
        ordinary.extend(claims);
        ordinary.extend(
            scope
                .ids()
                .filter(|&id| cluster.object(id).kind().is_any(RESTRICTIONS)),
        );
        ordinary
    }
}
