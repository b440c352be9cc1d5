//! The inflated monitor: a lock with an entry queue and a wait set, outside the host's heap.

mod monitor;
mod queues;

pub(crate) use monitor::{Attempt, Inflated, Turn};
pub(crate) use queues::{Notify, Queues};
