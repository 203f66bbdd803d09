//! Choosing the objects that a pass unpacks. One that is in use, marked and not being deleted is
//! not among them.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::Bound;
use std::time::Duration;

use derig_model::names::builtin::NAMESPACE;
use derig_model::objects::Object;
use derig_model::rules::excerpt::{ALL, Excerpt, View};
use derig_model::rules::holds::{Mark, Marks};
use derig_model::rules::survey::Survey;
use derig_model::rules::table::{Id, Target};
use derig_model::rules::uses::Uses;

use super::Pass;
use super::rule::Rule;

/// How many of the objects that lack a mark one pass tries. Beyond that they take turns, so that
/// those that keep failing stop no others.
const MOST_TRIED: usize = 2048;
const NEXT_TURN: Duration = Duration::from_millis(250);

/// The objects that may need a job, with their uses.
pub struct Subjects<'a> {
    pub objects: Vec<&'a Object>,
    pub uses: Uses<'a>,
    pub survey: &'a Survey,
}

impl Subjects<'_> {
    pub fn wanted_on(&self, object: &Object) -> Marks {
        self.survey.findings.wanted_on(object, &self.uses)
    }
}

#[derive(Default)]
pub struct Agenda {
    /// The objects that lack a mark and whose turn it is, oldest first.
    tried: VecDeque<Id>,
    /// The object that was last given a turn.
    last: Option<Id>,
}

impl Agenda {
    /// Gives the subjects, and an excerpt that decides their uses.
    pub fn choose(
        &mut self,
        pass: &mut Pass,
        rules: &[Rule],
        view: &View,
        survey: &Survey,
    ) -> (BTreeSet<Id>, Excerpt) {
        let mut excerpt = Excerpt::default();
        let mut chosen = BTreeSet::new();
        for id in ids_in_terminating_namespaces(pass, view) {
            excerpt.add_with_needs(view, &id);
            excerpt.add_with_users(view, &id, ALL);
            chosen.insert(id);
        }
        // While a rule's users are being listed, all of its marks look unused.
        let releases_nothing = |rule: &&Rule| {
            let is_known = |_| {
                rule.active(pass)
                    .is_some_and(|active| survey.covers(&active.needs.kind))
            };
            rule.object.terminating()
                || rule.parsed.is_err()
                || !rule.enforced().is_none_or(is_known)
        };
        let paused: HashSet<&str> = rules
            .iter()
            .filter(releases_nothing)
            .map(|rule| rule.object.name())
            .collect();
        let may_go = |mark: &Mark| !paused.contains(mark.rule());
        for (id, finding) in &survey.findings.leaving {
            if finding.is_held_up || finding.unused.iter().any(may_go) {
                // A held deletion's Event counts the users, and a cascade deletes them.
                excerpt.add_with_users(view, id, if finding.is_held_up { ALL } else { 1 });
                chosen.insert(id.clone());
            }
        }
        self.take_turns(pass, &survey.findings.unmarked);
        for id in &self.tried {
            excerpt.add_with_users(view, id, 1);
            chosen.insert(id.clone());
        }
        (chosen, excerpt)
    }

    fn take_turns(&mut self, pass: &mut Pass, unmarked: &BTreeSet<Id>) {
        self.tried.retain(|id| unmarked.contains(id));
        let tried: HashSet<&Id> = self.tried.iter().collect();
        let start = self.last.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let round = unmarked.range((start, Bound::Unbounded)).chain(unmarked);
        let waiting = round.take(unmarked.len()).filter(|id| !tried.contains(id));
        let next: Vec<Id> = waiting.take(pass.jobs.room_to_acquire()).cloned().collect();
        self.last = next.last().cloned().or(self.last.take());
        self.tried.extend(next);
        self.tried
            .drain(..self.tried.len().saturating_sub(MOST_TRIED));
        if self.tried.len() < unmarked.len() {
            pass.jobs.wake_in(NEXT_TURN);
        }
    }
}

fn ids_in_terminating_namespaces(pass: &Pass, view: &View) -> Vec<Id> {
    let mut ids = Vec::new();
    for namespace in pass
        .cache
        .of(&NAMESPACE.id())
        .filter(|namespace| namespace.terminating())
    {
        for table in &view.tables {
            ids.extend(view.ids(&Target {
                kind: table.kind().clone(),
                namespace: Some(namespace.name().to_owned()),
                name: None,
            }));
        }
    }
    ids
}
