//! Making the reads and dry runs that an inquiry asks for.

use std::time::Duration;

use derig_core::explain::{Diagnosis, Inquiry, Next, UnpagedList};
use derig_core::run::{Reply, Write};
use derig_core::target::history::Probe;
use derig_model::objects::denial::Verdict;
use derig_model::objects::snapshot::Snapshot;
use futures::future::join_all;

use super::logs;
use super::planning::{Error, read_into, served};
use crate::api::writes::Prepared;
use crate::api::{Api, Request, path};

const LIST_TIME: Duration = Duration::from_secs(5);

/// Changes nothing in the cluster.
pub async fn diagnose(api: &Api, inquiry: &mut Inquiry) -> Result<Diagnosis, Error> {
    loop {
        match inquiry.advance() {
            Next::Diagnosis(diagnosis) => return Ok(*diagnosis),
            Next::Read(wanted) => read_into(api, &mut inquiry.snapshot, wanted).await?,
            Next::Logs(sources) => {
                let read = sources
                    .iter()
                    .map(|source| logs::read(api, &inquiry.snapshot.kinds, source));
                let read = join_all(read).await;
                inquiry.logs.extend(sources.into_iter().zip(read));
            }
            Next::UnpagedLists(lists) => {
                let answers = (lists.iter()).map(|list| lacks_cache(api, &inquiry.snapshot, list));
                let answers = join_all(answers).await;
                let kinds = lists.into_iter().map(|list| list.kind);
                inquiry.lacks_cache.extend(kinds.zip(answers));
            }
            Next::Probe(probes) => {
                let verdicts = join_all(
                    probes
                        .iter()
                        .map(|probe| dry_run(api, &inquiry.snapshot, probe)),
                )
                .await;
                inquiry.verdicts.extend(probes.into_iter().zip(verdicts));
            }
        }
    }
}

/// The refusal is the answer, so its `Retry-After` is not waited for.
async fn lacks_cache(api: &Api, snapshot: &Snapshot, list: &UnpagedList) -> bool {
    let mut kind = served(&snapshot.kinds, &list.kind).clone();
    kind.versions = vec![list.version.clone()];
    let request = Request::get(path(&kind, Some(&list.namespace), None)).metadata_list();
    let answer = tokio::time::timeout(LIST_TIME, api.first_bytes(request, 0)).await;
    matches!(answer, Ok(Err(error)) if error.to_string().starts_with("storage is (re)initializing"))
}

async fn dry_run(api: &Api, snapshot: &Snapshot, probe: &Probe) -> Verdict {
    let (object, write) = match probe {
        Probe::Delete(id) => (&snapshot[*id], Write::Delete { exact: false }),
        Probe::Patch(id, name) => (&snapshot[*id], Write::RemoveFinalizer(name.clone())),
        Probe::Kind(..) | Probe::Retain(..) => return Verdict::Unknown,
    };
    if snapshot.is_aggregated(object.kind()) {
        return Verdict::Unknown;
    }
    let answer = Prepared::new(served(&snapshot.kinds, object.kind()), object, &write, true)
        .dry_run_result(api)
        .await;
    match (answer, write) {
        (Ok(after), Write::RemoveFinalizer(name))
            if after
                .as_ref()
                .is_some_and(|patched| patched.has_finalizer(&name)) =>
        {
            Verdict::Undone
        }
        (Ok(_), _) => Verdict::Passed,
        // Another finalizer has gone since the read, and the dry run would have put it back.
        (Err(Reply::Denied(denial)), _) if denial.message.ends_with(" at metadata.finalizers") => {
            Verdict::Unknown
        }
        // Another object has taken the name since the read.
        (Err(Reply::Denied(denial)), _) if denial.message.ends_with(" at metadata.uid") => {
            Verdict::Unknown
        }
        (Err(Reply::Denied(denial)), _) => Verdict::Denied(denial),
        (Err(Reply::Failed { message, .. }), _) => Verdict::Failed(message),
        (Err(_), _) => Verdict::Unknown,
    }
}
