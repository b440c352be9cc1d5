//! How large the nursery should be, and whether its survivors are worth copying.

use super::{KIB, MIB, PAUSE_WORK, ROOT_BYTES};

/// For each running thread while little survives: small enough to stay in its cache.
const PER_THREAD: usize = MIB;
const LEAST: usize = 128 * KIB;
const MOST: usize = 8 * MIB;
/// How many nurseries are promoted whole before one is traced again, to see what survives.
const UNTRACED: u32 = 7;

/// What a minor collection found.
#[derive(Clone, Copy, Debug)]
pub(in crate::heap) struct Minor {
    pub(in crate::heap) survivors: usize,
    /// For the survivors and the log, which a smaller nursery would reduce.
    pub(in crate::heap) work: usize,
    pub(in crate::heap) roots: usize,
}

#[derive(Debug)]
pub(super) struct Nursery {
    size: usize,
    /// How many more minor collections should promote it whole.
    untraced: u32,
}

impl Nursery {
    pub(super) fn new() -> Self {
        Self {
            size: PER_THREAD,
            untraced: 0,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// The memory to set aside for it.
    pub(super) fn reserve(&self) -> usize {
        self.size.max(2 * PER_THREAD)
    }

    pub(super) fn wants_wholesale(&self) -> bool {
        self.untraced > 0
    }

    pub(super) fn note_wholesale(&mut self) {
        self.untraced = self.untraced.saturating_sub(1);
    }

    /// Learns from a minor collection of `allocated` bytes. `garbage_cost` is the later work for each
    /// dead byte that is promoted, or `None` if copies are needed to fill holes.
    pub(super) fn learn(
        &mut self,
        minor: Minor,
        allocated: usize,
        threads: usize,
        garbage_cost: Option<f32>,
    ) {
        let Minor {
            survivors,
            work,
            roots,
        } = minor;
        // More survivors deserve more time to die, for as long as the pause stays short.
        let wanted = PER_THREAD
            .saturating_mul(threads)
            .max(work.saturating_mul(64));
        let tolerable = allocated as f32 * PAUSE_WORK as f32 / work.max(1) as f32;
        // A smaller nursery would not spare it the roots, but only meet them more often.
        let for_roots = roots
            .saturating_mul(512)
            .min(MOST.saturating_add(roots.saturating_mul(ROOT_BYTES)));
        let size = wanted
            .min(tolerable as usize)
            .min(self.size.saturating_mul(2));
        self.size = size.clamp(LEAST, MOST).max(for_roots);

        let (copying, garbage) = (work + survivors / 64, allocated.saturating_sub(survivors));
        let is_dense = survivors > allocated / 8
            && garbage_cost.is_some_and(|cost| garbage as f32 * cost < copying as f32);
        self.untraced = if is_dense { UNTRACED } else { 0 };
    }
}
