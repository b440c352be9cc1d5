//! Programs that need only a mutex.

use std::collections::HashMap;
use std::ops::DerefMut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use runtime_core_monitors::Monitor;

use crate::clock::{BATCH, Clock, work};

pub(crate) const UPDATERS: u64 = 8;
pub(crate) const TELLERS: u64 = 4;

/// A library's mutex.
pub(crate) trait Library {
    type Mutex<T: Send>: Sync;

    /// The caller's location picks the class of a `Monitor`, so programs do not share one.
    #[track_caller]
    fn mutex<T: Send>(value: T) -> Self::Mutex<T>;

    fn lock<T: Send>(mutex: &Self::Mutex<T>) -> impl DerefMut<Target = T>;
}

macro_rules! library {
    ($name:ident, $($mutex:ident)::+, |$it:ident| $lock:expr) => {
        pub(crate) enum $name {}

        impl Library for $name {
            type Mutex<T: Send> = $($mutex)::+<T>;

            fn mutex<T: Send>(value: T) -> Self::Mutex<T> {
                $($mutex)::+::new(value)
            }

            #[inline(always)]
            fn lock<T: Send>($it: &Self::Mutex<T>) -> impl DerefMut<Target = T> {
                $lock
            }
        }
    };
}

library!(Ours, Monitor, |it| it.lock());
library!(Std, std::sync::Mutex, |it| it.lock().unwrap());
library!(ParkingLot, parking_lot::Mutex, |it| it.lock());

/// Threads count random keys in a hash map of 64 shards.
pub(crate) fn shards<L: Library>(clock: Clock) -> impl Fn(u64) -> Duration {
    move |batches| {
        let n = batches * BATCH;
        let shards: Vec<_> = (0..64)
            .map(|_| L::mutex(HashMap::<usize, u64>::new()))
            .collect();
        let time = clock.threads(UPDATERS, |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..n {
                let key = random.usize(..20_000);
                *L::lock(&shards[key % shards.len()]).entry(key).or_default() += 1;
            }
        });
        let counts = shards
            .iter()
            .map(|shard| L::lock(shard).values().sum::<u64>());
        assert_eq!(counts.sum::<u64>(), n * UPDATERS);
        time
    }
}

/// Threads move money between two of 1,000 accounts, which they lock in order.
pub(crate) fn bank<L: Library>(clock: Clock) -> impl Fn(u64) -> Duration {
    move |batches| {
        let n = batches * BATCH;
        let accounts: Vec<_> = (0..1000).map(|_| L::mutex(0_i64)).collect();
        let time = clock.threads(TELLERS, |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..n {
                let (a, b) = (
                    random.usize(..accounts.len()),
                    random.usize(..accounts.len()),
                );
                if a != b {
                    let mut from = L::lock(&accounts[a.min(b)]);
                    let mut to = L::lock(&accounts[a.max(b)]);
                    let amount = random.i64(-100..100);
                    *from -= amount;
                    *to += amount;
                }
            }
        });
        assert_eq!(accounts.iter().map(|it| *L::lock(it)).sum::<i64>(), 0);
        time
    }
}

/// `n` times the median wait for a lock that is held for a sleep of 100 µs, while every core has a
/// thread that only computes.
pub(crate) fn busy_cores<L: Library>(n: u64) -> Duration {
    let (count, done) = (L::mutex(0), AtomicBool::new(false));
    let ((held, is_held), (served, is_served)) = (channel(), channel());
    let mut waits: Vec<_> = thread::scope(|scope| {
        for _ in 0..barriers::sync::cores() {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    work(0);
                }
            });
        }
        let count = &count;
        scope.spawn(move || {
            for _ in 0..n {
                let guard = L::lock(count);
                held.send(()).unwrap();
                thread::sleep(Duration::from_micros(100));
                drop(guard);
                is_served.recv().unwrap();
                thread::sleep(Duration::from_millis(1));
            }
        });
        let wait = |()| {
            let start = Instant::now();
            *L::lock(count) += 1;
            let wait = start.elapsed();
            served.send(()).unwrap();
            wait
        };
        let waits = is_held.into_iter().map(wait).collect();
        done.store(true, Relaxed);
        waits
    });
    assert_eq!(*L::lock(&count), n);
    waits.sort_unstable();
    waits[waits.len() / 2] * n as u32
}
