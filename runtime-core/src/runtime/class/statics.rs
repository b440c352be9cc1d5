//! Static fields. They are roots, and lie outside the heap so that generated code can use their
//! addresses.

use crate::runtime::layout::{Packer, Run};
use alloc_point::Tracer;
use barriers::Volatile;
use barriers::sync::{AtomicBool, Ordering};

/// The static fields of one class.
pub(crate) struct Statics {
    words: Box<[Volatile<u64>]>,
    runs: Vec<Run>,
    /// Whether a reference has been stored since the last pause.
    is_written: AtomicBool,
}

impl Statics {
    pub(super) fn new(packer: &Packer) -> Self {
        let mut runs = Vec::new();
        packer.append_runs(&mut runs);
        Self {
            words: (0..packer.end() / size_of::<u64>())
                .map(|_| Volatile::new(0))
                .collect(),
            runs,
            is_written: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.words.as_ptr().cast_mut().cast()
    }

    pub(super) fn traced_slots(&self) -> usize {
        self.runs.iter().map(|run| run.count).sum()
    }

    #[inline]
    pub(super) fn is_written(&self) -> bool {
        // ORDERING: Relaxed has no partner. Whoever set it lists the class before the next pause.
        self.is_written.load(Ordering::Relaxed)
    }

    /// The caller holds the class table's lock.
    pub(super) fn set_written(&self, is_written: bool) {
        // ORDERING: Relaxed has no partner; the end of a stop publishes a cleared flag.
        self.is_written.store(is_written, Ordering::Relaxed);
    }

    /// # Safety
    /// `tracer` is tracing this runtime's heap, and the mutators are stopped.
    pub(super) unsafe fn trace(&self, tracer: &mut impl Tracer) {
        for run in &self.runs {
            // SAFETY: the runs lie in `words`, which only running mutators use.
            unsafe { run.trace(self.as_ptr(), tracer) }
        }
    }
}
