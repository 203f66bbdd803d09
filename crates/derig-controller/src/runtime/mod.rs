//! What the process needs in order to run: its settings, certificate, lease and metrics.

mod authority;
pub mod certificate;
pub mod lease;
pub mod metrics;
mod settings;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

pub use self::settings::Settings;

/// A hash that is the same in every process of one build, so that a new leader computes the same
/// webhook configuration as the last one.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
