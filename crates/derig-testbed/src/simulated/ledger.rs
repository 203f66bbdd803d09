//! The world outside the cluster: one resource for each object that an operator has taken up.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Scene;
use crate::scene::names::Name;

#[derive(Default)]
pub struct Ledger {
    entries: Mutex<Vec<Name>>,
    paused: AtomicBool,
}

impl Ledger {
    pub fn open(&self, name: &Name) {
        self.close(name);
        self.entries.lock().unwrap().push(name.clone());
    }

    pub fn close(&self, name: &Name) {
        self.entries.lock().unwrap().retain(|entry| entry != name);
    }

    pub fn entries(&self) -> Vec<Name> {
        self.entries.lock().unwrap().clone()
    }

    pub fn is_paused(&self) -> bool {
        self.paused.load(Ordering::Relaxed)
    }
}

impl Scene {
    /// Stalls every clean-up, so that a test can act in the middle of a teardown.
    pub fn pause_cleanups(&self) {
        self.ledger.paused.store(true, Ordering::Relaxed);
    }

    /// Lets the clean-ups go on.
    pub fn resume_cleanups(&self) {
        self.ledger.paused.store(false, Ordering::Relaxed);
    }
}
