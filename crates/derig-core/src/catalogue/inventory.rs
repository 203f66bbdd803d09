//! The ways in which an object lists the objects that it deploys.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::conditions::{Condition, any_holds};
use crate::identity::{Address, GroupKind};
use crate::jsonpath::{JsonPath, Subject};
use crate::object::Object;

/// One item of such a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inventory {
    Object(Address),
    /// Any object with all of these labels. Never empty.
    Labelled(BTreeMap<String, String>),
}

impl Inventory {
    pub fn includes(&self, object: &Object) -> bool {
        match self {
            Self::Object(address) => object.address == *address,
            Self::Labelled(labels) => labels.iter().all(|(key, value)| object.labels.get(key) == Some(value)),
        }
    }
}

/// Where a product keeps its list.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) enum Source {
    /// Items with the fields `group`, `kind`, `namespace` and `name`.
    References {
        path: JsonPath,
        #[serde(default)]
        except: Vec<Condition>,
    },
    /// Strings `NAMESPACE_NAME_GROUP_KIND`, the inventory format of cli-utils.
    Ids(JsonPath),
    /// One object, whose name follows from the lister's fields.
    Object { group: String, kind: String, namespace: Template, name: Template },
    /// Whatever carries these labels.
    Labelled(BTreeMap<String, Template>),
}

/// An object that lists itself, as one that manages its own definition does, is left out.
pub(super) fn list(sources: &[Source], lister: &Object) -> Vec<Inventory> {
    let is_lister = |item: &Inventory| matches!(item, Inventory::Object(address) if *address == lister.address);
    sources.iter().flat_map(|source| source.read(lister)).filter(|item| !is_lister(item)).collect()
}

impl Source {
    fn read(&self, lister: &Object) -> Vec<Inventory> {
        match self {
            Self::References { path, except } => {
                let items = lister.at(path);
                let listed = items.iter().filter(|item| !any_holds(except, item.as_ref())).filter_map(|item| {
                    let field = |name: &str| item[name].as_str().unwrap_or_default();
                    named(field("group"), field("kind"), field("namespace"), field("name"))
                });
                listed.collect()
            }
            Self::Ids(path) => lister.texts_at(path).iter().filter_map(|id| parse_id(id)).collect(),
            Self::Object { group, kind, namespace, name } => {
                let filled = namespace.fill(lister).zip(name.fill(lister));
                filled.and_then(|(namespace, name)| named(group, kind, &namespace, &name)).into_iter().collect()
            }
            Self::Labelled(labels) => {
                let filled = labels.iter().map(|(key, value)| Some((key.clone(), value.fill(lister)?)));
                let labels = filled.collect::<Option<BTreeMap<_, _>>>().filter(|labels| !labels.is_empty());
                labels.map(Inventory::Labelled).into_iter().collect()
            }
        }
    }

    /// The paths into the lister.
    pub fn paths(&self) -> Vec<&JsonPath> {
        match self {
            Self::References { path, .. } | Self::Ids(path) => vec![path],
            Self::Object { namespace, name, .. } => namespace.paths().chain(name.paths()).collect(),
            Self::Labelled(labels) => labels.values().flat_map(Template::paths).collect(),
        }
    }
}

fn named(group: &str, kind: &str, namespace: &str, name: &str) -> Option<Inventory> {
    let address = Address::new(GroupKind::new(group, kind), (!namespace.is_empty()).then_some(namespace), name);
    (!kind.is_empty() && !name.is_empty()).then_some(Inventory::Object(address))
}

/// The name is what is left between the others, since a colon in it is written as two underscores.
fn parse_id(id: &str) -> Option<Inventory> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    named(group, kind, namespace, &name.replace("__", ":"))
}

/// Text with `{.json.paths}` in it, as in kubectl's output templates.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Template {
    /// Each path, with the text before it.
    parts: Vec<(String, JsonPath)>,
    ending: String,
}

impl Template {
    /// `None` when a path has no value.
    fn fill(&self, object: &Object) -> Option<String> {
        let parts = self.parts.iter().map(|(before, path)| Some(format!("{before}{}", object.texts_at(path).first()?)));
        Some(parts.collect::<Option<String>>()? + &self.ending)
    }

    fn paths(&self) -> impl Iterator<Item = &JsonPath> {
        self.parts.iter().map(|(_, path)| path)
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, inside)) = rest.split_once('{') {
            let (path, after) = inside.split_once('}').ok_or_else(|| format!("{text:?} has an unclosed brace"))?;
            parts.push((before.to_owned(), JsonPath::parse(path)?));
            rest = after;
        }
        Ok(Self { parts, ending: rest.to_owned() })
    }
}
