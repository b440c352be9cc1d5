use core::fmt;

/// Why a call failed. After any error but [`Corrupt`](Self::Corrupt), the pool or heap still works.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An object has no bytes, and so could have no address of its own.
    ZeroSize,
    /// An object's size is not a multiple of the pool's alignment.
    Misaligned {
        /// The bytes requested.
        size: usize,
        /// The pool's alignment.
        align: usize,
    },
    /// The object would not fit even if the pool were empty.
    TooLarge {
        /// The bytes requested.
        size: usize,
    },
    /// The object does not fit beside the live data.
    OutOfMemory {
        /// The bytes requested.
        size: usize,
    },
    /// A call that may not collect found no room. Poll, which makes room, and try again.
    PollNeeded {
        /// The bytes requested.
        size: usize,
    },
    /// The limit on a heap's size is too small to work with.
    LimitTooSmall {
        /// The least limit that is accepted, in bytes.
        least: usize,
    },
    /// The verifier found a broken object or reference.
    Corrupt {
        /// The object at fault, or the target of a broken root.
        address: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A thread could not be registered for signals, or did not answer one.
    #[cfg(all(unix, feature = "signals"))]
    Suspend(barriers::suspend::SuspendError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroSize => f.write_str("cannot allocate an object of zero bytes"),
            Self::Misaligned { size, align } => {
                write!(f, "object size {size} is not a multiple of {align}")
            }
            Self::TooLarge { size } => {
                write!(f, "an object of {size} bytes is too large for this heap")
            }
            Self::OutOfMemory { size } => {
                write!(f, "out of memory: no room for {size} more bytes")
            }
            Self::PollNeeded { size } => {
                write!(f, "no room for {size} more bytes until this thread polls")
            }
            Self::LimitTooSmall { least } => {
                write!(f, "the heap limit must be at least {least} bytes")
            }
            Self::Corrupt { address, problem } => {
                write!(f, "corrupt heap at {address:#x}: {problem}")
            }
            #[cfg(all(unix, feature = "signals"))]
            Self::Suspend(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}
