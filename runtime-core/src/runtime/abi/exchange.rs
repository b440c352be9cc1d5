//! How values cross the ABI: through untyped pointers, which need not be aligned.

use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::Word;
use crate::{Assign, Mutator, Object, Primitive, Ref, Tagged, Type, Val, Value};
use std::ffi::c_void;
use std::ptr;

pub(super) trait Exchange: Value + Sized {
    /// # Safety
    /// `from` points to a value of this type, in `m`'s runtime.
    unsafe fn import(from: *const c_void, m: &Mutator) -> Result<impl Assign<Self>, Status>;

    /// # Safety
    /// `to` has room for a value of this type.
    unsafe fn export(value: Self::Read<'_>, to: *mut c_void);
}

impl Exchange for Object {
    #[inline(always)]
    unsafe fn import(from: *const c_void, m: &Mutator) -> Result<impl Assign<Self>, Status> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Ref::from_raw(from.cast::<*mut RawObject>().read_unaligned(), m) })
    }

    #[inline(always)]
    unsafe fn export(value: Option<Ref<'_>>, to: *mut c_void) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<*mut RawObject>().write_unaligned(or_null(value)) }
    }
}

impl Exchange for Tagged {
    #[inline(always)]
    unsafe fn import(from: *const c_void, m: &Mutator) -> Result<impl Assign<Self>, Status> {
        // SAFETY: the caller's promise.
        unsafe { value_of(from.cast::<u64>().read_unaligned(), m) }
    }

    #[inline(always)]
    unsafe fn export(value: Val<'_>, to: *mut c_void) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<u64>().write_unaligned(bits_of(value)) }
    }
}

impl<T: Primitive + Assign<T> + for<'m> Value<Read<'m> = T>> Exchange for T {
    /// Any byte but zero is a true `boolean`.
    #[inline(always)]
    unsafe fn import(from: *const c_void, _: &Mutator) -> Result<impl Assign<Self>, Status> {
        // SAFETY: the caller's promise. Every other primitive is valid whatever its bits.
        Ok(unsafe {
            match T::TYPE {
                Type::Boolean => std::mem::transmute_copy(&(from.cast::<u8>().read() != 0)),
                _ => from.cast::<T>().read_unaligned(),
            }
        })
    }

    #[inline(always)]
    unsafe fn export(value: T, to: *mut c_void) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<T>().write_unaligned(value) }
    }
}

#[inline(always)]
pub(super) fn or_null(object: Option<Ref<'_>>) -> *mut RawObject {
    object.map_or(ptr::null_mut(), Ref::as_raw)
}

#[inline(always)]
fn bits_of(value: Val<'_>) -> u64 {
    // The bits may come back as a reference.
    or_null(value.as_object()).expose_provenance();
    value.word().bits()
}

/// Refuses bits that no value has.
///
/// # Safety
/// If the bits are those of a reference, it is a present one in `m`'s runtime.
#[inline(always)]
pub(super) unsafe fn value_of(bits: u64, m: &Mutator) -> Result<Val<'_>, Status> {
    let word = Word::immediate(bits);
    if let Some(address) = word.object() {
        let raw = ptr::with_exposed_provenance_mut(address.addr().get());
        // SAFETY: the caller's promise.
        let value = Val::from(unsafe { object(raw, m) }?);
        // On a 32-bit target, the high half of a reference is zero.
        return (value.word().bits() == bits)
            .then_some(value)
            .ok_or(Status::BadArgument);
    }
    let is_value =
        word.as_float().is_some() || word.as_int().is_some() || word.as_constant().is_some();
    // SAFETY: it is not a reference.
    is_value
        .then(|| unsafe { Val::from_word(word, m) })
        .ok_or(Status::BadArgument)
}

pub(super) unsafe extern "C" fn tag_object(
    thread: *mut Thread,
    raw: *mut RawObject,
    out: *mut u64,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { Status::writing(out, || Ok(bits_of(object(raw, running(thread)?)?.into()))) }
}

pub(super) unsafe extern "C" fn untag_object(
    thread: *mut Thread,
    value: u64,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            Ok(or_null(value_of(value, running(thread)?)?.as_object()))
        })
    }
}
