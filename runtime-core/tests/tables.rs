//! What the object model asks of the system's allocator, and what it does when that refuses.
#![cfg(all(feature = "runtime", not(loom)))]

use runtime_core::{Config, Error, Mutator, Runtime, Str, class};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static REFUSES: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator, or fails.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if REFUSES.get() {
            return std::ptr::null_mut();
        }
        HELD.set(HELD.get() + layout.size().cast_signed());
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size().cast_signed());
        // SAFETY: the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

class! {
    struct Thing {}
}

const KIB: isize = 1024;
const MANY: usize = if cfg!(miri) { 2000 } else { 100_000 };

fn attach() -> Result<Mutator, Error> {
    Runtime::new(Config::default())?.attach("test")
}

fn refusing<R>(work: impl FnOnce() -> R) -> R {
    REFUSES.set(true);
    let result = work();
    REFUSES.set(false);
    result
}

#[test]
#[cfg(not(any(miri, target_family = "wasm")))] // There the heap's own memory is counted too.
fn an_almost_empty_runtime_and_an_idle_thread_are_small() -> Result<(), Error> {
    let before = HELD.get();
    let m = attach()?;
    let _root = m.alloc_string("hello")?.root();
    let one = HELD.get();
    assert!(one - before < 64 * KIB, "{}", one - before);
    let _idle: Vec<_> = (0..1000).map(|_| m.runtime().attach("idle")).collect();
    assert!((HELD.get() - one) / 1000 < 2 * KIB, "{}", HELD.get() - one);
    Ok(())
}

#[test]
fn short_lived_roots_beside_many_others_take_no_more_memory() -> Result<(), Error> {
    let m = attach()?;
    let (object, empty) = (m.alloc_string("")?, HELD.get());
    let _kept: Vec<_> = (0..MANY).map(|_| object.root()).collect();
    let (full, mut batch) = (HELD.get(), Vec::new());
    for _ in 0..if cfg!(miri) { 20 } else { 10_000 } {
        batch.extend((0..300).map(|_| object.root()));
        batch.clear();
    }
    assert!(
        HELD.get() - full < (full - empty) / 3,
        "{} after {}",
        HELD.get() - full,
        full - empty
    );
    Ok(())
}

#[test]
fn the_memory_of_dropped_roots_and_popped_values_goes_back() -> Result<(), Error> {
    let ways: [fn(&mut Mutator) -> _; 2] = [Mutator::collect, |m| {
        (0..20).try_for_each(|_| m.collect_young())
    }];
    for collect in ways {
        let mut m = attach()?;
        let root = m.new_string("")?.root();
        collect(&mut m)?;
        let before = HELD.get();
        drop((0..MANY).map(|_| root.get(&m).root()).collect::<Vec<_>>());
        m.stack().extend(MANY)?;
        m.stack().truncate(0);
        collect(&mut m)?;
        assert!(HELD.get() - before < 48 * KIB, "{}", HELD.get() - before);
    }
    Ok(())
}

#[test]
fn a_failed_cast_allocates_nothing() -> Result<(), Error> {
    let m = attach()?;
    let (thing, defined) = (
        m.alloc(&m.runtime().class::<Thing>()?)?,
        m.alloc(&m.runtime().define("Defined", &[])?)?,
    );
    let before = CALLS.get();
    assert!(thing.cast::<Str>().is_err() && defined.cast::<Thing>().is_err());
    assert_eq!(CALLS.get(), before);
    Ok(())
}

#[test]
fn refused_memory_is_an_error_and_collections_go_on() -> Result<(), Error> {
    let mut m = attach()?;
    let first = m.new_string("kept")?.root();
    m.stack().push(&first)?;
    m.collect()?;
    let mut roots = Vec::with_capacity(1000);
    refusing(|| roots.extend((0..1000).map_while(|_| first.get(&m).try_root().ok())));
    assert!((100..1000).contains(&roots.len()));
    assert!(matches!(
        refusing(|| m.stack().extend(1000)),
        Err(Error::Heap(_))
    ));
    let with_frame = |m: &Mutator| m.stack().frame(0, 1).and_then(|_| m.stack().extend(1000));
    assert!(matches!(
        refusing(|| m.retry(with_frame)),
        Err(Error::Heap(_))
    ));

    refusing(|| m.collect_young().and_then(|()| m.collect()))?;
    // One free slot is enough.
    roots.swap_remove(40);
    assert_eq!(refusing(|| first.get(&m).try_root())?.get(&m), "kept");
    Ok(())
}
