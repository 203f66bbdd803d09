//! Which replica runs the reconcilers. It only saves duplicate work: safety comes from preconditions and live reads.

use std::time::Duration;

use derig_cluster::api::{Api, Error, Request};
use derig_model::objects::items;
use jiff::{SignedDuration, Timestamp};
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder, LeaseManagerError};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::names::INSTALL;

const DURATION_SECONDS: u64 = 10;
/// How long before its end the lease is renewed.
const GRACE_SECONDS: u64 = 5;
/// Well over the lease's duration, since the reader's clock is not the holder's.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_secs(60);
const PAUSE: Duration = Duration::from_secs(1);

/// Says through `leads` whether this replica has the lease. Once every receiver is dropped, it
/// releases the lease and ends.
pub async fn compete(api: Api, namespace: String, identity: String, leads: watch::Sender<bool>) {
    let mut manager = None;
    let (known, holds) = watch::channel(Some(false));
    let for_ever = async {
        loop {
            // Starting afresh also brings back a Lease that has been deleted.
            let builder =
                LeaseManagerBuilder::new(api.client(), INSTALL).with_namespace(&namespace);
            let builder = builder
                .with_identity(&identity)
                .with_grace(GRACE_SECONDS)
                .with_duration(DURATION_SECONDS);
            let error = match builder.build().await {
                Ok(built) => report(manager.insert(built), &known).await,
                Err(error) => error,
            };
            tracing::warn!(%error, "the lease is out of reach");
            known.send_replace(None);
            tokio::time::sleep(PAUSE).await;
        }
    };
    tokio::select! {
        () = leads.closed() => {}
        () = for_ever => {}
        _ = lead_through_faults(holds, &leads) => {}
    }
    if let Some(manager) = manager {
        _ = manager.release().await;
    }
}

/// `holds` is `None` while the lease is out of reach. A replica goes on leading for what is left of the lease, since
/// stopping drops every watch and every drain.
async fn lead_through_faults(
    mut holds: watch::Receiver<Option<bool>>,
    leads: &watch::Sender<bool>,
) -> Result<(), watch::error::RecvError> {
    loop {
        let known = timeout(
            Duration::from_secs(GRACE_SECONDS),
            holds.wait_for(Option::is_some),
        );
        leads.send_replace(matches!(known.await, Ok(Ok(held)) if *held == Some(true)));
        holds.changed().await?;
    }
}

async fn report(manager: &LeaseManager, known: &watch::Sender<Option<bool>>) -> LeaseManagerError {
    loop {
        match manager.changed().await {
            Ok(state) => _ = known.send_replace(Some(state)),
            Err(error) => return error,
        }
    }
}

/// The namespace of a controller that holds its lease now, if there is one.
pub async fn find_leader(api: &Api) -> Result<Option<String>, Error> {
    let request = Request::get("/apis/coordination.k8s.io/v1/leases")
        .query("fieldSelector", format!("metadata.name={INSTALL}"));
    let leases: Value = api.send_with_retries(request).await?;
    let is_held = |lease: &&Value| {
        let text = |field: &str| lease["spec"][field].as_str().unwrap_or_default();
        let renewed = text("renewTime").parse::<Timestamp>();
        !text("holderIdentity").is_empty()
            && renewed.is_ok_and(|time| Timestamp::now().duration_since(time) < ABANDONED_AFTER)
    };
    let held = items(&leases["items"]).iter().find(is_held);
    Ok(held.and_then(|lease| Some(lease["metadata"]["namespace"].as_str()?.to_owned())))
}
