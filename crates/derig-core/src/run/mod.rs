//! Carrying a plan out, as a step function: answers from the cluster go in, requests come out, and time is an argument.

mod answers;
mod frontier;
mod messages;
mod outcome;
mod sweep;
mod tasks;
mod watches;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use self::frontier::Frontier;
use self::messages::Purpose;
pub use self::messages::{Batch, Command, Event, Input, Reply, Write};
pub use self::outcome::{Ending, Outcome, Wait};
use self::tasks::Need;
use self::watches::Watches;
use crate::builtin::{NAMESPACE, PIN, POD, is_foreign};
use crate::denial::{Denial, Denier};
use crate::graph::NodeId;
use crate::plan::report::{Note, Report};
use crate::plan::{Next, Plan, Planner};
use crate::scope::Why;
use crate::snapshot::{Id, Read, Snapshot};
use crate::survey::widest;

/// How long denied writes are retried once nothing else moves. A webhook may answer from a cache that lags.
const LAST_CHANCE: Duration = Duration::from_secs(5);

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
struct Setbacks {
    count: u32,
    retry_at: Duration,
    denial: Option<Denial>,
    fault: Option<String>,
}

/// Why an open node has not cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parked {
    Moving,
    Stale,
    Denied,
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
    /// The objects with a request in flight.
    busy: HashSet<Id>,
    setbacks: HashMap<Id, Setbacks>,
    /// When each object last moved towards being gone.
    progress: HashMap<Id, Duration>,
    last_news: Duration,
    /// The objects for which caution has given way.
    yielded: HashSet<Id>,
    /// The plan may be out of date, so nothing is written.
    is_outdated: bool,
    is_surveying: bool,
    /// When the latest whole reading of the cluster began.
    read_at: Option<Duration>,
    is_rereading: bool,
    /// Why the latest reading failed, and when to try again.
    read_fault: Option<(String, Duration)>,
    is_verified: bool,
    commands: Vec<Command>,
    ending: Option<(Ending, Vec<Note>)>,
}

impl Run {
    /// Times are counted from this call.
    pub fn new(mut planner: Planner, plan: Plan, settings: Settings) -> Self {
        planner.history.first_new = Some(planner.snapshot.next_id());
        let mut run = Self {
            planner,
            agreed: plan.report.clone(),
            frontier: Frontier::default(),
            plan,
            settings,
            parked: HashMap::new(),
            watches: Watches::default(),
            busy: HashSet::new(),
            setbacks: HashMap::new(),
            progress: HashMap::new(),
            last_news: Duration::ZERO,
            yielded: HashSet::new(),
            is_outdated: false,
            is_surveying: false,
            read_at: settings.is_fresh.then_some(Duration::ZERO),
            is_rereading: false,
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
        self.plan.scope.members.get(&id).is_some_and(|member| matches!(member.why, Why::Named | Why::Listed))
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// What to do now. Call it after each group of inputs, and at [`Run::wakes_at`].
    pub fn step(&mut self, now: Duration) -> Vec<Command> {
        if self.settings.timeout.is_some_and(|timeout| now >= timeout) {
            self.end(Ending::TimedOut);
        }
        if self.is_outdated && !self.is_surveying && !self.has_ended() && self.may_read(now) {
            self.replan();
        }
        if !self.is_outdated && !self.has_ended() {
            self.work(now);
        }
        std::mem::take(&mut self.commands)
    }

    /// The next time after `now` at which a step is due even without input.
    pub fn wakes_at(&self, now: Duration) -> Option<Duration> {
        let reread = self.read_fault.as_ref().map(|(_, retry_at)| *retry_at);
        let own = [self.settings.timeout, reread, Some(self.last_news + LAST_CHANCE), self.watches.wakes_at()];
        own.into_iter().flatten().chain(self.frontier.wakes_at(self.settings.patience)).filter(|&time| time > now).min()
    }

    fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert((ending, Vec::new()));
    }

    fn read(&mut self, reads: Vec<Read>, purpose: Purpose) {
        self.commands.push(Command::Read(Batch { reads, horizon: self.snapshot().next_id(), purpose }));
    }

    fn may_read(&self, now: Duration) -> bool {
        self.read_fault.as_ref().is_none_or(|(_, retry_at)| now >= *retry_at)
    }

    fn replan(&mut self) {
        match self.planner.advance() {
            Ok(Next::Read(reads)) => {
                self.is_surveying = true;
                self.read(reads, Purpose::Survey);
            }
            Ok(Next::Probe(_)) => unreachable!("a run meets denials for itself"),
            Ok(Next::Plan(plan)) => {
                let unagreed = plan.report.beyond(&self.agreed);
                self.plan = *plan;
                self.is_outdated = false;
                self.follow_plan();
                if !unagreed.is_empty() {
                    self.ending = Some((Ending::Changed, unagreed));
                }
            }
            Err(error) => {
                self.commands.push(Command::Report(Event::Notice { message: error.to_string() }));
                self.end(Ending::Changed);
            }
        }
    }

    fn follow_plan(&mut self) {
        self.frontier = Frontier::new(&self.plan.graph, &self.progress, &self.yielded);
        self.parked.clear();
        self.watches.follow(&self.plan.scope, &self.planner.snapshot);
        // These kinds are the likeliest to gain objects while others are waited for.
        for id in self.plan.scope.ids() {
            let object = &self.planner.snapshot[id];
            if !object.gone && (object.is(POD) || object.finalizers.iter().any(|it| is_foreign(&it.name))) {
                self.commands.extend(self.watches.cover(&self.planner.snapshot, id, false));
            }
        }
    }

    fn work(&mut self, now: Duration) {
        for read in self.watches.lapsed(now) {
            self.read(vec![read], Purpose::Relist);
        }
        if self.read_at.is_none() {
            return self.reread(now, Purpose::Refresh(now));
        }
        self.lose_patience(now);
        while self.busy.len() < self.settings.concurrency {
            let Some(node) = self.frontier.next_due(now) else { break };
            self.parked.remove(&node);
            if let Some(parked) = self.attend(node, now) {
                self.parked.insert(node, parked);
            }
        }
        if self.frontier.is_finished() {
            return self.verify(now);
        }
        self.is_verified = false;
        if self.frontier.has_stale_nodes() {
            self.reread(now, Purpose::Refresh(now));
        }
        let is_idle = self.busy.is_empty() && !self.frontier.can_yield();
        if is_idle && self.parked.values().all(|parked| matches!(parked, Parked::Denied | Parked::Spared)) {
            let may_relent = now < self.last_news + LAST_CHANCE && self.parked.values().any(|it| *it == Parked::Denied);
            if !may_relent {
                self.end(Ending::Stuck);
            }
        }
    }

    /// Takes an open node as far as it can go.
    fn attend(&mut self, node: NodeId, now: Duration) -> Option<Parked> {
        let opens_at = self.frontier.opens_at(node);
        if opens_at > now {
            self.frontier.wake(node, opens_at);
            return Some(Parked::Moving);
        }
        let is_fresh = self.read_at.is_some_and(|read_at| read_at >= opens_at);
        let (graph, snapshot) = (&self.plan.graph, &self.planner.snapshot);
        match tasks::need(&graph.nodes[node], snapshot, &self.planner.request.abandon, is_fresh) {
            Need::Nothing => {
                let moved_at = graph.nodes[node].object.and_then(|id| self.progress.get(&id));
                self.frontier.clear(graph, node, opens_at.max(moved_at.copied().unwrap_or_default()));
                None
            }
            Need::Wait { id, body } => {
                self.commands.extend(self.watches.cover(snapshot, id, body));
                Some(Parked::Moving)
            }
            Need::Someone => Some(Parked::Spared),
            Need::Reread => {
                self.frontier.hold_until_reread(node);
                Some(Parked::Stale)
            }
            Need::Write { id, write, dispensable } => Some(self.write(node, id, write, dispensable, now)),
        }
    }

    fn write(&mut self, node: NodeId, id: Id, write: Write, dispensable: bool, now: Duration) -> Parked {
        let setbacks = self.setbacks.get(&id);
        let denial = setbacks.and_then(|it| it.denial.as_ref()).or(self.planner.history.denials.get(&id));
        if dispensable && denial.is_some_and(|denial| denial.by == Denier::Rbac) {
            self.commands.extend(self.watches.cover(&self.planner.snapshot, id, false));
            return Parked::Moving;
        }
        if let Some(setbacks) = setbacks.filter(|it| it.retry_at > now && !self.busy.contains(&id)) {
            self.frontier.wake(node, setbacks.retry_at);
            return if setbacks.denial.is_some() { Parked::Denied } else { Parked::Moving };
        }
        // Only the answer about its predecessor tells an object that came back from a stranger.
        let snapshot = &self.planner.snapshot;
        if snapshot.incarnations(&snapshot[id].address).any(|it| self.busy.contains(&it)) {
            return Parked::Moving;
        }
        // A watch may report the object's successor before this is answered. A pin shows an earlier run's deletion.
        if matches!(&write, Write::Delete { .. }) || matches!(&write, Write::RemoveFinalizer(name) if name == PIN) {
            self.planner.history.deleted.insert(id);
        }
        self.busy.insert(id);
        self.commands.push(Command::Write(id, write));
        Parked::Moving
    }

    fn lose_patience(&mut self, now: Duration) {
        let freed = self.frontier.give_way(&self.plan.graph, now, self.settings.patience);
        let tops = freed
            .iter()
            .map(|&id| &self.planner.snapshot[id])
            .filter(|it| it.alive() && (it.is_top_workload() || !it.is_workload()));
        let mut names: Vec<String> = tops.map(|object| object.address.to_string()).collect();
        names.sort();
        names.dedup();
        if let Some(first) = names.first() {
            let (patience, more) = (crate::duration::display(self.settings.patience), names.len() - 1);
            let others = if more > 0 { format!(" and {more} more") } else { String::new() };
            let message =
                format!("Nothing has moved for {patience}, so {first}{others} will no longer wait out of caution");
            self.commands.push(Command::Report(Event::Notice { message }));
            self.last_news = now;
        }
        self.yielded.extend(freed);
    }

    fn reread(&mut self, now: Duration, purpose: Purpose) {
        if self.is_rereading || !self.may_read(now) {
            return;
        }
        let snapshot = self.snapshot();
        let kinds: HashSet<_> = self.plan.scope.ids().map(|id| snapshot[id].kind()).collect();
        // Where nothing ran, nothing new can have been made but what others put back.
        let is_inert =
            |id: Id| snapshot[id].finalizers.is_empty() && !snapshot[id].is_workload() && !snapshot[id].is(NAMESPACE);
        let is_narrow = purpose == Purpose::Verify && self.plan.scope.ids().all(is_inert);
        let made =
            snapshot.reads().filter(|(read, outcome)| outcome.is_ok() && (!is_narrow || kinds.contains(&read.kind)));
        let reads = widest(&made.map(|(read, _)| read.clone()).collect());
        self.is_rereading = true;
        self.read(reads, purpose);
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
