//! When pauses come, and whether they keep up with the program.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use runtime_core_alloc_point::{Config, Error, Mutator, Pool};

use crate::host::{KIB, MIB, Object, limit, size_for};
use crate::watched::{Watched, blank_array, build, link, store, watched};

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
        // Long enough never to move, even with 32-bit slots.
        let table = blank_array(&mut mutator, count.max(10_000));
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

/// All the room is in tiny holes, which lie beyond a long stretch that has none.
#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn a_heap_near_its_limit_neither_stops_for_long_nor_marks_without_end() {
    const COUNT: usize = 400_000;
    let live = COUNT * (size_for(2, 0) + size_for(1, 0) + size_of::<usize>());
    let heap = watched(2, limit(live * 3 / 2));
    let (roots, mut mutator) = (&heap.host().tables.roots, heap.attach("main"));
    build(&mut mutator, &roots[0], COUNT);
    let table = blank_array(&mut mutator, COUNT);
    roots[1].set(Some(table));
    let mut random = fastrand::Rng::with_seed(1);
    for index in (0..COUNT).chain((0..8 * COUNT).map(|_| random.usize(..COUNT))) {
        let object = Object::new(&mut mutator, 1, 1, size_for(1, 0));
        store(&mutator, table, index, Some(object));
    }
    let stats = heap.stats();
    assert!(
        stats.whole_collections == 0 && stats.marking_cycles < 20,
        "{stats:?}"
    );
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
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn collections_are_rarer_when_each_must_visit_many_roots() {
    let collections_with = |roots| {
        let heap = watched(roots, Config::default());
        let mut mutator = heap.attach("main");
        let object = link(&mut mutator, 0);
        let roots = &heap.host().tables.roots;
        roots.iter().for_each(|root| root.set(Some(object)));
        (0..128 * KIB).for_each(|_| _ = Object::new(&mut mutator, 1, 0, KIB));
        heap.stats().collections
    };
    let (few, many) = (collections_with(1), collections_with(100_000));
    assert!(many * 5 < few, "{many} against {few}");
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
        // The stop's first call comes before its fence, so either word may be seen first.
        while limit.load(Relaxed) != 0 || !mutator.is_poll_due() {
            thread::yield_now();
        }
        link(&mut mutator, 2).check(2);
    });
}
