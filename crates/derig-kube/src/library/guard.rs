//! Refusing the deletion of an object that is in use.

use derig_cluster::enforce::guard::{DeletionCheck, READING_TIME};
use derig_cluster::enforce::reading::Reader;
use derig_model::names::kinds::Kinds;
use derig_model::rules::DependencyRule;
use derig_model::rules::uses::{InForce, some_of};
use kube::Client;
use kube::api::ApiResource;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::{Error, Item, api, item};

/// What a validating webhook should answer to a DELETE. There will be no third case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the webhook has to give this answer"]
pub enum Verdict {
    /// Nothing uses the object.
    Allow,
    /// The message for `AdmissionResponse::deny`, which names the dependents.
    Deny(String),
}

/// Denies the deletion of `needed`, the request's `oldObject`, while `uses` is true of any object of the kind `users`.
///
/// It searches `namespace`, or with `None` the whole cluster. `K` is the dependents' type, or `DynamicObject`.
///
/// # Guarantees
///
/// - The dependents are read live, so one that was made or deleted a moment ago counts. It answers within five seconds.
/// - A terminating dependent counts, unless it only waits for its children. An object never counts as its own dependent.
/// - An object that is terminating already is allowed: a denial would only stop the namespace controller.
///
/// # Caveats
///
/// - An error means that the dependents are unknown. Deny then, unless you mean to fail open.
/// - A dependent that is created after the read is missed, and deleting the CRD passes no webhook for its instances.
/// - Objects that use each other deny each other. A denial also stops the namespace controller at that kind, so a dependent of
///   the same kind has to be deleted by you.
/// - Of a Secret, `uses` sees only the metadata.
///
/// It needs `list` on the dependents, and `get` on the needed kind.
///
/// ```no_run
/// use derig_kube::{Error, Verdict, deny_if_used};
/// use k8s_openapi::api::core::v1::{Pod, ServiceAccount};
/// use kube::api::ApiResource;
///
/// async fn judge(client: &kube::Client, old: &ServiceAccount) -> Result<Verdict, Error> {
///     let uses = |pod: &Pod| pod.spec.as_ref().is_some_and(|spec| spec.service_account_name == old.metadata.name);
///     deny_if_used(client, old, &ApiResource::erase::<Pod>(&()), old.metadata.namespace.as_deref(), uses).await
/// }
/// ```
pub async fn deny_if_used<K: DeserializeOwned>(
    client: &Client,
    needed: impl Into<Item>,
    users: &ApiResource,
    namespace: Option<&str>,
    uses: impl Fn(&K) -> bool,
) -> Result<Verdict, Error> {
    let api = api(client);
    let needed = needed.into();
    let user_kind = item::kind(users, namespace.is_some());
    let too_slow = |_| {
        Error::Request(format!(
            "{} cannot be listed: the server is too slow",
            user_kind.id
        ))
    };
    let deadline = Instant::now() + READING_TIME;
    let Some(object) = timeout_at(deadline, needed.read(&api))
        .await
        .map_err(too_slow)??
    else {
        return Ok(Verdict::Allow);
    };

    let rule = DependencyRule::denying_for_any(&user_kind.id, namespace, &object.address);
    let mut in_force = InForce {
        rules: vec![rule],
        reads_whole_dependents: true,
        ..InForce::default()
    };
    // A kind that is not served must be an error, and not an empty list.
    in_force.served_kinds.add(&user_kind.id);
    let kinds = Kinds::new([needed.kind(), user_kind.clone()], Vec::new());
    let reader = Reader {
        api: &api,
        kinds: &kinds,
        in_force: &in_force,
        index: None,
        exempt: None,
        limit: READING_TIME,
    };
    let check = timeout_at(deadline, DeletionCheck::read(reader, &object))
        .await
        .map_err(too_slow)?;
    if let Some((kind, problem)) = check.reading.first_unread() {
        return Err(Error::request(
            format!("{kind} cannot be listed: {problem}"),
            problem.cause().cloned(),
        ));
    }

    let mut found = Vec::new();
    for candidate in check
        .denying_uses()
        .into_iter()
        .filter_map(|found| found.user)
    {
        // serde's own message may quote a value.
        let unfit =
            |_| Error::Invalid(format!("{} does not fit the type given", candidate.address));
        found.extend(
            uses(&serde_json::from_value(candidate.document()).map_err(unfit)?)
                .then_some(candidate),
        );
    }
    Ok(if found.is_empty() {
        Verdict::Allow
    } else {
        Verdict::Deny(format!(
            "{} is in use by {}",
            object.address,
            some_of(found)
        ))
    })
}
