//! One suspension, and the signal handler that takes part in it.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use core::hint::black_box;
use core::ops::Range;
use core::ptr::{self, NonNull};
use portable_atomic::{AtomicUsize, Ordering::Relaxed};
use std::collections::BTreeMap;
use std::string::String;
use std::time::{Duration, Instant};

use super::roll_call::Answer;
use super::turn::{self, ROLL_CALL};
use super::{os, shield};
use crate::process_lock::ProcessGuard;

const WORD: usize = size_of::<usize>();

/// How long to wait before signalling the silent threads again.
const RESEND: Duration = Duration::from_millis(20);

/// Room for the stopper's own signal frame, which Arm's matrix extension takes past 64 KiB.
struct Frame(UnsafeCell<[usize; (128 << 10) / WORD]>);

// SAFETY: only the thread that has the turn uses it.
unsafe impl Sync for Frame {}

static FRAME: Frame = Frame(UnsafeCell::new([0; _]));

/// A group's threads, by the upper ends of their stacks.
pub(super) type Threads = BTreeMap<usize, Thread>;

#[derive(Debug)]
pub(super) struct Thread {
    pub(super) name: String,
    id: os::ThreadId,
    stack: os::Stack,
    /// An address in its handler's frame, or zero if it has not answered the latest round.
    // ORDERING: Relaxed throughout; the roll call orders it wherever it must be exact.
    stopped_at: AtomicUsize,
}

impl Thread {
    pub(super) fn current(name: String, stack: os::Stack) -> Self {
        Self {
            name,
            id: os::ThreadId::current(),
            stack,
            stopped_at: AtomicUsize::new(0),
        }
    }

    fn is_silent(&self) -> bool {
        self.stopped_at.load(Relaxed) == 0
    }

    pub(super) fn name_if_silent(&self) -> Option<String> {
        self.is_silent().then(|| self.name.clone())
    }
}

/// Dropping a round resumes the threads that it stopped.
pub(super) struct Round<'a> {
    threads: &'a Threads,
    stopper: os::ThreadId,
    /// Where the stopper's stack stops being stable. What lies below is copied to `FRAME`.
    boundary: usize,
    _turn: ProcessGuard<'static>,
}

/// Why some threads did not stop. It allocates nothing, since others may have.
pub(super) enum Failure<'a> {
    Timeout,
    Replaced,
    Unreachable(&'a Thread),
}

impl<'a> Round<'a> {
    pub(super) fn new(threads: &'a Threads, boundary: usize) -> Self {
        let _turn = turn::take();
        for thread in threads.values() {
            thread.stopped_at.store(0, Relaxed);
        }
        Self {
            threads,
            stopper: os::ThreadId::current(),
            boundary: boundary / WORD * WORD,
            _turn,
        }
    }

    pub(super) fn includes_caller(&self) -> bool {
        self.threads.values().any(|it| it.id == self.stopper)
    }

    /// Signals the threads until they have all stopped.
    pub(super) fn gather(&self, signal: c_int, timeout: Duration) -> Result<(), Failure<'a>> {
        let mut failure = Failure::Timeout;
        let all_stopped = shield::exclude(|| {
            let (start, mut send_at) = (Instant::now(), Duration::ZERO);
            let (round, awaited) = (NonNull::from(self).cast(), self.threads.len() as u32);
            ROLL_CALL.gather(round, awaited, || {
                let waited = start.elapsed();
                if waited > timeout && !send_at.is_zero() {
                    return None;
                }
                if waited < send_at {
                    return Some(send_at - waited);
                }
                if let Err(hopeless) = self.signal_the_silent(signal) {
                    failure = hopeless;
                    return None;
                }
                send_at = start.elapsed() + RESEND;
                Some(RESEND.min(timeout))
            })
        });
        if all_stopped { Ok(()) } else { Err(failure) }
    }

    fn signal_the_silent(&self, signal: c_int) -> Result<(), Failure<'a>> {
        if !os::is_handled_by(signal, handler) {
            return Err(Failure::Replaced);
        }
        let mut silent = self.threads.values().filter(|thread| thread.is_silent());
        // SAFETY: a registered thread has not exited.
        let refused = silent.find(|thread| !unsafe { thread.id.signal(signal) });
        refused.map_or(Ok(()), |thread| Err(Failure::Unreachable(thread)))
    }

    /// Records where the calling thread stopped, if it is awaited.
    fn arrive(&self, here: usize) -> Option<Answer> {
        let (_, thread) = self.threads.range(here..).next()?;
        let me = os::ThreadId::current();
        // On another stack its own cannot be bounded, so it waits for the signal to be resent.
        let at_home = thread.stack.contains(here) && !os::on_alternate_stack();
        if thread.id != me || !at_home || !thread.is_silent() {
            return None;
        }
        if me == self.stopper {
            // SAFETY: only the stopper uses the frame, and it was interrupted in `gather`.
            let frame = unsafe { &mut *FRAME.0.get() };
            let frame = frame.get_mut(..self.boundary.checked_sub(here)? / WORD)?;
            // SAFETY: these are live frames of this thread's stack.
            frame
                .iter_mut()
                .zip(unsafe { words(here..self.boundary) })
                .for_each(|(to, word)| *to = word);
        }
        thread.stopped_at.store(here, Relaxed);
        Some(if me == self.stopper {
            Answer::Leave
        } else {
            Answer::Stay
        })
    }

    /// Only after a successful `gather`.
    pub(super) fn scan(&self, mut visit: impl FnMut(usize)) {
        for thread in self.threads.values() {
            let mut low = thread.stopped_at.load(Relaxed);
            if thread.id == self.stopper {
                // SAFETY: no handler writes the frame once `gather` has returned.
                let frame = unsafe { &*FRAME.0.get() };
                frame[..(self.boundary - low) / WORD]
                    .iter()
                    .copied()
                    .for_each(&mut visit);
                low = self.boundary;
            }
            // SAFETY: the thread is stopped below `low`. The kernel put its registers above that,
            // and below its red zone (suspend.roots).
            unsafe { words(low..thread.stack.end()) }.for_each(&mut visit);
        }
    }
}

impl Drop for Round<'_> {
    fn drop(&mut self) {
        ROLL_CALL.dismiss();
    }
}

/// # Safety
/// The range is aligned, and stays mapped while the iterator is used.
unsafe fn words(stack: Range<usize>) -> impl Iterator<Item = usize> {
    // SAFETY: by the caller's promise. The reads are volatile because, to Rust, a whole stack is
    // foreign memory with no one allocation behind it.
    let read = |at| unsafe { ptr::with_exposed_provenance::<usize>(at).read_volatile() };
    stack.step_by(WORD).map(read)
}

/// Calls itself until every register window has been spilled to its frame. SPARC has at most 32.
/// Linux does this before it runs a handler, but QEMU does not, and stable Rust has no `flushw`.
#[inline(never)]
fn spill_windows(count: u32) {
    if count > 0 {
        spill_windows(count - 1);
        black_box(());
    }
}

/// Uses no lock, allocation or thread-local variable (suspend.handler).
#[inline(never)]
pub(super) extern "C" fn handler(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    let errno = errno::errno();
    if cfg!(any(target_arch = "sparc", target_arch = "sparc64")) {
        spill_windows(32);
    }
    let marker = 0_usize;
    let here = black_box(&raw const marker).expose_provenance();
    // SAFETY: the round is borrowed by `gather`, which does not return while a handler has it.
    ROLL_CALL.attend(|round| unsafe { &*round.cast::<Round<'_>>() }.arrive(here));
    errno::set_errno(errno);
}
