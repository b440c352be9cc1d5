//! What a runtime knows of its classes.

mod data;
mod kinds;
mod spec;
mod statics;
mod table;

pub(crate) use data::{ClassData, FieldData};
pub use kinds::{Extends, Form, Managed, Object, Str};
pub use spec::FieldSpec;
pub(crate) use spec::{RustType, Scope};
pub(crate) use table::ClassTable;
