//! `derig manifests`: print the controller's install.

use derig_cluster::api::connect;
use derig_controller::install::crds;
use derig_controller::install::manifests::Install;
use derig_controller::names::DEFAULT_NAMESPACE;
use derig_core::dump;
use derig_model::names::GroupKind;
use derig_model::names::kinds::Kinds;
use derig_model::objects::documents;
use derig_model::rules::{self, cleanup};
use serde_json::json;

use crate::args::{Cli, ManifestsArgs, Output};
use crate::exit::{Failure, Status};
use crate::input::files;
use crate::render;

pub async fn manifests(cli: &Cli, args: &ManifestsArgs) -> Result<Status, Failure> {
    let mut install = Install {
        namespace: cli
            .connection
            .namespace
            .as_deref()
            .unwrap_or(DEFAULT_NAMESPACE)
            .to_owned(),
        image: args.image.clone(),
        drain_namespaces: args.drain_namespaces,
        openshift: args.openshift,
        dependency_rules: Vec::new(),
        restore_rules: Vec::new(),
        cleanup_rules: Vec::new(),
    };
    for (source, documents) in files::read(&args.rules, false)? {
        install
            .dependency_rules
            .extend(rules::parse(&source, &documents)?);
        install
            .restore_rules
            .extend(rules::parse_restore_rules(&source, &documents)?);
        install
            .cleanup_rules
            .extend(cleanup::parse(&source, &documents)?);
    }
    let kinds = kinds(cli, args, &install).await?;
    let objects = || {
        if args.crds_only {
            crds::all()
        } else {
            install.objects(&kinds)
        }
    };
    let text = match (args.helm_values, cli.output) {
        (true, Output::Json) => Ok(format!("{:#}\n", install.helm_values(&kinds))),
        (true, _) => serde_saphyr::to_string(&install.helm_values(&kinds)),
        (false, Output::Json) => Ok(format!(
            "{:#}\n",
            json!({"apiVersion": "v1", "kind": "List", "items": objects()})
        )),
        (false, _) => serde_saphyr::to_string_multiple(&objects()),
    };
    render::print(&text.expect("every key is a string"));
    Ok(Status::Done)
}

/// RBAC names a kind by its plural, which for a custom kind only a cluster knows.
async fn kinds(cli: &Cli, args: &ManifestsArgs, install: &Install) -> Result<Kinds, Failure> {
    let named = install.named_kinds();
    let mut kinds = Kinds::default();
    if !args.offline && named.iter().any(|kind| !kind.is_builtin()) {
        match connect::connect(&cli.connect_options()).await {
            Ok(connection) => kinds = connection.kinds,
            Err(error) => render::warn(&error.to_string()),
        }
    }
    let guesses = guessed(named.iter().copied())?;
    for guess in named.iter().filter_map(|id| guesses.get(id)) {
        if kinds.get(&guess.id).is_none() && !guess.id.is_builtin() {
            render::warn(&format!(
                "no cluster has confirmed that the plural of {} is {}",
                guess.id, guess.plural
            ));
        }
        kinds.add(guess.clone());
    }
    Ok(kinds)
}

/// Infers the kinds' plurals by loading a dump with one made-up object of each.
fn guessed<'a>(kinds: impl Iterator<Item = &'a GroupKind>) -> Result<Kinds, Failure> {
    let sample = |kind: &GroupKind| {
        let api_version = if kind.group.is_empty() {
            "v1".to_owned()
        } else {
            format!("{}/v1", kind.group)
        };
        json!({"apiVersion": api_version, "kind": kind.kind, "metadata": {"name": "any", "namespace": "any"}})
            .to_string()
    };
    let samples = documents::parse(
        "",
        kinds.map(sample).collect::<Vec<_>>().join("\n").as_bytes(),
    );
    let loaded = dump::load(
        vec![(String::new(), samples.map_err(Failure::bad_input)?)],
        None,
    );
    Ok(loaded.map_err(Failure::bad_input)?.snapshot.kinds)
}
