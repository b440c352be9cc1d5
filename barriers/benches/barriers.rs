//! Fences, volatiles and safepoints beside what `core` and `std` offer.

use std::hint::black_box;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{self, AtomicBool, AtomicI64, AtomicU32};
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use harness::{Suite, repeat};
use runtime_core_barriers::safepoint::World;
use runtime_core_barriers::{Microlock, Volatile, fence};

/// Operations per iteration, so that the loop's own branch is not what is measured.
const BATCH: u64 = 16;

/// Keeps a value off its neighbours' cache lines.
#[repr(align(128))]
struct Apart<T>(T);

#[inline(always)]
fn batches(iterations: u64, mut operation: impl FnMut()) -> Duration {
    repeat(iterations, || {
        for _ in 0..BATCH {
            operation();
        }
    })
}

/// Runs `measure` while `threads` others each repeat a step that `start` has made for them.
fn beside<S: FnMut(), T>(
    threads: usize,
    start: impl Fn() -> S + Sync,
    measure: impl FnOnce() -> T,
) -> T {
    let (ready, Apart(done)) = (Barrier::new(threads + 1), &Apart(AtomicBool::new(false)));
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                let mut step = start();
                ready.wait();
                while !done.load(Relaxed) {
                    batches(4, &mut step);
                }
            });
        }
        ready.wait();
        // Lets the scheduler move the new threads to cores of their own.
        thread::sleep(Duration::from_millis(2));
        let result = measure();
        done.store(true, Relaxed);
        result
    })
}

fn other_cores() -> usize {
    thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1))
}

fn fences(suite: &mut Suite) {
    fn store_then(iterations: u64, fence: impl Fn()) -> Duration {
        static CELL: Apart<AtomicU32> = Apart(AtomicU32::new(0));
        let Apart(cell) = black_box(&CELL);
        batches(iterations, || {
            cell.store(1, Relaxed);
            fence();
        })
    }
    let core_fence = |n| store_then(n, || atomic::fence(SeqCst));

    suite.row("barriers.store_load", |row| {
        row.ops(BATCH)
            .ours("store_load", |n| store_then(n, fence::store_load))
            .peer("core fence(SeqCst)", core_fence)
            .run()
    });
    suite.row("barriers.light", |row| {
        row.ops(BATCH)
            .ours("light", |n| store_then(n, fence::light))
            .ours("Mode::light", |n| {
                store_then(n, || fence::Mode::Asymmetric.light())
            })
            .peer("core fence(SeqCst)", core_fence)
            .run()
    });
    suite.row("barriers.updates", |row| {
        let (ours, peer) = (Volatile::new(0_i64), AtomicI64::new(0));
        let (ours, peer) = black_box((&ours, &peer));
        row.ops(BATCH)
            .ours("Volatile", |n| {
                batches(n, || {
                    ours.store_release(ours.load_acquire() + 1);
                    _ = ours.compare_and_set_weak(ours.xor(1) ^ 1, 0);
                })
            })
            .peer("core AtomicI64", |n| {
                batches(n, || {
                    peer.store(peer.load(Acquire) + 1, Release);
                    _ = peer.compare_exchange_weak(
                        peer.fetch_xor(1, SeqCst) ^ 1,
                        0,
                        SeqCst,
                        SeqCst,
                    );
                })
            })
            .run()
    });
    suite.row("barriers.microlock", |row| {
        let (ours, peer) = (Microlock::new(()), Mutex::new(()));
        row.ops(BATCH)
            .ours("Microlock", |n| {
                batches(n, || drop(black_box(&ours).lock()))
            })
            .peer("std Mutex", |n| {
                batches(n, || drop(black_box(&peer).lock()))
            })
            .run()
    });
}

fn nine_loads_to_a_store(iterations: u64, load: impl Fn() -> i64, store: impl Fn(i64)) -> Duration {
    store(1);
    let time = repeat(iterations, || {
        store((0..9).fold(0, |sum, _| load().wrapping_add(sum)))
    });
    assert_eq!(load(), 9_i64.wrapping_pow(iterations as u32));
    time
}

fn volatiles(suite: &mut Suite) {
    suite.row("barriers.volatile", |row| {
        let cells = (Apart(Volatile::new(0)), Apart(AtomicI64::new(0)));
        let (Apart(ours), Apart(peer)) = black_box(&cells);
        row.ops(10)
            .ours("Volatile", |n| {
                nine_loads_to_a_store(n, || ours.load(), |x| ours.store(x))
            })
            .peer("core AtomicI64", |n| {
                nine_loads_to_a_store(n, || peer.load(SeqCst), |x| peer.store(x, SeqCst))
            })
            .run()
    });

    let readers = other_cores();
    let title = format!("Time per access to one shared field (reading threads: {readers})");
    suite.bars("barriers.reads", &title, |row| {
        let cell = Apart(Volatile::new(0_i64));
        let Apart(cell) = black_box(&cell);
        let plain_read = || _ = black_box(cell.load_plain());
        let read = || _ = black_box(cell.load());
        let plain_write = || black_box(cell).store_plain(1);
        let write = || black_box(cell).store(1);
        fn reading(readers: usize, n: u64, read: impl Fn() + Copy + Sync) -> Duration {
            beside(readers - 1, || read, || batches(n, read))
        }
        row.ops(BATCH)
            .budget(Duration::from_secs(2))
            .ours("plain read, no writer", |n| reading(readers, n, plain_read))
            .ours("volatile read, no writer", |n| reading(readers, n, read))
            .ours("plain read, plain writer", |n| {
                beside(1, || plain_write, || reading(readers, n, plain_read))
            })
            .ours("volatile read, volatile writer", |n| {
                beside(1, || write, || reading(readers, n, read))
            })
            .ours("plain write, no reader", |n| batches(n, plain_write))
            .ours("volatile write, no reader", |n| batches(n, write))
            .ours("plain write, beside readers", |n| {
                beside(readers, || plain_read, || batches(n, plain_write))
            })
            .ours("volatile write, beside readers", |n| {
                beside(readers, || read, || batches(n, write))
            })
            .run()
    });
}

fn safepoints(suite: &mut Suite) {
    suite.row("barriers.blocked", |row| {
        let world = World::new();
        let (mut calls, mut closure) = (world.attach("calls"), world.attach("closure"));
        let state = Apart(AtomicU32::new(0));
        let Apart(state) = black_box(&state);
        let change = |from, to| assert!(state.compare_exchange(from, to, AcqRel, Relaxed).is_ok());
        row.ops(BATCH)
            .ours("enter and leave", |n| {
                batches(n, || {
                    calls.enter_blocked();
                    calls.leave_blocked();
                })
            })
            .ours("closure", |n| batches(n, || closure.blocked(|| ())))
            .peer("CAS each way", |n| {
                batches(n, || {
                    change(0, 1);
                    change(1, 0);
                })
            })
            .run()
    });
    suite.row("barriers.poll", |row| {
        let mut me = World::new().attach("me");
        row.ops(BATCH)
            .ours("poll", |n| batches(n, || me.poll()))
            .run()
    });
}

/// What the rare side pays.
fn interference(suite: &mut Suite) {
    suite.row("barriers.heavy", |row| {
        let heavy = |n| repeat(n, fence::heavy);
        row.ours("alone", heavy)
            .ours("other cores running", |n| {
                beside(other_cores(), || fence::light, || heavy(n))
            })
            .run()
    });
    suite.row("barriers.stop", |row| {
        let world = World::new();
        let stops = |n| repeat(n, || drop(world.stop()));
        let mutator = || {
            let mut me = world.attach("mutator");
            move || me.poll()
        };
        row.ours("other cores polling", |n| {
            beside(other_cores(), mutator, || stops(n))
        })
        .ours("by the only running thread", |n| {
            let mut me = world.attach("alone");
            repeat(n, || drop(me.stop_others()))
        })
        .ours("and one thread blocked", |n| {
            let mut idle = world.attach("idle");
            idle.blocked(|| beside(other_cores(), mutator, || stops(n)))
        })
        .run()
    });
    suite.row("barriers.run_for", |row| {
        let world = World::new();
        let mut idle = world.attach_blocked("idle");
        let runs = |id, n| {
            repeat(n, || {
                world.run_for(id, Duration::MAX, |it| it.tag()).unwrap()
            })
        };
        let (blocked, polling) = (idle.id(), Mutex::new(None));
        let mutator = || {
            let mut me = world.attach("mutator");
            *polling.lock().unwrap() = Some(me.id());
            move || me.poll()
        };
        row.ours("for a polling thread", |n| {
            beside(1, mutator, || runs(polling.lock().unwrap().unwrap(), n))
        })
        .ours("for a blocked thread", |n| runs(blocked, n))
        .ours("a callback out of a blocked region", |n| {
            repeat(n, || idle.unblocked(|me| me.poll()))
        })
        .run()
    });
    let title = "Stopping and resuming threads that are in blocked regions";
    let threads = [1, 10, 100, 1_000, 10_000, 100_000];
    suite.sweep(
        "barriers.stop_blocked",
        title,
        "threads",
        threads,
        |row, threads| {
            let world = World::new();
            let mut blocked: Vec<_> = (0..threads).map(|_| world.attach("blocked")).collect();
            blocked.iter_mut().for_each(|thread| thread.enter_blocked());
            row.ours("stop and resume", |n| repeat(n, || drop(world.stop())))
                .run()
        },
    );
}

fn main() {
    fence::init();
    let mut suite = Suite::from_args();
    fences(&mut suite);
    volatiles(&mut suite);
    safepoints(&mut suite);
    interference(&mut suite);
}
