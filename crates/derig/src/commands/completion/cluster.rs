//! The candidates that come from the cluster. Any failure, or a slow answer, gives none and says nothing.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use derig_cluster::api::connect::{self, Connection};
use derig_cluster::drive::{names, products};
use derig_core::target::request::Request;
use derig_model::names::builtin::NAMESPACE;
use derig_model::names::kinds::Kinds;

use crate::args::Cli;

const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Wanted {
    /// The next word of TARGET.
    Target,
    /// `KIND` or `KIND/NAME`.
    Pair,
    Namespace,
    Release,
    Product,
}

/// `line` has the other words, which say which cluster and namespace are meant.
pub fn candidates(wanted: Wanted, line: &[OsString], current: &str) -> BTreeSet<String> {
    let Some(cli) = Cli::unfinished(line, matches!(wanted, Wanted::Release)) else {
        return BTreeSet::new();
    };
    let Ok(runtime) = tokio::runtime::Runtime::new() else {
        return BTreeSet::new();
    };
    let found = runtime
        .block_on(async { tokio::time::timeout(TIME_LIMIT, find(wanted, &cli, current)).await });
    // A credential plugin may still be waiting for a person.
    runtime.shutdown_background();
    let found = found.ok().flatten().unwrap_or_default().into_iter();
    found
        .filter(|name| name.starts_with(current) && is_plain(name))
        .collect()
}

/// A shell puts a candidate on the line unquoted, and a Role's name may hold anything.
fn is_plain(name: &str) -> bool {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-._:/@,".contains(letter);
    !name.starts_with('-') && name.chars().all(is_safe)
}

async fn find(wanted: Wanted, cli: &Cli, current: &str) -> Option<Vec<String>> {
    let cluster = connect::connect(&cli.connect_options()).await.ok()?;
    let Connection {
        api,
        kinds,
        namespace,
        ..
    } = &cluster;
    let words = cli
        .command
        .target()
        .map(|target| &target.words[..])
        .unwrap_or_default();
    Some(match (wanted, words) {
        (Wanted::Namespace, _) => {
            names::of_objects(api, kinds.get(&NAMESPACE.id())?, namespace).await
        }
        (Wanted::Release, _) => releases(&cluster, current).await,
        (Wanted::Product, _) => {
            let (_, found) = products::find(api, kinds.clone(), &Request::default(), namespace)
                .await
                .ok()?;
            found
                .products
                .into_iter()
                .map(|product| product.name)
                .collect()
        }
        (Wanted::Target, [kind, named @ ..]) if !kind.contains('/') => {
            let mut found = objects(&cluster, kind).await;
            found.retain(|name| !named.contains(name));
            found
        }
        (Wanted::Target | Wanted::Pair, _) => match current.split_once('/') {
            Some((kind, _)) => prefixed(&format!("{kind}/"), objects(&cluster, kind).await),
            None => prefixed(
                current.trim_end_matches(|letter| letter != ','),
                spellings(kinds),
            ),
        },
    })
}

fn prefixed(prefix: &str, names: Vec<String>) -> Vec<String> {
    names.iter().map(|name| format!("{prefix}{name}")).collect()
}

/// Each kind's plural, with its group where that is needed or is a product's.
fn spellings(kinds: &Kinds) -> Vec<String> {
    let deletable = kinds.iter().filter(|kind| kind.allows("delete"));
    deletable
        .map(|kind| {
            let is_meant = kinds
                .resolve(&kind.plural)
                .is_ok_and(|meant| meant == [kind]);
            if kind.id.group.is_empty() || (kind.id.is_builtin() && is_meant) {
                kind.plural.clone()
            } else {
                format!("{}.{}", kind.plural, kind.id.group)
            }
        })
        .collect()
}

async fn objects(cluster: &Connection, spellings: &str) -> Vec<String> {
    let kinds = (spellings.split(','))
        .flat_map(|spelling| cluster.kinds.resolve(spelling).unwrap_or_default());
    let lists = kinds.map(|kind| names::of_objects(&cluster.api, kind, &cluster.namespace));
    futures::future::join_all(lists).await.concat()
}

/// Those of the namespace by name, and the others as `NAMESPACE/NAME`.
async fn releases(
    Connection {
        api,
        kinds,
        namespace,
        ..
    }: &Connection,
    current: &str,
) -> Vec<String> {
    let typed = current.split_once('/').map(|(namespace, _)| namespace);
    let typed = typed.filter(|namespace| derig_model::names::check_name(namespace).is_ok());
    let mut found = names::of_releases(api, kinds, typed).await;
    if found.is_empty() && typed.is_none() {
        // The user may not be allowed to list in every namespace.
        found = names::of_releases(api, kinds, Some(namespace)).await;
    }
    let spelling = |(place, name): (String, String)| {
        if typed.is_none() && place == *namespace {
            name
        } else {
            format!("{place}/{name}")
        }
    };
    found.into_iter().map(spelling).collect()
}
