//! Stops threads by signal, at any instruction, and reads their stacks and registers.
//!
//! This is for runtimes with no polls and no stack maps.
//!
//! ```
//! use runtime_core_barriers::suspend::{DEFAULT_SIGNAL, Group};
//! use std::{hint::black_box, time::Duration};
//!
//! let group = Group::new(DEFAULT_SIGNAL);
//! // SAFETY: the registration is dropped before this thread exits.
//! let _registration = unsafe { group.register("main") }?;
//! let secret = 0x5EC2E7_usize;
//! black_box(&secret);
//!
//! let mut found = false;
//! // SAFETY: the closure takes no lock and does not allocate.
//! unsafe {
//!     group.suspend(Duration::from_secs(60), |stopped| {
//!         stopped.scan(|word| found |= word == secret);
//!     })?;
//! }
//! assert!(found);
//! # Ok::<(), runtime_core_barriers::suspend::SuspendError>(())
//! ```

// Tags such as `suspend.park` cite the rules in docs/internals/barriers.md.

mod gate;
mod os;
#[cfg_attr(not(loom), expect(unreachable_pub))]
mod roll_call;
mod round;
pub(crate) mod shield;
mod turn;

use core::ffi::c_int;
use core::fmt;
use core::hint::black_box;
use core::marker::PhantomData;
use std::collections::btree_map::Entry;
use std::string::String;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::vec::Vec;

#[cfg(loom)]
pub use self::roll_call::{Answer, RollCall};
use self::round::{Failure, Round, Thread, Threads};

/// `SIGURG`: programs rarely use it, debuggers pass it on, and a stray one does nothing.
pub const DEFAULT_SIGNAL: c_int = libc::SIGURG;

/// Threads that are suspended together. Clones share the group.
#[derive(Clone, Debug)]
pub struct Group(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    signal: c_int,
    threads: Mutex<Threads>,
}

/// Not the shim's mutex, because loom cannot model signals.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Group {
    /// An empty group. The signal is left alone until a thread registers.
    pub fn new(signal: c_int) -> Self {
        let threads = Mutex::default();
        Self(Arc::new(Shared { signal, threads }))
    }

    /// Adds the calling thread, and unblocks the signal for it.
    ///
    /// The first call installs the signal's handler, which stays for the life of the process.
    ///
    /// # Errors
    /// [`SuspendError::Signal`], [`SuspendError::Stack`], [`SuspendError::Unreachable`] or
    /// [`SuspendError::Registered`].
    ///
    /// # Safety
    /// The thread drops the registration before it exits.
    pub unsafe fn register(&self, name: impl Into<String>) -> Result<Registration, SuspendError> {
        let signal = self.0.signal;
        let stack = os::Stack::current().ok_or(SuspendError::Stack)?;
        // SAFETY: it is this thread.
        if !unsafe { os::ThreadId::current().signal(0) } {
            return Err(SuspendError::Unreachable(name.into()));
        }
        if !os::claim(signal, round::handler) {
            return Err(SuspendError::Signal(signal));
        }
        let key = stack.end();
        let thread = Thread::current(name.into(), stack);
        match lock(&self.0.threads).entry(key) {
            Entry::Vacant(place) => place.insert(thread),
            Entry::Occupied(_) => return Err(SuspendError::Registered),
        };
        Ok(Registration {
            group: self.clone(),
            key,
            thread: PhantomData,
        })
    }

    /// Runs `work` while every registered thread but the caller is stopped.
    ///
    /// They resume when it returns. One group in the process is suspended at a time.
    ///
    /// # Errors
    /// [`SuspendError::Silent`] if some threads do not answer within `timeout`, and at once
    /// [`SuspendError::Replaced`] or [`SuspendError::Unreachable`] if they never could. The others
    /// resume, and `work` is not run.
    ///
    /// # Safety
    /// A stopped thread may hold any lock and be halfway through any write. So `work` does not
    /// allocate, log, panic, or use this module, or take a lock that such a thread may hold.
    #[inline(never)]
    pub unsafe fn suspend<R>(
        &self,
        timeout: Duration,
        work: impl FnOnce(&Suspension<'_>) -> R,
    ) -> Result<R, SuspendError> {
        let threads = lock(&self.0.threads);
        if threads.is_empty() {
            return Ok(work(&Suspension(None)));
        }
        // The caller's stack is scanned from here up, which leaves out `work` (suspend.self).
        let boundary = black_box(&raw const threads).expose_provenance();
        let round = Round::new(&threads, boundary);
        if let Err(failure) = round.gather(self.0.signal, timeout) {
            // Naming the threads allocates, so the others must resume first.
            drop(round);
            let silent = threads.values().filter_map(Thread::name_if_silent);
            return Err(match failure {
                Failure::Timeout => SuspendError::Silent(silent.collect()),
                Failure::Replaced => SuspendError::Replaced(self.0.signal),
                Failure::Unreachable(thread) => SuspendError::Unreachable(thread.name.clone()),
            });
        }
        let result = below(|| work(&Suspension(Some(&round))));
        let registered = round.includes_caller();
        drop(round);
        if registered {
            scrub_stack();
        }
        Ok(result)
    }
}

/// Gives `work` frames of its own.
#[inline(never)]
fn below<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Overwrites the frames that `work` used, or a later scan would find its pointers in their gaps.
#[inline(never)]
fn scrub_stack() {
    black_box(&mut [0_u8; 8 << 10]);
}

/// A thread's membership of a [`Group`]. Dropping it takes the thread out.
#[derive(Debug)]
#[must_use = "dropping the registration takes the thread out at once"]
pub struct Registration {
    group: Group,
    key: usize,
    thread: PhantomData<*const ()>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.group.0.threads).remove(&self.key);
    }
}

/// The stopped threads of a [`Group`].
pub struct Suspension<'a>(Option<&'a Round<'a>>);

impl Suspension<'_> {
    /// Passes `visit` every aligned word in the registered threads' stacks, red zones and registers.
    ///
    /// If the caller is registered, that includes its own, as they were when it called
    /// [`suspend`](Group::suspend).
    pub fn scan(&self, visit: impl FnMut(usize)) {
        if let Some(round) = self.0 {
            round.scan(visit);
        }
    }
}

impl fmt::Debug for Suspension<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suspension").finish_non_exhaustive()
    }
}

/// Why a thread could not register, or a group could not be suspended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SuspendError {
    /// This signal cannot be caught, reports faults, or something else handles it.
    Signal(c_int),
    /// The system does not say where this thread's stack is.
    Stack,
    /// This thread is in the group already.
    Registered,
    /// The threads with these names did not answer in time. They block the signal, or are running
    /// on a stack other than their own.
    Silent(Vec<String>),
    /// Other code has replaced this signal's handler, as Go's runtime does for `SIGURG`.
    Replaced(c_int),
    /// The system will not signal the thread with this name. macOS refuses for the threads of its
    /// dispatch queues.
    Unreachable(String),
}

impl fmt::Display for SuspendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signal(signal) => write!(f, "signal {signal} is in use or cannot be caught"),
            Self::Stack => f.write_str("cannot find the bounds of this thread's stack"),
            Self::Registered => f.write_str("this thread is already registered for suspension"),
            Self::Silent(names) => write!(f, "threads {names:?} did not answer the stop signal"),
            Self::Replaced(signal) => write!(
                f,
                "other code has replaced the handler of signal {signal}; suspend with another signal"
            ),
            Self::Unreachable(name) => write!(f, "the system cannot signal thread {name:?}"),
        }
    }
}

impl core::error::Error for SuspendError {}
