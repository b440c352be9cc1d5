//! Forking beside threads that allocate, lock and wait.

use super::tasks::now;
use super::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
