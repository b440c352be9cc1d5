//! Lints the crates for the platforms that have code of their own.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::cargo::{self, PRODUCT};

/// Each target, what to lint, and the crates of `std` to build if rustup has not installed it.
#[rustfmt::skip]
const PLATFORMS: &[(&str, &[&str], &str)] = &[
    // The workflow runs the tests natively on these two, so the tests must compile too.
    ("aarch64-apple-darwin",      &["--all-features", "--lib", "--tests"], "std"),
    ("x86_64-pc-windows-msvc",    &["--all-features", "--lib", "--tests"], "std"),
    ("aarch64-linux-android",     &["--all-features"],                     "std"),
    ("x86_64-unknown-linux-musl", &["--all-features"],                     "std"),
    ("wasm32-wasip1",             &["--all-features"],                     "std,panic_abort"),
    ("wasm32-unknown-unknown",    &["--all-features"],                     "std,panic_abort"),
    ("thumbv7em-none-eabi",       &["--no-default-features"],              "core,alloc"),
];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let dir = cargo::target_dir(sh).join("cross");
    for &(triple, selection, std_crates) in PLATFORMS {
        let target = cargo::target_args(sh, triple, std_crates)?;
        let lint = cmd!(
            sh,
            "cargo clippy --quiet --keep-going --target-dir {dir} {target...} {PRODUCT...}"
        );
        let lint = lint.args(selection).args(["--", "-D", "warnings"]);
        lint.env("RUSTC_BOOTSTRAP", "1").run()?;
    }
    Ok(())
}
