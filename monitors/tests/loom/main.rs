//! The production code under loom. Its cell reports any two critical sections that overlap or
//! are unordered, and loom itself reports a lost wake-up as a deadlock.

#![cfg(loom)]

mod epochs;
mod forgetting;
mod handshakes;
mod inflation;
mod parking;
mod tasks;
mod waiting;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use barriers::sync::thread::{self, JoinHandle};
use barriers::sync::{model, shallow_model};
use loom::cell::Cell;
use runtime_core_monitors::{Class, LockWord, Monitors, Owner, Policy, Stationary, Wake};

const ONE_BY_ONE: Policy = Policy {
    rebias_after: u32::MAX,
    revoke_after: u32::MAX,
    ..Policy::ADAPTIVE
};
const IN_BULK: Policy = Policy {
    rebias_after: 1,
    ..ONE_BY_ONE
};
const THIN: Policy = Policy::NEVER_BIAS;
/// Passes only when a model calls `Handle::time_out`.
const TIMEOUT: Duration = Duration::from_secs(1 << 20);

struct Object {
    word: LockWord,
    count: Cell<u32>,
}

struct World {
    monitors: Monitors,
    class: Class,
    objects: [Object; 3],
}

/// An owner and the objects. The owner never ends, which would expire its biases.
struct Actor {
    owner: ManuallyDrop<Owner>,
    world: Arc<World>,
}

impl Actor {
    fn first(policy: Policy) -> Self {
        let objects = [(); 3].map(|()| Object {
            word: LockWord::new(),
            count: Cell::new(0),
        });
        Self::of(Arc::new(World {
            monitors: Monitors::new(),
            class: Class::with_policy(policy),
            objects,
        }))
    }

    fn of(world: Arc<World>) -> Self {
        Self {
            owner: ManuallyDrop::new(world.monitors.attach("").unwrap()),
            world,
        }
    }

    fn another(&self) -> Self {
        Self::of(self.world.clone())
    }

    fn spawn<R: 'static>(mut self, body: impl FnOnce(&mut Self) -> R + 'static) -> JoinHandle<R> {
        thread::spawn(move || body(&mut self))
    }

    fn enter(&mut self, at: usize) {
        self.owner.enter(&mut Stationary(
            &self.world.objects[at].word,
            &self.world.class,
        ));
    }

    fn try_enter(&mut self, at: usize) -> bool {
        self.owner
            .try_enter(&self.world.objects[at].word, || &self.world.class)
    }

    fn exit(&mut self, at: usize) {
        self.owner.exit(&self.world.objects[at].word).unwrap();
    }

    fn touch(&self, at: usize) -> u32 {
        let count = &self.world.objects[at].count;
        count.replace(count.get() + 1)
    }

    fn visit(&mut self, at: usize) {
        self.enter(at);
        self.touch(at);
        self.exit(at);
    }

    fn try_visit(&mut self, at: usize) {
        if self.try_enter(at) {
            self.touch(at);
            self.exit(at);
        }
    }

    fn hash(&mut self, at: usize) -> u32 {
        self.owner
            .identity_hash(&self.world.objects[at].word, || &self.world.class)
    }

    fn wait(&mut self, timeout: Option<Duration>) -> Wake {
        let host = &mut Stationary(&self.world.objects[0].word, &self.world.class);
        self.owner.wait(host, timeout).unwrap()
    }

    fn notify(&mut self) {
        self.owner.notify(&self.world.objects[0].word).unwrap();
    }

    /// Inflates a lock that this owner holds once: the lock stack of a model has three entries.
    fn inflate(&mut self, at: usize) {
        (0..3).for_each(|_| self.enter(at));
        (0..3).for_each(|_| self.exit(at));
    }

    fn enter_inflated(&mut self) {
        self.enter(0);
        self.inflate(0);
        assert_eq!(self.world.monitors.stats().monitors, 1);
    }

    /// Advances this owner's epoch, if the policy is `IN_BULK`.
    fn lose_biases_to(&mut self, rival: &mut Self) {
        let bait = LockWord::new();
        for Self { owner, world } in [self, rival] {
            assert!(owner.try_enter(&bait, || &world.class));
            owner.exit(&bait).unwrap();
        }
    }

    /// Ends the owner, which advances its epoch with no heavy fence, and starts another.
    fn reattach(&mut self) {
        // SAFETY: it is replaced before its next use.
        unsafe { ManuallyDrop::drop(&mut self.owner) };
        *self = self.another();
    }

    /// Checks that nothing was left locked or inflated.
    fn finish<R>(mut self, others: impl IntoIterator<Item = JoinHandle<R>>) -> Vec<R> {
        let results = others
            .into_iter()
            .map(|other| other.join().unwrap())
            .collect();
        assert_eq!(self.world.monitors.stats().monitors, 0);
        assert!(self.try_enter(0));
        self.touch(0);
        results
    }
}
