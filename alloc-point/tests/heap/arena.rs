//! The arena, and with it the flip that leaves threads running.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use runtime_core_alloc_point::{Arena, Error, Pool};

use crate::host::{KIB, MIB, Object, SLOWNESS, Tables, scaled};

#[test]
fn an_arena_uses_all_of_its_aligned_memory_and_can_be_reset() {
    let mut memory = vec![MaybeUninit::uninit(); 4 * KIB + 128];
    let skip = 64 - memory.as_ptr().addr() % 64 + 1;
    let mut arena: Arena<_> = Arena::new(&mut memory[skip..][..4 * KIB], Tables::<64>::new(0));
    for _ in 0..2 {
        let mut pool = arena.attach().unwrap();
        assert!(arena.attach().is_none());
        assert_eq!(pool.reserve(0).err(), Some(Error::ZeroSize));
        assert_eq!(
            pool.reserve(4 * KIB).err(),
            Some(Error::TooLarge { size: 4 * KIB })
        );
        for id in 0..63 {
            assert_eq!(Object::new(&mut pool, id, 0, 64).address() % 64, 0);
            let mut ids = Vec::new();
            arena.walk(|object| ids.push(Object(object).id()));
            assert!(ids.into_iter().eq(0..=id));
        }
        assert_eq!(
            pool.reserve(64).err(),
            Some(Error::OutOfMemory { size: 64 })
        );
        drop(pool);
        arena.reset();
    }
    let empty: Arena<_> = Arena::new(&mut [], Tables::<64>::new(0));
    assert_eq!(
        empty.attach().unwrap().reserve(64).err(),
        Some(Error::TooLarge { size: 64 })
    );
}

#[test]
fn a_walk_skips_reservations_and_what_dropped_pools_left() {
    let mut memory = vec![MaybeUninit::uninit(); scaled(MIB, 64 * KIB)];
    let arena = Arena::<_, 3>::new(&mut memory, Tables::<8>::new(0));
    let [mut dropped, mut reserving, mut last] = [(); 3].map(|()| arena.attach().unwrap());
    Object::new(&mut dropped, 1, 0, 16);
    let reservation = reserving.reserve(64).unwrap();
    Object::initialise(reservation.object(), 2, 0, 64);
    Object::new(&mut last, 3, 0, 16);
    drop(dropped);
    let mut ids = Vec::new();
    arena.walk(|object| ids.push(Object(object).id()));
    assert_eq!(ids, [1, 3]);
    // SAFETY: the object is whole.
    assert_eq!(unsafe { reserving.commit(reservation) }, None);
}

#[test]
fn a_refused_request_costs_no_memory() {
    let mut memory = vec![MaybeUninit::uninit(); 4 * KIB];
    let arena = Arena::<_, 2>::new(&mut memory, Tables::<8>::new(0));
    let [mut first, mut second] = [(); 2].map(|()| arena.attach().unwrap());
    let object = Object::new(&mut first, 1, 0, 16);
    while Object::try_new(&mut second, 2, 0, 16).is_ok() {}
    assert!(first.reserve(2 * KIB).is_err());
    assert_eq!(
        Object::new(&mut first, 3, 0, 16).address(),
        object.address() + 16
    );
}

#[test]
fn a_running_flip_sees_every_object_that_is_committed_and_no_other() {
    const THREADS: usize = 2;
    let mut memory = vec![MaybeUninit::uninit(); scaled(256, 2) * KIB];
    let mut arena = Arena::<_, THREADS>::new(&mut memory, Tables::<8>::new(0));
    for _ in 0..scaled(200 / SLOWNESS, 2) {
        let committed = [(); THREADS].map(|()| AtomicUsize::new(0));
        let counts = || committed.each_ref().map(|count| count.load(SeqCst));
        // An object's id is its thread and its place in that thread's order.
        let walk = || {
            let mut seen = [0; THREADS];
            arena.walk(|object| {
                let thread = Object(object).id() as usize % THREADS;
                Object(object).check((seen[thread] * THREADS + thread) as u64);
                seen[thread] += 1;
            });
            seen
        };
        thread::scope(|scope| {
            let workers = [0, 1].map(|thread| {
                let (mut pool, count) = (arena.attach().unwrap(), &committed[thread]);
                scope.spawn(move || {
                    let id = || (count.load(SeqCst) * THREADS + thread) as u64;
                    while Object::try_new(&mut pool, id(), 0, 32).is_ok() {
                        count.fetch_add(1, SeqCst);
                    }
                })
            });
            while !workers.iter().all(|worker| worker.is_finished()) {
                let (before, seen, after) = (counts(), walk(), counts());
                assert!((0..THREADS).all(|it| (before[it]..=after[it] + 1).contains(&seen[it])));
                thread::yield_now();
            }
        });
        assert_eq!(walk(), counts());
        arena.reset();
    }
}
