//! What a runtime knows of its classes.

mod table;

pub(crate) use table::*;
