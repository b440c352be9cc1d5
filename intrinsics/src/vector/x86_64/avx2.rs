//! One AVX2 register.

use super::may_cross_page;
use crate::cursor::{Access, Cursor};
use crate::element::{Element, to_bits};
use crate::vector::Vector;
use crate::vector::simd::{self, register_ops};
use core::arch::{asm, x86_64::*};
use core::hint::cold_path;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx2(__m256i);

impl Vector for Avx2 {
    wide_moves!(
        "avx2",
        "vmovdqu",
        ymm_reg,
        xmm_reg,
        _mm256_castsi128_si256,
        _mm256_castsi256_si128
    );

    #[inline(always)]
    unsafe fn splat<T: Element>(value: T) -> Self {
        let bits = to_bits(value);
        // SAFETY: the caller's promise.
        Self(unsafe {
            match size_of::<T>() {
                1 => _mm256_set1_epi8(bits as i8),
                2 => _mm256_set1_epi16(bits as i16),
                4 => _mm256_set1_epi32(bits as i32),
                _ => _mm256_set1_epi64x(bits as i64),
            }
        })
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn load_first<T: Element, M: Access>(from: Cursor<T, M>, lanes: usize) -> Self {
        if M::PADDED {
            // SAFETY: the caller's promise; the over-read stays inside the padding (mem.padded).
            return Self(unsafe { opaque_load!("vmovdqu", ymm_reg, from.ptr()) });
        }
        if lanes == 0 || may_cross_page(from.ptr()) {
            cold_path();
            // SAFETY: the caller's promise.
            return unsafe { simd::load_pieces(from, lanes) };
        }
        // AVX2's masks select 4 bytes at a time. The odd bytes go in the lane after those.
        let whole = lanes * size_of::<T>() / 4;
        let count = _mm256_set1_epi32(whole as i32);
        let indexes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let vector;
        // SAFETY: the caller's promise; a masked move does not access the bytes it leaves out.
        let odd = unsafe {
            asm!(
                masked_load!("{vector}, {mask}, [{ptr}]"),
                size = const size_of::<T>(),
                vector = lateout(ymm_reg) vector,
                mask = in(ymm_reg) _mm256_cmpgt_epi32(count, indexes),
                ptr = in(reg) from.ptr(),
                options(readonly, nostack, preserves_flags),
            );
            simd::load_under_four(from, whole * 4 / size_of::<T>(), lanes)
        };
        let odd = _mm256_and_si256(
            _mm256_set1_epi32(odd.cast_signed()),
            _mm256_cmpeq_epi32(count, indexes),
        );
        Self(_mm256_or_si256(vector, odd))
    }

    #[inline(always)]
    unsafe fn store_first<T: Element, M: Access>(self, to: Cursor<T, M>, lanes: usize) {
        // SAFETY: the caller's promise.
        unsafe { simd::store_pieces(self, to, lanes) }
    }

    register_ops! {
        fn and(self, other: Self) -> Self {
            Self(_mm256_and_si256(self.0, other.0))
        }

        fn or(self, other: Self) -> Self {
            Self(_mm256_or_si256(self.0, other.0))
        }

        fn xor(self, other: Self) -> Self {
            Self(_mm256_xor_si256(self.0, other.0))
        }

        fn any(self) -> bool {
            _mm256_testz_si256(self.0, self.0) == 0
        }

        fn first_nonzero_byte(self) -> usize {
            _mm256_movemask_epi8(self.zero_lanes::<u8>().0).trailing_ones() as usize
        }

        fn zero_lanes<T>(self) -> Self {
            Self(match size_of::<T>() {
                1 => _mm256_cmpeq_epi8(self.0, _mm256_setzero_si256()),
                _ => _mm256_cmpeq_epi16(self.0, _mm256_setzero_si256()),
            })
        }

        fn nan_lanes<T>(self) -> Self {
            let (floats, doubles) = (_mm256_castsi256_ps(self.0), _mm256_castsi256_pd(self.0));
            Self(match size_of::<T>() {
                4 => _mm256_castps_si256(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q)),
                _ => _mm256_castpd_si256(_mm256_cmp_pd(doubles, doubles, _CMP_UNORD_Q)),
            })
        }

        fn widen(self) -> Self {
            Self(_mm256_cvtepu8_epi16(_mm256_castsi256_si128(self.0)))
        }

        fn narrow(self) -> Self {
            let (low, high) = (_mm256_castsi256_si128(self.0), _mm256_extracti128_si256(self.0, 1));
            Self(_mm256_castsi128_si256(_mm_packus_epi16(low, high)))
        }

        fn fold_pairs8(self, weight: i8, signed: bool) -> Self {
            // The instruction reads its first operand as unsigned and its second as signed.
            let weights = _mm256_set1_epi16(1 << 8 | i16::from(weight));
            let (first, second) = if signed { (weights, self.0) } else { (self.0, weights) };
            Self(_mm256_maddubs_epi16(first, second))
        }

        fn fold_pairs16(self, weight: i16) -> Self {
            Self(_mm256_madd_epi16(self.0, _mm256_set1_epi32(1 << 16 | i32::from(weight))))
        }

        fn swap_pairs32(self) -> Self {
            Self(_mm256_shuffle_epi32(self.0, 0b10_11_00_01))
        }

        fn add32(self, other: Self) -> Self {
            Self(_mm256_add_epi32(self.0, other.0))
        }

        fn mul32(self, other: Self) -> Self {
            Self(_mm256_mullo_epi32(self.0, other.0))
        }

        fn dot32(self, other: Self) -> i32 {
            let all = self.mul32(other).0;
            let four = _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
            let two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
            _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)))
        }
    }
}
