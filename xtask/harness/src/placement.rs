//! Where a short loop falls in its cache line can double its time. So such a loop is compiled at
//! four places, for every contender, and timed at the median one, since peers in other
//! languages get no choice.

use std::time::Duration;

const TRIALS: usize = 5;

/// Moves the code that follows to `BYTES` along a cache line.
#[inline(always)]
pub fn skew<const BYTES: usize>() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the assembler pads with instructions that do nothing.
    unsafe {
        std::arch::asm!(".p2align 6", ".nops {} + 1", const BYTES, options(nomem, nostack, preserves_flags));
    }
}

/// The copy of a loop with the median speed in a few short trials: the slower of the middle two.
pub fn median_placed<F: Copy>(copies: [F; 4], mut trial: impl FnMut(F) -> Duration) -> F {
    let mut timed = copies.map(|copy| (Duration::MAX, copy));
    for _ in 0..TRIALS {
        for (least, copy) in &mut timed {
            *least = trial(*copy).min(*least);
        }
    }
    timed.sort_by_key(|&(least, _)| least);
    timed[2].1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lucky_placement_is_not_chosen() {
        assert_eq!(median_placed([9, 1, 5, 4], Duration::from_nanos), 5);
    }
}
