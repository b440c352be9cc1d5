//! Sleep, park, thread states, the view of one lock, and threads that are stopped.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;

use barriers::safepoint::{Participant, World};
use runtime_core_monitors::{Blocking, Handle, Host, LockState, Monitor, ThreadState, Wake};

use super::*;

const BRIEFLY: Duration = Duration::from_millis(2);
const LONG: Duration = Duration::from_secs(3600);

fn until_in(state: ThreadState, handle: &Handle) {
    until(|| handle.state() == state);
}

#[test]
fn a_park_uses_up_one_permit_and_leaves_an_interrupt_pending() {
    let mut owner = Monitors::new().attach("parked").unwrap();
    let (handle, soon) = (owner.handle().clone(), Instant::now() + BRIEFLY);
    (0..2).for_each(|_| handle.unpark());
    assert_eq!(owner.park(&mut (), None), Wake::Notified);
    assert_eq!(owner.park(&mut (), Some(soon)), Wake::TimedOut);
    assert!(Instant::now() >= soon);
    handle.interrupt();
    assert_eq!(
        [(); 2].map(|()| owner.park(&mut (), None)),
        [Wake::Interrupted; 2]
    );
    assert!(owner.take_interrupt());
}

#[test]
fn a_sleep_or_a_wait_clears_an_interrupt_and_leaves_the_permit() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let (mut owner, start) = (vm.owner("sleeper"), Instant::now());
    owner.handle().unpark();
    assert_eq!(owner.sleep(&mut (), BRIEFLY), Wake::TimedOut);
    assert!(start.elapsed() >= BRIEFLY);
    owner.handle().interrupt();
    assert_eq!(owner.sleep(&mut (), Duration::ZERO), Wake::Interrupted);
    vm.enter(&mut owner, &word);
    assert_eq!(
        owner.wait(&mut vm.host(&word), Some(BRIEFLY)),
        Ok(Wake::TimedOut)
    );
    assert_eq!(owner.park(&mut (), None), Wake::Notified);
}

#[test]
fn every_way_to_wait_shows_its_state_lets_a_stop_happen_and_ends_at_an_interrupt() {
    use ThreadState::{TimedWaiting, Waiting};
    type Wait = fn(&mut Owner, &mut Polling<'_>) -> Wake;
    let waits: [(ThreadState, Wait); 5] = [
        (TimedWaiting, |me, host| {
            me.sleep(&mut host.1, Duration::MAX)
        }),
        (Waiting, |me, host| me.park(&mut host.1, None)),
        (TimedWaiting, |me, host| {
            me.park(&mut host.1, Some(Instant::now() + LONG))
        }),
        (Waiting, |me, host| me.wait(host, None).unwrap()),
        (TimedWaiting, |me, host| me.wait(host, Some(LONG)).unwrap()),
    ];
    for (state, wait) in waits {
        let (vm, word, world) = (Vm::new(Policy::ADAPTIVE), LockWord::new(), World::new());
        let (mut owner, mut host) = (vm.owner("me"), Polling(vm.host(&word), world.attach("me")));
        let handle = owner.handle().clone();
        owner.enter(&mut host);
        thread::scope(|scope| {
            scope.spawn(|| {
                until_in(state, &handle);
                drop(world.stop());
                handle.interrupt();
            });
            assert_eq!(wait(&mut owner, &mut host), Wake::Interrupted);
        });
        assert_eq!(handle.state(), ThreadState::Runnable);
        owner.exit(&word).unwrap();
        drop(owner);
        let _heir = vm.owner("heir");
        assert_eq!(handle.state(), ThreadState::Terminated);
    }
}

#[test]
fn a_waiter_is_blocked_from_its_notification_or_timeout_until_it_has_the_lock() {
    for timeout in [None, Some(BRIEFLY)] {
        let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
        let [mut waiter, mut holder] = ["waiter", "holder"].map(|name| vm.owner(name));
        let (handle, done) = (waiter.handle().clone(), AtomicBool::new(false));
        vm.enter(&mut waiter, &word);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    waiter.wait(&mut vm.host(&word), timeout).unwrap();
                }
            });
            vm.enter(&mut holder, &word);
            match timeout {
                None => holder.notify(&word).unwrap(),
                Some(_) => until_in(ThreadState::Blocked, &handle),
            }
            assert_eq!(handle.state(), ThreadState::Blocked);
            done.store(true, SeqCst);
            holder.exit(&word).unwrap();
        });
    }
}

#[test]
fn a_contender_is_blocked_without_a_flicker() {
    for vm in POLICIES.map(Vm::new) {
        let [mut holder, mut rival] = ["holder", "rival"].map(|name| vm.owner(name));
        let (word, handle) = (LockWord::new(), rival.handle().clone());
        vm.enter(&mut holder, &word);
        thread::scope(|scope| {
            scope.spawn(|| vm.enter(&mut rival, &word));
            while handle.state() == ThreadState::Runnable {
                std::hint::spin_loop();
            }
            let end = Instant::now() + Duration::from_millis(20);
            let mut steady = true;
            while Instant::now() < end {
                // A wake-up that is for nothing must not show either.
                handle.unpark();
                steady &= handle.state() == ThreadState::Blocked;
            }
            holder.exit(&word).unwrap();
            assert!(steady);
        });
    }
}

#[test]
fn a_host_supplies_its_own_interrupt_flag() {
    struct Guest<'a>(Stationary<'a>, &'a AtomicBool);
    impl Blocking for Guest<'_> {
        fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
            wait()
        }
        fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
            Some(self.1.fetch_and(!clear, SeqCst))
        }
    }
    impl Host for Guest<'_> {
        fn word(&self) -> &LockWord {
            self.0.word()
        }
        fn class(&self) -> &Class {
            self.0.class()
        }
        fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
            wait()
        }
        fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
            Blocking::check_interrupt(self, clear)
        }
    }

    let (vm, word, flag) = (
        Vm::new(Policy::ADAPTIVE),
        LockWord::new(),
        AtomicBool::new(false),
    );
    let (mut owner, mut guest) = (vm.owner("guest"), Guest(vm.host(&word), &flag));
    let handle = owner.handle().clone();
    // The guest has cleared its flag again, so this is no interrupt.
    handle.interrupt();
    assert_eq!(owner.sleep(&mut guest, BRIEFLY), Wake::TimedOut);

    owner.enter(&mut guest);
    thread::scope(|scope| {
        scope.spawn(|| {
            until_in(ThreadState::Waiting, &handle);
            flag.store(true, SeqCst);
            handle.interrupt();
        });
        assert_eq!(owner.park(&mut guest, None), Wake::Interrupted);
    });
    assert_eq!(owner.wait(&mut guest, None), Ok(Wake::Interrupted));
    assert!(!flag.load(SeqCst) && !handle.is_interrupted());
}

#[test]
fn one_lock_shows_its_holder_depth_entrants_and_waiters_with_their_tags() {
    for vm in POLICIES.map(Vm::new) {
        let word = LockWord::new();
        let owners = ["holder", "entrant", "waiter"].map(|name| vm.owner(name));
        (7..)
            .zip(&owners)
            .for_each(|(tag, owner)| owner.set_tag(tag));
        let [mut holder, mut entrant, mut waiter] = owners;
        let tags = |owners: &[Handle]| owners.iter().filter_map(Handle::tag).collect::<Vec<_>>();
        let view = || {
            let lock = vm.monitors.inspect(&word);
            (
                tags(lock.holder.as_slice()),
                lock.depth,
                tags(&lock.entrants),
                tags(&lock.waiters),
            )
        };
        for depth in [2, DEEP] {
            (0..depth).for_each(|_| vm.enter(&mut holder, &word));
            assert_eq!(view(), (vec![7], depth as u64, vec![], vec![]));
            (0..depth).for_each(|_| holder.exit(&word).unwrap());
            assert_eq!(vm.monitors.inspect(&word), LockState::default());
        }
        vm.enter(&mut waiter, &word);
        thread::scope(|scope| {
            scope.spawn(|| (waiter.wait(&mut vm.host(&word), None), waiter.exit(&word)));
            (0..3).for_each(|_| vm.enter(&mut holder, &word));
            scope.spawn(|| (vm.enter(&mut entrant, &word), entrant.exit(&word)));
            vm.until_blocked("entrant");
            let (seen, dump) = (view(), vm.monitors.snapshot().to_string());
            holder.notify(&word).unwrap();
            (0..3).for_each(|_| holder.exit(&word).unwrap());
            assert_eq!(seen, (vec![7], 3, vec![8], vec![9]));
            assert!(dump.contains("\"waiter\" #9 WAITING"), "{dump}");
        });
    }
}

struct Polling<'a>(Stationary<'a>, Participant);

impl Host for Polling<'_> {
    fn word(&self) -> &LockWord {
        self.0.word()
    }

    fn class(&self) -> &Class {
        self.0.class()
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.1.blocked(wait)
    }
}

/// Stalls once it has been woken, as a thread does that a debugger or a signal holds.
struct Stalling<'a>(Stationary<'a>, &'a AtomicBool);

impl Host for Stalling<'_> {
    fn word(&self) -> &LockWord {
        self.0.word()
    }

    fn class(&self) -> &Class {
        self.0.class()
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        let result = wait();
        until(|| !self.1.load(SeqCst));
        result
    }
}

#[test]
fn threads_that_are_stopped_neither_take_the_lock_nor_keep_it_from_those_behind() {
    for waiting in [false, true] {
        let (vm, word) = (&Vm::new(Policy::ADAPTIVE), &LockWord::new());
        let (mut holder, stalled, never) = (
            vm.owner("holder"),
            AtomicBool::new(false),
            AtomicBool::new(false),
        );
        if !waiting {
            vm.enter(&mut holder, word);
        }
        thread::scope(|scope| {
            let [_, _, last] = [("first", &stalled), ("second", &stalled), ("last", &never)].map(
                |(name, stalls)| {
                    let thread = scope.spawn(move || {
                        let (mut owner, mut host) =
                            (vm.owner(name), Stalling(vm.host(word), stalls));
                        owner.enter(&mut host);
                        if waiting {
                            owner.wait(&mut host, None).unwrap();
                        }
                        owner.exit(word).unwrap();
                    });
                    if waiting {
                        vm.until_waiting(name)
                    } else {
                        vm.until_blocked(name)
                    }
                    thread
                },
            );
            stalled.store(true, SeqCst);
            if waiting {
                vm.enter(&mut holder, word);
                holder.notify_all(word).unwrap();
            }
            holder.exit(word).unwrap();
            until(|| last.is_finished());
            assert!(vm.visit(&mut holder, word));
            stalled.store(false, SeqCst);
        });
    }
}

#[test]
fn a_monitor_waits_in_a_blocked_region() {
    let (monitor, world, (send, receive)) = (Monitor::new(()), World::new(), channel());
    let guard = monitor.lock();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut me = world.attach("attached");
            send.send(runtime_core_monitors::threads::current())
                .unwrap();
            assert_eq!(
                monitor.lock_in(&mut me).wait_in(&mut me, None),
                Wake::Notified
            );
        });
        let handle = receive.recv().unwrap();
        drop((world.stop(), guard));
        until_in(ThreadState::Waiting, &handle);
        drop(world.stop());
        monitor.lock().notify();
    });
}

#[test]
fn a_dump_names_who_waits_for_a_stop_and_who_holds_it_up() {
    let (vm, world) = (Vm::new(Policy::ADAPTIVE), World::new());
    let [mut stopper, mut late] = ["stopper", "late"].map(|name| {
        let (owner, participant) = (vm.owner(name), world.attach(name));
        owner.set_participant(Some(participant.id()));
        (owner, participant)
    });
    thread::scope(|scope| {
        scope.spawn(|| drop(stopper.1.stop_others()));
        let mut dump = String::new();
        until(|| {
            dump = vm.monitors.snapshot_with(&world).to_string();
            dump.contains("has not polled")
        });
        late.1.enter_blocked();
        assert!(
            dump.starts_with("\"stopper\" WAITING\n\t- requesting"),
            "{dump}"
        );
        assert!(
            dump.contains("\"late\" RUNNABLE\n\t- holding up a stop"),
            "{dump}"
        );
    });
}
