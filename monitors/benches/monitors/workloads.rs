//! The workloads. Each run makes new locks and a new class, and checks its counters.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use barriers::sync::AtomicU64;
use runtime_core_monitors::Policy;

use crate::locks::{Hashed, Lock, Raw, Recursive, Turns};

pub(crate) const CYCLE: u64 = 64;
const TRIAL_LAPS: u64 = 200;
pub(crate) const MILLION: u64 = 1_000_000;
/// Acquisitions between two meetings of the threads that share locks.
pub(crate) const ROUND: u64 = 10_000;

#[track_caller]
fn set_up<L: Lock>(policy: Policy, count: u64) -> (L::World, Vec<L>) {
    let world = L::world(policy);
    let locks = black_box(L::many(&world, count));
    (world, locks)
}

#[inline(always)]
fn increment_each<L: Lock>(locks: &[L], thread: &mut L::Thread<'_>) {
    for lock in locks {
        lock.with(thread, |count| *count += 1);
    }
}

fn check<L: Lock>(locks: &[L], world: &L::World, expected: u64) {
    let thread = &mut L::thread(world);
    let total: u64 = locks
        .iter()
        .map(|lock| lock.with(thread, |count| *count))
        .sum();
    assert_eq!(total, expected);
}

/// Runs `body` on `threads` threads at once, and times from the first start to the last end.
fn together<L: Lock>(
    threads: u64,
    world: &L::World,
    body: impl Fn(u64, &mut L::Thread<'_>) + Sync,
) -> Duration {
    let barrier = Barrier::new(threads as usize);
    let run = |index| {
        let mut thread = L::thread(world);
        barrier.wait();
        let start = Instant::now();
        body(index, &mut thread);
        (start, Instant::now())
    };
    thread::scope(|scope| {
        let spawned: Vec<_> = (0..threads)
            .map(|index| scope.spawn(move || run(index)))
            .collect();
        let spans = spawned.into_iter().map(|thread| thread.join().unwrap());
        let (start, end) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap();
        end - start
    })
}

fn cycle_after<L: Lock>(policy: Policy, n: u64, prepare: fn(&L, &mut L::Thread<'_>)) -> Duration {
    let (world, locks) = set_up::<L>(policy, CYCLE);
    let mut thread = L::thread(&world);
    locks.iter().for_each(|lock| prepare(lock, &mut thread));
    let copies = [laps::<L, 0>, laps::<L, 16>, laps::<L, 32>, laps::<L, 48>];
    let mut total = n;
    let median = harness::median_placed(copies, |laps| {
        total += TRIAL_LAPS;
        laps(TRIAL_LAPS, &locks, &mut thread)
    });
    let time = median(n, &locks, &mut thread);
    drop(thread);
    check(&locks, &world, total * CYCLE);
    time
}

#[inline(never)]
fn laps<L: Lock, const SKEW: usize>(n: u64, locks: &[L], thread: &mut L::Thread<'_>) -> Duration {
    harness::skew::<SKEW>();
    harness::repeat(n, || increment_each(locks, thread))
}

/// One thread cycles over a few locks.
pub(crate) fn cycle<L: Lock>(policy: Policy) -> impl Fn(u64) -> Duration {
    move |n| cycle_after::<L>(policy, n, |_, _| ())
}

pub(crate) fn cycle_hashed<L: Hashed>(n: u64) -> Duration {
    cycle_after::<L>(Policy::ADAPTIVE, n, |lock, thread| {
        _ = black_box(lock.hash(thread))
    })
}

/// The same, with each lock taken inside another.
pub(crate) fn nested<L: Lock>(n: u64) -> Duration {
    let (world, locks) = set_up::<L>(Policy::ADAPTIVE, CYCLE);
    let mut thread = L::thread(&world);
    let time = harness::repeat(n, || {
        for [outer, inner] in locks.as_chunks().0 {
            outer.around(&mut thread, |thread, count| {
                *count += 1;
                inner.with(thread, |count| *count += 1);
            });
        }
    });
    drop(thread);
    check(&locks, &world, n * CYCLE);
    time
}

/// The same, with each lock taken twice.
pub(crate) fn recursive<L: Recursive>(n: u64) -> Duration {
    let (world, locks) = set_up::<L>(Policy::ADAPTIVE, CYCLE / 2);
    let mut thread = L::thread(&world);
    let time = harness::repeat(n, || {
        for lock in &locks {
            lock.reenter(&mut thread);
        }
    });
    drop(thread);
    check(&locks, &world, n * CYCLE / 2);
    time
}

/// One thread locks each of a million new locks once.
pub(crate) fn fresh<L: Lock>(n: u64) -> Duration {
    let once = |_| {
        let (world, locks) = set_up::<L>(Policy::ADAPTIVE, MILLION);
        let time = {
            let thread = &mut L::thread(&world);
            harness::time(|| increment_each(&locks, thread))
        };
        check(&locks, &world, MILLION);
        time
    };
    (0..n).map(once).sum()
}

/// One thread takes the identity hash of a million new objects.
pub(crate) fn first_hash<L: Hashed>(n: u64) -> Duration {
    let once = |_| {
        let (world, locks) = set_up::<L>(Policy::ADAPTIVE, MILLION);
        let (thread, mut first) = (&mut L::thread(&world), 0);
        let mut all = || locks.iter().fold(0, |all, lock| all ^ lock.hash(thread));
        let time = harness::time(|| first = all());
        assert_eq!(all(), first);
        time
    };
    (0..n).map(once).sum()
}

/// What a rival pays to take one bias from an owner that is running.
pub(crate) fn revocation(n: u64) -> Duration {
    let policy = Policy {
        rebias_after: u32::MAX,
        revoke_after: u32::MAX,
        ..Policy::ADAPTIVE
    };
    let (world, locks) = set_up::<Raw>(policy, n);
    let (biased, revoked, spent) = (AtomicU64::new(0), AtomicU64::new(0), AtomicU64::new(0));
    together::<Raw>(2, &world, |index, thread| {
        for (number, lock) in (1..).zip(locks.chunks(1)) {
            if index == 0 {
                increment_each(lock, thread);
                biased.store(number, SeqCst);
                spin_until(|| revoked.load(SeqCst) == number);
            } else {
                spin_until(|| biased.load(SeqCst) == number);
                let time = harness::time(|| increment_each(lock, thread));
                spent.fetch_add(time.as_nanos() as u64, SeqCst);
                revoked.store(number, SeqCst);
            }
        }
    });
    check(&locks, &world, 2 * n);
    Duration::from_nanos(spent.into_inner())
}

/// A producer locks each of a million new locks, and a consumer follows it. Neither sleeps.
pub(crate) fn migrating<L: Lock>(n: u64) -> Duration {
    const BATCH: usize = 1000;
    let once = |_| {
        let (world, locks) = set_up::<L>(Policy::ADAPTIVE, MILLION);
        let (produced, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let time = together::<L>(2, &world, |index, thread| {
            for (number, batch) in locks.chunks(BATCH).enumerate() {
                spin_until(|| index == 0 || produced.load(SeqCst) > number);
                increment_each(batch, thread);
                if index == 0 {
                    produced.store(number + 1, SeqCst);
                }
            }
            finished.fetch_add(1, SeqCst);
            spin_until(|| finished.load(SeqCst) == 2);
        });
        check(&locks, &world, 2 * MILLION);
        time
    };
    (0..n).map(once).sum()
}

/// Two running threads use the same 1,024 locks, the second for `percent` of the acquisitions.
pub(crate) fn sharing<L: Lock>(percent: u64) -> impl Fn(u64) -> Duration {
    const LOCKS: usize = 1024;
    move |n| {
        let (world, locks) = set_up::<L>(Policy::ADAPTIVE, LOCKS as u64);
        let arrivals = AtomicU64::new(0);
        let time = together::<L>(2, &world, |index, thread| {
            let share = if index == 0 { 100 - percent } else { percent };
            let mut random = fastrand::Rng::with_seed(index);
            for round in 1..=n {
                for _ in 0..ROUND * share / 100 {
                    locks[random.usize(..) % LOCKS].with(thread, |count| *count += 1);
                }
                arrivals.fetch_add(1, SeqCst);
                spin_until(|| arrivals.load(SeqCst) >= 2 * round);
            }
        });
        check(&locks, &world, n * ROUND);
        time
    }
}

/// Threads that fight over one lock.
#[derive(Clone, Copy)]
pub(crate) struct Crowd {
    pub(crate) threads: u64,
    /// Whether each does 100 ns of work inside the lock, and as much outside.
    pub(crate) works: bool,
}

impl Crowd {
    fn steps(self) -> u64 {
        if self.works { *STEPS_IN_100_NS } else { 0 }
    }

    pub(crate) fn throughput<L: Lock>(self) -> impl Fn(u64) -> Duration {
        move |n| {
            let ((world, lock), steps) = (set_up::<L>(Policy::ADAPTIVE, 1), self.steps());
            let time = together::<L>(self.threads, &world, |_, thread| {
                let mut chain = black_box(3);
                for _ in 0..n {
                    lock[0].with(thread, |count| {
                        *count += 1;
                        work(&mut chain, steps);
                    });
                    work(&mut chain, steps);
                }
            });
            check(&lock, &world, n * self.threads);
            time
        }
    }

    /// The longest acquisition in 100 ms, in milliseconds: the median of nine runs.
    pub(crate) fn longest_wait<L: Lock>(self) -> f64 {
        let mut runs = [(); 9].map(|()| self.longest_wait_once::<L>());
        runs.sort_unstable();
        runs[4] as f64 / 1e6
    }

    fn longest_wait_once<L: Lock>(self) -> u64 {
        let ((world, lock), steps) = (set_up::<L>(Policy::ADAPTIVE, 1), self.steps());
        let (longest, end) = (
            AtomicU64::new(0),
            Instant::now() + Duration::from_millis(100),
        );
        together::<L>(self.threads, &world, |_, thread| {
            let (mut worst, mut asked, mut chain) = (Duration::ZERO, Instant::now(), black_box(3));
            while asked < end {
                lock[0].with(thread, |count| {
                    worst = worst.max(asked.elapsed());
                    *count += 1;
                    work(&mut chain, steps);
                });
                work(&mut chain, steps);
                asked = Instant::now();
            }
            longest.fetch_max(worst.as_nanos() as u64, SeqCst);
        });
        longest.into_inner()
    }
}

/// Two threads take turns by wait and notify.
pub(crate) fn handoff<L: Turns>(n: u64) -> Duration {
    let (world, lock) = set_up::<L>(Policy::ADAPTIVE, 1);
    let time = together::<L>(2, &world, |parity, thread| {
        (0..n).for_each(|_| lock[0].take_turn(thread, parity));
    });
    check(&lock, &world, 2 * n);
    time
}

static STEPS_IN_100_NS: LazyLock<u64> = LazyLock::new(|| {
    let best = (0..9)
        .map(|_| harness::time(|| work(&mut black_box(3), MILLION)))
        .min()
        .unwrap();
    100 * MILLION / best.as_nanos() as u64
});

/// Continues one chain of multiplications, so that the processor cannot overlap two calls.
#[inline(always)]
fn work(chain: &mut u64, steps: u64) {
    if steps > 0 {
        *chain = black_box((0..steps).fold(black_box(*chain), |x, _| x.wrapping_mul(x) ^ 5));
    }
}

fn spin_until(done: impl Fn() -> bool) {
    while !done() {
        spin_loop();
    }
}
