//! The primitive types, and Java's rules for each.

use barriers::{Scalar, Volatile};
use core::cmp::Ordering;
use core::fmt::Debug;
use core::hint::{cold_path, select_unpredictable};
use core::mem::transmute_copy;

/// A primitive array element.
///
/// | Rust | `bool` | `i8` | `u16` | `i16` | `i32` | `i64` | `f32` | `f64` |
/// |---|---|---|---|---|---|---|---|---|
/// | Java | `boolean` | `byte` | `char` | `short` | `int` | `long` | `float` | `double` |
///
/// `u8` is a Latin-1 character: it compares and hashes as unsigned, unlike Java's `byte`.
/// `u32` and `u64` compare as unsigned, and hash as `int` and `long` do.
pub trait Element: Primitive + Debug + Default + PartialEq + Send + Sync + 'static {}

/// How the bits of an element are to be read.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Boolean,
    Signed,
    Unsigned,
    Float,
}

/// The part of [`Element`] that only this crate can name. Implementors are 1, 2, 4 or 8 bytes with
/// no padding, and zero is a valid value.
pub trait Primitive: Scalar {
    const KIND: Kind;
    const IS_FLOAT: bool = matches!(Self::KIND, Kind::Float);

    /// The result of `compare` in Java's wrapper class.
    fn java_compare(self, other: Self) -> i32;

    fn is_nan(self) -> bool;
}

macro_rules! elements {
    ($($type:ty: $kind:ident, $compare:expr;)*) => {$(
        impl Element for $type {}

        impl Primitive for $type {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn java_compare(self, other: Self) -> i32 {
                $compare(self, other)
            }

            #[inline]
            fn is_nan(self) -> bool {
                self.partial_cmp(&self).is_none()
            }
        }
    )*};
}

elements! {
    bool: Boolean, difference;
    i8: Signed, difference;
    u8: Unsigned, difference;
    i16: Signed, difference;
    u16: Unsigned, difference;
    i32: Signed, sign;
    u32: Unsigned, sign;
    i64: Signed, sign;
    u64: Unsigned, sign;
    f32: Float, |a: f32, b| float_sign(a, b, || a.total_cmp(&b));
    f64: Float, |a: f64, b| float_sign(a, b, || a.total_cmp(&b));
}

#[inline]
fn difference<T: Into<i32>>(a: T, b: T) -> i32 {
    a.into() - b.into()
}

#[inline]
fn sign<T: Ord>(a: T, b: T) -> i32 {
    a.cmp(&b) as i32
}

/// Java's order is IEEE's total order, except that all NaNs are equal and come last.
#[inline]
fn float_sign<T: Element + PartialOrd>(a: T, b: T, total_order: impl Fn() -> Ordering) -> i32 {
    if (a < b) | (a > b) {
        select_unpredictable(a < b, -1, 1)
    } else if to_bits(a) == to_bits(b) {
        0
    } else {
        cold_path();
        match (a.is_nan(), b.is_nan()) {
            (false, false) => total_order() as i32,
            (a, b) => difference(a, b),
        }
    }
}

/// The unit of a string: `u8` or `u16`.
pub(crate) trait Unit: Element + Ord + Into<u16> + TryFrom<u16> {}

impl Unit for u8 {}
impl Unit for u16 {}

/// The bits of an element, zero-extended.
#[inline(always)]
pub(crate) fn to_bits<T: Element>(value: T) -> u64 {
    // SAFETY: each arm reads exactly the bytes of `value`.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy::<T, u8>(&value).into(),
            2 => transmute_copy::<T, u16>(&value).into(),
            4 => transmute_copy::<T, u32>(&value).into(),
            _ => transmute_copy(&value),
        }
    }
}

/// # Safety
/// The low bits are a valid `T`.
#[inline(always)]
pub(crate) unsafe fn from_bits<T: Element>(bits: u64) -> T {
    // SAFETY: the caller's promise; each arm has the size of `T`.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy(&(bits as u8)),
            2 => transmute_copy(&(bits as u16)),
            4 => transmute_copy(&(bits as u32)),
            _ => transmute_copy(&bits),
        }
    }
}

/// # Safety
/// `ptr` is aligned to the size of `T` and holds a `T`; racing writes are atomic and of that size.
#[inline(always)]
pub(crate) unsafe fn load_relaxed<T: Element>(ptr: *mut T) -> T {
    // SAFETY: the caller's promise.
    unsafe { Volatile::from_ptr(ptr).unwrap_unchecked() }.load_plain()
}

/// # Safety
/// `ptr` is writable and aligned to the size of `T`; racing accesses are atomic and of that size.
#[inline(always)]
pub(crate) unsafe fn store_relaxed<T: Element>(ptr: *mut T, value: T) {
    // SAFETY: the caller's promise.
    unsafe { Volatile::from_ptr(ptr).unwrap_unchecked() }.store_plain(value);
}
