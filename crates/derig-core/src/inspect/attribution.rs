//! Whose finalizer is it? Nothing records that, so it is inferred from RBAC, names and field managers.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use super::Cluster;
use super::access::{Aim, Grant};
use crate::identity::GroupKind;
use crate::object::{Finalizer, Object};
use crate::snapshot::Id;

/// Labels of a domain that say nothing about whose it is.
const FILLER: &[&str] =
    &["io", "com", "dev", "sh", "org", "net", "k8s", "xk8s", "kubernetes", "finalizer", "finalizers"];

/// A workload that may update the object.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub workload: Id,
    /// How many labels of the finalizer's domain occur in its names.
    pub kinship: usize,
    pub manager_matches: bool,
    /// The field manager is its very name, which tells it from others that run the same program.
    has_managers_name: bool,
    /// `None` where the caller cannot read the RBAC that would tell.
    pub aim: Option<Aim>,
}

impl Candidate {
    fn rank(&self) -> (usize, bool, bool, bool) {
        (self.kinship, self.manager_matches, self.has_managers_name, self.aim >= Some(Aim::Group))
    }

    /// Whether more than its role ties it to the finalizer. The words of Kubernetes' own domains are in many names.
    pub fn is_evident(&self, finalizer: &Finalizer) -> bool {
        self.manager_matches || (self.kinship > 0 && !finalizer.is_of_kubernetes())
    }
}

impl Finalizer {
    /// Such as a load balancer's, which the cloud provider removes from outside the cluster.
    pub(crate) fn is_of_kubernetes(&self) -> bool {
        api_domain(domain(&self.name)) == ["io", "kubernetes"]
    }
}

/// The candidates for one finalizer, best first.
#[derive(Debug, Default)]
pub struct Attribution {
    pub candidates: Vec<Candidate>,
}

impl Attribution {
    fn family_or(&self, otherwise: impl Fn(&Candidate) -> bool) -> impl Iterator<Item = &Candidate> {
        let has_family = self.candidates.first().is_some_and(|best| best.kinship > 0);
        self.candidates.iter().filter(move |it| if has_family { it.kinship > 0 } else { otherwise(it) })
    }

    /// Whom to keep alive. A needless wait costs little.
    pub fn protected(&self) -> Vec<Id> {
        self.family_or(|_| true).map(|it| it.workload).collect()
    }

    /// Whom to count for a refusal. A needless one costs more.
    pub fn counted_candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.family_or(|candidate| candidate.aim == Some(Aim::Resource))
    }

    pub fn counted(&self) -> Vec<Id> {
        self.counted_candidates().map(|it| it.workload).collect()
    }

    /// The one workload that the evidence singles out.
    pub fn controller(&self) -> Option<Id> {
        let best = self.candidates.first()?;
        let alone = self.candidates.get(1).is_none_or(|second| second.rank() < best.rank());
        (alone && best.manager_matches).then_some(best.workload)
    }
}

/// A finalizer's name and field manager.
type Signature = (String, Option<String>);
/// An object's kind, its namespace and name where RBAC tells those apart, and whether RBAC is known.
type Key = (GroupKind, Option<String>, Option<String>, bool, Signature);

/// Most objects share their answer, and few workloads can be part of it.
#[derive(Default)]
pub struct Cache {
    answers: RefCell<HashMap<Key, Rc<Attribution>>>,
    /// The workloads that may update objects of a kind in every namespace.
    everywhere: RefCell<HashMap<GroupKind, Vec<Id>>>,
    /// The workloads that have a RoleBinding in a namespace.
    bound: OnceCell<HashMap<String, Vec<Id>>>,
    namesakes: RefCell<HashMap<Signature, Rc<[Candidate]>>>,
}

fn squash(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn domain(finalizer: &str) -> &str {
    finalizer.split('/').next().unwrap_or_default()
}

/// The telling labels of a domain, without punctuation.
pub fn telling_labels(domain: &str) -> Vec<String> {
    domain.split('.').map(squash).filter(|label| !label.is_empty() && !FILLER.contains(&label.as_str())).collect()
}

/// How many of the labels occur in the workload's namespace, name, images, or name and part-of labels.
pub fn kinship(workload: &Object, labels: &[String]) -> usize {
    let pod_labels = workload.pod_labels();
    let described = ["app.kubernetes.io/name", "app.kubernetes.io/part-of"]
        .into_iter()
        .flat_map(|key| [workload.labels.get(key).map(String::as_str), pod_labels.get(key).copied()]);
    let images = workload.containers().map(|container| container["image"].as_str().map(without_digest));
    let names: Vec<String> = [workload.namespace(), Some(workload.name())]
        .into_iter()
        .chain(described)
        .chain(images)
        .flatten()
        .map(squash)
        .collect();
    labels.iter().filter(|label| names.iter().any(|name| name.contains(label.as_str()))).count()
}

/// A digest holds short labels such as `db` by chance.
fn without_digest(image: &str) -> &str {
    image.split('@').next().unwrap_or_default()
}

/// The last part of a command's path or an image's name, which is a client's field manager by default.
pub fn program_name(path: &str) -> &str {
    without_digest(path).rsplit('/').next().unwrap_or_default().split(':').next().unwrap_or_default()
}

fn manager_matches(workload: &Object, manager: &str) -> bool {
    let programs = workload.containers().flat_map(|it| [&it["command"][0], &it["args"][0], &it["image"]]);
    programs.filter_map(|value| value.as_str()).any(|program| program_name(program) == manager)
        || manager.strip_prefix(workload.name()).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// The part of an API group that one maker controls: `opendatahub.io`, or `cluster.x-k8s.io`.
pub fn api_domain(group: &str) -> Vec<&str> {
    let shared = group.ends_with(".k8s.io") || group.ends_with(".x-k8s.io");
    group.rsplit('.').take(if shared { 3 } else { 2 }).collect()
}

impl Cluster<'_> {
    pub fn attribution(&self, id: Id, finalizer: &Finalizer) -> Rc<Attribution> {
        let object = self.object(id);
        let (bound, visible) = (self.bound_in(object.namespace()), self.access.is_visible(object.namespace()));
        let namespace = object.address.namespace.clone().filter(|_| !bound.is_empty());
        let name = self.access.singles_out(object).then(|| object.name().to_owned());
        let key =
            (object.kind().clone(), namespace, name, visible, (finalizer.name.clone(), finalizer.manager.clone()));
        let attribute = || {
            let pool = if visible { self.entitled(object.kind(), bound) } else { self.servers.clone() };
            let mut candidates = self.ranked(&pool, finalizer, |workload| self.aim(workload, object, ""));
            let is_plausible = |it: &Candidate| it.kinship > 0 || self.object(it.workload).account() != "default";
            candidates.retain(|it| it.aim.is_some() || (!visible && is_plausible(it)));
            Rc::new(Attribution { candidates })
        };
        self.attributions.answers.borrow_mut().entry(key).or_insert_with(attribute).clone()
    }

    /// The workloads whose names fit the finalizer, whatever their rights, best first.
    pub fn namesakes(&self, finalizer: &Finalizer) -> Rc<[Candidate]> {
        let find = || self.ranked(&self.servers, finalizer, |_| None).into_iter().filter(|it| it.kinship > 0).collect();
        let key = (finalizer.name.clone(), finalizer.manager.clone());
        self.attributions.namesakes.borrow_mut().entry(key).or_insert_with(find).clone()
    }

    fn bound_in(&self, namespace: Option<&str>) -> &[Id] {
        let bound = self.attributions.bound.get_or_init(|| {
            let mut bound: HashMap<String, Vec<Id>> = HashMap::new();
            for &id in &self.servers {
                for place in self.grants_of(id).into_iter().filter_map(|it| self.object(it.binding).namespace()) {
                    bound.entry(place.to_owned()).or_default().push(id);
                }
            }
            bound
        });
        namespace.and_then(|it| bound.get(it)).map_or(&[], Vec::as_slice)
    }

    /// The workloads that may update this kind everywhere, and `others`.
    fn entitled(&self, kind: &GroupKind, others: &[Id]) -> Vec<Id> {
        let allows = |grant: Grant| {
            self.object(grant.binding).namespace().is_none()
                && self.access.updates_kind(grant, kind, "", None).is_some()
        };
        let find = || self.servers.iter().copied().filter(|&id| self.grants_of(id).into_iter().any(allows)).collect();
        let mut everywhere = self.attributions.everywhere.borrow_mut();
        self.sorted(everywhere.entry(kind.clone()).or_insert_with(find).iter().chain(others).copied())
    }

    fn ranked(&self, workloads: &[Id], finalizer: &Finalizer, aim: impl Fn(Id) -> Option<Aim>) -> Vec<Candidate> {
        let (labels, manager) = (telling_labels(domain(&finalizer.name)), finalizer.manager.as_deref());
        let candidate = |&id: &Id| Candidate {
            workload: id,
            kinship: kinship(self.object(id), &labels),
            manager_matches: manager.is_some_and(|it| manager_matches(self.object(id), it)),
            has_managers_name: manager == Some(self.object(id).name()),
            aim: aim(id),
        };
        let mut candidates: Vec<Candidate> = workloads.iter().map(candidate).collect();
        candidates.sort_by_key(|it| (Reverse(it.rank()), &self.object(it.workload).address));
        candidates
    }

    pub fn aim(&self, workload: Id, object: &Object, subresource: &str) -> Option<Aim> {
        self.grants_of(workload).into_iter().filter_map(|grant| self.access.updates(grant, object, subresource)).max()
    }

    /// Whether the finalizer sits on a built-in kind, or on another product's.
    ///
    /// Where the domains differ, the status decides: a kind's own controller writes it, and a guest has no cause to.
    pub fn is_guest(&self, id: Id, finalizer: &Finalizer) -> bool {
        let object = self.object(id);
        if object.kind().is_builtin() {
            return true;
        }
        let (theirs, group) = (domain(&finalizer.name), &*object.kind().group);
        let (ours, kinds) = (telling_labels(theirs), telling_labels(group));
        if !ours.is_empty() && (ours.ends_with(&kinds) || kinds.ends_with(&ours)) {
            return false;
        }
        let same_maker = !theirs.contains('.') || api_domain(theirs) == api_domain(group);
        let enough = if same_maker { Aim::Wildcard } else { Aim::Group };
        !self.attribution(id, finalizer).counted().iter().any(|&it| self.aim(it, object, "/status") >= Some(enough))
    }

    /// The finalizer and its likely controller, for a person.
    pub fn describe_finalizer(&self, id: Id, finalizer: &Finalizer) -> String {
        let attribution = self.attribution(id, finalizer);
        let (name, likely) = (&finalizer.name, attribution.counted());
        match (attribution.controller(), likely.as_slice()) {
            (Some(controller), _) => format!("{name}, by {}", self.object(controller).address),
            (None, []) => format!("{name}, whose controller was not found"),
            (None, [only]) => format!("{name}, probably by {}", self.object(*only).address),
            (None, family) => format!("{name}, by {}", self.one_of(family)),
        }
    }
}
