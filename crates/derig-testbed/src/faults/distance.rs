//! A proxy that puts the API server a round trip away.
//!
//! It relays bytes, so TLS and HTTP are those of the program and the server, and each handshake
//! costs what it would. It models neither a limited bandwidth nor lost packets.

use std::fs;
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::Value;

use super::{Forwarder, Route};
use crate::Scene;
use crate::scene::must;

/// Takes new connections until it is dropped.
pub struct Distance(Forwarder);

impl Scene {
    /// Where a proxy finds the API server.
    #[track_caller]
    pub fn server_address(&self) -> SocketAddr {
        must(self.cluster.url().trim_start_matches("https://").parse())
    }

    /// Starts a proxy that adds `round_trip` to every exchange, and writes the kubeconfig `to`, with
    /// which the user of the kubeconfig `from` goes through it.
    #[track_caller]
    pub fn distance(&self, (from, to): (&str, &str), round_trip: Duration) -> Distance {
        let route = Route {
            round_trip,
            ..Route::to(self.server_address())
        };
        let distance = Distance(Forwarder::start("127.0.0.1:0", move || Some(route)));
        let mut kubeconfig: Value = must(serde_json::from_slice(&must(fs::read(self.path(from)))));
        kubeconfig["clusters"][0]["cluster"]["server"] = distance.url().into();
        self.write(to, &kubeconfig.to_string());
        distance
    }
}

impl Distance {
    /// The API server's address, by way of this proxy.
    pub fn url(&self) -> String {
        format!("https://{}", self.0.address())
    }
}
