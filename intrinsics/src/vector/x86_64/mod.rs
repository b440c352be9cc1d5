//! x86-64: short inputs inline, and the others behind a call.

use crate::cursor::{Access, Cursor};
use crate::dispatch::{Kernel, SHORT_BYTES, run_words};
use crate::element::Element;
use crate::level::Level;
use core::hint::{assert_unchecked, cold_path};
use portable_atomic::{AtomicUsize, Ordering::Relaxed};

/// Loads a register in a way that the compiler cannot see into (mem.opaque).
macro_rules! opaque_load {
    ($instruction:literal, $class:ident, $ptr:expr $(, $offset:expr)?) => {{
        let vector;
        core::arch::asm!(
            concat!($instruction, " {vector}, [{ptr} + {offset}]"),
            offset = const 0 $(+ $offset)?,
            vector = lateout($class) vector,
            ptr = in(reg) $ptr,
            options(readonly, nostack, preserves_flags),
        );
        vector
    }};
}

/// Stores a register in a way that the compiler cannot see into (mem.opaque).
macro_rules! opaque_store {
    ($instruction:literal, $class:ident, $vector:expr, $ptr:expr $(, $offset:expr)?) => {
        core::arch::asm!(
            concat!($instruction, " [{ptr} + {offset}], {vector}"),
            offset = const 0 $(+ $offset)?,
            vector = in($class) $vector,
            ptr = in(reg) $ptr,
            options(nostack, preserves_flags),
        )
    };
}

/// `asm!` with a template whose pieces are joined by the instruction suffix for `$type`.
macro_rules! sized_asm {
    (@ $suffix:literal, [$first:expr $(, $piece:expr)*], $($operands:tt)*) => {
        core::arch::asm!(concat!($first $(, $suffix, $piece)*), $($operands)*)
    };
    ($type:ty, $($rest:tt)*) => {
        match const { size_of::<$type>() } {
            1 => sized_asm!(@ "b", $($rest)*),
            2 => sized_asm!(@ "w", $($rest)*),
            4 => sized_asm!(@ "d", $($rest)*),
            _ => sized_asm!(@ "q", $($rest)*),
        }
    };
}

/// The template of AVX2's masked load, in lanes no narrower than an element of `{size}` bytes
/// (race.whole).
macro_rules! masked_load {
    ($operands:literal) => {
        concat!(
            ".if {size} == 8\n vpmaskmovq ",
            $operands,
            "\n.else\n vpmaskmovd ",
            $operands,
            "\n.endif\n"
        )
    };
}

/// Implements the whole and half moves of a vector that is one register of class `$whole`.
macro_rules! wide_moves {
    ($feature:literal, $move:literal, $whole:ident, $half:ident, $from_half:ident, $to_half:ident) => {
        #[inline(always)]
        fn loop_index(mut index: usize) -> usize {
            // LLVM cannot fold an offset into an `asm!` operand, so it would give each address in an
            // unrolled loop a register and an increment of its own.
            // SAFETY: no instruction.
            unsafe { asm!("/* {} */", inout(reg) index, options(pure, nomem, nostack, preserves_flags)) };
            index
        }

        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn load<T: Element, M: Access>(from: Cursor<T, M>) -> Self {
            // SAFETY: the caller's promise.
            unsafe {
                if M::RACY {
                    Self(opaque_load!($move, $whole, from.ptr()))
                } else {
                    from.ptr().cast::<Self>().read_unaligned()
                }
            }
        }

        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn load_half<T: Element, M: Access>(from: Cursor<T, M>) -> Self {
            // SAFETY: the caller's promise.
            Self($from_half(unsafe {
                opaque_load!($move, $half, from.ptr())
            }))
        }

        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn store<T: Element, M: Access>(self, to: Cursor<T, M>) {
            // SAFETY: the caller's promise.
            unsafe {
                if M::RACY {
                    opaque_store!($move, $whole, self.0, to.ptr());
                } else {
                    to.ptr().cast::<Self>().write_unaligned(self);
                }
            }
        }

        // The runs name their offsets, which LLVM would otherwise compute one by one.
        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn load_run<const N: usize, T: Element>(from: Cursor<T, impl Access>) -> [Self; N] {
            // SAFETY: the caller's promise.
            core::array::from_fn(|n| Self(unsafe {
                match n {
                    0 => opaque_load!($move, $whole, from.ptr()),
                    1 => opaque_load!($move, $whole, from.ptr(), Self::BYTES),
                    2 => opaque_load!($move, $whole, from.ptr(), 2 * Self::BYTES),
                    _ => opaque_load!($move, $whole, from.ptr(), 3 * Self::BYTES),
                }
            }))
        }

        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn store_run<const N: usize, T: Element>(run: [Self; N], to: Cursor<T, impl Access>) {
            for (n, Self(vector)) in run.into_iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe {
                    match n {
                        0 => opaque_store!($move, $whole, vector, to.ptr()),
                        1 => opaque_store!($move, $whole, vector, to.ptr(), Self::BYTES),
                        2 => opaque_store!($move, $whole, vector, to.ptr(), 2 * Self::BYTES),
                        _ => opaque_store!($move, $whole, vector, to.ptr(), 3 * Self::BYTES),
                    }
                }
            }
        }

        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn store_half<T: Element, M: Access>(self, to: Cursor<T, M>) {
            // SAFETY: the caller's promise.
            unsafe { opaque_store!($move, $half, $to_half(self.0), to.ptr()) }
        }
    };
}

mod avx2;
mod avx512;
mod short;
mod sse2;

cpufeatures::new!(has_avx2, "avx2", "bmi1", "bmi2");
// No VBMI2 instruction is used. It marks the CPUs that run AVX-512 without lowering their clock.
cpufeatures::new!(has_avx512, "avx512f", "avx512bw", "avx512vl", "avx512vbmi2");

pub(crate) fn supports(level: Level) -> bool {
    match level {
        Level::Sse2 => true,
        Level::Avx2 => has_avx2::get(),
        Level::Avx512 => has_avx2::get() && has_avx512::get(),
        Level::Words | Level::Neon => false,
    }
}

/// Whether a short block at `ptr` might lie in two pages. AVX2's masked load is not used there,
/// since it may fault on the lanes that it leaves out (mem.bounds).
#[inline(always)]
fn may_cross_page<T>(ptr: *const T) -> bool {
    const PAGE_BYTES: usize = 4096;
    ptr.addr().wrapping_add(SHORT_BYTES) % PAGE_BYTES < SHORT_BYTES
}

/// Loads the 4 or 8 bytes of some racy elements as an integer (mem.opaque).
#[inline(always)]
pub(super) unsafe fn load_racy<T: Element>(from: Cursor<T, impl Access>, bytes: usize) -> u64 {
    // SAFETY: the caller vouches for that many bytes.
    unsafe {
        match bytes {
            4 => opaque_load!("movd", xmm_reg, from.ptr()),
            _ => opaque_load!("movq", xmm_reg, from.ptr()),
        }
    }
}

/// The inverse of [`load_racy`].
#[inline(always)]
pub(super) unsafe fn store_racy<T: Element>(bits: u64, to: Cursor<T, impl Access>, bytes: usize) {
    // SAFETY: the caller vouches for that many bytes.
    unsafe {
        match bytes {
            4 => opaque_store!("movd", xmm_reg, bits, to.ptr()),
            _ => opaque_store!("movq", xmm_reg, bits, to.ptr()),
        }
    }
}

/// For each number of lanes from 1 to 64 that is a power of two, one more than that while an
/// instruction set is in use, and zero while it is not. So the test of a length is also the test of
/// the CPU (dispatch.folded).
// ORDERING: Relaxed throughout; it publishes nothing, and a stale value is only slower or faster.
struct Limits([AtomicUsize; 7]);

/// AVX2's limits and AVX-512's, together so that one register can address both.
static LIMITS: [Limits; 2] = [Limits::off(), Limits::off()];

impl Limits {
    const fn off() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }

    fn switch(&self, on: bool) {
        for (log, limit) in self.0.iter().enumerate() {
            limit.store(if on { (1 << log) + 1 } else { 0 }, Relaxed);
        }
    }

    #[inline(always)]
    fn get(&self, lanes: usize) -> usize {
        self.0[lanes.max(1).ilog2() as usize].load(Relaxed)
    }
}

/// Called with a supported level when it becomes the current one.
pub(crate) fn activate(level: Level) {
    let [avx2, avx512] = &LIMITS;
    avx2.switch(matches!(level, Level::Avx2 | Level::Avx512));
    avx512.switch(level == Level::Avx512);
}

/// Not on Windows, where every caller would have to save ten registers from `vzeroupper`.
const AVX2_INLINES: bool = !cfg!(windows);

/// # Safety
/// As for [`Kernel::run`], on any CPU.
#[inline(always)]
pub(crate) unsafe fn run<K: Kernel<A, B>, A, B>(_: K, a: A, b: B, len: usize) -> K::Output {
    let ([avx2, avx512], lanes) = (&LIMITS, K::INLINE_BYTES / K::LANE);
    // SAFETY: the caller's promise. SSE2 is the baseline, and a limit that is not zero vouches for
    // its instruction set and is `lanes + 1`.
    unsafe {
        macro_rules! inline_below {
            ($limit:expr, $vector:ty) => {
                if len < $limit {
                    assert_unchecked(len <= lanes);
                    return K::run::<$vector>(a, b, len);
                }
            };
        }
        if const { AVX2_INLINES && K::COMPARES && K::PADDED } {
            inline_below!(avx2.get(lanes), sse2::InlineAvx2);
        }
        let masked_limit = avx512.get(lanes);
        if const { K::INLINE_BYTES > 0 && !(AVX2_INLINES && K::COMPARES && K::PADDED) } {
            inline_below!(masked_limit, sse2::InlineAvx512);
        }
        if const { K::INLINE_BYTES > 0 } {
            // Not rare, but this keeps the shortest path straight and its registers unspilled.
            cold_path();
        }
        if masked_limit > 0 {
            if const { K::COMPARES } && len <= 2 * lanes {
                cold_path();
                // A padded input may be short, if the level has just changed.
                assert_unchecked(K::PADDED || len > lanes);
                return K::run::<sse2::InlineAvx512>(a, b, len);
            }
            return run_avx512::<K, A, B>(a, b, len);
        }
        if const { AVX2_INLINES && K::COMPARES && !K::PADDED } {
            inline_below!(avx2.get(lanes), sse2::InlineAvx2);
        }
        // Until there is a level, the call must go on and detect one.
        if const { K::INLINE_BYTES > 0 && K::PADDED } && Level::cached().is_some() {
            inline_below!(lanes + 1, sse2::InlineSse2);
        }
        run_other::<K, A, B>(a, b, len)
    }
}

/// Aligns the section that holds the calling function, whose short paths would otherwise be a fifth
/// slower in some builds than in others.
#[inline(always)]
fn start_on_cache_line() {
    // SAFETY: this pads with at most one byte, which does nothing.
    unsafe { core::arch::asm!(".p2align 6, , 1", options(nomem, nostack, preserves_flags)) }
}

/// # Safety
/// As for [`Kernel::run`], and the input is longer than any that [`run`] handles inline.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi1,bmi2")]
unsafe fn run_avx512<K: Kernel<A, B>, A, B>(a: A, b: B, len: usize) -> K::Output {
    start_on_cache_line();
    let inlined = K::INLINE_BYTES / K::LANE * if K::COMPARES { 2 } else { 1 };
    // SAFETY: the caller's promise.
    unsafe {
        assert_unchecked(inlined == 0 || len > inlined);
        K::run::<avx512::Avx512>(a, b, len)
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
unsafe fn run_avx2<K: Kernel<A, B>, A, B>(a: A, b: B, len: usize) -> K::Output {
    start_on_cache_line();
    // SAFETY: the caller's promise.
    unsafe { K::run::<avx2::Avx2>(a, b, len) }
}

/// Only jumps, so that it needs no stack frame.
#[inline(never)]
unsafe fn run_other<K: Kernel<A, B>, A, B>(a: A, b: B, len: usize) -> K::Output {
    // SAFETY: the caller's promise; the CPU supports the cached level.
    unsafe {
        match Level::cached() {
            Some(Level::Avx2) => run_avx2::<K, A, B>(a, b, len),
            Some(Level::Words) => run_words::<K, A, B>(a, b, len),
            _ => run_sse2::<K, A, B>(a, b, len),
        }
    }
}

/// Also serves the first call of the process, and detects the level for the next.
#[inline(never)]
unsafe fn run_sse2<K: Kernel<A, B>, A, B>(a: A, b: B, len: usize) -> K::Output {
    Level::current();
    // SAFETY: the caller's promise; SSE2 is the baseline.
    unsafe { K::run::<sse2::Sse2>(a, b, len) }
}
