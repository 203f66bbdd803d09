//! What a plan could not look at.

use std::collections::{BTreeMap, BTreeSet};

use crate::builtin::CRD;
use crate::edges::Context;
use crate::snapshot::{Detail, Failure, Read};

const SHOWN: usize = 4;

fn some_of(names: &BTreeSet<&str>) -> String {
    let shown = names.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

pub(super) fn of(context: Context) -> Vec<String> {
    let Context { cluster, scope } = context;
    let (snapshot, mut lines) = (cluster.snapshot, BTreeSet::new());
    let mut forbidden: BTreeMap<Option<&str>, BTreeSet<&str>> = BTreeMap::new();
    for (read, failure) in snapshot.reads().filter_map(|(read, outcome)| Some((read, outcome.as_ref().err()?))) {
        let Some(kind) = snapshot.kinds.get(&read.kind).filter(|_| read.name.is_none() || read.detail == Detail::Full)
        else {
            continue;
        };
        match failure {
            _ if snapshot.covering(read).is_some() => {}
            Failure::Forbidden => drop(forbidden.entry(read.namespace.as_deref()).or_default().insert(&kind.plural)),
            Failure::Broken(_)
                if read.namespace.is_some()
                    && snapshot
                        .outcome(&Read::list(&read.kind, None, Detail::Metadata))
                        .is_some_and(Result::is_err) => {}
            Failure::Broken(error) => drop(lines.insert(format!("{} cannot be read: {error}", read.kind))),
            Failure::NotServed => drop(lines.insert(format!("{} is defined but not served", read.kind))),
        }
    }
    if let Some(kinds) = forbidden.remove(&None) {
        lines.insert(format!(
            "You may not list {} across the cluster, so harm to other namespaces may go unnoticed",
            some_of(&kinds)
        ));
    }
    let mut places: BTreeMap<BTreeSet<&str>, BTreeSet<&str>> = BTreeMap::new();
    forbidden.into_iter().for_each(|(namespace, kinds)| places.entry(kinds).or_default().extend(namespace));
    lines.extend(
        places
            .iter()
            .map(|(kinds, namespaces)| format!("You may not read {} in {}", some_of(kinds), some_of(namespaces))),
    );
    lines.extend(
        snapshot.kinds.stale.iter().map(|api| format!("The API {}/{} does not answer", api.group, api.version)),
    );
    let unserved = scope.doomed(cluster).filter(|&id| cluster.object(id).is(CRD) && snapshot.defined_by(id).is_none());
    lines.extend(
        unserved.map(|id| format!("{} is not served, so its instances cannot be listed", cluster.object(id).address)),
    );
    if snapshot.is_partial() {
        lines.insert(
            "Anything that the files do not hold, and whether RBAC and admission allow the deletions".to_owned(),
        );
    }
    lines.into_iter().collect()
}
