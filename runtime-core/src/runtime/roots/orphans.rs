//! Chunks whose roots have outlived their runtime.
//!
//! Dropping a root tells nobody, so such chunks wait on one list for the whole process, and the
//! ends of later runtimes free them. The list takes no lock, which a `fork` could leave held.

use super::chunk::{Chunk, ChunkPtr, Link};
use barriers::sync::{AtomicPtr, AtomicUsize, Ordering};
use std::ptr::{self, NonNull};

struct Orphans {
    first: AtomicPtr<Chunk>,
    /// How many runtimes end before the next sweep: as many as the last one kept chunks, so that
    /// each end costs constant time on average.
    countdown: AtomicUsize,
}

#[cfg(not(loom))]
static ORPHANS: Orphans = Orphans::new();
#[cfg(loom)]
loom::lazy_static!(static ref ORPHANS: Orphans = Orphans::new(););

/// Frees each chunk on the list from `first`, now or once it is empty.
///
/// # Safety
/// The caller gives the chunks up, and none is leased.
pub(super) unsafe fn adopt(first: Link) {
    // ORDERING: Relaxed has no partner; the countdown only paces the sweeps.
    let waits = |count: usize| count.checked_sub(1);
    if ORPHANS
        .countdown
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, waits)
        .is_err()
    {
        // ORDERING: Acquire pairs with the Release in `push`.
        let all = ORPHANS.first.swap(ptr::null_mut(), Ordering::Acquire);
        // SAFETY: the swap made the whole list this thread's.
        let kept = unsafe { ORPHANS.sweep(NonNull::new(all).map(ChunkPtr)) };
        ORPHANS.countdown.store(kept, Ordering::Relaxed);
    }
    // SAFETY: the caller's promise.
    unsafe { ORPHANS.sweep(first) };
}

impl Orphans {
    barriers::const_unless_loom! {
        fn new() -> Self {
            Self { first: AtomicPtr::new(ptr::null_mut()), countdown: AtomicUsize::new(0) }
        }
    }

    /// Frees the empty chunks, and lists and counts the rest.
    ///
    /// # Safety
    /// As for [`adopt`].
    unsafe fn sweep(&self, mut link: Link) -> usize {
        let mut kept = 0;
        while let Some(chunk) = link {
            link = chunk.next.get();
            if chunk.is_available(0) {
                // SAFETY: it is empty, and was only on this list.
                unsafe { chunk.free() };
            } else {
                self.push(chunk);
                kept += 1;
            }
        }
        kept
    }

    fn push(&self, chunk: ChunkPtr) {
        // ORDERING: Release pairs with the Acquire in `adopt`.
        _ = self
            .first
            .fetch_update(Ordering::Release, Ordering::Relaxed, |first| {
                chunk.next.set(NonNull::new(first).map(ChunkPtr));
                Some(chunk.0.as_ptr())
            });
    }
}

#[cfg(loom)]
pub(super) fn is_empty() -> bool {
    ORPHANS.first.load(Ordering::Relaxed).is_null()
}
