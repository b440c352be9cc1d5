//! One AVX-512 register.

use crate::cursor::{Access, Cursor};
use crate::element::{Element, to_bits};
use crate::vector::Vector;
use crate::vector::simd::register_ops;
use core::arch::{asm, x86_64::*};

// A string instruction need not read the lines that it overwrites. That wins a copy once the two
// arrays outgrow the first-level cache, and a fill once it strains the second.
const BULK_COPY_BYTES: usize = 20 << 10;
const BULK_FILL_BYTES: usize = 256 << 10;

/// Repeats a string instruction of the size of `$type`, which is atomic for each (race.whole).
macro_rules! repeat {
    ($op:literal, $type:ty, $($operands:tt)*) => {
        sized_asm!($type, [concat!("rep ", $op), ""], $($operands)*, options(nostack, preserves_flags))
    };
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx512(__m512i);

impl Vector for Avx512 {
    wide_moves!(
        "avx512bw",
        "vmovups",
        zmm_reg,
        ymm_reg,
        _mm512_castsi256_si512,
        _mm512_castsi512_si256
    );

    #[inline(always)]
    unsafe fn splat<T: Element>(value: T) -> Self {
        let bits = to_bits(value);
        // SAFETY: the caller's promise.
        Self(unsafe {
            match size_of::<T>() {
                1 => _mm512_set1_epi8(bits as i8),
                2 => _mm512_set1_epi16(bits as i16),
                4 => _mm512_set1_epi32(bits as i32),
                _ => _mm512_set1_epi64(bits as i64),
            }
        })
    }

    #[inline]
    #[target_feature(enable = "avx512bw,bmi2")]
    unsafe fn load_first<T: Element, M: Access>(from: Cursor<T, M>, lanes: usize) -> Self {
        let vector;
        // SAFETY: the caller's promise; a masked move does not access the lanes it leaves out.
        // Its lanes are whole elements (race.whole).
        unsafe {
            asm!(
                "vmovdqu{bits} {vector} {{{mask}}}{{z}}, [{ptr}]",
                vector = lateout(zmm_reg) vector,
                bits = const 8 * size_of::<T>(),
                mask = in(kreg) _bzhi_u64(u64::MAX, lanes as u32),
                ptr = in(reg) from.ptr(),
                options(readonly, nostack, preserves_flags),
            );
        }
        Self(vector)
    }

    #[inline]
    #[target_feature(enable = "avx512bw,bmi2")]
    unsafe fn store_first<T: Element, M: Access>(self, to: Cursor<T, M>, lanes: usize) {
        // SAFETY: the caller's promise; a masked move does not access the lanes it leaves out.
        // Its lanes are whole elements (race.whole).
        unsafe {
            asm!(
                "vmovdqu{bits} [{ptr}] {{{mask}}}, {vector}",
                vector = in(zmm_reg) self.0,
                bits = const 8 * size_of::<T>(),
                mask = in(kreg) _bzhi_u64(u64::MAX, lanes as u32),
                ptr = in(reg) to.ptr(),
                options(nostack, preserves_flags),
            );
        }
    }

    #[inline(always)]
    unsafe fn copy_at_once<T: Element>(from: *const T, to: *mut T, len: usize) -> bool {
        let bytes = len * size_of::<T>();
        let bulk = bytes >= BULK_COPY_BYTES && from.addr().abs_diff(to.addr()) >= bytes;
        if bulk {
            // SAFETY: the caller's promise.
            unsafe {
                repeat!("movs", T, inout("rsi") from => _, inout("rdi") to => _, inout("rcx") len => _)
            }
        }
        bulk
    }

    #[inline(always)]
    unsafe fn fill_at_once<T: Element>(to: *mut T, value: T, len: usize) -> bool {
        let bulk = len >= BULK_FILL_BYTES / size_of::<T>();
        if bulk {
            // SAFETY: the caller's promise.
            unsafe {
                repeat!("stos", T, in("rax") to_bits(value), inout("rdi") to => _, inout("rcx") len => _)
            }
        }
        bulk
    }

    register_ops! {
        fn and(self, other: Self) -> Self {
            Self(_mm512_and_si512(self.0, other.0))
        }

        fn or(self, other: Self) -> Self {
            Self(_mm512_or_si512(self.0, other.0))
        }

        fn xor(self, other: Self) -> Self {
            Self(_mm512_xor_si512(self.0, other.0))
        }

        fn any(self) -> bool {
            _mm512_test_epi8_mask(self.0, self.0) != 0
        }

        fn first_nonzero_byte(self) -> usize {
            _mm512_test_epi8_mask(self.0, self.0).trailing_zeros() as usize
        }

        fn zero_lanes<T>(self) -> Self {
            // One minus the lane, saturated, avoids a trip through the mask registers.
            Self(match size_of::<T>() {
                1 => _mm512_subs_epu8(_mm512_set1_epi8(1), self.0),
                _ => _mm512_subs_epu16(_mm512_set1_epi16(1), self.0),
            })
        }

        fn nan_lanes<T>(self) -> Self {
            let (floats, doubles) = (_mm512_castsi512_ps(self.0), _mm512_castsi512_pd(self.0));
            Self(match size_of::<T>() {
                4 => _mm512_maskz_set1_epi32(_mm512_cmpunord_ps_mask(floats, floats), -1),
                _ => _mm512_maskz_set1_epi64(_mm512_cmpunord_pd_mask(doubles, doubles), -1),
            })
        }

        fn widen(self) -> Self {
            Self(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(self.0)))
        }

        fn narrow(self) -> Self {
            Self(_mm512_castsi256_si512(_mm512_cvtepi16_epi8(self.0)))
        }

        fn fold_pairs8(self, weight: i8, signed: bool) -> Self {
            let weights = _mm512_set1_epi16(1 << 8 | i16::from(weight));
            let (first, second) = if signed { (weights, self.0) } else { (self.0, weights) };
            Self(_mm512_maddubs_epi16(first, second))
        }

        fn fold_pairs16(self, weight: i16) -> Self {
            Self(_mm512_madd_epi16(self.0, _mm512_set1_epi32(1 << 16 | i32::from(weight))))
        }

        fn swap_pairs32(self) -> Self {
            Self(_mm512_rol_epi64(self.0, 32))
        }

        fn add32(self, other: Self) -> Self {
            Self(_mm512_add_epi32(self.0, other.0))
        }

        fn mul32(self, other: Self) -> Self {
            Self(_mm512_mullo_epi32(self.0, other.0))
        }

        fn dot32(self, other: Self) -> i32 {
            _mm512_reduce_add_epi32(self.mul32(other).0)
        }
    }
}
