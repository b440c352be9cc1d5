//! Safe programs that use the crate badly. The subscriber is global, so they have their own binary.

#![cfg(all(feature = "tracing", not(loom)))]
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Once};
use std::thread;
use std::time::{Duration, Instant};

use runtime_core_monitors::{
    Activity, Class, LockWord, Monitor, Monitors, OwnerState, Policy, Stationary, threads,
};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Longer than any pause of a healthy run.
const PATIENCE: Duration = Duration::from_secs(120);

thread_local! {
    /// It has no destructor, so it outlasts the other thread-locals.
    static HOOK: Cell<Option<fn()>> = const { Cell::new(None) };
}

struct Hooked;

impl Subscriber for Hooked {
    fn event(&self, _: &Event<'_>) {
        if let Some(hook) = HOOK.take() {
            hook();
            HOOK.set(Some(hook));
        }
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Runs `hook` for each event of the calling thread, until it panics.
fn on_event(hook: fn()) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing::subscriber::set_global_default(Hooked).unwrap());
    HOOK.set(Some(hook));
}

#[test]
fn a_subscriber_that_locks_while_its_thread_ends_gives_no_two_threads_one_owner() {
    static LOG: Monitor<u32> = Monitor::unbiased(0);
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            // An inflation with the lock held, and then a deflation with none.
            Monitor::new(()).lock().wait_timeout(Duration::ZERO);
        }
    }
    thread_local!(static LATE: Late = const { Late });

    let me = threads::current();
    let ending = thread::spawn(|| {
        on_event(|| *LOG.lock() += 1);
        // Destructors run newest first, so this one runs after the crate's own.
        LATE.with(|_| ());
        threads::current();
    });
    ending.join().unwrap();
    assert_eq!(*LOG.lock(), 2);

    // If the ending thread freed its record twice, one of these takes ours.
    let all_attached = Barrier::new(4);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                threads::current();
                all_attached.wait();
            });
        }
    });
    assert_eq!(threads::current().name(), me.name());
}

#[test]
fn a_subscriber_that_panics_leaves_nobody_in_an_entry_queue() {
    let (monitors, word) = (Monitors::new(), LockWord::new());
    let class = Class::with_policy(Policy::NEVER_BIAS);
    let host = || Stationary(&word, &class);
    let [mut holder, mut panicking, mut next] =
        ["holder", "panicking", "next"].map(|name| monitors.attach(name).unwrap());
    let next_is_queued = || {
        let owners = monitors.snapshot().owners;
        let is_blocked = |activity| matches!(activity, Activity::Blocked { .. });
        owners
            .iter()
            .any(|it| it.name == "next" && is_blocked(it.activity))
    };

    holder.enter(&mut host());
    thread::scope(|scope| {
        let inflater = scope.spawn(|| {
            on_event(|| resume_unwind(Box::new(())));
            // A deadline may pass before the lock is inflated.
            while !panicking.enter_until(&mut host(), Instant::now() + Duration::from_millis(20)) {}
        });
        assert!(inflater.join().is_err());
        scope.spawn(|| {
            let deadline = Instant::now() + PATIENCE;
            assert!(next.enter_until(&mut host(), deadline));
            assert!(Instant::now() < deadline, "the exit woke nobody");
            next.exit(&word).unwrap();
        });
        while !next_is_queued() {
            thread::yield_now();
        }
        holder.exit(&word).unwrap();
    });
    assert_eq!(monitors.stats().monitors, 0);
}

#[test]
fn a_subscriber_may_wait_for_the_lock_that_it_is_told_about() {
    static LOG: Monitor<u32> = Monitor::unbiased(0);
    fn log() {
        // Stays hooked, like a subscriber with no guard against re-entry.
        HOOK.set(Some(log));
        *LOG.lock() += 1;
    }

    let guard = LOG.lock();
    let contender = thread::Builder::new().name("logger".into()).spawn(|| {
        on_event(log);
        drop(LOG.lock());
    });
    let contender = contender.unwrap();
    let is_queued =
        |it: &OwnerState| it.name == "logger" && matches!(it.activity, Activity::Blocked { .. });
    while !threads::snapshot().owners.iter().any(is_queued) {
        thread::yield_now();
    }
    drop(guard);
    contender.join().unwrap();
    assert_eq!(*LOG.lock(), 1);
}

#[test]
fn hashing_does_not_make_a_free_lock_look_held() {
    const WORDS: usize = if cfg!(miri) { 60 } else { 300_000 };
    let (monitors, class) = (Monitors::new(), Class::new());
    let words: Vec<_> = std::iter::repeat_with(LockWord::new).take(WORDS).collect();
    let mut first = monitors.attach("first").unwrap();
    for word in &words {
        assert!(first.try_enter(word, || &class) && first.exit(word).is_ok());
    }
    // Its biases expire.
    drop(first);

    let at = AtomicUsize::new(0);
    let mut locker = monitors.attach("locker").unwrap();
    let refused = thread::scope(|scope| {
        scope.spawn(|| {
            let mut hasher = monitors.attach("hasher").unwrap();
            while let Some(word) = words.get(at.load(SeqCst)) {
                hasher.identity_hash(word, || &class);
            }
        });
        let refused = words.iter().filter(|word| {
            let entered = locker.try_enter(word, || &class) && locker.exit(word).is_ok();
            at.fetch_add(1, SeqCst);
            // Varies which thread reaches the next word first.
            (0..at.load(SeqCst) % 16).for_each(|_| std::hint::spin_loop());
            !entered
        });
        refused.count()
    });
    assert_eq!(refused, 0);
}
