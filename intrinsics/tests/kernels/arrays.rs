//! Equals, mismatch, compare and hash.

use crate::support::*;
use fastrand::Rng;
use runtime_core_intrinsics::{Level, PaddedBuf, Racy, array};

/// Checks the three comparisons against a mismatch and an order.
#[track_caller]
fn assert_comparisons<A: Kind, B: Kind, T: Sample>(
    a: &mut Placed<'_, T>,
    b: &mut Placed<'_, T>,
    expected: (Option<usize>, i32),
) {
    let len = a.elements().len();
    let (a, b) = (A::view(a), B::view(b));
    assert_eq!(
        (array::mismatch(a, b), array::compare(a, b)),
        expected,
        "length {len}"
    );
    assert_eq!(array::equals(a, b), expected.0.is_none(), "length {len}");
}

/// Flips one bit of `b[index]`, checks that it is found, and restores it.
#[track_caller]
fn assert_difference_found<K: Kind, T: Sample>(
    a: &mut Placed<'_, T>,
    b: &mut Placed<'_, T>,
    index: usize,
    bit: usize,
) {
    let changed = T::from_bits(1 << (bit % (8 * size_of::<T>())));
    b.elements()[index] = changed;
    assert_comparisons::<K, K, T>(a, b, (Some(index), T::default().order(changed)));
    b.elements()[index] = T::default();
}

#[test]
fn a_difference_is_found_at_every_position_of_every_length() {
    fn test<K: Kind, T: Sample>() {
        let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(1));
        for len in lengths() {
            let zeros = vec![T::default(); len];
            let mut a = left.place::<K, T>(&zeros, Place::random(&mut rng), 0xAA);
            let mut b = right.place::<K, T>(&zeros, Place::random(&mut rng), 0x55);
            for index in (0..len).step_by(scaled(1, 7)) {
                assert_difference_found::<K, T>(&mut a, &mut b, index, len + index);
            }
        }
    }
    check!(test: <Slice, u8>, <Pad, u8>, <Race, u8>, <Slice, u16>, <PadRace, u16>, <Pad, i32>, <Slice, i64>);
}

#[test]
fn no_alignment_guard_page_or_padding_changes_a_comparison() {
    fn test<K: Kind, T: Sample>() {
        let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(2));
        for len in lengths() {
            let zeros = vec![T::default(); len];
            for place in Place::all::<K, T>() {
                let mut places = [
                    place,
                    if rng.bool() {
                        place
                    } else {
                        Place::random(&mut rng)
                    },
                ];
                rng.shuffle(&mut places);
                let mut a = left.place::<K, T>(&zeros, places[0], 0xAA);
                let mut b = right.place::<K, T>(&zeros, places[1], 0x55);
                assert_comparisons::<K, K, T>(&mut a, &mut b, (None, 0));
                if len > 0 {
                    assert_difference_found::<K, T>(
                        &mut a,
                        &mut b,
                        rng.usize(..len),
                        rng.usize(..),
                    );
                }
            }
        }
    }
    check!(test: <Slice, u8>, <Pad, u8>, <Race, u8>, <Slice, u16>, <PadRace, u16>, <Pad, i32>, <Slice, i64>);
}

#[test]
fn random_arrays_compare_as_in_java() {
    fn test<A: Kind, B: Kind, T: Sample>() {
        let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(3));
        for round in 0..scaled(400, 4) {
            let len = rng.usize(..[10, 40, scaled(300, 20), scaled(1200, 60)][round % 4]);
            let first = T::many(&mut rng, len);
            // Equal values with other bits where there are any: one NaN for another.
            let mut second: Vec<T> = first
                .iter()
                .map(|&x| {
                    Some(T::from_bits(!0))
                        .filter(|nan| nan.order(x) == 0)
                        .unwrap_or(x)
                })
                .collect();
            for _ in 0..rng.usize(..3).min(len) {
                second[rng.usize(..len)] = T::random(&mut rng);
            }
            if rng.u8(..4) == 0 {
                second.resize(rng.usize(..len + 9), T::default());
            }
            let mut a = left.place::<A, T>(&first, Place::random(&mut rng), rng.u8(..));
            let mut b = right.place::<B, T>(&second, Place::random(&mut rng), rng.u8(..));
            assert_comparisons::<A, B, T>(&mut a, &mut b, first_difference(&first, &second));
        }
    }
    check!(test:
        <Slice, Slice, bool>, <Slice, Slice, i8>, <Slice, Slice, u8>, <Slice, Slice, i16>, <Slice, Slice, u16>,
        <Slice, Slice, i32>, <Slice, Slice, i64>, <Slice, Slice, f32>, <Slice, Slice, f64>,
        <PadRace, PadRace, bool>, <Pad, Slice, i8>, <Race, Pad, i16>, <Race, Race, i64>, <Pad, Pad, f32>,
        <PadRace, PadRace, f64>,
    );
}

#[test]
fn hashes_match_the_polynomial_at_every_length_and_alignment() {
    fn test<K: Kind, T: Sample>() {
        let (mut arena, mut rng) = (Arena::new(), Rng::with_seed(4));
        for len in lengths().chain([511, 512, 513, 5000].into_iter().filter(|_| !cfg!(miri))) {
            let elements = T::many(&mut rng, len);
            let expected = polynomial(1, &elements);
            for place in Place::all::<K, T>() {
                let mut placed = arena.place::<K, T>(&elements, place, 0xFF);
                assert_eq!(
                    array::hash_code(K::view(&mut placed)),
                    expected,
                    "length {len}, {place:?}"
                );
            }
        }
    }
    check!(test:
        <Slice, bool>, <Slice, i8>, <Slice, u8>, <Slice, i16>, <Slice, u16>, <Slice, i32>, <Slice, i64>,
        <Slice, f32>, <Slice, f64>, <Pad, bool>, <Pad, u8>, <Pad, u16>, <Pad, f32>, <Race, i16>, <Race, i64>,
        <PadRace, i8>, <PadRace, f64>,
    );
}

#[test]
fn a_lone_element_hashes_and_compares_as_in_java() {
    fn test<T: Sample>() {
        let samples = T::many(&mut Rng::with_seed(13), scaled(64, 3));
        for &a in &samples {
            assert_eq!(array::hash_code(&[a]), polynomial(1, &[a]), "{a:?}");
            for second in samples.iter().flat_map(|&b| [vec![b], vec![b, a]]) {
                assert_eq!(
                    (
                        array::mismatch(&[a], &second),
                        array::compare(&[a], &second)
                    ),
                    first_difference(&[a], &second),
                    "{a:?} against {second:?}"
                );
            }
        }
    }
    check!(test: <bool>, <i8>, <u8>, <i16>, <u16>, <i32>, <i64>, <f32>, <f64>);
}

#[test]
#[cfg(target_pointer_width = "64")]
#[cfg_attr(miri, ignore = "allocates 2 GiB")]
fn a_difference_of_lengths_saturates() {
    // Only its first page is touched.
    let huge = vec![0_u8; (1 << 31) + 9];
    assert_eq!(array::compare(&huge, &[0; 8]), i32::MAX);
    assert_eq!(array::compare(&[0; 8], &huge), i32::MIN);
    assert_eq!(array::compare(&huge, &[0; 11]), i32::MAX - 1);
}

#[test]
fn elements_are_extended_with_their_own_sign() {
    on_every_level(|| {
        assert_eq!(array::hash_code(&[-1_i8]), 30);
        assert_eq!(array::hash_code(&[0xFFFF_u16]), 65566);
        assert_eq!(array::hash_code(&[-1_i16]), 30);
        assert_eq!(array::compare(&[-128_i8], &[127]), -255);
        assert_eq!(array::compare(&[0xFFFF_u16], &[0]), 65535);
        assert_eq!(array::compare(&[i32::MIN], &[i32::MAX]), -1);
    });
}

#[test]
fn nans_are_equal_and_zeros_are_not() {
    on_every_level(|| {
        assert!(array::equals(
            &[f32::NAN; 100],
            &[f32::from_bits(0xFF80_0001); 100]
        ));
        assert_eq!(
            array::mismatch(&[f64::NAN, 0.0], &[-f64::NAN, -0.0]),
            Some(1)
        );
        assert_eq!(array::compare(&[-f32::NAN], &[f32::INFINITY]), 1);
        assert_eq!(array::compare(&[-0.0], &[0.0]), -1);
    });
}

#[test]
fn the_first_of_two_differences_in_a_word_is_found_in_either_byte_order() {
    on_every_level(|| {
        for index in 0..8 {
            let mut ones = PaddedBuf::new(&[0_u8; 64]);
            ones[40 + index..].fill(1);
            assert_eq!(
                array::mismatch(ones.as_padded(), &[0; 64]),
                Some(40 + index)
            );
        }
    });
}

#[test]
fn a_racy_view_refuses_what_is_out_of_bounds() {
    let mut memory = [1_u16, 2, 3];
    let view = Racy::from_mut(&mut memory).unwrap();
    assert_eq!((view.set(2, 9), view.set(3, 9)), (Some(()), None));
    assert_eq!((view.get(2), view.get(3)), (Some(9), None));
    let slice = |start, end| view.slice(start..end).map(|part| format!("{part:?}"));
    assert_eq!(
        (slice(1, 3), slice(3, 3)),
        (Some("[2, 9]".into()), Some("[]".into()))
    );
    assert_eq!(
        (slice(2, 1), slice(0, 4), slice(usize::MAX, usize::MAX)),
        (None, None, None)
    );
}

#[test]
fn the_levels_are_those_of_this_architecture() {
    let levels: Vec<_> = Level::supported().collect();
    assert_eq!(levels.last(), Some(&Level::Words));
    assert_eq!(
        levels.contains(&Level::Sse2),
        cfg!(all(target_arch = "x86_64", not(miri)))
    );
    assert_eq!(
        levels.contains(&Level::Neon),
        cfg!(all(
            target_arch = "aarch64",
            target_endian = "little",
            not(miri)
        ))
    );
    let foreign = if levels.contains(&Level::Neon) {
        Level::Sse2
    } else {
        Level::Neon
    };
    assert_eq!(
        foreign.select().unwrap_err().to_string(),
        format!("this CPU does not support {foreign}")
    );
}
