//! Blocked regions: nesting, callbacks and tasks. Also a thread's own requests to poll.

use super::{BRIEF, await_state};
use runtime_core_barriers::Volatile;
use runtime_core_barriers::safepoint::{ThreadState, World};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

#[test]
fn a_closure_leaves_the_thread_as_it_found_it() {
    let world = World::new();
    let mut me = world.attach("native");
    me.blocked(|| ());
    me.unblocked(|_| ());
    assert!(!me.is_blocked());
    me.enter_blocked();
    me.blocked(|| ());
    assert!(me.is_blocked() && world.stop_within(BRIEF).is_ok());
    me.unblocked(|me| {
        assert!(!me.is_blocked() && world.stop_within(BRIEF).is_err());
        me.blocked(|| drop(world.stop()));
    });
    assert!(me.is_blocked() && world.stop_within(BRIEF).is_ok());
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_callback_that_panics_returns_to_its_region() {
    let mut me = World::new().attach_blocked("native");
    assert!(catch_unwind(AssertUnwindSafe(|| me.unblocked(|_| panic!()))).is_err());
    assert!(me.is_blocked());
}

#[test]
fn a_callback_waits_for_a_stop_to_end() {
    let (world, called) = (World::new(), Volatile::new(false));
    let mut me = world.attach_blocked("native");
    let (id, stop) = (me.id(), world.stop());
    thread::scope(|scope| {
        scope.spawn(|| me.unblocked(|_| called.store(true)));
        await_state(&world, id, ThreadState::Stopped);
        assert!(!called.load());
        drop(stop);
    });
    assert!(called.load());
}

#[derive(Default)]
struct Wakes(Volatile<u32>);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.add(1);
    }
}

#[test]
fn a_task_that_a_stop_holds_is_woken_through_its_latest_waker() {
    let world = World::new();
    let [stale, latest, detached] = <[Arc<Wakes>; 3]>::default();
    let stop = world.stop();
    let [mut task, mut cancelled] = ["task", "cancelled"].map(|name| world.attach_blocked(name));
    for (wakes, is_cancelled) in [(&stale, false), (&latest, false), (&detached, true)] {
        let task = if is_cancelled {
            &mut cancelled
        } else {
            &mut task
        };
        let waker = Waker::from(wakes.clone());
        assert!(
            task.poll_leave_blocked(&mut Context::from_waker(&waker))
                .is_pending()
        );
        assert!(task.is_blocked());
    }
    drop(cancelled);
    drop(stop);
    let counts = [stale, latest, detached].map(|it| (it.0.load(), Arc::strong_count(&it)));
    assert_eq!(counts, [(0, 1), (1, 1), (0, 1)]);

    // No later stop waits for a task that has been woken: its executor may be the requester.
    drop(world.stop());
    let mut context = Context::from_waker(Waker::noop());
    assert_eq!(task.poll_leave_blocked(&mut context), Poll::Ready(()));
    assert!(!task.is_blocked() && world.stop_within(BRIEF).is_err());
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_waker_that_panics_keeps_no_other_task_asleep() {
    struct Panics(Volatile<u32>);

    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            self.0.add(1);
            std::panic::resume_unwind(Box::new(()));
        }
    }

    let (world, wakes) = (World::new(), Arc::new(Panics(Volatile::new(0))));
    let (stop, waker) = (world.stop(), Waker::from(wakes.clone()));
    let mut tasks = [(); 2].map(|()| world.attach_blocked("task"));
    for task in &mut tasks {
        _ = task.poll_leave_blocked(&mut Context::from_waker(&waker));
    }
    drop(stop);
    assert_eq!(wakes.0.load(), 2);
}

#[test]
fn a_running_task_yields_to_a_stop_by_blocking() {
    let world = World::new();
    let mut task = world.attach("task");
    thread::scope(|scope| {
        let requester = scope.spawn(|| world.stop());
        await_state(&world, task.id(), ThreadState::Late);
        let poll = task.poll_leave_blocked(&mut Context::from_waker(Waker::noop()));
        let _stop = requester.join().unwrap();
        assert!(poll.is_pending() && task.is_blocked());
    });
}

#[test]
fn only_a_poll_clears_a_threads_own_request() {
    let world = World::new();
    let mut me = world.attach("me");
    assert!(!me.is_poll_due());
    me.request_poll();
    me.blocked(|| drop(world.stop()));
    drop(me.stop_others());
    assert!(me.is_poll_due());
    me.poll();
    assert!(!me.is_poll_due());
}

#[test]
fn a_requester_rings_only_those_that_it_waits_for() {
    let world = World::new();
    let rings = Arc::new(<[Volatile<u32>; 3]>::default());
    let [mut me, mut blocked, _running] = [0, 1, 2].map(|index| {
        let (mut thread, rings) = (world.attach("thread"), rings.clone());
        thread.on_request(move || _ = rings[index].add(1));
        thread
    });
    blocked.enter_blocked();
    assert!(me.stop_others_within(BRIEF).is_err());
    assert_eq!(rings.each_ref().map(Volatile::load), [0, 0, 1]);
}
