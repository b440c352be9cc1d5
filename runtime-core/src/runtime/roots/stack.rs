//! The memory of each thread's stack of tagged values.
//!
//! ```text
//! 0                        watermark          len           end
//! | unchanged since the pause | may be written |  free slots |
//! ```
//!
//! A pause moves `watermark` and `end` to `len`. The bounds checks of a push, pop or store then fail,
//! and their slow paths tell the collector what changes. So the fast paths need no barrier, and a
//! minor collection looks at no idle stack, and at no deep part of a busy one.

use crate::runtime::error::Error;
use crate::runtime::layout::Word;
use alloc_point::Tracer;
use barriers::sync::Mutex;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::{self, MaybeUninit};
use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};

/// The unit in which the watermark drops, and in which stores far below it are recorded.
const CARD: usize = 64;
/// A store this close to the watermark lowers it, since it is to one of the latest frames.
const NEAR: usize = 4 * CARD;
const DEFAULT_LIMIT: usize = 1 << 24;
/// Memory for up to this many slots is never given back.
const SMALL: usize = 1 << 12;

/// What became of growth that a frame prevented.
#[derive(Clone, Copy, Default)]
enum Growth {
    #[default]
    None,
    Wanted(usize),
    Refused,
}

/// One stack. It belongs to its mutator while that runs, and to the collector in a pause.
pub(crate) struct Slots {
    base: Cell<*mut Word>,
    len: Cell<usize>,
    watermark: Cell<usize>,
    end: Cell<usize>,
    limit: Cell<usize>,
    /// What `base` points to.
    memory: RefCell<Vec<MaybeUninit<Word>>>,
    /// Whether a frame may point into the memory, which then cannot move until `settle`.
    is_lent: Cell<bool>,
    growth: Cell<Growth>,
    /// A bit for each card that was written while it was far below the watermark.
    cards: RefCell<Vec<u64>>,
    /// Whether it is in `Stacks::written`.
    is_written: Cell<bool>,
    /// Where it is in that list. This and the key belong to the holder of the table's lock.
    position: Cell<usize>,
    key: Cell<Option<u64>>,
    table: NonNull<StackTable>,
    this: Cell<SlotsPtr>,
}

impl Slots {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len.get()
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<Word> {
        // SAFETY: the slots below `len` are initialised.
        (index < self.len()).then(|| unsafe { self.base.get().add(index).read() })
    }

    #[inline(always)]
    pub(crate) fn peek(&self, depth: usize) -> Option<Word> {
        // SAFETY: as in `get`.
        (depth < self.len()).then(|| unsafe { self.base.get().add(self.len() - 1 - depth).read() })
    }

    /// # Safety
    /// `word` is a value of this stack's runtime.
    #[inline(always)]
    pub(crate) unsafe fn push(&self, word: Word) -> Result<(), Error> {
        let len = self.len();
        if len == self.end.get() {
            self.reserve(1)?;
        }
        // SAFETY: there is memory up to `end`.
        unsafe { self.base.get().add(len).write(word) };
        self.len.set(len + 1);
        Ok(())
    }

    /// Pushes `count` of constant 0.
    #[inline(always)]
    pub(crate) fn extend(&self, count: usize) -> Result<(), Error> {
        let len = self.len();
        if count > self.end.get() - len {
            self.reserve(count)?;
        }
        // SAFETY: there is memory up to `end`, and constant 0 is all zeros.
        unsafe { self.base.get().add(len).write_bytes(0, count) };
        self.len.set(len + count);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn pop(&self) -> Option<Word> {
        let len = self.len();
        if len == self.watermark.get() {
            self.lower_watermark(len.checked_sub(1)?);
        }
        self.len.set(len - 1);
        // SAFETY: that was the top slot.
        Some(unsafe { self.base.get().add(len - 1).read() })
    }

    #[inline(always)]
    pub(crate) fn truncate(&self, len: usize) {
        if len < self.watermark.get() {
            self.lower_watermark(len);
        }
        self.len.set(self.len().min(len));
    }

    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    pub(crate) unsafe fn set(&self, index: usize, word: Word) -> Result<(), Error> {
        let length = self.len();
        if index >= length {
            return Err(Error::OutOfBounds { index, length });
        }
        if index < self.watermark.get() {
            self.note_store(index);
        }
        // SAFETY: in bounds.
        unsafe { self.base.get().add(index).write(word) };
        Ok(())
    }

    /// The first of `count` slots from `start`, which may be read and written until the next poll.
    #[inline(always)]
    pub(crate) fn lend(&self, start: usize, count: usize) -> Result<*mut Word, Error> {
        let (length, end) = (self.len(), start.saturating_add(count));
        if end > length {
            return Err(Error::OutOfBounds { index: end, length });
        }
        if start < self.watermark.get() {
            self.lower_watermark(start);
        }
        self.is_lent.set(true);
        // SAFETY: in bounds.
        Ok(unsafe { self.base.get().add(start) })
    }

    pub(crate) fn set_limit(&self, slots: usize) {
        self.limit.set(slots);
        // The next push looks at the limit, and every later one is checked against `end`.
        self.end.set(self.len().max(self.end.get().min(slots)));
    }

    /// Moves `end` at least `count` slots past the top. After `Error::PollNeeded`, the caller makes
    /// a poll due.
    #[cold]
    #[inline(never)]
    fn reserve(&self, count: usize) -> Result<(), Error> {
        let needed = self
            .len()
            .checked_add(count)
            .filter(|&needed| needed <= self.limit.get());
        let needed = needed.ok_or(Error::StackOverflow)?;
        let capacity = self.memory.borrow().len();
        if needed > capacity {
            let wanted = needed.max(2 * capacity).max(CARD).min(self.limit.get());
            if self.is_lent.get() {
                return Err(match self.growth.replace(Growth::Wanted(wanted)) {
                    Growth::Refused => refused(wanted),
                    _ => Error::PollNeeded,
                });
            }
            self.resize(wanted)?;
        }
        self.mark_written();
        self.end
            .set(self.memory.borrow().len().min(self.limit.get()));
        Ok(())
    }

    /// `capacity` is at least `len`.
    fn resize(&self, capacity: usize) -> Result<(), Error> {
        let (mut memory, mut cards) = (self.memory.borrow_mut(), self.cards.borrow_mut());
        let words = capacity.div_ceil(CARD * u64::BITS as usize);
        let more = (
            words.saturating_sub(cards.len()),
            capacity.saturating_sub(memory.len()),
        );
        cards
            .try_reserve_exact(more.0)
            .map_err(|_| refused(capacity))?;
        memory
            .try_reserve_exact(more.1)
            .map_err(|_| refused(capacity))?;
        if capacity < memory.len() {
            // `shrink_to_fit` would abort the poll if the allocator refused.
            let mut smaller = Vec::new();
            smaller
                .try_reserve_exact(capacity)
                .map_err(|_| refused(capacity))?;
            smaller.extend_from_slice(&memory[..self.len()]);
            *memory = smaller;
        }
        cards.resize(words, 0);
        // SAFETY: there is room, and the elements need no value.
        unsafe { memory.set_len(capacity) };
        self.base.set(memory.as_mut_ptr().cast());
        self.end.set(self.end.get().min(capacity));
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn lower_watermark(&self, index: usize) {
        self.mark_written();
        self.watermark.set(index - index % CARD);
    }

    #[cold]
    #[inline(never)]
    fn note_store(&self, index: usize) {
        if self.watermark.get() - index <= NEAR {
            return self.lower_watermark(index);
        }
        self.mark_written();
        let (card, bits) = (index / CARD, u64::BITS as usize);
        self.cards.borrow_mut()[card / bits] |= 1 << (card % bits);
    }

    fn mark_written(&self) {
        if !self.is_written.replace(true) {
            // SAFETY: promised to `OwnedStack::new`.
            unsafe { self.table.as_ref() }
                .0
                .lock()
                .list(self.this.get());
        }
    }

    /// Passes `visit` each range that may have been written since the last call.
    fn take_written(&self, mut visit: impl FnMut(Range<usize>)) {
        let (len, watermark) = (self.len(), self.watermark.get());
        for (index, word) in self.cards.borrow_mut().iter_mut().enumerate() {
            let mut bits = mem::take(word);
            while bits != 0 {
                let start = (index * u64::BITS as usize + bits.trailing_zeros() as usize) * CARD;
                visit(start..watermark.min(start + CARD));
                bits &= bits - 1;
            }
        }
        visit(watermark..len);
        self.watermark.set(len);
        self.end.set(len);
        self.is_written.set(false);
    }

    /// # Safety
    /// `slots` are below `len`, `tracer` is tracing this stack's runtime, and the mutators are stopped.
    unsafe fn trace(&self, slots: Range<usize>, tracer: &mut impl Tracer) {
        for index in slots {
            // SAFETY: the caller's promise.
            unsafe { Word::trace(self.base.get().add(index), tracer) }
        }
    }
}

fn refused(slots: usize) -> Error {
    Error::refused(slots.saturating_mul(size_of::<Word>()))
}

/// Points to a stack. The table has none once its owner has been dropped.
#[derive(Clone, Copy)]
struct SlotsPtr(NonNull<Slots>);

// SAFETY: one thread at a time uses each part of a stack, as `Slots` says.
unsafe impl Send for SlotsPtr {}

impl Deref for SlotsPtr {
    type Target = Slots;

    #[inline(always)]
    fn deref(&self) -> &Slots {
        // SAFETY: its owner frees it only after it has left the table.
        unsafe { self.0.as_ref() }
    }
}

/// A mutator's stack, which stays in place when the mutator moves.
pub(crate) struct OwnedStack(SlotsPtr);

impl OwnedStack {
    /// # Safety
    /// `table` stays in place for as long as the stack lives, and is never traced while it is borrowed.
    pub(crate) unsafe fn new(table: &StackTable) -> Self {
        let slots = Box::leak(Box::new(Slots {
            base: Cell::new(ptr::dangling_mut()),
            len: Cell::new(0),
            watermark: Cell::new(0),
            end: Cell::new(0),
            limit: Cell::new(DEFAULT_LIMIT),
            memory: RefCell::default(),
            is_lent: Cell::new(false),
            growth: Cell::default(),
            cards: RefCell::default(),
            is_written: Cell::new(false),
            position: Cell::new(0),
            key: Cell::new(None),
            table: table.into(),
            this: Cell::new(SlotsPtr(NonNull::dangling())),
        }));
        let slots = SlotsPtr(slots.into());
        slots.this.set(slots);
        Self(slots)
    }

    /// Resizes the memory now that no frame points into it: up if a frame prevented that, and down
    /// after a deep recursion if `may_shrink`.
    pub(crate) fn settle(&mut self, may_shrink: bool) {
        let slots = self.slots();
        slots.is_lent.set(false);
        let (len, capacity) = (slots.len(), slots.memory.borrow().len());
        match slots.growth.take() {
            Growth::Wanted(wanted) if slots.resize(wanted).is_err() => {
                slots.growth.set(Growth::Refused)
            }
            Growth::None if may_shrink && capacity > SMALL && len < capacity / 4 => {
                _ = slots.resize(SMALL.max(2 * len))
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub(crate) fn slots(&self) -> &Slots {
        &self.0
    }
}

impl Drop for OwnedStack {
    fn drop(&mut self) {
        // SAFETY: the table is in place, as promised to `new`. Once the stack has left it, nothing
        // else leads to the box.
        unsafe {
            self.0.table.as_ref().0.lock().remove(self.0);
            drop(Box::from_raw(self.0.0.as_ptr()));
        }
    }
}

/// The stacks of one runtime that have ever held a value. The `unsafe` methods need a tracer of
/// that runtime's heap, and the mutators stopped.
#[derive(Default)]
pub(crate) struct StackTable(Mutex<Stacks>);

/// No thread polls while it holds the lock on this.
#[derive(Default)]
struct Stacks {
    all: BTreeMap<u64, SlotsPtr>,
    next_key: u64,
    /// Those that have been written since the last pause.
    written: Vec<SlotsPtr>,
    /// This marking cycle has yet to visit the stacks below this key, and the slots of that stack
    /// below this index.
    unmarked: (u64, usize),
}

impl Stacks {
    fn list(&mut self, stack: SlotsPtr) {
        if stack.key.get().is_none() {
            stack.key.set(Some(self.next_key));
            self.all.insert(self.next_key, stack);
            self.next_key += 1;
            // So that the first store after a pause never has to allocate.
            self.written.reserve(self.all.len());
        }
        stack.position.set(self.written.len());
        self.written.push(stack);
    }

    fn remove(&mut self, stack: SlotsPtr) {
        if let Some(key) = stack.key.get() {
            self.all.remove(&key);
        }
        if stack.is_written.get() {
            self.written.swap_remove(stack.position.get());
            if let Some(moved) = self.written.get(stack.position.get()) {
                moved.position.set(stack.position.get());
            }
        }
    }
}

impl StackTable {
    /// Keeps other threads out, across a fork.
    #[cfg(unix)]
    pub(crate) fn freeze(&self) -> impl Sized {
        self.0.lock()
    }

    pub(crate) unsafe fn trace_all(&self, tracer: &mut impl Tracer) {
        for stack in self.0.lock().all.values() {
            // SAFETY: the caller's promise.
            unsafe { stack.trace(0..stack.len(), tracer) }
        }
    }

    pub(crate) unsafe fn trace_written(&self, tracer: &mut impl Tracer) {
        for stack in self.0.lock().written.drain(..) {
            // SAFETY: the caller's promise.
            stack.take_written(|slots| unsafe { stack.trace(slots, tracer) });
        }
    }

    /// For a pause that traces everything.
    pub(crate) unsafe fn forget_written(&self) {
        for stack in self.0.lock().written.drain(..) {
            stack.take_written(drop);
        }
    }

    pub(crate) fn begin_marking(&self) {
        let mut stacks = self.0.lock();
        stacks.unmarked = (stacks.next_key, 0);
    }

    /// Marks from about `budget` slots, and says whether that was the last of them.
    pub(crate) unsafe fn mark_some(&self, mut budget: usize, tracer: &mut impl Tracer) -> bool {
        let Stacks {
            all,
            unmarked: (key, end),
            ..
        } = &mut *self.0.lock();
        while budget > 0 {
            if let Some(stack) = all.get(key).filter(|_| *end > 0) {
                let top = stack.len().min(*end);
                *end = top.saturating_sub(budget);
                budget = budget.saturating_sub(CARD.max(top));
                // SAFETY: the caller's promise.
                unsafe { stack.trace(*end..top, tracer) };
            } else if let Some((&below, _)) = all.range(..*key).next_back() {
                (*key, *end) = (below, usize::MAX);
            } else {
                return true;
            }
        }
        false
    }
}
