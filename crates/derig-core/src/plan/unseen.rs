//! What a plan could not look at.

use std::collections::{BTreeMap, BTreeSet};

use derig_model::names::Address;
use derig_model::names::builtin::CRD;
use derig_model::objects::snapshot::{Detail, Failure, Read, Snapshot};
use derig_model::text::wording::some_of;

use super::{probes, reads};
use crate::order::graph::Graph;
use crate::scope::Context;

/// What the reads that failed would have shown.
pub(crate) fn of_reads(snapshot: &Snapshot) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let mut forbidden: BTreeMap<Option<&str>, BTreeSet<&str>> = BTreeMap::new();
    for (read, failure) in snapshot
        .reads()
        .filter_map(|(read, outcome)| Some((read, outcome.as_ref().err()?)))
    {
        let Some(kind) = snapshot
            .kinds
            .get(&read.kind)
            .filter(|_| read.name.is_none() || read.detail == Detail::Full)
        else {
            continue;
        };
        match failure {
            _ if snapshot.covering(read).is_some() => {}
            Failure::Forbidden => {
                forbidden
                    .entry(read.namespace.as_deref())
                    .or_default()
                    .insert(&kind.plural);
            }
            Failure::Broken(_)
                if read.namespace.is_some()
                    && snapshot
                        .outcome(&Read::list(&read.kind, None, Detail::Metadata))
                        .is_some_and(Result::is_err) => {}
            Failure::Broken(error) => {
                lines.insert(format!("{} cannot be read: {error}", read.kind));
            }
            Failure::NotServed => {
                lines.insert(format!("{} is defined but not served", read.kind));
            }
        }
    }
    if let Some(kinds) = forbidden.remove(&None) {
        lines.insert(format!(
            "You may not list {} across the cluster, so harm to other namespaces may go unnoticed",
            some_of(&kinds)
        ));
    }
    let mut places: BTreeMap<BTreeSet<&str>, BTreeSet<&str>> = BTreeMap::new();
    for (namespace, kinds) in forbidden {
        places.entry(kinds).or_default().extend(namespace);
    }
    lines.extend(places.iter().map(|(kinds, namespaces)| {
        format!(
            "You may not read {} in {}",
            some_of(kinds),
            some_of(namespaces)
        )
    }));
    lines.extend(
        snapshot
            .kinds
            .stale
            .iter()
            .map(|api| format!("The API {}/{} does not answer", api.group, api.version)),
    );
    lines
}

pub(super) fn of(context: Context, graph: &Graph) -> Vec<String> {
    let Context { cluster, scope } = context;
    let snapshot = cluster.snapshot;
    let mut lines = of_reads(cluster.snapshot);
    let unserved = scope
        .to_delete(cluster)
        .filter(|&id| cluster.object(id).is(CRD) && snapshot.defined_by(id).is_none());
    lines.extend(unserved.map(|id| {
        format!(
            "{} is not served, so its instances cannot be listed",
            cluster.object(id).address
        )
    }));
    if snapshot.is_partial() {
        lines.extend(beyond_the_files(context));
    } else if snapshot.offline {
        lines.extend(beyond_the_dump(context, graph));
    }
    lines.into_iter().collect()
}

fn beyond_the_files(Context { cluster, .. }: Context) -> Vec<String> {
    let named = cluster.request.named.iter().map(|named| &named.address);
    let absent: BTreeSet<String> = named
        .filter(|address| cluster.snapshot.at(address).is_none())
        .map(Address::to_string)
        .collect();
    let rest =
        "Anything that the files do not hold, and whether RBAC and admission allow the deletions"
            .to_owned();
    (!absent.is_empty())
        .then(|| format!("The files do not hold {}", some_of(&absent)))
        .into_iter()
        .chain([rest])
        .collect()
}

/// The reads and dry runs that this plan would have asked of a cluster.
fn beyond_the_dump(context: Context, graph: &Graph) -> Vec<String> {
    let snapshot = context.cluster.snapshot;
    let mut lists: BTreeMap<Option<String>, BTreeSet<&str>> = BTreeMap::new();
    let mut objects = BTreeSet::new();
    for Read {
        kind,
        namespace,
        name,
        ..
    } in reads::wanted(context).reads
    {
        match name {
            Some(name) => {
                objects.insert(
                    Address {
                        kind,
                        namespace,
                        name,
                    }
                    .to_string(),
                );
            }
            None => lists
                .entry(namespace)
                .or_default()
                .extend(snapshot.kinds.get(&kind).map(|kind| kind.plural.as_str())),
        }
    }
    let mut lines = Vec::new();
    lines.extend(
        lists
            .remove(&None)
            .map(|kinds| format!("The dump lacks {} across the cluster", some_of(&kinds))),
    );
    if !lists.is_empty() {
        let kinds: BTreeSet<&str> = lists.values().flatten().copied().collect();
        lines.push(format!(
            "The dump lacks {} in {}",
            some_of(&kinds),
            some_of(lists.keys().flatten())
        ));
    }
    if !objects.is_empty() {
        lines.push(format!("The dump lacks {}", some_of(&objects)));
    }
    if !probes::of_deletions(context).is_empty()
        || !probes::of_patches(context, graph, &[]).is_empty()
    {
        lines.push(
            "Whether RBAC and admission allow every step, since the dump was made for another plan"
                .to_owned(),
        );
    }
    lines
}
