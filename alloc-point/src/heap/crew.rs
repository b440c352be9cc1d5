//! Which thread leads the next pause, and what the others do meanwhile (heap.lead).

use core::time::Duration;

use barriers::safepoint::Participant;
use barriers::sync::Ordering::Relaxed;
use barriers::sync::{AtomicUsize, Condvar, Instant, Mutex, MutexGuard, cores, spin_loop};

/// How long a thread with a core to itself waits before it sleeps. Most pauses are shorter, and being
/// woken would add to them.
const SPIN: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(super) struct Crew {
    state: Mutex<State>,
    changed: Condvar,
    /// Counts the changes, for threads that spin.
    // ORDERING: Relaxed has no partner. It is written under the lock, and is a hint to take it.
    changes: AtomicUsize,
    /// The threads that wait, or are about to, and could help.
    // ORDERING: Relaxed has no partner. A thread counts itself before it blocks, so a stop shows it.
    volunteers: AtomicUsize,
}

#[derive(Default)]
struct State {
    is_led: bool,
    /// How many leads have ended, and how many times a leader has asked for help.
    leads: usize,
    calls: usize,
    spinning: usize,
    sleeping: usize,
}

/// The right to stop the mutators. The others usually find afterwards that they no longer need to.
pub(super) struct Lead<'a>(&'a Crew);

impl Crew {
    pub(super) fn try_lead(&self) -> Option<Lead<'_>> {
        let was_led = core::mem::replace(&mut self.state.lock().is_led, true);
        (!was_led).then(|| Lead(self))
    }

    pub(super) fn is_led(&self) -> bool {
        self.state.lock().is_led
    }

    /// [`wait`](Self::wait) in a blocked region, as a thread that the leader can count on.
    pub(super) fn volunteer(&self, participant: &mut Participant, help: impl FnMut()) {
        self.volunteers.fetch_add(1, Relaxed);
        participant.blocked(|| {
            self.wait(help);
            self.volunteers.fetch_sub(1, Relaxed);
        });
    }

    /// Waits until the present lead is over, and runs `help` whenever the leader calls for it.
    pub(super) fn wait(&self, mut help: impl FnMut()) {
        let mut state = self.state.lock();
        // A call that came before this thread did may still be open.
        let (leads, mut answered) = (state.leads, 0);
        while state.is_led && state.leads == leads {
            if state.calls != answered {
                answered = state.calls;
                drop(state);
                help();
                state = self.state.lock();
            } else {
                state = self.await_change(state);
            }
        }
    }

    fn await_change<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let seen = self.changes.load(Relaxed);
        let is_unchanged = || self.changes.load(Relaxed) == seen;
        if state.spinning + state.sleeping + 1 < cores() {
            state.spinning += 1;
            drop(state);
            let start = Instant::now();
            while is_unchanged() && start.elapsed() < SPIN {
                spin_loop();
            }
            state = self.state.lock();
            state.spinning -= 1;
        }
        state.sleeping += 1;
        while is_unchanged() {
            state = self.changed.wait(state);
        }
        state.sleeping -= 1;
        state
    }

    fn change(&self, change: impl FnOnce(&mut State), wake: impl FnOnce(&Condvar)) {
        let mut state = self.state.lock();
        change(&mut state);
        self.changes.fetch_add(1, Relaxed);
        let any_sleeping = state.sleeping > 0;
        drop(state);
        if any_sleeping {
            wake(&self.changed);
        }
    }
}

impl Lead<'_> {
    /// Whether any thread is waiting, and so could help.
    pub(super) fn has_company(&self) -> bool {
        self.0.volunteers.load(Relaxed) > 0 && (cores() > 1 || cfg!(loom))
    }

    /// Has the waiting threads run their `help`, as many as there are cores for.
    pub(super) fn call_for_help(&self) {
        self.0.change(
            |state| state.calls += 1,
            |sleepers| (1..cores().max(2)).for_each(|_| sleepers.notify_one()),
        );
    }

    /// Keeps every thread out of the crew until the guard is dropped.
    pub(super) fn freeze(&self) -> impl Sized {
        self.0.state.lock()
    }
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let end = |state: &mut State| {
            (state.is_led, state.leads, state.calls) = (false, state.leads.wrapping_add(1), 0)
        };
        self.0.change(end, Condvar::notify_all);
    }
}
