//! Every object's monitor.

use crate::runtime::class::Managed;
use crate::runtime::error::Error;
use crate::runtime::object::{Ref, Root};
use crate::runtime::roots::FilledSlot;
use crate::runtime::state::Mutator;
use barriers::sync::Instant;
use monitors::{Host, LockState, Owner, Wake};
use std::cell::RefMut;
use std::mem::ManuallyDrop;
use std::time::Duration;

/// Releases a lock when its critical section unwinds.
struct Held<'a>(&'a mut Mutator, FilledSlot<'a>);

impl Held<'_> {
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        let result = body(self.0);
        let Held(mutator, slot) = &mut *ManuallyDrop::new(self);
        release(mutator, *slot);
        result
    }
}

impl Drop for Held<'_> {
    /// One call, so that it is inlined and the fields can stay in registers.
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn unwind(mutator: &mut Mutator, slot: FilledSlot<'_>) {
            // A second panic, for a mutator of another runtime, would abort.
            // SAFETY: a mutator that can be borrowed is running.
            if unsafe { slot.get(&mutator.lease) }.is_some() {
                release(mutator, slot);
            }
        }
        unwind(self.0, self.1);
    }
}

#[inline(always)]
fn release(mutator: &mut Mutator, slot: FilledSlot<'_>) {
    let (owner, object) = mutator.split_for(slot);
    // It fails if the critical section has done the exit already, or swapped the mutator.
    _ = owner.exit(object.word());
}

/// Monitors, by JLS 17.2. Each method that takes a root panics if it is from another runtime.
impl Mutator {
    /// Runs `body` holding the object's lock, and releases it afterwards, even on a panic.
    ///
    /// The lock is the mutator's. If `body` swaps that for another, the lock leaves with it.
    ///
    /// ```
    /// use runtime_core::{Config, Runtime, class};
    ///
    /// class! {
    ///     struct Latch { open: bool }
    /// }
    ///
    /// let runtime = Runtime::new(Config::default())?;
    /// let mut m = runtime.attach("main")?;
    /// let latch = m.new_object(&runtime.class::<Latch>()?)?.root();
    /// std::thread::scope(|scope| {
    ///     scope.spawn(|| {
    ///         runtime.attach("opener")?.synchronized(&latch, |m| {
    ///             latch.get(m).set(Latch::open, true);
    ///             m.notify_all(&latch)
    ///         })
    ///     });
    ///     m.synchronized(&latch, |m| {
    ///         while !latch.get(m).get(Latch::open) {
    ///             m.wait(&latch, None)?;
    ///         }
    ///         Ok::<_, runtime_core::Error>(())
    ///     })
    /// })?;
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    #[inline(always)]
    pub fn synchronized<T: Managed, R>(
        &mut self,
        object: &Root<T>,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let slot = object.slot.borrow();
        self.enter_slot(slot);
        Held(self, slot).run(body)
    }

    /// Takes the object's lock, or another hold of it. Locks may be released in any order.
    #[inline(always)]
    pub fn enter<T: Managed>(&mut self, object: &Root<T>) {
        self.enter_slot(object.slot.borrow());
    }

    #[inline(always)]
    fn enter_slot(&mut self, slot: FilledSlot<'_>) {
        if !self.try_enter_slot(slot) {
            self.enter_contended(slot);
        }
    }

    #[cold]
    #[inline(never)]
    fn enter_contended(&mut self, slot: FilledSlot<'_>) {
        let (owner, mut object) = self.split_for(slot);
        owner.enter_contended(&mut object);
    }

    /// Takes the lock unless another thread holds it.
    #[inline(always)]
    #[must_use]
    pub fn try_enter<T: Managed>(&mut self, object: &Root<T>) -> bool {
        self.try_enter_slot(object.slot.borrow())
    }

    #[inline(always)]
    fn try_enter_slot(&mut self, slot: FilledSlot<'_>) -> bool {
        let (owner, object) = self.split_for(slot);
        let (runtime, header) = (object.runtime, object.header());
        // SAFETY: `header` has checked the runtime.
        owner.try_enter(&header.lock, move || unsafe { runtime.bias_of(header) })
    }

    /// Takes the lock unless the deadline passes first.
    #[inline]
    #[must_use]
    pub fn enter_until<T: Managed>(&mut self, object: &Root<T>, deadline: Instant) -> bool {
        let (owner, mut object) = self.split_for(object.slot.borrow());
        owner.enter_until(&mut object, deadline)
    }

    /// Gives up one hold of the lock.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline(always)]
    pub fn exit<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split_for(object.slot.borrow());
        Ok(owner.exit(object.word())?)
    }

    /// Whether this thread holds the object's lock.
    #[inline]
    pub fn holds_lock<T: Managed>(&self, object: &Root<T>) -> bool {
        object.get(self).holds_lock()
    }

    /// Gives up every hold of the lock, waits to be notified, and takes them all back.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    pub fn wait<T: Managed>(
        &mut self,
        object: &Root<T>,
        timeout: Option<Duration>,
    ) -> Result<Wake, Error> {
        let (owner, mut object) = self.split_for(object.slot.borrow());
        Ok(owner.wait(&mut object, timeout)?)
    }

    /// Wakes the thread that has waited longest on the object.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split_for(object.slot.borrow());
        Ok(owner.notify(object.word())?)
    }

    /// Wakes every thread that waits on the object.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify_all<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split_for(object.slot.borrow());
        Ok(owner.notify_all(object.word())?)
    }

    /// A number that the object keeps for life: `System.identityHashCode`.
    #[inline]
    pub fn identity_hash<T: Managed>(&mut self, object: &Root<T>) -> u32 {
        let (owner, object) = self.split_for(object.slot.borrow());
        owner.identity_hash(object.word(), || object.class())
    }
}

/// The operations on a lock that never wait, and so need no root.
impl<'m, T: Managed> Ref<'m, T> {
    #[inline(always)]
    fn owner(self) -> RefMut<'m, Owner> {
        self.mutator.identity.owner.borrow_mut()
    }

    #[inline(always)]
    fn bias(self) -> &'m monitors::Class {
        // SAFETY: a reference is of its mutator's runtime.
        unsafe { self.mutator.runtime.bias_of(self.header()) }
    }

    /// [`Mutator::try_enter`]. Root the object and [`enter`](Mutator::enter) only if it fails.
    #[inline(always)]
    #[must_use]
    pub fn try_enter(self) -> bool {
        self.owner().try_enter(&self.header().lock, || self.bias())
    }

    /// [`Mutator::exit`].
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline(always)]
    pub fn exit(self) -> Result<(), Error> {
        Ok(self.owner().exit(&self.header().lock)?)
    }

    /// [`Mutator::holds_lock`].
    #[inline]
    pub fn holds_lock(self) -> bool {
        self.mutator
            .identity
            .owner
            .borrow()
            .holds(&self.header().lock)
    }

    /// [`Mutator::notify`].
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify(self) -> Result<(), Error> {
        Ok(self.owner().notify(&self.header().lock)?)
    }

    /// [`Mutator::notify_all`].
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify_all(self) -> Result<(), Error> {
        Ok(self.owner().notify_all(&self.header().lock)?)
    }

    /// [`Mutator::identity_hash`].
    #[inline]
    pub fn identity_hash(self) -> u32 {
        self.owner()
            .identity_hash(&self.header().lock, || self.bias())
    }

    /// The holder of the object's lock, its depth, and who waits for it and on it.
    pub fn lock_state(self) -> LockState {
        self.mutator.model().monitors.inspect(&self.header().lock)
    }
}
