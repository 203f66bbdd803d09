//! A proxy between a program and the real API server, and seeded faults for it to inject.

mod distance;
mod forwarder;
mod proxy;
mod rng;
mod schedule;

pub use distance::Distance;
pub use forwarder::{Forwarder, Route};
pub use proxy::{Call, Fault, Proxy};
pub use rng::Rng;
pub use schedule::FaultSchedule;
