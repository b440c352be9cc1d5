//! Models of the allocation point and of the heap's pauses.

#![cfg(loom)]

mod flip;
#[cfg(feature = "heap")]
mod pauses;
