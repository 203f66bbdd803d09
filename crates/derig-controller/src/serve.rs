//! One replica, from its start to its stop.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsAcceptor;
use derig_cluster::api::Api;
use derig_cluster::api::connect::is_in_pod;
use derig_cluster::api::discovery::discover;
use derig_cluster::enforce::index::Index;
use derig_model::names::builtin::{DEPENDENCY_RULE, RESTORE_RULE};
use derig_model::names::kinds::Kind;
use http::StatusCode;
use tokio::sync::watch;
use tokio::task::LocalSet;
use tokio::time::{sleep, timeout};

use crate::rules::indexing::keep_indexing;
use crate::runtime::Settings;
use crate::runtime::certificate::Certificate;
use crate::runtime::lease;
use crate::runtime::metrics::Metrics;
use crate::{reconcile, webhook};

/// How long requests, and the release of the lease, may take to finish at a stop.
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);
/// How long a Pod goes on answering after it is told to stop. Its Service learns of that later,
/// and a call that failed meanwhile would refuse a deletion, or let one pass unjudged.
const LEAVING_SERVICE: Duration = Duration::from_secs(5);
/// How long a connection may stay silent before its first request.
const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// The index has a bound of its own, so that its lists do not wait behind thousands of marks.
const INDEXING_REQUESTS: usize = 4;

/// Serves until `stop` completes or derig's CRDs are removed. An error means that it could not start.
pub async fn serve(
    api: Api,
    settings: Settings,
    stop: impl Future<Output = ()>,
) -> Result<(), String> {
    let cannot_listen = |error| format!("cannot listen on {}: {error}", settings.listen);
    let listener = TcpListener::bind(settings.listen).map_err(cannot_listen)?;
    listener.set_nonblocking(true).map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let rules = wait_for_crds(&api).await?;
    let certificate = Certificate::obtain(&api, &settings.namespace, &settings.host()).await?;

    let metrics = Arc::new(Metrics::new());
    let index = Arc::new(Index::default());
    let indexing = tokio::spawn(keep_indexing(
        api.with_own_limit(INDEXING_REQUESTS),
        rules,
        settings.namespace.clone(),
        index.clone(),
    ));
    let handle = Handle::new();
    let bundle = certificate.bundle.subscribe();
    let acceptor = RustlsAcceptor::new(certificate.tls.clone()).acceptor(NoDelayAcceptor::new());
    let server = axum_server::from_tcp(listener)
        .map_err(cannot_listen)?
        .acceptor(acceptor)
        .handle(handle.clone());
    let is_ready = certificate.is_ready.subscribe();
    let routes = webhook::routes(&api, &settings.namespace, metrics.clone(), index.clone())
        .route("/readyz", get(async move || readiness(*is_ready.borrow())));
    let server = tokio::spawn(
        server
            .first_request_timeout(FIRST_REQUEST)
            .serve(routes.into_make_service()),
    );
    let renewal = tokio::spawn(certificate.keep_fresh());

    // The identity is the same after a crash, so that a restarted replica need not wait for its own
    // lease to expire.
    let identity = format!("{}_{address}", gethostname::gethostname().to_string_lossy());
    tracing::info!(%address, identity, "serving");
    let (sender, leads) = watch::channel(false);
    let lease = tokio::spawn(lease::compete(
        api.clone(),
        settings.namespace.clone(),
        identity,
        sender,
    ));
    tokio::select! {
        () = stop => tracing::info!("stopping"),
        () = lead(&api, &settings, &metrics, &index, bundle, leads) => tracing::info!("stopping, since derig's CRDs are gone"),
    }
    // At once, or it could make the Secret again that an uninstall has removed.
    renewal.abort();
    if is_in_pod() {
        sleep(LEAVING_SERVICE).await;
    }
    indexing.abort();
    handle.graceful_shutdown(Some(SHUTDOWN_TIME));
    _ = tokio::join!(server, timeout(SHUTDOWN_TIME, lease));
    Ok(())
}

fn readiness(is_ready: bool) -> (StatusCode, &'static str) {
    if is_ready {
        (StatusCode::OK, "ok\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "the webhook's configuration does not trust this replica's certificate yet\n",
        )
    }
}

/// Reconciles whenever this replica has the lease.
async fn lead(
    api: &Api,
    settings: &Settings,
    metrics: &Arc<Metrics>,
    index: &Arc<Index>,
    bundle: watch::Receiver<String>,
    mut leads: watch::Receiver<bool>,
) {
    loop {
        leads
            .wait_for(|leads| *leads)
            .await
            .expect("the lease's task outlives this one");
        tracing::info!("leading");
        metrics.leader.set(1);
        // Dropping it ends every watch and job.
        let tasks = LocalSet::new();
        tokio::select! {
            () = tasks.run_until(reconcile::run(api, settings, metrics, index, bundle.clone())) => return,
            _ = leads.wait_for(|leads| !*leads) => tracing::info!("no longer leading"),
        }
        metrics.leader.set(0);
        metrics.set_holds([], None);
        metrics.set_owed_cleanups([]);
    }
}

/// CRDs that were applied a moment ago take a little while to be served. Gives the kind of DependencyRules.
async fn wait_for_crds(api: &Api) -> Result<Kind, String> {
    for _ in 0..25 {
        let kinds = discover(api).await.map_err(|error| error.to_string())?;
        if let [Some(rules), Some(_)] =
            [DEPENDENCY_RULE, RESTORE_RULE].map(|kind| kinds.get(&kind.id()))
        {
            return Ok(rules.clone());
        }
        sleep(Duration::from_millis(200)).await;
    }
    Err("derig's CRDs are not installed; `derig manifests --crds-only` prints them".to_owned())
}
