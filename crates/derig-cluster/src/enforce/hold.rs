//! Placing and removing the marks that keep an object.

use derig_model::names::kinds::Kind;
use derig_model::objects::Object;
use derig_model::objects::snapshot::Detail;
use derig_model::rules::holds::{self, Mark, Marks, marks_on};
use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::live;
use crate::api::reads::Decoder;
use crate::api::{Api, Error, Request, path};

/// How often a write is tried against others' writes to the same object.
const ATTEMPTS: usize = 5;

/// How many writes of one batch are under way at once. One that only waits for its turn takes memory.
const AT_A_TIME: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Request(#[from] Error),
    #[error("the server accepts the change, but a webhook undoes it")]
    Undone,
    #[error("others keep changing it")]
    Contended,
}

impl Fault {
    /// The failed request, if there was one.
    pub fn into_cause(self) -> Option<Error> {
        match self {
            Self::Request(error) => Some(error),
            Self::Undone | Self::Contended => None,
        }
    }
}

/// Adds marks to this UID. An object that has gone is no fault, and a terminating one takes no new mark.
pub async fn acquire(api: &Api, kind: &Kind, object: &Object, marks: &Marks) -> Result<(), Fault> {
    patch_metadata(api, kind, object, |current| {
        holds::patch(current, &(&marks_on(current) | marks)).filter(|_| !current.terminating())
    })
    .await
}

/// Removes a mark that a reading, begun after `object` was seen, showed to be unused.
///
/// If the object has been deleted or relabelled since, the reading may have missed a dependent, so
/// the mark stays.
pub async fn release(api: &Api, kind: &Kind, object: &Object, mark: &Mark) -> Result<(), Fault> {
    let own_labels = |copy: &Object| {
        copy.labels
            .clone()
            .into_iter()
            .filter(|(key, _)| !holds::is_label(key))
    };
    let is_as_read = |current: &Object| {
        current.terminating() == object.terminating() && own_labels(current).eq(own_labels(object))
    };
    patch_metadata(api, kind, object, |current| {
        holds::without(current, |other| other == mark).filter(|_| is_as_read(current))
    })
    .await
}

/// Removes the chosen marks from every object of a kind, in use or not. Gives the number of objects changed.
pub async fn strip(
    api: &Api,
    kind: &Kind,
    objects: &[Object],
    goes: impl Fn(&Mark) -> bool,
) -> Result<usize, String> {
    let change = |object: &Object| holds::without(object, &goes);
    let marked: Vec<&Object> = objects
        .iter()
        .filter(|object| change(object).is_some())
        .collect();
    let release = |object| patch_metadata(api, kind, object, change);
    release_each(&marked, release).await.map(|()| marked.len())
}

/// Releases all the objects, whatever fails. The error names one that could not be released.
pub async fn release_each<'a, F: Future<Output = Result<(), Fault>>>(
    objects: &[&'a Object],
    release: impl Fn(&'a Object) -> F,
) -> Result<(), String> {
    let mut results = stream::iter(objects)
        .map(|object| release(object))
        .buffered(AT_A_TIME);
    let mut outcome = Ok(());
    for object in objects {
        if let Some(Err(fault)) = results.next().await {
            outcome = outcome.and(Err(format!(
                "{} cannot be released: {fault}",
                object.address
            )));
        }
    }
    outcome
}

/// Sets an annotation on this UID.
pub async fn annotate(
    api: &Api,
    kind: &Kind,
    object: &Object,
    key: &str,
    value: &str,
) -> Result<(), Fault> {
    let change = Map::from_iter([("annotations".to_owned(), json!({key: value}))]);
    patch_metadata(api, kind, object, |current| {
        current
            .annotations
            .get(key)
            .is_none_or(|old| old != value)
            .then(|| change.clone())
    })
    .await
}

/// Adds or removes one finalizer of this UID.
pub async fn set_finalizer(
    api: &Api,
    kind: &Kind,
    object: &Object,
    name: &str,
    present: bool,
) -> Result<(), Fault> {
    let change = |current: &Object| {
        let others = current
            .pending_finalizers()
            .map(|finalizer| finalizer.name.as_str())
            .filter(|other| *other != name);
        let is_due = current.has_finalizer(name) != present && !(present && current.terminating());
        is_due.then(|| {
            Map::from_iter([(
                "finalizers".to_owned(),
                others.chain(present.then_some(name)).collect(),
            )])
        })
    };
    patch_metadata(api, kind, object, change).await
}

/// Patches the metadata of this UID until `change` asks for nothing more.
async fn patch_metadata(
    api: &Api,
    kind: &Kind,
    object: &Object,
    change: impl Fn(&Object) -> Option<Map<String, Value>>,
) -> Result<(), Fault> {
    let decoder = Decoder::new(kind, Detail::Metadata);
    let mut current = object.clone();
    for _ in 0..ATTEMPTS {
        let Some(mut metadata) = change(&current) else {
            return Ok(());
        };
        let removes_last_finalizer =
            current.terminating() && metadata.get("finalizers") == Some(&json!([]));
        metadata.insert("uid".into(), json!(current.uid));
        metadata.insert("resourceVersion".into(), json!(current.resource_version));
        let path = path(kind, current.namespace(), Some(current.name()));
        let request = Request::merge_patch(path, json!({"metadata": metadata}))
            .query("fieldManager", "derig");
        match api
            .send(request.metadata_only())
            .await
            .map(|wire| decoder.object(wire))
        {
            Ok(written) if change(&written).is_none() => return Ok(()),
            // When a patch removes the last finalizer, the server deletes the object and answers
            // with it as it was before.
            Ok(_) if removes_last_finalizer && latest(api, kind, object).await?.is_none() => {
                return Ok(());
            }
            Ok(_) => return Err(Fault::Undone),
            Err(error) if error.is_not_found() => return Ok(()),
            // Another UID makes the patch invalid, and another version makes it conflict.
            Err(error) if matches!(error.code(), Some(409 | 422)) => {
                match latest(api, kind, object).await? {
                    Some(newer) if newer.resource_version != current.resource_version => {
                        current = newer
                    }
                    Some(_) => return Err(error.without_values().into()),
                    None => return Ok(()),
                }
            }
            Err(error) => return Err(error.without_values().into()),
        }
    }
    Err(Fault::Contended)
}

async fn latest(api: &Api, kind: &Kind, object: &Object) -> Result<Option<Object>, Error> {
    Ok(live::get(api, kind, &object.address, Detail::Metadata)
        .await?
        .filter(|found| found.uid == object.uid))
}
