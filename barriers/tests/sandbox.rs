//! The heavy fence under seccomp. Each test runs in a child process, which filters its own calls.

#![cfg(all(target_os = "linux", not(any(loom, miri))))]

mod race;

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::sync::{Barrier, Once};
use std::thread;

use libc::{SECCOMP_RET_ERRNO, SECCOMP_RET_KILL_PROCESS};
use runtime_core_barriers::fence::{self, Mode};

const IN_CHILD: &str = "RUNTIME_CORE_SANDBOX_CHILD";
/// Bits of `membarrier`'s first argument.
const FENCE: u32 = 1 << 3;
const REGISTER: u32 = 1 << 4;

/// Makes the kernel answer `membarrier` with `action` if its command has any of `commands`, for
/// this thread and those that it starts. All ones covers the query, whose command is zero.
fn filter_membarrier(commands: u32, action: u32) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data};

    let step = |code: u32, k: u32, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let low_half = if cfg!(target_endian = "big") { 4 } else { 0 };
    let command = std::mem::offset_of!(seccomp_data, args) as u32 + low_half;
    let mut steps = [
        step(
            BPF_LD | BPF_W | BPF_ABS,
            std::mem::offset_of!(seccomp_data, nr) as u32,
            0,
        ),
        step(BPF_JMP | BPF_JEQ, libc::SYS_membarrier as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, command, 0),
        step(BPF_JMP | BPF_JSET, commands, (commands != u32::MAX).into()),
        step(BPF_RET, action, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let [zero, one, filter] = [0, 1, libc::SECCOMP_MODE_FILTER as libc::c_ulong];
    // SAFETY: the kernel copies the program, which outlives the call.
    unsafe {
        // Some of the children are meant to die, and should leave no core file.
        assert_eq!(
            libc::prctl(libc::PR_SET_DUMPABLE, zero, zero, zero, zero),
            0
        );
        assert_eq!(
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, one, zero, zero, zero),
            0
        );
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, filter, &raw const program),
            0
        );
    }
}

/// Runs the current test again in a fresh process, where it calls `body`; then calls `judge`.
fn in_child(fences: &str, body: impl FnOnce(), judge: impl FnOnce(Output)) {
    if env::var_os(IN_CHILD).is_some() {
        body();
        std::process::exit(PASSED);
    }
    let thread = thread::current();
    let test = thread.name().expect("the runner names each test's thread");
    // SAFETY: neither query takes a pointer.
    let (seccomp, commands) = unsafe {
        (
            libc::prctl(libc::PR_GET_SECCOMP),
            libc::syscall(libc::SYS_membarrier, 0, 0, 0),
        )
    };
    if seccomp < 0 || commands < 0 || commands as u32 & FENCE == 0 {
        static SAID: Once = Once::new();
        let why = "no seccomp (as under qemu-user) or no membarrier";
        return SAID.call_once(|| race::inconclusive("sandboxes", why));
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", test, "--nocapture"]);
    child.envs([
        (IN_CHILD, "1"),
        ("RUNTIME_CORE_FENCES", fences),
        ("RUST_BACKTRACE", "0"),
    ]);
    let _cores = race::take_the_cores();
    judge(child.output().unwrap());
}

/// Not zero, which a runner that matched no test would also return.
const PASSED: i32 = 42;

fn passes(child: Output) {
    let errors = String::from_utf8_lossy(&child.stderr);
    assert_eq!(
        child.status.code(),
        Some(PASSED),
        "{}: {errors}",
        child.status
    );
    if let Some(note) = errors.trim().strip_prefix("inconclusive: ") {
        race::inconclusive("in a sandbox", note);
    }
}

fn falls_back_and_still_orders() {
    assert_eq!(fence::init(), Mode::Fallback);
    race::light_against_heavy();
}

fn refusal_selects_the_fallback(commands: u32, errno: i32) {
    let body = || {
        filter_membarrier(commands, SECCOMP_RET_ERRNO | errno as u32);
        falls_back_and_still_orders();
    };
    in_child("", body, passes);
}

#[test]
fn a_kernel_without_membarrier_gets_the_fallback() {
    refusal_selects_the_fallback(u32::MAX, libc::ENOSYS);
}

#[test]
fn a_sandbox_that_refuses_membarrier_gets_the_fallback() {
    refusal_selects_the_fallback(u32::MAX, libc::EPERM);
}

#[test]
fn a_sandbox_that_allows_only_registration_gets_the_fallback() {
    refusal_selects_the_fallback(FENCE, libc::EPERM);
}

#[test]
fn a_sandbox_that_reports_success_and_does_nothing_gets_the_fallback() {
    refusal_selects_the_fallback(u32::MAX, 0);
}

#[test]
fn forcing_the_fallback_makes_no_system_call() {
    let body = || {
        filter_membarrier(u32::MAX, SECCOMP_RET_KILL_PROCESS);
        fence::force_fallback().unwrap();
        falls_back_and_still_orders();
    };
    in_child("", body, passes);
}

fn fence_in_a_sandbox_that_kills() {
    filter_membarrier(u32::MAX, SECCOMP_RET_KILL_PROCESS);
    falls_back_and_still_orders();
}

#[test]
fn the_environment_forces_the_fallback_with_no_system_call() {
    in_child("fallback", fence_in_a_sandbox_that_kills, passes);
}

/// The control for the two tests above.
#[test]
fn without_an_override_such_a_sandbox_kills() {
    in_child("", fence_in_a_sandbox_that_kills, |child| {
        assert_eq!(child.status.signal(), Some(libc::SIGSYS));
    });
}

#[test]
fn a_heavy_fence_refused_after_start_up_aborts_with_a_message() {
    let body = || {
        assert_eq!(fence::init(), Mode::Asymmetric);
        filter_membarrier(u32::MAX, SECCOMP_RET_ERRNO | libc::EPERM as u32);
        // Catching a panic must not be a way to carry on unfenced.
        let _ = std::panic::catch_unwind(fence::heavy);
    };
    in_child("", body, |child| {
        let errors = String::from_utf8_lossy(&child.stderr);
        assert_eq!(child.status.signal(), Some(libc::SIGABRT), "{errors}");
        assert!(errors.contains("RUNTIME_CORE_FENCES=fallback"), "{errors}");
    });
}

#[test]
#[cfg(feature = "safepoint")]
fn threads_that_stay_blocked_cost_later_stops_no_heavy_fence() {
    let body = || {
        let world = runtime_core_barriers::safepoint::World::new();
        let (mut me, mut idle) = (world.attach("me"), world.attach("idle"));
        idle.enter_blocked();
        drop(me.stop_others());
        filter_membarrier(u32::MAX, SECCOMP_RET_KILL_PROCESS);
        drop(me.stop_others());
        drop(me.handshake(idle.id(), std::time::Duration::MAX).unwrap());
    };
    in_child("", body, passes);
}

#[test]
fn registration_happens_in_init_and_survives_fork() {
    let body = || {
        assert_eq!(fence::init(), Mode::Asymmetric);
        filter_membarrier(REGISTER, SECCOMP_RET_KILL_PROCESS);
        let all_started = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    all_started.wait();
                    fence::light();
                    fence::heavy();
                });
            }
        });

        let mut status = -1;
        // SAFETY: the forked process only fences and exits, which takes no lock.
        unsafe {
            match libc::fork() {
                0 => {
                    fence::heavy();
                    libc::_exit(0);
                }
                forked => assert_eq!(libc::waitpid(forked, &mut status, 0), forked),
            }
        }
        assert_eq!(status, 0, "the fence failed after fork");
    };
    in_child("", body, passes);
}
