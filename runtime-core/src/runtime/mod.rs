//! The safe object model over the four parts.
//!
//! Each module imports only from those before it: `layout`, `error`, `class`, `roots`, `weak`,
//! `state`, `object`, `thread`, `lifetime`, `abi`.
//!
//! Comments cite the rules of `docs/internals/runtime.md` by tag, such as `object.borrow`.

#[cfg(feature = "abi")]
pub mod abi;
mod class;
mod error;
mod layout;
mod lifetime;
mod object;
mod roots;
mod state;
mod thread;
mod weak;

pub use alloc_point::Config;
pub use class::{Extends, FieldSpec, Form, Managed, Object, Str};
/// For [`class!`](crate::class), whose soundness must not rest on what its caller names `core`.
#[doc(hidden)]
pub use core::stringify as __stringify;
pub use error::{ClassMismatch, Error};
pub use layout::Type;
pub use lifetime::{ClassUsage, Data, Pin, RootPath, Weak, WeakMap};
pub use object::{
    Array, Assign, Class, Field, FieldId, FieldName, Frame, Iter, Primitive, Ref, Root, Slice,
    Stack, Store, Tagged, Unpacked, Val, ValRoot, Value,
};
pub use state::{Mutator, Runtime, Stats};
pub use thread::Task;
