//! The part of an owner that other threads use to queue it, wake it and see what it is doing.

use std::fmt;
use std::sync::atomic as plain;

use barriers::sync::Ordering::{Acquire, Relaxed, Release};
use barriers::sync::{AtomicBool, AtomicU8, AtomicU64};

use super::parker::Parker;
use crate::word::{MonitorId, OwnerId};

/// Why a wait, sleep or park ended. There are no spurious wake-ups.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Wake {
    /// A notification chose this waiter, or a park took the permit. An interrupt that came too late
    /// is still pending.
    Notified,
    /// The time passed, and no notification was spent on this waiter.
    TimedOut,
    /// An interrupt was pending, and no notification was spent on this waiter. A wait or a sleep
    /// has cleared the interrupt, and a park has not.
    Interrupted,
}

/// What a thread or task is doing: Java's `Thread.State`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ThreadState {
    /// Running, or waiting for something that this crate knows nothing of.
    Runnable,
    /// Waiting for a lock, or to take it back after its wait has ended.
    Blocked,
    /// In a wait or a park with no time limit.
    Waiting,
    /// In a sleep, or in a wait or a park with a time limit.
    TimedWaiting,
    /// Its owner has been dropped.
    Terminated,
}

impl fmt::Display for ThreadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Runnable => "RUNNABLE",
            Self::Blocked => "BLOCKED",
            Self::Waiting => "WAITING",
            Self::TimedWaiting => "TIMED_WAITING",
            Self::Terminated => "TERMINATED",
        })
    }
}

/// How an operation waits.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Kind {
    /// By sleeping in a blocked region.
    Thread,
    /// By returning `Pending`.
    Task,
}

/// Where an owner is among a monitor's queues.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Place {
    Nowhere,
    WaitSet,
    /// This and the rest are in the entry queue.
    Entering,
    /// By a notification that must pass to another waiter if this one is cancelled.
    NotifiedAlone,
    NotifiedWithAll,
}

/// Fields of type `plain` are hidden from loom. They only inform, or are written under the mutex of
/// the monitor that the owner is queued at.
pub(crate) struct Waiter {
    pub(crate) id: OwnerId,
    pub(crate) parker: Parker,
    interrupted: AtomicBool,
    permit: AtomicBool,
    /// Counts the owners that have had this record. Written under the mutex of its record.
    tenant: AtomicU64,
    state: plain::AtomicU8,
    place: AtomicU8,
    is_task: plain::AtomicBool,
    monitor: plain::AtomicU32,
    pub(crate) previous: plain::AtomicPtr<Self>,
    pub(crate) next: plain::AtomicPtr<Self>,
    /// The monitor that it gained last, of those that it holds. It is only a hint (`owner.chain`).
    pub(crate) newest_held: plain::AtomicU32,
}

impl Waiter {
    const NO_MONITOR: u32 = MonitorId::LIMIT;

    pub(super) fn new(id: OwnerId) -> Self {
        Self {
            id,
            parker: Parker::default(),
            interrupted: AtomicBool::new(false),
            permit: AtomicBool::new(false),
            tenant: AtomicU64::new(0),
            state: (ThreadState::Terminated as u8).into(),
            place: AtomicU8::new(Place::Nowhere as u8),
            is_task: false.into(),
            monitor: Self::NO_MONITOR.into(),
            previous: plain::AtomicPtr::default(),
            next: plain::AtomicPtr::default(),
            newest_held: Self::NO_MONITOR.into(),
        }
    }

    /// Starts afresh for a new owner. The caller has the mutex of its record.
    pub(crate) fn reset(&self) {
        self.tenant.store(self.tenant() + 1, Relaxed);
        self.interrupted.store(false, Relaxed);
        self.permit.store(false, Relaxed);
        self.set_state(ThreadState::Runnable);
    }

    pub(crate) fn tenant(&self) -> u64 {
        self.tenant.load(Relaxed)
    }

    pub(crate) fn state(&self) -> ThreadState {
        use ThreadState::{Blocked, Runnable, Terminated, TimedWaiting, Waiting};
        // ORDERING: pairs with `set_state`, so the tenant read next is no older.
        let state = self.state.load(Acquire);
        [Runnable, Blocked, Waiting, TimedWaiting, Terminated][usize::from(state)]
    }

    #[inline]
    pub(crate) fn set_state(&self, state: ThreadState) {
        // ORDERING: pairs with `state`.
        self.state.store(state as u8, Release);
    }

    pub(crate) fn place(&self) -> Place {
        use Place::{Entering, NotifiedAlone, NotifiedWithAll, Nowhere, WaitSet};
        // ORDERING: the owner reads it without the mutex, but again after each `unpark`.
        let place = self.place.load(Relaxed);
        [Nowhere, WaitSet, Entering, NotifiedAlone, NotifiedWithAll][usize::from(place)]
    }

    pub(crate) fn set_place(&self, place: Place) {
        self.place.store(place as u8, Relaxed);
    }

    /// The monitor whose queues it is in. Only the owner changes that.
    #[inline]
    pub(crate) fn monitor(&self) -> Option<MonitorId> {
        Some(MonitorId(self.monitor.load(Relaxed))).filter(|id| id.0 != Self::NO_MONITOR)
    }

    pub(crate) fn newest_held(&self) -> Option<MonitorId> {
        // ORDERING: Relaxed has no partner; it is only a hint.
        Some(MonitorId(self.newest_held.load(Relaxed))).filter(|id| id.0 != Self::NO_MONITOR)
    }

    pub(crate) fn is_task(&self) -> bool {
        self.is_task.load(Relaxed)
    }

    pub(crate) fn arrive(&self, monitor: MonitorId, kind: Kind) {
        self.monitor.store(monitor.0, Relaxed);
        self.is_task.store(kind == Kind::Task, Relaxed);
    }

    pub(crate) fn depart(&self) {
        self.monitor.store(Self::NO_MONITOR, Relaxed);
        self.set_place(Place::Nowhere);
    }

    /// An `unpark` of the parker must follow.
    pub(crate) fn set_interrupt(&self) {
        // ORDERING: pairs with `check_interrupt`: an interrupt synchronises with its detection.
        self.interrupted.swap(true, Release);
    }

    pub(crate) fn check_interrupt(&self, clear: bool) -> bool {
        // ORDERING: both pair with `set_interrupt`.
        self.interrupted.load(Acquire) && (!clear || self.interrupted.swap(false, Acquire))
    }

    /// An `unpark` of the parker must follow.
    pub(crate) fn give_permit(&self) {
        // ORDERING: pairs with `take_permit`.
        self.permit.swap(true, Release);
    }

    pub(crate) fn take_permit(&self) -> bool {
        // ORDERING: pairs with `give_permit`.
        self.permit.load(Relaxed) && self.permit.swap(false, Acquire)
    }
}
