//! The DependencyRules that a cluster holds.

use derig_core::builtin::DEPENDENCY_RULE;
use derig_core::plan::report::Note;
use derig_core::request::Request;
use derig_core::rules::InCluster;
use derig_core::snapshot::{Detail, Read, Snapshot};

use crate::api::Api;
use crate::reads;

/// Reads the cluster's rules for [`InCluster::follow`].
///
/// The read goes into the snapshot, so one that fails is among what the plan could not see.
pub async fn follow(api: &Api, snapshot: &mut Snapshot, request: &mut Request) -> Vec<Note> {
    let read = Read::list(&DEPENDENCY_RULE.id(), None, Detail::Full);
    let Some(kind) = snapshot.kinds.get(&read.kind) else { return Vec::new() };
    let reply = reads::read(api, kind, &read).await.map_err(reads::failure);
    snapshot.record(read, snapshot.next_id(), reply);
    InCluster::follow(snapshot, request)
}
