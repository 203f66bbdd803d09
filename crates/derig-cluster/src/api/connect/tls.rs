//! Where derig's TLS differs from rustls's defaults.

use std::sync::Arc;

use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};
use rustls::crypto::{CryptoProvider, KeyProvider};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};

/// It holds for the whole process, since kube takes no other provider than the default.
pub(super) fn install_provider() {
    let provider = CryptoProvider {
        key_provider: &Keys,
        // P-384, which comes first by default, costs a millisecond for each connection.
        kx_groups: vec![X25519, SECP256R1, SECP384R1],
        ..ring()
    };
    // It fails if an earlier connection has installed it.
    _ = provider.install_default();
}

#[allow(deprecated, reason = "ring is the workspace's one TLS provider")]
fn ring() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Loads a client's key so that its certificate may be of X.509 version 1, as MicroK8s issues.
///
/// rustls parses a client's own certificate only to compare it with the key, and that parser takes
/// only version 3. It skips the comparison for a key that does not tell its public half. The server
/// still checks both, and the server's certificate is verified as ever.
#[derive(Debug)]
struct Keys;

impl KeyProvider for Keys {
    fn load_private_key(
        &self,
        key: PrivateKeyDer<'static>,
    ) -> Result<Arc<dyn SigningKey>, rustls::Error> {
        let key = ring().key_provider.load_private_key(key)?;
        Ok(Arc::new(WithoutPublicKey(key)))
    }
}

#[derive(Debug)]
struct WithoutPublicKey(Arc<dyn SigningKey>);

impl SigningKey for WithoutPublicKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        self.0.choose_scheme(offered)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}
