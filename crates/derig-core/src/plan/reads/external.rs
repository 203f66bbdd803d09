//! What `--external` reads: the whole cluster, since any object may stand for something outside.

use std::collections::BTreeSet;

use derig_model::catalogue::ResourceClass;
use derig_model::names::GroupKind;
use derig_model::names::builtin::{CLAIM, DISRUPTION_BUDGET, NODE, POD, VOLUME};
use derig_model::objects::snapshot::Detail::{Full, Metadata};
use derig_model::objects::snapshot::Read;

use super::{WantedReads, is_inspected};

impl WantedReads<'_> {
    pub(super) fn external(&mut self) {
        let cluster = self.context.cluster;
        if cluster.request.external.is_none() {
            return;
        }
        let builtin = [CLAIM, VOLUME, POD, NODE, DISRUPTION_BUDGET].map(|kind| kind.id());
        let chosen_by_body: BTreeSet<&GroupKind> = (ResourceClass::ALL.into_iter())
            .flat_map(|class| cluster.catalogue.kinds_of_class(class))
            .chain(&builtin)
            .collect();
        for kind in self.kinds() {
            let needs_body = is_inspected(&kind.id) || chosen_by_body.contains(&kind.id);
            let detail = if needs_body { Full } else { Metadata };
            self.want(Read::list(&kind.id, None, detail));
        }
        // A watch reports a new object without its body.
        let newcomers = (chosen_by_body.iter()).flat_map(|kind| cluster.snapshot.of_kind(kind));
        self.want_bodies(newcomers.collect());
    }
}
