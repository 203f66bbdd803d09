//! Generated rules, under one controller that meets faults all the time and is killed now and then.

use std::thread::sleep;

use derig_testbed::Scene;
use derig_testbed::faults::Rng;
use serde_json::Value;

use crate::controller::Controller;
use crate::rule_support::{Rules, name_of, restore_rule, rule};
use crate::stage::{GROUP, STAGE};

pub fn dependency(mode: &str) -> Value {
    let user = format!("group: {GROUP}, kind: Host");
    let needs = format!("group: {GROUP}, kind: Image");
    let needs = format!("{{{needs}, namespace: $ns, nameFrom: .spec.uses}}");
    rule(
        "use",
        &format!("user: {{{user}, namespace: $ns}}, needs: {needs}, onDelete: {mode}"),
    )
}

fn restoration() -> Value {
    let metadata = "metadata: {name: golden, namespace: $ns}";
    restore_rule(
        "back",
        &format!(
            "mode: Enforce, object: {{apiVersion: {GROUP}/v1, kind: Image, {metadata}, spec: {{size: 1}}}}"
        ),
    )
}

/// One rule of each sort, for the controller's RBAC.
pub fn samples() -> String {
    let mut rules = [
        dependency("Hold"),
        dependency("Deny"),
        dependency("Cascade"),
        restoration(),
    ];
    for (at, rule) in rules.iter_mut().enumerate() {
        rule["metadata"]["name"] = format!("sample-{at}").into();
    }
    rules.map(|rule| rule.to_string()).join("\n")
}

/// `Image main` has one to three dependents, which linger once deleted. `Host spare` uses `Image
/// spare` throughout.
fn dependency_is_kept(scene: &Scene, mode: &str, rng: &mut Rng) {
    let hosts: Vec<String> = (0..=rng.below(3))
        .map(|at| format!("Host user-{at}"))
        .collect();
    let add = |host: &str| {
        scene.apply(&format!(
            "{host}: {{finalizers: [$group/slow], spec: {{uses: main}}}}"
        ))
    };
    let finish = |host: &str| {
        scene
            .admin()
            .patch(host, "metadata: {finalizers: null}")
            .unwrap()
    };
    scene.apply("{Image main: {}, Image spare: {}, Host spare: {spec: {uses: spare}}}");
    for host in hosts.iter() {
        add(host);
    }
    let rule = dependency(mode);
    scene.submit(&rule);
    scene.wait_for_reason(&rule, "InForce");
    assert!(
        scene.is_marked("Image main") && scene.is_marked("Image spare"),
        "it is ready before its marks are on"
    );

    for (at, host) in hosts.iter().enumerate() {
        assert_eq!(
            scene.admin().delete("Image main").is_err(),
            mode == "Deny",
            "whether the DELETE is refused"
        );
        if mode != "Cascade" {
            scene.assert_intact(host);
            scene.remove(host);
        }
        scene.wait_until_terminating(host);
        sleep(rng.pause(1500));
        scene.get("Image main");
        // An object of the same name that uses another Image is no dependent, whatever the
        // controller has seen so far.
        finish(host);
        if at == 0 {
            scene.apply(&format!("{host}: {{spec: {{uses: spare}}}}"));
        }
    }
    if mode == "Deny" {
        scene.wait_until("the Image may be deleted", || {
            Ok(scene.admin().delete("Image main").is_ok())
        });
    }
    scene.wait_until_gone("Image main");
    assert!(
        scene.is_marked("Image spare"),
        "the mark of an object in use is gone"
    );

    scene.remove(&name_of(&rule));
    scene.wait_until_gone(&name_of(&rule));
    assert!(!scene.is_marked("Image spare"), "a mark outlives its rule");
    scene.assert_intact("Image spare, Host spare, Host user-0");
}

fn object_is_restored(scene: &Scene, rng: &mut Rng) {
    let rule = restoration();
    scene.submit(&rule);
    scene.wait_for_reason(&rule, "InForce");
    for _ in 0..2 {
        if rng.chance(60) {
            scene.remove("Image golden");
        } else {
            scene
                .admin()
                .patch("Image golden", "spec: {size: 2}")
                .unwrap();
        }
        let is_back = || {
            Ok(scene
                .admin()
                .get("Image golden")?
                .is_some_and(|image| image["spec"]["size"] == 1))
        };
        scene.wait_until("the Image is restored", is_back);
    }
    scene.remove(&name_of(&rule));
    scene.wait_until_gone(&name_of(&rule));
    scene.assert_intact("Image golden");
}

#[test]
fn seeds() {
    let _controller = Controller::of(&STAGE);
    STAGE.play("rules", &[0, 1, 2], |scene, seed| {
        let mut rng = Rng::new(seed, "rule");
        match ["Hold", "Deny", "Cascade"].get(seed as usize % 4) {
            Some(mode) => dependency_is_kept(scene, mode, &mut rng),
            None => object_is_restored(scene, &mut rng),
        }
    });
}
