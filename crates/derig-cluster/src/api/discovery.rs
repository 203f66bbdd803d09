//! The kinds that a cluster serves, from aggregated discovery.

use std::time::{Duration, Instant};

use derig_model::names::GroupKind;
use derig_model::names::kinds::{Kind, Kinds, StaleApi};
use kube::client::{APIGroupDiscovery, APIResourceDiscovery};
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use serde::Deserialize;

use super::{Api, Error, Request};

/// A connection that fails within this time may only have been cut, and is made once more.
const SOON: Duration = Duration::from_secs(1);

pub async fn discover(api: &Api) -> Result<Kinds, Error> {
    let (core, named) = tokio::try_join!(groups(api, "/api"), groups(api, "/apis"))?;
    Ok(kinds(core.into_iter().chain(named)))
}

async fn groups(api: &Api, root: &str) -> Result<Vec<APIGroupDiscovery>, Error> {
    #[derive(Deserialize)]
    struct Answer {
        kind: String,
        #[serde(default)]
        items: Vec<APIGroupDiscovery>,
    }
    // This is the first request, and under HTTP/2 it would not learn why a server rejects its certificate.
    let request = Request::get(root)
        .accept(ACCEPT_AGGREGATED_DISCOVERY_V2)
        .on_own_connection();
    // Retry a busy server, but fail soon on a wrong address.
    let began = Instant::now();
    let answer: Answer = match api.send(request.clone()).await {
        Err(error @ Error::Status { .. }) if error.is_transient() => {
            api.send_with_retries(request).await
        }
        Err(Error::Transport(_)) if began.elapsed() < SOON => api.send(request).await,
        result => result,
    }?;
    if answer.kind != "APIGroupDiscoveryList" {
        return Err(Error::Decode(
            "it lacks aggregated discovery, which Kubernetes serves from 1.27 on".into(),
        ));
    }
    Ok(answer.items)
}

/// The server lists groups, and the versions of each, by falling priority.
fn kinds(groups: impl Iterator<Item = APIGroupDiscovery>) -> Kinds {
    let mut served = Vec::new();
    let mut stale = Vec::new();
    for listed in groups {
        let group = listed
            .metadata
            .and_then(|metadata| metadata.name)
            .unwrap_or_default();
        let mut of_group: Vec<Kind> = Vec::new();
        for listed in listed.versions {
            let version = listed.version.unwrap_or_default();
            if listed.freshness.as_deref() == Some("Stale") {
                stale.push(StaleApi {
                    group: group.clone(),
                    version,
                });
                continue;
            }
            for kind in listed
                .resources
                .into_iter()
                .filter_map(|resource| kind(&group, &version, resource))
            {
                match of_group.iter_mut().find(|known| known.id == kind.id) {
                    Some(known) if known.plural == kind.plural => {
                        known.versions.push(version.clone())
                    }
                    // Of two resources of one kind, such as OpenShift's processedtemplates and templates, one is stored.
                    Some(known) if kind.allows("delete") && !known.allows("delete") => {
                        *known = kind
                    }
                    Some(_) => {}
                    None => of_group.push(kind),
                }
            }
        }
        served.append(&mut of_group);
    }
    Kinds::new(served, stale)
}

/// `None` for a resource that only has subresources.
fn kind(group: &str, version: &str, resource: APIResourceDiscovery) -> Option<Kind> {
    Some(Kind {
        id: GroupKind::new(
            group,
            &resource
                .response_kind?
                .kind
                .filter(|kind| !kind.is_empty())?,
        ),
        versions: vec![version.to_owned()],
        plural: resource.resource?,
        namespaced: resource.scope.as_deref() == Some("Namespaced"),
        verbs: resource.verbs,
        singular: resource.singular_resource.unwrap_or_default(),
        short_names: resource.short_names,
        categories: resource.categories,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn resource(plural: &str, kind: &str, verb: &str) -> Value {
        json!({"resource": plural, "responseKind": {"kind": kind}, "scope": "Namespaced", "verbs": [verb]})
    }

    fn discovered(versions: Value) -> Kinds {
        let group = serde_json::from_value(
            json!({"metadata": {"name": "example.com"}, "versions": versions}),
        );
        kinds([group.unwrap()].into_iter())
    }

    #[test]
    fn a_kind_has_every_version_that_serves_it() {
        let database = resource("databases", "Database", "get");
        let backup = resource("backups", "Backup", "get");
        let kinds = discovered(json!([
            {"version": "v2", "resources": [database]},
            {"version": "v1", "resources": [database, backup]},
            {"version": "v1beta1", "freshness": "Stale"},
        ]));
        let versions: Vec<_> = kinds
            .iter()
            .map(|kind| (&*kind.plural, kind.versions.join(" ")))
            .collect();
        assert_eq!(
            versions,
            [("databases", "v2 v1".into()), ("backups", "v1".into())]
        );
        assert_eq!(
            kinds.stale,
            [StaleApi {
                group: "example.com".into(),
                version: "v1beta1".into()
            }]
        );
    }

    #[test]
    fn of_two_resources_of_one_kind_the_deletable_one_counts() {
        let resources = [
            resource("processed", "Template", "create"),
            resource("templates", "Template", "delete"),
        ];
        let kinds = discovered(json!([{"version": "v1", "resources": resources}]));
        assert_eq!(
            kinds.iter().map(|kind| &*kind.plural).collect::<Vec<_>>(),
            ["templates"]
        );
    }
}
