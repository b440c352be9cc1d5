//! The Rust values that objects own.

use super::Address;
use super::list::{Budget, List};
use crate::runtime::error::Error;
use crate::runtime::layout::Header;
use alloc_point::Scope;
use barriers::Microlock;
use barriers::sync::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

// ORDERING: Relaxed has no partner in this file. The locks publish the payloads.

/// A value, outside the heap, where it never moves.
pub(crate) struct Payload<T: ?Sized = dyn Send + Sync> {
    /// The next on the stack of the dead, which so needs no allocation.
    next: Option<Owned>,
    /// The bytes that the value is said to own.
    declared: AtomicUsize,
    pub(crate) value: T,
}

impl<T> Payload<T> {
    /// Replaces the declared size, and gives the former one.
    pub(crate) fn declare(&self, bytes: usize) -> usize {
        self.declared.swap(bytes, Relaxed)
    }
}

/// Owns a payload that an object points to, which a `Box` must not.
pub(crate) struct Owned(NonNull<Payload>);

// SAFETY: it is a box of something `Send` and `Sync`.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    pub(crate) fn new<T: Send + Sync + 'static>(value: T) -> (Self, NonNull<Payload<T>>) {
        let payload = NonNull::from(Box::leak(Box::new(Payload {
            next: None,
            declared: AtomicUsize::new(0),
            value,
        })));
        (Self(payload), payload)
    }

    /// What it counts towards the next collection.
    pub(crate) fn cost(&self) -> usize {
        // SAFETY: it is alive, and only shared or exclusively ours.
        let payload = unsafe { self.0.as_ref() };
        (size_of_val(payload) + size_of::<Entry>()).saturating_add(payload.declared.load(Relaxed))
    }

    /// # Safety
    /// Its object is dead, so nothing borrows the payload.
    unsafe fn next(&mut self) -> &mut Option<Owned> {
        // SAFETY: the caller's promise.
        unsafe { &mut self.0.as_mut().next }
    }
}

/// Runs the value's destructor. The panic hook has reported any panic, which goes no further.
impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and is dropped only if no live object points to it.
        let payload = unsafe { Box::from_raw(self.0.as_ptr()) };
        let mut outcome = catch_unwind(AssertUnwindSafe(|| drop(payload)));
        // What was thrown has a destructor too. One that goes on throwing is leaked in the end.
        for _ in 0..3 {
            outcome = outcome.or_else(|thrown| catch_unwind(AssertUnwindSafe(|| drop(thrown))));
        }
        mem::forget(outcome);
    }
}

struct Entry {
    object: Address,
    payload: Owned,
}

#[derive(Default)]
pub(crate) struct Payloads {
    /// Only running mutators take this lock, and the next.
    live: Microlock<List<Entry>>,
    dead: Microlock<Option<Owned>>,
    /// Whether `dead` may hold any, so that a poll need not take the lock.
    any_dead: AtomicBool,
}

impl Payloads {
    /// Gives `payload` to an object, if one could be allocated. On failure it joins the dead, since
    /// its destructor may wait, and so must not run here.
    pub(crate) fn add(
        &self,
        object: Result<NonNull<Header>, Error>,
        payload: Owned,
    ) -> Result<NonNull<Header>, Error> {
        let mut live = self.live.lock();
        let object = object.and_then(|object| Ok(live.items.reserve().map(|()| object)?));
        match object {
            Ok(object) => live.items.push(Entry {
                object: object.into(),
                payload,
            }),
            // SAFETY: no object points to it yet.
            Err(_) => unsafe { self.push_dead(&mut self.dead.lock(), payload) },
        }
        object
    }

    /// # Safety
    /// No live object points to the payload.
    unsafe fn push_dead(&self, dead: &mut Option<Owned>, mut payload: Owned) {
        // SAFETY: the caller's promise.
        *unsafe { payload.next() } = dead.take();
        *dead = Some(payload);
        self.any_dead.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn any_dead(&self) -> bool {
        self.any_dead.load(Relaxed)
    }

    /// Takes one payload whose object has died. The rest stay for other threads, in case this
    /// destructor blocks.
    #[inline]
    pub(crate) fn pop_dead(&self) -> Option<Owned> {
        if !self.any_dead() {
            return None;
        }
        let mut dead = self.dead.lock();
        let mut first = dead.take()?;
        // SAFETY: it is on the stack of the dead.
        *dead = unsafe { first.next() }.take();
        self.any_dead.store(dead.is_some(), Relaxed);
        Some(first)
    }

    pub(super) fn rewind(&self, scope: Scope) {
        self.live.lock().rewind(scope);
    }

    /// Updates the next piece, and sets aside the payloads of dead objects.
    ///
    /// # Safety
    /// An object for which `survivor` gives `None` is dead.
    pub(super) unsafe fn sweep(
        &self,
        budget: &mut Budget,
        survivor: impl Fn(Address) -> Option<Address>,
    ) {
        let (mut live, mut dead) = (self.live.lock(), self.dead.lock());
        let keep = |it: &mut Entry| survivor(it.object).map(|new| it.object = new).is_some();
        // SAFETY: the caller's promise.
        live.retain(budget, keep, |it| unsafe {
            self.push_dead(&mut dead, it.payload)
        });
        live.promote(budget.scope());
    }
}

impl Drop for Payloads {
    /// One at a time, since dropping the stack whole would recurse.
    fn drop(&mut self) {
        while self.pop_dead().is_some() {}
    }
}
