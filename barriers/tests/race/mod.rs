//! Runs two threads against each other, and judges the result beside a control.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use runtime_core_barriers::{Scalar, Volatile, fence};

const WINDOW: Duration = Duration::from_millis(15);
/// Steps between two readings of the clock.
const BATCH: usize = if cfg!(miri) { 16 } else { 256 };
/// Words enough to overflow the caches, which Miri does not have.
const BALLAST: usize = if cfg!(miri) { 4 } else { 1 << 23 };

/// Keeps a value off its neighbours' cache lines, where it would hide reorderings.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Apart<T>(pub(crate) T);

/// Parallel tests would leave a racing pair one core between them.
pub(crate) fn take_the_cores() -> MutexGuard<'static, ()> {
    static CORES: Mutex<()> = Mutex::new(());
    CORES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Repeats both steps, side by side, for a short time. Returns how often each said `true`.
pub(crate) fn race(
    first: impl FnMut() -> bool + Send,
    second: impl FnMut() -> bool + Send,
) -> [usize; 2] {
    fn repeat(start: &Barrier, done: &AtomicBool, mut step: impl FnMut() -> bool) -> usize {
        start.wait();
        let (began, mut count) = (Instant::now(), 0);
        loop {
            count += (0..BATCH).filter(|_| step()).count();
            if done.load(Relaxed) || began.elapsed() > WINDOW {
                done.store(true, Relaxed);
                return count;
            }
        }
    }

    let _cores = take_the_cores();
    let (start, done) = (Barrier::new(2), AtomicBool::new(false));
    thread::scope(|scope| {
        let other = scope.spawn(|| repeat(&start, &done, second));
        [repeat(&start, &done, first), other.join().unwrap()]
    })
}

/// The store-buffering test, as Dekker's lock. Each side stores `raised` to its own flag, and then
/// loads the other's: `side(mine, raised, theirs)`. If both see a lowered flag, both enter.
///
/// Returns the updates that were lost because of that.
pub(crate) fn store_buffering<T: Scalar + PartialEq + Default>(
    raised: impl Fn() -> T + Sync,
    first: impl Fn(&Volatile<T>, T, &Volatile<T>) -> T + Sync,
    second: impl Fn(&Volatile<T>, T, &Volatile<T>) -> T + Sync,
) -> usize {
    let [Apart(a), Apart(b)] = &<[Apart<Volatile<T>>; 2]>::default();
    let Apart(entries) = &Apart(AtomicUsize::new(0));
    let finish = |mine: &Volatile<T>, theirs: T| {
        let entered = theirs == T::default();
        if entered {
            fence::acquire();
            entries.store(entries.load(Relaxed) + 1, Relaxed);
        }
        fence::release();
        mine.store_plain(T::default());
        if !entered {
            // Leaves the other side a gap in which to see this flag lowered.
            (0..4).for_each(|_| std::hint::spin_loop());
        }
        entered
    };
    let [by_first, by_second] = race(
        || finish(a, first(a, raised(), b)),
        || finish(b, second(b, raised(), a)),
    );
    by_first + by_second - entries.load(Relaxed)
}

/// A side for [`store_buffering`] with `fence` between a plain store and a plain load.
pub(crate) fn with<T: Scalar>(fence: impl Fn()) -> impl Fn(&Volatile<T>, T, &Volatile<T>) -> T {
    move |mine, raised, theirs| {
        mine.store_plain(raised);
        fence();
        theirs.load_plain()
    }
}

/// Fails if `subject` ever counts a forbidden outcome. That means something only if `control`, the
/// same test without the ordering, counts one; otherwise this says "inconclusive".
pub(crate) fn forbid(name: &str, subject: impl Fn() -> usize, control: impl Fn() -> usize) {
    // Two threads may share a core for a while, so a run counts only between two controls
    // that showed the outcome.
    let mut before = control();
    for _ in 0..4 {
        assert_eq!(subject(), 0, "{name}: a forbidden outcome appeared");
        let after = control();
        if before > 0 && after > 0 {
            return;
        }
        before = after;
    }
    inconclusive(
        name,
        "the control did not reliably show a forbidden outcome",
    );
}

pub(crate) fn inconclusive(name: &str, why: &str) {
    // Unlike `eprintln!`, this gets past the test runner's capture.
    let line = format!("inconclusive: {name}: {why}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Tests the light fence against the heavy one, in whichever mode the process has.
pub(crate) fn light_against_heavy() {
    // Registering in the middle of the race would use up its time.
    fence::init();
    // A store leaves its core in less time than any system call takes, which would hide a call that
    // did nothing. So the light side's store queues behind others that miss the cache.
    let ballast: Vec<_> = (0..BALLAST).map(|_| AtomicUsize::new(1)).collect();
    let Apart(cursor) = &Apart(AtomicUsize::new(0));
    let delayed = |light: fn()| {
        let ballast = &ballast;
        move |mine: &Volatile<bool>, raised, theirs: &Volatile<bool>| {
            let mut at = cursor.load(Relaxed);
            for _ in 0..BALLAST.min(32) {
                at = at.wrapping_mul(1_664_525).wrapping_add(1_013_904_223) % BALLAST;
                ballast[at].store(0, Relaxed);
            }
            cursor.store(at, Relaxed);
            with(light)(mine, raised, theirs)
        }
    };
    // The rare side keeps its flag lowered part of the time, or the other would never get in.
    let rare = |heavy: fn()| {
        move |mine: &Volatile<bool>, raised, theirs: &Volatile<bool>| {
            (0..12).for_each(|_| std::hint::spin_loop());
            with(heavy)(mine, raised, theirs)
        }
    };
    let stub = || {
        fence::full();
        std::hint::black_box(std::process::id());
        fence::full();
    };
    let subject = || store_buffering(|| true, delayed(fence::light), rare(fence::heavy));
    let control = || store_buffering(|| true, delayed(fence::compiler), rare(stub));
    forbid("light against heavy", subject, control);
}
