//! Garbage-collector allocation points and a generational heap.
//!
//! An [`AllocationPoint`] lets one thread allocate by bumping a pointer, with no atomic
//! read-modify-write and no hardware fence on x86. A collector may *flip* the point at any
//! instruction, to learn which objects are finished, and an unfinished one is then built again. A
//! [`Pool`] gives the point its memory, and has the methods that allocate.
//!
//! Each item in this table has an example on its page.
//!
//! | To | Use |
//! |---|---|
//! | get a moving collector | `Heap` (feature `heap`), with your objects described by a [`Format`] |
//! | allocate from memory you supply, without `std` | [`Arena`] |
//! | put your own collector behind the same fast path | implement [`Pool`] |

// Tags such as `ap.flip.order` name the rules in the repository's docs/internals.

#![no_std]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "std")]
extern crate std;

mod arena;
mod error;
mod format;
#[cfg(feature = "heap")]
mod heap;
mod point;
mod pool;

pub use arena::{Arena, ArenaPool};
pub use error::Error;
pub use format::{Format, Tracer};
#[cfg(all(unix, feature = "signals"))]
pub use heap::Preemptible;
#[cfg(feature = "heap")]
pub use heap::{
    Config, Heap, Host, Mutator, Pinned, Progress, Scope, Stats, Survivors, WeakTracer,
    inline as barrier,
};
pub use point::{AllocationPoint, Buffer};
pub use pool::{Pool, Reservation};
