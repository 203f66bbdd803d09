//! Which fault is injected into which request.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Call, Fault, Rng};

/// Otherwise a controller that plans many drains at once would never get through a plan.
const SHORTEST_TOKEN_LIFE: Duration = Duration::from_secs(20);

/// The faults of one seed.
///
/// A request's fate follows from the seed, its [`Call::key`] and how often that has been seen. So a replay meets the
/// same faults, however the requests interleave.
pub struct FaultSchedule {
    seed: u64,
    /// Of a hundred reads. Writes and watches are fewer, and so are hit three times as often.
    rate: usize,
    seen: HashMap<String, u32>,
    rejects_token_until: Option<Instant>,
}

impl FaultSchedule {
    /// `rate` is the percentage of reads that meet a fault.
    pub fn new(seed: u64, rate: usize) -> Self {
        Self {
            seed,
            rate,
            seen: HashMap::new(),
            rejects_token_until: None,
        }
    }

    /// The fault for this request, if any, and a random generator for any other choice about it.
    pub fn meet(&mut self, call: &Call) -> (Option<Fault>, Rng) {
        let count = self
            .seen
            .entry(call.key())
            .and_modify(|count| *count += 1)
            .or_default();
        let mut rng = Rng::new(self.seed, &format!("{} {count}", call.key()));
        let is_rare = call.is_write() || call.is_watch();
        let fault = rng
            .chance(if is_rare { self.rate * 3 } else { self.rate })
            .then(|| choose(call, &mut rng));
        // Among a plan's many reads, this would end nearly every run before its first write.
        let is_drawn = fault.is_some() && rng.chance(if is_rare { 10 } else { 2 });
        let is_new = |time| Instant::now() < time + SHORTEST_TOKEN_LIFE;
        let expires = is_drawn && !self.rejects_token_until.is_some_and(is_new);
        if expires {
            self.rejects_token_until = Some(Instant::now() + rng.pause(2000));
        }
        let is_expired = expires
            || self
                .rejects_token_until
                .is_some_and(|time| Instant::now() < time);
        (
            if is_expired {
                Some(Fault::Status(401))
            } else {
                fault
            },
            rng,
        )
    }
}

fn choose(call: &Call, rng: &mut Rng) -> Fault {
    use Fault::*;

    let mut faults = vec![
        Cut,
        Truncate,
        Status(429),
        Status(500),
        Status(503),
        Late(rng.pause(1500)),
    ];
    if call.is_watch() {
        faults.extend([
            Status(410),
            Compacted,
            Stall(rng.pause(5000)),
            Stall(rng.pause(5000)),
        ]);
    } else if call.is_write() {
        faults.extend([LoseReply, LoseReply, LoseReply, SpoilReply]);
    }
    rng.pick(&faults)
}
