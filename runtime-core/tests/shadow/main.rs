//! Threads change one graph at random while it is collected in every way, beside a plain model of it.
//!
//! Every node has a column of slots for each thread. So threads store into the same old objects at
//! once, and yet each knows what its own slots must hold. Between rounds the threads' models are put
//! together, which says exactly what is reachable, and so what must have been kept, cleared, queued
//! and dropped.
//!
//! The seed fixes each thread's choices, but not how the threads interleave. `SHADOW_SEEDS` sets how
//! many seeds run.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

mod audit;
mod steps;
mod world;

use audit::{Alarm, Audit};
use runtime_core::{Config, Error, Runtime, Stats};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use steps::Worker;
use world::World;

/// Runs `rounds` of `steps` on each thread, and gives the runtime's counters.
fn run(config: Config, seed: u64, threads: usize, rounds: usize, steps: usize) -> Stats {
    let runtime = Runtime::new(config).unwrap();
    let world = World::new(&runtime, threads * rounds * steps).unwrap();
    let audit = Audit::new(threads);
    let work = |column| {
        let _alarm = Alarm { seed };
        let mut m = runtime.attach("shadow")?;
        let mut worker = Worker::new(&world, &m, column, seed)?;
        for round in 0..rounds {
            (0..steps).try_for_each(|_| worker.step(&mut m))?;
            audit.run(&mut worker, &mut m, round)?;
        }
        Ok::<_, Error>(())
    };
    thread::scope(|scope| {
        for column in 1..threads {
            scope.spawn(move || work(column).unwrap());
        }
        work(0).unwrap();
    });
    let (stats, fates) = (runtime.stats(), world.fates.clone());
    drop((world, runtime));
    let undropped = fates.born().find(|&id| !fates.of(id).dropped.load(Relaxed));
    assert_eq!(undropped, None, "Rust data outlived the runtime");
    stats
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SHADOW_SEEDS").map_or(1, |it| it.parse().expect("a number"))
}

const STEPS: usize = if cfg!(miri) { 25 } else { 3000 };
const ROUNDS: usize = if cfg!(miri) { 3 } else { 9 };

fn assert_marking_was_interrupted(Stats { heap, .. }: Stats) {
    assert!(
        cfg!(miri) || heap.slices > 4 * heap.marking_cycles,
        "{heap:?}"
    );
    assert!(
        heap.marking_cycles > 0 && heap.whole_collections > 0,
        "{heap:?}"
    );
}

#[test]
fn one_thread_agrees_with_the_model() {
    for seed in seeds() {
        assert_marking_was_interrupted(run(Config::default(), seed, 1, ROUNDS, STEPS));
    }
}

#[test]
fn threads_that_share_old_objects_agree_with_the_model() {
    for seed in seeds() {
        let stats = run(Config::default(), seed, world::COLUMNS, ROUNDS, STEPS);
        assert_marking_was_interrupted(stats);
    }
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn a_small_heap_agrees_with_the_model() {
    for seed in seeds() {
        run(Config::default().limit(8 << 20), seed, 2, ROUNDS, STEPS);
    }
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn a_pause_at_every_allocation_agrees_with_the_model() {
    for seed in seeds() {
        run(Config::default().stress(true), seed, 2, 3, STEPS / 20);
    }
}
