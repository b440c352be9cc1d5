//! Runs of slots that the collector traces.

use super::header::Header;
use super::types::Type;
use super::word::Word;
use alloc_point::Tracer;
use std::ops::Range;

/// Traces a slot of type `ty`, which is traced.
///
/// # Safety
/// The slot holds a value of the heap that is being traced, and the mutators are stopped.
#[inline(always)]
pub(crate) unsafe fn trace_slot(slot: *mut u8, ty: Type, tracer: &mut impl Tracer) {
    // SAFETY: the caller's promise. Where a word is a pointer, null is a constant.
    unsafe {
        match Word::IS_POINTER || ty == Type::Tagged {
            true => Word::trace(slot.cast(), tracer),
            false => tracer.trace_slot(slot.cast()),
        }
    }
}

/// Adjacent references or tagged values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    offset: usize,
    pub(crate) count: usize,
    /// Always a reference where the two are traced alike, so that runs of both can be joined.
    ty: Type,
}

impl Run {
    /// It is empty unless `ty` is traced.
    #[inline(always)]
    pub(crate) fn new(offset: usize, count: usize, ty: Type) -> Self {
        let is_apart = ty == Type::Tagged && !Word::IS_POINTER;
        Self {
            offset,
            count: if ty.is_traced() { count } else { 0 },
            ty: if is_apart { ty } else { Type::Reference },
        }
    }

    /// Adds it to `runs`, which all lie before it.
    pub(crate) fn append_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            _ if self.count == 0 => {}
            Some(last) if (last.ty, last.slot(last.count)) == (self.ty, self.offset) => {
                last.count += self.count;
            }
            _ => runs.push(self),
        }
    }

    /// The number of slots, if [`Run::after_header`] can stand for all of `runs`.
    pub(crate) fn leading(runs: &[Self]) -> Option<usize> {
        match runs {
            [] => Some(0),
            [run] if (run.offset, run.ty) == (size_of::<Header>(), Type::Reference) => {
                Some(run.count)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn after_header(count: usize) -> Self {
        Self::new(size_of::<Header>(), count, Type::Reference)
    }

    /// The slots that start within `bytes`.
    #[inline]
    pub(crate) fn within(self, bytes: &Range<usize>) -> Self {
        let before = |end: usize| {
            end.saturating_sub(self.offset)
                .div_ceil(self.ty.size())
                .min(self.count)
        };
        let first = before(bytes.start);
        Self {
            offset: self.slot(first),
            count: before(bytes.end).saturating_sub(first),
            ..self
        }
    }

    #[inline(always)]
    fn slot(self, index: usize) -> usize {
        let size = if Word::IS_POINTER {
            size_of::<Word>()
        } else {
            self.ty.size()
        };
        self.offset + index * size
    }

    /// # Safety
    /// The run lies at its offset from `base`, and [`trace_slot`] accepts each of its slots.
    #[inline(always)]
    pub(crate) unsafe fn trace(self, base: *mut u8, tracer: &mut impl Tracer) {
        for index in 0..self.count {
            // SAFETY: the caller's promise.
            unsafe { trace_slot(base.add(self.slot(index)), self.ty, tracer) }
        }
    }
}
