//! Every operation at once, on many threads, under a collector that keeps moving the objects.
//!
//! `STRESS_SEED` and `STRESS_STEPS` make a longer or different run.

use std::cell::UnsafeCell;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use barriers::safepoint::{Participant, World};
use runtime_core_monitors::{Handle, Host};

use super::*;

const THREADS: usize = 8;
const OBJECTS: usize = 24;

#[derive(Default)]
#[repr(C)]
struct Object {
    word: LockWord,
    guarded: UnsafeCell<Guarded>,
    /// The first hash that anybody saw, plus one.
    hash: AtomicU32,
}

#[derive(Default)]
struct Guarded {
    inside: bool,
    count: u64,
}

struct Heap {
    monitors: Monitors,
    world: World,
    classes: [Class; 4],
    space: AtomicPtr<[Object; OBJECTS]>,
    handles: Mutex<Vec<Handle>>,
}

impl Heap {
    /// Moves every object, replaces idle ones now and then, and returns the counts of those.
    fn collect(&self, random: &mut fastrand::Rng) -> u64 {
        let _stop = self.world.stop();
        // SAFETY: everyone who uses the space is stopped, and will load it again.
        let mut from = unsafe { Box::from_raw(self.space.load(Relaxed)) };
        let mut to = Box::new(from.each_mut().map(std::mem::take));
        let mut in_use = [false; OBJECTS];
        let base = NonNull::from(&mut *to).cast::<Object>();
        self.monitors.relocate(|word| {
            let at = (word.addr().get() - from.as_ptr().addr()) / size_of::<Object>();
            in_use[at] = true;
            // SAFETY: `at` is an index into the space.
            Some(unsafe { base.add(at) }.cast())
        });
        // A new object in an old one's place can be biased again.
        let idle = (0..OBJECTS).filter(|&at| !in_use[at] && random.bool());
        let counts = idle
            .map(|at| std::mem::take(&mut to[at]).guarded.into_inner().count)
            .sum();
        self.space.store(Box::into_raw(to), Relaxed);
        counts
    }
}

/// A thread's root: the index of an object.
struct Root<'a> {
    heap: &'a Heap,
    participant: Participant,
    at: usize,
}

impl Root<'_> {
    fn object(&self) -> &Object {
        // SAFETY: the space moves only while this thread polls or is blocked, which needs `&mut`.
        unsafe { &(*self.heap.space.load(Relaxed))[self.at] }
    }

    /// Marks the object as entered or left, and fails if somebody else did.
    fn cross(&self, inside: bool) {
        // SAFETY: the caller holds the lock, which is what this test is about.
        let guarded = unsafe { &mut *self.object().guarded.get() };
        assert_ne!(
            std::mem::replace(&mut guarded.inside, inside),
            inside,
            "two holders"
        );
        guarded.count += 1;
    }

    fn check_hash(&self, owner: &mut Owner) {
        let hash = owner.identity_hash(self.word(), || self.class()) + 1;
        let first = self.object().hash.swap(hash, Relaxed);
        assert!(first == 0 || first == hash, "the hash changed");
    }
}

impl Host for Root<'_> {
    fn word(&self) -> &LockWord {
        &self.object().word
    }

    fn class(&self) -> &Class {
        &self.heap.classes[self.at % self.heap.classes.len()]
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.participant.blocked(wait)
    }
}

struct Mutator<'a> {
    root: Root<'a>,
    owner: Owner,
    random: fastrand::Rng,
    /// An object's index for each hold.
    held: Vec<usize>,
    crossings: u64,
}

impl Mutator<'_> {
    fn step(&mut self) {
        self.root.participant.poll();
        // Staying on one object is what makes its bias worth revoking.
        if self.random.u8(..) < 40 {
            self.root.at = self.random.usize(..OBJECTS);
        }
        let (holds, root) = (self.held.contains(&self.root.at), &self.root);
        assert_eq!(self.owner.holds(root.word()), holds);
        match self.random.u32(..1000) {
            0..5 => root.check_hash(&mut self.owner),
            5..25 => assert_eq!(self.owner.notify(root.word()).is_ok(), holds),
            25..35 => assert_eq!(self.owner.notify_all(root.word()).is_ok(), holds),
            35..38 => self
                .random
                .choice(&*root.heap.handles.lock().unwrap())
                .unwrap()
                .interrupt(),
            38..48 if holds && self.is_in_order() => self.wait(),
            48 if holds => (0..DEEP).for_each(|_| self.enter()),
            49..450 => self.enter(),
            _ if self.held.len() > 8 => self.exit_all(),
            _ => self.exit(),
        }
    }

    /// Blocking is safe from deadlock only on an object that is above all those held.
    fn is_in_order(&self) -> bool {
        self.held.iter().all(|&at| at <= self.root.at)
    }

    fn enter(&mut self) {
        let entered = match self.random.u8(..) {
            0..8 => {
                let deadline = Instant::now() + Duration::from_micros(self.random.u64(..100));
                self.owner.enter_until(&mut self.root, deadline)
            }
            8..128 if self.is_in_order() => {
                self.owner.enter(&mut self.root);
                true
            }
            _ => self.owner.try_enter(self.root.word(), || self.root.class()),
        };
        if entered && !self.held.contains(&self.root.at) {
            self.cross(true);
        }
        self.held.extend(entered.then_some(self.root.at));
    }

    fn exit(&mut self) {
        if self.held.is_empty() {
            return assert!(self.owner.exit(self.root.word()).is_err());
        }
        self.root.at = self.held.swap_remove(self.random.usize(..self.held.len()));
        if !self.held.contains(&self.root.at) {
            self.cross(false);
        }
        self.owner.exit(self.root.word()).unwrap();
    }

    fn exit_all(&mut self) {
        (0..self.held.len()).for_each(|_| self.exit());
    }

    fn wait(&mut self) {
        let timeout = Duration::from_micros(self.random.u64(..100));
        self.cross(false);
        self.owner.wait(&mut self.root, Some(timeout)).unwrap();
        self.cross(true);
    }

    fn cross(&mut self, inside: bool) {
        self.root.cross(inside);
        self.crossings += 1;
    }
}

#[test]
fn everything_at_once_under_a_moving_collector() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let (seed, steps) = (
        setting("STRESS_SEED", 1),
        setting("STRESS_STEPS", scaled(100_000, 120) as u64),
    );
    let heap = &Heap {
        monitors: Monitors::new(),
        world: World::new(),
        classes: [ONE_BY_ONE, IN_BULK, Policy::NEVER_BIAS, Policy::ADAPTIVE]
            .map(Class::with_policy),
        space: AtomicPtr::new(Box::into_raw(Box::default())),
        handles: Mutex::default(),
    };
    let mutate = |index: usize| {
        let mut seeds = fastrand::Rng::with_seed(seed * THREADS as u64 + index as u64);
        // Owners come and go, and so take over each other's records.
        let lives = (0..20).map(|_| {
            let root = Root {
                heap,
                participant: heap.world.attach("mutator"),
                at: index,
            };
            let owner = heap.monitors.attach("mutator").unwrap();
            heap.handles.lock().unwrap().push(owner.handle().clone());
            let mut it = Mutator {
                root,
                owner,
                random: seeds.fork(),
                held: vec![],
                crossings: 0,
            };
            (0..steps / 20).for_each(|_| it.step());
            it.exit_all();
            it.crossings
        });
        lives.sum::<u64>()
    };

    let (mut counted, mut random) = (0, fastrand::Rng::with_seed(seed));
    let crossings: u64 = thread::scope(|scope| {
        let mutators = [(); THREADS].iter().enumerate();
        let mutators: Vec<_> = mutators
            .map(|(at, ())| scope.spawn(move || mutate(at)))
            .collect();
        until(|| {
            counted += heap.collect(&mut random);
            assert!(heap.monitors.snapshot().owners.len() <= THREADS);
            mutators.iter().all(|mutator| mutator.is_finished())
        });
        mutators
            .into_iter()
            .map(|mutator| mutator.join().unwrap())
            .sum()
    });

    // SAFETY: the mutators have ended.
    let space = unsafe { Box::from_raw(heap.space.swap(ptr::null_mut(), Relaxed)) };
    counted += space
        .into_iter()
        .map(|object| object.guarded.into_inner().count)
        .sum::<u64>();
    let stats = heap.monitors.stats();
    println!("{stats:?}");
    assert_eq!(
        (counted, stats.monitors, stats.deflations),
        (crossings, 0, stats.inflations)
    );
    assert!(stats.inflations > 0 && (stats.bulk_rebiases > 0) == biasing());
}
