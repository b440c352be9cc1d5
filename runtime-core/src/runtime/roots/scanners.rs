//! Roots that live in the host's own memory, and that callbacks show to the collector.

use alloc_point::Tracer;
use barriers::sync::Mutex;
use std::collections::BTreeMap;

/// What a raw reference points to. `Layout` says what is there.
#[derive(Debug)]
pub struct RawObject(());

type Callback = Box<dyn FnMut(&mut dyn FnMut(*mut *mut RawObject)) + Send>;

/// A runtime's scanners. No thread polls while it holds their lock.
#[derive(Default)]
pub(crate) struct Scanners(pub(crate) Mutex<BTreeMap<u64, Callback>>);

impl Scanners {
    /// # Safety
    /// The mutators are stopped.
    pub(crate) unsafe fn trace(&self, tracer: &mut impl Tracer) {
        for scan in self.0.lock().values_mut() {
            // SAFETY: promised to `add_scanner`.
            scan(&mut |slot| unsafe { tracer.trace_slot(slot.cast()) });
        }
    }
}
