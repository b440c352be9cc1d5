//! Reserve and commit, with a flip forced at each step.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use runtime_core_alloc_point::{AllocationPoint, Config, Error, Heap, Mutator, Pool};

use crate::host::{KIB, MIB, Object, Tables, heap, limit, scaled};

/// A small object, one that fills a block, a large one, and one with a chunk to itself.
const SIZES: [usize; 4] = [32, 32 * KIB, 100 * KIB, scaled(5 * MIB, 300 * KIB)];

fn ids(mutator: &mut Mutator<Tables>) -> Vec<u64> {
    let mut ids = Vec::new();
    mutator
        .walk(|object| ids.push(Object(object).id()))
        .unwrap();
    ids.sort_unstable();
    ids
}

/// A word of the point, as generated code reaches it.
pub(crate) fn field(point: &AllocationPoint, offset: usize) -> &AtomicUsize {
    // SAFETY: the offsets are of atomic words.
    unsafe { &*std::ptr::from_ref(point).byte_add(offset).cast() }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Step {
    BeforeReserve,
    AfterReserve,
    HalfInitialised,
    Initialised,
    BetweenStoreAndLoad,
    AfterCommit,
}

/// Builds an object that refers to root 0, with collections at one step. Returns the attempts.
fn build_with_flips_at(step: Step, flips: usize, size: usize) -> usize {
    let heap = heap(2, Config::default());
    let [child, parent] = [0, 1].map(|index| &heap.host().roots[index]);
    let mut mutator = heap.attach("builder");
    child.set(Some(Object::new(&mut mutator, 1, 0, 24)));
    let mut attempts = 0;
    loop {
        attempts += 1;
        let reach = |now: Step, mutator: &mut Mutator<Tables>| {
            for _ in 0..if attempts == 1 && now == step {
                flips
            } else {
                0
            } {
                mutator.collect().unwrap();
                mutator.verify().unwrap();
            }
        };
        reach(Step::BeforeReserve, &mut mutator);
        let reservation = mutator.reserve(size).unwrap();
        // SAFETY: the bytes are reserved. As an object, this would wreck any walk.
        unsafe { reservation.object().write_bytes(0xFF, size) };
        reach(Step::AfterReserve, &mut mutator);
        let object = Object::initialise(reservation.object(), 2, 1, size);
        let target = child.get();
        reach(Step::HalfInitialised, &mut mutator);
        object.set(0, target);
        reach(Step::Initialised, &mut mutator);
        object.check(2);
        if step == Step::BetweenStoreAndLoad {
            // Commit's first half, with the register that a signal would find.
            heap.host().ambiguous[0].store(object.address(), Relaxed);
            let init = field(mutator.point(), AllocationPoint::INIT_OFFSET);
            init.store(object.address() + size, Relaxed);
            reach(Step::BetweenStoreAndLoad, &mut mutator);
            parent.set(Some(object));
            break;
        }
        // SAFETY: the object is whole.
        if let Some(object) = unsafe { mutator.commit(reservation) } {
            parent.set(Some(Object(object)));
            reach(Step::AfterCommit, &mut mutator);
            break;
        }
    }
    mutator.verify().unwrap();
    parent.get().unwrap().check(2);
    assert_eq!(parent.get().unwrap().get(0), child.get());
    assert_eq!(ids(&mut mutator), [1, 2]);
    attempts
}

#[test]
fn a_flip_fails_exactly_the_commits_that_it_interrupts() {
    use Step::*;
    for step in [
        BeforeReserve,
        AfterReserve,
        HalfInitialised,
        Initialised,
        BetweenStoreAndLoad,
        AfterCommit,
    ] {
        let interrupted = (AfterReserve..=Initialised).contains(&step);
        for (size, flips) in SIZES
            .into_iter()
            .flat_map(|size| [(size, 1), (size, 2)])
            .step_by(scaled(1, 7))
        {
            let attempts = build_with_flips_at(step, flips, size);
            assert_eq!(
                attempts,
                1 + usize::from(interrupted),
                "{step:?}, {size} bytes"
            );
        }
    }
}

#[test]
fn a_trip_reports_the_first_flip_however_many_follow() {
    let heap = heap(0, Config::default());
    let mut mutator = heap.attach("builder");
    for stored_first in [true, false] {
        let object = Object::initialise(mutator.reserve(32).unwrap().object(), 1, 0, 32);
        let point = mutator.point();
        let store =
            || field(point, AllocationPoint::INIT_OFFSET).store(object.address() + 32, Relaxed);
        assert_eq!(
            field(point, AllocationPoint::ALLOC_OFFSET).load(Relaxed),
            object.address() + 32
        );
        if stored_first {
            store();
        }
        // SAFETY: this is the owner, and it makes the store and the load that come before a trip.
        unsafe {
            let first = point.flip();
            store();
            assert_eq!(point.flip(), first);
            assert_eq!(field(point, AllocationPoint::LIMIT_OFFSET).load(Relaxed), 0);
            assert_eq!(point.trip(), stored_first);
        }
    }
}

/// A pool with only the buffer that a test gives it.
struct Inline(AllocationPoint);

// SAFETY: the point is this pool's alone, and no fill succeeds.
unsafe impl Pool for Inline {
    const ALIGN: usize = 1;

    fn point(&self) -> &AllocationPoint {
        &self.0
    }

    fn fill(&mut self, size: usize) -> Result<(), Error> {
        Err(Error::OutOfMemory { size })
    }
}

#[test]
fn a_buffer_serves_to_its_last_byte_and_shows_what_is_reserved() {
    let mut memory = [0_u8; 4 * KIB];
    let mut pool = Inline(AllocationPoint::new());
    let state = |pool: &Inline| pool.0.buffer().map(|it| (it.committed, it.reserved));
    // SAFETY: the memory outlives the pool, and any bytes are an object.
    unsafe {
        pool.0.attach(NonNull::from(&mut memory).cast(), 4 * KIB);
        for (committed, size) in [(0, 4 * KIB - 8), (4 * KIB - 8, 8)] {
            let reservation = pool.reserve(size).unwrap();
            assert_eq!(state(&pool), Some((committed, true)));
            assert!(pool.commit(reservation).is_some());
            assert_eq!(state(&pool), Some((committed + size, false)));
        }
    }
    for size in [1, usize::MAX] {
        assert_eq!(pool.reserve(size).err(), Some(Error::OutOfMemory { size }));
    }
}

#[test]
fn a_pool_may_move_between_reserve_and_commit() {
    let mut memory = [0_u8; 8];
    let mut pool = Inline(AllocationPoint::new());
    // SAFETY: the memory outlives the pool, and any five bytes are an object.
    unsafe {
        pool.0.attach(NonNull::from(&mut memory).cast(), 8);
        let reservation = pool.reserve(5).unwrap();
        let mut moved = Box::new(pool);
        assert!(moved.commit(reservation).is_some());
        assert_eq!(moved.0.buffer().unwrap().committed, 5);
    }
}

#[test]
fn reserved_memory_is_not_reused_until_the_trip_is_seen() {
    for size in [32, 2 * KIB, 40 * KIB] {
        let heap = heap(0, limit(256 * KIB));
        let mut sleeper = heap.attach("sleeper");
        let reservation = sleeper.reserve(size).unwrap();
        let object = Object::initialise(reservation.object(), 7, 0, size);
        sleeper.blocked(|| {
            let mut other = heap.attach("other");
            while heap.stats().collections < scaled(10, 2) as u64 {
                Object::new(&mut other, 8, 0, scaled(256, 4 * KIB));
            }
        });
        object.check(7);
        // SAFETY: the object is whole.
        assert_eq!(unsafe { sleeper.commit(reservation) }, None);
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn an_abandoned_reservation_or_a_panic_leaves_the_heap_walkable() {
    for size in SIZES {
        let heap = heap(0, Config::default().min_size(64 * MIB));
        let mut mutator = heap.attach("builder");
        Object::new(&mut mutator, 1, 0, 16);
        // SAFETY: the bytes are reserved.
        unsafe {
            mutator
                .reserve(size)
                .unwrap()
                .object()
                .write_bytes(0xFF, size)
        };
        Object::new(&mut mutator, 2, 0, 16);
        let panicked = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: the closure never returns.
            unsafe {
                mutator.allocate(size, |object| {
                    object.write_bytes(0xFF, size);
                    std::panic::resume_unwind(Box::new(()));
                })
            }
        }));
        assert!(panicked.is_err());
        assert_eq!(ids(&mut mutator), [1, 2]);
        Object::new(&mut mutator, 3, 0, 16);
        assert_eq!(ids(&mut mutator), [1, 2, 3]);
        mutator.collect().unwrap();
        assert_eq!(heap.stats().bytes_live, 0);
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn bump_never_collects_and_refill_returns_the_object() {
    let heap = heap(1, limit(256 * KIB));
    let mut mutator = heap.attach("bumper");
    let mut refills = 0;
    for id in 0..100_000 {
        let before = heap.stats().collections;
        // SAFETY: the object is whole before the next poll.
        let at = unsafe { mutator.bump(24) };
        assert_eq!(heap.stats().collections, before);
        let at = at.unwrap_or_else(|| {
            refills += 1;
            // SAFETY: as above.
            unsafe { mutator.refill(24) }.unwrap()
        });
        let object = Object::initialise(at, id, 1, 24);
        if id % 100 == 0 {
            heap.host().roots[0].push(object);
        }
    }
    let ids = heap.host().roots[0].list().map(Object::id);
    assert!(ids.eq((0..1000).rev().map(|id| id * 100)));
    let stats = heap.stats();
    assert!(
        stats.collections >= 9 && refills < 2000,
        "{stats:?}, {refills}"
    );
    assert_eq!(stats.bytes_allocated, 2_400_000);
    assert!(stats.longest_pause <= stats.total_pause && !stats.longest_pause.is_zero());
}

#[test]
fn objects_keep_any_alignment_when_they_move() {
    fn run<const ALIGN: usize>() {
        let heap = Heap::new(Tables::<ALIGN>::new(8), limit(64 * ALIGN.max(4 * KIB))).unwrap();
        let mut mutator = heap.attach("aligned");
        let (size, align) = (ALIGN / 2, ALIGN);
        assert_eq!(
            mutator.reserve(size).err(),
            Some(Error::Misaligned { size, align })
        );
        for id in 0..scaled(300, 10) as u64 {
            let object = Object::new(&mut mutator, id, 0, ALIGN * (1 + id as usize % 3));
            heap.host().roots[id as usize % 8].set(Some(object));
            heap.host().ambiguous[0].store(object.address() + ALIGN - 1, Relaxed);
            if id % 10 == 9 {
                mutator.collect().unwrap();
                for id in id - 7..=id {
                    let object = heap.host().roots[id as usize % 8].get().unwrap();
                    object.check(id);
                    assert_eq!(object.address() % ALIGN, 0);
                }
            }
        }
        mutator.verify().unwrap();
    }
    run::<16>();
    run::<64>();
    run::<4096>();
    run::<32768>();
}

#[test]
fn the_bytes_after_every_object_can_be_read() {
    let heap = heap(1, Config::default());
    let mut mutator = heap.attach("reader");
    // Enough whole blocks to reach the end of a chunk, then objects with chunks of their own.
    const BLOCKS: usize = scaled(130, 10);
    for size in [32 * KIB; BLOCKS]
        .into_iter()
        .chain((BLOCKS - 8..BLOCKS).map(|blocks| blocks * 32 * KIB))
    {
        let object = Object::new(&mut mutator, 1, 1, size);
        heap.host().roots[0].push(object);
        // SAFETY: the heap promises that this does not fault.
        unsafe { object.0.add(size).cast::<[u8; 64]>().read_volatile() };
    }
    assert_eq!(heap.host().roots[0].list().count(), BLOCKS + 8);
}
