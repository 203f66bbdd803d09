//! Selectors, with no server to apply them.

use serde_json::Value;

use super::header::{Matches, Place};
use super::{Dump, Error};
use crate::identity::Address;
use crate::object::Object;
use crate::selector::Selector;

/// One `FIELD=VALUE` or `FIELD!=VALUE` of a field selector.
struct Term<'a> {
    field: &'a str,
    value: &'a str,
    equal: bool,
}

impl<'a> Term<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let split = |operator: &str| text.split_once(operator).map(|sides| (sides, operator != "!="));
        let ((field, value), equal) = (["!=", "==", "="].into_iter().find_map(split))
            .ok_or_else(|| format!("cannot read {text:?}: expected FIELD=VALUE or FIELD!=VALUE"))?;
        Ok(Self { field, value, equal })
    }

    fn is_of_metadata(&self) -> bool {
        matches!(self.field, "metadata.name" | "metadata.namespace")
    }

    fn read(&self, object: &Object) -> Option<String> {
        match self.field {
            "metadata.name" => Some(object.name().to_owned()),
            "metadata.namespace" => Some(object.namespace().unwrap_or_default().to_owned()),
            field => match object.field(&format!("/{}", field.replace('.', "/"))) {
                Value::String(text) => Some(text.clone()),
                scalar @ (Value::Bool(_) | Value::Number(_)) => Some(scalar.to_string()),
                _ => None,
            },
        }
    }

    fn holds(&self, object: &Object) -> bool {
        (self.read(object).unwrap_or_default() == self.value) == self.equal
    }
}

impl Dump {
    /// The server's answer to this very selection.
    pub(super) fn recorded(&self, place: &Place, labels: &Option<String>, fields: &Option<String>) -> Option<&Matches> {
        self.selections.iter().rfind(|it| (&it.place, &it.labels, &it.fields) == (place, labels, fields))
    }

    /// `None` if the dump may lack a match, or the fields that would tell one.
    pub(super) fn matching(
        &self,
        Place { kind, namespace, .. }: &Place,
        labels: Option<&str>,
        fields: Option<&str>,
    ) -> Result<Option<Vec<Address>>, Error> {
        let snapshot = &self.snapshot;
        let unusable = |flag| move |problem| Error::Selector { flag, kind: kind.clone(), problem };
        let labels = Selector::parse(labels.unwrap_or_default()).map_err(unusable("-l"))?;
        let terms = fields.unwrap_or_default().split(',').filter(|term| !term.is_empty()).map(Term::parse);
        let terms: Vec<Term> = terms.collect::<Result<_, _>>().map_err(unusable("--field-selector"))?;
        let can_tell = snapshot.sees(kind, namespace.as_deref()) && terms.iter().all(Term::is_of_metadata);
        if !can_tell && !snapshot.is_partial() {
            return Ok(None);
        }
        let all: Vec<&Object> = snapshot.of_kind(kind).map(|id| &snapshot[id]).filter(|it| !it.gone).collect();
        // With a mistyped field, `!=` would select everything.
        if let Some(term) = terms.iter().find(|term| !all.is_empty() && all.iter().all(|it| term.read(it).is_none())) {
            return Err(unusable("--field-selector")(format!("no object in the files shows the field {}", term.field)));
        }
        let is_match = |object: &&Object| {
            (namespace.is_none() || object.address.namespace == *namespace)
                && labels.matches(&object.labels)
                && terms.iter().all(|term| term.holds(object))
        };
        Ok(Some(all.into_iter().filter(is_match).map(|object| object.address.clone()).collect()))
    }
}
