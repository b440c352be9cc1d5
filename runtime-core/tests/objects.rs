//! Roots, arrays, strings and locks, while the collector moves them.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

use runtime_core::intrinsics::{self, Text};
use runtime_core::monitors::Wake;
use runtime_core::{Array, Config, Error, Runtime, Str, alloc_point, class};
use std::thread;
use std::time::{Duration, Instant};

class! {
    struct Link { next: Link, value: i64 }
}

/// `native`, or what Miri has time for.
const fn scaled(native: usize, miri: usize) -> usize {
    if cfg!(miri) { miri } else { native }
}

fn small() -> Runtime {
    Runtime::new(Config::default().limit(scaled(1 << 20, 64 << 10))).unwrap()
}

#[test]
fn roots_are_made_and_dropped_in_any_order() -> Result<(), Error> {
    let runtime = small();
    let (links, mut m) = (runtime.class::<Link>()?, runtime.attach("test")?);
    let (mut roots, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for value in 0..scaled(200_000, 300) as i64 {
        let link = m.new_object(&links)?;
        link.set(Link::value, value);
        roots.push((link.root(), value));
        // The number of roots swings between none and several chunks.
        while roots.len() as i64 > value % 50_000 / 10 {
            let (root, value) = roots.swap_remove(random.usize(..roots.len()));
            assert_eq!(root.get(&m).get(Link::value), value);
        }
    }
    drop(roots);
    m.collect()?;
    assert_eq!(runtime.stats().heap.bytes_live, 0);
    Ok(())
}

#[test]
fn strings_are_compact_and_agree_with_rust() -> Result<(), Error> {
    let mut m = Runtime::new(Config::default().stress(true))?.attach("test")?;
    let mut random = fastrand::Rng::with_seed(2);
    let mut previous = (m.new_string("")?.root(), Vec::new());
    for _ in 0..scaled(2000, 4) {
        let widest = random
            .choice(['\u{7F}', 'ÿ', 'Ā', '\u{FFFF}', char::MAX])
            .unwrap();
        let length = random.choice([4, 20, 150]).unwrap();
        let text: String = (0..random.usize(..length))
            .map(|_| {
                if random.bool() {
                    random.char(..=widest)
                } else {
                    'a'
                }
            })
            .collect();
        let units: Vec<_> = text.encode_utf16().collect();
        let twin = m.new_string_from_units(Text::Utf16(&units))?.root();
        let string = m.new_string(&text)?;
        let twin = twin.get(string.mutator());
        for it in [string, twin] {
            assert_eq!(
                matches!(it.text(), Text::Latin1(_)),
                units.iter().all(|&unit| unit < 256)
            );
            assert_eq!(it.to_string(), text);
            assert_eq!(
                [it.hash_code(), it.hash_code()],
                [intrinsics::Str::Utf16(&units).hash_code(); 2]
            );
        }
        assert!(string == twin && !string.is(twin));
        assert_eq!(
            string.cmp(&previous.0.get(string.mutator())),
            units.cmp(&previous.1)
        );
        previous = (string.root(), units);
    }
    assert_eq!(
        m.new_string_from_units(Text::Utf16(&[0xD800]))?.to_string(),
        "\u{FFFD}"
    );
    m.verify()
}

#[test]
fn strings_of_any_length_are_displayed_and_padded_like_str() -> Result<(), Error> {
    let mut m = small().attach("test")?;
    for unit in ["a", "é", "я", "€", "😀", "aé"] {
        for text in [0, 1, 31, 32, 64, 127, 128, 129, 256, 700]
            .into_iter()
            .step_by(scaled(1, 6))
            .map(|count| unit.repeat(count))
        {
            let string = m.new_string(&text)?;
            assert_eq!(
                format!("{string} {string:>5} {string:.2}"),
                format!("{text} {text:>5} {text:.2}")
            );
        }
    }
    Ok(())
}

#[test]
fn arrays_start_empty_check_bounds_and_keep_their_elements() -> Result<(), Error> {
    let runtime = small();
    let (strings, longs) = (
        runtime.class::<Array<Str>>()?,
        runtime.class::<Array<i64>>()?,
    );
    let mut m = runtime.attach("test")?;
    for length in [0, 1, 2, 7, scaled(10_000, 40)].repeat(scaled(3, 1)) {
        let numbers = m.new_array(&longs, length)?;
        assert!(numbers.len() == length && numbers.iter().all(|number| number == 0));
        intrinsics::array::fill(numbers.elements(), -1);
        assert_eq!(
            numbers.store(length, 1),
            Err(Error::OutOfBounds {
                index: length,
                length
            })
        );

        let root = m.new_array(&strings, length)?.root();
        assert!(root.get(&m).iter().all(|element| element.is_none()));
        for index in 0..length {
            let text = m.new_string(&index.to_string())?;
            root.get(text.mutator()).store(index, text)?;
        }
        m.collect()?;
        let found = root.get(&m).iter().map(|text| text.unwrap().to_string());
        assert!(found.eq((0..length).map(|index| index.to_string())));
    }
    Ok(())
}

#[test]
fn exhaustion_is_an_error_after_which_the_heap_works() -> Result<(), Error> {
    let runtime = small();
    let (links, longs) = (runtime.class::<Link>()?, runtime.class::<Array<i64>>()?);
    let mut m = runtime.attach("test")?;
    assert_eq!(
        m.new_array(&longs, usize::MAX).err(),
        Some(Error::TooLong(usize::MAX))
    );
    let longest = m.new_array(&longs, i32::MAX as usize);
    assert!(matches!(
        longest,
        Err(Error::Heap(alloc_point::Error::TooLarge { .. }))
    ));

    let mut head = m.new_object(&links)?.root();
    let error = loop {
        match m.new_object(&links) {
            Ok(link) => {
                link.set(Link::next, &head);
                head = link.root();
            }
            Err(error) => break error,
        }
    };
    assert!(matches!(
        error,
        Error::Heap(alloc_point::Error::OutOfMemory { .. })
    ));
    drop(head);
    m.new_object(&links)?;
    m.verify()
}

#[test]
fn locks_and_hashes_hold_while_objects_move() -> Result<(), Error> {
    const THREADS: usize = scaled(4, 2);
    const ROUNDS: i64 = scaled(300, 2) as i64;
    let runtime = Runtime::new(Config::default().stress(true))?;
    let (links, mut m) = (runtime.class::<Link>()?, runtime.attach("test")?);
    let [hashed, plain] = [(); 2].map(|()| m.new_object(&links).unwrap().root());
    let hash = m.identity_hash(&hashed);
    let work = || {
        let mut m = runtime.attach("worker").unwrap();
        for counter in (0..ROUNDS).flat_map(|_| [&hashed, &plain]) {
            m.synchronized(counter, |m| {
                let seen = counter.get(m).get(Link::value);
                m.synchronized(counter, |m| m.new_object(&links).map(drop))
                    .unwrap();
                counter.get(m).set(Link::value, seen + 1);
            });
            assert_eq!(m.identity_hash(&hashed), hash);
        }
    };
    m.blocked(|| thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(work))));
    for counter in [&hashed, &plain] {
        assert_eq!(counter.get(&m).get(Link::value), THREADS as i64 * ROUNDS);
    }
    Ok(())
}

#[test]
fn waits_end_three_ways_and_let_collections_run() -> Result<(), Error> {
    let runtime = small();
    let mut m = runtime.attach("test")?;
    let lock = m.new_string("any object")?.root();
    assert_eq!(m.wait(&lock, None), Err(Error::NotOwner));
    assert_eq!(
        [m.notify(&lock), m.exit(&lock)],
        [const { Err(Error::NotOwner) }; 2]
    );

    m.enter(&lock);
    assert_eq!(
        m.wait(&lock, Some(Duration::from_millis(1)))?,
        Wake::TimedOut
    );
    m.handle().interrupt();
    assert_eq!(m.wait(&lock, None)?, Wake::Interrupted);
    assert!(!m.take_interrupt());
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut m = runtime.attach("notifier").unwrap();
            m.synchronized(&lock, |m| m.collect().and(m.notify(&lock)))
                .unwrap();
        });
        assert_eq!(m.wait(&lock, None), Ok(Wake::Notified));
    });

    let mut rival = runtime.attach("rival")?;
    assert!(m.holds_lock(&lock) && !rival.holds_lock(&lock));
    assert!(!rival.try_enter(&lock) && !rival.enter_until(&lock, Instant::now()));
    drop(m);
    assert!(rival.try_enter(&lock), "detaching releases the locks");
    Ok(())
}
