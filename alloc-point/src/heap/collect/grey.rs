//! Objects that a trace has still to scan. The lists are bounded, and overflow into cards.

use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::ptr::NonNull;

use barriers::sync::{AtomicU8, Mutex};

use super::share::Team;
use crate::Format;
use crate::heap::memory::{Card, Span, Table};

/// How much of a large object is scanned at a time.
pub(super) const PART: usize = 4 << 10;
/// The entries that a tracer keeps to itself. A model needs few to reach the shared list.
const LOCAL: usize = if cfg!(loom) { 4 } else { 512 };

/// A large object, and the part of it that has not been scanned.
#[derive(Clone, Copy)]
struct Unscanned {
    object: NonNull<u8>,
    from: usize,
    size: usize,
}

/// Work that any tracer may take.
#[derive(Default)]
pub(in crate::heap) struct WorkList {
    pub(super) shared: Mutex<Shared>,
    /// What the threads that share the work ask of each other.
    pub(super) request: AtomicU8,
}

#[derive(Default)]
pub(super) struct Shared {
    /// Mapped at its first use, and never grown: copying it would make a long pause.
    objects: Table<NonNull<u8>>,
    capacity: usize,
    large: Table<Unscanned>,
    /// Whether cards may stand for work that did not fit.
    overflowed: bool,
    pub(super) team: Team,
}

// SAFETY: its pointers are to objects, which any thread may trace during a pause.
unsafe impl Send for Shared {}

impl Shared {
    pub(super) fn has_work(&self) -> bool {
        !self.objects.is_empty() || !self.large.is_empty()
    }

    fn append(&mut self, objects: &[NonNull<u8>]) -> bool {
        if self.objects.capacity() == 0 && self.capacity > 0 {
            self.objects = Table::with_capacity(self.capacity).unwrap_or_default();
            self.capacity = self.objects.capacity();
        }
        self.objects.append(objects)
    }
}

impl WorkList {
    /// Empties the list, and bounds it for a trace of `bytes` bytes of objects. Zero bounds it
    /// so tightly that the stress mode reaches the cards.
    pub(in crate::heap) fn reset(&self, bytes: usize) {
        let shared = &mut *self.shared.lock();
        shared.capacity = if bytes == 0 {
            LOCAL
        } else {
            (bytes / 16).max(1 << 20) / size_of::<usize>()
        };
        if !(shared.capacity / 2..=2 * shared.capacity).contains(&shared.objects.capacity()) {
            shared.objects = Table::default();
        }
        shared.objects.truncate(0);
        shared.large.truncate(0);
        shared.overflowed = false;
    }

    /// Keeps every thread off the list until the guard is dropped.
    pub(in crate::heap) fn freeze(&self) -> impl Sized {
        self.shared.lock()
    }

    /// Passes `visit` each object that is on the list, and whether it is large and partly scanned.
    pub(super) fn inspect(&self, mut visit: impl FnMut(NonNull<u8>, bool)) {
        let shared = self.shared.lock();
        shared
            .objects
            .iter()
            .for_each(|&object| visit(object, false));
        shared
            .large
            .iter()
            .for_each(|large| visit(large.object, true));
    }
}

/// One tracer's end of a work list: a stack, whose older half goes to the list when it is full.
pub(super) struct Grey<'a> {
    len: usize,
    pub(super) list: &'a WorkList,
    card: Card,
    items: [MaybeUninit<NonNull<u8>>; LOCAL],
}

impl<'a> Grey<'a> {
    #[inline(always)]
    pub(super) fn new(list: &'a WorkList, card: Card) -> Self {
        Self {
            len: 0,
            list,
            card,
            items: [MaybeUninit::uninit(); LOCAL],
        }
    }

    /// Pushes the object if `wanted`, without a branch on that. On `true`, the caller must
    /// [`spill`](Self::spill) before it pushes again.
    #[inline(always)]
    #[must_use]
    pub(super) fn push_if(&mut self, object: NonNull<u8>, wanted: bool) -> bool {
        self.items[self.len % LOCAL].write(object);
        self.len += usize::from(wanted);
        self.len == LOCAL
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<NonNull<u8>> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the items below `len` are initialised.
        Some(unsafe { self.items[self.len % LOCAL].assume_init() })
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Moves the oldest `count` objects to the list, and says whether it had room.
    pub(super) fn spill(&mut self, count: usize) -> bool {
        // SAFETY: the items below `len` are initialised.
        let oldest = unsafe { self.items[..self.len][..count].assume_init_ref() };
        let fits = count == 0 || self.list.shared.lock().append(oldest);
        if fits {
            self.items.copy_within(count..self.len, 0);
            self.len -= count;
        }
        fits
    }

    /// Takes some objects from the list, when the stack is empty. Says whether there were any.
    #[inline(never)]
    pub(super) fn refill(&mut self) -> bool {
        let objects = &mut self.list.shared.lock().objects;
        let keep = objects.len() - objects.len().div_ceil(2).min(LOCAL / 2);
        self.len = self.items[..objects.len() - keep]
            .write_copy_of_slice(&objects[keep..])
            .len();
        objects.truncate(keep);
        self.len > 0
    }

    /// Has a large object scanned in parts.
    #[inline(never)]
    pub(super) fn push_large<F: Format>(&mut self, object: Span<F>) {
        let unscanned = Unscanned {
            object: object.first(),
            from: 0,
            size: object.size(),
        };
        if !self.list.shared.lock().large.push(unscanned) {
            self.overflow(object);
        }
    }

    /// A large object and the next bytes of it to scan.
    #[inline(never)]
    pub(super) fn pop_part<F: Format>(&mut self) -> Option<(NonNull<u8>, Range<usize>)> {
        let large = &mut self.list.shared.lock().large;
        let Unscanned { object, from, size } = large.last_mut()?;
        let end = if F::SCANS_IN_PARTS {
            (*size).min(*from + PART)
        } else {
            *size
        };
        let part = (*object, mem::replace(from, end)..end);
        if end == *size {
            large.truncate(large.len() - 1);
        }
        Some(part)
    }

    /// Leaves an object, which is marked or is a copy, to be found through its cards.
    pub(super) fn overflow<F: Format>(&mut self, object: Span<F>) {
        object.set_cards(self.card);
        self.list.shared.lock().overflowed = true;
    }

    /// Whether any cards may be set. The caller takes them all, or calls [`defer_cards`](Self::defer_cards).
    pub(super) fn take_overflow(&mut self) -> bool {
        mem::take(&mut self.list.shared.lock().overflowed)
    }

    pub(super) fn defer_cards(&mut self) {
        self.list.shared.lock().overflowed = true;
    }

    /// Whether there is no work here, on the list or in cards.
    pub(super) fn is_drained(&self) -> bool {
        let shared = self.list.shared.lock();
        self.len == 0 && !shared.has_work() && !shared.overflowed
    }
}
