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

use barriers::sync::Ordering::{Acquire, Relaxed, Release};
use barriers::sync::{AtomicPtr, AtomicUsize};

use crate::LockWord;

/// How many entries fit below the top. Further locks are inflated.
const CAPACITY: usize = if cfg!(loom) { 2 } else { 61 };

/// The address of a lock word, which only [`Owner::exit_all`](crate::Owner::exit_all) follows.
pub(crate) type Address = NonNull<LockWord>;

/// An address, and in its two low bits what the exit of this hold must do to the word.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Entry(*mut LockWord);

impl Entry {
    pub(crate) const THIN: usize = 1;
    const HASHED: usize = 2;
    const TAG: usize = Self::THIN | Self::HASHED;
    pub(crate) const NONE: Self = Self(ptr::null_mut());
    /// No hold either, but it keeps the inline paths out of a free top (`spin.pace`).
    pub(crate) const COUNTING: Self = Self(ptr::without_provenance_mut(Self::TAG));

    /// No hold, but it sends the next enter to the slow path (`relocate.recent`).
    pub(crate) const IDLE: Self = Self(ptr::without_provenance_mut(Self::HASHED));

    /// A biased or nested hold, whose exit leaves the word alone.
    #[inline]
    pub(crate) fn plain(word: &LockWord) -> Self {
        Self(ptr::from_ref(word).cast_mut())
    }

    /// The hold that locked an unhashed thin word.
    #[inline]
    pub(crate) fn thin(word: &LockWord) -> Self {
        Self(Self::plain(word).0.wrapping_byte_add(Self::THIN))
    }

    /// The hold that locked a hashed word.
    #[inline]
    pub(crate) fn hashed(word: &LockWord) -> Self {
        Self(Self::plain(word).0.wrapping_byte_add(Self::HASHED))
    }

    #[inline]
    fn is_hold(self) -> bool {
        self.0.addr() > Self::TAG
    }

    #[inline]
    fn untagged(self) -> *mut LockWord {
        self.0.map_addr(|bits| bits & !Self::TAG)
    }

    #[inline]
    pub(crate) fn is_for(self, address: Address) -> bool {
        self.untagged() == address.as_ptr()
    }

    pub(crate) fn address(self) -> Option<Address> {
        NonNull::new(self.untagged())
    }

    pub(crate) fn moved_to(self, address: Address) -> Self {
        Self(
            address
                .as_ptr()
                .wrapping_byte_add(self.0.addr() & Self::TAG),
        )
    }
}

#[repr(C)]
pub(crate) struct LockStack {
    /// The newest entry, or null.
    pub(crate) top: AtomicPtr<LockWord>,
    height: AtomicUsize,
    /// What the exit of a thin lock leaves in the top: `NONE` or `COUNTING`.
    rest: AtomicPtr<LockWord>,
    spilled: [AtomicPtr<LockWord>; CAPACITY],
}

impl LockStack {
    pub(crate) fn new() -> Self {
        Self {
            top: AtomicPtr::new(ptr::null_mut()),
            height: AtomicUsize::new(0),
            rest: AtomicPtr::new(ptr::null_mut()),
            spilled: std::array::from_fn(|_| AtomicPtr::new(ptr::null_mut())),
        }
    }

    #[inline]
    pub(crate) fn top(&self) -> Entry {
        Entry(self.top.load(Relaxed))
    }

    /// Whether the stack has no entry and no marker.
    #[cfg(not(loom))]
    #[inline]
    pub(crate) fn is_blank(&self) -> bool {
        self.top().0.addr() | self.height.load(Relaxed) == 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }

    #[inline]
    pub(crate) fn rest(&self) -> Entry {
        Entry(self.rest.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set_rest(&self, rest: Entry) {
        self.rest.store(rest.0, Relaxed);
    }

    /// Frees the top for a `push`, unless the stack is full.
    #[inline]
    pub(crate) fn make_room(&self) -> bool {
        let (top, height) = (self.top(), self.height.load(Relaxed));
        if top.is_hold() {
            let Some(slot) = self.spilled.get(height) else {
                return false;
            };
            slot.store(top.0, Release);
            self.height.store(height + 1, Release);
            self.pop();
        }
        top != Entry::IDLE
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
    pub(crate) fn push(&self, entry: Entry) {
        self.top.store(entry.0, Release);
    }

    /// Frees the top.
    #[inline]
    pub(crate) fn pop(&self) {
        self.push(Entry::NONE);
    }

    /// The entries, newest first. Entries only move down, so a scan misses none (`stack.scan`).
    #[inline]
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        let top = Some(Entry(self.top.load(Acquire))).filter(|top| top.is_hold());
        let spilled = self.spilled[..self.height.load(Acquire)].iter().rev();
        top.into_iter()
            .chain(spilled.map(|slot| Entry(slot.load(Acquire))))
    }

    #[inline]
    pub(crate) fn contains(&self, address: Address) -> bool {
        self.entries().any(|entry| entry.is_for(address))
    }

    /// Takes out the newest entry for `address`.
    #[inline]
    pub(crate) fn remove(&self, address: Address) -> Option<Entry> {
        let top = self.top();
        if top.is_for(address) {
            self.pop();
            return Some(top);
        }
        let spilled = self.spilled.get(..self.height.load(Relaxed))?;
        let place = spilled
            .iter()
            .rposition(|slot| Entry(slot.load(Relaxed)).is_for(address))?;
        let entry = Entry(spilled[place].load(Relaxed));
        for pair in spilled[place..].windows(2) {
            pair[0].store(pair[1].load(Relaxed), Release);
        }
        self.height.store(spilled.len() - 1, Release);
        Some(entry)
    }

    /// Takes out every entry for `address`, and counts them.
    pub(crate) fn remove_all(&self, address: Address) -> usize {
        let count = self.entries().filter(|entry| entry.is_for(address)).count();
        self.rewrite(|entry| (!entry.is_for(address)).then_some(entry));
        count
    }

    /// Replaces or drops each entry, oldest first.
    pub(crate) fn rewrite(&self, mut map: impl FnMut(Entry) -> Option<Entry>) {
        let mut kept = 0;
        for slot in &self.spilled[..self.height.load(Relaxed)] {
            if let Some(entry) = map(Entry(slot.load(Relaxed))) {
                self.spilled[kept].store(entry.0, Release);
                kept += 1;
            }
        }
        self.height.store(kept, Release);
        if self.top().is_hold() {
            self.push(map(self.top()).unwrap_or(Entry::NONE));
        }
    }

    /// The union of the [`summary_bit`] of each entry.
    pub(crate) fn summary(&self) -> usize {
        let addresses = self.entries().filter_map(Entry::address);
        addresses.fold(0, |bits, address| bits | summary_bit(address))
    }
}

/// The bit that stands for `address` in a one-word Bloom filter.
#[inline]
pub(crate) fn summary_bit(address: Address) -> usize {
    // A model must take the same branches in every run, wherever its words are allocated.
    let mixed = if cfg!(loom) {
        0
    } else {
        (address.addr().get() as u32).wrapping_mul(0x9e37_79b9)
    };
    1 << (mixed >> (u32::BITS - usize::BITS.ilog2()))
}
