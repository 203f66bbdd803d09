//! The limit on requests in flight.
//!
//! It is there to bound the server's work, and a request that is still on the network causes none.
//! So a limit that follows the distance grows until the given number are in the server at once, and
//! shrinks again when the server slows down.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

/// The server takes about this long over its quickest answers. The rest is the network's.
const QUICKEST_WORK: Duration = Duration::from_millis(5);
/// Keeps the default limit within the 100 requests that one HTTP/2 connection carries.
const MOST_GROWTH: f64 = 3.0;
/// The weight of one request in the mean.
const WEIGHT: f64 = 1.0 / 32.0;

pub(super) struct InFlight {
    slots: Semaphore,
    in_server: usize,
    /// `None` if the limit is fixed.
    timing: Option<Mutex<Timing>>,
}

/// How long requests have taken, and the number of slots that there are.
struct Timing {
    shortest: Duration,
    mean: Option<Duration>,
    slots: usize,
}

impl Timing {
    fn new(slots: usize) -> Self {
        Self {
            shortest: Duration::MAX,
            mean: None,
            slots,
        }
    }

    fn note(&mut self, took: Duration) {
        self.shortest = self.shortest.min(took);
        let mean = self.mean.unwrap_or(took);
        self.mean = Some(mean.mul_f64(1.0 - WEIGHT) + took.mul_f64(WEIGHT));
    }

    fn limit(&self, in_server: usize) -> usize {
        let Some(mean) = self.mean else {
            return in_server;
        };
        let on_network = self.shortest.saturating_sub(QUICKEST_WORK);
        let growth = mean.div_duration_f64(mean.saturating_sub(on_network).max(QUICKEST_WORK));
        (in_server as f64 * growth.clamp(1.0, MOST_GROWTH)) as usize
    }
}

impl InFlight {
    pub fn new(limit: usize) -> Self {
        let limit = limit.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            slots: Semaphore::new(limit),
            in_server: limit,
            timing: None,
        }
    }

    /// A new limit, which starts at this one.
    pub fn following_distance(&self) -> Self {
        Self {
            timing: Some(Mutex::new(Timing::new(self.in_server))),
            ..Self::new(self.in_server)
        }
    }

    /// `None` if the limit is fixed.
    pub fn limit_for_distance(&self) -> Option<usize> {
        Some(self.timing.as_ref()?.lock().ok()?.slots)
    }

    pub async fn slot(&self) -> SemaphorePermit<'_> {
        let slot = self.slots.acquire().await;
        slot.expect("the semaphore is never closed")
    }

    /// Gives back the slot of a request that succeeded.
    pub fn note_success(&self, slot: SemaphorePermit, took: Duration) {
        self.adjust(slot, |timing| timing.note(took));
    }

    /// Gives back the slot of a request that the server turned away. That takes it no time, and
    /// still shows that it is busy.
    pub fn note_overload(&self, slot: SemaphorePermit) {
        self.adjust(slot, |timing| timing.shortest = Duration::ZERO);
    }

    fn adjust(&self, slot: SemaphorePermit, note: impl FnOnce(&mut Timing)) {
        let Some(mut timing) = self.timing.as_ref().and_then(|timing| timing.lock().ok()) else {
            return;
        };
        note(&mut timing);
        let limit = timing.limit(self.in_server);
        if limit < timing.slots {
            slot.forget();
            timing.slots -= 1;
            timing.slots -= self.slots.forget_permits(timing.slots - limit);
        } else {
            self.slots.add_permits(limit - timing.slots);
            timing.slots = limit;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn answer(in_flight: &InFlight, times: usize, millis: u64) {
        for _ in 0..times {
            in_flight.note_success(in_flight.slot().await, Duration::from_millis(millis));
        }
    }

    fn limit(in_flight: &InFlight) -> usize {
        let slots = in_flight.slots.available_permits();
        assert_eq!(in_flight.limit_for_distance(), Some(slots));
        slots
    }

    #[tokio::test]
    async fn a_near_server_gets_the_given_number_however_fast_or_slow_it_is() {
        let in_flight = InFlight::new(32).following_distance();
        answer(&in_flight, 100, 1).await;
        assert_eq!(limit(&in_flight), 32);
        answer(&in_flight, 100, 300).await;
        assert_eq!(limit(&in_flight), 32);
    }

    #[tokio::test]
    async fn a_distant_server_gets_more_until_it_slows_down() {
        let in_flight = InFlight::new(32).following_distance();
        answer(&in_flight, 10, 55).await;
        assert_eq!(limit(&in_flight), 96);
        // Half of each request's time is now spent in the server.
        answer(&in_flight, 300, 100).await;
        assert_eq!(limit(&in_flight), 64);
        answer(&in_flight, 300, 2000).await;
        assert_eq!(limit(&in_flight), 32);
    }

    #[tokio::test]
    async fn a_server_that_has_turned_a_request_away_gets_no_more_than_the_given_number() {
        let in_flight = InFlight::new(32).following_distance();
        answer(&in_flight, 10, 55).await;
        in_flight.note_overload(in_flight.slot().await);
        answer(&in_flight, 100, 55).await;
        assert_eq!(limit(&in_flight), 32);
    }

    #[tokio::test]
    async fn a_fixed_limit_stays() {
        let in_flight = InFlight::new(32);
        answer(&in_flight, 10, 55).await;
        assert_eq!(in_flight.slots.available_permits(), 32);
        assert_eq!(in_flight.limit_for_distance(), None);
    }
}
