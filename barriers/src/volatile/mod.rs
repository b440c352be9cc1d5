//! Java's volatile fields.

mod scalar;

use core::cell::UnsafeCell;
use core::fmt;
use portable_atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

pub use scalar::{Bitwise, Number, Scalar};

/// A sequentially consistent value that never tears: Java's `volatile`.
///
/// It has the size of `T`, and is aligned to that size on every target. Where the CPU has no
/// 64-bit atomics (32-bit PowerPC, SPARC and MIPS), 64-bit values take one of a set of global
/// microlocks. Those must not be used from a signal handler, and generated code must call Rust to
/// reach them. The `suspend` module never stops a thread that holds one.
///
/// ```
/// use runtime_core_barriers::Volatile;
///
/// let total = Volatile::new(1.5_f64);
/// assert_eq!(total.add(2.0), 1.5);
/// assert_eq!(total.compare_and_set(3.5, 0.0), Ok(3.5));
/// ```
#[repr(C)]
pub struct Volatile<T: Scalar> {
    value: UnsafeCell<T>,
    alignment: [T::Atomic; 0],
}

// SAFETY: every access is atomic, and a pointer is only copied, never followed.
unsafe impl<T: Scalar> Sync for Volatile<T> {}
// SAFETY: as above.
unsafe impl<T: Scalar> Send for Volatile<T> {}

impl<T: Scalar> core::panic::RefUnwindSafe for Volatile<T> {}

impl<T: Scalar> Volatile<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self {
            value: UnsafeCell::new(value),
            alignment: [],
        }
    }

    /// Treats a field in the host's own memory as volatile.
    ///
    /// # Errors
    /// [`Misaligned`] unless the address is a multiple of `T`'s size. On 32-bit x86 that is more
    /// than a plain `i64` promises.
    ///
    /// # Safety
    /// For `'a`, `field` is valid for reads and writes and holds a valid `T` whenever it is read, and
    /// every access that races with another goes through a `Volatile<T>`.
    #[inline]
    pub unsafe fn from_ptr<'a>(field: *mut T) -> Result<&'a Self, Misaligned> {
        let cell = field.cast::<Self>();
        if !cell.is_aligned() {
            return Err(Misaligned {
                address: field.addr(),
                alignment: align_of::<Self>(),
            });
        }
        // SAFETY: it is aligned, `Self` is a `T` in a cell, and the caller promises the rest.
        Ok(unsafe { &*cell })
    }

    #[inline(always)]
    fn access<R>(&self, access: impl FnOnce(&T::Atomic) -> R) -> R {
        #[cfg(all(unix, feature = "suspend"))]
        let _pass = crate::suspend::shield::enter::<T>();
        // SAFETY: the atomic has `T`'s size, and `alignment` gives `self` its alignment.
        access(unsafe { &*self.value.get().cast() })
    }

    /// A volatile read.
    #[inline]
    pub fn load(&self) -> T {
        self.access(|atomic| T::load(atomic, SeqCst))
    }

    /// A volatile write.
    #[inline]
    pub fn store(&self, value: T) {
        self.access(|atomic| T::store(atomic, value, SeqCst));
    }

    /// A read that does not tear and orders nothing, as of a field not declared volatile. It also
    /// serves for `getOpaque`, since the compiler does not hoist it out of a loop.
    #[inline]
    pub fn load_plain(&self) -> T {
        self.access(|atomic| T::load(atomic, Relaxed))
    }

    /// A write that does not tear and orders nothing.
    #[inline]
    pub fn store_plain(&self, value: T) {
        self.access(|atomic| T::store(atomic, value, Relaxed));
    }

    /// A read that later accesses cannot pass: `getAcquire`.
    #[inline]
    pub fn load_acquire(&self) -> T {
        self.access(|atomic| T::load(atomic, Acquire))
    }

    /// A write that cannot pass earlier accesses: `setRelease`.
    #[inline]
    pub fn store_release(&self, value: T) {
        self.access(|atomic| T::store(atomic, value, Release));
    }

    /// The cell's atomic updates, with less order than its own methods give.
    #[inline(always)]
    pub fn ordered(&self, order: Order) -> Ordered<'_, T> {
        Ordered { cell: self, order }
    }

    /// Stores `value` and returns the old value.
    #[inline]
    pub fn swap(&self, value: T) -> T {
        self.ordered(Order::Volatile).swap(value)
    }

    /// Stores `new` if the cell holds `expected`. Floats compare by their bits, as in Java.
    ///
    /// # Errors
    /// The value found, if it is another. It never fails spuriously.
    #[inline]
    pub fn compare_and_set(&self, expected: T, new: T) -> Result<T, T> {
        self.ordered(Order::Volatile).compare_and_set(expected, new)
    }

    /// [`compare_and_set`](Self::compare_and_set) for a loop, where some CPUs make it cheaper.
    ///
    /// # Errors
    /// The value found. It may fail although that is `expected`.
    #[inline]
    pub fn compare_and_set_weak(&self, expected: T, new: T) -> Result<T, T> {
        self.ordered(Order::Volatile)
            .compare_and_set_weak(expected, new)
    }
}

/// Defines updates that return the old value, on a cell and on its [`Ordered`] view.
macro_rules! updates {
    ($bound:ident: $($(#[$doc:meta])* $name:ident($operand:ident);)+) => {
        impl<T: $bound> Volatile<T> {$(
            $(#[$doc])*
            #[inline]
            pub fn $name(&self, $operand: T) -> T {
                self.ordered(Order::Volatile).$name($operand)
            }
        )+}

        impl<T: $bound> Ordered<'_, T> {$(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name(&self, $operand: T) -> T {
                self.cell.access(|atomic| T::$name(atomic, $operand, self.order.of_update()))
            }
        )+}
    };
}

updates! {
    Number:
    /// Adds `delta` and returns the old value. Integers wrap.
    add(delta);
}

updates! {
    Bitwise:
    /// Clears the bits that are not in `mask`, and returns the old value.
    and(mask);
    /// Sets the bits in `mask`, and returns the old value.
    or(mask);
    /// Flips the bits in `mask`, and returns the old value.
    xor(mask);
}

/// How an atomic update is ordered, as in the suffixes of `VarHandle`'s methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// It is atomic, and orders nothing.
    Plain,
    /// It reads as [`Volatile::load_acquire`] does, and writes plainly.
    Acquire,
    /// It reads plainly, and writes as [`Volatile::store_release`] does.
    Release,
    /// It is sequentially consistent.
    Volatile,
}

impl Order {
    #[inline(always)]
    fn of_update(self) -> Ordering {
        match self {
            Self::Plain => Relaxed,
            Self::Acquire => Acquire,
            Self::Release => Release,
            Self::Volatile => SeqCst,
        }
    }

    /// A comparison that fails only reads.
    #[inline(always)]
    fn of_failure(self) -> Ordering {
        match self {
            Self::Release => Relaxed,
            _ => self.of_update(),
        }
    }
}

/// The atomic updates of a [`Volatile`], in one [`Order`].
///
/// ```
/// use runtime_core_barriers::{Order, Volatile};
///
/// let flags = Volatile::new(0b01_u32);
/// // Java's `getAndBitwiseOrRelease`.
/// assert_eq!(flags.ordered(Order::Release).or(0b10), 0b01);
/// assert_eq!(flags.load_acquire(), 0b11);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ordered<'a, T: Scalar> {
    cell: &'a Volatile<T>,
    order: Order,
}

impl<T: Scalar> Ordered<'_, T> {
    /// As [`Volatile::swap`].
    #[inline(always)]
    pub fn swap(&self, value: T) -> T {
        self.cell
            .access(|atomic| T::swap(atomic, value, self.order.of_update()))
    }

    /// As [`Volatile::compare_and_set`].
    ///
    /// # Errors
    /// The value found, if it is another.
    #[inline(always)]
    pub fn compare_and_set(&self, expected: T, new: T) -> Result<T, T> {
        self.compare::<false>(expected, new)
    }

    /// As [`Volatile::compare_and_set_weak`].
    ///
    /// # Errors
    /// The value found, which may be `expected`.
    #[inline(always)]
    pub fn compare_and_set_weak(&self, expected: T, new: T) -> Result<T, T> {
        self.compare::<true>(expected, new)
    }

    #[inline(always)]
    fn compare<const WEAK: bool>(&self, expected: T, new: T) -> Result<T, T> {
        // ORDERING: on PowerPC it is the reader that orders an earlier volatile store, and LLVM
        // puts that `sync` only on the path that succeeds.
        #[cfg(any(target_arch = "powerpc", target_arch = "powerpc64"))]
        if self.order == Order::Volatile {
            crate::fence::store_load();
        }
        #[cfg(arm_kernel_helpers)]
        match size_of::<T>() {
            1 => return self.compare_and_set_by(__sync_val_compare_and_swap_1, expected, new),
            2 => return self.compare_and_set_by(__sync_val_compare_and_swap_2, expected, new),
            _ => {}
        }
        let (success, failure) = (self.order.of_update(), self.order.of_failure());
        self.cell
            .access(|atomic| T::compare_and_set::<WEAK>(atomic, expected, new, success, failure))
    }

    /// Calls early Arm's helper directly. LLVM sign-extends the arguments where the helper expects
    /// zeros, so with the top bit set its own call reports success and stores nothing.
    #[cfg(arm_kernel_helpers)]
    fn compare_and_set_by<Bits: Copy + PartialEq>(
        &self,
        helper: unsafe extern "C" fn(*mut Bits, Bits, Bits) -> Bits,
        expected: T,
        new: T,
    ) -> Result<T, T> {
        use core::mem::transmute_copy;
        // SAFETY: `Bits` is the integer of `T`'s size, the helper accesses the cell atomically, and
        // what it finds there is a `T`.
        unsafe {
            let expected = transmute_copy(&expected);
            let bits = helper(self.cell.value.get().cast(), expected, transmute_copy(&new));
            // ORDERING: pairs with volatile stores. The helper has no barrier when it fails.
            crate::fence::full();
            let found = transmute_copy(&bits);
            if bits == expected {
                Ok(found)
            } else {
                Err(found)
            }
        }
    }
}

#[cfg(arm_kernel_helpers)]
unsafe extern "C" {
    fn __sync_val_compare_and_swap_1(cell: *mut u8, expected: u8, new: u8) -> u8;
    fn __sync_val_compare_and_swap_2(cell: *mut u16, expected: u16, new: u16) -> u16;
}

impl<T: Scalar + Default> Default for Volatile<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Scalar + fmt::Debug> fmt::Debug for Volatile<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}

/// An address that [`Volatile::from_ptr`] refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misaligned {
    /// The address.
    pub address: usize,
    /// What it must be a multiple of.
    pub alignment: usize,
}

impl fmt::Display for Misaligned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { address, alignment } = self;
        write!(
            f,
            "volatile field at {address:#x} is not aligned to {alignment} bytes"
        )
    }
}

impl core::error::Error for Misaligned {}
