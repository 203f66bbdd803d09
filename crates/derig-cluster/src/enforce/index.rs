//! Tables of the users of large kinds, which watches feed, and the proof that one is as good as a
//! live list.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard};
use std::time::Duration;

use derig_model::names::GroupKind;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::snapshot::{Detail, Read};
use derig_model::rules::table::{Layout, Table};
use derig_model::rules::uses::InForce;
use futures::StreamExt;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::follow::{Observation, follow, watch_from};
use crate::api::{Api, Request, path, reads};

/// So many objects are listed in about a tenth of a second, and a proof may take a second.
pub const FEW: usize = 2000;
/// The server sends a bookmark about once a second to a watch that is about to end, and to no
/// other. With this time-out it sends two.
const CATCH_UP: Duration = Duration::from_secs(3);
const UNPOISONED: &str = "nothing panics under this lock";

/// A table for each kind of users that has more than a few objects.
#[derive(Default)]
pub struct Index {
    followers: Mutex<BTreeMap<GroupKind, Follower>>,
}

struct Follower {
    indexed: Arc<Indexed>,
    task: JoinHandle<()>,
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Index {
    /// Starts and stops watches for these rules. A kind that cannot be counted is left to live lists.
    pub async fn follow(&self, api: &Api, kinds: &Kinds, in_force: &InForce) {
        let rules = || in_force.rules.iter().chain(&in_force.former);
        // An aggregated API's resource versions need not be in any order.
        let wanted: BTreeMap<_, _> = rules()
            .filter_map(|rule| kinds.get(rule.user_kind()?))
            .filter(|kind| kind.is_surely_native())
            .map(|kind| (&kind.id, (kind, Layout::of(&kind.id, rules(), kinds))))
            .collect();
        let followers = || self.followers.lock().expect(UNPOISONED);
        followers().retain(|id, follower| {
            let wanted = wanted.get(id);
            wanted.is_some_and(|(kind, layout)| follower.indexed.serves(kind, layout))
        });
        for (id, (kind, layout)) in wanted {
            if !followers().contains_key(id) && is_large(api, kind).await {
                let indexed = Arc::new(Indexed {
                    kind: kind.clone(),
                    layout,
                    state: RwLock::default(),
                    was_proven: AtomicBool::new(false),
                    is_void: AtomicBool::new(false),
                });
                let task = tokio::spawn(indexed.clone().follow(api.clone()));
                followers().insert(id.clone(), Follower { indexed, task });
            }
        }
    }

    /// How many objects each table has, once it is filled.
    pub fn counts(&self) -> Vec<(GroupKind, usize)> {
        let followers = self.followers.lock().expect(UNPOISONED);
        let count = |follower: &Follower| Some(follower.indexed.state().as_ref()?.table.count());
        (followers.iter())
            .filter_map(|(id, follower)| Some((id.clone(), count(follower)?)))
            .collect()
    }

    /// The table that can stand in for this list, if the list would be long.
    pub(super) fn instead_of(
        &self,
        read: &Read,
        kinds: &Kinds,
        layout: &Layout,
    ) -> Option<Arc<Indexed>> {
        let indexed = self
            .followers
            .lock()
            .expect(UNPOISONED)
            .get(&read.kind)?
            .indexed
            .clone();
        let is_long = |state: &State| {
            let mut keys = state.table.keys(read.namespace.as_deref(), None);
            keys.nth(FEW).is_some()
        };
        let fits = indexed.serves(kinds.get(&read.kind)?, layout)
            && indexed.state().as_ref().is_some_and(is_long);
        fits.then_some(indexed)
    }
}

async fn is_large(api: &Api, kind: &Kind) -> bool {
    let request = Request::get(path(kind, None, None)).metadata_list();
    let page = api
        .send_with_retries::<Value>(request.query("limit", "1"))
        .await;
    let others = page
        .ok()
        .and_then(|page| page["metadata"]["remainingItemCount"].as_u64());
    others >= Some(FEW as u64)
}

/// The objects of a kind as they were at one resource version.
pub(super) struct State {
    pub table: Table,
    version: u64,
}

pub(super) struct Indexed {
    pub kind: Kind,
    layout: Layout,
    /// `None` before the first list, and after the watch has failed.
    state: RwLock<Option<State>>,
    was_proven: AtomicBool,
    /// The store has been set back, as by a restore, so the table may be of another history.
    is_void: AtomicBool,
}

impl Indexed {
    fn serves(&self, kind: &Kind, layout: &Layout) -> bool {
        !self.is_void.load(Ordering::Relaxed)
            && self.kind.api_version() == kind.api_version()
            && self.kind.plural == kind.plural
            && self.layout.covers(layout)
    }

    pub fn state(&self) -> RwLockReadGuard<'_, Option<State>> {
        self.state.read().expect(UNPOISONED)
    }

    fn version(&self) -> Option<u64> {
        Some(self.state().as_ref()?.version)
    }

    async fn follow(self: Arc<Self>, api: Api) {
        let read = Read::list(&self.kind.id, None, self.layout.detail());
        let empty = || Table::new(&self.kind, self.layout.clone());
        let mut listed = empty();
        // The standing watch is never ahead of the table, so none of its events can leave a gap.
        let apply = |observation| match observation {
            Observation::Page(page) => {
                if page.is_first {
                    listed = empty();
                }
                page.objects
                    .iter()
                    .for_each(|object| _ = listed.insert(object));
            }
            Observation::Listed(version) => {
                let table = std::mem::replace(&mut listed, empty());
                let state = version.parse().ok().map(|version| State { table, version });
                *self.state.write().expect(UNPOISONED) = state;
            }
            Observation::Failed(_) => *self.state.write().expect(UNPOISONED) = None,
            event => _ = self.apply(&event, 0),
        };
        follow(&api, &self.kind, &read, apply).await;
    }

    /// Applies the event that came next after the version `after`, unless another watch has brought
    /// it already. Gives the event's version, or `None` if it cannot be applied.
    fn apply(&self, event: &Observation, after: u64) -> Option<u64> {
        let mut slot = self.state.write().expect(UNPOISONED);
        let Ok(version) = event.version()?.parse() else {
            *slot = None;
            return None;
        };
        // A new list may have set the table back, behind what this watch has passed.
        let state = slot.as_mut().filter(|state| state.version >= after)?;
        if version > state.version {
            match event {
                Observation::Changed(object) => _ = state.table.insert(object),
                Observation::Deleted(object) => _ = state.table.remove(object),
                _ => {}
            }
            state.version = version;
        }
        Some(version)
    }

    /// Whether the latest proof that came to an end succeeded.
    pub fn was_proven(&self) -> bool {
        self.was_proven.load(Ordering::Relaxed)
    }

    /// Brings the table up to every write that was made before this call. Gives a version that
    /// proves it: the table stands in for a list for as long as it [is at that](State::is_at).
    pub async fn catch_up(&self, api: &Api) -> Option<u64> {
        let reached = tokio::time::timeout(CATCH_UP, self.reach_the_present(api)).await;
        let reached = reached.ok().flatten();
        self.was_proven.store(reached.is_some(), Ordering::Relaxed);
        reached
    }

    async fn reach_the_present(&self, api: &Api) -> Option<u64> {
        let mut position = self.version()?;
        // A list of one name is as consistent as any, and the server reads only one key for it.
        let one = Request::get(path(&self.kind, Some("default"), None)).only_named("derig");
        let found = reads::list(api, &self.kind, Detail::Metadata, one).await;
        let present: u64 = found.ok()?.resource_version.parse().ok()?;
        if present < position {
            self.is_void.store(true, Ordering::Relaxed);
            return None;
        }
        // The present version is that of the last write to any kind, so on a quiet kind only a
        // bookmark reaches it. The standing watch may lag or hang, and gets one a minute.
        if position < present {
            let request = Request::get(path(&self.kind, None, None))
                .query("timeoutSeconds", CATCH_UP.as_secs().to_string());
            let detail = self.layout.detail();
            let mut events = watch_from(api, &self.kind, detail, request, &position.to_string())
                .await
                .ok()?;
            while self.version()? < present {
                position = self.apply(&events.next().await??, position)?;
            }
        }
        Some(present)
    }
}

impl State {
    /// Whether the table has every write up to this version.
    pub fn is_at(&self, version: u64) -> bool {
        self.version >= version
    }
}
