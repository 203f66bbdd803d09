//! One pass over the evidence. It notes the reads, dry runs and logs that it lacks, and is repeated
//! once they have come.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use derig_model::names::builtin::EVENTS;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::Object;
use derig_model::objects::denial::{Denier, Verdict};
use derig_model::objects::snapshot::{Detail, Failure, Id, Read};

use super::finding::{Cause, Change, Diagnosis, Finding, Remedy};
use super::{Inquiry, LogSource, Next, UnpagedList, repairs, restarts};
use crate::inspect::Cluster;
use crate::plan::reads::widest;
use crate::plan::unseen;
use crate::scope::Context;
use crate::target::history::Probe;

/// How many objects of one kind, namespace and finalizer get a dry run. If all agree, the rest are
/// assumed to.
const SAMPLE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Here(Id),
    Absent,
    Unknown,
}

type Group<'a> = (&'a GroupKind, Option<&'a str>, Option<String>);

pub struct Case<'a> {
    pub context: Context<'a>,
    pub cluster: &'a Cluster<'a>,
    pub inquiry: &'a Inquiry,
    pub findings: Vec<Finding>,
    /// The objects that are being deleted.
    pub subjects: Vec<Id>,
    /// The Events about each UID.
    events: HashMap<&'a str, Vec<&'a Object>>,
    /// For each stopped controller, what it would delete once started.
    pub backlogs: HashMap<Id, String>,
    /// For each finalizer with no controller, what a new one would do.
    pub reinstalls: HashMap<String, String>,
    pub unread_logs: BTreeSet<LogSource>,
    pub unsent_lists: BTreeMap<GroupKind, UnpagedList>,
    samples: HashMap<Group<'a>, Vec<Option<&'a Verdict>>>,
    skipped: BTreeSet<String>,
    reads: BTreeSet<Read>,
    confirmations: BTreeSet<Read>,
    probes: Vec<Probe>,
}

impl<'a> Case<'a> {
    pub fn new(context: Context<'a>, inquiry: &'a Inquiry) -> Self {
        let mut events: HashMap<&str, Vec<&Object>> = HashMap::new();
        for event in inquiry
            .snapshot
            .of_kinds(EVENTS)
            .map(|id| &inquiry.snapshot[id])
        {
            events
                .entry(event.text("/involvedObject/uid").unwrap_or_default())
                .or_default()
                .push(event);
        }
        Self {
            context,
            cluster: context.cluster,
            inquiry,
            findings: Vec::new(),
            subjects: Vec::new(),
            events,
            backlogs: HashMap::new(),
            reinstalls: HashMap::new(),
            unread_logs: BTreeSet::new(),
            unsent_lists: BTreeMap::new(),
            samples: HashMap::new(),
            skipped: BTreeSet::new(),
            reads: BTreeSet::new(),
            confirmations: BTreeSet::new(),
            probes: Vec::new(),
        }
    }

    pub fn object(&self, id: Id) -> &'a Object {
        self.cluster.object(id)
    }

    /// Whether the read has succeeded. If it has not been tried, it is requested.
    pub fn ensure_read(&mut self, read: Read) -> bool {
        let snapshot = self.cluster.snapshot;
        let is_covered = snapshot.covering(&read).is_some();
        if !is_covered
            && !snapshot.offline
            && snapshot.outcome(&read).is_none()
            && snapshot.kinds.get(&read.kind).is_some()
        {
            self.reads.insert(read);
        }
        is_covered
    }

    pub fn look_up(&mut self, address: &Address, detail: Detail) -> Presence {
        let snapshot = self.cluster.snapshot;
        let is_read = self.ensure_read(Read::get(address, detail));
        // Files that hold other objects of the kind from the same place are taken to hold them all.
        let has_neighbours = || {
            !snapshot
                .of_kind_in(
                    &address.kind,
                    address.namespace.as_deref().unwrap_or_default(),
                )
                .is_empty()
        };
        match snapshot.at(address).filter(|&id| !snapshot[id].gone) {
            Some(id) => Presence::Here(id),
            None if is_read
                || (snapshot.is_partial() && address.namespace.is_some() && has_neighbours()) =>
            {
                Presence::Absent
            }
            None => Presence::Unknown,
        }
    }

    /// Adds a line to what was not seen.
    pub fn skip(&mut self, line: String) {
        self.skipped.insert(line);
    }

    /// Requests the read once more, since its result may be older than something read later.
    pub fn confirm(&mut self, read: Read) {
        if !self.cluster.snapshot.offline && !self.inquiry.confirmed.contains(&read) {
            self.confirmations.insert(read);
        }
    }

    pub fn events_of(&mut self, id: Id) -> Vec<&'a Object> {
        let object = self.object(id);
        self.ensure_read(Read::list(
            &EVENTS[0].id(),
            Some(object.namespace().unwrap_or("default")),
            Detail::Full,
        ));
        self.events
            .get(object.uid.as_str())
            .cloned()
            .unwrap_or_default()
    }

    /// The answer to a dry run of removing this finalizer, or of a DELETE if none is given. `None`
    /// if it is not known.
    pub fn dry_run(&mut self, id: Id, finalizer: Option<&str>) -> Option<&'a Verdict> {
        let snapshot = self.cluster.snapshot;
        let object = self.object(id);
        if snapshot.offline {
            self.skipped.insert(
                "Files allow no dry runs, so what webhooks and policies would answer is not known"
                    .to_owned(),
            );
            return None;
        }
        if finalizer.is_none() && self.cluster.catalogue.forbids_dry_run(object).is_some() {
            self.skipped.insert(format!(
                "Skipped the dry run of deleting a {}: a webhook would act on it",
                object.kind()
            ));
            return None;
        }
        let probe = finalizer.map_or(Probe::Delete(id), |name| Probe::Patch(id, name.to_owned()));
        let sample = self
            .samples
            .entry((
                object.kind(),
                object.namespace(),
                finalizer.map(str::to_owned),
            ))
            .or_default();
        let verdict = match sample.first() {
            Some(&first)
                if sample.len() == SAMPLE
                    && sample
                        .iter()
                        .all(|other| other.map(Verdict::kind) == first.map(Verdict::kind)) =>
            {
                first
            }
            _ => {
                let verdict = self.inquiry.verdicts.get(&probe);
                self.probes.extend(verdict.is_none().then_some(probe));
                sample.extend((sample.len() < SAMPLE).then_some(verdict));
                verdict
            }
        };
        let what = if finalizer.is_some() {
            "removing a finalizer from"
        } else {
            "deleting"
        };
        let kind = object.kind();
        let reason = match verdict? {
            // The kind has a finding of its own.
            Verdict::Failed(_) if self.inquiry.unconverted.contains_key(kind) => return None,
            Verdict::Denied(denial) if denial.by == Denier::Rbac => "you may not do that",
            Verdict::Failed(_) | Verdict::Unknown => {
                "it gave no clear answer, or the API may not support dry runs"
            }
            _ => return verdict,
        };
        self.skipped
            .insert(format!("Skipped the dry run of {what} a {kind}: {reason}"));
        None
    }

    /// Adds a finding, and returns it so that the caller can set its other fields.
    pub fn report(
        &mut self,
        cause: Cause,
        object: &Address,
        culprit: Option<&Address>,
        evidence: String,
        remedy: Remedy,
    ) -> &mut Finding {
        let snapshot = self.cluster.snapshot;
        let object = snapshot.reference(object);
        let culprit = culprit.map(|address| snapshot.reference(address));
        self.findings.push(Finding {
            cause,
            object,
            culprit,
            evidence,
            remedy,
            guess: false,
            signs: Vec::new(),
            unchanged_seconds: None,
            is_consequence: false,
            change: None,
        });
        self.findings.last_mut().expect("one was just added")
    }

    /// What the inquiry needs next, and which of those reads are repeats asked for by
    /// [`Case::confirm`].
    pub fn finish(mut self) -> (Next, BTreeSet<Read>) {
        if !self.reads.is_empty() || !self.confirmations.is_empty() {
            self.reads.extend(self.confirmations.iter().cloned());
            return (Next::Read(widest(&self.reads)), self.confirmations);
        }
        if !self.probes.is_empty() {
            return (Next::Probe(self.probes), BTreeSet::new());
        }
        if !self.unsent_lists.is_empty() {
            let lists = self.unsent_lists.into_values().collect();
            return (Next::UnpagedLists(lists), BTreeSet::new());
        }
        if !self.unread_logs.is_empty() {
            return (
                Next::Logs(self.unread_logs.into_iter().collect()),
                BTreeSet::new(),
            );
        }
        (
            Next::Diagnosis(Box::new(self.into_diagnosis())),
            BTreeSet::new(),
        )
    }

    /// Puts root causes first, and drops repeats.
    fn sort_findings(&mut self) {
        let held_up: HashSet<_> = self
            .findings
            .iter()
            .map(|finding| finding.object.clone())
            .collect();
        for finding in self
            .findings
            .iter_mut()
            .filter(|finding| finding.cause == Cause::InUse)
        {
            finding.is_consequence = finding
                .culprit
                .as_ref()
                .is_some_and(|culprit| held_up.contains(culprit));
        }
        let key = |finding: &Finding| {
            (
                finding.is_consequence,
                finding.cause,
                finding.culprit.clone(),
                finding.object.clone(),
                finding.evidence.clone(),
            )
        };
        self.findings.sort_by_cached_key(key);
        self.findings.dedup();
    }

    fn into_diagnosis(mut self) -> Diagnosis {
        self.sort_findings();
        let Context { cluster, scope } = self.context;
        let snapshot = cluster.snapshot;
        let subjects: HashSet<Id> = self.subjects.iter().copied().collect();
        let named = || cluster.request.named.iter().map(|named| &named.address);
        let idle = named().filter(|address| {
            snapshot.at(address).is_some_and(|id| {
                scope.deletes(id) && !snapshot[id].gone && !subjects.contains(&id)
            })
        });
        let unread: Vec<&Address> = named()
            .filter(|address| {
                snapshot.at(address).is_none() && snapshot.failure_to_find(address).is_some()
            })
            .collect();
        let obstacles = cluster
            .request
            .obstacles
            .iter()
            .map(|(address, reason)| format!("{address} {reason}"));
        let unread_targets: Vec<String> = unread
            .iter()
            .map(|address| format!("{address} cannot be read"))
            .chain(obstacles)
            .collect();
        let has_failed_read = snapshot.reads().any(|(read, outcome)| {
            matches!(outcome, Err(Failure::Broken(_))) && snapshot.covering(read).is_none()
        });
        let mut changes: Vec<Change> = self
            .findings
            .iter()
            .filter_map(|finding| finding.change.clone())
            .collect();
        changes.extend(restarts::propose(&mut self));
        Diagnosis {
            not_being_deleted: idle.map(|address| snapshot.reference(address)).collect(),
            is_incomplete: !unread_targets.is_empty()
                || (self.inquiry.options.scan.is_some() && has_failed_read),
            unseen: unread_targets
                .into_iter()
                .chain(unseen::of_reads(snapshot))
                .chain(std::mem::take(&mut self.skipped))
                .collect(),
            namespace: self.inquiry.options.only_namespace().map(str::to_owned),
            repairs: repairs::describe(&self, changes),
            destroys: repairs::destruction(&self),
            findings: self.findings,
        }
    }
}
