//! `DependencyRule`, the public way to say "A needs B".

pub mod cleanup;
pub mod coverage;
pub mod excerpt;
pub mod holds;
pub mod lookup;
pub mod matching;
pub mod restore;
pub mod survey;
pub mod table;
pub mod uses;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::matching::{Match, Wanted};
use self::matching::{MatchFields, sorted_set};
use self::restore::RestoreRule;
use crate::names::kinds::Kinds;
use crate::names::{Address, GroupKind};
use crate::objects::Object;
use crate::objects::documents::Document;
use crate::objects::jsonpath::JsonPath;
use crate::text::pattern::Pattern;

pub const API_VERSION: &str = "derig.dev/v1alpha1";
pub const KIND: &str = "DependencyRule";
pub const REASON: &str = "derig.dev/reason";
pub const CATALOGUE_ENTRY: &str = "CatalogueEntry";
pub const FINALIZER: &str = "derig.dev/finalizer";
/// The annotation that holds a DependencyRule's `status.history`, where an older CRD prunes that field.
pub const HISTORY: &str = "derig.dev/history";
pub const ORDER_ONLY: &str = "derig.dev/order-only";
/// The documents that may share a file with DependencyRules.
const OTHER_KINDS: [&str; 3] = [
    restore::KIND,
    crate::rules::cleanup::CLEANUP_RULE.1,
    CATALOGUE_ENTRY,
];
/// The Go durations that a CRD lets through: units from the greatest down, and a fraction only on the last.
pub const DURATION: &str =
    r"^(0|([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?[0-9]{1,6}(\.[0-9]{1,3})?(h|m|s|ms))$";

/// What `needs` matches must outlive each `user` that wants it.
#[derive(Clone, Debug)]
pub struct DependencyRule {
    pub name: String,
    /// `None` protects what `needs` matches unconditionally.
    pub user: Option<Match>,
    pub needs: Match,
    pub on_delete: OnDelete,
    /// How long to wait once the last dependent is gone.
    pub settle: Duration,
    /// How long a cascade may take before it reports the dependents that are left.
    pub timeout: Option<Duration>,
    pub reason: Option<String>,
    /// The rule orders a deletion, and never refuses one.
    pub order_only: bool,
    /// The finalizer that a product keeps on the needed object for as long as a dependent exists.
    pub finalizer: Option<Pattern>,
    /// It was read from the cluster, where a controller may be enforcing it.
    pub in_cluster: bool,
}

/// How a controller enforces the rule. A plan is the same under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum OnDelete {
    #[default]
    Hold,
    Deny,
    Cascade,
}

/// A document of a rules file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}, line {line}: {invalid}")]
pub struct Error {
    pub file: String,
    /// Where the document begins.
    pub line: usize,
    pub invalid: Invalid,
}

/// What is wrong with one document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{problem}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// Such as `spec.needs.nameFrom`; empty for the document as a whole.
    pub field: String,
    pub problem: String,
}

/// Reads the DependencyRules among the documents of the file called `source`.
pub fn parse(source: &str, documents: &[Document]) -> Result<Vec<DependencyRule>, Error> {
    let mut rules: Vec<DependencyRule> = Vec::new();
    let mut names = HashSet::new();
    for document in documents
        .iter()
        .filter(|document| !is_other_rule(&document.value))
    {
        let rule = DependencyRule::from_value(&document.value)
            .map_err(|invalid| invalid.at(source, document))?;
        if !names.insert(rule.name.clone()) {
            let problem = format!("an earlier rule is called {:?} too", rule.name);
            return Err(Invalid::new("metadata.name", problem).at(source, document));
        }
        rules.push(rule);
    }
    Ok(rules)
}

/// Reads the RestoreRules among the same documents.
pub fn parse_restore_rules(
    source: &str,
    documents: &[Document],
) -> Result<Vec<RestoreRule>, Error> {
    let own = documents
        .iter()
        .filter(|document| is_other_rule(&document.value) && document.kind() == restore::KIND);
    own.map(|document| {
        RestoreRule::from_value(&document.value).map_err(|invalid| invalid.at(source, document))
    })
    .collect()
}

fn is_other_rule(value: &Value) -> bool {
    value["apiVersion"] == API_VERSION && OTHER_KINDS.iter().any(|kind| value["kind"] == *kind)
}

impl DependencyRule {
    /// A `Deny` under which every object of a kind, in one namespace or in all, uses one object.
    pub fn denying_for_any(
        user_kind: &GroupKind,
        user_namespace: Option<&str>,
        needed: &Address,
    ) -> Self {
        Self {
            name: String::new(),
            user: Some(Match::of(user_kind, user_namespace, None)),
            needs: Match::of(
                &needed.kind,
                needed.namespace.as_deref(),
                Some(&needed.name),
            ),
            on_delete: OnDelete::Deny,
            settle: Duration::ZERO,
            timeout: None,
            reason: None,
            order_only: false,
            finalizer: None,
            in_cluster: false,
        }
    }

    /// A rule that protects unconditionally whatever the match selects.
    pub fn protecting(needs: Match) -> Self {
        let any = Address::new(needs.kind.clone(), None, "");
        Self {
            user: None,
            on_delete: OnDelete::Hold,
            needs,
            ..Self::denying_for_any(&any.kind, None, &any)
        }
    }

    /// The rule of this name under an earlier spec. It only holds: an edit ends a cascade and a denial.
    pub fn former(name: &str, spec: &Value) -> Option<Self> {
        let document = serde_json::json!({
            "apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec,
        });
        Some(Self {
            on_delete: OnDelete::Hold,
            ..Self::from_value(&document).ok()?
        })
    }

    /// Reads one rule, from a file or from the cluster.
    pub fn from_value(value: &Value) -> Result<Self, Invalid> {
        let Resource { metadata, spec, .. } = Resource::<Spec>::read(value, KIND)?;
        match (&spec.user, spec.needs.field_that_reads_the_user()) {
            (None, Some(field)) => {
                return Err(Invalid::new(
                    &format!("spec.needs.{field}"),
                    "it reads the user, and the rule has none",
                ));
            }
            (Some(user), _) => reject_from_fields(user, "spec.user")?,
            (None, None) => {}
        }
        let order_only = match metadata.annotation(ORDER_ONLY) {
            None | Some("false") => false,
            Some("true") => true,
            Some(_) => {
                return Err(Invalid::in_annotation(
                    ORDER_ONLY,
                    "expected \"true\" or \"false\"",
                ));
            }
        };
        Ok(Self {
            reason: metadata.annotation(REASON).map(str::to_owned),
            finalizer: metadata
                .annotation(FINALIZER)
                .map(|name| name.to_owned().into()),
            name: metadata.name,
            user: spec.user,
            needs: spec.needs,
            on_delete: spec.on_delete.unwrap_or_default(),
            settle: spec.settle.unwrap_or_default(),
            timeout: spec.timeout,
            order_only,
            in_cluster: false,
        })
    }

    /// Reads a rule that a cluster holds.
    pub fn from_object(object: &Object) -> Result<Self, Invalid> {
        Ok(Self {
            in_cluster: true,
            ..Self::from_value(&object.document())?
        })
    }

    pub fn user_kind(&self) -> Option<&GroupKind> {
        self.user.as_ref().map(|user| &user.kind)
    }

    /// Whether the object has the finalizer by which its product waits for this rule's dependents.
    pub fn is_enforced_on(&self, needed: &Object) -> bool {
        let pattern = self.finalizer.as_ref();
        pattern.is_some_and(|pattern| {
            needed
                .pending_finalizers()
                .any(|finalizer| pattern.matches(&finalizer.name))
        })
    }

    /// Whether a dependent and what it needs are always in one namespace.
    pub fn stays_in_a_namespace(&self, kinds: &Kinds) -> bool {
        let is_namespaced = |kind| kinds.get(kind).is_none_or(|kind| kind.namespaced);
        let Some(user) = self.user.as_ref().filter(|user| is_namespaced(&user.kind)) else {
            return false;
        };
        let shares_one = user.only_namespace().is_some() && user.namespace == self.needs.namespace;
        is_namespaced(&self.needs.kind)
            && (shares_one
                || (self.needs.namespace.is_none() && self.needs.namespace_from.is_none()))
    }

    /// What this dependent needs. The caller has checked that the rule's `user` selects it.
    pub fn wanted_by(&self, user: &Object) -> Wanted<'_> {
        self.needs.wanted_by(user)
    }

    /// The fields of a dependent's body that the rule reads, two levels deep, such as `spec.bmc`.
    pub fn paths(&self) -> Vec<String> {
        sorted_set(self.paths_into_user().filter_map(JsonPath::body_field))
    }

    /// The annotations of a dependent that the rule reads.
    pub fn annotation_keys(&self) -> Vec<String> {
        sorted_set(self.paths_into_user().filter_map(JsonPath::annotation_key))
    }

    pub fn paths_into_user(&self) -> impl Iterator<Item = &JsonPath> {
        self.needs.paths_into(self.user.as_ref())
    }
}

pub fn reject_from_fields(side: &Match, field: &str) -> Result<(), Invalid> {
    match side.field_that_reads_the_user() {
        Some(from) => Err(Invalid::new(
            &format!("{field}.{from}"),
            "only what is needed can be named by a path",
        )),
        None => Ok(()),
    }
}

impl Invalid {
    pub fn new(field: &str, problem: impl Into<String>) -> Self {
        Self {
            field: field.to_owned(),
            problem: problem.into(),
        }
    }

    pub fn in_annotation(key: &str, problem: &str) -> Self {
        Self::new(&format!("metadata.annotations.{key}"), problem)
    }

    pub fn at(self, file: &str, document: &Document) -> Error {
        Error {
            file: file.to_owned(),
            line: document.line,
            invalid: self,
        }
    }
}

/// What every document of `derig.dev` has around its spec.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource<S> {
    pub metadata: Metadata,
    pub spec: S,
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "status", default)]
    _status: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(expecting = "metadata with a name")]
pub struct Metadata {
    pub name: String,
    annotations: Option<BTreeMap<String, String>>,
}

impl<S: DeserializeOwned> Resource<S> {
    pub fn read(value: &Value, kind: &str) -> Result<Self, Invalid> {
        for (field, expected) in [("kind", kind), ("apiVersion", API_VERSION)] {
            if value[field] != expected {
                let found = value
                    .get(field)
                    .map_or_else(|| "none".to_owned(), Value::to_string);
                return Err(Invalid::new(
                    field,
                    format!("expected {expected}, found {found}"),
                ));
            }
        }
        serde_path_to_error::deserialize(value).map_err(|error| {
            Invalid::new(
                error.path().to_string().trim_start_matches('.'),
                error.inner().to_string(),
            )
        })
    }
}

impl Metadata {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }
}

/// What must outlive what, and how that is enforced.
#[derive(Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "a spec with needs"
)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.user) || (!has(self.needs.nameFrom) && !has(self.needs.namespaceFrom))",
        "message": "nameFrom and namespaceFrom read the user, and the rule has none",
    },
    {
        "rule": "!has(self.user) || (!has(self.user.nameFrom) && !has(self.user.namespaceFrom))",
        "message": "only what is needed can be named by a path",
    },
    {"rule": "has(self.user) || self.onDelete != 'Cascade'", "message": "Cascade deletes users, and the rule has none"},
]))]
pub struct Spec {
    /// The objects that need something. Left out, what is needed is protected unconditionally.
    #[schemars(with = "Option<MatchFields>")]
    user: Option<Match>,
    /// What must outlive its users.
    #[schemars(with = "MatchFields")]
    needs: Match,
    /// Hold keeps a deleted object with a finalizer. Deny refuses the deletion. Cascade holds it and deletes its users.
    #[schemars(extend("default" = "Hold"))]
    on_delete: Option<OnDelete>,
    /// How long to wait after the last user is gone, such as 30s.
    #[serde(default, deserialize_with = "go_duration")]
    #[schemars(with = "Option<String>", pattern(DURATION))]
    settle: Option<Duration>,
    /// How long a deleted object may wait before the rule reports who is left, such as 5m. It keeps waiting.
    #[serde(default, deserialize_with = "go_duration")]
    #[schemars(with = "Option<String>", pattern(DURATION))]
    timeout: Option<Duration>,
}

pub fn go_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let parsed = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => crate::text::duration::parse(&text),
        other => Err(format!("expected a duration such as 30s, found {other}")),
    };
    parsed.map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests;
