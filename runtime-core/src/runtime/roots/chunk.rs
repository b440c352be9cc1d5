//! The slots behind roots.
//!
//! Slots come in chunks. A mutator leases one chunk and is the only thread to fill its slots. Any
//! thread empties a slot, at any time, with one store. So making and dropping a root takes no lock
//! and no locked instruction.

use barriers::sync::{AtomicPtr, AtomicUsize, Ordering};
use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ops::Deref;
use std::ptr::{self, NonNull};

pub(super) const SLOTS: usize = if cfg!(loom) { 2 } else { 127 };
const BITS: usize = u64::BITS as usize;

/// Names a table. Unlike its address, no later table has the same.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct TableId(pub(super) u64);

pub(super) struct Slot {
    pub(super) object: AtomicPtr<u8>,
    /// How many roots share the slot, less one.
    clones: AtomicUsize,
    pub(super) table: TableId,
}

impl Slot {
    #[inline(always)]
    pub(super) fn contents(&self) -> Option<NonNull<u8>> {
        // ORDERING: Acquire pairs with the Release in `RootSlot::drop`: the last use of an empty
        // slot is over, so it can be refilled or freed.
        NonNull::new(self.object.load(Ordering::Acquire))
    }

    /// Replaces the root by `trace` of it, and says whether there was one.
    #[inline(always)]
    fn trace(&self, trace: &mut impl FnMut(NonNull<u8>) -> NonNull<u8>) -> bool {
        let Some(old) = self.contents() else {
            return false;
        };
        let (old, new) = (old.as_ptr(), trace(old).as_ptr());
        if new != old {
            // A blocked or unattached thread may drop the root meanwhile; then it stays empty.
            // ORDERING: Relaxed has no partner; the end of the stop publishes the slot.
            _ = self
                .object
                .compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed);
        }
        true
    }
}

pub(super) type Link = Option<ChunkPtr>;

/// The cells belong to the holder of the table's lock, except where they say otherwise.
#[repr(C)]
pub(super) struct Chunk {
    /// The slot that the leaseholder tries next. It belongs to the leaseholder, and to the collector
    /// in a pause. It is the last slot while the chunk is not written, so that the first fill after
    /// a pause takes the slow path.
    pub(super) next_slot: Cell<NonNull<Slot>>,
    /// Whether a slot may have been filled since the last pause. The leaseholder may read it.
    pub(super) is_written: Cell<bool>,
    pub(super) is_leased: Cell<bool>,
    /// A bit for each slot that was not empty when it was last traced, so that a sparse chunk is
    /// quick to trace.
    maybe_filled: [Cell<u64>; SLOTS.div_ceil(BITS)],
    pub(super) previous: Cell<Link>,
    pub(super) next: Cell<Link>,
    pub(super) next_written: Cell<Link>,
    /// The extra last slot is never empty, which spares the fast path a bounds check.
    slots: [Slot; SLOTS + 1],
}

/// Points to a chunk, which is freed only when no list, lease or root leads to it.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct ChunkPtr(pub(super) NonNull<Chunk>);

// SAFETY: slots are atomic, and each cell is used by one thread at a time, as `Chunk` says.
unsafe impl Send for ChunkPtr {}

impl Deref for ChunkPtr {
    type Target = Chunk;

    #[inline(always)]
    fn deref(&self) -> &Chunk {
        // SAFETY: the promise of `free`.
        unsafe { self.0.as_ref() }
    }
}

impl ChunkPtr {
    /// An empty chunk, unless the system refuses the memory.
    pub(super) fn new(table: TableId) -> Option<Self> {
        // SAFETY: a chunk has a size.
        let memory = NonNull::new(unsafe { alloc::alloc(Layout::new::<Chunk>()) })?.cast();
        let slot = |index| Slot {
            object: AtomicPtr::new(if index < SLOTS {
                ptr::null_mut()
            } else {
                ptr::dangling_mut()
            }),
            clones: AtomicUsize::new(0),
            table,
        };
        let chunk = Chunk {
            next_slot: Cell::new(Self(memory).slot(SLOTS)),
            is_written: Cell::new(false),
            is_leased: Cell::new(false),
            maybe_filled: Default::default(),
            previous: Cell::new(None),
            next: Cell::new(None),
            next_written: Cell::new(None),
            slots: std::array::from_fn(slot),
        };
        // SAFETY: it was allocated for this.
        unsafe { memory.write(chunk) };
        Some(Self(memory))
    }

    /// # Safety
    /// It was seen to be empty and not leased, and no copy of this pointer is used again.
    pub(super) unsafe fn free(self) {
        // SAFETY: it was allocated as a box is, and the caller promises that it is unused.
        let _chunk = unsafe { Box::from_raw(self.0.as_ptr()) };
        #[cfg(loom)]
        for slot in &mut { _chunk }.slots {
            // Shows loom that freeing is an exclusive access.
            slot.object.with_mut(|_| ());
            slot.clones.with_mut(|_| ());
        }
    }

    /// `index` is at most `SLOTS`. The pointer may step to the other slots.
    #[inline(always)]
    pub(super) fn slot(self, index: usize) -> NonNull<Slot> {
        let offset = std::mem::offset_of!(Chunk, slots) + index * size_of::<Slot>();
        // SAFETY: it lies within the chunk.
        unsafe { self.0.byte_add(offset).cast() }
    }

    /// Records that a pause has seen the chunk.
    pub(super) fn clear_written(self) {
        self.is_written.set(false);
        self.maybe_filled.iter().for_each(|bits| bits.set(u64::MAX));
        self.next_slot.set(self.slot(SLOTS));
    }
}

impl Chunk {
    /// Whether it can be leased, and has at most `most` roots.
    pub(super) fn is_available(&self, most: usize) -> bool {
        let mut filled = self.slots[..SLOTS].iter().filter_map(Slot::contents);
        !self.is_leased.get() && filled.nth(most).is_none()
    }

    /// Replaces each root by `trace` of it, and counts them. No mutator may be running.
    pub(super) fn trace(&self, trace: &mut impl FnMut(NonNull<u8>) -> NonNull<u8>) -> usize {
        let mut filled = 0;
        for (maybe_filled, slots) in self
            .maybe_filled
            .iter()
            .zip(self.slots[..SLOTS].chunks(BITS))
        {
            let all = u64::MAX >> (BITS - slots.len());
            let mut left = if self.is_written.get() {
                all
            } else {
                all & maybe_filled.get()
            };
            let mut found = left;
            while left != 0 {
                let index = left.trailing_zeros();
                left &= left - 1;
                if !slots[index as usize].trace(trace) {
                    found ^= 1 << index;
                }
            }
            maybe_filled.set(found);
            filled += found.count_ones() as usize;
        }
        filled
    }
}

/// A share in a filled slot. The last one to be dropped empties the slot.
pub(crate) struct RootSlot(pub(super) NonNull<Slot>);

// SAFETY: the slot is atomic, and its chunk lives while it is filled.
unsafe impl Send for RootSlot {}
// SAFETY: as above.
unsafe impl Sync for RootSlot {}

impl RootSlot {
    #[inline(always)]
    pub(super) fn slot(&self) -> &Slot {
        // SAFETY: a chunk lives while one of its slots is filled.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for RootSlot {
    #[inline]
    fn clone(&self) -> Self {
        // ORDERING: Relaxed has no partner; whatever passes the clone on publishes the count.
        if self.slot().clones.fetch_add(1, Ordering::Relaxed) > isize::MAX.cast_unsigned() {
            // Only leaked clones can come to so many, and the count must never wrap.
            std::process::abort();
        }
        Self(self.0)
    }
}

impl Drop for RootSlot {
    #[inline(always)]
    fn drop(&mut self) {
        /// Gives up a share, and says whether the others went meanwhile.
        #[cold]
        fn is_last(clones: &AtomicUsize) -> bool {
            // ORDERING: Release pairs with the Acquire of the last share's drop, here or below.
            let is_last = clones.fetch_sub(1, Ordering::AcqRel) == 0;
            if is_last {
                // ORDERING: Relaxed has no partner; emptying the slot publishes it.
                clones.store(0, Ordering::Relaxed);
            }
            is_last
        }

        let Slot { object, clones, .. } = self.slot();
        // ORDERING: Acquire pairs with the Release in `is_last`, and the Release below with the
        // Acquire in `Slot::contents`.
        if clones.load(Ordering::Acquire) == 0 || is_last(clones) {
            #[cfg(not(loom))]
            object.store(ptr::null_mut(), Ordering::Release);
            // Loom lets a compare-and-swap outlast a later store, which the memory model does not.
            #[cfg(loom)]
            object.swap(ptr::null_mut(), Ordering::Release);
        }
    }
}
