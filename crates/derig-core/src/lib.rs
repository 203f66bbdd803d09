//! The pure heart of derig: objects, the relation "A needs B", plans, and the scheduler's step function.
//!
//! Nothing here does I/O, reads a clock or prints.
//!
//! This crate has no stable Rust interface yet. Its modules are hidden because they serve derig's other crates,
//! which pin its exact version, and they change without notice.

#[doc(hidden)]
pub mod identity;
#[doc(hidden)]
pub mod kinds;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod builtin;
#[doc(hidden)]
pub mod object;
#[doc(hidden)]
pub mod catalogue;
#[doc(hidden)]
pub mod jsonpath;
#[doc(hidden)]
pub mod markers;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod selector;
mod conditions;
mod matching;
#[doc(hidden)]
pub mod documents;
#[doc(hidden)]
pub mod duration;
#[doc(hidden)]
pub mod kind_names;
#[doc(hidden)]
pub mod manifest;
