//! Which reads a plan needs. Each reply may call for more, so this is asked until it names none.
//!
//! A read that failed is not asked for again. The narrower reads that it would have covered are
//! asked for instead, which is how a user who may see only one namespace gets a plan.

mod bodies;
mod controllers;
mod external;
mod skimming;

use std::collections::{BTreeSet, HashSet};

use derig_model::catalogue::Inventory;
use derig_model::names::builtin::{
    ACCESS, ACCOUNT, ADMISSION_POLICY, API_SERVICE, Builtin, CLAIM, CRD, EVENTS, NAMESPACE,
    RESTORE_RULE, SECRET, SERVICE, STORAGE_CLASS, VOLUME, WEBHOOKS, WORKLOADS,
};
use derig_model::names::kinds::Kind;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::snapshot::Detail::{self, Full, Metadata};
use derig_model::objects::snapshot::{Id, Read, Skimming};

use crate::inspect::admission::called_services;
use crate::order::edges::Class;
use crate::order::edges::declared::{former_rules, rules};
use crate::safety::collateral;
use crate::scope::Context;
use crate::target::cluster_rules::InCluster;

/// Beyond this many namespaces, one list of the cluster is cheaper than one for each.
pub(crate) const MOST_NAMESPACES: usize = 16;

/// Whether the planner reads the bodies of this built-in kind.
pub fn is_inspected(kind: &GroupKind) -> bool {
    let others = &[
        SERVICE,
        CLAIM,
        VOLUME,
        STORAGE_CLASS,
        API_SERVICE,
        ADMISSION_POLICY,
    ];
    [WORKLOADS, ACCESS, WEBHOOKS, others]
        .iter()
        .any(|kinds| kind.is_any(kinds))
}

/// Without the reads that another of them covers.
pub(crate) fn widest(reads: &BTreeSet<Read>) -> Vec<Read> {
    reads
        .iter()
        .filter(|read| {
            read.widenings()
                .all(|wider| wider == **read || !reads.contains(&wider))
        })
        .cloned()
        .collect()
}

struct WantedReads<'a> {
    context: Context<'a>,
    /// What was named or is in scope, whether or not it has been read yet.
    target: Vec<&'a Address>,
    /// What finalizers of the target delete beyond it.
    collateral: &'a [Id],
    /// The namespaces that the target is or is in.
    namespaces_in_target: BTreeSet<&'a str>,
    wanted: BTreeSet<Read>,
    /// The kinds of which every object in the cluster is needed, whether or not it has been read.
    listed_everywhere: HashSet<GroupKind>,
}

#[derive(Default)]
pub(crate) struct Wanted {
    pub reads: Vec<Read>,
    /// The lists of which a plan needs only some objects.
    pub skimming: Skimming,
}

pub(crate) fn wanted(context: Context) -> Wanted {
    let Context { cluster, scope } = context;
    let named = cluster
        .request
        .named
        .iter()
        .map(|named| &named.address)
        .filter(|address| cluster.snapshot.kinds.get(&address.kind).is_some());
    let (collateral, inventories) = collateral(context);
    // What an earlier run with the same selector left behind is looked for even if nothing matches
    // now.
    let selected: Vec<Address> = (cluster.request.criteria.iter())
        .map(|criteria| Address::new(criteria.kind.clone(), criteria.namespace.as_deref(), "*"))
        .collect();
    let known = scope
        .ids()
        .chain(collateral.iter().copied())
        .map(|id| &cluster.object(id).address);
    let target: Vec<&Address> = named.chain(known).chain(&selected).collect();
    let taken_whole = collateral
        .iter()
        .map(|&id| cluster.object(id))
        .filter(|object| object.is(NAMESPACE))
        .map(|object| object.name());
    let namespaces_in_target = target
        .iter()
        .filter_map(|address| address.namespace.as_deref())
        .chain(scope.namespaces.iter().map(String::as_str))
        .chain(taken_whole)
        .collect();
    let mut reads = WantedReads {
        context,
        target,
        collateral: &collateral,
        namespaces_in_target,
        wanted: BTreeSet::new(),
        listed_everywhere: HashSet::new(),
    };
    // A kind that discovery lacks may have a CRD that serves no version, and so still have objects.
    if cluster
        .request
        .named
        .iter()
        .any(|named| cluster.snapshot.kinds.get(&named.address.kind).is_none())
    {
        reads.everywhere(&[CRD], Metadata);
    }
    reads.external();
    let has_target = !reads.target.is_empty();
    if has_target {
        reads.target_and_neighbours();
        reads.requested();
        reads.controllers();
        reads.served_objects();
        reads.services_and_claims();
        reads.bound_accounts();
        reads.declarations();
        for entry in &inventories {
            reads.inventory(entry);
        }
        reads.jobs_of_new_pods();
    }
    let mut skimming = Skimming::default();
    if has_target || cluster.request.external.is_some() {
        let products = reads.products_with_clean_up();
        reads.bodies(&products);
        skimming = reads.custom_kinds(&products);
    }
    Wanted {
        reads: widest(&reads.wanted),
        skimming,
    }
}

impl<'a> WantedReads<'a> {
    fn want(&mut self, mut read: Read) {
        let snapshot = self.context.cluster.snapshot;
        let Some(kind) = snapshot.kinds.get(&read.kind) else {
            return;
        };
        if !kind.namespaced {
            read.namespace = None;
        }
        if read.kind == SECRET {
            read.detail = Metadata;
        }
        if read.namespace.is_none() && read.name.is_none() && !read.kind.is_builtin() {
            self.listed_everywhere.insert(read.kind.clone());
        }
        let has_failed = [
            read.clone(),
            Read {
                detail: Full,
                ..read.clone()
            },
        ]
        .iter()
        .any(|attempt| snapshot.outcome(attempt).is_some_and(Result::is_err));
        if kind.allows(if read.name.is_some() { "get" } else { "list" })
            && !has_failed
            && snapshot.covering(&read).is_none()
        {
            self.wanted.insert(read);
        }
    }

    fn in_own_namespaces(&mut self, kind: &GroupKind, detail: Detail) {
        let everywhere = (self.namespaces_in_target.len() > MOST_NAMESPACES).then_some(None);
        for namespace in self
            .namespaces_in_target
            .iter()
            .copied()
            .map(Some)
            .chain(everywhere)
            .collect::<Vec<_>>()
        {
            self.want(Read::list(kind, namespace, detail));
        }
    }

    fn everywhere(&mut self, kinds: &[Builtin], detail: Detail) {
        for kind in kinds {
            self.want(Read::list(&kind.id(), None, detail));
        }
    }

    fn kinds(&self) -> impl Iterator<Item = &'a Kind> + use<'a> {
        self.context
            .cluster
            .snapshot
            .kinds
            .iter()
            .filter(|kind| kind.allows("delete") && !kind.id.is_any(EVENTS))
    }

    fn has(&self, test: impl Fn(&Address) -> bool) -> bool {
        self.target.iter().any(|address| test(address))
    }

    /// Whether the target could be, or be part of, a controller, webhook or driver.
    fn may_hold_a_controller(&self) -> bool {
        self.has(|address| {
            address.namespace.is_none()
                || [WORKLOADS, ACCESS, &[ACCOUNT, SERVICE]]
                    .iter()
                    .any(|kinds| address.kind.is_any(kinds))
        })
    }

    /// The target itself, whatever it could own, and whatever could guard it.
    fn target_and_neighbours(&mut self) {
        let cluster = self.context.cluster;
        let may_hold_a_controller = self.may_hold_a_controller();
        let has_controller_finalizer = self
            .context
            .scope
            .ids()
            .any(|id| cluster.has_controller_finalizer(id));
        let is_involved = may_hold_a_controller
            || has_controller_finalizer
            || self.has(|address| is_inspected(&address.kind) || !address.kind.is_builtin());
        // Only an object of cluster scope can own something in any namespace.
        let owns_anywhere = self.has(|address| {
            address.namespace.is_none() && address.kind != NAMESPACE && address.kind != VOLUME
        });
        for kind in self.kinds() {
            let detail = if is_involved && is_inspected(&kind.id) {
                Full
            } else {
                Metadata
            };
            if kind.namespaced {
                self.in_own_namespaces(&kind.id, detail);
            }
            let is_needed_everywhere = if kind.namespaced {
                owns_anywhere
            } else {
                may_hold_a_controller || !kind.id.is_builtin()
            };
            if is_needed_everywhere {
                self.want(Read::list(
                    &kind.id,
                    None,
                    if kind.namespaced { Metadata } else { detail },
                ));
            }
        }
        self.everywhere(
            &[
                WEBHOOKS,
                &[ADMISSION_POLICY, RESTORE_RULE],
                &InCluster::KINDS,
            ]
            .concat(),
            Full,
        );
        self.everywhere(&[CRD], Metadata);
        if is_involved {
            self.everywhere(&[API_SERVICE], Full);
        }
        if self.has(|address| address.kind == CLAIM || address.kind == SECRET) {
            self.everywhere(&[VOLUME, STORAGE_CLASS], Full);
        }
    }

    /// The named and selected objects, and the Namespaces that the target is in.
    fn requested(&mut self) {
        let cluster = self.context.cluster;
        for criteria in &cluster.request.criteria {
            let detail = if criteria.reads_bodies() {
                Full
            } else {
                Metadata
            };
            self.want(Read::list(
                &criteria.kind,
                criteria.namespace.as_deref(),
                detail,
            ));
            self.everywhere(&[VOLUME], Metadata);
        }
        for name in self.namespaces_in_target.clone() {
            self.want(Read::get(&NAMESPACE.at(None, name), Metadata));
        }
        for release in &cluster.request.releases {
            for hook in &release.lasting_hooks {
                self.want(Read::get(hook, Metadata));
            }
        }
        for named in &cluster.request.named {
            if named.address.kind.is_any(EVENTS) {
                self.in_own_namespaces(&named.address.kind, Metadata);
            }
            if cluster.snapshot.at(&named.address).is_none() {
                self.want(Read::get(&named.address, Metadata));
            }
        }
    }

    /// The Services that members call, and the claims of the volumes among them.
    fn services_and_claims(&mut self) {
        let Context { cluster, scope } = self.context;
        for service in scope
            .ids()
            .flat_map(|id| called_services(cluster.object(id)))
        {
            self.want(Read::list(
                &service.kind,
                service.namespace.as_deref(),
                Full,
            ));
        }
        for volume in scope
            .ids()
            .map(|id| cluster.object(id))
            .filter(|object| object.is(VOLUME))
        {
            if let Some(claim) = volume.claim_address() {
                self.want(Read::get(&claim, Metadata));
            }
        }
    }

    /// The target's outside dependents under the user's rules, and those for which a finalizer is
    /// known to wait.
    fn declarations(&mut self) {
        let kinds: HashSet<&GroupKind> = self.target.iter().map(|address| &address.kind).collect();
        for (rule, class) in rules(self.context.cluster)
            .chain(former_rules(self.context.cluster))
            .filter(|(rule, _)| kinds.contains(&rule.needs.kind))
        {
            if let Some(dependent) = rule
                .user
                .as_ref()
                .filter(|_| class == Class::Declared || rule.finalizer.is_some())
            {
                self.want(Read::list(&dependent.kind, None, Metadata));
            }
        }
    }

    fn inventory(&mut self, entry: &Inventory) {
        match entry {
            Inventory::Object(Address {
                kind, namespace, ..
            })
            | Inventory::Labelled {
                within: Some((kind, namespace)),
                ..
            } => self.want(Read::list(kind, namespace.as_deref(), Metadata)),
            Inventory::Labelled { .. } => {
                for kind in self.kinds() {
                    self.want(Read::list(&kind.id, None, Metadata));
                }
            }
        }
    }
}
