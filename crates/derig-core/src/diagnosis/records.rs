//! A CleanupRule's finalizer, whose record says how the clean-up stands.

use super::case::{Case, Presence};
use crate::cleanup::{self, CLEANUP_RECORD};
use crate::object::{Finalizer, Object};
use crate::snapshot::{Detail, Id};

/// The record that stands behind this finalizer of the object.
pub fn of<'a>(case: &mut Case<'a>, id: Id, finalizer: &Finalizer) -> Option<&'a Object> {
    let name = cleanup::record::name(finalizer.name.strip_prefix(cleanup::FINALIZER)?, &case.object(id).uid);
    match case.look_up(&CLEANUP_RECORD.at(None, &name), Detail::Full) {
        Presence::Here(record) => Some(case.object(record)),
        _ => None,
    }
}

pub fn sign(record: &Object) -> String {
    let message = record.text("/status/message").map(|message| format!(": {message}")).unwrap_or_default();
    format!("{} is {}{message}", record.address, record.text("/status/phase").unwrap_or("Recorded"))
}
