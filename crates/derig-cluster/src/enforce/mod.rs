//! The requests behind holds, denials, cascades and restores, which the controller and the library share.

pub mod follow;
pub mod guard;
pub mod hold;
pub mod index;
pub mod live;
pub mod presence;
pub mod reading;
pub mod teardown;
