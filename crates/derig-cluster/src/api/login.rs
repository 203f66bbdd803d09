//! The client with its credentials, which are fetched again when the server rejects them.
//!
//! kube runs a credential plugin again only when its token says that it has expired. A token can
//! be revoked sooner, or carry no expiry.

use std::sync::{Arc, RwLock};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

/// A plugin may take seconds, or prompt a person, so it is not run more often than this.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);

/// Builds a client with fresh credentials. It may block.
pub type Renew = Arc<dyn Fn() -> Option<kube::Client> + Send + Sync>;

pub struct Login {
    /// With the number of renewals so far.
    current: RwLock<(kube::Client, u64)>,
    renew: Option<Renew>,
    /// Locked during a renewal, so that the requests that were rejected together share it.
    tried_at: Mutex<Option<Instant>>,
}

impl Login {
    pub fn new(client: kube::Client, renew: Option<Renew>) -> Self {
        Self {
            current: RwLock::new((client, 0)),
            renew,
            tried_at: Mutex::new(None),
        }
    }

    pub fn current(&self) -> (kube::Client, u64) {
        self.current.read().expect("no holder panics").clone()
    }

    /// A client with newer credentials than those of the `rejected` generation, if there are any.
    pub async fn after(&self, rejected: u64) -> Option<kube::Client> {
        let renew = self.renew.clone()?;
        let mut tried_at = self.tried_at.lock().await;
        let (client, generation) = self.current();
        if generation > rejected {
            return Some(client);
        }
        if tried_at.is_some_and(|time| time.elapsed() < RENEWAL_INTERVAL) {
            return None;
        }
        // Also set beforehand, since this future may be dropped while the plugin runs.
        *tried_at = Some(Instant::now());
        let renewed = tokio::task::spawn_blocking(move || renew()).await;
        *tried_at = Some(Instant::now());
        let client = renewed.ok()??;
        *self.current.write().expect("no holder panics") = (client.clone(), generation + 1);
        Some(client)
    }
}
