//! The write barrier, and the log in which it lists the slots that the next pause must look at.

use core::ptr::{self, NonNull};

use barriers::sync::AtomicPtr;
use barriers::sync::Ordering::Relaxed;

use super::deferred::Debt;
use super::memory::{Card, Chunk, Span, State, Table};
use super::{Host, Mutator};

/// The inline half of [`Mutator::write_barrier`], for a compiler. It holds for an alignment of up to
/// 4,096 bytes.
///
/// ```text
/// state = byte at (object & !CHUNK_MASK) + ((object >> PAGE_SHIFT) & TABLE_MASK)
/// if state & WATCHED != 0: call write_barrier
/// store
/// ```
///
/// The state is good until the thread next polls or allocates.
pub mod inline {
    use super::super::memory::{CHUNK, LEAST_PAGE, STATE_WINDOW, State};

    /// The bits of an object's address that are cleared to find its table.
    pub const CHUNK_MASK: usize = CHUNK - 1;
    /// The shift that turns an address into a page number.
    pub const PAGE_SHIFT: u32 = LEAST_PAGE.ilog2();
    /// The bits of a page number that index the table.
    pub const TABLE_MASK: usize = STATE_WINDOW - 1;
    /// The bit of a state that sends a store to the slow path.
    pub const WATCHED: u8 = State::WATCHED.0;
}

/// The slots that a thread takes at a time.
const PIECE: usize = if cfg!(loom) { 1 } else { 128 };
/// A pause is due when pieces with this many have been filled, so that it stays short.
const DUE: usize = 64 * PIECE;
/// Past this many, which takes a thread that does not poll, the barrier sets cards.
const CAPACITY: usize = if cfg!(loom) { 2 } else { 16 * DUE };

type Entry = Option<NonNull<u8>>;

/// A thread's place in its piece of the log.
// ORDERING: Relaxed has no partner. Only its thread uses it, or the collector after a stop.
#[derive(Debug, Default)]
pub(super) struct LogCursor {
    next: AtomicPtr<Entry>,
    end: AtomicPtr<Entry>,
}

impl LogCursor {
    fn set(&self, start: *mut Entry, length: usize) {
        self.next.store(start, Relaxed);
        self.end.store(start.wrapping_add(length), Relaxed);
    }

    fn is_closed(&self) -> bool {
        self.end.load(Relaxed).is_null()
    }

    /// Gives up the rest of the piece.
    pub(super) fn close(&self) {
        self.set(ptr::null_mut(), 0);
    }

    /// Logs the slot if `wanted`, without a branch on that, and says whether there was room.
    #[inline(always)]
    fn push_if(&self, slot: NonNull<u8>, wanted: bool) -> bool {
        let next = self.next.load(Relaxed);
        let has_room = next != self.end.load(Relaxed);
        if has_room {
            // SAFETY: the piece is this thread's until it next stops.
            unsafe { next.write(core::hint::select_unpredictable(wanted, Some(slot), None)) };
            self.next.store(next.wrapping_add(wanted.into()), Relaxed);
        }
        has_room
    }
}

/// Slots of watched objects, in pieces whose unused entries are empty (heap.barrier).
#[derive(Default)]
pub(super) struct Log {
    /// Mapped at its first use. While threads run, it is not borrowed as a whole.
    entries: Option<Table<Entry>>,
    taken: usize,
    filled: usize,
    /// Whether cards may be dirty.
    has_cards: bool,
}

impl Log {
    /// The next piece, unless the log is full or the system refuses it.
    fn take_piece(&mut self) -> Option<*mut Entry> {
        if self.entries.is_none() {
            // SAFETY: zero is `None`.
            self.entries = unsafe { Table::zeroed(CAPACITY) };
        }
        let start = self
            .entries
            .as_ref()
            .filter(|_| self.taken + PIECE <= CAPACITY)?
            .start();
        self.taken += PIECE;
        Some(start.as_ptr().wrapping_add(self.taken - PIECE))
    }

    pub(super) fn is_due(&self) -> bool {
        self.filled >= DUE || self.taken > CAPACITY / 2
    }

    /// Has the next minor collection scan all of some bytes.
    pub(super) fn dirty<H: Host>(&mut self, bytes: Span<H>) {
        bytes.set_cards(Card::Dirty);
        self.has_cards = true;
    }

    /// The pieces that have been taken. Every cursor is closed.
    fn pieces(&mut self) -> &mut [Entry] {
        self.entries
            .as_deref_mut()
            .map_or(&mut [], |entries| &mut entries[..self.taken])
    }

    /// Empties the log, passing `visit` each slot and a later one to prefetch. Says whether cards may
    /// be dirty. Every cursor is closed.
    #[inline(always)]
    pub(super) fn drain(&mut self, mut visit: impl FnMut(NonNull<u8>, *const u8)) -> bool {
        let entries = self.pieces();
        for index in 0..entries.len() {
            if let Some(slot) = entries[index].take() {
                visit(
                    slot,
                    entries
                        .get(index + 8)
                        .copied()
                        .flatten()
                        .unwrap_or(slot)
                        .as_ptr(),
                );
            }
        }
        (self.taken, self.filled) = (0, 0);
        core::mem::take(&mut self.has_cards)
    }

    /// Puts the slots in order, for [`within`](Self::within). Every cursor is closed.
    pub(super) fn sort(&mut self) {
        let entries = self.pieces();
        entries.sort_unstable_by_key(|entry| (entry.is_none(), *entry));
        self.taken = entries.partition_point(Option::is_some);
    }

    /// The slots in an object. The log has just been sorted.
    pub(super) fn within(
        &self,
        object: NonNull<u8>,
        size: usize,
    ) -> impl Iterator<Item = NonNull<u8>> + Clone {
        let entries = self
            .entries
            .as_deref()
            .map_or(&[][..], |entries| &entries[..self.taken]);
        let from = entries[entries.partition_point(|&slot| slot < Some(object))..]
            .iter()
            .flatten();
        from.copied()
            .take_while(move |slot| slot.addr().get() - object.addr().get() < size)
    }
}

impl<H: Host> Mutator<H> {
    /// Whether stores to `object` need the [`write_barrier`](Self::write_barrier). The answer holds
    /// until this thread next polls or allocates, so a bulk copy can ask once.
    ///
    /// # Safety
    ///
    /// `object` is an object of this heap.
    #[inline(always)]
    pub unsafe fn is_watched(&self, object: NonNull<u8>) -> bool {
        // SAFETY: by the caller's promise.
        H::WRITE_BARRIER && unsafe { Chunk::<H>::state_of(object) }.has(State::WATCHED)
    }

    /// Tells the collector that `new` is about to be stored in `slot` of `object`.
    ///
    /// A host that sets [`Host::WRITE_BARRIER`] calls this before each store of a reference, except
    /// those that initialise a new object before its commit, or before the next poll after a bump.
    /// It never collects or waits for a collection. For a young `object` it is one table look-up.
    ///
    /// `old` loads the reference that the slot holds. For a compare-and-set it may give the expected
    /// one. Both it and `new` are null for anything that is not a reference.
    ///
    /// # Safety
    ///
    /// `object`, and each of the two references that is not null, is an object of this heap. `slot`
    /// lies in `object`, and [`Format::scan_slot`](crate::Format::scan_slot) accepts it. The thread is
    /// running, and does the store before it next polls or allocates.
    #[inline(always)]
    pub unsafe fn write_barrier(
        &self,
        object: NonNull<u8>,
        slot: NonNull<u8>,
        old: impl FnOnce() -> *mut u8,
        new: *mut u8,
    ) {
        // SAFETY: by the caller's promise.
        unsafe {
            // ORDERING: Relaxed has no partner; the flags change only during a stop.
            if self.is_watched(object)
                && let Some(new) = NonNull::new(new)
                && Chunk::<H>::state_of(new).has(State(self.heap().0.wanted.load(Relaxed)))
            {
                self.log(object, slot, old(), new);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`write_barrier`](Self::write_barrier).
    #[cold]
    #[inline(never)]
    unsafe fn log(&self, object: NonNull<u8>, slot: NonNull<u8>, old: *mut u8, new: NonNull<u8>) {
        // SAFETY: by the caller's promise.
        unsafe {
            let is_young = |object| Chunk::<H>::state_of(object).has(State::YOUNG);
            // Whoever stored a young reference there has logged the slot already.
            let is_needed = match is_young(new) {
                true => !NonNull::new(old).is_some_and(is_young),
                false => !Chunk::<H>::is_marked(new),
            };
            if !self.member().log.push_if(slot, is_needed) && is_needed {
                self.log_slowly(object, slot);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`write_barrier`](Self::write_barrier).
    #[cold]
    #[inline(never)]
    unsafe fn log_slowly(&self, object: NonNull<u8>, slot: NonNull<u8>) {
        let (shared, member) = (&self.heap().0, self.member());
        // SAFETY: the slot lies in the object.
        let bytes = unsafe { Span::<H>::new(object, slot.offset_from_unsigned(object) + 1) };
        let byte = bytes.split(bytes.size() - 1).1;
        // ORDERING: Relaxed has no partner. It is set under the lock, which told the log of cards,
        // and is cleared only during a stop.
        if shared.is_log_full.load(Relaxed) {
            return byte.set_cards(Card::Dirty);
        }
        let mut store = shared.store.lock();
        if let Some(piece) = store.log.take_piece() {
            // SAFETY: the mutator's member is attached.
            unsafe { store.members.activate(member) };
            store.log.filled += if member.log.is_closed() { 0 } else { PIECE };
            member.log.set(piece, PIECE);
            member.log.push_if(slot, true);
        } else {
            store.log.dirty(byte);
            shared.is_log_full.store(true, Relaxed);
        }
        if store.log.is_due() {
            self.owe(Debt::Pause);
        }
    }

    /// Whether the marking cycle in progress has reached `object`, as it has every young one.
    ///
    /// Once [`Host::trace_weak`] has begun to clear references in [`Scope::Old`](super::Scope::Old),
    /// and until [`Host::after_marking`] has finished, an object that is not reached is dead, and a
    /// weak reference to it must read as empty. Outside a cycle the answer means nothing.
    ///
    /// # Safety
    ///
    /// `object` is an object of this heap that has not been swept.
    #[inline]
    pub unsafe fn is_reached(&self, object: NonNull<u8>) -> bool {
        // SAFETY: by the caller's promise.
        unsafe { Chunk::<H>::state_of(object).has(State::YOUNG) || Chunk::<H>::is_marked(object) }
    }
}
