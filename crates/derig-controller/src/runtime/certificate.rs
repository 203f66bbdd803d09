//! The webhook's certificate.
//!
//! Each replica issues its own short-lived certificate from the shared authority, so a renewal
//! needs no write and no agreement.
//!
//! Deleting the Secret replaces the authority, and no replica may then serve a certificate that
//! the API server does not trust. The leader adds the new authority to the webhook's
//! configuration, each replica changes to it on seeing it there, and the leader then drops the old.

use std::time::{Duration, SystemTime};

use axum_server::tls_rustls::RustlsConfig;
use derig_cluster::api::{Api, Request};
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::authority::{Authority, DAY};
use crate::names::{FINGERPRINT, INSTALL};

const CHECK_EVERY: Duration = Duration::from_secs(5);
/// How long the API servers may take to use a configuration that has been stored.
const PROPAGATION: Duration = Duration::from_secs(1);
/// How long the other replicas have to change to a new authority.
const OVERLAP: Duration = Duration::from_secs(3 * CHECK_EVERY.as_secs());

pub struct Certificate {
    api: Api,
    /// The path of the Secrets in the controller's namespace.
    secrets: String,
    host: String,
    /// The one that has issued the certificate.
    authority: Authority,
    /// When that was first seen to be trusted.
    trusted_at: Option<Instant>,
    issued: SystemTime,
    pub tls: RustlsConfig,
    /// What the API server must trust.
    pub bundle: watch::Sender<String>,
    /// False while a new replica has only an authority that the API server has yet to trust.
    pub is_ready: watch::Sender<bool>,
}

impl Certificate {
    pub async fn obtain(api: &Api, namespace: &str, host: &str) -> Result<Self, String> {
        let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
        let issued = SystemTime::now();
        let problem = |problem| {
            format!("cannot get a certificate from the Secret {namespace}/{INSTALL}: {problem}")
        };
        let authority = Authority::read_or_create(api, &secrets)
            .await
            .map_err(problem)?;
        let mut certificate = Self {
            api: api.clone(),
            secrets,
            host: host.to_owned(),
            trusted_at: None,
            issued,
            tls: RustlsConfig::from_config(authority.serving(host, issued).map_err(problem)?),
            bundle: watch::Sender::new(authority.certificate.clone()),
            is_ready: watch::Sender::new(true),
            authority,
        };
        certificate.check().await;
        Ok(certificate)
    }

    /// Never ends.
    pub async fn keep_fresh(mut self) {
        loop {
            sleep(CHECK_EVERY).await;
            self.check().await;
        }
    }

    async fn check(&mut self) {
        let followed = self.follow_secret().await;
        if let Err(problem) = followed.and(self.renew()) {
            tracing::warn!(problem, "the certificate cannot be kept up to date");
        }
    }

    async fn follow_secret(&mut self) -> Result<(), String> {
        let stored = Authority::read_or_create(&self.api, &self.secrets).await?;
        let registered = registered_bundle(&self.api).await?;
        let mut bundle = stored.certificate.clone();
        // With no webhook registered, nothing calls a replica.
        let is_trusted =
            (registered.as_ref()).is_none_or(|registered| registered.contains(&bundle));

        let mut is_in_use = stored == self.authority;
        if !is_in_use {
            // Issued first, so that a damaged Secret changes nothing.
            let now = SystemTime::now();
            let successor = stored.serving(&self.host, now)?;
            if is_trusted {
                sleep(PROPAGATION).await;
                self.tls.reload_from_config(successor);
                (self.authority, self.issued, self.trusted_at) = (stored, now, None);
                is_in_use = true;
                tracing::info!("changed to a new authority");
            }
        }
        if is_trusted {
            self.trusted_at.get_or_insert_with(Instant::now);
        }
        self.is_ready.send_replace(self.trusted_at.is_some());

        // The old authority is taken from the configuration, since a new leader may never have had it.
        let is_settled = is_in_use && self.trusted_at.is_some_and(|at| at.elapsed() >= OVERLAP);
        match registered.filter(|_| !is_settled) {
            Some(registered) if is_trusted => bundle = registered,
            Some(registered) => bundle.push_str(&registered),
            None => {}
        }
        if *self.bundle.borrow() != bundle {
            self.bundle.send_replace(bundle);
        }
        Ok(())
    }

    fn renew(&mut self) -> Result<(), String> {
        let now = SystemTime::now();
        if is_due(self.issued, now) {
            self.tls
                .reload_from_config(self.authority.serving(&self.host, now)?);
            self.issued = now;
            tracing::info!("renewed the certificate");
        }
        Ok(())
    }
}

/// After a day, or when the clock has been put back.
fn is_due(issued: SystemTime, now: SystemTime) -> bool {
    !now.duration_since(issued).is_ok_and(|age| age < DAY)
}

/// The authorities in the webhook's configuration. One without derig's fingerprint is somebody else's.
async fn registered_bundle(api: &Api) -> Result<Option<String>, String> {
    let path =
        format!("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{INSTALL}");
    let found: ValidatingWebhookConfiguration =
        match api.send_with_retries(Request::get(path)).await {
            Err(error) if error.is_not_found() => return Ok(None),
            answer => answer.map_err(|error| error.to_string())?,
        };
    let is_own = (found.metadata.annotations).is_some_and(|all| all.contains_key(FINGERPRINT));
    let first = found
        .webhooks
        .into_iter()
        .flatten()
        .next()
        .filter(|_| is_own);
    Ok(first.and_then(|webhook| String::from_utf8(webhook.client_config.ca_bundle?.0).ok()))
}

#[cfg(test)]
mod tests {
    use super::super::authority::LIFETIME;
    use super::*;

    #[test]
    fn a_certificate_is_renewed_long_before_it_expires() {
        let issued = SystemTime::now();
        assert!(!is_due(issued, issued + DAY / 2));
        assert!(is_due(issued, issued + LIFETIME / 2) && is_due(issued, issued - DAY));
    }
}
