//! The causes in admission: a webhook is unreachable, denies the request, puts a finalizer back, or
//! makes an update invalid.

use derig_model::names::Address;
use derig_model::names::builtin::{ADMISSION_POLICY, CRD, MUTATING_WEBHOOKS};
use derig_model::objects::denial::{Denial, Denier, Verdict};
use derig_model::objects::snapshot::{Detail, Id};

use super::apis::{backend, may_fail_to_convert};
use super::case::{Case, Presence};
use super::finding::{Cause, Change, Remedy};
use crate::inspect::admission::Webhook;

/// The request that must get through for a deletion to go on.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    id: Id,
    /// `None` for the DELETE itself.
    finalizer: Option<&'a str>,
}

impl Attempt<'_> {
    fn describe(self) -> String {
        self.finalizer.map_or_else(
            || "deletion".to_owned(),
            |name| format!("removal of the finalizer {name}"),
        )
    }

    fn webhooks<'a>(self, case: &Case<'a>) -> Vec<&'a Webhook<'a>> {
        let operation = if self.finalizer.is_some() {
            "UPDATE"
        } else {
            "DELETE"
        };
        let mut asked: Vec<_> = case
            .cluster
            .admission
            .webhooks
            .iter()
            .filter(|webhook| webhook.sees(case.cluster.snapshot, case.object(self.id), operation))
            .collect();
        asked.sort_by_key(|webhook| (&case.object(webhook.configuration).address, webhook.name));
        asked
    }
}

/// Tries the DELETE of an object that the namespace controller or the garbage collector has yet to
/// delete.
pub fn of_deletion(case: &mut Case, id: Id) {
    let kind = case.object(id).kind();
    if case.cluster.admission.may_see_deletes(kind) || may_fail_to_convert(case, kind) {
        examine(
            case,
            Attempt {
                id,
                finalizer: None,
            },
        );
    }
}

/// Tries the removal of each finalizer, also the control plane's own, which go through admission
/// too.
pub fn of_updates(case: &mut Case, id: Id) {
    for finalizer in case
        .object(id)
        .pending_finalizers()
        .filter(|_| {
            !case
                .inquiry
                .unconverted
                .contains_key(case.object(id).kind())
        })
        .collect::<Vec<_>>()
    {
        let before = case.findings.len();
        examine(
            case,
            Attempt {
                id,
                finalizer: Some(&finalizer.name),
            },
        );
        if case.findings.len() > before {
            break;
        }
    }
}

fn examine(case: &mut Case, attempt: Attempt) {
    let verdict = case.dry_run(attempt.id, attempt.finalizer);
    let denial = if let Some(Verdict::Denied(denial)) = verdict {
        Some(denial)
    } else {
        None
    };
    match (verdict, denial.map(|denial| &denial.by)) {
        (Some(Verdict::Passed), _) => {}
        // Many webhooks add their finalizer to every object that is not terminating, which is no
        // fault.
        (Some(Verdict::Undone), _) if case.object(attempt.id).terminating() => {
            restored(case, attempt)
        }
        (None, _) | (_, Some(Denier::DeadWebhook(_))) => unreachable(case, attempt, denial),
        _ if attempt.finalizer.is_some() && case.object(attempt.id).alive() => {}
        (Some(Verdict::Denied(denial)), _) if denial.is_invalid() => {
            invalid(case, attempt, &denial.message)
        }
        (Some(Verdict::Denied(denial)), _) => denied(case, attempt, denial),
        _ => {}
    }
}

/// A dry run stops at the first dead webhook, so the others are found by their Services.
fn unreachable(case: &mut Case, attempt: Attempt, denial: Option<&Denial>) {
    let object = &case.object(attempt.id).address;
    let unanswered = denial.and_then(Denial::dead_webhook);
    let mut is_blamed = unanswered.is_none();
    for webhook in attempt
        .webhooks(case)
        .into_iter()
        .filter(|webhook| webhook.fails_closed())
    {
        let service = webhook.service();
        let is_unanswered = unanswered == Some(webhook.name);
        if !is_unanswered
            && service
                .as_ref()
                .is_none_or(|service| case.look_up(service, Detail::Metadata) != Presence::Absent)
        {
            continue;
        }
        is_blamed |= is_unanswered;
        let configuration = &case.object(webhook.configuration).address;
        let outside = || {
            (
                "it is called by URL".to_owned(),
                Remedy::run(
                    "Bring it back, or remove its entry",
                    case.on("kubectl", "edit", configuration, &[]),
                ),
                false,
            )
        };
        let (state, mut remedy, is_gone) = if let Some(service) = &service {
            backend(case, service)
        } else {
            outside()
        };
        if is_gone {
            remedy = Remedy::run("Remove that one entry", case.fix(attempt.id, &[]));
        }
        let evidence = format!(
            "Its webhook {} must allow the {}, and does not answer: {state}",
            webhook.name,
            attempt.describe()
        );
        let finding = case.report(
            Cause::WebhookUnreachable,
            object,
            Some(configuration),
            evidence,
            remedy,
        );
        finding.guess = !is_unanswered && webhook.has_conditions();
        finding.change = (is_gone && !finding.guess)
            .then(|| Change::RemoveWebhook(webhook.configuration, webhook.name.to_owned()));
    }
    if let Some(name) = unanswered.filter(|_| !is_blamed) {
        without_configuration(case, attempt, name);
    }
}

/// Reports a webhook that does not answer, and whose configuration was not found.
fn without_configuration(case: &mut Case, attempt: Attempt, name: &str) {
    let object = &case.object(attempt.id).address;
    let evidence = format!(
        "The webhook {name} must allow the {}, and does not answer. Its configuration was not found",
        attempt.describe()
    );
    let remedy = Remedy::run(
        "Find its configuration",
        case.kubectl(&[
            "get",
            "validatingwebhookconfigurations,mutatingwebhookconfigurations",
        ]),
    );
    case.report(Cause::WebhookUnreachable, object, None, evidence, remedy);
}

fn denied(case: &mut Case, attempt: Attempt, denial: &Denial) {
    let object = case.object(attempt.id);
    let culprit: Option<Address> = match &denial.by {
        Denier::Webhook(name) => {
            let asked = attempt
                .webhooks(case)
                .into_iter()
                .find(|webhook| webhook.name == name)
                .map(|webhook| webhook.configuration);
            asked
                .or(case
                    .cluster
                    .admission
                    .configurations_with(name)
                    .first()
                    .copied())
                .map(|id| case.object(id).address.clone())
        }
        _ => denial.policy().map(|name| ADMISSION_POLICY.at(None, name)),
    };
    let advice = "It is somebody's policy: meet its demand, or have its owner change it";
    let remedy = culprit.as_ref().map_or(Remedy::advice(advice), |address| {
        Remedy::run(advice, case.on("kubectl", "get", address, &["-o", "yaml"]))
    });
    let evidence = format!(
        "A dry run of the {}, made as you, is denied: {}",
        attempt.describe(),
        denial.reason()
    );
    case.report(
        Cause::AdmissionDenied,
        &object.address,
        culprit.as_ref(),
        evidence,
        remedy,
    );
}

/// The mutating configurations that see the request. The server does not say which one changed an
/// object.
fn mutators<'a>(case: &Case<'a>, attempt: Attempt) -> Vec<&'a Address> {
    let configurations = attempt
        .webhooks(case)
        .into_iter()
        .map(|webhook| case.object(webhook.configuration));
    let mut addresses: Vec<_> = configurations
        .filter(|configuration| configuration.is(MUTATING_WEBHOOKS))
        .map(|configuration| &configuration.address)
        .collect();
    addresses.dedup();
    addresses
}

fn others(suspects: &[&Address]) -> String {
    let names: Vec<&str> = suspects
        .iter()
        .skip(1)
        .map(|address| address.name.as_str())
        .collect();
    if names.is_empty() {
        String::new()
    } else {
        format!(". It could also be {}", names.join(" or "))
    }
}

fn restored(case: &mut Case, attempt: Attempt) {
    let mut suspects = mutators(case, attempt);
    let labels = crate::inspect::names::distinctive_labels(
        attempt
            .finalizer
            .and_then(|finalizer| finalizer.split('/').next())
            .unwrap_or_default(),
    );
    suspects.sort_by_key(|suspect| {
        std::cmp::Reverse(
            labels
                .iter()
                .filter(|label| suspect.name.replace('-', "").contains(*label))
                .count(),
        )
    });
    let advice = "Have the webhook leave terminating objects alone, or exempt them from it";
    let remedy = suspects.first().map_or(Remedy::advice(advice), |suspect| {
        Remedy::run(advice, case.on("kubectl", "edit", suspect, &[]))
    });
    let evidence = format!(
        "A dry run of the {} is accepted, and the finalizer is still there afterwards{}",
        attempt.describe(),
        others(&suspects)
    );
    case.report(
        Cause::FinalizerRestored,
        &case.object(attempt.id).address,
        suspects.first().copied(),
        evidence,
        remedy,
    )
    .guess = suspects.len() != 1;
}

fn invalid(case: &mut Case, attempt: Attempt, message: &str) {
    let object = case.object(attempt.id);
    let suspects = mutators(case, attempt);
    let crd = case
        .cluster
        .snapshot
        .kinds
        .get(object.kind())
        .and_then(|kind| kind.definition())
        .map(|name| CRD.at(None, &name));
    let (culprit, source, remedy) = match suspects.first() {
        Some(&mutator) => (
            Some(mutator),
            "A mutating webhook changes the object on the way",
            Remedy::run(
                "Repair the webhook, or exempt terminating objects from it",
                case.on("kubectl", "edit", mutator, &[]),
            ),
        ),
        None => (
            crd.as_ref(),
            "The object as stored breaks its kind's rules",
            Remedy::run(
                "Correct that field, or relax the rule",
                case.on("kubectl", "edit", &object.address, &[]),
            ),
        ),
    };
    let evidence = format!(
        "A dry run of the {} fails: {message}. {source}{}",
        attempt.describe(),
        others(&suspects)
    );
    case.report(
        Cause::UpdateInvalid,
        &object.address,
        culprit,
        evidence,
        remedy,
    )
    .guess = suspects.len() > 1;
}
