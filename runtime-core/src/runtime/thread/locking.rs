//! Every object's monitor.

use crate::runtime::class::Managed;
use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::layout::Header;
use crate::runtime::object::Root;
use crate::runtime::roots::{FilledSlot, Lease};
use crate::runtime::state::Model;
use crate::runtime::state::Mutator;
use crate::runtime::state::Runtime;
use monitors::{Handle, Host, LockWord, Owner, Snapshot, Wake};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

/// A rooted object, for monitor operations that may let the collector run.
struct Rooted<'a> {
    slot: FilledSlot<'a>,
    lease: &'a Lease,
    runtime: &'a Runtime,
    heap: &'a mut alloc_point::Mutator<Model>,
}

impl Rooted<'_> {
    #[inline(always)]
    #[track_caller]
    fn header(&self) -> &Header {
        // SAFETY: the mutator runs, and the object stays in place, until `blocked` ends this borrow.
        unsafe {
            let Some(object) = self.slot.get(self.lease) else {
                wrong_runtime()
            };
            object.as_ref()
        }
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
        self.heap.blocked(wait)
    }
}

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
    let (owner, object) = mutator.split(slot);
    // It fails if the critical section has done the exit already, or swapped the mutator.
    _ = owner.exit(object.word());
}

impl Runtime {
    /// # Safety
    /// The object is from this runtime.
    #[inline(always)]
    unsafe fn bias_of(&self, object: &Header) -> &monitors::Class {
        // SAFETY: so its class is in this table.
        unsafe { &self.model().classes.get(object.class).bias }
    }

    /// Who holds, is blocked on and waits for which object, with any deadlocks. It stops nobody.
    ///
    /// ```
    /// # let runtime = runtime_core::Runtime::new(Default::default())?;
    /// let _m = runtime.attach("main")?;
    /// assert_eq!(runtime.thread_dump().to_string(), "\"main\" RUNNABLE\n");
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    pub fn thread_dump(&self) -> Snapshot {
        self.model().monitors.snapshot()
    }
}

/// Monitors, by JLS 17.2. Each method that takes a root panics if it is from another runtime.
impl Mutator {
    #[inline(always)]
    fn split<'a>(&'a mut self, slot: FilledSlot<'a>) -> (&'a mut Owner, Rooted<'a>) {
        let object = Rooted {
            slot,
            lease: &self.lease,
            runtime: &self.runtime,
            heap: &mut self.heap,
        };
        (&mut self.owner, object)
    }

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
        let (owner, mut object) = self.split(slot);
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
        let (owner, object) = self.split(slot);
        let (runtime, header) = (object.runtime, object.header());
        // SAFETY: `header` has checked the runtime.
        owner.try_enter(&header.lock, move || unsafe { runtime.bias_of(header) })
    }

    /// Takes the lock unless the deadline passes first.
    #[inline]
    #[must_use]
    pub fn enter_until<T: Managed>(&mut self, object: &Root<T>, deadline: Instant) -> bool {
        let (owner, mut object) = self.split(object.slot.borrow());
        owner.enter_until(&mut object, deadline)
    }

    /// Gives up one hold of the lock.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline(always)]
    pub fn exit<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split(object.slot.borrow());
        Ok(owner.exit(object.word())?)
    }

    /// Whether this thread holds the object's lock.
    #[inline]
    pub fn holds_lock<T: Managed>(&self, object: &Root<T>) -> bool {
        self.owner.holds(&object.get(self).header().lock)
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
        let (owner, mut object) = self.split(object.slot.borrow());
        Ok(owner.wait(&mut object, timeout)?)
    }

    /// Wakes the thread that has waited longest on the object.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split(object.slot.borrow());
        Ok(owner.notify(object.word())?)
    }

    /// Wakes every thread that waits on the object.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    #[inline]
    pub fn notify_all<T: Managed>(&mut self, object: &Root<T>) -> Result<(), Error> {
        let (owner, object) = self.split(object.slot.borrow());
        Ok(owner.notify_all(object.word())?)
    }

    /// A number that the object keeps for life: `System.identityHashCode`.
    #[inline]
    pub fn identity_hash<T: Managed>(&mut self, object: &Root<T>) -> u32 {
        let (owner, object) = self.split(object.slot.borrow());
        owner.identity_hash(object.word(), || object.class())
    }

    /// The handle by which other threads interrupt this one's waits.
    pub fn handle(&self) -> &Handle {
        self.owner.handle()
    }

    /// Clears a pending interrupt, and says whether there was one.
    pub fn take_interrupt(&mut self) -> bool {
        self.owner.take_interrupt()
    }
}
