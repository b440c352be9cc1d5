//! A gate that any number of threads pass through, and that one thread closes.

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicUsize, thread};

const CLOSED: usize = 1;
const INSIDE: usize = 2;

/// `INSIDE` for each thread with a pass, plus `CLOSED`. Passing is safe in a signal handler.
#[derive(Debug)]
pub(super) struct Gate(AtomicUsize);

/// Keeps [`Gate::close`] waiting until it is dropped.
pub(crate) struct Pass<'a>(&'a Gate);

impl Gate {
    crate::const_unless_loom! {
        pub(super) fn opened() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    crate::const_unless_loom! {
        pub(super) fn closed() -> Self {
            Self(AtomicUsize::new(CLOSED))
        }
    }

    #[inline]
    pub(super) fn try_enter(&self) -> Option<Pass<'_>> {
        let enter = |gate| (gate & CLOSED == 0).then_some(gate + INSIDE);
        // ORDERING: Acquire pairs with the Release in `open`.
        self.0.fetch_update(Acquire, Relaxed, enter).ok()?;
        Some(Pass(self))
    }

    /// Lets nobody into an open gate, and waits until nobody is inside.
    pub(super) fn close(&self) {
        self.0.fetch_add(CLOSED, Relaxed);
        // ORDERING: Acquire pairs with the Release of each pass.
        while self.0.load(Acquire) != CLOSED {
            thread::yield_now();
        }
    }

    /// For a child of `fork`: opens the gate if it is closed, and forgets those who were inside.
    pub(super) fn reopen(&self) {
        // ORDERING: Relaxed has no partner; those whom it forgets do not exist here.
        let _ = self
            .0
            .fetch_update(Relaxed, Relaxed, |gate| (gate & CLOSED != 0).then_some(0));
    }

    /// For a child of `fork`: closes the gate, and forgets those who were inside.
    pub(super) fn abandon(&self) {
        // ORDERING: as in `reopen`.
        self.0.store(CLOSED, Relaxed);
    }

    /// Opens a closed gate.
    pub(super) fn open(&self) {
        // ORDERING: Release pairs with the Acquire in `try_enter`.
        self.0.fetch_sub(CLOSED, Release);
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `close`.
        self.0.0.fetch_sub(INSIDE, Release);
    }
}
