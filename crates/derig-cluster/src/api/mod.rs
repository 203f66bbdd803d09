//! Requests to an API server: bounded in number and time, with errors that are safe to print.

pub mod connect;
pub mod discovery;
mod error;
pub mod gone;
mod in_flight;
mod login;
pub mod pages;
pub mod reads;
mod request;
mod retry_after;
mod watch;
pub mod writes;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use derig_model::names::kinds::Kind;
use futures::stream::BoxStream;
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

pub use self::error::Error;
pub(crate) use self::error::cause;
use self::error::was_not_processed;
use self::in_flight::InFlight;
use self::login::{Login, Renew};
pub use self::request::{Request, path};
use self::retry_after::RetryAfter;
pub use self::watch::Change;

/// A little over the API server's own limit, so that its explanation arrives first.
const TIME_LIMIT: Duration = Duration::from_secs(65);
const RETRIES: u32 = 4;
/// Of a request that the server has not processed. A busy connection can be closed many times in a row.
const RESENDS: u32 = 32;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// A connection to one API server. Its clones share the bound on requests in flight.
#[derive(Clone)]
pub struct Api {
    login: Arc<Login>,
    in_flight: Arc<InFlight>,
    retry_after: Arc<RetryAfter>,
    time_limit: Duration,
    deadline: Option<Instant>,
}

impl Api {
    pub fn new(client: kube::Client, concurrency: usize) -> Self {
        Self {
            login: Arc::new(Login::new(client, None)),
            in_flight: Arc::new(InFlight::new(concurrency)),
            retry_after: Arc::default(),
            time_limit: TIME_LIMIT,
            deadline: None,
        }
    }

    /// The same connection, with its own limit on requests in flight.
    pub fn with_own_limit(&self, concurrency: usize) -> Self {
        Self {
            in_flight: Arc::new(InFlight::new(concurrency)),
            ..self.clone()
        }
    }

    /// The same connection, on which requests that are still on the network do not count towards
    /// the limit.
    fn following_distance(self) -> Self {
        Self {
            in_flight: Arc::new(self.in_flight.following_distance()),
            ..self
        }
    }

    /// How many requests may be in flight now, if that follows the distance.
    pub(crate) fn limit_for_distance(&self) -> Option<usize> {
        self.in_flight.limit_for_distance()
    }

    /// The same connection, on which every request fails once this time has come.
    pub fn until(&self, deadline: Option<Instant>) -> Self {
        Self {
            deadline,
            ..self.clone()
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// For libraries that make their own requests.
    pub fn client(&self) -> kube::Client {
        self.login.current().0
    }

    fn renewing_with(self, renew: Option<Renew>) -> Self {
        Self {
            login: Arc::new(Login::new(self.client(), renew)),
            ..self
        }
    }

    pub(crate) fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Makes one attempt, after waiting out any `Retry-After` that the same request was given. The
    /// time limit does not count the wait for a free slot.
    pub async fn send<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        let retry_key = request.retry_key();
        let exchange = async {
            let slot = self.in_flight.slot().await;
            let began = Instant::now();
            let body = self
                .in_time(async {
                    self.open(request)
                        .await?
                        .collect_bytes()
                        .await
                        .map_err(Error::transport)
                })
                .await;
            match &body {
                Ok(_) => self.in_flight.note_success(slot, began.elapsed()),
                Err(error) if error.code() == Some(429) => self.in_flight.note_overload(slot),
                Err(_) => {}
            }
            body
        };
        let answer = self.retry_after.observe(retry_key, exchange);
        let body = match self.deadline {
            Some(deadline) => tokio::time::timeout_at(deadline, answer)
                .await
                .map_err(|_| Error::Transport("no answer before the time-out".to_owned()))?,
            None => answer.await,
        };
        serde_json::from_slice(&body?).map_err(Error::decode)
    }

    /// Like [`send`](Self::send), with a few retries of transient errors. The request must be safe to repeat.
    pub async fn send_with_retries<T: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<T, Error> {
        let began = Instant::now();
        let mut retries = 0;
        loop {
            let error = match self.send(request.clone()).await {
                Err(error) if error.is_transient() && !self.is_out_of_time() => error,
                result => return result,
            };
            // Priority and fairness turns requests away for as long as the server is busy.
            let is_throttled = error.code() == Some(429) && began.elapsed() < self.time_limit;
            if retries >= RETRIES && !is_throttled {
                return Err(error);
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << retries.min(RETRIES))).await;
            retries += 1;
        }
    }

    /// The lines of an answer, as they arrive.
    async fn lines(
        &self,
        request: Request,
    ) -> Result<BoxStream<'static, Result<String, Error>>, Error> {
        let body = self
            .retry_after
            .observe(request.retry_key(), self.in_time(self.open(request)))
            .await?;
        let lines = body
            .into_data_stream()
            .map_err(io::Error::other)
            .into_async_read()
            .lines();
        Ok(lines.map_err(Error::transport).boxed())
    }

    /// The start of an answer that is not JSON. It makes one attempt, and the caller limits its time.
    pub(crate) async fn first_bytes(
        &self,
        request: Request,
        limit: usize,
    ) -> Result<Vec<u8>, Error> {
        let _slot = self.in_flight.slot().await;
        let body = self
            .open(request)
            .await?
            .into_data_stream()
            .map_err(io::Error::other)
            .into_async_read();
        let mut bytes = Vec::new();
        body.take(limit as u64)
            .read_to_end(&mut bytes)
            .await
            .map_err(Error::transport)?;
        Ok(bytes)
    }

    /// Whether RBAC allows this on one object, or with no name on all. True unless the server says no.
    pub async fn may(
        &self,
        verb: &str,
        kind: &Kind,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> bool {
        let attributes = json!({"verb": verb, "group": kind.id.group, "resource": kind.plural, "namespace": namespace, "name": name});
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        let request = Request::post(
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            review,
        );
        !self
            .send_with_retries::<Value>(request)
            .await
            .is_ok_and(|answer| answer["status"]["allowed"] == false)
    }

    /// A request that is answered 401 was not carried out, so it is sent once more after a new login.
    async fn open(&self, request: Request) -> Result<Body, Error> {
        let (client, generation) = self.login.current();
        let error = match Self::open_with(&client, &request).await {
            Err(error) if error.code() == Some(401) => error,
            answer => return answer,
        };
        match self.login.after(generation).await {
            Some(client) => Self::open_with(&client, &request).await,
            None => Err(error),
        }
    }

    async fn open_with(client: &kube::Client, request: &Request) -> Result<Body, Error> {
        let mut resends = 0;
        let response = loop {
            let request = request.to_http().map_err(Error::transport)?;
            match client.send(request).await {
                Err(error) if was_not_processed(&error) && resends < RESENDS => resends += 1,
                response => break response.map_err(Error::transport)?,
            }
        };
        let (head, body) = response.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(Error::status(
            &head,
            &body.collect_bytes().await.unwrap_or_default(),
        ))
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::time::timeout(self.time_limit, work)
            .await
            .unwrap_or_else(|_| {
                Err(Error::Transport(format!(
                    "no answer within {}",
                    derig_model::text::duration::display(self.time_limit)
                )))
            })
    }
}
