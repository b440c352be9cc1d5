//! What a trace offers to a host's weak tables.

use core::fmt;
use core::ptr::NonNull;

use crate::Format;
use crate::heap::Scope;
use crate::heap::memory::{Chunk, Space, State, Table};

/// What became of each object, as [`Host::after_trace`](crate::Host::after_trace) is told.
pub struct Survivors<'a, F: Format> {
    pub(super) format: &'a F,
    pub(super) space: &'a Space<F>,
    pub(super) scope: Scope,
}

impl<F: Format> Survivors<'_, F> {
    /// Which objects the trace judged. The others all survive.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The object's address from now on, or `None` if it is dead.
    ///
    /// Only the address of `object` is used, so it may come from a reference to one field. The answer
    /// is good for the whole object. A dead object can still be read until the hook returns, though
    /// its references are stale.
    ///
    /// # Safety
    ///
    /// `object` was the address of a committed object of this heap when the pause began, or is an
    /// object's address from now on.
    #[inline]
    pub unsafe fn get(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        let (_, byte) = self.space.locate(object.addr().get())?;
        // SAFETY: by the caller's promise.
        unsafe { fate(self.format, self.scope, byte.first()) }
    }
}

impl<F: Format> fmt::Debug for Survivors<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Survivors").field(&self.scope).finish()
    }
}

/// An object's address from now on, if the trace has reached it or does not judge it.
///
/// # Safety
///
/// As for [`Survivors::get`], and nothing has been swept.
#[inline]
pub(super) unsafe fn fate<F: Format>(
    format: &F,
    scope: Scope,
    object: NonNull<u8>,
) -> Option<NonNull<u8>> {
    // SAFETY: by the caller's promise.
    unsafe {
        let state = Chunk::<F>::state_of(object);
        let is_judged = match scope {
            Scope::Young => state.has(State::YOUNG),
            Scope::Old => !state.has(State::YOUNG),
            Scope::Whole => true,
        };
        if !is_judged || Chunk::<F>::is_marked(object) {
            Some(object)
        } else {
            state.has(State::MOVING).then(|| format.forwarded(object))?
        }
    }
}

/// Counts entries from one, so that zero is the end of a list.
type Link = usize;

#[derive(Clone, Copy)]
struct Entry {
    key: NonNull<u8>,
    value: NonNull<u8>,
    next: Link,
}

/// The entries in a page of the table. Pages never move, so growing takes no long pause.
const PAGE: usize = 1 << 14;
/// Keys within this many bytes share a bucket.
const BUCKET: usize = 64;
/// The table has a bucket for each so many bytes of the objects, few of which are keys.
const SPREAD: usize = 512;

/// Values that wait for their keys to be reached, hashed by the key's address (heap.ephemeron).
#[derive(Default)]
pub(super) struct Ephemerons {
    /// How many values wait. While it is zero, a tracer pays one branch for each object.
    waiting: usize,
    buckets: Table<Link>,
    pages: Table<NonNull<Entry>>,
    /// Entries in use, with the first of each page, which holds that page's own table.
    len: usize,
    /// The values whose keys have been reached.
    ready: Link,
    /// The bytes of objects among which the keys lie.
    extent: usize,
}

impl Ephemerons {
    /// The entries at the start of a page that hold its owner.
    const RESERVED: usize = size_of::<Table<Entry>>().div_ceil(size_of::<Entry>());

    pub(super) fn new(extent: usize) -> Self {
        let mut table = Self::default();
        table.extent = extent;
        table
    }

    fn entry(&mut self, link: Link) -> &mut Entry {
        // SAFETY: links are to entries that `defer` wrote, in pages that are still mapped.
        unsafe { self.pages[link / PAGE].add(link % PAGE).as_mut() }
    }

    fn bucket(&self, key: NonNull<u8>) -> usize {
        (key.addr().get() / BUCKET) & (self.buckets.len() - 1)
    }

    /// Makes `value` ready once `key` is reached. On `false` the system refused memory.
    pub(super) fn defer(&mut self, key: NonNull<u8>, value: NonNull<u8>) -> bool {
        if self.buckets.is_empty() {
            // SAFETY: zero is the empty list.
            let Some(buckets) =
                (unsafe { Table::zeroed((self.extent / SPREAD).max(512).next_power_of_two()) })
            else {
                return false;
            };
            self.buckets = buckets;
        }
        if self.len.is_multiple_of(PAGE) {
            let Some(page) =
                Table::<Entry>::with_capacity(PAGE).filter(|page| self.pages.push(page.start()))
            else {
                return false;
            };
            // SAFETY: the reserved entries have room for it, and `release` reads it back.
            unsafe { page.start().cast().write(page) };
            self.len += Self::RESERVED;
        }
        let (link, bucket) = (self.len, self.bucket(key));
        let next = core::mem::replace(&mut self.buckets[bucket], link);
        // SAFETY: the last page has room.
        unsafe {
            self.pages[link / PAGE]
                .add(link % PAGE)
                .write(Entry { key, value, next })
        };
        self.len += 1;
        self.waiting += 1;
        true
    }

    /// Tells the table that a trace has reached the object that was at `key`.
    #[inline(always)]
    pub(super) fn reached(&mut self, key: NonNull<u8>) {
        if self.waiting > 0 {
            self.wake(key);
        }
    }

    #[cold]
    #[inline(never)]
    fn wake(&mut self, key: NonNull<u8>) {
        let bucket = self.bucket(key);
        let (mut link, mut others) = (self.buckets[bucket], 0);
        if link == 0 {
            return;
        }
        while link != 0 {
            let is_woken = self.entry(link).key == key;
            let head = core::mem::replace(
                if is_woken {
                    &mut self.ready
                } else {
                    &mut others
                },
                link,
            );
            self.waiting -= usize::from(is_woken);
            link = core::mem::replace(&mut self.entry(link).next, head);
        }
        self.buckets[bucket] = others;
    }

    pub(super) fn any_waiting(&self) -> bool {
        self.waiting > 0
    }

    pub(super) fn any_ready(&self) -> bool {
        self.ready != 0
    }

    /// A value that must now be traced.
    pub(super) fn pop_ready(&mut self) -> Option<NonNull<u8>> {
        let Entry { value, next, .. } = *self.any_ready().then(|| self.entry(self.ready))?;
        self.ready = next;
        Some(value)
    }

    /// Forgets the entries, and gives back some of their memory. Says whether there was any.
    pub(super) fn release(&mut self) -> bool {
        (self.waiting, self.ready, self.len) = (0, 0, 0);
        let Some(&page) = self.pages.last() else {
            (self.buckets, self.pages) = Default::default();
            return false;
        };
        self.pages.truncate(self.pages.len() - 1);
        // SAFETY: `defer` put the page's owner there, and no link to the page is left.
        drop(unsafe { page.cast::<Table<Entry>>().read() });
        true
    }
}

impl Drop for Ephemerons {
    fn drop(&mut self) {
        while self.release() {}
    }
}
