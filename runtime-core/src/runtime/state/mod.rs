//! What a runtime and each of its threads consist of.

mod model;
mod mutator;
mod runtime;

pub(crate) use model::*;
pub use mutator::*;
pub use runtime::*;
