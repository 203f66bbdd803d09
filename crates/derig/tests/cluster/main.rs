//! The real binary on a real control plane, judged by its exit code, the cluster's state and the ledger.
//!
//! These are one test binary so that they share one control plane.

mod access;
mod admission;
mod cases;
mod changes;
mod completion;
mod connection;
mod declared;
mod demo;
mod distance;
mod dumps;
mod effects;
mod external;
mod habits;
mod helm;
mod holders;
mod http2;
mod installation;
mod interruptions;
mod keep_markers;
mod keeping;
mod library;
mod newcomers;
mod order;
mod output;
mod owners;
mod pipelines;
mod products;
mod refusals;
mod releases;
mod rules;
mod stored;
mod stuck;
mod support;
mod targets;
mod tls;
mod volumes;
