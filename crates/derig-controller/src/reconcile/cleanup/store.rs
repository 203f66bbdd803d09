//! Reading and writing records. Each write is conditional on the version that it was made from.

use derig_core::cleanup::CLEANUP_RECORD;
use derig_core::cleanup::record::Record;
use derig_core::object::Object;
use derig_kube::api::{Request, path};
use serde_json::{Value, json};

use crate::reconcile::Context;

pub async fn create(context: &Context, record: &Record) -> Result<(), String> {
    let collection = path(context.kind(&CLEANUP_RECORD.id())?, None, None);
    match send(context, Request::post(collection, record.document())).await {
        Err(error) if error.code() != Some(409) => {
            Err(format!("the record of {} cannot be written: {error}", record.spec.object.address()))
        }
        _ => Ok(()),
    }
}

/// Losing to another's write is no fault: the next pass sees that one.
pub async fn update(context: &Context, stored: &Object, record: &Record) -> Result<(), String> {
    let patch = json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": stored.resource_version},
        {"op": "add", "path": "/spec", "value": record.spec},
        {"op": "add", "path": "/status", "value": record.status},
    ]);
    let own = path(context.kind(stored.kind())?, None, Some(stored.name()));
    match send(context, Request::json_patch(own, patch)).await {
        Err(error) if error.code() != Some(409) && !error.is_not_found() => {
            Err(format!("{} cannot be written: {error}", stored.address))
        }
        _ => Ok(()),
    }
}

async fn send(context: &Context, request: Request) -> Result<Value, derig_kube::api::Error> {
    context.api.send(request.query("fieldManager", "derig").metadata_only()).await
}
