//! The objects of the kinds that rules name, kept current by one watch each.
//!
//! Every kind has a table, from which DependencyRules work. Only the kinds that other reconcilers
//! read are also kept as whole objects.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use derig_cluster::api::{Api, Error};
use derig_cluster::enforce::follow::{Observation, follow};
use derig_model::names::builtin::CRD;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::names::{Address, GroupKind};
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Read};
use derig_model::rules::survey::Changes;
use derig_model::rules::table::{Layout, Table, Target};
use tokio::sync::{Notify, mpsc};
use tokio::task::{JoinHandle, spawn_local};

use crate::rules::status::Unready;

/// An observation, with the read and number of the feed that it came from.
type Update = (Read, u64, Observation);

/// What the reconcilers ask the cache to hold.
#[derive(Default)]
pub struct Wanted {
    /// What to keep as whole objects.
    pub reads: BTreeSet<Read>,
    /// The kinds of which a table is enough.
    pub tables: BTreeMap<GroupKind, Layout>,
    /// The kinds to list again, even if they are already watched.
    pub relist: BTreeSet<GroupKind>,
}

pub struct Cache {
    api: Api,
    feeds: BTreeMap<Read, Feed>,
    started: u64,
    changes: Changes,
    sender: mpsc::UnboundedSender<Update>,
    updates: mpsc::UnboundedReceiver<Update>,
    /// Notified when the cluster's kinds may have changed.
    rediscover: Rc<Notify>,
}

pub struct Feed {
    number: u64,
    kind: Kind,
    task: JoinHandle<()>,
    contents: Contents,
    /// The pages of a list that is under way.
    listed: Contents,
    /// How often the table has changed.
    changes: u64,
    /// `None` until the first list has been answered.
    state: Option<Result<(), Error>>,
}

struct Contents {
    table: Table,
    /// `None` unless whole objects are wanted. Boxed, since a map's nodes are often half empty.
    objects: Option<BTreeMap<Address, Box<Object>>>,
}

impl Contents {
    fn new(kind: &Kind, layout: &Layout, is_whole: bool) -> Self {
        Self {
            table: Table::new(kind, layout.clone()),
            objects: is_whole.then(BTreeMap::new),
        }
    }

    /// Leaves it empty.
    fn take(&mut self, kind: &Kind) -> Self {
        let empty = Self::new(kind, self.table.layout(), self.objects.is_some());
        std::mem::replace(self, empty)
    }

    fn insert(&mut self, object: Box<Object>) -> Vec<Target> {
        let affected = self.table.insert(&object);
        if let Some(objects) = &mut self.objects {
            objects.insert(object.address.clone(), object);
        }
        affected
    }

    fn remove(&mut self, object: &Object) -> Vec<Target> {
        if let Some(objects) = &mut self.objects {
            objects.remove(&object.address);
        }
        self.table.remove(object)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Feed {
    /// Fails unless the feed is known to hold every object that exists.
    pub fn state(&self) -> Result<(), Unready> {
        match &self.state {
            Some(Ok(())) => Ok(()),
            None => Err(Unready::Pending),
            Some(Err(error)) => {
                let reason = if error.code() == Some(403) {
                    "Forbidden"
                } else {
                    "KindUnavailable"
                };
                Err(Unready::Because(
                    reason,
                    format!("{} cannot be watched: {error}", self.kind.id),
                ))
            }
        }
    }

    /// None, unless whole objects were wanted.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        let objects = self.contents.objects.iter().flat_map(BTreeMap::values);
        objects.map(Box::as_ref)
    }

    /// Differs after any change to the table.
    pub fn revision(&self) -> (u64, u64) {
        (self.number, self.changes)
    }
}

impl Cache {
    pub fn new(api: Api, rediscover: Rc<Notify>) -> Self {
        let (sender, updates) = mpsc::unbounded_channel();
        Self {
            api,
            feeds: BTreeMap::new(),
            started: 0,
            changes: Changes::default(),
            sender,
            updates,
            rediscover,
        }
    }

    /// Starts and stops watches until just the wanted ones run, as far as their kinds are served.
    pub fn follow(&mut self, wanted: Wanted, kinds: &Kinds) {
        let Wanted {
            reads,
            tables,
            relist,
        } = wanted;
        let with = |read: &Read, detail| Read {
            detail,
            ..read.clone()
        };
        let mut wanted = reads.clone();
        wanted.extend(
            tables
                .iter()
                .map(|(kind, layout)| Read::list(kind, None, layout.detail())),
        );
        // A watch of whole objects also serves whoever wants only their metadata.
        for read in wanted
            .clone()
            .iter()
            .filter(|read| read.detail == Detail::Full)
        {
            wanted.remove(&with(read, Detail::Metadata));
        }
        let plain = Layout::default();
        let layout = |read: &Read| {
            tables
                .get(&read.kind)
                .filter(|_| read.name.is_none())
                .unwrap_or(&plain)
        };
        let is_whole =
            |read: &Read| reads.contains(read) || reads.contains(&with(read, Detail::Metadata));
        self.feeds.retain(|read, feed| {
            let is_same = |kind: &Kind| {
                kind.versions[0] == feed.kind.versions[0] && kind.plural == feed.kind.plural
            };
            let stays = wanted.contains(read)
                && !relist.contains(&read.kind)
                && kinds.get(&read.kind).is_some_and(is_same)
                && feed.contents.table.layout().covers(layout(read))
                && feed.contents.objects.is_some() == is_whole(read);
            if !stays {
                self.changes.replaced.insert(read.kind.clone());
            }
            stays
        });
        for read in wanted {
            if let Some(kind) = kinds
                .get(&read.kind)
                .filter(|_| !self.feeds.contains_key(&read))
            {
                let contents = Contents::new(kind, layout(&read), is_whole(&read));
                let feed = self.start(kind, read.clone(), contents);
                self.feeds.insert(read, feed);
            }
        }
    }

    fn start(&mut self, kind: &Kind, read: Read, mut contents: Contents) -> Feed {
        self.started += 1;
        let api = self.api.clone();
        let sender = self.sender.clone();
        let number = self.started;
        let followed = kind.clone();
        let task = spawn_local(async move {
            follow(&api, &followed, &read, |observation| {
                if !matches!(observation, Observation::Bookmark(_)) {
                    _ = sender.send((read.clone(), number, observation));
                }
            })
            .await;
        });
        Feed {
            number,
            kind: kind.clone(),
            task,
            listed: contents.take(kind),
            contents,
            changes: 0,
            state: None,
        }
    }

    /// The feed of all the objects of a kind.
    pub fn feed(&self, kind: &GroupKind) -> Option<&Feed> {
        [Detail::Full, Detail::Metadata]
            .into_iter()
            .find_map(|detail| self.feeds.get(&Read::list(kind, None, detail)))
    }

    /// The feed of one object.
    pub fn feed_at(&self, address: &Address) -> Option<&Feed> {
        self.feeds.get(&Read::get(address, Detail::Metadata))
    }

    pub fn is_current(&self, kind: &GroupKind) -> bool {
        self.feed(kind).is_some_and(|feed| feed.state().is_ok())
    }

    /// Whether the first list of a kind is under way, and has not failed.
    pub fn is_listing(&self, kind: &GroupKind) -> bool {
        self.feed(kind).is_some_and(|feed| feed.state.is_none())
    }

    pub fn of(&self, kind: &GroupKind) -> impl Iterator<Item = &Object> + use<'_> {
        self.feed(kind).into_iter().flat_map(Feed::objects)
    }

    pub fn at(&self, address: &Address) -> Option<&Object> {
        let objects = self.feed(&address.kind)?.contents.objects.as_ref()?;
        objects.get(address).map(Box::as_ref)
    }

    /// Those of the feeds of all the objects of a kind.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.feeds
            .iter()
            .filter(|(read, _)| read.name.is_none())
            .map(|(_, feed)| &feed.contents.table)
    }

    /// What has happened to the tables since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Waits for the next update from any watch, and applies it.
    pub async fn changed(&mut self) {
        let update = self.updates.recv().await.expect("the cache holds a sender");
        self.apply(update);
    }

    pub fn catch_up(&mut self) {
        while let Ok(update) = self.updates.try_recv() {
            self.apply(update);
        }
    }

    fn apply(&mut self, (read, number, observation): Update) {
        let Some(feed) = self
            .feeds
            .get_mut(&read)
            .filter(|feed| feed.number == number)
        else {
            return;
        };
        if read.kind == CRD
            || matches!(&observation, Observation::Failed(error) if error.code() == Some(404))
        {
            self.rediscover.notify_one();
        }
        let mut affected = Vec::new();
        match observation {
            Observation::Page(page) => {
                if page.is_first {
                    feed.listed.take(&feed.kind);
                }
                for object in page.objects {
                    feed.listed.insert(Box::new(object));
                }
            }
            Observation::Listed(_) => {
                feed.contents = feed.listed.take(&feed.kind);
                feed.state = Some(Ok(()));
                feed.changes += 1;
                self.changes.replaced.insert(read.kind.clone());
            }
            Observation::Changed(object) => affected = feed.contents.insert(object),
            Observation::Deleted(object) => affected = feed.contents.remove(&object),
            Observation::Bookmark(_) => {}
            Observation::Failed(error) => {
                if !matches!(feed.state, Some(Err(_))) {
                    tracing::warn!(kind = %read.kind, %error, "a kind cannot be watched");
                }
                feed.state = Some(Err(error));
            }
        }
        feed.changes += u64::from(!affected.is_empty());
        self.changes.affected.extend(affected);
    }
}
