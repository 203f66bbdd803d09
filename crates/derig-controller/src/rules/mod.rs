//! Rules as the controller sees them: what is in force, their status, and the permissions that they need.

pub mod enforcement;
pub mod history;
pub mod indexing;
pub mod permissions;
pub mod report;
pub mod status;
