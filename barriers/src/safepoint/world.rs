//! The set of threads that stop together.

use super::error::StopError;
use super::info::ThreadInfo;
use super::record::ThreadId;
use super::registry::Request;
use super::rendezvous::Rendezvous;
use super::stop::{Stop, Stopped};
use crate::sync::Arc;
use core::time::Duration;
use std::vec::Vec;

/// The threads of one runtime. Clones are the same world; separate worlds never stop each other.
///
/// The methods here that stop threads are for a caller that is not attached, or is in a blocked
/// region. A running one would wait for itself, and uses those of its
/// [`Participant`](super::Participant).
#[derive(Clone, Debug)]
pub struct World(pub(super) Arc<Rendezvous>);

pub(super) const NO_DEADLINE: &str = "a stop with no deadline cannot time out";

impl World {
    /// A world with no threads. It also [chooses the fence mode](crate::fence::init).
    pub fn new() -> Self {
        crate::fence::init();
        // The first call allocates, which a thread that parks must not.
        crate::sync::cores();
        Self(Arc::default())
    }

    /// Stops every thread. Competing requesters take turns, oldest first.
    pub fn stop(&self) -> Stop {
        self.stop_within(Duration::MAX).expect(NO_DEADLINE)
    }

    /// Stops every thread, or gives up after `timeout`.
    ///
    /// # Errors
    /// [`StopError::Late`] or [`StopError::Busy`]. This request then holds nobody stopped.
    pub fn stop_within(&self, timeout: Duration) -> Result<Stop, StopError> {
        self.request(None, timeout)
    }

    /// Stops one thread, running or blocked, while the others run on. [`Duration::MAX`] waits for
    /// ever.
    ///
    /// # Errors
    /// As [`stop_within`](Self::stop_within), and [`StopError::Detached`].
    pub fn handshake(&self, thread: ThreadId, timeout: Duration) -> Result<Stop, StopError> {
        self.request(Some(thread), timeout)
    }

    /// Runs `work` on behalf of `thread`, while that waits at its next poll or stays in its blocked
    /// region. The other threads run on. `work` runs on the calling thread, so it can borrow.
    ///
    /// # Errors
    /// As [`handshake`](Self::handshake). `work` has then not run.
    pub fn run_for<R>(
        &self,
        thread: ThreadId,
        timeout: Duration,
        work: impl FnOnce(Stopped<'_>) -> R,
    ) -> Result<R, StopError> {
        self.handshake(thread, timeout)?.run(work)
    }

    fn request(&self, target: Option<ThreadId>, timeout: Duration) -> Result<Stop, StopError> {
        let requester = None;
        let request = Request { requester, target };
        #[cfg(feature = "tracing")]
        let _span = request.span();
        Stop::request(&self.0, self.0.lock(), request, timeout)
    }

    /// What each thread is doing, oldest first. It stops nobody and waits for no stop, so it can
    /// tell who asked for one that hangs, and who has not polled.
    pub fn threads(&self) -> Vec<ThreadInfo> {
        self.0.lock().threads()
    }

    /// The same for one thread, if it is attached.
    pub fn thread(&self, thread: ThreadId) -> Option<ThreadInfo> {
        self.0.lock().thread(thread)
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}
