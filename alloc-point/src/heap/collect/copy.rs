//! The tracer that moves objects: the young ones, or in a whole collection those of any chosen page.

use core::ptr::NonNull;

use super::grey::{Grey, PART, WorkList};
use super::mark::{Marker, Marking, Tally, scan_cards};
use super::mover::Supply;
use super::share::{ALONE, trace_together};
use super::weak::{Ephemerons, Survivors, fate};
use crate::heap::memory::{Card, Chunk, Effort, Holes, LARGE, Request, Space, Span, State};
use crate::heap::policy::span_sizes;
use crate::heap::{Host, Progress, Scope, WeakTracer};
use crate::{Format, Tracer};

/// Where copies may go.
pub(super) struct Destination<'a, F: Format> {
    pub(super) space: &'a mut Space<F>,
    pub(super) holes: &'a mut Holes,
    /// How hard to look for a hole before taking pages, if at all.
    pub(super) effort: Option<Effort>,
    /// The size of a span of small objects.
    pub(super) span: usize,
    /// The most bytes that may be in use. When the room runs out, survivors stay in place.
    pub(super) ceiling: usize,
}

/// A depth-first tracer, which leaves children beside their parents.
///
/// Unless `WHOLE`, it judges only young objects, and hands the old ones to a marker if a marking
/// cycle is in progress (heap.shade).
pub(super) struct Copier<'a, F: Format, const WHOLE: bool> {
    format: &'a F,
    /// Where the next copy goes, and the end of that hole.
    next: NonNull<u8>,
    end: usize,
    /// The start of that hole. What lies between it and `next` is not in the bitmaps yet.
    open: Option<NonNull<u8>>,
    pub(super) is_marking: bool,
    /// Whether a cycle has finished marking, and not yet sweeping.
    pub(super) has_judged: bool,
    /// Brings a team to a whole collection. Copies then go to the marker, whose work can be shared.
    pub(super) recruit: Option<&'a dyn Fn()>,
    /// No object of this size or more finds room.
    refused: usize,
    pub(super) tally: Tally,
    /// How many it has been handed, which the tally leaves out.
    pub(super) references: usize,
    /// Of a minor collection. A whole one uses its marker's.
    ephemerons: Ephemerons,
    pub(super) to: Destination<'a, F>,
    /// Objects that are at their final addresses, and have not been scanned.
    kept: Grey<'a>,
    pub(super) marker: Marker<'a, F>,
}

impl<'a, F: Format, const WHOLE: bool> Copier<'a, F, WHOLE> {
    pub(super) const SCOPE: Scope = if WHOLE { Scope::Whole } else { Scope::Young };

    /// `extent` is the size of the objects that it will judge.
    #[inline(always)]
    pub(super) fn new(
        marker: Marker<'a, F>,
        to: Destination<'a, F>,
        list: &'a WorkList,
        extent: usize,
    ) -> Self {
        let next = NonNull::dangling();
        Self {
            format: marker.format,
            next,
            end: next.addr().get(),
            open: None,
            is_marking: WHOLE,
            has_judged: false,
            recruit: None,
            refused: usize::MAX,
            tally: Tally::default(),
            references: 0,
            ephemerons: Ephemerons::new(extent),
            to,
            kept: Grey::new(list, Card::Dirty),
            marker,
        }
    }

    #[inline(always)]
    fn ephemerons(&mut self) -> &mut Ephemerons {
        if WHOLE {
            self.marker.ephemerons
        } else {
            &mut self.ephemerons
        }
    }

    /// Has the next [`drain`](Self::drain) scan the pages whose cards are dirty.
    pub(super) fn expect_cards(&mut self) {
        self.kept.defer_cards();
    }

    /// Keeps an object where it is.
    ///
    /// # Safety
    ///
    /// It is a committed object that this trace judges, and is not forwarded.
    #[inline(never)]
    pub(super) unsafe fn pin(&mut self, object: NonNull<u8>) {
        // SAFETY: by the caller's promise.
        let span = unsafe { Span::<F>::new(object, self.format.size(object)) };
        if !span.chunk.marks().claim::<false>(span.granules()) {
            return;
        }
        let state = span.state();
        span.chunk
            .change_states(span.split(1).0.pages(), |_| state | State::PINNED);
        self.tally.count_object(span.size());
        self.ephemerons().reached(object);
        if span.size() <= LARGE {
            self.push(object);
        } else if WHOLE || !state.has(State::WATCHED) {
            self.kept.push_large(span);
        }
    }

    #[inline(always)]
    fn push(&mut self, object: NonNull<u8>) {
        if self.kept.push_if(object, true) {
            self.spill();
        }
    }

    #[cold]
    #[inline(never)]
    fn spill(&mut self) {
        let count = self.kept.len() / 2;
        if !self.kept.spill(count) {
            for _ in 0..count {
                if let Some(object) = self.kept.pop() {
                    // SAFETY: only objects at their final addresses are pushed.
                    self.kept.overflow(unsafe { Span::<F>::new(object, 1) });
                }
            }
        }
    }

    /// # Safety
    ///
    /// `object` is in a moving page, and is neither forwarded nor marked.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        // SAFETY: the caller vouches for the object, and there is room for it at `next`.
        unsafe {
            let size = self.format.size(object);
            if size > self.end - self.next.addr().get() && !self.open_hole(size) {
                self.pin(object);
                return object;
            }
            let copy = self.next;
            self.next = copy.add(size);
            copy_object(object, copy, size);
            self.format.forward(object, copy);
            self.ephemerons().reached(object);
            if WHOLE && self.recruit.is_some() {
                self.marker.push(copy);
            } else {
                self.tally.count_object(size);
                self.push(copy);
            }
            copy
        }
    }

    #[inline(never)]
    fn open_hole(&mut self, size: usize) -> bool {
        if size >= self.refused {
            return false;
        }
        self.close_hole();
        let Some(hole) = self.to.find(size) else {
            self.refused = size;
            return false;
        };
        (self.open, self.next) = (Some(hole.first()), hole.first());
        self.end = hole.first().addr().get() + hole.size();
        true
    }

    #[inline(always)]
    fn close_hole(&mut self) {
        if let Some(start) = self.open.take() {
            // SAFETY: both point into one hole.
            let copies = unsafe { Span::<F>::new(start, self.next.offset_from_unsigned(start)) };
            if WHOLE && self.recruit.is_some() {
                copies.chunk.occupied().set(copies.granules());
            } else {
                copies.occupy_as_old();
            }
            self.to.space.count_old(copies.size());
            self.to.holes.used(copies);
            self.end = self.next.addr().get();
        }
    }

    /// Traces all that the objects kept so far lead to.
    pub(super) fn drain(&mut self) {
        let format = self.format;
        // SAFETY: the lists hold objects at their final addresses, and ephemerons hold what the host
        // vouched for. Cards are taken only when the bitmaps are up to date.
        unsafe {
            loop {
                self.scan_kept();
                if let Some(value) = self.ephemerons().pop_ready() {
                    _ = self.trace(value);
                } else if let Some((object, bytes)) = self.kept.pop_part::<F>() {
                    self.tally.work += PART / 64;
                    format.scan_part(object, bytes, self);
                } else if WHOLE && !self.marker.is_idle() {
                    if self.mark::<false>(self.marker.tally.work + ALONE) {
                        self.share();
                    } else if self.marker.grey.take_overflow() {
                        self.scan_cards(Card::Grey);
                    }
                } else if self.kept.take_overflow() {
                    self.scan_cards(Card::Dirty);
                } else {
                    return self.close_hole();
                }
            }
        }
    }

    /// Has a team do the marker's work, if there is one. Near the ceiling, each thread's span would
    /// take room that is needed.
    fn share(&mut self) {
        let has_room = self.to.ceiling.saturating_sub(self.to.space.used()) >= 32 * self.to.span;
        if let Some(recruit) = self
            .recruit
            .filter(|_| has_room && !self.marker.ephemerons.any_waiting())
        {
            self.close_hole();
            self.marker.hand_back();
            let (list, supply) = (self.marker.grey.list, Supply::new(&mut self.to));
            let (done, _) = trace_together(self.format, list, usize::MAX, Some(supply), recruit);
            self.marker.tally.add(done);
        }
    }

    /// Scans the newest copies and those that they lead to, unless they spill to the shared list.
    #[inline(never)]
    pub(super) fn scan_nearby(&mut self) {
        while let Some(object) = self.kept.pop() {
            // SAFETY: it is at its final address.
            unsafe { self.format.scan(object, self) };
        }
    }

    fn scan_kept(&mut self) {
        self.scan_nearby();
        while self.kept.refill() {
            self.scan_nearby();
        }
    }

    #[cold]
    fn scan_cards(&mut self, card: Card) {
        let mut hint = 0;
        self.close_hole();
        while let Some(cards) = self.to.space.take_cards(card, &mut hint) {
            // Where objects are being judged, only the marked ones are sure to be whole.
            let is_judged = WHOLE || !cards.state().has(State::WATCHED);
            let bits = if is_judged {
                cards.chunk.marks()
            } else {
                cards.intact(self.has_judged)
            };
            // SAFETY: none of those is forwarded.
            unsafe { scan_cards(self.format, cards, bits, self) };
            self.scan_kept();
            if WHOLE {
                self.mark::<false>(usize::MAX);
            }
            self.close_hole();
        }
    }
}

impl<H: Host, const WHOLE: bool> Copier<'_, H, WHOLE> {
    /// Completes the trace, weak references included, and tells the host what survived.
    pub(super) fn finish(&mut self) {
        let (host, scope) = (self.format, Self::SCOPE);
        loop {
            self.drain();
            let before = self.tally.bytes;
            // SAFETY: a copier exists only while the mutators are stopped.
            let progress = unsafe { host.trace_weak(self) };
            let found = self.tally.bytes > before || WHOLE && !self.marker.is_idle();
            if progress == Progress::Finished && !found {
                break;
            }
        }
        // SAFETY: as above.
        unsafe {
            host.after_trace(&Survivors {
                format: host,
                space: self.to.space,
                scope,
            })
        };
    }
}

impl<F: Format> Destination<'_, F> {
    #[inline(always)]
    fn find(&mut self, size: usize) -> Option<Span<F>> {
        let hole = self
            .effort
            .and_then(|effort| self.holes.find(self.space, size, effort));
        hole.or_else(|| self.find_fresh(size))
    }

    #[inline(never)]
    fn find_fresh(&mut self, size: usize) -> Option<Span<F>> {
        if let Some(rest) = self.holes.resume(self.space, size) {
            return Some(rest);
        }
        let Some(fresh) = self.take_span(size) else {
            return self.holes.find(self.space, size, Effort::Exhaustive);
        };
        self.holes.advance(self.space, fresh);
        Some(fresh)
    }

    /// Fresh pages for copies of `size` bytes.
    pub(super) fn take_span(&mut self, size: usize) -> Option<Span<F>> {
        let (state, ceiling) = (State::WATCHED, self.ceiling);
        let take = |bytes| {
            self.space.take(&Request {
                bytes,
                state,
                ceiling,
            })
        };
        Some(span_sizes(size, self.span).into_iter().find_map(take)?.0)
    }
}

impl<F: Format, const WHOLE: bool> Tracer for Copier<'_, F, WHOLE> {
    #[inline(always)]
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        // SAFETY: the caller passes a committed object of this heap. Each step below comes after
        // those that rule out its having been forwarded.
        unsafe {
            let state = Chunk::<F>::state_of(object);
            debug_assert!(state != State::FREE, "traced a dangling reference");
            self.references += 1;
            if state.has(State::MOVING) {
                if let Some(copy) = self.format.forwarded(object) {
                    return copy;
                }
                // A team leaves objects in place without flagging their pages.
                if !((WHOLE || state.has(State::PINNED)) && Chunk::<F>::is_marked(object)) {
                    return self.evacuate(object);
                }
            } else if !WHOLE && state.has(State::YOUNG) {
                self.pin(object);
            } else if WHOLE || self.is_marking {
                _ = self.marker.trace(object);
            }
            object
        }
    }
}

impl<'a, F: Format, const WHOLE: bool> Marking<'a, F> for Copier<'a, F, WHOLE> {
    #[inline(always)]
    fn marker(&mut self) -> &mut Marker<'a, F> {
        &mut self.marker
    }
}

impl<F: Format, const WHOLE: bool> WeakTracer for Copier<'_, F, WHOLE> {
    fn scope(&self) -> Scope {
        Self::SCOPE
    }

    #[inline]
    unsafe fn reached(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        // SAFETY: the same contract.
        unsafe { fate(self.format, Self::SCOPE, object) }
    }

    #[inline]
    unsafe fn trace_if(&mut self, key: NonNull<u8>, value: NonNull<u8>) {
        // SAFETY: the caller vouches for both. A copy in the open hole is reached but not marked.
        unsafe {
            let is_copy = self
                .open
                .is_some_and(|start| (start..self.next).contains(&key));
            if is_copy || self.reached(key).is_some() || !self.ephemerons().defer(key, value) {
                _ = self.trace(value);
            }
        }
    }
}

/// Copies small objects inline, as two pieces that may overlap each other.
///
/// # Safety
///
/// As for [`core::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy_object(from: NonNull<u8>, to: NonNull<u8>, size: usize) {
    // SAFETY: no piece is longer than `size`.
    unsafe {
        let ends = |piece: usize| {
            from.copy_to_nonoverlapping(to, piece);
            let last = size - piece;
            from.add(last).copy_to_nonoverlapping(to.add(last), piece);
        };
        match size {
            16..=32 => ends(16),
            33..=64 => ends(32),
            8..16 => ends(8),
            _ => from.copy_to_nonoverlapping(to, size),
        }
    }
}
