//! A range of a chunk's bytes, and what the side tables say of it.

use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use barriers::sync::thread;

use super::chunk::{Chunk, State};
use crate::Format;

/// A range of a chunk's bytes, by their offsets.
pub(in crate::heap) struct Span<F> {
    pub(in crate::heap) chunk: Chunk<F>,
    pub(in crate::heap) start: usize,
    pub(in crate::heap) end: usize,
}

impl<F> Clone for Span<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Span<F> {}

impl<F: Format> Span<F> {
    /// # Safety
    ///
    /// As for [`Chunk::around`], and the bytes lie in that chunk.
    #[inline(always)]
    pub(in crate::heap) unsafe fn new(at: NonNull<u8>, size: usize) -> Self {
        // SAFETY: the same contract.
        let (chunk, start) = unsafe { Chunk::around(at) };
        Self {
            chunk,
            start,
            end: start + size,
        }
    }

    #[inline(always)]
    pub(in crate::heap) fn first(self) -> NonNull<u8> {
        self.chunk.at(self.start)
    }

    #[inline(always)]
    pub(in crate::heap) fn size(self) -> usize {
        self.end - self.start
    }

    /// Its first `size` bytes, and the rest.
    #[inline(always)]
    pub(in crate::heap) fn split(self, size: usize) -> (Self, Self) {
        let middle = self.start + size;
        (
            Self {
                end: middle,
                ..self
            },
            Self {
                start: middle,
                ..self
            },
        )
    }

    /// Its bits in `occupied` and `marks`.
    #[inline(always)]
    pub(in crate::heap) fn granules(self) -> Range<usize> {
        self.start / F::ALIGN..self.end.min(Chunk::<F>::USABLE.end * Chunk::<F>::PAGE) / F::ALIGN
    }

    /// The pages that it touches, as far as the tables describe them.
    #[inline(always)]
    pub(in crate::heap) fn pages(self) -> Range<usize> {
        let page = Chunk::<F>::PAGE;
        let end = if self.size() == 0 {
            0
        } else {
            self.end.div_ceil(page)
        };
        self.start / page..end.min(Chunk::<F>::USABLE.end)
    }

    /// The state of its first page.
    #[inline(always)]
    pub(in crate::heap) fn state(self) -> State {
        self.chunk
            .state((self.start / Chunk::<F>::PAGE).min(Chunk::<F>::USABLE.end - 1))
    }

    /// Records that it is taken. While the chunk's marks are in use, a new old object counts as
    /// reached (heap.black).
    #[inline(always)]
    pub(in crate::heap) fn occupy_as_old(self) {
        self.chunk.occupied().set(self.granules());
        if self.chunk.is_unswept() {
            self.chunk.marks().set(self.granules());
        }
    }

    /// Locks its first page until the guard is dropped (heap.move).
    #[inline(always)]
    pub(in crate::heap) fn lock_page(&self) -> impl Sized {
        struct Guard<'a>(&'a AtomicBool);

        impl Drop for Guard<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                // ORDERING: Release pairs with the Acquire below.
                self.0.store(false, Release);
            }
        }

        let lock = &self.chunk.page(self.start / Chunk::<F>::PAGE).is_locked;
        // ORDERING: Acquire pairs with the Release above, and shows a copy that was made meanwhile.
        while lock.swap(true, Acquire) {
            thread::yield_now();
        }
        Guard(lock)
    }

    /// Records how full its pages are now.
    pub(in crate::heap) fn note_occupancy(self) {
        for page in self.pages() {
            let granules = self
                .chunk
                .occupied()
                .count(self.chunk.span(page..page + 1).granules());
            self.chunk
                .page(page)
                .occupancy
                .set((granules * F::ALIGN) as u16);
        }
    }

    /// The bytes that it held then.
    pub(in crate::heap) fn occupancy(self) -> usize {
        self.pages()
            .map(|page| usize::from(self.chunk.page(page).occupancy.get()))
            .sum()
    }

    /// Keeps its pages from being freed or allocated, or undoes that (heap.held).
    pub(in crate::heap) fn set_held(self, held: bool) {
        for page in self.pages() {
            let holders = &self.chunk.page(page).holders;
            holders.set(if held {
                holders.get() + 1
            } else {
                holders.get() - 1
            });
        }
    }

    pub(in crate::heap) fn is_held(self) -> bool {
        self.pages()
            .any(|page| self.chunk.page(page).holders.get() > 0)
    }
}
