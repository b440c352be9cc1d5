//! What objects look like in memory.

mod header;
mod packer;
mod run;
mod types;
mod word;

pub(crate) use header::*;
pub(crate) use packer::{MAX_DEPTH, MAX_FIELDS, Packer};
pub(crate) use run::{Run, trace_slot};
pub use types::Type;
pub(crate) use word::{Bits, Word};
