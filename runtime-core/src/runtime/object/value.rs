//! The Rust types of fields and elements, and what can be stored in each.

use super::reference::Ref;
use super::root::Root;
use crate::runtime::class::{Extends, Managed, Object, RustType};
use crate::runtime::error::Error;
use crate::runtime::layout::Type;
use crate::runtime::state::Mutator;
use barriers::Scalar;
use std::ptr::{self, NonNull};

/// The type of a field or element: a [`Primitive`], [`Tagged`](crate::Tagged), or any [`Managed`]
/// type for a reference.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a field or element",
    note = "use `bool`, `i8`, `u8`, `i16`, `u16`, `i32`, `u32`, `i64`, `u64`, `f32`, `f64` or `Tagged`; or for a reference, `Object`, `Str`, `Array<T>`, `Data<T>` or a class"
)]
pub trait Value: sealed::Sealed + 'static {
    /// The same type, as data.
    const TYPE: Type;

    /// What a read gives: the primitive itself, a [`Val`](crate::Val), or an `Option<Ref<'m, Self>>`.
    type Read<'m>: Copy;

    /// [`Object`] for a reference, and otherwise the same type.
    #[doc(hidden)]
    type Erased: Value;

    /// What memory holds.
    #[doc(hidden)]
    type Raw: Scalar;

    #[doc(hidden)]
    const TARGET: sealed::Target = sealed::Target(None);

    #[doc(hidden)]
    fn encode(value: Self::Read<'_>) -> Self::Raw;

    /// # Safety
    /// `raw` is a value of this type in `mutator`'s runtime, which has not collected since.
    #[doc(hidden)]
    unsafe fn decode(raw: Self::Raw, mutator: &Mutator) -> Self::Read<'_>;

    /// The object that the value keeps alive.
    #[doc(hidden)]
    #[inline(always)]
    fn referent(_value: Self::Read<'_>) -> Option<Ref<'_>> {
        None
    }

    #[doc(hidden)]
    fn erase(value: Self::Read<'_>) -> <Self::Erased as Value>::Read<'_>;

    /// Undoes `erase`, if the value is of this type.
    #[doc(hidden)]
    fn narrow(value: <Self::Erased as Value>::Read<'_>) -> Result<Self::Read<'_>, Error>;
}

/// `bool`, an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Primitive: Value + Scalar + intrinsics::Element {}

/// What can be stored in a field or element of type `T`.
///
/// | `T` | Takes |
/// |---|---|
/// | A primitive | The same type |
/// | A managed type | A `Ref` or `&Root` of `T` or of a subclass, or an `Option<Ref<T>>` |
/// | [`Tagged`](crate::Tagged) | A `Val`, `&ValRoot`, `f64` or `i32`, or any `Ref` or `&Root` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a field or element of type `{T}`"
)]
pub trait Store<T: Value>: sealed::Store<T> {}

impl<T: Value, V: sealed::Store<T>> Store<T> for V {}

/// A [`Store`] that needs no conversion, so that `T` can be inferred from it.
pub trait Assign<T: Value>: Store<T> {}

pub(super) mod sealed {
    use super::{Mutator, RustType, Value};

    pub trait Sealed {}

    /// The class that a reference must have.
    #[derive(Debug)]
    pub struct Target(pub(crate) Option<RustType>);

    pub trait Store<T: Value> {
        /// The value, unless it belongs to a runtime other than `mutator`'s.
        fn resolve(self, mutator: &Mutator) -> Option<T::Read<'_>>;
    }
}

/// The items of a [`Value`] that is its own erased type.
macro_rules! never_erased {
    () => {
        type Erased = Self;

        #[inline(always)]
        fn erase(value: Self::Read<'_>) -> Self::Read<'_> {
            value
        }

        #[inline(always)]
        fn narrow(value: Self::Read<'_>) -> Result<Self::Read<'_>, Error> {
            Ok(value)
        }
    };
}
pub(super) use never_erased;

macro_rules! primitives {
    ($($rust:ty => $java:ident),+) => {$(
        impl sealed::Sealed for $rust {}

        impl Primitive for $rust {}

        impl Value for $rust {
            const TYPE: Type = Type::$java;
            type Read<'m> = Self;
            type Raw = Self;
            never_erased!();

            #[inline(always)]
            fn encode(value: Self) -> Self {
                value
            }

            #[inline(always)]
            unsafe fn decode(raw: Self, _: &Mutator) -> Self {
                raw
            }
        }

        impl sealed::Store<$rust> for $rust {
            #[inline(always)]
            fn resolve(self, _: &Mutator) -> Option<Self> {
                Some(self)
            }
        }

        impl Assign<$rust> for $rust {}
    )+};
}

primitives!(
    bool => Boolean, i8 => Byte, u16 => Char, i16 => Short, i32 => Int, i64 => Long,
    f32 => Float, f64 => Double, u8 => U8, u32 => U32, u64 => U64
);

impl<T: Managed> sealed::Sealed for T {}

#[diagnostic::do_not_recommend]
impl<T: Managed> Value for T {
    const TYPE: Type = Type::Reference;
    const TARGET: sealed::Target = sealed::Target(if T::DEPTH == 0 {
        None
    } else {
        Some(RustType::of::<T>())
    });
    type Read<'m> = Option<Ref<'m, T>>;
    type Erased = Object;
    type Raw = *mut u8;

    #[inline(always)]
    fn encode(value: Option<Ref<'_, T>>) -> *mut u8 {
        value.map_or(ptr::null_mut(), |value| value.object.as_ptr().cast())
    }

    #[inline(always)]
    unsafe fn decode(raw: *mut u8, mutator: &Mutator) -> Option<Ref<'_, T>> {
        // SAFETY: the caller's promise.
        Some(unsafe { Ref::new(NonNull::new(raw)?.cast(), mutator) })
    }

    #[inline(always)]
    fn referent(value: Self::Read<'_>) -> Option<Ref<'_>> {
        value.map(Ref::upcast)
    }

    #[inline(always)]
    fn erase(value: Self::Read<'_>) -> <Object as Value>::Read<'_> {
        value.map(Ref::upcast)
    }

    #[inline(always)]
    fn narrow(value: <Object as Value>::Read<'_>) -> Result<Self::Read<'_>, Error> {
        value.map(Ref::cast).transpose()
    }
}

impl<T: Managed> Ref<'_, T> {
    /// The same object, borrowing `mutator`, unless that is attached to another runtime.
    #[inline(always)]
    pub(crate) fn lend_to(self, mutator: &Mutator) -> Option<Ref<'_, T>> {
        // SAFETY: it is a `T` of this runtime, where nothing moves while either mutator is borrowed.
        self.mutator
            .shares_runtime(mutator)
            .then(|| unsafe { Ref::new(self.object, mutator) })
    }
}

impl<T: Managed, U: Extends<T>> sealed::Store<T> for Ref<'_, U> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        self.upcast_to().lend_to(mutator).map(Some)
    }
}

/// Only of `T` itself, so that `None` needs no type.
impl<T: Managed> sealed::Store<T> for Option<Ref<'_, T>> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        self.map_or(Some(None), |value| value.lend_to(mutator).map(Some))
    }
}

impl<T: Managed, U: Extends<T>> sealed::Store<T> for &Root<U> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Option<Ref<'_, T>>> {
        Some(Some(self.try_get(mutator)?.upcast_to()))
    }
}

impl<T: Managed> Assign<T> for Ref<'_, T> {}
impl<T: Managed> Assign<T> for Option<Ref<'_, T>> {}
impl<T: Managed> Assign<T> for &Root<T> {}
