//! What a runtime and each of its threads consist of, and how the collector sees them.

mod format;
mod host;
mod identity;
mod model;
mod mutator;
mod runtime;
mod shortage;
mod upkeep;

pub(crate) use identity::{Identity, InterruptField};
pub(crate) use model::Model;
pub use mutator::Mutator;
pub use runtime::{Runtime, Stats};
