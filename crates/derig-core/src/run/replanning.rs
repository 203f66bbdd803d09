//! Plans again during a run, and follows the new plan if it stays within what was agreed.

use derig_model::names::builtin::{POD, is_controller_finalizer};
use derig_model::objects::object_ref::Note;

use super::frontier::Frontier;
use super::messages::Purpose;
use super::{Command, Ending, Event, Run};
use crate::plan::Next;
use crate::plan::report::added;

impl Run {
    pub(super) fn replan(&mut self) {
        match self.planner.advance() {
            Ok(Next::Read(reads)) => {
                self.is_reading_for_plan = true;
                self.read(reads, Purpose::WantedReads);
            }
            Ok(Next::Probe(_)) => unreachable!("the planner asks for no dry runs during a run"),
            Ok(Next::Plan(plan)) => {
                let unagreed = plan.report.beyond(&self.agreed);
                for Note { object, reason, .. } in
                    added(&plan.report.stays, &self.plan.report.stays)
                {
                    self.commands.push(Command::Report(Event::Notice {
                        message: format!("{object} stays: it {reason}"),
                    }));
                }
                self.plan = *plan;
                self.is_outdated = false;
                self.follow_plan();
                if !unagreed.is_empty() {
                    self.ending = Some((Ending::Changed, unagreed));
                }
            }
            Err(error) => {
                self.commands.push(Command::Report(Event::Notice {
                    message: error.to_string(),
                }));
                self.end(Ending::Changed);
            }
        }
    }

    pub(super) fn follow_plan(&mut self) {
        self.frontier = Frontier::new(&self.plan.graph, &self.progress, &self.yielded);
        self.parked.clear();
        self.note_switches_of_plan();
        self.note_jobs_of_plan();
        self.watches
            .follow(&self.plan.scope, &self.planner.snapshot);
        // These kinds are the likeliest to gain objects while others are waited for.
        for id in self.plan.scope.ids() {
            let object = &self.planner.snapshot[id];
            if !object.gone
                && (object.is(POD)
                    || object
                        .finalizers
                        .iter()
                        .any(|finalizer| is_controller_finalizer(&finalizer.name)))
            {
                // Whether a new Pod is in the way of `--external` depends on its node.
                let body = object.is(POD) && self.planner.request.external.is_some();
                self.commands
                    .extend(self.watches.cover(&self.planner.snapshot, id, body));
            }
        }
    }
}
