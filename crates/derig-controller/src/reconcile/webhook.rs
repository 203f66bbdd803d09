//! Keeping the webhook's configuration as the rules call for it.

use derig_cluster::api::{Request, path};
use derig_cluster::enforce::{live, teardown};
use derig_model::names::builtin::{CRD, DEPENDENCY_RULE, NAMESPACE, VALIDATING_WEBHOOKS};
use derig_model::objects::Object;
use derig_model::objects::snapshot::Detail;
use derig_model::rules::{DependencyRule, OnDelete};
use serde_json::{Value, json};

use super::jobs::{Done, Key, Outcome};
use super::rule::Rule;
use super::{Context, Pass, RECHECK};
use crate::install::crds::definition_name;
use crate::names::{FINGERPRINT, INSTALL};
use crate::rules::enforcement::named_kinds;
use crate::rules::status::Unready;
use crate::runtime::Settings;
use crate::webhook::registration::{Registration, prove};

/// Succeeds once the API server has been seen to use the wanted configuration.
pub fn reconcile(pass: &mut Pass, rules: &[Rule], bundle: &str) -> Result<(), Unready> {
    let context = pass.context.clone();
    // A rule for a product that is not installed has nothing to deny, and must not slow every deletion.
    let may_deny = |rule: &Rule, enforced: &DependencyRule| {
        let is_gone = |kind| rule.is_gone(kind, &context);
        enforced.on_delete == OnDelete::Deny && !named_kinds(enforced).any(is_gone)
    };
    let denying: Vec<_> = rules
        .iter()
        .filter_map(|rule| rule.enforced().filter(|enforced| may_deny(rule, enforced)))
        .collect();
    let namespace_object = pass.cache.at(&NAMESPACE.at(None, context.own_namespace()));
    let settings = Settings {
        drain_namespaces: pass.may_drain(),
        ..context.settings.clone()
    };
    let wanted = Registration::of(
        &denying,
        context.kinds(),
        &settings,
        bundle,
        namespace_object,
    );
    // An uninstall has begun, and must not find the webhook put back.
    let wanted = wanted.filter(|_| {
        pass.cache
            .at(&CRD.at(None, &definition_name(DEPENDENCY_RULE)))
            .is_some_and(Object::alive)
    });

    let feed = pass.cache.feed_at(&VALIDATING_WEBHOOKS.at(None, INSTALL));
    let seen = feed.and_then(|feed| feed.objects().next()).cloned();
    let probed_rule = denying.first().map(|rule| rule.name.clone());
    let input = (
        wanted.as_ref().map(|wanted| wanted.fingerprint.clone()),
        seen.as_ref().map(|seen| seen.resource_version.clone()),
    );
    let job = || async move {
        match wanted {
            Some(wanted) => register(&context, wanted, seen, probed_rule).await,
            None => unregister(&context).await,
        }
    };
    pass.jobs
        .offer(Key::Webhook, input, job)
        .or("WebhookNotInForce")
}

async fn register(
    context: &Context,
    wanted: Registration,
    seen: Option<Object>,
    probed_rule: Option<String>,
) -> Outcome {
    let own = path(
        context.kind(&VALIDATING_WEBHOOKS.id())?,
        None,
        Some(INSTALL),
    );
    let written = context
        .api
        .send::<Value>(Request::apply(own, json!(wanted.configuration)).metadata_only())
        .await;
    let written = written.map_err(|error| format!("the webhook cannot be registered: {error}"))?;
    if let Some(rule) = probed_rule {
        prove(
            &context.api,
            context.kind(&DEPENDENCY_RULE.id())?,
            &rule,
            &wanted.fingerprint,
        )
        .await?;
    }
    let was_tampered_with = seen.is_some_and(|seen| {
        seen.annotations.get(FINGERPRINT) == Some(&wanted.fingerprint)
            && written["metadata"]["resourceVersion"] != seen.resource_version
    });
    Ok(if was_tampered_with {
        Done::Contested
    } else {
        Done::For(RECHECK)
    })
}

/// Deletes the configuration. One of the same name without derig's fingerprint is somebody else's.
pub async fn unregister(context: &Context) -> Outcome {
    let api = &context.api;
    let address = VALIDATING_WEBHOOKS.at(None, INSTALL);
    let found = live::get(
        api,
        context.kind(&address.kind)?,
        &address,
        Detail::Metadata,
    )
    .await;
    let found = found.map_err(|error| format!("the webhook cannot be removed: {error}"))?;
    let own = found.filter(|found| found.annotations.contains_key(FINGERPRINT));
    let is_removed = teardown::delete(api, context.kinds(), &Vec::from_iter(&own), false).await?;
    Ok(if is_removed {
        Done::For(RECHECK * 60)
    } else {
        Done::Again
    })
}
