//! The scenarios' CleanupRules, and what they all need of the stage.

use base64::prelude::{BASE64_STANDARD, Engine};
use derig_testbed::{Broker, Scene};
use serde_json::Value;

use super::Action;
use crate::rule_support::of_kind;
use crate::stage::GROUP;

pub const DEFINITIONS: &str = "{CRD Instance: {spec: {group: faults.test}}, CRD Binding: {spec: {group: faults.test}}, \
    CRD Plan: {spec: {group: faults.test}}}";

/// `CleanupRule $ns-instance` or `$ns-binding`. Its Secrets and Jobs are in `base`, where the controller has its Role.
pub fn rule(kind: &str, action: Action, url: &str, deadline: &str) -> Value {
    let action = match action {
        Action::Broker => {
            format!("serviceBroker: {{url: '{url}', secret: {{namespace: base, name: login}}}}")
        }
        Action::Http => format!(
            "http: {{secret: {{namespace: base, name: headers}}, url: '{url}/v2/service_instances/{{instance_id}}\
             ?service_id={{service_id}}&plan_id={{plan_id}}&accepts_incomplete=true'}}"
        ),
        Action::Job => "job: {namespace: base, template: {spec: {template: {spec: \
            {containers: [{name: main, image: images.invalid/deprovision}]}}}}}"
            .to_owned(),
    };
    let binding = if kind == "Binding" {
        "binding_id: {path: .metadata.name},"
    } else {
        ""
    };
    let spec = format!(
        "for: {{group: {GROUP}, kind: {kind}, namespace: $ns, selector: {{matchLabels: {{managed: 'yes'}}}}}}, \
         lookups: {{plan: {{group: {GROUP}, kind: Plan, namespace: $ns, nameFrom: .spec.plan}}}}, \
         values: {{{binding} instance_id: {{path: .spec.id}}, service_id: {{of: plan, path: .spec.service}}, \
         plan_id: {{of: plan, path: .spec.id}}}}, deadline: {deadline}, {action}"
    );
    of_kind("CleanupRule", &kind.to_lowercase(), &spec)
}

/// Makes the kinds and Secrets, and gives one rule of each sort for the controller's RBAC.
pub fn prepare(base: &Scene) -> String {
    let password = Broker::PASSWORD;
    let login = BASE64_STANDARD.encode(format!("admin:{password}"));
    base.apply(DEFINITIONS);
    base.apply(&format!(
        "
        Secret login: {{stringData: {{username: admin, password: {password}}}}}
        Secret headers: {{stringData: {{Authorization: Basic {login}, X-Broker-API-Version: '2.17'}}}}
        "
    ));
    let sorts = [
        ("Binding", Action::Broker),
        ("Instance", Action::Http),
        ("Instance", Action::Job),
    ];
    let sample = |(at, (kind, action))| {
        let mut rule = rule(kind, action, "http://127.0.0.1", "0s");
        rule["metadata"]["name"] = format!("cleanup-sample-{at}").into();
        format!("\n{rule}")
    };
    sorts.into_iter().enumerate().map(sample).collect()
}
