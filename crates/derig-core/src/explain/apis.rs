//! `api-unavailable` and `conversion-unreachable`: kinds that cannot be read at all.

use std::collections::{BTreeMap, HashSet};

use derig_model::names::builtin::{API_SERVICE, CRD, NAMESPACE, is_controller_finalizer};
use derig_model::names::{Address, GroupKind};
use derig_model::objects::snapshot::{Detail, Failure, Id, Read, Snapshot};
use derig_model::objects::strings;

use super::case::{Case, Presence};
use super::finding::{Cause, Change, Remedy};
use super::in_use::awaits_children;
use crate::inspect::admission::called_services;

/// A list with no limit, as the namespace controller makes of every kind before a Namespace may go.
///
/// Since 1.31, given a recent etcd, only the API server's cache answers one. A single object that
/// cannot be converted, in any namespace, keeps that cache from being filled.
#[derive(Debug)]
pub struct UnpagedList {
    pub kind: GroupKind,
    pub version: String,
    pub namespace: String,
}

/// The one served version in which all of a kind's objects are stored.
pub fn stored_version<'a>(snapshot: &'a Snapshot, kind: &GroupKind) -> Option<&'a str> {
    let versions: Vec<&str> =
        strings(snapshot[snapshot.crd_of(kind)?].field("/status/storedVersions")).collect();
    let [version] = versions[..] else { return None };
    snapshot
        .kinds
        .get(kind)?
        .versions
        .iter()
        .any(|served| served == version)
        .then_some(version)
}

/// Whether the kind has a conversion webhook that no request has yet found dead.
pub fn may_fail_to_convert(case: &Case, kind: &GroupKind) -> bool {
    let snapshot = case.cluster.snapshot;
    let crd = snapshot.crd_of(kind).map(|id| &snapshot[id]);
    crd.is_some_and(|crd| crd.text("/spec/conversion/strategy") == Some("Webhook"))
        && !case.inquiry.unconverted.contains_key(kind)
}

/// The APIServices that do not answer, each with how that is known.
fn unavailable(case: &mut Case) -> BTreeMap<Address, String> {
    let snapshot = case.cluster.snapshot;
    let is_listed = case.ensure_read(Read::list(&API_SERVICE.id(), None, Detail::Full));
    let mut found = BTreeMap::new();
    for api in &snapshot.kinds.stale {
        found.insert(
            API_SERVICE.at(None, &format!("{}.{}", api.version, api.group)),
            "It fails discovery".to_owned(),
        );
    }
    for (read, outcome) in snapshot
        .reads()
        .filter(|(read, _)| snapshot.is_aggregated(&read.kind))
    {
        if let (Err(Failure::Broken(error)), Some(kind)) = (outcome, snapshot.kinds.get(&read.kind))
        {
            found.insert(
                API_SERVICE.at(None, &format!("{}.{}", kind.versions[0], kind.id.group)),
                format!("Its {} cannot be read ({error})", kind.plural),
            );
        }
    }
    // Discovery still lists an API for a moment after its APIService is deleted.
    found.retain(|address, _| !is_listed || snapshot.at(address).is_some());
    for api in snapshot
        .of_kinds(&[API_SERVICE])
        .map(|id| &snapshot[id])
        .filter(|api| !api.gone)
    {
        if let Some(condition) = api
            .condition("Available")
            .filter(|condition| condition["status"] == "False")
        {
            found.insert(
                api.address.clone(),
                format!(
                    "It is not Available ({})",
                    condition["reason"].as_str().unwrap_or_default()
                ),
            );
        }
    }
    found
}

/// The state of a Service's backend as a sentence, its remedy, and whether the Service is known to
/// be gone.
pub fn backend(case: &mut Case, service: &Address) -> (String, Remedy, bool) {
    let id = match case.look_up(service, Detail::Full) {
        Presence::Absent => {
            return (
                format!("{service} no longer exists"),
                Remedy::default(),
                true,
            );
        }
        Presence::Unknown => {
            return (
                format!("{service} could not be seen"),
                Remedy::run(
                    "Check its backend",
                    case.on("kubectl", "describe", service, &[]),
                ),
                false,
            );
        }
        Presence::Here(id) => id,
    };
    for kind in derig_model::names::builtin::LONG_RUNNING {
        case.ensure_read(Read::list(
            &kind.id(),
            service.namespace.as_deref(),
            Detail::Full,
        ));
    }
    let backends = case
        .cluster
        .sorted(case.cluster.services.backends_of(id).iter().copied());
    let (state, remedy) = match backends.first() {
        None => (
            "no workload was found behind it".to_owned(),
            Remedy::run(
                "Bring its backend back",
                case.on("kubectl", "describe", service, &[]),
            ),
        ),
        Some(&workload) => match super::controllers::outage(case, workload) {
            Some((state, remedy)) => {
                let also = super::backlog::side_effects(case, workload);
                (
                    format!("{} {state}{also}", case.object(workload).address),
                    remedy,
                )
            }
            None => {
                let address = &case.object(workload).address;
                (
                    format!("{address} runs, so its certificate or the network may be at fault"),
                    Remedy::run("Read its log", case.on("kubectl", "logs", address, &[])),
                )
            }
        },
    };
    (format!("{service} exists, and {state}"), remedy, false)
}

fn report_api(
    case: &mut Case,
    object: &Address,
    subject: Option<Id>,
    api: &Address,
    symptom: &str,
) {
    let id = case.cluster.snapshot.at(api);
    let service = id.and_then(|id| called_services(case.object(id)).pop());
    let unknown = (
        "its backend could not be seen".to_owned(),
        Remedy::run(
            "Have its owner repair it",
            case.on("kubectl", "describe", api, &[]),
        ),
        false,
    );
    let (state, mut remedy, is_gone) = service.map_or(unknown, |service| backend(case, &service));
    if is_gone {
        remedy = Remedy::run(
            "Delete the APIService",
            subject.map_or_else(
                || case.on("kubectl", "delete", api, &[]),
                |id| case.fix(id, &[]),
            ),
        );
    }
    let evidence =
        format!("{symptom}: {state}. No Namespace finishes terminating while any API is down");
    let change = id
        .filter(|&id| is_gone && subject.is_some() && case.object(id).alive())
        .map(Change::Delete);
    case.report(Cause::ApiUnavailable, object, Some(api), evidence, remedy)
        .change = change;
}

/// `subject` is held up by the kind. It may be of that kind, or hold objects of it, or wait for the
/// garbage collector.
fn report_conversion(case: &mut Case, object: &Address, subject: Option<Id>, kind: &GroupKind) {
    let snapshot = case.cluster.snapshot;
    let Some(crd) = snapshot
        .kinds
        .get(kind)
        .and_then(|served| served.definition())
        .map(|name| CRD.at(None, &name))
    else {
        return;
    };
    let service = match case.look_up(&crd, Detail::Full) {
        Presence::Here(id) => called_services(case.object(id)).pop(),
        _ => None,
    };
    let state = service.map_or_else(
        || case.inquiry.unconverted[kind].error.clone(),
        |service| backend(case, &service).0,
    );
    let own = subject.filter(|&id| case.object(id).kind() == kind);
    let limit = conversion_limit(case, kind, own);
    let change = own
        .filter(|&id| limit.is_empty() && case.object(id).alive() && case.context.scope.deletes(id))
        .map(Change::Delete);
    let remedy = match own {
        Some(id) if change.is_some() => Remedy::run(
            "Delete them at the version in which they are stored",
            case.fix(id, &[]),
        ),
        _ => Remedy::run(
            "Bring the conversion webhook back",
            case.on(
                "kubectl",
                "get",
                &crd,
                &[
                    "-o",
                    "jsonpath={.spec.conversion.webhook.clientConfig.service}",
                ],
            ),
        ),
    };
    let evidence = format!(
        "{kind} cannot be read, since its conversion webhook does not answer: {state}. {limit}"
    );
    case.report(
        Cause::ConversionUnreachable,
        object,
        Some(&crd),
        evidence.trim_end_matches(['.', ' ']).to_owned(),
        remedy,
    )
    .change = change;
}

/// Why the objects cannot be deleted without the conversion webhook. Empty if they can.
fn conversion_limit(case: &Case, kind: &GroupKind, own: Option<Id>) -> &'static str {
    let has_controller_finalizer = own.is_some_and(|id| {
        case.object(id)
            .pending_finalizers()
            .any(|finalizer| is_controller_finalizer(&finalizer.name))
    });
    match stored_version(case.cluster.snapshot, kind) {
        None => {
            "Its objects may be stored in more than one version, so none of them can be deleted safely without it"
        }
        Some(_) if has_controller_finalizer => {
            "Its controller cannot remove a finalizer from an object that it cannot read"
        }
        Some(_) if own.is_some() => "",
        Some(_) if case.inquiry.lacks_cache.get(kind) == Some(&true) => {
            "That stalls the garbage collector, and every Namespace, since the API server cannot fill its cache while any such object exists"
        }
        Some(_) => "That stalls the garbage collector, and any Namespace that holds such an object",
    }
}

/// Whether a terminating Namespace with no object of this kind still waits for it.
fn awaits_cache(case: &mut Case, namespace: &str, kind: &GroupKind) -> bool {
    let snapshot = case.cluster.snapshot;
    let mut contents = snapshot.of_kind_in(kind, namespace).iter();
    if snapshot.offline || contents.any(|&id| !snapshot[id].gone) {
        return false;
    }
    let lacks_cache = case.inquiry.lacks_cache.get(kind).copied();
    if lacks_cache.is_none() {
        let list = UnpagedList {
            kind: kind.clone(),
            version: case.inquiry.unconverted[kind].version.clone(),
            namespace: namespace.to_owned(),
        };
        case.unsent_lists.insert(kind.clone(), list);
    }
    lacks_cache == Some(true)
}

pub fn of_subject(case: &mut Case, id: Id, is_collected: bool) {
    let snapshot = case.cluster.snapshot;
    let object = case.object(id);
    let inquiry = case.inquiry;
    if object.is(NAMESPACE) && object.terminating() {
        for (api, symptom) in unavailable(case) {
            report_api(case, &object.address, Some(id), &api, &symptom);
        }
    }
    for kind in inquiry.unconverted.keys() {
        let may_contain_it = object.is(NAMESPACE)
            && (snapshot.kinds.get(kind)).is_some_and(|served| served.namespaced);
        // Where its objects can be read, they have findings of their own.
        let hides_contents = (may_contain_it && !snapshot.sees(kind, Some(object.name())))
            || (snapshot.defined_by(id) == Some(kind) && !snapshot.sees(kind, None));
        let needs_collector = (is_collected && object.alive())
            || awaits_children(object)
            || (object.terminating() && object.has_finalizer("orphan"));
        if object.kind() == kind
            || hides_contents
            || needs_collector
            || (may_contain_it && object.terminating() && awaits_cache(case, object.name(), kind))
        {
            report_conversion(case, &object.address, Some(id), kind);
        }
    }
}

/// Broken APIs that hide a named object, and with `every_api` those that hold nothing up yet.
pub fn of_the_cluster(case: &mut Case) {
    let snapshot = case.cluster.snapshot;
    let inquiry = case.inquiry;
    for address in case
        .cluster
        .request
        .named
        .iter()
        .map(|named| &named.address)
        .filter(|address| snapshot.at(address).is_none())
    {
        if inquiry.unconverted.contains_key(&address.kind)
            && snapshot.failure_to_find(address).is_some()
        {
            report_conversion(case, address, None, &address.kind);
        } else if snapshot.failure_to_find(address).is_some()
            || snapshot.kinds.get(&address.kind).is_none()
        {
            let serves = |api: &Address| {
                api.name
                    .split_once('.')
                    .is_some_and(|(_, group)| *group == *address.kind.group)
            };
            for (api, symptom) in unavailable(case).into_iter().filter(|(api, _)| serves(api)) {
                report_api(case, address, None, &api, &symptom);
            }
        }
    }
    if !inquiry.options.every_api {
        return;
    }
    let blamed: HashSet<_> = case
        .findings
        .iter()
        .filter_map(|finding| finding.culprit.clone())
        .collect();
    for (api, symptom) in unavailable(case)
        .into_iter()
        .filter(|(api, _)| !blamed.contains(&snapshot.reference(api)))
    {
        report_api(case, &api, None, &api, &symptom);
    }
    for kind in inquiry.unconverted.keys() {
        let crd = snapshot
            .kinds
            .get(kind)
            .and_then(|served| served.definition())
            .map(|name| CRD.at(None, &name));
        if let Some(crd) = crd.filter(|crd| !blamed.contains(&snapshot.reference(crd))) {
            report_conversion(case, &crd, None, kind);
        }
    }
}
