//! Claims, their volumes, and the CSI drivers that serve them.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Cluster;
use super::access::Aim;
use super::attribution::{kinship, telling_labels};
use crate::builtin::{CLAIM, CRD, NAMESPACE, POD, SECRET, STATEFUL_SET, STORAGE_CLASS, VOLUME};
use crate::identity::Address;
use crate::object::{Object, items, strings};
use crate::snapshot::Id;

/// Labels that every driver's name has.
const COMMON: &[&str] = &["csi", "driver", "storage"];
const DELETION_SECRET: &str = "volume.kubernetes.io/provisioner-deletion-secret-name";

/// The workloads of each driver.
#[derive(Default)]
pub struct Cache(RefCell<HashMap<String, Vec<Id>>>);

impl Object {
    /// Whether this volume's storage is erased when its claim goes.
    pub(crate) fn is_reclaimed(&self) -> bool {
        self.text("/spec/persistentVolumeReclaimPolicy") == Some("Delete")
    }

    pub(crate) fn is_bound(&self) -> bool {
        self.claim_address().is_some() && !matches!(self.text("/status/phase"), Some("Released" | "Failed"))
    }

    /// A volume whose claim has gone, and whose driver has yet to erase it.
    pub(crate) fn awaits_reclaiming(&self) -> bool {
        self.is(VOLUME) && self.is_reclaimed() && self.text("/status/phase") == Some("Released")
    }

    /// Whether deleting it takes far more than itself: other objects, or stored data.
    pub(crate) fn holds_others(&self) -> bool {
        self.kind().is_any(&[NAMESPACE, CRD, CLAIM, VOLUME])
    }

    /// The claim that this volume is, or was, bound to.
    pub(crate) fn claim_address(&self) -> Option<Address> {
        Some(CLAIM.at(self.text("/spec/claimRef/namespace"), self.text("/spec/claimRef/name")?))
    }

    /// The name of this volume's driver.
    pub(crate) fn driver(&self) -> Option<&str> {
        let provisioner = self.annotations.get("pv.kubernetes.io/provisioned-by").map(String::as_str);
        self.text("/spec/csi/driver").or(provisioner)
    }

    /// The driver's name among a workload's arguments, environment or host paths.
    pub(crate) fn mentions_driver(&self, driver: &str) -> bool {
        let arguments = self.containers().flat_map(|it| strings(&it["args"]).chain(strings(&it["command"])));
        let environment = self.containers().flat_map(|it| items(&it["env"])).filter_map(|it| it["value"].as_str());
        let paths = items(&self.pod_spec()["volumes"]).iter().filter_map(|it| it["hostPath"]["path"].as_str());
        arguments.chain(environment).chain(paths).any(|text| text.split(['/', '=', ' ']).any(|word| word == driver))
    }
}

impl Cluster<'_> {
    pub fn volume_of(&self, claim: Id) -> Option<Id> {
        let claim = self.object(claim);
        let volume = self.snapshot.find(VOLUME, None, claim.text("/spec/volumeName")?)?;
        self.object(volume).claim_address().is_none_or(|bound| bound == claim.address).then_some(volume)
    }

    /// The scheduled Pods that mount the claim, each of which keeps it from going.
    pub fn pods_using(&self, claim: Id) -> Vec<Id> {
        let users = self.claim_users.get_or_init(|| {
            let mut users: HashMap<Address, Vec<Id>> = HashMap::new();
            for id in self.snapshot.of_kind(&POD.id()).filter(|&id| self.object(id).text("/spec/nodeName").is_some()) {
                let pod = self.object(id);
                for (_, name) in pod.mounts().into_iter().filter(|(kind, _)| *kind == CLAIM) {
                    users.entry(CLAIM.at(pod.namespace(), name)).or_default().push(id);
                }
            }
            users
        });
        self.sorted(users.get(&self.object(claim).address).into_iter().flatten().copied())
    }

    /// The claims that a StatefulSet has made from its templates. By default it does not own them.
    pub fn templated_claims(&self, workload: Id) -> Vec<Id> {
        let set = self.object(workload);
        let Some(namespace) = set.namespace().filter(|_| set.is(STATEFUL_SET)) else { return Vec::new() };
        let templates =
            items(set.field("/spec/volumeClaimTemplates")).iter().filter_map(|it| it["metadata"]["name"].as_str());
        let stems: Vec<String> = templates.map(|template| format!("{template}-{}", set.name())).collect();
        let is_made = |id: &Id| {
            self.object(*id)
                .name()
                .rsplit_once('-')
                .is_some_and(|(stem, ordinal)| stems.iter().any(|it| it == stem) && ordinal.parse::<u32>().is_ok())
        };
        self.snapshot.of_kind_in(&CLAIM.id(), namespace).iter().copied().filter(is_made).collect()
    }

    /// The workloads that provision, attach and mount the volume.
    pub fn drivers_of(&self, volume: Id) -> Vec<Id> {
        let volume = self.object(volume);
        let Some(driver) = volume.driver() else { return Vec::new() };
        self.drivers
            .0
            .borrow_mut()
            .entry(driver.to_owned())
            .or_insert_with(|| self.find_drivers(volume, driver))
            .clone()
    }

    fn find_drivers(&self, volume: &Object, driver: &str) -> Vec<Id> {
        let mut labels = telling_labels(&driver.replace('/', "."));
        labels.retain(|label| !COMMON.contains(&label.as_str()));
        let is_provisioner = |id: &Id| self.aim(*id, volume, "") == Some(Aim::Resource);
        let provisioners: Vec<(Id, usize)> = self
            .servers
            .iter()
            .copied()
            .filter(is_provisioner)
            .map(|id| (id, kinship(self.object(id), &labels)))
            .collect();
        let closest = provisioners.iter().map(|(_, kinship)| *kinship).max().unwrap_or_default().max(1);
        let by_name = provisioners.iter().filter(|(_, kinship)| *kinship == closest).map(|(id, _)| *id);
        let by_mention = self.servers.iter().copied().filter(|&id| self.object(id).mentions_driver(driver));
        self.sorted(by_name.chain(by_mention))
    }

    pub fn class_of(&self, volume: Id) -> Option<Id> {
        self.snapshot.find(STORAGE_CLASS, None, self.object(volume).text("/spec/storageClassName")?)
    }

    /// The Secrets that a driver reads to detach and erase the volume, named by it or by its class.
    pub fn secrets_of(&self, volume: Id) -> Vec<Id> {
        let object = self.object(volume);
        let find = |namespace: Option<&str>, name: Option<&str>| self.snapshot.find(SECRET, namespace, name?);
        let references =
            object.field("/spec/csi").as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("SecretRef"));
        let own = references.map(|(_, it)| find(it["namespace"].as_str(), it["name"].as_str()));
        let annotation = |key: &str| object.annotations.get(key).map(String::as_str);
        let annotated = find(annotation(&format!("{DELETION_SECRET}space")), annotation(DELETION_SECRET));
        let parameters = self.class_of(volume).and_then(|class| self.object(class).field("/parameters").as_object());
        let of_class = parameters.into_iter().flat_map(|parameters| {
            let names = parameters.iter().filter(|(key, _)| key.ends_with("-secret-name"));
            names.map(move |(key, name)| find(parameters.get(&format!("{key}space"))?.as_str(), name.as_str()))
        });
        self.sorted(own.chain([annotated]).chain(of_class).flatten())
    }
}
