//! What one thread shares with requesters.

use crate::fence;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicU32};
use core::any::{Any, TypeId};
use core::cell::UnsafeCell;
use core::panic::RefUnwindSafe;
use std::boxed::Box;
use std::string::String;

/// Names an attached thread. It is never reused, in this world or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(u64);

impl ThreadId {
    fn next() -> Self {
        static NEXT: portable_atomic::AtomicU64 = portable_atomic::AtomicU64::new(0);
        // ORDERING: Relaxed has no partner; only uniqueness matters.
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// In the poll word: the thread must come to the registry before it runs on. A requester sets it
/// and only the thread clears it, both under the registry's lock.
const ARMED: u32 = 1;
/// In the poll word: the thread has asked itself to poll.
const REQUESTED: u32 = 2;

/// On cache lines of its own, since its thread reads it all the time.
#[derive(Debug)]
#[repr(C, align(128))]
pub(super) struct Record {
    poll_word: AtomicU32,
    /// Written only by the thread.
    running: AtomicBool,
    /// The registry's own note of the thread. Its lock orders every access, so loom need not see it.
    place: portable_atomic::AtomicUsize,
    pub(super) id: ThreadId,
    pub(super) name: String,
    /// The thread's while it runs, and a stop's while that covers it (stop.data).
    data: UnsafeCell<Data>,
}

// SAFETY: `data` is `Send`, and the callers of `data` take turns with it.
unsafe impl Sync for Record {}
impl RefUnwindSafe for Record {}

/// Where the registry has a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// At this index among the threads that may be running.
    Active(usize),
    /// Waiting for a stop to end.
    Parked,
    /// In a blocked region and armed, so that stops can pass it over (stop.dormant).
    Dormant,
}

const PARKED: usize = usize::MAX - 1;
const DORMANT: usize = usize::MAX;

impl Record {
    /// A dormant thread.
    pub(super) fn new(name: String) -> Self {
        Self {
            poll_word: AtomicU32::new(ARMED),
            running: AtomicBool::new(false),
            place: DORMANT.into(),
            id: ThreadId::next(),
            name,
            data: UnsafeCell::new(Data::new(NoData)),
        }
    }

    // ORDERING: every access to the poll word is Relaxed. A thread that finds a bit set takes the
    // registry's lock, and the fences of `stop.handshake` see to it that it does find `ARMED`.

    pub(super) fn poll_word(&self) -> *const u32 {
        (&raw const self.poll_word).cast()
    }

    #[inline(always)]
    pub(super) fn is_poll_due(&self) -> bool {
        self.poll_word.load(Relaxed) != 0
    }

    pub(super) fn request_poll(&self) {
        self.poll_word.fetch_or(REQUESTED, Relaxed);
    }

    /// Clears the thread's own request, and says whether it is armed.
    pub(super) fn begin_poll(&self) -> bool {
        self.poll_word.fetch_and(!REQUESTED, Relaxed) & ARMED != 0
    }

    pub(super) fn arm(&self) {
        self.poll_word.fetch_or(ARMED, Relaxed);
    }

    pub(super) fn disarm(&self) {
        self.poll_word.fetch_and(!ARMED, Relaxed);
    }

    /// Publishes the thread's state and says whether a stop may have missed it (stop.handshake).
    #[inline(always)]
    pub(super) fn announce(&self, running: bool) -> bool {
        self.set_running(running);
        // ORDERING: pairs with the heavy fence in `Stop::gather`.
        fence::light();
        self.poll_word.load(Relaxed) & ARMED != 0
    }

    #[inline(always)]
    pub(super) fn set_running(&self, running: bool) {
        if running {
            // ORDERING: Relaxed has no partner; a requester that sees this only waits.
            self.running.store(true, Relaxed);
        } else {
            // ORDERING: Release pairs with the Acquire in `has_blocked` (stop.publish).
            self.running.store(false, Release);
        }
    }

    /// Exact for the thread itself, and a hint for others.
    #[inline(always)]
    pub(super) fn is_running(&self) -> bool {
        // ORDERING: Relaxed has no partner.
        self.running.load(Relaxed)
    }

    /// Whether the thread is in a blocked region. If so, the caller sees all that it did before.
    pub(super) fn has_blocked(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `set_running`.
        !self.running.load(Acquire)
    }

    pub(super) fn place(&self) -> Place {
        match self.place.load(Relaxed) {
            PARKED => Place::Parked,
            DORMANT => Place::Dormant,
            index => Place::Active(index),
        }
    }

    pub(super) fn set_place(&self, place: Place) {
        let bits = match place {
            Place::Active(index) => index,
            Place::Parked => PARKED,
            Place::Dormant => DORMANT,
        };
        self.place.store(bits, Relaxed);
    }

    /// Only the running thread, or a stop that covers it, may follow the pointer (stop.data).
    #[inline(always)]
    pub(super) fn data(&self) -> *mut Data {
        self.data.get()
    }
}

/// A value of the host's. Its type is kept beside it, so that a look-up makes no indirect call.
pub(super) struct Data {
    kind: TypeId,
    value: Box<dyn Any + Send>,
}

struct NoData;

impl Data {
    pub(super) fn new<T: Any + Send>(value: T) -> Self {
        Self {
            kind: TypeId::of::<T>(),
            value: Box::new(value),
        }
    }

    #[inline(always)]
    pub(super) fn get<T: Any>(&mut self) -> Option<&mut T> {
        // SAFETY: `kind` is the type of `value`.
        (self.kind == TypeId::of::<T>()).then(|| unsafe { &mut *(&raw mut *self.value).cast() })
    }
}
