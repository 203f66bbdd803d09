//! Temporary ClusterRoles that let a controller finish its clean-up. A terminating namespace takes no Role.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use derig_core::run::Write;
use derig_model::names::GroupKind;
use derig_model::names::builtin::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, SECRET};
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::Object;
use derig_model::objects::grants::{EXPIRES, LABEL, LIFETIME, PREFIX, is_grant};
use derig_model::objects::snapshot::{Detail, Snapshot};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::planning::served;
use crate::api::writes::Prepared;
use crate::api::{Api, Error, Request, path, reads};
use crate::enforce::hold;

const RBAC: &str = "rbac.authorization.k8s.io";
/// Several renewals may fail within a grant's lifetime.
const RENEW_EVERY: Duration = Duration::from_secs(5);

/// The grants of one run.
pub struct Grants {
    run: String,
    /// Runs from the first attempt at a grant on, whatever else the run waits for.
    renewal: Option<JoinHandle<()>>,
    made: usize,
}

impl Default for Grants {
    fn default() -> Self {
        // Runs in different containers may start in the same second, with the same process ID.
        let run = format!(
            "{}-{}",
            Timestamp::now().as_microsecond(),
            std::process::id()
        );
        Self {
            run,
            renewal: None,
            made: 0,
        }
    }
}

impl Drop for Grants {
    fn drop(&mut self) {
        self.stop_renewing();
    }
}

impl Grants {
    /// Whether there may be anything to revoke.
    pub fn may_exist(&self) -> bool {
        self.renewal.is_some()
    }

    /// Lets a ServiceAccount, given by namespace and name, read the objects' kinds and update the objects.
    pub async fn make(
        &mut self,
        api: &Api,
        kinds: &Kinds,
        account: (&str, &str),
        objects: &[&Object],
    ) -> Result<(), Error> {
        let selector = self.selector();
        self.renewal.get_or_insert_with(|| {
            tokio::spawn(keep_renewing(
                api.with_own_limit(1),
                kinds.clone(),
                selector,
            ))
        });
        let create = |kind: GroupKind, mut document: Value| {
            document["apiVersion"] = json!(format!("{RBAC}/v1"));
            document["kind"] = json!(kind.kind);
            document["metadata"]["labels"] = json!({LABEL: self.run});
            document["metadata"]["annotations"] = json!({EXPIRES: expiry()});
            api.send::<Value>(
                Request::post(path(served(kinds, &kind), None, None), document)
                    .query("fieldManager", "derig"),
            )
        };
        let role = json!({"metadata": {"generateName": PREFIX}, "rules": rules(kinds, objects)});
        let role = create(CLUSTER_ROLE.id(), role).await?;
        let name = &role["metadata"]["name"];
        let binding = json!({
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": account.0, "name": account.1}],
        });
        create(CLUSTER_ROLE_BINDING.id(), binding).await?;
        self.made += 1;
        Ok(())
    }

    /// Whether one has gone since this was last asked. Another run may remove one that could not be renewed.
    pub fn has_lost_one(&mut self, snapshot: &Snapshot) -> bool {
        let kind = CLUSTER_ROLE_BINDING.id();
        let before = self.made;
        if snapshot.sees(&kind, None) {
            self.made = snapshot
                .of_kind(&kind)
                .filter(|&id| snapshot[id].labels.get(LABEL) == Some(&self.run))
                .count();
        }
        self.made < before
    }

    /// Removes this run's grants, and gives their names.
    pub async fn revoke(&self, api: &Api, kinds: &Kinds) -> Result<BTreeSet<String>, String> {
        self.stop_renewing();
        remove(
            api,
            kinds,
            &list(api, kinds, &self.selector()).await?,
            false,
        )
        .await
    }

    /// The bindings and roles of every other run, as far as the caller may list them.
    pub async fn of_others(&self, api: &Api, kinds: &Kinds) -> Result<Vec<Object>, String> {
        let may_see = api
            .may(
                "list",
                served(kinds, &CLUSTER_ROLE_BINDING.id()),
                None,
                None,
            )
            .await;
        if may_see {
            list(api, kinds, &format!("{LABEL},{LABEL}!={}", self.run)).await
        } else {
            Ok(Vec::new())
        }
    }

    fn stop_renewing(&self) {
        if let Some(renewal) = &self.renewal {
            renewal.abort();
        }
    }

    fn selector(&self) -> String {
        format!("{LABEL}={}", self.run)
    }
}

/// Removes those of these bindings and roles that have not been renewed since they were read, and gives the names.
pub async fn revoke_leftovers(
    api: &Api,
    kinds: &Kinds,
    leftovers: &[Object],
) -> Result<BTreeSet<String>, String> {
    remove(api, kinds, leftovers, true).await
}

fn expiry() -> String {
    format!("{:.0}", Timestamp::now() + LIFETIME)
}

/// A failure is no reason to stop the run, which makes a grant again if another removes it.
async fn keep_renewing(api: Api, kinds: Kinds, selector: String) {
    loop {
        sleep(RENEW_EVERY).await;
        let renewal = async {
            for object in list(&api, &kinds, &selector).await.unwrap_or_default() {
                _ = hold::annotate(
                    &api,
                    served(&kinds, object.kind()),
                    &object,
                    EXPIRES,
                    &expiry(),
                )
                .await;
            }
        };
        _ = timeout(RENEW_EVERY * 2, renewal).await;
    }
}

/// Bindings come before roles.
async fn list(api: &Api, kinds: &Kinds, selector: &str) -> Result<Vec<Object>, String> {
    let mut grants = Vec::new();
    for kind in [CLUSTER_ROLE_BINDING, CLUSTER_ROLE] {
        let kind = served(kinds, &kind.id());
        let request = Request::get(path(kind, None, None)).query("labelSelector", selector);
        let found = reads::list(api, kind, Detail::Metadata, request)
            .await
            .map_err(|error| error.to_string())?;
        grants.extend(found.objects.into_iter().filter(is_grant));
    }
    Ok(grants)
}

/// A failure does not stop the other removals, since the role and the binding each end the grant.
async fn remove(
    api: &Api,
    kinds: &Kinds,
    grants: &[Object],
    exact: bool,
) -> Result<BTreeSet<String>, String> {
    let mut names = BTreeSet::new();
    let mut failure = None;
    for object in grants {
        let deletion = Prepared::new(
            served(kinds, object.kind()),
            object,
            &Write::Delete { exact },
            false,
        );
        match deletion.send_with_retries(api).await {
            // It has been renewed, or is another object.
            Err(error) if error.code() == Some(409) => {}
            Err(error) if !error.is_not_found() => _ = failure.get_or_insert(error.to_string()),
            _ => _ = names.insert(object.name().to_owned()),
        }
    }
    failure.map_or(Ok(names), Err)
}

fn rules(kinds: &Kinds, objects: &[&Object]) -> Vec<Value> {
    let mut names: BTreeMap<&GroupKind, BTreeSet<&str>> = BTreeMap::new();
    for object in objects.iter() {
        _ = names
            .entry(object.kind())
            .or_default()
            .insert(object.name());
    }
    let of_kind = |(kind, names): (&Kind, BTreeSet<&str>)| {
        let group = &kind.id.group;
        let plural = &kind.plural;
        let mut read =
            json!({"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]});
        if kind.id == SECRET {
            read["resourceNames"] = json!(names);
        }
        let resources = [
            plural.clone(),
            format!("{plural}/status"),
            format!("{plural}/finalizers"),
        ];
        [
            read,
            json!({"apiGroups": [group], "resources": resources, "resourceNames": names, "verbs": ["update", "patch"]}),
        ]
    };
    names
        .into_iter()
        .map(|(kind, names)| (served(kinds, kind), names))
        .flat_map(of_kind)
        .collect()
}
