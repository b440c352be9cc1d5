//! Carrying an instance across `fork`, which copies mutexes but not the threads that hold them.

use std::task::Waker;

use barriers::sync::MutexGuard;

use crate::inflated::Queues;
use crate::instance::{Instance, Locker};
use crate::owner::{SharedState, Tenancy, ThreadState};
use crate::slab::Roster;
use crate::timer::Schedule;

/// Every mutex of an instance, in the order in which they may be taken (`fork.frozen`).
pub(crate) struct Frozen<'a> {
    instance: &'a Instance,
    owners: Vec<MutexGuard<'a, SharedState>>,
    queues: Vec<MutexGuard<'a, Queues>>,
    _wakers: Vec<MutexGuard<'a, Option<Waker>>>,
    _rosters: [MutexGuard<'a, Roster>; 2],
    schedule: MutexGuard<'a, Schedule>,
}

impl Instance {
    pub(crate) fn freeze(&self) -> Frozen<'_> {
        let (lockers, monitors) = (&self.lockers, &self.monitors);
        loop {
            let frozen = Frozen {
                instance: self,
                owners: lockers.all().map(|it| it.shared()).collect(),
                queues: monitors.all().map(|it| it.queues()).collect(),
                _wakers: lockers.all().map(|it| it.waiter().parker.waker()).collect(),
                _rosters: [lockers.roster(), monitors.roster()],
                schedule: self.timer.schedule(),
            };
            // Nothing is created from here on, but something may have been meanwhile.
            if (frozen.owners.len(), frozen.queues.len())
                == (lockers.all().len(), monitors.all().len())
            {
                return frozen;
            }
        }
    }
}

impl<'a> Frozen<'a> {
    /// In the child: takes the owners that are gone out of the queues. Their locks stay held.
    ///
    /// Their records are not reused, since the child may yet drop their `Owner`s. A queued task
    /// stays, since the child may yet poll it.
    pub(crate) fn thaw_in_child(mut self, mut keep: impl FnMut(&'a Locker) -> bool) {
        let instance = self.instance;
        self.schedule.lose_thread();
        drop(self);
        let mut gone = instance.lockers.in_use();
        gone.retain(|&locker| {
            let waiter = locker.waiter();
            let is_queued_task = waiter.monitor().is_some() && waiter.is_task();
            let is_live = locker.shared().tenancy == Tenancy::Live;
            is_live && !is_queued_task && !keep(locker)
        });
        gone.iter().for_each(|locker| locker.withdraw());
        for locker in gone {
            locker.shared().tenancy = Tenancy::Unlisted;
            locker.waiter().set_state(ThreadState::Terminated);
        }
    }
}
