//! Reporting which deletions the rules hold up, and for which dependents.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use derig_model::names::builtin::NAMESPACE;
use derig_model::objects::Object;
use derig_model::rules::holds::{Mark, marks_on};
use derig_model::rules::uses::{Use, explain};
use derig_model::text::duration;
use jiff::Timestamp;

use super::Pass;
use super::agenda::Subjects;
use super::cache::Cache;
use super::events::Event;
use super::jobs::Jobs;
use super::rule::Rule;
use crate::runtime::metrics::Metrics;

/// How many overdue objects a rule's status names.
const NAMED: usize = 5;
/// A deletion's timestamp is rounded down to this.
const ROUNDING: Duration = Duration::from_secs(1);

/// Records an Event for each held deletion and sets the metrics. Gives, by a rule's name, a message
/// that names the objects held past its timeout.
pub fn report(
    pass: &mut Pass,
    metrics: &Metrics,
    rules: &[Rule],
    subjects: &Subjects,
) -> HashMap<String, String> {
    let holds = rules.iter().map(|rule| {
        let name = rule.object.name();
        (name, subjects.survey.findings.counts(name).marked as i64)
    });
    let mut oldest = None::<Timestamp>;
    let mut overdue = BTreeMap::<&str, Vec<String>>::new();
    for &object in &subjects.objects {
        let marks = marks_on(object);
        let Some(since) = deleted_at(pass.cache, object).filter(|_| !marks.is_empty()) else {
            continue;
        };
        oldest = Some(oldest.map_or(since, |oldest| oldest.min(since)));
        let is_marked = |usage: &Use| marks.contains(&Mark::of(usage.rule));
        let keeping: Vec<Use> = subjects
            .uses
            .of(&object.address)
            .iter()
            .copied()
            .filter(is_marked)
            .collect();
        for (rule, message) in announce_wait(pass, object, &keeping, since) {
            overdue.entry(rule).or_default().push(message);
        }
    }
    metrics.set_holds(holds, oldest);
    overdue
        .into_iter()
        .map(|(rule, messages)| (rule.to_owned(), summary(&messages)))
        .collect()
}

/// Records the Events of one held object. Gives each rule whose timeout has passed, with a message.
fn announce_wait<'a>(
    pass: &mut Pass,
    object: &Object,
    keeping: &[Use<'a>],
    since: Timestamp,
) -> Vec<(&'a str, String)> {
    let Some(first) = keeping.first() else {
        return Vec::new();
    };
    let message = explain(&object.address, keeping);
    pass.announce(Event::normal(
        object,
        Some(&first.rule.name),
        "WaitingForUsers",
        message,
    ));

    let mut late = Vec::new();
    for of_rule in keeping.chunk_by(|a, b| a.rule.name == b.rule.name) {
        let rule = of_rule[0].rule;
        if let Some(timeout) = rule.timeout
            && has_passed(pass.jobs, since, timeout)
        {
            let explanation = explain(&object.address, of_rule);
            let message = format!("After {}, {explanation}", duration::display(timeout));
            late.push((rule.name.as_str(), message));
        }
    }
    if let Some((rule, message)) = late.first() {
        pass.announce(Event::warning(
            object,
            Some(rule),
            "TimedOut",
            message.clone(),
        ));
    }
    late
}

fn summary(messages: &[String]) -> String {
    match messages.len().checked_sub(NAMED) {
        Some(more @ 1..) => format!("{}. So are {more} more", messages[..NAMED].join(". ")),
        _ => messages.join(". "),
    }
}

/// When the object, or else its Namespace, was deleted.
fn deleted_at(cache: &Cache, object: &Object) -> Option<Timestamp> {
    object
        .deleted
        .or_else(|| cache.at(&NAMESPACE.at(None, object.namespace()?))?.deleted)
}

/// Whether the timeout has passed. If it has not, this asks for a pass when it will have.
fn has_passed(jobs: &mut Jobs, since: Timestamp, timeout: Duration) -> bool {
    let waited = Duration::try_from(Timestamp::now().duration_since(since)).unwrap_or_default();
    let left = timeout.saturating_add(ROUNDING).checked_sub(waited);
    if let Some(left) = left {
        jobs.wake_in(left);
    }
    left.is_none()
}
