//! From the arguments to a plan of a live cluster.

use std::sync::Arc;

use derig_cluster::api::{Api, connect};
use derig_cluster::drive::{fence, planning, products};
use derig_cluster::enforce::live;
use derig_cluster::helm::Release;
use derig_core::dump::Question;
use derig_core::plan::{Plan, Planner};
use derig_core::saved::ClusterIdentity;
use derig_core::target::Selection;
use derig_core::target::external::External;
use derig_core::target::request::{self, Caller, Request};
use derig_model::catalogue::Catalogue;
use derig_model::names::builtin::{NAMESPACE, NAMESPACE_FINALIZER};
use derig_model::names::kinds::Kinds;
use derig_model::objects::snapshot::Detail;
use derig_model::rules;
use futures::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::saved;
use crate::args::{Cli, Command, PlanningArgs, TargetArgs};
use crate::exit::{Failure, Status};
use crate::input::files::{self, Source};
use crate::input::spelling::{self, WrittenTarget};
use crate::render::Origin;

#[derive(Clone)]
pub struct Prepared {
    pub api: Api,
    pub origin: Origin,
    pub planner: Planner,
    pub plan: Plan,
    pub releases: Vec<Arc<Release>>,
    pub question: Question,
    /// The request before `--keep-going` left any of it out.
    pub whole: Request,
    pub rule_documents: Vec<Value>,
}

/// A cluster that has answered, and the target in it.
pub struct Selected {
    pub api: Api,
    pub origin: Origin,
    pub kinds: Kinds,
    pub request: Request,
    /// Those of `--rules`.
    pub rule_documents: Vec<Value>,
    /// Read only for a saved plan.
    pub identity: Option<ClusterIdentity>,
    pub releases: Vec<Arc<Release>>,
    pub question: Question,
}

/// The user's choices, with no target yet.
pub fn request(args: &PlanningArgs) -> Result<Request, Failure> {
    request_with(args, &files::read(&args.rules, false)?)
}

fn request_with(args: &PlanningArgs, files: &[Source]) -> Result<Request, Failure> {
    let mut rules = Vec::new();
    for (source, documents) in files {
        rules.extend(rules::parse(source, documents)?);
    }
    Ok(Request {
        rules,
        own_catalogue: Catalogue::extended(files)?.map(Arc::new),
        allow: args.allow.iter().copied().collect(),
        abandon: args.abandon.clone(),
        with_dependents: args.with_dependents,
        remove_guest_finalizers: args.remove_guest_finalizers,
        include_kept: args.include_kept,
        keep_data: args.keep_data,
        keep_going: args.keep_going,
        settle: args.settle,
        ..Request::default()
    })
}

/// The connection that it gives back fails every request after the `deadline`.
pub async fn select(
    cli: &Cli,
    written: WrittenTarget,
    target: &TargetArgs,
    args: &PlanningArgs,
    deadline: Option<Instant>,
) -> Result<Selected, Failure> {
    let rule_files = match &cli.saved {
        Some(saved) => saved::rule_files(saved),
        None => files::read(&args.rules, false)?,
    };
    let mut request = request_with(args, &rule_files)?;
    let options = cli.connect_options();
    let connect::Connection {
        api,
        context,
        server,
        user,
        groups,
        namespace,
        kinds,
    } = match deadline {
        Some(deadline) => timeout_at(deadline, connect::connect(&options))
            .await
            .map_err(|_| {
                Failure::new(
                    Status::Unreachable,
                    "the cluster did not answer before --timeout ran out",
                )
            })??,
        None => connect::connect(&options).await?,
    };
    let api = api.until(deadline);
    request.caller = Caller {
        user: user.clone(),
        groups,
    };

    let origin = Origin {
        context,
        server,
        user,
        dump: None,
    };
    let mut namespace = namespace;
    let mut identity = None;
    if let Some(saved) = &cli.saved {
        identity = Some(saved::check_cluster(saved, &api, &origin).await?);
        namespace.clone_from(&saved.namespace);
    }

    let selections = written.resolve(&kinds, &namespace, cli.connection.namespace.is_some())?;
    request.keep = crate::input::keep::resolve(&args.keep, &kinds, &selections)?;
    let question = question(&namespace, selections.clone(), target, args);
    planning::select(&api, &kinds, selections, &mut request).await?;
    request.external = (!target.external.is_empty()).then(|| External {
        classes: target.external.iter().copied().collect(),
        fence_obstacle: None,
    });
    let mut product = None;
    if let Some(name) = &target.product {
        let (snapshot, found) = products::find(&api, kinds.clone(), &request, &namespace).await?;
        product = match &cli.saved {
            Some(saved) => saved.product(&snapshot, &found),
            None => Some(found.target(name).map_err(Failure::bad_input)?),
        };
    }
    let of_product = product
        .iter()
        .filter_map(|product| product.release.as_ref());
    let mut releases = Vec::new();
    for (namespace, name) in question.releases.iter().chain(of_product) {
        if let Some(release) = Release::load(&api, &kinds, namespace, name).await? {
            request.named.extend(release.named());
            request
                .releases
                .push(summary(&release, namespace, name, args));
            releases.push(Arc::new(release));
        }
    }
    if let Some(product) = product {
        product.add_to(&mut request);
    }
    if let Some(saved) = &cli.saved {
        saved.narrow(&mut request);
    }
    check_no_namespace_is_forced(&api, &kinds, &request).await?;
    Ok(Selected {
        api,
        origin,
        rule_documents: saved::rule_documents(rule_files),
        identity,
        kinds,
        request,
        releases,
        question,
    })
}

/// `--abandon kubernetes` removes a stray copy from an object's metadata. On a Namespace that has
/// none, it can only mean the real one.
async fn check_no_namespace_is_forced(
    api: &Api,
    kinds: &Kinds,
    request: &Request,
) -> Result<(), Failure> {
    let is_abandoned = request
        .abandon
        .iter()
        .any(|name| name == NAMESPACE_FINALIZER);
    let Some(kind) = kinds.get(&NAMESPACE.id()).filter(|_| is_abandoned) else {
        return Ok(());
    };
    let addresses = request.named.iter().map(|named| &named.address);
    for address in addresses.filter(|address| address.kind == NAMESPACE) {
        let found = live::get(api, kind, address, Detail::Metadata).await;
        if !matches!(found, Ok(Some(namespace)) if namespace.has_finalizer(NAMESPACE_FINALIZER)) {
            return Err(Failure::bad_input(format!(
                "--abandon {NAMESPACE_FINALIZER} would force {address} and strand its objects; `derig why` shows what holds it up, and names any object from which that finalizer can be removed"
            )));
        }
    }
    Ok(())
}

pub async fn live(
    cli: &Cli,
    target: &TargetArgs,
    args: &PlanningArgs,
    deadline: Option<Instant>,
) -> Result<Prepared, Failure> {
    let written = match &cli.saved {
        Some(saved) => WrittenTarget::Saved(Box::new(saved.clone())),
        None => spelling::read(target)?,
    };
    let Selected {
        api,
        origin,
        kinds,
        mut request,
        mut releases,
        question,
        rule_documents,
        identity,
    } = select(cli, written, target, args, deadline).await?;
    if let Some(external) = &mut request.external {
        external.fence_obstacle = fence::obstacle(&api, &kinds).await.map_err(|error| {
            let problem = format!("cannot tell whether a fence can be set: {error}");
            Failure::new(Status::Unreachable, problem)
        })?;
    }
    request.reads_everything = matches!(cli.command, Command::Dump(_));
    let probes =
        (releases.iter()).map(|release| release.probe(&api, args.no_hooks, args.keep_history));
    let (snapshot, obstacles) = tokio::join!(
        planning::first_reads(&api, kinds, request.clone()),
        join_all(probes)
    );
    for (summary, obstacles) in request.releases.iter_mut().zip(obstacles) {
        summary.obstacles = obstacles;
    }
    let (planner, mut plan) = planning::plan_from(&api, snapshot?, request.clone()).await?;
    if let Some((saved, identity)) = cli.saved.as_ref().zip(identity) {
        saved::check_plan(saved, &identity, &planner, &mut plan)?;
    }
    // `--keep-going` may have left some out.
    releases.retain(|release| {
        (planner.request.releases.iter()).any(|kept| kept.unit() == release.unit())
    });
    Ok(Prepared {
        api,
        origin,
        planner,
        plan,
        releases,
        question,
        whole: request,
        rule_documents,
    })
}

fn summary(
    release: &Release,
    namespace: &str,
    name: &str,
    args: &PlanningArgs,
) -> request::Release {
    let hooks = if args.no_hooks {
        Vec::new()
    } else {
        release.hooks()
    };
    request::Release {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        runs_pre_delete_hooks: hooks.iter().any(|hook| hook.event == "pre-delete"),
        hooks: hooks
            .into_iter()
            .map(|hook| {
                (
                    hook.address,
                    format!("is created anew, as a {} hook", hook.event),
                )
            })
            .collect(),
        lasting_hooks: release.lasting_hooks(args.no_hooks),
        crds: release.crds(),
        records: release.records(),
        keeps_history: args.keep_history,
        revision_uid: release.revision_uid().to_owned(),
        obstacles: Vec::new(),
    }
}

pub fn question(
    namespace: &str,
    selections: Vec<Selection>,
    target: &TargetArgs,
    args: &PlanningArgs,
) -> Question {
    Question {
        namespace: namespace.to_owned(),
        selections,
        releases: spelling::releases(target, namespace),
        product: target.product.clone(),
        no_hooks: args.no_hooks,
        keep_history: args.keep_history,
    }
}
