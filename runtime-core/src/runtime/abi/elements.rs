//! The helpers that store to arrays and tails, and the write barrier of inline stores.

use super::exchange::{Exchange, value_of};
use super::status::{borrow, non_null};
use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::Shape;
use crate::runtime::object::Place;
use crate::{Array, FieldName, Object, Ref, Slice, Tagged, Value};
use std::ffi::c_void;

/// The elements of an array, or of the tail that `field` names.
///
/// # Safety
/// `field` is null or valid.
#[inline(always)]
unsafe fn elements<T: Value>(
    field: *const FieldName,
    holder: Ref<'_>,
) -> Result<Slice<'_, T>, Status> {
    if !field.is_null() {
        // SAFETY: the caller's promise.
        let id = unsafe { borrow(field) }?.resolve(holder.mutator.runtime())?;
        return Ok(id.tail(holder)?);
    }
    match holder.downcast::<Array<T>>() {
        Some(array) => Ok(array.as_slice()),
        None => Err(match holder.class_data().shape {
            Shape::Array(element) if element != T::TYPE => Status::WrongType,
            _ => Status::WrongClass,
        }),
    }
}

pub(super) unsafe extern "C" fn get_element(
    thread: *mut Thread,
    field: *const FieldName,
    holder: *mut RawObject,
    index: usize,
    ty: u32,
    out: *mut c_void,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `out` has room for a `T`.
    Status::of(|| unsafe {
        let (holder, out) = (object(holder, running(thread)?)?, non_null(out)?.cast_mut());
        by_type!(ty.try_into()?, T => T::export(elements::<T>(field, holder)?.load(index)?, out));
        Ok(())
    })
}

pub(super) unsafe extern "C" fn set_element(
    thread: *mut Thread,
    field: *const FieldName,
    holder: *mut RawObject,
    index: usize,
    ty: u32,
    value: *const c_void,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `value` points to a `T`.
    Status::of(|| unsafe {
        let m = &*running(thread)?;
        let (holder, value) = (object(holder, m)?, non_null(value)?);
        by_type!(ty.try_into()?, T => {
            Ok(elements::<T>(field, holder)?.store(index, T::import(value, m)?)?)
        })
    })
}

pub(super) unsafe extern "C" fn array_fill(
    thread: *mut Thread,
    array: *mut RawObject,
    at: usize,
    count: usize,
    ty: u32,
    value: *const c_void,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `value` points to a `T`.
    Status::of(|| unsafe {
        let m = &*running(thread)?;
        let (array, value) = (object(array, m)?, non_null(value)?);
        by_type!(ty.try_into()?, T => {
            let range = elements::<T>(std::ptr::null(), array)?.slice(at..at.saturating_add(count))?;
            Ok(range.fill(T::import(value, m)?)?)
        })
    })
}

/// # Safety
/// `slot` is null, misaligned, or a `T` in `holder`.
#[inline(always)]
unsafe fn barrier<'m, T: Value>(
    holder: Ref<'m>,
    slot: *mut u8,
    value: T::Read<'m>,
) -> Result<(), Status> {
    if !non_null(slot)?.addr().is_multiple_of(T::TYPE.size()) {
        return Err(Status::Misaligned);
    }
    // SAFETY: the caller's promise.
    unsafe { Place::<T>::new(holder, slot, false) }.barrier(value);
    Ok(())
}

pub(super) unsafe extern "C" fn write_barrier(
    thread: *mut Thread,
    holder: *mut RawObject,
    slot: *mut *mut RawObject,
    value: *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe {
        let m = &*running(thread)?;
        barrier::<Object>(object(holder, m)?, slot.cast(), Ref::from_raw(value, m))
    })
}

pub(super) unsafe extern "C" fn write_barrier_tagged(
    thread: *mut Thread,
    holder: *mut RawObject,
    slot: *mut u64,
    value: u64,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe {
        let m = &*running(thread)?;
        barrier::<Tagged>(object(holder, m)?, slot.cast(), value_of(value, m)?)
    })
}
