//! The slots behind [`Root`](crate::Root).
//!
//! Slots come in chunks. A mutator leases one chunk and is the only thread to fill its
//! slots, going round it like a clock hand. Any thread empties a slot, at any time, with one store.
//! So making and dropping a root takes no lock and no locked instruction.

use crate::runtime::layout::Header;
use barriers::sync::{AtomicBool, AtomicPtr, AtomicU64, Mutex, Ordering};
use std::cell::Cell;
use std::ptr::{self, NonNull};

const SLOTS: usize = 511;

/// Names a table. Unlike its address, no later table has the same.
#[derive(Clone, Copy, Eq, PartialEq)]
struct TableId(u64);

impl Default for TableId {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        // ORDERING: Relaxed has no partner; the numbers only have to differ.
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

struct Slot {
    object: AtomicPtr<Header>,
    table: TableId,
}

impl Slot {
    #[inline(always)]
    fn contents(&self) -> Option<NonNull<Header>> {
        // ORDERING: Acquire pairs with the Release in `RootSlot::drop`: the last use of an empty
        // slot is over, so it can be refilled or freed.
        NonNull::new(self.object.load(Ordering::Acquire))
    }
}

#[repr(C)]
struct Chunk {
    /// The extra last slot is never empty, which spares the fast path a bounds check.
    slots: [Slot; SLOTS + 1],
    leased: AtomicBool,
}

impl Chunk {
    fn filled(&self) -> impl Iterator<Item = (&Slot, NonNull<Header>)> {
        self.slots[..SLOTS]
            .iter()
            .filter_map(|slot| Some((slot, slot.contents()?)))
    }

    fn is_leased(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `Lease::release`.
        self.leased.load(Ordering::Acquire)
    }

    fn is_garbage(&self) -> bool {
        !self.is_leased() && self.filled().next().is_none()
    }
}

/// Owns a chunk that others point into, which a `Box` must not.
struct OwnedChunk(NonNull<Chunk>);

// SAFETY: a chunk holds only atomics and constants.
unsafe impl Send for OwnedChunk {}

impl OwnedChunk {
    fn new(table: TableId) -> Self {
        let slot = |index| Slot {
            object: AtomicPtr::new(if index < SLOTS {
                ptr::null_mut()
            } else {
                ptr::dangling_mut()
            }),
            table,
        };
        let chunk = Box::new(Chunk {
            slots: std::array::from_fn(slot),
            leased: AtomicBool::new(false),
        });
        Self(NonNull::from(Box::leak(chunk)))
    }

    fn get(&self) -> &Chunk {
        // SAFETY: only `drop` frees it.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for OwnedChunk {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and is dropped only once `is_garbage` has said that no root
        // and no lease points into it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// Chunks with roots that have outlived their runtime. Each runtime's end frees the empty ones.
static ORPHANS: Mutex<Vec<OwnedChunk>> = Mutex::new(Vec::new());

/// All the roots of one runtime. It must not move once it has given a lease.
#[derive(Default)]
pub(crate) struct RootTable {
    id: TableId,
    chunks: Mutex<Chunks>,
}

#[derive(Default)]
struct Chunks {
    all: Vec<OwnedChunk>,
    /// Where the search for a chunk with room goes on.
    hand: usize,
}

impl RootTable {
    /// Leases a chunk that is at most half full. A few probes keep both the time per root and the
    /// memory per live root constant.
    fn lease(&self) -> NonNull<Chunk> {
        const PROBES: usize = 4;

        let Chunks { all, hand } = &mut *self.chunks.lock();
        let roomy = (0..all.len().min(PROBES)).find_map(|_| {
            *hand = (*hand + 1) % all.len();
            let chunk = all[*hand].get();
            (!chunk.is_leased() && chunk.filled().count() <= SLOTS / 2).then_some(*hand)
        });
        let index = roomy.unwrap_or_else(|| {
            all.push(OwnedChunk::new(self.id));
            all.len() - 1
        });
        // ORDERING: Relaxed has no partner; readers hold the lock.
        all[index].get().leased.store(true, Ordering::Relaxed);
        all[index].0
    }

    /// Replaces each root by `trace` of it, and frees empty chunks. No mutator may be running.
    pub(crate) fn trace(&self, mut trace: impl FnMut(NonNull<Header>) -> NonNull<Header>) {
        let mut chunks = self.chunks.lock();
        chunks.all.retain(|chunk| !chunk.get().is_garbage());
        for (slot, old) in chunks.all.iter().flat_map(|chunk| chunk.get().filled()) {
            // A blocked or unattached thread may drop the root meanwhile; then it stays empty.
            // ORDERING: Relaxed has no partner; the end of the stop publishes the slot.
            let (old, new) = (old.as_ptr(), trace(old).as_ptr());
            _ = slot
                .object
                .compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed);
        }
    }
}

impl Drop for RootTable {
    fn drop(&mut self) {
        let mut orphans = ORPHANS.lock();
        orphans.append(&mut self.chunks.get_mut().all);
        orphans.retain(|chunk| !chunk.get().is_garbage());
    }
}

/// One mutator's right to fill the slots of one chunk, which is not freed meanwhile.
pub(crate) struct Lease {
    next: Cell<NonNull<Slot>>,
    chunk: Cell<NonNull<Chunk>>,
    /// Filled slots met on this round of the chunk.
    skipped: Cell<usize>,
    table: NonNull<RootTable>,
    /// The table's, one load nearer.
    id: TableId,
}

// SAFETY: the lease is exclusive, and the chunk and the table are `Sync`.
unsafe impl Send for Lease {}

impl Lease {
    /// # Safety
    /// `table` stays in place for as long as the lease lives.
    pub(crate) unsafe fn new(table: &RootTable) -> Self {
        let chunk = table.lease();
        Self {
            next: Cell::new(chunk.cast()),
            chunk: Cell::new(chunk),
            skipped: Cell::new(0),
            table: table.into(),
            id: table.id,
        }
    }

    /// Roots `object`. No collection may be running.
    #[inline(always)]
    pub(crate) fn fill(&self, object: NonNull<Header>) -> RootSlot {
        let slot = self.next.get();
        // SAFETY: `next` points into the leased chunk.
        unsafe {
            match slot.as_ref().contents() {
                None => self.fill_empty(slot, object),
                Some(_) => self.search_and_fill(object),
            }
        }
    }

    /// # Safety
    /// `slot` is an empty slot of the leased chunk.
    #[inline(always)]
    unsafe fn fill_empty(&self, slot: NonNull<Slot>, object: NonNull<Header>) -> RootSlot {
        // SAFETY: an empty slot is not the chunk's last, so the one after it exists.
        // ORDERING: Relaxed has no partner. Sending the root, or a stop, publishes the slot.
        unsafe {
            slot.as_ref()
                .object
                .store(object.as_ptr(), Ordering::Relaxed);
            self.next.set(slot.add(1));
        }
        RootSlot(slot)
    }

    #[cold]
    #[inline(never)]
    fn search_and_fill(&self, object: NonNull<Header>) -> RootSlot {
        let mut slot = self.next.get();
        // SAFETY: `slot` stays within the leased chunk, since it steps only from before the last
        // slot. The table outlives the lease.
        unsafe {
            while slot.as_ref().contents().is_some() {
                if slot != self.chunk.get().cast().add(SLOTS) {
                    self.skipped.set(self.skipped.get() + 1);
                    slot = slot.add(1);
                    continue;
                }
                if self.skipped.take() > SLOTS / 2 {
                    Self::release(self.chunk.replace(self.table.as_ref().lease()));
                }
                slot = self.chunk.get().cast();
            }
            self.fill_empty(slot, object)
        }
    }

    /// # Safety
    /// The caller holds the lease of `chunk`, and gives it up.
    unsafe fn release(chunk: NonNull<Chunk>) {
        // SAFETY: the chunk lives until this store.
        // ORDERING: Release pairs with the Acquire in `Chunk::is_leased`.
        unsafe { (*chunk.as_ptr()).leased.store(false, Ordering::Release) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: this is the lease.
        unsafe { Self::release(self.chunk.get()) }
    }
}

/// A filled slot, which it empties when dropped.
pub(crate) struct RootSlot(NonNull<Slot>);

// SAFETY: the slot is atomic, and its chunk lives while it is filled.
unsafe impl Send for RootSlot {}
// SAFETY: as above.
unsafe impl Sync for RootSlot {}

impl RootSlot {
    #[inline(always)]
    pub(crate) fn borrow(&self) -> FilledSlot<'_> {
        // SAFETY: a chunk lives while one of its slots is filled.
        let Slot { object, table } = unsafe { self.0.as_ref() };
        FilledSlot {
            object,
            table: *table,
        }
    }
}

/// A borrowed [`RootSlot`] that fits in registers.
#[derive(Clone, Copy)]
pub(crate) struct FilledSlot<'a> {
    object: &'a AtomicPtr<Header>,
    table: TableId,
}

impl FilledSlot<'_> {
    /// The object's address, if the slot is of the same table as `lease`. It holds until the next stop.
    ///
    /// # Safety
    /// The lease's mutator is running.
    #[inline(always)]
    pub(crate) unsafe fn get(self, lease: &Lease) -> Option<NonNull<Header>> {
        // SAFETY: a filled slot is not null. Only its root's drop and a collection of its runtime
        // write it, and neither can run now. So the read is plain, and the compiler may merge two.
        (self.table == lease.id)
            .then(|| unsafe { NonNull::new_unchecked(self.object.as_ptr().read()) })
    }
}

impl Drop for RootSlot {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the chunk lives until this store.
        // ORDERING: Release pairs with the Acquire in `Slot::contents`.
        unsafe { self.0.as_ref() }
            .object
            .store(ptr::null_mut(), Ordering::Release);
    }
}
