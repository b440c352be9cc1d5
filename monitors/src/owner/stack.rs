//! The lock stack: an entry for each hold of a biased or thin lock.
//!
//! The fast paths use only `top`, a slot at a fixed address. An enter that finds it taken spills
//! it first, so inner locks stay fast however many are held around them.
//!
//! Only its owner writes it, or the collector while the owner is stopped. Rivals scan it.
//!
//! ORDERING: every store is Release and pairs with the Acquire loads of a scan. A rival that finds
//! no entry for a word thereby sees the critical section that ended when the entry left.

use std::ptr::{self, NonNull};

use barriers::sync::Ordering::{self, Acquire, Relaxed, Release};
use barriers::sync::{AtomicPtr, AtomicU32, AtomicUsize};

use crate::word::{Address, LockWord, Word};

/// How many entries fit below the top. Further locks are inflated.
const CAPACITY: usize = if cfg!(loom) { 2 } else { 19 };

/// An address, and in its two low bits what the exit of this hold must do to the word.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Entry(*mut LockWord);

impl Entry {
    pub(crate) const THIN: usize = 1;
    const HASHED: usize = 2;
    const TAG: usize = Self::THIN | Self::HASHED;
    pub(crate) const NONE: Self = Self(ptr::null_mut());
    /// No hold either, but it sends the next enter to the slow path (`relocate.recent`).
    pub(crate) const IDLE: Self = Self(ptr::without_provenance_mut(Self::THIN));

    /// A biased or nested hold, whose exit leaves the word alone.
    #[inline]
    pub(crate) fn plain(address: impl Into<Address>) -> Self {
        Self(address.into().as_ptr())
    }

    /// The hold that locked an unhashed thin word.
    #[inline]
    pub(crate) fn thin(address: impl Into<Address>) -> Self {
        Self(Self::plain(address).0.wrapping_byte_add(Self::THIN))
    }

    /// The hold that locked a hashed word.
    #[inline]
    pub(crate) fn hashed(address: impl Into<Address>) -> Self {
        Self(Self::plain(address).0.wrapping_byte_add(Self::HASHED))
    }

    #[inline]
    fn is_hold(self) -> bool {
        self.0.addr() > Self::TAG
    }

    #[inline]
    fn tag(self) -> usize {
        self.0.addr() & Self::TAG
    }

    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.tag() == 0
    }

    #[inline]
    fn is_for(self, address: Address) -> bool {
        self.0.addr() & !Self::TAG == address.addr().get()
    }

    fn address(self) -> Option<Address> {
        NonNull::new(self.0.wrapping_byte_sub(self.tag()))
    }
}

/// What a slot of the stack holds.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Hold {
    pub(crate) entry: Entry,
    /// For a hashed entry, the locked word. It names no holder, so only its hash tells it from a
    /// later word at the same address (`stack.stale`).
    locked: Word,
}

impl Hold {
    #[inline]
    pub(crate) fn hashed(address: impl Into<Address>, locked: Word) -> Self {
        let entry = Entry::hashed(address);
        Self { entry, locked }
    }
}

impl From<Entry> for Hold {
    #[inline]
    fn from(entry: Entry) -> Self {
        let locked = Word::FRESH;
        Self { entry, locked }
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Slot {
    pub(crate) entry: AtomicPtr<LockWord>,
    locked: AtomicU32,
}

impl Slot {
    #[inline]
    fn entry(&self, order: Ordering) -> Entry {
        Entry(self.entry.load(order))
    }

    #[inline]
    fn load(&self, order: Ordering) -> Hold {
        let mut hold = Hold::from(self.entry(order));
        if hold.entry.tag() == Entry::HASHED {
            hold.locked = Word(self.locked.load(order));
        }
        hold
    }

    #[inline]
    fn store(&self, hold: Hold) {
        if hold.locked != Word::FRESH {
            self.locked.store(hold.locked.0, Release);
        }
        self.entry.store(hold.entry.0, Release);
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct LockStack {
    /// The newest entry, or none.
    pub(crate) top: Slot,
    height: AtomicUsize,
    spilled: [Slot; CAPACITY],
}

impl LockStack {
    #[inline]
    pub(crate) fn top(&self) -> Entry {
        self.top.entry(Relaxed)
    }

    /// The locked word of a hashed top.
    #[inline]
    pub(crate) fn top_word(&self) -> Word {
        Word(self.top.locked.load(Relaxed))
    }

    /// How many entries are below the top.
    #[inline]
    pub(crate) fn height(&self) -> usize {
        self.height.load(Relaxed)
    }

    /// Whether the stack has no entry and no marker.
    #[inline]
    pub(crate) fn is_blank(&self) -> bool {
        self.top().0.addr() | self.height() == 0
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.top().is_hold() && self.height() == 0
    }

    /// Frees the top for a `push`, unless the stack is full or marked idle.
    #[inline]
    pub(crate) fn make_room(&self) -> bool {
        let (top, height) = (self.top.load(Relaxed), self.height());
        if top.entry.is_hold() {
            return self.spill(top, height);
        }
        top.entry != Entry::IDLE
    }

    /// Like `make_room`, for a stack whose one entry is an unhashed hold of another lock.
    #[cfg(not(loom))]
    #[inline(always)]
    pub(crate) fn make_room_beside(&self, address: Address) -> bool {
        let (top, height) = (self.top(), self.height());
        let is_sole = height == 0 && top.is_hold() && top.tag() & Entry::HASHED == 0;
        is_sole && !top.is_for(address) && self.spill(top.into(), 0)
    }

    /// Takes out `entry`, if it is the only one and lies below the top, which the caller has read.
    #[cfg(not(loom))]
    #[inline(always)]
    pub(crate) fn pop_sole(&self, top: Entry, entry: Entry) -> bool {
        let is_sole =
            top == Entry::NONE && self.height() == 1 && self.spilled[0].entry(Relaxed) == entry;
        if is_sole {
            self.height.store(0, Release);
        }
        is_sole
    }

    /// Moves `top` to the slot at `height`, which is the stack's, if there is such a slot.
    #[inline]
    fn spill(&self, top: Hold, height: usize) -> bool {
        let Some(slot) = self.spilled.get(height) else {
            return false;
        };
        slot.store(top);
        self.height.store(height + 1, Release);
        self.pop();
        true
    }

    /// Puts the marker in the top, unless the stack is full.
    pub(crate) fn mark_idle(&self) -> bool {
        if self.make_room() {
            self.push(Entry::IDLE);
        }
        self.top() == Entry::IDLE
    }

    /// Fills the top, which is free.
    #[inline]
    pub(crate) fn push(&self, hold: impl Into<Hold>) {
        self.top.store(hold.into());
    }

    /// Frees the top.
    #[inline]
    pub(crate) fn pop(&self) {
        self.push(Entry::NONE);
    }

    /// Reads the slots, newest first. Entries only move down, so it misses none (`stack.scan`).
    #[inline]
    fn scan<'a, T>(&'a self, read: impl Fn(&'a Slot) -> T) -> impl Iterator<Item = T> {
        let top = read(&self.top);
        let spilled = self.spilled[..self.height.load(Acquire)].iter().rev();
        std::iter::once(top).chain(spilled.map(read))
    }

    #[inline]
    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.scan(|slot| slot.entry(Acquire))
    }

    /// The address of each hold, newest first.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.entries().filter_map(Entry::address)
    }

    #[inline]
    pub(crate) fn contains(&self, address: Address) -> bool {
        // As `entries`, which makes slower code.
        let is_it = |slot: &Slot| slot.entry(Acquire).is_for(address);
        is_it(&self.top) || {
            let spilled = self.spilled.iter().take(self.height.load(Acquire));
            spilled.rev().any(is_it)
        }
    }

    pub(crate) fn contains_exactly(&self, hold: impl Into<Hold>) -> bool {
        let hold = hold.into();
        self.scan(|slot| slot.load(Acquire)).any(|it| it == hold)
    }

    /// The slots of the newest lock at `address`, from its last hold to its first. Any entries
    /// below those belong to an earlier word at that address.
    fn holds_of(&self, address: Address) -> impl Iterator<Item = &Slot> {
        let mut past_first = false;
        self.scan(|slot| (slot, slot.entry(Acquire)))
            .filter(move |(_, entry)| entry.is_for(address))
            .take_while(move |(_, entry)| !std::mem::replace(&mut past_first, !entry.is_plain()))
            .map(|(slot, _)| slot)
    }

    /// How many times the lock at `address` is held.
    pub(crate) fn depth(&self, address: Address) -> u64 {
        self.holds_of(address).count() as u64
    }

    /// Makes the first hold of a lock the one whose exit unlocks a hashed word.
    pub(crate) fn mark_hashed(&self, address: Address, locked: Word) {
        if let Some(first) = self.holds_of(address).last() {
            first.store(Hold::hashed(address, locked));
        }
    }

    /// The newest entry below the top, if the top is free.
    #[inline]
    pub(crate) fn uncovered(&self) -> Option<Entry> {
        let slot = self.spilled.get(self.height().wrapping_sub(1))?;
        (self.top() == Entry::NONE).then(|| slot.entry(Relaxed))
    }

    /// Takes out the `uncovered` entry.
    #[inline]
    pub(crate) fn pop_uncovered(&self) {
        self.height.store(self.height() - 1, Release);
    }

    /// Takes out the newest entry for `address`.
    #[inline]
    pub(crate) fn remove(&self, address: Address) -> Option<Hold> {
        let top = self.top.load(Relaxed);
        if top.entry.is_for(address) {
            self.pop();
            return Some(top);
        }
        let spilled = self.spilled.get(..self.height())?;
        let place = spilled
            .iter()
            .rposition(|slot| slot.entry(Relaxed).is_for(address))?;
        let hold = spilled[place].load(Relaxed);
        for pair in spilled[place..].windows(2) {
            pair[0].store(pair[1].load(Relaxed));
        }
        self.height.store(spilled.len() - 1, Release);
        Some(hold)
    }

    /// Takes out every entry for `address`, and returns the depth of the newest lock there.
    pub(crate) fn remove_all(&self, address: Address) -> u64 {
        let depth = self.depth(address);
        self.rewrite(|entry| (!entry.is_for(address)).then_some(entry));
        depth
    }

    /// Takes out the holds of the oldest lock at `address`, and counts them.
    pub(crate) fn remove_oldest(&self, address: Address) -> u64 {
        let (mut depth, mut done) = (0, false);
        self.rewrite(|entry| {
            done |= entry.is_for(address) && depth > 0 && !entry.is_plain();
            let goes = entry.is_for(address) && !done;
            depth += u64::from(goes);
            (!goes).then_some(entry)
        });
        depth
    }

    /// Gives each entry its word's new address, or drops it.
    pub(crate) fn relocate(&self, mut forward: impl FnMut(Address) -> Option<Address>) {
        self.rewrite(|entry| {
            let address = forward(entry.address()?)?.as_ptr();
            Some(Entry(address.wrapping_byte_add(entry.tag())))
        });
    }

    /// Replaces or drops each entry, oldest first.
    fn rewrite(&self, mut map: impl FnMut(Entry) -> Option<Entry>) {
        let mut kept = 0;
        for slot in &self.spilled[..self.height()] {
            let hold = slot.load(Relaxed);
            if let Some(entry) = map(hold.entry) {
                self.spilled[kept].store(Hold { entry, ..hold });
                kept += 1;
            }
        }
        self.height.store(kept, Release);
        if self.top().is_hold() {
            self.push(map(self.top()).unwrap_or(Entry::NONE));
        }
    }

    /// The union of the [`summary_bit`] of each entry.
    pub(super) fn summary(&self) -> usize {
        let addresses = self.addresses();
        addresses.fold(0, |bits, address| bits | summary_bit(address))
    }
}

/// The bit that stands for `address` in a one-word Bloom filter.
#[inline]
pub(super) fn summary_bit(address: Address) -> usize {
    // A model must take the same branches in every run, wherever its words are allocated.
    let mixed = if cfg!(loom) {
        0
    } else {
        (address.addr().get() as u32).wrapping_mul(0x9e37_79b9)
    };
    1 << (mixed >> (u32::BITS - usize::BITS.ilog2()))
}
