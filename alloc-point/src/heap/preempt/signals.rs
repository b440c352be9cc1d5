use core::time::Duration;
use std::string::String;

use barriers::suspend::{Group, Registration, Suspension};

use crate::heap::mutator::Attachment;
use crate::heap::store::Want;
use crate::{AllocationPoint, Config, Error, Heap, Host, Pool};

pub(in crate::heap) type Stacks<'a> = &'a Suspension<'a>;

pub(in crate::heap) struct Preemption {
    group: Group,
    timeout: Duration,
}

impl Preemption {
    pub(in crate::heap) fn new(config: &Config) -> Self {
        Self {
            group: Group::new(config.signal),
            timeout: config.signal_timeout,
        }
    }

    pub(in crate::heap) fn stop<R>(&self, work: impl FnOnce(Stacks<'_>) -> R) -> Result<R, Error> {
        // SAFETY: the collector takes no lock and does not allocate (heap.stop.quiet), and whoever
        // attached a preemptible thread promised the same of the host.
        unsafe { self.group.suspend(self.timeout, |stacks| work(stacks)) }.map_err(Error::Suspend)
    }
}

/// A thread that allocates from a [`Heap`], and is stopped by signal at any instruction.
///
/// It needs no polls, blocked regions or stack maps: every word in its stack and registers is an
/// ambiguous root. It allocates through [`Pool::allocate`], or reserve and commit, never by
/// [`Pool::bump`]. Dropping it detaches the thread.
///
/// It has no write barrier, so while one is attached every collection is a whole one.
///
/// `examples/lisp` is a whole host.
#[derive(Debug)]
pub struct Preemptible<H: Host> {
    // Dropped first, so that no point is in use by a thread that cannot be stopped.
    attachment: Attachment<H>,
    _registration: Registration,
}

impl<H: Host> Heap<H> {
    /// Adds the calling thread, to be stopped by signal.
    ///
    /// # Errors
    ///
    /// [`Error::Suspend`] if the signal cannot be used, or this thread is already attached so.
    ///
    /// # Safety
    ///
    /// The thread drops the result before it exits. The host's hooks, its format and the visitors
    /// of walks do not allocate, log, panic or take a lock that this thread may hold. They expect
    /// precise roots and objects to be stopped between any two of this thread's instructions.
    pub unsafe fn attach_preemptible(
        &self,
        name: impl Into<String>,
    ) -> Result<Preemptible<H>, Error> {
        // SAFETY: the caller drops it before the thread exits.
        let registration = unsafe { self.0.preemption.group.register(name) };
        Ok(Preemptible {
            _registration: registration.map_err(Error::Suspend)?,
            attachment: Attachment::new(self, true),
        })
    }
}

impl<H: Host> Preemptible<H> {
    /// The heap that it is attached to, whose methods this thread may call.
    pub fn heap(&self) -> &Heap<H> {
        &self.attachment.heap
    }

    /// [`Heap::collect`], except that this thread's newest object is not kept for being so.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn collect(&mut self) -> Result<(), Error> {
        let heap = self.heap();
        let mut store = heap.0.store.lock();
        if self.point().buffer().is_some_and(|buffer| !buffer.reserved) {
            // SAFETY: this is the owner, with no reservation, and the lock excludes flips.
            unsafe { store.take_back(self.attachment.member()) };
        }
        drop(store);
        heap.collect()
    }
}

// SAFETY: the attachment's point is this thread's alone, and `Shared::fill` attaches enough to it.
unsafe impl<H: Host> Pool for Preemptible<H> {
    const ALIGN: usize = H::ALIGN;
    const FLIPS_RUNNING: bool = false;

    #[inline(always)]
    fn point(&self) -> &AllocationPoint {
        &self.attachment.member().point
    }

    fn fill(&mut self, size: usize) -> Result<(), Error> {
        // SAFETY: this is the owner, and a fill ends its reservations.
        unsafe {
            self.heap().0.fill(
                None,
                self.attachment.member(),
                Want {
                    size,
                    is_blank: false,
                },
            )
        }
        .map(drop)
    }
}
