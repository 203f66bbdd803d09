//! What a program costs, for the benchmarks.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use super::{Client, Outcome, Running, Scene, must};
use crate::cluster::api::Api;

/// The cost of one run.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// From its start to its end.
    pub seconds: f64,
    /// Its peak resident memory, in millions of bytes.
    pub megabytes: f64,
}

impl Running {
    /// Its peak resident memory so far, in millions of bytes. `None` once it has ended.
    pub fn megabytes(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        let kibibytes: f64 = status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        Some(kibibytes * 1024.0 / 1e6)
    }

    /// Waits for its end, however long that takes, and leaves its standard output out of the transcript.
    #[track_caller]
    pub fn measure(mut self) -> (Outcome, Usage) {
        let mut megabytes = 0.0;
        while must(self.process.try_wait()).is_none() {
            megabytes = self.megabytes().unwrap_or(megabytes);
            sleep(Duration::from_millis(4));
        }
        let seconds = self.started.elapsed().as_secs_f64();
        let outcome = self.outcome();
        must(self.stdout.as_file().set_len(0));
        (outcome, Usage { seconds, megabytes })
    }
}

impl Scene {
    /// A client for a user with only the rights that the scene binds to that name.
    #[track_caller]
    pub fn client_for(&self, user: &str) -> Client {
        self.client_at(self.cluster.url(), user)
    }

    /// The same, at the address of a proxy.
    #[track_caller]
    pub fn client_at(&self, url: &str, user: &str) -> Client {
        let authority = &self.cluster.authority;
        let api = must(Api::with_certificate(
            url,
            authority,
            &must(authority.user(user, None)),
        ));
        Client {
            api,
            ..self.admin.clone()
        }
    }
}
