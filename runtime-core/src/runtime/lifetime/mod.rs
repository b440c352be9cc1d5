//! What happens around an object's death: weak references, Rust data and finalisation. Also pins,
//! and the tools that explain why an object has not died.

mod data;
mod intern;
mod leaks;
mod pin;
mod queue;
mod weak;
mod weak_map;

pub use data::Data;
pub use leaks::{ClassUsage, RootPath};
pub use pin::Pin;
pub use weak::Weak;
pub use weak_map::WeakMap;
