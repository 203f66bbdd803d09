//! Which objects a plan reads in full. For the rest, their metadata is enough.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use derig_model::names::builtin::{CRD, JOB, POD, SECRET};
use derig_model::names::{Address, GroupKind};
use derig_model::objects::snapshot::Detail::{Full, Metadata};
use derig_model::objects::snapshot::{Id, Read};
use derig_model::traversal::reach;

use super::{MOST_NAMESPACES, WantedReads, is_inspected};
use crate::inspect::holders::seems_to_wait_for_dependents;
use crate::inspect::names::api_domain;
use crate::inspect::references::Certainty;
use crate::order::edges::Class;
use crate::order::edges::declared::{former_rules, rules};
use crate::scope::Context;

/// Beyond this many objects, one list is cheaper than a get for each.
const MOST_GETS: usize = 4;

/// By API domain, the products whose members have a finalizer, and for each whether one of those
/// seems to wait for the objects that name it.
pub(super) type ProductsWithCleanUp<'a> = BTreeMap<Vec<&'a str>, bool>;

impl<'a> WantedReads<'a> {
    /// Jobs are not watched, so a Pod may be the first sign that a clean-up has started one.
    pub(super) fn jobs_of_new_pods(&mut self) {
        let Context { cluster, scope } = self.context;
        let snapshot = cluster.snapshot;
        let new = scope.ids().filter(|&id| cluster.history.is_new(id));
        for pod in new
            .map(|id| &snapshot[id])
            .filter(|object| object.is(POD) && object.alive())
        {
            let unseen = pod.owners.iter().filter(|owner| {
                GroupKind::of(&owner.api_version, &owner.kind) == JOB
                    && snapshot.by_uid(&owner.uid).is_none()
            });
            let gets = unseen.map(|job| Read::get(&JOB.at(pod.namespace(), &job.name), Full));
            self.wanted
                .extend(gets.filter(|get| snapshot.outcome(get).is_none()));
        }
    }

    pub(super) fn products_with_clean_up(&self) -> ProductsWithCleanUp<'a> {
        let Context { cluster, scope } = self.context;
        let is_custom = |id: &Id| !cluster.object(*id).kind().is_builtin();
        let mut products = ProductsWithCleanUp::new();
        for id in scope
            .ids()
            .filter(is_custom)
            .filter(|&id| cluster.has_controller_finalizer(id))
        {
            *products
                .entry(api_domain(&cluster.object(id).kind().group))
                .or_default() |= seems_to_wait_for_dependents(cluster, id);
        }
        products
    }

    /// The objects without finalizers that could name a member of their own product, and so hold
    /// it.
    fn possible_holders(&self, products: &ProductsWithCleanUp) -> Vec<Id> {
        let Context { cluster, scope } = self.context;
        let mut found = Vec::new();
        for kind in cluster
            .snapshot
            .kinds
            .iter()
            .filter(|kind| !kind.id.is_builtin())
        {
            let Some(&is_waiting) = products.get(&api_domain(&kind.id.group)) else {
                continue;
            };
            found.extend(
                cluster
                    .snapshot
                    .of_kind(&kind.id)
                    .filter(|&id| is_waiting || scope.contains(id)),
            );
        }
        found
    }

    /// Asks for the objects whose spec says what they need, destroy or put back.
    pub(super) fn bodies(&mut self, products: &ProductsWithCleanUp) {
        let mut nearer = BTreeSet::new();
        let mut needed = self.needed_bodies(&mut nearer);
        needed.extend(self.possible_holders(products));
        self.want_bodies(needed);
        self.want_nearer(nearer);
    }

    /// An object that seems to name a member in another namespace more likely names one of that
    /// name in its own, which has not been read yet.
    fn want_nearer(&mut self, addresses: BTreeSet<Address>) {
        let are_many = addresses.len() > MOST_NAMESPACES;
        for address in addresses {
            if are_many {
                self.want(Read::list(&address.kind, None, Metadata));
            }
            self.want(Read::get(&address, Metadata));
        }
    }

    /// `nearer` gets the addresses for [`Self::want_nearer`].
    fn needed_bodies(&self, nearer: &mut BTreeSet<Address>) -> Vec<Id> {
        let Context { cluster, scope } = self.context;
        let snapshot = cluster.snapshot;
        let may_hold_a_controller = self.may_hold_a_controller();
        let is_custom =
            |id: &Id| !cluster.object(*id).kind().is_builtin() && !cluster.object(*id).gone;
        let working = snapshot
            .ids()
            .filter(|&id| cluster.has_controller_finalizer(id) || self.context.is_active(id))
            .filter(is_custom);
        let mut needed = reach(working, |id| {
            let references = cluster.references.mentions(id);
            nearer.extend(
                references
                    .iter()
                    .filter(|reference| scope.contains(reference.needed))
                    .filter_map(|reference| cluster.references.nearer_address(id, reference)),
            );
            references
                .into_iter()
                .filter(|reference| reference.certainty != Certainty::Coincidence)
                .map(|reference| reference.needed)
                .filter(is_custom)
        });
        let taken = || scope.ids().chain(self.collateral.iter().copied());
        needed.extend(taken().filter(|&id| is_inspected(cluster.object(id).kind())));
        let taken: HashSet<Id> = taken().collect();
        let target_kinds: HashSet<&GroupKind> =
            self.target.iter().map(|address| &address.kind).collect();
        let reading = rules(cluster)
            .chain(former_rules(cluster))
            .filter(|(rule, class)| {
                let is_enforced =
                    rule.finalizer.is_some() && target_kinds.contains(&rule.needs.kind);
                (*class == Class::Declared || is_enforced) && !rule.paths().is_empty()
            });
        let dependents: HashSet<&GroupKind> =
            reading.filter_map(|(rule, _)| rule.user_kind()).collect();
        for kind in snapshot
            .kinds
            .iter()
            .filter(|kind| snapshot.of_kind(&kind.id).next().is_some())
        {
            let is_read =
                dependents.contains(&kind.id) || !cluster.catalogue.paths(&kind.id).is_empty();
            // Outside built-in objects are not read: they are many, and the catalogue's rules about
            // them affect only the order.
            let counts =
                |id: &Id| is_custom(id) || taken.contains(id) || dependents.contains(&kind.id);
            needed.extend(
                snapshot
                    .of_kind(&kind.id)
                    .filter(|_| is_read)
                    .filter(counts),
            );
            needed.extend(
                snapshot
                    .crd_of(&kind.id)
                    .filter(|_| kind.versions.len() > 1 && may_hold_a_controller),
            );
        }
        needed
    }

    /// Asks for those that have not been read, with a list where that is cheaper than a get for
    /// each.
    pub(super) fn want_bodies(&mut self, needed: Vec<Id>) {
        let cluster = self.context.cluster;
        let snapshot = cluster.snapshot;
        let mut groups: BTreeMap<&GroupKind, BTreeMap<Option<&str>, BTreeSet<&Address>>> =
            BTreeMap::new();
        for object in needed
            .into_iter()
            .map(|id| cluster.object(id))
            .filter(|object| object.body.is_none() && !object.gone && !object.is(SECRET))
        {
            groups
                .entry(object.kind())
                .or_default()
                .entry(object.namespace())
                .or_default()
                .insert(&object.address);
        }
        for (kind, places) in groups {
            if places.len() > MOST_NAMESPACES && *kind != POD {
                self.want(Read::list(kind, None, Full));
            }
            for (namespace, addresses) in places {
                if addresses.len() > MOST_GETS && *kind != CRD {
                    self.want(Read::list(kind, namespace, Full));
                }
                // The get is wanted even if a list has been made, since that list may be older than
                // the object or its last change.
                let gets = addresses
                    .into_iter()
                    .map(|address| Read::get(address, Full));
                self.wanted
                    .extend(gets.filter(|get| snapshot.outcome(get).is_none()));
            }
        }
    }
}
