//! CleanupRules, with the manual's own examples.

mod actions;
mod broker;
mod independent;
mod kinds;
mod matching;
mod outages;
mod planning;
mod records;

use derig_testbed::{Broker, Scene};
use serde_json::{Value, json};

use super::support::{Rules, ruled_scene};
use crate::support::Derig;

const MANUAL: &str = include_str!("../../../../../../docs/clean-up.md");

/// The manual's rule of this name, as `$ns-NAME`, for the kinds of `$group` and with `$ns` as the platform's namespace.
pub fn example(name: &str, url: &str, changes: Value) -> Value {
    let blocks = MANUAL
        .split("```yaml\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let own = |yaml: &str| {
        let yaml = yaml
            .replace("https://broker.example.com", url)
            .replace("https://dns.example.com", url);
        yaml.replace("example.com", "$group")
            .replace("namespace: platform", "namespace: $ns")
    };
    let mut rules = blocks.map(|yaml| serde_saphyr::from_str::<Value>(&own(yaml)).unwrap());
    let mut rule = rules
        .find(|rule| rule["metadata"]["name"] == name)
        .expect("the manual has this example");
    rule["metadata"]["name"] = json!(format!("$ns-{name}"));
    rule["spec"]
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    rule
}

/// `Instance cache` of `Plan basic`, provisioned.
pub fn provision(scene: &Scene) -> Broker {
    let broker = scene.broker();
    scene.apply(&format!(
        "
        CRD Instance: {{}}
        CRD Plan: {{}}
        Secret broker-login: {{stringData: {{username: admin, password: {}}}}}
        Plan basic: {{spec: {{id: small, service: redis}}}}
        Instance cache: {{spec: {{plan: basic}}}}
        ",
        Broker::PASSWORD
    ));
    broker.provision("cache");
    broker
}

/// The same, under the shared controller and the rule `instances` with these fields.
fn provisioned(changes: Value) -> (Scene, Broker) {
    let scene = ruled_scene();
    let broker = provision(&scene);
    scene.enforce_cleanup(&example("instances", broker.url(), changes));
    (scene, broker)
}

pub trait Cleanups {
    fn enforce_cleanup(&self, rule: &Value);
    fn records(&self) -> Vec<Value>;
    /// Waits for a record of the object of this name whose status mentions the text.
    fn wait_for_record(&self, object: &str, text: &str) -> Value;
    /// Waits until nothing of this name has a record.
    fn wait_until_cleaned_up(&self, object: &str);
}

impl Cleanups for Scene {
    fn enforce_cleanup(&self, rule: &Value) {
        self.write("rule.json", &rule.to_string());
        let printed = self
            .derig("manifests --rules rule.json -o json")
            .exits(0)
            .json();
        let own = printed["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|record| record["metadata"]["namespace"] == self.text("$ns"));
        self.write("roles.json", &own.map(Value::to_string).collect::<String>());
        self.kubectl("apply -f roles.json").exits(0);
        self.enforce(rule);
    }

    fn records(&self) -> Vec<Value> {
        self.admin().list("CleanupRecord").unwrap()
    }

    #[track_caller]
    fn wait_for_record(&self, object: &str, text: &str) -> Value {
        let text = self.text(text);
        let mut found = None;
        self.wait_until(&format!("a record of {object} says {text}"), || {
            let says_it = |record: &Value| {
                record["spec"]["object"]["name"] == object
                    && record["status"].to_string().contains(&text)
            };
            found = self.records().into_iter().find(says_it);
            Ok(found.is_some())
        });
        found.unwrap()
    }

    #[track_caller]
    fn wait_until_cleaned_up(&self, object: &str) {
        let is_cleaned_up = || {
            Ok(self
                .records()
                .iter()
                .all(|record| record["spec"]["object"]["name"] != object))
        };
        self.wait_until(&format!("{object} has no record"), is_cleaned_up);
    }
}

fn record_name(record: &Value) -> String {
    format!(
        "CleanupRecord {}",
        record["metadata"]["name"].as_str().unwrap()
    )
}
