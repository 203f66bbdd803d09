//! Deleting a few objects side by side, as one step of a reconciler.

use derig_core::kinds::Kinds;
use derig_core::object::Object;
use derig_core::run::{Reply, Write};
use futures::future::join_all;

use crate::api::Api;
use crate::writes::Prepared;

/// Asks whether each of the objects could be deleted now. The error names the first that could not.
pub async fn dry_run(api: &Api, kinds: &Kinds, objects: &[&Object]) -> Result<(), String> {
    send(api, kinds, objects, Write::Delete { exact: false }, true).await.map(drop)
}

/// Deletes each of these UIDs, and with `exact` only as it was read. False if one had changed, and so is left.
pub async fn delete(api: &Api, kinds: &Kinds, objects: &[&Object], exact: bool) -> Result<bool, String> {
    send(api, kinds, objects, Write::Delete { exact }, false).await
}

async fn send(api: &Api, kinds: &Kinds, objects: &[&Object], write: Write, dry_run: bool) -> Result<bool, String> {
    let mut requests = Vec::new();
    for object in objects {
        let kind = kinds.get(object.kind()).ok_or_else(|| format!("{} is not served", object.kind()))?;
        requests.push(Prepared::new(kind, object, &write, dry_run).send(api, false));
    }
    let mut is_complete = true;
    for (object, reply) in objects.iter().zip(join_all(requests).await) {
        let message = match reply {
            Reply::Gone | Reply::Changed(_) => continue,
            Reply::Unclear => {
                is_complete = false;
                continue;
            }
            Reply::Denied(denial) => denial.message,
            Reply::Failed { message, .. } => message,
        };
        return Err(format!("{} cannot be deleted: {message}", object.address));
    }
    Ok(is_complete)
}
