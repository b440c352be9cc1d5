//! Raw references, and a way to keep them good across a collection.

use super::RawObject;
use crate::{Managed, Mutator, Ref, Runtime};
use std::ptr::NonNull;

impl<'m> Ref<'m> {
    /// The object at `object`, or `None` for null.
    ///
    /// # Safety
    /// `object` is null, or the present address of an object in `mutator`'s runtime.
    #[inline(always)]
    pub unsafe fn from_raw(object: *mut RawObject, mutator: &'m Mutator) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { Self::new(NonNull::new(object)?.cast(), mutator) })
    }
}

impl<T: Managed> Ref<'_, T> {
    /// The object's address, which holds until the thread next does anything that could collect.
    #[inline(always)]
    pub fn as_raw(self) -> *mut RawObject {
        self.object.as_ptr().cast()
    }
}

/// Roots that live in the host's own memory, such as stack frames. Dropping it withdraws them.
#[derive(Debug)]
#[must_use = "dropping it withdraws the roots"]
pub struct Scanner {
    runtime: Runtime,
    key: u64,
}

impl Runtime {
    /// Has each pause call `scan`, which passes its argument the address of each reference that
    /// it keeps. Each is up to date when that call returns. They need no write barrier.
    ///
    /// # Safety
    /// Each slot is aligned and writable, and holds null or an object of this runtime. `scan` runs on
    /// any thread while the mutators are stopped. It does not panic, call the runtime, or wait for a
    /// lock that a stopped mutator may hold.
    pub unsafe fn add_scanner(
        &self,
        scan: impl FnMut(&mut dyn FnMut(*mut *mut RawObject)) + Send + 'static,
    ) -> Scanner {
        let mut scanners = self.model().scanners.0.lock();
        let key = scanners.last_key_value().map_or(0, |(last, _)| last + 1);
        scanners.insert(key, Box::new(scan));
        let runtime = self.clone();
        Scanner { runtime, key }
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        let scan = self.runtime.model().scanners.0.lock().remove(&self.key);
        // Its captures may do anything when dropped, so the lock is released first.
        drop(scan);
    }
}
