//! A Job that starts during a run may be part of a clean-up, so it is left to finish. Where Jobs
//! keep starting, that wait would never end.
//!
//! So if several are running when every finalizer has finished, the cluster is read once more.
//! Only the Jobs that exist by then are waited for.

use std::time::Duration;

use derig_model::names::builtin::is_controller_finalizer;
use derig_model::objects::Finalizer;

use super::Run;
use crate::order::graph::Task;

impl Run {
    /// Works out when a reading can show every Job that a clean-up has started.
    pub(super) fn note_jobs_of_plan(&mut self) {
        let snapshot = &self.planner.snapshot;
        let graph = &self.plan.graph;
        let is_clean_up = |finalizer: &Finalizer| is_controller_finalizer(&finalizer.name);
        let with_clean_up =
            (self.plan.scope.ids()).filter(|&id| snapshot[id].finalizers.iter().any(is_clean_up));
        self.lists_jobs_at = None;
        if (with_clean_up.clone())
            .any(|id| !snapshot[id].gone && snapshot[id].pending_finalizers().any(is_clean_up))
        {
            self.planner.history.first_after_clean_ups = None;
            return;
        }
        let running = graph.nodes.iter().filter(|node| {
            matches!(&node.task, Task::Delete(deletion) if deletion.finishes_first)
                && (node.object)
                    .is_some_and(|id| snapshot[id].alive() && !snapshot[id].has_finished())
        });
        if running.count() > 1 && self.planner.history.first_after_clean_ups.is_none() {
            let ended = with_clean_up
                .filter_map(|id| self.progress.get(&id).copied())
                .max();
            let settle = graph.edges.iter().map(|edge| edge.settle).max();
            self.lists_jobs_at = Some(
                ended
                    .unwrap_or_default()
                    .saturating_add(settle.unwrap_or_default()),
            );
        }
    }

    /// Takes note of a whole reading that began at this time.
    pub(super) fn note_listing_of_jobs(&mut self, began: Duration) {
        if self.lists_jobs_at.take_if(|due| *due <= began).is_some() {
            self.planner.history.first_after_clean_ups = Some(self.snapshot().next_id());
        }
    }
}
