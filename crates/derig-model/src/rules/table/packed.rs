//! An object as one short JSON text, without the fields that no rule reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Layout;
use crate::names::Address;
use crate::objects::{Finalizer, Object};

/// What is kept besides the UID, version, labels, finalizers and time of deletion.
#[derive(Debug, Default)]
pub struct Fields {
    has_all_metadata: bool,
    annotations: Vec<String>,
    /// Each leads to a part of the body. An empty one stands for all of it.
    body: Vec<Vec<String>>,
}

impl Fields {
    pub fn of(layout: &Layout) -> Self {
        let mut fields = Self {
            has_all_metadata: layout.is_whole,
            body: Vec::from_iter(layout.is_whole.then(Vec::new)),
            ..Self::default()
        };
        for path in layout.paths() {
            match path.leading_fields()[..] {
                ["metadata", "name" | "namespace" | "labels" | "uid", ..] => {}
                ["metadata", "annotations", key] if is_literal(key) => {
                    fields.annotations.push(key.to_owned())
                }
                ["metadata", ..] => fields.has_all_metadata = true,
                ref names => {
                    let literal = names.iter().take_while(|name| is_literal(name));
                    fields.body.push(literal.map(|&name| name.into()).collect());
                }
            }
        }
        fields
    }

    pub fn pack(&self, object: &Object) -> Box<[u8]> {
        let annotations: BTreeMap<_, _> = (object.annotations.iter())
            .filter(|(key, _)| self.has_all_metadata || self.annotations.contains(key))
            .collect();
        let finalizers: Vec<_> = (object.pending_finalizers())
            .map(|Finalizer { name, manager, .. }| {
                (name, manager.as_ref().filter(|_| self.has_all_metadata))
            })
            .collect();
        let body = object.body.as_ref().filter(|_| !self.body.is_empty());
        let other_metadata = self.has_all_metadata.then_some((
            object.generation,
            &object.owners,
            object.created,
            object.grace_seconds,
            &object.creator,
        ));
        let packed = (
            &object.resource_version,
            &object.uid,
            &object.labels,
            annotations,
            finalizers,
            object.deleted,
            body.map(|body| self.prune(body)),
            other_metadata,
        );
        // A copy, since shrinking a buffer need not free its rest.
        let text = serde_json::to_vec(&packed).expect("every key is a string");
        text.as_slice().into()
    }

    fn prune(&self, body: &Value) -> Value {
        let mut kept = json!({});
        for names in &self.body {
            if let Some(part) = names.iter().try_fold(body, |value, name| value.get(name)) {
                *names.iter().fold(&mut kept, |value, name| &mut value[name]) = part.clone();
            }
        }
        kept
    }
}

/// Whether a path spells this name as the object does, with no quote or escape.
fn is_literal(name: &str) -> bool {
    !name.contains(['\\', '\'', '"'])
}

pub fn unpack(packed: &[u8], address: Address, api_version: Arc<str>) -> Object {
    let (resource_version, uid, labels, annotations, finalizers, deleted, body, other_metadata) =
        serde_json::from_slice(packed).expect("it is what was packed");
    let finalizers: Vec<_> = finalizers;
    let (generation, owners, created, grace_seconds, creator) =
        Option::unwrap_or_default(other_metadata);
    let finalizer = |(name, manager)| Finalizer {
        name,
        manager,
        removed: false,
    };
    Object {
        address,
        api_version,
        uid,
        resource_version,
        generation,
        labels,
        annotations,
        owners,
        finalizers: finalizers.into_iter().map(finalizer).collect(),
        created,
        deleted,
        grace_seconds,
        creator,
        body,
        gone: false,
    }
}
