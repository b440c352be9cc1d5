//! Free gaps among old objects. They are found in the `occupied` bitmap, so there is no free list.

use super::chunk::{Chunk, LARGE, State};
use super::space::Space;
use super::span::Span;
use crate::Format;

/// Sizes up to this share a cursor. Above it, each power of two has its own, so that a search for a
/// long hole does not pass over the short ones for good.
const SMALL: usize = 128;
const CLASSES: usize = (LARGE / SMALL).ilog2() as usize + 1;

/// A place in the space. Any place is safe to search from, even after the chunks have changed.
#[derive(Clone, Copy, Default)]
struct Cursor {
    chunk: usize,
    offset: usize,
}

/// How long a search may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::heap) enum Effort {
    /// A microsecond or two, after which fresh pages are the better choice.
    Brief,
    /// As long as a short pause can spare, for when few fresh pages are left.
    Patient,
    /// All the rest of the space.
    Exhaustive,
}

/// Where the search for holes has got to since the last sweep.
#[derive(Default)]
pub(in crate::heap) struct Holes {
    cursors: [Cursor; CLASSES],
    /// The unused end of the span that was last taken for copies.
    frontier: Cursor,
    /// The cursor that found the latest hole. `None` is the frontier.
    latest: Option<usize>,
}

impl Holes {
    /// Starts the searches again, because a sweep has made new holes.
    pub(in crate::heap) fn rewind(&mut self) {
        self.cursors = Default::default();
    }

    /// The next hole of at least `size` bytes, which is at most [`LARGE`]. It stays free until the
    /// caller occupies it, which it does before the next search.
    #[inline]
    pub(in crate::heap) fn find<F: Format>(
        &mut self,
        space: &Space<F>,
        size: usize,
        effort: Effort,
    ) -> Option<Span<F>> {
        let class = (size.max(SMALL).next_power_of_two() / SMALL).ilog2() as usize;
        self.latest = Some(class);
        let steps = match effort {
            Effort::Brief => 256,
            Effort::Patient => 16 << 10,
            Effort::Exhaustive => usize::MAX,
        };
        self.cursors[class].search(space, size, steps)
    }

    /// Like [`find`](Self::find), at the frontier only.
    pub(in crate::heap) fn resume<F: Format>(
        &mut self,
        space: &Space<F>,
        size: usize,
    ) -> Option<Span<F>> {
        self.latest = None;
        { self.frontier }.search(space, size, 1)
    }

    /// Moves the frontier to a fresh span, and frees the pages that the last one did not need.
    pub(in crate::heap) fn advance<F: Format>(&mut self, space: &mut Space<F>, fresh: Span<F>) {
        let page = self.frontier.offset / Chunk::<F>::PAGE;
        if let Some(chunk) = space.chunk(self.frontier.chunk)
            && chunk.state(page) == State::WATCHED
            && (chunk.at(0) != fresh.chunk.at(0) || !fresh.pages().contains(&page))
        {
            space.free_empty(chunk, page..chunk.span_around(page).pages().end);
        }
        self.latest = None;
        self.frontier.chunk = fresh.chunk.info().index.get();
        self.frontier.offset = fresh.start;
    }

    /// Says how much of the latest hole was used, so that the rest is found next.
    #[inline]
    pub(in crate::heap) fn used<F>(&mut self, used: Span<F>) {
        self.latest
            .map_or(&mut self.frontier, |class| &mut self.cursors[class])
            .offset = used.end;
    }
}

impl Cursor {
    #[inline]
    fn search<F: Format>(
        &mut self,
        space: &Space<F>,
        size: usize,
        steps: usize,
    ) -> Option<Span<F>> {
        let (usable, page_size) = (Chunk::<F>::USABLE, Chunk::<F>::PAGE);
        let per_page = page_size / F::ALIGN;
        for _ in 0..steps {
            let chunk = space.chunk(self.chunk)?;
            let is_open =
                |page| chunk.state(page) == State::WATCHED && chunk.page(page).holders.get() == 0;
            let mut page = self.offset / page_size;
            if page >= usable.end || chunk.extra_pages() > 0 {
                *self = Self {
                    chunk: self.chunk + 1,
                    offset: 0,
                };
                continue;
            }
            if !is_open(page) {
                self.offset = chunk
                    .free()
                    .find(false, usable.start.max(page + 1)..usable.end)
                    * page_size;
                continue;
            }
            let mut edge = (page + 1) * per_page;
            let start = chunk.occupied().find(false, self.offset / F::ALIGN..edge);
            let mut end = chunk.occupied().find(true, start..edge);
            // A page's worth is enough, and keeps the search short.
            while start < end && end == edge && (end - start) * F::ALIGN < size.max(page_size) {
                page += 1;
                if !is_open(page) || chunk.starts().get(page) {
                    break;
                }
                edge += per_page;
                end = chunk.occupied().find(true, end..edge);
            }
            self.offset = end * F::ALIGN;
            if (end - start) * F::ALIGN >= size {
                return Some(Span {
                    chunk,
                    start: start * F::ALIGN,
                    end: self.offset,
                });
            }
        }
        None
    }
}
