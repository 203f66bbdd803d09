//! `derig fix` as a step function: look, ask, apply and wait, until the target is gone or only
//! advice is left.
//!
//! [`Fix::step`] says what to do next, and each variant of [`Next`] names the method that takes its
//! result. Every `now` is the time since the command began.

mod attempts;
mod consent;
mod restarts;
#[cfg(test)]
mod tests;

use std::time::Duration;

use derig_model::names::builtin::NAMESPACE;
use derig_model::objects::snapshot::Snapshot;

use self::attempts::Attempts;
pub use self::attempts::RepairFailure;
use self::consent::Consent;
use self::restarts::Restarts;
use crate::explain::{Cause, Change, Diagnosis, Finding, Repair};
use crate::plan::report::Report;
use crate::run::{self, Ending, Event};
use crate::target::Named;
use crate::target::request::{Request, Risk};

/// How long a repair may take to have an effect, before the run ends as stuck.
const GRACE: Duration = Duration::from_secs(5);
/// The least time that a look is given, even at the time-out.
const SHORTEST_LOOK: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// `None` waits for ever. Time spent at prompts does not count.
    pub timeout: Option<Duration>,
    pub patience: Duration,
    pub concurrency: usize,
    /// A person answers each question, so what was read before one is out of date after it.
    pub is_interactive: bool,
}

/// What to do next.
#[derive(Debug)]
pub enum Next {
    /// Diagnose [`Fix::request`] within this time, and call [`Fix::looked`] or
    /// [`Fix::look_timed_out`].
    Look(Option<Duration>),
    /// Show these repairs, and call [`Fix::agree`] after a yes.
    Ask(Vec<Repair>),
    /// Call [`Fix::begin_applying`], make these repairs, and call [`Fix::applied`].
    Apply(Vec<Repair>),
    /// Plan and run this deletion of the Namespaces that were made again. The plan needs
    /// [`Fix::is_agreed`].
    TearDown(Box<Request>),
    Wait(Duration),
    /// Stop: these repairs would let finalizers destroy something outside the target.
    Refuse(Vec<Repair>),
    End(Ending),
}

/// Where a round stands, in the order in which it goes.
#[derive(Clone, Copy)]
enum Stage {
    Look,
    Decide,
    /// The latest look calls for repairs that have not been tried.
    Repair,
    TearDown,
    Wait,
    Ended(Ending),
}

pub struct Fix {
    request: Request,
    settings: Settings,
    stage: Stage,
    /// What the latest look read. The repairs' ids refer to it.
    snapshot: Snapshot,
    diagnosis: Diagnosis,
    consent: Consent,
    attempts: Attempts,
    restarts: Restarts,
    look_began: Duration,
    look_took: Duration,
    pause: Duration,
    time_at_prompts: Duration,
    changed_at: Option<Duration>,
    /// Repairs have been sent, and their results are not known.
    is_applying: bool,
    /// A teardown has run since the last repairs.
    has_torn_down: bool,
    has_tried_a_grant: bool,
    may_leave_a_grant: bool,
}

impl Fix {
    pub fn new(request: Request, settings: Settings) -> Self {
        Self {
            request,
            settings,
            stage: Stage::Look,
            snapshot: Snapshot::default(),
            diagnosis: Diagnosis::default(),
            consent: Consent::default(),
            attempts: Attempts::default(),
            restarts: Restarts::default(),
            look_began: Duration::ZERO,
            look_took: Duration::ZERO,
            pause: FIRST_PAUSE,
            time_at_prompts: Duration::ZERO,
            changed_at: None,
            is_applying: false,
            has_torn_down: false,
            has_tried_a_grant: false,
            may_leave_a_grant: false,
        }
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// What the latest look found.
    pub fn diagnosis(&self) -> &Diagnosis {
        &self.diagnosis
    }

    /// Whether the cluster may have been changed.
    pub fn has_changed(&self) -> bool {
        self.is_applying || self.changed_at.is_some()
    }

    /// What to do now. Call it again once that is done.
    pub fn step(&mut self, now: Duration) -> Next {
        loop {
            match self.stage {
                Stage::Look => {
                    self.look_began = now;
                    // Frees the previous snapshot before the next is read.
                    self.snapshot = Snapshot::default();
                    return Next::Look(self.time_left(now).map(|left| left.max(SHORTEST_LOOK)));
                }
                Stage::Decide => self.stage = self.decide(now),
                Stage::Repair => return self.next_repairs(),
                Stage::TearDown => {
                    self.stage = Stage::Wait;
                    if let Some(request) = self.teardown() {
                        self.has_torn_down = true;
                        return Next::TearDown(Box::new(request));
                    }
                }
                Stage::Wait => {
                    self.stage = Stage::Look;
                    return Next::Wait(self.next_pause(now));
                }
                Stage::Ended(ending) => return Next::End(ending),
            }
        }
    }

    /// Takes the result of a look. If a temporary grant has been lost, every repair may be tried
    /// again.
    pub fn looked(
        &mut self,
        snapshot: Snapshot,
        mut diagnosis: Diagnosis,
        has_lost_a_grant: bool,
        now: Duration,
    ) {
        // The target is the object that was seen first, and not a later one of the same name.
        for named in &self.request.named {
            if let Some(id) = snapshot.at(&named.address) {
                let object = &snapshot[id];
                let uid = self.request.uids.entry(object.address.clone());
                uid.or_insert_with(|| object.uid.clone());
            }
        }
        let still_called_for = if has_lost_a_grant {
            &[][..]
        } else {
            &diagnosis.repairs
        };
        self.attempts.forget_all_but(still_called_for);
        self.restarts
            .hold_back(&mut diagnosis, self.settings.patience, now);
        self.snapshot = snapshot;
        self.diagnosis = diagnosis;
        self.look_took = now.saturating_sub(self.look_began);
        self.stage = Stage::Decide;
    }

    /// Ends the run with the findings of an earlier look. False if there are none, so that the
    /// error must be reported.
    pub fn look_timed_out(&mut self) -> bool {
        self.stage = Stage::Ended(Ending::TimedOut);
        !self.diagnosis.findings.is_empty()
    }

    /// Takes a yes to these repairs.
    pub fn agree(&mut self, repairs: &[Repair]) {
        self.consent.add_repairs(repairs);
        if self.settings.is_interactive {
            self.stage = Stage::Look;
        }
    }

    /// Extends the time-out by the time that a person took to answer.
    pub fn prompted_for(&mut self, time: Duration) {
        self.time_at_prompts += time;
    }

    /// From here on, an interrupted run cannot say that nothing was changed.
    pub fn begin_applying(&mut self) {
        self.is_applying = true;
    }

    /// Takes the result of each repair, and gives the events to show.
    pub fn applied(
        &mut self,
        results: Vec<(&Repair, Result<(), RepairFailure>)>,
        now: Duration,
    ) -> Vec<Event> {
        let mut events = Vec::new();
        for (repair, result) in results {
            self.has_tried_a_grant |= matches!(repair.change, Change::Grant(..));
            if !matches!(result, Err(RepairFailure::Failed(_))) {
                self.changed(now);
                self.pause = FIRST_PAUSE;
            }
            if result != Err(RepairFailure::Outdated) {
                self.restarts.record(repair);
                self.attempts.record(repair, &result);
                events.push(attempts::event(repair, result));
            }
        }
        self.is_applying = false;
        self.has_torn_down = false;
        self.stage = Stage::TearDown;
        events
    }

    /// Records a change besides the repairs: a teardown's deletions, or the removal of expired
    /// grants.
    pub fn changed(&mut self, now: Duration) {
        self.changed_at = Some(now);
    }

    /// Whether an earlier yes covers this plan for a [`Next::TearDown`].
    pub fn is_agreed(&self, report: &Report) -> bool {
        self.consent.covers_plan(report)
    }

    /// Takes a yes to this plan for a [`Next::TearDown`].
    pub fn agree_to_plan(&mut self, report: &Report) {
        self.consent.add_plan(report);
    }

    /// A teardown runs only for a while, since it may get stuck on something that needs a repair
    /// first.
    pub fn teardown_settings(&self, was_asked: bool, now: Duration) -> run::Settings {
        let longest = self.settings.patience.saturating_add(2 * GRACE);
        run::Settings {
            timeout: Some(self.within_time_left(longest, now)),
            patience: self.settings.patience,
            concurrency: self.settings.concurrency,
            is_fresh: !(was_asked && self.settings.is_interactive),
        }
    }

    /// Records that temporary grants could not be listed or removed.
    pub fn revocation_failed(&mut self) {
        self.may_leave_a_grant = true;
    }

    /// The ending to report once the grants have been dealt with: a run that may leave one behind
    /// has failed.
    pub fn final_ending(&self, ending: Ending) -> Ending {
        if self.may_leave_a_grant {
            Ending::Failed
        } else {
            ending
        }
    }

    fn decide(&self, now: Duration) -> Stage {
        let diagnosis = &self.diagnosis;
        if diagnosis.findings.is_empty() {
            let is_gone = diagnosis.not_being_deleted.is_empty() && !diagnosis.is_incomplete;
            Stage::Ended(if is_gone { Ending::Done } else { Ending::Stuck })
        } else if self.time_left(now) == Some(Duration::ZERO) {
            Stage::Ended(Ending::TimedOut)
        } else if !self.attempts.untried(&diagnosis.repairs).is_empty() {
            Stage::Repair
        } else if self.is_worth_waiting() || (!self.has_torn_down && self.teardown().is_some()) {
            Stage::TearDown
        } else {
            Stage::Ended(Ending::Stuck)
        }
    }

    fn next_repairs(&self) -> Next {
        let repairs = self.attempts.untried(&self.diagnosis.repairs);
        if !self.diagnosis.destroys.is_empty() && !self.request.allow.contains(&Risk::Destroys) {
            return Next::Refuse(repairs);
        }
        let unagreed = self.consent.unagreed(&repairs);
        if unagreed.is_empty() {
            Next::Apply(repairs)
        } else {
            Next::Ask(unagreed)
        }
    }

    /// The deletion of the Namespaces that were made again, if the latest look saw any.
    fn teardown(&self) -> Option<Request> {
        let mut named = Vec::new();
        for repair in &self.diagnosis.repairs {
            if let Change::Recreate(name) = &repair.change
                && self.snapshot.find(NAMESPACE, None, name).is_some()
            {
                named.push(Named::outright(NAMESPACE.at(None, name)));
            }
        }
        (!named.is_empty()).then(|| Request {
            named,
            ..self.request.choices()
        })
    }

    fn next_pause(&mut self, now: Duration) -> Duration {
        // A slow look means a large target or a busy server, so pause for at least as long.
        let pause = self.pause.max(self.look_took);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        self.within_time_left(pause, now)
    }

    /// Whether waiting could still change what was found.
    fn is_worth_waiting(&self) -> bool {
        let mut findings = self.diagnosis.findings.iter();
        let is_slow = self.has_tried_a_grant
            || self.restarts.has_made_any()
            || findings.any(|finding| finding.guess || is_stalled_or_failing(finding));
        let grace = if is_slow {
            self.settings.patience.max(GRACE)
        } else {
            GRACE
        };
        // A slow look may show the cluster as it was when the look began.
        let is_recent = |time| self.look_began.saturating_sub(time) < grace;
        self.diagnosis.is_moving() || self.changed_at.is_some_and(is_recent)
    }

    fn time_left(&self, now: Duration) -> Option<Duration> {
        let used = now.saturating_sub(self.time_at_prompts);
        Some(self.settings.timeout?.saturating_sub(used))
    }

    fn within_time_left(&self, time: Duration, now: Duration) -> Duration {
        self.time_left(now).map_or(time, |left| left.min(time))
    }
}

fn is_stalled_or_failing(finding: &Finding) -> bool {
    matches!(
        finding.cause,
        Cause::ControllerUnseen | Cause::ControllerStalled | Cause::ControllerFailing
    )
}
