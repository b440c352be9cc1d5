//! How the collector measures, scans and moves objects.

use super::model::Model;
use crate::runtime::layout::{
    ALIGN, ClassWord, Extent, Forwarding, Header, RawHeader, Run, Sequence, Shape, Type, Word,
    size_with, trace_slot,
};
use alloc_point::{Format, Tracer};
use std::ops::Range;
use std::ptr::NonNull;

/// Marks the address of a tagged slot in the write barrier's log, where it differs from a reference.
const TAGGED_SLOT: usize = if Word::IS_POINTER { 0 } else { 1 };

/// What the write barrier logs for a slot of type `ty`.
#[inline(always)]
pub(super) fn logged(slot: NonNull<u8>, ty: Type) -> NonNull<u8> {
    slot.map_addr(|address| {
        if ty == Type::Tagged {
            address | TAGGED_SLOT
        } else {
            address
        }
    })
}

/// # Safety
/// `object` is padding or an object, and has not been forwarded.
#[inline(always)]
unsafe fn class_of(object: NonNull<u8>) -> ClassWord {
    // SAFETY: they all start with a class word.
    unsafe { object.cast().read() }
}

impl Model {
    /// The size of anything but a small instance.
    ///
    /// # Safety
    /// As for [`Format::size`].
    #[inline]
    unsafe fn other_size(&self, object: NonNull<Header>, class: ClassWord) -> usize {
        // SAFETY: the class says what follows it, and the caller vouches for the class.
        unsafe {
            if class == ClassWord::PADDING {
                return object.cast::<RawHeader>().read().padding_size();
            }
            match class
                .sequence()
                .unwrap_or_else(|| self.classes.get(class).shape)
            {
                Shape::Instance { size, tail } => tail.map_or(size, |tail| {
                    size_with(size, tail.length(object), tail.element)
                }),
                Shape::Array(element) => Sequence::size(Sequence::length(object) as usize, element),
                Shape::Str => {
                    let extent = Extent(Sequence::length(object));
                    Sequence::size(extent.units(), extent.unit())
                }
            }
        }
    }

    /// The traced slots of an object: some runs of fields, and then one more run.
    ///
    /// # Safety
    /// As for [`Format::scan`].
    #[inline(always)]
    unsafe fn runs(&self, object: NonNull<u8>) -> (&[Run], Run) {
        // SAFETY: the class says what follows it, and the caller vouches for the class.
        unsafe {
            let (class, object) = (class_of(object), object.cast());
            if let Some((_, slots)) = class.small() {
                return (&[], Run::after_header(slots));
            }
            let none = Run::after_header(0);
            match class.sequence() {
                Some(Shape::Array(element)) => {
                    let length = Sequence::length(object) as usize;
                    (&[], Run::new(size_of::<Sequence>(), length, element))
                }
                Some(_) => (&[], none),
                None => {
                    let data = self.classes.get(class);
                    let Shape::Instance {
                        size,
                        tail: Some(tail),
                    } = data.shape
                    else {
                        return (&data.runs, none);
                    };
                    (
                        &data.runs,
                        Run::new(size, tail.length(object), tail.element),
                    )
                }
            }
        }
    }

    /// Out of line, so that `scan` has one copy of the tracer's code.
    ///
    /// # Safety
    /// As for [`Run::trace`].
    #[inline(never)]
    unsafe fn trace_runs(runs: &[Run], object: NonNull<u8>, tracer: &mut impl Tracer) {
        for run in runs {
            // SAFETY: the same contract.
            unsafe { run.trace(object.as_ptr(), tracer) }
        }
    }
}

// SAFETY: these follow the layouts in `layout`, which are all that a mutator allocates. Each block
// below rests on its method's contract, which makes the header readable or writable.
unsafe impl Format for Model {
    const ALIGN: usize = ALIGN;
    const SCANS_IN_PARTS: bool = true;

    #[inline(always)]
    unsafe fn size(&self, object: NonNull<u8>) -> usize {
        // SAFETY: the same contract.
        unsafe {
            let class = class_of(object);
            match class.small() {
                Some((size, _)) => size,
                None => self.other_size(object.cast(), class),
            }
        }
    }

    #[inline(always)]
    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
        // SAFETY: the runs lie within the object, and hold values of this runtime (object.runtime).
        unsafe {
            let (fields, last) = self.runs(object);
            if !fields.is_empty() {
                Self::trace_runs(fields, object, tracer);
            }
            last.trace(object.as_ptr(), tracer);
        }
    }

    unsafe fn scan_part(&self, object: NonNull<u8>, bytes: Range<usize>, tracer: &mut impl Tracer) {
        // SAFETY: as in `scan`.
        unsafe {
            let (fields, last) = self.runs(object);
            for run in fields.iter().chain([&last]) {
                run.within(&bytes).trace(object.as_ptr(), tracer);
            }
        }
    }

    #[inline(always)]
    unsafe fn scan_slot(&self, slot: NonNull<u8>, tracer: &mut impl Tracer) {
        let mark = slot.addr().get() & TAGGED_SLOT;
        let ty = if mark == 0 {
            Type::Reference
        } else {
            Type::Tagged
        };
        // SAFETY: `logged` made the address from a slot of this type.
        unsafe { trace_slot(slot.as_ptr().sub(mark), ty, tracer) }
    }

    #[inline(always)]
    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        // SAFETY: the copy has the header now.
        unsafe { object.cast().write(Forwarding::new(copy)) }
    }

    #[inline(always)]
    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        // SAFETY: no mutator is using the lock word.
        unsafe { object.cast::<Forwarding>().read() }.copy()
    }

    #[inline]
    unsafe fn pad(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the least padding holds a header.
        unsafe { start.cast().write(RawHeader::padding(size)) }
    }

    #[inline]
    unsafe fn is_padding(&self, object: NonNull<u8>) -> bool {
        // SAFETY: the same contract.
        unsafe { class_of(object) == ClassWord::PADDING }
    }
}
