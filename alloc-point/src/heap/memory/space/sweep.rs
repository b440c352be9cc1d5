//! Freeing what a trace did not mark.

use core::iter;
use core::ops::Range;
use core::ptr::NonNull;

use super::{Chunk, Entry, Space, Span, State};
use crate::Format;

/// What the stress mode writes over freed memory.
const POISON: u8 = 0xDB;

impl<F: Format> Space<F> {
    /// Makes the marked objects of some pages their only ones, and all of them old.
    fn sweep_pages(
        &mut self,
        chunk: Chunk<F>,
        pages: Range<usize>,
        keep_marks: bool,
    ) -> (usize, usize) {
        let granules = chunk.span(pages.clone()).granules();
        if self.poison {
            let dead = |occupied, marks: usize| occupied & !marks;
            for run in chunk
                .occupied()
                .runs_with(chunk.marks(), granules.clone(), dead)
            {
                // SAFETY: these bytes were objects that nothing reaches.
                unsafe {
                    chunk
                        .at(run.start * F::ALIGN)
                        .write_bytes(POISON, run.len() * F::ALIGN)
                };
            }
        }
        let (before, after) = chunk.occupied().replace(granules.clone(), chunk.marks());
        if after > 0 && !keep_marks {
            chunk.marks().clear(granules);
        }
        chunk.change_states(pages.clone(), State::settled);
        if chunk.extra_pages() == 0 {
            self.free_unheld(chunk, pages, after > 0);
        }
        (chunk.bytes_in(before), chunk.bytes_in(after))
    }

    /// Takes the next chunk off the list of those with young pages.
    fn pop_young(&mut self) -> Option<Chunk<F>> {
        // SAFETY: the list holds chunks, which are not unmapped while they are on it.
        let (chunk, _) = unsafe { Chunk::<F>::around(self.young?) };
        chunk.info().listed.set(false);
        self.young = chunk.info().next_young.take();
        Some(chunk)
    }

    /// Frees the young objects that are not marked, and makes the rest old.
    pub(in crate::heap) fn sweep_young(&mut self) {
        while let Some(chunk) = self.pop_young() {
            for pages in chunk.young().runs(true, Chunk::<F>::USABLE) {
                chunk.young().clear(pages.clone());
                self.old += self.sweep_pages(chunk, pages, chunk.is_unswept()).1;
            }
            self.unmap_if_dead(chunk);
        }
    }

    /// Each run of young pages.
    fn young_runs(&self) -> impl Iterator<Item = Span<F>> {
        // SAFETY: as in `pop_young`.
        let chunk = |base: Option<NonNull<u8>>| Some(unsafe { Chunk::<F>::around(base?) }.0);
        let chunks = iter::successors(chunk(self.young), move |it| {
            chunk(it.info().next_young.get())
        });
        chunks.flat_map(|chunk| {
            chunk
                .young()
                .runs(true, Chunk::<F>::USABLE)
                .map(move |run| chunk.span(run))
        })
    }

    pub(in crate::heap) fn young_spans(&self) -> impl Iterator<Item = Span<F>> {
        self.young_runs()
            .flat_map(|run| run.chunk.spans_in(run.pages()))
    }

    /// The bytes of the young objects that are marked.
    pub(in crate::heap) fn young_survivors(&self) -> usize {
        self.young_runs()
            .map(|run| run.chunk.marks().count(run.granules()) * F::ALIGN)
            .sum()
    }

    /// Marks every young object, so that the next sweep of them promotes them all.
    pub(in crate::heap) fn mark_young(&mut self) {
        for run in self.young_runs() {
            run.chunk
                .marks()
                .replace(run.granules(), run.chunk.occupied());
        }
    }

    /// Begins a trace of the old space. No mark is set.
    pub(in crate::heap) fn begin_trace(&mut self) {
        self.tracing = true;
        self.entries
            .iter()
            .for_each(|entry| entry.chunk.info().unswept.set(true));
    }

    /// Ends it. Each chunk must now be swept, or have its marks cleared.
    pub(in crate::heap) fn end_trace(&mut self) {
        self.tracing = false;
    }

    /// Forgets a trace that is in progress.
    pub(in crate::heap) fn cancel_trace(&mut self) {
        self.end_trace();
        for Entry { chunk, .. } in self.entries.iter() {
            chunk.marks().clear(0..Chunk::<F>::GRANULES);
            chunk.info().unswept.set(false);
        }
    }

    /// Frees a chunk's unmarked old objects, unless that has been done. It may remove the chunk, and
    /// put the last one in its place, so sweep from the end.
    pub(in crate::heap) fn sweep(&mut self, index: usize) {
        if let Some(chunk) = self
            .chunk(index)
            .filter(|chunk| chunk.info().unswept.take())
        {
            let old = |young: usize, free: usize| !(young | free);
            for pages in chunk
                .young()
                .runs_with(chunk.free(), Chunk::<F>::USABLE, old)
            {
                let (before, after) = self.sweep_pages(chunk, pages, false);
                self.old -= before - after;
            }
            self.unmap_if_dead(chunk);
        }
    }

    /// Frees every unmarked object, old or young.
    pub(in crate::heap) fn sweep_all(&mut self) {
        self.sweep_young();
        (0..self.len()).rev().for_each(|index| self.sweep(index));
    }

    /// Unmaps the chunk of an object that had it to itself, and is gone.
    fn unmap_if_dead(&mut self, chunk: Chunk<F>) {
        let first = chunk.span(Chunk::<F>::USABLE).split(F::ALIGN).0;
        let is_empty = !chunk.occupied().get(first.granules().start) && !first.is_held();
        if chunk.extra_pages() > 0 && is_empty && !chunk.info().listed.get() {
            self.used -= Chunk::<F>::CAPACITY + chunk.extra_pages();
            self.resident -= chunk.extra_pages();
            self.unmap(chunk);
        }
    }
}

impl<F: Format> Chunk<F> {
    /// The bytes of objects that so many bits stand for.
    fn bytes_in(self, granules: usize) -> usize {
        let beyond = if granules > 0 { self.info().beyond } else { 0 };
        granules * F::ALIGN + beyond
    }
}
