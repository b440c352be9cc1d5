//! An attached thread: its safepoints, and its part in collections.

use super::format::logged;
use super::identity::Identity;
use super::model::Model;
use super::runtime::Runtime;
use super::shortage::Shortage;
use crate::runtime::error::Error;
use crate::runtime::layout::{Header, Type};
use crate::runtime::roots::{Lease, OwnedStack};
use alloc_point::Progress;
use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;

/// A thread's access to a [`Runtime`]. Dropping it releases the thread's locks and detaches it.
///
/// Whatever can collect or wait takes `&mut self`, which ends every [`Ref`](crate::Ref).
///
/// No other thread can collect until this one polls. The `new_` methods poll often enough; a long
/// loop without them should call [`poll`](Self::poll), and anything that waits outside the runtime,
/// such as I/O or joining a thread, belongs in [`blocked`](Self::blocked).
///
/// It is `Send`, so a green thread can carry it between system threads.
pub struct Mutator {
    pub(crate) lease: Lease,
    pub(crate) stack: OwnedStack,
    pub(crate) identity: Identity,
    pub(crate) heap: alloc_point::Mutator<Model>,
    pub(crate) runtime: Runtime,
    /// Bytes outside the heap that the heap has yet to be charged for.
    pub(super) uncharged: Cell<usize>,
    pub(crate) shortage: Shortage,
}

impl Runtime {
    /// Attaches a thread, called `name` in diagnostics. It waits for a collection in progress to end.
    ///
    /// A system thread that has two mutators of one runtime must keep one of them
    /// [blocked](Mutator::blocked) while it uses the other, or a collection waits for ever.
    ///
    /// # Errors
    /// [`Error::TooManyThreads`].
    pub fn attach(&self, name: &str) -> Result<Mutator, Error> {
        let heap = self.heap.attach(name);
        let identity = Identity::attach(self.model(), name)?;
        let participant = Some(heap.participant().id());
        identity.owner.borrow().set_participant(participant);
        Ok(Mutator::new(self, heap, identity))
    }
}

impl Mutator {
    /// `heap` and `identity` belong to `runtime`.
    pub(crate) fn new(
        runtime: &Runtime,
        heap: alloc_point::Mutator<Model>,
        identity: Identity,
    ) -> Self {
        let model = runtime.model();
        // SAFETY: the fields after these two keep the tables alive, and nothing traces them while a
        // mutator is borrowed (object.borrow).
        let (lease, stack) = unsafe { (Lease::new(&model.roots), OwnedStack::new(&model.stacks)) };
        Self {
            lease,
            stack,
            identity,
            heap,
            runtime: runtime.clone(),
            uncharged: Cell::new(0),
            shortage: Shortage::default(),
        }
    }

    /// The runtime that it is attached to.
    #[inline(always)]
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    #[inline(always)]
    pub(crate) fn model(&self) -> &Model {
        self.runtime.model()
    }

    /// Whether `other` is attached to the same runtime. It costs nothing where the compiler can see
    /// that the two are one.
    #[inline(always)]
    pub(crate) fn shares_runtime(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.runtime == other.runtime
    }

    /// Collects, or waits for another thread to, if that is [due](Self::is_poll_due). Otherwise it is
    /// one load and one branch.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_poll_due() {
            self.poll_slow();
        }
    }

    /// Whether another thread is waiting for this one to [`poll`](Self::poll), or
    /// [`alloc`](Self::alloc) and its kin have made a collection due. It is one load, and ends no
    /// reference.
    #[inline(always)]
    pub fn is_poll_due(&self) -> bool {
        self.heap.is_poll_due()
    }

    /// Also runs before each refill of the allocation buffer.
    #[cold]
    #[inline(never)]
    pub(crate) fn poll_slow(&mut self) {
        self.heap.poll();
        self.after_pause();
    }

    /// Does what a pause leaves to the mutators. There may have been none since the last call.
    fn after_pause(&mut self) {
        // A step that was refused runs again. If it had to wait for its stack to grow back, the heap
        // would forget the refusal at that poll, and never find that the step cannot fit.
        let will_repeat = self.shortage.end_poll();
        self.stack.settle(!will_repeat);
        self.shortage.has_dropped = self.clean_up();
    }

    /// Runs `work` while other threads are free to collect.
    #[inline]
    pub fn blocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.heap.blocked(work)
    }

    /// Collects the whole heap now.
    ///
    /// # Errors
    /// [`Error::Heap`], if the heap does.
    pub fn collect(&mut self) -> Result<(), Error> {
        self.heap.collect()?;
        self.after_pause();
        Ok(())
    }

    /// For tests: one minor collection.
    #[doc(hidden)]
    pub fn collect_young(&mut self) -> Result<(), Error> {
        self.heap.collect_young()?;
        self.after_pause();
        Ok(())
    }

    /// For tests: a minor collection and a small slice of marking. Says whether the cycle has ended.
    #[doc(hidden)]
    pub fn collect_slice(&mut self) -> Result<bool, Error> {
        let progress = self.heap.collect_slice()?;
        self.after_pause();
        Ok(progress == Progress::Finished)
    }

    /// Stops the other threads, and checks every object and root.
    ///
    /// # Errors
    /// [`Error::Heap`] for the first fault. Only unsafe code can cause one.
    pub fn verify(&mut self) -> Result<(), Error> {
        Ok(self.heap.verify()?)
    }

    /// Comes before each store of the reference `new` to a slot of type `ty` (object.barrier).
    ///
    /// # Safety
    /// `slot` lies in `object`, both objects are this runtime's, and no poll comes before the store.
    /// `old` gives the object that the slot holds, or null.
    #[inline(always)]
    pub(crate) unsafe fn write_barrier(
        &self,
        object: NonNull<Header>,
        (slot, ty): (NonNull<u8>, Type),
        old: impl FnOnce() -> *mut u8,
        new: *mut u8,
    ) {
        // SAFETY: the caller's promise, and `scan_slot` undoes `logged`.
        unsafe {
            self.heap
                .write_barrier(object.cast(), logged(slot, ty), old, new)
        }
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        self.settle_charges();
        // SAFETY: the collector relocates or forgets every held lock, and this thread is running.
        unsafe { self.identity.owner.get_mut().exit_all() }
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mutator")
            .field(&self.identity.handle.name())
            .finish()
    }
}
