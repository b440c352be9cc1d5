//! Threads that wait for a pause help with it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use runtime_core_alloc_point::{Config, Mutator};

use crate::host::{MIB, limit, size_for};
use crate::watched::{IS_LEADER, Watched, build, cycle, store, watched};

/// Runs `pause` until a second thread has helped with it, on lists that each point into the next.
fn with_a_helper(config: Config, pause: fn(&mut Mutator<Watched>)) {
    const LENGTH: usize = if cfg!(miri) { 100 } else { 4000 };
    if thread::available_parallelism().map_or(1, usize::from) < 2 {
        return eprintln!("skipped: there is no second core");
    }
    let heap = watched(32, config);
    let (host, mut mutator, done) = (heap.host(), heap.attach("leader"), AtomicBool::new(false));
    let lists = &host.tables.roots;
    lists
        .iter()
        .for_each(|list| build(&mut mutator, list, LENGTH));
    let neighbours = || {
        lists
            .windows(2)
            .flat_map(|pair| pair[0].list().zip(pair[1].list()))
    };
    neighbours().for_each(|(link, next)| store(&mutator, link, 1, Some(next)));
    IS_LEADER.set(true);
    host.awaits_help.store(true, Relaxed);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut helper = heap.attach("helper");
            while !done.load(Relaxed) {
                helper.poll();
            }
        });
        let mut helped = 0;
        for _ in 0..200 {
            pause(&mut mutator);
            helped += usize::from(host.helped.swap(false, Relaxed));
            if helped == if cfg!(miri) { 1 } else { 5 } {
                break;
            }
        }
        done.store(true, Relaxed);
        assert!(helped > 0);
    });
    mutator.verify().unwrap();
    assert!(neighbours().all(|(link, next)| link.get(1) == Some(next)));
    assert_eq!(
        heap.stats().bytes_live,
        lists.len() * LENGTH * size_for(2, 0)
    );
}

#[test]
fn a_thread_that_waits_for_a_slice_helps_to_mark() {
    with_a_helper(Config::default(), cycle);
}

#[test]
fn a_thread_that_waits_for_a_whole_collection_helps_to_copy() {
    for config in [
        Config::default().min_size(32 * MIB),
        limit(7 * MIB).min_size(7 * MIB),
    ] {
        with_a_helper(config, |mutator| mutator.collect().unwrap());
    }
}
