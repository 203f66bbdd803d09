//! Carrying a plan out, as a step function: answers from the cluster go in, requests come out, and
//! time is an argument.

pub mod adoption;
mod answers;
mod arrivals;
mod checks;
mod frontier;
mod jobs;
mod leftovers;
mod messages;
mod outcome;
mod replanning;
mod stalls;
mod sweep;
mod switches;
mod tasks;
mod watches;
mod writes;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use derig_model::objects::denial::Denial;
use derig_model::objects::object_ref::{Note, ObjectRef};
use derig_model::objects::snapshot::{Id, Read, Snapshot};

use self::arrivals::Arrivals;
use self::checks::Readings;
use self::frontier::Frontier;
use self::messages::Purpose;
pub use self::messages::{Batch, Command, Event, Input, Reply, Write};
pub use self::outcome::{Ending, Outcome, Wait};
pub use self::stalls::STALL;
use self::switches::Switching;
use self::tasks::NextAction;
use self::watches::Watches;
use crate::order::graph::NodeId;
use crate::plan::report::Report;
use crate::plan::{Plan, Planner};
use crate::scope::Why;

/// How long denied writes are retried once nothing else moves. A webhook may answer from a cache
/// that lags.
const DENIAL_RETRY_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// `None` waits for ever.
    pub timeout: Option<Duration>,
    pub patience: Duration,
    pub concurrency: usize,
    /// The plan was made a moment ago, with no prompt or hook since.
    pub is_fresh: bool,
}

/// The writes to one object that have not had their effect.
#[derive(Default)]
struct Failures {
    count: u32,
    conflicts: u32,
    retry_at: Duration,
    denial: Option<Denial>,
    fault: Option<String>,
}

/// Why an open node has not cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parked {
    /// It waits for a reply, a timer or a controller.
    Moving,
    /// It waits for the cluster to be read again.
    Stale,
    /// Its write was denied, and will be retried.
    Denied,
    /// Its object is left alone, and only someone else can delete it.
    Spared,
}

pub struct Run {
    planner: Planner,
    agreed: Report,
    plan: Plan,
    settings: Settings,
    frontier: Frontier,
    parked: HashMap<NodeId, Parked>,
    watches: Watches,
    arrivals: Arrivals,
    /// When to read the cluster for the last Jobs that may be part of a clean-up.
    lists_jobs_at: Option<Duration>,
    /// The objects with a request in flight.
    busy: HashSet<Id>,
    failures: HashMap<Id, Failures>,
    /// When each object last moved towards being gone.
    progress: HashMap<Id, Duration>,
    /// When the run last made progress or met a new denial.
    last_activity: Duration,
    /// The `last_activity` after which waits were last explained, and what has been said of them.
    explained_stall: Option<Duration>,
    explained_reasons: HashSet<(ObjectRef, String)>,
    /// The objects that have stopped waiting out of caution.
    yielded: HashSet<Id>,
    /// The plan may be out of date, so nothing is written.
    is_outdated: bool,
    /// The reads that the planner asked for are in flight.
    is_reading_for_plan: bool,
    readings: Readings,
    switching: Switching,
    wants_discovery: bool,
    writes_in_flight: usize,
    /// The leftovers that have been annotated, and when to look for more.
    annotated: HashSet<Id>,
    annotates_at: Option<Duration>,
    /// Why the latest reading failed, and when to try again.
    read_fault: Option<(String, Duration)>,
    is_verified: bool,
    commands: Vec<Command>,
    ending: Option<(Ending, Vec<Note>)>,
}

impl Run {
    /// Times are counted from this call.
    pub fn new(mut planner: Planner, plan: Plan, settings: Settings) -> Self {
        planner.begin_run(&plan);
        let read_at = settings.is_fresh.then_some(Duration::ZERO);
        let mut run = Self {
            annotates_at: (!planner.request.criteria.is_empty()).then_some(leftovers::INTERVAL),
            planner,
            agreed: plan.report.clone(),
            frontier: Frontier::default(),
            plan,
            settings,
            parked: HashMap::new(),
            watches: Watches::default(),
            arrivals: Arrivals::default(),
            lists_jobs_at: None,
            busy: HashSet::new(),
            failures: HashMap::new(),
            progress: HashMap::new(),
            last_activity: Duration::ZERO,
            explained_stall: None,
            explained_reasons: HashSet::new(),
            yielded: HashSet::new(),
            is_outdated: false,
            is_reading_for_plan: false,
            readings: Readings {
                whole: read_at,
                check: read_at.zip(read_at),
                ..Readings::default()
            },
            switching: Switching::default(),
            wants_discovery: false,
            writes_in_flight: 0,
            annotated: HashSet::new(),
            read_fault: None,
            is_verified: false,
            commands: Vec::new(),
            ending: None,
        };
        run.follow_plan();
        run
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.planner.snapshot
    }

    /// Whether the object is in the target by its name.
    pub fn is_named(&self, id: Id) -> bool {
        self.plan
            .scope
            .members
            .get(&id)
            .is_some_and(|member| matches!(member.why, Why::Named | Why::Listed))
    }

    /// As for kubectl, `--grace-period` does not reach what a named object owns or contains.
    pub fn grace_seconds(&self, id: Id) -> Option<u32> {
        self.planner
            .request
            .grace_seconds
            .filter(|_| self.is_named(id))
    }

    /// How many objects may have a request in flight from now on.
    pub fn set_concurrency(&mut self, concurrency: usize) {
        self.settings.concurrency = concurrency;
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// Once the run has ended, the answers to these still belong in its outcome.
    pub fn has_writes_in_flight(&self) -> bool {
        self.writes_in_flight > 0
    }

    /// What to do now. Call it after each group of inputs, and at [`Run::wakes_at`].
    pub fn step(&mut self, now: Duration) -> Vec<Command> {
        if self.settings.timeout.is_some_and(|timeout| now >= timeout) {
            self.end(Ending::TimedOut);
        }
        // The work itself may show that the plan is out of date.
        loop {
            if self.is_outdated
                && !self.is_reading_for_plan
                && !self.has_ended()
                && self.may_read(now)
            {
                self.replan();
            }
            if self.is_outdated || self.has_ended() {
                break;
            }
            self.work(now);
            if !self.is_outdated {
                break;
            }
        }
        if self
            .annotates_at
            .is_some_and(|time| time <= now || self.has_ended())
        {
            self.annotates_at = (!self.has_ended()).then_some(now + leftovers::INTERVAL);
            self.annotate_leftovers(if self.has_ended() {
                now
            } else {
                now.saturating_sub(leftovers::INTERVAL / 2)
            });
        }
        std::mem::take(&mut self.commands)
    }

    /// The next time after `now` at which a step is due even without input.
    pub fn wakes_at(&self, now: Duration) -> Option<Duration> {
        let reread = self.read_fault.as_ref().map(|(_, retry_at)| *retry_at);
        let own = [
            self.settings.timeout,
            reread,
            Some(self.last_activity + DENIAL_RETRY_PERIOD),
            self.watches.wakes_at(),
            self.annotates_at,
            self.arrivals_join_at(),
            self.lists_jobs_at,
            self.switching.read_back_at,
            self.stalls_at(),
        ];
        own.into_iter()
            .flatten()
            .chain(self.frontier.wakes_at(self.settings.patience))
            .filter(|&time| time > now)
            .min()
    }

    fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert((ending, Vec::new()));
    }

    fn read(&mut self, reads: Vec<Read>, purpose: Purpose) {
        self.commands.push(Command::Read(Batch {
            reads,
            horizon: self.snapshot().next_id(),
            purpose,
        }));
    }

    fn may_read(&self, now: Duration) -> bool {
        self.read_fault
            .as_ref()
            .is_none_or(|(_, retry_at)| now >= *retry_at)
    }

    fn work(&mut self, now: Duration) {
        for read in self.watches.lapsed(now) {
            self.read(vec![read], Purpose::Relist);
        }
        if self.readings.whole.is_none() || self.wants_discovery || self.readings.is_discovering {
            return self.reread(now, Purpose::Refresh(now));
        }
        if !self.set_switches(now) {
            return;
        }
        self.yield_cautious_edges(now);
        while self.busy.len() < self.settings.concurrency {
            let Some(node) = self.frontier.next_due(now) else {
                break;
            };
            self.parked.remove(&node);
            if let Some(parked) = self.advance_node(node, now) {
                self.parked.insert(node, parked);
            }
        }
        if self.admit_arrivals(now) {
            return;
        }
        if self.frontier.is_finished() {
            return self.verify(now);
        }
        self.is_verified = false;
        self.explain_own_waits(now);
        if self.lists_jobs_at.is_some_and(|time| time <= now) {
            self.reread(now, Purpose::Refresh(now));
        } else if self.frontier.has_stale_nodes() {
            self.reread(
                now,
                if self.readings.wants_whole {
                    Purpose::Refresh(now)
                } else {
                    Purpose::Check(now)
                },
            );
        }
        let is_idle = self.busy.is_empty() && !self.frontier.can_yield();
        if is_idle
            && self
                .parked
                .values()
                .all(|parked| matches!(parked, Parked::Denied | Parked::Spared))
        {
            let may_yet_be_allowed = now < self.last_activity + DENIAL_RETRY_PERIOD
                && self.parked.values().any(|parked| *parked == Parked::Denied);
            if !may_yet_be_allowed {
                self.end(Ending::Stuck);
            }
        }
    }

    /// Takes an open node as far as it can go.
    fn advance_node(&mut self, node: NodeId, now: Duration) -> Option<Parked> {
        let opens_at = self.frontier.opens_at(node);
        if opens_at > now {
            self.frontier.wake(node, opens_at);
            return Some(Parked::Moving);
        }
        let is_fresh = self.readings.whole.is_some_and(|began| began >= opens_at);
        let graph = &self.plan.graph;
        let snapshot = &self.planner.snapshot;
        match tasks::next_action(
            &graph.nodes[node],
            snapshot,
            &self.planner.request.abandon,
            is_fresh,
        ) {
            NextAction::Nothing => {
                let moved_at = graph.nodes[node]
                    .object
                    .and_then(|id| self.progress.get(&id));
                self.frontier.clear(
                    graph,
                    node,
                    opens_at.max(moved_at.copied().unwrap_or_default()),
                );
                None
            }
            NextAction::Wait { id, body } => {
                self.commands.extend(self.watches.cover(snapshot, id, body));
                Some(self.wait(node, id, now))
            }
            NextAction::OutsideHelp => Some(Parked::Spared),
            NextAction::Reread => {
                self.readings.wants_whole = true;
                self.frontier.hold_until_reread(node);
                Some(Parked::Stale)
            }
            NextAction::Write {
                id,
                write,
                dispensable,
            } => Some(self.write(node, id, write, dispensable, now)),
        }
    }

    fn yield_cautious_edges(&mut self, now: Duration) {
        let freed = self
            .frontier
            .give_way(&self.plan.graph, now, self.settings.patience);
        let tops = freed
            .iter()
            .map(|&id| &self.planner.snapshot[id])
            .filter(|object| object.alive() && (object.is_top_workload() || !object.is_workload()));
        let mut names: Vec<String> = tops.map(|object| object.address.to_string()).collect();
        names.sort();
        names.dedup();
        if let Some(first) = names.first() {
            let patience = derig_model::text::duration::display(self.settings.patience);
            let more = names.len() - 1;
            let others = if more > 0 {
                format!(" and {more} more")
            } else {
                String::new()
            };
            let message = format!(
                "Nothing has moved for {patience}, so {first}{others} will no longer wait out of caution"
            );
            self.commands
                .push(Command::Report(Event::Notice { message }));
            self.last_activity = now;
        }
        self.yielded.extend(freed);
    }

    /// Success is a reading, begun after the last object went, that finds none of the target.
    fn verify(&mut self, now: Duration) {
        if !self.busy.is_empty() {
            return;
        }
        if !self.is_verified {
            return self.reread(now, Purpose::Verify);
        }
        let is_gone = self.plan.scope.ids().all(|id| self.snapshot()[id].gone);
        self.end(if is_gone { Ending::Done } else { Ending::Stuck });
    }
}
