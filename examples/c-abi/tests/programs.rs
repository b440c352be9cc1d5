//! Compiles each C program, links it against the static library, and runs it.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A setting that Cargo has for this target, such as its `LINKER`.
fn target_setting(name: &str) -> Option<String> {
    let target = env!("TARGET").to_uppercase().replace('-', "_");
    env::var(format!("CARGO_TARGET_{target}_{name}")).ok()
}

/// Cargo has just built it beside this test, under a name with a hash.
fn static_library() -> PathBuf {
    let test = env::current_exe().unwrap();
    let files = fs::read_dir(test.parent().unwrap())
        .unwrap()
        .map(Result::unwrap);
    let libraries = files.filter(|file| {
        let name = file.file_name().into_string().unwrap();
        name.starts_with("libruntime_core_c") && name.ends_with(".a")
    });
    let newest = libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    newest.expect("the static library is built").path()
}

fn succeed(command: &mut Command) {
    let status = command
        .status()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?}: {status}");
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}", env!("TARGET")))
}

fn compile(source: &Path, program: &Path) -> Command {
    let mut command = Command::new(target_setting("LINKER").unwrap_or("cc".into()));
    command
        .args("-std=c11 -O2 -Wall -Wextra -Wpedantic -Werror -Iinclude".split(' '))
        .arg(source)
        .arg(static_library())
        .args("-pthread -ldl -lm -Wl,--gc-sections -o".split(' '))
        .arg(program);
    command
}

fn run(name: &str) {
    let program = scratch(name);
    succeed(&mut compile(format!("tests/c/{name}.c").as_ref(), &program));
    let runner = target_setting("RUNNER").unwrap_or_default();
    succeed(
        Command::new("env")
            .args(runner.split_whitespace())
            .arg(program),
    );
}

#[test]
fn c_threads_share_objects_while_they_move() {
    run("threads");
}

#[test]
fn each_helper_gives_its_result_or_a_status() {
    run("helpers");
}

#[test]
fn every_way_to_store_a_reference_keeps_it_alive() {
    run("heap");
}

/// Each is a way in which code from before the write barrier found a slot to store to.
#[test]
fn code_that_stores_without_the_barrier_does_not_build() {
    let (header, stale) = (
        "#include \"runtime_core.h\"",
        "extern const char rc_layout, rc_helpers;",
    );
    let cases = [
        (header, "rc_layout.array_elements", "array_elements"),
        (header, "(RcFieldLayout){0}.offset", "offset"),
        (header, "!(RcFieldLayout){0}.address", "address"),
        (stale, "rc_layout", "rc_layout"),
        (stale, "rc_helpers", "rc_helpers"),
    ];
    for (prelude, expression, culprit) in cases {
        let (source, program) = (scratch("unbarriered.c"), scratch("unbarriered"));
        let text = format!("{prelude}\nint main(void) {{ return {expression}; }}\n");
        fs::write(&source, text).unwrap();
        let output = compile(&source, &program).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        let is_refusal = |line: &str| {
            line.contains(culprit) && (line.contains("no member") || line.contains("undefined"))
        };
        assert!(errors.lines().any(is_refusal), "{expression}: {errors}");
    }
}
