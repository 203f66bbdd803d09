//! Carries out a run's commands on a simulated clock. Every request, answer and controller action
//! takes its own random time.

use std::collections::BTreeMap;
use std::time::Duration;

use derig_core::plan::{Next, Plan, Planner};
use derig_core::run::{Batch, Command, Event, Input, Outcome, Reply, Run, Settings, Write};
use derig_core::target::request::Request;
use derig_model::names::Address;
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Failure, Filter, Found, Id, Read, Snapshot};

use super::server::view;
use super::{Cluster, FaultSchedule, Rng};
use crate::objects::kinds;

/// Far more than any test needs. A run that takes them is spinning.
const MOST_STEPS: usize = 20_000;

pub fn settings() -> Settings {
    let timeout = Some(Duration::from_secs(300));
    let patience = Duration::from_secs(30);
    Settings {
        timeout,
        patience,
        concurrency: 8,
        is_fresh: true,
    }
}

/// What one run did.
#[derive(Debug)]
pub struct Trace {
    pub outcome: Outcome,
    pub took: Duration,
    pub writes: Vec<(Address, Write)>,
    pub most_in_flight: usize,
    pub notices: Vec<String>,
}

enum SimEvent {
    /// The next read of a batch reaches the server. Its reads see the cluster at different moments.
    Read(Batch, Vec<Option<Filter>>, Vec<Result<Found, Failure>>),
    Write(Id, Box<Object>, Write),
    Watch(Read, Option<String>),
    WatchEnds(Read),
    Answer(Input),
    ControllerAction,
    /// Somebody else changes the cluster.
    Edit(Box<dyn FnOnce(&mut Cluster)>),
}

struct Watch {
    read: Read,
    /// How much of the log it has sent, and when the last of that arrives.
    sent: usize,
    arrives: Duration,
}

pub struct Session {
    pub cluster: Cluster,
    pub schedule: FaultSchedule,
    rng: Rng,
    queue: BTreeMap<(Duration, usize), SimEvent>,
    scheduled: usize,
    watches: Vec<Watch>,
    has_pending_action: bool,
}

impl Session {
    pub fn new(cluster: Cluster, schedule: FaultSchedule) -> Self {
        let rng = Rng::new(schedule.seed);
        let queue = BTreeMap::new();
        let watches = Vec::new();
        let mut session = Self {
            cluster,
            schedule,
            rng,
            queue,
            scheduled: 0,
            watches,
            has_pending_action: false,
        };
        for time in session.cluster.wake_times() {
            session.schedule(time, SimEvent::ControllerAction);
        }
        session
    }

    pub fn without_faults(cluster: Cluster) -> Self {
        Self::new(cluster, FaultSchedule::default())
    }

    pub fn edit_at(&mut self, time: Duration, edit: impl FnOnce(&mut Cluster) + 'static) {
        self.schedule(time, SimEvent::Edit(Box::new(edit)));
    }

    /// Lists come in a random order, and so do their objects.
    pub fn plan(&mut self, request: &Request) -> (Planner, Plan) {
        let mut planner = Planner::new(Snapshot::new(kinds()), request.clone());
        loop {
            match planner.advance().unwrap() {
                Next::Plan(plan) => return (planner, *plan),
                Next::Probe(probes) => {
                    for probe in probes {
                        planner.history.record(probe, None);
                    }
                }
                Next::Read(mut reads) => {
                    let horizon = planner.snapshot.next_id();
                    self.rng.shuffle(&mut reads);
                    for read in reads {
                        let filter = planner.snapshot.filter_for(&read);
                        let mut found = self.cluster.read(&read, filter.as_ref());
                        self.rng.shuffle(&mut found.objects);
                        planner.snapshot.record(read, horizon, Ok(found));
                    }
                }
            }
        }
    }

    pub fn start(&mut self, request: &Request, settings: Settings) -> Run {
        let (planner, plan) = self.plan(request);
        assert!(!plan.report.refused, "refused: {:#?}", plan.report.refusals);
        Run::new(planner, plan, settings)
    }

    pub fn delete(&mut self, request: &Request, settings: Settings) -> Trace {
        let run = self.start(request, settings);
        self.drive(run, None)
    }

    /// Steps the run until it ends or is killed. Requests that are under way then still reach the
    /// server.
    pub fn drive(&mut self, mut run: Run, killed_after: Option<usize>) -> Trace {
        let began = self.cluster.now;
        let mut writes = Vec::new();
        let mut notices = Vec::new();
        let mut in_flight = 0;
        let mut most_in_flight = 0;
        for step in 0.. {
            assert!(step < MOST_STEPS, "the run spins: {:#?}", run.outcome());
            let now = self.cluster.now - began;
            in_flight += self.send(&mut run, now, &mut writes, &mut notices);
            most_in_flight = most_in_flight.max(in_flight);
            if run.has_ended() || killed_after == Some(step) {
                break;
            }
            let wake = run.wakes_at(now).map(|time| began + time);
            let mut input = self.next_answer(wake);
            assert!(
                input.is_some() || wake.is_some(),
                "the run sleeps for ever: {:#?}",
                run.outcome()
            );
            while let Some(answer) = input {
                in_flight -= usize::from(matches!(answer, Input::Wrote(..)));
                run.accept(self.cluster.now - began, answer);
                input = self
                    .rng
                    .chance(50)
                    .then(|| self.next_answer(Some(self.cluster.now + millis(5))))
                    .flatten();
            }
        }
        self.watches.clear();
        self.queue
            .retain(|_, event| matches!(event, SimEvent::Write(..) | SimEvent::ControllerAction));
        Trace {
            outcome: run.outcome(),
            took: self.cluster.now - began,
            writes,
            most_in_flight,
            notices,
        }
    }

    /// Steps the run once, and sends its requests. Returns how many writes it sent.
    fn send(
        &mut self,
        run: &mut Run,
        now: Duration,
        writes: &mut Vec<(Address, Write)>,
        notices: &mut Vec<String>,
    ) -> usize {
        let before = writes.len();
        for command in run.step(now) {
            match command {
                Command::Report(Event::Notice { message }) => notices.push(message),
                Command::Report(_) => {}
                Command::Read(_) | Command::Watch(..) | Command::Discover if run.has_ended() => {}
                Command::Discover => self.soon(SimEvent::Answer(Input::Discovered(Some(kinds())))),
                Command::Read(batch) => {
                    let filters = batch
                        .reads
                        .iter()
                        .map(|read| run.snapshot().filter_for(read));
                    let filters = filters.collect();
                    self.soon(SimEvent::Read(batch, filters, Vec::new()))
                }
                Command::Watch(read, version) => self.soon(SimEvent::Watch(read, version)),
                Command::Write(id, write) => {
                    writes.push((run.snapshot()[id].address.clone(), write.clone()));
                    self.soon(SimEvent::Write(
                        id,
                        Box::new(run.snapshot()[id].clone()),
                        write,
                    ));
                }
            }
        }
        writes.len() - before
    }

    /// Lets the cluster's controllers carry on while no run is watching.
    pub fn pause(&mut self, time: Duration) {
        let end = self.cluster.now + time;
        while self.next_answer(Some(end)).is_some() {}
        self.queue
            .retain(|_, event| matches!(event, SimEvent::ControllerAction));
    }

    fn next_answer(&mut self, deadline: Option<Duration>) -> Option<Input> {
        self.deliver_changes();
        while let Some(next) = self
            .queue
            .first_entry()
            .filter(|next| deadline.is_none_or(|deadline| next.key().0 <= deadline))
        {
            self.cluster.now = next.key().0;
            match next.remove() {
                SimEvent::Answer(input) => return Some(input),
                SimEvent::Read(batch, filters, replies) => self.read(batch, filters, replies),
                SimEvent::Write(id, known, write) => {
                    let reply = self.write(&known, &write);
                    self.soon(SimEvent::Answer(Input::Wrote(id, write, reply)));
                }
                SimEvent::Watch(read, version) => self.begin_watch(read, version),
                SimEvent::WatchEnds(read) => {
                    let position = self
                        .watches
                        .iter()
                        .position(|watch| watch.read == read)
                        .unwrap();
                    let arrives = self.watches.remove(position).arrives.max(self.cluster.now);
                    self.schedule(arrives, SimEvent::Answer(Input::WatchEnded(read)));
                }
                SimEvent::ControllerAction => self.run_a_controller(),
                SimEvent::Edit(edit) => edit(&mut self.cluster),
            }
            self.deliver_changes();
        }
        self.cluster.now = deadline.unwrap_or(self.cluster.now);
        None
    }

    fn read(
        &mut self,
        batch: Batch,
        filters: Vec<Option<Filter>>,
        mut replies: Vec<Result<Found, Failure>>,
    ) {
        let is_cut_off = self.cluster.now < self.schedule.unreadable_until
            || self.rng.chance(self.schedule.faults / 4);
        let count = 1 + self.rng.below(2 * batch.reads.len() + 1);
        for (read, filter) in batch
            .reads
            .iter()
            .zip(&filters)
            .skip(replies.len())
            .take(count)
        {
            replies.push(if is_cut_off {
                Err(Failure::Broken("timeout".into()))
            } else {
                Ok(self.cluster.read(read, filter.as_ref()))
            });
        }
        let is_whole = replies.len() == batch.reads.len();
        self.soon(if is_whole {
            SimEvent::Answer(Input::Read(batch, replies))
        } else {
            SimEvent::Read(batch, filters, replies)
        });
    }

    fn write(&mut self, known: &Object, write: &Write) -> Reply {
        if let Some(denial) = self.schedule.denial(&known.address, write) {
            return Reply::Denied(denial);
        }
        if !self.rng.chance(self.schedule.faults) {
            return self.cluster.write(known, write);
        }
        if self.rng.chance(50) {
            self.cluster.write(known, write);
        }
        Reply::Failed {
            message: "timeout".to_owned(),
            retry_after: None,
        }
    }

    fn begin_watch(&mut self, read: Read, version: Option<String>) {
        if self.rng.chance(3 * self.schedule.faults) {
            self.soon(SimEvent::WatchEnds(read.clone()));
        }
        if version.is_none() {
            self.soon(SimEvent::Answer(Input::WatchBegan(read.clone())));
        }
        let sent = version.map_or(self.cluster.log.len(), |version| version.parse().unwrap());
        self.watches.push(Watch {
            read,
            sent,
            arrives: self.cluster.now,
        });
    }

    fn run_a_controller(&mut self) {
        let mut controller_actions = self.cluster.controller_actions();
        self.has_pending_action = !controller_actions.is_empty();
        if self.has_pending_action {
            self.cluster.carry_out(
                controller_actions.swap_remove(self.rng.below(controller_actions.len())),
            );
            self.soon(SimEvent::ControllerAction);
        }
    }

    /// Tells the controllers and the watches of changes. Events keep their order within a watch,
    /// but not across watches.
    fn deliver_changes(&mut self) {
        if self
            .cluster
            .log
            .last()
            .is_some_and(|change| change.at == self.cluster.now)
            && !self.has_pending_action
        {
            self.has_pending_action = true;
            self.soon(SimEvent::ControllerAction);
        }
        let mut watches = std::mem::take(&mut self.watches);
        for watch in &mut watches {
            for position in std::mem::replace(&mut watch.sent, self.cluster.log.len())..watch.sent {
                let Some(object) = view(&watch.read, &self.cluster.log[position].object) else {
                    continue;
                };
                watch.arrives = watch.arrives.max(self.cluster.now + self.delay());
                let input = if object.gone {
                    Input::Went(object.uid)
                } else {
                    Input::Seen(Box::new(object))
                };
                self.schedule(watch.arrives, SimEvent::Answer(input));
            }
        }
        self.watches = watches;
    }

    /// Mostly short, and now and then long enough for much else to overtake it.
    fn delay(&mut self) -> Duration {
        let longest = if self.rng.chance(10) { 400 } else { 20 };
        millis(1 + self.rng.below(longest))
    }

    fn soon(&mut self, event: SimEvent) {
        let time = self.cluster.now + self.delay();
        self.schedule(time, event);
    }

    fn schedule(&mut self, time: Duration, event: SimEvent) {
        self.scheduled += 1;
        self.queue.insert((time, self.scheduled), event);
    }
}

fn millis(count: usize) -> Duration {
    Duration::from_millis(count as u64)
}
