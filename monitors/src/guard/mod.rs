//! The safe interface for ordinary Rust, where the holder is the calling thread or a guard.

mod monitor;
mod process;
mod raw_mutex;
mod task;
pub mod threads;

pub use monitor::{Monitor, MonitorGuard};
#[cfg(feature = "lock_api")]
pub use raw_mutex::RawMutex;
pub use task::TaskGuard;
