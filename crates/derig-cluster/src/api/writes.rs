//! The only requests by which a teardown changes a cluster, and their dry runs.

use derig_core::run::{Reply, Write};
use derig_core::target::switch::Edit;
use derig_model::names::kinds::Kind;
use derig_model::objects::denial::{Denial, Denier};
use derig_model::objects::snapshot::Detail;
use derig_model::objects::{Object, Wire};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reads::Decoder;
use super::{Api, Error, Request, path};

/// A write, bound to the UID of one object.
pub(crate) struct Prepared {
    request: Request,
    decoder: Decoder,
    is_deletion: bool,
    not_found_is_unclear: bool,
}

impl Prepared {
    pub fn new(kind: &Kind, object: &Object, write: &Write, dry_run: bool) -> Self {
        let path = path(kind, object.namespace(), Some(object.name()));
        let mut preconditions = json!({"uid": object.uid});
        if *write != (Write::Delete { exact: false }) && !dry_run {
            preconditions["resourceVersion"] = json!(object.resource_version);
        }
        let present = object.pending_finalizers().map(|finalizer| &finalizer.name);
        let finalizers: Option<Vec<&String>> = match write {
            Write::Delete { .. } => None,
            Write::Annotate { key, value } => {
                return Self::edit(
                    kind,
                    object,
                    json!({"metadata": {"uid": object.uid, "annotations": {*key: value}}}),
                );
            }
            Write::Retain(switch) => return Self::retain(kind, object, &switch.edit, dry_run),
            Write::AddFinalizer(name) => Some(present.chain([name]).collect()),
            Write::RemoveFinalizer(name) => Some(present.filter(|other| *other != name).collect()),
        };
        let request = if let Some(finalizers) = finalizers {
            preconditions["finalizers"] = json!(finalizers);
            let patch = Request::merge_patch(path, json!({"metadata": preconditions}))
                .query("fieldManager", "derig");
            if dry_run {
                patch.query("dryRun", "All")
            } else {
                patch
            }
        } else {
            // The server ignores the query of a DELETE that has a body.
            let dry_runs: &[&str] = if dry_run { &["All"] } else { &[] };
            Request::delete(
                path,
                json!({"propagationPolicy": "Background", "preconditions": preconditions, "dryRun": dry_runs}),
            )
        };
        let is_deletion = matches!(write, Write::Delete { .. });
        Self {
            request: request.metadata_only(),
            decoder: Decoder::new(kind, Detail::Metadata),
            is_deletion,
            not_found_is_unclear: false,
        }
    }

    /// Sets retain switches. Only the removal of a finalizer needs the version that was read, since
    /// it replaces the whole list.
    pub fn retain(kind: &Kind, object: &Object, edit: &Edit, dry_run: bool) -> Self {
        let mut patch = edit.patch();
        patch["metadata"]["uid"] = json!(object.uid);
        if !edit.finalizers.is_empty() {
            let edited = edit.applied_to(object);
            let remaining = edited
                .pending_finalizers()
                .map(|finalizer| finalizer.name.as_str());
            patch["metadata"]["finalizers"] = remaining.collect();
            if !dry_run {
                patch["metadata"]["resourceVersion"] = json!(object.resource_version);
            }
        }
        let mut prepared = Self::edit(kind, object, patch);
        if dry_run {
            prepared.request = prepared.request.query("dryRun", "All");
        }
        prepared
    }

    /// A merge patch, which brings its own preconditions.
    pub fn edit(kind: &Kind, object: &Object, patch: Value) -> Self {
        let request =
            Request::merge_patch(path(kind, object.namespace(), Some(object.name())), patch);
        let request = request.query("fieldManager", "derig").metadata_only();
        Self {
            request,
            decoder: Decoder::new(kind, Detail::Metadata),
            is_deletion: false,
            not_found_is_unclear: false,
        }
    }

    /// Makes a DELETE that gets a 404 reply `Unclear`. The run then reads again, and does not take
    /// another object of the same name for one that was recreated after its own deletion.
    pub fn with_unclear_not_found(self, is_unclear: bool) -> Self {
        Self {
            not_found_is_unclear: is_unclear && self.is_deletion,
            ..self
        }
    }

    /// Gives a DELETE this grace period, in place of the object's own.
    pub fn with_grace_period(mut self, seconds: Option<u32>) -> Self {
        if let Some(seconds) = seconds.filter(|_| self.is_deletion) {
            self.request = self.request.field("gracePeriodSeconds", seconds);
        }
        self
    }

    /// Makes one attempt. From an aggregated API, a successful DELETE is not taken as proof that
    /// the object is gone.
    pub async fn send(self, api: &Api, is_aggregated: bool) -> Reply {
        self.attempt(api, is_aggregated)
            .await
            .unwrap_or_else(reply_to)
    }

    /// The same, with the error as the server gave it.
    pub async fn attempt(self, api: &Api, is_aggregated: bool) -> Result<Reply, Error> {
        let answer = match api.send::<Value>(self.request.clone()).await {
            Err(error) if self.not_found_is_unclear && error.is_not_found() => {
                return Ok(Reply::Unclear);
            }
            answer => answer?,
        };
        Ok(match self.object_in(&answer) {
            Some(object) if object.terminating() || !self.is_deletion => {
                Reply::Changed(Box::new(object))
            }
            _ if is_aggregated || !self.is_deletion => Reply::Unclear,
            _ => Reply::Gone,
        })
    }

    /// Repeats it while it meets a fault, for a write whose answer is of no interest.
    pub async fn send_with_retries(self, api: &Api) -> Result<(), Error> {
        api.send_with_retries::<Value>(self.request).await.map(drop)
    }

    /// Sends a dry run. Gives the object as it would be, if it would still exist.
    pub async fn dry_run_result(self, api: &Api) -> Result<Option<Object>, Reply> {
        let mut answer = api
            .send::<Value>(self.request.clone())
            .await
            .map_err(reply_to);
        if matches!(answer, Err(Reply::Failed { .. })) {
            answer = api
                .send_with_retries::<Value>(self.request.clone())
                .await
                .map_err(reply_to);
        }
        match answer {
            Ok(answer) => Ok(self.object_in(&answer)),
            Err(Reply::Gone) => Ok(None),
            Err(reply) => Err(reply),
        }
    }

    /// Sends a dry run. `None` if it passes, or fails for another reason.
    pub async fn dry_run_denial(self, api: &Api) -> Option<Denial> {
        match self.dry_run_result(api).await {
            Err(Reply::Denied(denial)) => Some(denial),
            _ => None,
        }
    }

    fn object_in(&self, answer: &Value) -> Option<Object> {
        Wire::deserialize(answer)
            .ok()
            .filter(|_| answer["kind"] != "Status")
            .map(|wire| self.decoder.object(wire))
    }
}

pub(crate) fn reply_to(error: Error) -> Reply {
    let retry_after = error.retry_after();
    let message = error.clone().without_values().to_string();
    match (
        error.code().and_then(|code| Denial::of(code, &message)),
        error.code(),
    ) {
        (Some(denial), _) => Reply::Denied(denial),
        _ if error.is_not_found() => Reply::Gone,
        (None, Some(404 | 409)) => Reply::Unclear,
        _ => Reply::Failed {
            message,
            retry_after,
        },
    }
}

/// RBAC's verdict on deleting one object of a kind, or with no name all of them. `None` unless the server says no.
pub(crate) async fn review_deletion(
    api: &Api,
    kind: &Kind,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Option<Denial> {
    let may = api.may("delete", kind, namespace, name).await;
    (!may).then(|| Denial {
        by: Denier::Rbac,
        message: format!("deleting {} is forbidden", kind.plural),
    })
}
