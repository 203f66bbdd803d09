//! The reconciler of CleanupRules. It gives each selected object a record and then a finalizer, and
//! keeps the rule's own finalizer and status.

use std::collections::BTreeSet;

use derig_model::objects::Object;
use derig_model::rules::DependencyRule;
use derig_model::rules::cleanup::CleanupRule;
use derig_model::rules::cleanup::record::{self, Record};
use derig_model::rules::cleanup::values::Findable;
use derig_model::rules::uses::lies_in;

use super::{Cleanups, Parsed, can_read_values, outgoing, store};
use crate::names::RULE_FINALIZER;
use crate::reconcile::jobs::{Done, Key, MARK, Outcome};
use crate::reconcile::strip::{RuleKind, offer_strip};
use crate::reconcile::{Context, Pass};
use crate::rules::permissions;
use crate::rules::status::{Status, Unready};

pub fn read(object: &Object) -> Result<CleanupRule, Unready> {
    let invalid = |problem| Unready::Because("Invalid", problem);
    let rule = CleanupRule::from_value(&object.document())
        .map_err(|problem| invalid(problem.to_string()))?;
    rule.action
        .ca_bundle()
        .map(outgoing::authorities)
        .transpose()
        .map_err(invalid)?;
    Ok(rule)
}

pub fn reconcile(
    pass: &mut Pass,
    all: &Cleanups,
    Parsed { object, content }: &Parsed<CleanupRule, Unready>,
    findable: &Findable,
    mut parts: Vec<Result<(), Unready>>,
) {
    let mut status = Status::of(object);
    let recorded = status.marked_kinds();
    let current = match content {
        _ if object.terminating() => BTreeSet::new(),
        Ok(rule) => BTreeSet::from([rule.subject.kind.clone()]),
        // An edit that makes the rule invalid must not release what the rule was holding.
        Err(_) => recorded.clone(),
    };
    let released = offer_strip(pass, object, RuleKind::Cleanup, &recorded - &current);
    let may_go = object.terminating() && released.is_ok();
    let mut marked = if released.is_ok() {
        &recorded & &current
    } else {
        recorded.clone()
    };
    // A kind is recorded only once it can be listed. Otherwise its finalizers could never be shown
    // to be gone, and the rule could never be deleted.
    marked.extend(
        current
            .into_iter()
            .filter(|kind| pass.cache.is_current(kind)),
    );
    parts.extend([released, pass.set_rule_finalizer(object, !may_go)]);

    match content {
        _ if object.terminating() => {
            parts.push(Err(Unready::Because("Deleted", "it is letting go".into())))
        }
        Err(invalid) => parts.push(Err(invalid.clone())),
        Ok(rule) => {
            parts.extend(prerequisites(pass, object, rule));
            let may_mark =
                object.has_finalizer(RULE_FINALIZER) && recorded.contains(&rule.subject.kind);
            if may_mark && can_read_values(pass.cache, rule) {
                parts.extend(
                    pass.cache
                        .of(&rule.subject.kind)
                        .map(|subject| reconcile_object(pass, all, rule, subject, findable)),
                );
            } else {
                parts.push(Err(Unready::Pending));
            }
        }
    }
    status.set_marked_kinds(&marked);
    status.set_ready(
        object.generation,
        Unready::worst(parts),
        "every existing object has its record",
    );
    match content.as_ref().ok().filter(|_| object.alive()) {
        Some(CleanupRule { subject, .. })
            if pass.cache.is_current(&subject.kind)
                || pass.context.kinds().get(&subject.kind).is_none() =>
        {
            let of_kind = pass.cache.of(&subject.kind);
            let selected = of_kind.filter(|object| subject.selects(object)).count();
            let mismatch = || pass.mismatch(&DependencyRule::protecting(subject.clone()));
            status.set_matching(object.generation, selected, mismatch);
        }
        Some(rule) if pass.cache.is_listing(&rule.subject.kind) => {
            status.clear_outdated_matching(object.generation)
        }
        _ => status.clear_matching(),
    }
    if !may_go {
        pass.set_status(object, status);
    }
}

fn prerequisites(pass: &mut Pass, object: &Object, rule: &CleanupRule) -> Vec<Result<(), Unready>> {
    let context = pass.context;
    let mut parts = Vec::new();
    for side in [&rule.subject]
        .into_iter()
        .chain(rule.lookups.values().map(|lookup| &lookup.target))
    {
        parts.push(context.installed(&side.kind).and_then(|kind| {
            let flaw = format!(
                "{} has no namespaces, so the match selects nothing",
                side.kind
            );
            if kind.namespaced || side.namespace.is_none() {
                Ok(())
            } else {
                Err(Unready::Because("Unworkable", flaw))
            }
        }));
    }
    parts.push(pass.check_permissions(
        &object.uid,
        permissions::to_record(rule, context.kinds()),
        None,
    ));
    let task = format!("{} acting", object.uid);
    let namespace = rule.action.namespace().cloned();
    parts.push(pass.check_permissions(&task, permissions::to_clean_up(rule), namespace));
    parts.extend(
        rule.named_kinds()
            .filter_map(|kind| Some(pass.cache.feed(kind)?.state())),
    );
    parts
}

/// Takes the next step for one object of the rule's kind. Its record comes first, so that no finalizer is without one.
fn reconcile_object(
    pass: &mut Pass,
    all: &Cleanups,
    rule: &CleanupRule,
    object: &Object,
    findable: &Findable,
) -> Result<(), Unready> {
    let finalizer = rule.finalizer();
    let context = pass.context.clone();
    let is_selected = rule.subject.selects(object);
    let is_marked = object.has_finalizer(&finalizer);
    let key = |step| Key::Cleanup(step, rule.name.clone(), object.uid.clone());
    let wanted = match all
        .records
        .get(&record::name(&rule.name, &object.uid))
        .map(|parsed| &parsed.content)
    {
        None if is_selected && (object.alive() || is_marked) => {
            let job = || {
                let record = Record::new(rule, object, findable);
                let object = object.clone();
                async move { create(&context, &record, &object).await }
            };
            return pass.jobs.offer(key("create"), (), job).or("RecordFailed");
        }
        None => false,
        // Once the object is deleted, its record decides when the finalizer is removed.
        Some(_) if object.terminating() => return Ok(()),
        Some(Err(problem)) => {
            let message = format!("the record of {} cannot be read: {problem}", object.address);
            return Err(Unready::Because("RecordFailed", message));
        }
        Some(Ok(record)) if record.spec.record_uid.is_none() => return Err(Unready::Pending),
        Some(Ok(_)) => is_selected && !lies_in(object, context.own_namespace()),
    };
    if wanted == is_marked {
        return Ok(());
    }
    let job = || {
        let object = object.clone();
        async move {
            context
                .set_finalizer(&object, &finalizer, wanted)
                .await
                .map(|()| Done::Again)
        }
    };
    pass.jobs
        .offer(key(MARK), (wanted, &object.resource_version), job)
        .or("MarkFailed")
}

async fn create(context: &Context, record: &Record, object: &Object) -> Outcome {
    // The cache may still show an object whose clean-up has finished and whose record is gone.
    let is_cleaned_up =
        |latest: Object| latest.terminating() && !latest.has_finalizer(&record.rule.finalizer());
    if object.alive() || !context.latest(object).await?.is_none_or(is_cleaned_up) {
        store::create(context, record).await?;
    }
    Ok(Done::Again)
}
