//! Looking into a slot of any type, by way of the code that traces it.

use super::Address;
use crate::runtime::layout::{Type, trace_slot};
use alloc_point::Tracer;
use barriers::Scalar;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A closure as a tracer.
pub(crate) struct Visitor<F>(pub(crate) F);

impl<F: FnMut(NonNull<u8>) -> NonNull<u8>> Tracer for Visitor<F> {
    #[inline]
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        self.0(object)
    }
}

/// Replaces the object that a slot refers to, if it does, by `update` of it.
///
/// # Safety
/// The slot holds a value of type `ty`, and no other thread is using it.
#[inline]
pub(super) unsafe fn update(slot: *mut u8, ty: Type, mut update: impl FnMut(Address) -> Address) {
    if ty.is_traced() {
        // SAFETY: the caller's promise.
        unsafe { trace_slot(slot, ty, &mut Visitor(|object| update(Address(object)).0)) }
    }
}

/// The object that a slot refers to.
///
/// # Safety
/// As for [`update`].
#[inline]
pub(crate) unsafe fn referent(slot: *mut u8, ty: Type) -> Option<Address> {
    let mut found = None;
    // SAFETY: the same contract.
    unsafe { update(slot, ty, |object| *found.insert(object)) };
    found
}

/// A slot outside the heap, which holds what a field of any one type would.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Held(MaybeUninit<[u8; 8]>);

impl Held {
    pub(crate) const ZERO: Self = Self(MaybeUninit::zeroed());

    #[inline]
    pub(crate) fn new<R: Scalar>(raw: R) -> Self {
        const { assert!(size_of::<R>() <= size_of::<Self>()) };
        let mut held = Self(MaybeUninit::uninit());
        // SAFETY: it fits, and so is aligned.
        unsafe { held.slot().cast::<R>().write(raw) };
        held
    }

    /// # Safety
    /// It was made from an `R`, or is zero.
    #[inline]
    pub(crate) unsafe fn raw<R: Scalar>(mut self) -> R {
        // SAFETY: the caller's promise.
        unsafe { self.slot().cast::<R>().read() }
    }

    #[inline]
    pub(super) fn slot(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}
