//! The objects of an install, with no more rights than its rules need.

use std::collections::{BTreeMap, BTreeSet};

use derig_core::cleanup::CleanupRule;
use derig_core::identity::GroupKind;
use derig_core::kinds::Kinds;
use derig_core::restore::RestoreRule;
use derig_core::rules::DependencyRule;
use serde_json::{Value, json};

use super::crds;
use crate::enforcement::named_kinds;
use crate::names::{CLEANUP_ROLE, DEFAULT_NAMESPACE, INSTALL, LABEL, PORT};
use crate::permissions::{self, Permissions};

const RBAC: &str = "rbac.authorization.k8s.io";
/// The usual unprivileged user of minimal images.
const USER: u32 = 65532;

pub struct Install {
    pub namespace: String,
    pub image: String,
    pub drain_namespaces: bool,
    pub dependency_rules: Vec<DependencyRule>,
    pub restore_rules: Vec<RestoreRule>,
    pub cleanup_rules: Vec<CleanupRule>,
}

impl Install {
    /// The kinds on which the controller needs rights.
    pub fn named_kinds(&self) -> BTreeSet<&GroupKind> {
        let restored = self.restore_rules.iter().map(|rule| &rule.address.kind);
        let cleaned = self.cleanup_rules.iter().flat_map(CleanupRule::named_kinds);
        self.enforced().flat_map(named_kinds).chain(restored).chain(cleaned).collect()
    }

    fn enforced(&self) -> impl Iterator<Item = &DependencyRule> {
        self.dependency_rules.iter().filter(|rule| !rule.order_only)
    }

    /// In the order in which to apply them. `kinds` gives the plurals and scopes of [`Self::named_kinds`].
    pub fn objects(&self, kinds: &Kinds) -> Vec<Value> {
        let mut objects = crds::all();
        // Any other namespace is the user's, and must not be given this one's labels.
        if self.namespace == DEFAULT_NAMESPACE {
            let labels = json!({LABEL.0: LABEL.1, "pod-security.kubernetes.io/enforce": "restricted"});
            let metadata = json!({"name": self.namespace, "labels": labels});
            objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        }
        objects.push(self.object("v1", "ServiceAccount", json!({})));
        objects.extend(self.grant(INSTALL, None, &self.own_permissions() | &self.permissions_for_rules(kinds)));
        objects.extend(self.grant(INSTALL, Some(&self.namespace), permissions::at_home()));
        objects.extend(
            self.permissions_for_cleanups().flat_map(|(place, granted)| self.grant(CLEANUP_ROLE, Some(place), granted)),
        );
        let labels = json!({LABEL.0: LABEL.1, "app.kubernetes.io/component": "controller"});
        let service = json!({"selector": labels, "ports": [{"name": "https", "port": PORT, "targetPort": "https"}]});
        let budget = json!({"selector": {"matchLabels": labels}, "maxUnavailable": 1});
        let template = json!({"metadata": {"labels": labels}, "spec": self.pod(&labels)});
        let deployment = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template});
        objects.extend([
            self.object("v1", "Service", json!({"spec": service})),
            self.object("apps/v1", "Deployment", json!({"spec": deployment})),
            self.object("policy/v1", "PodDisruptionBudget", json!({"spec": budget})),
        ]);
        objects
    }

    /// With these values, the Helm chart installs the same objects.
    pub fn helm_values(&self, kinds: &Kinds) -> Value {
        let cleanups = self.permissions_for_cleanups().map(|(place, granted)| (place, policy_rules(granted)));
        json!({
            "image": self.image,
            "drainNamespaces": self.drain_namespaces,
            "clusterRules": policy_rules(self.permissions_for_rules(kinds)),
            "cleanupRules": BTreeMap::from_iter(cleanups),
        })
    }

    /// A role and its binding, in one namespace or across the cluster.
    fn grant(&self, name: &str, namespace: Option<&str>, granted: Permissions) -> [Value; 2] {
        let role = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let binding = json!({
            "roleRef": {"apiGroup": RBAC, "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": INSTALL}],
        });
        let rules = json!({"rules": policy_rules(granted)});
        [(role.to_owned(), rules), (format!("{role}Binding"), binding)].map(|(kind, fields)| {
            let mut object = self.object(&format!("{RBAC}/v1"), &kind, fields);
            object["metadata"]["name"] = json!(name);
            namespace.into_iter().for_each(|namespace| object["metadata"]["namespace"] = json!(namespace));
            object
        })
    }

    fn own_permissions(&self) -> Permissions {
        &permissions::to_run() | &self.drain_namespaces.then(permissions::to_drain).unwrap_or_default()
    }

    fn permissions_for_rules(&self, kinds: &Kinds) -> Permissions {
        let mut all: Permissions = self.enforced().flat_map(|rule| permissions::to_enforce(rule, kinds)).collect();
        for rule in &self.restore_rules {
            all.extend(kinds.get(&rule.address.kind).into_iter().flat_map(|kind| permissions::to_restore(rule, kind)));
        }
        all.extend(self.cleanup_rules.iter().flat_map(|rule| permissions::to_record(rule, kinds)));
        all
    }

    /// By the namespace in which they are needed.
    fn permissions_for_cleanups(&self) -> impl Iterator<Item = (&String, Permissions)> {
        let mut by_place: BTreeMap<&String, Permissions> = BTreeMap::new();
        for (namespace, rule) in self.cleanup_rules.iter().filter_map(|rule| Some((rule.action.namespace()?, rule))) {
            by_place.entry(namespace).or_default().extend(permissions::to_clean_up(rule));
        }
        by_place.into_iter()
    }

    fn object(&self, api_version: &str, kind: &str, mut fields: Value) -> Value {
        (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
        fields["metadata"] = json!({"name": INSTALL, "labels": {LABEL.0: LABEL.1}});
        if !kind.starts_with("Cluster") {
            fields["metadata"]["namespace"] = json!(self.namespace);
        }
        fields
    }

    fn pod(&self, labels: &Value) -> Value {
        let mut args = vec!["controller".to_owned(), format!("--namespace={}", self.namespace)];
        args.push(format!("--listen=0.0.0.0:{PORT}"));
        args.extend(self.drain_namespaces.then(|| "--drain-namespaces".to_owned()));
        let probe = |path| json!({"httpGet": {"scheme": "HTTPS", "port": "https", "path": path}, "timeoutSeconds": 5});
        json!({
            "serviceAccountName": INSTALL,
            "securityContext": {"runAsNonRoot": true, "runAsUser": USER, "seccompProfile": {"type": "RuntimeDefault"}},
            "topologySpreadConstraints": [{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels},
            }],
            "containers": [{
                "name": "controller",
                "image": self.image,
                "args": args,
                "ports": [{"name": "https", "containerPort": PORT}],
                "readinessProbe": probe("/readyz"),
                "livenessProbe": probe("/healthz"),
                "resources": {"requests": {"cpu": "20m", "memory": "64Mi"}},
                "securityContext": {
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": {"drop": ["ALL"]},
                },
            }],
        })
    }
}

fn policy_rules(permissions: Permissions) -> Vec<Value> {
    let mut verbs: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    permissions.into_iter().for_each(|it| verbs.entry((it.group, it.resource, it.name)).or_default().push(it.verb));
    let rule = |((group, resource, name), verbs): ((String, String, Option<String>), _)| {
        let mut rule = json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        name.into_iter().for_each(|name| rule["resourceNames"] = json!([name]));
        rule
    };
    verbs.into_iter().map(rule).collect()
}
