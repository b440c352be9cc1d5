//! The references that are held outside the heap.

#[cfg(feature = "abi")]
mod scanners;
mod table;

#[cfg(feature = "abi")]
pub use scanners::*;
pub(crate) use table::*;
