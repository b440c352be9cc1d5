//! The Rust types that stand for managed types, and how their values are loaded and stored.

use crate::runtime::error::Error;
use crate::runtime::layout::Header;
use crate::runtime::layout::{FieldSpec, Type};
use crate::runtime::object::{Ref, Root};
use crate::runtime::state::Mutator;
use barriers::sync::{AtomicPtr, Ordering};
use barriers::{Scalar, Volatile};
use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

/// A type of managed object: [`Object`], [`Str`], an [`Array`], or one from [`class!`](crate::class).
///
/// It has no values of its own. Objects are reached through [`Ref`] and [`Root`].
///
/// # Safety
/// Only this crate and its macro may implement it.
pub unsafe trait Managed: 'static {
    #[doc(hidden)]
    const FORM: Form;
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Any,
    Instance(&'static [FieldSpec<'static>]),
    Array(Type),
    Str,
}

/// Any object. Instances of classes that are defined at run time have no other type.
#[derive(Debug)]
pub enum Object {}

/// An immutable string, stored as Latin-1 if it can be and as UTF-16 if not.
#[derive(Debug)]
pub enum Str {}

/// An array of primitives, or of nullable references.
#[derive(Debug)]
pub struct Array<T>(PhantomData<fn(T) -> T>);

// SAFETY: it promises nothing but a header.
unsafe impl Managed for Object {
    const FORM: Form = Form::Any;
}

// SAFETY: it is the string type.
unsafe impl Managed for Str {
    const FORM: Form = Form::Str;
}

// SAFETY: the elements are `T`s.
unsafe impl<T: Value> Managed for Array<T> {
    const FORM: Form = Form::Array(T::TYPE);
}

/// The type of a field or element: a [`Primitive`], or any [`Managed`] type for a reference.
pub trait Value: sealed::Sealed + 'static {
    /// The same type, as data.
    const TYPE: Type;

    /// What a read gives: the primitive itself, or an `Option<Ref<'m, Self>>`.
    type Read<'m>: Copy;

    /// # Safety
    /// `slot` is a field of this type in `mutator`'s runtime.
    #[doc(hidden)]
    unsafe fn read(slot: *mut u8, is_volatile: bool, mutator: &Mutator) -> Self::Read<'_>;

    /// # Safety
    /// `slot` is a field that accepts `value`, in the runtime of a running mutator and of `value`.
    #[doc(hidden)]
    unsafe fn write(slot: *mut u8, is_volatile: bool, value: Self::Read<'_>);

    /// Checks that a reference can be typed as `target`.
    #[doc(hidden)]
    #[inline(always)]
    fn check(_value: Self::Read<'_>, _target: TypeId) -> Result<(), Error> {
        Ok(())
    }
}

/// One of Java's eight primitive types: `bool`, `i8`, `u16`, `i16`, `i32`, `i64`, `f32` or `f64`.
pub trait Primitive: Value + Scalar + intrinsics::Element {}

/// What can be stored in a field or element of type `T`.
///
/// That is the primitive itself, or a `Ref<T>`, an `Option<Ref<T>>` or a `&Root<T>`.
pub trait Assign<T: Value>: sealed::Assign<T> {}

impl<T: Value, V: sealed::Assign<T>> Assign<T> for V {}

pub(crate) mod sealed {
    use super::{Mutator, Value};

    pub trait Sealed {}

    pub trait Assign<T: Value> {
        /// The value, unless it belongs to a runtime other than `mutator`'s.
        fn resolve(self, mutator: &Mutator) -> Option<T::Read<'_>>;
    }
}

/// # Safety
/// `slot` is a field of type `T` that stays in place for `'a`.
#[inline(always)]
pub(crate) unsafe fn cell<'a, T: Scalar>(slot: *mut u8) -> &'a Volatile<T> {
    // SAFETY: fields are aligned to their size, and every access to one is atomic.
    unsafe { Volatile::from_ptr(slot.cast()).unwrap_unchecked() }
}

macro_rules! primitives {
    ($($rust:ty => $java:ident),+) => {$(
        impl sealed::Sealed for $rust {}

        impl Primitive for $rust {}

        impl Value for $rust {
            const TYPE: Type = Type::$java;
            type Read<'m> = Self;

            #[inline(always)]
            unsafe fn read(slot: *mut u8, is_volatile: bool, _: &Mutator) -> Self {
                // SAFETY: the caller's promise.
                let cell = unsafe { cell(slot) };
                if is_volatile { cell.load() } else { cell.load_plain() }
            }

            #[inline(always)]
            unsafe fn write(slot: *mut u8, is_volatile: bool, value: Self) {
                // SAFETY: the caller's promise.
                let cell = unsafe { cell(slot) };
                if is_volatile { cell.store(value) } else { cell.store_plain(value) }
            }
        }

        impl sealed::Assign<$rust> for $rust {
            #[inline(always)]
            fn resolve(self, _: &Mutator) -> Option<Self> {
                Some(self)
            }
        }
    )+};
}

primitives!(
    bool => Boolean, i8 => Byte, u16 => Char, i16 => Short,
    i32 => Int, i64 => Long, f32 => Float, f64 => Double
);

impl<T: Managed> sealed::Sealed for T {}

impl<T: Managed> Value for T {
    const TYPE: Type = Type::Reference;
    type Read<'m> = Option<Ref<'m, T>>;

    #[inline(always)]
    unsafe fn read(slot: *mut u8, is_volatile: bool, mutator: &Mutator) -> Option<Ref<'_, T>> {
        // ORDERING: Acquire pairs with the Release in `write` (object.publish).
        let order = if is_volatile {
            Ordering::SeqCst
        } else {
            Ordering::Acquire
        };
        // SAFETY: the slot holds null or a `T` of this runtime.
        unsafe {
            let object = AtomicPtr::<Header>::from_ptr(slot.cast()).load(order);
            Some(Ref::new(NonNull::new(object)?, mutator))
        }
    }

    #[inline(always)]
    unsafe fn write(slot: *mut u8, is_volatile: bool, value: Option<Ref<'_, T>>) {
        // ORDERING: Release pairs with the Acquire in `read` (object.publish).
        let order = if is_volatile {
            Ordering::SeqCst
        } else {
            Ordering::Release
        };
        let object = value.map_or(ptr::null_mut(), |value| value.object.as_ptr());
        // SAFETY: the caller's promise.
        unsafe { AtomicPtr::from_ptr(slot.cast()) }.store(object, order);
    }

    #[inline]
    fn check(value: Option<Ref<'_, T>>, target: TypeId) -> Result<(), Error> {
        value.map_or(Ok(()), |value| value.check(target))
    }
}

impl<T: Managed> sealed::Assign<T> for Ref<'_, T> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        let same = ptr::eq(self.mutator, mutator) || self.mutator.runtime == mutator.runtime;
        // SAFETY: it is a `T` of this runtime, where nothing moves while either mutator is borrowed.
        same.then(|| Some(unsafe { Ref::new(self.object, mutator) }))
    }
}

impl<T: Managed> sealed::Assign<T> for Option<Ref<'_, T>> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        self.map_or(Some(None), |value| value.resolve(mutator))
    }
}

impl<T: Managed> sealed::Assign<T> for &Root<T> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        self.try_get(mutator).map(Some)
    }
}
