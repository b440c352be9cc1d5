//! The built-in heap and the arena, through their public interface.

#![cfg(not(loom))]

mod arena;
mod graphs;
mod host;
mod limits;
mod marking;
mod minor;
mod pacing;
mod protocol;
#[cfg(all(unix, feature = "signals", not(miri)))]
mod registers;
mod roots;
mod sharing;
#[cfg(all(unix, feature = "signals", not(miri)))]
mod signals;
mod threads;
mod watched;
