//! `derig dump`, and files in place of a cluster.

use std::path::PathBuf;

use derig_core::dump::{self, Dump, Question};
use derig_core::plan::report::Report;
use derig_core::target::request::Request;
use derig_model::names::kind_names;
use derig_model::objects::documents;

use super::prepare::{self, Prepared};
use crate::args::{Cli, DumpArgs, Output, PlanArgs, PlanningArgs, TargetArgs};
use crate::exit::{Failure, Status};
use crate::input::files;
use crate::input::spelling::{self, WrittenTarget};
use crate::render::{self, Origin};

const PLAN_DIFFERS: &str = "warning: the plan from this dump differs from the live one. \
    Objects may have gone while they were read; if it happens again, add the live plan to your report.\n";

pub async fn dump(cli: &Cli, args: &DumpArgs) -> Result<Status, Failure> {
    let Prepared {
        origin,
        planner,
        plan,
        question,
        whole,
        ..
    } = prepare::live(cli, &args.target, &args.planning, None).await?;
    let origin = dump::Origin {
        context: origin.context,
        server: origin.server,
        caller: planner.request.caller.clone(),
    };
    let stored = dump::write(&origin, &question, &whole, &planner);
    let text = if cli.output == Output::Json {
        stored.json()
    } else {
        stored.yaml()
    };

    render::print(&text);
    // Check now that the dump gives the same plan, since the cluster may be gone when somebody
    // reads it.
    let choices = planner.request.choices();
    if replay(&text, &question, choices).as_ref() != Some(&plan.report) {
        render::print_to_stderr(PLAN_DIFFERS);
    }
    Ok(Status::Done)
}

fn replay(text: &str, question: &Question, choices: Request) -> Option<Report> {
    let documents = documents::parse("", text.as_bytes()).ok()?;
    dump::load(vec![(String::new(), documents)], None)
        .ok()?
        .plan(question, choices)
        .ok()
}

pub fn load(cli: &Cli, paths: &[PathBuf]) -> Result<(Origin, Dump), Failure> {
    let options = cli.connect_options();
    if options.as_user.is_some() || !options.as_groups.is_empty() {
        return Err(Failure::bad_input(
            "--as and --as-group cannot be combined with --from; give them to `derig dump`",
        ));
    }
    let names = paths
        .iter()
        .map(|path| files::name(path))
        .collect::<Vec<_>>()
        .join(", ");
    let sources = files::read(paths, true)?;
    if sources.iter().all(|(_, documents)| documents.is_empty()) {
        return Err(Failure::bad_input(format!(
            "--from finds no objects in {names}"
        )));
    }
    let dump =
        dump::load(sources, cli.connection.namespace.as_deref()).map_err(Failure::bad_input)?;
    let dump::Origin {
        context,
        server,
        caller,
    } = dump.origin.clone();
    Ok((
        Origin {
            context,
            server,
            user: caller.user,
            dump: Some(names),
        },
        dump,
    ))
}

pub fn plan(cli: &Cli, args: &PlanArgs) -> Result<Status, Failure> {
    let written = spelling::read(&args.target)?;
    let mut choices = prepare::request(&args.planning)?;
    let (origin, dump, question) = select(cli, &args.from, &written, &args.target, &args.planning)?;
    choices.keep = crate::input::keep::resolve(
        &args.planning.keep,
        &dump.snapshot.kinds,
        &question.selections,
    )?;
    let searched = super::absent::searched_in_files(&dump.snapshot, &question);
    let report = dump.plan(&question, choices).map_err(Failure::bad_input)?;
    let status = super::plan::show(cli, &origin, &report);
    if report.objects == 0 && !report.refused {
        render::aside(cli.output, &searched);
    }
    Ok(status)
}

/// Reads the files and folders of `--from`, and resolves the target by their kinds.
pub fn select(
    cli: &Cli,
    from: &[PathBuf],
    written: &WrittenTarget,
    target: &TargetArgs,
    args: &PlanningArgs,
) -> Result<(Origin, Dump, Question), Failure> {
    let (origin, dump) = load(cli, from)?;
    let selections = match written.resolve(
        &dump.snapshot.kinds,
        &dump.namespace,
        cli.connection.namespace.is_some(),
    ) {
        Err(spelling::Error::Kind(kind_names::Error::Unknown {
            spelling,
            near: None,
        })) if dump.snapshot.is_partial() => {
            return Err(Failure::bad_input(format!(
                "--from finds no object or CRD of the kind {spelling:?}"
            )));
        }
        resolved => resolved?,
    };
    let question = prepare::question(&dump.namespace, selections, target, args);
    Ok((origin, dump, question))
}
