//! The controller, under the ServiceAccount and RBAC that `derig manifests` prints.
//!
//! A cluster has only one, so these tests share a control plane of their own. Those that stop it each start another.

mod cascade;
mod chart;
mod cleanup;
mod coverage;
mod crashes;
mod deadlocks;
mod deny;
mod deployed;
mod drain;
mod edits;
mod hold;
mod index;
mod install;
mod planning;
mod relay;
mod restore;
mod status;
mod support;
