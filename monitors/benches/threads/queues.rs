//! A bounded queue between threads.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use runtime_core_monitors::Monitor;

use crate::clock::{BATCH, Clock, work};

/// How many producers there are, and how many consumers.
pub(crate) const PAIRS: u64 = 4;
pub(crate) const CAPACITY: usize = 64;

pub(crate) trait Queue: Sync {
    fn new() -> Self;
    fn put(&self, item: u64);
    fn take(&self) -> u64;
}

pub(crate) fn queue<Q: Queue>(clock: Clock) -> impl Fn(u64) -> Duration {
    move |batches| {
        let n = batches * BATCH;
        let (queue, total) = (Q::new(), AtomicU64::new(0));
        let time = clock.threads(2 * PAIRS, |thread| {
            if thread % 2 == 0 {
                for item in 1..=n {
                    work(item);
                    queue.put(item);
                }
            } else {
                let items = (0..n).map(|_| queue.take());
                total.fetch_add(items.inspect(|&item| work(item)).sum(), Relaxed);
            }
        });
        assert_eq!(total.into_inner(), PAIRS * n * (n + 1) / 2);
        time
    }
}

/// Producers and consumers share a monitor's one wait set, so each change notifies them all.
pub(crate) type MonitorQueue = Monitor<VecDeque<u64>>;

impl Queue for MonitorQueue {
    fn new() -> Self {
        Self::default()
    }

    fn put(&self, item: u64) {
        let mut items = self.lock();
        while items.len() == CAPACITY {
            items.wait();
        }
        items.push_back(item);
        items.notify_all();
    }

    fn take(&self) -> u64 {
        let mut items = self.lock();
        while items.is_empty() {
            items.wait();
        }
        items.notify_all();
        items.pop_front().unwrap()
    }
}

/// Each side waits on a monitor of its own, as it would on one of two condition variables.
#[derive(Default)]
pub(crate) struct TwoMonitors {
    /// How many places are filled or promised.
    pub(crate) taken: Monitor<usize>,
    pub(crate) items: Monitor<VecDeque<u64>>,
}

impl Queue for TwoMonitors {
    fn new() -> Self {
        Self::default()
    }

    fn put(&self, item: u64) {
        let mut taken = self.taken.lock();
        while *taken == CAPACITY {
            taken.wait();
        }
        *taken += 1;
        drop(taken);
        let mut items = self.items.lock();
        items.push_back(item);
        items.notify();
    }

    fn take(&self) -> u64 {
        let mut items = self.items.lock();
        while items.is_empty() {
            items.wait();
        }
        let item = items.pop_front().unwrap();
        drop(items);
        let mut taken = self.taken.lock();
        *taken -= 1;
        taken.notify();
        item
    }
}

/// Defines a queue with `N` condition variables. With two, a change needs to wake only one thread.
macro_rules! condvar_queue {
    ($name:ident, $library:ident $(::$path:ident)*, |$items:ident, $condvar:ident, $blocked:ident| $wait:expr) => {
        pub(crate) struct $name<const N: usize>($library$(::$path)*::Mutex<VecDeque<u64>>, [$library$(::$path)*::Condvar; N]);

        impl<const N: usize> $name<N> {
            #[inline]
            fn change<R>(&self, side: usize, $blocked: impl Fn(&mut VecDeque<u64>) -> bool, change: impl FnOnce(&mut VecDeque<u64>) -> R) -> R {
                let ($items, $condvar) = (&self.0, &self.1[side % N]);
                let mut items = $wait;
                let result = change(&mut items);
                drop(items);
                match N {
                    1 => _ = self.1[0].notify_all(),
                    _ => _ = self.1[1 - side].notify_one(),
                }
                result
            }
        }

        impl<const N: usize> Queue for $name<N> {
            fn new() -> Self {
                Self(Default::default(), std::array::from_fn(|_| Default::default()))
            }

            fn put(&self, item: u64) {
                self.change(0, |it| it.len() == CAPACITY, |it| it.push_back(item));
            }

            fn take(&self) -> u64 {
                self.change(1, |it| it.is_empty(), |it| it.pop_front().unwrap())
            }
        }
    };
}

condvar_queue!(StdQueue, std::sync, |items, condvar, blocked| condvar
    .wait_while(items.lock().unwrap(), blocked)
    .unwrap());
condvar_queue!(LotQueue, parking_lot, |items, condvar, blocked| {
    let mut items = items.lock();
    condvar.wait_while(&mut items, blocked);
    items
});
