//! From a snapshot and a request to a plan, asking on the way for the reads and dry runs that it
//! lacks.

mod effects;
pub mod external;
mod notes;
pub mod probes;
pub mod reads;
pub mod releases;
pub mod report;
mod stalls;
mod steps;
pub(crate) mod unseen;

use std::collections::HashSet;

use derig_model::objects::snapshot::{Read, Skimming, Snapshot};

use self::reads::Wanted;
use self::report::Report;
use crate::inspect::Cluster;
use crate::order::edges::Needs;
pub use crate::order::graph::Error;
use crate::order::graph::{self, Graph};
use crate::safety::switches::Retention;
use crate::safety::{self, Assessment, Harm};
use crate::scope::{Context, Scope};
use crate::target::cluster_rules::InCluster;
use crate::target::history::{History, Probe};
use crate::target::request::Request;
use crate::target::switch::Switch;

#[derive(Clone, Debug)]
pub struct Plan {
    pub scope: Scope,
    pub graph: Graph,
    pub report: Report,
    /// What `--keep-data` has yet to set. The rest of the plan assumes that it has.
    pub switches: Vec<Switch>,
}

/// What a planner needs next.
#[derive(Debug)]
pub enum Next {
    Read(Vec<Read>),
    Probe(Vec<Probe>),
    Plan(Box<Plan>),
}

#[derive(Clone, Debug)]
pub struct Planner {
    pub snapshot: Snapshot,
    pub request: Request,
    pub history: History,
    /// Why `--keep-going` has left parts of the target out.
    skipped: Vec<Harm>,
}

/// The result of one attempt at a plan.
struct Attempt {
    next: Next,
    /// The harms whose parts of the target `--keep-going` may leave out.
    skippable: Vec<Harm>,
    skimming: Skimming,
}

impl Planner {
    pub fn new(snapshot: Snapshot, request: Request) -> Self {
        Self {
            snapshot,
            request,
            history: History::default(),
            skipped: Vec::new(),
        }
    }

    /// Works out the plan, or says what it lacks. The caller records the answers in the snapshot or
    /// the history, and calls this again.
    pub fn advance(&mut self) -> Result<Next, Error> {
        let ignored_rules = InCluster::follow(&self.snapshot, &mut self.request, &self.history);
        // With `--keep-going`, leaving one part out may strand it, which refuses another part.
        loop {
            let Attempt {
                mut next,
                skippable: harms,
                skimming,
            } = self.attempt()?;
            self.snapshot.skimming = skimming;
            if let Next::Plan(plan) = &mut next {
                plan.report.warnings.extend(ignored_rules.iter().cloned());
            }
            let refused: HashSet<&str> = harms.iter().map(|harm| &*harm.unit).collect();
            let mut rest = self.request.named.clone();
            rest.retain(|named| !refused.contains(&*named.unit()));
            if rest.is_empty() || rest.len() == self.request.named.len() {
                return Ok(next);
            }
            self.request.named = rest;
            (self.request.releases).retain(|release| !refused.contains(&*release.unit()));
            self.skipped.extend(harms);
        }
    }

    /// Records what this plan showed, so that objects and keep markers seen later count as new.
    pub(crate) fn begin_run(&mut self, plan: &Plan) {
        let cluster = Cluster::new(&self.snapshot, &self.request, &self.history);
        let marked = plan
            .scope
            .ids()
            .filter(|&id| cluster.keep_marker(id).is_some());
        self.history.marked = marked.map(|id| self.snapshot[id].address.clone()).collect();
        self.history.first_new = Some(self.snapshot.next_id());
    }

    fn attempt(&self) -> Result<Attempt, Error> {
        let Retention { snapshot, switches } = self.retention();
        let snapshot = snapshot.as_ref().unwrap_or(&self.snapshot);
        let cluster = Cluster::new(snapshot, &self.request, &self.history);
        let assessment = Assessment::of(&cluster).with_switches(&cluster, &switches);
        let context = Context {
            cluster: &cluster,
            scope: &assessment.scope,
        };
        let is_running = self.history.first_new.is_some();
        let may_probe = !is_running && !self.snapshot.offline;

        let Wanted { reads, skimming } = if self.snapshot.offline {
            Wanted::default()
        } else {
            reads::wanted(context)
        };
        let attempt = |next, skippable| {
            Ok(Attempt {
                next,
                skippable,
                skimming,
            })
        };
        if !reads.is_empty() {
            return attempt(Next::Read(reads), Vec::new());
        }
        let deletions = if may_probe {
            probes::of_deletions(context)
        } else {
            Vec::new()
        };
        if !deletions.is_empty() {
            return attempt(Next::Probe(deletions), Vec::new());
        }
        let needs = Needs::find(context, &assessment.guests);
        let graph = graph::build(context, &needs)?;
        let patches = if may_probe {
            probes::of_patches(context, &graph, &switches)
        } else {
            Vec::new()
        };
        if !patches.is_empty() {
            return attempt(Next::Probe(patches), Vec::new());
        }

        let (allowed, harms) = self.allowed_and_refused(context, &assessment, &needs, &graph);
        let mut report = Report::new(context, &assessment, &needs, &graph, &allowed);
        report.data_kept = notes::data_kept(context, &switches);
        report.refuse(&self.snapshot, &harms, &self.skipped);
        let skippable = if self.request.keep_going && !is_running {
            harms
        } else {
            Vec::new()
        };
        let plan = Plan {
            scope: assessment.scope,
            graph,
            report,
            switches,
        };
        attempt(Next::Plan(Box::new(plan)), skippable)
    }

    fn retention(&self) -> Retention {
        if !self.request.keep_data {
            return Retention::default();
        }
        let cluster = Cluster::new(&self.snapshot, &self.request, &self.history);
        Retention::of(&cluster, Assessment::scope_of)
    }

    /// The harms that `--allow` covers, and those for which the plan is refused.
    fn allowed_and_refused(
        &self,
        context: Context,
        assessment: &Assessment,
        needs: &Needs,
        graph: &Graph,
    ) -> (Vec<Harm>, Vec<Harm>) {
        let is_allowed = |harm: &Harm| {
            harm.risk
                .is_some_and(|risk| self.request.allow.contains(&risk))
        };
        let (allowed, mut harms): (Vec<Harm>, Vec<Harm>) =
            assessment.harms.iter().cloned().partition(is_allowed);
        harms.extend(safety::pins(context, graph));
        // Once a run has begun, a denied DELETE is retried and is no reason to refuse.
        if self.history.first_new.is_none() {
            let barred: HashSet<_> = harms
                .iter()
                .filter(|harm| harm.risk.is_none())
                .map(|harm| harm.object.clone())
                .collect();
            let denials = safety::denials(context, needs, graph);
            harms.extend(
                denials
                    .into_iter()
                    .filter(|denial| !barred.contains(&denial.object)),
            );
        }
        (allowed, harms)
    }
}
