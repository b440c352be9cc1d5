//! A runtime, as its users hold it.

use crate::runtime::class::ClassTable;
use crate::runtime::error::Error;
use crate::runtime::layout::FieldSpec;
use crate::runtime::object::Class;
use crate::runtime::object::Managed;
use crate::runtime::roots::RootTable;
use crate::runtime::state::Model;
use crate::runtime::state::Mutator;
use alloc_point::Config;
use alloc_point::Heap;
use monitors::{Monitors, Policy};
use std::ptr::NonNull;

/// A heap, its classes and its threads. Clones share them, and separate runtimes share nothing.
///
/// Its methods never wait for a collection to start, so any thread may call them.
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
        let model = Model {
            classes: ClassTable::new(policy),
            roots: RootTable::default(),
            monitors: Monitors::new(),
            #[cfg(feature = "abi")]
            scanners: crate::runtime::roots::Scanners::default(),
        };
        let heap = Heap::new(model, config)?;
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

    /// Attaches a thread, called `name` in diagnostics.
    ///
    /// A system thread that has two mutators of one runtime must keep one of them
    /// [blocked](Mutator::blocked) while it uses the other, or a collection waits for ever.
    ///
    /// # Errors
    /// [`Error::TooManyThreads`].
    pub fn attach(&self, name: &str) -> Result<Mutator, Error> {
        Mutator::attach(self, name)
    }

    /// The class of a Rust type. It takes a lock, so keep the answer.
    ///
    /// # Errors
    /// [`Error::TooManyClasses`].
    pub fn class<T: Managed>(&self) -> Result<Class<T>, Error> {
        let word = self.model().classes.of::<T>()?;
        // SAFETY: the table made the class from `T`.
        Ok(unsafe { Class::new(self.clone(), word) })
    }

    /// Defines a class at run time. [`FieldId`] has an example.
    ///
    /// # Errors
    /// If a name is taken or a limit is passed.
    pub fn define(&self, name: &str, fields: &[FieldSpec<'_>]) -> Result<Class, Error> {
        let word = self.model().classes.define(name, fields)?;
        // SAFETY: the class is this runtime's.
        Ok(unsafe { Class::new(self.clone(), word) })
    }

    /// The class of this name.
    ///
    /// # Errors
    /// [`Error::UnknownClass`].
    pub fn find_class(&self, name: &str) -> Result<Class, Error> {
        let word = self.model().classes.find(name)?;
        // SAFETY: the class is this runtime's.
        Ok(unsafe { Class::new(self.clone(), word) })
    }

    /// Reads the counters.
    pub fn stats(&self) -> Stats {
        Stats {
            heap: self.heap.stats(),
            monitors: self.model().monitors.stats(),
        }
    }
}
