//! Pods and Jobs that start during a run join the plan in batches. Planning anew for each of them
//! would hold up every deletion.
//!
//! A write never goes ahead of a Pod or Job that was seen before its turn came.

use std::collections::BTreeMap;
use std::time::Duration;

use derig_model::names::builtin::{JOB, POD, is_controller_finalizer};
use derig_model::objects::Object;
use derig_model::objects::markers::Marks;

use super::Run;
use super::checks::LONGEST_AGE;

/// How long a batch may wait for each member of the plan. Planning takes about a tenth of that.
const WAIT_PER_MEMBER: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Arrivals {
    /// By UID.
    objects: BTreeMap<String, Object>,
    first_seen: Option<Duration>,
    /// A write is waiting for them to join.
    is_awaited: bool,
}

impl Arrivals {
    pub fn hold(&mut self, now: Duration, object: Object) {
        self.first_seen.get_or_insert(now);
        self.objects.insert(object.uid.clone(), object);
    }

    pub fn forget(&mut self, uid: &str) {
        self.objects.remove(uid);
    }

    pub fn began_by(&self, time: Duration) -> bool {
        self.first_seen.is_some_and(|first| first <= time)
    }

    pub fn await_them(&mut self) {
        self.is_awaited = true;
    }
}

impl Run {
    /// Whether the object only adds work. Any other may forbid a write that is already due.
    pub(super) fn may_join_later(&self, object: &Object) -> bool {
        let request = &self.planner.request;
        let marks = Marks::of(object);
        object.kind().is_any(&[POD, JOB])
            && self.snapshot().at(&object.address).is_none()
            && request.external.is_none()
            && request.keep_for(&object.address).is_none()
            && marks.keep().is_none()
            && marks.depends_on().is_ok_and(|needed| needed.is_empty())
            && !(object.finalizers.iter()).any(|finalizer| is_controller_finalizer(&finalizer.name))
            && !(request.rules.iter()).any(|rule| rule.user_kind() == Some(object.kind()))
    }

    pub(super) fn arrivals_join_at(&self) -> Option<Duration> {
        let members = u32::try_from(self.plan.scope.members.len()).unwrap_or(u32::MAX);
        Some(self.arrivals.first_seen? + (WAIT_PER_MEMBER * members).min(LONGEST_AGE))
    }

    /// Lets them join if they have waited long enough, or if nothing else can be done without them.
    /// Returns whether they did, which outdates the plan.
    pub(super) fn admit_arrivals(&mut self, now: Duration) -> bool {
        let is_needed = self.arrivals.is_awaited || self.frontier.is_finished();
        let is_due = (self.arrivals_join_at())
            .is_some_and(|time| time <= now || (is_needed && self.busy.is_empty()));
        if is_due {
            for object in std::mem::take(&mut self.arrivals).objects.into_values() {
                self.take_in_object(now, object);
            }
            self.is_outdated = true;
        }
        is_due
    }
}
