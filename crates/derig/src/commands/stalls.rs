//! Diagnoses a deletion while it runs, whenever nothing has moved for a while.

use std::cell::Cell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use derig_cluster::api::Api;
use derig_core::explain::{Cause, Diagnosis, Finding, Options};
use derig_core::run::{Event, STALL};
use derig_core::target::request::Request;
use derig_model::objects::object_ref::ObjectRef;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use super::why;

/// Each diagnosis reads the cluster again, so the pause between two doubles up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub struct Stalls {
    moved_at: Cell<Instant>,
}

impl Stalls {
    pub fn new() -> Self {
        Self {
            moved_at: Cell::new(Instant::now()),
        }
    }

    pub fn note(&self, events: &[Event]) {
        let is_progress = |event: &Event| {
            matches!(
                event,
                Event::Terminating { .. } | Event::Gone { .. } | Event::FinalizerRemoved { .. }
            )
        };
        if events.iter().any(is_progress) {
            self.moved_at.set(Instant::now());
        }
    }

    /// Gives `show` each distinct finding once, until it is dropped.
    pub async fn explain(
        &self,
        api: &Api,
        request: &Request,
        options: Options,
        mut show: impl FnMut(&Diagnosis),
    ) -> Infallible {
        let mut shown = HashSet::new();
        loop {
            let moved_at = self.moved_at.get();
            let mut pause = STALL;
            sleep_until(moved_at + pause).await;
            while self.moved_at.get() == moved_at {
                let mut diagnosis = diagnose(api, request, &options).await;
                // A Pod's grace period or a Namespace's sweep can take longer than the first pause.
                diagnosis.findings.retain(|finding| {
                    let is_telling = !finding.cause.is_no_fault() || !finding.signs.is_empty();
                    (is_telling || pause > STALL) && !shown.contains(&identity(finding))
                });
                if self.moved_at.get() == moved_at && !diagnosis.findings.is_empty() {
                    shown.extend(diagnosis.findings.iter().map(identity));
                    show(&diagnosis);
                }
                pause = LONGEST_PAUSE.min(pause * 2);
                self.sleep_unless_moved(moved_at, pause).await;
            }
        }
    }

    async fn sleep_unless_moved(&self, moved_at: Instant, pause: Duration) {
        let end = Instant::now() + pause;
        while self.moved_at.get() == moved_at && Instant::now() < end {
            sleep_until(end.min(Instant::now() + STALL)).await;
        }
    }
}

/// On a thread of its own, since a large diagnosis would hold up the run.
async fn diagnose(api: &Api, request: &Request, options: &Options) -> Diagnosis {
    let api = api.clone();
    let request = request.clone();
    let options = Options {
        during_run: true,
        ..options.clone()
    };
    let (mut sender, found) = oneshot::channel();
    let diagnosing = async move {
        tokio::select! {
            diagnosis = why::diagnose_briefly(&api, &request, options) => drop(sender.send(diagnosis)),
            () = sender.closed() => {}
        }
    };
    spawn_blocking(|| Handle::current().block_on(diagnosing));
    found.await.ok().flatten().unwrap_or_default()
}

/// What makes a finding new. Counts and times in what the object reports do not.
fn identity(finding: &Finding) -> (Cause, ObjectRef, String) {
    let blamed = finding.culprit.as_ref().unwrap_or(&finding.object);
    let reported = finding.signs.concat().replace(char::is_numeric, "");
    (finding.cause, blamed.clone(), reported)
}
