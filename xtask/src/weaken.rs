//! Weakens one ordering or fence at a time, and looks for a loom model that notices.
//!
//! It edits a copy of the workspace, so the checkout is safe however the run ends.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{cargo, loom};

/// The code that the models run. Assembly snapshots and litmus tests check the fences themselves.
const PROTOCOLS: &[&str] = &[
    "alloc-point/src",
    "barriers/src/microlock.rs",
    "barriers/src/safepoint",
    "barriers/src/suspend",
    "monitors/src",
];

/// Each ordering or fence, and what replaces it. `drop(())` is a call that does nothing.
const WEAKENINGS: &[(&str, &[&str])] = &[
    ("Acquire", &["Relaxed"]),
    ("Release", &["Relaxed"]),
    ("AcqRel", &["Acquire", "Release"]),
    // Loom hardly tells a `SeqCst` access from an `AcqRel` one, so there is no step between.
    ("SeqCst", &["Relaxed"]),
    ("fence(SeqCst)", &["fence(AcqRel)"]),
    ("fence::heavy()", &["fence::full()"]),
    ("fence::light()", &["drop(())"]),
    ("fence::compiler()", &["drop(())"]),
    ("fence::release()", &["drop(())"]),
    ("Mode::Asymmetric.light()", &["drop(())"]),
];

/// One change to one line.
struct Weakening<'a> {
    file: &'a str,
    line: usize,
    from: &'static str,
    to: &'static str,
    /// The whole file, changed.
    source: String,
}

pub(crate) fn run(sh: &Shell, paths: &[&str]) -> Result<()> {
    let paths = if paths.is_empty() { PROTOCOLS } else { paths };
    let files = list(sh, paths)?;
    ensure!(!files.is_empty(), "there is no file in {paths:?}");
    let copy = &copy_workspace(sh)?;
    let (mut tried, mut survivors) = (0, Vec::new());
    for files in files.chunk_by(|a, b| package(a) == package(b)) {
        let models = Models::check(copy, package(&files[0]))?;
        for file in files.iter().filter(|file| file.ends_with(".rs")) {
            let original = copy.read_file(file)?;
            for weakening in weakenings(file, &original) {
                copy.write_file(file, &weakening.source)?;
                let failure = models.first_failure()?;
                println!("{weakening}: {}", failure.unwrap_or("SURVIVED"));
                survivors.extend(failure.is_none().then(|| weakening.to_string()));
                tried += 1;
                copy.write_file(file, &original)?;
            }
        }
    }
    println!("\n{} of {tried} broke no model", survivors.len());
    survivors.iter().for_each(|it| println!("  {it}"));
    Ok(())
}

fn list(sh: &Shell, paths: &[&str]) -> Result<Vec<String>> {
    let names = cmd!(sh, "git ls-files -co --exclude-standard -- {paths...}").read()?;
    let present = names.lines().filter(|name| sh.path_exists(name));
    let mut files: Vec<_> = present.map(String::from).collect();
    files.sort_unstable();
    Ok(files)
}

fn package(file: &str) -> String {
    let folder = file.split_once('/').map_or(file, |(folder, _)| folder);
    match folder {
        "runtime-core" => folder.into(),
        part => format!("runtime-core-{part}"),
    }
}

/// Returns a shell in the copy, which has a target directory of its own.
fn copy_workspace(sh: &Shell) -> Result<Shell> {
    let (copy, dir) = (Shell::new()?, cargo::target_dir(sh).join("weaken"));
    sh.remove_path(dir.join("workspace"))?;
    copy.change_dir(sh.create_dir(dir.join("workspace"))?);
    copy.set_var("CARGO_TARGET_DIR", dir);
    for file in list(sh, &[])? {
        copy.write_file(&file, sh.read_binary_file(&file)?)?;
    }
    Ok(copy)
}

fn weakenings<'a>(file: &'a str, source: &str) -> Vec<Weakening<'a>> {
    let mut found = Vec::new();
    for &(from, replacements) in WEAKENINGS {
        for (at, _) in source.match_indices(from) {
            let (before, after) = (&source[..at], &source[at + from.len()..]);
            let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
            let is_ordering = !from.ends_with(')');
            let is_argument = after.trim_start().starts_with([',', ')']);
            if line.contains("//")
                || line.starts_with("use ")
                || is_ordering && (!is_argument || line.ends_with("fence("))
            {
                continue;
            }
            // The replacement brings its own path.
            let kept = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_:".contains(c));
            found.extend(replacements.iter().map(|&to| Weakening {
                file,
                line: before.matches('\n').count() + 1,
                from,
                to,
                source: [kept, &qualified(file, to), after].concat(),
            }));
        }
    }
    found.sort_by_key(|weakening| weakening.line);
    found
}

/// Spells a replacement so that it needs no import.
fn qualified(file: &str, code: &str) -> String {
    let barriers = if file.starts_with("barriers/") {
        "crate"
    } else {
        "barriers"
    };
    match code {
        "drop(())" => code.into(),
        "fence::full()" => format!("{barriers}::{code}"),
        "fence(AcqRel)" => format!("{barriers}::sync::fence({})", qualified(file, "AcqRel")),
        ordering => format!("{barriers}::sync::Ordering::{ordering}"),
    }
}

impl fmt::Display for Weakening<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, .. } = self;
        write!(f, "{file}:{line}: {} -> {}", self.from, self.to)
    }
}

/// One package's models, quickest first.
struct Models<'a> {
    sh: &'a Shell,
    package: String,
    names: Vec<String>,
}

impl<'a> Models<'a> {
    /// Fails unless every model passes as the code stands.
    fn check(sh: &'a Shell, package: String) -> Result<Self> {
        let binary = build(sh, &package)?;
        let listed = cmd!(sh, "{binary} --list").read()?;
        let mut timed = Vec::new();
        for name in listed.lines().filter_map(|it| it.strip_suffix(": test")) {
            let start = Instant::now();
            ensure!(passes(sh, &binary, name)?, "{name} fails unweakened");
            timed.push((start.elapsed(), name.to_owned()));
        }
        timed.sort_unstable();
        let names = timed.into_iter().map(|(_, name)| name).collect();
        Ok(Self { sh, package, names })
    }

    fn first_failure(&self) -> Result<Option<&str>> {
        let binary = build(self.sh, &self.package)?;
        for name in &self.names {
            if !passes(self.sh, &binary, name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

fn build(sh: &Shell, package: &str) -> Result<PathBuf> {
    // A weakening leaves imports unused.
    let build = loom::test(sh).env("RUSTFLAGS", "--cfg loom -Awarnings");
    let artifacts = cargo::artifacts(build.args(["--no-run", "--quiet", "-p", package]))?;
    let binary = artifacts.iter().find_map(|it| it["executable"].as_str());
    Ok(binary.context("cargo built no models")?.into())
}

fn passes(sh: &Shell, binary: &Path, model: &str) -> Result<bool> {
    let test = cmd!(sh, "{binary} --exact {model}").env("RUST_BACKTRACE", "0");
    Ok(test.ignore_status().output()?.status.success())
}
