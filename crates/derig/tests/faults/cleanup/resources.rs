//! The judge: no resource that a live object stands for is deprovisioned, and none of a deleted object leaks.

use derig_testbed::{Broker, Scene};
use serde_json::Value;

use crate::rule_support::Rules;
use crate::stage::{STAGE, wait_long};

/// An Instance or Binding that has its record.
#[derive(Clone)]
pub struct Recorded {
    /// As `Kind name`.
    pub object: String,
    /// The broker's path of its resource.
    pub id: String,
    record: String,
    job: String,
}

/// The resources outside the cluster, and every object that has stood for one.
pub struct Resources<'a> {
    pub scene: &'a Scene,
    pub broker: Broker,
    pub recorded: Vec<Recorded>,
}

impl Resources<'_> {
    /// Waits for the object's finalizer, which must come after its record.
    pub fn follow(&mut self, object: &str, id: &str) -> Recorded {
        let uid = |name: &str| {
            self.scene.get(name)["metadata"]["uid"]
                .as_str()
                .unwrap()
                .to_owned()
        };
        wait_long(self.scene, &format!("{object} has its finalizer"), || {
            self.scene.is_marked(object)
        });
        let kind = object.split(' ').next().unwrap().to_lowercase();
        let record = format!("CleanupRecord $ns-{kind}-{}", uid(object));
        let recorded = Recorded {
            object: object.to_owned(),
            id: id.to_owned(),
            job: format!("derig-cleanup-{}", uid(&record)),
            record,
        };
        self.recorded.push(recorded.clone());
        recorded
    }

    /// Waits until the record's status passes the test, or the record has gone.
    pub fn wait_for_status(&self, recorded: &Recorded, what: &str, test: fn(&Value) -> bool) {
        let Recorded { record, object, .. } = recorded;
        wait_long(
            self.scene,
            &format!("{record} of {object} is {what}"),
            || {
                let record = self.scene.admin().get(record).unwrap();
                record.is_none_or(|record| test(&record["status"]))
            },
        );
    }

    /// Not even an attempt that failed may have been made.
    pub fn assert_spared(&self, ids: &[String]) {
        let requests = self.broker.requests();
        for id in ids {
            let deletion = format!("DELETE /v2/service_instances/{id}?");
            let was_asked = requests
                .iter()
                .any(|request| request.starts_with(&deletion));
            assert!(
                !was_asked && self.exists(id),
                "{id} was deprovisioned while in use"
            );
        }
    }

    /// If the object has gone, so has its resource.
    pub fn assert_held_until_clean(&self, Recorded { object, id, .. }: &Recorded) {
        let has_gone = !self.scene.admin().exists(object).unwrap();
        assert!(
            !has_gone || !self.exists(id),
            "{object} went before its clean-up"
        );
    }

    /// Waits until the record has gone, when nothing would try again.
    pub fn assert_cleaned_up(&self, recorded: &Recorded) {
        self.wait_for_status(recorded, "gone", |_| false);
        assert!(!self.exists(&recorded.id), "{} leaked", recorded.id);
    }

    /// A Job runs no container, so its success stands for the deprovisioning.
    fn exists(&self, id: &str) -> bool {
        let jobs = STAGE.base.finished_jobs();
        let mut own = self.recorded.iter().filter(|recorded| recorded.id == id);
        self.broker.has(id) && !own.any(|recorded| jobs.contains(&recorded.job))
    }
}
