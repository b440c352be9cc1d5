//! The collector's hook.

use std::ptr::NonNull;

use super::*;

/// Copies `from` and tells the hook. The old words are left looking fresh.
fn collect(vm: &Vm, from: &mut Vec<LockWord>) {
    let old = from.as_ptr().addr();
    let to: Vec<LockWord> = from.iter_mut().map(std::mem::take).collect();
    let index = |word: NonNull<LockWord>| (word.addr().get() - old) / size_of::<LockWord>();
    vm.monitors
        .relocate(|word| Some(NonNull::from(&to[index(word)])));
    *from = to;
}

#[test]
fn holds_and_hashes_follow_objects_that_move() {
    for vm in POLICIES.map(Vm::new) {
        let [mut holder, mut rival] = ["holder", "rival"].map(|name| vm.owner(name));
        let mut heap = words(DEEP);
        heap.iter().for_each(|word| vm.enter(&mut holder, word));
        let hashes = |heap: &[LockWord], owner: &mut Owner| -> Vec<u32> {
            heap.iter()
                .step_by(5)
                .map(|word| vm.hash(owner, word))
                .collect()
        };
        let before = hashes(&heap, &mut rival);
        for step in [7, 3, 1] {
            collect(&vm, &mut heap);
            assert!(
                heap.iter()
                    .step_by(step)
                    .all(|word| !vm.visit(&mut rival, word))
            );
        }
        heap.iter().for_each(|word| holder.exit(word).unwrap());
        collect(&vm, &mut heap);
        assert!(heap.iter().all(|word| vm.visit(&mut rival, word)));
        assert_eq!(hashes(&heap, &mut holder), before);
    }
}

#[test]
fn a_lock_held_since_an_earlier_epoch_stays_held_wherever_it_moves() {
    for moves in 1..20 {
        let (vm, mut heap) = (Vm::new(IN_BULK), words(moves * 10));
        let [mut holder, mut rival] = ["holder", "rival"].map(|name| vm.owner(name));
        vm.enter(&mut holder, &heap[0]);
        assert!(vm.visit(&mut holder, &heap[1]) && vm.visit(&mut rival, &heap[1]));
        collect(&vm, &mut heap);
        assert!(!vm.visit(&mut rival, &heap[0]));
    }
}

#[test]
fn dead_objects_give_back_their_monitors_and_their_ended_holders() {
    for vm in POLICIES.map(Vm::new) {
        let [mut live, mut ended] = ["live", "ended"].map(|name| vm.owner(name));
        let heap = words(2 * DEEP);
        heap[..DEEP]
            .iter()
            .for_each(|word| vm.enter(&mut live, word));
        heap[DEEP..]
            .iter()
            .for_each(|word| vm.enter(&mut ended, word));
        assert!(!vm.visit(&mut live, &heap[DEEP]));
        drop((ended, heap));
        assert!(vm.monitors.stats().monitors > 0);

        vm.monitors.relocate(|_| None);
        assert_eq!(vm.monitors.snapshot().to_string(), "\"live\" RUNNABLE\n");
        let stats = vm.monitors.stats();
        assert_eq!((stats.monitors, stats.deflations), (0, stats.inflations));
    }
}

fn count_recent(vm: &Vm) -> usize {
    let mut calls = 0;
    vm.monitors.relocate_recent(|word| {
        calls += 1;
        Some(word)
    });
    calls
}

#[test]
fn a_minor_collection_visits_no_idle_owner_and_no_old_monitor() {
    for vm in POLICIES.map(Vm::new) {
        let (old, young) = (words(100), LockWord::new());
        let mut owners: Vec<_> = old.iter().map(|_| vm.owner("idle")).collect();
        for (at, (owner, word)) in owners.iter_mut().zip(&old).enumerate() {
            (0..[1, DEEP][at % 2]).for_each(|_| vm.enter(owner, word));
        }
        assert_eq!([count_recent(&vm), count_recent(&vm)], [100, 0]);
        vm.enter(&mut owners[0], &young);
        assert_eq!([count_recent(&vm), count_recent(&vm)], [2, 0]);

        let mut all = 0;
        vm.monitors.relocate(|word| (all += 1, Some(word)).1);
        assert_eq!(all, 101);
    }
}

#[test]
fn every_kind_of_hold_follows_its_object_out_of_the_nursery() {
    for vm in POLICIES.map(Vm::new) {
        let [mut holder, mut rival] = ["holder", "rival"].map(|name| vm.owner(name));
        let old = words(2 * DEEP);
        for (at, promoted) in old.iter().enumerate() {
            let young = LockWord::new();
            match at % 4 {
                0 => {}
                1 => assert!(vm.visit(&mut holder, &young)),
                2 => assert!(vm.visit(&mut rival, &young)),
                _ => _ = vm.hash(&mut rival, &young),
            }
            count_recent(&vm);
            vm.enter(&mut holder, &young);
            let [from, to] = [&young, promoted].map(NonNull::from);
            // SAFETY: nobody is using either word.
            unsafe { from.copy_to(to, 1) };
            vm.monitors
                .relocate_recent(|word| Some(if word == from { to } else { word }));
            assert!(holder.holds(promoted));
        }
        assert!(!old.iter().any(|word| vm.visit(&mut rival, word)));
        old.iter().for_each(|word| holder.exit(word).unwrap());
    }
}

#[test]
fn a_sweep_in_pieces_finds_every_dead_lock_while_owners_come_and_go() {
    let (vm, dead, live) = (Vm::new(Policy::ADAPTIVE), words(40), words(40));
    let mut busy = Vec::new();
    for (at, (dead, live)) in dead.iter().zip(&live).enumerate() {
        let [mut ended, mut owner] = ["ended", "busy"].map(|name| vm.owner(name));
        for _ in 0..[1, DEEP][at % 2] {
            vm.enter(&mut ended, dead);
            vm.enter(&mut owner, live);
        }
        busy.push((owner, live));
    }
    let is_live =
        |word: NonNull<LockWord>| !dead.as_ptr_range().contains(&word.as_ptr().cast_const());
    let (mut asked, mut pieces) = (0, 1);
    while !vm.monitors.sweep(4, |word| (asked += 1, is_live(word)).1) {
        pieces += 1;
        assert!(std::mem::take(&mut asked) <= 4);
        let (mut owner, word) = busy.swap_remove(pieces % busy.len());
        while owner.exit(word).is_ok() {}
        busy.push((vm.owner("busy"), word));
        count_recent(&vm);
    }
    assert!(pieces > 10);
    let owners = vm.monitors.snapshot().owners;
    assert!(owners.iter().all(|owner| owner.name == "busy"));
}
