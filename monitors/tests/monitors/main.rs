//! The crate as its users see it. One binary, to link once.

#![cfg(not(loom))]

mod bias;
mod contention;
mod diagnosis;
#[cfg(feature = "tracing")]
mod events;
mod forgetting;
mod inline;
mod operations;
mod relocation;
mod safe;
#[cfg(not(miri))]
mod scale;
mod stress;
mod tasks;
mod threads;
mod waiting;

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use barriers::fence::{self, Mode};
use runtime_core_monitors::{
    Activity, Class, LockWord, Monitors, Owner, Policy, Snapshot, Stationary,
};

/// These two never decay, so that no test depends on the clock.
const ONE_BY_ONE: Policy = Policy {
    rebias_after: u32::MAX,
    revoke_after: u32::MAX,
    decay: Duration::MAX,
};
const IN_BULK: Policy = Policy {
    rebias_after: 1,
    ..ONE_BY_ONE
};
const POLICIES: [Policy; 3] = [ONE_BY_ONE, IN_BULK, Policy::NEVER_BIAS];

/// More holds than a lock stack has room for.
const DEEP: usize = 70;

/// One runtime with one class.
struct Vm {
    monitors: Monitors,
    class: Class,
}

impl Vm {
    fn new(policy: Policy) -> Self {
        Self {
            monitors: Monitors::new(),
            class: Class::with_policy(policy),
        }
    }

    fn owner(&self, name: &str) -> Owner {
        self.monitors.attach(name).unwrap()
    }

    fn host<'a>(&'a self, word: &'a LockWord) -> Stationary<'a> {
        Stationary(word, &self.class)
    }

    fn enter(&self, owner: &mut Owner, word: &LockWord) {
        owner.enter(&mut self.host(word));
    }

    /// Enters and exits, if the lock is free.
    fn visit(&self, owner: &mut Owner, word: &LockWord) -> bool {
        owner.try_enter(word, || &self.class) && owner.exit(word).is_ok()
    }

    fn hash(&self, owner: &mut Owner, word: &LockWord) -> u32 {
        owner.identity_hash(word, || &self.class)
    }

    fn until_blocked(&self, name: &str) {
        until(|| {
            matches!(
                activity(&self.monitors.snapshot(), name),
                Activity::Blocked { .. }
            )
        });
    }

    fn until_waiting(&self, name: &str) {
        until(|| {
            matches!(
                activity(&self.monitors.snapshot(), name),
                Activity::Waiting { .. }
            )
        });
    }
}

fn activity(snapshot: &Snapshot, name: &str) -> Activity {
    let owner = snapshot.owners.iter().find(|owner| owner.name == name);
    owner.map_or(Activity::Runnable, |owner| owner.activity)
}

/// `native`, or what Miri has time for.
const fn scaled(native: usize, miri: usize) -> usize {
    if cfg!(miri) { miri } else { native }
}

fn words(count: usize) -> Vec<LockWord> {
    std::iter::repeat_with(LockWord::new).take(count).collect()
}

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Nothing is biased when the heavy fence is forced to its fallback.
fn biasing() -> bool {
    fence::init() == Mode::Asymmetric
}

/// Gives up on the whole run after five minutes: a panic would wait for the stuck threads.
fn until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > Duration::from_secs(300) {
            eprintln!("{:?} is stuck", thread::current().name());
            std::process::exit(1);
        }
        thread::sleep(Duration::from_micros(100));
    }
}
