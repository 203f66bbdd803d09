//! What no inspection can tell about well-known products. The knowledge is in `catalogue/*.yaml`.

mod entry;
mod inventory;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use self::entry::{Effect, Entry, Parsed};
pub use self::inventory::Inventory;
use crate::conditions::{Condition, any_holds};
use crate::documents;
use crate::identity::GroupKind;
use crate::jsonpath::JsonPath;
use crate::matching::sorted_set;
use crate::object::Object;
use crate::rules::{self, DependencyRule};

/// The name and text of each file, as the build script found them.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue_files.rs"));

#[derive(Debug, Default)]
pub struct Catalogue {
    rules: Vec<DependencyRule>,
    entries: Vec<Entry>,
}

/// What one finalizer destroys when it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Destruction {
    pub finalizer: String,
    pub objects: Vec<Inventory>,
    /// The objects are in another cluster.
    pub remote: bool,
    /// Data outside Kubernetes, such as "its backup in storage".
    pub erases: Option<String>,
    pub reason: String,
    pub spared: Exemptions,
}

/// A finalizer that will not do its work, and so leaks or hangs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspension {
    pub finalizer: String,
    pub reason: String,
    pub advice: String,
}

/// What an object puts back in this cluster for as long as it exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Management {
    pub objects: Vec<Inventory>,
    pub reason: String,
}

/// A product that has a removal procedure of its own.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Uninstaller {
    pub product: String,
    pub advice: String,
    /// The procedure matters only while an object of one of these kinds exists; always, if there are none.
    #[serde(default)]
    pub evidence_of_use: Vec<GroupKind>,
}

/// The markers by which an object in an inventory opts out. They are on that object, not in the inventory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exemptions(Vec<Condition>);

impl Exemptions {
    pub fn include(&self, object: &Object) -> bool {
        any_holds(&self.0, object)
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Read(#[from] documents::Error),
    #[error(transparent)]
    Validate(#[from] rules::Error),
}

impl Catalogue {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalogue> = LazyLock::new(|| {
            Catalogue::load(FILES).unwrap_or_else(|error| panic!("the built-in catalogue is invalid: {error}"))
        });
        &BUILTIN
    }

    fn load(files: &[(&str, &str)]) -> Result<Self, Error> {
        let mut catalogue = Self::default();
        for (file, text) in files {
            for document in documents::parse(file, text.as_bytes())? {
                match entry::parse(&document.value).map_err(|invalid| invalid.at(file, &document))? {
                    Parsed::Rule(rule) => catalogue.rules.push(*rule),
                    Parsed::Entry(entry) => catalogue.entries.push(*entry),
                }
            }
        }
        Ok(catalogue)
    }

    pub fn rules(&self) -> &[DependencyRule] {
        &self.rules
    }

    /// The kinds that entries are for, each once. An entry for every kind reads only metadata.
    pub fn kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.entries.iter().filter_map(Entry::kind).collect::<BTreeSet<_>>().into_iter()
    }

    /// The fields of this kind's bodies that entries and rules read, two levels deep, such as `status.resources`.
    pub fn paths(&self, kind: &GroupKind) -> Vec<String> {
        let entries = self.entries.iter().filter(|entry| entry.kind() == Some(kind));
        let rules = self.rules.iter().filter(|rule| rule.user.as_ref().is_some_and(|user| user.kind == *kind));
        let of_entries = entries.flat_map(Entry::paths).filter_map(JsonPath::body_field);
        sorted_set(of_entries.chain(rules.flat_map(DependencyRule::paths)))
    }

    /// The annotations that entries and rules read, on objects of any kind.
    pub fn annotation_keys(&self) -> Vec<String> {
        let paths = self.entries.iter().flat_map(|entry| [entry.paths(), entry.paths_into_inventory()].concat());
        let of_entries = paths.filter_map(JsonPath::annotation_key);
        sorted_set(of_entries.chain(self.rules.iter().flat_map(DependencyRule::annotation_keys)))
    }

    /// What the object's finalizers would destroy if it were deleted as it is now.
    pub fn destruction(&self, object: &Object) -> Vec<Destruction> {
        let mut destructions = Vec::new();
        for entry in self.entries_for(object) {
            let (finalizers, objects, remote, erases, spared) = match &entry.effect {
                Effect::Destroys(destroys) => {
                    let objects = inventory::list(&destroys.objects, object);
                    let remote = destroys.remote.as_ref().is_some_and(|remote| remote.holds(object));
                    (&destroys.finalizers, objects, remote, None, destroys.spares.clone())
                }
                Effect::Erases(erases) => (&erases.finalizers, Vec::new(), false, Some(&erases.what), Vec::new()),
                _ => continue,
            };
            if objects.is_empty() && erases.is_none() {
                continue;
            }
            destructions.extend(present(finalizers, object).map(|finalizer| Destruction {
                finalizer,
                objects: objects.clone(),
                remote,
                erases: erases.cloned(),
                reason: entry.reason.clone(),
                spared: Exemptions(spared.clone()),
            }));
        }
        destructions
    }

    pub fn suspension(&self, object: &Object) -> Option<Suspension> {
        self.entries_for(object).find_map(|entry| {
            let Effect::Suspended(suspended) = &entry.effect else { return None };
            let finalizer = present(&suspended.finalizers, object).next()?;
            Some(Suspension { finalizer, reason: entry.reason.clone(), advice: suspended.advice.clone() })
        })
    }

    /// By the first entry that applies and lists anything.
    pub fn management(&self, object: &Object) -> Option<Management> {
        self.entries_for(object).find_map(|entry| {
            let Effect::Manages(manages) = &entry.effect else { return None };
            let objects = Some(inventory::list(&manages.objects, object)).filter(|objects| !objects.is_empty())?;
            Some(Management { objects, reason: entry.reason.clone() })
        })
    }

    /// The product that this object stands for, if that needs its own uninstaller.
    pub fn uninstaller(&self, object: &Object) -> Option<Uninstaller> {
        self.entries_for(object).find_map(|entry| match &entry.effect {
            Effect::Uninstaller(uninstaller) => Some(uninstaller.clone()),
            _ => None,
        })
    }

    fn entries_for(&self, object: &Object) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.applies_to(object))
    }
}

fn present(finalizers: &[String], object: &Object) -> impl Iterator<Item = String> {
    finalizers.iter().filter(|finalizer| object.has_finalizer(finalizer)).cloned()
}
