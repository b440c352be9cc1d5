//! Builds and runs the loom models.

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::cargo;

pub(crate) fn run(sh: &Shell, args: &[&str]) -> Result<()> {
    let args = if args.is_empty() {
        cargo::PRODUCT
    } else {
        args
    };
    let dir = cargo::target_dir(sh).join("loom");
    Ok(test(sh).arg("--target-dir").arg(dir).args(args).run()?)
}

/// `cargo test` for the models.
pub(crate) fn test(sh: &Shell) -> Cmd<'_> {
    cmd!(sh, "cargo test --all-features --test loom")
        .env("RUSTFLAGS", "--cfg loom")
        // Loom takes a backtrace at each access if this is on.
        .env("RUST_BACKTRACE", "0")
}
