//! Loom models of the fences, the microlock, safepoints and the roll call of a suspension.
#![cfg(all(loom, feature = "safepoint"))]

use loom::cell::Cell;
use runtime_core_barriers::safepoint::{Participant, World};
use runtime_core_barriers::sync::{Arc, AtomicBool, Ordering::Relaxed, model, thread};
use runtime_core_barriers::{Microlock, fence};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

/// Plain memory: loom fails the model if two accesses are unordered.
#[derive(Clone, Default)]
struct Heap(std::rc::Rc<Cell<u32>>);

impl Heap {
    fn touch(&self) {
        self.0.set(self.0.get() + 1);
    }

    fn touches(&self) -> u32 {
        self.0.get()
    }
}

fn store_buffering(ours: fn(), theirs: fn()) {
    model(move || {
        let flags = Arc::new([AtomicBool::new(false), AtomicBool::new(false)]);
        let side = move |me: usize, fence: fn()| {
            flags[me].store(true, Relaxed);
            fence();
            flags[1 - me].load(Relaxed)
        };
        let other = side.clone();
        let other = thread::spawn(move || other(1, theirs));
        let saw = side(0, ours);
        assert!(other.join().unwrap() || saw, "neither saw the other");
    });
}

#[test]
fn light_pairs_with_heavy() {
    store_buffering(fence::light, fence::heavy);
    store_buffering(fence::heavy, fence::light);
}

#[test]
fn store_load_pairs_with_itself() {
    store_buffering(fence::store_load, fence::store_load);
}

#[test]
#[should_panic(expected = "neither saw the other")]
fn light_does_not_pair_with_light() {
    store_buffering(
        || fence::Mode::Asymmetric.light(),
        || fence::Mode::Asymmetric.light(),
    );
}

#[test]
fn microlock_excludes_and_publishes() {
    model(|| {
        let lock = Arc::new(Microlock::new(Cell::new(0)));
        let count = move || {
            let cell = lock.lock();
            cell.replace(cell.get() + 1)
        };
        let other = thread::spawn(count.clone());
        assert_eq!(count() + other.join().unwrap(), 1);
    });
}

/// Races `mutate`, which touches the heap twice, against `stop`, which touches it once.
fn against_stop(mutate: fn(Participant, &Heap), stop: fn(&World, &Heap)) {
    model(move || {
        let (world, heap) = (World::new(), Heap::default());
        let (participant, theirs) = (world.attach("mutator"), heap.clone());
        let mutator = thread::spawn(move || mutate(participant, &theirs));
        stop(&world, &heap);
        mutator.join().unwrap();
        assert_eq!(heap.touches(), 3);
    });
}

fn collect(world: &World, heap: &Heap) {
    let _stop = world.stop();
    heap.touch();
}

fn block_between_touches(mut me: Participant, heap: &Heap) {
    heap.touch();
    me.blocked(|| {});
    heap.touch();
}

#[test]
fn poll_against_stop() {
    let mutate = |mut me: Participant, heap: &Heap| {
        heap.touch();
        me.poll();
        heap.touch();
    };
    against_stop(mutate, collect);
}

#[test]
fn blocked_region_against_stop() {
    against_stop(block_between_touches, collect);
}

#[test]
fn blocked_region_against_two_stops() {
    against_stop(block_between_touches, |world, heap| {
        drop(world.stop());
        collect(world, heap);
    });
}

#[test]
fn attach_against_stop() {
    let mutate = |me: Participant, heap: &Heap| {
        let world = me.world().clone();
        heap.touch();
        drop(me);
        let _again = world.attach("again");
        heap.touch();
    };
    against_stop(mutate, collect);
}

#[test]
fn stop_sees_a_thread_that_stays_blocked() {
    model(|| {
        let world = World::new();
        let mut me = world.attach("joiner");
        let stopper = thread::spawn(move || drop(world.stop()));
        // A lost arrival is a deadlock, which loom reports.
        assert!(me.blocked(|| stopper.join()).is_ok());
    });
}

#[test]
fn requesters_take_turns() {
    model(|| {
        let (world, heap) = (World::new(), Heap::default());
        let collect = |mut me: Participant, heap: Heap| {
            let _stop = me.stop_others();
            heap.touch();
        };
        let (first, second, theirs) = (world.attach("first"), world.attach("second"), heap.clone());
        let other = thread::spawn(move || collect(second, theirs));
        collect(first, heap.clone());
        other.join().unwrap();
        assert_eq!(heap.touches(), 2);
    });
}

#[test]
fn handshake_against_blocked_region() {
    model(|| {
        let (world, heap) = (World::new(), Heap::default());
        let (target, theirs) = (world.attach("target"), heap.clone());
        let id = target.id();
        let target = thread::spawn(move || block_between_touches(target, &theirs));
        let shook = world.handshake(id, Duration::MAX).map(|_stop| heap.touch());
        target.join().unwrap();
        assert_eq!(heap.touches(), 2 + u32::from(shook.is_ok()));
    });
}

/// The second stop passes over a thread that the first one found blocked, or that it parked.
#[test]
fn a_thread_rejoins_between_two_stops() {
    let mutate = |mut me: Participant, heap: &Heap| {
        me.blocked(|| {});
        heap.touch();
        me.poll();
        heap.touch();
    };
    against_stop(mutate, |world, heap| {
        drop(world.stop());
        collect(world, heap);
    });
}

#[test]
fn own_request_against_stop() {
    let mutate = |mut me: Participant, heap: &Heap| {
        me.request_poll();
        heap.touch();
        me.blocked(|| {});
        assert!(me.is_poll_due());
        me.poll();
        heap.touch();
    };
    against_stop(mutate, collect);
}

/// Counts as a touch of the heap when it is dropped.
struct Frames(Heap);

// SAFETY: loom runs its threads one at a time.
unsafe impl Send for Frames {}

impl Drop for Frames {
    fn drop(&mut self) {
        self.0.touch();
    }
}

/// The closure never overlaps the thread's use of its data, nor the dropping of it.
#[test]
fn closure_against_detach() {
    for leave in [
        Participant::poll,
        Participant::enter_blocked,
        |_: &mut _| {},
    ] {
        model(move || {
            let (world, heap) = (World::new(), Heap::default());
            let mut target = world.attach("target");
            target.set_data(Frames(heap.clone()));
            let id = target.id();
            let target = thread::spawn(move || {
                target.data::<Frames>().unwrap().0.touch();
                leave(&mut target);
            });
            let ran = world.run_for(id, Duration::MAX, |mut it| {
                it.data::<Frames>().unwrap().0.touch();
            });
            target.join().unwrap();
            assert_eq!(heap.touches(), 2 + u32::from(ran.is_ok()));
        });
    }
}

/// A lost wake-up is a deadlock, which loom reports.
#[test]
fn task_against_stop() {
    struct Wakeup(loom::sync::Notify);

    impl Wake for Wakeup {
        fn wake(self: Arc<Self>) {
            self.0.notify();
        }
    }

    let mutate = |mut me: Participant, heap: &Heap| {
        let wakeup = Arc::new(Wakeup(loom::sync::Notify::new()));
        let waker = Waker::from(wakeup.clone());
        heap.touch();
        me.enter_blocked();
        while me
            .poll_leave_blocked(&mut Context::from_waker(&waker))
            .is_pending()
        {
            wakeup.0.wait();
        }
        heap.touch();
    };
    against_stop(mutate, collect);
}

/// An allocator's refill may undo a ring, but then its check finds the poll due.
#[test]
fn ring_against_refill() {
    model(|| {
        let (world, open) = (World::new(), Arc::new(AtomicBool::new(true)));
        let (mut me, limit) = (world.attach("allocator"), open.clone());
        // A swap, because loom misorders a plain store against another thread's.
        me.on_request(move || _ = limit.swap(false, Relaxed));
        let requester = thread::spawn(move || drop(world.stop()));
        open.swap(true, Relaxed);
        fence::light();
        if !me.is_poll_due() {
            // It does not poll here, so the model spins for ever unless a ring follows the refill.
            while open.load(Relaxed) {
                thread::yield_now();
            }
        }
        me.blocked(|| requester.join().unwrap());
    });
}

#[cfg(all(unix, feature = "suspend"))]
mod suspension {
    use super::*;
    use runtime_core_barriers::suspend::{Answer, RollCall};
    use std::ptr::NonNull;

    /// Stands in for a thread's record, which each round resets.
    type Answered = Cell<bool>;

    /// Gives up at the `patience`th prompt. Returns whether the thread stopped.
    fn suspend(roll_call: &RollCall, heap: &Heap, answered: &Answered, patience: usize) -> bool {
        answered.set(false);
        let mut prompts = (0..patience).map(|_| Duration::ZERO);
        let stopped = roll_call.gather(NonNull::from(answered).cast(), 1, || prompts.next());
        assert_eq!(answered.replace(true), stopped);
        if stopped {
            heap.touch();
        }
        roll_call.dismiss();
        stopped
    }

    /// A signal may come at any time, or twice, whether or not a round is in progress.
    #[test]
    fn a_signal_stops_its_thread_for_one_whole_round_or_not_at_all() {
        for patience in [0, 1] {
            model(move || {
                let (roll_call, heap) = (Arc::new(RollCall::idle()), Heap::default());
                let (theirs, their_heap) = (roll_call.clone(), heap.clone());
                let answered = Answered::new(true);
                let thread = thread::spawn(move || {
                    for _ in 0..2 {
                        their_heap.touch();
                        theirs.attend(|round| {
                            // SAFETY: it outlives this thread.
                            let answered = unsafe { &*round.cast::<Answered>() };
                            (!answered.replace(true)).then_some(Answer::Stay)
                        });
                    }
                    their_heap.touch();
                });
                let rounds = (0..2).filter(|_| suspend(&roll_call, &heap, &answered, patience));
                let rounds = rounds.count() as u32;
                thread.join().unwrap();
                assert_eq!(heap.touches(), 3 + rounds);
            });
        }
    }
}
