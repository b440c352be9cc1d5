//! The project's checks and benchmarks. docs/testing.md says what each one shows.

mod asm;
mod bench;
mod cargo;
mod cross;
mod listing;
mod loom;
mod miri;
mod package;
mod platforms;
mod weaken;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  asm [--bless] [ARCH]            compare fences and hot paths with their snapshots
  bench [--charts] [-p PACKAGE] [PREFIX]
                                  time the rows whose id starts with PREFIX, beside their peers
  ci [STAGE...]                   run .ci/run, installing nothing
  cross [TARGET [ARGS]]           run the tests for other CPUs, musl, Windows and wasm32
  features                        lint every combination of features
  loom [ARGS]                     check the loom models
  miri [--seeds N] [ARGS]         run the tests under Stacked Borrows and Tree Borrows
  package                         run wordfreq from the packaged crates and from a git URL
  platforms                       lint for macOS, Windows, Android, musl, wasm32 and bare metal
  sanitize [address|thread [ARGS]]
                                  run the tests under the sanitizers
  soak [--seconds N] [--seed S]   run everything at once, checking invariants
  weaken [PATH...]                list the orderings and fences that no loom model needs

ARGS go to `cargo test` in place of the whole workspace, for example `-p runtime-core-monitors`.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match run(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[&str]) -> Result<()> {
    let sh = &Shell::new()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    sh.change_dir(root.expect("xtask is inside the workspace"));
    match args {
        ["asm", args @ ..] => asm::run(sh, args),
        ["bench", args @ ..] => bench::run(sh, args),
        ["ci", stages @ ..] => Ok(cmd!(sh, "bash .ci/run --no-install {stages...}").run()?),
        ["cross", args @ ..] => cross::run(sh, args),
        ["features"] => package::features(sh),
        ["loom", args @ ..] => loom::run(sh, args),
        ["miri", args @ ..] => miri::run(sh, args),
        ["package"] => package::run(sh),
        ["platforms"] => platforms::run(sh),
        ["sanitize"] => sanitize(sh, "address", &[]).and_then(|()| sanitize(sh, "thread", &[])),
        ["sanitize", kind @ ("address" | "thread"), args @ ..] => sanitize(sh, kind, args),
        ["soak", args @ ..] => Ok(cmd!(
            sh,
            "cargo run --release -p runtime-core --features signals --example soak -- {args...}"
        )
        .run()?),
        ["weaken", paths @ ..] => weaken::run(sh, paths),
        _ => bail!(USAGE),
    }
}

fn sanitize(sh: &Shell, kind: &str, args: &[&str]) -> Result<()> {
    let mut args = cargo::or_product(args, cargo::ALL_BUT_SIGNALS);
    let dir = cargo::target_dir(sh).join(kind);
    let mut test = cmd!(
        sh,
        "cargo test --target host-tuple --target-dir {dir} --tests"
    )
    .env("RUSTC_BOOTSTRAP", "1")
    .env("RUSTFLAGS", format!("-Zsanitizer={kind}"));
    if kind == "thread" {
        // The sanitizer must see inside std's locks, and cannot see what the kernel orders.
        cargo::require_std_source(sh)?;
        test = test
            .arg("-Zbuild-std")
            .env("RUNTIME_CORE_FENCES", "fallback");
        // Nor does it understand fences, and one alone publishes an object to a running flip.
        args.extend((!args.contains(&"--")).then_some("--"));
        args.push("--skip=a_running_flip_sees_every_object");
        // It ends a child of `fork` that starts a thread, as the tasks' timer does.
        args.push("--skip=sleeps_across_a_fork");
    }
    Ok(test.args(args).run()?)
}
