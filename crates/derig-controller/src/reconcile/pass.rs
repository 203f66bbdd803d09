//! One pass of the reconcilers over the cache, and the few jobs that several of them offer.

use std::rc::Rc;
use std::time::Duration;

use derig_cluster::api::{Request, path};
use derig_cluster::enforce::hold;
use derig_model::objects::Object;
use derig_model::rules::DependencyRule;
use derig_model::rules::HISTORY;
use derig_model::rules::coverage::{Coverage, Mismatch};
use serde_json::{Value, json};

use super::RECHECK;
use super::cache::Cache;
use super::context::Context;
use super::events::{Event, record};
use super::jobs::{Done, Jobs, Key, Outcome};
use crate::names::{DRAIN, RULE_FINALIZER};
use crate::rules::permissions::{self, Permissions};
use crate::rules::status::{Status, Unready};
use crate::runtime::digest;

/// Events expire after an hour, so one that is still true is recorded again after this time.
const EVENT_REPEAT: Duration = Duration::from_secs(1800);
/// The least time between two Events on one object for one reason.
const EVENT_SPACING: Duration = Duration::from_secs(5);

/// What every reconciler is given: it reads the cache, and offers a job for each request.
pub struct Pass<'a> {
    pub context: &'a Rc<Context>,
    pub cache: &'a Cache,
    pub jobs: &'a mut Jobs,
}

impl Pass<'_> {
    /// Whether the controller has the permissions for a task, in `namespace` or else across the
    /// cluster. `task` names the check, as a rule's UID does.
    pub fn check_permissions(
        &mut self,
        task: &str,
        wanted: Permissions,
        namespace: Option<String>,
    ) -> Result<(), Unready> {
        let context = self.context.clone();
        let input = digest((&wanted, &namespace));
        let job = || async move {
            permissions::check(&context.api, context.kinds(), &wanted, namespace.as_deref())
                .await?;
            Ok(Done::For(RECHECK))
        };
        self.jobs
            .offer(Key::Permissions(task.to_owned()), input, job)
            .or("Forbidden")
    }

    /// Writes the rule's status, if it differs and the rule is still as it was seen.
    pub fn set_status(&mut self, rule: &Object, status: Status) {
        if status.is_stored_as(Status::of(rule)) {
            return;
        }
        self.jobs.offer(
            Key::Status(rule.uid.clone()),
            &rule.resource_version,
            || {
                let context = self.context.clone();
                let rule = rule.clone();
                async move { write_status(&context, &rule, &status).await }
            },
        );
    }

    /// Why the rule protects none of the objects that the cache keeps whole.
    pub fn mismatch(&self, rule: &DependencyRule) -> Mismatch {
        let users = rule.user_kind().into_iter();
        let coverage = Coverage {
            rule,
            of_user_kind: users.flat_map(|kind| self.cache.of(kind)).collect(),
            of_needed_kind: self.cache.of(&rule.needs.kind).collect(),
        };
        coverage.mismatch(self.context.kinds())
    }

    /// Whether drains are on and permitted. Without the rights to finish a drain, denying the
    /// namespace controller would hang the namespace.
    pub fn may_drain(&mut self) -> bool {
        self.context.settings.drain_namespaces
            && !matches!(
                self.check_permissions(DRAIN, permissions::to_drain(), None),
                Err(Unready::Because(..))
            )
    }

    /// Adds or removes the finalizer that keeps a rule until its marks are gone.
    pub fn set_rule_finalizer(&mut self, rule: &Object, present: bool) -> Result<(), Unready> {
        if rule.has_finalizer(RULE_FINALIZER) == present || (present && rule.terminating()) {
            return Ok(());
        }
        let context = self.context.clone();
        let object = rule.clone();
        let job = || async move {
            context
                .set_finalizer(&object, RULE_FINALIZER, present)
                .await?;
            Ok(Done::Again)
        };
        self.jobs
            .offer(Key::Finalizer(rule.uid.clone()), present, job)
            .or("MarkFailed")
    }

    /// Records an Event that every pass offers again: once when it is new, and then from time to
    /// time.
    pub fn announce(&mut self, event: Event) {
        let context = self.context.clone();
        let key = Key::Event(event.object.uid.clone(), event.reason);
        self.jobs.offer(key, event.message.clone(), || async move {
            record(&context, &event)
                .await
                .map_err(|error| format!("an Event cannot be recorded: {error}"))?;
            tokio::time::sleep(EVENT_SPACING).await;
            Ok(Done::For(EVENT_REPEAT))
        });
    }
}

async fn write_status(context: &Context, rule: &Object, status: &Status) -> Outcome {
    let api = &context.api;
    let kind = context.kind(rule.kind())?;
    let unwritten = |problem: String| {
        format!(
            "the status of {} cannot be written: {problem}",
            rule.address
        )
    };
    let patch = json!({"metadata": {"resourceVersion": rule.resource_version}, "status": status});
    let request = Request::merge_patch(path(kind, None, Some(rule.name())) + "/status", patch);
    match (
        api.send::<Value>(request.query("fieldManager", "derig"))
            .await,
        &status.history,
    ) {
        (Err(error), _) if !matches!(error.code(), Some(404 | 409)) => {
            return Err(unwritten(error.to_string()));
        }
        // The CRD of version 0.1 prunes `status.history`, and `helm upgrade` updates no CRD.
        (Ok(written), Some(history)) if written["status"]["history"].is_null() => {
            let annotated =
                hold::annotate(api, kind, rule, HISTORY, &json!(history).to_string()).await;
            annotated.map_err(|fault| unwritten(fault.to_string()))?;
        }
        _ => {}
    }
    Ok(Done::Again)
}
