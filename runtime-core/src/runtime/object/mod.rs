//! The typed handles through which safe code reaches objects.

mod allocate;
mod array;
mod class;
mod field;
mod field_id;
mod place;
mod reference;
mod root;
mod slice;
mod stack;
mod string;
mod tagged;
mod value;

pub(crate) use allocate::{Allocator, new_zeroed};
pub use array::Array;
#[cfg(feature = "abi")]
pub(crate) use array::allocate_array;
pub use class::Class;
pub use field::Field;
pub use field_id::{FieldId, FieldName};
#[cfg(feature = "abi")]
pub(crate) use place::Place;
pub use reference::Ref;
pub use root::Root;
pub use slice::{Iter, Slice};
pub use stack::{Frame, Stack};
pub use tagged::{Tagged, Unpacked, Val, ValRoot};
pub use value::{Assign, Primitive, Store, Value};
