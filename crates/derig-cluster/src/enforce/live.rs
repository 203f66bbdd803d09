//! Reads that go to the server, for decisions that a cache is not good enough for.

use std::collections::BTreeSet;

use derig_model::names::builtin::CRD;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::names::served_kinds::ServedKinds;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Read};

use crate::api::discovery::discover;
use crate::api::gone::is_definition_gone;
use crate::api::{Api, Error, reads};

pub async fn get(
    api: &Api,
    kind: &Kind,
    address: &Address,
    detail: Detail,
) -> Result<Option<Object>, Error> {
    Ok(reads::read(api, kind, &Read::get(address, detail))
        .await?
        .objects
        .pop())
}

pub async fn list(
    api: &Api,
    kind: &Kind,
    namespace: Option<&str>,
    detail: Detail,
) -> Result<Vec<Object>, Error> {
    Ok(
        reads::read(api, kind, &Read::list(&kind.id, namespace, detail))
            .await?
            .objects,
    )
}

/// The kinds of a cluster and its CRDs, which together tell a kind that is not installed from one
/// that is unavailable.
#[derive(Clone, Default)]
pub struct Served {
    pub kinds: Kinds,
    /// Defined by a CRD and missing from discovery. Their objects may exist all the same.
    pub unserved: BTreeSet<GroupKind>,
    /// The names of all CRDs.
    definitions: BTreeSet<String>,
}

impl Served {
    pub async fn discover(api: &Api) -> Result<Self, Error> {
        let mut kinds = discover(api).await?;
        let crds = kinds
            .get(&CRD.id())
            .cloned()
            .ok_or_else(|| Error::Decode("it does not serve CRDs".into()))?;
        let mut defined = list(api, &crds, None, Detail::Metadata).await?;
        let definitions = defined.iter().map(|crd| crd.name().to_owned()).collect();
        let is_served = |kinds: &Kinds, crd: &Object| {
            kinds
                .iter()
                .any(|kind| kind.definition().as_deref() == Some(crd.name()))
        };
        defined.retain(|crd| !is_served(&kinds, crd));
        if !defined.is_empty() {
            kinds = discover(api).await?;
        }
        let mut unserved = BTreeSet::new();
        for crd in defined.iter().filter(|crd| !is_served(&kinds, crd)) {
            let Some(crd) = get(api, &crds, &crd.address, Detail::Full).await? else {
                continue;
            };
            let text = |pointer| crd.text(pointer).unwrap_or_default();
            unserved.insert(GroupKind::new(
                text("/spec/group"),
                text("/spec/names/kind"),
            ));
        }
        Ok(Self {
            kinds,
            unserved,
            definitions,
        })
    }

    /// `None` if neither a CRD nor an APIService stands for the kind. An aggregated API may still have its objects.
    pub fn installed(&self, id: &GroupKind) -> Result<Option<&Kind>, String> {
        match self.kinds.get(id) {
            None if self.unserved.contains(id) => Err("its CRD is not served".to_owned()),
            None if self.kinds.stale.iter().any(|api| *api.group == *id.group) => {
                Err("its API does not answer".into())
            }
            found => Ok(found),
        }
    }

    /// `None` only if no object of the kind can exist: it was never served, or its CRD is gone.
    pub fn find(&self, id: &GroupKind, earlier: &ServedKinds) -> Result<Option<&Kind>, String> {
        let has_lost_its_crd = || {
            earlier
                .definition(id)
                .is_some_and(|name| !self.definitions.contains(name))
        };
        match self.installed(id)? {
            None if earlier.contains(id) && !has_lost_its_crd() => {
                Err("it is no longer served, and is not known to have gone with a CRD".to_owned())
            }
            found => Ok(found),
        }
    }

    /// Notes how the kind is served now, if it is.
    pub fn observe(&self, id: &GroupKind, earlier: &mut ServedKinds) {
        let Some(kind) = self.kinds.get(id) else {
            return;
        };
        match kind
            .definition()
            .filter(|name| kind.is_surely_native() || self.definitions.contains(name))
        {
            // Discovery shows a deleted CRD's kind, without this verb, for a moment after the CRD has gone.
            None if !kind.allows("create") => earlier.add(id),
            definition => earlier.set(id, definition),
        }
    }
}

/// Why the objects of a kind are unknown.
#[derive(Debug, thiserror::Error)]
pub enum Unlisted {
    #[error(transparent)]
    Request(#[from] Error),
    #[error("{0}")]
    Unavailable(String),
}

impl Unlisted {
    /// The failed request, if there was one.
    pub fn cause(&self) -> Option<&Error> {
        match self {
            Self::Request(error) => Some(error),
            Self::Unavailable(_) => None,
        }
    }
}

/// Lists a kind that may have moved to another version, or gone.
pub async fn list_any(
    api: &Api,
    kinds: &Kinds,
    read: &Read,
    earlier: &ServedKinds,
) -> Result<Vec<Object>, Unlisted> {
    let list = |kind| async move { list(api, &kind, read.namespace.as_deref(), read.detail).await };
    let listed = with_served_kind(api, kinds, &read.kind, earlier, list).await?;
    Ok(listed.unwrap_or_default())
}

/// Runs `list` on the kind as it is served now. `None` if no object of it can exist. `earlier`
/// records how it was served before, which tells whether it can have gone with a CRD.
pub(super) async fn with_served_kind<T, F: Future<Output = Result<T, Error>>>(
    api: &Api,
    kinds: &Kinds,
    id: &GroupKind,
    earlier: &ServedKinds,
    list: impl Fn(Kind) -> F,
) -> Result<Option<T>, Unlisted> {
    if let Some(kind) = kinds.get(id) {
        match list(kind.clone()).await {
            Err(error) if error.code() == Some(404) => {}
            result => return Ok(Some(result?)),
        }
    }
    let served = Served::discover(api).await?;
    let found = served.find(id, earlier).map_err(Unlisted::Unavailable)?;
    match (found, earlier.definition(id)) {
        (Some(kind), _) => Ok(Some(list(kind.clone()).await?)),
        (None, Some(name)) if !is_definition_gone(api, name).await => Err(Unlisted::Unavailable(
            "it is not served, and its CRD may exist".to_owned(),
        )),
        (None, _) => Ok(None),
    }
}
