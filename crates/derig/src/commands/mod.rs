//! One module for each command, and what they share.

mod absent;
pub mod completion;
mod consent;
mod controller;
mod deadline;
mod delete;
mod dump;
mod fence;
mod fix;
mod manifests;
mod plan;
mod prepare;
mod products;
mod reference;
mod releases;
mod rules;
pub mod saved;
mod stalls;
mod uninstall;
mod why;

use derig_model::catalogue::Catalogue;

use crate::args::{Cli, Command};
use crate::exit::{Failure, Status};

pub async fn run(cli: &Cli) -> Result<Status, Failure> {
    if cli.command.target().is_some() {
        // In the background, while files are read and the connection is made.
        std::thread::spawn(Catalogue::builtin);
    }
    #[cfg(unix)]
    if matches!(&cli.command, Command::Delete(args) if !args.dry_run) {
        std::thread::spawn(consent::ignores_hangup);
    }
    match &cli.command {
        Command::Delete(args) => delete::delete(cli, args).await,
        Command::Plan(args) if args.from.is_empty() => {
            let prepared = prepare::live(cli, &args.target, &args.planning, None).await?;
            let status = plan::show_live(cli, &prepared).await;
            if let Some(path) = &args.out {
                saved::write(cli, &prepared, path).await?;
            }
            Ok(status)
        }
        Command::Plan(args) => dump::plan(cli, args),
        Command::Why(args) => why::why(cli, args).await,
        Command::Fix(args) => fix::fix(cli, args).await,
        Command::Products(args) => products::products(cli, args).await,
        Command::Rules(args) => rules::rules(cli, args).await,
        Command::Dump(args) => dump::dump(cli, args).await,
        Command::Controller(args) => controller::controller(cli, args).await,
        Command::Manifests(args) => manifests::manifests(cli, args).await,
        Command::Uninstall(args) => uninstall::uninstall(cli, args).await,
        Command::Completions { shell } => Ok(completion::script(*shell)),
        Command::Man { folder } => reference::man(folder),
    }
}
