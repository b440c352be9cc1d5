//! Copy, fill, compress and inflate: the right elements are written, and nothing beside them.

use crate::support::*;
use fastrand::Rng;
use runtime_core_intrinsics::{PaddedBuf, Racy, TooShort, array, latin1};

/// Evaluates `$body` with `$placed` as a racy destination or as a mutable slice.
macro_rules! write_to {
    ($placed:ident, $racy:expr, |$to:ident| $body:expr) => {{
        let result = if $racy {
            let $to = Race::view(&mut $placed);
            $body
        } else {
            let $to = $placed.elements();
            $body
        };
        assert!($placed.margins_are_intact());
        result
    }};
}

/// Every length with every placement of the destination, racy or not at random.
fn destinations<T>(rng: &mut Rng, mut test: impl FnMut(usize, Place, bool, &mut Rng)) {
    for len in lengths() {
        Place::all::<Slice, T>().for_each(|place| test(len, place, rng.bool(), rng));
    }
}

#[test]
fn copy_and_fill_write_exactly_their_range() {
    fn test<K: Kind, T: Sample>() {
        let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(9));
        let (elements, zeros) = (T::many(&mut rng, MAX_LEN), [T::default(); MAX_LEN]);
        let value = T::from_bits(0x0807_0605_0403_0201);
        let values = [value; MAX_LEN];
        destinations::<T>(&mut rng, |len, place, racy, rng| {
            let mut from = left.place::<K, T>(&elements[..len], Place::random(rng), 0xAA);
            let mut placed = right.place::<Slice, T>(&zeros[..len], place, 0x55);
            write_to!(placed, racy, |to| array::copy(K::view(&mut from), to)).unwrap();
            assert_eq!(placed.elements(), &elements[..len]);
            write_to!(placed, racy, |to| array::fill(to, value));
            assert_eq!(placed.elements(), &values[..len]);
        });
    }
    check!(test: <Slice, u8>, <Race, i8>, <Pad, bool>, <Race, u16>, <PadRace, i32>, <Race, i64>);
}

#[test]
fn overlapping_copies_work_in_both_directions() {
    fn test<T: Sample>() {
        let (mut arena, mut rng) = (Arena::new(), Rng::with_seed(10));
        let elements = T::many(&mut rng, scaled(2200, 120));
        let longer = (301..1100).step_by(37).chain(511..=513);
        for len in lengths().chain(longer.filter(|_| !cfg!(miri))) {
            let near = [0, 1, 2, 7, 8, 31, 32, 33, 64, 65];
            for distance in near
                .into_iter()
                .chain([len.saturating_sub(1), len, rng.usize(..=len)])
                .skip(scaled(0, 1))
                .step_by(scaled(1, 5))
            {
                for (from, to) in [(0, distance), (distance, 0)] {
                    let mut expected = elements[..len + distance].to_vec();
                    let mut placed =
                        arena.place::<Race, T>(&expected, Place::random(&mut rng), 0x55);
                    expected.copy_within(from..from + len, to);
                    let part = |view: Racy<'_, T>| {
                        array::copy(
                            view.slice(from..from + len).unwrap(),
                            view.slice(to..to + len).unwrap(),
                        )
                    };
                    part(Race::view(&mut placed)).unwrap();
                    assert_eq!(placed.elements(), expected, "{len} from {from} to {to}");
                    assert!(placed.margins_are_intact());
                }
            }
        }
    }
    check!(test: <i8>, <u16>, <i32>, <i64>);
}

#[test]
fn copies_and_fills_too_long_for_the_caches_are_exact() {
    fn test<T: Sample>() {
        let len = scaled(300_001, 101) / size_of::<T>();
        let memory = T::many(&mut Rng::with_seed(12), scaled(997, 17)).repeat(len / scaled(400, 4));
        let mut expected = PaddedBuf::new(&memory);
        let mut actual = expected.clone();
        // Apart in both orders, and then overlapping in both.
        for (from, to) in [(1, len + 3), (len + 5, 2), (1, 8), (9, 4)] {
            expected.copy_within(from..from + len, to);
            let view = Racy::from_mut(&mut actual).unwrap();
            let part = |start| view.slice(start..start + len).unwrap();
            array::copy(part(from), part(to)).unwrap();
            assert!(*actual == *expected, "from {from} to {to}");
        }
        let value = T::from_bits(0x0807_0605_0403_0201);
        expected[3..len].fill(value);
        array::fill(Racy::from_mut(&mut actual[3..len]).unwrap(), value);
        assert!(*actual == *expected);
    }
    check!(test: <i8>, <u16>, <i32>, <i64>);
}

#[test]
fn floats_are_copied_and_filled_bit_for_bit() {
    on_every_level(|| {
        let signalling = f32::from_bits(0xFF80_0001);
        let (mut first, mut second) = ([0.0; 50], [0.0; 50]);
        let view = Racy::from_mut(&mut first).unwrap();
        array::fill(view, signalling);
        array::copy(view, &mut second).unwrap();
        assert_eq!(second.map(f32::to_bits), [signalling.to_bits(); 50]);
    });
}

#[test]
fn compress_and_inflate_are_inverses_and_compress_stops_at_the_first_wide_unit() {
    fn test<K: Kind>() {
        let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(11));
        let bytes = u8::many(&mut rng, MAX_LEN);
        let units: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
        let mut round = 0;
        destinations::<u8>(&mut rng, |len, place, racy, rng| {
            let mut from = left.place::<K, u8>(&bytes[..len], Place::random(rng), 0xAA);
            let mut placed = right.place::<Slice, u16>(&[0xFFFF; MAX_LEN][..len], place, 0x55);
            write_to!(placed, racy, |to| latin1::inflate(K::view(&mut from), to)).unwrap();
            assert_eq!(placed.elements(), &units[..len]);

            let mut from = left.place::<K, u16>(&units[..len], Place::random(rng), 0xAA);
            // The 65 placements of one length share its positions out between them.
            round = (round + 1) % 65;
            for index in (round..len).step_by(65).chain([len]).rev() {
                if let Some(unit) = from.elements().get_mut(index) {
                    *unit |= 0x100 << (index % 8);
                }
                let mut placed = right.place::<Slice, u8>(&[0; MAX_LEN][..len], place, 0x55);
                assert_eq!(
                    write_to!(placed, racy, |to| latin1::compress(K::view(&mut from), to)),
                    Ok(index)
                );
                assert_eq!(placed.elements()[..index], bytes[..index]);
            }
        });
    }
    check!(test: <Slice>, <Pad>, <Race>);
}

#[test]
fn a_short_destination_is_refused_and_a_long_one_keeps_its_tail() {
    let error = TooShort {
        needed: 3,
        available: 2,
    };
    let (mut bytes, mut units) = ([9_u8; 2], [9_u16; 2]);
    assert_eq!(array::copy(&[1; 3], &mut bytes), Err(error));
    assert_eq!(latin1::compress(&[1; 3], &mut bytes), Err(error));
    assert_eq!(latin1::inflate(&[1; 3], &mut units), Err(error));
    assert_eq!((bytes, units), ([9; 2], [9; 2]));
    assert_eq!(
        error.to_string(),
        "3 elements do not fit a destination of 2"
    );

    assert_eq!(
        (
            latin1::compress(&[1], &mut bytes),
            latin1::inflate(&[2], &mut units)
        ),
        (Ok(1), Ok(()))
    );
    assert_eq!((bytes, units), ([1, 9], [2, 9]));
}
