//! How a mutator makes and reads roots.

use super::chunk::{Chunk, Link, RootSlot, SLOTS, Slot, TableId};
use super::table::RootTable;
use crate::runtime::layout::Header;
use barriers::sync::{AtomicPtr, Ordering};
use std::cell::Cell;
use std::ptr::NonNull;

/// One mutator's right to fill the slots of one chunk, which is not freed meanwhile.
pub(crate) struct Lease {
    /// None until the first root, so that a thread that makes none costs nothing.
    chunk: Cell<Link>,
    /// Filled slots met on this round of the chunk.
    skipped: Cell<usize>,
    table: NonNull<RootTable>,
    /// The table's, one load nearer.
    id: TableId,
}

// SAFETY: the lease is exclusive, and the table is `Sync`.
unsafe impl Send for Lease {}

impl Lease {
    /// The memory that `fill` may ask the system for.
    pub(crate) const CHUNK_SIZE: usize = size_of::<Chunk>();

    /// # Safety
    /// `table` stays in place for as long as the lease lives, and is never traced during `fill`.
    pub(crate) unsafe fn new(table: &RootTable) -> Self {
        Self {
            chunk: Cell::new(None),
            skipped: Cell::new(0),
            table: table.into(),
            id: table.id,
        }
    }

    fn table(&self) -> &RootTable {
        // SAFETY: promised to `new`.
        unsafe { self.table.as_ref() }
    }

    /// Roots `object`, unless every slot is full and the system refuses memory for more.
    #[inline(always)]
    pub(crate) fn fill<T>(&self, object: NonNull<T>) -> Option<RootSlot> {
        let filled = self
            .chunk
            .get()
            .and_then(|chunk| fill_next(&chunk, object.cast()));
        filled.or_else(|| self.search_and_fill(object.cast()))
    }

    /// Goes round the chunk, and takes another if this one is more than half full.
    #[cold]
    #[inline(never)]
    fn search_and_fill(&self, object: NonNull<u8>) -> Option<RootSlot> {
        loop {
            let chunk = match self.chunk.get() {
                Some(chunk) if chunk.next_slot.get() != chunk.slot(SLOTS) => {
                    if let Some(root) = fill_next(&chunk, object) {
                        return Some(root);
                    }
                    self.skipped.set(self.skipped.get() + 1);
                    // SAFETY: it is not the last slot.
                    chunk.next_slot.set(unsafe { chunk.next_slot.get().add(1) });
                    continue;
                }
                Some(chunk) if self.skipped.take() <= SLOTS / 2 => {
                    self.table().mark_written(chunk);
                    chunk
                }
                crowded => {
                    self.chunk.set(self.table().lease(crowded));
                    self.chunk.get()?
                }
            };
            chunk.next_slot.set(chunk.slot(0));
        }
    }

    /// Lets the next thread have the chunk. The next root leases one again.
    pub(crate) fn release(&self) {
        if let Some(chunk) = self.chunk.take() {
            self.skipped.set(0);
            self.table().release(chunk);
        }
    }
}

/// Fills the next slot of the caller's leased chunk, if it is empty.
#[inline(always)]
fn fill_next(chunk: &Chunk, object: NonNull<u8>) -> Option<RootSlot> {
    let slot = chunk.next_slot.get();
    // SAFETY: it points into the chunk. An empty slot is not the last, so the one after it exists.
    unsafe {
        if slot.as_ref().contents().is_some() {
            return None;
        }
        // ORDERING: Relaxed has no partner. Sending the root, or a stop, publishes the slot.
        slot.as_ref()
            .object
            .store(object.as_ptr(), Ordering::Relaxed);
        chunk.next_slot.set(slot.add(1));
    }
    Some(RootSlot(slot))
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}

impl RootSlot {
    #[inline(always)]
    pub(crate) fn borrow(&self) -> FilledSlot<'_> {
        let Slot { object, table, .. } = self.slot();
        FilledSlot {
            object,
            table: *table,
        }
    }
}

/// A borrowed [`RootSlot`] that fits in registers.
#[derive(Clone, Copy)]
pub(crate) struct FilledSlot<'a> {
    object: &'a AtomicPtr<u8>,
    table: TableId,
}

impl FilledSlot<'_> {
    /// The object's address, if the slot is of the same table as `lease`. It holds until the next stop.
    ///
    /// # Safety
    /// The lease's mutator is running.
    #[inline(always)]
    pub(crate) unsafe fn get(self, lease: &Lease) -> Option<NonNull<Header>> {
        // SAFETY: a filled slot is not null. Only its last root's drop and a collection of its runtime
        // write it, and neither can run now. So the read is plain, and the compiler may merge two.
        (self.table == lease.id).then(|| unsafe {
            #[cfg(not(loom))]
            let object = self.object.as_ptr().read();
            #[cfg(loom)]
            let object = self.object.unsync_load();
            NonNull::new_unchecked(object.cast())
        })
    }
}
