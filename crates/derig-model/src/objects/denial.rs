//! Who turned a write down, read from the API server's answer.

use std::mem::{Discriminant, discriminant};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub by: Denier,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denier {
    Rbac,
    /// The webhook of this name said no.
    Webhook(String),
    /// The webhook of this name did not answer, and fails closed.
    DeadWebhook(String),
    /// An admission policy, or one of the server's own plugins.
    Policy,
}

/// The result of a dry run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// The removal of a finalizer was accepted, and the finalizer is still there.
    Undone,
    Denied(Denial),
    /// The server failed, with this message.
    Failed(String),
    Unknown,
}

impl Verdict {
    /// The verdict without its message, which names the object. Verdicts on different objects are
    /// compared by this.
    pub fn kind(&self) -> (Discriminant<Self>, Option<&Denier>) {
        (
            discriminant(self),
            if let Self::Denied(denial) = self {
                Some(&denial.by)
            } else {
                None
            },
        )
    }
}

impl Denial {
    /// What a webhook itself said. Empty for any other denial.
    pub fn reason_of_webhook(&self) -> &str {
        (self.message.split_once("denied the request")).map_or("", |(_, reason)| reason)
    }

    /// The words of a webhook's reason, each of which may be an object's name.
    pub fn possible_names(&self) -> impl Iterator<Item = &str> {
        self.reason_of_webhook()
            .split(|letter: char| !letter.is_alphanumeric() && !"-.".contains(letter))
            .map(|word| word.trim_matches('.'))
    }

    /// How the message begins when validation rejects a write. The server's own would quote the
    /// values.
    pub const INVALID: &str = "the server finds it invalid";

    /// `None` if the answer is a failure of the server, and not a denial.
    pub fn of(code: u16, message: &str) -> Option<Self> {
        let quoted =
            |before: &str| Some(message.split_once(before)?.1.split_once('"')?.0.to_owned());
        let by = if let Some(name) = quoted("admission webhook \"") {
            Denier::Webhook(name)
        } else if let Some(name) = quoted("failed calling webhook \"") {
            Denier::DeadWebhook(name)
        } else if code == 403 && message.contains("is forbidden: User ") {
            Denier::Rbac
        } else if matches!(code, 400 | 403 | 405 | 422)
            || message.contains("ValidatingAdmissionPolicy")
        {
            Denier::Policy
        } else {
            return None;
        };
        Some(Self {
            by,
            message: message.to_owned(),
        })
    }

    pub fn is_invalid(&self) -> bool {
        self.message.starts_with(Self::INVALID)
    }

    /// The name of the ValidatingAdmissionPolicy that said no.
    pub fn policy(&self) -> Option<&str> {
        Some(
            self.message
                .split_once("ValidatingAdmissionPolicy '")?
                .1
                .split_once('\'')?
                .0,
        )
    }

    /// The message without its opening words about the object, so that it reads the same for many.
    pub fn reason(&self) -> &str {
        let opening = self
            .message
            .split_once("\" is forbidden: ")
            .filter(|_| self.by == Denier::Policy);
        opening.map_or(&self.message, |(_, reason)| reason)
    }

    /// The message, less the chain of calls and addresses that leads to a dead webhook's cause.
    pub fn summary(&self) -> String {
        let cause = self.message.rsplit(": ").next().unwrap_or_default();
        let dead = self
            .dead_webhook()
            .map(|name| format!("the webhook {name} does not answer ({cause})"));
        dead.unwrap_or_else(|| self.message.clone())
    }

    pub fn dead_webhook(&self) -> Option<&str> {
        if let Denier::DeadWebhook(name) = &self.by {
            Some(name)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_is_recognised_whatever_code_it_chooses() {
        for code in [400, 403, 404, 409, 500] {
            let denial = Denial::of(
                code,
                r#"admission webhook "guard.acme.io" denied the request: in use"#,
            );
            assert_eq!(denial.unwrap().by, Denier::Webhook("guard.acme.io".into()));
        }
    }

    #[test]
    fn a_fault_is_no_verdict() {
        for code in [401, 404, 409, 429, 500, 503] {
            assert_eq!(Denial::of(code, "etcdserver: leader changed"), None);
        }
    }
}
