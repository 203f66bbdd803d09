//! The reconcilers, which only the replica with the lease runs.
//!
//! Watches fill a cache. After each change, one pass compares what the change can affect with the
//! rules, and offers a job for each difference that is left. A job that deletes or releases reads
//! the cluster again first, so a stale cache costs only time.

mod agenda;
mod cache;
mod cascade;
mod cleanup;
mod context;
mod dependencies;
mod drain;
mod events;
mod jobs;
mod marks;
mod mismatches;
mod pass;
mod restore;
mod rule;
mod strip;
mod terminating;
mod waits;
mod webhook;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use derig_cluster::api::Api;
use derig_cluster::enforce::index::Index;
use derig_model::names::builtin::{
    Builtin, CRD, DEPENDENCY_RULE, NAMESPACE, RESTORE_RULE, VALIDATING_WEBHOOKS,
};
use derig_model::objects::snapshot::{Detail, Read};
use derig_model::rules::survey::Changes;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};

use self::cache::{Cache, Wanted};
use self::cleanup::Cleanups;
use self::context::{Context, keep_discovering};
use self::dependencies::Dependencies;
use self::jobs::Jobs;
use self::pass::Pass;
use crate::names::INSTALL;
use crate::runtime::Settings;
use crate::runtime::metrics::Metrics;

/// How long a job's result is trusted when no watch would report a change.
const RECHECK: Duration = Duration::from_secs(60);
/// How long a live read of an object's dependents may take.
const READING_TIME: Duration = Duration::from_secs(60);
/// The kinds that every pass reads.
const ESSENTIALS: [(Builtin, Detail); 4] = [
    (DEPENDENCY_RULE, Detail::Full),
    (RESTORE_RULE, Detail::Full),
    (NAMESPACE, Detail::Metadata),
    (CRD, Detail::Metadata),
];

/// The reconcilers that keep state from one pass to the next. Losing it only makes waits longer.
#[derive(Default)]
struct Reconcilers {
    dependencies: Dependencies,
    cleanups: Cleanups,
}

impl Reconcilers {
    /// Reads the rules from the cache, and gives what the cache must watch for them.
    fn read_rules(&mut self, cache: &Cache, context: &Context) -> Wanted {
        let mut wanted = Wanted::default();
        wanted
            .reads
            .extend(ESSENTIALS.map(|(kind, detail)| Read::list(&kind.id(), None, detail)));
        wanted.reads.insert(Read::get(
            &VALIDATING_WEBHOOKS.at(None, INSTALL),
            Detail::Metadata,
        ));
        wanted.reads.extend(restore::reads(cache, context));
        self.dependencies.read_rules(cache, context, &mut wanted);
        self.cleanups.read_rules(cache, &mut wanted);
        wanted
    }

    fn reconcile(&mut self, pass: &mut Pass, changes: Changes, metrics: &Metrics, ca_bundle: &str) {
        self.dependencies
            .reconcile(pass, changes, metrics, ca_bundle);
        restore::reconcile(pass);
        self.cleanups.reconcile(pass, metrics);
        drain::reconcile(pass);
    }
}

/// Ends only when derig's CRDs have been removed. It must run in a `LocalSet`.
pub async fn run(
    api: &Api,
    settings: &Settings,
    metrics: &Metrics,
    index: &Arc<Index>,
    mut bundle: watch::Receiver<String>,
) {
    let rediscover = Rc::new(Notify::new());
    let (sender, mut contexts) = watch::channel(None);
    tokio::task::spawn_local(keep_discovering(
        api.clone(),
        settings.clone(),
        index.clone(),
        rediscover.clone(),
        sender,
    ));
    let mut cache = Cache::new(api.clone(), rediscover);
    let mut jobs = Jobs::default();
    let mut reconcilers = Reconcilers::default();
    loop {
        let began = Instant::now();
        let context = contexts.borrow_and_update().clone();
        if let Some(context) = &context {
            if context.kind(&DEPENDENCY_RULE.id()).is_err() {
                _ = webhook::unregister(context).await;
                return;
            }
            let wanted = reconcilers.read_rules(&cache, context);
            cache.follow(wanted, context.kinds());
            if ESSENTIALS
                .iter()
                .all(|(kind, _)| cache.is_current(&kind.id()) || context.kind(&kind.id()).is_err())
            {
                let changes = cache.take_changes();
                let mut pass = Pass {
                    context,
                    cache: &cache,
                    jobs: &mut jobs,
                };
                let ca_bundle = bundle.borrow_and_update().clone();
                reconcilers.reconcile(&mut pass, changes, metrics, &ca_bundle);
            }
        }
        let wake = jobs.end_pass().unwrap_or(began + RECHECK);
        // Rest as long as the pass took, so that in a busy cluster the jobs get half of the time.
        sleep(began.elapsed()).await;
        tokio::select! {
            () = cache.changed() => {}
            () = jobs.changed() => {}
            () = sleep_until(wake) => {}
            Ok(()) = contexts.changed() => {}
            Ok(()) = bundle.changed() => {}
        }
        cache.catch_up();
        jobs.catch_up();
    }
}
