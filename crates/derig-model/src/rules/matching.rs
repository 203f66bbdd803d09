//! Which objects the two sides of a rule stand for.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::names::GroupKind;
use crate::objects::Object;
use crate::objects::conditions::Guard;
use crate::objects::jsonpath::{JsonPath, Subject};
use crate::objects::selector::{LabelSelector, Selector};

/// As `namespace`, or among `allowedNamespaces`, stands for every namespace.
const ANY_NAMESPACE: &str = "*";
/// As much of a path's syntax as a CRD can check.
const PATH: &str = r"^\s*(\{\s*)?[$.\[]";

/// One side of a rule.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "MatchFields")]
pub struct Match {
    pub kind: GroupKind,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub selector: Selector,
    pub name_from: Option<JsonPath>,
    pub namespace_from: Option<JsonPath>,
    /// Where `namespace_from` may lead, besides the dependent's own namespace.
    pub allowed_namespaces: Vec<String>,
    /// Only the catalogue can set one.
    pub guard: Guard,
}

/// What one dependent needs under one rule.
#[derive(Clone, Debug)]
pub struct Wanted<'rule> {
    /// The only names that can be accepted, sorted; `None` when any can.
    pub names: Option<Vec<String>>,
    /// The same for the namespaces of namespaced objects.
    pub namespaces: Option<Vec<String>>,
    needs: &'rule Match,
}

impl Match {
    pub fn of(kind: &GroupKind, namespace: Option<&str>, name: Option<&str>) -> Self {
        Self {
            kind: kind.clone(),
            name: name.map(str::to_owned),
            namespace: namespace.map(str::to_owned),
            selector: Selector::default(),
            name_from: None,
            namespace_from: None,
            allowed_namespaces: Vec::new(),
            guard: Guard::default(),
        }
    }

    /// Whether the object has the kind, name, namespace and labels. The `From` fields play no part.
    pub fn selects(&self, object: &Object) -> bool {
        let address = &object.address;
        let in_namespace =
            |wanted: &String| wanted == ANY_NAMESPACE || address.namespace.as_ref() == Some(wanted);
        address.kind == self.kind
            && self.name.as_ref().is_none_or(|name| *name == address.name)
            && self.namespace.as_ref().is_none_or(in_namespace)
            && self.selector.matches(&object.labels)
            && self.guard.holds(object)
    }

    /// The one namespace that it selects from, if it states one.
    pub fn only_namespace(&self) -> Option<&str> {
        self.namespace
            .as_deref()
            .filter(|namespace| *namespace != ANY_NAMESPACE)
    }

    pub fn wanted_by(&self, user: &Object) -> Wanted<'_> {
        let names = match &self.name_from {
            Some(path) => Some(sorted_set(user.texts_at(path))),
            None => self.name.clone().map(|name| vec![name]),
        };
        Wanted {
            names,
            namespaces: self.namespaces_for(user),
            needs: self,
        }
    }

    fn namespaces_for(&self, user: &Object) -> Option<Vec<String>> {
        let own = user.address.namespace.as_ref();
        if self.namespace.is_some() {
            return None;
        }
        let Some(path) = &self.namespace_from else {
            return own.map(|own| vec![own.clone()]);
        };
        let named = user.texts_at(path);
        if named.is_empty() {
            // A reference that leaves out its namespace means its own, by Kubernetes' convention.
            return Some(own.cloned().into_iter().collect());
        }
        let is_allowed = |namespace: &String| {
            Some(namespace) == own
                || self
                    .allowed_namespaces
                    .iter()
                    .any(|allowed| allowed == namespace || allowed == ANY_NAMESPACE)
        };
        Some(sorted_set(named.into_iter().filter(is_allowed)))
    }

    /// The paths by which a rule with this as `needs` reads its user.
    pub fn paths_into<'a>(&'a self, user: Option<&'a Self>) -> impl Iterator<Item = &'a JsonPath> {
        let conditions = user.into_iter().flat_map(|user| user.guard.paths());
        conditions
            .chain(&self.name_from)
            .chain(&self.namespace_from)
    }

    /// The name of a `From` field that is set.
    pub fn field_that_reads_the_user(&self) -> Option<&'static str> {
        let name = self.name_from.as_ref().map(|_| "nameFrom");
        name.or(self.namespace_from.as_ref().map(|_| "namespaceFrom"))
    }
}

impl Wanted<'_> {
    /// Whether an object of the right name in any namespace is accepted.
    pub fn is_in_any_namespace(&self) -> bool {
        self.namespaces.is_none() && self.needs.only_namespace().is_none()
    }

    /// The only namespaces in which it can accept an object, and then cluster scope. `None` when any will do.
    pub fn places(&self) -> Option<Vec<Option<&str>>> {
        let namespaces: Vec<&str> = match &self.namespaces {
            Some(namespaces) => namespaces
                .iter()
                .map(String::as_str)
                .filter(|namespace| !namespace.is_empty())
                .collect(),
            None => vec![self.needs.only_namespace()?],
        };
        Some(namespaces.into_iter().map(Some).chain([None]).collect())
    }

    pub fn accepts(&self, needed: &Object) -> bool {
        let address = &needed.address;
        let in_namespace = match (&self.namespaces, &address.namespace) {
            (Some(wanted), Some(namespace)) => wanted.contains(namespace),
            _ => true,
        };
        in_namespace
            && self
                .names
                .as_ref()
                .is_none_or(|names| names.binary_search(&address.name).is_ok())
            && self.needs.selects(needed)
    }
}

pub fn sorted_set(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    texts
        .into_iter()
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

// The validations repeat `try_from` in CEL, so that the API server refuses a bad rule when it is applied.
#[derive(Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "a match such as {group: apps, kind: Deployment}"
)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!self.group.contains('/') && self.group != 'v1'", "message": "group takes no version; the core group is \"\""},
    {"rule": "!has(self.name) || self.name != '*'", "message": "name must be one name; leave it out to match any"},
    {"rule": "!has(self.name) || !has(self.nameFrom)", "message": "name and nameFrom exclude each other"},
    {"rule": "!has(self.__namespace__) || !has(self.namespaceFrom)", "message": "namespace and namespaceFrom exclude each other"},
    {
        "rule": "has(self.namespaceFrom) == (has(self.allowedNamespaces) && size(self.allowedNamespaces) > 0)",
        "message": "namespaceFrom needs a list of allowedNamespaces, which applies to nothing else",
    },
]))]
pub struct MatchFields {
    /// The API group, without a version. The core group is "".
    #[schemars(required, length(max = 253))]
    group: Option<String>,
    /// The kind, such as Secret.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z][A-Za-z0-9-]*$"))]
    kind: String,
    /// Only the object of this name.
    #[schemars(length(min = 1, max = 1024))]
    name: Option<String>,
    /// Only objects in this namespace; "*" is any. Without it, two namespaced objects match only within one namespace.
    #[schemars(length(min = 1, max = 63))]
    namespace: Option<String>,
    /// Only objects with these labels.
    #[schemars(with = "Option<LabelSelector>")]
    selector: Option<Selector>,
    /// In needs only: a JSONPath into the user, such as .spec.secretName, that gives the names of what it needs.
    #[schemars(with = "Option<String>", pattern(PATH))]
    name_from: Option<JsonPath>,
    /// In needs only: a JSONPath into the user that gives the namespaces of what it needs.
    #[schemars(with = "Option<String>", pattern(PATH))]
    namespace_from: Option<JsonPath>,
    /// Where namespaceFrom may lead, besides the user's own namespace; "*" is anywhere.
    allowed_namespaces: Option<Vec<String>>,
}

impl TryFrom<MatchFields> for Match {
    type Error = &'static str;

    /// Rejects what could only ever match nothing: such a rule would protect nothing, in silence.
    fn try_from(fields: MatchFields) -> Result<Self, Self::Error> {
        let group = fields
            .group
            .ok_or("group is missing; the core group is \"\"")?;
        let allowed_namespaces = fields.allowed_namespaces.unwrap_or_default();
        let reads_namespace = fields.namespace_from.is_some();
        let faults = [
            (
                group.contains('/') || group == "v1",
                "group takes no version; the core group is \"\"",
            ),
            (
                fields.kind.is_empty() || fields.kind.contains(['*', '.', '/']),
                "kind must be one kind, such as Secret",
            ),
            (
                matches!(fields.name.as_deref(), Some("" | "*")),
                "name must be one name; leave it out to match any",
            ),
            (
                fields.namespace.as_deref() == Some(""),
                "namespace is empty; leave it out, or give \"*\" to match any",
            ),
            (
                fields.name.is_some() && fields.name_from.is_some(),
                "name and nameFrom exclude each other",
            ),
            (
                fields.namespace.is_some() && reads_namespace,
                "namespace and namespaceFrom exclude each other",
            ),
            (
                reads_namespace && allowed_namespaces.is_empty(),
                "namespaceFrom needs a list of allowedNamespaces",
            ),
            (
                !reads_namespace && !allowed_namespaces.is_empty(),
                "allowedNamespaces applies only to namespaceFrom",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(found, _)| *found) {
            return Err(fault);
        }
        Ok(Self {
            kind: GroupKind::new(&group, &fields.kind),
            name: fields.name,
            namespace: fields.namespace,
            selector: fields.selector.unwrap_or_default(),
            name_from: fields.name_from,
            namespace_from: fields.namespace_from,
            allowed_namespaces,
            guard: Guard::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn secrets(mut fields: Value) -> Match {
        fields["group"] = "".into();
        fields["kind"] = "Secret".into();
        serde_json::from_value(fields).unwrap()
    }

    fn object(kind: &str, namespace: Option<&str>, name: &str, spec: Value) -> Object {
        let mut metadata = json!({"name": name, "labels": {"tier": "web"}});
        if let Some(namespace) = namespace {
            metadata["namespace"] = namespace.into();
        }
        Object::from_value(
            &json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}),
        )
        .unwrap()
    }

    /// The namespaces whose Secret a dependent in `user_namespace` needs; `-` for a cluster-scoped object.
    fn reached(needs: Value, user_namespace: Option<&str>, spec: Value) -> Vec<&'static str> {
        let needs = secrets(needs);
        let wanted = needs.wanted_by(&object("Database", user_namespace, "orders", spec));
        let accepted = [Some("shop"), Some("vault"), Some("bank"), None]
            .into_iter()
            .filter(|namespace| wanted.accepts(&object("Secret", *namespace, "login", json!({}))));
        accepted.map(|namespace| namespace.unwrap_or("-")).collect()
    }

    #[test]
    fn a_match_selects_by_kind_name_namespace_and_labels() {
        let login = object("Secret", Some("shop"), "login", json!({}));
        let all = json!({"name": "login", "namespace": "shop", "selector": {"matchLabels": {"tier": "web"}}});
        assert!(secrets(all).selects(&login));
        assert!(!secrets(json!({})).selects(&object(
            "ConfigMap",
            Some("shop"),
            "login",
            json!({})
        )));
        for other in [
            json!({"name": "x"}),
            json!({"namespace": "x"}),
            json!({"selector": {"matchLabels": {"x": ""}}}),
        ] {
            assert!(!secrets(other.clone()).selects(&login), "{other}");
        }
    }

    #[test]
    fn two_namespaced_objects_match_only_within_one_namespace() {
        assert_eq!(reached(json!({}), Some("shop"), json!({})), ["shop", "-"]);
        assert_eq!(
            reached(json!({}), None, json!({})),
            ["shop", "vault", "bank", "-"]
        );
    }

    #[test]
    fn a_stated_namespace_replaces_the_dependents_own() {
        assert_eq!(
            reached(json!({"namespace": "vault"}), Some("shop"), json!({})),
            ["vault"]
        );
        assert_eq!(
            reached(json!({"namespace": "*"}), Some("shop"), json!({})),
            ["shop", "vault", "bank", "-"]
        );
    }

    #[test]
    fn namespace_from_leads_only_to_allowed_namespaces_and_the_dependents_own() {
        let needs =
            |allowed: &str| json!({"namespaceFrom": ".spec.from", "allowedNamespaces": [allowed]});
        assert_eq!(
            reached(needs("vault"), Some("shop"), json!({"from": "vault"})),
            ["vault", "-"]
        );
        assert_eq!(
            reached(needs("vault"), Some("shop"), json!({"from": "bank"})),
            ["-"]
        );
        assert_eq!(
            reached(needs("vault"), Some("shop"), json!({"from": "shop"})),
            ["shop", "-"]
        );
        assert_eq!(
            reached(needs("*"), Some("shop"), json!({"from": "bank"})),
            ["bank", "-"]
        );
    }

    #[test]
    fn a_dependent_that_names_no_namespace_means_its_own() {
        let needs = json!({"namespaceFrom": ".spec.from", "allowedNamespaces": ["*"]});
        assert_eq!(
            reached(needs.clone(), Some("shop"), json!({})),
            ["shop", "-"]
        );
        assert_eq!(reached(needs, None, json!({})), ["-"]);
    }

    #[test]
    fn name_from_gives_every_name_once_and_none_when_the_field_is_absent() {
        let needs = secrets(json!({"nameFrom": ".spec.logins[*]"}));
        let wanted = needs.wanted_by(&object(
            "Database",
            Some("shop"),
            "orders",
            json!({"logins": ["b", "a", "b"]}),
        ));
        assert_eq!(wanted.names.as_deref().unwrap(), ["a", "b"]);
        assert!(wanted.accepts(&object("Secret", Some("shop"), "b", json!({}))));
        assert!(!wanted.accepts(&object("Secret", Some("shop"), "c", json!({}))));
        assert!(
            reached(
                json!({"nameFrom": ".spec.logins[*]"}),
                Some("shop"),
                json!({})
            )
            .is_empty()
        );
    }
}
