//! Runs everything at once, checks it, and exits non-zero on any fault.
//!
//! The run is a series of rounds. Each has between 2 and 256 lanes, and down each lane goes a relay
//! of short-lived threads. A thread joins either the safe runtime or a raw heap beside it, and takes
//! random steps. Between rounds nothing runs, so the totals must be exact.
//!
//! The seed fixes each thread's choices, but not how the threads interleave.

mod graphs;
mod locks;
mod races;
#[cfg(unix)]
mod raw;
mod records;
mod tasks;
mod waits;
mod watch;

use fastrand::Rng;
use runtime_core::monitors::Policy;
use runtime_core::{Config, Error, Mutator, Runtime};
use std::iter;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};
use watch::{Memory, Watchdog};

const USAGE: &str = "usage: soak [--seconds N] [--seed S]";
const MAX_LANES: usize = 256;
const ROUND: Duration = Duration::from_millis(200);
const REPORTS: u32 = 10;

/// A thread of the safe runtime.
struct Worker {
    m: Mutator,
    rng: Rng,
}

impl Worker {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// Gives others a chance to interfere: with a collection, or by running in our place.
    fn dawdle(&mut self) -> Result<(), Error> {
        match self.rng.u32(..256) {
            0 => self.m.blocked(thread::yield_now),
            1..32 => _ = self.m.new_string("garbage that may start a collection")?,
            32..64 => self.m.poll(),
            64 if self.one_in(4) => _ = self.m.collect_slice()?,
            65 if self.one_in(16) => self.m.collect_young()?,
            _ => {}
        }
        Ok(())
    }
}

type Step = fn(&Soak, &mut Worker) -> Result<(), Error>;

/// Each step's name, weight and code.
const STEPS: &[(&str, usize, Step)] = &[
    ("plant a tree", 10, |s, w| s.graphs.plant(w)),
    ("graft a tree", 10, |s, w| s.graphs.graft(w)),
    ("check a tree", 5, |s, w| s.graphs.check(w)),
    ("lock accounts", 40, |s, w| s.locks.nest(w)),
    ("renew an account", 10, |s, w| s.locks.renew(w)),
    ("hash an account", 2, |s, w| s.locks.hash(w)),
    ("wait", 1, |s, w| s.waits.wait(w)),
    ("notify", 4, |s, w| s.waits.notify(w)),
    ("interrupt", 1, |s, w| s.waits.interrupt(w)),
    ("run tasks", 1, |s, w| s.tasks.run(w)),
    ("share a lock with tasks", 2, |s, w| {
        s.tasks.add_as_thread(w)
    }),
    ("use volatiles", 10, |s, w| s.races.volatiles(w)),
    ("copy arrays", 10, |s, w| s.races.arrays(w)),
    ("hide a record", 20, |s, w| s.records.hide(w)),
    ("replace a record", 20, |s, w| s.records.replace(w)),
    ("revive a record", 10, |s, w| s.records.revive(w)),
    ("finalise records", 2, |s, w| s.records.finalise(w)),
    ("copy records", 2, |s, w| s.records.copy(w)),
];

struct Soak {
    runtime: Runtime,
    graphs: graphs::Graphs,
    locks: locks::Locks,
    waits: waits::Waits,
    tasks: tasks::Tasks,
    races: races::Races,
    records: records::Records,
    #[cfg(unix)]
    raw: raw::Raw,
    watchdog: Watchdog,
    threads: AtomicUsize,
}

struct Round {
    end: Instant,
    /// The steps to draw from, each as often as its weight.
    menu: Vec<(&'static str, Step)>,
    open_lanes: AtomicUsize,
}

impl Soak {
    fn new(runtime: &Runtime, main: &mut Worker) -> Result<Self, Error> {
        Ok(Self {
            runtime: runtime.clone(),
            graphs: graphs::Graphs::new(main)?,
            locks: locks::Locks::new(&mut main.m)?,
            waits: waits::Waits::new(&mut main.m)?,
            tasks: tasks::Tasks::new(&mut main.m)?,
            races: races::Races::new(&mut main.m)?,
            records: records::Records::new(main)?,
            #[cfg(unix)]
            raw: raw::Raw::new()?,
            watchdog: Watchdog::start(runtime.clone()),
            threads: AtomicUsize::new(0),
        })
    }

    fn round(&self, main: &mut Worker, lanes: usize) -> Result<(), Error> {
        // Half of the rounds keep to a few kinds of step, so that those meet each other often.
        let (focused, focus) = (main.rng.bool(), main.rng.usize(..STEPS.len()));
        let mut menu = Vec::new();
        for (index, &(name, weight, step)) in STEPS.iter().enumerate() {
            if !focused || index == focus || main.one_in(6) {
                menu.extend(iter::repeat_n((name, step), weight));
            }
        }
        let round = Round {
            menu,
            end: Instant::now() + ROUND,
            open_lanes: AtomicUsize::new(lanes),
        };
        // The workers meet a cycle of marking at any stage, and in some rounds main hurries it on.
        for _ in 0..main.rng.u32(..256) {
            main.m.collect_slice()?;
        }
        let is_hurried = main.one_in(3);
        thread::scope(|scope| {
            for lane in 0..lanes {
                let rng = main.rng.fork();
                main.m.blocked(|| self.relay(scope, &round, lane, rng));
            }
            // Every worker may be waiting without a timeout, so someone else must wake them.
            while round.open_lanes.load(Relaxed) > 0 {
                self.waits.notify(main).expect("main notifies");
                self.waits.interrupt(main).expect("main interrupts");
                if is_hurried {
                    main.m.collect_slice().expect("main marks");
                }
                main.m.blocked(|| thread::sleep(Duration::from_micros(100)));
            }
        });
        main.m.verify()?;
        let collect = if main.rng.bool() {
            mark
        } else {
            Mutator::collect
        };
        self.records.audit(main, collect)?;
        self.locks.audit(&main.m);
        self.waits.audit(&main.m);
        self.tasks.audit(&mut main.m);
        self.races.audit(&main.m);
        #[cfg(unix)]
        self.raw.audit()?;
        let monitors = self.runtime.stats().monitors.monitors;
        assert!(
            monitors <= locks::ACCOUNTS + waits::GATES + tasks::TALLIES,
            "monitors leak"
        );
        self.watchdog.feed();
        Ok(())
    }

    /// Starts a lane's next thread, which starts the one after it unless the round is over.
    fn relay<'s>(&'s self, scope: &'s Scope<'s, '_>, round: &'s Round, lane: usize, mut rng: Rng) {
        let name = format!("lane {lane}");
        self.threads.fetch_add(1, Relaxed);
        let thread = thread::Builder::new().name(name.clone());
        let life = move || {
            let most_steps = 1 << rng.u32(..16);
            let steps = (0..rng.u32(..=most_steps)).take_while(|_| Instant::now() < round.end);
            let doing = |step| self.watchdog.note(lane, Some(step));
            let result = match rng.u32(..6) {
                #[cfg(unix)]
                0 => self.raw.polling(&name, rng.fork(), steps, doing),
                #[cfg(unix)]
                1 => self.raw.preemptible(&name, rng.fork(), steps, doing),
                _ => self.work(round, &name, rng.fork(), steps, doing),
            };
            result.expect("no step fails");
            self.watchdog.note(lane, None);
            if Instant::now() < round.end {
                self.relay(scope, round, lane, rng);
            } else {
                round.open_lanes.fetch_sub(1, Relaxed);
            }
        };
        thread.spawn_scoped(scope, life).expect("a thread starts");
    }

    fn work(
        &self,
        round: &Round,
        name: &str,
        rng: Rng,
        steps: impl Iterator,
        doing: impl Fn(&'static str),
    ) -> Result<(), Error> {
        doing("attach");
        let m = self.runtime.attach(name)?;
        let mut worker = Worker { m, rng };
        for _ in steps {
            let (name, step) = round.menu[worker.rng.usize(..round.menu.len())];
            doing(name);
            step(self, &mut worker)?;
            worker.m.poll();
        }
        doing("detach");
        // It cancels marking, so it must be rare enough for cycles to end.
        if worker.one_in(512) {
            worker.m.collect()?;
        }
        self.locks.abandon(worker)
    }

    fn report(&self, elapsed: Duration, memory: &Memory) {
        let runtime_core::Stats { heap, monitors, .. } = self.runtime.stats();
        print!(
            "{:5} s: {memory}, {} threads, {} minor and {} whole collections, {} slices in {} \
             cycles, {}, {} revocations, {} bulk rebiases, {} bulk revocations, {} inflations, {}",
            elapsed.as_secs(),
            self.threads.load(Relaxed),
            heap.minor_collections,
            heap.whole_collections,
            heap.slices,
            heap.marking_cycles,
            self.records,
            monitors.revocations,
            monitors.bulk_rebiases,
            monitors.bulk_revocations,
            monitors.inflations,
            self.waits,
        );
        #[cfg(unix)]
        print!(", {} raw collections", self.raw.collections());
        println!();
    }
}

/// Finds all garbage by marking. The cycle in progress may keep some, and the next keeps none.
fn mark(m: &mut Mutator) -> Result<(), Error> {
    for _ in 0..2 {
        while !m.collect_slice()? {}
    }
    Ok(())
}

fn run(length: Duration, seed: u64) -> Result<(), Error> {
    let config = Config::default().min_size(1 << 20).limit(256 << 20);
    let mut rng = Rng::with_seed(seed);
    // Far more forgiving than the default, which would soon leave no bias to revoke.
    let policy = Policy {
        rebias_after: 8,
        revoke_after: rng.u32(32..=64),
        decay: Duration::from_micros(rng.u64(25..100)),
    };
    let runtime = Runtime::with_bias_policy(config, policy)?;
    let fences = runtime_core::barriers::fence::init();
    println!("soak: {length:?}, seed {seed}, {fences:?} fences");
    let main = &mut Worker {
        m: runtime.attach("main")?,
        rng,
    };
    let soak = Soak::new(&runtime, main)?;
    let (mut memory, mut reported) = (Memory::default(), Duration::ZERO);
    for round in 0.. {
        // Two threads race hardest on a small machine, and the most threads take the most memory.
        let lanes = match round % 4 {
            0 if round % 16 == 0 => MAX_LANES,
            1 => 2,
            _ => {
                let most = MAX_LANES >> main.rng.u32(..7);
                main.rng.usize(2..=most)
            }
        };
        soak.round(main, lanes)?;
        memory.sample();
        let elapsed = soak.watchdog.elapsed();
        if elapsed >= reported + length / REPORTS || elapsed >= length {
            reported = elapsed;
            soak.report(elapsed, &memory);
        }
        if elapsed >= length {
            break;
        }
    }
    memory.assert_flat();
    let longest = soak.watchdog.longest_round();
    println!("soak: passed; the longest round took {longest:?}");
    Ok(())
}

fn options() -> Result<(Duration, u64), lexopt::Error> {
    use lexopt::prelude::*;
    let (mut seconds, mut seed) = (60_u32, fastrand::u64(..1_000_000));
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("seconds") => seconds = parser.value()?.parse()?,
            Long("seed") => seed = parser.value()?.parse()?,
            _ => return Err(argument.unexpected()),
        }
    }
    Ok((Duration::from_secs(seconds.into()), seed))
}

fn main() -> ExitCode {
    let (length, seed) = match options() {
        Ok(options) => options,
        Err(error) => {
            eprintln!("soak: {error}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    // A panic on any thread ends the run at once, since the others might wait for it for ever.
    std::panic::set_hook(Box::new(move |panic| {
        let thread = thread::current();
        let name = thread.name().unwrap_or_default();
        eprintln!("soak: FAILED with seed {seed}: {name} {panic}");
        std::process::exit(1);
    }));
    run(length, seed).expect("no call fails");
    ExitCode::SUCCESS
}
