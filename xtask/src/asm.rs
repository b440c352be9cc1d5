//! Compiles the probes for each architecture, and checks them in two ways: against snapshots, which
//! show any change, and against the rules below, which `--bless` cannot override. Snapshots are
//! compared only on the compiler that made them, and the rules are checked on any.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::cargo;
use crate::listing::Listing;

struct Arch {
    name: &'static str,
    triple: &'static str,
    /// One of these must be in a StoreLoad fence.
    store_load: &'static [&'static str],
    /// The same for a volatile load. Empty where a plain load is enough.
    load: &'static [&'static str],
    /// The same for a volatile store.
    store: &'static [&'static str],
}

/// SPARC as stable Rust builds it: with no `asm!`, even a compiler barrier is a `membar`.
const STABLE_SPARC: &str = "sparc64-stable";
/// The architectures whose hot paths are kept too.
const WITH_STD: [&str; 2] = ["x86_64", "aarch64"];

/// Holds the `rustc --version` that made the snapshots.
const MADE_BY: &str = "xtask/snapshots/rustc-version";

/// Marks a probe that is too long for a snapshot, and must not copy by bytes.
const UNTORN: &str = "_untorn";

const MEMBAR: &[&str] = &["#StoreLoad"];
/// Linux's helpers for early Arm, by name or by their address (0xffff0fa0 is -96 - 61440).
const KERNEL_HELPER: &[&str] = &["__sync_", "#61440", "arm_linux"];

#[rustfmt::skip]
const ARCHES: &[Arch] = &[
    Arch { name: "x86_64",     triple: "x86_64-unknown-linux-gnu",      store_load: &["lock add"],   load: &[],                store: &["xchg"] },
    Arch { name: "aarch64",    triple: "aarch64-unknown-linux-gnu",     store_load: &["dmb ish\n"],  load: &["ldar"],          store: &["stlr"] },
    Arch { name: "i686",       triple: "i686-unknown-linux-gnu",        store_load: &["lock add"],   load: &[],                store: &["xchg", "lock"] },
    Arch { name: "armv7",      triple: "armv7-unknown-linux-gnueabihf", store_load: &["dmb ish\n"],  load: &["dmb ish\n"],     store: &["dmb ish\nbx", "dmb ish\npop"] },
    Arch { name: "armv5te",    triple: "armv5te-unknown-linux-gnueabi", store_load: KERNEL_HELPER,   load: KERNEL_HELPER,      store: KERNEL_HELPER },
    Arch { name: "powerpc",    triple: "powerpc-unknown-linux-gnu",     store_load: &["\nsync"],     load: &["\nsync"],        store: &["\nsync"] },
    Arch { name: "riscv64",    triple: "riscv64gc-unknown-linux-gnu",   store_load: &["fence w, r"], load: &["fence rw, rw"],  store: &["fence rw, w"] },
    Arch { name: "sparc64",    triple: "sparc64-unknown-linux-gnu",     store_load: MEMBAR,          load: &["#LoadLoad"],     store: MEMBAR },
    Arch { name: STABLE_SPARC, triple: "sparc64-unknown-linux-gnu",     store_load: MEMBAR,          load: &["#LoadLoad"],     store: MEMBAR },
];

pub(crate) fn run(sh: &Shell, args: &[&str]) -> Result<()> {
    let (flags, names): (Vec<&str>, Vec<&str>) = args.iter().partition(|arg| **arg == "--bless");
    let known: Vec<_> = ARCHES.iter().map(|arch| arch.name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        bail!(
            "unknown architecture {name}; choose from {}",
            known.join(", ")
        );
    }
    let bless = !flags.is_empty();
    let (compiler, made_by) = (cmd!(sh, "rustc --version").read()?, sh.read_file(MADE_BY)?);
    let made_by = made_by.trim();
    let is_comparable = compiler == made_by;
    ensure!(
        is_comparable || !bless || names.is_empty(),
        "the snapshots are from {made_by}; to change compilers, bless every architecture at once"
    );
    if !is_comparable && !bless {
        eprintln!(
            "checking only the rules: the snapshots are from {made_by}, and this is {compiler}"
        );
    }
    let mut changed = 0;
    for arch in ARCHES
        .iter()
        .filter(|it| names.is_empty() || names.contains(&it.name))
    {
        let listing = arch.compile(sh)?;
        if is_comparable || bless {
            changed += arch.compare(sh, &listing, bless)?;
        }
        arch.check_rules(&listing)?;
        eprintln!("{}: checked {} probes", arch.name, probes(&listing).count());
    }
    if bless {
        sh.write_file(MADE_BY, compiler + "\n")?;
    }
    ensure!(
        changed == 0,
        "{changed} snapshots differ; if the changes are right, add --bless"
    );
    Ok(())
}

/// Each probe's group and symbol.
fn probes(listing: &Listing) -> impl Iterator<Item = (&str, &str)> {
    let unmangled = listing.symbols().filter(|symbol| !symbol.starts_with('_'));
    unmangled.filter_map(|symbol| Some((symbol.split_once("__")?.0, symbol)))
}

fn is_call_overhead(line: &str) -> bool {
    let mnemonic = line.split(' ').next().unwrap_or_default();
    line == "bx lr" || ["", "blr", "nop", "restore", "ret", "retl", "save"].contains(&mnemonic)
}

impl Arch {
    fn compile(&self, sh: &Shell) -> Result<Listing> {
        let with_std = WITH_STD.contains(&self.name);
        let target = cargo::target_args(sh, self.triple, if with_std { "std" } else { "core" })?;
        let features = (!with_std).then_some("--no-default-features");
        let dir = cargo::target_dir(sh).join("asm");
        let mut build = cmd!(
            sh,
            "cargo build --quiet --release -p probes --target-dir {dir}"
        )
        .args(target)
        .args(features)
        .env("RUSTC_BOOTSTRAP", "1")
        .env_remove("RUSTFLAGS")
        .quiet();

        // Set by package, so that the two SPARC builds share one `core`.
        let mut flags = vec![
            "--emit=asm",
            "-Ccodegen-units=1",
            "-Cdebuginfo=0",
            "-Zmerge-functions=disabled",
        ];
        if matches!(self.name, "x86_64" | "i686") {
            flags.push("-Cllvm-args=-x86-asm-syntax=intel");
        }
        if self.name != STABLE_SPARC {
            flags.push("--cfg=runtime_core_sparc_asm");
        }
        let ours = ["probes", "runtime-core-barriers", "runtime-core-intrinsics"];
        build = build.arg("-Zprofile-rustflags");
        for package in ours {
            build = build.arg(format!(
                "--config=profile.release.package.{package}.rustflags={flags:?}"
            ));
        }

        let mut listing = Listing::default();
        for artifact in cargo::artifacts(build)? {
            let files = artifact["filenames"].as_array().into_iter().flatten();
            for file in files.filter_map(|file| file.as_str()?.strip_suffix(".rmeta")) {
                let (dir, name) = file.rsplit_once("lib").unwrap_or_default();
                if let Ok(assembly) = sh.read_file(format!("{dir}{name}.s")) {
                    listing.add(&assembly);
                }
            }
        }
        ensure!(
            probes(&listing).count() > 0,
            "{}: found no probes",
            self.name
        );
        Ok(listing)
    }

    /// Shows how each snapshot differs, and returns how many still do.
    fn compare(&self, sh: &Shell, listing: &Listing, bless: bool) -> Result<usize> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (group, symbol) in probes(listing).filter(|it| !it.1.ends_with(UNTORN)) {
            groups
                .entry(group)
                .or_default()
                .push(listing.render(symbol));
        }
        let mut changed = 0;
        for (group, functions) in groups {
            let path = Path::new("xtask/snapshots")
                .join(group)
                .join(format!("{}.s", self.name));
            let text = functions.join("\n");
            if sh.read_file(&path).is_ok_and(|snapshot| snapshot == text) {
                continue;
            }
            if bless {
                sh.write_file(&path, text)?;
                eprintln!("wrote {}", path.display());
            } else {
                cmd!(sh, "diff -uN {path} -")
                    .stdin(text)
                    .ignore_status()
                    .run()?;
                changed += 1;
            }
        }
        Ok(changed)
    }

    fn check_rules(&self, listing: &Listing) -> Result<()> {
        for (_, symbol) in probes(listing) {
            let mut lines = listing.reachable(symbol);
            lines.retain(|line| !line.ends_with(':'));
            let text = format!("\n{}\n", lines.join("\n"));
            let has = |any: &[&str]| any.is_empty() || any.iter().any(|it| text.contains(it));
            let broken = match symbol {
                "fence__compiler" | "fence__light_asymmetric" if self.name != STABLE_SPARC => {
                    (!text.lines().all(is_call_overhead) || listing.asm_blocks(symbol) != 1)
                        .then_some("must be one empty `asm!`")
                }
                // No loom model can see the second, which only restrains the compiler.
                "alloc_point__allocate_stopping" => {
                    (listing.asm_blocks(symbol) != 2).then_some("must have both fences of commit")
                }
                "fence__store_load" => (!has(self.store_load)).then_some("is too weak"),
                _ if symbol.starts_with("volatile__load") => {
                    (!has(self.load)).then_some("is too weak")
                }
                _ if symbol.starts_with("volatile__store") => {
                    (!has(self.store)).then_some("is too weak")
                }
                "volatile__compare_and_set_i32" if self.name == "powerpc" => (text.find("\nsync")
                    > text.find("lwarx"))
                .then_some("is unfenced when it fails"),
                _ if symbol.ends_with(UNTORN) => {
                    // The last two are x86's moves that are masked by bytes, and by 4 bytes.
                    let splits = has(&["memcpy", "memmove", "memset", "vmovdqu8"])
                        || symbol.contains("i64") && has(&["vpmaskmovd"]);
                    splits.then_some("may tear elements")
                }
                _ => None,
            };
            if let Some(broken) = broken {
                bail!("{}: {symbol} {broken}:{text}", self.name);
            }
        }
        Ok(())
    }
}
