//! Reads the cluster again during a run, so that no object is deleted on outdated facts.

use std::collections::HashSet;
use std::time::Duration;

use derig_model::names::GroupKind;
use derig_model::names::builtin::{CLAIM, CRD, NAMESPACE, POD, VOLUME};
use derig_model::objects::snapshot::Id;

use super::messages::Purpose;
use super::{Command, Run};
use crate::plan::reads::widest;
use crate::scope::Why;

/// A DELETE may rely on a reading that began up to this long before the object's turn came.
const LEAD: Duration = Duration::from_secs(1);
/// How old that reading may get while objects queue or are retried, unless readings are slow.
pub(super) const LONGEST_AGE: Duration = Duration::from_secs(5);
/// With slow readings, at most one part in this many of a run's time goes to them.
const AGE_IN_READINGS: u32 = 10;

/// When the cluster was last read.
#[derive(Default)]
pub(super) struct Readings {
    /// When the latest whole reading began.
    pub whole: Option<Duration>,
    /// When the latest reading of what could need the target began, and how long it took.
    pub check: Option<(Duration, Duration)>,
    /// A node is waiting for a whole reading.
    pub wants_whole: bool,
    pub is_under_way: bool,
    /// A kind may exist that has not been read, so nothing is written.
    pub is_discovering: bool,
}

impl Readings {
    pub fn is_current(&self, turn_came: Duration, now: Duration) -> bool {
        self.check.is_some_and(|(began, took)| {
            began + LEAD >= turn_came
                && now.saturating_sub(began) <= LONGEST_AGE.max(took * AGE_IN_READINGS)
        })
    }
}

impl Run {
    pub(super) fn reread(&mut self, now: Duration, purpose: Purpose) {
        if self.readings.is_under_way || !self.may_read(now) {
            return;
        }
        // A kind may have moved to another version, or a new one may have come.
        if std::mem::take(&mut self.wants_discovery) {
            self.readings.is_under_way = true;
            self.readings.is_discovering = true;
            return self.commands.push(Command::Discover);
        }
        let only = match purpose {
            Purpose::Check(_) => Some(self.kinds_to_check()),
            Purpose::Verify if self.planner.request.external.is_none() => {
                self.kinds_of_an_inert_target()
            }
            _ => None,
        };
        let made = self
            .snapshot()
            .reads()
            .filter(|(_, outcome)| outcome.is_ok())
            .map(|(read, _)| read);
        let wanted =
            made.filter(|read| only.as_ref().is_none_or(|kinds| kinds.contains(&read.kind)));
        let reads = widest(&wanted.cloned().collect());
        self.readings.is_under_way = true;
        self.readings.wants_whole &= !matches!(purpose, Purpose::Refresh(_));
        self.read(reads, purpose);
    }

    /// The kinds among which a new dependent, rule or keep marker could appear, and those that
    /// decide what is erased.
    fn kinds_to_check(&self) -> HashSet<GroupKind> {
        let snapshot = self.snapshot();
        let scope = &self.plan.scope;
        let request = &self.planner.request;
        let custom = snapshot
            .kinds
            .iter()
            .map(|kind| &kind.id)
            .filter(|kind| !kind.is_builtin());
        let dependents = request.rules.iter().filter_map(|rule| rule.user_kind());
        let owned = scope
            .ids()
            .filter(|id| scope.members[id].why == Why::Owned && snapshot[*id].alive());
        let selected = request
            .criteria
            .iter()
            .filter(|criteria| criteria.reads_bodies())
            .map(|criteria| &criteria.kind);
        let storage = if self.has_storage() {
            &[CLAIM, VOLUME, POD][..]
        } else {
            &[]
        };
        let kinds = custom
            .chain(dependents)
            .chain(selected)
            .chain(owned.map(|id| snapshot[id].kind()))
            .cloned();
        kinds
            .chain(storage.iter().chain([&CRD]).map(|kind| kind.id()))
            .collect()
    }

    pub(super) fn has_storage(&self) -> bool {
        let snapshot = self.snapshot();
        self.plan
            .scope
            .ids()
            .any(|id| snapshot[id].alive() && snapshot[id].kind().is_any(&[CLAIM, VOLUME]))
    }

    /// The target's kinds, if it has no finalizer, workload or Namespace. No clean-up ran then, so
    /// only those kinds need verifying.
    fn kinds_of_an_inert_target(&self) -> Option<HashSet<GroupKind>> {
        let snapshot = self.snapshot();
        let is_inert = |id: Id| {
            snapshot[id].finalizers.is_empty()
                && !snapshot[id].is_workload()
                && !snapshot[id].is(NAMESPACE)
        };
        self.plan
            .scope
            .ids()
            .map(|id| is_inert(id).then(|| snapshot[id].kind().clone()))
            .collect()
    }
}
