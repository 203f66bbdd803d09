//! Generated deletions that hang, for one to three reasons at once.

use derig_testbed::Scene;
use derig_testbed::faults::Rng;

use crate::delete::operator;
use crate::stage::{GROUP, STAGE};
use crate::trial::{Swap, until_done};

const HOOKS: &str = "ValidatingWebhookConfiguration $ns-gate";

/// One cause of a stuck deletion, set up in a scene.
pub struct Cause {
    /// The arguments that tell `fix` of it.
    pub words: &'static str,
    /// Panics unless it is repaired, with nothing else harmed.
    pub judge: fn(&Scene),
}

fn make_terminating(scene: &Scene, name: &str) {
    scene.admin().delete(name).unwrap();
    scene.wait_until_terminating(name);
}

pub fn orphaned_finalizer(scene: &Scene) -> Cause {
    for name in ["Secret orphan", "Secret spare"] {
        scene.apply(&format!(
            "{name}: {{finalizers: [lost.example.com/cleanup]}}"
        ));
        make_terminating(scene, name);
    }
    let judge = |scene: &Scene| {
        scene.assert_gone("Secret orphan");
        scene.assert_finalizers("Secret spare", &["lost.example.com/cleanup"]);
    };
    Cause {
        words: "secret/orphan --abandon lost.example.com/cleanup",
        judge,
    }
}

fn finished_pod(scene: &Scene) -> Cause {
    scene.apply(
        "
        PersistentVolumeClaim work: {}
        Pod build: {pod: {restartPolicy: Never, volumes: [{name: work, persistentVolumeClaim: {claimName: work}}]}}
        Pod spare: {pod: {restartPolicy: Never}}
        ",
    );
    scene.wait_until("the Pod has run", || {
        Ok(scene.get("Pod build")["status"]["phase"] == "Succeeded")
    });
    make_terminating(scene, "PersistentVolumeClaim work");
    let judge = |scene: &Scene| {
        scene.assert_gone("PersistentVolumeClaim work");
        scene.assert_intact("Pod spare");
    };
    Cause {
        words: "pvc/work",
        judge,
    }
}

/// The Service of the entry `dead` does not exist. That of `alive` does, and it fails open.
fn dead_webhook(scene: &Scene) -> Cause {
    scene.install(operator());
    scene.apply("{Bucket photos: {}, Service alive: {spec: {ports: [{port: 1}]}}}");
    let entry = |name: &str, policy: &str| {
        format!(
            "{{name: {name}.$group, failurePolicy: {policy}, admissionReviewVersions: [v1], sideEffects: None, \
            namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: $ns}}}}, \
            rules: [{{apiGroups: [{GROUP}], apiVersions: [v1], resources: [buckets], operations: [UPDATE]}}], \
            clientConfig: {{service: {{namespace: $ns, name: {name}, port: 1}}}}}}"
        )
    };
    scene.apply(&format!(
        "{HOOKS}: {{webhooks: [{}, {}]}}",
        entry("dead", "Fail"),
        entry("alive", "Ignore")
    ));
    scene.wait_until("the webhook is in force", || {
        Ok(scene.admin().patch("Bucket photos", "{}").is_err())
    });
    make_terminating(scene, "Bucket photos");
    let judge = |scene: &Scene| {
        scene.assert_gone("Bucket photos");
        scene.assert_no_leak();
        let entries = scene.get(HOOKS)["webhooks"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        assert_eq!(
            entries
                .iter()
                .map(|entry| &entry["name"])
                .collect::<Vec<_>>(),
            [&scene.text("alive.$group")]
        );
    };
    Cause {
        words: "bucket/photos",
        judge,
    }
}

#[test]
fn seeds() {
    STAGE.play("fix", &[0, 1], |scene, seed| {
        let mut rng = Rng::new(seed, "snags");
        let reasons = [orphaned_finalizer, finished_pod, dead_webhook];
        let sure = rng.below(3);
        let chosen = (0..3).filter(|&at| at == sure || rng.chance(30));
        let causes: Vec<Cause> = chosen.map(|at| reasons[at](scene)).collect();
        let words = causes
            .iter()
            .map(|cause| cause.words)
            .collect::<Vec<_>>()
            .join(" ");
        // A Pod that runs, and has nothing to do with the claim.
        let swap = if rng.chance(50) {
            Swap::of(scene, "Pod build", "{pod: {}}")
        } else {
            Swap::none()
        };

        until_done(
            scene,
            seed,
            &format!("fix {words} --timeout 2m"),
            swap.policy.clone(),
        );

        for cause in causes.iter() {
            (cause.judge)(scene);
        }
        if let Some(name) = swap.replacement() {
            scene.assert_intact(name);
        }
    });
}
