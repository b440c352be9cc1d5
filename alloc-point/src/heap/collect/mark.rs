//! The tracer that marks old objects where they are.

use core::ptr::NonNull;

use super::grey::{Grey, PART, WorkList};
use super::prefetch::{Waiting, prefetch};
use super::weak::Ephemerons;
use crate::heap::memory::{Bits, Card, Chunk, LARGE, Span};
use crate::{Format, Tracer};

/// What a tracer has done. Work is in units of about one reference followed, so that a pause can be
/// bounded without a clock.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) work: usize,
    pub(super) bytes: usize,
}

impl Tally {
    #[inline(always)]
    pub(super) fn count_object(&mut self, size: usize) {
        self.work += 4 + size.min(LARGE) / 256;
        self.bytes += size;
    }

    pub(super) fn add(&mut self, other: Self) {
        self.work += other.work;
        self.bytes += other.bytes;
    }
}

/// An object waits on the stack unmarked, and is marked when it is taken off. So it is read only
/// once, after its prefetch, and one store marks all of it (heap.bits).
pub(super) struct Marker<'a, F> {
    pub(super) format: &'a F,
    pub(super) tally: Tally,
    pub(super) ephemerons: &'a mut Ephemerons,
    /// Objects whose marks are being fetched, to see whether they belong on the stack.
    unchecked: Waiting,
    pub(super) grey: Grey<'a>,
}

impl<'a, F: Format> Marker<'a, F> {
    #[inline(always)]
    pub(super) fn new(format: &'a F, list: &'a WorkList, ephemerons: &'a mut Ephemerons) -> Self {
        Self {
            format,
            tally: Tally::default(),
            ephemerons,
            unchecked: Waiting::default(),
            grey: Grey::new(list, Card::Grey),
        }
    }

    /// Marks an object, and returns its bytes unless it was marked already.
    ///
    /// # Safety
    ///
    /// It is a committed object of this heap, and is not forwarded.
    #[inline(always)]
    pub(super) unsafe fn claim<const SHARED: bool>(
        &mut self,
        object: NonNull<u8>,
    ) -> Option<Span<F>> {
        // SAFETY: by the caller's promise.
        let span = unsafe { Span::<F>::new(object, self.format.size(object)) };
        if !span.chunk.marks().claim::<SHARED>(span.granules()) {
            return None;
        }
        self.tally.count_object(span.size());
        self.ephemerons.reached(object);
        Some(span)
    }

    /// Takes `count` objects off the stack, to the list or else to cards.
    #[cold]
    #[inline(never)]
    fn spill(&mut self, count: usize) {
        if !self.grey.spill(count) {
            for _ in 0..count {
                // SAFETY: the stack holds committed objects that stay in place.
                let claimed = unsafe { self.grey.pop().and_then(|it| self.claim::<true>(it)) };
                if let Some(object) = claimed {
                    self.grey.overflow(object);
                }
            }
        }
    }

    /// Puts an object on the stack, unless it is marked.
    #[inline(always)]
    fn check(&mut self, object: NonNull<u8>) {
        // SAFETY: `trace` was promised an object of this heap.
        let is_marked = unsafe { Chunk::<F>::is_marked(object) };
        if self.grey.push_if(object, !is_marked) {
            self.give_half();
        }
    }

    /// Puts an object on the stack that is known not to be marked, and stays where it is.
    #[inline(always)]
    pub(super) fn push(&mut self, object: NonNull<u8>) {
        if self.grey.push_if(object, true) {
            self.give_half();
        }
    }

    #[inline(always)]
    pub(super) fn give_half(&mut self) {
        self.spill(self.grey.len() / 2);
    }

    /// Checks every object that is waiting, and says whether the stack then has any.
    #[inline(always)]
    fn check_all(&mut self) -> bool {
        while let Some(object) = self.unchecked.pop() {
            self.check(object);
        }
        self.grey.len() > 0
    }

    /// Leaves all its work on the list.
    pub(super) fn hand_back(&mut self) {
        self.check_all();
        self.spill(self.grey.len());
    }

    /// The same, at the end. Returns what has been done.
    pub(super) fn finish(mut self) -> Tally {
        self.hand_back();
        self.tally
    }

    /// Whether the trace has nothing left to do.
    pub(super) fn is_idle(&mut self) -> bool {
        !self.check_all() && self.grey.is_drained() && !self.ephemerons.any_ready()
    }
}

impl<F: Format> Tracer for Marker<'_, F> {
    #[inline(always)]
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        self.tally.work += 1;
        // SAFETY: the caller passes an object of this heap.
        let (chunk, offset) = unsafe { Chunk::<F>::around(object) };
        prefetch(chunk.marks().address(offset / F::ALIGN));
        if self.unchecked.is_full()
            && let Some(oldest) = self.unchecked.pop()
        {
            self.check(oldest);
        }
        self.unchecked.push(object);
        object
    }
}

/// A tracer that has a marker, and scans the objects that the marker claims.
pub(super) trait Marking<'a, F: Format + 'a>: Tracer + Sized {
    fn marker(&mut self) -> &mut Marker<'a, F>;

    /// Marks and scans until the tally's work reaches `until`. On `false`, the stack and the list
    /// ran out first.
    #[inline(never)]
    fn mark<const SHARED: bool>(&mut self, until: usize) -> bool {
        let (format, mut waiting) = (self.marker().format, Waiting::default());
        loop {
            let marker = self.marker();
            let has_time = marker.tally.work < until;
            while has_time
                && !waiting.is_full()
                && let Some(object) = marker.grey.pop()
            {
                // The first 32 bytes may straddle two cache lines.
                prefetch(object.as_ptr());
                prefetch(object.as_ptr().wrapping_add(24));
                waiting.push(object);
            }
            // SAFETY: the lists hold committed objects that stay in place.
            unsafe {
                if let Some(object) = waiting.pop() {
                    match marker.claim::<SHARED>(object) {
                        Some(span) if span.size() > LARGE => marker.grey.push_large(span),
                        Some(_) => format.scan(object, self),
                        None => {}
                    }
                } else if !has_time {
                    return true;
                } else if !marker.check_all() && !marker.grey.refill() {
                    let Some((object, bytes)) = marker.grey.pop_part::<F>() else {
                        return false;
                    };
                    marker.tally.work += PART / 64;
                    format.scan_part(object, bytes, self);
                }
            }
        }
    }
}

impl<'a, F: Format> Marking<'a, F> for Marker<'a, F> {
    #[inline(always)]
    fn marker(&mut self) -> &mut Self {
        self
    }
}

/// Scans the objects of `bits` that have a byte under some cards.
///
/// # Safety
///
/// As for [`Span::overlapping`].
pub(super) unsafe fn scan_cards<F: Format>(
    format: &F,
    cards: Span<F>,
    bits: Bits,
    tracer: &mut impl Tracer,
) {
    // SAFETY: by the caller's promise.
    unsafe {
        for object in cards.overlapping(format, bits) {
            if object.size() > LARGE && F::SCANS_IN_PARTS {
                let bytes = cards.start.saturating_sub(object.start)
                    ..cards.end.min(object.end) - object.start;
                format.scan_part(object.first(), bytes, tracer);
            } else {
                format.scan(object.first(), tracer);
            }
        }
    }
}
