//! Everything that a runtime's threads share, apart from the heap.

use crate::runtime::class::ClassTable;
use crate::runtime::roots::{RootTable, StackTable};
use crate::runtime::weak::Tables;
use barriers::sync::Mutex;
use monitors::{Monitors, Policy};
use std::any::Any;
use std::hash::{BuildHasher, RandomState};
use std::sync::Weak;

pub(crate) struct Model {
    /// First, so that the roots in Rust data are dropped before their table.
    pub(crate) weak: Tables,
    pub(crate) roots: RootTable,
    pub(crate) stacks: StackTable,
    pub(crate) classes: ClassTable,
    pub(crate) monitors: Monitors,
    /// The mutators that tasks borrow, while there is any task.
    pub(crate) carriers: Mutex<Option<Weak<dyn Any + Send + Sync>>>,
    #[cfg(feature = "abi")]
    pub(crate) scanners: crate::runtime::roots::Scanners,
    /// A string stores its hash XOR this, and zero until it has one. All 32 bits are taken, so one
    /// hash cannot be remembered: it is this random one, which no program can aim at.
    pub(crate) hash_mask: i32,
}

impl Model {
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            weak: Tables::default(),
            roots: RootTable::default(),
            stacks: StackTable::default(),
            classes: ClassTable::new(policy),
            monitors: Monitors::new(),
            carriers: Mutex::default(),
            #[cfg(feature = "abi")]
            scanners: Default::default(),
            // Short strings have small hashes, so it is negative.
            hash_mask: RandomState::new().hash_one(()) as i32 | i32::MIN,
        }
    }
}
