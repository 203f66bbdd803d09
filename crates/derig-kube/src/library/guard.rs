//! Refusing the deletion of an object that is in use.

use derig_core::snapshot::Detail;
use derig_core::uses::{has_finished, some_of};
use kube::Client;
use kube::api::ApiResource;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{Error, Item, api, item};
use crate::guard::READING_TIME;
use crate::live;

/// What a validating webhook should answer to a DELETE. There will be no third case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the webhook has to give this answer"]
pub enum Verdict {
    /// Nothing uses the object.
    Allow,
    /// The message for `AdmissionResponse::deny`, which names the users.
    Deny(String),
}

/// Denies the deletion of `needed`, the request's `oldObject`, while `uses` is true of any object of the kind `users`.
///
/// It searches `namespace`, or with `None` the whole cluster. `K` is the users' type, or `DynamicObject`.
///
/// # Guarantees
///
/// - The users are read live, so one that was made or deleted a moment ago counts. It answers within five seconds.
/// - A terminating user counts, unless it only waits for its children. An object never counts as its own user.
/// - An object that is terminating already is allowed: a denial would only stop a sweep.
///
/// # Caveats
///
/// - An error means that the users are unknown. Deny then, unless you mean to fail open.
/// - A user that is created after the read is missed, and deleting the CRD passes no webhook for its instances.
/// - Objects that use each other deny each other. A denial also ends a namespace's sweep of that kind, so a user of
///   the same kind has to be deleted by you.
/// - Of a Secret, `uses` sees only the metadata.
///
/// It needs `list` on the users, and `get` on the needed kind.
///
/// ```no_run
/// use derig_kube::{Error, Verdict, deny_if_used};
/// use k8s_openapi::api::core::v1::{Pod, ServiceAccount};
/// use kube::api::ApiResource;
///
/// async fn judge(client: &kube::Client, old: &ServiceAccount) -> Result<Verdict, Error> {
///     let uses = |pod: &Pod| pod.spec.as_ref().is_some_and(|it| it.service_account_name == old.metadata.name);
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
    let (api, needed, kind) = (api(client), needed.into(), item::kind(users, namespace.is_some()));
    let unlisted = |problem: String| Error::Request(format!("{} cannot be listed: {problem}", kind.id));
    let reading = async {
        let Some(needed) = needed.read(&api).await?.filter(|it| it.alive()) else { return Ok(None) };
        let listed = live::list(&api, &kind, namespace, Detail::Full).await;
        Ok(Some((needed, listed.map_err(|error| unlisted(error.to_string()))?)))
    };
    let reading = timeout(READING_TIME, reading).await.map_err(|_| unlisted("the server is too slow".to_owned()))?;
    let Some((needed, candidates)) = reading? else { return Ok(Verdict::Allow) };
    let mut found = Vec::new();
    for candidate in candidates.iter().filter(|it| it.uid != needed.uid && !has_finished(it)) {
        // serde's own message may quote a value.
        let unfit = |_| Error::Invalid(format!("{} does not fit the type given", candidate.address));
        found.extend(uses(&serde_json::from_value(candidate.document()).map_err(unfit)?).then_some(candidate));
    }
    Ok(if found.is_empty() {
        Verdict::Allow
    } else {
        Verdict::Deny(format!("{} is in use by {}", needed.address, some_of(found)))
    })
}
