//! The rules that a cluster holds.

use derig_core::plan::report::Note;
use derig_core::request::Request;
use derig_core::rules::InCluster;
use derig_core::snapshot::{Detail, Read, Snapshot};
use futures::future::join_all;

use crate::api::Api;
use crate::reads;

/// Reads the cluster's rules for [`InCluster::follow`].
///
/// The reads go into the snapshot, so one that fails is among what the plan could not see.
pub async fn follow(api: &Api, snapshot: &mut Snapshot, request: &mut Request) -> Vec<Note> {
    let served = InCluster::KINDS.iter().filter_map(|kind| snapshot.kinds.get(&kind.id()));
    let replies = join_all(served.map(async |kind| {
        let read = Read::list(&kind.id, None, Detail::Full);
        let reply = reads::read(api, kind, &read).await.map_err(reads::failure);
        (read, reply)
    }));
    for (read, reply) in replies.await {
        snapshot.record(read, snapshot.next_id(), reply);
    }
    InCluster::follow(snapshot, request)
}
