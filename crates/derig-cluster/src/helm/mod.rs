//! `helm uninstall` for releases of Helm 3 and 4, except for deleting the objects, which the
//! executor does.
//!
//! [`Release::load`] reads, [`Release::begin`] goes before the teardown and [`Release::finish`] after it. Progress is
//! kept where Helm keeps it, in the latest revision's status and its hooks' last runs, so that a run killed at any point
//! can be repeated.

mod error;
mod follow;
#[cfg(test)]
mod fuzz;
mod hook;
mod probe;
mod record;
mod run;
mod stall;
mod storage;

use std::collections::BTreeSet;
use std::time::Duration;

use derig_core::target::{Named, manifest};
use derig_model::names::Address;
use derig_model::names::builtin::NAMESPACE;
use derig_model::names::kinds::Kinds;
use derig_model::objects::documents;
use futures::future::try_join_all;
use serde::de::IgnoredAny;
use tokio::time::Instant;

pub use self::error::Error;
pub use self::hook::HookSummary;
use self::hook::{Hook, POST_DELETE, PRE_DELETE};
use self::storage::{Revision, Status, Storage, Stored};
use crate::api::{Api, Request};

/// Once the objects are gone, the history is worth removing even past the deadline.
const PURGE_GRACE: Duration = Duration::from_secs(10);

pub struct Settings {
    pub no_hooks: bool,
    pub keep_history: bool,
    pub deadline: Instant,
}

/// A release as it was when it was loaded. It has no `Debug`, because its hooks may be Secrets.
pub struct Release {
    storage: Storage,
    /// Oldest first, and never empty.
    history: Vec<Revision>,
    /// The latest revision. `None` if it is uninstalled.
    loaded: Option<Stored>,
    named: Vec<Named>,
    /// Those that have yet to run, in their order.
    hooks: Vec<Hook>,
    /// The objects of its hooks for every event.
    hook_objects: Vec<Address>,
    crds: Vec<Address>,
}

impl Release {
    /// Reads the release from the storage that `HELM_DRIVER` names. `None` if there is no such release.
    pub async fn load(
        api: &Api,
        kinds: &Kinds,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Self>, Error> {
        let driver = std::env::var_os("HELM_DRIVER").unwrap_or_default();
        let storage = Storage::new(&driver.to_string_lossy(), kinds, namespace, name)?;
        let history = storage.history(api).await?;
        if history.is_empty() {
            return storage.check_other_driver(api, kinds).await.map(|()| None);
        }
        let live = with_objects(&history);
        let mut records =
            try_join_all(live.iter().map(|revision| storage.read(api, revision))).await?;

        let mut named = Vec::new();
        for (revision, Stored { record, .. }) in live.iter().zip(&records) {
            let source = format!(
                "the manifest of {}, revision {}",
                storage.release(),
                revision.number
            );
            let documents = documents::parse(&source, record.manifest().as_bytes())?;
            named.extend(manifest::listed(
                &source, &documents, kinds, namespace, false,
            )?);
        }
        for listing in named.iter_mut().flat_map(|named| &mut named.listing) {
            listing.source = storage.release();
        }

        let (hooks, crds) = match (live.last(), records.last()) {
            (Some(latest), Some(Stored { record, .. })) => {
                // Helm stores `uninstalling` as it starts the first hook. It runs them all again after a failure, since
                // one may need an earlier one that a delete policy has removed.
                let has_begun = latest.status == Status::Uninstalling
                    && !record.has_unfinished_hook(PRE_DELETE);
                let events: &[_] = if has_begun {
                    &[POST_DELETE]
                } else {
                    &[PRE_DELETE, POST_DELETE]
                };
                (hook::of(record, events, kinds, namespace)?, record.crds())
            }
            _ => Default::default(),
        };
        Ok(Some(Self {
            storage,
            history,
            named: manifest::collapsed(named),
            hooks,
            hook_objects: records
                .iter()
                .flat_map(|stored| hook::addresses(&stored.record, kinds, namespace))
                .collect(),
            loaded: records.pop(),
            crds,
        }))
    }

    /// What plans and messages call it.
    pub fn unit(&self) -> String {
        self.storage.release()
    }

    pub fn revision_uid(&self) -> &str {
        &self.latest().uid
    }

    /// The objects that the release may have in the cluster.
    pub fn named(&self) -> Vec<Named> {
        self.named.clone()
    }

    /// The hooks that have yet to run, in their order.
    pub fn hooks(&self) -> Vec<HookSummary> {
        self.hooks.iter().map(|hook| hook.summary.clone()).collect()
    }

    /// The objects of its hooks that an uninstall leaves, if they exist or are created.
    pub fn lasting_hooks(&self, no_hooks: bool) -> Vec<Address> {
        let is_removed = |address: &&Address| {
            let mut own = self
                .hooks
                .iter()
                .filter(|hook| hook.summary.address == **address);
            !no_hooks && own.any(|hook| !hook.lasts())
        };
        let lasting = self
            .hook_objects
            .iter()
            .filter(|address| !is_removed(address));
        lasting.cloned().collect()
    }

    /// The namespaces that have a release of this name, as far as the caller may see.
    pub async fn namespaces_of(api: &Api, kinds: &Kinds, name: &str) -> BTreeSet<String> {
        let driver = std::env::var_os("HELM_DRIVER").unwrap_or_default();
        match Storage::new(&driver.to_string_lossy(), kinds, "", name) {
            Ok(storage) => storage.namespaces(api).await,
            Err(_) => BTreeSet::new(),
        }
    }

    /// The Secrets or ConfigMaps that hold the history, oldest first.
    pub fn records(&self) -> Vec<Address> {
        self.history
            .iter()
            .map(|revision| self.storage.address(revision))
            .collect()
    }

    /// The CRDs of the chart's `crds/`, which an uninstall leaves.
    pub fn crds(&self) -> Vec<Address> {
        self.crds.clone()
    }

    /// Runs the pre-delete hooks, and then marks the release `uninstalling`.
    pub async fn begin(
        &self,
        api: &Api,
        settings: &Settings,
        report: &mut impl FnMut(String),
    ) -> Result<(), Error> {
        self.check_unchanged(api).await?;
        let ran_hooks = self.run_hooks(api, PRE_DELETE, settings, report).await?;
        if ran_hooks {
            self.check_unchanged(api).await?;
        } else if matches!(
            self.latest().status,
            Status::Uninstalling | Status::Uninstalled
        ) {
            return Ok(());
        }
        self.storage
            .mark(
                api,
                self.latest(),
                self.loaded.clone(),
                Status::Uninstalling,
                ran_hooks.then_some(PRE_DELETE),
            )
            .await
    }

    /// Runs the post-delete hooks, and then removes the history or marks it `uninstalled`. The objects must be gone.
    pub async fn finish(
        &self,
        api: &Api,
        settings: &Settings,
        report: &mut impl FnMut(String),
    ) -> Result<(), Error> {
        let mut remaining = self.remaining_history(api).await?;
        let ran_hooks = self.run_hooks(api, POST_DELETE, settings, report).await?;
        if ran_hooks {
            remaining = self.remaining_history(api).await?;
        }
        let Some((latest, earlier)) = remaining.split_last() else {
            return Ok(());
        };
        if settings.keep_history {
            for revision in earlier
                .iter()
                .filter(|revision| revision.status == Status::Deployed)
            {
                self.storage
                    .mark(api, revision, None, Status::Superseded, None)
                    .await?;
            }
        }
        // Marked before a purge too, so that a purge cut short does not run the hooks again.
        if (settings.keep_history || ran_hooks) && latest.status != Status::Uninstalled {
            self.storage
                .mark(api, latest, None, Status::Uninstalled, None)
                .await?;
        }
        if settings.keep_history {
            report(format!(
                "Kept the history of {}, marked as uninstalled",
                self.storage.release()
            ));
        } else {
            self.storage
                .purge(
                    api,
                    &remaining,
                    settings.deadline.max(Instant::now() + PURGE_GRACE),
                )
                .await?;
            report(format!("Removed the history of {}", self.storage.release()));
        }
        Ok(())
    }

    fn latest(&self) -> &Revision {
        self.history.last().expect("a release has a revision")
    }

    async fn check_unchanged(&self, api: &Api) -> Result<(), Error> {
        let unchanged = self.storage.history(api).await?.last() == Some(self.latest());
        if unchanged {
            Ok(())
        } else {
            Err(Error::Changed(self.storage.release()))
        }
    }

    /// Empty if the release's namespace went with its objects.
    async fn remaining_history(&self, api: &Api) -> Result<Vec<Revision>, Error> {
        let remaining = match self.storage.history(api).await {
            // The caller's own RoleBinding may have gone with the namespace.
            Err(_) if self.took_namespace(api, self.storage.namespace()).await => Vec::new(),
            listed => listed?,
        };
        let is_known =
            |revision: &Revision| self.history.iter().any(|known| known.uid == revision.uid);
        if remaining.iter().all(is_known) {
            Ok(remaining)
        } else {
            Err(Error::Changed(self.storage.release()))
        }
    }

    /// Whether this Namespace was one of the release's objects, and is gone.
    async fn took_namespace(&self, api: &Api, namespace: &str) -> bool {
        let address = NAMESPACE.at(None, namespace);
        let request = Request::get(format!("/api/v1/namespaces/{namespace}"));
        self.named.iter().any(|named| named.address == address)
            && api
                .send_with_retries::<IgnoredAny>(request)
                .await
                .is_err_and(|error| error.is_not_found())
    }
}

/// The revisions whose objects may exist, oldest first. A failed upgrade may have left the objects
/// of the revisions before it.
fn with_objects(history: &[Revision]) -> &[Revision] {
    let Some((latest, earlier)) = history.split_last() else {
        return history;
    };
    let settled = earlier
        .iter()
        .rposition(|revision| revision.status != Status::Unsettled);
    let first = match (
        latest.status,
        settled.map(|position| (position, earlier[position].status)),
    ) {
        (Status::Uninstalled, _) => history.len(),
        // `uninstalling` has overwritten the latest status. It was `deployed` if the revision
        // before it is superseded, since only a successful upgrade does that.
        (Status::Deployed, _) | (Status::Uninstalling, Some((_, Status::Superseded))) => {
            earlier.len()
        }
        (_, Some((position, Status::Uninstalled))) => position + 1,
        (_, Some((position, _))) => position,
        (_, None) => 0,
    };
    &history[first..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revisions_with_objects(statuses: &str) -> Vec<u64> {
        let revision = |(number, status)| Revision {
            number,
            uid: String::new(),
            status: Status::of(status),
        };
        let history: Vec<Revision> = (1..).zip(statuses.split(' ')).map(revision).collect();
        with_objects(&history)
            .iter()
            .map(|revision| revision.number)
            .collect()
    }

    #[test]
    fn a_deployed_revision_speaks_for_the_whole_release() {
        assert_eq!(revisions_with_objects("superseded failed deployed"), [3]);
        assert_eq!(
            revisions_with_objects("superseded failed uninstalling"),
            [3]
        );
    }

    #[test]
    fn an_unsuccessful_revision_counts_with_all_since_the_last_deployed() {
        assert_eq!(
            revisions_with_objects("superseded deployed failed pending-upgrade"),
            [2, 3, 4]
        );
        assert_eq!(
            revisions_with_objects("superseded deployed failed uninstalling"),
            [2, 3, 4]
        );
        assert_eq!(
            revisions_with_objects("superseded superseded failed"),
            [2, 3]
        );
        assert_eq!(revisions_with_objects("failed failed"), [1, 2]);
    }

    #[test]
    fn an_uninstalled_revision_has_no_objects() {
        assert_eq!(revisions_with_objects("superseded uninstalled"), [0; 0]);
        assert_eq!(revisions_with_objects("uninstalled failed"), [2]);
    }
}
