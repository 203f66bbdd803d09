//! What every replica answers over HTTPS: admission, health and metrics.

pub mod registration;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use derig_cluster::api::Api;
use derig_cluster::api::discovery::discover;
use derig_cluster::enforce::guard::{DeletionCheck, READING_TIME};
use derig_cluster::enforce::index::Index;
use derig_cluster::enforce::live;
use derig_cluster::enforce::reading::Reader;
use derig_model::names::GroupKind;
use derig_model::names::builtin::NAMESPACE;
use derig_model::names::kinds::Kinds;
use derig_model::objects::snapshot::Detail;
use derig_model::objects::{Object, Wire};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use kube::core::{DynamicObject, PartialObjectMeta, Status};
use tokio::sync::Mutex;
use tokio::time::Instant;

use self::registration::{PROBE_GRACE, proof};
use crate::names::DRAIN;
use crate::rules::enforcement::{is_draining, rules_now};
use crate::runtime::metrics::Metrics;

/// Over twice the greatest object that an API server takes.
const BODY_LIMIT: usize = 8 << 20;
const CONCURRENCY: usize = 64;
const DISCOVERY_LIFETIME: Duration = Duration::from_secs(60);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Webhook {
    api: Api,
    own_namespace: String,
    metrics: Arc<Metrics>,
    index: Arc<Index>,
    /// Discovery, with the fingerprint of the registration for which it was made, and when.
    kinds: Mutex<Option<(Arc<Kinds>, String, Instant)>>,
}

/// Of the object only the metadata is read, so that no Secret's data is kept.
type Deletion = AdmissionRequest<PartialObjectMeta<DynamicObject>>;
type Failure = (StatusCode, String);
/// An error leaves the verdict to the entry's failure policy.
type Answer = Result<Json<AdmissionReview<DynamicObject>>, Failure>;

pub fn routes(api: &Api, own_namespace: &str, metrics: Arc<Metrics>, index: Arc<Index>) -> Router {
    // The reconcilers' deletions wait for these answers, so the two must not share a bound on requests.
    let webhook = Webhook {
        api: api.with_own_limit(CONCURRENCY),
        own_namespace: own_namespace.to_owned(),
        metrics,
        index,
        kinds: Mutex::default(),
    };
    let metrics = async |State(webhook): State<Arc<Webhook>>| {
        webhook.metrics.set_indexed(webhook.index.counts());
        ([(CONTENT_TYPE, OPEN_METRICS)], webhook.metrics.text())
    };
    Router::new()
        .route("/use/{fingerprint}", post(judge_use))
        .route("/drain/{fingerprint}", post(judge_drain))
        .route("/probe/{fingerprint}", post(judge_probe))
        .route("/healthz", get("ok\n"))
        .route("/metrics", get(metrics))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .with_state(Arc::new(webhook))
}

/// The error is fixed text, since serde's own message could quote a Secret.
fn read_deletion(body: &[u8]) -> Result<Deletion, Failure> {
    let review = serde_json::from_slice::<AdmissionReview<_>>(body).map_err(|_| malformed())?;
    let deletion: Deletion = review.try_into().map_err(|_| malformed())?;
    if deletion.old_object.is_some() {
        Ok(deletion)
    } else {
        Err(malformed())
    }
}

/// Its name is only in `oldObject`: a DELETECOLLECTION leaves the request's own name empty.
fn deleted_object(deletion: &Deletion) -> Result<Object, Failure> {
    let wire: Wire = serde_json::to_value(&deletion.old_object)
        .and_then(serde_json::from_value)
        .map_err(|_| malformed())?;
    Ok(wire.into_object(
        GroupKind::new(&deletion.kind.group, &deletion.kind.kind),
        "".into(),
        false,
    ))
}

fn malformed() -> Failure {
    (
        StatusCode::BAD_REQUEST,
        "expected the AdmissionReview of a DELETE".to_owned(),
    )
}

impl Webhook {
    /// The fingerprint changes with the kinds that rules name, so a replica learns of them without a watch.
    async fn kinds(&self, fingerprint: String) -> Result<Arc<Kinds>, String> {
        let mut known = self.kinds.lock().await;
        match &*known {
            Some((kinds, made_for, at))
                if *made_for == fingerprint && at.elapsed() < DISCOVERY_LIFETIME =>
            {
                Ok(kinds.clone())
            }
            _ => {
                let kinds = Arc::new(
                    discover(&self.api)
                        .await
                        .map_err(|error| error.to_string())?,
                );
                *known = Some((kinds.clone(), fingerprint, Instant::now()));
                Ok(kinds)
            }
        }
    }
}

async fn judge_use(
    State(webhook): State<Arc<Webhook>>,
    Path(fingerprint): Path<String>,
    body: Bytes,
) -> Answer {
    let deletion = read_deletion(&body)?;
    let object = deleted_object(&deletion)?;
    let kinds = webhook.kinds(fingerprint).await.map_err(unavailable)?;
    let rules = rules_now(&webhook.api, &kinds, &webhook.own_namespace)
        .await
        .map_err(unavailable)?;
    let reader = Reader {
        api: &webhook.api,
        kinds: &kinds,
        in_force: &rules,
        index: Some(&webhook.index),
        exempt: Some(&webhook.own_namespace),
        limit: READING_TIME,
    };
    let refusal = DeletionCheck::read(reader, &object).await.refusal();
    if let Some(refusal) = refusal.as_ref().filter(|_| !deletion.dry_run) {
        tracing::info!(object = %object.address, reason = refusal.message, "denied a deletion");
        for rule in refusal.rules.iter() {
            webhook.metrics.count_denial(rule);
        }
    }
    verdict(&deletion, refusal.map(|refusal| refusal.message))
}

async fn judge_drain(
    State(webhook): State<Arc<Webhook>>,
    Path(fingerprint): Path<String>,
    body: Bytes,
) -> Answer {
    let deletion = read_deletion(&body)?;
    let kinds = webhook.kinds(fingerprint).await.map_err(unavailable)?;
    let name = deletion
        .namespace
        .as_deref()
        .filter(|name| !name.is_empty());
    let Some((kind, name)) = kinds.get(&NAMESPACE.id()).zip(name) else {
        return verdict(&deletion, None);
    };
    let namespace = live::get(
        &webhook.api,
        kind,
        &NAMESPACE.at(None, name),
        Detail::Metadata,
    )
    .await;
    let is_denied = namespace
        .map_err(|error| unavailable(error.to_string()))?
        .as_ref()
        .is_some_and(is_draining);
    let message = format!(
        "derig is draining the namespace in order; removing its label {DRAIN} lets the namespace controller begin"
    );
    verdict(&deletion, is_denied.then_some(message))
}

async fn judge_probe(Path(fingerprint): Path<String>, body: Bytes) -> Answer {
    let deletion = read_deletion(&body)?;
    let has_probe_grace = deletion
        .options
        .as_ref()
        .is_some_and(|options| options.0["gracePeriodSeconds"] == PROBE_GRACE);
    verdict(
        &deletion,
        (deletion.dry_run && has_probe_grace).then(|| proof(&fingerprint)),
    )
}

fn unavailable(problem: String) -> Failure {
    tracing::warn!(problem, "a deletion could not be judged");
    (StatusCode::SERVICE_UNAVAILABLE, problem)
}

fn verdict(deletion: &Deletion, denial: Option<String>) -> Answer {
    let mut response = AdmissionResponse::from(deletion);
    if let Some(message) = denial {
        response.allowed = false;
        response.result = Status::failure(&message, "Forbidden").with_code(403);
    }
    Ok(Json(response.into_review()))
}
