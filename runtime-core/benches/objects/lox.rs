//! The Lox example beside Lua, each as a whole process.

use harness::Suite;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn build() -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("lox");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--quiet",
        "--manifest-path",
        "../examples/lox/Cargo.toml",
    ]);
    let status = cargo
        .arg("--target-dir")
        .arg(&target)
        .current_dir(ROOT)
        .status();
    assert!(status.unwrap().success(), "cannot build the Lox example");
    target.join("release/lox")
}

/// Each program checks its own result, and prints `true`.
fn script(interpreter: impl AsRef<Path>, arguments: &[&str]) -> Box<dyn FnMut(u64) -> Duration> {
    let mut command = Command::new(interpreter.as_ref());
    command.args(arguments).current_dir(ROOT);
    Box::new(move |n| {
        harness::repeat(n, || {
            assert_eq!(command.output().unwrap().stdout.trim_ascii(), b"true")
        })
    })
}

pub(crate) fn bench(suite: &mut Suite) {
    suite.row("objects.lox", |mut row| {
        row = row.ours(
            "Lox",
            script(build(), &["../examples/lox/programs/trees.lox"]),
        );
        if Command::new("lua5.4").arg("-v").output().is_err() {
            eprintln!("skipping Lua: `lua5.4` is not on the PATH");
            return row.run();
        }
        for mode in ["incremental", "generational"] {
            let arguments = ["benches/peers/trees.lua", mode];
            row = row.peer(&format!("Lua 5.4 {mode}"), script("lua5.4", &arguments));
        }
        row.run()
    });
}
