//! `Monitor<T>` and `lock_api`, used well and used badly.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use runtime_core_monitors::{Blocking, Monitor, MonitorGuard, RawMutex, Wake, threads};

use super::*;

fn elsewhere<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(body).join().unwrap())
}

#[test]
fn a_static_monitor_makes_a_bounded_queue() {
    static QUEUE: Monitor<VecDeque<u64>> = Monitor::new(VecDeque::new());
    const ITEMS: u64 = scaled(500, 8) as u64;
    let when = |ready: fn(usize) -> bool| {
        let mut queue = QUEUE.lock();
        while !ready(queue.len()) {
            assert_eq!(queue.wait(), Wake::Notified);
        }
        queue.notify_all();
        queue
    };
    let total: u64 = thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (1..=ITEMS).for_each(|item| when(|len| len < 3).push_back(item)));
        }
        let take = || {
            (0..2 * ITEMS)
                .filter_map(|_| when(|len| len > 0).pop_front())
                .sum::<u64>()
        };
        let other = scope.spawn(take);
        take() + other.join().unwrap()
    });
    assert_eq!(total, 4 * ITEMS * (ITEMS + 1) / 2);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_monitor_gives_out_one_guard_in_every_state() {
    for monitor in [Monitor::new(7), Monitor::unbiased(7)] {
        let mut guard = monitor.lock();
        for _inflated in [false, true] {
            let soon = Instant::now() + Duration::from_millis(1);
            assert!(monitor.try_lock().is_none() && monitor.try_lock_until(soon).is_none());
            assert!(catch_unwind(AssertUnwindSafe(|| drop(monitor.lock()))).is_err());
            assert_eq!(format!("{monitor:?}"), "Monitor(<locked>)");
            assert!(elsewhere(|| monitor.try_lock_until(soon).is_none()));
            assert_eq!(guard.wait_timeout(Duration::ZERO), Wake::TimedOut);
        }
        drop(guard);
        assert_eq!(format!("{monitor:?}"), "Monitor(7)");
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_panic_unlocks_and_does_not_poison() {
    let mut monitor = Monitor::from(0);
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let mut count = monitor.lock();
        *count += 1;
        std::panic::resume_unwind(Box::new(()));
    }));
    elsewhere(|| *monitor.lock() += 1);
    *monitor.get_mut() += 1;
    assert_eq!(monitor.into_inner(), 3);
}

#[test]
fn a_pair_of_guards_is_released_in_either_order() {
    for new in [Monitor::new as fn(()) -> _, Monitor::unbiased] {
        for first in 0..2 {
            let pair = [new(()), new(())];
            let mut guards = pair.each_ref().map(|it| Some(it.lock()));
            assert!(pair.iter().all(|it| it.try_lock().is_none()));
            guards[first] = None;
            assert!(pair[1 - first].try_lock().is_none());
            assert!(pair[first].try_lock().is_some());
            drop(guards);
            assert!(elsewhere(|| pair.iter().all(|it| it.try_lock().is_some())));
        }
    }
}

#[test]
fn contended_pairs_of_guards_lose_no_update() {
    const THREADS: u64 = 4;
    let transfers = if cfg!(miri) { 20 } else { 50_000 };
    let counts = [0; 4].map(Monitor::unbiased);
    thread::scope(|scope| {
        for seed in 0..THREADS {
            let (counts, mut random) = (&counts, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..transfers {
                    let mut outer = counts[random.usize(..2)].lock();
                    let mut inner = counts[random.usize(2..4)].lock();
                    (*outer, *inner) = (*outer + 1, *inner + 1);
                    if random.bool() {
                        drop(outer);
                    }
                }
            });
        }
    });
    let total: u64 = counts.map(Monitor::into_inner).iter().sum();
    assert_eq!(total, 2 * THREADS * transfers);
}

#[test]
fn a_thread_is_interrupted_through_its_handle() {
    let (monitor, me) = (Monitor::new(()), threads::current());
    let mut guard = monitor.lock();
    thread::scope(|scope| {
        scope.spawn(|| {
            let _guard = monitor.lock();
            let lock = std::ptr::from_ref(&monitor).addr();
            assert_eq!(
                activity(&threads::snapshot(), me.name()),
                Activity::Waiting { lock }
            );
            me.interrupt();
        });
        assert_eq!(guard.wait(), Wake::Interrupted);
    });
    assert!(!threads::take_interrupt() && threads::stats().inflations > 0);
}

#[test]
fn a_forgotten_guard_harms_no_later_lock_at_its_address() {
    type Boxed = Box<Monitor<u32>>;
    let ends: [fn(&mut Boxed); 3] = [
        |it| **it = Monitor::new(0),
        |it| drop(mem::replace(it, Box::new(Monitor::new(0)))),
        |it| {
            // Whether the moved lock is still locked is open. It never has two guards.
            let moved = mem::replace(&mut **it, Monitor::new(0));
            let guards = [moved.try_lock(), moved.try_lock()];
            assert!(guards[1].is_none());
        },
    ];
    // Enough rounds to fill the lock stack with dangling addresses, and to rebias in bulk.
    for (round, end) in ends.repeat(DEEP).into_iter().enumerate() {
        let mut monitor = Box::new(if round % 4 == 3 {
            Monitor::unbiased(0)
        } else {
            Monitor::new(0)
        });
        mem::forget(monitor.lock());
        if round % 2 == 0 {
            assert!(elsewhere(|| monitor.try_lock().is_none()));
        }
        end(&mut monitor);

        let mut guard = monitor.lock();
        *guard += 1;
        assert!(elsewhere(|| monitor.try_lock().is_none()));
        drop(guard);
        let theirs = elsewhere(|| *monitor.lock());
        assert_eq!((theirs, *monitor.lock()), (1, 1));
    }
}

#[test]
fn a_forgotten_guard_does_not_open_a_lock_that_another_thread_holds() {
    let mut monitor = Monitor::new(());
    mem::forget(monitor.lock());
    mem::forget(mem::replace(&mut monitor, Monitor::new(())));
    elsewhere(|| mem::forget(monitor.lock()));
    assert!(monitor.try_lock().is_none());
}

#[test]
fn a_forgotten_guard_does_not_lock_the_monitor_that_replaces_its_own() {
    let [mut first, second] = [(); 2].map(Monitor::new);
    drop(second.lock());
    mem::forget(first.lock());
    first = second;
    assert!(first.try_lock().is_some());
}

#[test]
fn thread_local_destructors_can_lock_and_unlock() {
    static COUNT: Monitor<u32> = Monitor::new(0);
    static KEPT: Monitor<u32> = Monitor::new(0);
    struct Late(RefCell<Option<MonitorGuard<'static, u32>>>);
    impl Drop for Late {
        fn drop(&mut self) {
            *COUNT.lock() += 1;
            self.0.take();
            *COUNT.lock() += 1;
        }
    }
    thread_local!(static LATE: Late = const { Late(RefCell::new(None)) });

    let orders: [fn(); 3] = [
        || LATE.with(|_| ()),
        || LATE.with(|late| *late.0.borrow_mut() = Some(KEPT.lock())),
        || {
            let guard = KEPT.lock();
            LATE.with(|late| *late.0.borrow_mut() = Some(guard));
        },
    ];
    for order in orders.repeat(3) {
        thread::Builder::new()
            .name("late".into())
            .spawn(order)
            .unwrap()
            .join()
            .unwrap();
        assert!(KEPT.try_lock().is_some());
        assert!(
            threads::snapshot()
                .owners
                .iter()
                .all(|owner| owner.name != "late")
        );
    }
    assert_eq!(*COUNT.lock(), 18);
}

#[test]
fn lock_api_mutexes_exclude_and_time_out() {
    let mutex = lock_api::Mutex::<RawMutex, u32>::new(0);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..scaled(10_000, 25)).for_each(|_| *mutex.lock() += 1));
        }
    });
    assert!(!mutex.is_locked());
    let guard = mutex.try_lock_until(Instant::now()).unwrap();
    assert!(mutex.is_locked() && mutex.try_lock().is_none());
    assert!(elsewhere(|| mutex
        .try_lock_for(Duration::from_millis(1))
        .is_none()));
    assert_eq!(*guard as usize, 4 * scaled(10_000, 25));
}

#[test]
fn asking_whether_a_mutex_is_locked_never_takes_it() {
    let mutex = lock_api::Mutex::<RawMutex, ()>::new(());
    assert!(!mutex.is_locked());
    let done = std::sync::atomic::AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(std::sync::atomic::Ordering::Relaxed) {
                mutex.is_locked();
            }
        });
        let tries = if cfg!(miri) { 50 } else { 500_000 };
        let refused = (0..tries).filter(|_| mutex.try_lock().is_none()).count();
        done.store(true, std::sync::atomic::Ordering::Relaxed);
        assert_eq!(refused, 0);
    });
    let _guard = mutex.lock();
    assert!(mutex.is_locked() && elsewhere(|| mutex.is_locked()));
}

#[test]
fn a_timed_attempt_by_the_holder_fails_only_at_its_timeout() {
    let (mutex, timeout) = (
        lock_api::Mutex::<RawMutex, ()>::new(()),
        Duration::from_millis(5),
    );
    let (_guard, start) = (mutex.lock(), Instant::now());
    assert!(mutex.try_lock_for(timeout).is_none() && start.elapsed() >= timeout);
    assert!(mutex.try_lock_until(start + 3 * timeout).is_none() && start.elapsed() >= 3 * timeout);
}

/// A blocked region that runs code of its own first.
struct Meddling<F>(F);

impl<F: FnMut()> Blocking for Meddling<F> {
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.0();
        wait()
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_guard_holds_its_lock_after_a_blocked_region_panics() {
    let monitor = Monitor::new(());
    let mut guard = monitor.lock();
    let mut panics = Meddling(|| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(|| guard.wait_in(&mut panics, None))).is_err());
    assert!(monitor.try_lock().is_none());
    drop(guard);
    assert!(monitor.try_lock().is_some());
}

#[test]
fn a_blocked_region_may_lock_the_monitor_that_its_thread_waits_on() {
    let monitor = Monitor::new(0);
    let mut notifies = Meddling(|| {
        let mut count = monitor.lock();
        *count += 1;
        count.notify();
    });
    let mut guard = monitor.lock();
    assert_eq!(
        (guard.wait_in(&mut notifies, None), *guard),
        (Wake::Notified, 1)
    );
}
