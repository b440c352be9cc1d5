//! The raw interface: every operation, by explicit token and in any order.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use barriers::safepoint::ThreadId;
use barriers::sync::Instant;

use super::handle::Handle;
use crate::error::NotOwner;
use crate::host::{Blocking, Host};
use crate::inflated::Notify;
use crate::instance::{Instance, Locker};
use crate::owner::{Kind, Wake};
use crate::policy::Class;
use crate::protocol::block;
use crate::time::Deadline;
use crate::word::LockWord;

/// The identity under which one thread or task of the host holds locks. It may move between threads.
///
/// Only the methods that take a [`Host`] or a [`Blocking`] can block or meet a collection. A host whose roots cost
/// something makes one only when [`try_enter`](Self::try_enter) fails:
///
/// ```
/// # use runtime_core_monitors::{Class, LockWord, Monitors, Stationary};
/// # let mut owner = Monitors::new().attach("main")?;
/// # let (word, class) = (LockWord::new(), Class::new());
/// if !owner.try_enter(&word, || &class) {
///     owner.enter_contended(&mut Stationary(&word, &class));
/// }
/// owner.exit(&word)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Locks that an owner holds when it is dropped stay locked, and a snapshot names it as their
/// holder. [`exit_all`](Self::exit_all) releases them first.
pub struct Owner {
    /// Kept alive by `handle`.
    locker: NonNull<Locker>,
    handle: Handle,
}

// SAFETY: `locker` stands for a `&Locker`, which is `Send` and `Sync`.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

impl Owner {
    pub(super) fn new(instance: &Arc<Instance>, locker: &Locker) -> Self {
        Self {
            locker: locker.into(),
            handle: Handle::new(instance, locker),
        }
    }

    #[inline(always)]
    fn locker(&self) -> &Locker {
        // SAFETY: the handle keeps the instance alive, and its lockers never move.
        unsafe { self.locker.as_ref() }
    }

    /// For an operation that may wait. `&mut self` shows that any earlier one was leaked.
    fn idle(&mut self) -> &Locker {
        self.locker().abandon_wait();
        self.locker()
    }

    /// Takes the lock, or another hold of it, unless some other owner holds it.
    ///
    /// The fastest cases do not call `class`. If it panics, the object may stay locked for good.
    #[inline(always)]
    #[must_use]
    pub fn try_enter<'c>(&mut self, word: &LockWord, class: impl FnOnce() -> &'c Class) -> bool {
        self.locker().try_enter(word, class)
    }

    /// Takes the lock, waiting as long as it takes. An interrupt does not end the wait.
    #[inline(always)]
    pub fn enter(&mut self, host: &mut impl Host) {
        if !self.try_enter(host.word(), || host.class()) {
            self.enter_contended(host);
        }
    }

    /// The rest of [`enter`](Self::enter), for a caller whose `try_enter` has just failed.
    #[inline]
    pub fn enter_contended(&mut self, host: &mut impl Host) {
        self.contend(host, Deadline::NEVER);
    }

    #[cold]
    #[inline(never)]
    fn contend(&mut self, host: &mut impl Host, deadline: Deadline) -> bool {
        block(self.idle().enter_contended(host, deadline, Kind::Thread))
    }

    /// Takes the lock unless the deadline passes first.
    #[inline]
    #[must_use]
    pub fn enter_until(&mut self, host: &mut impl Host, deadline: Instant) -> bool {
        self.try_enter(host.word(), || host.class()) || self.contend(host, Deadline(Some(deadline)))
    }

    /// Gives up one hold of the lock.
    ///
    /// # Errors
    /// If this owner does not hold it.
    #[inline(always)]
    pub fn exit(&mut self, word: &LockWord) -> Result<(), NotOwner> {
        self.locker().exit(word)
    }

    /// Gives up every hold of every lock, as a thread that detaches from a JVM does.
    ///
    /// # Safety
    /// Each lock that this owner holds must be alive where it was entered, or where
    /// [`Monitors::relocate`](crate::Monitors::relocate) last put it, and must stay there during the call.
    pub unsafe fn exit_all(&mut self) {
        // SAFETY: the same contract.
        unsafe { self.idle().exit_all() }
    }

    /// Whether this owner holds the lock.
    #[inline]
    pub fn holds(&self, word: &LockWord) -> bool {
        self.locker().holds(word)
    }

    /// Whether this owner may hold any lock. It touches no word, so a blocked thread may ask.
    pub fn holds_any(&self) -> bool {
        // The collector moves holds from the stack into monitors under this mutex.
        let _settled = self.locker().shared();
        !self.locker().holds_nothing()
    }

    /// Gives up all holds of the lock, waits, and takes them all back.
    ///
    /// `None` waits without limit, as a timeout of zero does in Java.
    ///
    /// # Errors
    /// If this owner does not hold the lock. A pending interrupt then stays pending.
    pub fn wait(
        &mut self,
        host: &mut impl Host,
        timeout: Option<Duration>,
    ) -> Result<Wake, NotOwner> {
        block(
            self.idle()
                .wait(host, Deadline::after(timeout), Kind::Thread),
        )
    }

    /// Ends the wait of the owner that has waited longest on this lock, if there is one.
    ///
    /// # Errors
    /// If this owner does not hold the lock.
    #[inline]
    pub fn notify(&mut self, word: &LockWord) -> Result<(), NotOwner> {
        self.locker().notify(word, Notify::One)
    }

    /// Ends every wait on this lock.
    ///
    /// # Errors
    /// If this owner does not hold the lock.
    #[inline]
    pub fn notify_all(&mut self, word: &LockWord) -> Result<(), NotOwner> {
        self.locker().notify(word, Notify::All)
    }

    /// A pseudo-random number of 29 bits that the object keeps for life, whoever holds its lock.
    ///
    /// A hashed object is never biased again.
    #[inline]
    pub fn identity_hash<'c>(&mut self, word: &LockWord, class: impl FnOnce() -> &'c Class) -> u32 {
        word.peek()
            .hash()
            .unwrap_or_else(|| self.locker().hash_slow(word, class()))
            .0
    }

    /// `Thread.sleep`: ends when the time has passed, or with an interrupt, which it clears.
    pub fn sleep(&mut self, thread: &mut impl Blocking, time: Duration) -> Wake {
        block(
            self.idle()
                .sleep(thread, Deadline::after(Some(time)), Kind::Thread),
        )
    }

    /// `LockSupport.park`: waits for the permit that [`Handle::unpark`] gives, and uses it up.
    ///
    /// It also ends at the deadline, and at once while an interrupt is pending, which it does not
    /// clear. Locks that the owner holds stay held.
    ///
    /// ```
    /// # use runtime_core_monitors::{Monitors, Wake};
    /// let mut owner = Monitors::new().attach("main")?;
    /// owner.handle().unpark();
    /// assert_eq!(owner.park(&mut (), None), Wake::Notified);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn park(&mut self, thread: &mut impl Blocking, deadline: Option<Instant>) -> Wake {
        block(self.idle().park(thread, Deadline(deadline), Kind::Thread))
    }

    /// Clears a pending interrupt, and says whether there was one.
    pub fn take_interrupt(&mut self) -> bool {
        self.locker().waiter().check_interrupt(true)
    }

    /// Gives this owner a number of the host's, such as its Java thread id, for [`Handle::tag`] and
    /// snapshots.
    pub fn set_tag(&self, tag: u64) {
        self.locker().shared().tag = Some(tag);
    }

    /// Says which thread of a safepoint world this owner runs as, for [`Handle::participant`] and
    /// [`Monitors::snapshot_with`](crate::Monitors::snapshot_with).
    pub fn set_participant(&self, participant: Option<ThreadId>) {
        self.locker().shared().participant = participant;
    }

    /// The handle by which other threads interrupt, unpark and watch this owner.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// The state that [`layout`](crate::layout) describes. It stays put while this owner lives.
    pub fn as_ptr(&self) -> NonNull<u8> {
        self.locker.cast()
    }
}

/// The operations that wait, as futures. They use the same lock words and queues as threads do.
///
/// They need no particular executor, and never block its thread. Deadlines are kept by one
/// background thread for each instance, which runs only while some future has one.
///
/// A future reads the lock word only while it is being polled, so that is the only time at which
/// the task must count as running. Dropping it touches no word. It passes on any notification or
/// turn that was meant for it, and leaves an interrupt or a permit pending. A future that is woken
/// but neither polled nor dropped holds up the tasks that are queued behind it.
impl Owner {
    /// [`enter`](Self::enter). If the future is dropped, the lock has not been taken.
    #[inline]
    pub async fn enter_async(&mut self, host: &mut impl Host) {
        if !self.try_enter(host.word(), || host.class()) {
            let me = self.idle();
            me.enter_contended(host, Deadline::NEVER, Kind::Task).await;
        }
    }

    /// [`wait`](Self::wait). If the future is dropped while it is pending, this owner no longer
    /// holds the lock at all.
    ///
    /// # Errors
    /// If this owner does not hold the lock.
    pub async fn wait_async(
        &mut self,
        host: &mut impl Host,
        timeout: Option<Duration>,
    ) -> Result<Wake, NotOwner> {
        self.idle()
            .wait(host, Deadline::after(timeout), Kind::Task)
            .await
    }

    /// [`sleep`](Self::sleep). It asks `task` only for its interrupt flag.
    pub async fn sleep_async(&mut self, task: &mut impl Blocking, time: Duration) -> Wake {
        self.idle()
            .sleep(task, Deadline::after(Some(time)), Kind::Task)
            .await
    }

    /// [`park`](Self::park). It asks `task` only for its interrupt flag.
    pub async fn park_async(
        &mut self,
        task: &mut impl Blocking,
        deadline: Option<Instant>,
    ) -> Wake {
        self.idle().park(task, Deadline(deadline), Kind::Task).await
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.locker().detach();
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Owner").field(&self.handle.name()).finish()
    }
}
