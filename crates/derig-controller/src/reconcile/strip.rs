//! Removing a rule's marks from the kinds that it no longer names, in use or not.

use std::collections::BTreeSet;

use derig_cluster::api::pages::Pages;
use derig_cluster::api::{Request, path};
use derig_cluster::enforce::hold;
use derig_cluster::enforce::live::Served;
use derig_model::names::GroupKind;
use derig_model::names::kinds::Kind;
use derig_model::objects::Object;
use derig_model::objects::snapshot::Detail;
use derig_model::rules::cleanup::FINALIZER;
use derig_model::rules::holds::Mark;

use super::jobs::{Done, Key, MARK, Outcome};
use super::{Context, Pass, RECHECK};
use crate::rules::status::Unready;

#[derive(Clone, Copy)]
pub enum RuleKind {
    /// Its marks are a finalizer and a label.
    Dependency,
    /// Its mark is a finalizer. The records stay, and free the objects of an API that returns.
    Cleanup,
}

pub fn offer_strip(
    pass: &mut Pass,
    rule: &Object,
    rule_kind: RuleKind,
    former: BTreeSet<GroupKind>,
) -> Result<(), Unready> {
    if former.is_empty() {
        return Ok(());
    }
    let places_one = |key: &Key| match (rule_kind, key) {
        (RuleKind::Dependency, Key::Acquire(_, marks)) => {
            marks.iter().any(|mark| mark.rule() == rule.name())
        }
        (RuleKind::Cleanup, Key::Cleanup(MARK, name, _)) => name == rule.name(),
        _ => false,
    };
    if pass.jobs.is_running(places_one) {
        return Err(Unready::Pending);
    }
    let context = pass.context.clone();
    let object = rule.clone();
    let input = (former.clone(), rule.generation);
    let job = || async move { strip(&context, &object, rule_kind, &former).await };
    pass.jobs
        .offer(Key::Strip(rule.uid.clone()), input, job)
        .or("MarkFailed")
}

async fn strip(
    context: &Context,
    rule: &Object,
    rule_kind: RuleKind,
    former: &BTreeSet<GroupKind>,
) -> Outcome {
    let served = Served::discover(&context.api)
        .await
        .map_err(|error| error.to_string())?;
    let mut outcome = Ok(Done::For(RECHECK));
    for id in former {
        match strip_kind(context, rule, rule_kind, &served, id).await {
            Ok(objects) => {
                tracing::info!(rule = rule.name(), kind = %id, objects, "removed a rule's marks")
            }
            Err(fault) => outcome = outcome.and(Err(fault)),
        }
    }
    outcome
}

/// Gives the number of objects changed.
async fn strip_kind(
    context: &Context,
    rule: &Object,
    rule_kind: RuleKind,
    served: &Served,
    id: &GroupKind,
) -> Result<usize, String> {
    let cannot_list = |problem: String| format!("{id} cannot be listed: {problem}");
    // An API that has been removed must not keep a rule for ever.
    let Some(kind) = served.installed(id).map_err(cannot_list)? else {
        return Ok(0);
    };
    let request = Request::get(path(kind, None, None));
    let mut pages = Pages::new(&context.api, kind, Detail::Metadata, request);
    let mut changed = Ok(0);
    while let Some(page) = pages
        .next()
        .await
        .map_err(|error| cannot_list(error.to_string()))?
    {
        // These marks may belong to a new rule of the same name, or to an edit that was reverted.
        let latest = context.latest(rule).await?;
        if latest.is_none_or(|latest| latest.generation != rule.generation) {
            return Err(format!("{} has changed meanwhile", rule.address));
        }
        let stripped = match rule_kind {
            RuleKind::Dependency => {
                let is_own = |mark: &Mark| mark.rule() == rule.name();
                hold::strip(&context.api, kind, &page.objects, is_own).await
            }
            RuleKind::Cleanup => remove_finalizer(context, rule, kind, &page.objects).await,
        };
        changed = changed.and_then(|before| Ok(before + stripped?));
    }
    changed
}

/// Removes a CleanupRule's finalizer, and gives the number of objects changed.
async fn remove_finalizer(
    context: &Context,
    rule: &Object,
    kind: &Kind,
    objects: &[Object],
) -> Result<usize, String> {
    let finalizer = format!("{FINALIZER}{}", rule.name());
    // After an edit, its record still says when a deleted object may go.
    let marked: Vec<&Object> = (objects.iter())
        .filter(|object| object.has_finalizer(&finalizer) && (object.alive() || rule.terminating()))
        .collect();
    let release = |object| hold::set_finalizer(&context.api, kind, object, &finalizer, false);
    hold::release_each(&marked, release).await?;
    Ok(marked.len())
}
