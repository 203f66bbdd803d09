//! What the simulated servers share: TLS, and reading the head of a request.

use std::io::BufRead;
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::Cluster;
use crate::cluster::pki::cryptography;

pub(super) fn tls_for(cluster: &Cluster, host: &str) -> Result<Arc<ServerConfig>> {
    let identity = cluster.authority.server(host)?;
    let key = PrivateKeyDer::Pkcs8(identity.key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![identity.certificate.der().clone()], key)?;
    Ok(Arc::new(config))
}

pub(super) fn accept(
    tls: &Arc<ServerConfig>,
    connection: TcpStream,
) -> Result<StreamOwned<ServerConnection, TcpStream>> {
    let session = ServerConnection::new(tls.clone())?;
    Ok(StreamOwned::new(session, connection))
}

/// The request line and the headers, with the empty line after them.
pub(super) fn read_head(reader: &mut impl BufRead) -> Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(reader.read_line(&mut head)? > 0, "the client has gone");
    }
    Ok(head)
}
