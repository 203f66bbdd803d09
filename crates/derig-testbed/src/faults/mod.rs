//! A proxy between a program and the real API server, and seeded faults for it to inject.

mod dice;
mod proxy;
mod weather;

pub use dice::Dice;
pub use proxy::{Call, Fault, Proxy};
pub use weather::Weather;
