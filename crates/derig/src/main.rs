//! The command line: arguments in, text or JSON out.

mod args;
mod delete;
mod exit;
mod files;
mod prepare;
mod render;
mod spelling;

use std::process::ExitCode;

use self::args::{Cli, Command};
use self::exit::{Failure, Status};

fn main() -> ExitCode {
    let cli = Cli::read();
    let runtime = tokio::runtime::Runtime::new().expect("the system lets a process start threads");
    let status = runtime.block_on(run(&cli)).unwrap_or_else(|failure| {
        render::complain(&failure.message);
        failure.status
    });
    // A prompt or a credential plugin may still be waiting for a person.
    runtime.shutdown_background();
    ExitCode::from(status as u8)
}

async fn run(cli: &Cli) -> Result<Status, Failure> {
    let (origin, report) = match &cli.command {
        Command::Delete(delete) if !delete.dry_run => return delete::delete(cli, delete).await,
        Command::Delete(delete) => prepare::live(cli, &delete.target, &delete.planning).await?.into_report(),
        Command::Plan(plan) => prepare::live(cli, &plan.target, &plan.planning).await?.into_report(),
        Command::Dump(_) => return Err(Failure::bad_input("dump")),
    };
    render::print(&render::plan(cli.output, &origin, &report));
    Ok(Status::of_plan(&report))
}
