//! The certificate authority that the replicas share through a Secret. It does not expire.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use derig_cluster::api::{Api, Request};
use k8s_openapi::api::core::v1::Secret;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};

use crate::names::{INSTALL, own_metadata};

pub const DAY: Duration = Duration::from_secs(24 * 3600);
/// Of a replica's certificate.
pub const LIFETIME: Duration = Duration::from_secs(30 * DAY.as_secs());

/// Both parts are PEM. It has no `Debug`, because of the key.
#[derive(PartialEq)]
pub struct Authority {
    pub certificate: String,
    key: String,
}

fn authority_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, "derig webhook authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params
}

impl Authority {
    fn generate() -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        Ok(Self {
            certificate: authority_params().self_signed(&key)?.pem(),
            key: key.serialize_pem(),
        })
    }

    async fn read(api: &Api, secrets: &str) -> Result<Option<Self>, String> {
        let secret: Secret = match api
            .send_with_retries(Request::get(format!("{secrets}/{INSTALL}")))
            .await
        {
            Err(error) if error.is_not_found() => return Ok(None),
            answer => answer.map_err(|error| error.to_string())?,
        };
        let text = |key: &str| {
            let bytes = secret
                .data
                .as_ref()
                .and_then(|data| data.get(key))
                .map(|bytes| bytes.0.clone());
            bytes
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .ok_or(format!("it has no {key}; delete it"))
        };
        Ok(Some(Self {
            certificate: text("ca.crt")?,
            key: text("ca.key")?,
        }))
    }

    pub async fn read_or_create(api: &Api, secrets: &str) -> Result<Self, String> {
        if let Some(stored) = Self::read(api, secrets).await? {
            return Ok(stored);
        }
        let new = Self::generate().map_err(|error| error.to_string())?;
        let data = [
            ("ca.crt".to_owned(), new.certificate.clone()),
            ("ca.key".to_owned(), new.key.clone()),
        ];
        let secret = Secret {
            metadata: own_metadata(INSTALL, None),
            string_data: Some(data.into()),
            ..Secret::default()
        };
        match api
            .send::<Value>(Request::post(secrets, json!(secret)).metadata_only())
            .await
        {
            Ok(_) => Ok(new),
            // Another replica was first.
            Err(error) if error.code() == Some(409) => {
                Self::read(api, secrets).await?.ok_or(error.to_string())
            }
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn serving(&self, host: &str, now: SystemTime) -> Result<Arc<ServerConfig>, String> {
        self.issue(host, now)
            .map(Arc::new)
            .map_err(|error| error.to_string())
    }

    fn issue(
        &self,
        host: &str,
        now: SystemTime,
    ) -> Result<ServerConfig, Box<dyn std::error::Error>> {
        let key = KeyPair::generate()?;
        let issuer = Issuer::new(authority_params(), KeyPair::from_pem(&self.key)?);
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, INSTALL);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // The API server's clock may be behind.
        (params.not_before, params.not_after) = ((now - DAY).into(), (now + LIFETIME).into());
        let chain = vec![params.signed_by(&key, &issuer)?.der().clone()];
        #[allow(deprecated, reason = "ring is the workspace's one TLS provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok(builder
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_key_is_an_error_that_does_not_quote_it() {
        let damaged = Authority {
            key: "hunter2".into(),
            ..Authority::generate().unwrap()
        };
        assert!(
            !damaged
                .serving("localhost", SystemTime::now())
                .unwrap_err()
                .contains("hunter2")
        );
    }
}
