//! Stopping threads by signal.

#![cfg(all(unix, not(any(loom, miri))))]

use std::hint::black_box;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{io, mem, ptr, thread};

use runtime_core_barriers::Volatile;
use runtime_core_barriers::suspend::{
    DEFAULT_SIGNAL, Group, Registration, SuspendError, Suspension,
};

fn register(group: &Group, name: &str) -> Registration {
    // SAFETY: every test drops its registrations.
    unsafe { group.register(name) }.unwrap()
}

fn suspend<R>(group: &Group, work: impl FnOnce(&Suspension<'_>) -> R) -> R {
    // SAFETY: no test's closure allocates or locks.
    unsafe { group.suspend(Duration::from_secs(120), work) }.unwrap()
}

/// Runs `test` while `count` registered threads each call `step` again and again.
fn with_workers(count: usize, step: impl Fn(usize) + Sync, test: impl FnOnce(&Group)) {
    struct Finish<'a>(&'a AtomicBool);

    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }

    let group = Group::new(DEFAULT_SIGNAL);
    let (started, done) = (Barrier::new(count + 1), AtomicBool::new(false));
    let work = |index| {
        let _registration = register(&group, "worker");
        started.wait();
        while !done.load(SeqCst) {
            (0..100).for_each(|_| step(index));
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        (0..count).for_each(|index| drop(scope.spawn(move || work(index))));
        started.wait();
        let _finish = Finish(&done);
        test(&group);
    });
}

fn mask(how: i32) {
    // SAFETY: the set is a local, and is initialised.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(how, &raw const all, ptr::null_mut());
    }
}

/// Waits until `counter` moves.
fn await_progress(counter: &AtomicUsize) {
    let before = counter.load(SeqCst);
    while counter.load(SeqCst) == before {
        thread::yield_now();
    }
}

#[test]
fn a_stopped_thread_makes_no_progress_even_between_back_to_back_rounds() {
    let counter = AtomicUsize::new(0);
    with_workers(
        3,
        |_| _ = counter.fetch_add(1, SeqCst),
        |group| {
            for round in 0..500 {
                assert!(suspend(group, |_| {
                    let before = counter.load(SeqCst);
                    thread::yield_now();
                    (0..2000).all(|_| counter.load(SeqCst) == before)
                }));
                if round % 10 == 0 {
                    await_progress(&counter);
                }
            }
        },
    );
}

#[test]
fn a_silent_thread_is_named_and_its_late_signal_parks_nobody() {
    let counter = AtomicUsize::new(0);
    with_workers(
        1,
        |_| _ = counter.fetch_add(1, SeqCst),
        |group| {
            let step = Barrier::new(2);
            thread::scope(|scope| {
                scope.spawn(|| {
                    let _registration = register(group, "deaf");
                    mask(libc::SIG_BLOCK);
                    step.wait();
                    step.wait();
                    mask(libc::SIG_UNBLOCK);
                    step.wait();
                    step.wait();
                });
                step.wait();
                // SAFETY: the closure does nothing.
                let result = unsafe { group.suspend(Duration::from_millis(100), |_| ()) };
                await_progress(&counter);
                step.wait();
                step.wait();
                suspend(group, |_| ());
                step.wait();
                // On a busy machine the other thread may have been late too.
                assert!(
                    matches!(result, Err(SuspendError::Silent(names)) if names.contains(&"deaf".into()))
                );
            });
        },
    );
}

/// The stopper is the one thread that is free to take a signal again after it has answered.
#[test]
fn a_stopper_that_has_answered_does_not_answer_for_a_silent_thread() {
    let (group, step) = (Group::new(DEFAULT_SIGNAL), Barrier::new(2));
    let _registration = register(&group, "stopper");
    thread::scope(|scope| {
        scope.spawn(|| {
            let _registration = register(&group, "deaf");
            mask(libc::SIG_BLOCK);
            step.wait();
            step.wait();
        });
        step.wait();
        // SAFETY: the closure does nothing.
        let result = unsafe { group.suspend(Duration::from_millis(100), |_| ()) };
        step.wait();
        assert_eq!(result, Err(SuspendError::Silent(vec!["deaf".into()])));
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_thread_on_an_alternate_stack_inside_its_own_is_silent() {
    static STEP: Barrier = Barrier::new(2);
    extern "C" fn linger(_: i32) {
        STEP.wait();
        STEP.wait();
    }
    let group = Group::new(DEFAULT_SIGNAL);
    thread::scope(|scope| {
        scope.spawn(|| {
            let _registration = register(&group, "elsewhere");
            let mut memory = [0_u8; 128 << 10];
            // SAFETY: no other test uses the signal, and the old alternate stack is put back.
            unsafe {
                let (mut stack, mut old): (libc::stack_t, _) = mem::zeroed();
                (stack.ss_sp, stack.ss_size) = (memory.as_mut_ptr().cast(), memory.len());
                let mut action: libc::sigaction = mem::zeroed();
                action.sa_sigaction = linger as *const () as usize;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(libc::SIGUSR2, &raw const action, ptr::null_mut());
                libc::sigaltstack(&raw const stack, &raw mut old);
                libc::raise(libc::SIGUSR2);
                libc::sigaltstack(&raw const old, ptr::null_mut());
            }
        });
        STEP.wait();
        // SAFETY: the closure does nothing.
        let result = unsafe { group.suspend(Duration::from_millis(100), |_| ()) };
        STEP.wait();
        assert_eq!(result, Err(SuspendError::Silent(vec!["elsewhere".into()])));
    });
}

#[test]
fn errno_survives() {
    let check = |_| {
        errno::set_errno(errno::Errno(4242));
        (0..100).for_each(|_| assert_eq!(black_box(errno::errno()).0, 4242));
    };
    with_workers(2, check, |group| {
        (0..2000).for_each(|_| suspend(group, |_| ()))
    });
}

#[test]
fn reads_restart_and_timed_waits_keep_their_deadlines() {
    const WAIT: Duration = Duration::from_millis(200);
    let group = Group::new(DEFAULT_SIGNAL);
    let (mut reader, mut writer) = io::pipe().unwrap();
    let started = Barrier::new(3);
    thread::scope(|scope| {
        let read = scope.spawn(|| {
            let _registration = register(&group, "reader");
            started.wait();
            reader.read(&mut [0; 8])
        });
        let wait = scope.spawn(|| {
            let _registration = register(&group, "waiter");
            started.wait();
            let (lock, start) = (Mutex::new(()), Instant::now());
            let outcome = Condvar::new()
                .wait_timeout(lock.lock().unwrap(), WAIT)
                .unwrap()
                .1;
            assert!(outcome.timed_out() && start.elapsed() >= WAIT);
        });
        started.wait();
        // A wait that began again after each signal would outlast these.
        let mut rounds = 0..20_000;
        while !wait.is_finished() && rounds.next().is_some() {
            suspend(&group, |_| ());
            thread::sleep(Duration::from_millis(1));
        }
        writer.write_all(b"abc").unwrap();
        assert!(!rounds.is_empty());
        assert_eq!(read.join().unwrap().unwrap(), 3);
    });
}

/// On 32-bit PowerPC these stores take a lock.
#[test]
fn the_stopper_can_read_a_wide_volatile_that_a_stopped_thread_was_writing() {
    let cell = Volatile::new(0_i64);
    with_workers(
        1,
        |_| cell.store(!cell.load()),
        |group| {
            for _ in 0..300 {
                assert!([0, -1].contains(&suspend(group, |_| cell.load())));
                thread::sleep(Duration::from_micros(50));
            }
        },
    );
}

#[test]
fn stoppers_that_belong_to_each_others_groups_do_not_deadlock() {
    let groups = [DEFAULT_SIGNAL, libc::SIGXCPU].map(Group::new);
    let (started, inside) = (Barrier::new(2), AtomicUsize::new(0));
    let stop = |group| {
        let _registrations = groups.each_ref().map(|group| register(group, "stopper"));
        started.wait();
        for _ in 0..500 {
            let alone =
                |_: &Suspension<'_>| (inside.fetch_add(1, SeqCst), inside.fetch_sub(1, SeqCst));
            assert_eq!(suspend(group, alone), (0, 1));
        }
    };
    thread::scope(|scope| {
        groups
            .iter()
            .for_each(|group| drop(scope.spawn(move || stop(group))))
    });
}

#[test]
fn a_signal_that_is_taken_or_cannot_be_caught_is_refused() {
    extern "C" fn other(_: i32) {}
    // SAFETY: the handler does nothing, and no other test uses the signal.
    unsafe { libc::signal(libc::SIGUSR1, other as *const () as usize) };
    // SAFETY: any registration is dropped at once.
    let error = |group: &Group| unsafe { group.register("main") }.err();
    for signal in [libc::SIGUSR1, libc::SIGKILL, libc::SIGILL, 0, -1, 1000] {
        assert_eq!(
            error(&Group::new(signal)),
            Some(SuspendError::Signal(signal))
        );
    }
    let group = Group::new(DEFAULT_SIGNAL);
    let registration = register(&group, "main");
    assert_eq!(error(&group), Some(SuspendError::Registered));
    drop(registration);
    assert_eq!(error(&group), None);
}

#[test]
fn a_handler_that_is_replaced_later_is_blamed_at_once() {
    extern "C" fn other(_: i32) {}
    let group = Group::new(libc::SIGVTALRM);
    let _registration = register(&group, "innocent");
    // SAFETY: the handler and the closure do nothing, and no other test uses the signal.
    let result = unsafe {
        libc::signal(libc::SIGVTALRM, other as *const () as usize);
        group.suspend(Duration::MAX, |_| ())
    };
    assert_eq!(result, Err(SuspendError::Replaced(libc::SIGVTALRM)));
}

#[test]
fn many_threads_are_stopped_and_scanned() {
    const SECRET: usize = 0x5EC2_0000;
    let threads = if cfg!(target_arch = "x86_64") {
        1000
    } else {
        100
    };
    let group = Group::new(DEFAULT_SIGNAL);
    let step = Barrier::new(threads + 1);
    let mut found = vec![false; threads];
    let work = |index| {
        let _registration = register(&group, "one of many");
        let secret = SECRET + index;
        black_box(&secret);
        step.wait();
        step.wait();
        black_box(&secret);
    };
    thread::scope(|scope| {
        for index in 0..threads {
            let builder = thread::Builder::new().stack_size(256 << 10);
            builder.spawn_scoped(scope, move || work(index)).unwrap();
        }
        step.wait();
        suspend(&group, |stopped| {
            stopped.scan(|word| {
                _ = found
                    .get_mut(word.wrapping_sub(SECRET))
                    .map(|it| *it = true)
            });
        });
        step.wait();
    });
    assert!(found.iter().all(|&found| found));
}

/// The stopper's scan of itself (suspend.self).
#[cfg(target_arch = "x86_64")]
mod own_thread {
    use super::*;

    /// The complement of the word that is looked for, so that the test itself holds no copy.
    const HIDDEN: usize = 0x5EC2_E75E_C2E7;

    fn copies(group: &Group) -> usize {
        let mut copies = 0;
        suspend(group, |stopped| {
            stopped.scan(|word| copies += usize::from(black_box(!word) == HIDDEN));
        });
        copies
    }

    #[test]
    fn a_register_that_no_frame_saves_is_scanned() {
        let group = Group::new(DEFAULT_SIGNAL);
        let _registration = register(&group, "stopper");
        assert_eq!(copies(&group), 0);
        // SAFETY: it declares the registers that it writes.
        unsafe {
            std::arch::asm!(
                "not {0}", "movq xmm15, {0}", "not {0}",
                in(reg) HIDDEN, out("xmm15") _,
            );
        }
        assert_ne!(copies(&group), 0);
    }

    #[test]
    fn the_frames_of_the_closure_are_wiped() {
        let group = Group::new(DEFAULT_SIGNAL);
        let _registration = register(&group, "stopper");
        // The far end of the array, which the calls after the closure do not reach.
        let litter = suspend(&group, |_| black_box(&mut [1_usize; 512]).as_ptr().addr());
        let left: usize;
        // SAFETY: the stack is still mapped there. To Rust it is dead, so assembly reads it.
        unsafe { std::arch::asm!("mov {}, [{}]", out(reg) left, in(reg) litter) };
        assert_eq!(left, 0);
    }
}
