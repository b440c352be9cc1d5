//! Forking beside threads that allocate, lock and wait.

use super::tasks::{Wakes, now};
use super::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Context;

#[test]
fn a_child_collects_locks_and_runs_tasks_without_the_other_threads() {
    let ((runtime, mut m, ours), done) = (start(Config::default()), AtomicBool::new(false));
    let theirs = m.new_string("theirs").unwrap().root();
    let mut task = runtime.task("task").unwrap();
    m.enter(&ours);
    thread::scope(|scope| {
        let blocked = scope.spawn(|| {
            let mut m = runtime.attach("blocked").unwrap();
            m.enter(&theirs);
            m.enter(&ours);
        });
        let busy = scope.spawn(|| {
            let mut m = runtime.attach("busy").unwrap();
            while !done.load(Relaxed) {
                let object = m.new_string("garbage").unwrap().root();
                m.synchronized(&object, |m| m.wait(&object, Some(Duration::ZERO)))
                    .unwrap();
                m.blocked(|| runtime.class::<Guest>()).unwrap();
                m.poll();
            }
        });
        until(|| (m.poll(), !ours.get(&m).lock_state().entrants.is_empty()).1);
        let passed = (0..10).all(|_| {
            // SAFETY: the child uses this mutator and the allocator alone, and never returns.
            unsafe {
                let process = m.fork().unwrap();
                if process == 0 {
                    libc::alarm(120);
                    let child = catch_unwind(AssertUnwindSafe(|| {
                        m.collect().unwrap();
                        let holder = theirs.get(&m).lock_state().holder.unwrap();
                        assert_eq!(
                            (holder.name(), holder.state()),
                            ("blocked", ThreadState::Terminated)
                        );
                        assert!(ours.get(&m).lock_state().entrants.is_empty());
                        m.exit(&ours).unwrap();
                        now(task.enter(&ours));
                        runtime.class::<Guest>().unwrap();
                        m.verify().unwrap();
                    }));
                    libc::_exit(child.is_err().into());
                }
                let mut status = -1;
                m.blocked(|| libc::waitpid(process as _, &mut status, 0));
                status == 0
            }
        });
        done.store(true, Relaxed);
        m.exit(&ours).unwrap();
        m.blocked(|| [blocked, busy].map(|thread| thread.join().unwrap()));
        assert!(passed);
    });
}

#[test]
fn a_task_that_sleeps_across_a_fork_is_woken_in_the_child() {
    let (runtime, mut m, _) = start(Config::default());
    let (mut task, wakes) = (runtime.task("task").unwrap(), Arc::new(Wakes::default()));
    let mut sleep = Box::pin(task.sleep(Duration::from_millis(200)));
    let waker = wakes.clone().into();
    if sleep
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_ready()
    {
        return;
    }
    // SAFETY: the child uses this runtime and the allocator alone, and never returns.
    unsafe {
        let process = m.fork().unwrap();
        if process == 0 {
            libc::alarm(120);
            until(|| wakes.0.load(Relaxed) > 0);
            libc::_exit(0);
        }
        let mut status = -1;
        libc::waitpid(process as _, &mut status, 0);
        assert_eq!(status, 0);
    }
}
