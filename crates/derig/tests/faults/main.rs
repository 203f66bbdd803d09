//! The real binary on a real control plane, with a proxy between them that injects faults. See `docs/faults.md`.

mod apis;
mod cleanup;
mod contents;
mod controller;
mod delete;
mod drain;
mod external;
mod fix;
mod forced;
mod grant;
mod keep;
#[allow(dead_code, reason = "the tests in cluster/ use the rest")]
#[path = "../cluster/rules/support.rs"]
mod rule_support;
mod rules;
mod sabotage;
mod scripted;
mod seeds;
mod stage;
#[allow(dead_code, reason = "the tests in cluster/ use the rest")]
#[path = "../cluster/support.rs"]
mod support;
mod trial;
mod volumes;
