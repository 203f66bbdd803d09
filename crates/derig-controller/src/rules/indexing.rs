//! Keeping a replica's index of users in step with the rules, whether or not it leads.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use derig_cluster::api::Api;
use derig_cluster::api::discovery::discover;
use derig_cluster::enforce::follow::{Observation, follow};
use derig_cluster::enforce::index::Index;
use derig_model::names::builtin::DEPENDENCY_RULE;
use derig_model::names::kinds::Kind;
use derig_model::objects::snapshot::{Detail, Read};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::enforcement::rules_now;

/// How soon it is noticed that a kind has been installed, or has grown.
const REVIEW: Duration = Duration::from_secs(30);
/// Rules are often applied together.
const SPACING: Duration = Duration::from_secs(1);

/// Never ends. A decision reads the rules live, so an index that is behind them costs only time.
pub async fn keep_indexing(api: Api, rules: Kind, own_namespace: String, index: Arc<Index>) {
    let edited = Notify::new();
    let read = Read::list(&DEPENDENCY_RULE.id(), None, Detail::Metadata);
    // A write to a rule's status leaves its generation, and changes no index.
    let mut generations = HashSet::new();
    let watch = follow(&api, &rules, &read, |observation| {
        let is_news = match observation {
            Observation::Changed(rule) => generations.insert((rule.uid, rule.generation)),
            Observation::Deleted(_) | Observation::Listed(_) => {
                generations.clear();
                true
            }
            _ => false,
        };
        if is_news {
            edited.notify_one();
        }
    });
    let reviews = async {
        loop {
            _ = timeout(REVIEW, edited.notified()).await;
            if let Ok(kinds) = discover(&api).await
                && let Ok(in_force) = rules_now(&api, &kinds, &own_namespace).await
            {
                index.follow(&api, &kinds, &in_force).await;
            }
            sleep(SPACING).await;
        }
    };
    tokio::join!(watch, reviews);
}
