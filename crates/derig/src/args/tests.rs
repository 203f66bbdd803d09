//! The command line: valid and invalid usage, and the flags that are released.

use std::fs;
use std::path::Path;

use derig_core::target::request::Risk;
use derig_model::catalogue::ResourceClass;

use super::*;

pub(super) fn parsed(line: &str) -> Result<Cli, clap::Error> {
    Cli::parse_with(Cli::command(), ["derig"].into_iter().chain(line.split(' ')))
}

#[test]
fn connection_flags_stand_before_or_after_the_command() {
    let cli = parsed(
        "-n shop --as alice delete deploy web --as-group a --as-group b --request-timeout 5",
    )
    .unwrap();
    let options = cli.connect_options();
    assert_eq!(
        (options.namespace.as_deref(), options.as_user.as_deref()),
        (Some("shop"), Some("alice"))
    );
    assert_eq!(options.as_groups, ["a", "b"]);
    assert_eq!(
        (options.request_timeout, options.concurrency),
        (Some(Duration::from_secs(5)), 32)
    );
}

#[test]
fn risks_may_be_repeated_or_joined_by_commas() {
    let Command::Plan(plan) = parsed("plan ns a --allow strands,guests --allow shared")
        .unwrap()
        .command
    else {
        panic!("not a plan")
    };
    assert_eq!(
        plan.planning.allow,
        [Risk::Strands, Risk::Guests, Risk::Shared]
    );
}

#[test]
fn only_a_plan_can_be_drawn() {
    assert_eq!(parsed("plan ns a -o dot").unwrap().output, Output::Dot);
    assert_eq!(
        parsed("delete ns a --dry-run -o mermaid").unwrap().output,
        Output::Mermaid
    );
    assert!(parsed("delete ns a -o dot").is_err() && parsed("dump ns a -o dot").is_err());
}

#[test]
fn a_doubtful_flag_is_bad_usage() {
    for flag in [
        "--namespace=",
        "--namespace=a/b",
        "--context=",
        "--kubeconfig=",
        "--as=",
        "--abandon=",
        "--abandon=customresourcecleanup.apiextensions.k8s.io",
        "--allow=everything",
        "--concurrency=0",
        "--timeout=10",
        "--dry-run=maybe",
        "--no-hooks",
        "--keep-history",
        "--from=dump.yaml",
    ] {
        assert_eq!(
            parsed(&format!("delete ns a {flag}"))
                .err()
                .map(|error| error.exit_code()),
            Some(2),
            "{flag}"
        );
    }
}

fn surface(command: &clap::Command) -> String {
    let argument = |arg: &clap::Arg| {
        let short = arg
            .get_short()
            .map(|letter| format!(" -{letter}"))
            .unwrap_or_default();
        let long = arg
            .get_long()
            .map_or_else(|| "(positional)".to_owned(), |name| format!("--{name}"));
        let mut line = format!("  {long}{short} {:?}", arg.get_action());
        if arg.get_action().takes_values() {
            line.extend(
                arg.get_possible_values()
                    .iter()
                    .map(|value| format!(" {}", value.get_name())),
            );
            line.extend(
                arg.get_default_values()
                    .iter()
                    .map(|value| format!(" ={}", value.display())),
            );
        }
        line.replace(env!("CARGO_PKG_VERSION"), "VERSION") + "\n"
    };
    let own = format!(
        "{}\n{}",
        command.get_name(),
        command.get_arguments().map(argument).collect::<String>()
    );
    own + &command.get_subcommands().map(surface).collect::<String>()
}

/// Scripts depend on every line: add to this snapshot, and never change or remove.
#[test]
fn released_flags_and_exit_statuses() {
    use crate::exit::Status::*;

    let statuses = [Done, NotFinished, BadInput, Refused, Unreachable]
        .map(|status| format!("exit {} {status:?}\n", status as u8));
    insta::assert_snapshot!(surface(&Cli::command()) + &statuses.concat());
}

#[test]
fn every_command_in_the_manual_is_valid() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut texts: Vec<String> = pages
        .chain([root.join("README.md")])
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    texts.push(format!("```\n{EXAMPLES}```"));
    let mut commands = Vec::new();
    for text in &texts {
        let blocks = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let prose = text
            .split("```")
            .step_by(2)
            .flat_map(|part| part.split('`').skip(1).step_by(2));
        // Prose may name a flag without its value.
        let lines = blocks
            .map(|line| (line, true))
            .chain(prose.map(|line| (line, false)));
        commands.extend(lines.filter_map(|(line, is_whole)| {
            let words = line
                .trim_start_matches([' ', '$'])
                .trim_start_matches("kubectl ")
                .strip_prefix("derig ")?;
            let words = words
                .split("  ")
                .next()?
                .split_whitespace()
                .take_while(|word| !word.starts_with(['#', '|', '>']));
            Some((words.collect::<Vec<_>>().join(" "), is_whole))
                .filter(|(command, _)| !command.is_empty())
        }));
    }
    assert!(commands.len() > 40, "{commands:?}");
    for (command, is_whole) in commands {
        let Err(error) = parsed(&command) else {
            continue;
        };
        let lacks_a_value = error.to_string().contains("a value is required") && !is_whole;
        assert!(
            lacks_a_value || error.exit_code() == 0,
            "derig {command}: {error}"
        );
    }
}

#[test]
fn external_needs_a_named_cluster_and_takes_all_of_it() {
    let classes = |line: &str| {
        parsed(line)
            .unwrap()
            .command
            .target()
            .unwrap()
            .external
            .clone()
    };
    assert_eq!(classes("plan --external --context a"), ResourceClass::ALL);
    assert_eq!(
        classes("--in-cluster delete --external=machines,network"),
        [ResourceClass::Machines, ResourceClass::Network]
    );
    for (line, word) in [
        ("delete --external", "--context"),
        ("plan --external --kubeconfig a", "--context"),
        ("delete --external --context a -n shop", "-n"),
        ("delete --external=disks --context a", "storage"),
        ("delete --external= --context a", "--external"),
        ("fix --external --context a", "only with"),
        ("plan --external --context a --from b", "live cluster"),
        ("--context a delete --external --in-cluster", "--in-cluster"),
    ] {
        let error = parsed(line).err().unwrap().to_string();
        assert!(error.contains(word), "{line}: {error}");
    }
}
