//! Bad sizes, exhaustion, and memory that follows the live data.

use runtime_core_alloc_point::{Config, Error, Heap, Mutator, Pool};

use crate::host::{KIB, MIB, Object, SLOWNESS, Slot, Tables, heap, limit, scaled};
use crate::watched::{store, watched};

/// Adds objects to a list until there is no room, and returns their total size.
fn fill(mutator: &mut Mutator<Tables>, list: &Slot, mut size: impl FnMut() -> usize) -> usize {
    let mut total = 0;
    loop {
        let size = size();
        match Object::try_new(mutator, 1, 1, size) {
            Ok(object) => list.push(object),
            Err(error) => {
                assert_eq!(error, Error::OutOfMemory { size });
                return total;
            }
        }
        total += size;
    }
}

/// Keeps one object of the list in every `keep`.
fn thin(list: &Slot, keep: usize) {
    let kept: Vec<_> = list.list().step_by(keep).collect();
    list.set(None);
    kept.into_iter().for_each(|object| list.push(object));
}

#[test]
fn impossible_sizes_are_typed_errors_that_cost_no_collection() {
    let heap = heap(0, limit(MIB));
    let mut mutator = heap.attach("main");
    let misaligned = |size| (size, Error::Misaligned { size, align: 8 });
    let too_large = |size| (size, Error::TooLarge { size });
    for (size, error) in [
        (0, Error::ZeroSize),
        misaligned(20),
        misaligned(MIB + 1),
        misaligned(usize::MAX),
        too_large(MIB + 8),
        too_large(usize::MAX - 7),
        too_large(usize::MAX / 2 + 1),
    ] {
        Object::new(&mut mutator, 1, 0, 16).check(1);
        assert_eq!(mutator.reserve(size).err(), Some(error.clone()));
        assert_eq!(mutator.fill(size), Err(error.clone()));
        // SAFETY: neither succeeds.
        unsafe {
            assert_eq!(
                (mutator.bump(size), mutator.refill(size)),
                (None, Err(error))
            )
        };
    }
    assert_eq!(heap.stats().collections, 0);
    mutator.verify().unwrap();
}

#[test]
#[cfg(target_pointer_width = "64")]
#[cfg_attr(miri, ignore = "Miri stops at a refusal")]
fn what_the_system_refuses_is_out_of_memory() {
    let heap = heap(0, Config::default());
    let mut mutator = heap.attach("main");
    let size = 1 << 62;
    assert_eq!(
        mutator.reserve(size).err(),
        Some(Error::OutOfMemory { size })
    );
    assert!(heap.stats().collections <= 5);
    Object::new(&mut mutator, 1, 0, 16).check(1);
}

#[test]
fn a_tiny_limit_is_refused() {
    let least = 64 * KIB;
    let new = |bytes| Heap::new(Tables::<8>::new(0), limit(bytes)).err();
    assert_eq!(new(0), Some(Error::LimitTooSmall { least }));
    assert_eq!(new(least - 1), Some(Error::LimitTooSmall { least }));
    assert_eq!(new(least), None);
}

#[test]
fn live_data_can_fill_the_heap_and_the_heap_recovers() {
    for (bytes, percent) in [(64 * KIB, 80), (256 * KIB, 90), (4 * MIB, 95)]
        .into_iter()
        .take(scaled(3, 1))
    {
        let heap = heap(1, limit(bytes));
        let list = &heap.host().roots[0];
        let mut mutator = heap.attach("main");
        let mut random = fastrand::Rng::with_seed(bytes as u64);
        for _ in 0..2 {
            let total = fill(&mut mutator, list, || 8 * random.usize(3..20));
            assert!(total * 100 >= bytes * percent, "{total} of {bytes}");
            assert!(heap.stats().bytes_resident <= bytes);

            let before = heap.stats().collections;
            assert!(mutator.reserve(KIB * 16).is_err());
            assert!(heap.stats().collections - before <= 5);
            mutator.verify().unwrap();
            assert_eq!(list.list().map(Object::size).sum::<usize>(), total);

            list.set(None);
            Object::new(&mut mutator, 2, 0, bytes * 3 / 4).check(2);
        }
    }
}

#[test]
fn a_full_heap_is_compacted_for_an_object_that_no_hole_fits() {
    const SMALL: usize = scaled(32, 512);
    for (bytes, keep, size) in [
        (256 * KIB, 2, 100 * KIB),
        (8 * MIB, 2, 3800 * KIB),
        (8 * MIB, 10, 6800 * KIB),
    ]
    .into_iter()
    .take(scaled(3, 1))
    {
        let heap = heap(1, limit(bytes));
        let list = &heap.host().roots[0];
        let mut mutator = heap.attach("main");
        let count = fill(&mut mutator, list, || SMALL) / SMALL;
        thin(list, keep);
        Object::new(&mut mutator, 2, 0, size).check(2);
        assert_eq!(
            list.list().inspect(|it| it.check(1)).count(),
            count.div_ceil(keep)
        );
        // Miri and wasm cannot give back a page that they have touched.
        assert!(cfg!(any(miri, target_family = "wasm")) || heap.stats().bytes_resident <= bytes);
        mutator.verify().unwrap();
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn compaction_succeeds_when_copies_pack_badly() {
    for size in [208, 3008, 7008] {
        let heap = heap(16 * MIB / size, limit(16 * MIB));
        let mut mutator = heap.attach("main");
        let mut roots: Vec<_> = heap.host().roots.iter().collect();
        fastrand::Rng::with_seed(1).shuffle(&mut roots);
        let mut add = |root: &&&Slot| {
            Object::try_new(&mut mutator, 1, 0, size)
                .map(|it| root.set(Some(it)))
                .is_ok()
        };
        let count = roots.iter().take_while(&mut add).count();
        roots[..count]
            .iter()
            .step_by(5)
            .for_each(|root| root.set(None));
        Object::new(&mut mutator, 2, 0, MIB);
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn an_interrupted_large_object_gets_time_for_its_next_attempt() {
    let heap = heap(0, Config::default());
    let mut builder = heap.attach("builder");
    let attempts = (1..5).find(|_| {
        let reservation = builder.reserve(8 * MIB).unwrap();
        Object(reservation.object()).set_header(8 * MIB, 0);
        builder.blocked(|| {
            let mut rival = heap.attach("rival");
            (0..24 * KIB).for_each(|_| _ = Object::new(&mut rival, 0, 0, KIB));
        });
        // SAFETY: with no references, the header is all that an object needs.
        unsafe { builder.commit(reservation) }.is_some()
    });
    assert_eq!(attempts, Some(2));
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn a_heap_that_is_four_fifths_live_survives_endless_replacement() {
    const BYTES: usize = MIB;
    const COUNT: usize = BYTES * 4 / 5 / 56;
    let heap = heap(COUNT, limit(BYTES));
    let mut mutator = heap.attach("main");
    let mut random = fastrand::Rng::with_seed(3);
    for id in 0..400_000 / SLOWNESS {
        let object = Object::new(&mut mutator, id as u64, 0, 8 * random.usize(2..=12));
        heap.host().roots[if id < COUNT {
            id
        } else {
            random.usize(..COUNT)
        }]
        .set(Some(object));
    }
    mutator.verify().unwrap();
    let stats = heap.stats();
    assert!(
        stats.bytes_allocated / stats.collections > 16 * KIB as u64,
        "{stats:?}"
    );
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn memory_grows_and_shrinks_with_the_live_data() {
    let heap = heap(1, Config::default().min_size(0));
    let list = &heap.host().roots[0];
    let mut mutator = heap.attach("main");
    let churn = |mutator: &mut Mutator<Tables>, collections| {
        let end = heap.stats().collections + collections;
        while heap.stats().collections < end {
            Object::new(mutator, 0, 0, KIB);
        }
        let stats = heap.stats();
        assert!(
            stats.bytes_resident <= 3 * stats.bytes_live + 5 * MIB,
            "{stats:?}"
        );
        stats
    };
    for _ in 0..32 * MIB / 64 {
        list.push(Object::new(&mut mutator, 1, 1, 64));
    }
    assert_eq!(churn(&mut mutator, 2).bytes_live, 32 * MIB);
    // Every block keeps a survivor, so only copying can free any.
    thin(list, 32);
    assert_eq!(churn(&mut mutator, 3).bytes_live, MIB);
    list.set(None);
    assert_eq!(churn(&mut mutator, 1).bytes_live, 0);
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn dense_survivors_stay_in_place_and_sparse_ones_move() {
    let heap = heap(1, Config::default());
    let list = &heap.host().roots[0];
    let mut mutator = heap.attach("main");
    // Keeps one object in `keep` until a collection comes, and says whether it moved the newest.
    let mut cycle = |keep| {
        let before = heap.stats().collections;
        list.set(None);
        (0..).find_map(|id| {
            let newest = list.get();
            let object = Object::new(&mut mutator, id, 1, KIB);
            let moved = list.get() != newest;
            if id % keep == 0 {
                list.push(object);
            }
            (heap.stats().collections > before).then_some(moved)
        })
    };
    // The heap learns from each cycle what to expect of the next.
    let moved = [16, 16, 1, 1, 16, 16].map(|keep| cycle(keep).unwrap());
    assert_eq!(moved, [true, true, true, false, false, true]);
}

#[test]
fn many_heaps_without_limits_coexist() {
    let heaps: Vec<_> = (0..scaled(200, 3))
        .map(|_| heap(1, Config::default()))
        .collect();
    for (id, heap) in (0..).zip(&heaps) {
        heap.host().roots[0].set(Some(Object::new(&mut heap.attach("main"), id, 0, 64)));
    }
    for (id, heap) in (0..).zip(&heaps) {
        heap.collect().unwrap();
        heap.host().roots[0].get().unwrap().check(id);
        assert_eq!(heap.stats().collections, 1);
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
            // Wasm cannot give back a page that it has touched, nor any system a part of its page.
            let resident = heap.stats().bytes_resident;
            let has_small_pages = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
            let slack = if has_small_pages { 0 } else { 600 * KIB };
            assert!(
                cfg!(target_family = "wasm") || resident <= bytes + slack,
                "{resident} resident of {bytes}, by {size}"
            );
        }
    }
}
