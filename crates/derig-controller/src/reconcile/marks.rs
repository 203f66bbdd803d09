//! Placing a mark on what is in use, and removing it once a live read finds no dependent.

use std::collections::{BTreeMap, HashMap};

use derig_cluster::enforce::hold;
use derig_model::objects::Object;
use derig_model::rules::DependencyRule;
use derig_model::rules::holds::{Mark, Marks, marks_on, missing_from};
use derig_model::rules::survey::Survey;
use derig_model::rules::uses::bears_on;
use tokio::time::Instant;

use super::agenda::Subjects;
use super::jobs::{Done, Key, Outcome};
use super::rule::Rule;
use super::{Context, Pass};
use crate::rules::enforcement::{named_kinds, rules_now};
use crate::rules::status::Unready;

/// By a rule's name, how the work on its marks stands.
type Marking = HashMap<String, Vec<Result<(), Unready>>>;

/// Places and removes marks.
#[derive(Default)]
pub struct Marker {
    /// Since when each mark, by its object's UID, has had no dependent.
    unused_since: HashMap<(String, Mark), Instant>,
}

impl Marker {
    pub fn reconcile(&mut self, pass: &mut Pass, rules: &[Rule], subjects: &Subjects) -> Marking {
        let by_name: HashMap<&str, &Rule> = rules
            .iter()
            .map(|rule| (rule.object.name(), rule))
            .collect();
        let mut marking = Marking::new();
        let mut due = BTreeMap::<_, Vec<&Object>>::new();
        let known = std::mem::take(&mut self.unused_since);
        for &object in &subjects.objects {
            let wanted = subjects.wanted_on(object);
            let present = marks_on(object);
            let missing = missing_from(object, &wanted);
            let recorded = missing.iter().filter(|mark| {
                by_name
                    .get(mark.rule())
                    .is_some_and(|rule| rule.may_mark(object.kind()))
            });
            offer_acquire(pass, object, recorded.cloned().collect(), &mut marking);

            // When a rule changes its mode, the new mark is placed before the old one is removed.
            let is_not_replaced = |old: &&Mark| missing.iter().all(|new| new.rule() != old.rule());
            for mark in present.difference(&wanted).filter(is_not_replaced) {
                let rule = by_name.get(mark.rule());
                let Some(specs) = rule.map_or(Some(Vec::new()), |rule| {
                    specs_for(pass, subjects.survey, rule, object)
                }) else {
                    continue;
                };
                let key = (object.uid.clone(), mark.clone());
                let since = known.get(&key).copied().unwrap_or_else(Instant::now);
                if specs
                    .iter()
                    .all(|spec| has_settled(pass, object, mark, spec, since))
                {
                    let batch = (object.namespace(), object.terminating(), mark.clone());
                    due.entry(batch).or_default().push(object);
                }
                self.unused_since.insert(key, since);
            }
        }
        for ((namespace, is_terminating, mark), objects) in due {
            let key = Key::Release(namespace.map(str::to_owned), is_terminating, mark.clone());
            let state = offer_release(pass, key, &objects, &mark);
            marking
                .entry(mark.rule().to_owned())
                .or_default()
                .push(state);
        }
        marking
    }
}

fn offer_acquire(pass: &mut Pass, object: &Object, marks: Marks, marking: &mut Marking) {
    if marks.is_empty() {
        return;
    }
    let job = || {
        let context = pass.context.clone();
        let object = object.clone();
        let marks = marks.clone();
        async move {
            let kind = context.kind(object.kind())?;
            let written = hold::acquire(&context.api, kind, &object, &marks).await;
            written.map_err(|fault| format!("{} cannot be marked: {fault}", object.address))?;
            Ok(Done::Again)
        }
    };
    let key = Key::Acquire(object.uid.clone(), marks.clone());
    let state = pass
        .jobs
        .offer(key, &object.resource_version, job)
        .or("MarkFailed");
    for mark in &marks {
        marking
            .entry(mark.rule().to_owned())
            .or_default()
            .push(state.clone());
    }
}

fn offer_release(
    pass: &mut Pass,
    key: Key,
    objects: &[&Object],
    mark: &Mark,
) -> Result<(), Unready> {
    let versions: Vec<_> = objects
        .iter()
        .map(|object| (&object.uid, &object.resource_version))
        .collect();
    let job = || {
        let context = pass.context.clone();
        let mark = mark.clone();
        let objects: Vec<Object> = objects.iter().copied().cloned().collect();
        async move { release(&context, &objects, &mark).await }
    };
    pass.jobs.offer(key, versions, job).or("MarkFailed")
}

/// The rule's specs that could keep the object. `None` unless the cache holds all that they are about.
fn specs_for<'r>(
    pass: &Pass,
    survey: &Survey,
    rule: &'r Rule,
    object: &Object,
) -> Option<Vec<&'r DependencyRule>> {
    let former = rule
        .former_rules()
        .filter(|former| object.terminating() && former.needs.selects(object));
    let specs: Vec<&DependencyRule> = rule.enforced().into_iter().chain(former).collect();
    let is_known = specs
        .iter()
        .copied()
        .flat_map(named_kinds)
        .all(|kind| rule.is_cached(kind, pass))
        && specs.iter().all(|spec| survey.covers(&spec.needs.kind));
    (is_known && rule.object.alive() && rule.parsed.is_ok() && rule.may_mark(object.kind()))
        .then_some(specs)
}

/// Whether the rule's settle time has passed. A mark that the rule would not place has none.
fn has_settled(
    pass: &mut Pass,
    object: &Object,
    mark: &Mark,
    rule: &DependencyRule,
    since: Instant,
) -> bool {
    let stands = Mark::of(rule) == *mark && bears_on(rule, object, pass.context.kinds());
    if !stands || (object.terminating() && mark.denies()) {
        return true;
    }
    match since.checked_add(rule.settle) {
        Some(end) if end <= Instant::now() => true,
        Some(end) => {
            pass.jobs.wake_at(end);
            false
        }
        None => false,
    }
}

async fn release(context: &Context, objects: &[Object], mark: &Mark) -> Outcome {
    let api = &context.api;
    let kinds = context.kinds();
    let own_namespace = context.own_namespace();
    let found = rules_now(api, kinds, own_namespace).await?;
    if found.invalid.iter().any(|name| name == mark.rule()) {
        return Ok(Done::Again);
    }
    let former = found
        .former
        .iter()
        .filter(|_| objects.iter().any(Object::terminating));
    let asked: Vec<&DependencyRule> = found
        .rules
        .iter()
        .chain(former)
        .filter(|rule| rule.name == mark.rule())
        .collect();
    let reading = context.reader(&found).read(objects, &asked).await;
    if let Some(doubt) = asked.iter().find_map(|rule| reading.doubt(rule)) {
        return Err(doubt);
    }
    let uses = reading.uses();
    let unused: Vec<&Object> = objects
        .iter()
        .filter(|object| !uses.marks_for(object).contains(mark))
        .collect();
    let mut outcome = Ok(Done::Again);
    for of_kind in unused.chunk_by(|a, b| a.kind() == b.kind()) {
        let kind = context.kind(of_kind[0].kind())?;
        let released = hold::release_each(of_kind, |object| async move {
            hold::release(api, kind, object, mark).await?;
            tracing::info!(object = %object.address, rule = mark.rule(), "found no dependent left");
            Ok(())
        });
        let released = released.await;
        outcome = outcome.and_then(|done| released.map(|()| done));
    }
    outcome
}
