//! The runtime as its collector sees it.

use crate::runtime::class::ClassTable;
use crate::runtime::layout::Type;
use crate::runtime::layout::{ALIGN, ClassWord, Extent, Header, RawHeader, Sequence, Shape};
use crate::runtime::roots::RootTable;
use alloc_point::{Format, Host, Survivors, Tracer};
use monitors::Monitors;
use std::mem::offset_of;
use std::ptr::NonNull;

/// Everything that a runtime's threads share, apart from the heap.
pub(crate) struct Model {
    pub(crate) roots: RootTable,
    pub(crate) classes: ClassTable,
    pub(crate) monitors: Monitors,
    #[cfg(feature = "abi")]
    pub(crate) scanners: crate::runtime::roots::Scanners,
}

/// An object's size, and the one run of references in it.
struct Span {
    size: usize,
    first_reference: usize,
    references: usize,
}

impl Model {
    /// # Safety
    /// `object` is padding or an object of this runtime, and has not been forwarded.
    #[inline(always)]
    unsafe fn span(&self, object: NonNull<u8>) -> Span {
        // SAFETY: every object starts with a class word.
        let class = unsafe { object.cast::<ClassWord>().read() };
        let instance = |size, references| Span {
            size,
            first_reference: size_of::<Header>(),
            references,
        };
        let sequence = |length, element| Span {
            size: Sequence::size(length, element),
            first_reference: size_of::<Sequence>(),
            references: if element == Type::Reference {
                length
            } else {
                0
            },
        };
        if let Some((size, references)) = class.small() {
            return instance(size, references);
        }
        // SAFETY: the class says what follows it, and the caller vouches for the class.
        unsafe {
            if class == ClassWord::PADDING {
                return instance(object.cast::<RawHeader>().read().padding_size(), 0);
            }
            match self.classes.get(class).shape {
                Shape::Instance { size, references } => instance(size, references),
                Shape::Array(element) => {
                    sequence(Sequence::length(object.cast()) as usize, element)
                }
                Shape::Str => {
                    let extent = Extent(Sequence::length(object.cast()));
                    sequence(extent.units(), extent.unit())
                }
            }
        }
    }
}

/// # Safety
/// `first` is the first of `count` reference slots, and the mutators are stopped.
#[inline(always)]
unsafe fn trace_run(first: *mut u8, count: usize, tracer: &mut impl Tracer) {
    for index in 0..count {
        // SAFETY: a slot holds null or an object of this runtime (object.runtime).
        unsafe { tracer.trace_slot(first.cast::<*mut u8>().add(index)) }
    }
}

// SAFETY: these follow the layouts in `header`, which are all that a mutator allocates. Each block
// below rests on its method's contract, which makes the header readable or writable.
unsafe impl Format for Model {
    const ALIGN: usize = ALIGN;

    #[inline(always)]
    unsafe fn size(&self, object: NonNull<u8>) -> usize {
        // SAFETY: the same contract.
        unsafe { self.span(object).size }
    }

    #[inline(always)]
    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
        // SAFETY: the span lies within the object.
        unsafe {
            let span = self.span(object);
            trace_run(
                object.as_ptr().add(span.first_reference),
                span.references,
                tracer,
            );
        }
    }

    #[inline(always)]
    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        // SAFETY: the copy has the header now.
        unsafe { object.cast().write(RawHeader::forwarding(copy)) }
    }

    #[inline(always)]
    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        // SAFETY: no mutator is using the lock word.
        unsafe { object.cast::<RawHeader>().read() }.forwarded()
    }

    #[inline]
    unsafe fn pad(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the least padding holds a header.
        unsafe { start.cast().write(RawHeader::padding(size)) }
    }

    #[inline]
    unsafe fn is_padding(&self, object: NonNull<u8>) -> bool {
        // SAFETY: every object starts with a class word.
        unsafe { object.cast::<ClassWord>().read() == ClassWord::PADDING }
    }
}

// SAFETY: only roots and static fields outlive a poll (object.borrow). No thread polls while it
// holds the lock of either table.
unsafe impl Host for Model {
    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        // SAFETY: a root is an object of this runtime.
        self.roots
            .trace(|object| unsafe { tracer.trace(object.cast()) }.cast());
        // SAFETY: the table passes reference slots, which only running mutators use.
        self.classes
            .static_references(|first, count| unsafe { trace_run(first, count, tracer) });
        #[cfg(feature = "abi")]
        // SAFETY: the same contract.
        unsafe {
            self.scanners.trace(tracer)
        };
    }

    unsafe fn after_trace(&self, survivors: &Survivors<'_, Self>) {
        const LOCK: usize = offset_of!(Header, lock);
        // SAFETY: these monitors know only the lock words of this runtime's objects, and they
        // followed each one through every earlier collection.
        self.monitors.relocate(|word| unsafe {
            Some(
                survivors
                    .get(word.cast().byte_sub(LOCK))?
                    .byte_add(LOCK)
                    .cast(),
            )
        });
    }
}
