//! The polynomial `h = 31 h + element`, modulo 2³².
//!
//! Each 32-bit lane hashes the elements that fall in it, block after block, and one dot product
//! joins the lanes. The last block is filled with zeros, each of which multiplies the result by 31;
//! that is odd, so multiplying by its inverse takes them out again (hash.unpad).

use crate::cursor::{Access, Block, Cursor};
use crate::dispatch::{Kernel, run};
use crate::element::{Element, Kind, to_bits};
use crate::vector::{MAX_BYTES, Vector, ones_then_zeros};
use crate::view::Array;

const BASE: i32 = 31;
const INVERSE: i32 = 0xBDEF_7BDF_u32.cast_signed();
const _: () = assert!(BASE.wrapping_mul(INVERSE) == 1);

const MAX_LANES: usize = MAX_BYTES / size_of::<i32>();

const FALSE_HASH: i32 = 1237;
const TRUE_HASH: i32 = 1231;
const CANONICAL_NAN_32: i32 = 0x7FC0_0000;
const CANONICAL_NAN_64: i64 = 0x7FF8_0000_0000_0000;

#[inline(always)]
pub(crate) fn hash<T: Element>(array: impl Array<T>, seed: i32) -> i32 {
    let (elements, len) = array.parts();
    // SAFETY: the array has `len` elements.
    unsafe {
        // One element needs no vector (first.element).
        if len == 1 {
            return seed
                .wrapping_mul(BASE)
                .wrapping_add(hash_of(elements.get(0)));
        }
        run(Hash, elements, seed, len)
    }
}

/// The `hashCode` of an element's wrapper class.
#[inline(always)]
fn hash_of<T: Element>(element: T) -> i32 {
    let (bits, unused) = (to_bits(element), 64 - 8 * size_of::<T>());
    let bits = match T::KIND {
        Kind::Boolean => return if bits == 0 { FALSE_HASH } else { TRUE_HASH },
        Kind::Signed if size_of::<T>() < 4 => {
            return (bits.cast_signed() << unused >> unused) as i32;
        }
        Kind::Float if element.is_nan() && size_of::<T>() == 4 => return CANONICAL_NAN_32,
        Kind::Float if element.is_nan() => CANONICAL_NAN_64.cast_unsigned(),
        _ => bits,
    };
    (bits ^ bits >> 32) as i32
}

#[derive(Clone, Copy)]
struct Hash;

impl<T: Element, M: Access> Kernel<Cursor<T, M>, i32> for Hash {
    type Output = i32;
    const LANE: usize = size_of::<T>();
    const PADDED: bool = M::PADDED;

    #[inline(always)]
    unsafe fn run<V: Vector>(elements: Cursor<T, M>, seed: i32, len: usize) -> i32 {
        let lanes = V::lanes::<T>();
        // SAFETY: the caller vouches for the CPU, and each block ends at or before `len`.
        unsafe {
            // Multiplies `$sums` by 31 for each element in `$blocks` blocks.
            macro_rules! shift {
                ($sums:expr, $blocks:literal) => {
                    $sums.mul32(V::splat(
                        const { power(BASE, $blocks * V::BYTES / size_of::<T>()) },
                    ))
                };
            }
            let all = V::splat(-1_i8);
            let mut sums = V::splat(seed).and(last_lanes(&const { last_lane_only() }));
            let mut at = 0;
            if const { !V::SHORT } && len > lanes {
                while len - at > 4 * lanes {
                    // Only one multiplication depends on the previous round.
                    let a = fold::<V, T>(elements.load(Block::whole(at)), all);
                    let b = fold::<V, T>(elements.load(Block::whole(at + lanes)), all);
                    let c = fold::<V, T>(elements.load(Block::whole(at + 2 * lanes)), all);
                    let d = fold::<V, T>(elements.load(Block::whole(at + 3 * lanes)), all);
                    let four = shift!(a, 3)
                        .add32(shift!(b, 2))
                        .add32(shift!(c, 1).add32(d));
                    sums = shift!(sums, 4).add32(four);
                    at += 4 * lanes;
                }
                while len - at > lanes {
                    sums =
                        shift!(sums, 1).add32(fold::<V, T>(elements.load(Block::whole(at)), all));
                    at += lanes;
                }
            }

            let rest = len - at;
            let present: V = ones_then_zeros(rest * size_of::<T>()).load(Block::whole(0));
            let tail: V = elements.load(Block::partial(at, rest));
            let tail = if M::PADDED { tail.and(present) } else { tail };
            sums = shift!(sums, 1).add32(fold::<V, T>(tail, present));
            let padded_hash = sums.dot32(last_lanes(&const { lane_weights(size_of::<T>()) }));
            padded_hash.wrapping_mul(const { &inverse_powers() }[lanes - rest])
        }
    }
}

/// Replaces each 32-bit lane by the polynomial of the hash codes of its elements. A 64-bit element
/// leaves its hash code in both its lanes. Bytes that are not `present` are zero and count as zero.
#[inline(always)]
fn fold<V: Vector, T: Element>(block: V, present: V) -> V {
    // SAFETY: `block` exists, so the CPU supports `V`.
    unsafe {
        match (T::KIND, size_of::<T>()) {
            (Kind::Boolean, _) => {
                let ones = fold_bytes(present.and(V::splat(1_u8)), false);
                let trues = fold_bytes(block, false).mul32(V::splat(TRUE_HASH - FALSE_HASH));
                ones.mul32(V::splat(FALSE_HASH)).add32(trues)
            }
            (kind, 1) => fold_bytes(block, matches!(kind, Kind::Signed)),
            (Kind::Unsigned, 2) => {
                // The instruction is signed: subtract 2¹⁵ from both units, and add it back after.
                let biased = block.xor(V::splat(i16::MIN)).fold_pairs16(BASE as i16);
                biased.add32(V::splat((BASE + 1) << 15))
            }
            (_, 2) => block.fold_pairs16(BASE as i16),
            (Kind::Float, 4) => replace_nans::<V, T>(block, V::splat(CANONICAL_NAN_32)),
            (_, 4) => block,
            (Kind::Float, _) => xor_halves(replace_nans::<V, T>(block, V::splat(CANONICAL_NAN_64))),
            (_, _) => xor_halves(block),
        }
    }
}

#[inline(always)]
fn fold_bytes<V: Vector>(block: V, signed: bool) -> V {
    block
        .fold_pairs8(BASE as i8, signed)
        .fold_pairs16((BASE * BASE) as i16)
}

#[inline(always)]
fn replace_nans<V: Vector, T>(block: V, canonical: V) -> V {
    block.xor(block.xor(canonical).and(block.nan_lanes::<T>()))
}

#[inline(always)]
fn xor_halves<V: Vector>(block: V) -> V {
    block.xor(block.swap_pairs32())
}

/// As many of the table's last entries as fit in a vector.
///
/// # Safety
/// The CPU supports `V`.
#[inline(always)]
unsafe fn last_lanes<V: Vector>(table: &[i32; MAX_LANES]) -> V {
    // SAFETY: the block ends with the table, and any bits are a vector.
    unsafe {
        table[MAX_LANES - V::lanes::<i32>()..]
            .as_ptr()
            .cast::<V>()
            .read_unaligned()
    }
}

const fn power(base: i32, exponent: usize) -> i32 {
    base.wrapping_pow(exponent as u32)
}

const fn last_lane_only() -> [i32; MAX_LANES] {
    let mut mask = [0; MAX_LANES];
    mask[MAX_LANES - 1] = -1;
    mask
}

/// For each lane, 31 to the number of elements after it; zero where an element does not end.
const fn lane_weights(element_bytes: usize) -> [i32; MAX_LANES] {
    let mut weights = [0; MAX_LANES];
    let mut lane = 0;
    while lane < MAX_LANES {
        let bytes_after = (MAX_LANES - 1 - lane) * size_of::<i32>();
        if bytes_after.is_multiple_of(element_bytes) {
            weights[lane] = power(BASE, bytes_after / element_bytes);
        }
        lane += 1;
    }
    weights
}

const fn inverse_powers() -> [i32; MAX_BYTES + 1] {
    let mut powers = [0; MAX_BYTES + 1];
    let mut exponent = 0;
    while exponent < powers.len() {
        powers[exponent] = power(INVERSE, exponent);
        exponent += 1;
    }
    powers
}
