//! The typed handles through which safe code reaches objects.

mod array;
mod class;
mod field_id;
mod reference;
mod string;
mod value;

pub use class::*;
pub use field_id::*;
pub use reference::*;
pub use value::*;
