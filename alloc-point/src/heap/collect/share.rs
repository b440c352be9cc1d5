//! Tracing on several threads: the one that leads the pause, and those that wait for it (heap.share).

use core::mem;

use barriers::sync::Ordering::Relaxed;
use barriers::sync::{cores, thread};

use super::AbortOnUnwind;
use super::grey::WorkList;
use super::mark::{Marker, Marking, Tally};
use super::mover::{Mover, Supply};
use super::weak::Ephemerons;
use crate::Format;

// ORDERING: the request is Relaxed, with no partner. It is a hint to take the list's lock, which
// guards all that the threads decide.
const NOTHING: u8 = 0;
/// A thread has run out of work.
const GIVE: u8 = 1;
const STOP: u8 = 2;

/// Less work than this is done before other threads could wake up.
pub(super) const ALONE: usize = if cfg!(loom) { 1 } else { 4096 };
/// The work between two looks at the request.
const STRETCH: usize = if cfg!(loom) { 1 } else { 1024 };

/// The threads that are tracing, under the list's lock.
#[derive(Default)]
pub(super) struct Team {
    /// Tells it from the teams before it, one of whose helpers may not have noticed the end yet.
    serial: u64,
    /// The work that each may do. Zero means that nobody may start.
    budget: usize,
    /// Where copies go, if objects move.
    pub(super) supply: Option<Supply>,
    /// The threads that have joined, besides the leader.
    helpers: usize,
    /// The threads that hold work of their own.
    working: usize,
    /// What they have done between them.
    tally: Tally,
}

/// Lends this thread to the trace in progress, if there is one. Any thread may call it at any time.
pub(in crate::heap) fn help<F: Format>(format: &F, list: &WorkList) {
    let mut shared = list.shared.lock();
    let team = &mut shared.team;
    if team.budget > 0 && (team.helpers + 1 < cores() || cfg!(loom)) {
        team.helpers += 1;
        let (serial, moves) = (team.serial, team.supply.is_some());
        drop(shared);
        // The leader would wait for ever for a thread that unwound.
        let guard = AbortOnUnwind;
        work(format, list, serial, moves);
        mem::forget(guard);
    }
}

/// Traces from the list, with any threads that `recruit` brings, until it is empty or one of them has
/// done `budget` work. Returns what they all did, and whether it was the budget.
///
/// No ephemeron is waiting. `supply` is good for `F` until this returns.
pub(super) fn trace_together<F: Format>(
    format: &F,
    list: &WorkList,
    budget: usize,
    supply: Option<Supply>,
    recruit: &dyn Fn(),
) -> (Tally, bool) {
    let mut shared = list.shared.lock();
    let serial = shared.team.serial + 1;
    shared.team = Team {
        serial,
        budget,
        supply,
        ..Team::default()
    };
    drop(shared);
    recruit();
    let is_spent = work(format, list, serial, supply.is_some());
    while list.shared.lock().team.working > 0 {
        thread::yield_now();
    }
    let team = &mut list.shared.lock().team;
    team.supply = None;
    (team.tally, is_spent)
}

fn work<F: Format>(format: &F, list: &WorkList, serial: u64, moves: bool) -> bool {
    let mut none = Ephemerons::default();
    let mut marker = Marker::new(format, list, &mut none);
    if moves {
        take_turns(&mut Mover::new(marker), serial, Mover::close)
    } else {
        take_turns(&mut marker, serial, |_| {})
    }
}

/// Traces until the list is empty and nobody is working, or somebody has spent the budget. Says
/// whether it was the budget. `rest` runs whenever the tracer has handed back its work.
fn take_turns<'a, F: Format + 'a, T: Marking<'a, F>>(
    tracer: &mut T,
    serial: u64,
    rest: impl Fn(&mut T),
) -> bool {
    let (list, mut spent) = (tracer.marker().grey.list, 0);
    loop {
        let mut shared = list.shared.lock();
        let (has_work, team) = (shared.has_work(), &mut shared.team);
        if team.serial != serial {
            return false;
        }
        if team.budget == 0 || !has_work && team.working == 0 {
            team.budget = 0;
            list.request.store(STOP, Relaxed);
            return has_work || team.working > 0;
        }
        list.request
            .store(if has_work { NOTHING } else { GIVE }, Relaxed);
        team.working += usize::from(has_work);
        let until = team.budget - spent;
        drop(shared);
        if !has_work {
            while list.request.load(Relaxed) == GIVE {
                thread::yield_now();
            }
            continue;
        }
        trace_and_give(tracer, until);
        tracer.marker().hand_back();
        rest(tracer);
        let done = mem::take(&mut tracer.marker().tally);
        spent += done.work;
        let team = &mut list.shared.lock().team;
        team.working -= 1;
        team.tally.add(done);
        if done.work >= until {
            team.budget = 0;
        }
        list.request
            .store(if team.budget == 0 { STOP } else { NOTHING }, Relaxed);
    }
}

fn trace_and_give<'a, F: Format + 'a>(tracer: &mut impl Marking<'a, F>, until: usize) {
    let list = tracer.marker().grey.list;
    loop {
        let stretch = until.min(tracer.marker().tally.work + STRETCH);
        if !tracer.mark::<true>(stretch) || tracer.marker().tally.work >= until {
            return;
        }
        match list.request.load(Relaxed) {
            GIVE => {
                tracer.marker().give_half();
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
