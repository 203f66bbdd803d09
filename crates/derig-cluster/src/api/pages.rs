//! A list, one page at a time, so that a caller need not hold all of it.

use derig_model::names::kinds::Kind;
use derig_model::objects::snapshot::Detail;
use derig_model::objects::{Object, Wire};
use serde::Deserialize;

use super::reads::Decoder;
use super::{Api, Error, Request};

const METADATA_PAGE: &str = "5000";
const FULL_PAGE: &str = "500";
/// How often a list starts again when the server has compacted the version that its pages belong to.
const RESTARTS: usize = 2;

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    metadata: AnswerMetadata,
    items: Option<Vec<Wire>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AnswerMetadata {
    resource_version: String,
    r#continue: String,
}

pub struct Page {
    pub objects: Vec<Object>,
    /// Any earlier pages no longer count.
    pub is_first: bool,
}

pub struct Pages<'a> {
    api: &'a Api,
    decoder: Decoder,
    first: Request,
    /// What asks for the next page: empty for the first, and `None` after the last.
    token: Option<String>,
    restarts: usize,
    /// Where a watch can take over, after the last page.
    pub resource_version: String,
}

impl<'a> Pages<'a> {
    pub fn new(api: &'a Api, kind: &Kind, detail: Detail, request: Request) -> Self {
        let decoder = Decoder::new(kind, detail);
        let first = if decoder.whole {
            request.query("limit", FULL_PAGE)
        } else {
            request.metadata_list().query("limit", METADATA_PAGE)
        };
        Self {
            api,
            decoder,
            first,
            token: Some(String::new()),
            restarts: 0,
            resource_version: String::new(),
        }
    }

    pub async fn next(&mut self) -> Result<Option<Page>, Error> {
        while let Some(token) = self.token.take() {
            let is_first = token.is_empty();
            let mut request = self.first.clone();
            if !is_first {
                request = request.query("continue", token);
            }
            match self.api.send_with_retries::<Answer>(request).await {
                Ok(Answer { metadata, items }) => {
                    self.resource_version = metadata.resource_version;
                    self.token = Some(metadata.r#continue).filter(|token| !token.is_empty());
                    let wires = items.into_iter().flatten();
                    let objects = wires.map(|wire| self.decoder.object(wire)).collect();
                    return Ok(Some(Page { objects, is_first }));
                }
                Err(error) if error.code() == Some(410) && self.restarts < RESTARTS => {
                    self.token = Some(String::new());
                    self.restarts += 1;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
