//! Who turned a write down, read from the API server's answer.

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

impl Denial {
    /// `None` if the answer is a fault and not a verdict.
    pub fn of(code: u16, message: &str) -> Option<Self> {
        let quoted = |before: &str| Some(message.split_once(before)?.1.split_once('"')?.0.to_owned());
        let by = if let Some(name) = quoted("admission webhook \"") {
            Denier::Webhook(name)
        } else if let Some(name) = quoted("failed calling webhook \"") {
            Denier::DeadWebhook(name)
        } else if code == 403 && message.contains("is forbidden: User ") {
            Denier::Rbac
        } else if matches!(code, 400 | 403 | 405 | 422) || message.contains("ValidatingAdmissionPolicy") {
            Denier::Policy
        } else {
            return None;
        };
        Some(Self { by, message: message.to_owned() })
    }

    pub(crate) fn dead_webhook(&self) -> Option<&str> {
        if let Denier::DeadWebhook(name) = &self.by { Some(name) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_is_recognised_whatever_code_it_chooses() {
        for code in [400, 403, 404, 409, 500] {
            let denial = Denial::of(code, r#"admission webhook "guard.acme.io" denied the request: in use"#);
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
