//! Why a request failed, without credentials or the content of any object.

use std::error::Error as StdError;
use std::time::Duration;

use derig_model::objects::denial::Denial;
use kube::client::AuthError;
use serde::Deserialize;

/// The reason given to a 404 that is about a path, and not about an object.
const NO_ROUTE: &str = "NoRoute";
const NO_SUCH_RESOURCE: &str = "the server could not find the requested resource";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The server answered with an error status.
    #[error("{message}")]
    Status {
        code: u16,
        reason: String,
        message: String,
        retry_after: Option<Duration>,
    },
    /// No answer came, so a write may or may not have happened.
    #[error("{0}")]
    Transport(String),
    #[error("the server's answer could not be read: {0}")]
    Decode(String),
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Transport(_) | Self::Decode(_) => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Transport(_)
                | Self::Status {
                    code: 408 | 429 | 500 | 502..=504,
                    ..
                }
        )
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            Self::Transport(_) | Self::Decode(_) => None,
        }
    }

    /// Whether the API server itself says that the object is not there. A proxy's or a webhook's 404 does not.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { code: 404, reason, message, .. } if reason == "NotFound" && !message.starts_with("admission webhook "))
    }

    /// Whether the API server itself has nothing at this path: no such object, or no such kind at this version.
    pub fn is_absent(&self) -> bool {
        self.is_not_found() || matches!(self, Self::Status { reason, .. } if reason == NO_ROUTE)
    }

    /// For the answer to a write: the server's validation quotes the values that it rejects.
    pub fn without_values(mut self) -> Self {
        if let Self::Status {
            code: 400 | 422,
            message,
            ..
        } = &mut self
            && !message.starts_with("admission webhook ")
            && !message.contains("is forbidden: ValidatingAdmissionPolicy ")
        {
            let rest = message
                .split_once("\" is invalid: ")
                .map(|(_, rest)| rest.trim_start_matches('['));
            let field = rest
                .and_then(|rest| rest.split_once(": "))
                .map(|(field, _)| field);
            let place = field
                .filter(|field| !field.contains([' ', '"', '<']))
                .map(|field| format!(" at {field}"));
            *message = format!("{}{}", Denial::INVALID, place.unwrap_or_default());
        }
        self
    }

    pub(super) fn status(head: &http::response::Parts, body: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Status {
            kind: String,
            reason: String,
            message: String,
            details: serde_json::Value,
        }
        // Any other body comes from a proxy, and may echo the request.
        let status = serde_json::from_slice::<Status>(body)
            .ok()
            .filter(|status| status.kind == "Status");
        let Status {
            mut reason,
            mut message,
            details,
            ..
        } = status.unwrap_or_default();
        // A proxy may send the same text, but only the API server gives each of its replies an audit ID.
        let is_plain_text = reason.is_empty() && head.headers.contains_key("audit-id");
        let names_nothing = message.starts_with(NO_SUCH_RESOURCE)
            && details["name"].as_str().is_none_or(str::is_empty);
        if head.status == http::StatusCode::NOT_FOUND && (is_plain_text || names_nothing) {
            reason = NO_ROUTE.to_owned();
        }
        if message.is_empty() {
            message = format!("the server answered {}", head.status);
        }
        let seconds = head
            .headers
            .get(http::header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        Self::Status {
            code: head.status.as_u16(),
            reason,
            message,
            retry_after: seconds.map(Duration::from_secs),
        }
    }

    pub(super) fn transport(error: impl StdError + 'static) -> Self {
        Self::Transport(cause(&error))
    }

    /// Keeps only those of serde's messages that cannot quote a value.
    pub(crate) fn decode(error: serde_json::Error) -> Self {
        let message = error.to_string();
        Self::Decode(
            if !error.is_data() || message.starts_with("missing field") {
                message
            } else {
                format!(
                    "an unexpected value at line {} column {}",
                    error.line(),
                    error.column()
                )
            },
        )
    }
}

/// The root cause, which is the part that a person can act on. kube's own text for a plugin's failure holds its output.
pub(crate) fn cause(error: &(dyn StdError + 'static)) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(AuthError::AuthExecRun { cmd, out }), _) => {
            format!("the credential plugin {cmd} failed ({})", out.status)
        }
        (Some(AuthError::AuthExecStart(error)), _) => {
            format!("the credential plugin could not be started: {error}")
        }
        (Some(AuthError::AuthExecParse(_)), _) => {
            "the credential plugin did not print an ExecCredential".into()
        }
        (Some(other), _) => other.to_string(),
        (None, Some(source)) => cause(source),
        (None, None) => error.to_string(),
    }
}

/// Whether HTTP/2 guarantees that the server has not acted on the request, so that even a write can
/// be sent again. An API server closes connections when it stops, and with `--goaway-chance`.
pub(super) fn was_not_processed(error: &(dyn StdError + 'static)) -> bool {
    match error.downcast_ref::<h2::Error>() {
        Some(error) => {
            let is_closing = error.is_go_away() && error.reason() == Some(h2::Reason::NO_ERROR);
            error.is_remote() && (is_closing || error.reason() == Some(h2::Reason::REFUSED_STREAM))
        }
        None => error.source().is_some_and(was_not_processed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(code: u16, body: &str) -> Error {
        let response = http::Response::builder()
            .status(code)
            .header("Retry-After", "3")
            .body(())
            .unwrap();
        Error::status(&response.into_parts().0, body.as_bytes())
    }

    #[test]
    fn a_status_keeps_its_message_and_its_pause() {
        let error = answered(
            429,
            r#"{"kind": "Status", "reason": "TooManyRequests", "message": "slow down"}"#,
        );
        assert_eq!(
            (error.to_string(), error.retry_after()),
            ("slow down".into(), Some(Duration::from_secs(3)))
        );
        assert!(error.is_transient());
        assert!(!answered(403, "").is_transient());
    }

    #[test]
    fn a_rejected_value_is_not_repeated_but_a_denial_is() {
        let shown = |message: &str| {
            answered(
                422,
                &serde_json::json!({"kind": "Status", "message": message}).to_string(),
            )
            .without_values()
            .to_string()
        };
        let rejected = r#"Job.batch "a" is invalid: [spec.size: Invalid value: "hunter2", spec.tier: Required value]"#;
        assert_eq!(shown(rejected), "the server finds it invalid at spec.size");
        assert!(
            shown(r#"admission webhook "guard.example.com" denied the request: frozen"#)
                .ends_with("frozen")
        );
    }

    #[test]
    fn only_the_server_can_say_that_an_object_is_gone() {
        assert!(
            answered(
                404,
                r#"{"kind": "Status", "reason": "NotFound", "message": "pods \"a\" not found"}"#
            )
            .is_not_found()
        );
        assert!(!answered(404, "404 page not found").is_absent());
        let status = serde_json::json!({"kind": "Status", "reason": "NotFound", "message": NO_SUCH_RESOURCE, "details": {}});
        let no_route = answered(404, &status.to_string());
        assert!(no_route.is_absent() && !no_route.is_not_found());
    }

    #[test]
    fn no_other_body_reaches_a_message() {
        assert_eq!(
            answered(502, r#"{"message": "Bearer hunter2"}"#).to_string(),
            "the server answered 502 Bad Gateway"
        );
        let error = Error::decode(serde_json::from_str::<u8>("\"hunter2\"").unwrap_err());
        assert!(!error.to_string().contains("hunter2"));
    }
}
