//! The barrier tables.

use runtime_core_barriers::cookbook::{Access::*, Architecture, Barrier, Barrier::*};

#[test]
fn placement_follows_the_cookbook() {
    let [ll, ls, ss, sl] = [LoadLoad, LoadStore, StoreStore, StoreLoad].map(Some);
    let kinds = [
        &[PlainLoad][..],
        &[PlainStore],
        &[VolatileLoad, MonitorEnter],
        &[VolatileStore, MonitorExit],
        &[FinalStore],
    ];
    let table = [
        [None, None, None, ls, None],
        [None, None, None, ss, None],
        [ll, ls, ll, ls, ls],
        [None, None, sl, ss, None],
        [None, ss, None, ss, None],
    ];
    for (firsts, row) in kinds.into_iter().zip(table) {
        for (seconds, expected) in kinds.into_iter().zip(row) {
            for (&first, &second) in firsts
                .iter()
                .flat_map(|a| seconds.iter().map(move |b| (a, b)))
            {
                assert_eq!(
                    Barrier::between(first, second),
                    expected,
                    "{first:?}, {second:?}"
                );
            }
        }
    }
}

#[test]
fn any_host_can_look_up_any_architecture() {
    assert_eq!(Release.instruction(Architecture::X86_64), "");
    assert_eq!(Release.instruction(Architecture::Aarch64), "dmb ish");
    assert_eq!(StoreStore.instruction(Architecture::ArmV7), "dmb ishst");
    assert_eq!(Acquire.instruction(Architecture::RiscV), "fence r, rw");
    assert_eq!(StoreLoad.instruction(Architecture::PowerPc), "sync");
    assert_eq!(
        StoreLoad.instruction(Architecture::SparcV9),
        "membar #StoreLoad"
    );
}

/// With `lwsync`, PowerPC allows IRIW between loads, R between stores, and WRW+WR from one to the other.
#[test]
fn powerpc_has_sync_between_any_two_synchronizing_accesses() {
    let synchronizing = [VolatileLoad, VolatileStore, MonitorEnter, MonitorExit];
    for first in synchronizing {
        for second in synchronizing {
            let barrier = Barrier::between(first, second).unwrap();
            assert_eq!(barrier.instruction(Architecture::PowerPc), "sync");
            assert_eq!(Architecture::PowerPc.between(first, second), "sync");
        }
    }
}

#[test]
fn a_pair_of_accesses_gets_no_more_than_it_needs() {
    let powerpc = |first, second| Architecture::PowerPc.between(first, second);
    assert_eq!(powerpc(VolatileLoad, PlainLoad), "lwsync");
    assert_eq!(powerpc(PlainStore, MonitorExit), "lwsync");
    assert_eq!(powerpc(FinalStore, PlainStore), "lwsync");
    assert_eq!(powerpc(PlainLoad, PlainStore), "");
    assert_eq!(Architecture::X86_64.between(VolatileLoad, VolatileLoad), "");
}
