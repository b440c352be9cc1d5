//! What the weak tables ask of the global allocator.
#![cfg(all(feature = "runtime", not(loom)))]

use runtime_core::{Config, Data, Error, Mutator, Root, Runtime, Str, Weak, WeakMap};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    /// This thread's requests for more than this are refused.
    static MOST: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Meter;

// SAFETY: it is the system's allocator, except that it sometimes refuses.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST.get() && !std::thread::panicking() {
            return std::ptr::null_mut();
        }
        HELD.set(HELD.get() + layout.size().cast_signed());
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size().cast_signed());
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static METER: Meter = Meter;

const COUNT: usize = if cfg!(miri) { 20 } else { 200_000 };

type Entries = Vec<(Root<Str>, Weak<Str>)>;

/// Puts `count` entries in every table.
fn fill(m: &mut Mutator, map: &WeakMap<Str, Data<u64>>, count: usize) -> Result<Entries, Error> {
    let class = m.runtime().class()?;
    let entry = |m: &Mutator, number: usize| {
        let key = m.intern(&number.to_string())?;
        map.insert(key, m.alloc_data(&class, 0)?)?;
        key.queue_when_dead()?;
        Ok((key.root(), key.downgrade()))
    };
    let poll_and_add = |number| {
        m.poll();
        m.retry(|m| entry(m, number))
    };
    (0..count).map(poll_and_add).collect()
}

fn mark(m: &mut Mutator) -> Result<(), Error> {
    for _ in 0..2 {
        while !m.collect_slice()? {}
    }
    Ok(())
}

#[test]
fn collections_need_no_memory_and_give_back_that_of_dead_entries() -> Result<(), Error> {
    for collect in [mark, Mutator::collect] {
        let runtime = Runtime::new(Config::default())?;
        let (mut m, map) = (runtime.attach("test")?, WeakMap::new(&runtime));
        let before = HELD.get();
        let entries = fill(&mut m, &map, COUNT)?;
        let peak = HELD.get() - before;
        drop(entries);
        MOST.set(0);
        let first = m.collect_young().and_then(|()| collect(&mut m));
        let queued = std::iter::from_fn(|| m.next_dead()).count();
        let second = collect(&mut m);
        MOST.set(usize::MAX);
        assert_eq!(
            (first, second, queued, map.len()),
            (Ok(()), Ok(()), COUNT, 0)
        );
        let left = HELD.get() - before;
        assert!(cfg!(miri) || left < peak / 20, "{left} of {peak} bytes");
    }
    Ok(())
}

#[test]
fn collections_need_no_memory_to_follow_locks_or_free_their_monitors() -> Result<(), Error> {
    for collect in [mark, Mutator::collect] {
        let runtime = Runtime::new(Config::default())?;
        let mut m = runtime.attach("test")?;
        // The lock stack fills, and the rest are inflated.
        let mut locks = Vec::new();
        for _ in 0..50 {
            let object = m.new_string("lock")?.root();
            m.enter(&object);
            locks.push(object);
        }
        MOST.set(0);
        let held = m.collect_young().and_then(|()| collect(&mut m));
        drop(locks);
        let dead = collect(&mut m);
        MOST.set(usize::MAX);
        let monitors = runtime.stats().monitors.monitors;
        assert_eq!((held, dead, monitors), (Ok(()), Ok(()), 0));
    }
    Ok(())
}

#[test]
fn ending_a_task_does_not_list_the_monitors_of_the_others() -> Result<(), Error> {
    let runtime = Runtime::new(Config::default())?;
    let (mut m, mut tasks) = (runtime.attach("test")?, Vec::new());
    for _ in 0..COUNT / 200 {
        let mut task = runtime.task("task")?;
        let locks = [m.new_string("a")?.root(), m.new_string("b")?.root()];
        // A wait leaves its lock inflated until the exit.
        let inflate = task.run(|m| {
            locks.iter().try_for_each(|lock| {
                m.enter(lock);
                m.wait(lock, Some(Duration::ZERO)).map(drop)
            })
        });
        let outcome = pin!(inflate).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(outcome, Poll::Ready(Ok(())));
        tasks.push((task, locks));
    }
    MOST.set(1024);
    drop(tasks);
    MOST.set(usize::MAX);
    assert_eq!(runtime.stats().monitors.monitors, 0);
    Ok(())
}

#[test]
fn a_collection_needs_no_memory_after_a_deep_recursion() -> Result<(), Error> {
    let mut m = Runtime::new(Config::default())?.attach("test")?;
    m.stack().push(7)?;
    m.stack().extend(20_000)?;
    m.stack().truncate(1);
    MOST.set(0);
    let refused = m.collect();
    MOST.set(usize::MAX);
    let deep = HELD.get();
    refused.and(m.collect())?;
    assert!(deep - HELD.get() > 100_000);
    assert_eq!(m.stack().pop().unwrap().as_int(), Some(7));
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn entries_that_are_made_and_dropped_without_allocating_take_flat_memory() -> Result<(), Error> {
    let runtime = Runtime::new(Config::default())?;
    let mut m = runtime.attach("test")?;
    let (key, before) = (m.new_string("key")?.root(), HELD.get());
    for _ in 0..10 * COUNT {
        drop(key.get(&m).downgrade());
        WeakMap::<Str, Str>::new(&runtime).insert(key.get(&m), &key)?;
        m.poll();
        assert!(HELD.get() - before < 32 << 20);
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "its segments are small")]
fn a_table_that_cannot_grow_gives_an_error_and_still_works() -> Result<(), Error> {
    let runtime = Runtime::new(Config::default())?;
    let (m, map) = (runtime.attach("test")?, WeakMap::<Str, Str>::new(&runtime));
    let keys: Vec<_> = (0..1000).map(|_| m.alloc_string("key").unwrap()).collect();
    MOST.set(1024);
    let added = keys
        .iter()
        .take_while(|&&key| map.insert(key, key).is_ok())
        .count();
    MOST.set(usize::MAX);
    assert!(added < keys.len() && map.len() == added);
    keys.iter().try_for_each(|&key| map.insert(key, key))?;
    assert!(keys.iter().all(|&key| map.get(key).unwrap().is(key)));
    Ok(())
}
