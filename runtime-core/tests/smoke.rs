//! The least that must work on every platform, with one thread and no help from a system.
#![cfg(all(feature = "runtime", not(loom)))]

use runtime_core::monitors::Monitor;
use runtime_core::{Config, Error, Runtime, Str, class};
use std::time::Duration;

class! {
    struct Counter { hits: i64 }
    struct Link { name: Str, next: Link }
}

#[test]
fn a_lock_is_held_across_a_collection() -> Result<(), Error> {
    let runtime = Runtime::new(Config::default())?;
    let mut m = runtime.attach("main")?;
    let counter = m.new_object(&runtime.class::<Counter>()?)?.root();
    let hash = m.identity_hash(&counter);
    m.synchronized(&counter, |m| {
        m.collect()?;
        counter.get(m).set(Counter::hits, 1);
        m.notify(&counter)
    })?;
    assert!(m.notify(&counter).is_err(), "the lock was released");
    assert_eq!(counter.get(&m).get(Counter::hits), 1);
    assert_eq!(m.identity_hash(&counter), hash);
    assert_eq!(runtime.stats().heap.collections, 1);
    Ok(())
}

#[test]
fn a_wait_times_out() -> Result<(), Error> {
    let runtime = Runtime::new(Config::default())?;
    let mut m = runtime.attach("main")?;
    let counter = m.new_object(&runtime.class::<Counter>()?)?.root();
    m.synchronized(&counter, |m| {
        m.wait(&counter, Some(Duration::from_millis(1)))?;
        m.notify(&counter)
    })
}

#[test]
fn a_list_outlives_many_heaps_of_garbage() -> Result<(), Error> {
    const LIMIT: usize = 256 << 10;
    let links = if cfg!(miri) { 20 } else { 1000 };
    let runtime = Runtime::new(Config::default().limit(LIMIT))?;
    let (class, bytes) = (
        runtime.class::<Link>()?,
        runtime.class::<runtime_core::Array<i8>>()?,
    );
    let mut m = runtime.attach("main")?;
    let head = m.new_object(&class)?.root();
    let mut tail = head.get(&m).root();
    for index in 0..links {
        m.new_array(&bytes, LIMIT / 10)?;
        let name = m.new_string(&format!("λ{index}"))?.root();
        let link = m.new_object(&class)?;
        link.set(Link::name, &name);
        tail.get(link.mutator()).set(Link::next, link);
        tail = link.root();
    }
    let first = head.get(&m).get(Link::next);
    let names = std::iter::successors(first, |link| link.get(Link::next))
        .map(|link| link.get(Link::name).unwrap().to_string());
    assert!(names.eq((0..links).map(|index| format!("λ{index}"))));
    assert!(runtime.stats().heap.collections > 0);
    Ok(())
}

#[test]
fn a_monitor_of_its_own_keeps_its_value() {
    let monitor = Monitor::new(7);
    *monitor.lock() += 1;
    assert_eq!(*monitor.lock(), 8);
}
