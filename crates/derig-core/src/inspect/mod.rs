//! Questions about a snapshot that do not depend on the target: who owns, finalizes, admits and
//! names what.

pub(crate) mod access;
pub(crate) mod admission;
pub(crate) mod attribution;
pub(crate) mod bindings;
pub(crate) mod drivers;
pub(crate) mod existence;
pub(crate) mod external;
pub(crate) mod holders;
pub(crate) mod machines;
pub(crate) mod names;
pub(crate) mod outages;
mod owners;
pub(crate) mod references;
pub(crate) mod rights;
mod services;
pub(crate) mod storage;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use derig_model::catalogue::{Catalogue, Inventory};
use derig_model::names::builtin::{NAMESPACE, is_controller_finalizer};
use derig_model::names::{Address, GroupKind};
use derig_model::objects::markers::Marks;
use derig_model::objects::snapshot::{Id, Snapshot};
use derig_model::objects::{Finalizer, Object, Owner};

use self::access::Access;
use self::admission::Admission;
use self::attribution::Controllers;
use self::bindings::Bindings;
use self::holders::Holder;
use self::owners::Ownership;
use self::references::References;
use self::services::Services;
use self::storage::Storage;
use crate::target::Listing;
use crate::target::history::History;
use crate::target::request::Request;

/// A snapshot, the user's request, and one index for each sort of question that planning asks.
pub(crate) struct Cluster<'a> {
    pub snapshot: &'a Snapshot,
    pub request: &'a Request,
    pub history: &'a History,
    pub catalogue: &'a Catalogue,
    pub ownership: Ownership<'a>,
    pub services: Services,
    pub storage: Storage<'a>,
    pub access: Rc<Access<'a>>,
    pub admission: Admission<'a>,
    pub bindings: Rc<Bindings>,
    pub references: References<'a>,
    pub controllers: Controllers<'a>,
    holders: OnceCell<BTreeMap<Id, Vec<Holder>>>,
    external: OnceCell<external::Resources>,
    listings: HashMap<&'a Address, &'a Listing>,
    /// By a label's key, then its value.
    labelled: OnceCell<HashMap<String, HashMap<String, Vec<Id>>>>,
    /// For each terminating object, the dependents for which a rule holds it, with the evidence.
    pub rule_dependents: OnceCell<HashMap<Id, Vec<(Id, String)>>>,
}

impl<'a> Cluster<'a> {
    pub fn new(snapshot: &'a Snapshot, request: &'a Request, history: &'a History) -> Self {
        let catalogue = request.catalogue();
        let access = Rc::new(Access::new(snapshot));
        let bindings = Rc::new(Bindings::new(snapshot, catalogue));
        let listings = request
            .named
            .iter()
            .filter_map(|named| Some((&named.address, named.listing.as_ref()?)));
        Self {
            snapshot,
            request,
            history,
            catalogue,
            ownership: Ownership::new(snapshot),
            services: Services::new(snapshot),
            storage: Storage::new(snapshot),
            admission: Admission::new(snapshot, history),
            references: References::new(snapshot, bindings.clone()),
            controllers: Controllers::new(snapshot, catalogue, access.clone()),
            access,
            bindings,
            holders: OnceCell::new(),
            external: OnceCell::new(),
            listings: listings.collect(),
            labelled: OnceCell::new(),
            rule_dependents: OnceCell::new(),
        }
    }

    pub fn object(&self, id: Id) -> &'a Object {
        &self.snapshot[id]
    }

    /// The objects that a finalizer may be waiting for, by the object that they name.
    pub fn holders(&self) -> &BTreeMap<Id, Vec<Holder>> {
        self.holders.get_or_init(|| holders::find(self))
    }

    /// What each object stands for outside the cluster.
    pub fn external(&self) -> &external::Resources {
        self.external.get_or_init(|| external::find(self))
    }

    pub fn holders_of(&self, id: Id) -> &[Holder] {
        self.holders().get(&id).map_or(&[], Vec::as_slice)
    }

    /// The object's Namespace and CRD.
    pub fn containers_of(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        let object = self.object(id);
        let namespace = object
            .namespace()
            .and_then(|name| self.snapshot.find(NAMESPACE, None, name));
        [namespace, self.snapshot.crd_of(object.kind())]
            .into_iter()
            .flatten()
    }

    /// Whether this owner of the child is gone. An owner that the caller cannot see is assumed to
    /// exist.
    pub fn has_lost(&self, child: Id, owner: &Owner) -> bool {
        if let Some(owner) = self.snapshot.by_uid(&owner.uid) {
            return self.object(owner).gone;
        }
        let kind = GroupKind::of(&owner.api_version, &owner.kind);
        let namespace = self.object(child).namespace();
        let resolvable = self
            .snapshot
            .kinds
            .get(&kind)
            .is_some_and(|kind| namespace.is_some() || !kind.namespaced);
        resolvable && !self.history.is_new(child) && self.snapshot.sees(&kind, namespace)
    }

    /// The terminating Namespace or CRD that takes the object with it.
    pub fn terminating_namespace_or_crd(&self, id: Id) -> Option<Id> {
        self.containers_of(id)
            .find(|&container| self.object(container).terminating())
    }

    /// The finalizers that need work from outside the control plane.
    ///
    /// One that has finished still counts, so that an object keeps its place in the order while it
    /// goes.
    pub fn finalizers(&self, id: Id) -> impl Iterator<Item = &'a Finalizer> + use<'a> {
        let object = self.object(id);
        object.finalizers.iter().filter(move |finalizer| {
            is_controller_finalizer(&finalizer.name) && (!finalizer.removed || !object.alive())
        })
    }

    pub fn has_controller_finalizer(&self, id: Id) -> bool {
        self.finalizers(id).next().is_some()
    }

    pub fn abandoned(&self, id: Id) -> impl Iterator<Item = &'a Finalizer> + use<'a> {
        let abandon = &self.request.abandon;
        self.object(id)
            .finalizers
            .iter()
            .filter(move |finalizer| abandon.contains(&finalizer.name))
    }

    pub fn listing(&self, id: Id) -> Option<&'a Listing> {
        self.listings.get(&self.object(id).address).copied()
    }

    /// The markers of the live object, then those of its document in a manifest.
    pub fn marks(&self, id: Id) -> impl Iterator<Item = Marks<'a>> + use<'a> {
        let object = self.object(id);
        let listed = self.listing(id).map(|listing| Marks {
            labels: &listing.labels,
            annotations: &listing.annotations,
        });
        [Marks::of(object)].into_iter().chain(listed)
    }

    pub fn keep_marker(&self, id: Id) -> Option<String> {
        self.marks(id).find_map(|marks| marks.keep())
    }

    /// A keep marker that the plan did not show.
    pub fn new_keep_marker(&self, id: Id) -> Option<String> {
        let was_not_shown = self.history.first_new.is_some()
            && !self.history.marked.contains(&self.object(id).address);
        if was_not_shown && !self.request.include_kept && self.object(id).alive() {
            self.keep_marker(id)
        } else {
            None
        }
    }

    /// The known objects that an entry of a manager's inventory stands for.
    pub fn inventoried(&self, entry: &Inventory) -> Vec<Id> {
        match entry {
            Inventory::Object(address) => self
                .snapshot
                .at(&self.snapshot.scoped(address))
                .into_iter()
                .collect(),
            Inventory::Labelled { labels, .. } => {
                let rarest = labels
                    .iter()
                    .map(|(key, value)| self.labelled(key, value))
                    .min_by_key(|ids| ids.len());
                rarest
                    .into_iter()
                    .flatten()
                    .copied()
                    .filter(|&id| entry.includes(self.object(id)))
                    .collect()
            }
        }
    }

    fn labelled(&self, key: &str, value: &str) -> &[Id] {
        let index = self.labelled.get_or_init(|| {
            let mut index: HashMap<String, HashMap<String, Vec<Id>>> = HashMap::new();
            for id in self.snapshot.ids() {
                for (key, value) in &self.object(id).labels {
                    index
                        .entry(key.clone())
                        .or_default()
                        .entry(value.clone())
                        .or_default()
                        .push(id);
                }
            }
            index
        });
        index
            .get(key)
            .and_then(|values| values.get(value))
            .map_or(&[], Vec::as_slice)
    }

    pub fn sorted(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.snapshot.sorted(ids)
    }
}
