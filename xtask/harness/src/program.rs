//! Whole programs, measured for stalls and memory as well as for time.
//!
//! Each contender runs alone in a fresh process, so that its memory is its own and its background
//! threads slow nobody else. It builds its data, makes one pass to warm up, and then makes the
//! passes that count. It answers each request with a [`Pass`].

use std::fmt;
use std::fs;
use std::time::{Duration, Instant};

use crate::{Outside, Record, Side};

/// A peer whose warm-up takes longer than this makes one more pass, and not three.
const SLOW_PASS: Duration = Duration::from_millis(2500);
/// A peer that takes longer than this over a pass is left out.
const HOPELESS_PASS: Duration = Duration::from_secs(60);

/// Notes the gaps in one thread's progress, which is how a program sees its collector.
#[derive(Debug)]
pub struct Gaps {
    last: Instant,
    gaps: Vec<Duration>,
}

impl Gaps {
    /// The steps between two readings of the clock. The Java and Go programs use the same number.
    pub const STEPS: u64 = 64;

    /// Starts the clock, for a pass of so many steps.
    pub fn start(steps: u64) -> Self {
        Self {
            gaps: Vec::with_capacity((steps / Self::STEPS) as usize),
            last: Instant::now(),
        }
    }

    /// Reports that the step of this number, counted from 0, is done.
    #[inline]
    pub fn after(&mut self, step: u64) {
        if (step + 1).is_multiple_of(Self::STEPS) {
            let now = Instant::now();
            self.gaps.push(now - self.last);
            self.last = now;
        }
    }
}

/// What one pass of a program reports. As text, it is four integers, with times in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// The time of the busiest thread.
    pub time: Duration,
    /// The longest gap on any thread.
    pub stall: Duration,
    /// The 99.9th percentile of the gaps.
    pub p999: Duration,
    /// The program's result, on which all contenders must agree.
    pub checksum: u64,
}

impl Pass {
    /// Sums up the gaps of each of the program's threads.
    pub fn of(threads: &[Gaps], checksum: u64) -> Self {
        let time = threads.iter().map(|it| it.gaps.iter().sum()).max();
        let mut gaps: Vec<_> = threads.iter().flat_map(|it| &it.gaps).copied().collect();
        gaps.sort_unstable();
        let at = |index| gaps.get(index).copied().unwrap_or_default();
        Self {
            time: time.unwrap_or_default(),
            stall: at(gaps.len().saturating_sub(1)),
            p999: at(gaps.len() * 999 / 1000),
            checksum,
        }
    }

    fn parse(line: &str) -> Option<Self> {
        let mut numbers = line.split_whitespace().map(|word| word.parse().ok());
        let mut next = || numbers.next().flatten();
        Some(Self {
            time: Duration::from_nanos(next()?),
            stall: Duration::from_nanos(next()?),
            p999: Duration::from_nanos(next()?),
            checksum: next()?,
        })
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [time, stall, p999] = [self.time, self.stall, self.p999].map(|it| it.as_nanos());
        write!(f, "{time} {stall} {p999} {}", self.checksum)
    }
}

/// The most memory that a process has had resident, in MiB. Only Linux tells.
pub fn peak_resident_mib(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|it| it.strip_prefix("VmHWM:"))?;
    let kib: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

/// One implementation of a whole program, with its settings.
#[derive(Clone, Debug)]
pub struct Entrant {
    /// Whose code it is.
    pub side: Side,
    /// Its name in reports.
    pub name: String,
    /// How to start it.
    pub program: Outside,
}

/// The ids of a program's rows are its own id with these endings.
pub(crate) const FIGURES: [&str; 5] = ["", "_stall", "_worst_stall", "_p999", "_memory"];

/// Runs each entrant in turn, and returns the rows of [`FIGURES`].
pub(crate) fn measure(id: &str, workload: &str, steps: u64, entrants: &[Entrant]) -> Vec<Record> {
    let mut checksums = Vec::new();
    let mut rows = FIGURES.map(|_| Vec::new());
    for entrant in entrants {
        let Some((passes, memory)) = run(entrant, workload, steps) else {
            continue;
        };
        for (at, pass) in passes.iter().enumerate() {
            if at == checksums.len() {
                checksums.push(pass.checksum);
            }
            assert_eq!(pass.checksum, checksums[at], "{id}: {}", entrant.name);
        }
        let sorted = |figure: fn(&Pass) -> Duration| {
            let mut values: Vec<_> = passes[1..].iter().map(figure).collect();
            values.sort_unstable();
            Vec::from_iter(values.iter().map(|it| it.as_nanos() as f64))
        };
        let median = |values: &[f64]| {
            let median = values[values.len() / 2];
            Some((
                median,
                "ns",
                (values[values.len() - 1] - values[0]) / median,
            ))
        };
        let stalls = sorted(|it| it.stall);
        let figures = [
            median(&sorted(|it| it.time)),
            median(&stalls),
            stalls.last().map(|&worst| (worst, "ns", 0.0)),
            median(&sorted(|it| it.p999)),
            memory.map(|mib| (mib, "MiB", 0.0)),
        ];
        for ((row, ending), figure) in rows.iter_mut().zip(FIGURES).zip(figures) {
            row.extend(figure.map(|(value, unit, spread)| Record {
                id: format!("{id}{ending}"),
                x: None,
                side: entrant.side,
                name: entrant.name.clone(),
                value,
                unit: unit.to_owned(),
                spread,
            }));
        }
    }
    rows.concat()
}

/// An entrant's passes, the warm-up first, and its peak memory. A peer may be missing, or may not
/// fit in the heap that it was given.
fn run(entrant: &Entrant, workload: &str, steps: u64) -> Option<(Vec<Pass>, Option<f64>)> {
    let mut process = entrant.program.start()?;
    let limit = match entrant.side {
        Side::Ours => Duration::MAX,
        Side::Peer => HOPELESS_PASS,
    };
    let mut pass = || {
        let pass = Pass::parse(&process.exchange_within(workload, steps, limit));
        if pass.is_none() {
            let failure = format!("{} did not finish `{workload}`", entrant.name);
            assert_eq!(entrant.side, Side::Peer, "{failure}");
            eprintln!("{failure}");
        }
        pass
    };
    let mut passes = vec![pass()?];
    let slow = entrant.side == Side::Peer && passes[0].time > SLOW_PASS;
    for _ in 0..if slow { 1 } else { 3 } {
        passes.push(pass()?);
    }
    Some((passes, peak_resident_mib(process.id())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_takes_its_stalls_from_every_thread() {
        let thread = |micros: std::ops::Range<u64>| Gaps {
            last: Instant::now(),
            gaps: micros.map(Duration::from_micros).collect(),
        };
        let pass = Pass::of(&[thread(1000..2000), thread(0..1000)], 7);
        assert_eq!(pass.to_string(), "1499500000 1999000 1998000 7");
        assert_eq!(Pass::parse(&pass.to_string()), Some(pass));
        assert_eq!(Pass::parse("1 2 3"), None);
    }
}
