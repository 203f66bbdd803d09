//! Everything that derig prints.

mod drawing;
mod layout;
mod order;
mod outcome;
mod plan;
mod progress;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use derig_core::plan::report::Report;
use derig_core::rules::API_VERSION;
use serde::Serialize;

pub use self::progress::Progress;
use crate::args::Output;

/// Where a plan comes from.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Origin {
    pub context: String,
    pub server: String,
    pub user: String,
    /// The files that stood in for the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dump: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize)]
struct Plan<'a> {
    #[serde(flatten)]
    origin: &'a Origin,
    #[serde(flatten)]
    report: &'a Report,
}

fn json_line(kind: &'static str, content: impl Serialize) -> String {
    serde_json::to_string(&Document { api_version: API_VERSION, kind, content }).expect("every key is a string") + "\n"
}

pub fn plan(output: Output, origin: &Origin, report: &Report) -> String {
    match output {
        Output::Text => plan::text(origin, report),
        Output::Json => {
            let document = Document { api_version: API_VERSION, kind: "Plan", content: Plan { origin, report } };
            serde_json::to_string_pretty(&document).expect("every key is a string") + "\n"
        }
        Output::Dot => drawing::dot(report),
        Output::Mermaid => drawing::mermaid(report),
    }
}

/// A plan that events will follow.
pub fn plan_in_stream(output: Output, origin: &Origin, report: &Report) -> String {
    if output == Output::Json { json_line("Plan", Plan { origin, report }) } else { plan(output, origin, report) }
}

/// A reader that has gone away must not stop a teardown half-way.
pub fn print(text: &str) {
    let mut stdout = io::stdout().lock();
    _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub fn tell(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn complain(message: &str) {
    tell(&format!("error: {}\n", message.split("\n  ").map(layout::inert).collect::<Vec<_>>().join("\n  ")));
}
