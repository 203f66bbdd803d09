//! Updates a run with the results of its reads, writes and watches.

use std::time::Duration;

use derig_model::names::GroupKind;
use derig_model::names::builtin::{CRD, NAMESPACE, PIN, POD, is_controller_finalizer};
use derig_model::objects::Object;
use derig_model::objects::denial::{Denial, Denier};
use derig_model::objects::object_ref::ObjectRef;
use derig_model::objects::snapshot::{Change, Detail, Failure, Found, Id, Read};

use super::messages::Purpose;
use super::{Batch, Command, Ending, Event, Input, Reply, Run, Write};

/// A conflict is no fault, so the first few are retried at once.
const FREE_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

impl Run {
    pub fn accept(&mut self, now: Duration, input: Input) {
        match input {
            Input::Read(batch, replies) => self.take_in_reads(now, batch, replies),
            Input::Wrote(id, write, reply) => self.take_in_write(now, id, write, reply),
            Input::Seen(object) if self.may_join_later(&object) && self.affects_plan(&object) => {
                self.arrivals.hold(now, *object)
            }
            Input::Seen(object) => {
                self.arrivals.forget(&object.uid);
                self.take_in_object(now, *object);
            }
            Input::Went(uid) => {
                self.arrivals.forget(&uid);
                if let Some(id) = self.snapshot().by_uid(&uid) {
                    self.mark_gone(now, id);
                }
            }
            Input::WatchBegan(read) => self.read(vec![read], Purpose::CatchUp),
            Input::WatchEnded(read) => self.watches.note_end(read, now),
            Input::Discovered(kinds) => {
                self.readings.is_under_way = false;
                self.readings.is_discovering = false;
                match &kinds {
                    Some(kinds) => self.planner.snapshot.rediscover(kinds),
                    None => {
                        self.wants_discovery = true;
                        self.note_read_fault(
                            now,
                            Some("the cluster's kinds cannot be read".to_owned()),
                        );
                    }
                }
                self.is_outdated = true;
            }
            Input::Interrupted => self.end(Ending::Interrupted),
        }
    }

    pub(super) fn take_in_object(&mut self, now: Duration, object: Object) {
        self.is_outdated |= self.is_scheduled_during_emptying(&object);
        let (id, change) = self.planner.snapshot.observe(object);
        if change != Change::Shape || self.affects_plan(&self.snapshot()[id]) {
            self.note(now, id, change);
        }
    }

    fn is_scheduled_during_emptying(&self, seen: &Object) -> bool {
        let snapshot = self.snapshot();
        let has_node = |object: &Object| object.is(POD) && object.text("/spec/nodeName").is_some();
        self.planner.request.external.is_some()
            && has_node(seen)
            && (snapshot.by_uid(&seen.uid)).is_none_or(|known| !has_node(&snapshot[known]))
    }

    /// Whether a change to the object could change the plan. A watch also reports objects that have
    /// nothing to do with the target.
    fn affects_plan(&self, object: &Object) -> bool {
        let snapshot = self.snapshot();
        let scope = &self.plan.scope;
        snapshot
            .all_at(&object.address)
            .any(|same_named| scope.contains(same_named))
            || self.planner.request.external.is_some()
            || object
                .namespace()
                .is_some_and(|namespace| scope.namespaces.contains(namespace))
            || object
                .owners
                .iter()
                .filter_map(|owner| snapshot.by_uid(&owner.uid))
                .any(|owner| scope.contains(owner))
            || object
                .finalizers
                .iter()
                .any(|finalizer| is_controller_finalizer(&finalizer.name))
    }

    pub(super) fn reference(&self, id: Id) -> ObjectRef {
        self.snapshot().reference(&self.snapshot()[id].address)
    }

    fn report(&mut self, event: Event) {
        self.commands.push(Command::Report(event));
    }

    fn mark_gone(&mut self, now: Duration, id: Id) {
        let change = self.planner.snapshot.mark_gone(id);
        self.note(now, id, change);
    }

    fn note(&mut self, now: Duration, id: Id, change: Change) {
        self.frontier.touch(id);
        self.is_outdated |= change == Change::Shape;
        let snapshot = &self.planner.snapshot;
        let is_new_crd =
            change == Change::Shape && snapshot[id].is(CRD) && self.planner.history.is_new(id);
        self.wants_discovery |= is_new_crd && snapshot.defined_by(id).is_none();
        if change == Change::Minor || self.snapshot()[id].alive() || !self.plan.scope.contains(id) {
            return;
        }
        self.progress.insert(id, now);
        self.frontier.note_progress(id, now);
        self.last_activity = now;
        let object = &self.planner.snapshot[id];
        if object.gone {
            let contents = self
                .planner
                .snapshot
                .contents(object.name())
                .filter(|_| object.is(NAMESPACE));
            // A Namespace that is gone was empty. Its contents are not watched, and the caller may
            // have lost the right to list them.
            for content in contents
                .filter(|&content| self.plan.scope.contains(content))
                .collect::<Vec<Id>>()
            {
                self.planner.snapshot.presume_gone(content);
                self.frontier.touch(content);
            }
            self.report(Event::Gone {
                object: self.reference(id),
            });
        }
    }

    fn take_in_reads(&mut self, now: Duration, batch: Batch, replies: Vec<Result<Found, Failure>>) {
        let mut fault = None;
        for (read, reply) in batch.reads.into_iter().zip(replies) {
            if let Err(Failure::Broken(error)) = &reply {
                let snapshot = self.snapshot();
                let scope = &self.plan.scope;
                let has_members = snapshot.of_kind(&read.kind).any(|id| scope.contains(id));
                let loses_its_crd = snapshot
                    .crd_of(&read.kind)
                    .is_some_and(|crd| scope.deletes(crd) && snapshot[crd].alive());
                // Another product's API may fail just because the teardown has rightly removed its
                // backend.
                if has_members || loses_its_crd || read.kind.is_builtin() {
                    fault = Some(format!("{} cannot be read: {error}", read.kind));
                    // The failure is not recorded: the planner would not ask again, and would plan
                    // without these objects.
                    if batch.purpose == Purpose::WantedReads {
                        continue;
                    }
                }
            }
            if matches!(reply, Err(Failure::NotServed)) && self.awaits_any(&read.kind) {
                fault = Some(format!(
                    "{} is not served any more, so its objects are not known to be gone",
                    read.kind
                ));
                self.wants_discovery = true;
            }
            if batch.purpose == Purpose::Relist {
                self.watches.forget(&read);
                for id in self.snapshot().of_kind(&read.kind).collect::<Vec<Id>>() {
                    self.frontier.touch(id);
                }
            }
            for (id, change) in self.planner.snapshot.record(read, batch.horizon, reply) {
                self.note(now, id, change);
            }
        }
        match batch.purpose {
            Purpose::WantedReads => {
                self.is_reading_for_plan = false;
                self.note_read_fault(now, fault);
            }
            Purpose::Inspect(id) => self.note_answer(id),
            Purpose::Refresh(_) | Purpose::Check(_) | Purpose::Verify => {
                self.finish_rereading(now, batch.purpose, fault)
            }
            Purpose::Relist | Purpose::CatchUp if self.wants_discovery && fault.is_some() => {
                self.note_read_fault(now, fault)
            }
            Purpose::Relist | Purpose::CatchUp => {}
        }
    }

    fn awaits_any(&self, kind: &GroupKind) -> bool {
        self.snapshot()
            .of_kind(kind)
            .any(|id| self.plan.scope.contains(id) && !self.snapshot()[id].gone)
    }

    fn note_read_fault(&mut self, now: Duration, fault: Option<String>) {
        if let Some(message) = fault.clone().filter(|_| self.read_fault.is_none()) {
            self.report(Event::Notice {
                message: format!("{message}; trying again"),
            });
        }
        self.read_fault = fault.map(|message| (message, now + LONGEST_PAUSE));
    }

    fn finish_rereading(&mut self, now: Duration, purpose: Purpose, fault: Option<String>) {
        self.readings.is_under_way = false;
        self.note_read_fault(now, fault);
        match purpose {
            Purpose::Refresh(_) if self.read_fault.is_some() => self.readings.wants_whole = true,
            _ if self.read_fault.is_some() => {}
            Purpose::Check(began) => {
                self.readings.check = Some((began, now - began));
                self.frontier.note_reread();
                self.is_outdated |= self.has_storage() || self.planner.request.keep_data;
            }
            Purpose::Refresh(began) => {
                self.readings.whole = Some(began);
                self.note_listing_of_jobs(began);
                self.readings.check = Some((began, now - began));
                self.frontier.note_reread();
                // A binding or a reclaim policy changes with no sign in the metadata, and so does a
                // status.
                self.is_outdated = true;
            }
            _ => {
                self.is_verified = true;
                // An object can come to stand for something outside with no sign in its metadata.
                self.is_outdated |= self.planner.request.external.is_some();
                self.is_outdated |= self.plan.scope.ids().any(|id| !self.snapshot()[id].gone);
            }
        }
    }

    /// Marks the object's request as answered, and wakes the objects of the same name, which wait
    /// for that answer too.
    fn note_answer(&mut self, id: Id) {
        self.busy.remove(&id);
        let snapshot = &self.planner.snapshot;
        for same_named in snapshot.all_at(&snapshot[id].address) {
            self.frontier.touch(same_named);
        }
    }

    /// A DELETE that failed its precondition deleted nothing, so a new object of that name is not
    /// one that was recreated after our DELETE.
    fn note_conflict(&mut self, id: Id) {
        self.failures.entry(id).or_default().conflicts += 1;
        let snapshot = &self.planner.snapshot;
        let object = &self.planner.snapshot[id];
        let may_have_worked = snapshot.is_aggregated(object.kind())
            || self
                .failures
                .get(&id)
                .is_some_and(|failures| failures.fault.is_some());
        if !may_have_worked {
            self.planner.history.deleted.remove(&id);
            self.is_outdated |= snapshot.at(&object.address) != Some(id);
        }
    }

    /// Records whether a DELETE is unconfirmed. If it may have done nothing, a new object of the
    /// same name could be someone else's.
    fn note_confirmation(&mut self, id: Id, reply: &Reply) {
        let snapshot = &self.planner.snapshot;
        let unconfirmed = &mut self.planner.history.unconfirmed;
        let has_changed = match reply {
            Reply::Failed { .. } => unconfirmed.insert(id),
            Reply::Gone | Reply::Changed(_) => unconfirmed.remove(&id),
            Reply::Unclear | Reply::Denied(_) => false,
        };
        self.is_outdated |= has_changed && snapshot.at(&snapshot[id].address) != Some(id);
    }

    fn take_in_write(&mut self, now: Duration, id: Id, write: Write, reply: Reply) {
        self.writes_in_flight -= 1;
        if let Write::Retain(switch) = &write {
            return self.take_in_switch(now, switch, reply);
        }
        // The annotation only helps a later run, so its failure is ignored.
        if matches!(write, Write::Annotate { .. }) {
            return;
        }
        self.note_answer(id);
        if matches!(write, Write::Delete { .. }) {
            self.note_confirmation(id, &reply);
        }
        match reply {
            Reply::Gone => self.mark_gone(now, id),
            Reply::Changed(object) => {
                let (_, change) = self.planner.snapshot.observe(*object);
                self.note_success(now, id, write);
                self.note(now, id, change);
            }
            Reply::Unclear => {
                if matches!(write, Write::Delete { .. }) {
                    self.note_conflict(id);
                }
                self.back_off(now, id, FREE_RETRIES);
                let object = &self.planner.snapshot[id];
                let get = Read::get(
                    &object.address,
                    if object.body.is_some() {
                        Detail::Full
                    } else {
                        Detail::Metadata
                    },
                );
                self.busy.insert(id);
                self.read(vec![get], Purpose::Inspect(id));
            }
            Reply::Denied(denial) => self.note_denial(now, id, &write, denial),
            Reply::Failed {
                message,
                retry_after,
            } => {
                let failures = self.back_off(now, id, 0);
                failures.retry_at = failures
                    .retry_at
                    .max(now.saturating_add(retry_after.unwrap_or_default()));
                failures.denial = None;
                if failures.fault.replace(message.clone()).is_none() {
                    self.report(Event::Retrying {
                        object: self.reference(id),
                        message,
                    });
                }
            }
        }
    }

    fn back_off(&mut self, now: Duration, id: Id, free: u32) -> &mut super::Failures {
        let failures = self.failures.entry(id).or_default();
        if let Some(doublings) = failures.count.checked_sub(free) {
            failures.retry_at = now + (FIRST_PAUSE * 2u32.pow(doublings.min(8))).min(LONGEST_PAUSE);
        }
        failures.count += 1;
        failures
    }

    fn note_success(&mut self, now: Duration, id: Id, write: Write) {
        let object = self.reference(id);
        let state = &self.planner.snapshot[id];
        let event = match write {
            Write::Annotate { .. } | Write::Retain(_) => return,
            Write::Delete { .. } if state.gone => return,
            Write::Delete { .. } => {
                let finalizers = state
                    .pending_finalizers()
                    .map(|finalizer| finalizer.name.clone())
                    .collect();
                state
                    .terminating()
                    .then_some(Event::Terminating { object, finalizers })
            }
            Write::AddFinalizer(finalizer) => state
                .has_finalizer(&finalizer)
                .then_some(Event::FinalizerAdded { object, finalizer }),
            Write::RemoveFinalizer(finalizer) => (state.gone || !state.has_finalizer(&finalizer))
                .then_some(Event::FinalizerRemoved { object, finalizer }),
        };
        let has_effect = event.is_some();
        self.commands.extend(event.map(Command::Report));
        // Even a success counts as an attempt: a controller may undo it at once, and repeats must
        // back off.
        let failures = self.back_off(now, id, FREE_RETRIES);
        failures.denial = None;
        failures.fault = (!has_effect)
            .then(|| "the server accepts the change, but a webhook undoes it".to_owned());
    }

    fn note_denial(&mut self, now: Duration, id: Id, write: &Write, denial: Denial) {
        let history = &mut self.planner.history;
        // The planner may know an order that changes the answer, or do without the pin.
        let calls_for_new_plan = match write {
            Write::Delete { .. } => {
                history.deleted.remove(&id);
                history.denials.insert(id, denial.clone()).is_none() && denial.by != Denier::Rbac
            }
            Write::AddFinalizer(name) if name == PIN => {
                history.unpatchable.insert(id, denial.clone()).is_none()
            }
            _ => false,
        };
        self.is_outdated |= calls_for_new_plan;
        let message = denial.summary();
        if self.back_off(now, id, 0).denial.replace(denial).is_none() {
            self.last_activity = now;
            self.report(Event::Retrying {
                object: self.reference(id),
                message,
            });
        }
    }
}
