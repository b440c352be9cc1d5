//! Counts words as a Java program would: managed strings, synchronized hash tables, a volatile
//! counter, and wait and notify, while the collector moves all of it.
//!
//! A word is a run of characters between Unicode white space. Files are UTF-8, or UTF-16 with a
//! byte-order mark, and `-` is standard input.
//!
//! `table` and `job` are the parts that use the library.

#![forbid(unsafe_code)]

mod input;
mod job;
mod options;
mod table;

pub(crate) use input::Input;
pub(crate) use job::count_words;
pub(crate) use options::Options;

use options::USAGE;
use runtime_core::intrinsics::Level;
use runtime_core::{Config, Error, Runtime, Stats};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::ExitCode;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn run(
    options: &Options,
    input: Input<'_>,
    out: impl Write,
    mut log: impl Write,
) -> Result<(), Failure> {
    let sized = |size| Config::default().min_size(size).limit(size);
    let runtime = Runtime::new(options.heap.map_or_else(Config::default, sized))?;
    count_words(&runtime, options, input, out)?;
    if options.stats {
        _ = writeln!(log, "{}", report(&runtime.stats()));
    }
    Ok(())
}

pub(crate) fn report(Stats { heap, monitors, .. }: &Stats) -> String {
    format!(
        "collections: {}\nlongest pause: {:.2?}\nbytes allocated: {}\nrevocations: {}\n\
         inflations: {}\nSIMD level: {}",
        heap.collections,
        heap.longest_pause,
        heap.bytes_allocated,
        monitors.revocations,
        monitors.inflations,
        Level::current(),
    )
}

/// The whole program, apart from the process around it.
pub(crate) fn wordfreq(
    arguments: impl IntoIterator<Item = OsString>,
    stdin: impl Read + Send,
    mut out: impl Write,
    mut log: impl Write,
) -> ExitCode {
    let result = match Options::parse(arguments) {
        Ok(Some(options)) => run(&options, Input::new(&options.files, stdin), out, &mut log),
        Ok(None) => writeln!(out, "{USAGE}").map_err(Failure::from),
        Err(error) => Err(format!("{error}; {USAGE}").into()),
    };
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    let hint = if error.is::<Error>() {
        "; try a larger --heap"
    } else {
        ""
    };
    _ = writeln!(log, "wordfreq: {error}{hint}");
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    wordfreq(
        std::env::args_os().skip(1),
        io::stdin(),
        io::stdout(),
        io::stderr(),
    )
}
