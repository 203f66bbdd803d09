//! Pods and Jobs that start during a run.

use std::time::Duration;

use derig_core::run::{Command, Ending, Input, Reply};
use derig_model::names::builtin::{JOB, NAMESPACE, POD};
use derig_model::objects::Object;

use crate::model::{Behaviour, Cluster, Session, settings};
use crate::objects::*;

const WIDGETS: usize = 40;

fn widgets() -> Vec<Object> {
    (0..WIDGETS)
        .map(|number| widget(HOSTED, &format!("shop/photos-{number}")))
        .collect()
}

/// The kinds that are written before the run reads the Pod, which it sees once it has begun. Each
/// write is answered after `answer_time`.
fn written_before_reading(pod: Object, answer_time: Duration) -> Vec<String> {
    let mut session = Session::without_faults(Cluster::of(widgets()));
    let mut run = session.start(&naming([&object(NAMESPACE, "shop")]), settings());
    let mut now = Duration::ZERO;
    let mut commands = run.step(now);
    now += Duration::from_micros(1);
    run.accept(now, Input::Seen(Box::new(Object { body: None, ..pod })));
    let mut written = Vec::new();
    loop {
        assert!(!commands.is_empty(), "the run waits after {written:?}");
        now += answer_time;
        for command in commands {
            match command {
                Command::Read(batch) if batch.reads.iter().any(|read| read.kind == POD) => {
                    return written;
                }
                Command::Write(id, write) => {
                    written.push(run.snapshot()[id].kind().kind.to_string());
                    run.accept(now, Input::Wrote(id, write, Reply::Gone));
                }
                _ => {}
            }
        }
        commands = run.step(now);
    }
}

#[test]
fn a_new_pod_holds_up_only_the_deletions_whose_turn_comes_after_it() {
    let written = written_before_reading(object(POD, "shop/report"), Duration::from_millis(1));

    assert_eq!(written, ["Widget"; WIDGETS]);
}

#[test]
fn a_new_pod_joins_the_plan_in_time_though_deletions_go_on() {
    let written = written_before_reading(object(POD, "shop/report"), Duration::from_millis(100));

    assert_eq!(written.len(), 2 * settings().concurrency);
}

#[test]
fn a_new_pod_that_could_forbid_a_deletion_stops_them_all_at_once() {
    let plain = object(POD, "shop/report");
    let mut marked = plain.clone();
    (marked.annotations).insert("helm.sh/resource-policy".into(), "keep".into());
    let dependent = plain.clone().depending_on(&widgets()[WIDGETS - 1]);

    for pod in [marked, dependent, plain.with_finalizer_of(HOSTED)] {
        let written = written_before_reading(pod, Duration::from_millis(1));

        assert_eq!(written.len(), settings().concurrency);
    }
}

#[test]
fn a_namespace_goes_though_jobs_keep_starting_in_it() {
    let widgets = widgets();
    let cluster = Cluster::of(widgets.iter().cloned().chain(deployment("shop/site")));
    let clean_up = Duration::from_secs(3);
    let mut session =
        Session::without_faults(cluster.with(&widgets[0], Behaviour::BusyUntil(clean_up)));
    for number in 0..200 {
        session.edit_at(Duration::from_millis(250 * number), move |cluster| {
            let job = object(JOB, &format!("shop/report-{number}"));
            let pod = object(POD, &format!("shop/report-{number}-pod")).owned_by(&job);
            let ends = cluster.now + Duration::from_secs(1);
            *cluster = std::mem::take(cluster).with(&job, Behaviour::BusyUntil(ends));
            cluster.create(job);
            cluster.create(pod);
        });
    }
    let shop = object(NAMESPACE, "shop");

    let trace = session.delete(&naming([&shop]), settings());

    assert_eq!(trace.outcome.ending, Ending::Done);
    let deleted_at = session.cluster.deleted_at(&shop);
    // Any Job that had started by then may be part of the clean-up.
    let last = session.cluster.departure(&widgets[0]).unwrap();
    let changes = session.cluster.log.iter().map(|change| &change.object);
    let jobs: Vec<_> = changes.filter(|object| object.is(JOB)).collect();
    for job in session.cluster.log[..last]
        .iter()
        .filter(|change| change.object.is(JOB))
    {
        let finished =
            |state: &&Object| state.uid == job.object.uid && state.alive() && state.has_finished();
        assert!(
            jobs.iter().any(finished),
            "{} was cut short",
            job.object.address
        );
    }
    assert!(
        (clean_up..4 * clean_up).contains(&deleted_at),
        "{deleted_at:?}"
    );
}
