//! Futures, polled by hand and on tokio.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use runtime_core_monitors::{Monitor, NotOwner, ThreadState, Wake};

use super::*;

/// Counts its wake-ups.
#[derive(Default)]
struct Wakes(AtomicUsize);

impl std::task::Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// Polls a future that must be pending, and returns the count of its wake-ups from then on.
fn start(future: Pin<&mut impl Future>) -> Box<dyn Fn() -> usize> {
    let wakes = Arc::new(Wakes::default());
    let poll = future.poll(&mut Context::from_waker(&wakes.clone().into()));
    assert!(poll.is_pending());
    Box::new(move || wakes.0.load(SeqCst))
}

#[test]
fn a_dropped_wait_passes_on_a_single_notification_and_holds_nothing() {
    for (all, dropped_while_held) in [(false, false), (false, true), (true, false)] {
        let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
        let [mut first, mut second, mut notifier] =
            ["first", "second", "notifier"].map(|it| vm.owner(it));
        let [mut here, mut there] = [vm.host(&word); 2];
        (0..2).for_each(|_| first.enter(&mut here));
        let mut dropped = Some(Box::pin(first.wait_async(&mut here, None)));
        _ = start(dropped.as_mut().unwrap().as_mut());
        if all {
            vm.enter(&mut notifier, &word);
            notifier.notify_all(&word).unwrap();
            notifier.exit(&word).unwrap();
        }
        second.enter(&mut there);
        let mut patient = Box::pin(second.wait_async(&mut there, None));
        let wakes = start(patient.as_mut());
        if !all {
            vm.enter(&mut notifier, &word);
            notifier.notify(&word).unwrap();
            dropped.take_if(|_| dropped_while_held);
            notifier.exit(&word).unwrap();
        }
        drop(dropped);
        assert_eq!(first.exit(&word), Err(NotOwner));
        assert_eq!(first.handle().state(), ThreadState::Runnable);
        assert_eq!(wakes(), usize::from(!all));
        assert_eq!(poll_once(patient.as_mut()).is_ready(), !all);
    }
}

#[test]
fn a_wait_that_is_dropped_after_its_interrupt_leaves_that_pending() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let [mut task, mut holder] = ["task", "holder"].map(|name| vm.owner(name));
    let (handle, mut host) = (task.handle().clone(), vm.host(&word));
    task.enter(&mut host);
    let mut wait = Box::pin(task.wait_async(&mut host, None));
    let wakes = start(wait.as_mut());
    vm.enter(&mut holder, &word);
    handle.interrupt();
    assert!(wakes() == 1 && poll_once(wait.as_mut()).is_pending());
    assert_eq!(handle.state(), ThreadState::Blocked);
    drop(wait);
    assert!(task.take_interrupt());
}

#[test]
fn an_owner_whose_future_was_leaked_can_wait_again_or_end() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let [mut holder, mut ended, mut leaky] = ["holder", "ended", "leaky"].map(|it| vm.owner(it));
    let mut host = vm.host(&word);
    holder.enter(&mut host);
    for owner in [&mut ended, &mut leaky] {
        let mut enter = std::mem::ManuallyDrop::new(owner.enter_async(&mut host));
        // SAFETY: it is not moved, and nothing points into it once it is left behind.
        assert!(poll_once(unsafe { Pin::new_unchecked(&mut *enter) }).is_pending());
    }
    drop(ended);
    assert!(!leaky.enter_until(&mut host, Instant::now() + Duration::from_millis(1)));
    holder.exit(&word).unwrap();
    assert_eq!(vm.monitors.stats().monitors, 0);
    assert_eq!(vm.monitors.snapshot().owners.len(), 2);
}

#[test]
fn deadlines_wake_tasks_with_no_executor() {
    const BRIEFLY: Duration = Duration::from_millis(5);
    let vm = Vm::new(Policy::ADAPTIVE);
    let ([mut late, mut early], [mut here, mut there]) =
        (["late", "early"].map(|it| vm.owner(it)), [(); 2]);
    let mut long = Box::pin(late.sleep_async(&mut here, Duration::from_secs(3600)));
    let long_wakes = start(long.as_mut());
    let wakes = Arc::new(Wakes::default());
    let waker = wakes.clone().into();
    // After the first round the timer is asleep until the late deadline, and must be disturbed.
    for _ in 0..3 {
        let began = Instant::now();
        let mut short = pin!(early.park_async(&mut there, Some(began + BRIEFLY)));
        while short.as_mut().poll(&mut Context::from_waker(&waker)) != Poll::Ready(Wake::TimedOut) {
            until(|| wakes.0.swap(0, SeqCst) > 0);
        }
        assert!(began.elapsed() >= BRIEFLY && long_wakes() == 0);
    }
}

#[test]
fn a_hundred_thousand_tasks_wait_cost_a_collection_nothing_and_cancel_newest_first() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let wait = async || {
        let (mut owner, mut host) = (vm.owner("task"), vm.host(&word));
        owner.enter_async(&mut host).await;
        owner.wait_async(&mut host, None).await
    };
    let count = if cfg!(miri) { 20 } else { 100_000 };
    let mut tasks: Vec<_> = (0..count).map(|_| Box::pin(wait())).collect();
    assert!(
        tasks
            .iter_mut()
            .all(|task| poll_once(task.as_mut()).is_pending())
    );
    let mut visits = 0;
    vm.monitors.relocate(|word| (visits += 1, Some(word)).1);
    assert_eq!(
        (visits, vm.monitors.inspect(&word).waiters.len()),
        (1, count)
    );
    assert!(
        vm.monitors.sweep(2, |_| true),
        "a sweep visits the idle owners"
    );
    tasks.into_iter().rev().for_each(drop);
    assert!(vm.monitors.snapshot().owners.is_empty());
}

#[test]
fn a_task_guard_excludes_threads_and_survives_cancellation() {
    let monitor = Monitor::new(0);
    let Poll::Ready(mut guard) = poll_once(pin!(monitor.lock_async())) else {
        panic!("the lock is free");
    };
    *guard += 1;
    assert!(monitor.try_lock().is_none());
    assert!(poll_once(pin!(monitor.lock_async())).is_pending());
    let mut patient = pin!(monitor.lock_async());
    let wakes = start(patient.as_mut());
    assert!(poll_once(pin!(guard.wait())).is_pending());
    assert!(wakes() == 1 && poll_once(patient).is_ready());
    assert_eq!(monitor.try_lock().as_deref(), Some(&1));
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn tasks_on_tokio_and_threads_share_a_queue_while_waits_are_cancelled() {
    const ITEMS: u64 = if cfg!(miri) { 3 } else { 300 };
    for workers in [1, 3] {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime
            .worker_threads(workers)
            .enable_time()
            .build()
            .unwrap();
        let queue = Arc::new(Monitor::new(Vec::new()));
        let consume = async |queue: Arc<Monitor<Vec<u64>>>, impatient| {
            let (mut total, mut taken) = (0, 0);
            while taken < ITEMS {
                let take = async {
                    let mut items = queue.lock_async().await;
                    while items.is_empty() {
                        items = items.wait().await;
                    }
                    items.pop().unwrap()
                };
                let patience = Duration::from_secs(if impatient { 0 } else { 3600 });
                if let Ok(item) = tokio::time::timeout(patience, take).await {
                    (total, taken) = (total + item, taken + 1);
                }
            }
            total
        };
        let consumers =
            [false, true, false, true].map(|it| runtime.spawn(consume(queue.clone(), it)));
        for _ in 0..3 {
            let queue = queue.clone();
            runtime.spawn(async move {
                for item in 1..=ITEMS {
                    let mut items = queue.lock_async().await;
                    tokio::task::yield_now().await;
                    items.push(item);
                    items.notify();
                }
            });
        }
        for item in 1..=ITEMS {
            let mut items = queue.lock();
            items.push(item);
            items.notify();
        }
        until(|| consumers.iter().all(|task| task.is_finished()));
        let total: u64 = consumers
            .map(|task| runtime.block_on(task).unwrap())
            .iter()
            .sum();
        assert_eq!(total, 4 * ITEMS * (ITEMS + 1) / 2);
    }
}
