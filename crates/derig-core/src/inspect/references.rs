//! Which objects an object's spec and labels refer to. No schema marks references, so any value
//! that equals an object's name may be one.

mod fields;

use std::rc::Rc;

use derig_model::names::builtin::{CONFIG_MAP, NAMESPACE, SECRET, SERVICE, SETTINGS};
use derig_model::names::kinds::Kind;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Id, Snapshot};
use serde_json::Value;

use self::fields::{Field, walk_labels, walk_spec};
use super::bindings::Bindings;
use super::names::api_domain;

/// With more objects of the same name in other namespaces, a match on the name is no evidence.
const MOST_SAME_NAMED: usize = 8;

/// How sure a reference is, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A sibling `kind`, or the field's own name, says the kind.
    Typed,
    /// The field is plainly a reference, to something of this name.
    Named,
    /// It points into another namespace without saying so.
    Distant,
    /// Only the value matches.
    Coincidence,
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub needed: Id,
    pub path: String,
    pub certainty: Certainty,
    pub meaning: Meaning,
}

/// What naming an object says about it, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    /// It is the claim for which this object was made. The claim goes first.
    PointsBack,
    Needs,
    /// This object was made from it, and outlives it.
    Origin,
}

/// The namespace and name in `name.namespace.svc…`, perhaps within a URL.
pub fn service_host(value: &str) -> Option<(&str, &str)> {
    let before = value
        .split_once(".svc")
        .filter(|(_, after)| !after.starts_with(char::is_alphanumeric))?
        .0;
    let mut labels = before.rsplit(['.', '/', '@']);
    Some((labels.next()?, labels.next()?))
}

/// Visits each name that the object's spec and labels could refer to.
pub fn each_possible_name(object: &Object, mut visit: impl FnMut(&str)) {
    let mut visit = |field: &Field| {
        visit((field.value.split_once('/')).map_or(field.value, |(_, name)| name));
    };
    walk_spec(object, &mut visit);
    walk_labels(object, &mut visit);
}

pub struct References<'a> {
    snapshot: &'a Snapshot,
    bindings: Rc<Bindings>,
}

impl<'a> References<'a> {
    pub fn new(snapshot: &'a Snapshot, bindings: Rc<Bindings>) -> Self {
        Self { snapshot, bindings }
    }

    /// The objects that this one needs, each once with its surest reference.
    pub fn needs_of(&self, id: Id) -> Vec<Reference> {
        self.mentions(id)
            .into_iter()
            .filter(|reference| reference.meaning == Meaning::Needs)
            .collect()
    }

    /// Every object that this one names, for whatever reason, each once with its surest reference.
    pub fn mentions(&self, id: Id) -> Vec<Reference> {
        let object = &self.snapshot[id];
        let mut found = Vec::new();
        let mut visit = |field: &Field| found.extend(self.resolve(object, field));
        walk_spec(object, &mut visit);
        walk_labels(object, &mut visit);
        found.retain(|reference| reference.needed != id);
        let claim = self.bindings.claim_of(id);
        for reference in found
            .iter_mut()
            .filter(|reference| Some(reference.needed) == claim)
        {
            reference.meaning = Meaning::PointsBack;
        }
        found.sort_by(|a, b| {
            (a.needed, a.meaning, a.certainty, &a.path).cmp(&(
                b.needed,
                b.meaning,
                b.certainty,
                &b.path,
            ))
        });
        found.dedup_by_key(|reference| reference.needed);
        found
    }

    /// For a distant reference, the object of the same kind and name beside its holder. If that
    /// exists, it is the one that is meant.
    pub fn nearer_address(&self, holder: Id, reference: &Reference) -> Option<Address> {
        let named = &self.snapshot[reference.needed];
        let namespace = self.snapshot[holder].namespace()?;
        (reference.certainty == Certainty::Distant && named.namespace().is_some())
            .then(|| Address::new(named.kind().clone(), Some(namespace), named.name()))
    }

    /// The addresses, with their kinds, that the object's fields state, whether or not anything is
    /// there. Each comes with the field's path.
    pub fn stated_by(&self, id: Id) -> Vec<(Address, String)> {
        let mut found = Vec::new();
        walk_spec(&self.snapshot[id], &mut |field| {
            if let Some(address) = self.stated_address(id, field) {
                found.push((address, field.path.to_owned()));
            }
        });
        found
    }

    fn stated_address(&self, id: Id, field: &Field) -> Option<Address> {
        let object = &self.snapshot[id];
        let kind = self.stated_kind(object, field)?;
        let namespace = field.namespace().or(object.namespace());
        let is_own_pointer = self
            .bindings
            .pointer(id)
            .is_some_and(|binding| binding.name == field.value);
        let is_not_a_need = field.is_claim_reference()
            || is_own_pointer
            || (field.names_an_origin() && !kind.id.is_any(SETTINGS));
        (!is_not_a_need && (namespace.is_some() || !kind.namespaced)).then(|| {
            self.snapshot
                .scoped(&Address::new(kind.id.clone(), namespace, field.value))
        })
    }

    /// The kind that a required reference is to, if exactly one served kind fits.
    fn stated_kind(&self, object: &Object, field: &Field) -> Option<&'a Kind> {
        let is_optional = field
            .siblings
            .and_then(|siblings| siblings.get("optional"))
            .is_some_and(|optional| *optional == true);
        let is_pointed_at = field.points && field.words.last().is_none_or(|word| word != "key");
        let may_name = !is_optional
            && (is_pointed_at || (field.key == "name" && field.sibling("kind").is_some()));
        if !may_name {
            return None;
        }
        let vendor = api_domain(&object.kind().group);
        let is_ref = field.words.iter().any(|word| word.starts_with("ref"));
        // A field's name alone identifies only Secrets, ConfigMaps and, in a `…Ref`, the same
        // vendor's kinds: a `databaseName` need not name a Database.
        let is_hinted = |kind: &GroupKind| {
            let is_same_vendor = is_ref
                && kind
                    .group
                    .rsplit('.')
                    .take(vendor.len())
                    .eq(vendor.iter().copied());
            (is_same_vendor || kind.is_any(&[SECRET, CONFIG_MAP]))
                && field.hints(&kind.kind) > kind.kind.len()
        };
        let is_meant = |kind: &&Kind| {
            field
                .stated_kind_is(&kind.id)
                .unwrap_or_else(|| is_hinted(&kind.id))
        };
        let mut kinds = self.snapshot.kinds.iter().filter(is_meant);
        kinds.next().filter(|_| kinds.next().is_none())
    }

    /// The objects that one field may refer to.
    fn resolve(&self, object: &Object, field: &Field) -> Vec<Reference> {
        let reference = |(needed, certainty): (Id, Certainty)| Reference {
            needed,
            path: field.path.to_owned(),
            certainty,
            meaning: meaning(object, field, &self.snapshot[needed]),
        };
        self.matches(object, field)
            .into_iter()
            .map(reference)
            .collect()
    }

    fn matches(&self, object: &Object, field: &Field) -> Vec<(Id, Certainty)> {
        let snapshot = self.snapshot;
        if let Some((namespace, name)) = service_host(field.value) {
            return with_certainty(
                snapshot.find(SERVICE, Some(namespace), name),
                Certainty::Named,
            );
        }
        let (stated_namespace, name) = match field.value.split_once('/') {
            Some((namespace, name)) => (Some(namespace), name),
            None => (field.namespace(), field.value),
        };
        let namespace = stated_namespace.or(object.namespace());
        let unscoped = if field.value.contains('/') {
            &[]
        } else {
            snapshot.named_in(None, name)
        };
        // A field that names a Namespace gives a location. No clean-up reads the Namespace itself.
        let is_other = |id: &Id| snapshot[*id].uid != object.uid && !snapshot[*id].is(NAMESPACE);
        let near: Vec<Id> = namespace
            .iter()
            .flat_map(|namespace| snapshot.named_in(Some(namespace), name))
            .chain(unscoped)
            .copied()
            .filter(is_other)
            .collect();
        let typed = self.typed(field, &near);
        if !typed.is_empty() {
            return with_certainty(typed, Certainty::Typed);
        }
        let mut far: Vec<Id> = snapshot
            .named(name)
            .filter(is_other)
            .take(MOST_SAME_NAMED + 1)
            .collect();
        if stated_namespace.is_some() || far.len() > MOST_SAME_NAMED {
            far.clear();
        }
        let typed = self.typed(field, &far);
        if !typed.is_empty() {
            return with_certainty(typed, Certainty::Distant);
        }
        self.untyped(object, field, &near, &far)
    }

    /// The matches of a field that gives none of their kinds. `near` are in its namespace or
    /// cluster-scoped; `far` are anywhere.
    fn untyped(
        &self,
        object: &Object,
        field: &Field,
        near: &[Id],
        far: &[Id],
    ) -> Vec<(Id, Certainty)> {
        let snapshot = self.snapshot;
        let is_setting = |id: &Id| {
            !snapshot[*id].kind().is_builtin() || snapshot[*id].kind().is_any(&[SECRET, CONFIG_MAP])
        };
        let says_another_kind = field.stated_kind_is(object.kind()).is_some()
            || field
                .subject()
                .last()
                .is_some_and(|word| word == "namespace")
            || [SECRET, CONFIG_MAP]
                .iter()
                .any(|kind| field.hints(kind.1) > kind.1.len());
        if says_another_kind {
            return Vec::new();
        }
        if near.is_empty() {
            let only = far
                .iter()
                .copied()
                .filter(|id| field.points && far.len() == 1 && is_setting(id));
            return with_certainty(only, Certainty::Distant);
        }
        let is_ref = field
            .words
            .iter()
            .rev()
            .take(2)
            .any(|word| word.starts_with("ref"));
        let (named, rest): (Vec<Id>, Vec<Id>) = near
            .iter()
            .partition(|id| field.points && (is_ref || is_setting(id)));
        let mut matches = with_certainty(named, Certainty::Named);
        matches.extend(with_certainty(rest, Certainty::Coincidence));
        matches
    }

    /// The candidates whose kind the field states, or hints at best.
    fn typed(&self, field: &Field, candidates: &[Id]) -> Vec<Id> {
        let score = |id: &Id| {
            let kind = self.snapshot[*id].kind();
            field
                .stated_kind_is(kind)
                .map_or_else(|| field.hints(&kind.kind), usize::from)
        };
        let best = candidates
            .iter()
            .map(score)
            .max()
            .unwrap_or_default()
            .max(1);
        candidates
            .iter()
            .copied()
            .filter(|id| score(id) == best)
            .collect()
    }
}

fn with_certainty(ids: impl IntoIterator<Item = Id>, certainty: Certainty) -> Vec<(Id, Certainty)> {
    ids.into_iter().map(|id| (id, certainty)).collect()
}

/// A reference with a UID points back if its holder was evidently made for the named object: either
/// the holder is cluster-scoped and that object is namespaced, or the two name each other.
fn meaning(holder: &Object, field: &Field, named: &Object) -> Meaning {
    let has_uid = field.key == "name" && field.sibling("uid") == Some(&named.uid);
    let is_counterpart = holder.namespace().is_none() && named.namespace().is_some();
    let is_mutual = || {
        named
            .body
            .as_ref()
            .is_some_and(|body| has_text(body, holder.name()))
    };
    if named.kind().is_any(SETTINGS) {
        // A clean-up may log in with these, whatever the field is called.
        Meaning::Needs
    } else if field.is_claim_reference() || (has_uid && (is_counterpart || is_mutual())) {
        Meaning::PointsBack
    } else if field.names_an_origin() {
        Meaning::Origin
    } else {
        Meaning::Needs
    }
}

fn has_text(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text == wanted,
        Value::Array(list) => list.iter().any(|item| has_text(item, wanted)),
        Value::Object(fields) => fields.values().any(|field| has_text(field, wanted)),
        _ => false,
    }
}
