//! The wordfreq example on 100 MB of text.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/wordfreq/main.rs"]
mod example;

use crate::{HEAP_MIB, hotspots, runtime};
use harness::Suite;
use runtime_core::{Runtime, intrinsics::Str};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const BYTES: usize = 100_000_000;

/// Appends the text of the HTML pages below `path`, in order of name, until there is enough.
fn gather(path: &Path, text: &mut String) -> io::Result<()> {
    if text.len() >= BYTES {
    } else if path.is_dir() {
        let children = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut children = children.collect::<io::Result<Vec<_>>>()?;
        children.sort();
        children.iter().try_for_each(|child| gather(child, text))?;
    } else if path
        .extension()
        .is_some_and(|extension| extension == "html")
    {
        for tagged in fs::read_to_string(path)?
            .split('<')
            .filter(|tagged| !tagged.starts_with("script"))
        {
            if let Some((_, between)) = tagged
                .split_once('>')
                .filter(|(_, between)| !between.trim().is_empty())
            {
                text.extend([between.trim(), " "]);
            }
        }
    }
    Ok(())
}

/// `WORDFREQ_TEXT`, or else the text of the Rust documentation that rustup installs.
fn corpus() -> io::Result<PathBuf> {
    let path = env::var_os("WORDFREQ_TEXT").map_or_else(
        || Path::new(env!("CARGO_TARGET_TMPDIR")).join("words.txt"),
        PathBuf::from,
    );
    if !path.exists() {
        let sysroot = Command::new("rustc")
            .arg("--print=sysroot")
            .output()?
            .stdout;
        let docs = Path::new(String::from_utf8_lossy(&sysroot).trim()).join("share/doc/rust/html");
        let mut text = String::new();
        gather(&docs, &mut text)?;
        if text.len() < BYTES {
            return Err(io::Error::other("the rust-docs component is missing"));
        }
        fs::write(&path, text)?;
    }
    Ok(path)
}

fn top_twenty(runtime: &Runtime, path: &Path) -> String {
    let arguments = [
        "--threads=2".into(),
        format!("--heap={HEAP_MIB}M").into(),
        path.into(),
    ];
    let (options, mut out) = (
        example::Options::parse(arguments).unwrap().unwrap(),
        Vec::new(),
    );
    let input = example::Input::new(&options.files, io::empty());
    example::count_words(runtime, &options, input, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub(crate) fn bench(suite: &mut Suite) {
    suite.row("wordfreq.jdk25", |row| {
        let path = match corpus() {
            Ok(path) => path,
            Err(error) => {
                eprintln!("skipping wordfreq: {error}; or set WORDFREQ_TEXT to a UTF-8 file");
                return row.run();
            }
        };
        // Java checks its table against ours, so each confirms the other.
        let warm = runtime();
        let table = top_twenty(&warm, &path);
        let hash = Str::Utf16(&table.encode_utf16().collect::<Vec<_>>()).hash_code();
        let check = |runtime: &Runtime| assert_eq!(top_twenty(runtime, &path), table);
        // HotSpot keeps its heap from run to run, so it takes no page faults.
        let row = row
            .ours("heap kept", |n| harness::repeat(n, || check(&warm)))
            .ours("new heap each run", |n| {
                harness::repeat(n, || check(&runtime()))
            });
        let request = format!("count 2 {hash} {}", path.display());
        hotspots(row, harness::source!("../peers/WordFreq.java"), &request).run()
    });
}
