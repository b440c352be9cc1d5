//! Wait, notify and interrupt.

use std::thread::{Scope, ScopedJoinHandle};

use runtime_core_monitors::{Handle, NotOwner, Wake};

use super::*;

/// Starts a wait, whose result is why it ended and whether an interrupt was left pending.
fn waiter<'scope>(
    scope: &'scope Scope<'scope, '_>,
    (vm, word): (&'scope Vm, &'scope LockWord),
    name: &str,
    timeout: Option<Duration>,
) -> (Handle, ScopedJoinHandle<'scope, (Wake, Owner)>) {
    let mut owner = vm.owner(name);
    // Whoever enters next does so after this wait has begun.
    vm.enter(&mut owner, word);
    let handle = owner.handle().clone();
    let thread = scope.spawn(move || {
        let wake = owner.wait(&mut vm.host(word), timeout).unwrap();
        owner.exit(word).unwrap();
        (wake, owner)
    });
    (handle, thread)
}

fn notify(vm: &Vm, word: &LockWord, how: fn(&mut Owner, &LockWord) -> Result<(), NotOwner>) {
    let mut notifier = vm.owner("notifier");
    vm.enter(&mut notifier, word);
    how(&mut notifier, word).unwrap();
    notifier.exit(word).unwrap();
}

#[test]
fn a_wait_releases_every_hold_of_one_lock_and_restores_them() {
    for vm in POLICIES.map(Vm::new) {
        for depth in [1, 2, 18, 19, 20, 21, 22, scaled(100_000, 50)] {
            let (mut owner, word, outer) = (vm.owner("waiter"), LockWord::new(), LockWord::new());
            vm.enter(&mut owner, &outer);
            (0..depth).for_each(|_| vm.enter(&mut owner, &word));
            thread::scope(|scope| {
                scope.spawn(|| {
                    vm.until_waiting("waiter");
                    assert!(!vm.visit(&mut vm.owner("probe"), &outer));
                    notify(&vm, &word, Owner::notify);
                });
                assert_eq!(owner.wait(&mut vm.host(&word), None), Ok(Wake::Notified));
            });
            (0..depth).for_each(|_| owner.exit(&word).unwrap());
            assert_eq!(owner.exit(&word), Err(NotOwner));
            owner.exit(&outer).unwrap();
            assert_eq!(vm.monitors.stats().monitors, 0);
        }
    }
}

#[test]
fn notify_wakes_the_oldest_waiter_and_notify_all_the_rest() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    thread::scope(|scope| {
        let [a, b, c] = ["a", "b", "c"].map(|name| waiter(scope, (&vm, &word), name, None).1);
        notify(&vm, &word, Owner::notify);
        assert_eq!(a.join().unwrap().0, Wake::Notified);
        ["b", "c"].iter().for_each(|name| vm.until_waiting(name));
        notify(&vm, &word, Owner::notify_all);
        assert_eq!([b, c].map(|it| it.join().unwrap().0), [Wake::Notified; 2]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_waiter_ends_up_asleep() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let task = std::sync::OnceLock::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut owner = vm.owner("waiter");
            task.get_or_init(|| std::fs::canonicalize("/proc/thread-self").unwrap());
            vm.enter(&mut owner, &word);
            owner.wait(&mut vm.host(&word), None).unwrap();
            owner.exit(&word).unwrap();
        });
        vm.until_waiting("waiter");
        let status = task.wait().join("status");
        until(|| {
            std::fs::read_to_string(&status)
                .unwrap()
                .contains("State:\tS")
        });
        notify(&vm, &word, Owner::notify);
    });
}

#[test]
fn a_pending_interrupt_ends_a_wait_at_once_and_is_cleared() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let mut owner = vm.owner("owner");
    vm.enter(&mut owner, &word);
    owner.handle().interrupt();
    assert!(owner.handle().is_interrupted());
    assert_eq!(
        owner.wait(&mut vm.host(&word), Some(Duration::MAX)),
        Ok(Wake::Interrupted)
    );
    assert!(!owner.handle().is_interrupted());
    assert_eq!(
        owner.wait(&mut vm.host(&word), Some(Duration::ZERO)),
        Ok(Wake::TimedOut)
    );
    owner.exit(&word).unwrap();
}

#[test]
fn an_interrupted_waiter_returns_only_with_the_lock() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    thread::scope(|scope| {
        let (handle, thread) = waiter(scope, (&vm, &word), "waiter", None);
        let mut holder = vm.owner("holder");
        vm.enter(&mut holder, &word);
        handle.interrupt();
        vm.until_blocked("waiter");
        holder.exit(&word).unwrap();
        let (wake, mut owner) = thread.join().unwrap();
        assert_eq!((wake, owner.take_interrupt()), (Wake::Interrupted, false));
    });
}

#[test]
fn neither_a_timeout_nor_an_interrupt_swallows_a_notification() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let (on, mut random) = ((&vm, &word), fastrand::Rng::with_seed(1));
    for interrupting in [false, true].repeat(scaled(100, 4)) {
        thread::scope(|scope| {
            let timeout = (!interrupting).then(|| Duration::from_micros(random.u64(..400)));
            let (handle, first) = waiter(scope, on, "first", timeout);
            let (_, second) = waiter(scope, on, "second", None);
            let interrupter = interrupting.then(|| scope.spawn(move || handle.interrupt()));
            notify(&vm, &word, Owner::notify);
            let (late, third) = waiter(scope, on, "third", None);

            interrupter
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
            let (wake, mut owner) = first.join().unwrap();
            assert_eq!(
                owner.take_interrupt(),
                interrupting && wake == Wake::Notified
            );
            if wake == Wake::Notified {
                notify(&vm, &word, Owner::notify);
            }
            assert_eq!(second.join().unwrap().0, Wake::Notified);
            late.interrupt();
            assert_eq!(third.join().unwrap().0, Wake::Interrupted);
        });
    }
    assert_eq!(vm.monitors.stats().monitors, 0);
}

/// The signals never stop, so a wait that began its timeout again would never end.
#[cfg(all(unix, not(miri)))]
#[test]
fn signals_neither_shorten_nor_restart_a_timed_wait() {
    use std::os::unix::thread::JoinHandleExt;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    const TIMEOUT: Duration = Duration::from_millis(200);
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: libc::c_int) {
        SIGNALS.fetch_add(1, Relaxed);
    }
    // SAFETY: a zeroed action is valid, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = count as *const () as usize;
        assert_eq!(
            libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()),
            0
        );
    }

    let waiter = thread::spawn(|| {
        let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
        let mut owner = vm.owner("waiter");
        vm.enter(&mut owner, &word);
        until(|| SIGNALS.load(Relaxed) > 0);
        let start = Instant::now();
        (
            owner.wait(&mut vm.host(&word), Some(TIMEOUT)),
            start.elapsed(),
        )
    });
    until(|| {
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(waiter.as_pthread_t() as _, libc::SIGUSR1) };
        thread::sleep(Duration::from_millis(1));
        waiter.is_finished()
    });
    let (wake, waited) = waiter.join().unwrap();
    assert_eq!(wake, Ok(Wake::TimedOut));
    assert!(waited >= TIMEOUT, "{waited:?}");
}
