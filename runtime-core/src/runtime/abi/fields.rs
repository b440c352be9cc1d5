//! The helpers for 64-bit volatiles, and for fields that were not resolved at compile time.

use super::exchange::Exchange;
use super::status::{borrow, non_null};
use super::thread::{object, running};
use super::{FieldLayout, RawObject, Status, Thread};
use crate::{FieldId, FieldName, Mutator};
use barriers::Volatile;
use std::ffi::c_void;
use std::ptr;

/// # Safety
/// `address` is null, or a field that stays in place for `'a`.
#[inline(always)]
unsafe fn cell<'a>(address: *mut i64) -> Result<&'a Volatile<i64>, Status> {
    non_null(address)?;
    // SAFETY: the caller's promise.
    unsafe { Volatile::from_ptr(address) }.map_err(|_| Status::Misaligned)
}

pub(super) unsafe extern "C" fn load_64(address: *mut i64, out: *mut i64) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { Status::writing(out, || Ok(cell(address)?.load())) }
}

pub(super) unsafe extern "C" fn store_64(address: *mut i64, value: i64) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe { cell(address) }.map(|cell| cell.store(value)))
}

pub(super) unsafe extern "C" fn compare_and_set_64(
    address: *mut i64,
    expected: i64,
    new: i64,
    out: *mut i64,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            let (Ok(found) | Err(found)) = cell(address)?.compare_and_set(expected, new);
            Ok(found)
        })
    }
}

/// # Safety
/// The contract of `Helpers`.
#[inline(always)]
unsafe fn resolve<'a>(
    thread: *mut Thread<'a>,
    field: *const FieldName,
) -> Result<(&'a Mutator, &'a FieldId), Status> {
    // SAFETY: the same contract.
    let (m, field) = unsafe { (running(thread)?, borrow(field)?) };
    Ok((m, field.resolve(m.runtime())?))
}

pub(super) unsafe extern "C" fn resolve_field(
    thread: *mut Thread,
    field: *const FieldName,
    out: *mut FieldLayout,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || match resolve(thread, field)? {
            (m, id) if *m.runtime() == id.class.runtime => Ok(id.layout()),
            _ => Err(Status::WrongRuntime),
        })
    }
}

/// Reads an instance field, or a static one. One copy for each type keeps each copy a few
/// instructions long.
unsafe extern "C" fn get<T: Exchange, const STATIC: bool>(
    thread: *mut Thread,
    field: *const FieldName,
    holder: *mut RawObject,
    out: *mut c_void,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `out` has room for a `T`.
    Status::of(move || unsafe {
        let (m, id) = resolve(thread, field)?;
        let value = match STATIC {
            true => id.get_static::<T>(m)?,
            false => id.get::<T>(object(holder, m)?)?,
        };
        T::export(value, non_null(out)?.cast_mut());
        Ok(())
    })
}

/// Writes an instance field, or a static one.
unsafe extern "C" fn set<T: Exchange, const STATIC: bool>(
    thread: *mut Thread,
    field: *const FieldName,
    holder: *mut RawObject,
    value: *const c_void,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `value` points to a `T`.
    Status::of(move || unsafe {
        let (m, id) = resolve(thread, field)?;
        let value = T::import(non_null(value)?, m)?;
        Ok(match STATIC {
            true => id.set_static(m, value),
            false => id.set(object(holder, m)?, value),
        }?)
    })
}

macro_rules! accessors {
    ($($name:ident($($holder:ident)?; $value:ty) = $access:ident::<$is_static:literal>($object:expr);)+) => {$(
        pub(super) unsafe extern "C" fn $name(
            thread: *mut Thread,
            field: *const FieldName,
            $($holder: *mut RawObject,)?
            ty: u32,
            value: $value,
        ) -> Status {
            let access = match ty.try_into() {
                Ok(ty) => by_type!(ty, T => $access::<T, $is_static>),
                Err(status) => return status,
            };
            // SAFETY: the contract of `Helpers`.
            unsafe { access(thread, field, $object, value) }
        }
    )+};
}

accessors! {
    get_field(holder; *mut c_void) = get::<false>(holder);
    set_field(holder; *const c_void) = set::<false>(holder);
    get_static(; *mut c_void) = get::<true>(ptr::null_mut());
    set_static(; *const c_void) = set::<true>(ptr::null_mut());
}
