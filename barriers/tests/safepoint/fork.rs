//! Worlds in a child of `fork`.

use super::{Finish, await_state};
use runtime_core_barriers::Volatile;
use runtime_core_barriers::safepoint::{ThreadState, World};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

/// Runs `work` in a child, which fails if that panics or hangs. Returns the child.
fn fork(work: impl FnOnce()) -> libc::pid_t {
    // SAFETY: the child uses only what `work` does, and ends with `_exit` or the alarm.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        child
    }
}

fn succeeds(child: libc::pid_t) -> bool {
    let mut status = -1;
    // SAFETY: `status` is writable.
    unsafe { libc::waitpid(child, &raw mut status, 0) == child && status == 0 }
}

#[test]
fn a_forked_child_stops_its_own_threads() {
    let inherited = World::new();
    let mut me = inherited.attach("forker");
    assert!(succeeds(fork(|| {
        for world in [inherited.clone(), World::new()] {
            let mut other = world.attach("other");
            other.enter_blocked();
            me.blocked(|| drop(world.stop()));
            other.leave_blocked();
        }
    })));
}

#[test]
fn a_child_carries_on_without_the_threads_that_were_stopped() {
    let (world, done) = (World::new(), Volatile::new(false));
    let mut green = world.attach_blocked("green");
    thread::scope(|scope| {
        let _finish = Finish(&done);
        let mut me = world.attach("forker");
        let mut polling = world.attach("polling");
        let polling_id = polling.id();
        let (world, done) = (&world, &done);
        scope.spawn(move || {
            while !done.load() {
                polling.poll();
            }
        });
        // These two are in and out of the world's lock and its queue, even during a stop.
        scope.spawn(move || {
            while !done.load() {
                drop(world.attach_blocked("passing"));
            }
        });
        scope.spawn(move || {
            while !done.load() {
                drop(world.stop_within(Duration::from_millis(1)));
            }
        });
        for _ in 0..10 {
            let mut stop = me.stop_others();
            await_state(world, polling_id, ThreadState::Stopped);
            let guard = stop.prepare_fork();
            // SAFETY: the child uses only the world, and ends with `_exit` or the alarm.
            let child = unsafe { libc::fork() };
            if child == 0 {
                guard.finish_in_child(|thread| thread == green.id());
                drop(stop);
                // SAFETY: it has no precondition.
                unsafe { libc::alarm(120) };
                green.unblocked(|_| ());
                let mut stop = me.stop_others();
                let names = Vec::from_iter(stop.threads().map(|it| it.name().to_owned()));
                // SAFETY: it has no precondition.
                unsafe { libc::_exit((names != ["green"]).into()) };
            }
            drop(guard);
            drop(stop);
            assert!(me.blocked(|| succeeds(child)));
        }
    });
}
