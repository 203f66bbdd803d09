//! The admission verdict on deleting an object that may be in use, for the controller's webhook and the library.

use std::time::Duration;

use derig_model::objects::Object;
use derig_model::rules::holds::{Mark, marks_on};
use derig_model::rules::uses::{Use, bears_on, explain};
use derig_model::rules::{DependencyRule, OnDelete};
use derig_model::text::duration;

use super::reading::{Reader, Reading};

/// Half of what the API server gives a webhook by default.
pub const READING_TIME: Duration = Duration::from_secs(5);

pub struct Refusal {
    pub rules: Vec<String>,
    pub message: String,
}

/// One object whose DELETE is being admitted, with a live reading of its dependents under the
/// `Deny` rules.
pub struct DeletionCheck<'a> {
    object: &'a Object,
    /// The rules that could deny it.
    rules: Vec<&'a DependencyRule>,
    pub reading: Reading<'a>,
}

impl<'a> DeletionCheck<'a> {
    pub async fn read(reader: Reader<'a>, object: &'a Object) -> Self {
        let applies =
            |rule: &&DependencyRule| denies(rule, object) && bears_on(rule, object, reader.kinds);
        let rules: Vec<_> = reader.in_force.rules.iter().filter(applies).collect();
        let mut check = Self {
            object,
            reading: reader.read_some(object, &rules).await,
            rules,
        };
        // A rule without users needs none to deny, and must not hide the users under the others.
        if check
            .denying_uses()
            .iter()
            .all(|found| found.user.is_none())
        {
            check.reading = reader
                .read(std::slice::from_ref(object), &check.rules)
                .await;
        }
        check
    }

    /// The uses that deny the deletion.
    pub fn denying_uses(&self) -> Vec<Use<'_>> {
        let uses = self.reading.uses();
        uses.of(&self.object.address)
            .iter()
            .copied()
            .filter(|found| denies(found.rule, self.object))
            .collect()
    }

    /// The controller's verdict. If the dependents cannot be read, it refuses only an object that
    /// has that rule's label.
    pub fn refusal(&self) -> Option<Refusal> {
        let address = &self.object.address;
        let denying = self.denying_uses();
        if !denying.is_empty() {
            let mut rules: Vec<String> = denying
                .iter()
                .map(|found| found.rule.name.clone())
                .collect();
            rules.dedup();
            return Some(Refusal {
                rules,
                message: explain(address, &denying),
            });
        }
        let marks = marks_on(self.object);
        self.rules
            .iter()
            .filter(|rule| marks.contains(&Mark::of(rule)))
            .find_map(|rule| {
                let state = match self.reading.doubt(rule) {
                    Some(doubt) => format!("was last seen in use, and {doubt}"),
                    None if rule.settle.is_zero() => return None,
                    // The controller removes the label once that time is up.
                    None => format!(
                        "is kept for {} after its last user",
                        duration::display(rule.settle)
                    ),
                };
                let message = format!("{address} {state} (DependencyRule {})", rule.name);
                Some(Refusal {
                    rules: vec![rule.name.clone()],
                    message,
                })
            })
    }
}

/// Deleting a terminating object changes nothing, and a denial would stop the namespace controller or a kubelet.
fn denies(rule: &DependencyRule, object: &Object) -> bool {
    rule.on_delete == OnDelete::Deny && !object.terminating()
}
