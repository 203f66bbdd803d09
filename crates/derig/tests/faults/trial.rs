//! Running one command under faults until it exits 0, and checking that its output is true.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use derig_testbed::faults::{Call, Fault, FaultSchedule, Rng};
use derig_testbed::{Outcome, Scene};
use serde_json::Value;

use crate::stage::binary;

const FAULTY_ATTEMPTS: u64 = 4;
/// Kinds of which every read may fail for a whole attempt.
const OUTAGES: [&str; 8] = [
    "buckets",
    "configmaps",
    "secrets",
    "pods",
    "deployments",
    "rolebindings",
    "services",
    "dependencyrules",
];

pub type Policy = Arc<dyn Fn(&mut Call) -> Option<Fault> + Send + Sync>;

/// What became of one attempt.
pub struct Attempt {
    /// `None` if it was killed.
    pub outcome: Option<Outcome>,
    pub written: Vec<String>,
    /// The objects that it tried to create.
    pub posted: Vec<Value>,
}

impl Attempt {
    pub fn code(&self) -> Option<i32> {
        self.outcome.as_ref()?.code
    }
}

/// Runs derig once behind the proxy. A request that the policy leaves hanging gets it a SIGKILL.
pub fn attempt(
    scene: &Scene,
    line: &str,
    policy: impl Fn(&mut Call) -> Option<Fault> + Send + Sync + 'static,
) -> Attempt {
    let must_be_killed = Arc::new(AtomicBool::new(false));
    let namespace = scene.text("$ns");
    let kill_flag = must_be_killed.clone();
    let name = namespace.clone();
    let posted = Arc::new(Mutex::new(Vec::<Value>::new()));
    let bodies = posted.clone();
    let proxy = scene.proxy(("admin.kubeconfig", "proxy.kubeconfig"), move |call| {
        if call.method == "POST" && call.is_write() {
            let body = serde_json::from_str(&call.body).unwrap();
            bodies.lock().unwrap().push(body);
        }
        let fault = policy(call);
        kill_flag.fetch_or(fault == Some(Fault::Hang), Ordering::Relaxed);
        if let Some(fault) = fault.filter(|fault| !matches!(fault, Fault::Hide(_))) {
            println!("{name}: {fault:?} {}", call.key());
        }
        fault
    });
    let mut derig = scene.spawn(
        binary(),
        &format!("{line} --yes --record record --kubeconfig proxy.kubeconfig"),
    );
    scene.wait_until("derig ends", || {
        Ok(derig.has_ended() || must_be_killed.load(Ordering::Relaxed))
    });
    // Dropping it kills it.
    let outcome = derig
        .has_ended()
        .then_some(derig)
        .map(|derig| derig.finish());

    let attempt = Attempt {
        outcome,
        written: proxy.written(),
        posted: posted.lock().unwrap().clone(),
    };
    let Attempt {
        outcome,
        written,
        posted,
    } = &attempt;
    let posts_its_own = posted
        .iter()
        .all(|object| object.to_string().contains(&namespace));
    let is_its_own = |key: &String| {
        key.contains(&namespace)
            || key.ends_with("/derig-fence")
            || key.contains("/derig-grant-")
            || (key.starts_with("POST ") && posts_its_own)
    };
    assert!(
        written.iter().all(is_its_own),
        "{namespace}: it wrote outside its scene: {written:?}"
    );
    if let Some(Outcome {
        code,
        stdout,
        stderr,
        ..
    }) = outcome
    {
        assert!(matches!(code, Some(0..=4)), "{namespace}: it crashed");
        let denies_changes = *code > Some(1)
            || [stdout, stderr]
                .iter()
                .any(|output| output.contains("Nothing was changed"));
        assert!(
            written.is_empty() || !denies_changes,
            "{namespace}: it says that nothing changed, after {written:?}"
        );
    }
    attempt
}

/// One attempt under the faults of this seed and round. `policy` sees each request first.
pub fn faulty_attempt(
    scene: &Scene,
    (seed, round): (u64, u64),
    line: &str,
    policy: Policy,
) -> Attempt {
    let mut rng = Rng::new(seed, &format!("attempt {round}"));
    let schedule = Mutex::new(FaultSchedule::new(
        seed.wrapping_mul(FAULTY_ATTEMPTS).wrapping_add(round),
        rng.pick(&[3, 6, 12]),
    ));
    let outage = rng.chance(12).then(|| format!("/{}", rng.pick(&OUTAGES)));
    // A run that cannot read its own target could only time out.
    let outage_lasts = Mutex::new(40_u32);
    let kills = rng.pick(&[0, 0, 25]);
    attempt(scene, line, move |call| {
        let (fault, mut rng) = schedule.lock().unwrap().meet(call);
        if call.method == "GET" && outage.as_ref().is_some_and(|kind| call.path.contains(kind)) {
            let mut left = outage_lasts.lock().unwrap();
            *left = left.saturating_sub(1);
            if *left > 0 {
                return Some(Fault::Status(500));
            }
        }
        let is_killed = (call.is_write() || call.is_watch()) && rng.chance(kills);
        policy(call).or(is_killed.then_some(Fault::Hang)).or(fault)
    })
}

/// Repeats the command until it exits 0, and gives every attempt. The last meets no faults and must succeed.
pub fn until_done(scene: &Scene, seed: u64, line: &str, policy: Policy) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for round in 0..FAULTY_ATTEMPTS {
        attempts.push(faulty_attempt(scene, (seed, round), line, policy.clone()));
        if attempts.last().and_then(Attempt::code) == Some(0) {
            return attempts;
        }
    }
    let without_faults = attempt(scene, line, |_| None);
    assert_eq!(
        without_faults.code(),
        Some(0),
        "{}: it did not finish when repeated",
        scene.text("$ns")
    );
    attempts.push(without_faults);
    attempts
}

/// Runs a command that cannot succeed twice under faults, which must not make it exit 0.
pub fn never_done(scene: &Scene, seed: u64, line: &str, policy: Policy) {
    for round in 0..2 {
        let ended = faulty_attempt(scene, (!seed, round), line, policy.clone());
        assert_ne!(
            ended.code(),
            Some(0),
            "{}: a false success",
            scene.text("$ns")
        );
    }
}

/// A policy that adds nothing to the seed's faults.
pub fn no_policy() -> Policy {
    Arc::new(|_| None)
}

/// A policy that acts once, just before the first write to a path with this ending arrives.
pub fn before_write(ending: String, act: impl FnOnce() + Send + 'static) -> Policy {
    let act = Mutex::new(Some(act));
    Arc::new(move |call| {
        if call.is_write() && call.path.ends_with(&ending) {
            // The lock holds up a second write until the act is complete.
            let mut pending = act.lock().unwrap();
            if let Some(act) = pending.take() {
                act();
            }
        }
        None
    })
}

/// An object that is replaced by another of the same name just before derig's first write to it
/// arrives.
pub struct Swap {
    name: String,
    is_made: Arc<AtomicBool>,
    pub policy: Policy,
}

impl Swap {
    /// `name` is `Kind name`, and `fields` are the replacement's.
    pub fn of(scene: &Scene, name: &str, fields: &str) -> Self {
        let admin = scene.admin().clone();
        let is_made = Arc::new(AtomicBool::new(false));
        let victim = name.to_owned();
        let made = is_made.clone();
        let yaml = format!("{name}: {fields}");
        let (kind, short) = name.split_once(' ').unwrap();
        let suffix = format!("/{}s/{short}", kind.to_lowercase());
        let policy = before_write(suffix, move || {
            admin
                .patch(&victim, "metadata: {finalizers: null}")
                .unwrap();
            admin.delete(&victim).unwrap();
            // A terminating namespace takes no new object.
            made.store(admin.apply(&yaml).is_ok(), Ordering::Relaxed);
        });
        Self {
            name: name.to_owned(),
            is_made,
            policy,
        }
    }

    pub fn none() -> Self {
        Self {
            name: String::new(),
            is_made: Arc::default(),
            policy: no_policy(),
        }
    }

    /// The object's name, if it was replaced.
    pub fn replacement(&self) -> Option<&str> {
        self.is_made.load(Ordering::Relaxed).then_some(&self.name)
    }
}
