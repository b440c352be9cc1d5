//! How a chunk is laid out, and the side tables that describe its pages.
//!
//! ```text
//! | page states | `Page`s | 4 page bitmaps | `Info` | occupied | marks | pages for objects | tail |
//! ```
//!
//! A chunk is aligned to its size, so masking an object's address finds its tables. Pages are handed
//! out in runs, called spans, and no object crosses from one span to the next. An object too large
//! for a chunk has a longer one to itself, whose tables describe only its beginning.
//!
//! `occupied` and `marks` have a bit for each `ALIGN` bytes, and set the bits of a whole object. So
//! a run of set bits is objects, end to end, and a run of clear ones is free (heap.bits).

use core::alloc::Layout;
use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::{BitOr, Range};
use core::ptr::NonNull;
use core::sync::atomic::AtomicBool;

use super::bits::Bits;
use super::os::{self, Mapping};
use super::span::Span;
use crate::Format;

/// A chunk's size and alignment. Miri would take most of a minute over a full-sized one's bitmaps.
pub(in crate::heap) const CHUNK: usize = if cfg!(miri) { 256 << 10 } else { 4 << 20 };
/// A page's size, unless the objects' alignment is larger.
pub(in crate::heap) const LEAST_PAGE: usize = 4 << 10;
/// A larger object has a span to itself, and never moves.
pub(in crate::heap) const LARGE: usize = 32 << 10;
/// A chunk keeps its page states in a part of this window that depends on its address. At one offset
/// in every chunk, they would all compete for the same few sets of the cache.
pub(in crate::heap) const STATE_WINDOW: usize = 32 << 10;

/// What the barrier and the tracers must know of a page, as flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(in crate::heap) struct State(pub(in crate::heap) u8);

impl State {
    pub(in crate::heap) const FREE: Self = Self(0);
    /// Stores to its objects are logged. With no other flag, this is a page of small old objects.
    pub(in crate::heap) const WATCHED: Self = Self(1);
    /// Its objects were allocated since the last pause.
    pub(in crate::heap) const YOUNG: Self = Self(2);
    /// A collection copies its survivors out.
    pub(in crate::heap) const MOVING: Self = Self(4);
    /// During a collection: some of its objects are marked, and stay.
    pub(in crate::heap) const PINNED: Self = Self(8);
    /// It is part of a large object.
    pub(in crate::heap) const LARGE: Self = Self(16);

    /// Whether it has any of these flags.
    #[inline(always)]
    pub(in crate::heap) fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub(in crate::heap) fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    /// The state that a collection leaves it in.
    pub(super) fn settled(self) -> Self {
        match self {
            Self::FREE => self,
            _ => Self(self.0 & Self::LARGE.0) | Self::WATCHED,
        }
    }
}

impl BitOr for State {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The rest of what is known of a page. Zero bytes are valid.
pub(super) struct Page {
    pub(super) cards: [AtomicBool; 2],
    /// Held by a member of a team while it decides where one of the page's objects goes.
    pub(super) is_locked: AtomicBool,
    /// How many threads may still write a part of it that holds no object (heap.held).
    pub(super) holders: Cell<u16>,
    /// Its occupied bytes, when they were last [noted](Span::note_occupancy).
    pub(super) occupancy: Cell<u16>,
}

/// What is known of a whole chunk.
pub(super) struct Info {
    mapping: Cell<Option<Mapping>>,
    /// The end of the pages for objects.
    pub(super) end: usize,
    /// The bytes of its one object that lie beyond the tables' reach.
    pub(super) beyond: usize,
    /// Whether any card of each kind may be set.
    pub(super) cards: [AtomicBool; 2],
    /// Its place in the space's table.
    pub(super) index: Cell<usize>,
    /// Whether a trace has begun since it was swept, so that its marks are in use.
    pub(super) unswept: Cell<bool>,
    /// Whether it is on the list of chunks with young pages, and the next one there.
    pub(super) listed: Cell<bool>,
    pub(super) next_young: Cell<Option<NonNull<u8>>>,
    /// Whether it has given up huge pages, because some of its pages were discarded.
    pub(super) split: Cell<bool>,
}

/// A mapped chunk. Its holder has the heap's lock, or else uses only what is atomic or constant, and
/// does not keep it across anything that can unmap it.
pub(in crate::heap) struct Chunk<F>(NonNull<u8>, PhantomData<fn() -> F>);

impl<F> Clone for Chunk<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Chunk<F> {}

impl<F: Format> Chunk<F> {
    pub(in crate::heap) const PAGE: usize = if F::ALIGN > LEAST_PAGE {
        F::ALIGN
    } else {
        LEAST_PAGE
    };
    pub(super) const PAGES: usize = CHUNK / Self::PAGE;
    pub(in crate::heap) const GRANULES: usize = CHUNK / F::ALIGN;

    const PAGE_BITMAPS: usize = STATE_WINDOW + Self::PAGES * size_of::<Page>();
    const INFO: usize = Self::PAGE_BITMAPS + 4 * Bits::size(Self::PAGES);
    const OCCUPIED: usize = (Self::INFO + size_of::<Info>()).next_multiple_of(64);
    const MARKS: usize = Self::OCCUPIED + Bits::size(Self::GRANULES);

    /// The pages that can hold objects. The last is left out, so that a read may run past the end
    /// of any object (heap.tail).
    pub(in crate::heap) const USABLE: Range<usize> =
        (Self::MARKS + Bits::size(Self::GRANULES)).div_ceil(Self::PAGE)..Self::PAGES - 1;
    pub(in crate::heap) const CAPACITY: usize = Self::USABLE.end - Self::USABLE.start;

    /// Maps a chunk with room for at least `size` bytes, and says whether it has huge pages, which
    /// are asked for if `huge`. No page is committed or free yet.
    pub(super) fn map(
        size: usize,
        index: usize,
        unswept: bool,
        huge: bool,
    ) -> Option<(Self, bool)> {
        let end = (Self::USABLE.start + size.div_ceil(Self::PAGE).max(Self::CAPACITY))
            .checked_mul(Self::PAGE)?;
        // A short tail leaves an allocator room for its own header before the next chunk.
        let mapping =
            Mapping::reserve(Layout::from_size_align(end.checked_add(128)?, CHUNK).ok()?)?;
        let base = mapping.start();
        // Before the tables are written, or the half of the chunk that has them would get small pages.
        let is_huge = os::prefer_huge_pages(base, end + 1, huge) && huge;
        // SAFETY: the tables and the tail lie in the mapping, and zeros suit all but `Info`.
        unsafe {
            if !os::commit(base, Self::USABLE.start * Self::PAGE) || !os::commit(base.add(end), 128)
            {
                return None;
            }
            base.add(Self::INFO).cast().write(Info {
                mapping: Cell::new(Some(mapping)),
                end,
                beyond: size.saturating_sub(Self::CAPACITY * Self::PAGE),
                cards: Default::default(),
                index: Cell::new(index),
                unswept: Cell::new(unswept),
                listed: Cell::new(false),
                next_young: Cell::new(None),
                split: Cell::new(false),
            });
        }
        Some((Self(base, PhantomData), is_huge))
    }

    /// # Safety
    ///
    /// Nothing will use the chunk or its objects again.
    pub(super) unsafe fn unmap(self) {
        let mapping = self.info().mapping.take();
        drop(mapping);
    }

    /// The chunk around an address, and the address's offset in it.
    ///
    /// # Safety
    ///
    /// `at` lies in the first [`CHUNK`] bytes of a chunk of this format, as every object's start does.
    #[inline(always)]
    pub(in crate::heap) unsafe fn around(at: NonNull<u8>) -> (Self, usize) {
        // SAFETY: a chunk is not at address zero.
        let base = unsafe { NonNull::new_unchecked(at.as_ptr().map_addr(|at| at & !(CHUNK - 1))) };
        (Self(base, PhantomData), at.addr().get() % CHUNK)
    }

    /// The state of an object's page: the published sequence of the write barrier.
    ///
    /// # Safety
    ///
    /// As for [`around`](Self::around).
    #[inline(always)]
    pub(in crate::heap) unsafe fn state_of(object: NonNull<u8>) -> State {
        // SAFETY: the same contract, and the window is the start of the chunk.
        unsafe {
            Self::around(object)
                .0
                .state_at(object.addr().get() / Self::PAGE)
                .read()
        }
    }

    /// Whether the current trace has reached an object.
    ///
    /// # Safety
    ///
    /// As for [`around`](Self::around).
    #[inline(always)]
    pub(in crate::heap) unsafe fn is_marked(object: NonNull<u8>) -> bool {
        // SAFETY: the same contract.
        let (chunk, offset) = unsafe { Self::around(object) };
        chunk.marks().get(offset / F::ALIGN)
    }

    #[inline(always)]
    pub(in crate::heap) fn at(self, offset: usize) -> NonNull<u8> {
        // SAFETY: the offsets that the heap computes lie in the chunk.
        unsafe { self.0.add(offset) }
    }

    /// A state needs no atomic access. A thread without the heap's lock reads only that of an object
    /// which it holds, and that was set before the object was published, or during a stop.
    #[inline(always)]
    fn state_at(self, page_number: usize) -> NonNull<State> {
        self.at(page_number % STATE_WINDOW).cast()
    }

    #[inline(always)]
    pub(in crate::heap) fn state(self, page: usize) -> State {
        // SAFETY: the window is the start of the chunk, and no write races with this.
        unsafe {
            self.state_at(self.0.addr().get() / Self::PAGE + page)
                .read()
        }
    }

    #[inline]
    pub(in crate::heap) fn change_states(
        self,
        pages: Range<usize>,
        change: impl Fn(State) -> State,
    ) {
        let first = self.state_at(self.0.addr().get() / Self::PAGE);
        for page in pages.start..pages.end.min(Self::PAGES) {
            // SAFETY: a chunk's states lie together, since their number divides the window's size.
            unsafe { first.add(page).write(change(first.add(page).read())) };
        }
    }

    #[inline(always)]
    pub(super) fn page(&self, page: usize) -> &Page {
        assert!(page < Self::PAGES);
        // SAFETY: the table has an entry for each page.
        unsafe { self.at(STATE_WINDOW).cast::<Page>().add(page).as_ref() }
    }

    #[inline(always)]
    pub(super) fn info(&self) -> &Info {
        // SAFETY: `map` wrote it.
        unsafe { self.at(Self::INFO).cast().as_ref() }
    }

    #[inline(always)]
    fn page_bitmap(self, index: usize) -> Bits {
        // SAFETY: there are four of them here.
        unsafe {
            Bits::new(
                self.at(Self::PAGE_BITMAPS + index * Bits::size(Self::PAGES)),
                Self::PAGES,
            )
        }
    }

    #[inline(always)]
    pub(super) fn free(self) -> Bits {
        self.page_bitmap(0)
    }

    /// The pages that may be in physical memory. The others read as zero.
    #[inline(always)]
    pub(super) fn resident(self) -> Bits {
        self.page_bitmap(1)
    }

    #[inline(always)]
    pub(in crate::heap) fn young(self) -> Bits {
        self.page_bitmap(2)
    }

    /// The pages at which a span, or a run of free pages after one, begins.
    #[inline(always)]
    pub(super) fn starts(self) -> Bits {
        self.page_bitmap(3)
    }

    /// The bytes that hold an object, dead or alive, or belong to a thread's buffer.
    #[inline(always)]
    pub(in crate::heap) fn occupied(self) -> Bits {
        // SAFETY: the layout has room for it.
        unsafe { Bits::new(self.at(Self::OCCUPIED), Self::GRANULES) }
    }

    /// The bytes of the objects that the current trace has reached.
    #[inline(always)]
    pub(in crate::heap) fn marks(self) -> Bits {
        // SAFETY: the layout has room for it.
        unsafe { Bits::new(self.at(Self::MARKS), Self::GRANULES) }
    }

    /// The pages of its one object that lie beyond its tables' reach. Zero for an ordinary chunk.
    #[inline]
    pub(super) fn extra_pages(self) -> usize {
        self.info().end / Self::PAGE - Self::USABLE.end
    }

    /// The offset at which its pages for objects end.
    pub(in crate::heap) fn end(self) -> usize {
        self.info().end
    }

    #[inline]
    pub(in crate::heap) fn is_unswept(self) -> bool {
        self.info().unswept.get()
    }

    #[inline(always)]
    pub(in crate::heap) fn span(self, pages: Range<usize>) -> Span<F> {
        Span {
            chunk: self,
            start: pages.start * Self::PAGE,
            end: pages.end * Self::PAGE,
        }
    }

    /// The span that a page in use belongs to.
    pub(in crate::heap) fn span_around(self, page: usize) -> Span<F> {
        let starts = self.starts();
        self.span(starts.last_set(page)..starts.find(true, page + 1..Self::USABLE.end))
    }

    /// The spans in use among some pages, which no span crosses.
    pub(super) fn spans_in(self, pages: Range<usize>) -> impl Iterator<Item = Span<F>> {
        let mut page = pages.start;
        core::iter::from_fn(move || {
            page = self.free().find(false, page..pages.end);
            let span = (page < pages.end).then(|| self.span_around(page))?;
            page = span.pages().end;
            Some(span)
        })
    }
}
