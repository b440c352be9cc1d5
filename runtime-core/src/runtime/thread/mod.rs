//! Locks, and the other ways in which threads and tasks wait.

mod carrier;
mod control;
#[cfg(unix)]
mod fork;
mod host;
mod locking;
mod task;

pub use task::Task;
