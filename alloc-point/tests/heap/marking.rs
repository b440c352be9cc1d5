//! Marking the old space in slices, while the program changes it.

use std::sync::atomic::Ordering::Relaxed;

use runtime_core_alloc_point::{Config, Mutator, Progress};

use crate::host::{Object, Slot};
use crate::watched::{
    Watched, blank_array, build, cycle, link, many, missed_barrier, store, watched,
};

/// Moves the only reference to the end of a long list into its head, which has been scanned.
fn hide_from_the_marker(mutator: &mut Mutator<Watched>, list: &Slot, is_careful: bool) -> Object {
    build(mutator, list, 2000);
    mutator.collect().unwrap();
    let [head, .., before, last] = list.list().collect::<Vec<_>>()[..] else {
        unreachable!()
    };
    // SAFETY: it is rooted.
    while !unsafe { mutator.collect_slice().map(|_| mutator.is_reached(head.0)) }.unwrap() {}
    // SAFETY: the list keeps it.
    assert!(!unsafe { mutator.is_reached(before.0) });
    if is_careful {
        store(mutator, head, 1, Some(last))
    } else {
        head.set(1, Some(last))
    }
    store(mutator, before, 0, None);
    head
}

#[test]
fn an_object_that_moves_behind_the_marker_survives() {
    let heap = watched(1, Config::default());
    let (tables, mut mutator) = (&heap.host().tables, heap.attach("main"));
    let head = hide_from_the_marker(&mut mutator, &tables.roots[0], true);
    tables.weak[0].set(head.get(1));
    assert_eq!(missed_barrier(&mut mutator), None);
    cycle(&mut mutator);
    assert_eq!(tables.weak[0].get(), head.get(1));
    mutator.verify().unwrap();
}

#[test]
fn the_verifier_finds_an_object_that_was_hidden_from_the_marker() {
    let heap = watched(1, Config::default());
    let mut mutator = heap.attach("main");
    let head = hide_from_the_marker(&mut mutator, &heap.host().tables.roots[0], false);
    assert_eq!(missed_barrier(&mut mutator), Some(head.address()));
}

#[test]
fn pins_and_ambiguous_words_hold_through_minor_collections_and_cycles() {
    let heap = watched(2, Config::default());
    let (tables, mut mutator) = (&heap.host().tables, heap.attach("main"));
    let [pinned, suspected] = [1, 2].map(|id| link(&mut mutator, id));
    let pin = heap.pin(pinned.0);
    tables.ambiguous[0].store(suspected.address() + 9, Relaxed);
    tables.weak[0].set(Some(pinned));
    tables.weak[1].set(Some(suspected));
    let weak = || [0, 1].map(|at| tables.weak[at].get());
    for _ in 0..2 {
        cycle(&mut mutator);
        assert_eq!(weak(), [Some(pinned), Some(suspected)]);
    }
    drop(pin);
    tables.ambiguous[0].store(0, Relaxed);
    cycle(&mut mutator);
    assert_eq!((weak(), heap.stats().bytes_live), ([None; 2], 0));
}

#[test]
#[cfg_attr(miri, ignore = "the array is too long")]
fn no_pause_scans_more_than_a_part_of_a_huge_array() {
    const LENGTH: usize = 3 << 20;
    let heap = watched(1, Config::default());
    let (host, mut mutator) = (heap.host(), heap.attach("main"));
    let array = blank_array(&mut mutator, LENGTH);
    host.tables.roots[0].set(Some(array));
    for index in (0..LENGTH).step_by(1000) {
        let element = link(&mut mutator, index);
        store(&mutator, array, index, Some(element));
    }
    let (mut most, mut total) = (0, 0);
    assert!(host.scanned.swap(0, Relaxed) < LENGTH / 2);
    for _ in 0..2 {
        while mutator.collect_slice().unwrap() == Progress::Unfinished {
            let scanned = host.scanned.swap(0, Relaxed);
            (most, total) = (most.max(scanned), total + scanned);
        }
    }
    assert!(total >= LENGTH && most < LENGTH / 20, "{most} of {total}");
    (0..LENGTH)
        .step_by(1000)
        .for_each(|index| array.get(index).unwrap().check(index as u64));
}

#[test]
fn a_chain_of_ephemerons_takes_one_pass_in_every_kind_of_trace() {
    const COUNT: usize = many(40_000);
    let traces: [fn(&mut Mutator<Watched>); 3] = [
        |it| it.collect_young().unwrap(),
        cycle,
        |it| it.collect().unwrap(),
    ];
    for (kind, trace) in traces.into_iter().enumerate() {
        let heap = watched(COUNT, Config::default());
        let (host, mut mutator) = (heap.host(), heap.attach("main"));
        let tables = &host.tables;
        let make = |id| {
            Object::initialise(
                // SAFETY: each is initialised at once. No collection comes, so they are all young.
                unsafe {
                    mutator
                        .bump_shared(16)
                        .unwrap_or_else(|| mutator.take(16).unwrap())
                },
                id,
                0,
                16,
            )
        };
        let keys: Vec<_> = (0..=COUNT as u64).map(make).collect();
        // Each value is the key of the entry before it, and the middle of the chain is rooted.
        for index in 0..COUNT {
            tables.weak[index].set(Some(keys[index + 1]));
            host.values[index].set(Some(keys[index]));
        }
        if kind == 1 {
            tables.roots[0].set(Some(keys[COUNT]));
            mutator.collect().unwrap();
        }
        tables.roots[0].set(tables.weak[COUNT / 2].get());
        host.weak_passes.store(0, Relaxed);
        trace(&mut mutator);
        assert!(host.weak_passes.load(Relaxed) <= 3);
        for (index, value) in host.values.iter().enumerate() {
            assert_eq!(
                value.get().map(Object::id),
                (index <= COUNT / 2).then_some(index as u64)
            );
        }
    }
}

/// With the default hooks, a weak slot that can be read between any two slices is safe to use.
#[test]
fn a_host_is_told_of_the_dead_in_the_pause_that_ends_the_marking() {
    for length in (0..1400).step_by(if cfg!(miri) { 700 } else { 50 }) {
        for slices in 1..6 {
            let heap = watched(2, Config::default());
            let (tables, mut mutator) = (&heap.host().tables, heap.attach("main"));
            build(&mut mutator, &tables.roots[0], length);
            build(&mut mutator, &tables.roots[1], 1);
            mutator.collect_young().unwrap();
            tables.weak[0].set(tables.roots[1].get());
            tables.roots[1].set(None);
            (0..slices).for_each(|_| _ = mutator.collect_slice().unwrap());
            tables.roots[1].set(tables.weak[0].get());
            cycle(&mut mutator);
            mutator.verify().unwrap();
        }
    }
}

#[test]
fn a_cycle_ends_however_fast_pins_come_and_go() {
    let heap = watched(0, Config::default());
    let (mut mutator, mut _pins) = (heap.attach("main"), Vec::new());
    let has_ended = (0..50).any(|_| {
        _pins = (0..100)
            .map(|id| heap.pin(link(&mut mutator, id).0))
            .collect();
        mutator.collect_slice() == Ok(Progress::Finished)
    });
    assert!(has_ended);
}
