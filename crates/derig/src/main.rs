//! The command line: arguments in, text or JSON out.

mod args;
mod commands;
mod exit;
mod input;
mod render;

use std::process::ExitCode;

use tokio::runtime::{Builder, Runtime};

use self::args::{Cli, Command};

/// A large plan is millions of small allocations, on which the system's allocator slows down as
/// they add up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if commands::completion::answer() {
        return ExitCode::SUCCESS;
    }
    let cli = Cli::read();
    render::configure(&cli);
    let runtime = runtime_for(&cli.command);
    let ended = commands::saved::load(cli)
        .and_then(|cli| runtime.block_on(commands::run(&cli)))
        .and_then(|status| render::check_printed().map(|()| status));
    let status = ended.unwrap_or_else(|failure| {
        render::print_error(&failure.message);
        failure.status
    });
    // A prompt, a credential plugin or a diagnosis may still be running on another thread.
    std::mem::forget(runtime);
    ExitCode::from(status as u8)
}

fn runtime_for(command: &Command) -> Runtime {
    // A deletion is thousands of small requests. Passing each between threads adds a sixth to its
    // processor time.
    let mut builder = match command {
        Command::Delete(_) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = builder.enable_all().build();
    runtime.expect("the system lets a process start threads")
}
