//! The store: objects, their versions, and what happened to them.

use std::collections::BTreeMap;
use std::time::Duration;

use derig_model::names::Address;
use derig_model::names::builtin::{NAMESPACE, PIN, POD};
use derig_model::objects::Object;
use jiff::Timestamp;

use crate::objects::definitions;

/// What controllers do about one object, beyond what Kubernetes itself does.
#[derive(Clone, Debug)]
pub enum Behaviour {
    /// Its finalizer works only while these exist.
    RunsOn(Vec<Address>),
    /// Its finalizer waits for this to go.
    WaitsFor(Address),
    /// Its finalizer does nothing before this time, and as a Job it runs until then.
    BusyUntil(Duration),
    /// Its finalizer makes this Job, and waits for it to finish.
    RunsJob(Box<Object>),
    /// Its finalizer makes this object just before it is removed.
    Leaves(Box<Object>),
    /// It is put back at once, this many times.
    Returns(usize),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub at: Duration,
    /// With `gone` set if the change removed it.
    pub object: Object,
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub now: Duration,
    pub objects: BTreeMap<Address, Object>,
    /// A resource version is a length of this.
    pub log: Vec<Change>,
    /// Each object that derig deleted, as it was a moment before, with the length of the log then.
    pub deletes: Vec<(usize, Object)>,
    pub behaviours: BTreeMap<Address, Vec<Behaviour>>,
}

impl Cluster {
    /// With the CRDs of every custom kind, and the Namespaces that the objects are in.
    pub fn of(objects: impl IntoIterator<Item = Object>) -> Self {
        let mut cluster = Self::default();
        for object in objects.into_iter().chain(definitions()) {
            if let Some(name) = object.namespace() {
                cluster.create(crate::objects::object(NAMESPACE, name));
            }
            cluster.create(object);
        }
        cluster
    }

    pub fn with(mut self, object: &Object, behaviour: Behaviour) -> Self {
        self.behaviours
            .entry(object.address.clone())
            .or_default()
            .push(behaviour);
        self
    }

    pub(super) fn behaviours_of(&self, address: &Address) -> &[Behaviour] {
        self.behaviours.get(address).map_or(&[], Vec::as_slice)
    }

    fn timestamp(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.now.as_secs() as i64).ok()
    }

    /// Does nothing where the server would refuse.
    pub fn create(&mut self, mut object: Object) {
        let is_open = |name| {
            self.objects
                .get(&NAMESPACE.at(None, name))
                .is_some_and(Object::alive)
        };
        if object.namespace().is_none_or(is_open) && !self.objects.contains_key(&object.address) {
            // What a test starts with is older than any deletion.
            object.created = self.timestamp().filter(|_| !self.now.is_zero());
            self.store(object);
        }
    }

    /// Returns the object as stored, or as it was last if nothing holds it any more.
    pub fn store(&mut self, mut object: Object) -> Object {
        let lingers = object.is(POD) || object.is(NAMESPACE) || !object.finalizers.is_empty();
        object.gone |= object.terminating() && !lingers;
        object.resource_version = (self.log.len() + 1).to_string();
        self.log.push(Change {
            at: self.now,
            object: object.clone(),
        });
        if object.gone {
            self.objects.remove(&object.address);
            self.follow_up(&object);
        } else {
            self.objects.insert(object.address.clone(), object.clone());
        }
        object
    }

    pub fn delete(&mut self, address: &Address) -> Object {
        let object = self.objects[address].clone();
        if object.terminating() {
            object
        } else {
            self.store(Object {
                deleted: self.timestamp(),
                ..object
            })
        }
    }

    fn follow_up(&mut self, gone: &Object) {
        let returns = |behaviour: &Behaviour| matches!(behaviour, Behaviour::Returns(times) if gone.uid.matches('+').count() < *times);
        if self.behaviours_of(&gone.address).iter().any(returns) {
            self.create(Object {
                uid: format!("{}+", gone.uid),
                deleted: None,
                gone: false,
                ..gone.clone()
            });
        }
    }

    fn first(&self, object: &Object, test: impl Fn(&Object) -> bool) -> Option<usize> {
        self.log
            .iter()
            .position(|change| change.object.uid == object.uid && test(&change.object))
    }

    /// The change by which anyone first deleted it.
    pub fn deletion(&self, object: &Object) -> Option<usize> {
        self.first(object, Object::terminating)
    }

    /// The change after which it was gone, or was held by nothing but derig's pin.
    pub fn departure(&self, object: &Object) -> Option<usize> {
        let is_only_pinned =
            |state: &Object| state.finalizers.len() == 1 && state.has_finalizer(PIN);
        self.first(object, |state| {
            state.gone || (state.terminating() && is_only_pinned(state))
        })
    }

    pub fn deleted_at(&self, object: &Object) -> Duration {
        self.log[self
            .deletion(object)
            .unwrap_or_else(|| panic!("{} was not deleted", object.address))]
        .at
    }

    /// Whether `needed` was deleted while `dependent` was still there.
    pub fn deleted_under(&self, dependent: &Object, needed: &Object) -> bool {
        let (Some(made), Some(deleted)) = (self.first(dependent, |_| true), self.deletion(needed))
        else {
            return false;
        };
        made < deleted
            && self
                .departure(dependent)
                .is_none_or(|departed| departed > deleted)
    }
}
