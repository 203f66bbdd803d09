#![allow(dead_code)]

mod args;
mod files;
mod spelling;

fn main() {
    spelling::read(&match args::Cli::read().command {
        args::Command::Plan(plan) => plan.target,
        args::Command::Delete(delete) => delete.target,
        args::Command::Dump(dump) => dump.target,
    })
    .map_or_else(|error| { eprintln!("{error}"); std::process::exit(2) }, |spelt| {
        if let spelling::Spelt::Manifests { sources, .. } = spelt {
            sources.iter().flat_map(|(_, all)| all).for_each(|one| println!("{}", one.value));
        }
    });
}
