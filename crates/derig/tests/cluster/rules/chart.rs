//! The Helm chart, held to what `derig manifests` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use derig_model::objects::documents;
use derig_testbed::{Helm, Scene};
use serde_json::{Value, json};

use super::support::{Rules, WEBHOOK, example};
use crate::stored::RULES;
use crate::support::Derig;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/chart");

fn with_chart(scene: Scene) -> Scene {
    std::os::unix::fs::symlink(CHART, scene.path("chart")).unwrap();
    scene
}

/// Each permission on its own, since one list of rules can be written in many ways.
fn permissions(rules: &Value) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for rule in rules.as_array().unwrap() {
        let each = |field: &str| rule[field].as_array().cloned().unwrap_or(vec![Value::Null]);
        for (group, resource) in each("apiGroups")
            .iter()
            .flat_map(|a| each("resources").into_iter().map(move |b| (a, b)))
        {
            for name in each("resourceNames") {
                all.extend(
                    each("verbs")
                        .iter()
                        .map(|verb| format!("{verb} {group} {resource} {name}")),
                );
            }
        }
    }
    all
}

/// Without the Namespace, which Helm leaves to its user.
fn objects(yaml: &str) -> BTreeMap<String, Value> {
    let objects = documents::parse("", yaml.as_bytes())
        .unwrap()
        .into_iter()
        .map(|document| document.value);
    let keyed = objects
        .filter(|object| object["kind"] != "Namespace")
        .map(|mut object| {
            if let Some(rules) = object.get_mut("rules") {
                *rules = json!(permissions(rules));
            }
            (
                format!(
                    "{} {} {}",
                    object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]
                ),
                object,
            )
        });
    keyed.collect()
}

/// The chart's copy is also the record of the released schemas: add to them, and never change or remove.
#[test]
fn the_chart_has_the_crds_that_derig_prints() {
    let printed = Scene::new().derig("manifests --crds-only").exits(0).stdout;
    let is_same = fs::read_to_string(format!("{CHART}/crds/derig.yaml")).unwrap() == printed;
    assert!(
        is_same,
        "run `derig manifests --crds-only > packaging/chart/crds/derig.yaml`, and read the difference"
    );
}

#[test]
fn the_chart_makes_the_objects_that_derig_prints() {
    let scene = with_chart(Scene::new());
    scene.write("rules.yaml", RULES);
    scene.helm(Helm::V4, "lint --strict ./chart/").exits(0);
    let template = |line: &str| {
        objects(
            &scene
                .helm(
                    Helm::V4,
                    &format!("template derig ./chart/ --include-crds {line}"),
                )
                .exits(0)
                .stdout,
        )
    };
    let manifests = |flags: &str| scene.derig(&format!("manifests {flags}")).exits(0).stdout;
    assert_eq!(template("-n derig-system"), objects(&manifests("")));
    assert_eq!(
        template("-n derig-system --api-versions security.openshift.io/v1"),
        objects(&manifests("--openshift"))
    );

    for flags in [
        "--rules rules.yaml --offline --image images.invalid/derig:1",
        "--drain-namespaces",
    ] {
        scene.write("values.yaml", &manifests(&format!("{flags} --helm-values")));
        assert_eq!(
            template("-n 2026 -f values.yaml"),
            objects(&manifests(&format!("{flags} -n 2026"))),
            "{flags}"
        );
    }
}

#[test]
fn the_chart_installs_a_controller_that_works_and_can_be_removed() {
    let scene = with_chart(Scene::alone());
    let rule = example("boot-images");
    scene.apply("{CRD Host: {}, CRD Image: {}, Image wipe: {}, Host a: {spec: {image: wipe}}}");
    scene.write("rule.json", &rule.to_string());
    scene.write(
        "values.yaml",
        &scene
            .derig("manifests --rules rule.json --helm-values")
            .exits(0)
            .stdout,
    );

    let install = "install derig ./chart/ -n derig-system --create-namespace -f values.yaml";
    scene
        .helm(Helm::V4, install)
        .exits(0)
        .mentions(&["derig uninstall"]);

    scene.write_controller_kubeconfig();
    let controller = scene.start_controller(&format!("--listen {}", scene.service_address()));
    scene.submit(&rule);
    scene.wait_for_reason(&rule, "InForce");
    scene.assert_denied("Image wipe", &["in use by Host $ns/a"]);
    controller.kill();

    let removal = scene
        .derig("uninstall -n derig-system -o json")
        .exits(0)
        .json();
    let fields = [
        "apiVersion",
        "context",
        "fence",
        "install",
        "kind",
        "marked",
        "notes",
        "rules",
        "server",
        "user",
    ];
    assert_eq!(
        BTreeSet::from_iter(removal.as_object().unwrap().keys().map(String::as_str)),
        fields.into()
    );
    scene
        .helm(Helm::V4, "uninstall derig -n derig-system")
        .exits(0);
    scene.assert_gone(&format!(
        "{WEBHOOK}, Deployment derig-system/derig-controller, ClusterRole derig-controller"
    ));
    assert!(!scene.is_marked("Image wipe"));
}

#[test]
fn the_chart_takes_pull_secrets_and_leaves_the_user_to_openshift() {
    let scene = with_chart(Scene::new());

    scene
        .helm(Helm::V4, "template derig ./chart/ --api-versions security.openshift.io/v1 --set imagePullSecrets[0].name=registry-login")
        .exits(0)
        .mentions(&["registry-login", "runAsNonRoot"])
        .omits(&["runAsUser"]);
}
