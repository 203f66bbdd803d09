//! Tests on an object's fields, by which the catalogue says when an entry applies.

use serde::Deserialize;
use serde_json::Value;

use crate::jsonpath::{JsonPath, Subject};

/// Holds when all of `when` hold and none of `unless` does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Guard {
    pub when: Vec<Condition>,
    pub unless: Vec<Condition>,
}

impl Guard {
    pub fn holds(&self, subject: &impl Subject) -> bool {
        self.when.iter().all(|condition| condition.holds(subject)) && !any_holds(&self.unless, subject)
    }

    pub fn paths(&self) -> Vec<&JsonPath> {
        self.when.iter().chain(&self.unless).flat_map(Condition::paths).collect()
    }
}

/// A path with several values passes when one of them does.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "ConditionFields")]
pub(crate) enum Condition {
    In(JsonPath, Vec<Value>),
    Exists(JsonPath, bool),
    /// The value is a comma-separated list with this item.
    Lists(JsonPath, String),
    Any(Vec<Condition>),
}

pub(crate) fn any_holds(conditions: &[Condition], subject: &impl Subject) -> bool {
    conditions.iter().any(|condition| condition.holds(subject))
}

impl Condition {
    fn holds(&self, subject: &impl Subject) -> bool {
        match self {
            Self::In(path, accepted) => subject.at(path).iter().any(|value| accepted.contains(value)),
            Self::Exists(path, wanted) => subject.at(path).is_empty() != *wanted,
            Self::Lists(path, wanted) => {
                subject.texts_at(path).iter().flat_map(|list| list.split(',')).any(|item| item.trim() == wanted)
            }
            Self::Any(conditions) => any_holds(conditions, subject),
        }
    }

    pub fn paths(&self) -> Vec<&JsonPath> {
        match self {
            Self::In(path, _) | Self::Exists(path, _) | Self::Lists(path, _) => vec![path],
            Self::Any(conditions) => conditions.iter().flat_map(Self::paths).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConditionFields {
    path: Option<JsonPath>,
    equals: Option<Value>,
    r#in: Option<Vec<Value>>,
    exists: Option<bool>,
    lists: Option<String>,
    any: Option<Vec<Condition>>,
}

impl TryFrom<ConditionFields> for Condition {
    type Error = &'static str;

    fn try_from(fields: ConditionFields) -> Result<Self, Self::Error> {
        match (fields.path, fields.equals, fields.r#in, fields.exists, fields.lists, fields.any) {
            (Some(path), Some(value), None, None, None, None) => Ok(Self::In(path, vec![value])),
            (Some(path), None, Some(values), None, None, None) => Ok(Self::In(path, values)),
            (Some(path), None, None, Some(wanted), None, None) => Ok(Self::Exists(path, wanted)),
            (Some(path), None, None, None, Some(item), None) => Ok(Self::Lists(path, item)),
            (None, None, None, None, None, Some(conditions)) => Ok(Self::Any(conditions)),
            _ => Err("a condition is a path with one of equals, in, exists and lists, or else any"),
        }
    }
}
