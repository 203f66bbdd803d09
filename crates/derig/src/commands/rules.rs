//! `derig rules`: what each rule protects now, and whether a controller enforces it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use derig_cluster::api::connect;
use derig_cluster::drive::planning::read_into;
use derig_controller::find_leader;
use derig_controller::report::{Controller, KINDS, Rule, RuleReport};
use derig_core::target::request::Request;
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Read, Snapshot};
use derig_model::rules::{self, cleanup};

use super::dump;
use crate::args::{Cli, RulesArgs};
use crate::exit::{Failure, Status};
use crate::input::files;
use crate::render::{self, Origin};

pub async fn rules(cli: &Cli, args: &RulesArgs) -> Result<Status, Failure> {
    let written = (!args.files.is_empty())
        .then(|| from_files(&args.files))
        .transpose()?;
    let (origin, reports) = if args.from.is_empty() {
        live(cli, args, written).await?
    } else {
        offline(cli, args, written)?
    };
    render::print(&render::rules::show(cli.output, &origin, &reports));
    let all_match = reports.iter().all(|report| report.matching == Some(true));
    Ok(if all_match {
        Status::Done
    } else {
        Status::NotFinished
    })
}

fn from_files(paths: &[PathBuf]) -> Result<Vec<Rule>, Failure> {
    let mut found = Vec::new();
    for (source, documents) in files::read(paths, false)? {
        rules::parse(&source, &documents)?;
        rules::parse_restore_rules(&source, &documents)?;
        cleanup::parse(&source, &documents)?;
        let objects = documents
            .iter()
            .filter_map(|document| Object::from_value(&document.value));
        for mut object in objects.filter(|object| object.kind().is_any(&KINDS)) {
            // The server ignores a namespace on a cluster-scoped object.
            object.address.namespace = None;
            found.push(Rule::of(&object));
        }
    }
    if found.is_empty() {
        let names: Vec<String> = paths.iter().map(|path| files::name(path)).collect();
        let message = format!("-f finds no rules in {}", names.join(", "));
        return Err(Failure::bad_input(message));
    }
    Ok(found)
}

/// The snapshot's rules, or just those of this name.
fn stored(snapshot: &Snapshot, name: Option<&str>) -> Result<Vec<Rule>, Failure> {
    let is_unseen = |kind: &&_| snapshot.kinds.get(kind).is_some() && !snapshot.sees(kind, None);
    let kinds = KINDS.map(|kind| kind.id());
    let unseen = kinds
        .iter()
        .find(is_unseen)
        .filter(|_| !snapshot.is_partial());
    let found: Vec<Rule> = (snapshot.sorted(snapshot.of_kinds(&KINDS)).into_iter())
        .map(|id| &snapshot[id])
        .filter(|object| name.is_none_or(|name| object.name() == name))
        .map(Rule::of)
        .collect();
    match (unseen, name) {
        (_, Some(_)) if !found.is_empty() => Ok(found),
        (Some(kind), _) => Err(Failure::new(
            Status::NotFinished,
            format!("the objects of the kind {kind} cannot be listed; give the rules with -f"),
        )),
        (None, Some(name)) => Err(Failure::bad_input(format!(
            "there is no rule called {name:?}; `derig rules` lists them"
        ))),
        (None, None) => Ok(found),
    }
}

async fn live(
    cli: &Cli,
    args: &RulesArgs,
    written: Option<Vec<Rule>>,
) -> Result<(Origin, Vec<RuleReport>), Failure> {
    let cluster = connect::connect(&cli.connect_options()).await?;
    let mut snapshot = Snapshot::new(cluster.kinds);
    let lists = (KINDS.iter())
        .map(|kind| Read::list(&kind.id(), None, Detail::Full))
        .filter(|read| snapshot.kinds.get(&read.kind).is_some())
        .collect();
    read_into(&cluster.api, &mut snapshot, lists).await?;
    let rules = written.map_or_else(|| stored(&snapshot, args.name.as_deref()), Ok)?;
    loop {
        let reads: BTreeSet<Read> = (rules.iter())
            .flat_map(|rule| rule.reads(&snapshot, &cluster.namespace))
            .collect();
        if reads.is_empty() {
            break;
        }
        read_into(&cluster.api, &mut snapshot, Vec::from_iter(reads)).await?;
    }
    let controller = match find_leader(&cluster.api).await {
        Ok(Some(namespace)) => Controller::RunningIn(namespace),
        Ok(None) => Controller::Absent,
        Err(_) => Controller::Unknown,
    };
    let origin = Origin {
        context: cluster.context,
        server: cluster.server,
        user: cluster.user,
        dump: None,
    };
    let report = |rule: &Rule| rule.report(&snapshot, &controller, Vec::new());
    Ok((origin, rules.iter().map(report).collect()))
}

fn offline(
    cli: &Cli,
    args: &RulesArgs,
    written: Option<Vec<Rule>>,
) -> Result<(Origin, Vec<RuleReport>), Failure> {
    let (origin, dump) = dump::load(cli, &args.from)?;
    let rules = written.map_or_else(|| stored(&dump.snapshot, args.name.as_deref()), Ok)?;
    let report = |rule: &Rule| {
        let request = Request {
            rules: rule.parsed.iter().cloned().collect(),
            ..Request::default()
        };
        let unseen = dump.unkept_paths(&request);
        rule.report(&dump.snapshot, &Controller::Unknown, unseen)
    };
    Ok((origin, rules.iter().map(report).collect()))
}
