//! Wall time and processor time, and the work that the programs do outside their locks.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

/// The operations of each thread in one iteration, so that starting the threads counts for little.
pub(crate) const BATCH: u64 = 10_000;

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall,
    #[cfg(unix)]
    Cpu,
}

impl Clock {
    /// Each with the suffix of its rows.
    pub(crate) const ALL: &[(&str, Self)] = &[
        ("", Self::Wall),
        #[cfg(unix)]
        ("_cpu", Self::Cpu),
    ];

    pub(crate) fn time(self, body: impl FnOnce()) -> Duration {
        match self {
            Self::Wall => harness::time(body),
            #[cfg(unix)]
            Self::Cpu => {
                let start = cpu_time();
                body();
                cpu_time() - start
            }
        }
    }

    /// Times `body` on each of `count` threads.
    pub(crate) fn threads(self, count: u64, body: impl Fn(u64) + Sync) -> Duration {
        let body = &body;
        self.time(|| {
            thread::scope(|scope| (0..count).for_each(|at| _ = scope.spawn(move || body(at))))
        })
    }
}

#[cfg(unix)]
fn cpu_time() -> Duration {
    // SAFETY: zeros are a valid `timespec`, which the call only writes.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        assert_eq!(
            libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time),
            0
        );
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A hundred dependent multiplications: about 100 ns.
#[inline]
pub(crate) fn work(seed: u64) {
    black_box((0..100).fold(black_box(seed), |x, _| x.wrapping_mul(x) ^ 5));
}
