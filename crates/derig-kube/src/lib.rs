//! derig's side of the conversation with an API server: discovery, snapshots, watches and the executor.
//!
//! This crate has no stable Rust interface yet. Its modules are hidden because they serve the `derig` binary,
//! which pins its exact version, and they change without notice.

#[doc(hidden)]
pub mod api;
#[doc(hidden)]
pub mod cluster_rules;
#[doc(hidden)]
pub mod connect;
#[doc(hidden)]
pub mod discovery;
#[doc(hidden)]
pub mod executor;
#[doc(hidden)]
pub mod follow;
#[doc(hidden)]
pub mod guard;
#[doc(hidden)]
pub mod grants;
#[doc(hidden)]
pub mod helm;
#[doc(hidden)]
pub mod inquiry;
#[doc(hidden)]
pub mod hold;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod planning;
#[doc(hidden)]
pub mod presence;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod repairs;
#[doc(hidden)]
pub mod teardown;

mod reads;
mod watches;
mod writes;
