//! Strings, in all four pairings of encodings.

use crate::support::*;
use fastrand::Rng;
use runtime_core_intrinsics::{PaddedStr, Str, Text, latin1};
use std::collections::HashSet;

/// Holds one string at a time, in either encoding, between guard pages.
struct Slot(Arena);

/// The operations under test, for plain strings and for padded ones.
trait Strings: Kind {
    type Str<'a>: Copy;

    fn with<R>(slot: &mut Slot, spec: Spec<'_>, body: impl FnOnce(Self::Str<'_>) -> R) -> R;
    fn compare(a: Self::Str<'_>, b: Self::Str<'_>) -> (bool, i32);
    fn hash(text: Self::Str<'_>) -> i32;
    fn find_char(text: Self::Str<'_>, code_point: i32, from: usize) -> Option<usize>;
    fn find(text: Self::Str<'_>, needle: Self::Str<'_>, from: usize) -> Option<usize>;
}

/// A string to build: in Latin-1 unless `wide` is set or a unit needs more.
#[derive(Clone, Copy)]
struct Spec<'a> {
    units: &'a [u16],
    wide: bool,
    place: Place,
    poison: u8,
}

impl<'a> Spec<'a> {
    fn new(units: &'a [u16], wide: bool, rng: &mut Rng) -> Self {
        Self {
            units,
            wide,
            place: Place::random(rng),
            poison: rng.u8(..),
        }
    }
}

macro_rules! strings {
    ($($kind:ident $str:ident),*) => {$(
        impl Strings for $kind {
            type Str<'a> = $str<'a>;

            fn with<R>(slot: &mut Slot, spec: Spec<'_>, body: impl FnOnce($str<'_>) -> R) -> R {
                let Spec { units, wide, place, poison } = spec;
                if wide || units.iter().any(|&unit| unit > 0xFF) {
                    body(Text::Utf16(Self::view(&mut slot.0.place::<Self, _>(units, place, poison))))
                } else {
                    let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
                    body(Text::Latin1(Self::view(&mut slot.0.place::<Self, _>(&bytes, place, poison))))
                }
            }

            fn compare(a: $str<'_>, b: $str<'_>) -> (bool, i32) {
                (a.equals(b), a.compare(b))
            }

            fn hash(text: $str<'_>) -> i32 {
                text.hash_code()
            }

            fn find_char(text: $str<'_>, code_point: i32, from: usize) -> Option<usize> {
                text.index_of_char(code_point, from)
            }

            fn find(text: $str<'_>, needle: $str<'_>, from: usize) -> Option<usize> {
                text.index_of(needle, from)
            }
        }
    )*};
}

strings!(Slice Str, Pad PaddedStr);

const PAIRINGS: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

fn slots() -> (Slot, Slot) {
    (Slot(Arena::new()), Slot(Arena::new()))
}

fn random_units(rng: &mut Rng, len: usize, alphabet: &[u16]) -> Vec<u16> {
    (0..len)
        .map(|_| alphabet[rng.usize(..alphabet.len())])
        .collect()
}

fn naive_find(text: &[u16], needle: &[u16], from: usize) -> Option<usize> {
    (from.min(text.len())..=text.len()).find(|&at| text[at..].starts_with(needle))
}

#[test]
fn comparisons_and_hashes_do_not_depend_on_the_encoding() {
    fn test<K: Strings>() {
        let ((mut left, mut right), mut rng) = (slots(), Rng::with_seed(5));
        for len in lengths() {
            let first: Vec<u16> = (0..len).map(|_| rng.u16(..=0xFF)).collect();
            let mut others = vec![
                first.clone(),
                [&first[..], &[0]].concat(),
                first[..len / 2].to_vec(),
            ];
            for flip in [0x01, 0x80, 0x100, 0x8000]
                .into_iter()
                .step_by(scaled(1, 2))
                .take(len)
            {
                let mut other = first.clone();
                other[rng.usize(..len)] ^= flip;
                others.push(other);
            }
            for (second, (a_wide, b_wide)) in others
                .iter()
                .flat_map(|other| PAIRINGS.map(|pair| (other, pair)))
            {
                let (mismatch, order) = first_difference(&first, second);
                K::with(&mut left, Spec::new(&first, a_wide, &mut rng), |a| {
                    K::with(&mut right, Spec::new(second, b_wide, &mut rng), |b| {
                        assert_eq!(
                            K::compare(a, b),
                            (mismatch.is_none(), order),
                            "length {len}"
                        );
                        assert_eq!(
                            K::compare(b, a),
                            (mismatch.is_none(), -order),
                            "length {len}"
                        );
                        assert_eq!(K::hash(b), polynomial(0, second), "length {len}");
                    });
                });
            }
        }
    }
    check!(test: <Slice>, <Pad>);
}

#[test]
fn a_difference_in_one_high_byte_is_found_at_every_position_and_alignment() {
    let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(6));
    on_every_level(|| {
        for len in lengths() {
            let (bytes, units) = (vec![0xFF; len], vec![0xFF; len]);
            for (round, place) in Place::all::<Slice, u8>().enumerate() {
                let mut narrow = left.place::<Slice, u8>(&bytes, place, 0);
                let mut wide = right.place::<Slice, u16>(&units, Place::random(&mut rng), 1);
                let narrow = Str::Latin1(narrow.elements());
                assert_eq!(
                    narrow.compare(Str::Utf16(wide.elements())),
                    0,
                    "length {len}"
                );
                for index in (round..len).step_by(64) {
                    wide.elements()[index] = 0x1FF;
                    assert_eq!(
                        narrow.compare(Str::Utf16(wide.elements())),
                        -0x100,
                        "{index} of {len}"
                    );
                    wide.elements()[index] = 0xFF;
                }
            }
        }
    });
}

#[test]
fn searches_find_nothing_outside_the_text() {
    fn test<K: Strings>() {
        let (mut slot, mut other) = slots();
        let nuls = Spec {
            units: &[0, 0],
            wide: false,
            place: Place::End,
            poison: 0,
        };
        K::with(&mut other, nuls, |nuls| {
            for len in lengths() {
                let units = vec![1; len];
                for (place, wide) in
                    Place::all::<K, u8>().flat_map(|place| [(place, false), (place, true)])
                {
                    // NUL is what both the poison and an unfilled lane hold.
                    K::with(
                        &mut slot,
                        Spec {
                            units: &units,
                            wide,
                            place,
                            poison: 0,
                        },
                        |text| {
                            assert_eq!(K::find_char(text, 0, 0), None, "length {len}");
                            assert_eq!(K::find_char(text, 0, len / 3), None, "length {len}");
                            assert_eq!(K::find(text, nuls, 0), None, "length {len}");
                        },
                    );
                }
            }
        });
    }
    check!(test: <Slice>, <Pad>);
}

#[test]
fn a_character_or_substring_is_found_at_every_position() {
    let (mut left, mut right, mut rng) = (Arena::new(), Arena::new(), Rng::with_seed(7));
    on_every_level(|| {
        for len in lengths() {
            // One bit away from the needle, which is what misleads a borrowing word search.
            let mut bytes =
                left.place::<Slice, u8>(&vec![0xE8; len], Place::random(&mut rng), 0xE9);
            let mut units = right.place::<Slice, u16>(&vec![0xE8; len], Place::random(&mut rng), 0);
            for index in (0..len).rev() {
                (bytes.elements()[index], units.elements()[index]) = (0xE9, 0xE9);
                for text in [Str::Latin1(bytes.elements()), Str::Utf16(units.elements())] {
                    assert_eq!(text.index_of_char(0xE9, 0), Some(index), "length {len}");
                    let fits = (index + 2 <= len).then_some(index);
                    assert_eq!(
                        text.index_of(Str::Latin1(b"\xE9\xE9"), 0),
                        fits,
                        "length {len}"
                    );
                }
            }
        }
    });
}

#[test]
fn substring_search_agrees_with_the_naive_one() {
    fn test<K: Strings>() {
        let ((mut left, mut right), mut rng) = (slots(), Rng::with_seed(8));
        let alphabets: [&[u16]; 4] = [
            &[0, 1],
            &[7, 7, 7, 7, 7, 0xE9],
            &[1, 0x100, 0x101],
            &[1, 2, 3, 4, 5],
        ];
        for round in 0..scaled(3000, 12) {
            let alphabet = alphabets[round % 4];
            let (len, needle_len) = (
                rng.usize(..[40, scaled(300, 60), scaled(2000, 120)][round % 3]),
                rng.usize(..40),
            );
            // Nearly periodic text has many false candidates, and so reaches the fallback.
            let period = rng.usize(1..[6, 30, 2000][round / 4 % 3]);
            let mut units: Vec<u16> = random_units(&mut rng, period, alphabet)
                .into_iter()
                .cycle()
                .take(len)
                .collect();
            for _ in 0..rng.usize(..=len / 16) {
                units[rng.usize(..len)] = alphabet[rng.usize(..alphabet.len())];
            }
            let start = rng.usize(len / 2..=len);
            let mut needle = units[start..len.min(start + needle_len)].to_vec();
            if rng.bool() {
                needle.insert(rng.usize(..=needle.len()), alphabet[0]);
            }
            let from = if rng.bool() { 0 } else { rng.usize(..len + 3) };
            K::with(&mut left, Spec::new(&units, rng.bool(), &mut rng), |text| {
                K::with(
                    &mut right,
                    Spec::new(&needle, rng.bool(), &mut rng),
                    |pattern| {
                        assert_eq!(
                            K::find(text, pattern, from),
                            naive_find(&units, &needle, from),
                            "round {round}"
                        );
                    },
                );
            });
        }
    }
    check!(test: <Slice>, <Pad>);
}

#[test]
fn a_search_that_would_be_quadratic_finishes() {
    // Runs of `a` just shorter than the needle's fail at a different unit from every position.
    // Checking each would read 10¹¹ units.
    let run = scaled(1 << 18, 40);
    let needle = vec![b'a'; run];
    let mut text = [&needle[1..], b"b"].concat().repeat(8);
    assert_eq!(Str::Latin1(&text).index_of(Str::Latin1(&needle), 0), None);
    text.extend(&needle);
    assert_eq!(
        Str::Latin1(&text).index_of(Str::Latin1(&needle), 0),
        Some(8 * run)
    );
}

#[test]
fn a_needle_is_never_truncated_or_matched_across_units() {
    on_every_level(|| {
        assert_eq!(Str::Latin1(b"A").index_of_char(0x141, 0), None);
        assert_eq!(Str::Latin1(b"A").index_of(Str::Utf16(&[0x141]), 0), None);
        assert_eq!(
            Str::Latin1(b"AAAAA").index_of(Str::Utf16(&[0x41, 0x141, 0x41, 0x41, 0x41]), 0),
            None
        );
        assert_eq!(Str::Latin1(b"xA").index_of(Str::Utf16(&[0x41]), 0), Some(1));
        assert_eq!(Str::Utf16(&[0xFFFF]).index_of_char(-1, 0), None);
        assert_eq!(Str::Utf16(&[0x41, 0]).index_of_char(0x11_0041, 0), None);
        assert_eq!(Str::Latin1(b"caf\xE9").index_of_char(0xE9, 0), Some(3));
        let straddling = Str::Utf16(&[0x0102; 100]);
        assert_eq!(straddling.index_of_char(0x0201, 0), None);
        assert_eq!(straddling.index_of(Str::Utf16(&[0x0201; 2]), 0), None);
        assert_eq!(Str::Latin1(b"\xFF").hash_code(), 255);
        assert_eq!(Str::Utf16(&[0x100]).compare(Str::Latin1(b"\xFF")), 1);
    });
}

#[test]
fn starts_are_clamped_and_supplementary_characters_match_their_pair() {
    let text = Str::Utf16(&[0xD83D, 0x41, 0xD83D, 0xDE00]);
    assert_eq!(text.index_of_char(0x1F600, 0), Some(2));
    assert_eq!(text.index_of_char(0x1F600, 3), None);
    assert_eq!(text.index_of_char(0xDE00, 0), Some(3));
    assert_eq!(text.index_of_char(0x41, usize::MAX), None);
    assert_eq!(text.index_of(Str::Latin1(b""), usize::MAX), Some(4));
    assert_eq!(text.index_of(Str::Latin1(b"A"), usize::MAX), None);
}

#[test]
fn a_string_is_one_key_in_both_encodings() {
    let keys = HashSet::from([
        Str::Latin1(b"ab"),
        Str::Utf16(&[0x61, 0x62]),
        Str::Latin1(b"a"),
    ]);
    assert_eq!(keys.len(), 2);
    assert_eq!(keys.iter().max().and_then(|key| key.get(1)), Some(0x62));
}

#[test]
fn leading_ascii_is_counted_exactly() {
    fn test<K: Kind>() {
        let mut arena = Arena::new();
        for len in lengths() {
            let ascii = vec![0x7F; len];
            let places = Place::all::<K, u8>().count();
            for (round, place) in Place::all::<K, u8>().enumerate() {
                let mut bytes = arena.place::<K, u8>(&ascii, place, 0x80);
                assert_eq!(latin1::count_ascii(K::view(&mut bytes)), len);
                for index in (round..len).step_by(places).rev() {
                    bytes.elements()[index] = 0x80;
                    assert_eq!(
                        latin1::count_ascii(K::view(&mut bytes)),
                        index,
                        "length {len}"
                    );
                }
            }
        }
    }
    check!(test: <Slice>, <Pad>, <Race>);
}
