//! What is sent: a method, a path, and perhaps JSON.

use derig_model::names::kinds::Kind;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde_json::Value;

const JSON: &str = "application/json";

/// It has no `Debug`, because its body may be a Secret.
#[derive(Clone)]
pub struct Request {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    accept: &'static str,
    content_type: &'static str,
    body: Option<Value>,
    needs_own_connection: bool,
}

/// The extension of an HTTP request that may not share its connection.
#[derive(Clone)]
pub(super) struct OwnConnection;

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self {
            method: Method::GET,
            path: path.into(),
            query: Vec::new(),
            accept: JSON,
            content_type: JSON,
            body: None,
            needs_own_connection: false,
        }
    }

    pub fn delete(path: impl Into<String>, body: Value) -> Self {
        Self {
            method: Method::DELETE,
            ..Self::post(path, body)
        }
    }

    pub fn post(path: impl Into<String>, body: Value) -> Self {
        Self {
            method: Method::POST,
            body: Some(body),
            ..Self::get(path)
        }
    }

    pub fn put(path: impl Into<String>, body: Value) -> Self {
        Self {
            method: Method::PUT,
            ..Self::post(path, body)
        }
    }

    pub fn json_patch(path: impl Into<String>, body: Value) -> Self {
        Self {
            method: Method::PATCH,
            content_type: "application/json-patch+json",
            ..Self::post(path, body)
        }
    }

    pub fn merge_patch(path: impl Into<String>, body: Value) -> Self {
        Self {
            method: Method::PATCH,
            content_type: "application/merge-patch+json",
            ..Self::post(path, body)
        }
    }

    /// Server-side apply, which creates the object if need be and takes its fields over from others.
    pub fn apply(path: impl Into<String>, body: Value) -> Self {
        let request = Self {
            method: Method::PATCH,
            content_type: "application/apply-patch+yaml",
            ..Self::post(path, body)
        };
        request
            .query("fieldManager", "derig")
            .query("force", "true")
    }

    /// Sets a field of the body.
    pub(crate) fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.body.get_or_insert_default()[key] = value.into();
        self
    }

    /// Sets a query parameter, in place of any earlier value.
    pub fn query(mut self, key: &str, value: impl AsRef<str>) -> Self {
        self.query.retain(|(earlier, _)| earlier != key);
        self.query.push((key.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Narrows a list or a watch to one name. That of a role or a binding may hold a selector's own punctuation.
    pub(crate) fn only_named(self, name: &str) -> Self {
        let escaped = name
            .replace('\\', "\\\\")
            .replace(',', "\\,")
            .replace('=', "\\=");
        self.query("fieldSelector", format!("metadata.name={escaped}"))
    }

    /// For one object or a watch: only metadata comes back, unless an aggregated API cannot do that.
    pub fn metadata_only(self) -> Self {
        self.accept("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
    }

    /// For a list: only metadata comes back, unless an aggregated API cannot do that.
    pub fn metadata_list(self) -> Self {
        self.accept(
            "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        )
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub(super) fn on_own_connection(self) -> Self {
        Self {
            needs_own_connection: true,
            ..self
        }
    }

    /// On a shared connection, it would take up one of the few streams for as long as it lasts.
    pub(super) fn watching(self) -> Self {
        self.query("watch", "true").on_own_connection()
    }

    /// Identifies a request and its retries, for `Retry-After`.
    pub(super) fn retry_key(&self) -> String {
        format!(
            "{} {} {}",
            self.method,
            self.path,
            self.query.iter().any(|(key, _)| key == "watch")
        )
    }

    pub(super) fn to_http(&self) -> Result<http::Request<Body>, http::Error> {
        let mut uri = self.path.clone();
        for (position, (key, value)) in self.query.iter().enumerate() {
            uri += &format!(
                "{}{}={}",
                if position == 0 { '?' } else { '&' },
                encoded(key),
                encoded(value)
            );
        }
        let mut head = http::Request::builder()
            .method(&self.method)
            .uri(uri)
            .header(ACCEPT, self.accept)
            .header(USER_AGENT, concat!("derig/", env!("CARGO_PKG_VERSION")));
        if self.needs_own_connection {
            head = head.extension(OwnConnection);
        }
        match &self.body {
            Some(body) => head
                .header(CONTENT_TYPE, self.content_type)
                .body(body.to_string().into_bytes().into()),
            None => head.body(Body::empty()),
        }
    }
}

/// The path of an object or a collection, at the kind's preferred version. A cluster-scoped kind ignores `namespace`.
///
/// # Panics
///
/// On an empty name, with which a DELETE would take the whole collection.
pub fn path(kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> String {
    assert_ne!(name, Some(""), "an empty name addresses every {}", kind.id);
    let root: &[&str] = if kind.id.group.is_empty() {
        &["api"]
    } else {
        &["apis", &kind.id.group]
    };
    let scope = namespace
        .filter(|_| kind.namespaced)
        .into_iter()
        .flat_map(|namespace| ["namespaces", namespace]);
    let segments = root
        .iter()
        .copied()
        .chain([&*kind.versions[0]])
        .chain(scope)
        .chain([&*kind.plural])
        .chain(name);
    segments
        .map(|segment| format!("/{}", encoded(segment)))
        .collect()
}

fn encoded(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(group: &str, plural: &str, namespaced: bool) -> Kind {
        let kind = json!({
            "group": group, "kind": "Any", "versions": ["v1"], "plural": plural, "namespaced": namespaced, "verbs": [],
        });
        serde_json::from_value(kind).unwrap()
    }

    #[test]
    fn a_path_follows_the_group_and_scope_of_its_kind() {
        assert_eq!(
            path(&kind("", "pods", true), Some("shop"), Some("web")),
            "/api/v1/namespaces/shop/pods/web"
        );
        assert_eq!(
            path(&kind("apps", "deployments", true), None, None),
            "/apis/apps/v1/deployments"
        );
        assert_eq!(
            path(&kind("", "nodes", false), Some("shop"), Some("a")),
            "/api/v1/nodes/a"
        );
    }

    #[test]
    fn names_and_queries_cannot_change_the_shape_of_the_url() {
        let request = Request::get(path(&kind("", "nodes", false), None, Some("a?b#c/d")))
            .query("labelSelector", "a in (b),c=d&e")
            .query("watch", "1")
            .watching();
        assert_eq!(
            request.to_http().unwrap().uri(),
            "/api/v1/nodes/a%3Fb%23c%2Fd?labelSelector=a%20in%20%28b%29%2Cc%3Dd%26e&watch=true"
        );
    }

    #[test]
    fn a_name_cannot_add_a_term_to_its_selector() {
        let request = Request::get("/roles").only_named(r"a,b=c\d");
        assert_eq!(
            request.query,
            [(
                "fieldSelector".to_owned(),
                r"metadata.name=a\,b\=c\\d".to_owned()
            )]
        );
    }

    #[test]
    #[should_panic(expected = "an empty name")]
    fn an_empty_name_never_becomes_a_collection() {
        path(&kind("", "pods", true), Some("shop"), Some(""));
    }
}
