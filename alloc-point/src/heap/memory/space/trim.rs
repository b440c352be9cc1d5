//! Giving free pages back to the system.

use super::{Chunk, Entry, Space, State, os};
use crate::Format;

impl<F: Format> Space<F> {
    /// Sets how many bytes are worth keeping resident.
    pub(in crate::heap) fn keep(&mut self, bytes: usize) {
        self.keep = bytes / Self::PAGE;
    }

    /// Gives back about `most` bytes of what is not worth keeping, and all that exceeds the limit.
    pub(in crate::heap) fn trim(&mut self, most: usize) {
        // The slack lets a heap that is growing keep the rest of its newest chunk.
        let slack = if self.used > self.keep {
            Chunk::<F>::CAPACITY
        } else {
            0
        };
        let surplus = self
            .resident
            .saturating_sub(self.keep.max(self.used + slack));
        let count = surplus
            .min(most / Self::PAGE)
            .max(self.resident.saturating_sub(self.limit));
        let is_worthwhile =
            surplus > Chunk::<F>::CAPACITY || self.resident > self.limit || most == usize::MAX;
        if count > 0 && is_worthwhile {
            self.give_back(count);
        }
    }

    /// Gives `count` free pages back to the system, or as many as it can.
    pub(super) fn give_back(&mut self, count: usize) {
        let (goal, usable) = (self.resident.saturating_sub(count), Chunk::<F>::USABLE);
        // Whole chunks go first, since that splits no huge page.
        for index in (0..self.len()).rev() {
            let Entry { chunk, longest } = self.entries[index];
            let is_empty = || {
                chunk.free().find(false, usable.clone()) == usable.end && !chunk.info().listed.get()
            };
            let is_wanted = || chunk.resident().count(usable.clone()) > self.resident - goal;
            if longest[1] == Chunk::<F>::CAPACITY && is_empty() && !is_wanted() {
                self.unmap(chunk);
            }
        }
        for index in (0..self.len()).rev() {
            if self.resident > goal && self.entries[index].longest[0] > 0 {
                self.discard(self.entries[index].chunk, goal);
            }
        }
    }

    /// Discards a chunk's free pages until only `goal` pages are resident.
    fn discard(&mut self, chunk: Chunk<F>, goal: usize) {
        for run in chunk
            .free()
            .runs_with(chunk.resident(), Chunk::<F>::USABLE, |free, resident| {
                free & resident
            })
        {
            // An object may be read 64 bytes into the next page, which must stay committed (heap.tail).
            let guard = cfg!(windows) && chunk.state(run.start - 1) != State::FREE;
            let start = (run.start + usize::from(guard)).next_multiple_of(self.cluster);
            let end = run
                .end
                .min((start + self.resident.saturating_sub(goal)).next_multiple_of(self.cluster));
            let span = chunk.span(start..(end - end % self.cluster).max(start));
            if span.size() == 0 {
                continue;
            }
            if !chunk.info().split.replace(true) {
                chunk.prefer_huge_pages(false);
            }
            // SAFETY: the pages are free.
            if unsafe { os::discard(span.first(), span.size()) } {
                self.resident -= chunk.resident().count(span.pages());
                chunk.resident().clear(span.pages());
            }
        }
    }
}
