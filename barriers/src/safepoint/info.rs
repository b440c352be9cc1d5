//! What a world says about its threads.

use super::record::ThreadId;
use core::fmt;
use std::string::String;

/// An attached thread at one moment. It displays as its name, with its tag if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadInfo {
    /// Its participant's [`id`](super::Participant::id).
    pub id: ThreadId,
    /// The name that it attached with.
    pub name: String,
    /// What the host gave to [`set_tag`](super::Participant::set_tag).
    pub tag: Option<u64>,
    /// What it is doing.
    pub state: ThreadState,
}

impl fmt::Display for ThreadInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.tag.map_or(Ok(()), |tag| write!(f, " (tag {tag})"))
    }
}

/// What a thread is doing, as far as stops are concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ThreadState {
    /// It runs, and no stop waits for it.
    Running,
    /// It is in a blocked region.
    Blocked,
    /// It waits for a stop to end.
    Stopped,
    /// It has asked for a stop or handshake, and waits for it or holds it.
    Requesting,
    /// It runs, and a stop waits for it to poll or block.
    Late,
}

impl fmt::Display for ThreadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Blocked => "in a blocked region",
            Self::Stopped => "stopped at a safepoint",
            Self::Requesting => "requesting or holding a stop",
            Self::Late => "holding up a stop: it has not polled",
        })
    }
}
