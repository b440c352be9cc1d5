//! Whole programs that keep a large heap busy, beside the same programs on HotSpot and in Go.
//!
//! | Prefix | Heap |
//! |---|---|
//! | `heap.` | three times the live data, for every contender |
//! | `heap_tight.` | one and a half times the live data |
//! | `heap_default.` | no settings; gc-arena, which has no limit to set, joins in |
//! | `heap_10x.` | no settings, ten times the data and the steps, and no peers |
//! | `heap_barrier.` | a loop of stores, for the cost of the write barrier |
//!
//! To profile one program, or to see the heap's statistics, run it alone:
//!
//! ```sh
//! cargo bench --bench heap -- run PROGRAM [HEAP [SCALE [PASSES]]]
//! ```
//!
//! HEAP is `default` or a multiple of the live data. SCALE multiplies the data and the steps.

mod arena;
mod barrier;
mod graph;
mod server;
mod window;

use harness::{Entrant, Jdk, Outside, Pass, Side, Suite};
use runtime_core::{Config, Error, Mutator, Runtime};
use std::{env, io, process};

const MIB: usize = 1 << 20;

/// A program that has built its live data. Each call makes a pass of so many steps.
type Running = Box<dyn FnMut(u64) -> Result<Pass, Error>>;

#[derive(Clone, Copy)]
struct Program {
    name: &'static str,
    start: fn(Mutator, usize) -> Result<Running, Error>,
    on_gc_arena: Option<fn(usize) -> Running>,
    /// The number of entries, messages or vertices.
    size: usize,
    /// The live bytes for each of those, in our heap.
    bytes_each: usize,
    steps: u64,
}

const PROGRAMS: [Program; 4] = [
    Program {
        name: "server",
        start: server::start::<1>,
        on_gc_arena: Some(arena::server),
        size: 2_048_000,
        bytes_each: 128,
        steps: 4_000_000,
    },
    Program {
        name: "server_threads",
        start: server::start::<2>,
        on_gc_arena: None,
        size: 2_048_000,
        bytes_each: 128,
        steps: 3_200_000,
    },
    Program {
        name: "window",
        start: window::start,
        on_gc_arena: Some(arena::window),
        size: 200_000,
        bytes_each: 1048,
        steps: 3_200_000,
    },
    Program {
        name: "graph",
        start: graph::start,
        on_gc_arena: Some(arena::graph),
        size: 1 << 21,
        bytes_each: 72,
        steps: 12_000_000,
    },
];

impl Program {
    fn named(name: &str) -> Self {
        let program = PROGRAMS.into_iter().find(|it| it.name == name);
        program.expect("the programs are server, server_threads, window and graph")
    }

    fn scaled(self, scale: f64) -> Self {
        Self {
            size: (self.size as f64 * scale) as usize,
            steps: (self.steps as f64 * scale) as u64,
            ..self
        }
    }

    fn live_mib(self) -> usize {
        (self.size * self.bytes_each).div_ceil(MIB)
    }

    fn heap_mib(self, multiple: f64) -> usize {
        (self.live_mib() as f64 * multiple) as usize
    }
}

/// The generator that all three languages use, so that they do the same work.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }
}

fn attach(heap_mib: Option<usize>) -> Result<Mutator, Error> {
    let fixed = |mib| Config::default().min_size(mib * MIB).limit(mib * MIB);
    Runtime::new(heap_mib.map_or_else(Config::default, fixed))?.attach("main")
}

/// Runs one program in this process, and prints its figures.
fn run(name: &str, options: &[&str]) -> Result<(), Error> {
    let number = |at: usize| {
        let option = options.get(at).filter(|&&it| it != "default");
        option.map(|it| it.parse::<f64>().expect("an option is a number"))
    };
    let program = Program::named(name).scaled(number(1).unwrap_or(1.0));
    let m = attach(number(0).map(|multiple| program.heap_mib(multiple)))?;
    let runtime = m.runtime().clone();
    let mut running = (program.start)(m, program.size)?;
    println!("{name}: {} MiB live", program.live_mib());
    for _ in 0..number(2).unwrap_or(4.0) as usize {
        let Pass {
            time,
            stall,
            p999,
            checksum,
        } = running(program.steps)?;
        let peak = harness::peak_resident_mib(process::id()).unwrap_or(f64::NAN);
        println!(
            "time {time:.2?}, stall {stall:.2?}, 99.9% {p999:.2?}, peak {peak:.0} MiB, checksum {checksum}"
        );
    }
    println!("{:#?}", runtime.stats().heap);
    Ok(())
}

/// Answers the harness, whose requests are `STEPS PROGRAM SIZE`.
fn serve(start: impl Fn(Program, usize) -> Result<Running, Error>) -> Result<(), Error> {
    let mut running = None;
    for request in io::stdin().lines().map_while(Result::ok) {
        let [steps, name, size] = request.split(' ').collect::<Vec<_>>()[..] else {
            panic!("unreadable request: {request}");
        };
        let running = match &mut running {
            Some(running) => running,
            None => running.insert(start(Program::named(name), size.parse().unwrap())?),
        };
        println!("{}", running(steps.parse().unwrap())?);
    }
    Ok(())
}

fn ours(heap_mib: Option<usize>) -> Entrant {
    let heap = heap_mib.map_or("default".to_owned(), |mib| mib.to_string());
    Entrant {
        side: Side::Ours,
        name: "runtime-core".to_owned(),
        program: Outside::this_binary(&["serve", &heap]),
    }
}

fn peer(name: &str, program: Outside) -> Entrant {
    Entrant {
        side: Side::Peer,
        name: name.to_owned(),
        program,
    }
}

fn hotspot(collector: &str, live_mib: usize, heap_mib: Option<usize>) -> Entrant {
    let mut flags = format!("-XX:+Use{collector}GC -XX:+ExitOnOutOfMemoryError");
    if let Some(mib) = heap_mib {
        flags += &format!(" -Xms{mib}m -Xmx{mib}m -XX:+AlwaysPreTouch");
        flags += " -XX:+UseTransparentHugePages -XX:+UseCompactObjectHeaders";
        if matches!(collector, "Serial" | "Parallel") {
            // Their generations have fixed sizes, and the live data must fit in the old one.
            flags += &format!(" -Xmn{}m", (mib - live_mib) / 2);
        }
    }
    let flags: Vec<_> = flags.split(' ').collect();
    let java = Outside::java(Jdk::V25, harness::source!("../peers/Heap.java"), &flags);
    let name = if collector == "Z" { "ZGC" } else { collector };
    peer(&format!("HotSpot 25 {name}"), java)
}

fn go(heap_mib: Option<usize>) -> Entrant {
    let variables = heap_mib.map(|mib| format!("GOGC=off GOMEMLIMIT={mib}MiB"));
    let variables: Vec<_> = variables.iter().flat_map(|it| it.split(' ')).collect();
    peer(
        "Go",
        Outside::go(harness::source!("../peers/heap.go"), &variables),
    )
}

fn compare(suite: &mut Suite, prefix: &str, program: Program, entrants: &[Entrant]) {
    let Program {
        name, size, steps, ..
    } = program;
    suite.program(
        &format!("{prefix}.{name}"),
        &format!("{name} {size}"),
        steps,
        entrants,
    );
}

fn bench() {
    let mut suite = Suite::from_args();
    for (prefix, multiple) in [
        ("heap", Some(3.0)),
        ("heap_tight", Some(1.5)),
        ("heap_default", None),
    ] {
        for program in PROGRAMS {
            let heap = multiple.map(|multiple| program.heap_mib(multiple));
            let mut entrants = vec![ours(heap)];
            let collectors = ["Serial", "Parallel", "G1", "Z"];
            entrants.extend(collectors.map(|it| hotspot(it, program.live_mib(), heap)));
            entrants.push(go(heap));
            if heap.is_none() && program.on_gc_arena.is_some() {
                entrants.push(peer(
                    "gc-arena",
                    Outside::this_binary(&["serve", "gc-arena"]),
                ));
            }
            compare(&mut suite, prefix, program, &entrants);
        }
    }
    for program in PROGRAMS {
        compare(&mut suite, "heap_10x", program.scaled(10.0), &[ours(None)]);
    }
    barrier::bench(&mut suite);
}

fn main() -> Result<(), Error> {
    let args: Vec<_> = env::args().skip(1).collect();
    let words = args
        .iter()
        .map(String::as_str)
        .filter(|&it| it != "--bench");
    match words.collect::<Vec<_>>()[..] {
        ["run", name, ref options @ ..] => return run(name, options),
        ["serve", "gc-arena"] => {
            return serve(|it, size| Ok(it.on_gc_arena.expect("one thread")(size)));
        }
        ["serve", heap] => return serve(|it, size| (it.start)(attach(heap.parse().ok())?, size)),
        // `cargo test --benches` checks each program at a small size.
        [] if args.is_empty() => {
            for program in PROGRAMS {
                run(program.name, &["default", "0.01"])?;
            }
        }
        _ => {}
    }
    bench();
    Ok(())
}
