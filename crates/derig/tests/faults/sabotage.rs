//! The harness can fail: the proxy takes a safeguard away from an unchanged derig, and the judge notices.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use derig_testbed::faults::{Call, Fault};
use serde_json::Value;

use crate::cleanup::{self, Action, BrokerState, Fate, Loss};
use crate::controller::Controller;
use crate::delete::{DEPENDS_ON, Shape, Target, Teardown};
use crate::stage::STAGE;
use crate::trial::attempt;

/// The judge's complaint about one run without random faults, if it has one.
fn complaint(
    namespace: &str,
    shape: &Shape,
    sabotage: fn(&mut Call) -> Option<Fault>,
) -> Option<String> {
    let scene = STAGE.scene(namespace);
    let teardown = Teardown::set_up(&scene, shape);
    let swap = teardown.swap.policy.clone();
    assert_eq!(
        attempt(&scene, &teardown.line, move |call| swap(call)
            .or(sabotage(call)))
        .code(),
        Some(0)
    );
    complaint_of(|| teardown.judge(&scene))
}

fn complaint_of(judge: impl FnOnce()) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(judge)).err()?;
    Some(*panic.downcast::<String>().unwrap())
}

/// The same for one Instance under a CleanupRule, with and without the sabotage of the controller's requests.
fn cleanup_complaints(
    namespace: &'static str,
    (fate, broker): (Fate, BrokerState),
    sabotage: fn(&mut Call) -> Option<Fault>,
) -> [Option<String>; 2] {
    let controller = Controller::of(&STAGE);
    controller.add_policy(Arc::new(move |call| {
        call.path.contains(namespace).then(|| sabotage(call))?
    }));
    let shape = cleanup::Shape {
        action: Action::Broker,
        deadline: "15m",
        broker,
        loss: Loss::Nothing,
        fates: vec![fate],
        has_binding: false,
    };
    let play = |namespace: &str| complaint_of(|| cleanup::play(&STAGE.scene(namespace), &shape));
    thread::scope(|threads| {
        let unharmed = threads.spawn(|| play(&namespace.replace("no-", "with-")));
        let sabotaged = play(namespace);
        [unharmed.join().unwrap(), sabotaged]
    })
}

#[test]
fn without_the_uid_precondition_a_stranger_is_deleted() {
    let shape = Shape {
        target: Target::Owner,
        kinds: vec!["Bucket", "Secret"],
        edges: vec![(0, 1)],
        swapped: Some(1),
        has_extras: false,
    };
    let strip = |call: &mut Call| {
        if let Ok(Value::Object(mut options)) = serde_json::from_str(&call.body) {
            options.remove("preconditions");
            call.body = Value::Object(options).to_string();
        }
        None
    };

    assert_eq!(complaint("with-uid", &shape, |_| None), None);
    assert_eq!(
        complaint("no-uid", &shape, strip).unwrap(),
        "Secret no-uid/part-1 should be intact, but was deleted"
    );
}

#[test]
fn without_an_edge_the_order_is_wrong() {
    // Left to itself, derig has the Secret wait for the Bucket.
    let shape = Shape {
        target: Target::Names,
        kinds: vec!["Secret", "Bucket"],
        edges: vec![(0, 1)],
        swapped: None,
        has_extras: false,
    };

    assert_eq!(complaint("with-edge", &shape, |_| None), None);
    assert_eq!(
        complaint("no-edge", &shape, |_| Some(Fault::Hide(DEPENDS_ON))).unwrap(),
        "Bucket no-edge/part-1 was deleted before Secret no-edge/part-0 was gone"
    );
}

#[test]
fn without_the_live_read_of_a_successor_a_resource_in_use_is_deprovisioned() {
    let hide = |call: &mut Call| {
        call.path
            .ends_with("/instances")
            .then_some(Fault::Hide("id-0"))
    };

    assert_eq!(
        cleanup_complaints("no-successor", (Fate::Superseded, BrokerState::Up), hide),
        [None, Some("id-0 was deprovisioned while in use".into())]
    );
}

#[test]
fn without_the_record_of_a_failure_a_resource_leaks() {
    let forge = |call: &mut Call| {
        call.body = call.body.replace(r#""phase":"Owed""#, r#""phase":"Done""#);
        None
    };

    assert_eq!(
        cleanup_complaints("no-debt", (Fate::Forced, BrokerState::Down), forge),
        [None, Some("id-0 leaked".into())]
    );
}
