//! What the server would not let an uninstall do, found without changing anything.

use derig_model::names::Address;
use derig_model::names::builtin::{ADMISSION_POLICY, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use futures::future::join_all;
use serde::de::IgnoredAny;

use super::Release;
use super::follow::Location;
use super::hook::{BEFORE_CREATION, Existing, Hook, ON_FAILURE, ON_SUCCESS, POST_DELETE};
use super::run::{CONFLICT, DESTRUCTIVE, creation, existing};
use super::storage::{Revision, Status};
use crate::api::{Api, Error, Request};

impl Release {
    /// Each hook or record that is certain to be denied, and why. What cannot be told beforehand is left to the run.
    pub async fn probe(
        &self,
        api: &Api,
        no_hooks: bool,
        keep_history: bool,
    ) -> Vec<(Address, String)> {
        let hooks = self.hooks.iter().filter(|_| !no_hooks).map(|hook| async {
            let why = self.probe_hook(api, hook).await.err()?;
            let why = format!(
                "the {} hook {why}; --no-hooks skips the hooks",
                hook.summary.event
            );
            Some((hook.summary.address.clone(), why))
        });
        let records = self.history.iter().map(|revision| async {
            Some((
                self.storage.address(revision),
                self.probe_record(api, revision, keep_history).await.err()?,
            ))
        });
        let (hooks, records) = tokio::join!(join_all(hooks), join_all(records));
        hooks.into_iter().chain(records).flatten().collect()
    }

    async fn probe_record(
        &self,
        api: &Api,
        revision: &Revision,
        keep_history: bool,
    ) -> Result<(), String> {
        let is_marked = match revision.status {
            Status::Uninstalled => false,
            status => revision == self.latest() || keep_history && status == Status::Deployed,
        };
        let update = async {
            if !is_marked {
                return None;
            }
            let loaded = self.loaded.clone().filter(|_| revision == self.latest());
            let error = self.storage.dry_run_mark(api, revision, loaded).await;
            error.filter(is_denial)
        };
        let deletion = async {
            if keep_history {
                return None;
            }
            let location = self.storage.location(revision);
            denial(api, location.deletion(&revision.uid, true)).await
        };
        match tokio::join!(update, deletion) {
            (Some(error), _) => Err(format!(
                "the release's history cannot be updated: {}",
                error.without_values()
            )),
            (_, Some(error)) => Err(format!("the release's history cannot be deleted: {error}")),
            (None, None) => Ok(()),
        }
    }

    async fn probe_hook(&self, api: &Api, hook: &Hook) -> Result<(), String> {
        let location = hook.location()?;
        let record_uid = &self.latest().uid;
        let is_deleted = [BEFORE_CREATION, ON_SUCCESS, ON_FAILURE]
            .iter()
            .any(|policy| hook.is_deleted(policy));
        let is_watched = is_deleted || hook.runs();
        let verbs = [
            ("get", true),
            ("create", true),
            ("delete", is_deleted),
            ("list", is_watched),
            ("watch", is_watched),
        ];
        let Location { kind, address } = &location;
        let needed = verbs.into_iter().filter(|&(_, is_needed)| is_needed);
        let reviews = needed.map(|(verb, _)| async move {
            let name = (verb != "create").then_some(address.name.as_str());
            let is_allowed = api.may(verb, kind, address.namespace.as_deref(), name);
            (!is_allowed.await).then_some(verb)
        });
        if let Some(verb) = join_all(reviews).await.into_iter().flatten().next() {
            return Err(format!("needs permission to {verb} {}", kind.plural));
        }
        // An object of the release's own may be gone by the time of a post-delete hook.
        let is_later = hook.summary.event == POST_DELETE;
        if let Ok(Some(object)) = existing(api, hook, &location).await
            && !(is_later
                && self
                    .named
                    .iter()
                    .any(|named| named.address == location.address))
        {
            match hook.on_existing(&object, record_uid) {
                Existing::Conflict => return Err(CONFLICT.into()),
                Existing::Replace if hook.would_destroy(&object) => return Err(DESTRUCTIVE.into()),
                Existing::Replace | Existing::Adopt => {}
            }
        }
        let Some(error) = denial(
            api,
            creation(hook, &location, record_uid).query("dryRun", "All"),
        )
        .await
        else {
            return Ok(());
        };
        let message = error.to_string();
        let awaits_earlier_hook = message.contains("not found");
        let guards = [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS, ADMISSION_POLICY];
        let has_own_guard = self
            .named
            .iter()
            .any(|named| named.address.kind.is_any(&guards));
        // A quota also counts the object that the hook replaces.
        if awaits_earlier_hook || message.contains("exceeded quota") || is_later && has_own_guard {
            return Ok(());
        }
        Err(format!("cannot be created: {}", error.without_values()))
    }
}

async fn denial(api: &Api, dry_run: Request) -> Option<Error> {
    let error = api.send_with_retries::<IgnoredAny>(dry_run).await.err()?;
    Some(error).filter(is_denial)
}

fn is_denial(error: &Error) -> bool {
    let message = error.to_string();
    let is_webhooks = message.starts_with("admission webhook ");
    // A webhook with side effects turns down every dry run, which says nothing about the real request.
    (is_webhooks || matches!(error.code(), Some(400 | 403 | 422)))
        && !message.contains("does not support dry run")
}
