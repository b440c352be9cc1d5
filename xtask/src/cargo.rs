//! What the commands need to know about cargo and the toolchain.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// Selects the workspace less its tooling, which spares a build of criterion.
pub(crate) const PRODUCT: &[&str] = &[
    "--workspace",
    "--exclude=xtask",
    "--exclude=harness",
    "--exclude=probes",
];

/// Neither Miri nor a sanitizer can run threads that are stopped by signal.
pub(crate) const ALL_BUT_SIGNALS: &str =
    "--features=runtime-core/abi,runtime-core/lock_api,runtime-core/tracing";

/// The user's arguments for `cargo test`, or by default the whole product with `features`.
pub(crate) fn or_product<'a>(args: &[&'a str], features: &'a str) -> Vec<&'a str> {
    match args {
        [] => [PRODUCT, &[features]].concat(),
        _ => args.to_vec(),
    }
}

pub(crate) fn target_dir(sh: &Shell) -> PathBuf {
    let dir = sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    sh.current_dir().join(dir)
}

/// Fails with the command that installs `program`, unless it runs.
pub(crate) fn require(sh: &Shell, program: &str, install: &str) -> Result<()> {
    let found = cmd!(sh, "{program} --version")
        .ignore_status()
        .output()
        .is_ok();
    ensure!(found, "{program} is missing; install it with `{install}`");
    Ok(())
}

pub(crate) fn require_std_source(sh: &Shell) -> Result<()> {
    let sysroot = cmd!(sh, "rustc --print sysroot").read()?;
    ensure!(
        Path::new(&sysroot)
            .join("lib/rustlib/src/rust/library")
            .exists(),
        "the standard library's source is missing; install it with `rustup component add rust-src`"
    );
    Ok(())
}

fn is_installed(sh: &Shell, triple: &str) -> Result<bool> {
    let libraries = cmd!(sh, "rustc --print target-libdir --target {triple}").read()?;
    Ok(Path::new(&libraries).exists())
}

/// For the targets that link with files which only rustup supplies.
pub(crate) fn require_target(sh: &Shell, triple: &str) -> Result<()> {
    ensure!(
        is_installed(sh, triple)?,
        "the target {triple} is missing; install it with `rustup target add {triple}`"
    );
    Ok(())
}

/// The arguments that build for `triple`. They need `RUSTC_BOOTSTRAP=1`, because they build
/// `std_crates` from source unless rustup has installed the target.
pub(crate) fn target_args(sh: &Shell, triple: &str, std_crates: &str) -> Result<Vec<String>> {
    let mut args = vec![format!("--target={triple}")];
    if !is_installed(sh, triple)? {
        require_std_source(sh)?;
        args.push(format!("-Zbuild-std={std_crates}"));
    }
    Ok(args)
}

/// Runs a build, and returns cargo's description of each thing built.
pub(crate) fn artifacts(build: Cmd<'_>) -> Result<Vec<Value>> {
    let messages = build
        .arg("--message-format=json-render-diagnostics")
        .read()?;
    let messages = messages.lines().map(serde_json::from_str::<Value>);
    let mut messages = messages.collect::<Result<Vec<_>, _>>()?;
    messages.retain(|message| message["reason"] == "compiler-artifact");
    Ok(messages)
}
