//! The API server's answers.

use std::time::Duration;

use derig_core::run::{Reply, Write};
use derig_model::names::Address;
use derig_model::objects::denial::{Denial, Denier};
use derig_model::objects::snapshot::{Detail, Filter, Found, Read};
use derig_model::objects::{Finalizer, Object};

use super::Cluster;

/// Which requests fail or are denied.
#[derive(Clone, Debug, Default)]
pub struct FaultSchedule {
    pub seed: u64,
    /// The percentage of requests that fail, a write perhaps after it took effect, and of watches
    /// that end early.
    pub faults: usize,
    /// Every read fails until then.
    pub unreadable_until: Duration,
    /// DELETEs that are turned down once the run has begun, and how often.
    pub denials: Vec<(Address, Denier, usize)>,
}

impl FaultSchedule {
    pub(super) fn denial(&mut self, address: &Address, write: &Write) -> Option<Denial> {
        let mut denials = self
            .denials
            .iter_mut()
            .filter(|_| matches!(write, Write::Delete { .. }));
        let (_, by, times) = denials.find(|(denied, _, times)| denied == address && *times > 0)?;
        *times -= 1;
        Some(Denial {
            by: by.clone(),
            message: "not now".to_owned(),
        })
    }
}

/// The object as this read or watch would show it, if at all.
pub(super) fn view(read: &Read, object: &Object) -> Option<Object> {
    let matches = read.kind == *object.kind()
        && read
            .namespace
            .as_deref()
            .is_none_or(|namespace| object.namespace() == Some(namespace))
        && read
            .name
            .as_deref()
            .is_none_or(|name| object.name() == name);
    matches.then(|| Object {
        body: object.body.clone().filter(|_| read.detail == Detail::Full),
        ..object.clone()
    })
}

impl Cluster {
    pub(super) fn read(&self, read: &Read, filter: Option<&Filter>) -> Found {
        let mut found = Found {
            resource_version: self.log.len().to_string(),
            ..Found::default()
        };
        for object in self
            .objects
            .values()
            .filter_map(|object| view(read, object))
        {
            found.add(object, filter);
        }
        found
    }

    /// `known` is the object as derig had it, which is where the preconditions come from.
    pub(super) fn write(&mut self, known: &Object, write: &Write) -> Reply {
        let Some(mut object) = self.objects.get(&known.address).cloned() else {
            return Reply::Gone;
        };
        let is_exact = !matches!(
            write,
            Write::Delete { exact: false } | Write::Annotate { .. }
        );
        if object.uid != known.uid
            || (is_exact && object.resource_version != known.resource_version)
        {
            return Reply::Unclear;
        }
        if matches!(write, Write::Delete { .. }) && object.alive() {
            self.deletes.push((self.log.len(), object.clone()));
        }
        let after = match write {
            Write::Annotate { key, value } => {
                object.annotations.insert((*key).to_owned(), value.clone());
                self.store(object)
            }
            Write::Retain(switch) => self.store(switch.edit.applied_to(&object)),
            Write::Delete { .. } => match self.delete(&known.address) {
                after if after.gone => return Reply::Gone,
                after => after,
            },
            Write::AddFinalizer(name) => {
                object.finalizers.push(Finalizer {
                    name: name.clone(),
                    manager: None,
                    removed: false,
                });
                self.store(object)
            }
            Write::RemoveFinalizer(name) => {
                object
                    .finalizers
                    .retain(|finalizer| finalizer.name != *name);
                self.store(object)
            }
        };
        // A patch's answer does not say that it let the object go.
        Reply::Changed(Box::new(Object {
            body: None,
            gone: false,
            ..after
        }))
    }
}
