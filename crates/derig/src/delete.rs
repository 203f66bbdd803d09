//! `derig delete`: show the plan, ask, and carry it out.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::time::Duration;

use derig_core::plan::report::{Action, Report};
use derig_core::run::{Ending, Event, Outcome, Run, Settings};
use derig_kube::record::Record;
use derig_kube::{executor, helm};
use tokio::time::Instant;

use crate::args::{Cli, DeleteArgs, Output};
use crate::exit::{Failure, Status};
use crate::prepare::{self, Prepared};
use crate::render::{self, Origin, Progress};

/// Stands in for `--timeout 0`, where a deadline is needed.
const FOR_EVER: Duration = Duration::from_secs(365 * 24 * 3600);

pub async fn delete(cli: &Cli, args: &DeleteArgs) -> Result<Status, Failure> {
    let prepared = prepare::live(cli, &args.target, &args.planning).await?;
    let (origin, report) = (&prepared.origin, &prepared.plan.report);
    render::print(&render::plan_in_stream(cli.output, origin, report));
    let if_all_goes = Status::of_plan(report);
    if if_all_goes == Status::Refused {
        return Ok(if_all_goes);
    }
    let has_work = report.steps.iter().any(|step| step.action != Action::Gate) || prepared.release.is_some();
    if has_work && !args.yes {
        ask(cli.output, origin, report).await?;
    }
    let record = open_record(args, report)?;

    let (mut progress, began) = (Progress::new(cli.output), Instant::now());
    if let Some(record) = &record {
        progress
            .notice(format!("Objects are saved in {} before their finalizers are removed", record.folder().display()));
    }
    let outcome = carry_out(prepared, cli, args, record.as_ref(), &mut progress).await;
    progress.finish(&outcome, began.elapsed());
    Ok(if outcome.ending == Ending::Done { if_all_goes } else { Status::NotFinished })
}

async fn ask(output: Output, origin: &Origin, report: &Report) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::bad_input("there is no terminal to ask on; add --yes to carry out this plan"));
    }
    if output != Output::Text || !io::stdout().is_terminal() {
        render::tell(&render::plan(Output::Text, origin, report));
    }
    render::tell("\nGo ahead? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer {
        Ok(Some(Ok(line))) if ["y", "yes"].contains(&&*line.trim().to_lowercase()) => Ok(()),
        _ => Err(Failure::new(Status::NotFinished, "the answer was not yes, so nothing was changed")),
    }
}

fn open_record(args: &DeleteArgs, report: &Report) -> Result<Option<Record>, Failure> {
    if args.planning.abandon.is_empty() && report.steps.iter().all(|step| step.action != Action::RemoveFinalizer) {
        return Ok(None);
    }
    let dated =
        |state: PathBuf| state.join("derig").join(jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ").to_string());
    let folder = args.record.clone().or_else(|| dirs::state_dir().or_else(dirs::data_local_dir).map(dated));
    let folder = folder
        .ok_or_else(|| Failure::bad_input("there is no state folder to save objects in; name one with --record"))?;
    let failure = |error| {
        Failure::bad_input(format!(
            "cannot save objects in {}: {error}; name another folder with --record",
            folder.display()
        ))
    };
    Record::open(&folder).map(Some).map_err(failure)
}

async fn carry_out(
    prepared: Prepared,
    cli: &Cli,
    args: &DeleteArgs,
    record: Option<&Record>,
    progress: &mut Progress,
) -> Outcome {
    let Prepared { api, planner, plan, release, .. } = prepared;
    let timeout = Some(args.timeout).filter(|timeout| !timeout.is_zero());
    let deadline = Instant::now() + timeout.unwrap_or(FOR_EVER).min(FOR_EVER);
    let hooks = helm::Settings { no_hooks: args.planning.no_hooks, keep_history: args.planning.keep_history, deadline };
    let ran_hooks = planner.request.release.as_ref().is_some_and(|release| release.runs_pre_delete_hooks);
    let mut interrupt = pin!(interruption());

    let mut early = None;
    if let Some(release) = &release {
        early = unless(interrupt.as_mut(), release.begin(&api, &hooks, &mut |message| progress.notice(message))).await;
    }
    let timeout = timeout.map(|_| deadline.saturating_duration_since(Instant::now()));
    let settings =
        Settings { timeout, patience: args.patience, concurrency: cli.concurrency, is_fresh: args.yes && !ran_hooks };
    let run = Run::new(planner, plan, settings);
    if let Some(stop) = early {
        return stopped(run.outcome(), stop);
    }
    let report = |events: &[Event]| progress.show(events);
    let outcome = executor::execute(&api, run, record, interrupt.as_mut(), report).await;
    let Some(release) = release.filter(|_| outcome.ending == Ending::Done) else { return outcome };
    match unless(interrupt, release.finish(&api, &hooks, &mut |message| progress.notice(message))).await {
        Some(stop) => stopped(outcome, stop),
        None => outcome,
    }
}

type Stop = (Ending, Option<String>);

fn stopped(outcome: Outcome, (ending, error): Stop) -> Outcome {
    let targets = outcome.targets.into_keys().map(|target| (target, false)).collect();
    Outcome { ending, error, targets, waiting_for: Vec::new(), ..outcome }
}

/// Why a step of a release's uninstall did not complete.
async fn unless(
    interrupt: Pin<&mut impl Future<Output = ()>>,
    step: impl Future<Output = Result<(), helm::Error>>,
) -> Option<Stop> {
    tokio::select! {
        () = interrupt => Some((Ending::Interrupted, None)),
        result = step => result.err().map(|error| (Ending::Failed, Some(error.to_string()))),
    }
}

/// Ctrl-C, or the signal with which a CI job is cancelled.
#[cfg(unix)]
fn interruption() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind| signal(kind).expect("these signals can be caught");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt()), listen(SignalKind::terminate()));
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(not(unix))]
async fn interruption() {
    tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
}
