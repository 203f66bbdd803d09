//! A stage's controller, which meets faults all the time and is killed now and then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::Duration;

use derig_testbed::faults::{Fault, FaultSchedule};

use crate::rule_support::Rules;
use crate::stage::{Stage, binary};
use crate::trial::Policy;

pub struct Controller {
    shared: Arc<Shared>,
    supervisor: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    policies: Mutex<Vec<Policy>>,
    must_be_killed: AtomicBool,
    is_over: AtomicBool,
}

impl Controller {
    /// The one that runs already, or else a new one.
    pub fn of(stage: &'static Stage) -> Arc<Self> {
        let mut running = stage.controller.lock().unwrap();
        running.upgrade().unwrap_or_else(|| {
            let shared = Arc::<Shared>::default();
            let controller = Arc::new(Self {
                shared: shared.clone(),
                supervisor: Some(thread::spawn(move || supervise(stage, &shared))),
            });
            *running = Arc::downgrade(&controller);
            controller
        })
    }

    /// It sees each request first, including those about other scenes.
    pub fn add_policy(&self, policy: Policy) {
        self.shared.policies.lock().unwrap().push(policy);
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::Relaxed);
        _ = self.supervisor.take().map(JoinHandle::join);
    }
}

/// Restarts the controller whenever it ends or is due for a SIGKILL, as a kubelet would.
fn supervise(stage: &Stage, shared: &Arc<Shared>) {
    // The paths of a seed's objects hold its number, so its faults follow from that.
    let schedule = Mutex::new(FaultSchedule::new(0, 4));
    let state = shared.clone();
    let base = &stage.base;
    let _proxy = base.proxy(("controller.kubeconfig", "proxy.kubeconfig"), move |call| {
        let policies = state.policies.lock().unwrap().clone();
        if let Some(fault) = policies.iter().find_map(|policy| policy(call)) {
            return Some(fault);
        }
        let (fault, mut rng) = schedule.lock().unwrap().meet(call);
        // A restart holds up every seed, and only the marks of the family `rules` are few.
        let kills = if call.path.contains("/namespaces/rules-") {
            8
        } else {
            1
        };
        let is_killed = call.is_write() && rng.chance(kills);
        state.must_be_killed.fetch_or(is_killed, Ordering::Relaxed);
        let fault = if is_killed {
            Some(rng.pick(&[Fault::Hang, Fault::LoseReply]))
        } else {
            fault
        };
        if let Some(fault) = fault {
            let kill = if is_killed { ", SIGKILL" } else { "" };
            println!("controller: {fault:?} {}{kill}", call.key());
        }
        fault
    });
    let line = format!(
        "controller --kubeconfig proxy.kubeconfig --listen {} {}",
        base.service_address(),
        stage.controller_flags
    );
    let is_over = || shared.is_over.load(Ordering::Relaxed);
    while !is_over() {
        let mut controller = base.spawn(binary(), &line);
        while !is_over()
            && !controller.has_ended()
            && !shared.must_be_killed.swap(false, Ordering::Relaxed)
        {
            sleep(Duration::from_millis(10));
        }
    }
}
