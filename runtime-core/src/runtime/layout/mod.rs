//! What objects look like in memory.

mod header;
mod packer;

pub(crate) use header::*;
pub use packer::*;
