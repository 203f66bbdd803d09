//! One revision as Helm stores it: base64 of gzip of JSON.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use derig_model::names::builtin::CRD;
use derig_model::names::{Address, GroupKind};
use derig_model::objects::documents;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::storage::Status;

/// A Secret holds 1 MiB, and charts compress about tenfold.
const MAX_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];
const SUCCEEDED: &str = "Succeeded";

/// Kept whole, so that fields which derig does not know survive an update. It holds the release's values.
#[derive(Clone)]
pub(super) struct Record(Value);

impl Record {
    pub(super) fn decode(stored: &[u8]) -> Result<Self, String> {
        let mut json = BASE64
            .decode(stored.trim_ascii())
            .map_err(|_| "it is not base64")?;
        // Helm also reads records from before it compressed them.
        if json.starts_with(&GZIP_MAGIC) {
            let compressed = std::mem::take(&mut json);
            GzDecoder::new(&*compressed)
                .take(MAX_BYTES + 1)
                .read_to_end(&mut json)
                .map_err(|_| "its gzip is damaged")?;
        }
        if json.len() as u64 > MAX_BYTES {
            return Err(format!(
                "it expands past the limit of {} MiB",
                MAX_BYTES >> 20
            ));
        }
        let record: Value = serde_json::from_slice(&json).map_err(|_| "it does not hold JSON")?;
        if record["info"].is_object()
            && matches!(record["manifest"], Value::String(_) | Value::Null)
        {
            Ok(Self(record))
        } else {
            Err("it does not describe a release".into())
        }
    }

    pub(super) fn encode(&self) -> String {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        let compressed = gzip
            .write_all(self.0.to_string().as_bytes())
            .and_then(|()| gzip.finish());
        BASE64.encode(compressed.expect("writing to memory does not fail"))
    }

    pub(super) fn manifest(&self) -> &str {
        self.0["manifest"].as_str().unwrap_or_default()
    }

    pub(super) fn hooks(&self) -> &Value {
        &self.0["hooks"]
    }

    /// Whether a hook of this event was started and not seen to succeed. Helm leaves one that failed as `Running`.
    pub(super) fn has_unfinished_hook(&self, event: &str) -> bool {
        let hooks = self
            .hooks()
            .as_array()
            .into_iter()
            .flatten()
            .filter(|hook| is_for(hook, event));
        hooks
            .filter_map(|hook| hook["last_run"]["phase"].as_str())
            .any(|phase| !["", SUCCEEDED].contains(&phase))
    }

    pub(super) fn set_hooks_succeeded(&mut self, event: &str, now: jiff::Timestamp) {
        let hooks = self
            .0
            .get_mut("hooks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for hook in hooks.filter(|hook| is_for(hook, event)) {
            hook["last_run"] = json!({"started_at": now, "completed_at": now, "phase": SUCCEEDED});
        }
    }

    /// These are only reported as staying, so a file that cannot be read is no reason to stop.
    pub(super) fn crds(&self) -> Vec<Address> {
        let files = self.0["chart"]["files"].as_array().into_iter().flatten();
        files
            .filter(|file| {
                file["name"]
                    .as_str()
                    .is_some_and(|name| name.starts_with("crds/"))
            })
            .filter_map(|file| {
                documents::parse("crds", &BASE64.decode(file["data"].as_str()?).ok()?).ok()
            })
            .flatten()
            .filter(|document| GroupKind::of(document.api_version(), document.kind()) == CRD.id())
            .filter_map(|document| Some(CRD.at(None, document.value["metadata"]["name"].as_str()?)))
            .collect()
    }

    /// Writes what `helm uninstall` writes.
    pub(super) fn set_status(&mut self, status: Status, now: jiff::Timestamp) {
        let info = &mut self.0["info"];
        info["status"] = status.label().into();
        match status {
            Status::Uninstalling => {
                info["deleted"] = now.to_string().into();
                info["description"] = "Deletion in progress (or silently failed)".into();
            }
            Status::Uninstalled => info["description"] = "Uninstallation complete".into(),
            _ => {}
        }
    }
}

/// Whether this stored hook runs at the event.
pub(super) fn is_for(hook: &Value, event: &str) -> bool {
    hook["events"]
        .as_array()
        .is_some_and(|events| events.iter().any(|own| own == event))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::helm) fn record(fields: Value) -> Record {
        Record(fields)
    }

    #[test]
    fn an_update_keeps_the_fields_that_derig_does_not_know() {
        let mut record = record(
            json!({"info": {"status": "deployed", "notes": "hello"}, "apply_method": "ssa"}),
        );
        record.set_status(Status::Uninstalled, jiff::Timestamp::UNIX_EPOCH);
        let info = json!({"status": "uninstalled", "notes": "hello", "description": "Uninstallation complete"});
        assert_eq!(
            Record::decode(record.encode().as_bytes()).unwrap().0,
            json!({"info": info, "apply_method": "ssa"})
        );
    }

    #[test]
    fn an_uncompressed_record_is_read() {
        let stored = BASE64.encode(r#"{"info": {}, "manifest": "a: b"}"#);
        assert_eq!(
            Record::decode(stored.as_bytes()).unwrap().manifest(),
            "a: b"
        );
    }

    #[test]
    fn a_damaged_record_is_explained_without_being_quoted() {
        let problem = |stored: &str| Record::decode(stored.as_bytes()).err().unwrap();
        assert_eq!(problem("hunter2!"), "it is not base64");
        assert_eq!(
            problem(&record(json!({"info": {}})).encode()[..16]),
            "its gzip is damaged"
        );
        assert_eq!(problem(&BASE64.encode("hunter2")), "it does not hold JSON");
        assert_eq!(
            problem(&BASE64.encode("[]")),
            "it does not describe a release"
        );
    }

    #[test]
    fn decompression_is_limited() {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&vec![b' '; MAX_BYTES as usize + 1]).unwrap();
        let problem = Record::decode(BASE64.encode(gzip.finish().unwrap()).as_bytes())
            .err()
            .unwrap();
        assert_eq!(problem, "it expands past the limit of 64 MiB");
    }

    #[test]
    fn only_the_crds_folder_gives_crds() {
        let file = |path: &str, name: &str| {
            let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": CRD.id().kind, "metadata": {"name": name}});
            json!({"name": path, "data": BASE64.encode(crd.to_string())})
        };
        let record = record(
            json!({"chart": {"files": [file("crds/a.yaml", "a"), file("docs/b.yaml", "b")]}}),
        );
        assert_eq!(record.crds(), [CRD.at(None, "a")]);
    }
}
