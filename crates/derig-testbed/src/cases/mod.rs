//! The five faults that derig generalizes, each in three acts: the fault, its cure by the rule file `rules.yaml`, and
//! its cure by `operator.rs`, an example on the library. An act panics unless it goes as told.
//!
//! The control plane is real. The products are simulated, with their real kinds and only the fields that matter.

mod ingress;
mod korifi;
mod kubevirt;
mod metal3;
mod opendatahub;
mod runtime;
mod stage;

pub use runtime::with_client;
pub use stage::Stage;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/library.md")]
struct Manual;

/// Plays one case.
pub type Case = fn(&Stage);

/// By the names that `cargo demo` takes.
pub const CASES: [(&str, Case); 5] = [
    ("metal3", metal3::play),
    ("kubevirt", kubevirt::play),
    ("opendatahub", opendatahub::play),
    ("korifi", korifi::play),
    ("ingress", ingress::play),
];
