//! Waiting for something that gives no signal.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Generous, because it only bounds how long a failure takes to show on a loaded machine.
pub const LIMIT: Duration = Duration::from_secs(150);

/// Polls `reached` until it is true or fails.
pub fn until(what: &str, mut reached: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !reached()? {
        if started.elapsed() > LIMIT {
            bail!("gave up after {LIMIT:?} waiting until {what}");
        }
        sleep(Duration::from_millis(100));
    }
    Ok(())
}
