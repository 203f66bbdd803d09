//! A release's history in the cluster: one Secret or ConfigMap a revision.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use derig_model::names::Address;
use derig_model::names::builtin::{CONFIG_MAP, SECRET};
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::items;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::error::Error;
use super::follow::Location;
use super::record::Record;
use crate::api::{self, Api, Request};

const LONGEST_NAME: usize = 53;
const MOST_CONFLICTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Deployed,
    Superseded,
    Uninstalling,
    Uninstalled,
    /// Failed, pending or unknown.
    Unsettled,
}

impl Status {
    pub(super) fn of(label: &str) -> Self {
        let settled = [
            Self::Deployed,
            Self::Superseded,
            Self::Uninstalling,
            Self::Uninstalled,
        ];
        settled
            .into_iter()
            .find(|status| status.label() == label)
            .unwrap_or(Self::Unsettled)
    }

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Deployed => "deployed",
            Self::Superseded => "superseded",
            Self::Uninstalling => "uninstalling",
            Self::Uninstalled => "uninstalled",
            Self::Unsettled => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Revision {
    pub number: u64,
    pub uid: String,
    pub status: Status,
}

/// A revision's Secret or ConfigMap at one resource version, and what it holds.
#[derive(Clone)]
pub(super) struct Stored {
    object: Value,
    pub record: Record,
}

pub(super) struct Storage {
    kind: Kind,
    namespace: String,
    name: String,
}

impl Storage {
    pub(super) fn new(
        driver: &str,
        kinds: &Kinds,
        namespace: &str,
        name: &str,
    ) -> Result<Self, Error> {
        if !is_release_name(name) {
            return Err(Error::Name(name.to_owned()));
        }
        let kind = match driver {
            "" | "secret" | "secrets" => kinds.get(&SECRET.id()),
            "configmap" | "configmaps" => kinds.get(&CONFIG_MAP.id()),
            _ => None,
        };
        let kind = kind
            .ok_or_else(|| Error::Driver(driver.to_owned()))?
            .clone();
        Ok(Self {
            kind,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    pub(super) fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The release, as messages call it.
    pub(super) fn release(&self) -> String {
        format!("release {}/{}", self.namespace, self.name)
    }

    pub(super) fn address(&self, revision: &Revision) -> Address {
        Address::new(
            self.kind.id.clone(),
            Some(&self.namespace),
            &format!("{}{}", self.prefix(), revision.number),
        )
    }

    pub(super) fn location(&self, revision: &Revision) -> Location {
        Location {
            kind: self.kind.clone(),
            address: self.address(revision),
        }
    }

    /// Oldest first, from the records' metadata alone.
    pub(super) async fn history(&self, api: &Api) -> Result<Vec<Revision>, Error> {
        let request = self.list_records(Some(&self.namespace));
        let list: Value = api
            .send_with_retries(request)
            .await
            .map_err(|error| Error::Request {
                action: format!("list the history of {}", self.release()),
                error,
            })?;
        let revision = |item: &Value| {
            let metadata = &item["metadata"];
            Some(Revision {
                number: metadata["name"]
                    .as_str()?
                    .strip_prefix(&self.prefix())?
                    .parse()
                    .ok()?,
                uid: metadata["uid"].as_str()?.to_owned(),
                status: Status::of(metadata["labels"]["status"].as_str().unwrap_or_default()),
            })
        };
        let mut history: Vec<Revision> = list["items"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(revision)
            .collect();
        history.sort_by_key(|revision| revision.number);
        Ok(history)
    }

    fn list_records(&self, namespace: Option<&str>) -> Request {
        Request::get(api::path(&self.kind, namespace, None))
            .query("labelSelector", format!("owner=helm,name={}", self.name))
            .metadata_list()
    }

    /// Where there are records of this name. Empty if that cannot be read.
    pub(super) async fn namespaces(&self, api: &Api) -> BTreeSet<String> {
        let list: Value = api.send(self.list_records(None)).await.unwrap_or_default();
        items(&list["items"])
            .iter()
            .filter_map(|record| Some(record["metadata"]["namespace"].as_str()?.to_owned()))
            .collect()
    }

    /// A release that only seems absent must not be reported as gone.
    pub(super) async fn check_other_driver(&self, api: &Api, kinds: &Kinds) -> Result<(), Error> {
        let driver = if self.is_secret() {
            "configmap"
        } else {
            "secret"
        };
        match Self::new(driver, kinds, &self.namespace, &self.name)?
            .history(api)
            .await
        {
            Ok(history) if !history.is_empty() => Err(Error::OtherDriver {
                release: self.release(),
                driver,
            }),
            _ => Ok(()),
        }
    }

    /// `earlier` saves reading the revision, unless it has changed since. `succeeded` is the event
    /// whose hooks have just run.
    pub(super) async fn mark(
        &self,
        api: &Api,
        revision: &Revision,
        earlier: Option<Stored>,
        status: Status,
        succeeded: Option<&str>,
    ) -> Result<(), Error> {
        let update = |stored| self.status_update(revision, stored, status, succeeded);
        let answer = self.update(api, revision, earlier, update).await?;
        answer.map_err(|error| Error::Request {
            action: format!("mark {} as {}", self.address(revision), status.label()),
            error: error.without_values(),
        })
    }

    /// The server's objection to a dry run of [`mark`](Self::mark), if it has one.
    pub(super) async fn dry_run_mark(
        &self,
        api: &Api,
        revision: &Revision,
        earlier: Option<Stored>,
    ) -> Option<api::Error> {
        let update = |stored| {
            self.status_update(revision, stored, Status::Uninstalling, None)
                .query("dryRun", "All")
        };
        let answer = self.update(api, revision, earlier, update).await.ok()?;
        answer.err()
    }

    /// Sends an update, and after a conflict makes it again from a new copy. The outer error is
    /// that of reading the copy.
    async fn update(
        &self,
        api: &Api,
        revision: &Revision,
        mut earlier: Option<Stored>,
        request: impl Fn(Stored) -> Request,
    ) -> Result<Result<(), api::Error>, Error> {
        let mut conflicts = 0;
        loop {
            let stored = match earlier.take() {
                Some(stored) => stored,
                None => self.read(api, revision).await?,
            };
            match api.send_with_retries::<IgnoredAny>(request(stored)).await {
                Err(error) if error.code() == Some(409) && conflicts < MOST_CONFLICTS => {
                    conflicts += 1
                }
                answer => return Ok(answer.map(drop)),
            }
        }
    }

    /// The request that changes a revision's status. It is a PUT, since that is the verb that Helm's users are granted.
    fn status_update(
        &self,
        revision: &Revision,
        Stored {
            mut object,
            mut record,
        }: Stored,
        status: Status,
        succeeded: Option<&str>,
    ) -> Request {
        let now = jiff::Timestamp::now();
        record.set_status(status, now);
        if let Some(event) = succeeded {
            record.set_hooks_succeeded(event, now);
        }
        let stored = record.encode();
        object["data"]["release"] = if self.is_secret() {
            BASE64.encode(stored)
        } else {
            stored
        }
        .into();
        object["metadata"]["labels"]["status"] = status.label().into();
        object["metadata"]["labels"]["modifiedAt"] = now.as_second().to_string().into();
        Request::put(self.location(revision).path(), object).metadata_only()
    }

    /// The latest goes last, so that what a kill leaves is never mistaken for an older, live release.
    pub(super) async fn purge(
        &self,
        api: &Api,
        history: &[Revision],
        deadline: Instant,
    ) -> Result<(), Error> {
        for revision in history {
            let location = self.location(revision);
            timeout_at(deadline, location.remove(api, &revision.uid))
                .await
                .map_err(|_| Error::Lingering(location.address.clone().into()))?
                .map_err(|error| Error::Request {
                    action: format!("delete {}", location.address),
                    error,
                })?;
        }
        Ok(())
    }

    pub(super) async fn read(&self, api: &Api, revision: &Revision) -> Result<Stored, Error> {
        let location = self.location(revision);
        let object = location
            .find(api, Request::get)
            .await
            .map_err(|error| Error::Request {
                action: format!("read {}", location.address),
                error,
            })?
            .filter(|object| object["metadata"]["uid"] == *revision.uid)
            .ok_or_else(|| Error::Changed(self.release()))?;
        let record = match object["data"]["release"].as_str() {
            None => Err("it has no key `release`".into()),
            Some(data) if self.is_secret() => {
                Record::decode(&BASE64.decode(data).unwrap_or_default())
            }
            Some(data) => Record::decode(data.as_bytes()),
        };
        let record = record.map_err(|problem| Error::Record {
            record: location.address.into(),
            problem,
        })?;
        Ok(Stored { object, record })
    }

    fn prefix(&self) -> String {
        format!("sh.helm.release.v1.{}.v", self.name)
    }

    fn is_secret(&self) -> bool {
        self.kind.id == SECRET.id()
    }
}

/// Helm's rule. It also keeps a name from adding terms to the label selector.
fn is_release_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= LONGEST_NAME && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(driver: &str, name: &str) -> Error {
        Storage::new(driver, &Kinds::default(), "shop", name)
            .err()
            .unwrap()
    }

    #[test]
    fn a_name_that_helm_would_reject_is_bad_input() {
        assert!(is_release_name("store-2.eu"));
        for name in ["", "Store", "a,owner", "-a", "a..b", &"a".repeat(54)] {
            assert!(matches!(refusal("", name), Error::Name(_)), "{name}");
        }
    }

    #[test]
    fn a_driver_outside_the_cluster_is_bad_input() {
        let error = refusal("sql", "store");
        assert!(error.is_bad_input() && error.to_string().starts_with("HELM_DRIVER is \"sql\""));
    }
}
