//! Programs whose threads are tokio's tasks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness::Suite;
use runtime_core_monitors::Monitor;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, Notify};

use crate::THREADED;
use crate::clock::{Clock, work};
use crate::queues::{CAPACITY, TwoMonitors};

/// How many producers there are, and how many consumers.
const PAIRS: u64 = 500;
/// What each produces or consumes in one iteration.
const ITEMS: u64 = 50;

pub(crate) fn bench(suite: &mut Suite) {
    let runtime = || {
        Builder::new_multi_thread()
            .worker_threads(2)
            .build()
            .unwrap()
    };
    suite.row("threads.task_lock", |row| {
        let runtime = runtime();
        let ours = |n| {
            on(&runtime, async move {
                let count = Monitor::new(0);
                for _ in 0..n {
                    *std::hint::black_box(&count).lock_async().await += 1;
                }
                assert_eq!(count.into_inner(), n);
            })
        };
        let theirs = |n| {
            on(
                &runtime,
                tokio::task::unconstrained(async move {
                    let count = Mutex::new(0);
                    for _ in 0..n {
                        *std::hint::black_box(&count).lock().await += 1;
                    }
                    assert_eq!(count.into_inner(), n);
                }),
            )
        };
        row.ours("Monitor<T>", ours)
            .peer("tokio Mutex", theirs)
            .run()
    });
    for &(suffix, clock) in Clock::ALL {
        suite.row(&format!("threads.task_queue{suffix}"), |row| {
            let runtime = runtime();
            row.ops(PAIRS * ITEMS)
                .budget(THREADED)
                .ours("two Monitors", queue::<TwoMonitors>(&runtime, clock))
                .ours("one Monitor", queue::<Monitor<_>>(&runtime, clock))
                .peer(
                    "tokio Mutex, two Notifys",
                    queue::<TokioQueue>(&runtime, clock),
                )
                .run()
        });
    }
}

fn on(runtime: &Runtime, task: impl Future<Output = ()> + Send + 'static) -> Duration {
    let timed = runtime.spawn(async {
        let start = Instant::now();
        task.await;
        start.elapsed()
    });
    runtime.block_on(timed).unwrap()
}

trait Queue: Default + Send + Sync + 'static {
    fn put(&self, item: u64) -> impl Future<Output = ()> + Send;
    fn take(&self) -> impl Future<Output = u64> + Send;
}

/// The producers are all spawned before the consumers.
fn queue<Q: Queue>(runtime: &Runtime, clock: Clock) -> impl Fn(u64) -> Duration {
    move |batches| {
        let n = batches * ITEMS;
        let queue = Arc::new(Q::default());
        let spawn = |task| {
            let queue = queue.clone();
            runtime.spawn(async move {
                let mut total = 0;
                for item in 1..=n {
                    work(item);
                    if task < PAIRS {
                        queue.put(item).await;
                    } else {
                        total += queue.take().await;
                    }
                }
                total
            })
        };
        clock.time(|| {
            let tasks: Vec<_> = (0..2 * PAIRS).map(spawn).collect();
            let totals = tasks
                .into_iter()
                .map(|task| runtime.block_on(task).unwrap());
            assert_eq!(totals.sum::<u64>(), PAIRS * n * (n + 1) / 2);
        })
    }
}

impl Queue for Monitor<VecDeque<u64>> {
    async fn put(&self, item: u64) {
        let mut items = self.lock_async().await;
        while items.len() == CAPACITY {
            items = items.wait().await;
        }
        items.push_back(item);
        items.notify_all();
    }

    async fn take(&self) -> u64 {
        let mut items = self.lock_async().await;
        while items.is_empty() {
            items = items.wait().await;
        }
        items.notify_all();
        items.pop_front().unwrap()
    }
}

impl Queue for TwoMonitors {
    async fn put(&self, item: u64) {
        let mut taken = self.taken.lock_async().await;
        while *taken == CAPACITY {
            taken = taken.wait().await;
        }
        *taken += 1;
        drop(taken);
        let mut items = self.items.lock_async().await;
        items.push_back(item);
        items.notify();
    }

    async fn take(&self) -> u64 {
        let mut items = self.items.lock_async().await;
        while items.is_empty() {
            items = items.wait().await;
        }
        let item = items.pop_front().unwrap();
        drop(items);
        let mut taken = self.taken.lock_async().await;
        *taken -= 1;
        taken.notify();
        item
    }
}

#[derive(Default)]
struct TokioQueue {
    items: Mutex<VecDeque<u64>>,
    not_full: Notify,
    not_empty: Notify,
}

impl TokioQueue {
    /// Joins the queue of `ready` before unlocking, so that no notification is lost.
    async fn when<R>(&self, ready: &Notify, change: impl Fn(&mut VecDeque<u64>) -> Option<R>) -> R {
        loop {
            let mut notified = std::pin::pin!(ready.notified());
            let mut items = self.items.lock().await;
            if let Some(result) = change(&mut items) {
                return result;
            }
            notified.as_mut().enable();
            drop(items);
            notified.await;
        }
    }
}

impl Queue for TokioQueue {
    async fn put(&self, item: u64) {
        let push = |it: &mut VecDeque<_>| (it.len() < CAPACITY).then(|| it.push_back(item));
        self.when(&self.not_full, push).await;
        self.not_empty.notify_one();
    }

    async fn take(&self) -> u64 {
        let item = self.when(&self.not_empty, VecDeque::pop_front).await;
        self.not_full.notify_one();
        item
    }
}
