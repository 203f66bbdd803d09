//! The objects of an aggregated API, and their history for its watches.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::object::Object;

#[derive(Default)]
pub struct Store {
    entries: Vec<Entry>,
    /// A resource version is a length of this.
    events: Vec<Value>,
}

struct Entry {
    object: Value,
    lingers: Duration,
    goes_at: Option<Instant>,
}

/// What a request is about.
pub struct Filter<'a> {
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
}

impl Filter<'_> {
    fn selects(&self, object: &Value) -> bool {
        self.namespace.is_none_or(|own| own == object.namespace())
            && self.name.is_none_or(|own| own == object.name())
    }
}

impl Store {
    pub fn add(&mut self, mut object: Value, lingers: Duration) -> Value {
        publish(&mut self.events, "ADDED", &mut object);
        self.entries.push(Entry {
            object: object.clone(),
            lingers,
            goes_at: None,
        });
        object
    }

    pub fn delete(&mut self, filter: &Filter) {
        for entry in &mut self.entries {
            if filter.selects(&entry.object) && entry.goes_at.is_none() {
                entry.goes_at = Some(Instant::now() + entry.lingers);
                entry.object["metadata"]["deletionTimestamp"] =
                    json!(format!("{:.0}", Timestamp::now()));
                publish(&mut self.events, "MODIFIED", &mut entry.object);
            }
        }
    }

    /// Removes the deleted objects that have lingered for long enough.
    pub fn remove_due(&mut self) {
        let is_due = |entry: &mut Entry| entry.goes_at.is_some_and(|time| time <= Instant::now());
        for mut entry in self.entries.extract_if(.., is_due) {
            publish(&mut self.events, "DELETED", &mut entry.object);
        }
    }

    /// The objects, and the list's resource version.
    pub fn list(&self, filter: &Filter) -> (Vec<Value>, usize) {
        let objects = self.entries.iter().map(|entry| &entry.object);
        let selected = objects.filter(|object| filter.selects(object));
        (selected.cloned().collect(), self.events.len())
    }

    /// The events after a resource version, which is then brought up to date.
    pub fn events(&self, filter: &Filter, after: &mut usize) -> Vec<Value> {
        let events = self.events.iter().skip(*after);
        *after = self.events.len();
        let selected = events.filter(|event| filter.selects(&event["object"]));
        selected.cloned().collect()
    }

    pub fn names(&self) -> Vec<String> {
        let describe = |entry: &Entry| {
            let state = entry.goes_at.map_or("", |_| " (terminating)");
            format!("{}{state}", entry.object.name())
        };
        self.entries.iter().map(describe).collect()
    }
}

fn publish(events: &mut Vec<Value>, change: &str, object: &mut Value) {
    object["metadata"]["resourceVersion"] = json!((events.len() + 1).to_string());
    events.push(json!({"type": change, "object": object}));
}
