//! The object model as the monitors see it.

use crate::runtime::error::wrong_runtime;
use crate::runtime::layout::Header;
use crate::runtime::roots::{FilledSlot, Lease};
use crate::runtime::state::{InterruptField, Model, Mutator, Runtime};
use monitors::{Blocking, Host, LockWord, Owner};

/// The part of a mutator that waits, split from its owner.
pub(super) struct Waiting<'a> {
    lease: &'a Lease,
    interrupt: Option<&'a InterruptField>,
    heap: &'a mut alloc_point::Mutator<Model>,
}

impl Blocking for Waiting<'_> {
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.heap.blocked(wait)
    }

    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        // SAFETY: the mutator runs, except inside `blocked`.
        unsafe { self.interrupt?.check(self.lease, clear) }
    }
}

/// A rooted object, for monitor operations that may let the collector run.
pub(super) struct Rooted<'a> {
    slot: FilledSlot<'a>,
    pub(super) runtime: &'a Runtime,
    thread: Waiting<'a>,
}

impl Rooted<'_> {
    #[inline(always)]
    #[track_caller]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the mutator runs, and the object stays in place, until `blocked` ends this borrow.
        unsafe { header(self.slot, self.thread.lease) }
    }
}

/// # Safety
/// No collection runs during `'a`.
///
/// # Panics
/// If the root is not of the lease's runtime.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn header<'a>(slot: FilledSlot<'_>, lease: &'a Lease) -> &'a Header {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(object) = slot.get(lease) else {
            wrong_runtime()
        };
        object.as_ref()
    }
}

impl Host for Rooted<'_> {
    #[inline(always)]
    fn word(&self) -> &LockWord {
        &self.header().lock
    }

    #[inline(always)]
    fn class(&self) -> &monitors::Class {
        // SAFETY: `header` checks the runtime.
        unsafe { self.runtime.bias_of(self.header()) }
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.thread.blocked(wait)
    }

    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        self.thread.check_interrupt(clear)
    }
}

impl Runtime {
    /// # Safety
    /// The object is from this runtime.
    #[inline(always)]
    pub(crate) unsafe fn bias_of(&self, object: &Header) -> &monitors::Class {
        // SAFETY: so its class is in this table.
        unsafe { &self.model().classes.get(object.class).bias }
    }
}

impl Mutator {
    #[inline(always)]
    pub(super) fn split(&mut self) -> (&mut Owner, Waiting<'_>, &Runtime) {
        let thread = Waiting {
            lease: &self.lease,
            interrupt: self.identity.interrupt.as_ref(),
            heap: &mut self.heap,
        };
        (self.identity.owner.get_mut(), thread, &self.runtime)
    }

    #[inline(always)]
    pub(super) fn split_for<'a>(&'a mut self, slot: FilledSlot<'a>) -> (&'a mut Owner, Rooted<'a>) {
        let (owner, thread, runtime) = self.split();
        (
            owner,
            Rooted {
                slot,
                runtime,
                thread,
            },
        )
    }
}

/// For [`Monitor::lock_in`](monitors::Monitor::lock_in), by which Rust code that has a mutator waits
/// for a lock of its own without holding up a collection.
impl Blocking for Mutator {
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.heap.blocked(wait)
    }
}
