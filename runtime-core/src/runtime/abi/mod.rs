//! What generated code and C need: offsets to inline the fast paths, and helpers for the rest.
//!
//! [`LAYOUT`] has the offsets and [`HELPERS`] the functions. Both start from a [`Thread`]. Code that
//! keeps references across a collection shows them to the collector with a [`Scanner`].
//! [`Layout`] gives the inline sequences. Every inline store of a reference needs the write barrier.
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

/// Evaluates `$body` with `$T` as the Rust type of `$type`. Given `$traced`, it evaluates that in its
/// place for references and tagged values.
macro_rules! by_type {
    ($type:expr, $T:ident => $body:expr $(, _ => $traced:expr)?) => {
        by_type!(@match $type, $T, $body, [$($traced)?], Boolean bool, Byte i8, Char u16, Short i16,
            Int i32, Long i64, Float f32, Double f64, U8 u8, U32 u32, U64 u64)
    };
    (@match $type:expr, $T:ident, $body:expr, $traced:tt, $($variant:ident $rust:ty),+) => {
        match $type {
            $(crate::Type::$variant => by_type!(@arm $T = $rust, $body, []),)+
            crate::Type::Reference => by_type!(@arm $T = crate::Object, $body, $traced),
            crate::Type::Tagged => by_type!(@arm $T = crate::Tagged, $body, $traced),
        }
    };
    (@arm $T:ident = $rust:ty, $body:expr, []) => {{
        type $T = $rust;
        $body
    }};
    (@arm $T:ident = $rust:ty, $body:expr, [$instead:expr]) => {
        $instead
    };
}

mod elements;
mod exchange;
mod fields;
mod helpers;
mod kernels;
mod layout;
mod locking;
mod objects;
mod roots;
mod status;
mod thread;
mod weak;

pub use super::roots::RawObject;
pub use crate::Pin;
pub use helpers::{HELPERS, Helpers};
pub use layout::{ClassLayout, FieldLayout, LAYOUT, Layout};
pub use locking::LockUsage;
pub use roots::Scanner;
pub use status::Status;
pub use thread::Thread;
