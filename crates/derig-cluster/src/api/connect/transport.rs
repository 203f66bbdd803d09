//! The HTTP client under kube's, which speaks only HTTP/1.1 and leaves Nagle's algorithm on.

use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ClientBuilder, ConfigExt, DynBody, RustlsTlsError};
use tower::util::BoxService;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tower_http::decompression::DecompressionLayer;

use super::Options;
use crate::api::request::OwnConnection;

type Service = BoxService<Request<Body>, Response<Box<DynBody>>, BoxError>;

/// Requests take turns on these. A busy API server reads each connection with one goroutine, so on a
/// single one derig falls behind the garbage collector, and both delete the same objects.
pub(super) const SHARED_CONNECTIONS: usize = 4;
/// How many requests an API server takes at once on one connection, by default.
const STREAMS: usize = 100;
/// A connection can die without closing. These are client-go's limits for noticing that.
const PING_AFTER: Duration = Duration::from_secs(30);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    /// Each request in flight has a connection of its own.
    Http1,
    /// Requests share a few connections, if the server offers that.
    Http2,
}

impl Protocol {
    pub(super) fn of(options: &Options, config: &kube::Config) -> Self {
        let is_possible =
            config.cluster_url.scheme_str() == Some("https") && config.proxy_url.is_none();
        // client-go's switch, for networks that break HTTP/2.
        let is_disabled = std::env::var_os("DISABLE_HTTP2").is_some_and(|value| !value.is_empty());
        if is_possible && options.prefers_http2 && options.concurrency < STREAMS && !is_disabled {
            Self::Http2
        } else {
            Self::Http1
        }
    }
}

/// A client that sends no token. Only kube's own can use a proxy.
pub(super) fn builder(
    config: kube::Config,
    protocol: Protocol,
) -> Result<ClientBuilder<Service>, kube::Error> {
    if config.proxy_url.is_some() {
        return ClientBuilder::try_from(config);
    }
    // Made once, since this may run a credential plugin.
    let tls = config.rustls_client_config()?;
    let server_name = (config.tls_server_name.clone())
        .map(TryInto::try_into)
        .transpose()
        .map_err(|error| kube::Error::RustlsTls(RustlsTlsError::InvalidServerName(error)))?;
    let pool = |protocol| {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let mut https = HttpsConnectorBuilder::new()
            .with_tls_config(tls.clone())
            .https_or_http();
        if let Some(name) = server_name.clone() {
            https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let mut connector = TimeoutConnector::new(match protocol {
            Protocol::Http1 => https.enable_http1().wrap_connector(tcp),
            Protocol::Http2 => https.enable_all_versions().wrap_connector(tcp),
        });
        connector.set_connect_timeout(config.connect_timeout);
        connector.set_read_timeout(config.read_timeout);
        connector.set_write_timeout(config.write_timeout);
        connector.set_reset_reader_on_write(config.reset_reader_on_write);
        Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .http2_keep_alive_while_idle(true)
            .build(connector)
    };
    let unshared = pool(Protocol::Http1);
    let shared: [_; SHARED_CONNECTIONS] = std::array::from_fn(|_| pool(protocol));
    let mut turn = 0;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service_fn(move |request: Request<Body>| {
            if protocol == Protocol::Http1 || request.extensions().get::<OwnConnection>().is_some()
            {
                return unshared.request(request);
            }
            turn = (turn + 1) % SHARED_CONNECTIONS;
            shared[turn].request(request)
        })
        .map_response(|response| {
            response.map(|body| Box::new(body.map_err(BoxError::from)) as Box<DynBody>)
        });
    Ok(ClientBuilder::new(
        service.boxed(),
        config.default_namespace,
    ))
}
