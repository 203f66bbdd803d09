//! `derig uninstall`: show what there is of the controller, ask, and remove it.

use std::io::{self, IsTerminal};

use derig_cluster::api::connect::{self, Connection};
use derig_controller::install::Error;
use derig_controller::install::uninstall::Installed;
use derig_model::objects::Object;
use derig_model::objects::object_ref::ObjectRef;
use derig_model::rules::uses::some_of;
use serde_json::json;

use super::consent;
use crate::args::{Cli, Output, UninstallArgs};
use crate::exit::{Failure, Status};
use crate::render::{self, Origin};

pub async fn uninstall(cli: &Cli, args: &UninstallArgs) -> Result<Status, Failure> {
    let Connection {
        api,
        context,
        server,
        user,
        ..
    } = connect::connect(&cli.connect_options()).await?;
    let origin = Origin {
        context,
        server,
        user,
        dump: None,
    };
    let found = Installed::find(&api, cli.connection.namespace.as_deref()).await;
    let installed = found.map_err(|error| match error {
        Error::Refused(problem) => Failure::new(Status::Refused, problem),
        Error::Unreachable(problem) => Failure::new(Status::Unreachable, problem),
    })?;
    render::print(&if cli.output == Output::Json {
        json(&origin, &installed)
    } else {
        text(&origin, &installed)
    });
    if args.dry_run || installed.is_empty() {
        return Ok(Status::Done);
    }
    render::check_printed()?;
    if !args.yes && io::stdin().is_terminal() {
        consent::ask(cli.output, &text(&origin, &installed)).await?;
    } else if !args.yes {
        render::warn(
            "there is no terminal to ask on, so this goes ahead unasked; add --yes to say that you mean it",
        );
    }
    let removed = installed
        .remove(Some(args.timeout).filter(|timeout| !timeout.is_zero()))
        .await;
    removed.map_err(|problem| {
        Failure::new(
            Status::NotFinished,
            format!("{problem}; the same command carries on"),
        )
    })?;
    if cli.output == Output::Text {
        render::print("\nDone: all of that is gone.\n");
    }
    Ok(Status::Done)
}

fn text(origin: &Origin, installed: &Installed) -> String {
    let terminating: Vec<Object> = installed
        .marked
        .iter()
        .filter(|object| object.terminating())
        .cloned()
        .collect();
    let mut text = render::heading(Output::Text, origin);
    if installed.is_empty() {
        text += "\nThe controller is not installed.\n";
    }
    for (title, objects) in [
        (
            "Deleted already, and no longer held for their dependents",
            &terminating,
        ),
        ("Remove holds and labels from", &installed.marked),
        ("Lift the fence", &installed.fence),
        ("Delete the rules", &installed.rules),
        ("Delete the install", &installed.parts),
    ] {
        let lines = objects
            .chunk_by(|a, b| a.kind() == b.kind())
            .map(|same_kind| format!("  {}\n", some_of(same_kind).escape_debug()));
        text.extend(
            (!objects.is_empty())
                .then(|| format!("\n{title}\n"))
                .into_iter()
                .chain(lines),
        );
    }
    text.extend(
        installed
            .notes
            .iter()
            .map(|note| format!("\n{}\n", note.escape_debug())),
    );
    text
}

fn json(origin: &Origin, installed: &Installed) -> String {
    let reference = |object: &Object| ObjectRef {
        kind: object.kind().kind.to_string(),
        namespace: object.address.namespace.clone(),
        name: object.name().to_owned(),
        api_version: object.api_version.to_string(),
    };
    let references = |objects: &[Object]| json!(Vec::from_iter(objects.iter().map(reference)));
    let mut document = json!(origin);
    for (key, value) in [
        ("marked", references(&installed.marked)),
        ("rules", references(&installed.rules)),
        ("install", references(&installed.parts)),
        ("fence", references(&installed.fence)),
        ("notes", json!(installed.notes)),
    ] {
        document[key] = value;
    }
    render::json_document("Uninstall", document)
}
