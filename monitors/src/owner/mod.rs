//! The state of one thread or task.

mod parker;
mod record;
mod stack;
mod waiter;

pub(crate) use parker::Parker;
pub(crate) use record::{CLOSED, Record, SharedState, Tenancy, Unsettled};
pub(crate) use stack::{Entry, Hold};
pub(crate) use waiter::{Kind, Place, Waiter};
pub use waiter::{ThreadState, Wake};
