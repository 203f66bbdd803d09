//! A list followed by a watch, repeated until the future is dropped.

use std::time::Duration;

use derig_model::names::kinds::Kind;
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Read};
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::time::{Instant, sleep_until};

use crate::api::pages::{Page, Pages};
use crate::api::reads::Decoder;
use crate::api::{Api, Change, Error, Request, path};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub enum Observation {
    /// A part of a list that is under way.
    Page(Page),
    /// The list has ended at this resource version. Its pages replace all earlier observations.
    Listed(String),
    Changed(Box<Object>),
    Deleted(Box<Object>),
    /// Nothing else has happened up to this resource version.
    Bookmark(String),
    /// What was seen so far may be out of date, until the next list.
    Failed(Error),
}

impl Observation {
    /// The resource version that an event of a watch leads to.
    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Changed(object) | Self::Deleted(object) => Some(&object.resource_version),
            Self::Bookmark(version) => Some(version),
            _ => None,
        }
    }
}

/// Never ends. Drop the future to stop.
pub async fn follow(api: &Api, kind: &Kind, read: &Read, mut send: impl FnMut(Observation)) {
    let mut request = Request::get(path(kind, read.namespace.as_deref(), None));
    if let Some(name) = &read.name {
        request = request.only_named(name);
    }
    let mut pause = FIRST_PAUSE;
    loop {
        let began = Instant::now();
        if let Err(error) = list_and_watch(api, kind, read, &request, &mut send).await {
            send(Observation::Failed(error));
        }
        pause = if began.elapsed() > LONGEST_PAUSE * 2 {
            FIRST_PAUSE
        } else {
            (pause * 2).min(LONGEST_PAUSE)
        };
        sleep_until(began + pause).await;
    }
}

/// Returns `Ok` when the watch's resource version has expired, so that a new list is needed.
async fn list_and_watch(
    api: &Api,
    kind: &Kind,
    read: &Read,
    request: &Request,
    send: &mut impl FnMut(Observation),
) -> Result<(), Error> {
    let mut pages = Pages::new(api, kind, read.detail, request.clone());
    while let Some(page) = pages.next().await? {
        send(Observation::Page(page));
    }
    let mut version = pages.resource_version;
    let mut listed = Some(Observation::Listed(version.clone()));
    loop {
        let began = Instant::now();
        let mut events = match watch_from(api, kind, read.detail, request.clone(), &version).await {
            Err(error) if error.code() == Some(410) => return Ok(()),
            opened => opened?,
        };
        // The list counts only once the watch is open, since without a watch it would go stale
        // unnoticed.
        if let Some(listed) = listed.take() {
            send(listed);
        }
        while let Some(event) = events.next().await {
            let Some(event) = event else { return Ok(()) };
            version = event.version().unwrap_or_default().to_owned();
            send(event);
        }
        sleep_until(began + FIRST_PAUSE).await;
    }
}

/// The events after this resource version. After a `None`, some may have been missed.
pub(super) async fn watch_from(
    api: &Api,
    kind: &Kind,
    detail: Detail,
    request: Request,
    version: &str,
) -> Result<BoxStream<'static, Option<Observation>>, Error> {
    let decoder = Decoder::new(kind, detail);
    let request = request
        .query("resourceVersion", version)
        .query("allowWatchBookmarks", "true");
    let changes = api.watch(decoder.limit(request)).await?;
    let events = changes.map(move |change| match change {
        Change::Applied(wire) => Some(Observation::Changed(Box::new(decoder.object(wire)))),
        Change::Deleted(wire) => Some(Observation::Deleted(Box::new(decoder.object(wire)))),
        Change::Bookmark(wire) => {
            Some(Observation::Bookmark(decoder.object(wire).resource_version))
        }
        Change::Expired => None,
    });
    Ok(events.boxed())
}
