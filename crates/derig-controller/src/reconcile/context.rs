//! What every job needs in order to make requests, and the discovery loop that keeps it current.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use derig_cluster::api::Api;
use derig_cluster::enforce::hold;
use derig_cluster::enforce::index::Index;
use derig_cluster::enforce::live::{self, Served};
use derig_cluster::enforce::reading::Reader;
use derig_model::names::GroupKind;
use derig_model::names::builtin::DEPENDENCY_RULE;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::Object;
use derig_model::objects::snapshot::Detail;
use derig_model::rules::coverage::KIND_NOT_INSTALLED;
use derig_model::rules::uses::InForce;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::READING_TIME;
use crate::rules::status::Unready;
use crate::runtime::Settings;

const FIRST_REDISCOVERY: Duration = Duration::from_millis(200);
const LONGEST_REDISCOVERY: Duration = Duration::from_secs(30);

/// The connection, the settings and the result of one discovery.
pub struct Context {
    pub api: Api,
    pub settings: Settings,
    pub served: Served,
    index: Arc<Index>,
}

pub fn unavailable(kind: &GroupKind, problem: &str) -> Unready {
    Unready::Because(
        "KindUnavailable",
        format!("{kind} cannot be read: {problem}"),
    )
}

impl Context {
    pub fn kinds(&self) -> &Kinds {
        &self.served.kinds
    }

    /// The controller's namespace, in which no rule protects anything.
    pub fn own_namespace(&self) -> &str {
        &self.settings.namespace
    }

    pub fn kind(&self, id: &GroupKind) -> Result<&Kind, String> {
        self.kinds()
            .get(id)
            .ok_or_else(|| format!("{id} is not served"))
    }

    /// The kind, or why a rule that names it is not ready.
    pub fn installed(&self, id: &GroupKind) -> Result<&Kind, Unready> {
        match self.served.installed(id) {
            Ok(Some(kind)) => Ok(kind),
            Ok(None) => Err(Unready::Because(
                KIND_NOT_INSTALLED,
                self.kinds().not_installed(id),
            )),
            Err(problem) => Err(unavailable(id, &problem)),
        }
    }

    pub fn reader<'a>(&'a self, in_force: &'a InForce) -> Reader<'a> {
        Reader {
            api: &self.api,
            kinds: self.kinds(),
            in_force,
            index: Some(&self.index),
            exempt: Some(self.own_namespace()),
            limit: READING_TIME,
        }
    }

    /// Reads the object's metadata from the server. `None` if this UID has gone.
    pub async fn latest(&self, object: &Object) -> Result<Option<Object>, String> {
        let found = live::get(
            &self.api,
            self.kind(object.kind())?,
            &object.address,
            Detail::Metadata,
        )
        .await;
        let found = found.map_err(|error| format!("{} cannot be read: {error}", object.address))?;
        Ok(found.filter(|found| found.uid == object.uid))
    }

    /// Adds or removes one finalizer of this UID.
    pub async fn set_finalizer(
        &self,
        object: &Object,
        name: &str,
        present: bool,
    ) -> Result<(), String> {
        let written =
            hold::set_finalizer(&self.api, self.kind(object.kind())?, object, name, present).await;
        written.map_err(|fault| format!("{} cannot be changed: {fault}", object.address))
    }
}

/// Sends a new context after each discovery, and never ends.
///
/// Discovery lags a little behind a CRD, and no watch reports a change behind an APIService. So it
/// is repeated at growing intervals, which start again when `rediscover` is notified.
pub async fn keep_discovering(
    api: Api,
    settings: Settings,
    index: Arc<Index>,
    rediscover: Rc<Notify>,
    sender: watch::Sender<Option<Rc<Context>>>,
) {
    let mut pause = FIRST_REDISCOVERY;
    loop {
        match Served::discover(&api).await {
            Ok(served) if served.installed(&DEPENDENCY_RULE.id()).is_err() => {}
            Ok(served) => {
                _ = sender.send(Some(Rc::new(Context {
                    api: api.clone(),
                    settings: settings.clone(),
                    served,
                    index: index.clone(),
                })))
            }
            Err(error) => tracing::warn!(%error, "the cluster's kinds cannot be read"),
        }
        sleep(FIRST_REDISCOVERY).await;
        let is_asked = timeout(pause, rediscover.notified()).await.is_ok();
        pause = if is_asked {
            FIRST_REDISCOVERY
        } else {
            (pause * 2).min(LONGEST_REDISCOVERY)
        };
    }
}
