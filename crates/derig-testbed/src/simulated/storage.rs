//! A CSI driver, whose disks are entries in the ledger.

use serde_json::Value;

use crate::cluster::mirror::Mirror;
use crate::cluster::object::Object;
use crate::{Operator, Scene};

/// What becomes of a volume when its claim is deleted.
#[derive(Clone, Copy, Debug)]
pub enum Reclaim {
    /// The driver destroys it.
    Delete,
    /// It stays.
    Retain,
}

impl Scene {
    /// Installs the driver `disks.$group` as `Deployment disk-driver` in a namespace, with `StorageClass $ns-disks`.
    #[track_caller]
    pub fn install_csi_driver(&self, namespace: &str) {
        self.apply(
            "
            CSIDriver disks.$group: {spec: {attachRequired: false}}
            StorageClass $ns-disks: {provisioner: disks.$group}
            ",
        );
        let containers = "containers: [\
            {name: driver, image: 'images.invalid/disk-driver:1', args: [--drivername=disks.$group]}, \
            {name: csi-provisioner, image: 'images.invalid/sig-storage/csi-provisioner:5'}]";
        let driver = Operator::new("disk-driver", "PersistentVolume")
            .running_in(namespace)
            .finalizer("external-provisioner.volume.kubernetes.io/finalizer")
            .managing("PersistentVolume")
            .pod(containers);
        self.install(driver);
        let volumes = Mirror::of(self.admin.api.clone(), "/api/v1/persistentvolumes".into());
        self.while_running(
            &format!("Deployment {namespace}/disk-driver"),
            move |client| {
                let is_due = |volume: &Value| {
                    volume.name().starts_with(&client.names.namespace)
                        && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
                        && volume["status"]["phase"] == "Released"
                        && !volume.is_terminating()
                };
                // The mirror only says where to look, since it may not show a new reclaim policy yet.
                for volume in volumes.objects().iter().filter(|volume| is_due(volume)) {
                    let name = format!("PersistentVolume {}", volume.name());
                    if client.get(&name)?.is_some_and(|latest| is_due(&latest)) {
                        client.delete(&name)?;
                    }
                }
                Ok(())
            },
        );
    }

    /// Makes the claim `name` in a namespace, bound to the driver's `PersistentVolume $ns-NAME`.
    #[track_caller]
    pub fn provision(&self, namespace: &str, name: &str, reclaim: Reclaim) {
        self.provision_all(namespace, &[name], reclaim);
    }

    /// The same for many claims, which are bound side by side.
    #[track_caller]
    pub fn provision_all(&self, namespace: &str, names: &[impl AsRef<str>], reclaim: Reclaim) {
        let names = || names.iter().map(AsRef::as_ref);
        let objects = names().map(|name| {
            format!(
                "
            PersistentVolume $ns-{name}:
              annotations: {{pv.kubernetes.io/provisioned-by: disks.$group}}
              spec:
                accessModes: [ReadWriteOnce]
                capacity: {{storage: 1Gi}}
                csi: {{driver: disks.$group, volumeHandle: disk-of-{name}}}
                persistentVolumeReclaimPolicy: {reclaim:?}
                storageClassName: $ns-disks
            PersistentVolumeClaim {namespace}/{name}: {{spec: {{storageClassName: $ns-disks, volumeName: $ns-{name}}}}}
            "
            )
        });
        self.apply(&objects.collect::<String>());
        for claim in names().map(|name| format!("PersistentVolumeClaim {namespace}/{name}")) {
            self.wait_until(&format!("{claim} is bound"), || {
                Ok(self.get(&claim)["status"]["phase"] == "Bound")
            });
        }
    }
}
