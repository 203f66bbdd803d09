//! The controller as its chart installs it: two replicas, the ServiceAccount's token and the Service.

mod pods;

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use derig_testbed::{Broker, Helm, Scene};
use serde_json::{Value, json};

use self::pods::{Pod, Pods};
use super::chart::CHART;
use super::cleanup::{self, Cleanups};
use super::support::{Rules, WEBHOOK, example, marks_of};
use crate::support::BINARY;

const SECRET: &str = "Secret derig-system/derig-controller";
/// A folder with an earlier release's `derig` and `chart`.
const UPGRADE_FROM: &str = "DERIG_UPGRADE_FROM";

struct Release {
    binary: PathBuf,
    chart: PathBuf,
}

impl Release {
    fn current() -> Self {
        Self {
            binary: BINARY.into(),
            chart: CHART.into(),
        }
    }

    fn earlier() -> Self {
        std::env::var_os(UPGRADE_FROM).map_or_else(Self::current, |folder| Self {
            binary: Path::new(&folder).join("derig"),
            chart: Path::new(&folder).join("chart"),
        })
    }

    fn install(&self, scene: &Scene, image: &str) {
        let line = format!("manifests --rules rules.json --image {image} --helm-values");
        let values = scene.spawn(&self.binary, &line).finish().exits(0).stdout;
        scene.write("values.yaml", &values);
        let line = format!(
            "upgrade --install derig {} -n derig-system --create-namespace -f values.yaml --set imagePullSecrets[0].name=login",
            self.chart.display()
        );
        scene.helm(Helm::V4, &line).exits(0);
    }
}

/// Rules with work under way: `Image wipe` is denied, `Secret login` is deleted and held,
/// `Instance cache` is deleted and its clean-up fails, and `Instance queue` has its record.
struct Work<'a> {
    scene: &'a Scene,
    broker: Broker,
    rules: [Value; 3],
    pods: Pods<'a>,
}

impl<'a> Work<'a> {
    fn begin(scene: &'a Scene, release: &Release) -> (Self, Vec<Pod>) {
        let broker = cleanup::provision(scene);
        broker.provision("queue");
        scene.apply("{CRD Host: {}, CRD Image: {}, Secret login: {}, Image wipe: {}}");
        scene.apply(
            "{Host a: {spec: {login: login, image: wipe}}, Instance queue: {spec: {plan: basic}}}",
        );
        let rules = [
            example("host-logins"),
            example("boot-images"),
            cleanup::example("instances", broker.url(), json!({})),
        ];
        scene.write(
            "rules.json",
            &rules.each_ref().map(Value::to_string).join("\n"),
        );
        release.install(scene, "images.invalid/derig:1");
        let pods = Pods::of(scene);
        let replicas = pods.start_all(&release.binary);
        for rule in &rules {
            scene.submit(rule);
        }
        let work = Self {
            scene,
            broker,
            rules,
            pods,
        };
        work.wait_until_in_force();
        work.broker.set_down(true);
        scene.remove("Secret login, Instance cache");
        scene.wait_for_record("cache", "503");
        (work, replicas)
    }

    fn wait_until_in_force(&self) {
        for rule in &self.rules {
            self.scene.wait_for_reason(rule, "InForce");
        }
    }

    /// The marks and records are spelt as the first release left them.
    fn assert_kept(&self) {
        let scene = self.scene;
        self.pods.through_each_endpoint(|| {
            scene.assert_denied("Image wipe", &["in use by Host $ns/a"]);
        });
        let marks = marks_of(&scene.get("Image wipe")).join(" ");
        assert_eq!(
            marks,
            scene.text("deny.derig.dev/$ns-boot-images derig.dev/in-use")
        );
        scene.assert_finalizers("Secret login", &["hold.derig.dev/$ns-host-logins"]);
        for instance in ["Instance cache", "Instance queue"] {
            scene.assert_finalizers(instance, &["cleanup.derig.dev/$ns-instances"]);
            let uid = scene.get(instance)["metadata"]["uid"].take();
            scene.assert_intact(&format!(
                "CleanupRecord $ns-instances-{}",
                uid.as_str().unwrap()
            ));
        }
        assert!(self.broker.has("cache") && self.broker.has("queue"));
    }

    fn finish(&self) {
        let scene = self.scene;
        self.wait_until_in_force();
        self.broker.set_down(false);
        scene.remove("Host a, Instance queue");
        for name in ["Secret login", "Instance cache", "Instance queue"] {
            scene.wait_until_gone(name);
        }
        scene.wait_until_marked("Image wipe", false);
        scene.wait_until("no record is left", || Ok(scene.records().is_empty()));
        assert!(!self.broker.has("cache") && !self.broker.has("queue"));
    }
}

#[test]
fn every_ready_replica_answers_while_the_leader_dies_and_the_authority_and_token_are_replaced() {
    let scene = Scene::alone();
    let release = Release::current();
    let (work, mut replicas) = Work::begin(&scene, &release);
    let authority = || Some(scene.admin().get(SECRET).unwrap()?["data"]["ca.crt"].take());
    let first_authority = authority();
    let lease = scene.kubectl("get lease derig-controller -n derig-system -o json");
    let holder = lease.exits(0).json()["spec"]["holderIdentity"].take();
    let leads = |pod: &Pod| holder.as_str().unwrap().ends_with(&pod.address.to_string());
    let leader = replicas.remove(replicas.iter().position(leads).unwrap());

    work.pods.take_out_of_service(&leader);
    leader.process.kill();
    work.pods.replace_token();
    scene.remove(SECRET);
    scene.wait_until("the Secret is back", || {
        work.assert_kept();
        Ok(authority().is_some())
    });
    // It has only the new authority, which the API server cannot trust until somebody leads.
    let replacement = work.pods.start(&release.binary);
    work.pods
        .wait_until_ready(&replacement, || work.assert_kept());
    scene.wait_until("only the new authority is trusted", || {
        work.assert_kept();
        let bundle = scene.get(WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"].take();
        Ok(Some(bundle) == authority())
    });

    assert_ne!(authority(), first_authority);
    work.assert_kept();
    work.finish();
}

/// `helm upgrade` leaves the earlier release's CRDs in place.
#[test]
fn a_rolling_upgrade_keeps_every_hold_and_record_and_fails_no_admission() {
    let scene = Scene::alone();
    let (earlier, current) = (Release::earlier(), Release::current());
    let (work, old) = Work::begin(&scene, &earlier);
    let authority = || {
        let data = scene.get(SECRET)["data"].take();
        ["ca.crt", "ca.key"].map(|key| BASE64_STANDARD.decode(data[key].as_str().unwrap()).unwrap())
    };
    let first_authority = authority();
    work.assert_kept();

    current.install(&scene, "images.invalid/derig:2");
    assert_eq!(
        work.pods.pod_spec()["imagePullSecrets"],
        json!([{"name": "login"}])
    );
    let mut new = Vec::new();
    for mut pod in old {
        let replacement = work.pods.start(&current.binary);
        work.pods
            .wait_until_ready(&replacement, || work.assert_kept());
        new.push(replacement);
        work.assert_kept();
        // The Service learns of a Pod's end after the Pod does. The first release did not allow for that.
        let serves_on = earlier.binary == current.binary;
        if !serves_on {
            work.pods.take_out_of_service(&pod);
        }
        pod.process.signal("TERM");
        scene.wait_until("it is stopping", || {
            Ok(pod.process.outcome().stderr.contains("stopping"))
        });
        if serves_on {
            work.pods
                .through_each_endpoint(|| scene.assert_denied("Image wipe", &["in use by"]));
            work.pods.take_out_of_service(&pod);
        }
        pod.process.finish().exits(0);
    }

    work.assert_kept();
    assert!(authority() == first_authority);
    work.finish();
}
