//! The one place where an owner sleeps and is woken, as a thread or as a task.
//!
//! It belongs to the owner and not to an operating system thread, because owners migrate.

use std::task::Waker;

#[cfg(loom)]
use barriers::sync::AtomicBool;
use barriers::sync::Ordering::{Acquire, Relaxed, Release};
use barriers::sync::{AtomicU32, Condvar, Instant, Mutex, MutexGuard};

use crate::time::Deadline;

const IDLE: u32 = 0;
const ASLEEP: u32 = 1;
const WOKEN: u32 = 2;

#[derive(Default)]
pub(crate) struct Parker {
    state: AtomicU32,
    /// A sleeping task's waker. None is called, cloned or dropped under the mutex.
    waker: Mutex<Option<Waker>>,
    woken: Condvar,
    #[cfg(loom)]
    timed_out: AtomicBool,
}

impl Parker {
    /// Whether `park` would return at once.
    pub(crate) fn is_woken(&self) -> bool {
        self.state.load(Relaxed) == WOKEN
    }

    pub(crate) fn has_passed(&self, deadline: Deadline) -> bool {
        #[cfg(loom)]
        if deadline.0.is_some() && self.timed_out.load(Relaxed) {
            return true;
        }
        deadline.0.is_some_and(|end| end <= Instant::now())
    }

    pub(crate) fn waker(&self) -> MutexGuard<'_, Option<Waker>> {
        self.waker.lock()
    }

    /// Sleeps until an `unpark`, which may have come already, or the deadline, or for no reason.
    /// Says whether it was the first.
    pub(crate) fn park(&self, deadline: Deadline) -> bool {
        if !self.is_woken() {
            let mut waker = self.waker();
            // A future that was leaked left its own, which would take our wake-up.
            std::mem::forget(waker.take());
            if self.fall_asleep() {
                drop(self.woken.wait_until(waker, deadline.0));
            }
        }
        self.get_up() == WOKEN
    }

    /// Has the next `unpark` wake a task. False if it has come already. `unregister` must follow.
    pub(crate) fn register(&self, task: &Waker) -> bool {
        let task = task.clone();
        let mut waker = self.waker();
        let asleep = self.fall_asleep();
        let _unused = if asleep {
            waker.replace(task)
        } else {
            Some(task)
        };
        drop(waker);
        asleep
    }

    pub(crate) fn unregister(&self) {
        if self.get_up() == ASLEEP {
            let _unused = { self.waker().take() };
        }
    }

    fn fall_asleep(&self) -> bool {
        // ORDERING: the mutex orders the waker, and `get_up` does the rest.
        let asleep = self.state.compare_exchange(IDLE, ASLEEP, Relaxed, Relaxed);
        asleep.is_ok()
    }

    fn get_up(&self) -> u32 {
        // ORDERING: pairs with `unpark`, so the caller sees why it was woken.
        self.state.swap(IDLE, Acquire)
    }

    /// It may run an executor's code, so the caller holds no mutex.
    pub(crate) fn unpark(&self) {
        // ORDERING: pairs with `get_up`.
        if self.state.swap(WOKEN, Release) == ASLEEP {
            // The sleeper holds the mutex until it can be woken.
            let task = self.waker().take();
            task.map_or_else(|| self.woken.notify_one(), Waker::wake);
        }
    }

    /// Makes every deadline pass.
    #[cfg(loom)]
    pub(crate) fn time_out(&self) {
        self.timed_out.store(true, Relaxed);
        self.unpark();
    }
}
