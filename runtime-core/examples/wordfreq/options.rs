//! The command line. Nothing here uses runtime-core.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

pub(super) const USAGE: &str =
    "usage: wordfreq [--threads N] [--heap SIZE] [--top K] [--stats] FILE...";

pub(crate) struct Options {
    pub(super) threads: usize,
    pub(super) heap: Option<usize>,
    pub(super) top: usize,
    pub(super) stats: bool,
    pub(crate) files: Vec<PathBuf>,
}

impl Options {
    /// `None` asks for the usage.
    pub(crate) fn parse(
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Option<Self>, lexopt::Error> {
        use lexopt::prelude::*;
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let mut options = Self {
            threads,
            heap: None,
            top: 20,
            stats: false,
            files: Vec::new(),
        };
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(argument) = parser.next()? {
            match argument {
                Long("threads") => options.threads = parser.value()?.parse_with(parse_threads)?,
                Long("heap") => options.heap = Some(parser.value()?.parse_with(parse_size)?),
                Long("top") => options.top = parser.value()?.parse()?,
                Long("stats") => options.stats = true,
                Long("help") | Short('h') => return Ok(None),
                Value(path) => options.files.push(path.into()),
                _ => return Err(argument.unexpected()),
            }
        }
        if options.files.is_empty() {
            return Err("no file to read (`-` is standard input)".into());
        }
        Ok(Some(options))
    }
}

fn parse_threads(text: &str) -> Result<usize, &'static str> {
    let threads = text
        .parse()
        .ok()
        .filter(|threads| (1..=4096).contains(threads));
    threads.ok_or("--threads takes a number from 1 to 4096")
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let units = [
        (['K', 'k'], 1 << 10),
        (['M', 'm'], 1 << 20),
        (['G', 'g'], 1 << 30),
    ];
    let scaled = units
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)));
    let (digits, unit) = scaled.unwrap_or((text, 1));
    let size = digits
        .parse::<usize>()
        .ok()
        .and_then(|number| number.checked_mul(unit));
    size.ok_or("--heap takes a size such as 512K, 64M or 2G")
}
