//! Flags that say "scan this page". They stand in for a list that is full, and need no memory.

use core::sync::atomic::Ordering::Relaxed;

use super::chunk::Chunk;
use super::space::Space;
use super::span::Span;
use crate::Format;

/// Who must scan a page.
#[derive(Clone, Copy)]
pub(in crate::heap) enum Card {
    /// The next minor collection, or the collection that is copying now.
    Dirty,
    /// The marker: an object here is marked, and has not been scanned.
    Grey,
}

// ORDERING: cards are Relaxed, with no partner. They are taken only after a stop, or the work list's
// lock, has ordered all who set them.
impl<F: Format> Chunk<F> {
    /// A card covers a page, or more in a chunk that is longer than its tables.
    fn card_size(self) -> usize {
        self.info().end.div_ceil(Self::PAGES).next_power_of_two()
    }

    /// Clears the first run of set cards in one span, of a length that is quick to scan.
    fn take_cards(self, card: Card) -> Option<Span<F>> {
        let flag = |page| &self.page(page).cards[card as usize];
        let first = (0..Self::PAGES).find(|&page| flag(page).load(Relaxed))?;
        let span_end = match self.extra_pages() {
            0 => self.span_around(first).pages().end,
            _ => Self::PAGES,
        };
        let count = if F::SCANS_IN_PARTS {
            (first..span_end.min(first + 16))
                .take_while(|&page| flag(page).load(Relaxed))
                .count()
        } else {
            // Otherwise each run would have the whole of a large object scanned again.
            span_end - first
        };
        (first..first + count).for_each(|page| flag(page).store(false, Relaxed));
        let start = (first * self.card_size()).max(Self::USABLE.start * Self::PAGE);
        Some(Span {
            chunk: self,
            start,
            end: (first + count) * self.card_size(),
        })
    }
}

impl<F: Format> Span<F> {
    fn cards(self) -> core::ops::Range<usize> {
        let size = self.chunk.card_size();
        self.start / size..self.end.div_ceil(size)
    }

    /// Asks for these bytes to be scanned. Any thread may call it.
    pub(in crate::heap) fn set_cards(self, card: Card) {
        for page in self.cards() {
            self.chunk.page(page).cards[card as usize].store(true, Relaxed);
        }
        self.chunk.info().cards[card as usize].store(true, Relaxed);
    }

    pub(in crate::heap) fn has_card(self, card: Card) -> bool {
        self.cards()
            .any(|page| self.chunk.page(page).cards[card as usize].load(Relaxed))
    }
}

impl<F: Format> Space<F> {
    /// Some bytes whose cards were set, and now are not. They lie in one span.
    ///
    /// `hint` is where the search begins, and starts as zero.
    pub(in crate::heap) fn take_cards(&self, card: Card, hint: &mut usize) -> Option<Span<F>> {
        for _ in 0..self.len() {
            *hint %= self.len();
            let chunk = self.chunk(*hint)?;
            let any = &chunk.info().cards[card as usize];
            if any.load(Relaxed) {
                match chunk.take_cards(card) {
                    Some(span) => return Some(span),
                    None => any.store(false, Relaxed),
                }
            }
            *hint += 1;
        }
        None
    }
}
