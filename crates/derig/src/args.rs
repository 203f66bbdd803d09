//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use derig_core::builtin::SWEEP_FINALIZERS;
use derig_core::request::Risk;
use derig_core::{duration, manifest};
use derig_kube::connect;

const EXAMPLES: &str = "\
Examples:
  derig plan namespace shop                    Show what would go, and in which order
  derig delete namespace shop                  Show the same, ask, and delete
  derig delete -f install.yaml --yes           Remove an install without being asked
  derig delete databases -l tier=test -A       Delete by label in every namespace
  derig delete --helm-release store -n shop    In place of `helm uninstall`
  derig why namespace shop                     Find out why it is stuck in Terminating
  derig fix namespace shop                     Repair that, so that its clean-up runs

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
    /// The output's format; dot and mermaid draw a plan
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
    /// How many requests may be in flight at once
    #[arg(long, global = true, value_name = "N", default_value_t = 32)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=65_535))]
    pub concurrency: usize,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

impl Cli {
    /// The process's arguments. On bad usage it explains and exits with status 2.
    pub fn read() -> Self {
        Self::parse().checked().unwrap_or_else(|error| error.exit())
    }

    fn checked(self) -> Result<Self, clap::Error> {
        let only_plans = matches!(self.command, Command::Plan(_) | Command::Delete(DeleteArgs { dry_run: true, .. }));
        if matches!(self.output, Output::Dot | Output::Mermaid) && !only_plans {
            let message = "-o dot and -o mermaid draw a plan; use them with `plan` or `delete --dry-run`";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        Ok(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Output {
    Text,
    Json,
    Dot,
    Mermaid,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what a deletion would do, and change nothing
    Plan(PlanArgs),
    /// Show the plan, ask, and delete until everything is really gone
    Delete(DeleteArgs),
    /// Find the root cause of a deletion that hangs, or of every one in the cluster, and change nothing
    Why(WhyArgs),
    /// Show the repairs for a deletion that hangs, ask, and make them, so that its clean-up runs
    Fix(FixArgs),
    /// Write what a plan needs, without Secret data, for `plan --from`
    Dump(DumpArgs),
    /// Enforce the cluster's rules, so that a plain `kubectl delete` is safe too
    Controller(crate::controller::ControllerArgs),
    /// Print the controller's install, with only the RBAC that the given rules need
    Manifests(crate::manifests::ManifestsArgs),
    /// Remove the controller, its webhook, its rules and every hold and label
    Uninstall(crate::uninstall::UninstallArgs),
}

#[derive(Args)]
pub struct PlanArgs {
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
    /// Do not ask; required where there is no terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Only show the plan, as `derig plan` does
    #[arg(long)]
    pub dry_run: bool,
    /// Stop after this long, and say what is left; 0 waits for ever
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    pub timeout: Duration,
    /// After this long with no progress, delete the ordinary workloads that wait only out of caution
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration::parse)]
    pub patience: Duration,
    /// Where objects are saved before a finalizer is removed from them [default: the user's state folder]
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Args)]
pub struct WhyArgs {
    /// Read the output of `derig dump` or `kubectl get -o yaml|json`, or a folder of them, in place of a cluster
    #[arg(long, value_name = "DUMP")]
    pub from: Vec<PathBuf>,
    /// Also follow the DependencyRules in this file; may be repeated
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
    /// Also follow the DependencyRules in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Args)]
pub struct DumpArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// As for kubectl: `namespace shop`, `deploy a b`, `deploy/a svc/b`, or kinds with a selector
    #[arg(value_name = "TARGET")]
    pub words: Vec<String>,
    /// Objects of those kinds whose labels match, such as tier=test
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<String>,
    /// Objects of those kinds whose fields match, such as status.phase=Failed
    #[arg(long, value_name = "SELECTOR")]
    pub field_selector: Option<String>,
    /// Every object of those kinds
    #[arg(long)]
    pub all: bool,
    /// Apply the selector or --all in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// The objects listed in a file, a folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "FILE", value_delimiter = ',')]
    pub files: Vec<PathBuf>,
    /// Read the folders of -f with their subfolders
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// The objects of a kustomization, rendered by your kubectl
    #[arg(short = 'k', long, value_name = "DIR")]
    pub kustomize: Option<PathBuf>,
    /// A Helm release, with its hooks and history
    #[arg(long, value_name = "NAME")]
    pub helm_release: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Planning")]
pub struct PlanningArgs {
    /// Also follow the DependencyRules in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Accept a risk that derig would refuse; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = risks())]
    pub allow: Vec<Risk>,
    /// First delete the outside objects that would be stranded
    #[arg(long)]
    pub with_dependents: bool,
    /// Once a controller has stopped, remove its finalizers from outside objects of other products' kinds
    #[arg(long)]
    pub remove_guest_finalizers: bool,
    /// Remove this finalizer from the target's objects without its clean-up, which may leak; may be repeated
    #[arg(long, value_name = "FINALIZER", value_parser = abandonable)]
    pub abandon: Vec<String>,
    /// Also delete objects that carry a keep marker, such as helm.sh/resource-policy
    #[arg(long)]
    pub include_kept: bool,
    /// When one of several unrelated targets is refused, go on with the rest
    #[arg(long)]
    pub keep_going: bool,
    /// Pause this long between a controller's last object and the controller
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration::parse)]
    pub settle: Duration,
    /// Skip the release's pre-delete and post-delete hooks
    #[arg(long, requires = "helm_release")]
    pub no_hooks: bool,
    /// Keep the release's history, marked as uninstalled
    #[arg(long, requires = "helm_release")]
    pub keep_history: bool,
}

// An empty value is usually an unset shell variable, and must not select the default cluster or namespace.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// The namespace of the target [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// The kubeconfig to use [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank)]
    context: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    user: Option<String>,
    /// Act as this user or ServiceAccount
    #[arg(long = "as", global = true, value_name = "USER", value_parser = not_blank)]
    as_user: Option<String>,
    /// With --as, act as a member of this group; may be repeated
    #[arg(long = "as-group", global = true, value_name = "GROUP", value_parser = not_blank)]
    as_groups: Vec<String>,
    /// With --as, act with this UID
    #[arg(long, global = true, value_name = "UID", value_parser = not_blank, hide_short_help = true)]
    as_uid: Option<String>,
    /// The API server's address
    #[arg(short, long, global = true, value_name = "URL", value_parser = not_blank, hide_short_help = true)]
    server: Option<String>,
    /// A bearer token, in place of the context's credentials
    #[arg(long, global = true, value_parser = not_blank, hide_short_help = true)]
    token: Option<String>,
    /// The certificate of the authority that signed the server's
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    certificate_authority: Option<PathBuf>,
    /// A client certificate to log in with
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_certificate: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_key: Option<PathBuf>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL", hide_short_help = true, hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", value_parser = not_blank, hide_short_help = true)]
    tls_server_name: Option<String>,
    /// How long one request may take [default: 10s for the first, then 65s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = seconds_or_duration, hide_short_help = true)]
    request_timeout: Option<Duration>,
}

impl ConnectionArgs {
    /// What a suggested command needs to reach the same cluster. Credentials are left out.
    pub fn flags(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("kubeconfig", &kubeconfig),
            ("context", &self.context),
            ("cluster", &self.cluster),
            ("user", &self.user),
            ("as", &self.as_user),
        ];
        let server = self.server.as_ref().filter(|url| !url.contains('@')).map(|url| format!("--server={url}"));
        flags
            .iter()
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)))
            .chain(server)
            .chain(self.as_groups.iter().map(|group| format!("--as-group={group}")))
            .collect()
    }

    pub fn options(&self, concurrency: usize) -> connect::Options {
        connect::Options {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            namespace: self.namespace.clone(),
            server: self.server.clone(),
            token: self.token.clone(),
            certificate_authority: self.certificate_authority.clone(),
            client_certificate: self.client_certificate.clone(),
            client_key: self.client_key.clone(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify.unwrap_or_default(),
            tls_server_name: self.tls_server_name.clone(),
            request_timeout: self.request_timeout.filter(|limit| !limit.is_zero()),
            as_user: self.as_user.clone(),
            as_uid: self.as_uid.clone(),
            as_groups: self.as_groups.clone(),
            concurrency,
        }
    }
}

fn risks() -> impl TypedValueParser<Value = Risk> {
    PossibleValuesParser::new(Risk::NAMES.map(|(_, name)| name)).try_map(|name| name.parse::<Risk>())
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}

fn namespace(name: &str) -> Result<String, String> {
    manifest::check_name(name).map(|()| name.to_owned()).map_err(|problem| format!("the namespace {problem}"))
}

fn abandonable(finalizer: &str) -> Result<String, &'static str> {
    if SWEEP_FINALIZERS.contains(&finalizer) {
        return Err("that would force a Namespace or CRD and strand its objects; `derig why` shows what holds it up");
    }
    not_blank(finalizer)
}

fn account(text: &str) -> Result<(String, String), String> {
    let (place, name) = text.split_once('/').ok_or("write the ServiceAccount as NAMESPACE/ACCOUNT")?;
    manifest::check_name(name).map_err(|problem| format!("the account {problem}"))?;
    Ok((namespace(place)?, name.to_owned()))
}

/// kubectl reads a bare number as seconds in this one flag.
fn seconds_or_duration(text: &str) -> Result<Duration, String> {
    text.parse::<u32>().map_or_else(|_| duration::parse(text), |seconds| Ok(Duration::from_secs(seconds.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Cli, clap::Error> {
        Cli::try_parse_from(["derig"].into_iter().chain(line.split(' '))).and_then(Cli::checked)
    }

    #[test]
    fn connection_flags_stand_before_or_after_the_command() {
        let cli = parsed("-n shop --as alice delete deploy web --as-group a --as-group b --request-timeout 5").unwrap();
        let options = cli.connection.options(cli.concurrency);
        assert_eq!((options.namespace.as_deref(), options.as_user.as_deref()), (Some("shop"), Some("alice")));
        assert_eq!(options.as_groups, ["a", "b"]);
        assert_eq!((options.request_timeout, options.concurrency), (Some(Duration::from_secs(5)), 32));
    }

    #[test]
    fn risks_may_be_repeated_or_joined_by_commas() {
        let Command::Plan(plan) = parsed("plan ns a --allow strands,guests --allow shared").unwrap().command else {
            panic!("not a plan")
        };
        assert_eq!(plan.planning.allow, [Risk::Strands, Risk::Guests, Risk::Shared]);
    }

    #[test]
    fn only_a_plan_can_be_drawn() {
        assert_eq!(parsed("plan ns a -o dot").unwrap().output, Output::Dot);
        assert_eq!(parsed("delete ns a --dry-run -o mermaid").unwrap().output, Output::Mermaid);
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
            "--abandon=kubernetes",
            "--abandon=customresourcecleanup.apiextensions.k8s.io",
            "--allow=everything",
            "--concurrency=0",
            "--timeout=10",
            "--dry-run=none",
            "--no-hooks",
            "--keep-history",
            "--from=dump.yaml",
        ] {
            assert_eq!(parsed(&format!("delete ns a {flag}")).err().map(|error| error.exit_code()), Some(2), "{flag}");
        }
    }
}
