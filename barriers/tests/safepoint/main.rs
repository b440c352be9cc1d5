//! Safepoints on real threads.
#![cfg(not(loom))]

mod access;
mod cost;
#[cfg(all(unix, not(miri)))]
mod fork;
mod regions;

use runtime_core_barriers::Volatile;
use runtime_core_barriers::safepoint::{Participant, StopError, ThreadId, ThreadState, World};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(20);

/// Sets a flag when dropped, so that a failed assertion ends the workers.
struct Finish<'a>(&'a Volatile<bool>);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true);
    }
}

fn await_state(world: &World, id: ThreadId, state: ThreadState) {
    while world.thread(id).unwrap().state != state {
        thread::yield_now();
    }
}

fn count_until(done: &Volatile<bool>, steps: &Volatile<u32>, mut me: Participant) {
    while !done.load() {
        steps.add(1);
        me.poll();
    }
}

fn await_progress(steps: &Volatile<u32>) {
    let before = steps.load();
    while steps.load() == before {
        thread::yield_now();
    }
}

#[test]
fn nobody_runs_during_a_stop_while_threads_come_and_go() {
    let world = World::new();
    let (inside, done) = (Volatile::new(0), Volatile::new(false));
    let work = || {
        inside.add(1);
        thread::yield_now();
        inside.add(-1);
    };
    let check = || {
        for _ in 0..3 {
            assert_eq!(inside.load(), 0);
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        let _finish = Finish(&done);
        for _ in 0..4 {
            scope.spawn(|| {
                while !done.load() {
                    let mut me = world.attach("worker");
                    work();
                    me.poll();
                    work();
                    me.blocked(thread::yield_now);
                    work();
                    let _stop = me.stop_others();
                    check();
                }
            });
        }
        for _ in 0..if cfg!(miri) { 5 } else { 100 } {
            let _stop = world.stop();
            check();
        }
    });
}

#[test]
fn another_thread_can_resume_and_stops_in_a_row_starve_nobody() {
    let world = World::new();
    let (steps, done) = (Volatile::new(0), Volatile::new(false));
    thread::scope(|scope| {
        let _finish = Finish(&done);
        let me = world.attach("worker");
        scope.spawn(|| count_until(&done, &steps, me));
        let stop = world.stop();
        let mut seen = steps.load();
        scope.spawn(move || drop(stop));
        for _ in 0..50 {
            let _stop = world.stop();
            let now = steps.load();
            assert!(now > seen);
            seen = now;
        }
    });
}

#[test]
fn a_handshake_stops_one_thread_only() {
    let world = World::new();
    let ([target, other], done) = (<[Volatile<u32>; 2]>::default(), Volatile::new(false));
    thread::scope(|scope| {
        let _finish = Finish(&done);
        let (first, second) = (world.attach("target"), world.attach("other"));
        let id = first.id();
        scope.spawn(|| count_until(&done, &target, first));
        scope.spawn(|| count_until(&done, &other, second));
        let stop = world.handshake(id, Duration::MAX).unwrap();
        let frozen = target.load();
        await_progress(&other);
        thread::sleep(BRIEF);
        assert_eq!(target.load(), frozen);
        drop(stop);
        await_progress(&target);
    });
}

#[test]
fn a_blocked_thread_needs_no_poll_and_cannot_leave_early() {
    let world = World::new();
    let mut me = world.attach("blocked");
    me.enter_blocked();
    me.enter_blocked();
    let stop = world.handshake(me.id(), Duration::MAX).unwrap();
    me.poll();
    let (left, has_left) = mpsc::channel();
    let migrated = thread::spawn(move || {
        me.leave_blocked();
        left.send(()).unwrap();
    });
    assert!(has_left.recv_timeout(BRIEF).is_err());
    drop(stop);
    migrated.join().unwrap();
}

#[test]
fn a_missed_deadline_names_the_late_threads_and_resumes_the_rest() {
    let world = World::new();
    let [mut me, mut punctual, _a, _b] =
        ["me", "punctual", "a", "b"].map(|name| world.attach(name));
    punctual.enter_blocked();
    let error = me.stop_others_within(BRIEF).unwrap_err();
    assert_eq!(error, StopError::Late(vec!["a".into(), "b".into()]));
    assert_eq!(
        error.to_string(),
        r#"threads ["a", "b"] did not reach a safepoint in time"#
    );
    punctual.leave_blocked();
}

#[test]
fn a_stop_with_time_to_spare_waits_for_a_thread_that_polls_by_hand() {
    let world = World::new();
    let mut me = world.attach("compiled");
    let stopper = thread::spawn(move || world.stop_within(Duration::from_secs(3600)).map(drop));
    // SAFETY: the word is an atomic that lives as long as `me`.
    let word = unsafe { AtomicU32::from_ptr(me.poll_word().cast_mut()) };
    while word.load(Ordering::Relaxed) == 0 && !stopper.is_finished() {
        thread::yield_now();
    }
    thread::sleep(BRIEF);
    me.poll();
    assert_eq!(word.load(Ordering::Relaxed), 0);
    assert_eq!(stopper.join().unwrap(), Ok(()));
}

#[test]
fn impossible_requests_are_errors() {
    let world = World::new();
    let stop = world.stop();
    assert_eq!(world.stop_within(BRIEF).unwrap_err(), StopError::Busy);
    drop(stop);

    let (mut me, stranger) = (world.attach("me"), World::new().attach("stranger"));
    assert_eq!(
        me.handshake(me.id(), BRIEF).unwrap_err(),
        StopError::OwnThread
    );
    assert_eq!(
        me.handshake(stranger.id(), BRIEF).unwrap_err(),
        StopError::Detached
    );
    // The stranger never polls, and belongs to another world.
    drop(me.stop_others());
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_panic_leaves_nobody_stopped() {
    let world = World::new();
    let mut me = world.attach("survivor");
    let stopper = catch_unwind(AssertUnwindSafe(|| {
        let _stop = me.stop_others();
        panic!("in the stopper");
    }));
    let region = catch_unwind(AssertUnwindSafe(|| me.blocked(|| panic!("in a region"))));
    assert!(stopper.is_err() && region.is_err());
    assert_eq!(
        world.stop_within(BRIEF).unwrap_err(),
        StopError::Late(vec!["survivor".into()])
    );

    let mutator = thread::spawn(move || {
        let _me = me;
        thread::sleep(BRIEF);
        panic!("in a mutator");
    });
    drop(world.stop());
    assert!(mutator.join().is_err());
}

#[test]
fn the_turn_reaches_every_requester_though_some_give_up() {
    let (world, turns) = (&World::new(), &Volatile::new(0));
    let first = world.stop();
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                let _stop = world.stop();
                turns.store(turns.load() + 1);
            });
            let impatient = world.stop_within(Duration::from_millis(1));
            assert_eq!(impatient.err(), Some(StopError::Busy));
        }
        drop(first);
    });
    assert_eq!(turns.load(), 20);
}

#[test]
fn a_thousand_threads_stop() {
    const THREADS: usize = if cfg!(miri) { 10 } else { 1000 };
    let world = World::new();
    let (arrived, gate) = (Volatile::new(0), Barrier::new(THREADS + 1));
    thread::scope(|scope| {
        for _ in 0..THREADS {
            let small = thread::Builder::new().stack_size(128 << 10);
            let work = || {
                let mut me = world.attach("one of many");
                me.blocked(|| {
                    gate.wait();
                    gate.wait();
                });
                arrived.add(1);
            };
            small.spawn_scoped(scope, work).unwrap();
        }
        gate.wait();
        let _stop = world.stop();
        gate.wait();
        thread::sleep(BRIEF);
        assert_eq!(arrived.load(), 0);
    });
    assert_eq!(arrived.load(), THREADS);
}
