//! What no inspection can tell about well-known products. The knowledge is in `catalogue/*.yaml`,
//! and users add their own.

mod effects;
mod entry;
#[cfg(test)]
mod examples;
mod external;
mod inventory;
mod switches;
mod template;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

pub use self::effects::{
    Binding, Destruction, Erasure, Exemptions, FinalizerEffect, Listed, ResourceClass,
    RetainSwitch, Suspension, Uninstaller,
};
use self::entry::{Author, Effect, Entry, Parsed};
pub use self::external::ExternalResource;
pub use self::inventory::Inventory;
pub use self::switches::previous_values;
use crate::names::GroupKind;
use crate::names::builtin::VOLUME;
use crate::objects::Object;
use crate::objects::documents::{self, Document};
use crate::objects::jsonpath::{JsonPath, Subject};
use crate::rules::matching::sorted_set;
use crate::rules::{self, DependencyRule};

/// The name of each file and its documents as JSON, from the build script.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue_files.rs"));

#[derive(Debug, Default)]
pub struct Catalogue {
    rules: Vec<DependencyRule>,
    /// By a rule's name.
    rule_classes: HashMap<String, ResourceClass>,
    /// In the order in which they are tried.
    entries: Vec<Arc<Entry>>,
    /// For each kind that has entries of its own, those and the ones for any kind.
    by_kind: HashMap<GroupKind, Vec<Arc<Entry>>>,
    for_any_kind: Vec<Arc<Entry>>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Read(#[from] documents::Error),
    #[error(transparent)]
    Validate(#[from] rules::Error),
}

impl Catalogue {
    /// The CSI drivers that serve this object, whatever its kind.
    pub fn drivers_of(&self, object: &Object) -> Vec<String> {
        let of_volume = object.driver().filter(|_| object.is(VOLUME));
        let stated = of_volume
            .into_iter()
            .chain(object.inline_drivers())
            .map(str::to_owned);
        stated
            .chain(
                object
                    .finalizers
                    .iter()
                    .filter_map(|finalizer| self.driver_of(object, &finalizer.name)),
            )
            .collect()
    }

    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalogue> = LazyLock::new(|| {
            Catalogue::load(FILES)
                .unwrap_or_else(|error| panic!("the built-in catalogue is invalid: {error}"))
        });
        &BUILTIN
    }

    /// The entries among the documents of these files, ahead of the built-in ones. `None` if there
    /// are none.
    pub fn extended(files: &[(String, Vec<Document>)]) -> Result<Option<Self>, rules::Error> {
        let mut catalogue = Self::default();
        for (file, documents) in files {
            for document in documents
                .iter()
                .filter(|document| document.kind() == rules::CATALOGUE_ENTRY)
            {
                catalogue.read(file, document, Author::User)?;
            }
        }
        if catalogue.entries.is_empty() && catalogue.rules.is_empty() {
            return Ok(None);
        }
        catalogue
            .rules
            .extend(Self::builtin().rules.iter().cloned());
        catalogue
            .rule_classes
            .extend(Self::builtin().rule_classes.clone());
        for entry in &Self::builtin().entries {
            catalogue.add(entry.clone());
        }
        Ok(Some(catalogue))
    }

    fn load(files: &[(&str, &str)]) -> Result<Self, Error> {
        let mut catalogue = Self::default();
        for (file, text) in files {
            for document in documents::parse(file, text.as_bytes())? {
                catalogue.read(file, &document, Author::Project)?;
            }
        }
        Ok(catalogue)
    }

    fn read(
        &mut self,
        file: &str,
        document: &Document,
        author: Author,
    ) -> Result<(), rules::Error> {
        match entry::parse(&document.value, author).map_err(|invalid| invalid.at(file, document))? {
            Parsed::Rule(rule) => {
                let class = external::class_of_rule(&document.value)
                    .map_err(|invalid| invalid.at(file, document))?;
                self.rule_classes
                    .extend(class.map(|class| (rule.name.clone(), class)));
                self.rules.push(*rule);
            }
            Parsed::Entry(entry) => self.add(entry.into()),
        }
        Ok(())
    }

    fn add(&mut self, entry: Arc<Entry>) {
        match entry.kind() {
            Some(kind) => self
                .by_kind
                .entry(kind.clone())
                .or_insert_with(|| self.for_any_kind.clone())
                .push(entry.clone()),
            None => {
                for entries in self.by_kind.values_mut() {
                    entries.push(entry.clone());
                }
                self.for_any_kind.push(entry.clone());
            }
        }
        self.entries.push(entry);
    }

    pub fn rules(&self) -> &[DependencyRule] {
        &self.rules
    }

    /// Every kind whose objects an entry looks at.
    pub fn kinds_of_entries(&self) -> impl Iterator<Item = &GroupKind> {
        let evidence = self.entries.iter().flat_map(|entry| match &entry.effect {
            Effect::Uninstaller(uninstaller) => uninstaller.evidence_of_use.as_slice(),
            _ => &[],
        });
        self.by_kind.keys().chain(evidence)
    }

    /// The kinds whose objects may manage or protect others, each once.
    pub fn kinds_that_list_others(&self) -> BTreeSet<&GroupKind> {
        let lists =
            |entry: &&Arc<Entry>| matches!(entry.effect, Effect::Manages(_) | Effect::Protects(_));
        self.entries
            .iter()
            .filter(lists)
            .filter_map(|entry| entry.kind())
            .collect()
    }

    /// The fields of this kind's bodies that its own entries and rules read, two levels deep, such
    /// as `status.resources`.
    pub fn paths(&self, kind: &GroupKind) -> Vec<String> {
        let entries = self.candidates(kind).filter(|entry| entry.kind().is_some());
        let rules = self
            .rules
            .iter()
            .filter(|rule| rule.user_kind() == Some(kind));
        let of_entries = entries
            .flat_map(Entry::paths)
            .filter_map(JsonPath::body_field);
        sorted_set(of_entries.chain(rules.flat_map(DependencyRule::paths)))
    }

    /// The fields of this object's body that entries read, also those that know it only by a
    /// finalizer.
    pub fn paths_into(&self, object: &Object) -> Vec<String> {
        let entries = self
            .candidates(object.kind())
            .filter(|entry| entry.kind().is_some() || entry.concerns(object));
        sorted_set(
            entries
                .flat_map(Entry::paths)
                .filter_map(JsonPath::narrowest_body_field),
        )
    }

    /// The annotations that entries and rules read, on objects of any kind.
    pub fn annotation_keys(&self) -> Vec<String> {
        let paths = self
            .entries
            .iter()
            .flat_map(|entry| [entry.paths(), entry.paths_into_inventory()].concat());
        let of_entries = paths.filter_map(JsonPath::annotation_key);
        sorted_set(of_entries.chain(self.rules.iter().flat_map(DependencyRule::annotation_keys)))
    }

    /// The objects that this one's finalizers would delete, if it were deleted as it is now.
    pub fn destruction(&self, object: &Object) -> Vec<Destruction> {
        let mut destructions = Vec::new();
        for entry in self.applying_to(object) {
            let Effect::Destroys(destroys) = &entry.effect else {
                continue;
            };
            let objects = inventory::list(&destroys.objects, object);
            let remote = destroys
                .remote
                .as_ref()
                .is_some_and(|remote| remote.holds(object));
            if objects.is_empty() && destroys.what.is_none() {
                continue;
            }
            destructions.extend(
                entry
                    .pending_finalizers(object)
                    .map(|finalizer| Destruction {
                        finalizer: finalizer.to_owned(),
                        objects: objects.clone(),
                        what: destroys.what.clone(),
                        remote,
                        spared: Exemptions(destroys.spares.clone()),
                        retain: destroys.retain.clone(),
                    }),
            );
        }
        destructions
    }

    /// What its deletion would erase outside Kubernetes, by the first entry that applies.
    pub fn erasure(&self, object: &Object) -> Option<Erasure> {
        self.applying_to(object).find_map(|entry| {
            let Effect::Erases(erases) = &entry.effect else {
                return None;
            };
            let finalizer = entry.pending_finalizers(object).next().map(str::to_owned);
            (finalizer.is_some() || erases.finalizers.is_empty()).then(|| Erasure {
                finalizer,
                what: erases.what.clone(),
                is_backup: erases.backup,
                class: erases.class,
                id: erases.id.as_ref().and_then(|id| id.fill(object)),
                retain: erases.retain.clone(),
                adopt: erases.adopt.as_ref().and_then(|adopt| adopt.fill(object)),
            })
        })
    }

    pub fn effect_of(&self, object: &Object, finalizer: &str) -> FinalizerEffect {
        let effect = |entry: &Entry| match &entry.effect {
            Effect::Erases(_) if entry.guard_holds(object) => FinalizerEffect::Erases,
            Effect::Destroys(destroys)
                if entry.guard_holds(object)
                    && (destroys.what.is_some()
                        || !inventory::list(&destroys.objects, object).is_empty()) =>
            {
                FinalizerEffect::Erases
            }
            Effect::Erases(_) | Effect::Destroys(_) => FinalizerEffect::Harmless,
            Effect::Harmless(_) if entry.guard_holds(object) => FinalizerEffect::Harmless,
            _ => FinalizerEffect::Unknown,
        };
        let naming = self
            .candidates(object.kind())
            .filter(|entry| entry.names(finalizer) && entry.concerns(object));
        naming.map(effect).min().unwrap_or(FinalizerEffect::Unknown)
    }

    pub fn suspension(&self, object: &Object) -> Option<Suspension> {
        self.applying_to(object).find_map(|entry| {
            let Effect::Suspended(suspended) = &entry.effect else {
                return None;
            };
            let finalizer = entry.pending_finalizers(object).next()?.to_owned();
            Some(Suspension {
                finalizer,
                reason: entry.reason.clone(),
                advice: suspended.advice.clone(),
            })
        })
    }

    /// The objects in this cluster that this one's controller creates again if they are deleted.
    pub fn management(&self, object: &Object) -> Option<Listed> {
        self.applying_to(object)
            .find_map(|entry| match &entry.effect {
                Effect::Manages(manages) => entry.listed(&manages.objects, object),
                _ => None,
            })
    }

    /// What the object is the record of having installed in this cluster.
    pub fn installation(&self, object: &Object) -> Option<Listed> {
        self.applying_to(object)
            .find_map(|entry| match &entry.effect {
                Effect::Installs(installs) => entry.listed(&installs.objects, object),
                _ => None,
            })
    }

    /// The kinds whose objects may be the record of an install, each once.
    pub fn kinds_that_install(&self) -> BTreeSet<&GroupKind> {
        self.entries
            .iter()
            .filter(|entry| matches!(entry.effect, Effect::Installs(_)))
            .filter_map(|entry| entry.kind())
            .collect()
    }

    /// What a webhook keeps from being deleted for as long as the object exists.
    pub fn protection(&self, object: &Object) -> Option<Listed> {
        self.applying_to(object)
            .find_map(|entry| match &entry.effect {
                Effect::Protects(protects) => entry.listed(&protects.objects, object),
                _ => None,
            })
    }

    /// The claim for which the object was made.
    pub fn binding(&self, object: &Object) -> Option<Binding> {
        self.applying_to(object).find_map(|entry| {
            let Effect::Bound(bound) = &entry.effect else {
                return None;
            };
            let is_reclaimed = bound
                .reclaimed
                .as_ref()
                .is_some_and(|reclaimed| reclaimed.holds(object));
            Binding::read(object.at(&bound.path).first()?, is_reclaimed)
        })
    }

    /// The name of the CSI driver that removes this finalizer.
    pub fn driver_of(&self, object: &Object, finalizer: &str) -> Option<String> {
        self.applying_to(object)
            .filter(|entry| entry.names(finalizer))
            .find_map(|entry| match &entry.effect {
                Effect::ServedByDriver(served) => object.texts_at(&served.path).into_iter().next(),
                _ => None,
            })
    }

    /// Whether the cloud provider may run this finalizer's controller outside the cluster.
    pub fn is_cloud_managed(&self, object: &Object, finalizer: &str) -> bool {
        self.applying_to(object)
            .any(|entry| matches!(entry.effect, Effect::CloudManaged(_)) && entry.names(finalizer))
    }

    /// Whether its controller does nothing while the object has a second finalizer.
    pub fn waits_to_be_last(&self, object: &Object) -> bool {
        self.applying_to(object)
            .any(|entry| matches!(entry.effect, Effect::LastFinalizer(_)))
    }

    /// If a webhook would act on a dry run of its DELETE, the entry's advice.
    pub fn forbids_dry_run(&self, object: &Object) -> Option<&str> {
        self.applying_to(object)
            .find_map(|entry| match &entry.effect {
                Effect::NoDryRun(no_dry_run) => Some(no_dry_run.advice.as_str()),
                _ => None,
            })
    }

    /// The product that this object stands for, if that needs its own uninstaller.
    pub fn uninstaller(&self, object: &Object) -> Option<Uninstaller> {
        self.applying_to(object)
            .find_map(|entry| match &entry.effect {
                Effect::Uninstaller(uninstaller) => Some(uninstaller.clone()),
                _ => None,
            })
    }

    fn candidates(&self, kind: &GroupKind) -> impl Iterator<Item = &Entry> + use<'_> {
        self.by_kind
            .get(kind)
            .unwrap_or(&self.for_any_kind)
            .iter()
            .map(Arc::as_ref)
    }

    fn applying_to<'a>(&'a self, object: &Object) -> impl Iterator<Item = &'a Entry> {
        self.candidates(object.kind())
            .filter(move |entry| entry.concerns(object) && entry.guard_holds(object))
    }
}
