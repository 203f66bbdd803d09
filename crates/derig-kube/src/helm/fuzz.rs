//! Generated release records: none may panic, and an update may lose nothing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use derig_core::kinds::Kinds;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::hook::{self, POST_DELETE, PRE_DELETE};
use super::record::Record;
use super::storage::Status;

const JOB: &str = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}}";

/// Each field is what Helm writes, or else something of any type.
fn release() -> impl Strategy<Value = Value> {
    let odd = || {
        let manifests =
            ["---", "a: b", "{apiVersion: v1, kind: List, items: []}", "{apiVersion: v1, kind: A, metadata: 1}"];
        let shapes = [Value::Null, json!(-1), json!(1e99), json!([]), json!([null]), json!({})];
        prop_oneof![
            select(shapes.to_vec()),
            select(manifests.to_vec()).prop_map(Value::from),
            ".{0,8}".prop_map(Value::from)
        ]
    };
    let or_odd = |usual: Value| prop_oneof![3 => Just(usual), 1 => odd()];
    let hook = [json!([PRE_DELETE, POST_DELETE]), json!(JOB), json!(1), json!(["hook-failed"])].map(or_odd).prop_map(
        |[events, manifest, weight, policies]| {
            json!({"events": events, "manifest": manifest, "weight": weight, "delete_policies": policies})
        },
    );
    let fields = [json!({"status": "deployed"}), json!(JOB), json!(BASE64.encode(JOB))].map(or_odd);
    (fields, vec(prop_oneof![4 => hook, 1 => odd()], 0..3)).prop_map(|([info, manifest, data], hooks)| {
        json!({"info": info, "manifest": manifest, "hooks": hooks, "chart": {"files": [{"name": "crds/a", "data": data}]}})
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_record_is_rejected_or_survives_an_update(release in release(), place in any::<Index>(), byte in any::<u8>()) {
        let Ok(mut record) = Record::decode(BASE64.encode(release.to_string()).as_bytes()) else { return Ok(()) };
        let hooks = hook::of(&record, &[PRE_DELETE, POST_DELETE], &Kinds::default(), "shop").unwrap_or_default();
        prop_assert!(hooks.iter().all(|hook| hook.object("uid")["metadata"].is_object()));
        prop_assert_eq!(record.crds(), []);

        record.set_status(Status::Uninstalling, jiff::Timestamp::UNIX_EPOCH);
        let again = Record::decode(record.encode().as_bytes()).unwrap();
        prop_assert_eq!((again.manifest(), again.hooks()), (record.manifest(), &release["hooks"]));

        // Damage must not pass for another release.
        let mut bytes = BASE64.decode(record.encode()).unwrap();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(damaged) = Record::decode(BASE64.encode(bytes).as_bytes()) {
            prop_assert_eq!(damaged.encode(), record.encode());
        }
    }
}
