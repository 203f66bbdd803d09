//! Temporary ClusterRoles that let a controller finish its clean-up. A terminating namespace takes no Role.

use std::collections::{BTreeMap, BTreeSet};

use derig_core::builtin::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, SECRET};
use derig_core::identity::GroupKind;
use derig_core::kinds::{Kind, Kinds};
use derig_core::object::Object;
use derig_core::run::{Reply, Write};
use derig_core::snapshot::{Detail, Snapshot};
use serde_json::{Value, json};

use crate::api::{Api, Error, Request, path};
use crate::planning::served;
use crate::reads;
use crate::writes::Prepared;

/// Marks a temporary ClusterRole and its binding. Its value tells one run's from another's.
pub const LABEL: &str = "derig.dev/temporary-grant";
const PREFIX: &str = "derig-grant-";
const RBAC: &str = "rbac.authorization.k8s.io";

/// The grants of one run.
pub struct Grants {
    run: String,
    has_tried: bool,
    made: usize,
}

impl Default for Grants {
    fn default() -> Self {
        Self {
            run: format!("{}-{}", jiff::Timestamp::now().as_second(), std::process::id()),
            has_tried: false,
            made: 0,
        }
    }
}

impl Grants {
    /// Whether there may be anything to revoke.
    pub fn may_exist(&self) -> bool {
        self.has_tried
    }

    /// Lets a ServiceAccount, given by namespace and name, read the objects' kinds and update the objects.
    pub async fn make(
        &mut self,
        api: &Api,
        kinds: &Kinds,
        account: (&str, &str),
        objects: &[&Object],
    ) -> Result<(), Error> {
        self.has_tried = true;
        let create = |kind: GroupKind, mut document: Value| {
            (document["apiVersion"], document["kind"]) = (json!(format!("{RBAC}/v1")), json!(kind.kind));
            document["metadata"]["labels"] = json!({LABEL: self.run});
            api.send::<Value>(
                Request::post(path(served(kinds, &kind), None, None), document).query("fieldManager", "derig"),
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

    /// Whether one has gone since this was last asked. A run that starts takes any grant for a leftover.
    pub fn has_lost_one(&mut self, snapshot: &Snapshot) -> bool {
        let (kind, before) = (CLUSTER_ROLE_BINDING.id(), self.made);
        if snapshot.sees(&kind, None) {
            self.made = snapshot.of_kind(&kind).filter(|&id| snapshot[id].labels.get(LABEL) == Some(&self.run)).count();
        }
        self.made < before
    }

    /// Removes this run's grants, and gives their names.
    pub async fn revoke(&self, api: &Api, kinds: &Kinds) -> Result<BTreeSet<String>, String> {
        remove(api, kinds, &format!("{LABEL}={}", self.run)).await
    }
}

/// Removes what runs that were killed have left, and gives the names.
pub async fn revoke_leftovers(api: &Api, kinds: &Kinds) -> Result<BTreeSet<String>, String> {
    let may_see = api.may("list", served(kinds, &CLUSTER_ROLE_BINDING.id()), None, None).await;
    if may_see { remove(api, kinds, LABEL).await } else { Ok(BTreeSet::new()) }
}

async fn remove(api: &Api, kinds: &Kinds, selector: &str) -> Result<BTreeSet<String>, String> {
    let mut names = BTreeSet::new();
    for kind in [CLUSTER_ROLE_BINDING, CLUSTER_ROLE].map(|it| served(kinds, &it.id())) {
        let request = Request::get(path(kind, None, None)).query("labelSelector", selector);
        let found = reads::list(api, kind, Detail::Metadata, request).await.map_err(|error| error.to_string())?;
        for object in found.objects.iter().filter(|object| object.name().starts_with(PREFIX)) {
            match Prepared::new(kind, object, &Write::Delete { exact: false }, false).send(api, false).await {
                Reply::Denied(denial) => return Err(denial.message),
                Reply::Failed { message, .. } => return Err(message),
                _ => names.insert(object.name().to_owned()),
            };
        }
    }
    Ok(names)
}

fn rules(kinds: &Kinds, objects: &[&Object]) -> Vec<Value> {
    let mut names: BTreeMap<&GroupKind, BTreeSet<&str>> = BTreeMap::new();
    objects.iter().for_each(|object| _ = names.entry(object.kind()).or_default().insert(object.name()));
    let of_kind = |(kind, names): (&Kind, BTreeSet<&str>)| {
        let (group, plural) = (&kind.id.group, &kind.plural);
        let mut read = json!({"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]});
        if kind.id == SECRET {
            read["resourceNames"] = json!(names);
        }
        let resources = [plural.clone(), format!("{plural}/status"), format!("{plural}/finalizers")];
        [
            read,
            json!({"apiGroups": [group], "resources": resources, "resourceNames": names, "verbs": ["update", "patch"]}),
        ]
    };
    names.into_iter().map(|(kind, names)| (served(kinds, kind), names)).flat_map(of_kind).collect()
}
