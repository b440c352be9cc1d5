//! Reaching a thread's data, and asking what it is doing.

use super::{BRIEF, Finish, await_state};
use runtime_core_barriers::Volatile;
use runtime_core_barriers::safepoint::{StopError, Stopped, ThreadState, World};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

type Frames = Vec<u32>;

#[test]
fn a_closure_sees_a_running_threads_data_only_at_its_polls() {
    let (world, done) = (World::new(), Volatile::new(false));
    let mut me = world.attach("interpreter");
    me.set_data::<Frames>(vec![0]);
    let id = me.id();
    thread::scope(|scope| {
        let finish = Finish(&done);
        let interpreter = scope.spawn(|| {
            while !done.load() {
                me.data::<Frames>().unwrap().push(u32::MAX);
                thread::yield_now();
                me.data::<Frames>().unwrap().pop();
                me.poll();
            }
            me.data::<Frames>().cloned()
        });
        for round in 0..20 {
            let count = |mut thread: Stopped<'_>| {
                assert!(!thread.is_blocked());
                let frames = thread.data::<Frames>().unwrap();
                frames[0] += 1;
                frames.clone()
            };
            assert_eq!(world.run_for(id, Duration::MAX, count), Ok(vec![round + 1]));
        }
        drop(finish);
        assert_eq!(interpreter.join().unwrap(), Some(vec![20]));
    });
}

#[test]
fn a_stop_lists_every_thread_but_its_requester() {
    let world = World::new();
    let [mut a, mut me, mut b] = ["a", "me", "b"].map(|name| world.attach(name));
    a.set_data::<Frames>(vec![1]);
    a.set_tag(7);
    b.set_data("another type");
    a.enter_blocked();
    b.enter_blocked();
    for _ in 0..2 {
        let mut stop = me.stop_others();
        let describe = |mut it: Stopped<'_>| {
            let frames = it.data::<Frames>().cloned();
            (
                it.id(),
                it.name().to_owned(),
                it.tag(),
                it.is_blocked(),
                frames,
            )
        };
        let expected = [
            (a.id(), "a".into(), Some(7), true, Some(vec![1])),
            (b.id(), "b".into(), None, true, None),
        ];
        assert_eq!(stop.threads().map(describe).collect::<Vec<_>>(), expected);
    }
    assert_eq!(me.run_for(b.id(), BRIEF, |it| it.id()), Ok(b.id()));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_blocked_thread_cannot_reach_its_own_data() {
    let mut me = World::new().attach("me");
    me.set_data(1_u8);
    me.enter_blocked();
    assert_eq!(me.data::<u8>(), None);
    assert!(catch_unwind(AssertUnwindSafe(|| me.set_data(2_u8))).is_err());
    me.leave_blocked();
    assert_eq!(me.data::<u8>(), Some(&mut 1));
}

#[test]
fn data_outlives_a_thread_that_detaches_under_a_closure() {
    let (world, data) = (World::new(), Arc::new(()));
    let mut me = world.attach("leaving");
    me.set_data(data.clone());
    me.enter_blocked();
    let count = world.run_for(me.id(), Duration::MAX, |mut thread| {
        let theirs = thread.data::<Arc<()>>().unwrap();
        drop(me);
        Arc::strong_count(theirs)
    });
    assert_eq!((count, Arc::strong_count(&data)), (Ok(2), 1));
}

#[test]
fn a_handshake_whose_target_detaches_is_an_error() {
    let world = World::new();
    let target = world.attach("target");
    let id = target.id();
    thread::scope(|scope| {
        let requester = scope.spawn(|| world.handshake(id, Duration::MAX).map(drop));
        await_state(&world, id, ThreadState::Late);
        drop(target);
        assert_eq!(requester.join().unwrap(), Err(StopError::Detached));
    });
    assert_eq!(world.thread(id), None);
}

#[test]
fn a_late_stop_gives_the_hosts_tag() {
    let world = World::new();
    let late = world.attach("worker");
    late.set_tag(42);
    let expected = StopError::Late(vec!["worker (tag 42)".into()]);
    assert_eq!(world.stop_within(BRIEF).unwrap_err(), expected);
    assert_eq!(world.thread(late.id()).unwrap().tag, Some(42));
}

#[test]
fn a_hung_stop_shows_who_waits_and_who_has_not_polled() {
    use ThreadState::{Blocked, Late, Requesting, Running, Stopped};

    let world = World::new();
    let [mut first, mut second, mut polling, late] = [""; 4].map(|name| world.attach(name));
    let _idle = world.attach_blocked("idle");
    let states = || Vec::from_iter(world.threads().iter().map(|it| it.state));
    assert_eq!(states(), [Running, Running, Running, Running, Blocked]);
    let (second_id, polling_id) = (second.id(), polling.id());
    thread::scope(|scope| {
        scope.spawn(move || drop(first.stop_others()));
        await_state(&world, late.id(), Late);
        scope.spawn(move || drop(second.stop_others()));
        scope.spawn(move || polling.poll());
        await_state(&world, second_id, Requesting);
        await_state(&world, polling_id, Stopped);
        let seen = states();
        drop(late);
        assert_eq!(seen, [Requesting, Requesting, Stopped, Late, Blocked]);
    });
}
