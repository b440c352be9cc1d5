//! Minor collections, and the barrier that they rest on.

use std::sync::atomic::Ordering::Relaxed;

use runtime_core_alloc_point::{Config, barrier};

use crate::host::{KIB, MIB, Object, size_for};
use crate::watched::{blank_array, build, link, many, missed_barrier, store, watched};

#[test]
fn a_minor_collection_scans_its_survivors_and_no_old_object() {
    let heap = watched(1, Config::default());
    let (host, mut mutator) = (heap.host(), heap.attach("main"));
    let list = &host.tables.roots[0];
    build(&mut mutator, list, many(100_000));
    mutator.collect().unwrap();
    let (old, live) = (list.get().unwrap(), heap.stats().bytes_live);

    let [_, young, _] = [1, 2, 3].map(|id| link(&mut mutator, id));
    store(&mutator, old, 1, Some(young));
    host.scanned.store(0, Relaxed);
    mutator.collect_young().unwrap();
    assert_eq!(host.scanned.load(Relaxed), 2);
    assert_eq!(list.get(), Some(old));
    assert_ne!(old.get(1), Some(young));
    old.get(1).unwrap().check(2);
    assert_eq!(heap.stats().bytes_live, live + size_for(2, 0));
}

#[test]
fn what_a_store_makes_reachable_is_promoted_side_by_side() {
    const COUNT: usize = 8;
    let heap = watched(1, Config::default());
    let (root, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    root.set(Some(Object::new(
        &mut mutator,
        0,
        COUNT,
        size_for(COUNT, 0),
    )));
    mutator.collect().unwrap();
    let table = root.get().unwrap();
    for index in 0..COUNT {
        let [parent, child] = [1, 2].map(|id| link(&mut mutator, id));
        store(&mutator, parent, 0, Some(child));
        store(&mutator, table, index, Some(parent));
    }
    mutator.collect_young().unwrap();
    for parent in (0..COUNT).map(|index| table.get(index).unwrap()) {
        let child = parent.get(0).unwrap();
        assert_eq!(child.address(), parent.address() + parent.size());
    }
}

#[test]
fn the_published_sequence_agrees_with_the_barrier() {
    let heap = watched(1, Config::default());
    let (root, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    for size in [16, 100 * KIB, 5 * MIB] {
        root.set(Some(Object::new(&mut mutator, 0, 0, size)));
        for is_old in [false, true] {
            let object = root.get().unwrap().0;
            let state = object.as_ptr().map_addr(|at| {
                (at & !barrier::CHUNK_MASK) + (at >> barrier::PAGE_SHIFT & barrier::TABLE_MASK)
            });
            // SAFETY: that is the table, and this is an object.
            let answers = unsafe {
                (
                    state.read() & barrier::WATCHED != 0,
                    mutator.is_watched(object),
                )
            };
            assert_eq!(answers, (is_old, is_old));
            mutator.collect_young().unwrap();
        }
    }
}

#[test]
fn the_verifier_finds_a_young_object_that_was_stored_without_the_barrier() {
    let heap = watched(2, Config::default());
    let (roots, mut mutator) = (&heap.host().tables.roots, heap.attach("main"));
    roots
        .iter()
        .for_each(|root| root.set(Some(link(&mut mutator, 1))));
    mutator.collect_young().unwrap();
    let ([careful, careless], young) = (
        [0, 1].map(|at| roots[at].get().unwrap()),
        link(&mut mutator, 2),
    );
    store(&mutator, careful, 0, Some(young));
    assert_eq!(missed_barrier(&mut mutator), None);
    careless.set(0, Some(young));
    assert_eq!(missed_barrier(&mut mutator), Some(careless.address()));
}

#[test]
#[cfg_attr(miri, ignore = "the array is too long")]
fn stores_that_overflow_the_log_are_found_through_cards() {
    for length in [200_000, 1_000_000] {
        let heap = watched(1, Config::default());
        let mut mutator = heap.attach("main");
        let array = blank_array(&mut mutator, length);
        heap.host().tables.roots[0].set(Some(array));
        for id in 1..3 {
            let young = link(&mut mutator, id);
            (0..length).for_each(|index| store(&mutator, array, index, Some(young)));
            assert!(mutator.is_poll_due());
            mutator.verify().unwrap();
            mutator.collect_young().unwrap();
            assert_ne!(array.get(0), Some(young));
            assert!((0..length).all(|index| array.get(index) == array.get(0)));
            array.get(0).unwrap().check(id as u64);
        }
    }
}

#[test]
fn a_few_stores_from_each_of_many_threads_make_no_pause_due() {
    let heap = watched(1, Config::default());
    let (root, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    root.set(Some(link(&mut mutator, 0)));
    mutator.collect_young().unwrap();
    let (old, young) = (root.get().unwrap(), link(&mut mutator, 1));
    for _ in 0..200 {
        let request = heap.attach("request");
        old.set(0, None);
        store(&request, old, 0, Some(young));
        assert!(!request.is_poll_due());
    }
}

#[test]
#[cfg(all(unix, feature = "signals", not(miri)))]
fn collections_are_whole_while_a_thread_has_no_barrier() {
    let heap = watched(1, Config::default());
    let (root, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    root.set(Some(link(&mut mutator, 1)));
    mutator.collect_young().unwrap();
    // SAFETY: it is dropped below, and the hooks only read and write slots.
    let mut preemptible = unsafe { heap.attach_preemptible("preemptible") }.unwrap();
    let young = Object::new(&mut preemptible, 2, 0, 16);
    root.get().unwrap().set(0, Some(young));
    drop(preemptible);
    for _ in 0..2 {
        mutator.collect_young().unwrap();
        root.get().unwrap().get(0).unwrap().check(2);
    }
    assert_eq!(
        (
            heap.stats().whole_collections,
            heap.stats().minor_collections
        ),
        (1, 2)
    );
}
