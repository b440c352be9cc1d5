//! Many threads in one heap.

use std::sync::Barrier;
use std::thread;

use runtime_core_alloc_point::Config;

use crate::host::{KIB, Object, SLOWNESS, heap, limit, scaled};

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn sixteen_threads_share_a_tiny_heap_that_is_half_live() {
    let heap = heap(16 * 64, limit(256 * KIB));
    thread::scope(|scope| {
        for roots in heap.host().roots.chunks(64) {
            scope.spawn(|| {
                let mut mutator = heap.attach("worker");
                for id in 0..20_000 / SLOWNESS as u64 {
                    let root = &roots[id as usize % 64];
                    root.get().inspect(|old| old.check(id - 64));
                    root.set(Some(Object::new(&mut mutator, id, 0, 128)));
                    if id % 500 == 0 {
                        Object::new(&mut mutator, id, 0, 40 * KIB);
                    }
                }
            });
        }
    });
    assert!(heap.stats().collections > 50);
    heap.verify().unwrap();
}

#[test]
fn threads_come_and_go_while_an_outsider_collects() {
    let heap = heap(4, limit(256 * KIB));
    let rounds = scaled(400 / SLOWNESS, 4);
    thread::scope(|scope| {
        for list in &heap.host().roots {
            scope.spawn(|| {
                for id in 0..rounds {
                    let mut mutator = heap.attach("brief");
                    list.push(Object::new(&mut mutator, id as u64, 1, 32));
                    mutator.blocked(thread::yield_now);
                }
            });
        }
        (0..rounds).for_each(|_| heap.collect().unwrap());
    });
    assert_eq!(heap.stats().bytes_allocated as usize, 4 * rounds * 32);
    for list in &heap.host().roots {
        assert!(list.list().map(Object::id).eq((0..rounds as u64).rev()));
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn a_thousand_threads_share_their_collections() {
    let threads = 1000 / SLOWNESS;
    let heap = heap(threads, Config::default());
    let all_attached = Barrier::new(threads);
    thread::scope(|scope| {
        for (id, root) in (0..).zip(&heap.host().roots) {
            let (heap, all_attached) = (&heap, &all_attached);
            let work = move || {
                let mut mutator = heap.attach("one of many");
                root.set(Some(Object::new(&mut mutator, id, 0, 64)));
                mutator.blocked(|| all_attached.wait());
                (0..1000).for_each(|_| _ = Object::new(&mut mutator, 0, 0, 64));
                root.get().unwrap().check(id);
                mutator.blocked(|| all_attached.wait());
            };
            thread::Builder::new()
                .stack_size(256 * KIB)
                .spawn_scoped(scope, work)
                .unwrap();
        }
    });
    let stats = heap.stats();
    assert!((1..20).contains(&stats.collections), "{stats:?}");
}
