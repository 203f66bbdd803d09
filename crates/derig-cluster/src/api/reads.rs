//! Lists and gets, into the planner's objects.

use std::sync::Arc;

use derig_model::names::builtin::SECRET;
use derig_model::names::kinds::Kind;
use derig_model::objects::snapshot::{Detail, Failure, Filter, Found, Read, Snapshot};
use derig_model::objects::{Object, Wire};

use super::gone::is_definition_gone;
use super::pages::Pages;
use super::{Api, Error, Request, path};

/// Decodes the objects of one kind from the server's JSON.
pub(crate) struct Decoder {
    kind: derig_model::names::GroupKind,
    api_version: Arc<str>,
    /// Bodies are asked for. A Secret's never is.
    pub whole: bool,
}

impl Decoder {
    pub fn new(kind: &Kind, detail: Detail) -> Self {
        Self {
            kind: kind.id.clone(),
            api_version: kind.api_version().into(),
            whole: detail == Detail::Full && kind.id != SECRET,
        }
    }

    pub fn object(&self, wire: Wire) -> Object {
        wire.into_object(self.kind.clone(), self.api_version.clone(), self.whole)
    }

    /// For a request whose answer is single objects.
    pub fn limit(&self, request: Request) -> Request {
        if self.whole {
            request
        } else {
            request.metadata_only()
        }
    }
}

pub(crate) async fn read(api: &Api, kind: &Kind, read: &Read) -> Result<Found, Error> {
    let request = Request::get(path(kind, read.namespace.as_deref(), read.name.as_deref()));
    if read.name.is_none() {
        return list(api, kind, read.detail, request).await;
    }
    let decoder = Decoder::new(kind, read.detail);
    match api.send_with_retries(decoder.limit(request)).await {
        Ok(wire) => Ok(Found {
            objects: vec![decoder.object(wire)],
            ..Found::default()
        }),
        Err(error) if error.is_not_found() => Ok(Found::default()),
        Err(error) => Err(error),
    }
}

/// A read for a snapshot. A 404 for the path counts as "no objects" only if the kind's CRD is gone.
pub(crate) fn for_snapshot(
    api: &Api,
    snapshot: &Snapshot,
    wanted: &Read,
) -> impl Future<Output = Result<Found, Error>> + use<> {
    let kind = snapshot
        .kinds
        .get(&wanted.kind)
        .expect("only served kinds are read")
        .clone();
    let definition = snapshot.known_definition(&wanted.kind);
    let api = api.clone();
    let filter = snapshot.filter_for(wanted);
    let wanted = wanted.clone();
    async move {
        let reply = match &filter {
            Some(filter) => {
                let request = Request::get(path(&kind, None, None));
                list_with(&api, &kind, wanted.detail, request, Some(filter)).await
            }
            None => read(&api, &kind, &wanted).await,
        };
        match (reply, definition) {
            (Err(error), Some(crd))
                if error.is_absent() && is_definition_gone(&api, &crd).await =>
            {
                Ok(Found::default())
            }
            (reply, _) => reply,
        }
    }
}

pub(crate) async fn list(
    api: &Api,
    kind: &Kind,
    detail: Detail,
    request: Request,
) -> Result<Found, Error> {
    list_with(api, kind, detail, request, None).await
}

/// Filters each page as it arrives, so that memory follows what is kept.
async fn list_with(
    api: &Api,
    kind: &Kind,
    detail: Detail,
    request: Request,
    filter: Option<&Filter>,
) -> Result<Found, Error> {
    let mut pages = Pages::new(api, kind, detail, request);
    let mut found = Found::default();
    while let Some(page) = pages.next().await? {
        if page.is_first {
            found = Found::default();
        }
        for object in page.objects {
            found.add(object, filter);
        }
    }
    found.resource_version = pages.resource_version;
    Ok(found)
}

pub(crate) fn failure(error: Error) -> Failure {
    match error.code() {
        Some(403) => Failure::Forbidden,
        _ if error.is_absent() => Failure::NotServed,
        _ => Failure::Broken(error.to_string()),
    }
}
