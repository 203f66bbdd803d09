//! Making the reads and dry runs that a planner asks for.

use std::collections::BTreeSet;

use derig_core::plan::{self, Next, Plan, Planner};
use derig_core::run::Write;
use derig_core::target::cluster_rules::InCluster;
use derig_core::target::history::Probe;
use derig_core::target::request::Request as PlanRequest;
use derig_core::target::{Named, Selection};
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::names::{Address, GroupKind};
use derig_model::objects::denial::Denial;
use derig_model::objects::selection::{Criteria, Malformed};
use derig_model::objects::snapshot::{Detail, Failure, Id, Read, Snapshot};
use derig_model::text::wording::some_of;
use futures::future::join_all;

use crate::api::writes::{Prepared, review_deletion};
use crate::api::{self, Api, Request, path, reads};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("lost the connection to the cluster while reading {kind}: {error}")]
    Unreachable { kind: GroupKind, error: api::Error },
    #[error("the API server failed to read {kind}, so the order cannot be known: {problem}")]
    Unreadable { kind: GroupKind, problem: String },
    #[error("the selector cannot be used on {kind}: {error}")]
    Selector { kind: GroupKind, error: api::Error },
    #[error("--timeout ran out before anything was changed, with no answer about {0}")]
    TimedOut(String),
    #[error("{flag} cannot be used on {kind}: {problem}")]
    Malformed {
        flag: &'static str,
        kind: GroupKind,
        problem: String,
    },
    #[error(transparent)]
    Plan(#[from] plan::Error),
}

/// Whether the cluster itself is unreachable. An aggregated API or conversion webhook that does not
/// answer breaks only its own kind.
fn is_fatal(kind: &GroupKind, error: &api::Error) -> bool {
    error.code() == Some(401) || (matches!(error, api::Error::Transport(_)) && kind.is_builtin())
}

pub(crate) fn served<'a>(kinds: &'a Kinds, kind: &GroupKind) -> &'a Kind {
    kinds
        .get(kind)
        .expect("only served kinds are selected or read")
}

/// Adds the selections to the request. A selector is turned into names now, so that a confirmation
/// covers just those objects.
pub async fn select(
    api: &Api,
    kinds: &Kinds,
    selections: Vec<Selection>,
    plan_request: &mut PlanRequest,
) -> Result<(), Error> {
    for selection in selections {
        let (kind, namespace, labels, fields, older_than) = match selection {
            Selection::Object(named) => {
                plan_request.named.push(named);
                continue;
            }
            Selection::Matching {
                kind,
                namespace,
                labels,
                fields,
                older_than,
            } => (kind, namespace, labels, fields, older_than),
        };
        let criteria = Criteria::new(
            &kind,
            namespace.as_deref(),
            labels.as_deref(),
            fields.as_deref(),
        )
        .map_err(|Malformed { flag, problem }| Error::Malformed {
            flag,
            kind: kind.clone(),
            problem,
        })?;
        let criteria = criteria.older_than(older_than);
        plan_request.criteria.push(criteria.clone());
        let request = Request::get(path(served(kinds, &kind), namespace.as_deref(), None))
            .query("labelSelector", labels.unwrap_or_default())
            .query("fieldSelector", fields.unwrap_or_default());
        match reads::list(api, served(kinds, &kind), Detail::Metadata, request).await {
            Ok(found) => plan_request.named.extend(
                found
                    .objects
                    .into_iter()
                    .filter(|object| criteria.is_old_enough(object))
                    .map(|object| Named::outright(object.address)),
            ),
            Err(_) if api.is_out_of_time() => return Err(Error::TimedOut(kind.to_string())),
            Err(error) if is_fatal(&kind, &error) => {
                return Err(Error::Unreachable { kind, error });
            }
            Err(error) if error.code() == Some(400) => return Err(Error::Selector { kind, error }),
            Err(error) => plan_request.obstacles.push((
                Address::new(kind, namespace.as_deref(), "*"),
                format!("cannot be listed: {error}"),
            )),
        }
    }
    Ok(())
}

/// Reads what the request needs. It changes nothing in the cluster. A run goes on with the planner.
pub async fn plan(
    api: &Api,
    kinds: Kinds,
    plan_request: PlanRequest,
) -> Result<(Planner, Plan), Error> {
    plan_from(api, Snapshot::new(kinds), plan_request).await
}

/// The reads with which a plan of this request begins. No obstacle changes them, so a caller can
/// look for obstacles meanwhile.
pub async fn first_reads(
    api: &Api,
    kinds: Kinds,
    plan_request: PlanRequest,
) -> Result<Snapshot, Error> {
    let mut planner = Planner::new(Snapshot::new(kinds), plan_request);
    if let Next::Read(wanted) = planner.advance()? {
        read_into(api, &mut planner.snapshot, wanted).await?;
    }
    Ok(planner.snapshot)
}

/// Like [`plan`], without repeating the reads that the snapshot holds.
pub async fn plan_from(
    api: &Api,
    snapshot: Snapshot,
    plan_request: PlanRequest,
) -> Result<(Planner, Plan), Error> {
    let mut planner = Planner::new(snapshot, plan_request);
    loop {
        match planner.advance()? {
            Next::Plan(plan) => {
                return failed_essential_read(&planner.snapshot).map_or(Ok((planner, *plan)), Err);
            }
            Next::Read(wanted) => read_into(api, &mut planner.snapshot, wanted).await?,
            Next::Probe(probes) => {
                let verdicts = join_all(
                    probes
                        .iter()
                        .map(|asked| probe(api, &planner.snapshot, asked)),
                )
                .await;
                check_time(api, || {
                    vec!["the dry runs, which webhooks may be holding up".to_owned()]
                })?;
                for (probe, denial) in probes.into_iter().zip(verdicts) {
                    planner.history.record(probe, denial);
                }
            }
        }
    }
}

/// A read that the API server itself failed. What it would have shown may be a rule, a controller or a child.
///
/// The planner copes with a product's dead API or conversion webhook, which may stay dead.
pub(crate) fn failed_essential_read(snapshot: &Snapshot) -> Option<Error> {
    snapshot.reads().find_map(|(read, outcome)| {
        let Err(Failure::Broken(problem)) = outcome else {
            return None;
        };
        let has_one_version = snapshot.kinds.get(&read.kind)?.versions.len() == 1;
        let needs_no_product = read.kind.is_builtin()
            || read.kind.is_any(&InCluster::KINDS)
            || (snapshot.crd_of(&read.kind).is_some()
                && has_one_version
                && !problem.contains("conversion webhook"));
        (needs_no_product && snapshot.covering(read).is_none()).then(|| Error::Unreadable {
            kind: read.kind.clone(),
            problem: problem.clone(),
        })
    })
}

/// Makes the reads, and records each reply or failure.
pub async fn read_into(api: &Api, snapshot: &mut Snapshot, wanted: Vec<Read>) -> Result<(), Error> {
    let horizon = snapshot.next_id();
    let replies = join_all(
        wanted
            .iter()
            .map(|read| reads::for_snapshot(api, snapshot, read)),
    )
    .await;
    let unanswered = wanted
        .iter()
        .zip(&replies)
        .filter(|(_, reply)| matches!(reply, Err(api::Error::Transport(_))));
    check_time(api, || {
        // A product's kind is likelier to be the cause than a built-in one, so those come first.
        let kinds = unanswered.map(|(read, _)| (read.kind.is_builtin(), read.kind.to_string()));
        let kinds: BTreeSet<(bool, String)> = kinds.collect();
        kinds.into_iter().map(|(_, name)| name).collect()
    })?;
    for (read, reply) in wanted.into_iter().zip(replies) {
        match reply {
            Err(error) if is_fatal(&read.kind, &error) => {
                return Err(Error::Unreachable {
                    kind: read.kind,
                    error,
                });
            }
            reply => drop(snapshot.record(read, horizon, reply.map_err(reads::failure))),
        }
    }
    Ok(())
}

/// Fails if `--timeout` cut any request short, since such a failure says nothing about the cluster.
pub(crate) fn check_time(api: &Api, unanswered: impl FnOnce() -> Vec<String>) -> Result<(), Error> {
    let unanswered: Vec<String> = api
        .is_out_of_time()
        .then(unanswered)
        .into_iter()
        .flatten()
        .collect();
    if unanswered.is_empty() {
        Ok(())
    } else {
        Err(Error::TimedOut(some_of(unanswered)))
    }
}

async fn probe(api: &Api, snapshot: &Snapshot, probe: &Probe) -> Option<Denial> {
    let dry_run = async |id: Id, write: Write| {
        let object = &snapshot[id];
        let kind = served(&snapshot.kinds, snapshot[id].kind());
        match write {
            _ if !snapshot.is_aggregated(&kind.id) => {
                Prepared::new(kind, object, &write, true)
                    .dry_run_denial(api)
                    .await
            }
            Write::Delete { .. } => {
                review_deletion(api, kind, object.namespace(), Some(object.name())).await
            }
            _ => None,
        }
    };
    match probe {
        Probe::Kind(kind, namespace) => {
            review_deletion(
                api,
                served(&snapshot.kinds, kind),
                namespace.as_deref(),
                None,
            )
            .await
        }
        Probe::Delete(id) => dry_run(*id, Write::Delete { exact: false }).await,
        Probe::Retain(id, _) if snapshot.is_aggregated(snapshot[*id].kind()) => None,
        Probe::Retain(id, edit) => {
            let kind = served(&snapshot.kinds, snapshot[*id].kind());
            let prepared = Prepared::retain(kind, &snapshot[*id], edit, true);
            prepared.dry_run_denial(api).await
        }
        Probe::Patch(id, name) if snapshot[*id].has_finalizer(name) => {
            dry_run(*id, Write::RemoveFinalizer(name.clone())).await
        }
        Probe::Patch(id, name) => dry_run(*id, Write::AddFinalizer(name.clone())).await,
    }
}
