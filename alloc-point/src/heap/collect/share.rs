//! Marking on several threads: the one that leads the pause, and those that wait for it (heap.share).

use core::mem;

use barriers::sync::Ordering::Relaxed;
use barriers::sync::{cores, thread};

use super::grey::WorkList;
use super::mark::{Marker, Marking};
use super::weak::Ephemerons;
use crate::Format;

// ORDERING: the request is Relaxed, with no partner. It is a hint to take the list's lock, which
// guards all that the threads decide.
const NOTHING: u8 = 0;
/// A thread has run out of work.
const GIVE: u8 = 1;
const STOP: u8 = 2;

/// The work between two looks at the request.
const STRETCH: usize = if cfg!(loom) { 1 } else { 1024 };

/// The threads that are marking, under the list's lock.
#[derive(Default)]
pub(super) struct Team {
    /// The work that each may do. Zero means that nobody may start.
    budget: usize,
    /// The threads that have joined, besides the leader.
    helpers: usize,
    /// The threads that hold work of their own.
    working: usize,
    /// What they have marked.
    bytes: usize,
}

/// Lends this thread to the slice in progress, if there is one. Any thread may call it at any time.
pub(in crate::heap) fn help<F: Format>(format: &F, list: &WorkList) {
    let mut shared = list.shared.lock();
    if shared.team.budget > 0 && (shared.team.helpers + 1 < cores() || cfg!(loom)) {
        shared.team.helpers += 1;
        drop(shared);
        Marker::new(format, list, &mut Ephemerons::default()).work_in_team();
    }
}

impl<F: Format> Marker<'_, F> {
    /// Like [`Marking::mark`], with any threads that `recruit` brings. Their bytes join the tally,
    /// but not their work, which took no more time. No ephemeron may be waiting.
    pub(super) fn mark_together(&mut self, until: usize, recruit: &dyn Fn()) {
        let list = self.grey.list;
        self.hand_back();
        let (budget, bytes) = (
            until.saturating_sub(self.tally.work),
            mem::take(&mut self.tally.bytes),
        );
        list.shared.lock().team = Team {
            budget,
            bytes,
            ..Team::default()
        };
        recruit();
        // Whoever spends the budget ends the slice, and this thread may have had little of it.
        if self.work_in_team() {
            self.tally.work = self.tally.work.max(until);
        }
        while list.shared.lock().team.working > 0 {
            thread::yield_now();
        }
        self.tally.bytes += list.shared.lock().team.bytes;
    }

    /// Marks until the list is empty and nobody is working, or somebody has spent the budget. Says
    /// whether it was the budget.
    fn work_in_team(&mut self) -> bool {
        let (list, start) = (self.grey.list, self.tally.work);
        loop {
            let mut shared = list.shared.lock();
            let (until, has_work) = (start + shared.team.budget, shared.has_work());
            if shared.team.budget == 0 || !has_work && shared.team.working == 0 {
                shared.team.budget = 0;
                list.request.store(STOP, Relaxed);
                return has_work || shared.team.working > 0;
            }
            list.request
                .store(if has_work { NOTHING } else { GIVE }, Relaxed);
            shared.team.working += usize::from(has_work);
            drop(shared);
            if !has_work {
                while list.request.load(Relaxed) == GIVE {
                    thread::yield_now();
                }
                continue;
            }
            self.mark_and_give(until);
            self.hand_back();
            let team = &mut list.shared.lock().team;
            team.working -= 1;
            team.bytes += mem::take(&mut self.tally.bytes);
            if self.tally.work >= until {
                team.budget = 0;
            }
            list.request
                .store(if team.budget == 0 { STOP } else { NOTHING }, Relaxed);
        }
    }

    fn mark_and_give(&mut self, until: usize) {
        let list = self.grey.list;
        while self.tally.work < until && self.mark::<true>(until.min(self.tally.work + STRETCH)) {
            match list.request.load(Relaxed) {
                GIVE => {
                    self.spill(self.grey.len() / 2);
                    if list.shared.lock().has_work() {
                        _ = list
                            .request
                            .compare_exchange(GIVE, NOTHING, Relaxed, Relaxed);
                    }
                }
                STOP => return,
                _ => {}
            }
        }
    }
}
