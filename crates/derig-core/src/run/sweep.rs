//! For a run that began after its Namespace was deleted, while the caller keeps the namespace
//! controller from deleting the contents.

use std::time::Duration;

use derig_model::names::builtin::NAMESPACE;

use super::Run;

impl Run {
    /// Whether the run has come to the point at which it would have deleted this Namespace.
    pub fn is_ready_for_sweep(&self, namespace: &str, now: Duration) -> bool {
        let id = self.snapshot().find(NAMESPACE, None, namespace);
        let mut own = self
            .plan
            .graph
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| id.is_some() && node.object == id);
        !self.is_outdated
            && own.all(|(node, _)| {
                self.frontier.has_opened(node, now)
                    && !self.arrivals.began_by(self.frontier.opens_at(node))
            })
    }
}
