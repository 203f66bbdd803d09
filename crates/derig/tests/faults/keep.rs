//! Generated teardowns with `--keep-data`, which must end with every outside resource in place.

use std::fs;

use derig_testbed::faults::Rng;
use derig_testbed::{Operator, Reclaim, Scene};

use crate::stage::STAGE;
use crate::trial::{no_policy, until_done};

const ENTRY: &str = "{apiVersion: derig.dev/v1alpha1, kind: CatalogueEntry, metadata: {name: ours}, spec: {\
    unless: [{path: .spec.policy, equals: Retain}], \
    erases: {finalizers: [$group/cleanup], what: its files, retain: {patch: {spec: {policy: Retain}}}}}}";

/// Makes `ConfigMap owner` the controller of `Bucket part-0`, whose switch it puts back for as long as it can.
fn add_an_owner(scene: &Scene) {
    scene.apply("ConfigMap owner: {}");
    let uid = &scene.get("ConfigMap owner")["metadata"]["uid"];
    let owner =
        format!("{{apiVersion: v1, kind: ConfigMap, name: owner, uid: {uid}, controller: true}}");
    scene
        .admin()
        .patch(
            "Bucket part-0",
            &format!("metadata: {{ownerReferences: [{owner}]}}"),
        )
        .unwrap();
    scene.while_running("Deployment bucket-operator", |client| {
        if client
            .get("ConfigMap owner")?
            .is_some_and(|owner| owner["metadata"]["deletionTimestamp"].is_null())
        {
            client.patch("Bucket part-0", "spec: {policy: Delete}")?;
        }
        Ok(())
    });
}

#[test]
fn seeds() {
    STAGE.play("keep", &[0, 1, 2], |scene, seed| {
        let mut rng = Rng::new(seed, "shape");
        scene.write("entry.yaml", ENTRY);
        scene.apply("Namespace $ns-storage: {}");
        scene.install_csi_driver("$ns-storage");
        let claims: Vec<String> = (0..rng.below(3)).map(|at| format!("data-{at}")).collect();
        for claim in &claims {
            scene.provision("$ns", claim, Reclaim::Delete);
        }
        scene.start_manifest();
        let operator = Operator::new("bucket-operator", "Bucket").confined();
        scene.install(operator.retaining(|bucket| bucket["spec"]["policy"] == "Retain"));
        let buckets: Vec<String> = (0..1 + rng.below(3))
            .map(|at| format!("Bucket part-{at}"))
            .collect();
        for bucket in &buckets {
            scene.apply(&format!("{bucket}: {{spec: {{policy: Delete}}}}"));
        }
        let has_an_owner = rng.chance(50);
        if has_an_owner {
            add_an_owner(scene);
        }
        for claim in &claims {
            scene.apply(&format!("PersistentVolumeClaim {claim}: {{spec: {{storageClassName: $ns-disks, volumeName: $ns-{claim}}}}}"));
        }
        let listed = scene.save_manifest("install.yaml");
        let target = rng.pick(&["namespace $ns", "-f install.yaml"]);
        println!(
            "{}: {target}, {claims:?}, {buckets:?}, owner: {has_an_owner}",
            scene.text("$ns")
        );
        let ledger = scene.outside_resources();
        assert_eq!(ledger.len(), claims.len() + buckets.len());

        let line = format!("delete {target} --keep-data --rules entry.yaml --timeout 2m");
        until_done(scene, seed, &line, no_policy());

        scene.assert_gone(&listed);
        assert_eq!(scene.outside_resources(), ledger);
        for claim in &claims {
            let volume = scene.get(&format!("PersistentVolume $ns-{claim}"));
            assert_eq!(volume["spec"]["persistentVolumeReclaimPolicy"], "Retain");
        }
        let saved = fs::read_dir(scene.path("record/adopt")).unwrap();
        let instructions = saved.filter(|entry| {
            entry
                .as_ref()
                .unwrap()
                .path()
                .extension()
                .unwrap_or_default()
                == "txt"
        });
        assert_eq!(
            instructions.count(),
            ledger.len(),
            "each has its instructions"
        );
    });
}
