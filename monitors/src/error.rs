//! What the raw interface refuses to do.

use std::error::Error;
use std::fmt;

use crate::word::OwnerId;

/// The caller does not hold the lock: Java's `IllegalMonitorStateException`. Nothing has changed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct NotOwner;

impl fmt::Display for NotOwner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the current thread does not hold this object's lock")
    }
}

impl Error for NotOwner {}

/// A lock word has no room to name another owner.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct TooManyOwners;

impl fmt::Display for TooManyOwners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "more than {} lock owners exist at once", OwnerId::MAX)
    }
}

impl Error for TooManyOwners {}

/// A lock cannot be forgotten while an owner waits on it or for it. Nothing has changed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct InUse;

impl fmt::Display for InUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a thread is waiting on this object's lock")
    }
}

impl Error for InUse {}
