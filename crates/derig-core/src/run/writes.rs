//! Sends a run's writes, each only if the facts behind it are current and no earlier one is
//! pending.

use std::time::Duration;

use derig_model::names::builtin::PIN;
use derig_model::objects::denial::Denier;
use derig_model::objects::snapshot::Id;

use super::{Command, Parked, Run, Write};
use crate::order::graph::{NodeId, Task};

/// After this many conflicts, an object that keeps changing is deleted by its UID alone.
const MOST_CONFLICTS: u32 = 3;

impl Run {
    /// Some controllers do nothing while their object has another finalizer, so a cautious pin is
    /// given up in a stall.
    pub(super) fn wait(&mut self, node: NodeId, id: Id, now: Duration) -> Parked {
        let may_yield = matches!(&self.plan.graph.nodes[node].task, Task::Delete(deletion) if deletion.pin_yields);
        if !(may_yield
            && self.snapshot()[id].terminating()
            && self.snapshot()[id].has_finalizer(PIN))
        {
            return Parked::Moving;
        }
        let due = self
            .progress
            .get(&id)
            .copied()
            .unwrap_or_default()
            .saturating_add(self.settings.patience);
        if now < due {
            self.frontier.wake(node, due);
            return Parked::Moving;
        }
        self.write(node, id, Write::RemoveFinalizer(PIN.to_owned()), false, now)
    }

    /// Every write that deletes, or takes a finalizer off, passes through here.
    pub(super) fn write(
        &mut self,
        node: NodeId,
        id: Id,
        mut write: Write,
        dispensable: bool,
        now: Duration,
    ) -> Parked {
        if self.awaits_a_switch(id, &write) {
            return Parked::Denied;
        }
        let failures = self.failures.get(&id);
        let denial = failures
            .and_then(|failures| failures.denial.as_ref())
            .or(self.planner.history.denials.get(&id));
        if dispensable && denial.is_some_and(|denial| denial.by == Denier::Rbac) {
            self.commands
                .extend(self.watches.cover(&self.planner.snapshot, id, false));
            return Parked::Moving;
        }
        if let Some(failures) =
            failures.filter(|failures| failures.retry_at > now && !self.busy.contains(&id))
        {
            self.frontier.wake(node, failures.retry_at);
            return if failures.denial.is_some() {
                Parked::Denied
            } else {
                Parked::Moving
            };
        }
        // Wait for the reply about an earlier object of this name: only that shows whether this one
        // was recreated after our DELETE.
        let snapshot = &self.planner.snapshot;
        if snapshot
            .all_at(&snapshot[id].address)
            .any(|same_named| self.busy.contains(&same_named))
        {
            return Parked::Moving;
        }
        let is_about_the_pin = matches!(&write, Write::AddFinalizer(name) | Write::RemoveFinalizer(name) if name == PIN);
        if !is_about_the_pin && !self.readings.is_current(self.frontier.opens_at(node), now) {
            self.frontier.hold_until_reread(node);
            return Parked::Stale;
        }
        if self.arrivals.began_by(self.frontier.opens_at(node)) {
            self.arrivals.await_them();
            return Parked::Moving;
        }
        // A change of status alone calls for no new plan, yet it can fail a field selector.
        if self.is_named(id)
            && snapshot[id].alive()
            && self.planner.request.has_deselected(&snapshot[id])
        {
            self.is_outdated = true;
            return Parked::Moving;
        }
        if let Write::Delete { exact } = &mut write {
            // A later version may have lost its retain switch.
            let request = &self.planner.request;
            *exact |= failures.is_none_or(|failures| failures.conflicts < MOST_CONFLICTS)
                || (request.keep_data && request.catalogue().has_switch(&snapshot[id]));
        }
        // Recorded before the reply, since a watch may report a new object of this name first. A
        // pin on a terminating object shows that an earlier run deleted it.
        if matches!(&write, Write::Delete { .. })
            || (is_about_the_pin && snapshot[id].terminating())
        {
            self.planner.history.deleted.insert(id);
        }
        if matches!(&write, Write::AddFinalizer(_)) {
            self.planner.history.pinned.insert(id);
        }
        self.writes_in_flight += 1;
        self.busy.insert(id);
        self.commands.push(Command::Write(id, write));
        Parked::Moving
    }
}
