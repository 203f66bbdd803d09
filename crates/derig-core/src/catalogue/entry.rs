//! The format of the catalogue's documents.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Uninstaller;
use super::inventory::Source;
use crate::conditions::{Condition, Guard};
use crate::identity::GroupKind;
use crate::jsonpath::JsonPath;
use crate::object::Object;
use crate::rules::{self, DependencyRule, Invalid, Match, OnDelete, Resource, go_duration};

const KIND: &str = "CatalogueEntry";
const SOURCE: &str = "derig.dev/source";

pub(super) enum Parsed {
    Rule(Box<DependencyRule>),
    Entry(Box<Entry>),
}

#[derive(Debug)]
pub(super) struct Entry {
    /// `None` for objects of every kind.
    subject: Option<Match>,
    guard: Guard,
    pub effect: Effect,
    pub reason: String,
}

#[derive(Debug)]
pub(super) enum Effect {
    Destroys(Destroys),
    Erases(Erases),
    Suspended(Suspended),
    Manages(Manages),
    Uninstaller(Uninstaller),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Destroys {
    pub finalizers: Vec<String>,
    pub objects: Vec<Source>,
    pub remote: Option<Guard>,
    #[serde(default)]
    pub spares: Vec<Condition>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Erases {
    pub finalizers: Vec<String>,
    pub what: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Suspended {
    pub finalizers: Vec<String>,
    pub advice: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manages {
    pub objects: Vec<Source>,
}

/// An order-only rule whose users are chosen by conditions, which a DependencyRule does not have.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Precedes {
    needs: Match,
    #[serde(default, deserialize_with = "go_duration")]
    settle: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    r#for: Option<Match>,
    #[serde(default)]
    when: Vec<Condition>,
    #[serde(default)]
    unless: Vec<Condition>,
    destroys: Option<Destroys>,
    erases: Option<Erases>,
    suspended: Option<Suspended>,
    manages: Option<Manages>,
    uninstaller: Option<Uninstaller>,
    precedes: Option<Precedes>,
}

pub(super) fn parse(value: &Value) -> Result<Parsed, Invalid> {
    if value["kind"] == rules::KIND {
        read_reason(&Resource::<IgnoredAny>::read(value, rules::KIND)?.metadata)?;
        return Ok(Parsed::Rule(Box::new(DependencyRule::from_value(value)?)));
    }
    let Resource { metadata, spec, .. } = Resource::<Spec>::read(value, KIND)?;
    let reason = read_reason(&metadata)?;
    if let Some(subject) = &spec.r#for {
        rules::reject_from_fields(subject, "spec.for")?;
    }
    let guard = Guard { when: spec.when, unless: spec.unless };
    let effects = [
        spec.destroys.map(Effect::Destroys),
        spec.erases.map(Effect::Erases),
        spec.suspended.map(Effect::Suspended),
        spec.manages.map(Effect::Manages),
        spec.uninstaller.map(Effect::Uninstaller),
    ];
    let mut effects = effects.into_iter().flatten();
    match (effects.next(), effects.next(), spec.precedes) {
        (Some(effect), None, None) => {
            let entry = Entry { subject: spec.r#for, guard, effect, reason };
            entry.check_reads()?;
            Ok(Parsed::Entry(Box::new(entry)))
        }
        (None, None, Some(Precedes { needs, settle })) => {
            let user = spec.r#for.ok_or_else(|| Invalid::new("spec.for", "precedes needs a kind"))?;
            Ok(Parsed::Rule(Box::new(DependencyRule {
                name: metadata.name,
                user: Some(Match { guard, ..user }),
                needs,
                on_delete: OnDelete::default(),
                settle: settle.unwrap_or_default(),
                timeout: None,
                reason: Some(reason),
                order_only: true,
                in_cluster: false,
            })))
        }
        _ => Err(Invalid::new("spec", "give one of destroys, erases, suspended, manages, uninstaller and precedes")),
    }
}

/// A claim about someone else's product must say why, and where it can be checked.
fn read_reason(metadata: &rules::Metadata) -> Result<String, Invalid> {
    if !metadata.annotation(SOURCE).is_some_and(|source| source.starts_with("https://")) {
        return Err(Invalid::in_annotation(SOURCE, "expected the upstream URL that confirms this"));
    }
    let reason = metadata.annotation(rules::REASON).filter(|reason| reason.ends_with('.'));
    reason.map(str::to_owned).ok_or_else(|| Invalid::in_annotation(rules::REASON, "expected a sentence"))
}

impl Entry {
    pub fn kind(&self) -> Option<&GroupKind> {
        self.subject.as_ref().map(|subject| &subject.kind)
    }

    pub fn applies_to(&self, object: &Object) -> bool {
        self.subject.as_ref().is_none_or(|subject| subject.selects(object)) && self.guard.holds(object)
    }

    /// The paths into the object that the entry is for.
    pub fn paths(&self) -> Vec<&JsonPath> {
        let (sources, remote) = match &self.effect {
            Effect::Destroys(destroys) => (&destroys.objects[..], destroys.remote.as_ref()),
            Effect::Manages(manages) => (&manages.objects[..], None),
            _ => (&[][..], None),
        };
        let guards = remote.into_iter().chain([&self.guard]).flat_map(Guard::paths);
        guards.chain(sources.iter().flat_map(Source::paths)).collect()
    }

    /// The paths into the objects that it lists.
    pub fn paths_into_inventory(&self) -> Vec<&JsonPath> {
        match &self.effect {
            Effect::Destroys(destroys) => destroys.spares.iter().flat_map(Condition::paths).collect(),
            _ => Vec::new(),
        }
    }

    /// Bodies are fetched by kind, so where the kind is not known only metadata is there to read.
    fn check_reads(&self) -> Result<(), Invalid> {
        let of_any_kind = if self.subject.is_none() { self.paths() } else { Vec::new() };
        match of_any_kind.into_iter().chain(self.paths_into_inventory()).find(|path| path.body_field().is_some()) {
            Some(path) => Err(Invalid::new("spec", format!("{path} is tried on any kind, so it must be metadata"))),
            None => Ok(()),
        }
    }
}
