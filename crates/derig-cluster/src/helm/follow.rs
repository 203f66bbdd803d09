//! Requests about one object: getting it, deleting it, and watching it until a condition holds.

use std::time::Duration;

use derig_model::names::Address;
use derig_model::names::kinds::Kind;
use futures::StreamExt;
use serde_json::{Value, json};

use crate::api::gone::is_definition_gone;
use crate::api::{self, Api, Change, Error, Request};

/// Keeps a watch that ends at once from becoming a busy loop.
const PAUSE: Duration = Duration::from_millis(250);

/// An object's address, with the kind that gives its path.
#[derive(Clone)]
pub(super) struct Location {
    pub kind: Kind,
    pub address: Address,
}

/// How much of an object to watch.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Metadata,
    Whole,
}

impl Location {
    pub(super) fn path(&self) -> String {
        api::path(
            &self.kind,
            self.address.namespace.as_deref(),
            Some(&self.address.name),
        )
    }

    pub(super) fn collection(&self) -> String {
        api::path(&self.kind, self.address.namespace.as_deref(), None)
    }

    /// `request` turns the object's path into the request for it.
    pub(super) async fn find(
        &self,
        api: &Api,
        request: impl Fn(String) -> Request,
    ) -> Result<Option<Value>, Error> {
        match api.send_with_retries(request(self.path())).await {
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) if error.is_absent() && self.has_lost_its_crd(api).await => Ok(None),
            found => found.map(Some),
        }
    }

    async fn has_lost_its_crd(&self, api: &Api) -> bool {
        let Some(name) = self
            .kind
            .definition()
            .filter(|_| self.kind.is_surely_native())
        else {
            return false;
        };
        is_definition_gone(api, &name).await
    }

    pub(super) fn deletion(&self, uid: &str, dry_run: bool) -> Request {
        let dry_run: &[&str] = if dry_run { &["All"] } else { &[] };
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}, "dryRun": dry_run});
        Request::delete(self.path(), options)
    }

    /// Deletes the object of this UID, and waits until it is gone.
    pub(super) async fn remove(&self, api: &Api, uid: &str) -> Result<(), Error> {
        match api
            .send_with_retries::<Value>(self.deletion(uid, false))
            .await
        {
            // A conflict may be the precondition, or a webhook's refusal.
            Err(error) if matches!(error.code(), Some(404 | 409)) => {
                let found = self
                    .find(api, |path| Request::get(path).metadata_only())
                    .await?;
                if found.is_some_and(|object| object["metadata"]["uid"] == uid) {
                    Err(error)
                } else {
                    Ok(())
                }
            }
            Err(error) => Err(error),
            // The API server answers with the object itself for as long as that exists.
            Ok(answer) if answer["kind"] == "Status" && self.kind.is_surely_native() => Ok(()),
            Ok(_) => self
                .follow(api, uid, Detail::Metadata, None, |_| None::<()>)
                .await
                .map(drop),
        }
    }

    /// The first verdict on the object of this UID, or `None` if it goes without one.
    ///
    /// `since` is a recent resource version from which to watch, so that even a short-lived object is judged.
    pub(super) async fn follow<T>(
        &self,
        api: &Api,
        uid: &str,
        detail: Detail,
        mut since: Option<String>,
        judge: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        loop {
            match self
                .follow_once(api, uid, detail, since.take(), &judge)
                .await
            {
                Ok(Seen::Verdict(verdict)) => return Ok(Some(verdict)),
                Ok(Seen::Gone) => return Ok(None),
                Err(error) if !error.is_transient() && error.code() != Some(410) => {
                    return Err(error);
                }
                Ok(Seen::Nothing) | Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
    }

    async fn follow_once<T>(
        &self,
        api: &Api,
        uid: &str,
        detail: Detail,
        since: Option<String>,
        judge: &impl Fn(&Value) -> Option<T>,
    ) -> Result<Seen<T>, Error> {
        let request = Request::get(self.collection()).only_named(&self.address.name);
        let (list, watch) = match detail {
            Detail::Metadata => (request.clone().metadata_list(), request.metadata_only()),
            Detail::Whole => (request.clone(), request),
        };
        let see = |object: &Value, is_deleted: bool| match (
            object["metadata"]["uid"] == uid,
            judge(object),
        ) {
            (true, Some(verdict)) => Some(Seen::Verdict(verdict)),
            (true, None) if !is_deleted => None,
            _ => Some(Seen::Gone),
        };
        let since = match since {
            Some(version) => version,
            None => {
                let list: Value = api.send(list).await?;
                if let Some(seen) = see(&list["items"][0], false) {
                    return Ok(seen);
                }
                list["metadata"]["resourceVersion"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned()
            }
        };
        let mut changes = api
            .watch::<Value>(watch.query("resourceVersion", since))
            .await?;
        while let Some(change) = changes.next().await {
            let seen = match change {
                Change::Applied(object) => see(&object, false),
                Change::Deleted(object) => see(&object, true),
                Change::Bookmark(_) => None,
                Change::Expired => break,
            };
            if let Some(seen) = seen {
                return Ok(seen);
            }
        }
        Ok(Seen::Nothing)
    }
}

enum Seen<T> {
    Verdict(T),
    Gone,
    Nothing,
}
