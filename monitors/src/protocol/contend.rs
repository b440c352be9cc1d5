//! Taking a lock that another owner holds: spinning, queueing and sleeping.

use std::time::Duration;

use super::sleep::InState;
use crate::host::{Blocking, Host, ThreadOf};
use crate::inflated::{Inflated, Turn};
use crate::instance::Locker;
use crate::owner::{Kind, ThreadState};
use crate::policy::{Backoff, Class, Snooze, Try};
use crate::time::{Deadline, since, uptime};
use crate::word::{LockWord, State};

/// An entrant behind a thread checks the lock after this long, and then ever less often.
const FIRST_RECHECK: Duration = Duration::from_millis(8);
const LAST_RECHECK: Duration = Duration::from_millis(256);

/// An owner in a monitor's queues. Dropping it, with a future or by a panic, takes it out.
pub(super) struct Queued<'a>(pub(super) &'a Locker, pub(super) &'a Inflated);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.withdraw();
    }
}

enum Contention<'a> {
    Over {
        entered: bool,
    },
    Queued(Queued<'a>),
    /// The holder is between writing the word and writing its lock stack, or no heavy fence can be
    /// spared.
    NotYet,
}

impl Locker {
    /// Spins, then sleeps, until the lock is ours or the deadline has passed.
    pub(crate) async fn enter_contended(
        &self,
        host: &mut impl Host,
        deadline: Deadline,
        kind: Kind,
    ) -> bool {
        let _state = InState::new(self, ThreadState::Blocked);
        if !self.waiter().parker.has_passed(deadline)
            && self.spin(kind, || self.try_once(host.word(), host.class()))
        {
            return true;
        }
        let mut snooze = Snooze::default();
        loop {
            match self.contend(host.word(), host.class(), deadline, kind, &snooze) {
                Contention::Over { entered } => return entered,
                Contention::Queued(queued) => {
                    if queued
                        .await_entry(&mut ThreadOf(host), deadline, kind, 1)
                        .await
                    {
                        return true;
                    }
                }
                Contention::NotYet => {
                    if let sleep @ Some(_) = snooze.spin_or_sleep() {
                        let until = deadline.within(sleep);
                        self.pause(&mut ThreadOf(host), until, kind).await;
                    }
                }
            }
        }
    }

    /// A task hardly spins, since the holder may be waiting for the same thread.
    #[inline]
    fn spin(&self, kind: Kind, attempt: impl FnMut() -> Try) -> bool {
        match kind {
            Kind::Thread => self.lock_backoff.spin(attempt),
            Kind::Task => Backoff::spin_for(Duration::ZERO, attempt),
        }
    }

    /// Only reads a lock that is held, so that the holder keeps its cache line.
    #[inline]
    fn try_once(&self, word: &LockWord, class: &Class) -> Try {
        let seen = word.peek();
        let entered = match seen.state() {
            State::Thin(_) => return Try::Busy,
            State::Inflated(id) if self.instance().monitor(id).is_taken() => return Try::Busy,
            State::Unlocked if self.stack.is_blank() => self.enter_unlocked(word, seen),
            _ => self.enter_any(word, class),
        };
        if entered { Try::Won } else { Try::Lost }
    }

    /// The part of a contended enter that touches the word, and so is outside a blocked region.
    fn contend(
        &self,
        word: &LockWord,
        class: &Class,
        deadline: Deadline,
        kind: Kind,
        snooze: &Snooze,
    ) -> Contention<'_> {
        let (me, limit) = (self.waiter(), &self.instance().rate_limit);
        loop {
            let entered = self.enter_any(word, class);
            if entered || me.parker.has_passed(deadline) {
                return Contention::Over { entered };
            }
            let seen = word.load();
            let joined = match seen.state() {
                // A blocked region's own code is locking, and an owner has one place in a queue.
                _ if me.monitor().is_some() => None,
                State::Inflated(id) => self.instance().monitor(id).join(me, kind, word),
                // Only a queue is fair and shows in a snapshot, so nobody is kept out of it for long.
                State::Thin(_) if limit.is_spent(uptime()) && !snooze.is_long() => None,
                State::Thin(_) => {
                    let start = uptime();
                    let joined = self.inflate_thin(word, seen, |it| it.join(me, kind, word));
                    limit.charge(start, since(start));
                    joined.flatten()
                }
                _ => None,
            };
            match joined {
                Some(monitor) => {
                    self.count_monitors(1);
                    return Contention::Queued(Queued(self, monitor));
                }
                None if word.load() == seen => return Contention::NotYet,
                None => {}
            }
        }
    }

    /// Leaves whatever queue this owner is in. It touches no word.
    #[inline]
    pub(crate) fn withdraw(&self) {
        if let Some(id) = self.waiter().monitor() {
            self.lose_monitor();
            self.instance().monitor(id).withdraw(self.waiter());
        }
    }
}

impl Queued<'_> {
    /// Waits in the entry queue, and leaves it with `depth` holds or at the deadline.
    ///
    /// The lock is taken only outside the blocked region, so a stopped thread never has it
    /// (`entry.stopped`).
    pub(super) async fn await_entry(
        self,
        host: &mut impl Blocking,
        deadline: Deadline,
        kind: Kind,
        depth: u64,
    ) -> bool {
        let Self(me, monitor) = self;
        let (waiter, parker) = (me.waiter(), &me.waiter().parker);
        let mut recheck = FIRST_RECHECK / 2;
        loop {
            let rechecks = match monitor.take_turn(waiter) {
                Turn::Entered => break,
                _ if parker.has_passed(deadline) => return false,
                Turn::Sleep => false,
                Turn::SleepAndRecheck => true,
            };
            let mut until = || {
                recheck = LAST_RECHECK.min(recheck * 2);
                deadline.within(rechecks.then_some(recheck))
            };
            match kind {
                Kind::Thread => host.blocked(|| {
                    while !parker.park(until())
                        && !parker.has_passed(deadline)
                        && monitor.holder().is_some()
                    {}
                }),
                Kind::Task => me.pend(until()).await,
            }
            if !monitor.is_reserved() && me.spin(kind, || monitor.try_overtake(waiter)) {
                break;
            }
        }
        monitor.set_depth(depth);
        monitor.chain(waiter);
        true
    }
}
