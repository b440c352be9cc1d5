//! Kernels on arrays that another thread is writing.

use crate::support::*;
use fastrand::Rng;
use portable_atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use runtime_core_intrinsics::{Padded, Racy, array, latin1};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

/// Runs each of `rivals` over and over, on a thread of its own, for as long as `test` runs.
fn racing(rivals: &[&(dyn Fn(&mut Rng) + Sync)], test: impl FnOnce(&mut Rng)) {
    struct StopOnDrop<'a>(&'a AtomicBool);

    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let (stop, start) = (&AtomicBool::new(false), &Barrier::new(rivals.len() + 1));
    thread::scope(|scope| {
        let _stop = StopOnDrop(stop);
        for (seed, rival) in (1..).zip(rivals) {
            scope.spawn(move || {
                let mut rng = Rng::with_seed(seed);
                start.wait();
                while !stop.load(Relaxed) {
                    rival(&mut rng);
                }
            });
        }
        start.wait();
        test(&mut Rng::with_seed(0));
    });
}

/// Repeats `observe` until its outcome has changed often enough to show that the rival really ran
/// alongside. On a busy machine it may not, so this also gives up in time.
fn until_raced(mut observe: impl FnMut() -> bool) {
    let (start, mut previous, mut changes) = (Instant::now(), false, 0);
    while changes < 5000 && start.elapsed() < Duration::from_millis(200) {
        let outcome = observe();
        changes += usize::from(outcome != previous);
        previous = outcome;
    }
}

#[test]
fn copy_and_fill_never_tear_an_element() {
    fn test<T: Sample>() {
        // Long enough for the unrolled loops of the widest vector, and then for string instructions.
        race::<T>(scaled(800, 160));
        if !cfg!(miri) {
            race::<T>(60_000);
        }
    }

    fn race<T: Sample>(bytes: usize) {
        let len = bytes / size_of::<T>();
        let patterns = [T::from_bits(0), T::from_bits(!0)];
        let mut arena = Arena::new();
        let mut placed = arena.place::<Race, T>(&vec![patterns[0]; len], Place::Offset(0), 0);
        let shared = Race::view(&mut placed);
        let part = |rng: &mut Rng, count| {
            let start = rng.usize(..=len - count);
            shared.slice(start..start + count).unwrap()
        };
        let count = |rng: &mut Rng| {
            if rng.bool() {
                rng.usize(..=len)
            } else {
                rng.usize(..20)
            }
        };

        let flip = |rng: &mut Rng| {
            let (pattern, count) = (patterns[rng.usize(..2)], count(rng));
            array::fill(part(rng, count), pattern);
            shared.set(rng.usize(..len), pattern).unwrap();
        };
        let copy = |rng: &mut Rng| {
            let count = count(rng);
            array::copy(part(rng, count), part(rng, count)).unwrap();
        };
        racing(&[&flip, &copy], |rng| {
            let mut snapshot = vec![patterns[0]; len];
            until_raced(|| {
                array::copy(shared, &mut snapshot[..]).unwrap();
                snapshot[0] = shared.get(rng.usize(..len)).unwrap();
                assert_eq!(
                    snapshot.iter().find(|element| !patterns.contains(element)),
                    None
                );
                snapshot[len / 2] == patterns[0]
            });
        });
    }
    check!(test: <u16>, <i32>, <i64>);
}

#[test]
fn compress_keeps_no_unit_that_it_did_not_see_as_latin1() {
    on_every_level(|| {
        let mut memory = [0x41_u16; 200];
        let units = Racy::from_mut(&mut memory).unwrap();
        let flip = |rng: &mut Rng| {
            let index = rng.usize(..units.len());
            [0x142, 0x41]
                .into_iter()
                .for_each(|unit| units.set(index, unit).unwrap());
        };
        racing(&[&flip], |rng| {
            until_raced(|| {
                let (source, mut bytes) = (units.slice(rng.usize(..200)..200).unwrap(), [0; 200]);
                let kept = latin1::compress(source, &mut bytes).unwrap();
                assert_eq!(bytes[..kept], [0x41; 200][..kept]);
                kept == source.len()
            });
        });
    });
}

#[test]
fn compress_keeps_no_wide_unit_where_its_last_two_blocks_overlap() {
    on_every_level(|| {
        // The last aligned block ends with a wide unit, and the final block ends one unit later.
        let mut memory = [0x41_u16; 161];
        memory[159] = 0x142;
        let mut arena = Arena::new();
        let mut placed = arena.place::<Race, u16>(&memory, Place::Offset(0), 0);
        let units = Race::view(&mut placed);
        let flip = |rng: &mut Rng| units.set(158, [0x41, 0x142][rng.usize(..2)]).unwrap();
        racing(&[&flip], |_| {
            until_raced(|| {
                let mut bytes = [0; 161];
                let kept = latin1::compress(units, &mut bytes).unwrap();
                assert_eq!(bytes[..kept], [0x41; 159][..kept]);
                kept == 159
            });
        });
    });
}

#[test]
fn a_difference_that_vanishes_does_not_hide_a_later_one() {
    on_every_level(|| {
        let mut memory = [0; 40];
        memory[39] = 1;
        let shared = Racy::from_mut(&mut memory).unwrap();
        let flip = |_: &mut Rng| {
            [1, 0]
                .into_iter()
                .for_each(|value| shared.set(20, value).unwrap())
        };
        racing(&[&flip], |_| {
            until_raced(|| {
                assert_eq!(array::compare(shared, &[0; 40]), 1);
                let mismatch = array::mismatch(shared, &[0; 40]);
                assert!(matches!(mismatch, Some(20 | 39)));
                mismatch == Some(20)
            });
        });
    });
}

#[test]
fn a_neighbour_written_in_the_padding_changes_nothing() {
    on_every_level(|| {
        let heap = [u64::from_ne_bytes(*b"word????"), 0, 0, 0, 0].map(AtomicU64::new);
        // SAFETY: the first word is never written, and the padding lies inside `heap`.
        let word = unsafe { Padded::from_raw_parts(heap.as_ptr().cast::<u8>(), 4) };
        let scribble = |rng: &mut Rng| heap[rng.usize(1..5)].store(rng.u64(..), Relaxed);
        racing(&[&scribble], |_| {
            for _ in 0..scaled(20_000, 10) {
                assert!(array::equals(word, word));
                assert_eq!(array::hash_code(word), polynomial(1, b"word"));
            }
        });
    });
}
