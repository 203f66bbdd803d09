//! derig's side of the conversation with an API server: discovery, snapshots, watches and the executor.
//!
//! This crate has no stable Rust interface yet. Its modules are hidden because they serve the `derig` binary,
//! which pins its exact version, and they change without notice.

#[doc(hidden)]
pub mod api;
#[doc(hidden)]
pub mod connect;
#[doc(hidden)]
pub mod discovery;
#[doc(hidden)]
pub mod executor;
#[doc(hidden)]
pub mod helm;
#[doc(hidden)]
pub mod planning;
#[doc(hidden)]
pub mod record;

mod reads;
mod watches;
mod writes;
