//! Locks, and the other ways in which threads wait.

mod locking;
