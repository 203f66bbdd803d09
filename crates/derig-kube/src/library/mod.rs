//! The calls for operator authors. They translate kube's types, and leave the work to the controller's own code.

mod finalize;
mod guard;
mod hold;
mod item;
mod presence;
mod teardown;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;

pub use self::finalize::{Finalization, finalize};
pub use self::guard::{Verdict, deny_if_used};
pub use self::hold::{Hold, is_held};
pub use self::item::Item;
pub use self::presence::{Keep, keep_present};
pub use self::teardown::Teardown;
use crate::api::Api;

/// How many requests one call has in flight.
const CONCURRENCY: usize = 16;

/// What one step came to. There will be no third case, so a `match` needs no wildcard.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "a reconciler that is waiting has to run again"]
pub enum Progress {
    /// There is no more to do.
    Done,
    /// Take the step again when one of these objects changes, or after a pause. With none, it waits for time to pass.
    Waiting(Vec<ObjectReference>),
}

/// Why a step could not be taken. Its text holds no credential, and nothing of a Secret's data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call's arguments are at fault, so trying again will not help.
    #[error("{0}")]
    Invalid(String),
    /// The server refused, failed or did not answer. It is safe to try again.
    #[error("{0}")]
    Request(String),
}

fn api(client: &Client) -> Api {
    Api::new(client.clone(), CONCURRENCY)
}
