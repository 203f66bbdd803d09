//! `Cascade`: deleting the dependents of an object that has been deleted.

use std::collections::HashSet;
use std::time::Duration;

use derig_cluster::enforce::reading::Reader;
use derig_cluster::enforce::teardown;
use derig_model::names::kinds::Kind;
use derig_model::objects::Object;
use derig_model::rules::holds::{Mark, marks_on};
use derig_model::rules::uses::{Use, Uses, lies_in, some_of};
use derig_model::rules::{DependencyRule, OnDelete};

use super::events::{Event, record};
use super::jobs::{Done, Key, Outcome, State};
use super::{Context, Pass};
use crate::rules::enforcement::rules_now;

/// How soon to try again for a dependent that was not deleted. A change to it causes another
/// attempt at once.
const RETRY: Duration = Duration::from_secs(5);

pub fn reconcile(pass: &mut Pass, uses: &Uses) {
    // A root with no mark was deleted before the rule or the dependent existed, so nobody asked for
    // a cascade.
    for (root, _) in uses.needed().filter(|(root, _)| root.terminating()) {
        for mark in marks_on(root) {
            let Dependents { next, .. } = Dependents::of(root, &mark, uses);
            if next.is_empty() {
                continue;
            }
            let versions: Vec<_> = next
                .iter()
                .map(|dependent| (&dependent.uid, &dependent.resource_version))
                .collect();
            let state = pass.jobs.offer(
                Key::Cascade(root.uid.clone(), mark.clone()),
                versions,
                || {
                    let context = pass.context.clone();
                    let root = root.clone();
                    let mark = mark.clone();
                    async move { cascade(&context, &root, &mark).await }
                },
            );
            if let State::Failed(problem) = state {
                pass.announce(Event::warning(
                    root,
                    Some(mark.rule()),
                    "CascadeBlocked",
                    problem,
                ));
            }
        }
    }
}

/// The dependents of a root that have yet to be deleted.
struct Dependents<'a> {
    /// Those that no other dependent needs.
    next: Vec<&'a Object>,
    /// Those that no `Deny` rule keeps for another dependent, so that a dry run of their deletion
    /// can pass now.
    to_dry_run: Vec<&'a Object>,
}

impl<'a> Dependents<'a> {
    fn of(root: &Object, mark: &Mark, uses: &Uses<'a>) -> Self {
        let is_own = |usage: &&Use| {
            usage.rule.on_delete == OnDelete::Cascade && Mark::of(usage.rule) == *mark
        };
        let dependents: Vec<&Object> = uses
            .of(&root.address)
            .iter()
            .filter(is_own)
            .filter_map(|usage| usage.user)
            .collect();
        let uids: HashSet<&str> = dependents.iter().map(|dependent| &*dependent.uid).collect();
        let free_of = |counts: fn(&Use) -> bool| {
            let is_by_another = |usage: &Use| {
                counts(usage)
                    && usage
                        .user
                        .is_some_and(|dependent| uids.contains(&*dependent.uid))
            };
            dependents
                .iter()
                .copied()
                .filter(|dependent| {
                    dependent.alive() && !uses.of(&dependent.address).iter().any(is_by_another)
                })
                .collect()
        };
        Self {
            next: free_of(|_| true),
            to_dry_run: free_of(|usage| usage.rule.on_delete == OnDelete::Deny),
        }
    }
}

async fn cascade(context: &Context, root: &Object, mark: &Mark) -> Outcome {
    let api = &context.api;
    let kinds = context.kinds();
    let own_namespace = context.own_namespace();
    let found = rules_now(api, kinds, own_namespace).await?;
    let asked: Vec<&DependencyRule> = found
        .rules
        .iter()
        .filter(|rule| rule.name == mark.rule())
        .collect();
    // The catalogue may forbid a dry run by any field of a dependent, and the index has only a few.
    let reader = Reader {
        index: None,
        ..context.reader(&found)
    };
    let reading = reader.read(std::slice::from_ref(root), &asked).await;
    if let Some(gap) = reading.gap() {
        return Err(gap);
    }
    let Dependents {
        next,
        mut to_dry_run,
    } = Dependents::of(root, mark, &reading.uses());
    if let Some(dependent) = to_dry_run
        .iter()
        .find(|dependent| lies_in(dependent, own_namespace))
    {
        return Err(format!(
            "{} cannot be deleted: the controller leaves its own namespace alone",
            dependent.address
        ));
    }
    to_dry_run.retain(|dependent| {
        kinds
            .get(dependent.kind())
            .is_none_or(Kind::is_surely_native)
    });
    teardown::dry_run(api, kinds, &to_dry_run).await?;
    // If the root has gone meanwhile, these may be the dependents of a new object of the same name.
    let is_as_seen =
        |latest: Object| latest.labels == root.labels && marks_on(&latest).contains(mark);
    if next.is_empty() || !context.latest(root).await?.is_some_and(is_as_seen) {
        return Ok(Done::Again);
    }
    // Delete only the versions that were read: an object that has changed may no longer be a
    // dependent.
    if !teardown::delete(api, kinds, &next, true).await? {
        return Ok(Done::For(RETRY));
    }
    let message = format!(
        "Deleted the dependents of {}: {}",
        root.address,
        some_of(next)
    );
    _ = record(
        context,
        &Event::normal(root, Some(mark.rule()), "Cascading", message),
    )
    .await;
    Ok(Done::Contested)
}
