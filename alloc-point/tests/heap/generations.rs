//! Minor collections, marking in slices, and the barrier that they rest on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use runtime_core_alloc_point::{Config, Error, Mutator, Pool, Progress, barrier};

use crate::host::{KIB, MIB, Object, Slot, limit, size_for};
use crate::watched::{IS_LEADER, Watched, cycle, store, watched};

/// Scales a count down where the tests are interpreted.
const fn many(count: usize) -> usize {
    if cfg!(miri) { count / 500 } else { count }
}

fn link(mutator: &mut Mutator<Watched>, id: usize) -> Object {
    Object::new(mutator, id as u64, 2, size_for(2, 0))
}

/// Puts `count` new links on a list.
fn build(mutator: &mut Mutator<Watched>, list: &Slot, count: usize) {
    for id in 0..count {
        let object = link(mutator, id);
        store(mutator, object, 0, list.get());
        list.set(Some(object));
    }
}

/// An array of nulls that no minor collection scans.
fn blank_array(mutator: &mut Mutator<Watched>, length: usize) -> Object {
    let size = size_for(length, 0);
    // SAFETY: with an id of zero, the header is all that it needs.
    let array = Object(unsafe { mutator.zeroed(size) }.unwrap());
    array.set_header(size, length);
    array
}

fn missed_barrier(mutator: &mut Mutator<Watched>) -> Option<usize> {
    match mutator.verify() {
        Err(Error::Corrupt { address, problem }) if problem.contains("barrier") => Some(address),
        result => result.map(|()| None).unwrap(),
    }
}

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

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn old_garbage_is_reclaimed_with_no_whole_collection() {
    const LIVE: usize = 16 * MIB;
    for (size, config) in [
        (64, Config::default()),
        (2000, limit(LIVE * 3 / 2)),
        (300 * KIB, Config::default()),
    ] {
        let heap = watched(1, config);
        let (count, mut mutator) = (LIVE / size, heap.attach("main"));
        let table = blank_array(&mut mutator, count.max(5000));
        heap.host().tables.roots[0].set(Some(table));
        let (mut random, mut peak) = (fastrand::Rng::with_seed(1), 0);
        for step in 0..8 * count {
            let index = if step < count {
                step
            } else {
                random.usize(..count)
            };
            let object = Object::new(&mut mutator, index as u64, 0, size);
            store(&mutator, table, index, Some(object));
            if step % (count / 50) == 0 {
                peak = peak.max(heap.stats().bytes_resident);
            }
        }
        (0..count).for_each(|index| table.get(index).unwrap().check(index as u64));
        let stats = heap.stats();
        assert!(
            stats.whole_collections == 0 && stats.marking_cycles >= 3,
            "{stats:?}"
        );
        assert!(peak < 2 * LIVE + 24 * MIB, "{peak} {stats:?}");
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn objects_of_any_one_size_fill_three_quarters_of_the_limit() {
    for bytes in [MIB, 16 * MIB] {
        let sizes = std::iter::successors(Some(24), |size| {
            Some((size * 9 / 7usize).next_multiple_of(8))
        });
        let edges = (11..18).map(|bits| (1 << bits) + 16);
        for size in sizes.take_while(|&size| size < bytes / 6).chain(edges) {
            let heap = watched(1, limit(bytes));
            let (list, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
            let mut total = 0;
            while let Ok(object) = Object::try_new(&mut mutator, 1, 1, size) {
                store(&mutator, object, 0, list.get());
                list.set(Some(object));
                total += size;
            }
            assert!(total >= bytes / 4 * 3, "{total} of {bytes}, by {size}");
            // Wasm cannot give back a page that it has touched.
            let resident = heap.stats().bytes_resident;
            assert!(
                cfg!(target_family = "wasm") || resident <= bytes,
                "{resident} resident of {bytes}, by {size}"
            );
        }
    }
}

#[test]
fn allocation_that_cannot_collect_asks_for_a_poll_before_it_gives_up() {
    let heap = watched(1, limit(256 * KIB));
    let (root, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    let attempt = |mutator: &Mutator<Watched>, count: usize| {
        // SAFETY: each is initialised at once.
        let mut make = |_| unsafe {
            mutator
                .take(40 * KIB)
                .map(|at| Object(at).set_header(40 * KIB, 0))
        };
        (0..count).try_for_each(&mut make)
    };
    let size = 40 * KIB;
    root.set(Some(link(&mut mutator, 1)));
    let before = root.get();
    assert_eq!(attempt(&mutator, 4), Ok(()));
    assert!(mutator.is_poll_due());
    assert_eq!(attempt(&mutator, 4), Err(Error::PollNeeded { size }));
    assert_eq!((root.get(), heap.stats().collections), (before, 0));
    mutator.poll();
    assert_eq!(attempt(&mutator, 4), Ok(()));
    mutator.poll();

    assert_eq!(attempt(&mutator, 7), Err(Error::PollNeeded { size }));
    mutator.poll();
    mutator.poll();
    assert_eq!(attempt(&mutator, 7), Err(Error::OutOfMemory { size }));
    // The program gives up, and what it asks for later is a new matter.
    mutator.poll();
    assert_eq!(attempt(&mutator, 7), Err(Error::PollNeeded { size }));
    mutator.poll();
    assert_eq!(attempt(&mutator, 5), Ok(()));
}

#[test]
fn memory_outside_the_heap_brings_collections_on() {
    let heap = watched(0, Config::default());
    let mut mutator = heap.attach("main");
    for _ in 0..20 {
        mutator.charge(MIB);
        mutator.poll();
    }
    mutator.charge(usize::MAX);
    mutator.poll();
    let stats = heap.stats();
    assert!(
        stats.minor_collections >= 10 && stats.marking_cycles > 0,
        "{stats:?}"
    );
}

#[test]
fn a_stop_sends_the_next_allocation_to_a_poll() {
    let heap = watched(0, Config::default());
    let mut mutator = heap.attach("main");
    link(&mut mutator, 1);
    thread::scope(|scope| {
        scope.spawn(|| drop(heap.world().stop()));
        // SAFETY: the point's limit is an atomic word.
        let limit = unsafe {
            &*std::ptr::from_ref(mutator.point())
                .byte_add(runtime_core_alloc_point::AllocationPoint::LIMIT_OFFSET)
                .cast::<std::sync::atomic::AtomicUsize>()
        };
        while limit.load(Relaxed) != 0 {
            thread::yield_now();
        }
        link(&mut mutator, 2).check(2);
    });
}

/// Runs `pause` until a second thread has helped with it, on lists that each point into the next.
fn with_a_helper(config: Config, pause: fn(&mut Mutator<Watched>)) {
    const LENGTH: usize = if cfg!(miri) { 100 } else { 4000 };
    if thread::available_parallelism().map_or(1, usize::from) < 2 {
        return eprintln!("skipped: there is no second core");
    }
    let heap = watched(32, config);
    let (host, mut mutator, done) = (heap.host(), heap.attach("leader"), AtomicBool::new(false));
    let lists = &host.tables.roots;
    lists
        .iter()
        .for_each(|list| build(&mut mutator, list, LENGTH));
    let neighbours = || {
        lists
            .windows(2)
            .flat_map(|pair| pair[0].list().zip(pair[1].list()))
    };
    neighbours().for_each(|(link, next)| store(&mutator, link, 1, Some(next)));
    IS_LEADER.set(true);
    host.awaits_help.store(true, Relaxed);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut helper = heap.attach("helper");
            while !done.load(Relaxed) {
                helper.poll();
            }
        });
        let mut helped = 0;
        for _ in 0..200 {
            pause(&mut mutator);
            helped += usize::from(host.helped.swap(false, Relaxed));
            if helped == if cfg!(miri) { 1 } else { 5 } {
                break;
            }
        }
        done.store(true, Relaxed);
        assert!(helped > 0);
    });
    mutator.verify().unwrap();
    assert!(neighbours().all(|(link, next)| link.get(1) == Some(next)));
    assert_eq!(
        heap.stats().bytes_live,
        lists.len() * LENGTH * size_for(2, 0)
    );
}

#[test]
fn a_thread_that_waits_for_a_slice_helps_to_mark() {
    with_a_helper(Config::default(), cycle);
}

#[test]
fn a_thread_that_waits_for_a_whole_collection_helps_to_copy() {
    for config in [
        Config::default().min_size(32 * MIB),
        limit(7 * MIB).min_size(7 * MIB),
    ] {
        with_a_helper(config, |mutator| mutator.collect().unwrap());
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

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn large_objects_do_not_outrun_the_marking() {
    const LIVE: usize = 16 * MIB;
    for (size, may_collect) in [(2 * MIB, false), (500 * KIB, true)] {
        let heap = watched(2, Config::default());
        let (roots, mut mutator) = (&heap.host().tables.roots, heap.attach("main"));
        build(&mut mutator, &roots[0], LIVE / size_for(2, 0));
        for _ in 0..300 * MIB / size {
            // SAFETY: with no references, the header is all that an object needs.
            let buffer = Object(
                unsafe {
                    if may_collect {
                        mutator.refill(size)
                    } else {
                        mutator.take(size)
                    }
                }
                .unwrap(),
            );
            buffer.set_header(size, 0);
            roots[1].set(Some(buffer));
            mutator.poll();
            let stats = heap.stats();
            assert!(
                stats.bytes_resident < 2 * (LIVE + size) + 28 * MIB,
                "{stats:?}"
            );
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
