//! Suspension where a test needs the main thread, or a process to itself.

#[cfg(all(target_os = "linux", not(any(loom, miri))))]
fn main() {
    linux::the_main_thread_answers_below_the_stack_that_it_registered_with();
    linux::a_forked_child_takes_over_from_a_round_in_progress();
}

#[cfg(not(all(target_os = "linux", not(any(loom, miri)))))]
fn main() {}

#[cfg(all(target_os = "linux", not(any(loom, miri))))]
mod linux {
    use runtime_core_barriers::Volatile;
    use runtime_core_barriers::suspend::{DEFAULT_SIGNAL, Group};
    use std::hint::black_box;
    use std::time::Duration;
    use std::{mem, thread};

    const PATIENCE: Duration = Duration::from_secs(60);

    /// Whether a suspension of `group`, from here, finds a word that is on this stack.
    fn finds_own_stack(group: &Group) -> bool {
        let (secret, mut found) = (0x5EC_2E7_usize, false);
        black_box(&secret);
        let search = |word| found |= word == secret;
        // SAFETY: the closure takes no lock and does not allocate.
        unsafe { group.suspend(PATIENCE, |stopped| stopped.scan(search)) }.unwrap();
        found
    }

    fn descend(frames: usize, then: &dyn Fn() -> bool) -> bool {
        let frame = black_box([0_u8; 16 << 10]);
        let result = match frames {
            0 => then(),
            _ => descend(frames - 1, then),
        };
        black_box(&frame);
        result
    }

    /// musl reports only the part that is mapped so far, and glibc what the limit then allowed.
    pub(crate) fn the_main_thread_answers_below_the_stack_that_it_registered_with() {
        let group = Group::new(DEFAULT_SIGNAL);
        // SAFETY: the limits are locals, and the registration is dropped before the thread exits.
        let _registration = unsafe {
            let mut usual: libc::rlimit = mem::zeroed();
            libc::getrlimit(libc::RLIMIT_STACK, &raw mut usual);
            let rlim_cur = 256 << 10;
            libc::setrlimit(libc::RLIMIT_STACK, &libc::rlimit { rlim_cur, ..usual });
            let registration = group.register("main").unwrap();
            libc::setrlimit(libc::RLIMIT_STACK, &raw const usual);
            registration
        };
        assert!(descend(64, &|| finds_own_stack(&group)));
    }

    pub(crate) fn a_forked_child_takes_over_from_a_round_in_progress() {
        let (began, forked) = (Volatile::new(false), Volatile::new(false));
        let register_and = |work: &dyn Fn(&Group) -> bool| {
            let group = Group::new(DEFAULT_SIGNAL);
            // SAFETY: the registration is dropped before the thread exits.
            let _registration = unsafe { group.register("alone") }.unwrap();
            work(&group)
        };
        let linger = |group: &Group| {
            // SAFETY: the closure takes no lock and does not allocate.
            let round = unsafe {
                group.suspend(PATIENCE, |_| {
                    began.store(true);
                    while !forked.load() {
                        thread::yield_now();
                    }
                })
            };
            round.is_ok()
        };
        let mut status = -1;
        thread::scope(|scope| {
            scope.spawn(|| assert!(register_and(&linger)));
            while !began.load() {
                thread::yield_now();
            }
            // SAFETY: the child uses only state of its own, and ends with `_exit` or the alarm.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(120);
                    libc::_exit((!register_and(&finds_own_stack)).into());
                }
                forked.store(true);
                libc::waitpid(child, &mut status, 0);
            }
        });
        assert_eq!(status, 0);
    }
}
