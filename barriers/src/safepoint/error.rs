//! Why a stop fails.

use core::fmt;
use std::string::String;
use std::vec::Vec;

/// Why a stop or handshake did not happen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopError {
    /// These threads neither polled nor blocked in time. Each is given by its name, followed by its
    /// [tag](super::Participant::set_tag) if it has one: `worker (tag 7)`.
    Late(Vec<String>),
    /// Earlier stops took up all the time.
    Busy,
    /// The thread is not attached to this world, or detached before it stopped.
    Detached,
    /// A thread asked for a handshake with itself.
    OwnThread,
}

impl fmt::Display for StopError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Late(names) => write!(f, "threads {names:?} did not reach a safepoint in time"),
            Self::Busy => f.write_str("an earlier stop did not end in time"),
            Self::Detached => f.write_str("the thread is not attached to this world"),
            Self::OwnThread => f.write_str("a thread cannot handshake with itself"),
        }
    }
}

impl core::error::Error for StopError {}
