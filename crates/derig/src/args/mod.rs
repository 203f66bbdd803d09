//! The command line.

mod connection;
mod external;
mod habits;
mod install;
mod rules;
mod saved;
mod target;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, RangedU64ValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use derig_cluster::api::connect;
use derig_core::saved::SavedPlan;
use derig_core::target::request::Risk;
use derig_model::text::duration;

use self::connection::ConnectionArgs;
use self::habits::HabitArgs;
pub use self::install::{ControllerArgs, ManifestsArgs, UninstallArgs};
pub use self::rules::RulesArgs;
pub use self::target::{PlanningArgs, TargetArgs};
use self::target::{abandonable, account, namespace, not_a_stream, not_blank, risks};

const EXAMPLES: &str = "\
Examples:
  derig plan namespace shop                    Show what would go, and in which order
  derig delete namespace shop                  Show the same, ask, and delete
  derig delete -f install.yaml --yes           Remove an install without being asked
  derig delete databases -l tier=test -A       Delete by label in every namespace
  derig delete --helm-release store -n shop    In place of `helm uninstall`
  derig delete --external --context staging    Empty a cluster before it is destroyed
  derig products                               List what is installed, and what is left over
  derig delete --product keda                  Remove an install whose manifest is lost
  derig delete --plan shop.plan                Carry out what `plan --out` saved
  derig why namespace shop                     Find out why it is stuck in Terminating
  derig fix namespace shop                     Repair that, so that its clean-up runs
  derig rules -f rules.yaml                    Show what each rule protects

Exit status:
  0  Done; the plan would run; or, for `why`, nothing is being deleted
  1  Not finished, and the same command carries on; or, for `why`, there are findings
  2  Bad usage or input; nothing changed
  3  Refused; nothing changed
  4  The cluster could not be reached; nothing changed";

/// Deletes Kubernetes objects in an order that lets every finalizer finish.
#[derive(Parser)]
#[command(name = "derig", version, after_help = EXAMPLES, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The output's format; dot and mermaid draw a plan, markdown makes it a comment, and name lists what `delete` removed
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text"
    )]
    pub output: Output,
    /// `-o name` was given, so `output` is the format of standard error.
    #[arg(skip)]
    pub prints_names: bool,
    /// List every object, where a long list would be cut short
    #[arg(long, global = true)]
    pub verbose: bool,
    /// How many requests may be in flight at once. Unless it is given, it grows up to threefold for a distant server
    #[arg(long, global = true, value_name = "N", default_value_t = 32)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=65_535))]
    pub concurrency: usize,
    /// `--concurrency` was not given.
    #[arg(skip)]
    has_default_concurrency: bool,
    #[command(flatten)]
    pub connection: ConnectionArgs,
    /// Those of the target and of planning, as a saved plan holds them.
    #[arg(skip)]
    pub reviewed_arguments: Vec<String>,
    /// The file of `delete --plan`, once it has been read.
    #[arg(skip)]
    pub saved: Option<SavedPlan>,
}

impl Cli {
    /// The process's arguments. On bad usage it explains and exits with status 2.
    pub fn read() -> Self {
        let mut command = Self::command();
        if is_kubectl_plugin() {
            command = command
                .bin_name("kubectl derig")
                .after_help(EXAMPLES.replace("  derig ", "  kubectl derig "));
        }
        Self::parse_with(command, std::env::args_os()).unwrap_or_else(|error| error.exit())
    }

    fn parse_with(
        command: clap::Command,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = command
            .try_get_matches_from(words)
            .map_err(habits::explained)?;
        let mut cli = Self::from_arg_matches(&matches)?;
        cli.reviewed_arguments = saved::given(&matches);
        cli.has_default_concurrency =
            matches.value_source("concurrency") == Some(ValueSource::DefaultValue);
        cli.checked()
    }

    /// As much as can be read of a line that is being typed.
    pub fn unfinished(words: &[OsString], is_for_helm: bool) -> Option<Self> {
        let matches = Self::command().try_get_matches_from(words).ok()?;
        let mut cli = Self::from_arg_matches(&matches).ok()?;
        if is_for_helm {
            cli.connection.default_to_helms().ok()?;
        }
        Some(cli)
    }

    pub fn connect_options(&self) -> connect::Options {
        // It runs near its server, keeps its connections, and must not queue its webhook's requests.
        let is_controller = matches!(self.command, Command::Controller(_));
        connect::Options {
            concurrency: self.concurrency,
            follows_distance: self.has_default_concurrency && !is_controller,
            prefers_http2: !is_controller,
            ..self.connection.options()
        }
    }

    fn checked(mut self) -> Result<Self, clap::Error> {
        if self
            .command
            .target()
            .is_some_and(|target| !target.helm_release.is_empty())
        {
            self.connection
                .default_to_helms()
                .map_err(|problem| Self::command().error(ErrorKind::InvalidValue, problem))?;
        }
        if self.connection.names_two_clusters() {
            let message = "--in-cluster cannot be combined with --kubeconfig, --context, --cluster, --user or --server";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        if let Some(problem) = external::problem(&self) {
            return Err(Self::command().error(ErrorKind::ArgumentConflict, problem));
        }
        if self.output == Output::Name {
            if !matches!(self.command, Command::Delete(_)) {
                let message = "-o name lists what went; use it with `delete` or `delete --dry-run`";
                return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
            }
            self.prints_names = true;
            self.output = Output::Text;
        }
        if let Some(problem) = saved::problem(&self) {
            return Err(Self::command().error(ErrorKind::ArgumentConflict, problem));
        }
        let only_plans = matches!(
            self.command,
            Command::Plan(_) | Command::Delete(DeleteArgs { dry_run: true, .. })
        );
        if matches!(
            self.output,
            Output::Dot | Output::Mermaid | Output::Markdown
        ) && !only_plans
        {
            let message = "-o dot, -o mermaid and -o markdown show a plan; use them with `plan` or `delete --dry-run`";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        Ok(self)
    }
}

/// Whether this was started as `kubectl derig`. After an install by krew, no other spelling works.
pub fn is_kubectl_plugin() -> bool {
    std::env::args_os()
        .next()
        .is_some_and(|name| Path::new(&name).file_stem() == Some("kubectl-derig".as_ref()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Output {
    Text,
    Json,
    Dot,
    Mermaid,
    Name,
    Markdown,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what a deletion would do, and change nothing
    Plan(PlanArgs),
    /// Show the plan, ask, and delete until everything is really gone
    Delete(DeleteArgs),
    /// Find the root cause of a deletion that hangs, or of every one in the cluster or under -n, and change nothing
    Why(WhyArgs),
    /// Show the repairs for a deletion that hangs, ask, and make them, so that its clean-up runs
    Fix(FixArgs),
    /// List what was installed together, and what earlier uninstalls left behind, and change nothing
    Products(ProductsArgs),
    /// Show what each rule protects now and whether it is enforced, and change nothing; exits 1 if one matches nothing
    Rules(RulesArgs),
    /// Write what a plan needs, without Secret data, for `plan --from`
    Dump(DumpArgs),
    /// Enforce the cluster's rules, so that a plain `kubectl delete` is safe too
    Controller(ControllerArgs),
    /// Print the controller's install, with only the RBAC that the given rules need
    Manifests(ManifestsArgs),
    /// Remove the controller, its webhook, its rules, every hold and label, and the fence of --external
    Uninstall(UninstallArgs),
    /// Print a shell's completions
    Completions {
        /// The shell to print them for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// Where to write them, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

impl Command {
    pub fn target(&self) -> Option<&TargetArgs> {
        match self {
            Self::Plan(PlanArgs { target, .. })
            | Self::Delete(DeleteArgs { target, .. })
            | Self::Why(WhyArgs { target, .. })
            | Self::Fix(FixArgs { target, .. })
            | Self::Dump(DumpArgs { target, .. }) => Some(target),
            _ => None,
        }
    }
}

#[derive(Args)]
pub struct PlanArgs {
    /// Also save the plan in this file, for `delete --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "from", value_parser = PathBufValueParser::new().try_map(not_a_stream))]
    pub out: Option<PathBuf>,
    /// Plan from the output of `derig dump` or `kubectl get -o yaml|json`, or a folder of them, with no cluster
    #[arg(long, value_name = "DUMP")]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Args)]
pub struct DeleteArgs {
    /// Carry out the plan that `plan --out` saved, without asking, unless it would now do more
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Do not ask; required where there is no terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Only show the plan, as `derig plan` does
    #[arg(long, value_name = "MODE", action = clap::ArgAction::Set, value_parser = habits::dry_run())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "server")]
    #[arg(default_value = "none", hide_default_value = true)]
    pub dry_run: bool,
    /// Stop after this long, and say what is left; 0 waits for ever
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    pub timeout: Duration,
    /// After this long with no progress, delete the ordinary workloads that wait only out of caution
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration::parse)]
    pub patience: Duration,
    /// Where objects are saved before a finalizer is removed or a retain switch is set [default: the user's state folder]
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub habits: HabitArgs,
}

#[derive(Args)]
pub struct WhyArgs {
    /// Read the output of `derig dump` or `kubectl get -o yaml|json`, or a folder of them, in place of a cluster
    #[arg(long, value_name = "DUMP")]
    pub from: Vec<PathBuf>,
    /// Do not read the controllers' logs
    #[arg(long)]
    pub no_logs: bool,
    /// Also follow the DependencyRules and CatalogueEntries in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Args)]
pub struct FixArgs {
    /// Do not ask; required where there is no terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Lend this ServiceAccount the right to finalize the stuck objects, until the command ends; may be repeated
    #[arg(long, value_name = "NAMESPACE/ACCOUNT", value_parser = account)]
    pub grant: Vec<(String, String)>,
    /// First set the retain switches of what is being deleted, so that its data stays and can be adopted again
    #[arg(long)]
    pub keep_data: bool,
    /// Replace the Pods of a controller that is failing, or shows no sign of work for --patience, once
    #[arg(long)]
    pub restart: bool,
    /// Do not read the controllers' logs
    #[arg(long)]
    pub no_logs: bool,
    /// Remove this finalizer from the target's objects without its clean-up, which may leak; may be repeated
    #[arg(long, value_name = "FINALIZER", value_parser = abandonable)]
    pub abandon: Vec<String>,
    /// Accept a risk that derig would refuse, such as destroys; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = risks(), hide_possible_values = true)]
    pub allow: Vec<Risk>,
    /// Stop after this long, and say what is left; 0 waits for ever
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    pub timeout: Duration,
    /// How long to wait, after a repair, for a controller that shows no sign of work
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration::parse)]
    pub patience: Duration,
    /// Where objects are saved before they are changed [default: the user's state folder]
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    /// Also follow the DependencyRules and CatalogueEntries in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Args)]
pub struct ProductsArgs {
    /// List this product's objects, each with its evidence
    #[arg(value_name = "NAME", value_parser = not_blank)]
    pub name: Option<String>,
    /// Only the products that have no workload left; exit with status 1 if there are any
    #[arg(long)]
    pub leftovers: bool,
    /// Read the output of `derig dump` or `kubectl get -o yaml|json`, or a folder of them, in place of a cluster
    #[arg(long, value_name = "DUMP")]
    pub from: Vec<PathBuf>,
    /// Also follow the CatalogueEntries in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

#[derive(Args)]
pub struct DumpArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}
