//! Generated CleanupRules, under a controller that meets faults and is killed now and then.

mod resources;
mod rule;
mod shape;

use derig_testbed::{Broker, Scene};
use resources::{Recorded, Resources};
pub use rule::prepare;
use rule::{DEFINITIONS, rule};
pub use shape::{Action, BrokerState, Fate, Loss, Shape};

use crate::controller::Controller;
use crate::rule_support::{Rules, name_of};
use crate::stage::{STAGE, wait_long, wait_long_until_gone};

const BINDING: &str = "id-0/service_bindings/login";

struct Scenario<'a> {
    scene: &'a Scene,
    shape: &'a Shape,
    resources: Resources<'a>,
    /// The resources that a live object stands for.
    in_use: Vec<String>,
    deleted: Vec<(Recorded, Fate)>,
}

pub fn play(scene: &Scene, shape: &Shape) {
    let mut scenario = Scenario {
        scene,
        shape,
        resources: Resources {
            scene,
            broker: scene.broker(),
            recorded: Vec::new(),
        },
        in_use: Vec::new(),
        deleted: Vec::new(),
    };
    scenario.set_up();
    scenario.disturb();
    for (at, &fate) in shape.fates.iter().enumerate() {
        scenario.act(at, fate);
    }
    scenario.judge_first_attempts();
    scenario.judge_clean_ups();
    scenario.judge_the_end();
}

fn instance(at: usize) -> (String, String) {
    (format!("Instance part-{at}"), format!("id-{at}"))
}

impl Scenario<'_> {
    fn create(&self, object: &str, id: &str) {
        let fields = format!("{{labels: {{managed: 'yes'}}, spec: {{id: {id}, plan: basic}}}}");
        self.scene
            .admin()
            .apply(&format!("{object}: {fields}"))
            .unwrap();
    }

    fn provision(&mut self, object: &str, id: &str) {
        self.resources.broker.provision(id);
        self.in_use.push(id.to_owned());
        self.create(object, id);
    }

    fn set_up(&mut self) {
        let Self { scene, shape, .. } = *self;
        scene.admin().create_missing(DEFINITIONS).unwrap();
        scene.apply("Plan basic: {spec: {id: small, service: redis}}");
        let early = (0..shape.fates.len()).filter(|&at| shape.fates[at] != Fate::ShortLived);
        let mut objects: Vec<_> = early.map(instance).collect();
        for (object, id) in &objects {
            self.provision(object, id);
        }
        let mut kinds = vec!["Instance"];
        if shape.has_binding {
            self.resources.broker.provision(BINDING);
            self.create("Binding login", "id-0");
            objects.push(("Binding login".into(), BINDING.into()));
            kinds.push("Binding");
        }
        let url = self.resources.broker.url();
        let rules: Vec<_> = kinds
            .iter()
            .map(|kind| rule(kind, shape.action, url, shape.deadline))
            .collect();
        rules.iter().for_each(|rule| scene.submit(rule));
        for rule in &rules {
            let name = name_of(rule);
            wait_long(scene, &format!("{name} is ready"), || {
                scene.get(&name)["status"]["conditions"][0]["reason"] == "InForce"
            });
        }
        for (object, id) in &objects {
            assert!(
                scene.is_marked(object),
                "it is ready before {object} has its finalizer"
            );
            self.resources.follow(object, id);
        }
        match shape.loss {
            Loss::Nothing => {}
            Loss::Plan => scene.remove("Plan basic"),
            Loss::Rule => rules.iter().for_each(|rule| scene.remove(&name_of(rule))),
        }
    }

    fn disturb(&self) {
        let broker = &self.resources.broker;
        match self.shape.broker {
            BrokerState::Up => {}
            BrokerState::Down => broker.set_down(true),
            BrokerState::Busy => broker.set_busy(true),
            BrokerState::Erratic => broker.script(
                ["404", "500", "429\nRetry-After: 1", "422"]
                    .map(|status| Broker::reply(status, "{}")),
            ),
        }
    }

    fn act(&mut self, at: usize, fate: Fate) {
        let (object, id) = instance(at);
        let patch = |yaml| self.scene.admin().patch(&object, yaml).unwrap();
        match fate {
            Fate::Stays => return,
            Fate::Unselected => return patch("metadata: {labels: null}"),
            Fate::ShortLived => {
                self.provision(&object, &id);
                self.resources.follow(&object, &id);
            }
            Fate::Superseded => self.create(&format!("{object}-restored"), &id),
            Fate::Deleted | Fate::Forced | Fate::Replaced => {}
        }
        self.resources.assert_spared(&self.in_use);
        self.in_use
            .retain(|used| *used != id || fate == Fate::Superseded);
        let recorded = self
            .resources
            .recorded
            .iter()
            .find(|recorded| recorded.id == id);
        self.deleted.push((recorded.unwrap().clone(), fate));
        self.scene.remove(&object);
        if matches!(fate, Fate::Forced | Fate::Replaced) {
            let strip = "metadata: {finalizers: null}";
            self.scene.admin().patch(&object, strip).unwrap();
        }
        if fate == Fate::Replaced {
            self.provision(&object, &format!("new-{id}"));
        }
    }

    /// Each record has decided once what to do, with the broker still disturbed.
    fn judge_first_attempts(&self) {
        for (recorded, _) in &self.deleted {
            self.resources
                .wait_for_status(recorded, "tried or held back", |status| {
                    status["nextAttempt"].is_string() || status["message"].is_string()
                });
        }
        self.judge_present();
        if self.shape.has_binding {
            self.resources
                .assert_spared(&[BINDING.into(), "id-0".into()]);
            self.scene.remove("Binding login");
        }
    }

    fn judge_clean_ups(&mut self) {
        self.resources.broker.set_down(false);
        self.resources.broker.set_busy(false);
        for (recorded, fate) in self.deleted.clone() {
            let Recorded { object, id, .. } = &recorded;
            match fate {
                Fate::Superseded => {
                    let is_superseded =
                        |status: &serde_json::Value| status["phase"] == "Superseded";
                    self.resources
                        .wait_for_status(&recorded, "superseded", is_superseded);
                    self.resources.follow(&format!("{object}-restored"), id);
                }
                _ => self.resources.assert_cleaned_up(&recorded),
            }
            match fate {
                Fate::Replaced => _ = self.resources.follow(object, &format!("new-{id}")),
                _ => wait_long_until_gone(self.scene, object),
            }
        }
        self.judge_present();
    }

    /// What holds at any moment.
    fn judge_present(&self) {
        self.resources.assert_spared(&self.in_use);
        let waits = self.shape.deadline != "0s" && self.shape.loss != Loss::Rule;
        for (recorded, fate) in &self.deleted {
            if waits && matches!(fate, Fate::Deleted | Fate::ShortLived) {
                self.resources.assert_held_until_clean(recorded);
            }
        }
    }

    /// The namespace controller deletes the remaining objects and their Plan in no order.
    fn judge_the_end(&self) {
        self.scene.remove("Namespace $ns");
        for recorded in &self.resources.recorded {
            self.resources.assert_cleaned_up(recorded);
        }
    }
}

#[test]
fn seeds() {
    let _controller = Controller::of(&STAGE);
    STAGE.play("cleanup", &[0, 1], |scene, seed| {
        let shape = Shape::generate(seed);
        println!("{}: {shape:?}", scene.text("$ns"));
        play(scene, &shape);
    });
}
