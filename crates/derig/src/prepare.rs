//! From the arguments to a plan of a live cluster.

use derig_core::catalogue::Catalogue;
use derig_core::dump::Question;
use derig_core::kinds::Kinds;
use derig_core::plan::{Plan, Planner};
use derig_core::request::{self, Caller, Request};
use derig_core::rules;
use derig_core::snapshot::Snapshot;
use derig_core::target::Named;
use derig_kube::api::Api;
use derig_kube::helm::Release;
use derig_kube::{cluster_rules, connect, planning};

use crate::args::{Cli, PlanningArgs, TargetArgs};
use crate::exit::Failure;
use crate::render::Origin;
use crate::spelling::{self, Spelt};
use crate::{dump, files};

pub struct Prepared {
    pub api: Api,
    pub origin: Origin,
    pub planner: Planner,
    pub plan: Plan,
    pub release: Option<Release>,
    pub question: Question,
    /// What the target came to, before `--keep-going` left any of it out.
    pub named: Vec<Named>,
}

/// A cluster that has answered, and the target in it.
pub struct Selected {
    pub api: Api,
    pub origin: Origin,
    pub kinds: Kinds,
    pub request: Request,
    pub release: Option<Release>,
    pub question: Question,
}

/// The user's choices, with no target yet.
pub fn request(args: &PlanningArgs) -> Result<Request, Failure> {
    let mut rules = Vec::new();
    for (source, documents) in files::read(&args.rules, false)? {
        rules.extend(rules::parse(&source, &documents)?);
    }
    Ok(Request {
        rules,
        allow: args.allow.iter().copied().collect(),
        abandon: args.abandon.clone(),
        with_dependents: args.with_dependents,
        remove_guest_finalizers: args.remove_guest_finalizers,
        include_kept: args.include_kept,
        keep_going: args.keep_going,
        settle: args.settle,
        ..Request::default()
    })
}

pub async fn select(cli: &Cli, spelt: Spelt, target: &TargetArgs, args: &PlanningArgs) -> Result<Selected, Failure> {
    // It is parsed while the connection is made.
    std::thread::spawn(Catalogue::builtin);
    let mut request = request(args)?;
    let connect::Connection { api, context, server, user, groups, namespace, kinds } =
        connect::connect(&cli.connection.options(cli.concurrency)).await?;
    request.caller = Caller { user: user.clone(), groups };

    let selections = spelt.resolve(&kinds, &namespace, cli.connection.namespace.is_some())?;
    let question = dump::question(&namespace, selections.clone(), target, args);
    planning::select(&api, &kinds, selections, &mut request).await?;
    let mut release = None;
    if let Some(name) = &target.helm_release {
        release = Release::load(&api, &kinds, &namespace, name).await?;
        if let Some(release) = &release {
            request.named = release.named();
            request.release = Some(summary(release, &namespace, name, args));
        }
    }
    Ok(Selected { api, origin: Origin { context, server, user, dump: None }, kinds, request, release, question })
}

pub async fn live(cli: &Cli, target: &TargetArgs, args: &PlanningArgs) -> Result<Prepared, Failure> {
    let Selected { api, origin, kinds, mut request, release, question } =
        select(cli, spelling::read(target)?, target, args).await?;
    if let Some(release) = &release {
        request.obstacles = release.probe(&api, args.no_hooks, args.keep_history).await;
    }
    let named = request.named.clone();
    let mut planner = Planner::new(Snapshot::new(kinds), request);
    let ignored = cluster_rules::follow(&api, &mut planner.snapshot, &mut planner.request).await;
    let mut plan = planning::plan(&api, &mut planner).await?;
    plan.report.warnings.extend(ignored);
    Ok(Prepared { api, origin, planner, plan, release, question, named })
}

fn summary(release: &Release, namespace: &str, name: &str, args: &PlanningArgs) -> request::Release {
    let hooks = if args.no_hooks { Vec::new() } else { release.hooks() };
    request::Release {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        runs_pre_delete_hooks: hooks.iter().any(|hook| hook.event == "pre-delete"),
        hooks: hooks
            .into_iter()
            .map(|hook| (hook.address, format!("is created anew, as a {} hook", hook.event)))
            .collect(),
        crds: release.crds(),
        records: release.records(),
        keeps_history: args.keep_history,
    }
}
