//! Installing and running the controller, and putting rules in force.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use derig_testbed::{Cluster, Outcome, Running, Scene, assert_services_are_on_loopback};
use serde_json::{Value, json};

use crate::support::{BINARY, Derig};

const MANUAL: &str = include_str!("../../../../../docs/rules.md");
/// Polling with kubectl at full speed would starve the servers.
const KUBECTL_PAUSE: Duration = Duration::from_millis(300);
pub const WEBHOOK: &str = "ValidatingWebhookConfiguration derig-controller";
pub const STATUS_CRD: &str = "spec: {scope: Cluster, versions: [{name: v1, served: true, storage: true, \
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}";

struct Shared {
    cluster: Arc<Cluster>,
    address: String,
    _controller: Running,
    _scene: Scene,
}

/// Its controller is reached through the printed Service.
static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let cluster = Cluster::start().unwrap();
    let scene = Scene::on(cluster.clone(), "base");
    scene.install_derig("");
    let address = scene.service_address();
    let controller = scene.start_controller(&format!("--listen {address}"));
    Shared {
        cluster,
        address,
        _controller: controller,
        _scene: scene,
    }
});

/// A scene under the shared controller, with the namespaced kinds `Host` and `Image`.
pub fn ruled_scene() -> Scene {
    static SCENES: AtomicUsize = AtomicUsize::new(0);
    let scene = Scene::on(
        SHARED.cluster.clone(),
        &format!("r{:03}", SCENES.fetch_add(1, Ordering::Relaxed)),
    );
    scene.apply("{CRD Host: {}, CRD Image: {}}");
    scene
}

pub fn shared_address() -> &'static str {
    &SHARED.address
}

/// A loopback address that no other test, of this process or another, listens on.
pub fn spare_address() -> String {
    static HOSTS: AtomicU8 = AtomicU8::new(1);
    assert_services_are_on_loopback();
    let [.., high, low] = std::process::id().to_be_bytes();
    format!(
        "127.{}.{low}.{}:8443",
        high | 128,
        HOSTS.fetch_add(1, Ordering::Relaxed)
    )
}

/// The manual's rule of this name, as `$ns-NAME` and for the kinds of `$group`.
pub fn example(name: &str) -> Value {
    let blocks = MANUAL
        .split("```yaml\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let mut rules = blocks.map(|yaml| {
        serde_saphyr::from_str::<Value>(&yaml.replace("example.com", "$group")).unwrap()
    });
    let mut rule = rules
        .find(|rule| rule["metadata"]["name"] == name)
        .expect("the manual has this example");
    rule["metadata"]["name"] = json!(format!("$ns-{name}"));
    rule
}

/// `DependencyRule $ns-NAME`, from the inside of its spec.
pub fn rule(name: &str, spec: &str) -> Value {
    of_kind("DependencyRule", name, spec)
}

pub fn restore_rule(name: &str, spec: &str) -> Value {
    of_kind("RestoreRule", name, spec)
}

pub fn of_kind(kind: &str, name: &str, spec: &str) -> Value {
    let spec: Value = serde_saphyr::from_str(&format!("{{{spec}}}")).unwrap();
    json!({"apiVersion": "derig.dev/v1alpha1", "kind": kind, "metadata": {"name": format!("$ns-{name}")}, "spec": spec})
}

/// Hosts need the object of this group and kind that their `spec.uses` names.
pub fn hosts_need(name: &str, (group, kind): (&str, &str), mode: &str) -> Value {
    let needs = format!("{{group: '{group}', kind: {kind}, nameFrom: .spec.uses}}");
    rule(
        name,
        &format!("user: {{group: $group, kind: Host}}, needs: {needs}, onDelete: {mode}"),
    )
}

pub fn name_of(rule: &Value) -> String {
    format!(
        "{} {}",
        rule["kind"].as_str().unwrap(),
        rule["metadata"]["name"].as_str().unwrap()
    )
}

pub fn marks_of(object: &Value) -> Vec<&str> {
    let finalizers = object["metadata"]["finalizers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let labels = object["metadata"]["labels"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str());
    finalizers
        .chain(labels)
        .filter(|mark| mark.contains("derig.dev/"))
        .collect()
}

pub trait Rules {
    /// Applies `derig manifests FLAGS`, and writes `controller.kubeconfig` for its ServiceAccount.
    fn install_derig(&self, flags: &str);
    fn write_controller_kubeconfig(&self);
    fn service_address(&self) -> String;
    fn start_controller(&self, flags: &str) -> Running;
    /// Sends kubectl's raw request to a controller.
    fn call(&self, address: &str, line: &str) -> Outcome;

    /// Adds the rights that `derig manifests` prints for the rule to the controller's.
    fn grant(&self, rule: &Value);
    fn submit(&self, rule: &Value);
    /// Waits until the rule's `Ready` has this reason at its present generation, and gives the message.
    fn wait_for_reason(&self, rule: &Value, reason: &str) -> String;
    fn enforce(&self, rule: &Value) {
        self.grant(rule);
        self.submit(rule);
        self.wait_for_reason(rule, "InForce");
    }

    fn is_marked(&self, name: &str) -> bool;
    fn wait_until_marked(&self, name: &str, marked: bool);
    /// Waits for an Event with this reason that mentions the text.
    fn wait_for_event(&self, reason: &str, text: &str);
    /// Sends a DELETE, and does not wait.
    fn remove(&self, names: &str);
    fn assert_denied(&self, name: &str, words: &[&str]);
}

impl Rules for Scene {
    fn install_derig(&self, flags: &str) {
        self.write(
            "install.yaml",
            &self.derig(&format!("manifests {flags}")).exits(0).stdout,
        );
        self.kubectl("apply -f install.yaml")
            .exits(0)
            .omits(&["Warning"]);
        self.write_controller_kubeconfig();
    }

    fn write_controller_kubeconfig(&self) {
        self.kubectl("wait --for=condition=Established crd -l app.kubernetes.io/name=derig")
            .exits(0);
        let token = self
            .kubectl("create token derig-controller -n derig-system")
            .exits(0)
            .stdout;
        let mut kubeconfig = self.kubeconfig();
        kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
        self.write("controller.kubeconfig", &kubeconfig.to_string());
    }

    fn service_address(&self) -> String {
        assert_services_are_on_loopback();
        let spec = &self.get("Service derig-system/derig-controller")["spec"];
        format!(
            "{}:{}",
            spec["clusterIP"].as_str().unwrap(),
            spec["ports"][0]["port"]
        )
    }

    fn start_controller(&self, flags: &str) -> Running {
        self.spawn(
            BINARY,
            &format!("controller --kubeconfig controller.kubeconfig {flags}"),
        )
    }

    fn call(&self, address: &str, line: &str) -> Outcome {
        thread::sleep(KUBECTL_PAUSE);
        self.write("empty.kubeconfig", "");
        let connection =
            format!("--kubeconfig empty.kubeconfig --server https://{address} --token none");
        self.kubectl(&format!("{connection} --insecure-skip-tls-verify {line}"))
    }

    fn grant(&self, rule: &Value) {
        static GRANTS: AtomicUsize = AtomicUsize::new(0);
        self.write("rule.json", &rule.to_string());
        let printed = self
            .derig("manifests --rules rule.json -o json")
            .exits(0)
            .json();
        let item = |kind| {
            printed["items"]
                .as_array()
                .unwrap()
                .iter()
                .find(|document| document["kind"] == kind)
                .unwrap()
                .clone()
        };
        let name = format!("$ns-grant-{}", GRANTS.fetch_add(1, Ordering::Relaxed));
        let role = item("ClusterRole");
        let mut binding = item("ClusterRoleBinding");
        binding["roleRef"]["name"] = json!(name);
        let binding = json!({"roleRef": binding["roleRef"], "subjects": binding["subjects"]});
        self.apply(&format!(
            "ClusterRole {name}: {}\nClusterRoleBinding {name}: {binding}",
            json!({"rules": role["rules"]})
        ));
    }

    #[track_caller]
    fn submit(&self, rule: &Value) {
        self.apply(&json!({name_of(rule): rule}).to_string());
    }

    #[track_caller]
    fn wait_for_reason(&self, rule: &Value, reason: &str) -> String {
        let name = name_of(rule);
        let mut ready = Value::Null;
        self.wait_until(&format!("{name} is {reason}"), || {
            let rule = self.get(&name);
            let latest = &rule["status"]["conditions"][0];
            if *latest != ready {
                println!("{name}: {latest}");
                ready = latest.clone();
            }
            Ok(ready["reason"] == reason
                && ready["observedGeneration"] == rule["metadata"]["generation"])
        });
        assert_eq!(
            (&ready["type"], ready["status"] == "True"),
            (&json!("Ready"), reason == "InForce")
        );
        ready["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn is_marked(&self, name: &str) -> bool {
        !marks_of(&self.get(name)).is_empty()
    }

    #[track_caller]
    fn wait_until_marked(&self, name: &str, marked: bool) {
        self.wait_until(&format!("{name} is marked: {marked}"), || {
            Ok(self.is_marked(name) == marked)
        });
    }

    #[track_caller]
    fn wait_for_event(&self, reason: &str, text: &str) {
        self.wait_until(&format!("an Event {reason} mentions {text}"), || {
            thread::sleep(KUBECTL_PAUSE);
            let events = self.kubectl(&format!("get events -A --field-selector reason={reason}"));
            Ok(events.stdout.contains(&self.text(text)))
        });
    }

    #[track_caller]
    fn remove(&self, names: &str) {
        for name in names.split(',') {
            self.admin().delete(name).unwrap();
        }
    }

    #[track_caller]
    fn assert_denied(&self, name: &str, words: &[&str]) {
        let denial = self
            .admin()
            .delete(name)
            .expect_err("it should be denied")
            .to_string();
        for word in words.iter() {
            assert!(denial.contains(&self.text(word)), "{denial} lacks {word}");
        }
        self.assert_intact(name);
    }
}
