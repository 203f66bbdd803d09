//! The labels and annotations by which other tools order a deletion, or keep an object out of one.

use std::collections::BTreeMap;

use super::Object;
use crate::names::{Address, GroupKind};

const HELM_POLICY: &str = "helm.sh/resource-policy";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const ARGO_WAVE: &str = "argocd.argoproj.io/sync-wave";
const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const KAPP_STRATEGY: &str = "kapp.k14s.io/delete-strategy";
const KAPP_GROUP: &str = "kapp.k14s.io/change-group";
const KAPP_RULE: &str = "kapp.k14s.io/change-rule";
const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

struct KeepMarker {
    key: &'static str,
    value: &'static str,
    spelling: Spelling,
}

/// How leniently the marker's own tool reads it.
enum Spelling {
    Exact,
    /// `helm uninstall` leaves an object with any value, though it reports only those that say
    /// `keep`.
    AnyValue,
    AnyCaseOrAsLabel,
    InCommaList,
}

const KEEP_MARKERS: [KeepMarker; 7] = [
    KeepMarker {
        key: HELM_POLICY,
        value: "keep",
        spelling: Spelling::AnyValue,
    },
    KeepMarker {
        key: ARGO_OPTIONS,
        value: "Delete=false",
        spelling: Spelling::InCommaList,
    },
    KeepMarker {
        key: ARGO_OPTIONS,
        value: "Delete=confirm",
        spelling: Spelling::InCommaList,
    },
    KeepMarker {
        key: FLUX_PRUNE,
        value: "disabled",
        spelling: Spelling::AnyCaseOrAsLabel,
    },
    KeepMarker {
        key: KAPP_STRATEGY,
        value: "orphan",
        spelling: Spelling::Exact,
    },
    KeepMarker {
        key: "cli-utils.sigs.k8s.io/on-remove",
        value: "keep",
        spelling: Spelling::Exact,
    },
    KeepMarker {
        key: "client.lifecycle.config.k8s.io/deletion",
        value: "detach",
        spelling: Spelling::Exact,
    },
];

/// The labels and annotations of a live object, or of its document in a manifest.
#[derive(Clone, Copy, Debug)]
pub struct Marks<'a> {
    pub labels: &'a BTreeMap<String, String>,
    pub annotations: &'a BTreeMap<String, String>,
}

/// When an object goes, relative to the members of a kapp change group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeRule {
    Before(String),
    After(String),
}

/// The annotations with which Helm marks the objects of a release.
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// Whether [`Marks`] reads this annotation.
pub fn is_marker(annotation_key: &str) -> bool {
    [ARGO_WAVE, ARGO_TRACKING, DEPENDS_ON].contains(&annotation_key)
        || KEEP_MARKERS
            .iter()
            .any(|marker| marker.key == annotation_key)
        || [KAPP_GROUP, KAPP_RULE]
            .iter()
            .any(|base| is_suffixed(annotation_key, base))
}

impl<'a> Marks<'a> {
    pub fn of(object: &'a Object) -> Self {
        Self {
            labels: &object.labels,
            annotations: &object.annotations,
        }
    }

    /// The marker that asks for the object to be kept, such as `helm.sh/resource-policy: keep`.
    pub fn keep(&self) -> Option<String> {
        let marker = KEEP_MARKERS.iter().find(|marker| self.has(marker))?;
        let is_other = |value: &String| !value.trim().eq_ignore_ascii_case(marker.value);
        Some(match marker.spelling {
            Spelling::AnyValue if is_other(&self.annotations[marker.key]) => {
                format!("{} (any value counts)", marker.key)
            }
            _ => format!("{}: {}", marker.key, marker.value),
        })
    }

    fn has(&self, marker: &KeepMarker) -> bool {
        let annotation = self.annotations.get(marker.key);
        let in_any_case = |value: &String| value.trim().eq_ignore_ascii_case(marker.value);
        match marker.spelling {
            Spelling::Exact => annotation.is_some_and(|value| value == marker.value),
            Spelling::AnyValue => annotation.is_some(),
            Spelling::AnyCaseOrAsLabel => annotation
                .into_iter()
                .chain(self.labels.get(marker.key))
                .any(in_any_case),
            Spelling::InCommaList => annotation
                .is_some_and(|list| list.split(',').any(|item| item.trim() == marker.value)),
        }
    }

    /// Argo CD deletes an Application's highest wave first, and counts an object with none as wave
    /// 0.
    pub fn sync_wave(&self) -> Result<Option<i64>, String> {
        let parse = |text: &String| {
            text.parse()
                .map_err(|_| format!("{ARGO_WAVE}: {text:?} is not a whole number"))
        };
        self.annotations.get(ARGO_WAVE).map(parse).transpose()
    }

    /// The Application that tracks the object, as Argo CD spells it. Waves count only within one.
    pub fn argo_application(&self) -> Option<&'a str> {
        let (application, object) = self.annotations.get(ARGO_TRACKING)?.split_once(':')?;
        (!application.is_empty() && object.contains(':')).then_some(application)
    }

    /// The objects that must outlive this one.
    pub fn depends_on(&self) -> Result<Vec<Address>, String> {
        let references = self
            .annotations
            .get(DEPENDS_ON)
            .into_iter()
            .flat_map(|list| list.split(','));
        references
            .map(|reference| parse_dependency(reference.trim()))
            .collect()
    }

    /// The kapp change groups that the object is in. One whose placeholder has no value here is
    /// left out.
    pub fn change_groups(&self, address: &Address) -> Vec<String> {
        self.suffixed(KAPP_GROUP)
            .filter_map(|(_, group)| fill_placeholders(group, address).ok())
            .collect()
    }

    /// The kapp rules that order one deletion against others. Those about upserts never apply to a
    /// teardown.
    pub fn change_rules(&self, address: &Address) -> Result<Vec<ChangeRule>, String> {
        let rules = self.suffixed(KAPP_RULE).filter_map(|(key, rule)| {
            parse_change_rule(rule, address)
                .map_err(|problem| format!("{key}: {problem}"))
                .transpose()
        });
        rules.collect()
    }

    fn suffixed(&self, base: &'static str) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.annotations
            .iter()
            .filter(move |(key, _)| is_suffixed(key, base))
    }
}

/// kapp takes several values of an annotation under the keys `BASE` and `BASE.anything`.
fn is_suffixed(key: &str, base: &str) -> bool {
    key.strip_prefix(base)
        .is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

fn parse_dependency(reference: &str) -> Result<Address, String> {
    let address = match reference.split('/').collect::<Vec<_>>()[..] {
        [group, kind, name] => Some(Address::new(GroupKind::new(group, kind), None, name)),
        [group, "namespaces", namespace, kind, name] => Some(Address::new(
            GroupKind::new(group, kind),
            (!namespace.is_empty()).then_some(namespace),
            name,
        )),
        _ => None,
    };
    address.filter(|address| !address.kind.kind.is_empty() && !address.name.is_empty()).ok_or_else(|| {
        format!("{DEPENDS_ON}: {reference:?} is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME")
    })
}

fn parse_change_rule(rule: &str, address: &Address) -> Result<Option<ChangeRule>, String> {
    match rule.split_whitespace().collect::<Vec<_>>()[..] {
        // An address does not tell a CRD's kind. Its instances go before it without this rule.
        [_, _, _, group] if group.contains("{crd-kind}") => Ok(None),
        ["delete", "before", "deleting", group] => {
            Ok(Some(ChangeRule::Before(fill_placeholders(group, address)?)))
        }
        ["delete", "after", "deleting", group] => {
            Ok(Some(ChangeRule::After(fill_placeholders(group, address)?)))
        }
        [
            "delete" | "upsert",
            "before" | "after",
            "deleting" | "upserting",
            _,
        ] => Ok(None),
        _ => Err(format!(
            "{rule:?} is not (upsert|delete) (before|after) (upserting|deleting) GROUP"
        )),
    }
}

fn fill_placeholders(mut text: &str, address: &Address) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once('{')
        && let Some((placeholder, after)) = rest.split_once('}')
    {
        let value = placeholder_value(placeholder, address).filter(|value| !value.is_empty());
        filled += before;
        filled += value.ok_or_else(|| {
            format!("the placeholder {{{placeholder}}} has no value for {address}")
        })?;
        text = after;
    }
    Ok(filled + text)
}

fn placeholder_value<'a>(placeholder: &str, address: &'a Address) -> Option<&'a str> {
    match placeholder {
        "api-group" => Some(&address.kind.group),
        "kind" => Some(&address.kind.kind),
        "name" => Some(&address.name),
        "namespace" => address.namespace.as_deref(),
        "crd-group"
            if address.kind
                == GroupKind::new("apiextensions.k8s.io", "CustomResourceDefinition") =>
        {
            address.name.split_once('.').map(|(_plural, group)| group)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests;
