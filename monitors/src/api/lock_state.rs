//! A look at one lock that does not take it.

use std::sync::Arc;

use super::handle::Handle;
use crate::instance::Instance;
use crate::policy::Snooze;
use crate::word::{LockWord, OwnerId, State};

/// Who was using one lock, as JVMTI's `GetObjectMonitorUsage` reports it.
///
/// It is exact if the owners concerned were stopped or asleep. An entrant appears once it has
/// stopped spinning.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct LockState {
    /// Who held it.
    pub holder: Option<Handle>,
    /// How many times.
    pub depth: u64,
    /// Who was queued to enter it or to take it back after a wait, oldest first.
    pub entrants: Vec<Handle>,
    /// Who was waiting to be notified, oldest first.
    pub waiters: Vec<Handle>,
}

impl LockState {
    pub(super) fn read(instance: &Arc<Instance>, word: &LockWord) -> Self {
        let handle = |id| Handle::new(instance, instance.locker(id));
        let holder = instance.holder(word);
        let (mut entrants, mut waiters) = (Vec::new(), Vec::new());
        if let State::Inflated(id) = word.load().state()
            && let Some(queues) = instance.monitor(id).queues_of(word)
        {
            entrants.extend(queues.entrants());
            waiters.extend(queues.waiters());
        }
        Self {
            holder: holder.map(|(id, _)| handle(id)),
            depth: holder.map_or(0, |(_, depth)| depth),
            entrants: entrants.into_iter().map(handle).collect(),
            waiters: waiters.into_iter().map(handle).collect(),
        }
    }
}

impl Instance {
    /// The holder of a lock and its depth, found by reading alone.
    pub(crate) fn holder(&self, word: &LockWord) -> Option<(OwnerId, u64)> {
        let mut snooze = Snooze::default();
        loop {
            let seen = word.load();
            let holder = match seen.state() {
                State::Claimed => {
                    snooze.snooze();
                    continue;
                }
                State::Inflated(id) => {
                    // The mutex waits out an inflation that is under way.
                    let monitor = self.monitor(id);
                    let holder = monitor.queues_of(word).and_then(|_| monitor.holder());
                    holder.map(|holder| {
                        let locker = self.locker(holder);
                        let mut shared = locker.shared();
                        let stacked = shared
                            .unsettled(id)
                            .map(|it| locker.stack.depth(it.address));
                        (holder, stacked.unwrap_or_else(|| monitor.depth()))
                    })
                }
                State::Thin(Some(holder)) => {
                    Some((holder, self.locker(holder).stack.depth(word.into())))
                }
                _ => {
                    let holder = self.holder_on_stack(word.into(), seen);
                    holder.map(|it| (it.id, it.stack.depth(word.into())))
                }
            };
            // A holder may be between taking the lock and counting it.
            if holder.is_some() || word.load() == seen {
                return holder.map(|(id, depth)| (id, depth.max(1)));
            }
        }
    }
}
