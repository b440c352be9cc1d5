//! The tracer of a whole collection's team, which copies objects while other threads do (heap.move).

use core::ptr::NonNull;

use super::copy::{Destination, copy_object};
use super::mark::{Marker, Marking};
use crate::heap::memory::{Chunk, Span, State};
use crate::{Format, Tracer};

/// The leader's [`Destination`], which a member of its team may use under the work list's lock.
#[derive(Clone, Copy)]
pub(super) struct Supply(NonNull<()>);

impl Supply {
    pub(super) fn new<F: Format>(to: &mut Destination<'_, F>) -> Self {
        Self(NonNull::from(to).cast())
    }
}

/// A copy is not marked when it is made. It goes on the marker's stack like any object that stays.
pub(super) struct Mover<'a, F> {
    marker: Marker<'a, F>,
    /// The span that it copies into, and how much of that is used.
    span: Option<Span<F>>,
    used: usize,
    /// No object of this size or more finds room.
    refused: usize,
}

impl<'a, F: Format> Mover<'a, F> {
    pub(super) fn new(marker: Marker<'a, F>) -> Self {
        Self {
            marker,
            span: None,
            used: 0,
            refused: usize::MAX,
        }
    }

    fn with_destination<R>(&self, work: impl FnOnce(&mut Destination<'_, F>) -> R) -> R {
        let shared = self.marker.grey.list.shared.lock();
        let Supply(to) = shared
            .team
            .supply
            .expect("a mover works in a team that has a supply");
        // SAFETY: the leader lends it, for this format, until no thread is working, and this one is.
        work(unsafe { to.cast().as_mut() })
    }

    /// Records the copies that it has made. It keeps the rest of its span.
    pub(super) fn close(&mut self) {
        if let Some((copies, rest)) = self.span.map(|span| span.split(self.used)) {
            (self.span, self.used) = (Some(rest), 0);
            self.with_destination(|to| {
                copies.chunk.occupied().set(copies.granules());
                to.space.count_old(copies.size());
            });
        }
    }

    #[inline(always)]
    fn allocate(&mut self, size: usize) -> Option<NonNull<u8>> {
        let span = self
            .span
            .filter(|span| span.size() - self.used >= size)
            .or_else(|| self.refill(size))?;
        self.used += size;
        Some(span.split(self.used - size).1.first())
    }

    #[cold]
    #[inline(never)]
    fn refill(&mut self, size: usize) -> Option<Span<F>> {
        if size < self.refused {
            self.close();
            match self.with_destination(|to| to.take_span(size)) {
                Some(span) => return Some(*self.span.insert(span)),
                None => self.refused = size,
            }
        }
        None
    }

    /// # Safety
    ///
    /// `object` is a committed object in a moving page.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        let format = self.marker.format;
        // SAFETY: by the caller's promise. Under its page's lock, no other thread reads or writes an
        // object that is not marked.
        unsafe {
            let page = Span::<F>::new(object, 1);
            let guard = page.lock_page();
            if Chunk::<F>::is_marked(object) {
                return object;
            }
            if let Some(copy) = format.forwarded(object) {
                return copy;
            }
            let size = format.size(object);
            let Some(copy) = self.allocate(size) else {
                // It stays. Once it is marked the stack would pass over it, so it goes to a card.
                if let Some(span) = self.marker.claim::<true>(object) {
                    self.marker.grey.overflow(span);
                }
                return object;
            };
            copy_object(object, copy, size);
            format.forward(object, copy);
            drop(guard);
            self.marker.push(copy);
            copy
        }
    }
}

impl<F: Format> Tracer for Mover<'_, F> {
    #[inline(always)]
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        // SAFETY: the caller passes a committed object of this heap.
        unsafe {
            if Chunk::<F>::state_of(object).has(State::MOVING) {
                self.evacuate(object)
            } else {
                self.marker.trace(object)
            }
        }
    }
}

impl<'a, F: Format> Marking<'a, F> for Mover<'a, F> {
    #[inline(always)]
    fn marker(&mut self) -> &mut Marker<'a, F> {
        &mut self.marker
    }
}
