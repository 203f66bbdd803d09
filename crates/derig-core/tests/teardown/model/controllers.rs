//! What moves without derig: the garbage collector, the namespace controller, kubelets and
//! operators.

use std::collections::HashSet;
use std::time::Duration;

use derig_model::names::Address;
use derig_model::names::builtin::{JOB, NAMESPACE, POD, is_controller_finalizer};
use derig_model::objects::Object;
use serde_json::json;

use super::{Behaviour, Cluster};

pub enum ControllerAction {
    Create(Box<Object>),
    Delete(Address),
    Remove(Address),
    Finalize(Address),
    Finish(Address),
}

fn has_finished(job: &Object) -> bool {
    !job.field("/status").is_null()
}

impl Cluster {
    /// Everything that some controller could do next.
    pub(super) fn controller_actions(&self) -> Vec<ControllerAction> {
        let present: HashSet<&str> = self
            .objects
            .values()
            .map(|object| object.uid.as_str())
            .collect();
        let closing = self
            .objects
            .values()
            .filter(|object| object.is(NAMESPACE) && object.terminating());
        let terminating_namespaces: Vec<&str> = closing.map(Object::name).collect();
        let action = |object: &Object| {
            let address = || object.address.clone();
            if object.alive() {
                let is_garbage = !object.owners.is_empty()
                    && object
                        .owners
                        .iter()
                        .all(|owner| !present.contains(&*owner.uid));
                if is_garbage
                    || object
                        .namespace()
                        .is_some_and(|name| terminating_namespaces.contains(&name))
                {
                    return Some(ControllerAction::Delete(address()));
                }
                let is_busy = |behaviour: &Behaviour| matches!(behaviour, Behaviour::BusyUntil(time) if self.now < *time);
                return (object.is(JOB)
                    && !has_finished(object)
                    && !self.behaviours_of(&object.address).iter().any(is_busy))
                .then(|| ControllerAction::Finish(address()));
            }
            if object
                .finalizers
                .iter()
                .any(|finalizer| is_controller_finalizer(&finalizer.name))
            {
                return self.clean_up(object);
            }
            let is_empty = || {
                self.objects
                    .values()
                    .all(|other| other.namespace() != Some(object.name()))
            };
            let may_go = object.finalizers.is_empty() && (object.is(POD) || is_empty());
            may_go.then(|| ControllerAction::Remove(address()))
        };
        self.objects.values().filter_map(action).collect()
    }

    fn clean_up(&self, object: &Object) -> Option<ControllerAction> {
        for behaviour in self.behaviours_of(&object.address) {
            match behaviour {
                Behaviour::RunsOn(parts)
                    if !parts.iter().all(|part| self.objects.contains_key(part)) =>
                {
                    return None;
                }
                Behaviour::WaitsFor(other) if self.objects.contains_key(other) => return None,
                Behaviour::BusyUntil(time) if self.now < *time => return None,
                Behaviour::RunsJob(job) => {
                    let mut states = self
                        .log
                        .iter()
                        .map(|change| &change.object)
                        .filter(|state| state.uid == job.uid);
                    let may_create = self.objects[&NAMESPACE.at(None, job.namespace()?)].alive();
                    match states.next_back() {
                        Some(last) if has_finished(last) => {}
                        None if may_create => return Some(ControllerAction::Create(job.clone())),
                        _ => return None,
                    }
                }
                _ => {}
            }
        }
        Some(ControllerAction::Finalize(object.address.clone()))
    }

    /// The times at which a controller may act though nothing has changed.
    pub(super) fn wake_times(&self) -> Vec<Duration> {
        let time = |behaviour: &Behaviour| {
            if let Behaviour::BusyUntil(time) = behaviour {
                Some(*time)
            } else {
                None
            }
        };
        self.behaviours
            .values()
            .flatten()
            .filter_map(time)
            .collect()
    }

    pub(super) fn carry_out(&mut self, action: ControllerAction) {
        match action {
            ControllerAction::Create(object) => self.create(*object),
            ControllerAction::Delete(address) => drop(self.delete(&address)),
            ControllerAction::Remove(address) => self.change(&address, |object| object.gone = true),
            ControllerAction::Finalize(address) => {
                for behaviour in self.behaviours_of(&address).to_vec() {
                    if let Behaviour::Leaves(left_behind) = behaviour {
                        self.create(*left_behind);
                    }
                }
                self.change(&address, |object| {
                    object
                        .finalizers
                        .retain(|finalizer| !is_controller_finalizer(&finalizer.name))
                });
            }
            ControllerAction::Finish(address) => self.change(&address, |job| {
                job.body.as_mut().unwrap()["status"] =
                    json!({"conditions": [{"type": "Complete", "status": "True"}]});
            }),
        }
    }

    pub fn change(&mut self, address: &Address, edit: impl FnOnce(&mut Object)) {
        let mut object = self.objects[address].clone();
        edit(&mut object);
        self.store(object);
    }
}
