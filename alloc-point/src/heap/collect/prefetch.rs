//! Overlaps the cache misses of a trace through scattered objects.

use core::ptr::NonNull;

/// Starts loading the cache line at any address.
#[inline(always)]
pub(super) fn prefetch(line: *const u8) {
    cfg_if::cfg_if! {
        if #[cfg(all(target_arch = "x86_64", not(miri)))] {
            use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch cannot fault.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) };
        } else if #[cfg(all(target_arch = "aarch64", not(miri)))] {
            // SAFETY: a prefetch cannot fault.
            unsafe {
                core::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly));
            }
        } else {
            let _ = line;
        }
    }
}

const DEPTH: usize = 16;

/// Objects whose prefetches are in flight, oldest first.
#[derive(Default)]
pub(super) struct Waiting {
    ring: [Option<NonNull<u8>>; DEPTH],
    added: usize,
    removed: usize,
}

impl Waiting {
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.added - self.removed == DEPTH
    }

    #[inline(always)]
    pub(super) fn push(&mut self, object: NonNull<u8>) {
        self.ring[self.added % DEPTH] = Some(object);
        self.added += 1;
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<NonNull<u8>> {
        let oldest = self.ring[self.removed % DEPTH].take()?;
        self.removed += 1;
        Some(oldest)
    }
}
