//! Workloads: what their Pods run as and mount, and the Services in front of them.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Cluster;
use super::access::Grant;
use crate::builtin::{ACCOUNT, Builtin, CLAIM, CONFIG_MAP, CRON_JOB, JOB, POD, SECRET, SERVICE, WORKLOADS};
use crate::identity::GroupKind;
use crate::object::{Object, items};
use crate::snapshot::{Id, Snapshot};

impl Object {
    pub(crate) fn is_workload(&self) -> bool {
        self.kind().is_any(WORKLOADS)
    }

    /// A workload that no other workload owns.
    pub(crate) fn is_top_workload(&self) -> bool {
        self.is_workload() && self.owners.iter().all(|it| !GroupKind::of(&it.api_version, &it.kind).is_any(WORKLOADS))
    }

    /// The JSON Pointer of its Pod template, which for a Pod is the object itself.
    pub(crate) fn template_path(&self) -> &'static str {
        match self.kind() {
            kind if *kind == POD => "",
            kind if *kind == CRON_JOB => "/spec/jobTemplate/spec/template",
            _ => "/spec/template",
        }
    }

    pub(crate) fn pod_spec(&self) -> &Value {
        &self.field(self.template_path())["spec"]
    }

    pub(crate) fn pod_labels(&self) -> BTreeMap<&str, &str> {
        if self.is(POD) {
            return self.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        }
        pairs(&self.field(self.template_path())["metadata"]["labels"]).collect()
    }

    pub(crate) fn account(&self) -> &str {
        self.pod_spec()["serviceAccountName"].as_str().filter(|name| !name.is_empty()).unwrap_or("default")
    }

    pub(crate) fn containers(&self) -> impl Iterator<Item = &Value> {
        items(&self.pod_spec()["containers"]).iter().chain(items(&self.pod_spec()["initContainers"]))
    }

    /// A Job or Pod that has run to its end.
    pub(crate) fn has_finished(&self) -> bool {
        let ended = |it: &Value| it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed");
        matches!(self.text("/status/phase"), Some("Succeeded" | "Failed"))
            || items(self.field("/status/conditions")).iter().any(ended)
    }

    /// The Secrets, ConfigMaps and claims that its Pods mount or read into their environment.
    pub(crate) fn mounts(&self) -> Vec<(Builtin, &str)> {
        let spec = self.pod_spec();
        let volumes = items(&spec["volumes"]);
        let sources = (volumes.iter())
            .chain(volumes.iter().flat_map(|volume| items(&volume["projected"]["sources"])))
            .chain(self.containers().flat_map(|container| items(&container["envFrom"])))
            .chain(self.containers().flat_map(|container| items(&container["env"])).map(|env| &env["valueFrom"]));
        let fields = [
            (SECRET, "/secret/secretName"),
            (SECRET, "/secret/name"),
            (SECRET, "/secretRef/name"),
            (SECRET, "/secretKeyRef/name"),
            (CONFIG_MAP, "/configMap/name"),
            (CONFIG_MAP, "/configMapRef/name"),
            (CONFIG_MAP, "/configMapKeyRef/name"),
            (CLAIM, "/persistentVolumeClaim/claimName"),
        ];
        let mounted = sources
            .flat_map(|source| fields.iter().filter_map(|(kind, at)| Some((*kind, source.pointer(at)?.as_str()?))));
        let pulled = items(&spec["imagePullSecrets"]).iter().filter_map(|it| Some((SECRET, it["name"].as_str()?)));
        mounted.chain(pulled).collect()
    }
}

fn pairs(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    map.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// The top workloads that keep running.
pub(super) fn servers(snapshot: &Snapshot) -> Vec<Id> {
    let serves = |it: &Object| {
        it.is_top_workload() && it.body.is_some() && !it.is(JOB) && !it.is(CRON_JOB) && !it.has_finished()
    };
    snapshot.of_kinds(WORKLOADS).filter(|&id| serves(&snapshot[id])).collect()
}

/// Which Services select which top workloads.
pub(super) struct Services {
    fronts: HashMap<Id, Vec<Id>>,
    backends: HashMap<Id, Vec<Id>>,
}

impl Services {
    pub fn new(snapshot: &Snapshot) -> Self {
        let mut by_label: HashMap<_, Vec<Id>> = HashMap::new();
        for id in snapshot.of_kinds(WORKLOADS).filter(|&id| snapshot[id].is_top_workload()) {
            for pair in snapshot[id].pod_labels() {
                by_label.entry((snapshot[id].namespace(), pair)).or_default().push(id);
            }
        }
        let mut services = Self { fronts: HashMap::new(), backends: HashMap::new() };
        for service in snapshot.of_kinds(&[SERVICE]) {
            let selector: Vec<_> = pairs(snapshot[service].field("/spec/selector")).collect();
            let holders =
                |pair: &_| by_label.get(&(snapshot[service].namespace(), *pair)).map_or(&[][..], Vec::as_slice);
            for &workload in selector.iter().map(holders).min_by_key(|ids| ids.len()).unwrap_or_default() {
                let labels = snapshot[workload].pod_labels();
                if selector.iter().all(|(key, value)| labels.get(key) == Some(value)) {
                    services.fronts.entry(workload).or_default().push(service);
                    services.backends.entry(service).or_default().push(workload);
                }
            }
        }
        services
    }
}

impl Cluster<'_> {
    pub fn services_of(&self, workload: Id) -> &[Id] {
        self.services.fronts.get(&workload).map_or(&[], Vec::as_slice)
    }

    pub fn backends_of(&self, service: Id) -> &[Id] {
        self.services.backends.get(&service).map_or(&[], Vec::as_slice)
    }

    pub fn account_of(&self, workload: Id) -> Option<Id> {
        let workload = self.object(workload);
        self.snapshot.find(ACCOUNT, workload.namespace(), workload.account())
    }

    pub fn grants_of(&self, workload: Id) -> Vec<Grant> {
        let workload = self.object(workload);
        self.access.of_account(workload.namespace().unwrap_or_default(), workload.account())
    }

    /// The Deployment of a Pod, and so on; the workload itself if nothing runs it.
    pub fn top_of(&self, workload: Id) -> Id {
        let above = super::reach([workload], |id| self.owners(id).find(|&owner| self.object(owner).is_workload()));
        above.last().copied().unwrap_or(workload)
    }
}
