//! Stand-ins for the programs that run in Pods. Each works only while its Pod runs, and only as RBAC lets it.

mod aggregated;
mod broker;
mod cloud;
mod controller;
mod https;
mod ledger;
mod logs;
mod operator;
mod storage;
mod webhook;

pub use aggregated::AggregatedApi;
pub use broker::Broker;
pub(crate) use ledger::Ledger;
pub(crate) use logs::Logs;
pub use operator::Operator;
pub(crate) use operator::RunningOperator;
pub use storage::Reclaim;
pub use webhook::Webhook;
