//! The certificate authority that every server and user of one cluster trusts.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
    SigningKey,
};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};

#[allow(deprecated, reason = "ring is the workspace's one TLS provider")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider {
        // As cheap a handshake as derig's, since the benchmarks compare the two.
        kx_groups: vec![X25519, SECP256R1, SECP384R1],
        ..rustls::crypto::ring::default_provider()
    })
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Identity {
    pub certificate: Certificate,
    pub key: KeyPair,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params
            .distinguished_name
            .push(DnType::CommonName, "derig testbed");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(
            params,
            KeyPair::generate()?,
        )?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn server(&self, host: &str) -> Result<Identity> {
        self.issue(CertificateParams::new([host.to_owned()])?)
    }

    /// Kubernetes reads the user from the common name, and the group from the organization.
    pub fn user(&self, name: &str, group: Option<&str>) -> Result<Identity> {
        self.issue(user_params(name, group))
    }

    /// The PEM of an administrator's certificate and key. The certificate is of X.509 version 1,
    /// as `openssl x509 -req` makes it, which rcgen cannot write.
    pub fn version_1_admin(&self, name: &str, expires: SystemTime) -> Result<(String, String)> {
        let mut params = user_params(name, Some("system:masters"));
        params.not_after = expires.into();
        let identity = self.issue(params)?;
        let parts = fields(identity.certificate.der())?;
        // Version 1 has neither the first field, which is the version, nor the extensions after the key.
        let content = sequence(&fields(&parts[0])?[1..7]);
        let signature = self.0.key().sign(&content)?;
        let signature =
            yasna::construct_der(|der| der.write_bitvec_bytes(&signature, signature.len() * 8));
        let certificate = BASE64_STANDARD.encode(sequence(&[content, parts[1].clone(), signature]));
        Ok((
            format!("-----BEGIN CERTIFICATE-----\n{certificate}\n-----END CERTIFICATE-----\n"),
            identity.key.serialize_pem(),
        ))
    }

    fn issue(&self, params: CertificateParams) -> Result<Identity> {
        let key = KeyPair::generate()?;
        Ok(Identity {
            certificate: params.signed_by(&key, &self.0)?,
            key,
        })
    }
}

fn user_params(name: &str, group: Option<&str>) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    if let Some(group) = group {
        params
            .distinguished_name
            .push(DnType::OrganizationName, group);
    }
    params
}

/// The DER of each field of a DER sequence.
fn fields(sequence: &[u8]) -> Result<Vec<Vec<u8>>> {
    let read = yasna::parse_der(sequence, |der| {
        der.collect_sequence_of(|field| field.read_der())
    });
    Ok(read?)
}

fn sequence(fields: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|der| {
        der.write_sequence(|der| fields.iter().for_each(|field| der.next().write_der(field)));
    })
}
