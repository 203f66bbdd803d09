//! Why a DependencyRule protects nothing. Finding that out may read every object of its kinds, so
//! the answer is kept.

use std::collections::HashMap;

use derig_model::objects::Object;
use derig_model::rules::DependencyRule;
use derig_model::rules::coverage::{Coverage, Mismatch, sample};
use derig_model::rules::excerpt::View;
use tokio::time::Instant;

use super::Pass;
use super::rule::Rule;
use crate::rules::enforcement::named_kinds;
use crate::runtime::digest;

/// Among how many objects of a kind a like name is looked for.
const SEARCHED: usize = 5000;
/// An answer stands for at least this many times as long as it took.
const REST: u32 = 20;

struct Answer {
    mismatch: Mismatch,
    /// A digest of the feeds' states.
    input: u64,
    stands_until: Instant,
}

#[derive(Default)]
pub struct Mismatches {
    /// By a rule's UID and generation.
    answers: HashMap<(String, i64), Answer>,
}

impl Mismatches {
    pub fn of(
        &mut self,
        pass: &mut Pass,
        rule: &Rule,
        active: &DependencyRule,
        view: &View,
    ) -> Mismatch {
        let feeds = named_kinds(active).map(|kind| Some(pass.cache.feed(kind)?.revision()));
        let Some(input) = feeds.collect::<Option<Vec<_>>>().map(digest) else {
            // A kind is not installed, and the objects of the other do not matter.
            return find(active, view, Default::default());
        };
        let key = (rule.object.uid.clone(), rule.object.generation);
        let began = Instant::now();
        match self.answers.get(&key) {
            Some(known) if known.input == input => return known.mismatch.clone(),
            Some(known) if began < known.stands_until => {
                pass.jobs.wake_at(known.stands_until);
                return known.mismatch.clone();
            }
            _ => {}
        }
        let mismatch = find(active, view, sample(active, view, SEARCHED));
        let answer = Answer {
            mismatch: mismatch.clone(),
            input,
            stands_until: began + began.elapsed() * REST,
        };
        self.answers.insert(key, answer);
        mismatch
    }

    pub fn forget_all_but(&mut self, rules: &[Rule]) {
        self.answers.retain(|(uid, generation), _| {
            let mut objects = rules.iter().map(|rule| &rule.object);
            objects.any(|object| object.uid == *uid && object.generation == *generation)
        });
    }
}

fn find(rule: &DependencyRule, view: &View, [users, needed]: [Vec<Object>; 2]) -> Mismatch {
    let coverage = Coverage {
        rule,
        of_user_kind: users.iter().collect(),
        of_needed_kind: needed.iter().collect(),
    };
    coverage.mismatch(view.kinds)
}
