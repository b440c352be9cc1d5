//! The built-in heap and the arena, through their public interface.

#![cfg(not(loom))]

mod arena;
mod generations;
mod graphs;
mod host;
mod limits;
mod protocol;
#[cfg(all(unix, feature = "signals", not(miri)))]
mod registers;
mod roots;
#[cfg(all(unix, feature = "signals", not(miri)))]
mod signals;
mod threads;
mod watched;
