//! A runtime, as its users hold it.

use super::model::Model;
use crate::runtime::error::Error;
use alloc_point::{Config, Heap};
use monitors::Policy;
use std::ptr::NonNull;

/// A heap, its classes and its threads. Clones share them, and separate runtimes share nothing.
///
/// Any thread may call its methods, attached or not. [`attach`](Self::attach) waits for a collection
/// that is in progress, and so for every running mutator to poll.
///
/// ```
/// use runtime_core::{Config, Runtime};
///
/// let runtime = Runtime::new(Config::default().limit(1 << 20))?;
/// let mut m = runtime.attach("main")?;
/// for _ in 0..100_000 {
///     m.new_string("garbage")?;
/// }
/// assert!(runtime.stats().heap.collections > 0);
/// # Ok::<(), runtime_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Runtime {
    pub(crate) heap: Heap<Model>,
    /// The heap's host. Its address is the runtime's identity, which fast paths compare.
    model: NonNull<Model>,
}

/// A runtime equals only its clones.
impl PartialEq for Runtime {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.model(), other.model())
    }
}

impl Eq for Runtime {}

// SAFETY: `model` stands for a `&Model` that `heap` keeps alive, and a host is `Send` and `Sync`.
unsafe impl Send for Runtime {}
// SAFETY: as above.
unsafe impl Sync for Runtime {}

/// What a [`Runtime`] has done so far. Counting costs the fast paths nothing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Collections, pauses and bytes.
    pub heap: alloc_point::Stats,
    /// Revocations and inflations.
    pub monitors: monitors::Stats,
}

impl Runtime {
    /// A runtime with an empty heap. It is quickest made before the process has other threads.
    ///
    /// # Errors
    /// [`Error::Heap`] if the limit is too small.
    pub fn new(config: Config) -> Result<Self, Error> {
        Self::with_bias_policy(config, Policy::default())
    }

    /// Like [`new`](Self::new), with the policy by which each class biases its locks.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_bias_policy(config: Config, policy: Policy) -> Result<Self, Error> {
        let heap = Heap::new(Model::new(policy), config)?;
        Ok(Self {
            model: heap.host().into(),
            heap,
        })
    }

    #[inline(always)]
    pub(crate) fn model(&self) -> &Model {
        // SAFETY: the heap keeps its host alive and in place.
        unsafe { self.model.as_ref() }
    }

    /// Reads the counters.
    pub fn stats(&self) -> Stats {
        Stats {
            heap: self.heap.stats(),
            monitors: self.model().monitors.stats(),
        }
    }
}
