//! The requests that a pass asks for, run side by side so that no slow or failing one holds up another.
//!
//! Each pass offers again every job that its view of the cluster calls for. This decides which of them are due.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use derig_model::rules::holds::{Mark, Marks};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::rules::status::Unready;
use crate::runtime::digest;

/// No job runs again sooner, which bounds every loop with another controller.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_AFTER_FAULT: Duration = Duration::from_secs(8);
const LONGEST_IN_CONFLICT: Duration = Duration::from_secs(60);
/// How often a job may undo another controller's work before that counts as a conflict.
const FREE_ROUNDS: u32 = 5;
/// A conflict is over once this time has passed after the pause, with nothing to undo.
const CONFLICT_WINDOW: Duration = Duration::from_secs(10);
/// A new rule may call for a mark on every object, and a job that only waits for its turn takes memory.
const MOST_ACQUIRING: usize = 256;

/// The step of a clean-up that sets or removes the rule's finalizer.
pub const MARK: &str = "mark";

/// What a job is about. Each string is a UID, except the namespace in `Release`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Acquire(String, Marks),
    /// With whether the objects are terminating.
    Release(Option<String>, bool, Mark),
    Cascade(String, Mark),
    DeleteContents(String),
    Nudge(String),
    Drain(String),
    Event(String, &'static str),
    Permissions(String),
    Finalizer(String),
    Strip(String),
    Status(String),
    /// With the rule's generation, so that an edit resets the back-off.
    Restore(String, i64),
    Webhook,
    /// A step of a clean-up, with the name of its rule.
    Cleanup(&'static str, String, String),
}

pub enum Done {
    /// The cache should soon show that the job is no longer needed. If it does not, the job runs again.
    Again,
    /// The same, and it undid somebody's work, which that somebody may do again.
    Contested,
    /// There is no more to do for this long, unless the input changes.
    For(Duration),
}

pub type Outcome = Result<Done, String>;

pub enum State {
    Pending,
    Settled,
    Failed(String),
    Contested,
}

impl State {
    /// As a part of a rule's readiness, in which a failure has this reason.
    pub fn or(self, reason: &'static str) -> Result<(), Unready> {
        match self {
            Self::Settled => Ok(()),
            Self::Pending => Err(Unready::Pending),
            Self::Failed(message) => Err(Unready::Because(reason, message)),
            Self::Contested => Err(Unready::Because(
                "Contested",
                "something keeps undoing its work, so it is backing off".into(),
            )),
        }
    }
}

struct Record {
    /// Of the latest run; `None` once a pass has not offered the job.
    input: Option<u64>,
    is_offered: bool,
    is_running: bool,
    is_settled: bool,
    fault: Option<String>,
    faults: u32,
    rounds: u32,
    conflict_ends_at: Instant,
    /// When it may run with another input, and when with the same.
    free_at: Instant,
    due_at: Instant,
}

#[derive(Default)]
pub struct Jobs {
    running: JoinSet<(Key, Outcome)>,
    records: HashMap<Key, Record>,
    wake: Option<Instant>,
    acquiring: usize,
}

impl Jobs {
    /// Starts the job if it is due. `input` is whatever would call for another run by changing.
    pub fn offer<F>(&mut self, key: Key, input: impl Hash, job: impl FnOnce() -> F) -> State
    where
        F: Future<Output = Outcome> + 'static,
    {
        let acquires = matches!(key, Key::Acquire(..));
        if acquires && self.acquiring >= MOST_ACQUIRING && !self.records.contains_key(&key) {
            return State::Pending;
        }
        let now = Instant::now();
        let input = Some(digest(input));
        let record = self
            .records
            .entry(key.clone())
            .or_insert_with(|| Record::new(now));
        record.is_offered = true;
        record.is_settled &= record.input == input;
        let starts_at = if record.input == input {
            record.due_at
        } else {
            record.free_at
        };
        if !record.is_running && starts_at <= now {
            record.is_running = true;
            record.input = input;
            self.acquiring += usize::from(acquires);
            let job = job();
            self.running.spawn_local(async move { (key, job.await) });
        }
        let is_contested = record.rounds > FREE_ROUNDS && now < record.conflict_ends_at;
        let wakes = [
            (!record.is_running).then_some(starts_at),
            is_contested.then_some(record.conflict_ends_at),
        ];
        let state = match &record.fault {
            Some(fault) => State::Failed(fault.clone()),
            None if is_contested => State::Contested,
            None if record.is_settled => State::Settled,
            None => State::Pending,
        };
        for time in wakes.into_iter().flatten() {
            self.wake_at(time);
        }
        state
    }

    /// How many more marks may be under way.
    pub fn room_to_acquire(&self) -> usize {
        MOST_ACQUIRING.saturating_sub(self.acquiring)
    }

    pub fn is_running(&self, test: impl Fn(&Key) -> bool) -> bool {
        self.records
            .iter()
            .any(|(key, record)| record.is_running && test(key))
    }

    /// Asks for another pass by this time.
    pub fn wake_at(&mut self, time: Instant) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    /// Asks for another pass within this time.
    pub fn wake_in(&mut self, time: Duration) {
        if let Some(time) = Instant::now().checked_add(time) {
            self.wake_at(time);
        }
    }

    /// Forgets what this pass did not offer, and says when the next is due.
    pub fn end_pass(&mut self) -> Option<Instant> {
        let now = Instant::now();
        self.records.retain(|_, record| {
            let is_offered = std::mem::take(&mut record.is_offered);
            if !is_offered {
                record.input = None;
                record.is_settled = false;
                record.fault = None;
            }
            is_offered || record.is_running || now < record.free_at.max(record.conflict_ends_at)
        });
        self.wake.take()
    }

    /// Waits for a job to end.
    pub async fn changed(&mut self) {
        match self.running.join_next().await {
            Some(ended) => self.apply(ended.expect("a job does not panic")),
            None => std::future::pending().await,
        }
    }

    pub fn catch_up(&mut self) {
        while let Some(ended) = self.running.try_join_next() {
            self.apply(ended.expect("a job does not panic"));
        }
    }

    fn apply(&mut self, (key, outcome): (Key, Outcome)) {
        self.acquiring -= usize::from(matches!(key, Key::Acquire(..)));
        let record = self
            .records
            .get_mut(&key)
            .expect("a running job keeps its record");
        if let Err(problem) = &outcome
            && record.fault.as_ref() != Some(problem)
        {
            tracing::warn!(problem, "a step failed, and will be tried again");
        }
        record.end(outcome, Instant::now());
    }
}

impl Record {
    fn new(now: Instant) -> Self {
        Self {
            input: None,
            is_offered: true,
            is_running: false,
            is_settled: false,
            fault: None,
            faults: 0,
            rounds: 0,
            conflict_ends_at: now,
            free_at: now,
            due_at: now,
        }
    }

    fn end(&mut self, outcome: Outcome, now: Instant) {
        let doubled = |times: u32, longest| (FIRST_PAUSE * (1 << times.min(16))).min(longest);
        self.is_running = false;
        self.is_settled = matches!(outcome, Ok(Done::For(_)));
        self.faults = if outcome.is_err() {
            self.faults.saturating_add(1)
        } else {
            0
        };
        let (free_in, due_in) = match &outcome {
            Ok(Done::Again) => (SHORTEST_PAUSE, FIRST_PAUSE),
            Ok(Done::For(time)) => (SHORTEST_PAUSE, *time),
            Ok(Done::Contested) => {
                self.rounds = if now < self.conflict_ends_at {
                    self.rounds.saturating_add(1)
                } else {
                    1
                };
                let pause = self
                    .rounds
                    .checked_sub(FREE_ROUNDS + 1)
                    .map_or(SHORTEST_PAUSE, |doublings| {
                        doubled(doublings, LONGEST_IN_CONFLICT)
                    });
                self.conflict_ends_at = now + pause + CONFLICT_WINDOW;
                (pause, pause.max(FIRST_PAUSE))
            }
            Err(_) => (FIRST_PAUSE, doubled(self.faults - 1, LONGEST_AFTER_FAULT)),
        };
        self.free_at = now + free_in;
        self.due_at = now + due_in;
        self.fault = outcome.err();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflict_backs_off_and_a_quiet_period_ends_it() {
        let mut now = Instant::now();
        let mut record = Record::new(now);
        let mut round = |now| {
            record.end(Ok(Done::Contested), now);
            record.free_at - now
        };
        let mut retry_afters = Vec::new();
        for _ in 0..20 {
            retry_afters.push(round(now));
            now += retry_afters[retry_afters.len() - 1];
        }
        assert!(retry_afters.is_sorted());
        assert_eq!(
            (retry_afters[FREE_ROUNDS as usize - 1], retry_afters[19]),
            (SHORTEST_PAUSE, LONGEST_IN_CONFLICT)
        );
        assert_eq!(round(now + CONFLICT_WINDOW), SHORTEST_PAUSE);
    }
}
