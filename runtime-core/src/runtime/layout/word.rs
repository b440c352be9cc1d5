//! How a tagged value fits in 64 bits.
//!
//! ```text
//! 0000 0000 0000 00cc   constant c, so that fresh memory holds constant 0
//! 000a aaaa aaaa aaaa   a reference: an address from 256 up to 2^51
//! 0009 0000 iiii iiii   integer i
//! 000F 0000 0000 0000   and above: a float, plus this offset
//! ```
//!
//! The offset would carry some NaNs round to the references, so those become the canonical NaN.

use super::header::Header;
use alloc_point::Tracer;
use std::hint::cold_path;
use std::ptr::{self, NonNull};

/// A pointer wherever that is wide enough, so that a reference keeps its provenance.
#[cfg(target_pointer_width = "64")]
pub(crate) type Bits = *mut u8;
#[cfg(target_pointer_width = "32")]
pub(crate) type Bits = u64;

/// A tagged value, as memory holds it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Word(pub(crate) Bits);

impl Word {
    pub(crate) const FIRST_ADDRESS: u64 = 1 << u8::BITS;
    pub(crate) const ADDRESS_BITS: u32 = 51;
    pub(crate) const INT_TAG: u64 = 0x0009_0000 << 32;
    pub(crate) const FLOAT_OFFSET: u64 = 0x000F << 48;
    const CANONICAL_NAN: u64 = 0x7FF8 << 48;

    /// Whether a tagged reference is the plain pointer, so that one loop scans both kinds of slot.
    /// These systems map memory below 2^48 unless asked not to.
    pub(crate) const IS_POINTER: bool = cfg!(all(
        target_pointer_width = "64",
        any(
            target_arch = "x86_64",
            target_arch = "aarch64",
            target_arch = "riscv64"
        ),
        any(
            target_os = "linux",
            target_os = "android",
            target_vendor = "apple",
            windows
        ),
    ));

    #[inline(always)]
    pub(crate) const fn constant(number: u8) -> Self {
        Self::immediate(number as u64)
    }

    #[inline(always)]
    pub(crate) const fn int(value: i32) -> Self {
        Self::immediate(Self::INT_TAG | value.cast_unsigned() as u64)
    }

    #[inline(always)]
    pub(crate) const fn float(value: f64) -> Self {
        Self::immediate(match value.to_bits().checked_add(Self::FLOAT_OFFSET) {
            Some(bits) => bits,
            None => {
                cold_path();
                Self::CANONICAL_NAN + Self::FLOAT_OFFSET
            }
        })
    }

    #[inline(always)]
    pub(crate) fn as_constant(self) -> Option<u8> {
        self.bits().try_into().ok()
    }

    #[inline(always)]
    pub(crate) fn as_int(self) -> Option<i32> {
        (self.bits() >> 32 == Self::INT_TAG >> 32).then_some(self.bits() as i32)
    }

    #[inline(always)]
    pub(crate) fn as_float(self) -> Option<f64> {
        self.bits()
            .checked_sub(Self::FLOAT_OFFSET)
            .map(f64::from_bits)
    }

    #[inline(always)]
    pub(crate) fn object(self) -> Option<NonNull<Header>> {
        let is_reference = self.bits().wrapping_sub(Self::FIRST_ADDRESS) >> Self::ADDRESS_BITS == 0;
        // SAFETY: only `reference` makes such a word, from an address that is not null.
        is_reference.then(|| unsafe { NonNull::new_unchecked(self.address().cast()) })
    }

    /// Traces the value in `slot` if it is a reference, and updates it.
    ///
    /// # Safety
    /// The slot holds a value of the heap that is being traced, and the mutators are stopped.
    #[inline(always)]
    pub(crate) unsafe fn trace(slot: *mut Self, tracer: &mut impl Tracer) {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(old) = slot.read().object() else {
                return;
            };
            if Self::IS_POINTER {
                return tracer.trace_slot(slot.cast());
            }
            let new = tracer.trace(old.cast()).cast();
            if new != old {
                slot.write(Self::reference(new));
            }
        }
    }
}

/// Where addresses may be high, as on SPARC, a reference leaves out its three zero bits, and all
/// but one of its sign bits.
#[cfg(target_pointer_width = "64")]
impl Word {
    const SPARE_BITS: u32 = u64::BITS - Self::ADDRESS_BITS;
    const ZERO_BITS: u32 = align_of::<Header>().ilog2();

    /// `bits` is not a reference.
    #[inline(always)]
    pub(crate) const fn immediate(bits: u64) -> Self {
        Self(ptr::without_provenance_mut(bits as usize))
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u64 {
        self.0.addr() as u64
    }

    #[inline(always)]
    pub(crate) fn reference(object: NonNull<Header>) -> Self {
        let address = object.as_ptr().cast::<u8>();
        if Self::IS_POINTER {
            return Self(address);
        }
        let packed = |address| address << (Self::SPARE_BITS - Self::ZERO_BITS) >> Self::SPARE_BITS;
        let word = Self(address.map_addr(packed));
        assert!(
            word.object() == Some(object),
            "a tagged value holds 54 bits of address"
        );
        word
    }

    #[inline(always)]
    fn address(self) -> *mut u8 {
        if Self::IS_POINTER {
            return self.0;
        }
        self.0.map_addr(|packed| {
            let high = (packed << Self::SPARE_BITS).cast_signed();
            (high >> (Self::SPARE_BITS - Self::ZERO_BITS)).cast_unsigned()
        })
    }
}

#[cfg(target_pointer_width = "32")]
impl Word {
    /// `bits` is not a reference.
    #[inline(always)]
    pub(crate) const fn immediate(bits: u64) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn reference(object: NonNull<Header>) -> Self {
        Self(object.expose_provenance().get() as u64)
    }

    #[inline(always)]
    fn address(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }
}
