//! What a table must keep of its kind, for the rules whose users are of that kind.

use crate::names::GroupKind;
use crate::names::kinds::Kinds;
use crate::objects::Object;
use crate::objects::jsonpath::JsonPath;
use crate::objects::snapshot::Detail;
use crate::rules::{DependencyRule, Match};

/// Some objects of one kind, as a user names them. `None` stands for any namespace or name, and
/// the empty namespace for cluster scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub kind: GroupKind,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Target {
    pub fn of(object: &Object) -> Self {
        Self {
            kind: object.kind().clone(),
            namespace: Some(object.namespace().unwrap_or_default().to_owned()),
            name: Some(object.name().to_owned()),
        }
    }
}

/// The two sides of a rule that has users.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reference {
    pub user: Match,
    pub needs: Match,
    /// Whether the needed kind is.
    pub is_namespaced: bool,
}

impl Reference {
    pub fn of(rule: &DependencyRule, kinds: &Kinds) -> Option<Self> {
        let needed = kinds.get(&rule.needs.kind);
        Some(Self {
            user: rule.user.clone()?,
            needs: rule.needs.clone(),
            is_namespaced: needed.is_none_or(|kind| kind.namespaced),
        })
    }

    /// A superset of what the object needs.
    pub fn targets(&self, user: &Object) -> Vec<Target> {
        if !self.user.selects(user) {
            return Vec::new();
        }
        let wanted = self.needs.wanted_by(user);
        let namespaces: Vec<Option<&str>> = match wanted.places() {
            _ if !self.is_namespaced => vec![Some("")],
            Some(places) => places.into_iter().filter(Option::is_some).collect(),
            None => vec![None],
        };
        let names: Vec<Option<&String>> = match &wanted.names {
            Some(names) => names.iter().map(Some).collect(),
            None => vec![None],
        };
        let mut targets = Vec::new();
        for namespace in namespaces {
            targets.extend(names.iter().map(|name| Target {
                kind: self.needs.kind.clone(),
                namespace: namespace.map(str::to_owned),
                name: name.cloned(),
            }));
        }
        targets
    }
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(super) references: Vec<Reference>,
    /// Every field is kept, and not only those that the rules read.
    pub is_whole: bool,
}

impl Layout {
    pub fn of<'a>(
        kind: &GroupKind,
        rules: impl IntoIterator<Item = &'a DependencyRule>,
        kinds: &Kinds,
    ) -> Self {
        let mut layout = Self::default();
        for rule in rules {
            if rule.user_kind() == Some(kind) {
                let reference = Reference::of(rule, kinds);
                let new = reference.filter(|new| !layout.references.contains(new));
                layout.references.extend(new);
            }
        }
        layout
    }

    /// Whether a table with this layout can stand in for one with the other.
    pub fn covers(&self, other: &Self) -> bool {
        let mut wanted = other.references.iter();
        (self.is_whole || !other.is_whole) && wanted.all(|one| self.references.contains(one))
    }

    /// How the objects must be read.
    pub fn detail(&self) -> Detail {
        if self.paths().any(|path| path.body_field().is_some()) {
            Detail::Full
        } else {
            Detail::Metadata
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &JsonPath> {
        self.references
            .iter()
            .flat_map(|reference| reference.needs.paths_into(Some(&reference.user)))
    }
}
