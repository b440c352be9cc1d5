//! Runs the tests under Miri, with both of its aliasing models.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cargo;

/// Stacked Borrows, and Tree Borrows.
const MODELS: [&str; 2] = ["", "-Zmiri-tree-borrows"];

/// The tests whose threads race. A seed picks both their schedule and the stale values that they read.
const THREADED: &[&[&str]] = &[
    &[
        "-p=runtime-core-barriers",
        "--features=safepoint",
        "--tests",
    ],
    &["-p=runtime-core-monitors", "--tests"],
    &["-p=runtime-core-alloc-point", "--tests", "thread"],
    &["-p=runtime-core-intrinsics", "--test=kernels", "races::"],
    &["-p=runtime-core", "--tests", "thread"],
];

/// How many seeds each model gives to [`THREADED`], besides the one that it gives to every test.
const MORE_SEEDS: u32 = 2;

pub(crate) fn run(sh: &Shell, args: &[&str]) -> Result<()> {
    let (seeds, args) = match args {
        ["--seeds", count, args @ ..] => {
            let count = count.parse().ok().filter(|&count: &u16| count > 0);
            (
                Some(
                    count
                        .context("--seeds takes a number from 1 to 65535")?
                        .into(),
                ),
                args,
            )
        }
        _ => (None, args),
    };
    ensure!(
        cmd!(sh, "rustup run nightly cargo miri --version")
            .output()
            .is_ok(),
        "Miri is missing; install it with `rustup toolchain install nightly -c miri,rust-src`"
    );
    if !args.is_empty() {
        return test(sh, args, 0..seeds.unwrap_or(1));
    }
    test(sh, &cargo::or_product(args, cargo::ALL_BUT_SIGNALS), 0..1)?;
    let more = 1..1 + seeds.unwrap_or(MORE_SEEDS);
    THREADED
        .iter()
        .try_for_each(|args| test(sh, args, more.clone()))
}

/// Runs the tests once for each model and each of `rounds`, with a different seed every time.
fn test(sh: &Shell, args: &[&str], rounds: Range<u32>) -> Result<()> {
    let runs = rounds.flat_map(|round| (round * MODELS.len() as u32..).zip(MODELS));
    for (seed, model) in runs {
        let own = sh.var("MIRIFLAGS").unwrap_or_default();
        let flags = format!("-Zmiri-seed={seed} {model} {own}");
        let test = cmd!(sh, "rustup run nightly cargo miri test {args...}");
        let test = test.env("MIRIFLAGS", &flags).run();
        test.with_context(|| format!("with MIRIFLAGS='{}'", flags.trim()))?;
    }
    Ok(())
}
