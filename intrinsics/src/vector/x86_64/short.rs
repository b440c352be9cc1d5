//! AVX2 and AVX-512 sequences for short inputs.
//!
//! They are assembly so that they inline into callers that are compiled for SSE2, where no wider
//! register can be an operand. AVX-512's use register 16, which leaves no dirty upper half to slow
//! the SSE code around them. None is `pure`, which would let it move ahead of the test for the CPU.
//!
//! Every function requires its instruction set, and that each array has `lanes` elements, which fit
//! the register. A masked operation does not access the lanes that it leaves out (mem.bounds).

use super::may_cross_page;
use crate::cursor::{Access, Cursor};
use crate::dispatch::SHORT_BYTES;
use crate::element::{Element, to_bits};
use crate::vector::{Hits, ones_then_zeros};
use core::arch::{asm, x86_64::__m128i};
use core::hint::{cold_path, select_unpredictable};

/// Runs AVX-512 instructions with the first `$lanes` bits of `k1` set. The pieces of the template
/// are joined by the suffix for `$type`.
macro_rules! masked {
    ($type:ty, $lanes:expr, [$first:expr $(, $piece:expr)*], $($operands:tt)*) => {
        sized_asm!(
            $type,
            [concat!("bzhi {mask}, {ones}, {lanes}\n kmovq k1, {mask}\n", $first) $(, $piece)*],
            mask = out(reg) _,
            ones = in(reg) u64::MAX,
            lanes = in(reg) $lanes,
            out("k1") _,
            out("zmm16") _,
            $($operands)*
        )
    };
}

/// AVX-512: the elements, in two halves, and then zeros.
#[inline(always)]
pub(super) unsafe fn load<T>(from: *const T, lanes: usize) -> (__m128i, __m128i) {
    let (low, high);
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            T, lanes,
            ["vmovdqu{bits} ymm16 {{k1}}{{z}}, [{from}]
              vmovdqa64 {low}, xmm16
              vextracti32x4 {high}, ymm16, 1"],
            bits = const 8 * size_of::<T>(), from = in(reg) from,
            low = lateout(xmm_reg) low, high = lateout(xmm_reg) high,
            options(readonly, nostack)
        );
    }
    (low, high)
}

/// AVX-512: the inverse of [`load`].
#[inline(always)]
pub(super) unsafe fn store<T>(low: __m128i, high: __m128i, to: *mut T, lanes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            T, lanes,
            ["vinserti32x4 ymm16, {low:y}, {high}, 1
              vmovdqu{bits} [{to}] {{k1}}, ymm16"],
            bits = const 8 * size_of::<T>(), to = in(reg) to,
            low = in(xmm_reg) low, high = in(xmm_reg) high,
            options(nostack)
        );
    }
}

/// AVX-512: fills up to 64 bytes.
#[inline(always)]
pub(super) unsafe fn fill(to: *mut u8, byte: u8, lanes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            u8, lanes,
            ["vpbroadcastb zmm16, {byte:e}
              vmovdqu8 [{to}] {{k1}}, zmm16"],
            to = in(reg) to, byte = in(reg) u32::from(byte),
            options(nostack)
        );
    }
}

/// AVX-512: the lanes whose bits differ, among up to 64 bytes. `T` is `U`, or is `u8` where `U` is
/// `u16`.
#[inline(always)]
pub(super) unsafe fn unequal<T, U>(a: *const T, b: *const U, lanes: usize) -> Hits {
    let hits;
    macro_rules! compare_in {
        ($register:literal) => {
            masked!(
                U, lanes,
                [
                    concat!(
                        ".if {widens}
                         vpmovzxbw ", $register, " {{k1}}{{z}}, [{a}]
                         .else
                         vmovdqu{bits} ", $register, " {{k1}}{{z}}, [{a}]
                         .endif
                         vpcmpneq"
                    ),
                    concat!(" k1 {{k1}}, ", $register, ", [{b}]\n kmovq {hits}, k1")
                ],
                widens = const size_of::<U>().abs_diff(size_of::<T>()), bits = const 8 * size_of::<T>(),
                a = in(reg) a, b = in(reg) b, hits = lateout(reg) hits,
                options(readonly, nostack)
            )
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        // The wider load is slower. The compiler knows this test's outcome from the dispatch.
        if lanes <= SHORT_BYTES / size_of::<U>() {
            compare_in!("ymm16");
        } else {
            compare_in!("zmm16");
        }
    }
    Hits(hits)
}

/// AVX-512: the lanes that hold `unit`, which has one byte or two.
#[inline(always)]
pub(super) unsafe fn equal_to<T: Element>(units: *const T, unit: T, lanes: usize) -> Hits {
    let hits;
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            T, lanes,
            ["vpbroadcast", " ymm16, {unit:e}
              vpcmpeq", " k1 {{k1}}, ymm16, [{units}]
              kmovd {hits:e}, k1"],
            units = in(reg) units, unit = in(reg) to_bits(unit), hits = lateout(reg) hits,
            options(readonly, nostack)
        );
    }
    Hits(hits)
}

/// AVX-512: the bytes above 0x7F.
#[inline(always)]
pub(super) unsafe fn non_ascii(bytes: *const u8, lanes: usize) -> Hits {
    let hits;
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            u8, lanes,
            ["vmovdqu8 ymm16 {{k1}}{{z}}, [{bytes}]
              vpmovb2m k1, ymm16
              kmovd {hits:e}, k1"],
            bytes = in(reg) bytes, hits = lateout(reg) hits,
            options(readonly, nostack)
        );
    }
    Hits(hits)
}

/// AVX-512: stores the low byte of each unit, and returns the units that have a high one. One load
/// feeds both (race.compress).
#[inline(always)]
pub(super) unsafe fn compress(from: *const u16, to: *mut u8, lanes: usize) -> Hits {
    let hits;
    // SAFETY: the caller's promise.
    unsafe {
        masked!(
            u16, lanes,
            ["vmovdqu16 ymm16 {{k1}}{{z}}, [{from}]
              vpmovwb {bytes}, ymm16
              vmovdqu8 [{to}] {{k1}}, {bytes}
              vpsrlw ymm16, ymm16, 8
              vptestmw k1, ymm16, ymm16
              kmovd {hits:e}, k1"],
            from = in(reg) from, to = in(reg) to, bytes = out(xmm_reg) _, hits = lateout(reg) hits,
            options(nostack)
        );
    }
    Hits(hits)
}

/// Runs AVX2 instructions that leave a comparison in `ymm0`. The lowest bit of the result marks the
/// first unequal byte among `$bytes`, if there is one.
macro_rules! compared {
    ($bytes:expr, $template:expr, $($operands:tt)*) => {{
        let unequal: u32;
        asm!(
            $template,
            "vpmovmskb {unequal:e}, ymm0",
            "vzeroupper",
            "inc {unequal:e}",
            "bzhi {unequal:e}, {unequal:e}, {bytes:e}",
            unequal = out(reg) unequal,
            bytes = in(reg) $bytes,
            $($operands)*,
            // `vzeroupper` changes them all, should the caller be using their upper halves.
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
            out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
            out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(readonly, nostack),
        );
        unequal
    }};
}

/// AVX2: the first lane whose bits differ. `T` and `U` have one size.
#[inline(always)]
pub(super) unsafe fn mismatch<T: Element, U: Element, M: Access, N: Access>(
    a: Cursor<T, M>,
    b: Cursor<U, N>,
    lanes: usize,
) -> Option<usize> {
    let bytes = lanes * size_of::<T>();
    let first_lane = |unequal: u32| unequal.trailing_zeros() as usize / size_of::<T>();
    // SAFETY: the caller's promise. The whole loads stay inside the padding (mem.padded), and each
    // index is below `lanes`.
    unsafe {
        if const { M::PADDED && N::PADDED } {
            let unequal = compared!(
                bytes,
                "vmovdqu ymm0, [{a}]
                 vpcmpeqb ymm0, ymm0, [{b}]",
                a = in(reg) a.ptr(), b = in(reg) b.ptr()
            );
            return (unequal != 0).then(|| first_lane(unequal));
        }
        let differs = |index| to_bits(a.get(index)) != to_bits(b.get(index));
        if lanes == 0 || may_cross_page(a.ptr()) || may_cross_page(b.ptr()) {
            // A call here would cost every path of the caller its registers.
            cold_path();
            return (0..lanes).find(|&index| differs(index));
        }
        let unequal = compared!(
            bytes,
            concat!(
                "vmovdqu ymm1, [{mask}]\n",
                masked_load!("ymm0, ymm1, [{a}]"),
                masked_load!("ymm1, ymm1, [{b}]"),
                "vpcmpeqb ymm0, ymm0, ymm1"
            ),
            size = const size_of::<T>(),
            a = in(reg) a.ptr(), b = in(reg) b.ptr(), mask = in(reg) ones_then_zeros(bytes).ptr()
        );
        // The mask selects 4 bytes at a time. These indexes cover the elements that it leaves over.
        let (last, odd) = (lanes - 1, 3 / size_of::<T>());
        let group = last & !odd;
        let mut lane = lanes;
        for &index in &[last, (group + last) / 2, group][..odd] {
            lane = select_unpredictable(differs(index), index, lane);
        }
        lane = select_unpredictable(unequal != 0, first_lane(unequal), lane);
        (lane != lanes).then_some(lane)
    }
}
