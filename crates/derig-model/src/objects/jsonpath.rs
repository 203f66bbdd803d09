//! JSONPaths as kubectl spells them, translated to RFC 9535 and compiled once.

use std::borrow::Cow;
use std::fmt;

use jsonpath_rust::parser::model::{JpQuery, Segment, Selector};
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde::Deserialize;
use serde_json::Value;

use super::Object;

/// A path such as `.spec.users[*].secret` or `{.metadata.labels.example\.com/suite}`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct JsonPath {
    text: String,
    query: JpQuery,
}

/// Something that paths lead into.
pub trait Subject {
    /// Every value at the path, but for nulls.
    fn at(&self, path: &JsonPath) -> Vec<Cow<'_, Value>>;

    /// The non-empty strings and the numbers at the path. A list counts as its items.
    fn texts_at(&self, path: &JsonPath) -> Vec<String> {
        let values = self.at(path);
        let items = values.iter().flat_map(|value| match value.as_ref() {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        });
        let texts = items.filter_map(|item| match item {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        });
        texts.collect()
    }
}

impl Subject for Value {
    fn at(&self, path: &JsonPath) -> Vec<Cow<'_, Value>> {
        let found = js_path_process(&path.query, self).unwrap_or_default();
        found
            .into_iter()
            .filter(|found| !found.val.is_null())
            .map(|found| Cow::Borrowed(found.val))
            .collect()
    }
}

impl Subject for Object {
    /// Builds the whole document only for unusual paths: a rule may be tried on every object of a
    /// cluster.
    fn at(&self, path: &JsonPath) -> Vec<Cow<'_, Value>> {
        let text = |text: Option<&String>| {
            text.map(|text| Cow::Owned(text.as_str().into()))
                .into_iter()
                .collect()
        };
        let fields = path.leading_fields();
        let is_plain = fields.len() == path.query.segments.len();
        match fields[..] {
            ["metadata", "name"] if is_plain => text(Some(&self.address.name)),
            ["metadata", "namespace"] if is_plain => text(self.address.namespace.as_ref()),
            ["metadata", "labels", key] if is_plain => text(self.labels.get(key)),
            ["metadata", "annotations", key] if is_plain => text(self.annotations.get(key)),
            ["kind"] if is_plain => vec![Cow::Owned(self.address.kind.kind.as_ref().into())],
            ["metadata" | "apiVersion", ..] => self
                .document()
                .at(path)
                .into_iter()
                .map(|value| Cow::Owned(value.into_owned()))
                .collect(),
            _ => self
                .body
                .as_ref()
                .map_or_else(Vec::new, |body| body.at(path)),
        }
    }
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        let invalid =
            |why: &str| format!("{text:?} is not a JSONPath such as .spec.users[*].name: {why}");
        let standard = to_standard(text).map_err(invalid)?;
        let query = parse_json_path(&standard)
            .map_err(|_| invalid("the text in its brackets is malformed"))?;
        let path = Self {
            text: text.to_owned(),
            query,
        };
        if path.leading_fields().is_empty() {
            Err(invalid("it must begin with a field's name"))
        } else {
            Ok(path)
        }
    }

    /// The part of an object's body that the path reads, two levels deep at most, such as
    /// `status.resources`.
    pub fn body_field(&self) -> Option<String> {
        match self.leading_fields()[..] {
            [] | ["metadata" | "apiVersion" | "kind", ..] => None,
            [top, second, ..] if !second.contains('.') => Some(format!("{top}.{second}")),
            [top, ..] => Some(top.to_owned()),
        }
    }

    /// The same, as deep as the path goes by plain field names, such as `spec.csi.driver`.
    pub fn narrowest_body_field(&self) -> Option<String> {
        let top = self.body_field()?;
        let plain: Vec<&str> = self
            .leading_fields()
            .into_iter()
            .take_while(|name| !name.contains('.'))
            .collect();
        Some(if plain.is_empty() {
            top
        } else {
            plain.join(".")
        })
    }

    /// The annotation that the path reads.
    pub fn annotation_key(&self) -> Option<String> {
        match self.leading_fields()[..] {
            ["metadata", "annotations", key] => Some(key.to_owned()),
            _ => None,
        }
    }

    /// The field names up to the first wildcard, index or filter.
    pub(crate) fn leading_fields(&self) -> Vec<&str> {
        let names = self
            .query
            .segments
            .iter()
            .map_while(|segment| match segment {
                Segment::Selector(Selector::Name(name)) => Some(name.as_str()),
                _ => None,
            });
        names.collect()
    }
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Quotes every dotted field, because kubectl allows `-`, `/` and `\.` there and the standard does
/// not.
fn to_standard(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let text = text
        .strip_prefix('{')
        .and_then(|inner| inner.strip_suffix('}'))
        .unwrap_or(text)
        .trim();
    let mut rest = text.strip_prefix('$').unwrap_or(text);
    let mut standard = String::from("$");
    while !rest.is_empty() {
        if rest.starts_with("..") {
            standard.push_str("..");
            rest = rest
                .strip_prefix("..")
                .filter(|after| after.starts_with('['))
                .unwrap_or(&rest[1..]);
        }
        let (step, after) = match rest.strip_prefix('.') {
            Some(field) => take_field(field)?,
            None if rest.starts_with('[') => take_brackets(rest)?,
            None => return Err("each step must begin with a dot or a bracket"),
        };
        standard.push_str(&step);
        rest = after;
    }
    Ok(standard)
}

fn take_field(text: &str) -> Result<(String, &str), &'static str> {
    if let Some(after) = text.strip_prefix('*') {
        return Ok(("[*]".to_owned(), after));
    }
    let mut name = String::new();
    let mut characters = text.chars();
    while !characters.as_str().starts_with(['.', '[']) {
        match characters.next() {
            None => break,
            Some('\\') => name.push(characters.next().ok_or("it ends in a backslash")?),
            Some(character) if character.is_alphanumeric() || "-_/".contains(character) => {
                name.push(character)
            }
            Some(_) => return Err("a field's name has a character that needs ['quotes']"),
        }
    }
    if name.is_empty() {
        return Err("a dot has no field's name after it");
    }
    Ok((format!("[{}]", Value::String(name)), characters.as_str()))
}

fn take_brackets(text: &str) -> Result<(String, &str), &'static str> {
    let mut step = String::new();
    let mut depth = 0;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            // kubectl wants dots escaped even between quotes.
            ('\\', Some(_)) if characters.as_str().starts_with('.') => continue,
            ('\\', Some(_)) => {
                step.push(character);
                step.extend(characters.next());
                continue;
            }
            (_, Some(open)) if character == open => quote = None,
            ('\'' | '"', None) => quote = Some(character),
            ('$', None) => return Err("a filter may look only at its own item, with @"),
            ('[', None) => depth += 1,
            (']', None) => depth -= 1,
            _ => {}
        }
        step.push(character);
        if depth == 0 {
            return Ok((step, characters.as_str()));
        }
    }
    Err("a bracket or quote is not closed")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn texts(path: &str) -> Vec<String> {
        let object = json!({
            "apiVersion": "db.example.com/v1", "kind": "Database",
            "metadata": {"name": "orders", "namespace": "shop", "labels": {"suite": "blue", "a.b/c-d": "dotted"}},
            "spec": {
                "users": [{"role": "admin", "secret": "root"}, {"role": "app", "secret": "web"}, {"secret": ""}],
                "mirrors": ["east", "west"], "tls-secret": "cert", "shard": 7, "unset": null,
            },
        });
        Object::from_value(&object)
            .unwrap()
            .texts_at(&JsonPath::parse(path).unwrap())
    }

    #[test]
    fn braces_and_the_root_sign_are_optional() {
        for path in [
            ".metadata.labels.suite",
            "{.metadata.labels.suite}",
            "{ $.metadata.labels.suite }",
        ] {
            assert_eq!(texts(path), ["blue"], "{path}");
        }
    }

    #[test]
    fn a_key_with_dots_is_quoted_or_escaped() {
        for path in [
            ".metadata.labels['a.b/c-d']",
            r".metadata.labels.a\.b/c-d",
            r#".metadata.labels["a\.b/c-d"]"#,
        ] {
            assert_eq!(texts(path), ["dotted"], "{path}");
        }
        assert_eq!(texts(".spec.tls-secret"), ["cert"]);
    }

    #[test]
    fn wildcards_indexes_filters_and_descent_select_values() {
        assert_eq!(texts(".spec.users[*].secret"), ["root", "web"]);
        assert_eq!(texts(".spec.users[1].secret"), ["web"]);
        assert_eq!(texts(r#".spec.users[?(@.role=="admin")].secret"#), ["root"]);
        assert_eq!(texts(".spec..secret"), ["root", "web"]);
        assert_eq!(texts(".metadata.labels.*").len(), 2);
    }

    #[test]
    fn lists_and_numbers_give_texts_and_other_values_give_none() {
        assert_eq!(texts(".spec.mirrors"), ["east", "west"]);
        assert_eq!(texts(".spec.shard"), ["7"]);
        for path in [
            ".spec.unset",
            ".spec.absent",
            ".spec.users",
            ".metadata.name[0]",
        ] {
            assert!(texts(path).is_empty(), "{path}");
        }
    }

    #[test]
    fn malformed_paths_are_errors() {
        let paths = [
            "", ".", "spec.a", ".a.", ".a..", "..a", ".a[", ".a[b]", ".a['b]", ".a b", "{.a",
            "{.a}{.b}", r".a\",
        ];
        for path in paths.into_iter().chain([".a[?(@.b==$.c)]"]) {
            assert!(JsonPath::parse(path).is_err(), "{path}");
        }
    }

    #[test]
    fn a_path_tells_which_part_of_an_object_it_reads() {
        let path = |text| JsonPath::parse(text).unwrap();
        assert_eq!(
            path(".status.inventory.entries[*].id")
                .body_field()
                .as_deref(),
            Some("status.inventory")
        );
        assert_eq!(
            path(".subjects[*].name").body_field().as_deref(),
            Some("subjects")
        );
        assert_eq!(path(".data['a.b']").body_field().as_deref(), Some("data"));
        assert_eq!(path(".metadata.name").body_field(), None);
        assert_eq!(
            path(".metadata.annotations['a.b/c']")
                .annotation_key()
                .as_deref(),
            Some("a.b/c")
        );
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_a_path_or_an_error_that_quotes_it(text in r#"[.\[\]{}$*?@()'"\\=aé0 ]{0,12}"#) {
            match JsonPath::parse(&text) {
                Ok(path) => assert_eq!(path.to_string(), text),
                Err(error) => assert!(error.starts_with(&format!("{text:?}"))),
            }
        }
    }
}
