//! The custom kinds of which only objects with a finalizer matter outside the target's namespaces.

use std::collections::{BTreeSet, HashSet};

use derig_model::names::GroupKind;
use derig_model::names::builtin::CRD;
use derig_model::objects::snapshot::Detail::Metadata;
use derig_model::objects::snapshot::{NameHash, Read, Skimming};

use super::WantedReads;
use super::bodies::ProductsWithCleanUp;
use crate::inspect::admission::called_services;
use crate::inspect::names::api_domain;
use crate::inspect::references::each_possible_name;

impl WantedReads<'_> {
    /// Asks for each custom kind across the cluster, since its objects could name the target, and
    /// says which lists may be skimmed. Call it last, when it is known which kinds are needed whole.
    pub(super) fn custom_kinds(&mut self, products: &ProductsWithCleanUp) -> Skimming {
        let kinds: Vec<&GroupKind> = (self.kinds())
            .filter(|kind| kind.namespaced && !kind.id.is_builtin())
            .map(|kind| &kind.id)
            .collect();
        let cluster = self.context.cluster;
        let snapshot = cluster.snapshot;
        let has_skimmed = kinds.iter().any(|kind| snapshot.has_skimmed(kind));
        let names = has_skimmed.then(|| self.mentioned_names());
        let described = self.described_kinds();
        let converted = self.converted_by_the_target();
        let mut skimmed = BTreeSet::new();
        for kind in kinds {
            let is_needed_whole = cluster.request.reads_everything
                || self.listed_everywhere.contains(kind)
                || described.contains(kind)
                || converted.contains(kind)
                || products.get(&api_domain(&kind.group)) == Some(&true)
                || (names.as_ref()).is_some_and(|names| snapshot.has_omitted_any(kind, names));
            if !is_needed_whole {
                skimmed.insert(kind.clone());
            }
            if is_needed_whole || !snapshot.has_skimmed(kind) {
                self.want(Read::list(kind, None, Metadata));
            }
        }
        let namespaces = self.namespaces_in_target.iter();
        Skimming {
            kinds: skimmed,
            namespaces: namespaces.map(|&name| name.to_owned()).collect(),
        }
    }

    /// The kinds that a rule, the catalogue or `--keep` speaks of.
    fn described_kinds(&self) -> HashSet<GroupKind> {
        let cluster = self.context.cluster;
        let request = cluster.request;
        let rules = (request.rules.iter())
            .chain(&request.former_rules)
            .chain(cluster.catalogue.rules());
        rules
            .flat_map(|rule| rule.user_kind().into_iter().chain([&rule.needs.kind]))
            .chain(cluster.catalogue.kinds_of_entries())
            .chain(request.keep.iter().map(|keep| &keep.kind))
            .cloned()
            .collect()
    }

    /// The kinds that could not be read without a Service in the target's namespaces.
    fn converted_by_the_target(&self) -> HashSet<GroupKind> {
        let snapshot = self.context.cluster.snapshot;
        let calls_the_target = |crd: &_| {
            called_services(&snapshot[*crd]).iter().any(|service| {
                (service.namespace.as_deref())
                    .is_some_and(|namespace| self.namespaces_in_target.contains(namespace))
            })
        };
        let definitions = snapshot.of_kinds(&[CRD]).filter(calls_the_target);
        definitions
            .filter_map(|crd| snapshot.defined_by(crd).cloned())
            .collect()
    }

    /// Every name by which planning could look up an object of a skimmed kind.
    fn mentioned_names(&self) -> HashSet<NameHash> {
        let cluster = self.context.cluster;
        let mut names = HashSet::new();
        let mut add = |name: &str| _ = names.insert(NameHash::of(name));
        for id in cluster.snapshot.ids() {
            let object = cluster.object(id);
            object.owners.iter().for_each(|owner| add(&owner.name));
            if self.context.scope.contains(id) || !object.kind().is_builtin() {
                each_possible_name(object, &mut add);
                let declared = cluster
                    .marks(id)
                    .filter_map(|marks| marks.depends_on().ok());
                declared.flatten().for_each(|needed| add(&needed.name));
            }
        }
        for denial in cluster.history.denials.values() {
            denial.possible_names().for_each(&mut add);
        }
        names
    }
}
