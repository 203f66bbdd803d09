//! Why a deletion has not finished. Like the planner, it asks for the reads and dry runs that it
//! lacks.

mod admission;
mod apis;
mod backlog;
mod case;
mod chains;
mod commands;
mod controllers;
mod dependencies;
mod finding;
mod in_use;
mod interrupted;
mod keep_data;
mod logs;
mod missing_controllers;
mod pods;
mod progress;
mod records;
mod repairs;
mod restarts;
mod signs;
mod subjects;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use derig_model::names::GroupKind;
use derig_model::names::builtin::{EVENTS, NAMESPACE, PIN, VOLUME};
use derig_model::objects::denial::Verdict;
use derig_model::objects::snapshot::{Detail, Failure, Read, Snapshot};
use derig_model::rules::uses::lies_in;
use jiff::Timestamp;

pub use self::apis::UnpagedList;
use self::case::Case;
pub use self::finding::{Cause, Change, Diagnosis, Finding, Remedy, Repair};
pub use self::logs::{Log, LogSource, masked};
pub use self::repairs::NUDGED;
use crate::inspect::Cluster;
use crate::plan::reads;
use crate::scope::Context;
use crate::target::Named;
use crate::target::cluster_rules::InCluster;
use crate::target::history::{History, Probe};
use crate::target::request::Request;

/// What an inquiry needs next.
#[derive(Debug)]
pub enum Next {
    Read(Vec<Read>),
    Probe(Vec<Probe>),
    Logs(Vec<LogSource>),
    UnpagedLists(Vec<UnpagedList>),
    Diagnosis(Box<Diagnosis>),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Look at the whole cluster, or at this namespace where that is forbidden.
    pub scan: Option<String>,
    /// The scan covers only that namespace, and what holds it up from outside.
    pub stays_in_namespace: bool,
    /// Report a broken API even if no deletion waits for it yet.
    pub every_api: bool,
    /// The flags that point kubectl and derig at this cluster.
    pub connection_flags: Vec<String>,
    /// Suggested commands are spelt `kubectl derig`.
    pub as_plugin: bool,
    /// The finalizers that the user gives up on.
    pub abandon: Vec<String>,
    /// The ServiceAccounts, by namespace and name, that may be given a temporary role.
    pub grants: Vec<(String, String)>,
    /// Read controllers' logs. They may hold secrets, so only `why` and `fix` do.
    pub reads_logs: bool,
    /// Controllers that do not finish may be restarted.
    pub restart: bool,
    /// A `derig delete` is asking, so its pins are no fault.
    pub during_run: bool,
    /// Evidence names many more objects before it only counts them.
    pub verbose: bool,
}

impl Options {
    fn only_namespace(&self) -> Option<&str> {
        self.scan.as_deref().filter(|_| self.stays_in_namespace)
    }
}

struct Unconverted {
    /// The version at which it failed.
    version: String,
    error: String,
}

pub struct Inquiry {
    pub snapshot: Snapshot,
    pub verdicts: HashMap<Probe, Verdict>,
    /// Each log that was asked for, or why it could not be read.
    pub logs: HashMap<LogSource, Result<Log, String>>,
    /// For each kind of which an [`UnpagedList`] was sent, whether it was turned away.
    pub lacks_cache: HashMap<GroupKind, bool>,
    pub request: Request,
    options: Options,
    now: Timestamp,
    /// The kinds that could not be read or changed because their conversion webhook failed.
    unconverted: BTreeMap<GroupKind, Unconverted>,
    /// What was read once more, after its Namespace was found missing.
    confirmed: BTreeSet<Read>,
}

impl Inquiry {
    pub fn new(snapshot: Snapshot, request: Request, options: Options, now: Timestamp) -> Self {
        Self {
            snapshot,
            verdicts: HashMap::new(),
            logs: HashMap::new(),
            lacks_cache: HashMap::new(),
            request,
            options,
            now,
            unconverted: BTreeMap::new(),
            confirmed: BTreeSet::new(),
        }
    }

    /// What is needed next. Put each result in `snapshot`, `verdicts`, `logs` or `lacks_cache`,
    /// and call this again.
    pub fn advance(&mut self) -> Next {
        self.fall_back_to_stored_versions();
        if let Some(namespace) = &self.options.scan {
            let reads = self.scan_reads(namespace);
            if !reads.is_empty() {
                return Next::Read(reads);
            }
            self.request.named = self.terminating_objects();
        }
        let history = History::default();
        InCluster::follow(&self.snapshot, &mut self.request, &history);
        let cluster = Cluster::new(&self.snapshot, &self.request, &history);
        let scope = subjects::scope(&cluster);
        let context = Context {
            cluster: &cluster,
            scope: &scope,
        };
        let reads = if self.snapshot.offline {
            Vec::new()
        } else {
            reads::wanted(context).reads
        };
        if !reads.is_empty() {
            return Next::Read(reads);
        }
        let mut case = Case::new(context, self);
        subjects::examine(&mut case);
        logs::examine(&mut case);
        chains::follow(&mut case);
        let (next, confirmations) = case.finish();
        self.confirmed.extend(confirmations);
        next
    }

    fn scan_reads(&self, namespace: &str) -> Vec<Read> {
        let snapshot = &self.snapshot;
        let kinds = snapshot
            .kinds
            .iter()
            .filter(|kind| kind.allows("list") && kind.allows("delete") && !kind.id.is_any(EVENTS));
        let lists = kinds.flat_map(|kind| {
            // A volume whose erasure fails is not terminating: only its phase shows it.
            let detail = if kind.id == VOLUME {
                Detail::Full
            } else {
                Detail::Metadata
            };
            [None, kind.namespaced.then_some(namespace)]
                .map(|place| Read::list(&kind.id, place, detail))
        });
        let is_wanted = |read: &Read| {
            !self.options.stays_in_namespace || read.namespace.is_some() || read.kind == NAMESPACE
        };
        // A tenant may get its own Namespace, though it may not list them.
        let own = Read::get(&NAMESPACE.at(None, namespace), Detail::Metadata);
        let lists = lists.filter(is_wanted).chain([own]);
        let is_unread = |read: &Read| {
            !snapshot.offline
                && snapshot.outcome(read).is_none()
                && snapshot.covering(read).is_none()
        };
        reads::widest(&lists.filter(is_unread).collect())
    }

    /// Each terminating, pinned or released object outside a terminating Namespace, and each missing
    /// Namespace that still has objects.
    fn terminating_objects(&self) -> Vec<Named> {
        let snapshot = &self.snapshot;
        let mut addresses = BTreeSet::new();
        let only = self.options.only_namespace();
        for object in snapshot
            .ids()
            .map(|id| &snapshot[id])
            .filter(|object| !object.gone && !object.kind().is_any(EVENTS))
            .filter(|object| only.is_none_or(|namespace| lies_in(object, namespace)))
        {
            let namespace_address = object.namespace().map(|name| NAMESPACE.at(None, name));
            match namespace_address
                .as_ref()
                .map(|address| snapshot.at(address).map(|id| &snapshot[id]))
            {
                Some(None) if snapshot.sees(&NAMESPACE.id(), None) => {
                    addresses.extend(namespace_address)
                }
                Some(Some(namespace)) if namespace.terminating() => {}
                _ if object.terminating()
                    || object.has_finalizer(PIN)
                    || object.awaits_reclaiming()
                    || subjects::is_recreated(object) =>
                {
                    _ = addresses.insert(object.address.clone())
                }
                _ => {}
            }
        }
        addresses.into_iter().map(Named::outright).collect()
    }

    /// Reads again, at the stored version, each kind whose conversion webhook failed. That version
    /// needs no conversion.
    fn fall_back_to_stored_versions(&mut self) {
        let snapshot = &mut self.snapshot;
        let of_reads = snapshot
            .reads()
            .filter_map(|(read, outcome)| match outcome {
                Err(Failure::Broken(error)) => Some((&read.kind, error)),
                _ => None,
            });
        // The API server's cache goes on answering lists after the webhook has died.
        let of_dry_runs = self.verdicts.iter().filter_map(|answer| match answer {
            (Probe::Delete(id) | Probe::Patch(id, _), Verdict::Failed(error)) => {
                Some((snapshot[*id].kind(), error))
            }
            _ => None,
        });
        for (kind, error) in of_reads.chain(of_dry_runs) {
            if error.contains("conversion webhook")
                && let Some(served) = snapshot.kinds.get(kind)
            {
                self.unconverted
                    .entry(kind.clone())
                    .or_insert_with(|| Unconverted {
                        version: served.versions[0].clone(),
                        error: error.clone(),
                    });
            }
        }
        for kind in self.unconverted.keys() {
            if let Some(version) = apis::stored_version(snapshot, kind)
                .filter(|_| !snapshot.offline)
                .map(str::to_owned)
            {
                snapshot.read_again_at(kind, &version);
            }
        }
    }
}
