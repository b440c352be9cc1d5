//! What a pause does while the mutators are stopped.
//!
//! | Module | Job |
//! |---|---|
//! | `young`, `old`, `whole` | the three kinds of work: a minor collection, a slice, a whole collection |
//! | `copy`, `mark`, `mover` | the tracers: one that copies, one that marks, and one that copies in a team |
//! | `grey`, `share`, `weak` | the tracers' work lists: their own, shared among threads, and of ephemerons |
//! | `pin`, `plan` | what must not move, and what should |
//! | `verify` | the checker |

mod copy;
mod grey;
mod mark;
mod mover;
mod old;
mod pin;
mod plan;
mod prefetch;
mod share;
mod verify;
mod weak;
mod whole;
mod young;

pub(super) use grey::WorkList;
pub(super) use old::Cycle;
pub(super) use pin::Pins;
pub(super) use share::help;
pub use weak::Survivors;

use super::preempt::Stacks;

/// What a collection needs besides the heap's store. It exists only while the mutators are stopped,
/// and their buffers flipped, so a function that takes one may call the host's hooks.
pub(super) struct Stopped<'a, H> {
    pub(super) host: &'a H,
    pub(super) stacks: Stacks<'a>,
    /// The old objects that are waiting to be marked.
    pub(super) grey: &'a WorkList,
    /// Calls on the stopped threads to [`help`], if any can.
    pub(super) recruit: Option<&'a dyn Fn()>,
}

/// Half of the objects may have moved, so after a panic no mutator may ever run again.
pub(super) struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}
