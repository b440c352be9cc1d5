//! The types that a volatile cell can hold, and the atomic that stands for each.

// Not the shim: these atomics overlay a host's memory, and loom does not model `SeqCst` accesses.
use portable_atomic::Ordering::{self, Relaxed};
use portable_atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

/// What a [`Volatile`](super::Volatile) can hold: `bool`, the integers up to 64 bits, the floats and
/// `*mut T`. Java's `char` is `u16`.
pub trait Scalar: sealed::Access {}

/// A [`Scalar`] that can be added to.
pub trait Number: Scalar + sealed::Add {}

/// A [`Scalar`] with bitwise updates: `bool` and the integers.
pub trait Bitwise: Scalar + sealed::Bits {}

mod sealed {
    use super::Ordering;

    pub trait Access: Copy {
        type Atomic;
        fn load(atomic: &Self::Atomic, order: Ordering) -> Self;
        fn store(atomic: &Self::Atomic, value: Self, order: Ordering);
        fn swap(atomic: &Self::Atomic, value: Self, order: Ordering) -> Self;
        fn compare_and_set<const WEAK: bool>(
            atomic: &Self::Atomic,
            old: Self,
            new: Self,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Self, Self>;
    }

    pub trait Add: Access {
        fn add(atomic: &Self::Atomic, delta: Self, order: Ordering) -> Self;
    }

    pub trait Bits: Access {
        fn and(atomic: &Self::Atomic, mask: Self, order: Ordering) -> Self;
        fn or(atomic: &Self::Atomic, mask: Self, order: Ordering) -> Self;
        fn xor(atomic: &Self::Atomic, mask: Self, order: Ordering) -> Self;
    }
}

macro_rules! scalar {
    ([$($generic:ident)?] $type:ty, $atomic:ty, $encode:expr, $decode:expr) => {
        impl$(<$generic>)? Scalar for $type {}

        impl$(<$generic>)? sealed::Access for $type {
            type Atomic = $atomic;

            #[inline(always)]
            fn load(atomic: &$atomic, order: Ordering) -> Self {
                $decode(atomic.load(order))
            }

            #[inline(always)]
            fn store(atomic: &$atomic, value: Self, order: Ordering) {
                atomic.store($encode(value), order);
            }

            #[inline(always)]
            fn swap(atomic: &$atomic, value: Self, order: Ordering) -> Self {
                $decode(atomic.swap($encode(value), order))
            }

            #[inline(always)]
            fn compare_and_set<const WEAK: bool>(
                atomic: &$atomic,
                old: Self,
                new: Self,
                success: Ordering,
                failure: Ordering,
            ) -> Result<Self, Self> {
                let found = if WEAK {
                    atomic.compare_exchange_weak($encode(old), $encode(new), success, failure)
                } else {
                    atomic.compare_exchange($encode(old), $encode(new), success, failure)
                };
                found.map($decode).map_err($decode)
            }
        }
    };
}

macro_rules! bitwise {
    ($type:ty, $atomic:ty, $encode:expr, $decode:expr) => {
        scalar!([] $type, $atomic, $encode, $decode);

        impl Bitwise for $type {}

        impl sealed::Bits for $type {
            #[inline(always)]
            fn and(atomic: &$atomic, mask: Self, order: Ordering) -> Self {
                $decode(atomic.fetch_and($encode(mask), order))
            }

            #[inline(always)]
            fn or(atomic: &$atomic, mask: Self, order: Ordering) -> Self {
                $decode(atomic.fetch_or($encode(mask), order))
            }

            #[inline(always)]
            fn xor(atomic: &$atomic, mask: Self, order: Ordering) -> Self {
                $decode(atomic.fetch_xor($encode(mask), order))
            }
        }
    };
}

macro_rules! integers {
    ($($atomic:ty: $($type:ty),+;)+) => {$($(
        bitwise!($type, $atomic, |value| value as _, |bits| bits as Self);

        impl Number for $type {}

        impl sealed::Add for $type {
            #[inline(always)]
            fn add(atomic: &$atomic, delta: Self, order: Ordering) -> Self {
                atomic.fetch_add(delta as _, order) as Self
            }
        }
    )+)+};
}

macro_rules! floats {
    ($($atomic:ty: $type:ty;)+) => {$(
        scalar!([] $type, $atomic, Self::to_bits, Self::from_bits);

        impl Number for $type {}

        impl sealed::Add for $type {
            #[inline]
            fn add(atomic: &$atomic, delta: Self, order: Ordering) -> Self {
                let sum = |bits| Some((Self::from_bits(bits) + delta).to_bits());
                // ORDERING: Relaxed has no partner; only the attempt that succeeds counts.
                let (Ok(old) | Err(old)) = atomic.fetch_update(order, Relaxed, sum);
                Self::from_bits(old)
            }
        }
    )+};
}

bitwise!(bool, AtomicU8, u8::from, |bits| bits != 0);
scalar!([T] *mut T, AtomicPtr<T>, core::convert::identity, core::convert::identity);
integers! {
    AtomicU8: i8, u8;
    AtomicU16: i16, u16;
    AtomicU32: i32, u32;
    AtomicU64: i64, u64;
    AtomicUsize: isize, usize;
}
floats! {
    AtomicU32: f32;
    AtomicU64: f64;
}
