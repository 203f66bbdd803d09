//! The webhook's configuration, and the proof that it is in force.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use derig_core::builtin::{DEPENDENCY_RULE, VALIDATING_WEBHOOKS};
use derig_core::holds::IN_USE;
use derig_core::kinds::{Kind, Kinds};
use derig_core::object::Object;
use derig_core::rules::DependencyRule;
use derig_kube::api::{Api, Request, path};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::enforcement::{marked_kinds, named_kinds};
use crate::names::{DRAIN, INSTALL, LABEL, PORT};
use crate::{Settings, digest};

/// The grace period by which the probe is told from anybody else's dry run.
pub const PROBE_GRACE: u32 = 271_828;
/// The annotation that holds the fingerprint.
pub const FINGERPRINT: &str = "derig.dev/fingerprint";
const PROOF_TIME: Duration = Duration::from_secs(5);

/// Deleting a terminating object changes nothing, and the kubelet must be able to.
const IS_ALIVE: &str = "!has(oldObject.metadata.deletionTimestamp)";
/// The namespace controller has a ServiceAccount of its own, or else none. An operator's DELETECOLLECTION must pass.
const IS_SWEEP: &str = "request.userInfo.username == 'system:serviceaccount:kube-system:namespace-controller' || \
    ((!has(request.name) || request.name == '') && !request.userInfo.username.startsWith('system:serviceaccount:'))";

pub struct Registration {
    pub configuration: Value,
    /// Stands for all of the configuration, and ends each of its paths.
    pub fingerprint: String,
}

impl Registration {
    /// `None` if there is nothing to see. The configuration goes with `home`, the controller's Namespace.
    pub fn of(
        denying: &[&DependencyRule],
        kinds: &Kinds,
        settings: &Settings,
        bundle: &str,
        home: Option<&Object>,
    ) -> Option<Self> {
        let named: BTreeMap<_, _> = (denying.iter().flat_map(|rule| named_kinds(rule)))
            .filter_map(|id| Some((id, (&kinds.get(id)?.versions, &kinds.get(id)?.plural))))
            .collect();
        let entries = |fingerprint: &str| entries(denying, kinds, settings, bundle, fingerprint);
        let fingerprint = format!("{:016x}", digest((named, json!(entries("")).to_string())));
        let webhooks = entries(&fingerprint);
        let owner = |it: &Object| json!({"apiVersion": "v1", "kind": "Namespace", "name": it.name(), "uid": it.uid});
        let configuration = json!({
            "apiVersion": format!("{}/v1", VALIDATING_WEBHOOKS.0),
            "kind": VALIDATING_WEBHOOKS.1,
            "metadata": {
                "name": INSTALL,
                "labels": {LABEL.0: LABEL.1},
                "annotations": {FINGERPRINT: fingerprint},
                "ownerReferences": Vec::from_iter(home.map(owner)),
            },
            "webhooks": webhooks,
        });
        (!webhooks.is_empty()).then_some(Self { configuration, fingerprint })
    }
}

fn entries(
    denying: &[&DependencyRule],
    kinds: &Kinds,
    settings: &Settings,
    bundle: &str,
    fingerprint: &str,
) -> Vec<Value> {
    let not_home = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [settings.namespace]});
    let entry = |name: &str, route: &str, rules: Value, condition: &str| {
        let path = format!("/{route}/{fingerprint}");
        let mut client = match &settings.webhook_url {
            Some(url) => json!({"url": format!("{}{path}", url.to_string().trim_end_matches('/'))}),
            None => json!({"service": {"namespace": settings.namespace, "name": INSTALL, "port": PORT, "path": path}}),
        };
        client["caBundle"] = BASE64_STANDARD.encode(bundle).into();
        json!({
            "name": format!("{name}.derig.dev"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "clientConfig": client,
            "rules": rules,
            "namespaceSelector": {"matchExpressions": [not_home]},
            "matchConditions": [{"name": "applies", "expression": condition}],
        })
    };

    let guarded: BTreeMap<_, Value> = (denying.iter().flat_map(|rule| marked_kinds(rule, kinds)))
        .filter_map(|id| Some((id.clone(), deletions(&id.group, &kinds.get(&id)?.plural))))
        .collect();
    let mut entries = Vec::new();
    if !guarded.is_empty() {
        for (name, operator, policy) in [("in-use", "Exists", "Fail"), ("unused", "DoesNotExist", "Ignore")] {
            let mut entry = entry(name, "use", guarded.values().cloned().collect(), IS_ALIVE);
            entry["objectSelector"] = json!({"matchExpressions": [{"key": IN_USE, "operator": operator}]});
            entry["failurePolicy"] = policy.into();
            entries.push(entry);
        }
        let rules = json!([deletions(DEPENDENCY_RULE.0, "dependencyrules")]);
        entries.push(entry("probe", "probe", rules, "has(request.dryRun) && request.dryRun"));
    }
    if settings.drain_namespaces {
        let mut entry = entry("drain", "drain", json!([deletions("*", "*")]), IS_SWEEP);
        entry["rules"][0]["scope"] = "Namespaced".into();
        entry["namespaceSelector"]["matchLabels"] = json!({DRAIN: "true"});
        entries.push(entry);
    }
    entries
}

fn deletions(group: &str, resource: &str) -> Value {
    json!({"operations": ["DELETE"], "apiGroups": [group], "apiVersions": ["*"], "resources": [resource]})
}

/// What the probe's denial says.
pub fn proof(fingerprint: &str) -> String {
    format!("the configuration {fingerprint} is in force")
}

/// A new configuration takes effect with no signal, so this asks until the webhook answers by the new path.
pub async fn prove(api: &Api, rules: &Kind, rule: &str, fingerprint: &str) -> Result<(), String> {
    let options = json!({"dryRun": ["All"], "gracePeriodSeconds": PROBE_GRACE});
    let (probe, began) = (Request::delete(path(rules, None, Some(rule)), options), Instant::now());
    while began.elapsed() < PROOF_TIME {
        match api.send::<Value>(probe.clone()).await.map_err(|error| error.to_string()) {
            Err(message) if message.ends_with(&proof(fingerprint)) => return Ok(()),
            Err(message) if !message.contains("probe.derig.dev") => return Err(message),
            _ => sleep(Duration::from_millis(50)).await,
        }
    }
    Err("the API server gets no answer from the webhook; check the Service or --webhook-url, and any firewall".into())
}
