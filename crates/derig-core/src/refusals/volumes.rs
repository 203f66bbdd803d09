//! Outside volumes that would lose their driver, and outside claims that would lose their volume.

use super::{Stake, Way};
use crate::builtin::{CSI_DRIVER, VOLUME};
use crate::edges::Context;
use crate::request::Risk;
use crate::snapshot::Id;

pub(super) fn find(context: Context) -> Vec<Stake> {
    let cluster = context.cluster;
    let stake_of = |volume: Id| {
        if context.removes(volume) {
            let claim = claim_of(context, volume).filter(|&claim| context.is_outside(claim))?;
            let reason = format!("is bound to {}", cluster.object(volume).address);
            return Some(Stake {
                risk: Risk::Volumes,
                outsider: claim,
                culprit: volume,
                reason,
                way: Way::Advice("name it too"),
            });
        }
        let culprit = lost_part(context, volume).filter(|_| context.is_outside(volume))?;
        stake(
            context,
            volume,
            culprit,
            format!("could not be mounted or erased without {}", cluster.object(culprit).address),
        )
    };
    cluster.snapshot.of_kinds(&[VOLUME]).filter_map(stake_of).collect()
}

fn claim_of(context: Context, volume: Id) -> Option<Id> {
    context.cluster.snapshot.at(&context.cluster.object(volume).claim_address()?)
}

/// A member that the volume's driver consists of or reads.
fn lost_part(context: Context, volume: Id) -> Option<Id> {
    let cluster = context.cluster;
    let drivers = cluster.drivers_of(volume);
    let has_stand_in = |lost: Id| {
        drivers.iter().any(|&it| !context.scope.deletes(it) && cluster.object(it).kind() == cluster.object(lost).kind())
    };
    let registration =
        cluster.object(volume).text("/spec/csi/driver").and_then(|name| cluster.snapshot.find(CSI_DRIVER, None, name));
    let irreplaceable = drivers.iter().copied().filter(|&id| !has_stand_in(id));
    irreplaceable.chain(registration).chain(cluster.secrets_of(volume)).find(|&id| context.removes(id))
}

/// `None` for a retained volume that nobody will be using.
pub(super) fn stake(context: Context, volume: Id, culprit: Id, reason: String) -> Option<Stake> {
    let object = context.cluster.object(volume);
    let is_unused = claim_of(context, volume).map_or(!object.is_bound(), |claim| context.scope.deletes(claim));
    let is_idle = is_unused && !object.is_reclaimed() && object.alive();
    (!is_idle).then_some(Stake {
        risk: Risk::Volumes,
        outsider: volume,
        culprit,
        reason,
        way: Way::Advice("name its claim too"),
    })
}
