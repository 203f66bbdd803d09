//! The thin shell of I/O around a [`Run`].

use std::pin::pin;
use std::time::Duration;

use derig_core::run::adoption::Adoption;
use derig_core::run::{Command, Event, Input, Outcome, Reply, Run, Write};
use derig_model::names::GroupKind;
use derig_model::names::builtin::PIN;
use derig_model::names::kinds::Kind;
use derig_model::objects::denial::{Denial, Denier};
use derig_model::objects::snapshot::Id;
use futures::future::join_all;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::record::Record;
use super::watches;
use crate::api::discovery::discover;
use crate::api::writes::Prepared;
use crate::api::{Api, reads};

/// How long a run that has ended waits to hear what became of its last writes.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Dropping it ends every request and watch.
struct Requests<'a> {
    api: &'a Api,
    record: Option<&'a Record>,
    /// The only namespace in which anything may be written.
    within: Option<&'a str>,
    tasks: JoinSet<()>,
    inputs: UnboundedSender<Input>,
}

/// Runs until the run ends or `interrupt` completes. `report` gets each step's events.
///
/// Without a `record`, no finalizer but derig's own is removed.
pub async fn execute(
    api: &Api,
    run: Run,
    record: Option<&Record>,
    interrupt: impl Future<Output = ()>,
    mut report: impl FnMut(&[Event]),
) -> Outcome {
    drive(api, run, (record, None), interrupt, |_, _, events| {
        report(events)
    })
    .await
}

/// The same, writing nothing outside one namespace. `observe` also gets the run and its time.
pub async fn execute_within(
    api: &Api,
    run: Run,
    namespace: &str,
    observe: impl FnMut(&Run, Duration, &[Event]),
) -> Outcome {
    drive(
        api,
        run,
        (None, Some(namespace)),
        std::future::pending(),
        observe,
    )
    .await
}

async fn drive(
    api: &Api,
    mut run: Run,
    (record, within): (Option<&Record>, Option<&str>),
    interrupt: impl Future<Output = ()>,
    mut report: impl FnMut(&Run, Duration, &[Event]),
) -> Outcome {
    let (inputs, mut answers) = mpsc::unbounded_channel();
    let mut requests = Requests {
        api,
        record,
        within,
        tasks: JoinSet::new(),
        inputs,
    };
    let began = Instant::now();
    let mut interrupt = pin!(interrupt);
    let mut batch = Vec::new();
    loop {
        if let Some(limit) = api.limit_for_distance() {
            run.set_concurrency(limit);
        }
        let now = began.elapsed();
        let events: Vec<Event> = run
            .step(now)
            .into_iter()
            .filter_map(|command| requests.start(&run, command))
            .collect();
        report(&run, now, &events);
        if run.has_ended() {
            let deadline = Instant::now() + LAST_ANSWERS;
            while run.has_writes_in_flight()
                && let Ok(Some(input)) = timeout_at(deadline, answers.recv()).await
            {
                if matches!(input, Input::Wrote(..)) {
                    run.accept(began.elapsed(), input);
                }
            }
            return run.outcome();
        }
        let wake = run.wakes_at(now).and_then(|time| began.checked_add(time));
        tokio::select! {
            () = &mut interrupt => batch.push(Input::Interrupted),
            _ = answers.recv_many(&mut batch, usize::MAX) => {}
            () = sleep_until(wake.unwrap_or(began)), if wake.is_some() => {}
        }
        let now = began.elapsed();
        for input in batch.drain(..) {
            run.accept(now, input);
        }
        while let Some(ended) = requests.tasks.try_join_next() {
            ended.expect("a request's task does not panic");
        }
    }
}

fn kind_of(run: &Run, kind: &GroupKind) -> Kind {
    run.snapshot()
        .kinds
        .get(kind)
        .expect("only served kinds are read")
        .clone()
}

impl Requests<'_> {
    /// Starts the request for a command. A command that only reports gives its event.
    fn start(&mut self, run: &Run, command: Command) -> Option<Event> {
        let api = self.api.clone();
        let inputs = self.inputs.clone();
        let send = move |input| _ = inputs.send(input);
        match command {
            Command::Report(event) => return Some(event),
            Command::Read(_) | Command::Watch(..) | Command::Discover if run.has_ended() => {}
            Command::Read(batch) => {
                let replies = join_all(
                    batch
                        .reads
                        .iter()
                        .map(|read| reads::for_snapshot(&api, run.snapshot(), read)),
                );
                self.tasks.spawn(async move {
                    send(Input::Read(
                        batch,
                        replies
                            .await
                            .into_iter()
                            .map(|reply| reply.map_err(reads::failure))
                            .collect(),
                    ));
                });
            }
            Command::Discover => {
                _ = self
                    .tasks
                    .spawn(async move { send(Input::Discovered(discover(&api).await.ok())) })
            }
            Command::Watch(read, version) => {
                let kind = kind_of(run, &read.kind);
                self.tasks
                    .spawn(async move { watches::watch(&api, &kind, read, version, send).await });
            }
            Command::Write(id, write)
                if self
                    .within
                    .is_some_and(|namespace| run.snapshot()[id].namespace() != Some(namespace)) =>
            {
                let denial = Denial {
                    by: Denier::Policy,
                    message: "it is outside the namespace".to_owned(),
                };
                send(Input::Wrote(id, write, Reply::Denied(denial)));
            }
            Command::Write(id, write) => {
                let reply = self.write(run, id, &write);
                self.tasks
                    .spawn(async move { send(Input::Wrote(id, write, reply.await)) });
            }
        }
        None
    }

    fn write(&self, run: &Run, id: Id, write: &Write) -> impl Future<Output = Reply> + use<> {
        let api = self.api.clone();
        let object = &run.snapshot()[id];
        let kind = kind_of(run, object.kind());
        let is_aggregated = run.snapshot().is_aggregated(object.kind());
        let prepared = Prepared::new(&kind, object, write, false)
            .with_unclear_not_found(run.is_named(id))
            .with_grace_period(run.grace_seconds(id));
        let adoption = match write {
            Write::Retain(switch) => Some(Adoption::new(run.snapshot(), switch)),
            _ => None,
        };
        let to_save = (adoption.is_some()
            || matches!(write, Write::RemoveFinalizer(name) if name != PIN))
        .then(|| (self.record.cloned(), object.clone()));
        async move {
            let saved = match to_save {
                Some((Some(record), object)) => {
                    record.save(&api, &kind, &object, adoption.as_ref()).await
                }
                Some((None, _)) => Err("there is nowhere to save it first".to_owned()),
                None => Ok(()),
            };
            match saved {
                Ok(()) => prepared.send(&api, is_aggregated).await,
                Err(message) => Reply::Failed {
                    message,
                    retry_after: None,
                },
            }
        }
    }
}
