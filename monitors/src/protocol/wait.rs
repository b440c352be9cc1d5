//! Wait and notify, by section 17.2 of the Java Language Specification.

use super::contend::Queued;
use super::sleep::InState;
use crate::error::NotOwner;
use crate::host::{Blocking, Host, ThreadOf};
use crate::inflated::{Inflated, Notify};
use crate::instance::Locker;
use crate::owner::{Kind, Place, Wake};
use crate::time::Deadline;
use crate::word::LockWord;

impl Locker {
    pub(crate) async fn wait(
        &self,
        host: &mut impl Host,
        deadline: Deadline,
        kind: Kind,
    ) -> Result<Wake, NotOwner> {
        self.catch_up(host.word());
        if !self.holds(host.word()) {
            return Err(NotOwner);
        }
        if self.check_interrupt(&mut ThreadOf(host), true) {
            return Ok(Wake::Interrupted);
        }
        let monitor = self.inflate_to_wait(host.word()).ok_or(NotOwner)?;
        let thread = &mut ThreadOf(host);
        let wake = self.wait_on(monitor, thread, deadline, kind).await;
        Ok(self.finish_wait(thread, wake))
    }

    /// The monitor of a lock that we hold. A panic here leaves the lock held.
    pub(crate) fn inflate_to_wait(&self, word: &LockWord) -> Option<&Inflated> {
        assert!(
            self.waiter().monitor().is_none(),
            "a thread waits inside the blocked region of another wait"
        );
        self.catch_up(word);
        if self.confirm_entries(word) {
            self.inflate_own(word);
        }
        self.held_monitor(word)
    }

    /// Gives up all our holds, waits, and takes them back. If it is cut short, it ends without them.
    pub(crate) async fn wait_on(
        &self,
        monitor: &Inflated,
        host: &mut impl Blocking,
        deadline: Deadline,
        kind: Kind,
    ) -> Wake {
        let (me, depth) = (self.waiter(), monitor.depth());
        let (_state, queued) = (InState::waiting(self, deadline), Queued(self, monitor));
        monitor.start_waiting(me, kind);
        let wake = loop {
            let wake = if me.place() != Place::WaitSet {
                break Wake::Notified;
            } else if self.check_interrupt(host, false) {
                Wake::Interrupted
            } else if me.parker.has_passed(deadline) {
                Wake::TimedOut
            } else {
                self.await_wake(host, deadline, kind).await;
                continue;
            };
            if monitor.stop_waiting(me) {
                break wake;
            }
        };
        queued.await_entry(host, Deadline::NEVER, kind, depth).await;
        wake
    }

    /// Clears an interrupt only once the lock is back, so that a dropped future leaves it pending.
    pub(crate) fn finish_wait(&self, host: &mut impl Blocking, wake: Wake) -> Wake {
        if wake == Wake::Interrupted {
            self.check_interrupt(host, true);
        }
        wake
    }

    /// Moves waiters to the entry queue. Our exit wakes them.
    #[inline]
    pub(crate) fn notify(&self, word: &LockWord, whom: Notify) -> Result<(), NotOwner> {
        // Only an inflated lock has waiters.
        if !word.peek().is_inflated() && self.holds_on_stack(word) {
            return Ok(());
        }
        self.notify_inflated(word, whom)
    }

    #[inline(never)]
    fn notify_inflated(&self, word: &LockWord, whom: Notify) -> Result<(), NotOwner> {
        match self.held_monitor(word) {
            Some(monitor) => monitor.notify(whom),
            // A rival is inflating it at this moment.
            None if self.holds_on_stack(word) => {}
            // A guard that another thread shares may have caught up, and moved the hold, meanwhile.
            None => self.held_monitor(word).ok_or(NotOwner)?.notify(whom),
        }
        Ok(())
    }
}
