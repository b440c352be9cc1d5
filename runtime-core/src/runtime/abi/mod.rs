//! What generated code and C need: offsets to inline the fast paths, and helpers for the rest.
//!
//! [`LAYOUT`] has the offsets and [`HELPERS`] the functions. Both start from a [`Thread`]. Code that
//! keeps references across a collection shows them to the collector with a [`Scanner`].
//! `docs/abi.md` gives each inline sequence.
//!
//! ```
//! use runtime_core::abi::{HELPERS, Status, Thread};
//! use runtime_core::{Config, Runtime};
//!
//! let runtime = Runtime::new(Config::default())?;
//! let (class, mut m) = (runtime.define("Lock", &[])?, runtime.attach("main")?);
//! let (thread, mut object) = (&mut Thread::new(&mut m), std::ptr::null_mut());
//! // SAFETY: nothing collects after the allocation, so the address stays good.
//! unsafe {
//!     assert_eq!((HELPERS.new_object)(thread, &class, &mut object), Status::Ok);
//!     assert_eq!((HELPERS.exit)(thread, object), Status::NotOwner);
//! }
//! # Ok::<(), runtime_core::Error>(())
//! ```

/// Evaluates `$primitive` with `$T` as the Rust type of `$type`, or else `$reference`.
macro_rules! by_type {
    ($type:expr, $T:ident => $primitive:expr, _ => $reference:expr) => {
        by_type!($type, $T, $primitive, $reference, Boolean bool, Byte i8, Char u16, Short i16,
            Int i32, Long i64, Float f32, Double f64, U8 u8, U32 u32, U64 u64)
    };
    ($type:expr, $T:ident, $primitive:expr, $reference:expr, $($java:ident $rust:ty),+) => {
        match $type {
            $(crate::Type::$java => {
                type $T = $rust;
                $primitive
            })+
            crate::Type::Reference | crate::Type::Tagged => $reference,
        }
    };
}

mod fields;
mod helpers;
mod kernels;
mod layout;
mod objects;
mod roots;
mod status;
mod thread;

pub use super::roots::RawObject;
pub use crate::Pin;
pub use helpers::{HELPERS, Helpers};
pub use layout::{ClassLayout, FieldLayout, LAYOUT, Layout};
pub use roots::Scanner;
pub use status::Status;
pub use thread::Thread;
