//! The references that are held outside the heap.
//!
//! Each kind can show the collector all of its roots, only those written since the last pause, or
//! the next piece of a marking cycle.

mod chunk;
mod lease;
mod orphans;
#[cfg(feature = "abi")]
mod scanners;
mod stack;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use chunk::{RootSlot, TableId};
pub(crate) use lease::{FilledSlot, Lease};
#[cfg(feature = "abi")]
pub use scanners::*;
pub(crate) use stack::{OwnedStack, Slots, StackTable};
pub(crate) use table::RootTable;
