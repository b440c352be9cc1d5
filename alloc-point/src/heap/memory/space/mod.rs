//! The heap's chunks, and which of their pages are free and resident.

mod sweep;
mod trim;

use core::ops::{Range, RangeInclusive};
use core::ptr::NonNull;

use super::chunk::{Chunk, State};
use super::os;
use super::span::Span;
use super::table::Table;
use crate::Format;

/// A chunk, with bounds on its longest runs of free pages, so that a search need not touch it.
struct Entry<F> {
    chunk: Chunk<F>,
    /// Of resident pages, and of any.
    longest: [usize; 2],
}

impl<F> Clone for Entry<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Entry<F> {}

/// The pages that somebody wants.
pub(in crate::heap) struct Request {
    /// The least and the most bytes that will do.
    pub(in crate::heap) bytes: RangeInclusive<usize>,
    pub(in crate::heap) state: State,
    /// The most bytes that may then be in use.
    pub(in crate::heap) ceiling: usize,
}

pub(in crate::heap) struct Space<F: Format> {
    /// Oldest first. Pages are taken from the front, and given back to the system from the end.
    entries: Table<Entry<F>>,
    by_address: Table<Chunk<F>>,
    /// The head of the list of chunks that have young pages.
    young: Option<NonNull<u8>>,
    /// For resident pages and for any: the chunks before this one have none free.
    searched: [usize; 2],
    /// These four count pages. The resident ones exceed neither the limit nor, for long, `keep`.
    used: usize,
    resident: usize,
    limit: usize,
    keep: usize,
    /// The pages in one of the system's, which is the least that it takes back.
    cluster: usize,
    /// The bytes of old objects, dead or alive.
    old: usize,
    /// Whether a trace of the old space is in progress.
    tracing: bool,
    poison: bool,
}

impl<F: Format> Space<F> {
    const PAGE: usize = Chunk::<F>::PAGE;

    pub(in crate::heap) fn new(limit: usize, poison: bool) -> Self {
        Self {
            entries: Table::default(),
            by_address: Table::default(),
            young: None,
            searched: [0; 2],
            used: 0,
            resident: 0,
            limit: limit / Self::PAGE,
            keep: 0,
            cluster: os::page_size().div_ceil(Self::PAGE),
            old: 0,
            tracing: false,
            poison,
        }
    }

    /// The bytes of the pages that are not free.
    pub(in crate::heap) fn used(&self) -> usize {
        self.used * Self::PAGE
    }

    /// The bytes of the pages that may be in physical memory.
    pub(in crate::heap) fn resident(&self) -> usize {
        self.resident * Self::PAGE
    }

    /// The bytes of the old objects, dead or alive.
    pub(in crate::heap) fn old(&self) -> usize {
        self.old
    }

    /// Counts objects that were made in old pages.
    #[inline]
    pub(in crate::heap) fn count_old(&mut self, bytes: usize) {
        self.old += bytes;
    }

    /// The number of chunks.
    pub(in crate::heap) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(in crate::heap) fn chunk(&self, index: usize) -> Option<Chunk<F>> {
        self.entries.get(index).map(|entry| entry.chunk)
    }

    pub(in crate::heap) fn spans(&self) -> impl Iterator<Item = Span<F>> {
        self.entries
            .iter()
            .flat_map(|entry| entry.chunk.spans_in(Chunk::<F>::USABLE))
    }

    /// The byte at any address, if it is in a page in use, with its chunk's rank by address.
    pub(in crate::heap) fn locate(&self, address: usize) -> Option<(usize, Span<F>)> {
        let after = self
            .by_address
            .partition_point(|chunk| chunk.at(0).addr().get() <= address);
        let chunk = *self.by_address[..after].last()?;
        let start = address - chunk.at(0).addr().get();
        let page = (start / Self::PAGE).min(Chunk::<F>::USABLE.end - 1);
        let in_use = start < chunk.info().end && chunk.state(page) != State::FREE;
        in_use.then_some((
            after - 1,
            Span {
                chunk,
                start,
                end: start + 1,
            },
        ))
    }

    /// Makes a span, of resident pages if it can, and says whether it reads as zero. `None` means
    /// that the ceiling or the system refused.
    pub(in crate::heap) fn take(&mut self, request: &Request) -> Option<(Span<F>, bool)> {
        let room = (request.ceiling / Self::PAGE).saturating_sub(self.used);
        let least = request.bytes.start().div_ceil(Self::PAGE);
        let most = request
            .bytes
            .end()
            .div_ceil(Self::PAGE)
            .max(least)
            .min(room);
        if least > room {
            return None;
        }
        let (resident_before, size) = (self.resident, *request.bytes.start());
        // If the system refuses, it may relent once it has been given back all that is free.
        let (span, is_zero) = self.obtain(size, most).or_else(|| {
            self.give_back(usize::MAX);
            self.obtain(size, most)
        })?;
        let (chunk, pages) = (span.chunk, span.pages());
        self.used += span.size() / Self::PAGE;
        chunk.free().clear(pages.clone());
        chunk.starts().clear(pages.clone());
        chunk.starts().set(pages.start..pages.start + 1);
        chunk.starts().set(pages.end..pages.end + 1);
        chunk.change_states(pages.clone(), |_| request.state);
        if request.state.has(State::YOUNG) {
            chunk.young().set(pages);
            if !chunk.info().listed.replace(true) {
                chunk.info().next_young.set(self.young.replace(chunk.at(0)));
            }
        }
        // The search may have passed over resident pages, in runs that were too short.
        self.trim(self.resident.saturating_sub(resident_before) * Self::PAGE);
        Some((span, is_zero))
    }

    /// Usable free pages for `size` bytes, and no more than `most`, with whether they read as zero.
    fn obtain(&mut self, size: usize, most: usize) -> Option<(Span<F>, bool)> {
        let (chunk, run) = match self.find(size.div_ceil(Self::PAGE)) {
            Some(found) => found,
            None => (self.map(size)?, Chunk::<F>::USABLE),
        };
        let mut span = chunk.span(run.start..run.end.min(run.start + most));
        span.end += chunk.extra_pages() * Self::PAGE;
        let is_zero = chunk.resident().count(span.pages()) == 0;
        let is_usable = self.commit(span);
        if !is_usable && chunk.extra_pages() > 0 {
            self.unmap(chunk);
        }
        is_usable.then_some((span, is_zero))
    }

    fn find(&mut self, count: usize) -> Option<(Chunk<F>, Range<usize>)> {
        for (kind, any) in [0, usize::MAX].into_iter().enumerate() {
            let searched = &mut self.searched[kind];
            while self
                .entries
                .get(*searched)
                .is_some_and(|entry| entry.longest[kind] == 0)
            {
                *searched += 1;
            }
            for Entry { chunk, longest } in self.entries.iter_mut().skip(*searched) {
                if longest[kind] >= count {
                    let wanted = |free, resident| free & (resident | any);
                    let mut seen = 0;
                    for run in chunk
                        .free()
                        .runs_with(chunk.resident(), Chunk::<F>::USABLE, wanted)
                    {
                        if run.len() >= count {
                            return Some((*chunk, run));
                        }
                        seen = seen.max(run.len());
                    }
                    longest[kind] = seen;
                }
            }
        }
        None
    }

    /// Makes a span's pages usable, and counts them as resident with all that share system pages.
    fn commit(&mut self, span: Span<F>) -> bool {
        let (chunk, pages, usable) = (span.chunk, span.pages(), Chunk::<F>::USABLE);
        // The page after it may be read (heap.tail), which Windows allows only once it is committed.
        // SAFETY: that lies in the chunk too.
        if !unsafe { os::commit(span.first(), span.size() + 64) } {
            return false;
        }
        let start = usable.start.max(pages.start - pages.start % self.cluster);
        let touched = start..usable.end.min(pages.end.next_multiple_of(self.cluster));
        if chunk.resident().find(false, touched.clone()) < touched.end {
            self.note_resident(chunk, touched);
            self.resident += chunk.extra_pages();
            let whole = chunk.resident().find(false, usable.clone()) == usable.end;
            if whole && chunk.info().split.take() {
                chunk.prefer_huge_pages(true);
            }
        }
        true
    }

    fn note_resident(&mut self, chunk: Chunk<F>, pages: Range<usize>) {
        self.resident += pages.len() - chunk.resident().count(pages.clone());
        chunk.resident().set(pages);
        self.note_free(chunk);
    }

    fn note_free(&mut self, chunk: Chunk<F>) {
        let index = chunk.info().index.get();
        self.entries[index].longest = [Chunk::<F>::CAPACITY; 2];
        self.searched = self.searched.map(|searched| searched.min(index));
    }

    /// Adds a chunk whose pages are all free.
    fn map(&mut self, size: usize) -> Option<Chunk<F>> {
        let has_room = self.entries.make_room() && self.by_address.make_room();
        // A heap that fits one chunk should cost no more than the pages it touches.
        let is_long = size > Chunk::<F>::CAPACITY * Self::PAGE;
        let huge = is_long || self.len() > 0 && self.resident + Chunk::<F>::CAPACITY <= self.limit;
        let (chunk, is_huge) =
            has_room.then(|| Chunk::map(size, self.len(), self.tracing, huge))??;
        self.entries.append(&[Entry {
            chunk,
            longest: [Chunk::<F>::CAPACITY; 2],
        }]);
        let rank = self
            .by_address
            .partition_point(|other| other.at(0) < chunk.at(0));
        self.by_address.append(&[chunk]);
        self.by_address[rank..].rotate_right(1);
        chunk.free().set(Chunk::<F>::USABLE);
        if is_huge && !is_long {
            // One touch brings in half of the chunk, so all of it counts.
            self.note_resident(chunk, Chunk::<F>::USABLE);
        }
        Some(chunk)
    }

    /// Frees the pages here that hold nothing, and returns their size.
    pub(in crate::heap) fn free_empty(&mut self, chunk: Chunk<F>, pages: Range<usize>) -> usize {
        self.free_unheld(chunk, pages, true)
    }

    /// The same. Unless `has_objects`, the bitmap is known to be clear.
    fn free_unheld(&mut self, chunk: Chunk<F>, pages: Range<usize>, has_objects: bool) -> usize {
        let per_page = Self::PAGE / F::ALIGN;
        let is_unused =
            |&page: &usize| chunk.page(page).holders.get() == 0 && !chunk.free().get(page);
        let before = self.used;
        let mut page = pages.start;
        while page < pages.end {
            let from = if has_objects { page } else { pages.end };
            let occupied = chunk
                .occupied()
                .find(true, from * per_page..pages.end * per_page)
                / per_page;
            let end = page + (page..occupied).take_while(is_unused).count();
            if end > page {
                chunk.free().set(page..end);
                chunk.young().clear(page..end);
                chunk.starts().set(page..page + 1);
                chunk.starts().set(end..end + 1);
                chunk.change_states(page..end, |_| State::FREE);
                self.used -= end - page;
                self.note_free(chunk);
                page = end;
            } else {
                page = chunk.free().find(false, page + 1..pages.end);
            }
        }
        (before - self.used) * Self::PAGE
    }

    fn unmap(&mut self, chunk: Chunk<F>) {
        let index = chunk.info().index.get();
        self.resident -= chunk.resident().count(Chunk::<F>::USABLE);
        self.entries.swap_remove(index);
        self.searched = self.searched.map(|searched| searched.min(index));
        if let Some(moved) = self.chunk(index) {
            moved.info().index.set(index);
        }
        let rank = self
            .by_address
            .partition_point(|other| other.at(0) < chunk.at(0));
        self.by_address[rank..].rotate_left(1);
        self.by_address.truncate(self.len());
        // SAFETY: nothing in the chunk is in use, and no table lists it.
        unsafe { chunk.unmap() };
    }
}

impl<F: Format> Chunk<F> {
    fn prefer_huge_pages(self, huge: bool) -> bool {
        os::prefer_huge_pages(self.at(0), self.info().end + 1, huge)
    }
}

impl<F: Format> Drop for Space<F> {
    fn drop(&mut self) {
        for entry in self.entries.iter() {
            // SAFETY: the heap is going, and its objects with it.
            unsafe { entry.chunk.unmap() };
        }
    }
}
