//! Times a workload beside its peers. One definition serves criterion and `cargo xtask bench`.
//!
//! A *row* is one workload. Its *contenders* are our interfaces and the peers. Each is a closure
//! that runs the workload a given number of times, checks the result, and returns the time taken.
//!
//! ```no_run
//! use std::hint::black_box;
//!
//! let mut suite = harness::Suite::from_args();
//! suite.row("example.sum", |row| {
//!     // Runs only if the row is selected. The contenders may borrow from here.
//!     let data = vec![1_u64; 64];
//!     row.ops(64)
//!         .ours("fold", |n| harness::repeat(n, || black_box(&data).iter().fold(0, |a, b| a + b)))
//!         .peer("sum", |n| harness::repeat(n, || black_box(&data).iter().sum::<u64>()))
//!         .run()
//! });
//! ```
//!
//! | Arguments of a bench binary | What it does |
//! |---|---|
//! | `PREFIX...` | times, in interleaved rounds, every id with such a prefix, and prints ratios |
//! | `--exact ID...` | the same for whole ids |
//! | `--out FILE` | also appends the results to FILE as [`Line`]s |
//! | `--bench` (`cargo bench`) | gives the rows' Rust contenders to criterion; rounds without that feature |
//! | none (`cargo test --benches`) | runs each row's Rust contenders once, as a test |

mod outside;
mod placement;
mod program;
mod record;
mod rounds;
mod row;
mod suite;

use std::hint::black_box;
use std::time::{Duration, Instant};

pub use outside::{Jdk, Outside, Process, Source};
pub use placement::{median_placed, skew};
pub use program::{Entrant, Gaps, Pass, peak_resident_mib};
pub use record::{Chart, Line, Record, Side, fastest_peer, table};
pub use row::{Done, Row};
pub use suite::Suite;

/// Times one call of `body`.
#[inline]
pub fn time<T>(body: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = black_box(body());
    let elapsed = start.elapsed();
    drop(result);
    elapsed
}

/// Times `iterations` calls of `body`, keeping each result from the optimiser.
#[inline]
pub fn repeat<T>(iterations: u64, mut body: impl FnMut() -> T) -> Duration {
    time(|| {
        for _ in 0..iterations {
            black_box(body());
        }
    })
}
