//! What `java.lang.Thread` needs: sleeping, parking, interrupts, and looking at other threads.

use crate::runtime::class::Managed;
use crate::runtime::error::Error;
use crate::runtime::object::{FieldId, Root};
use crate::runtime::state::{InterruptField, Mutator, Runtime};
use barriers::safepoint::{Participant, StopError, Stopped};
use barriers::sync::Instant;
use monitors::{Blocking, Handle, Snapshot, Wake};
use std::any::Any;
use std::time::Duration;

impl Runtime {
    /// Who holds, is blocked on and waits for which object, with any deadlocks. If a collection is
    /// waiting to start, it also shows who has not polled. It stops nobody and waits for no stop.
    ///
    /// ```
    /// # let runtime = runtime_core::Runtime::new(Default::default())?;
    /// let _m = runtime.attach("main")?;
    /// assert_eq!(runtime.thread_dump().to_string(), "\"main\" RUNNABLE\n");
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    pub fn thread_dump(&self) -> Snapshot {
        self.model().monitors.snapshot_with(self.heap.world())
    }
}

/// Threads. Other threads are free to collect while one sleeps or is parked.
impl Mutator {
    /// The handle by which other threads interrupt and unpark this one, and read its state.
    pub fn handle(&self) -> &Handle {
        &self.identity.handle
    }

    /// Gives this thread a number, such as its Java thread id, which appears in [`Handle::tag`], in
    /// thread dumps and in the error of a stop that it holds up.
    pub fn set_tag(&self, tag: u64) {
        self.identity.owner.borrow().set_tag(tag);
        self.heap.participant().set_tag(tag);
    }

    /// `Thread.sleep`: ends when the time has passed, or with an interrupt, which it clears.
    pub fn sleep(&mut self, time: Duration) -> Wake {
        let (owner, mut thread, _) = self.split();
        owner.sleep(&mut thread, time)
    }

    /// `LockSupport.park`: waits for the permit that [`Handle::unpark`] gives, and uses it up. It also
    /// ends at the deadline, and at once while an interrupt is pending, which it does not clear.
    pub fn park(&mut self, deadline: Option<Instant>) -> Wake {
        let (owner, mut thread, _) = self.split();
        owner.park(&mut thread, deadline)
    }

    /// Clears a pending interrupt, and says whether there was one.
    pub fn take_interrupt(&mut self) -> bool {
        let (owner, mut thread, _) = self.split();
        let own = owner.take_interrupt();
        thread.check_interrupt(true).unwrap_or(own)
    }

    /// Makes a boolean field of `thread` this thread's interrupt flag, as `Thread.interrupted` is in
    /// Java. To interrupt it from then on, set the field and then call [`Handle::interrupt`].
    ///
    /// # Errors
    /// As for [`FieldId::get`].
    pub fn keep_interrupt_in<T: Managed>(
        &mut self,
        thread: &Root<T>,
        field: &FieldId,
    ) -> Result<(), Error> {
        field.get::<bool>(thread.try_get(self).ok_or(Error::WrongRuntime)?)?;
        self.identity.interrupt = Some(InterruptField {
            object: thread.slot.clone(),
            offset: field.data.offset,
        });
        Ok(())
    }

    /// Stores a value, such as an interpreter's call frames, that other threads can reach through
    /// [`run_for`](Self::run_for). It is not for the mutator that a [`Task`](crate::Task) borrows.
    pub fn set_data<T: Any + Send>(&mut self, value: T) {
        self.participant().set_data(value);
    }

    /// What was given to [`set_data`](Self::set_data), if that was a `T`.
    pub fn data<T: Any>(&mut self) -> Option<&mut T> {
        self.participant().data()
    }

    /// Holds another thread at its next poll, or where it is blocked, and runs `work` with its data.
    /// That is how a stack trace is taken. No collection starts meanwhile.
    ///
    /// # Errors
    /// If that thread is gone, is this one, is a task that is not running, or does not poll in time.
    pub fn run_for<R>(
        &mut self,
        thread: &Handle,
        timeout: Duration,
        work: impl FnOnce(Stopped<'_>) -> R,
    ) -> Result<R, StopError> {
        let thread = thread.participant().ok_or(StopError::Detached)?;
        self.participant().run_for(thread, timeout, work)
    }

    fn participant(&mut self) -> &mut Participant {
        // SAFETY: the methods above neither replace it nor leave it blocked.
        unsafe { self.heap.participant_mut() }
    }
}
