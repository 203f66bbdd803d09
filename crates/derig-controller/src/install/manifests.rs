//! The objects of an install, with no more rights than its rules need.

use std::collections::{BTreeMap, BTreeSet};

use derig_model::names::GroupKind;
use derig_model::names::kinds::Kinds;
use derig_model::rules::DependencyRule;
use derig_model::rules::cleanup::CleanupRule;
use derig_model::rules::restore::RestoreRule;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use k8s_openapi::api::rbac::v1::{
    ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject,
};
use serde_json::{Value, json};

use super::{crds, workload};
use crate::names::{CLEANUP_ROLE, DEFAULT_NAMESPACE, INSTALL, own_metadata};
use crate::rules::enforcement::named_kinds;
use crate::rules::permissions::{self, Permissions};

const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Install {
    pub namespace: String,
    pub image: String,
    pub drain_namespaces: bool,
    /// OpenShift assigns the Pods' user, and rejects one outside the namespace's range.
    pub openshift: bool,
    pub dependency_rules: Vec<DependencyRule>,
    pub restore_rules: Vec<RestoreRule>,
    pub cleanup_rules: Vec<CleanupRule>,
}

impl Install {
    /// The kinds on which the controller needs rights.
    pub fn named_kinds(&self) -> BTreeSet<&GroupKind> {
        let restored = self.restore_rules.iter().map(|rule| &rule.address.kind);
        let cleaned = self.cleanup_rules.iter().flat_map(CleanupRule::named_kinds);
        self.enforced()
            .flat_map(named_kinds)
            .chain(restored)
            .chain(cleaned)
            .collect()
    }

    fn enforced(&self) -> impl Iterator<Item = &DependencyRule> {
        self.dependency_rules.iter().filter(|rule| !rule.order_only)
    }

    /// In the order in which to apply them. `kinds` gives the plurals and scopes of [`Self::named_kinds`].
    pub fn objects(&self, kinds: &Kinds) -> Vec<Value> {
        let mut objects = crds::all();
        // Any other namespace is the user's, and must not be given this one's labels.
        if self.namespace == DEFAULT_NAMESPACE {
            let mut metadata = own_metadata(&self.namespace, None);
            let labels = metadata.labels.get_or_insert_default();
            labels.insert(
                "pod-security.kubernetes.io/enforce".into(),
                "restricted".into(),
            );
            objects.push(json!(Namespace {
                metadata,
                ..Namespace::default()
            }));
        }
        let metadata = own_metadata(INSTALL, Some(&self.namespace));
        objects.push(json!(ServiceAccount {
            metadata,
            ..ServiceAccount::default()
        }));
        objects.extend(self.grant(
            INSTALL,
            None,
            &self.own_permissions() | &self.permissions_for_rules(kinds),
        ));
        objects.extend(self.grant(
            INSTALL,
            Some(&self.namespace),
            permissions::in_own_namespace(),
        ));
        objects.extend(
            self.permissions_for_cleanups()
                .flat_map(|(place, granted)| self.grant(CLEANUP_ROLE, Some(place), granted)),
        );
        objects.extend([
            json!(workload::service(&self.namespace)),
            json!(workload::deployment(
                &self.namespace,
                &self.image,
                self.drain_namespaces,
                (!self.openshift).then_some(workload::USER)
            )),
            json!(workload::disruption_budget(&self.namespace)),
        ]);
        objects
    }

    /// With these values, the Helm chart installs the same objects.
    pub fn helm_values(&self, kinds: &Kinds) -> Value {
        let cleanups = self
            .permissions_for_cleanups()
            .map(|(place, granted)| (place, policy_rules(granted)));
        json!({
            "image": self.image,
            "drainNamespaces": self.drain_namespaces,
            "clusterRules": policy_rules(self.permissions_for_rules(kinds)),
            "cleanupRules": BTreeMap::from_iter(cleanups),
        })
    }

    /// A role and its binding, in one namespace or across the cluster.
    fn grant(&self, name: &str, namespace: Option<&str>, granted: Permissions) -> [Value; 2] {
        let metadata = own_metadata(name, namespace);
        let rules = Some(policy_rules(granted));
        let subjects = Some(vec![Subject {
            kind: "ServiceAccount".into(),
            namespace: Some(self.namespace.clone()),
            name: INSTALL.into(),
            api_group: None,
        }]);
        let role_ref = |kind: &str| RoleRef {
            api_group: RBAC.into(),
            kind: kind.into(),
            name: name.into(),
        };
        match namespace {
            Some(_) => [
                json!(Role {
                    metadata: metadata.clone(),
                    rules
                }),
                json!(RoleBinding {
                    metadata,
                    role_ref: role_ref("Role"),
                    subjects
                }),
            ],
            None => [
                json!(ClusterRole {
                    metadata: metadata.clone(),
                    rules,
                    aggregation_rule: None
                }),
                json!(ClusterRoleBinding {
                    metadata,
                    role_ref: role_ref("ClusterRole"),
                    subjects
                }),
            ],
        }
    }

    fn own_permissions(&self) -> Permissions {
        &permissions::to_run()
            | &self
                .drain_namespaces
                .then(permissions::to_drain)
                .unwrap_or_default()
    }

    fn permissions_for_rules(&self, kinds: &Kinds) -> Permissions {
        let mut all: Permissions = self
            .enforced()
            .flat_map(|rule| permissions::to_enforce(rule, kinds))
            .collect();
        for rule in &self.restore_rules {
            all.extend(
                kinds
                    .get(&rule.address.kind)
                    .into_iter()
                    .flat_map(|kind| permissions::to_restore(rule, kind)),
            );
        }
        all.extend(
            self.cleanup_rules
                .iter()
                .flat_map(|rule| permissions::to_record(rule, kinds)),
        );
        all
    }

    /// By the namespace in which they are needed.
    fn permissions_for_cleanups(&self) -> impl Iterator<Item = (&String, Permissions)> {
        let mut by_place: BTreeMap<&String, Permissions> = BTreeMap::new();
        for (namespace, rule) in self
            .cleanup_rules
            .iter()
            .filter_map(|rule| Some((rule.action.namespace()?, rule)))
        {
            by_place
                .entry(namespace)
                .or_default()
                .extend(permissions::to_clean_up(rule));
        }
        by_place.into_iter()
    }
}

fn policy_rules(permissions: Permissions) -> Vec<PolicyRule> {
    let mut verbs: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for permission in permissions {
        verbs
            .entry((permission.group, permission.resource, permission.name))
            .or_default()
            .push(permission.verb.into());
    }
    let rule =
        |((group, resource, name), verbs): ((String, String, Option<String>), _)| PolicyRule {
            api_groups: Some(vec![group]),
            resources: Some(vec![resource]),
            resource_names: name.map(|name| vec![name]),
            verbs,
            ..PolicyRule::default()
        };
    verbs.into_iter().map(rule).collect()
}
