//! A finalized object needs what it names, and what that names in turn.

use super::{Class, Context, Needs};
use crate::builtin::{CLAIM, VOLUME};
use crate::inspect::reach;
use crate::inspect::references::Certainty;
use crate::snapshot::Id;

pub(super) fn add(context: Context, needs: &mut Needs) {
    let Context { cluster, scope } = context;
    // What workloads and storage need is known exactly.
    let is_opaque =
        |id: &Id| !cluster.object(*id).is_workload() && !cluster.object(*id).kind().is_any(&[CLAIM, VOLUME]);
    let users = scope.ids().filter(|&id| context.is_active(id)).filter(is_opaque);
    reach(users, |user| {
        let mut onward = Vec::new();
        for reference in cluster.references(user) {
            let (needed, path) = (cluster.object(reference.needed), &reference.path);
            // The fields of built-in kinds are known to be full of names that are no references.
            if cluster.object(user).kind().is_builtin() && reference.certainty != Certainty::Typed {
                continue;
            }
            let (class, verb) = match reference.certainty {
                Certainty::Typed | Certainty::Named => (Class::Reference, "names"),
                Certainty::Distant => (Class::Reference, "seems to name"),
                Certainty::Coincidence => (Class::Guess, "may name"),
            };
            if reference.certainty == Certainty::Distant && scope.contains(reference.needed) {
                needs
                    .warnings
                    .push((user, format!("goes before {} on a guess across namespaces ({path})", needed.address)));
            }
            for &id in [reference.needed].iter().chain(cluster.backends_of(reference.needed)) {
                needs.add(user, id, class, format!("{verb} {} ({path})", needed.address));
            }
            if class == Class::Reference && !needed.kind().is_builtin() {
                onward.push(reference.needed);
            }
        }
        onward
    });
}
