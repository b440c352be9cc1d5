//! Concatenation, substrings, comparison and hashing.

use crate::{Outcome, attach, attach_with};
use runtime_core::intrinsics::Text;
use runtime_core::{Config, Error};
use std::hash::{BuildHasher, RandomState};

const SAMPLES: [&str; 7] = [
    "",
    "a",
    "Ã©",
    "é",
    "Łódź",
    "a😀b",
    "a text that is longer than a vector is",
];

#[test]
fn concatenation_equals_the_string_made_whole() -> Outcome {
    let (m, hasher) = (attach().1, RandomState::new());
    for (first, second) in SAMPLES
        .iter()
        .flat_map(|first| SAMPLES.map(|second| (first, second)))
    {
        let (joined, whole) = (
            m.alloc_string(first)?.concat(m.alloc_string(second)?)?,
            [first, second].concat(),
        );
        assert_eq!(
            (joined.to_string(), joined.len()),
            (whole.clone(), whole.encode_utf16().count())
        );
        assert_eq!(
            hasher.hash_one(joined),
            hasher.hash_one(m.alloc_string(&whole)?)
        );
        assert_eq!(m.alloc_string(first)? == second, *first == second);
    }
    Ok(())
}

#[test]
fn a_substring_is_as_compact_as_its_own_text_allows() -> Outcome {
    let m = attach().1;
    let (whole, units): (_, Vec<_>) = (
        m.alloc_string("aé😀Łbc")?,
        "aé😀Łbc".encode_utf16().collect(),
    );
    for range in (0..=units.len()).flat_map(|end| (0..=end).map(move |start| start..end)) {
        let (part, expected) = (whole.substring(range.clone())?.text(), &units[range]);
        assert!(part.equals(runtime_core::intrinsics::Str::Utf16(expected)));
        assert_eq!(
            matches!(part, Text::Latin1(_)),
            expected.iter().all(|&unit| unit <= 0xFF)
        );
    }
    assert_eq!(m.alloc_string("latin")?.substring(1..=2)?, "at");
    assert_eq!(
        whole.substring(..8),
        Err(Error::OutOfBounds {
            index: 8,
            length: 7
        })
    );
    // Half of a pair is displayed as the replacement character, but is not equal to it.
    assert_ne!(whole.substring(2..3)?, "\u{FFFD}");
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "fills megabytes")]
fn long_strings_are_filled_while_another_thread_collects() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default());
    let is_done = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                runtime.attach("collector").unwrap().collect().unwrap();
            }
        });
        let same = ["a", "é", "Ł", "😀"].repeat(5).into_iter().all(|unit| {
            let long = unit.repeat(300_000);
            m.new_string(&long).is_ok_and(|made| made == *long)
        });
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        drop(m);
        assert!(same);
    });
    Ok(())
}
