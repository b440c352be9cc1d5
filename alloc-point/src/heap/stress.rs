//! The stress mode's choice of pauses.

use super::pause::Pause;
use super::policy::Aim;

/// A fixed sequence of random numbers, so that a failure on one thread can be repeated.
#[derive(Default)]
pub(super) struct Stress(u32);

impl Stress {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (self.0 >> 12) % bound
    }

    /// Any kind of pause. A whole collection cancels a cycle, so it is rarer during one.
    pub(super) fn next_pause(&mut self, is_in_cycle: bool) -> Pause {
        // Promoting untraced would hide a missing root.
        let wholesale = self.below(32) == 0;
        match self.below(if is_in_cycle { 32 } else { 4 }) {
            0 => Pause::Whole(Aim::Thorough),
            kind if kind % 3 == 1 => Pause::Minor { wholesale },
            _ => Pause::Slice {
                wholesale,
                budget: 1 << self.below(16),
            },
        }
    }
}
