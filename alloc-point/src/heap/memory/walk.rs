//! Finding the objects in a range of memory.

use core::iter;

use super::bits::Bits;
use super::chunk::{Chunk, State};
use super::span::Span;
use crate::Format;

impl<F: Format> Span<F> {
    /// The bitmap of the objects here whose references are sound. Once marking is over, a dead
    /// object's referents may have been swept, so only the marked ones count.
    pub(in crate::heap) fn intact(self, has_judged: bool) -> Bits {
        if has_judged && self.chunk.is_unswept() && !self.state().has(State::YOUNG) {
            self.chunk.marks()
        } else {
            self.chunk.occupied()
        }
    }

    /// Each object of `bits` that starts here. Nothing is read outside, even if sizes are wrong.
    ///
    /// # Safety
    ///
    /// No object of `bits` crosses this range's start, and none has been forwarded. The mutators are
    /// stopped, and their buffers settled.
    #[inline]
    pub(in crate::heap) unsafe fn objects(
        self,
        format: &F,
        bits: Bits,
    ) -> impl Iterator<Item = Self> {
        let mut rest = self.granules();
        iter::from_fn(move || {
            if !rest.is_empty() && !bits.get(rest.start) {
                rest.start = bits.find(true, rest.clone());
            }
            let start = (!rest.is_empty()).then_some(rest.start * F::ALIGN)?;
            // SAFETY: a run of set bits is objects, end to end (heap.bits).
            let end = start.saturating_add(unsafe { format.size(self.chunk.at(start)) });
            rest.start = (end / F::ALIGN).max(rest.start + 1);
            Some(Self { start, end, ..self })
        })
    }

    /// Each object of `bits` that has a byte here. This range lies in one span.
    ///
    /// # Safety
    ///
    /// As for [`objects`](Self::objects), of that whole span.
    pub(in crate::heap) unsafe fn overlapping(
        self,
        format: &F,
        bits: Bits,
    ) -> impl Iterator<Item = Self> {
        let page = (self.start / Chunk::<F>::PAGE).min(Chunk::<F>::USABLE.end - 1);
        let start = self.chunk.span_around(page).start;
        // SAFETY: no object crosses the start of a span.
        unsafe { Self { start, ..self }.objects(format, bits) }
            .filter(move |object| object.end > self.start)
    }
}
