//! The operations, one file each. They are methods of the acting owner's `Locker`, or of the
//! `Instance` where no owner acts.
//!
//! Each one that can wait is written once, as an `async fn`. For a thread it sleeps in a blocked
//! region instead of returning `Pending`, so that [`block`] finishes it with one poll.

mod contend;
mod enter;
mod exit;
mod forget;
mod fork;
mod handshake;
mod hash;
mod lifetime;
mod relocate;
mod revoke;
mod sleep;
mod trace;
mod wait;

pub(crate) use fork::Frozen;
pub(crate) use sleep::block;
