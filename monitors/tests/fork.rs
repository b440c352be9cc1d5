//! Forking while other threads lock. A child has only the forking thread, so these are a binary of
//! their own.

#![cfg(all(unix, not(loom), not(miri)))]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use runtime_core_monitors::{Class, LockWord, Monitor, Monitors, Stationary, ThreadState};

/// Forks, gives `prepared` to `child` there and drops it here, and says whether the child passed.
fn forked<T>(prepared: T, child: impl FnOnce(T)) -> bool {
    // SAFETY: the child uses only the allocator and the locks under test, and never returns.
    unsafe {
        let process = libc::fork();
        if process == 0 {
            libc::alarm(120);
            libc::_exit(
                catch_unwind(AssertUnwindSafe(|| child(prepared)))
                    .is_err()
                    .into(),
            );
        }
        drop(prepared);
        let mut status = -1;
        libc::waitpid(process, &mut status, 0);
        status == 0
    }
}

#[test]
fn a_child_can_use_every_monitor_that_no_other_thread_held() {
    let (biased, done) = (Monitor::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let own = Monitor::new(());
                while !done.load(Relaxed) {
                    own.lock().wait_timeout(Duration::ZERO);
                }
            });
        }
        scope.spawn(|| *biased.lock() += 1).join().unwrap();
        let passed = (0..40).all(|_| {
            forked((), |()| {
                Monitor::new(())
                    .lock()
                    .wait_timeout(Duration::from_micros(1));
                assert_eq!(*biased.lock(), 1);
            })
        });
        done.store(true, Relaxed);
        assert!(passed);
    });
}

#[test]
fn in_a_child_the_other_owners_have_left_the_queues_and_keep_their_locks() {
    let (monitors, class) = (Monitors::new(), Class::new());
    let [ours, theirs] = [(); 2].map(|()| LockWord::new());
    let [mut me, mut other] = ["me", "other"].map(|name| monitors.attach(name).unwrap());
    let (kept, gone) = (me.handle().clone(), other.handle().clone());
    me.enter(&mut Stationary(&ours, &class));
    other.enter(&mut Stationary(&theirs, &class));
    thread::scope(|scope| {
        scope.spawn(|| other.enter(&mut Stationary(&ours, &class)));
        while monitors.inspect(&ours).entrants.is_empty() {
            thread::yield_now();
        }
        let passed = forked(monitors.prepare_fork(), |fork| {
            fork.finish_in_child(|owner| *owner == kept);
            assert_eq!(gone.state(), ThreadState::Terminated);
            me.exit(&ours).unwrap();
            assert_eq!(monitors.inspect(&ours), Default::default());
            assert!(!me.try_enter(&theirs, || &class));
            assert_eq!(monitors.inspect(&theirs).holder.as_ref(), Some(&gone));
            monitors.forget(&theirs).unwrap();
            assert!(me.try_enter(&theirs, || &class));
            assert_eq!(monitors.snapshot().owners.len(), 1);
        });
        me.exit(&ours).unwrap();
        assert!(passed);
    });
}
