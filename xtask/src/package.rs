//! Checks the crates as a dependent project gets them: by feature, packaged, and from git.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::cargo::{self, PRODUCT};

const PARTS: [&str; 4] = ["barriers", "alloc-point", "monitors", "intrinsics"];

pub(crate) fn features(sh: &Shell) -> Result<()> {
    cargo::require(sh, "cargo-hack", "cargo install --locked cargo-hack")?;
    // `default` only names other features.
    let pairs = ["--feature-powerset", "--depth=2", "--skip=default"];
    cmd!(
        sh,
        "cargo hack clippy --quiet {pairs...} {PRODUCT...} -- -D warnings"
    )
    .run()?;

    for part in PARTS {
        let tree = cmd!(
            sh,
            "cargo tree -p runtime-core -e normal --no-default-features -F {part}"
        );
        let tree = tree.read()?;
        let others = PARTS
            .into_iter()
            .filter(|other| ![part, "barriers"].contains(other));
        for unwanted in others.chain(["tracing"]) {
            let present = tree.contains(&format!("{unwanted} v"));
            ensure!(!present, "the feature {part} brings in {unwanted}:\n{tree}");
        }
    }
    Ok(())
}

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let root = sh.current_dir();
    let dir = cargo::target_dir(sh);
    // Building the new project below verifies the packages, at less cost than cargo's own check.
    cmd!(sh, "cargo package --workspace --allow-dirty --no-verify").run()?;
    let id = cmd!(sh, "cargo pkgid -p runtime-core").read()?;
    let version = id.rsplit(['#', '@']).next().unwrap_or_default();

    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    let mut packaged = format!("runtime-core = '{version}'\n[patch.crates-io]\n");
    let names = PARTS.map(|part| format!("runtime-core-{part}"));
    for name in names.iter().map(String::as_str).chain(["runtime-core"]) {
        cmd!(sh, "tar -xzf {dir}/package/{name}-{version}.crate").run()?;
        packaged += &format!("{name}.path = '../{name}-{version}'\n");
    }
    let from_git = format!("runtime-core.git = 'file://{}'\n", root.display());

    let sources = sh.read_dir(format!("runtime-core-{version}/examples/wordfreq"))?;
    let manifest = project_manifest(&sh.read_file(format!("runtime-core-{version}/Cargo.toml"))?);
    sh.write_file("input.txt", "to be or not to be, λέξη to λέξη")?;
    for (name, dependency) in [("packaged", packaged), ("from-git", from_git)] {
        let _project = sh.push_dir(name);
        let src = sh.create_dir("src")?;
        sources
            .iter()
            .try_for_each(|file| sh.copy_file(file, &src))?;
        sh.write_file("Cargo.toml", format!("{manifest}{dependency}"))?;
        let wordfreq = cmd!(
            sh,
            "cargo run --target-dir {dir}/downstream -- --top 2 ../input.txt"
        );
        let output = wordfreq.read()?;
        ensure!(
            output == "3\tto\n2\tλέξη",
            "wordfreq ({name}) printed:\n{output}"
        );
        eprintln!("wordfreq ({name}) counts correctly");
    }
    Ok(())
}

/// A manifest with wordfreq's other dependencies, at the versions in the packaged `manifest`.
fn project_manifest(manifest: &str) -> String {
    let is_needed = |table: &&str| {
        ["encoding_rs]", "lexopt]"]
            .iter()
            .any(|it| table.starts_with(it))
    };
    let tables: String = manifest
        .split("\n[")
        .filter_map(|table| Some(table.split_once("dev-dependencies.")?.1))
        .filter(is_needed)
        .map(|table| format!("[dependencies.{table}\n"))
        .collect();
    format!("[package]\nname = 'wordfreq'\nedition = '2024'\n{tables}[dependencies]\n")
}
