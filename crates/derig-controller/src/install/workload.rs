//! The controller's Deployment, with its Service and disruption budget.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, ContainerPort, HTTPGetAction, PodSecurityContext, PodSpec,
    PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile, SecurityContext, Service,
    ServicePort, ServiceSpec, TopologySpreadConstraint,
};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::names::{INSTALL, LABEL, PORT, own_metadata};

/// The usual unprivileged user of minimal images.
pub const USER: i64 = 65532;
const PORT_NAME: &str = "https";

pub fn service(namespace: &str) -> Service {
    let port = ServicePort {
        name: Some(PORT_NAME.into()),
        port: PORT.into(),
        target_port: Some(IntOrString::String(PORT_NAME.into())),
        ..ServicePort::default()
    };
    let spec = ServiceSpec {
        selector: Some(pod_labels()),
        ports: Some(vec![port]),
        ..ServiceSpec::default()
    };
    Service {
        metadata: own_metadata(INSTALL, Some(namespace)),
        spec: Some(spec),
        status: None,
    }
}

pub fn disruption_budget(namespace: &str) -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        selector: Some(pod_selector()),
        max_unavailable: Some(IntOrString::Int(1)),
        ..PodDisruptionBudgetSpec::default()
    };
    PodDisruptionBudget {
        metadata: own_metadata(INSTALL, Some(namespace)),
        spec: Some(spec),
        status: None,
    }
}

pub fn deployment(
    namespace: &str,
    image: &str,
    drains_namespaces: bool,
    user: Option<i64>,
) -> Deployment {
    let template = PodTemplateSpec {
        metadata: Some(ObjectMeta {
            labels: Some(pod_labels()),
            ..ObjectMeta::default()
        }),
        spec: Some(pod(container(namespace, image, drains_namespaces), user)),
    };
    let spec = DeploymentSpec {
        replicas: Some(2),
        selector: pod_selector(),
        template,
        ..DeploymentSpec::default()
    };
    Deployment {
        metadata: own_metadata(INSTALL, Some(namespace)),
        spec: Some(spec),
        status: None,
    }
}

fn pod_labels() -> BTreeMap<String, String> {
    [LABEL, ("app.kubernetes.io/component", "controller")]
        .map(|(key, value)| (key.into(), value.into()))
        .into()
}

fn pod_selector() -> LabelSelector {
    LabelSelector {
        match_labels: Some(pod_labels()),
        match_expressions: None,
    }
}

fn pod(container: Container, user: Option<i64>) -> PodSpec {
    let security = PodSecurityContext {
        run_as_non_root: Some(true),
        run_as_user: user,
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        ..PodSecurityContext::default()
    };
    let spread = TopologySpreadConstraint {
        max_skew: 1,
        topology_key: "kubernetes.io/hostname".into(),
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(pod_selector()),
        ..TopologySpreadConstraint::default()
    };
    PodSpec {
        service_account_name: Some(INSTALL.into()),
        security_context: Some(security),
        topology_spread_constraints: Some(vec![spread]),
        containers: vec![container],
        ..PodSpec::default()
    }
}

fn container(namespace: &str, image: &str, drains_namespaces: bool) -> Container {
    let mut args = vec![
        "controller".to_owned(),
        format!("--namespace={namespace}"),
        format!("--listen=0.0.0.0:{PORT}"),
    ];
    args.extend(drains_namespaces.then(|| "--drain-namespaces".to_owned()));
    let port = ContainerPort {
        name: Some(PORT_NAME.into()),
        container_port: PORT.into(),
        ..ContainerPort::default()
    };
    let requests = [("cpu", "20m"), ("memory", "64Mi")]
        .map(|(name, amount)| (name.into(), Quantity(amount.into())));
    let security = SecurityContext {
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities {
            drop: Some(vec!["ALL".into()]),
            add: None,
        }),
        ..SecurityContext::default()
    };
    Container {
        name: "controller".into(),
        image: Some(image.into()),
        args: Some(args),
        ports: Some(vec![port]),
        readiness_probe: Some(probe("/readyz")),
        liveness_probe: Some(probe("/healthz")),
        resources: Some(ResourceRequirements {
            requests: Some(requests.into()),
            ..ResourceRequirements::default()
        }),
        security_context: Some(security),
        ..Container::default()
    }
}

fn probe(path: &str) -> Probe {
    let request = HTTPGetAction {
        scheme: Some("HTTPS".into()),
        port: IntOrString::String(PORT_NAME.into()),
        path: Some(path.into()),
        ..HTTPGetAction::default()
    };
    Probe {
        http_get: Some(request),
        timeout_seconds: Some(5),
        ..Probe::default()
    }
}
