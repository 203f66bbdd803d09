//! Everything that a plan depends on besides the cluster.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use derig_model::catalogue::Catalogue;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::Object;
use derig_model::objects::selection::Criteria;
use derig_model::rules::DependencyRule;
use serde::Serialize;

use super::Named;
use super::external::External;
use super::keep::Keep;
use super::product::ProductTarget;

/// The target, and the user's choices about it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub named: Vec<Named>,
    /// The selectors that gave those names, one for each kind. An object must still match when its
    /// turn comes.
    pub criteria: Vec<Criteria>,
    /// For an address listed here, the target is only the object with that UID, not a later one of
    /// the same name.
    pub uids: HashMap<Address, String>,
    pub releases: Vec<Release>,
    /// Unlike a selector, it is applied anew whenever the cluster is read.
    pub external: Option<External>,
    pub product: Option<ProductTarget>,
    /// Problems found while the target was read. Each is an object, and a reason that completes a
    /// sentence about it.
    pub obstacles: Vec<(Address, String)>,
    pub rules: Vec<DependencyRule>,
    /// What the cluster's rules said before an edit. Each keeps only the deleted objects that have
    /// its hold.
    pub former_rules: Vec<DependencyRule>,
    /// The built-in catalogue with the user's own entries, if there are any.
    pub own_catalogue: Option<Arc<Catalogue>>,
    pub allow: BTreeSet<Risk>,
    pub abandon: Vec<String>,
    pub with_dependents: bool,
    pub remove_guest_finalizers: bool,
    pub include_kept: bool,
    pub keep: Vec<Keep>,
    pub keep_data: bool,
    pub keep_going: bool,
    pub settle: Duration,
    /// The grace period of the named objects, in place of their own.
    pub grace_seconds: Option<u32>,
    pub caller: Caller,
    /// No list is skimmed, since what is read is stored and may serve other plans.
    pub reads_everything: bool,
}

impl Request {
    pub fn catalogue(&self) -> &Catalogue {
        self.own_catalogue
            .as_deref()
            .unwrap_or_else(|| Catalogue::builtin())
    }

    /// The user's choices, with no target.
    pub fn choices(&self) -> Self {
        Self {
            named: Vec::new(),
            criteria: Vec::new(),
            uids: HashMap::new(),
            releases: Vec::new(),
            external: None,
            product: None,
            obstacles: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether a fence keeps managers from putting the target back.
    pub fn is_fenced(&self) -> bool {
        self.external.as_ref().is_some_and(External::is_fenced)
    }

    /// The `--keep` that names the object.
    pub fn keep_for(&self, address: &Address) -> Option<&Keep> {
        self.keep.iter().find(|keep| keep.matches(address))
    }

    pub fn criteria_for(&self, kind: &GroupKind) -> Option<&Criteria> {
        self.criteria.iter().find(|criteria| criteria.kind == *kind)
    }

    /// Whether an object at a selected address fails the selector that it was named by.
    pub fn has_deselected(&self, object: &Object) -> bool {
        self.criteria_for(object.kind())
            .is_some_and(|criteria| !criteria.still_matches(object))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub user: String,
    pub groups: Vec<String>,
}

/// A Helm release that named objects come from.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub namespace: String,
    pub name: String,
    /// The objects that its hooks will create, each with a description.
    pub hooks: Vec<(Address, String)>,
    /// Its hooks' objects that nothing deletes, whether or not they exist.
    pub lasting_hooks: Vec<Address>,
    /// The CRDs of its chart's `crds/`.
    pub crds: Vec<Address>,
    pub runs_pre_delete_hooks: bool,
    /// The objects that store its history.
    pub records: Vec<Address>,
    pub keeps_history: bool,
    /// Of its latest revision's record. A dump has none.
    pub revision_uid: String,
    /// Why its hooks cannot run or its history cannot be changed, as in [`Request::obstacles`].
    pub obstacles: Vec<(Address, String)>,
}

impl Release {
    pub fn unit(&self) -> String {
        format!("release {}/{}", self.namespace, self.name)
    }
}

/// A harm that derig refuses unless `--allow` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Strands,
    Guests,
    Volumes,
    Destroys,
    Shared,
    Suspended,
    Managed,
    Uninstaller,
    Provider,
}

impl Risk {
    pub const NAMES: [(Self, &str); 9] = [
        (Self::Strands, "strands"),
        (Self::Guests, "guests"),
        (Self::Volumes, "volumes"),
        (Self::Destroys, "destroys"),
        (Self::Shared, "shared"),
        (Self::Suspended, "suspended"),
        (Self::Managed, "managed"),
        (Self::Uninstaller, "uninstaller"),
        (Self::Provider, "provider"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

impl FromStr for Risk {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::NAMES.iter().find(|(_, known)| *known == name);
        known
            .map(|(risk, _)| *risk)
            .ok_or_else(|| format!("no risk is called {name}"))
    }
}
