//! The webhook's configuration, and the proof that it is in force.

use std::collections::BTreeMap;
use std::time::Duration;

use derig_cluster::api::{Api, Request, path};
use derig_model::names::builtin::DEPENDENCY_RULE;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::Object;
use derig_model::rules::DependencyRule;
use derig_model::rules::holds::IN_USE;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, RuleWithOperations, ServiceReference, ValidatingWebhook,
    ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    LabelSelector, LabelSelectorRequirement, OwnerReference,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::names::{DRAIN, FINGERPRINT, INSTALL, PORT, own_metadata};
use crate::rules::enforcement::{marked_kinds, named_kinds};
use crate::runtime::{Settings, digest};

/// The grace period by which the probe is told from anybody else's dry run.
pub const PROBE_GRACE: u32 = 271_828;
/// Without it AKS adds to each webhook's namespace selector, and the two controllers undo each other.
const AKS_OPT_OUT: (&str, &str) = ("admissions.enforcer/disabled", "true");
const PROOF_TIME: Duration = Duration::from_secs(5);

/// Deleting a terminating object changes nothing, and the kubelet must be able to.
const IS_ALIVE: &str = "!has(oldObject.metadata.deletionTimestamp)";
/// The namespace controller has a ServiceAccount of its own, or else none. An operator's DELETECOLLECTION must pass.
const IS_NAMESPACE_CONTROLLER: &str = "request.userInfo.username == 'system:serviceaccount:kube-system:namespace-controller' || \
    ((!has(request.name) || request.name == '') && !request.userInfo.username.startsWith('system:serviceaccount:'))";

pub struct Registration {
    pub configuration: ValidatingWebhookConfiguration,
    /// A hash of the whole configuration. Each webhook's path ends with it.
    pub fingerprint: String,
}

impl Registration {
    /// `None` if no webhook is needed. The controller's Namespace owns the configuration, so that
    /// the two are deleted together.
    pub fn of(
        denying: &[&DependencyRule],
        kinds: &Kinds,
        settings: &Settings,
        bundle: &str,
        own_namespace: Option<&Object>,
    ) -> Option<Self> {
        let named: BTreeMap<_, _> = (denying.iter().flat_map(|rule| named_kinds(rule)))
            .filter_map(|id| Some((id, (&kinds.get(id)?.versions, &kinds.get(id)?.plural))))
            .collect();
        let entries = |fingerprint: &str| entries(denying, kinds, settings, bundle, fingerprint);
        let fingerprint = format!("{:016x}", digest((named, json!(entries("")).to_string())));
        let webhooks = entries(&fingerprint);
        if webhooks.is_empty() {
            return None;
        }
        let owner = |namespace: &Object| OwnerReference {
            api_version: "v1".into(),
            kind: "Namespace".into(),
            name: namespace.name().into(),
            uid: namespace.uid.clone(),
            ..OwnerReference::default()
        };
        let mut metadata = own_metadata(INSTALL, None);
        let annotations = [(FINGERPRINT, fingerprint.as_str()), AKS_OPT_OUT];
        metadata.annotations = Some(
            annotations
                .map(|(key, value)| (key.into(), value.into()))
                .into(),
        );
        metadata.owner_references = Some(Vec::from_iter(own_namespace.map(owner)));
        Some(Self {
            configuration: ValidatingWebhookConfiguration {
                metadata,
                webhooks: Some(webhooks),
            },
            fingerprint,
        })
    }
}

fn entries(
    denying: &[&DependencyRule],
    kinds: &Kinds,
    settings: &Settings,
    bundle: &str,
    fingerprint: &str,
) -> Vec<ValidatingWebhook> {
    let entry = |name: &str, route: &str, rules: Vec<RuleWithOperations>, condition: &str| {
        ValidatingWebhook {
            name: format!("{name}.derig.dev"),
            admission_review_versions: vec!["v1".into()],
            side_effects: "None".into(),
            failure_policy: Some("Ignore".into()),
            client_config: client_config(settings, bundle, format!("/{route}/{fingerprint}")),
            rules: Some(rules),
            namespace_selector: Some(selector(
                "kubernetes.io/metadata.name",
                "NotIn",
                Some(&settings.namespace),
            )),
            match_conditions: Some(vec![MatchCondition {
                name: "applies".into(),
                expression: condition.into(),
            }]),
            ..ValidatingWebhook::default()
        }
    };

    let guarded: BTreeMap<_, RuleWithOperations> =
        (denying.iter().flat_map(|rule| marked_kinds(rule, kinds)))
            .filter_map(|id| Some((id.clone(), deletions(&id.group, &kinds.get(&id)?.plural))))
            .collect();
    let mut entries = Vec::new();
    if !guarded.is_empty() {
        for (name, operator, policy) in [
            ("in-use", "Exists", "Fail"),
            ("unused", "DoesNotExist", "Ignore"),
        ] {
            entries.push(ValidatingWebhook {
                object_selector: Some(selector(IN_USE, operator, None)),
                failure_policy: Some(policy.into()),
                ..entry(name, "use", guarded.values().cloned().collect(), IS_ALIVE)
            });
        }
        let rules = vec![deletions(DEPENDENCY_RULE.0, "dependencyrules")];
        entries.push(entry(
            "probe",
            "probe",
            rules,
            "has(request.dryRun) && request.dryRun",
        ));
    }
    if settings.drain_namespaces {
        let namespaced = RuleWithOperations {
            scope: Some("Namespaced".into()),
            ..deletions("*", "*")
        };
        let mut entry = entry("drain", "drain", vec![namespaced], IS_NAMESPACE_CONTROLLER);
        entry
            .namespace_selector
            .get_or_insert_default()
            .match_labels = Some([(DRAIN.into(), "true".into())].into());
        entries.push(entry);
    }
    entries
}

fn client_config(settings: &Settings, bundle: &str, path: String) -> WebhookClientConfig {
    let url = settings
        .webhook_url
        .as_ref()
        .map(|url| format!("{}{path}", url.to_string().trim_end_matches('/')));
    let service = url.is_none().then(|| ServiceReference {
        namespace: settings.namespace.clone(),
        name: INSTALL.into(),
        port: Some(PORT.into()),
        path: Some(path),
    });
    WebhookClientConfig {
        ca_bundle: Some(ByteString(bundle.into())),
        service,
        url,
    }
}

fn selector(key: &str, operator: &str, value: Option<&str>) -> LabelSelector {
    let values = value.map(|value| vec![value.to_owned()]);
    let requirement = LabelSelectorRequirement {
        key: key.into(),
        operator: operator.into(),
        values,
    };
    LabelSelector {
        match_expressions: Some(vec![requirement]),
        match_labels: None,
    }
}

fn deletions(group: &str, resource: &str) -> RuleWithOperations {
    RuleWithOperations {
        operations: Some(vec!["DELETE".into()]),
        api_groups: Some(vec![group.into()]),
        api_versions: Some(vec!["*".into()]),
        resources: Some(vec![resource.into()]),
        scope: None,
    }
}

/// What the probe's denial says.
pub fn proof(fingerprint: &str) -> String {
    format!("the configuration {fingerprint} is in force")
}

/// A new configuration takes effect with no signal, so this asks until the webhook answers by the new path.
pub async fn prove(api: &Api, rules: &Kind, rule: &str, fingerprint: &str) -> Result<(), String> {
    let options = json!({"dryRun": ["All"], "gracePeriodSeconds": PROBE_GRACE});
    let probe = Request::delete(path(rules, None, Some(rule)), options);
    let began = Instant::now();
    while began.elapsed() < PROOF_TIME {
        match api
            .send::<Value>(probe.clone())
            .await
            .map_err(|error| error.to_string())
        {
            Err(message) if message.ends_with(&proof(fingerprint)) => return Ok(()),
            Err(message) if !message.contains("probe.derig.dev") => return Err(message),
            _ => sleep(Duration::from_millis(50)).await,
        }
    }
    Err("the API server gets no answer from the webhook; check the Service or --webhook-url, and any firewall".into())
}
