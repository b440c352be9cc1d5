//! What suspension asks of the system.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::{mem, ptr};
use std::time::Duration;

use crate::sync::AtomicU32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ThreadId(libc::pthread_t);

// SAFETY: where it is a pointer, it is still only a name.
unsafe impl Send for ThreadId {}

impl ThreadId {
    pub(super) fn current() -> Self {
        // SAFETY: it has no preconditions, and POSIX allows it in a handler.
        Self(unsafe { libc::pthread_self() })
    }

    /// Says whether the system can signal this thread. Signal zero only asks.
    ///
    /// # Safety
    /// The thread has not exited.
    pub(super) unsafe fn signal(self, signal: c_int) -> bool {
        // SAFETY: by the caller's promise.
        let error = unsafe { libc::pthread_kill(self.0, signal) };
        // A full queue of real-time signals empties again, and the signal is resent.
        matches!(error, 0 | libc::EAGAIN)
    }
}

/// A thread's stack.
#[derive(Debug)]
pub(super) struct Stack {
    /// What the system reported at registration.
    known: Range<usize>,
    /// Whether the kernel extends it on demand, as it does the one that a process starts on.
    grows: bool,
}

impl Stack {
    pub(super) fn current() -> Option<Self> {
        let known = stack()?;
        let grows = is_initial_stack(&known);
        Some(Self { known, grows })
    }

    pub(super) fn end(&self) -> usize {
        self.known.end
    }

    /// A handler may call it.
    pub(super) fn contains(&self, address: usize) -> bool {
        self.known.contains(&address) || (self.grows && has_grown_to(&self.known, address))
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))] {
        fn auxiliary(key: libc::c_ulong) -> usize {
            // SAFETY: it only reads what the kernel gave the process at its start.
            unsafe { libc::getauxval(key) as usize }
        }

        /// The kernel puts `AT_RANDOM`'s bytes on that stack, just above the program's arguments. The
        /// thread's id would not tell: after a `fork`, any thread may have the process's.
        fn is_initial_stack(stack: &Range<usize>) -> bool {
            let margin = auxiliary(libc::AT_PAGESZ);
            (stack.start..stack.end.saturating_add(margin)).contains(&auxiliary(libc::AT_RANDOM))
        }

        /// musl reports only the part of the initial stack that is mapped so far, and glibc only
        /// what the limit allows so far. The kernel keeps a gap below the stack, so memory is part of
        /// it if there is no hole between them.
        fn has_grown_to(stack: &Range<usize>, address: usize) -> bool {
            let page = address & !(auxiliary(libc::AT_PAGESZ) - 1);
            // SAFETY: the limit is a local. `msync` with `MS_ASYNC` only checks the mappings.
            address < stack.start && unsafe {
                let mut limit: libc::rlimit = mem::zeroed();
                libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit) == 0
                    && (stack.end - address) as libc::rlim_t <= limit.rlim_cur
                    && libc::syscall(libc::SYS_msync, page, stack.start - page, libc::MS_ASYNC) == 0
            }
        }
    } else {
        fn is_initial_stack(_: &Range<usize>) -> bool {
            false
        }

        fn has_grown_to(_: &Range<usize>, _: usize) -> bool {
            false
        }
    }
}

/// Whether a handler is running on an alternate signal stack, which may lie inside the thread's own.
pub(super) fn on_alternate_stack() -> bool {
    // SAFETY: it only writes the local, for which zeroes are valid.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &raw mut stack) == 0
            && stack.ss_flags & libc::SS_ONSTACK != 0
    }
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The address of the signal's handler, or `SIG_DFL` or `SIG_IGN`.
fn disposition(signal: c_int) -> Option<usize> {
    // SAFETY: it only writes the local, for which zeroes are valid.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (libc::sigaction(signal, ptr::null(), &raw mut action) == 0).then_some(action.sa_sigaction)
    }
}

pub(super) fn is_handled_by(signal: c_int, handler: Handler) -> bool {
    disposition(signal) == Some(handler as usize)
}

/// Installs `handler` unless the signal has another, and unblocks the signal for this thread.
pub(super) fn claim(signal: c_int, handler: Handler) -> bool {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    // Returning from a real fault would only repeat it.
    if [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP].contains(&signal) {
        return false;
    }
    let ours = [libc::SIG_DFL, libc::SIG_IGN, handler as usize];
    let free = disposition(signal).is_some_and(|current| ours.contains(&current));
    // SAFETY: zeroes are valid for these C structures, and every pointer is to a local.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        // No SA_ONSTACK: the registers must be saved on the stack that is scanned.
        action.sa_flags = (libc::SA_SIGINFO | libc::SA_RESTART) as _;
        // No other handler may run on a thread that counts as stopped.
        libc::sigfillset(&raw mut action.sa_mask);
        let mut only = mem::zeroed();
        free && libc::sigaction(signal, &raw const action, ptr::null_mut()) == 0
            && libc::sigemptyset(&raw mut only) == 0
            && libc::sigaddset(&raw mut only, signal) == 0
            && libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const only, ptr::null_mut()) == 0
    }
}

cfg_if::cfg_if! {
    if #[cfg(loom)] {
        fn stack() -> Option<Range<usize>> {
            None
        }

        pub(super) fn wait(_: &AtomicU32, _: u32, _: Option<Duration>) {
            crate::sync::thread::yield_now();
        }

        pub(super) fn wake(_: &AtomicU32) {}
    } else if #[cfg(any(target_os = "linux", target_os = "android"))] {
        /// The calling thread's stack.
        fn stack() -> Option<Range<usize>> {
            let (mut low, mut size) = (ptr::null_mut(), 0);
            // SAFETY: the attributes are used and destroyed only if they were initialised.
            unsafe {
                let mut attributes = mem::zeroed();
                if libc::pthread_getattr_np(libc::pthread_self(), &raw mut attributes) == 0 {
                    libc::pthread_attr_getstack(&raw const attributes, &raw mut low, &raw mut size);
                    libc::pthread_attr_destroy(&raw mut attributes);
                }
            }
            (size > 0).then(|| low.expose_provenance()..low.addr() + size)
        }

        fn futex(word: &AtomicU32, operation: c_int, value: u32, timeout: *const libc::timespec) {
            let operation = operation | libc::FUTEX_PRIVATE_FLAG;
            // SAFETY: the kernel only reads the word and the timeout.
            unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, timeout) };
        }

        /// Sleeps while `word` is `value`, for a timeout of under a second. It may return early.
        pub(super) fn wait(word: &AtomicU32, value: u32, timeout: Option<Duration>) {
            let timeout = timeout.map(|timeout| {
                // SAFETY: zeroes are valid, and some targets have private padding fields.
                let mut time: libc::timespec = unsafe { mem::zeroed() };
                time.tv_nsec = timeout.subsec_nanos() as _;
                time
            });
            let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
            futex(word, libc::FUTEX_WAIT, value, timeout);
        }

        pub(super) fn wake(word: &AtomicU32) {
            futex(word, libc::FUTEX_WAKE, i32::MAX as u32, ptr::null());
        }
    } else {
        #[cfg(target_vendor = "apple")]
        fn stack() -> Option<Range<usize>> {
            // SAFETY: the calling thread exists.
            let (high, size) = unsafe {
                let me = libc::pthread_self();
                (libc::pthread_get_stackaddr_np(me), libc::pthread_get_stacksize_np(me))
            };
            Some(high.addr() - size..high.expose_provenance())
        }

        #[cfg(not(target_vendor = "apple"))]
        fn stack() -> Option<Range<usize>> {
            None
        }

        /// Naps for a millisecond, by a call that POSIX allows in a handler.
        pub(super) fn wait(_: &AtomicU32, _: u32, _: Option<Duration>) {
            // SAFETY: with no descriptors, the pointer is not used.
            unsafe { libc::poll(ptr::null_mut(), 0, 1) };
        }

        pub(super) fn wake(_: &AtomicU32) {}
    }
}
