//! The reconciler of DependencyRules. It runs the steps that enforce them, and keeps each rule's
//! finalizer and status.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use derig_model::names::GroupKind;
use derig_model::names::builtin::DEPENDENCY_RULE;
use derig_model::names::kinds::Kinds;
use derig_model::rules::excerpt::View;
use derig_model::rules::holds::Mark;
use derig_model::rules::survey::{Changes, Survey};
use derig_model::rules::table::Layout;
use derig_model::rules::{DependencyRule, OnDelete};

use super::agenda::{Agenda, Subjects};
use super::cache::{Cache, Wanted};
use super::context::unavailable;
use super::marks::Marker;
use super::mismatches::Mismatches;
use super::rule::Rule;
use super::strip::{RuleKind, offer_strip};
use super::terminating::TerminatingNamespaces;
use super::{Context, Pass, cascade, waits, webhook};
use crate::rules::enforcement::{marked_kinds, named_kinds};
use crate::rules::history::History;
use crate::rules::permissions;
use crate::rules::status::{Status, Unready};
use crate::runtime::metrics::Metrics;

/// About how many objects one pass judges, which bounds its time and memory.
const MOST_JUDGED: usize = 2048;

/// The reconciler of DependencyRules.
#[derive(Default)]
pub struct Dependencies {
    rules: Vec<Rule>,
    /// The UID and generation of each rule whose kinds have been listed for it.
    generations: HashSet<(String, i64)>,
    survey: Survey,
    agenda: Agenda,
    mismatches: Mismatches,
    marker: Marker,
    terminating: TerminatingNamespaces,
}

impl Dependencies {
    /// Reads the rules from the cache, and adds the kinds that they name to `wanted`.
    pub fn read_rules(&mut self, cache: &Cache, context: &Context, wanted: &mut Wanted) {
        self.rules = cache
            .of(&DEPENDENCY_RULE.id())
            .map(|object| Rule::new(object, context))
            .collect();
        let listed = std::mem::take(&mut self.generations);
        for rule in &self.rules {
            let generation = (rule.object.uid.clone(), rule.object.generation);
            for spec in rule.specs() {
                for kind in named_kinds(spec) {
                    let specs = self.rules.iter().flat_map(Rule::specs);
                    let layout = || Layout::of(kind, specs, context.kinds());
                    wanted.tables.entry(kind.clone()).or_insert_with(layout);
                }
                // A watch may lag, and `Ready` must cover every object that is older than the rule.
                if !listed.contains(&generation) {
                    let kinds = named_kinds(spec).filter(|kind| **kind != DEPENDENCY_RULE);
                    wanted.relist.extend(kinds.cloned());
                }
                self.generations.insert(generation.clone());
            }
        }
    }

    pub fn reconcile(
        &mut self,
        pass: &mut Pass,
        changes: Changes,
        metrics: &Metrics,
        ca_bundle: &str,
    ) {
        let rules = &self.rules;
        let active: Vec<&DependencyRule> =
            rules.iter().filter_map(|rule| rule.active(pass)).collect();
        let view = View::new(
            active,
            rules.iter().flat_map(Rule::former_rules),
            pass.cache.tables(),
            pass.context.kinds(),
            Some(pass.context.own_namespace()),
        );
        self.survey.advance(&view, changes, MOST_JUDGED);
        let survey = &self.survey;
        if survey.has_work() {
            pass.jobs.wake_in(Duration::ZERO);
        }
        let (chosen, excerpt) = self.agenda.choose(pass, rules, &view, survey);
        let subjects = Subjects {
            objects: chosen.iter().filter_map(|id| excerpt.get(id)).collect(),
            uses: excerpt.uses(&view),
            survey,
        };
        let webhook = webhook::reconcile(pass, rules, ca_bundle);
        let mut marking = self.marker.reconcile(pass, rules, &subjects);
        cascade::reconcile(pass, &subjects.uses);
        self.terminating.reconcile(pass, &subjects);
        let overdue = waits::report(pass, metrics, rules, &subjects);
        self.mismatches.forget_all_but(rules);
        for rule in rules {
            let name = rule.object.name();
            let found = Found {
                view: &view,
                survey,
                marking: marking.remove(name).unwrap_or_default(),
                webhook: &webhook,
                overdue: overdue.get(name).map(String::as_str),
            };
            reconcile_rule(pass, rule, found, &mut self.mismatches);
        }
    }
}

/// What the other steps of a pass have found about one rule.
struct Found<'a> {
    view: &'a View<'a>,
    survey: &'a Survey,
    marking: Vec<Result<(), Unready>>,
    webhook: &'a Result<(), Unready>,
    overdue: Option<&'a str>,
}

/// Keeps one rule's own finalizer and status.
fn reconcile_rule(pass: &mut Pass, rule: &Rule, found: Found, mismatches: &mut Mismatches) {
    let Found {
        view,
        survey,
        marking,
        webhook,
        overdue,
    } = found;
    let object = &rule.object;
    let kinds = pass.context.kinds();
    let is_active = rule.active(pass).is_some();
    let current = kinds_to_mark(rule, kinds);
    let stripped = offer_strip(
        pass,
        object,
        RuleKind::Dependency,
        &rule.recorded - &current,
    );
    let keeps_finalizer =
        object.alive() || stripped.is_err() || matches!(webhook, Err(Unready::Pending));
    let finalizer = pass.set_rule_finalizer(object, keeps_finalizer);

    let mut recorded = if stripped.is_ok() {
        &rule.recorded & &current
    } else {
        rule.recorded.clone()
    };
    // A kind is recorded only once it can be listed. Otherwise its marks could never be shown to be
    // gone, and the rule could never be deleted.
    recorded.extend(
        current
            .into_iter()
            .filter(|kind| is_active && kinds.get(kind).is_some()),
    );
    let is_recorded = if recorded == rule.recorded && rule.is_history_stored {
        Ok(())
    } else {
        Err(Unready::Pending)
    };

    let mut parts = vec![stripped, finalizer, is_recorded];
    parts.extend(prerequisites(pass, rule, webhook));
    parts.extend(marking);
    let counts = survey.findings.counts(object.name());
    let is_surveyed = rule.specs().all(|spec| survey.covers(&spec.needs.kind));
    if !is_surveyed || counts.unmarked > 0 {
        parts.push(Err(Unready::Pending));
    }
    for kind in rule.former_rules().flat_map(named_kinds) {
        parts.push(match pass.cache.feed(kind) {
            Some(feed) => feed.state(),
            None => check_served_or_gone(pass.context, rule, kind),
        });
    }
    let meaning = match &rule.parsed {
        Ok(parsed) if parsed.order_only => "it only orders the plans of derig",
        _ => "it is in force on every existing object",
    };
    let mut status = Status::of(object);
    status.history = Some(history_to_keep(pass, rule, view, survey));
    status.set_marked_kinds(&recorded);
    status.set_ready(object.generation, Unready::worst(parts), meaning);
    match rule.active(pass).filter(|_| is_surveyed) {
        Some(active) => {
            let mismatch = || mismatches.of(pass, rule, active, view);
            status.set_matching(object.generation, counts.protected, mismatch);
        }
        None if rule.is_cached_or_listing(pass) => {
            status.clear_outdated_matching(object.generation)
        }
        None => status.clear_matching(),
    }
    if is_surveyed && (is_active || rule.enforced().is_none()) {
        status.set_overdue(object.generation, overdue);
    }
    if keeps_finalizer {
        pass.set_status(object, status);
    }
}

/// The kinds whose objects may go on carrying the rule's marks.
fn kinds_to_mark(rule: &Rule, kinds: &Kinds) -> BTreeSet<GroupKind> {
    let mut current = match rule.enforced() {
        Some(enforced) => marked_kinds(enforced, kinds).into_iter().collect(),
        // An edit that makes the rule invalid must not release what the rule was holding.
        None if rule.object.alive() && rule.parsed.is_err() => rule.recorded.clone(),
        None => BTreeSet::new(),
    };
    // The holds of an earlier spec are removed one by one, each after a read of its dependents.
    current.extend(rule.former_rules().map(|former| former.needs.kind.clone()));
    current
}

/// Whether the rule's present spec can be enforced: its kinds, permissions, watches and webhook.
fn prerequisites(
    pass: &mut Pass,
    rule: &Rule,
    webhook: &Result<(), Unready>,
) -> Vec<Result<(), Unready>> {
    let context = pass.context;
    let unready = |reason, message| vec![Err(Unready::Because(reason, message))];
    let parsed = match (&rule.parsed, &rule.flaw) {
        _ if rule.object.terminating() => return unready("Deleted", "it is letting go".into()),
        (Err(invalid), _) => return unready("Invalid", invalid.to_string()),
        (Ok(parsed), _) if parsed.order_only => return Vec::new(),
        (Ok(_), Some(flaw)) => return unready("Unworkable", flaw.clone()),
        (Ok(parsed), None) => parsed,
    };
    let mut parts = Vec::new();
    parts.extend(named_kinds(parsed).map(|kind| check_served_or_gone(context, rule, kind)));
    parts.extend(named_kinds(parsed).map(|kind| context.installed(kind).map(drop)));
    let needed = permissions::to_enforce(parsed, context.kinds());
    parts.push(pass.check_permissions(&rule.object.uid, needed, None));
    parts.extend(named_kinds(parsed).filter_map(|kind| Some(pass.cache.feed(kind)?.state())));
    parts.extend((parsed.on_delete == OnDelete::Deny).then(|| webhook.clone()));
    parts
}

fn check_served_or_gone(context: &Context, rule: &Rule, kind: &GroupKind) -> Result<(), Unready> {
    context
        .served
        .find(kind, &rule.served_kinds)
        .map(drop)
        .map_err(|problem| unavailable(kind, &problem))
}

/// The rule's history, without each earlier spec that no hold stems from any longer.
fn history_to_keep(pass: &Pass, rule: &Rule, view: &View, survey: &Survey) -> History {
    let mut history = rule.history.clone();
    for (spec, former) in &rule.former {
        let mark = Mark::of(former);
        let kind = &former.needs.kind;
        // A live object counts too while it has an outdated hold, since it may be deleted before
        // that hold is removed.
        let mut holding = survey.findings.unsettled(kind).filter(|(_, finding)| {
            finding.unused.contains(&mark)
                || (finding.is_held_up && finding.present.contains(&mark))
        });
        let is_known = rule.is_cached(kind, pass) && survey.covers(kind) && !survey.lags();
        if is_known
            && !holding.any(|(id, _)| {
                view.get(id)
                    .is_some_and(|object| former.needs.selects(&object))
            })
        {
            history.held_under.retain(|other| other != spec);
        }
    }
    history
}
