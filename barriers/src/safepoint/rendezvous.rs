//! Where requesters and threads wait for each other.

use super::record::{Place, Record};
use super::registry::{Registry, Request};
use crate::sync::{Arc, Condvar, Instant, Mutex, MutexGuard, cores};
use core::mem;
use core::ops::{Deref, DerefMut};
use core::time::Duration;
// Not the shim: the phase is only a hint for those who spin, and they take the lock afterwards.
use portable_atomic::{AtomicU8, Ordering::Relaxed};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How long a requester waits for polls before it runs a heavy fence, which would take longer.
pub(super) const SPIN_FOR_POLLS: Duration = Duration::from_micros(2);
/// How long anybody waits before sleeping: about what being woken would take.
pub(super) const SPIN_BEFORE_SLEEP: Duration = Duration::from_micros(20);

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    Gathering,
    Stopped,
}

/// The state of a world.
#[derive(Debug, Default)]
pub(super) struct Rendezvous {
    state: Mutex<State>,
    phase: AtomicU8,
    /// The requester sleeps here until every thread has arrived.
    arrived: Condvar,
}

/// Sleepers are noted because waking nobody still costs a system call.
#[derive(Debug, Default)]
struct State {
    registry: Registry,
    requester_sleeps: bool,
    any_thread_sleeps: bool,
    /// Parked threads sleep here. A child of `fork` needs one that has never had a waiter.
    resumed: Arc<Condvar>,
}

/// The registry, locked.
#[derive(Debug)]
pub(super) struct Locked<'a> {
    world: &'a Rendezvous,
    state: MutexGuard<'a, State>,
}

impl Rendezvous {
    pub(super) fn lock(&self) -> Locked<'_> {
        let state = self.state.lock();
        Locked { world: self, state }
    }

    fn is(&self, phase: Phase) -> bool {
        self.phase.load(Relaxed) == phase as u8
    }

    fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }
}

impl Deref for Locked<'_> {
    type Target = Registry;

    fn deref(&self) -> &Registry {
        &self.state.registry
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Registry {
        &mut self.state.registry
    }
}

impl Locked<'_> {
    /// Lets go of the lock until `phase` comes, or for `limit`. It spins only if `busy` other
    /// threads leave it a core (stop.spin).
    fn spin_for(self, phase: Phase, limit: Duration, busy: usize) -> Self {
        let Self { world, state } = self;
        drop(state);
        if busy < cores() {
            let start = Instant::now();
            while !world.is(phase) && start.elapsed() < limit {
                core::hint::spin_loop();
            }
        }
        world.lock()
    }

    /// Takes the calling thread off the active list, and tells the requester if it was the last.
    pub(super) fn arrive(&mut self, record: &Record, place: Place) {
        record.set_running(false);
        self.deactivate(record, place);
        if self.holds(record) && self.all_arrived() {
            self.world.enter(Phase::Stopped);
            if mem::take(&mut self.state.requester_sleeps) {
                self.world.arrived.notify_one();
            }
        }
    }

    /// Waits out any stop that holds the calling thread, and lets it run.
    pub(super) fn park(mut self, record: &Arc<Record>) {
        if self.holds(record) {
            self.arrive(record, Place::Parked);
            // The requester needs a core, and so may each thread that parked earlier.
            let busy = self.parked();
            if busy < cores() {
                self = self.spin_for(Phase::Idle, SPIN_BEFORE_SLEEP, busy);
            }
            while self.holds(record) {
                self.state.any_thread_sleeps = true;
                self.state = self.state.resumed.clone().wait(self.state);
            }
        }
        self.activate(record);
    }

    /// Waits until `request` may begin, unless `deadline` comes first (stop.turns).
    pub(super) fn await_turn(
        mut self,
        request: Request,
        deadline: Option<Instant>,
    ) -> Option<Self> {
        if self.is_free() {
            return Some(self);
        }
        let turn = self.enqueue(request.requester);
        while !self.is_turn_of(&turn) {
            if has_passed(deadline) {
                self.dequeue(&turn);
                self.pass_turn();
                return None;
            }
            self.state = turn.wait_until(self.state, deadline);
        }
        self.dequeue(&turn);
        Some(self)
    }

    /// Arms the threads that `request` covers.
    pub(super) fn begin(&mut self, request: Request) {
        self.world.enter(Phase::Gathering);
        self.state.registry.begin(request);
    }

    /// Rings the awaited threads, and gives them a moment to arrive.
    pub(super) fn prompt(self, limit: Duration) -> Self {
        self.ring_awaited();
        let busy = self.awaited().count();
        self.spin_for(Phase::Stopped, limit, busy)
    }

    /// Sleeps until every awaited thread has arrived, or until `deadline`.
    pub(super) fn await_arrivals(mut self, deadline: Option<Instant>) -> Self {
        while !self.all_arrived() && !has_passed(deadline) {
            self.state.requester_sleeps = true;
            self.state = self.world.arrived.wait_until(self.state, deadline);
        }
        self.state.requester_sleeps = false;
        self
    }

    /// Ends the current stop.
    pub(super) fn resume(mut self) {
        let tasks = self.end();
        self.world.enter(Phase::Idle);
        let any_asleep = mem::take(&mut self.state.any_thread_sleeps);
        let resumed = any_asleep.then(|| self.state.resumed.clone());
        drop(self);
        if let Some(resumed) = resumed {
            resumed.notify_all();
        }
        for task in tasks.into_values() {
            // One executor's panic must not leave the other tasks asleep.
            _ = catch_unwind(AssertUnwindSafe(|| task.wake()));
        }
    }

    /// For a child of `fork`, in which the sleepers do not exist.
    pub(super) fn forget_sleepers(&mut self) {
        self.state.any_thread_sleeps = false;
        mem::forget(mem::take(&mut self.state.resumed));
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
