//! A vector for the collector.

use core::alloc::Layout;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use core::slice;

use super::os::Mapping;

/// A `Vec` that does not call `malloc`, and that reports a refusal of memory.
pub(in crate::heap) struct Table<T: Copy> {
    items: NonNull<T>,
    len: usize,
    capacity: usize,
    _mapping: Option<Mapping>,
}

impl<T: Copy> Default for Table<T> {
    fn default() -> Self {
        Self {
            items: NonNull::dangling(),
            len: 0,
            capacity: 0,
            _mapping: None,
        }
    }
}

impl<T: Copy> Table<T> {
    /// An empty table. Its memory becomes resident only as it is filled.
    pub(in crate::heap) fn with_capacity(capacity: usize) -> Option<Self> {
        let mapping = Mapping::new(Layout::array::<T>(capacity).ok()?)?;
        Some(Self {
            items: mapping.start().cast(),
            len: 0,
            capacity,
            _mapping: Some(mapping),
        })
    }

    /// A table of `len` zeros.
    ///
    /// # Safety
    ///
    /// Zero bytes are a valid `T`.
    pub(in crate::heap) unsafe fn zeroed(len: usize) -> Option<Self> {
        Self::with_capacity(len).map(|table| Self { len, ..table })
    }

    pub(in crate::heap) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The first item, for access that does not borrow the whole table.
    #[inline(always)]
    pub(in crate::heap) fn start(&self) -> NonNull<T> {
        self.items
    }

    /// Makes sure that the next push will succeed, unless the system refuses.
    pub(in crate::heap) fn make_room(&mut self) -> bool {
        if self.len == self.capacity {
            let capacity = (2 * self.capacity).max(4096 / size_of::<T>());
            let Some(mut larger) = Self::with_capacity(capacity) else {
                return false;
            };
            larger.append(self);
            *self = larger;
        }
        true
    }

    /// Adds an item, growing if need be, and says whether it could.
    #[must_use]
    pub(in crate::heap) fn push(&mut self, item: T) -> bool {
        self.make_room() && self.append(&[item])
    }

    /// Adds the items if they fit without growing, and says whether they did.
    pub(in crate::heap) fn append(&mut self, items: &[T]) -> bool {
        let fits = items.len() <= self.capacity - self.len;
        if fits {
            // SAFETY: there is room, and nothing refers to it.
            unsafe {
                self.items
                    .add(self.len)
                    .as_ptr()
                    .copy_from_nonoverlapping(items.as_ptr(), items.len())
            };
            self.len += items.len();
        }
        fits
    }

    pub(in crate::heap) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub(in crate::heap) fn swap_remove(&mut self, index: usize) {
        self[index] = self[self.len - 1];
        self.len -= 1;
    }
}

impl<T: Copy> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised.
        unsafe { slice::from_raw_parts(self.items.as_ptr(), self.len) }
    }
}

impl<T: Copy> DerefMut for Table<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items are initialised, and the table owns them.
        unsafe { slice::from_raw_parts_mut(self.items.as_ptr(), self.len) }
    }
}
