//! Runs the tests for other targets: under qemu-user, Wine or Node, or on this machine's own CPU.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cargo::{self, PRODUCT};

struct Target {
    triple: &'static str,
    /// The architecture and byte order that barriers/tests/target.rs must find itself on.
    expect: &'static str,
    runner: Runner,
}

enum Runner {
    /// The prefix of Debian's cross compiler, Debian's name for the architecture, and QEMU's.
    Qemu(&'static str, &'static str, &'static str),
    /// The program is static, and runs as it is.
    Native,
    Wine,
    Node,
}

use Runner::{Native, Node, Qemu, Wine};

/// Its tests can print nothing and take no arguments, so it runs only [`SMOKE_TEST`].
const BARE_WASM: &str = "wasm32-unknown-unknown";
const SMOKE_TEST: &[&str] = &["-p=runtime-core", "--test=smoke"];

#[rustfmt::skip]
const TARGETS: &[Target] = &[
    Target { triple: "aarch64-unknown-linux-gnu",     expect: "aarch64 little", runner: Qemu("aarch64-linux-gnu", "arm64", "aarch64") },
    Target { triple: "sparc64-unknown-linux-gnu",     expect: "sparc64 big",    runner: Qemu("sparc64-linux-gnu", "sparc64", "sparc64") },
    Target { triple: "powerpc-unknown-linux-gnu",     expect: "powerpc big",    runner: Qemu("powerpc-linux-gnu", "powerpc", "ppc") },
    Target { triple: "armv5te-unknown-linux-gnueabi", expect: "arm little",     runner: Qemu("arm-linux-gnueabi", "armel", "arm") },
    Target { triple: "riscv64gc-unknown-linux-gnu",   expect: "riscv64 little", runner: Qemu("riscv64-linux-gnu", "riscv64", "riscv64") },
    Target { triple: "i686-unknown-linux-gnu",        expect: "x86 little",     runner: Qemu("i686-linux-gnu", "i386", "i386") },
    Target { triple: "x86_64-unknown-linux-musl",     expect: "x86_64 little",  runner: Native },
    Target { triple: "x86_64-pc-windows-gnu",         expect: "x86_64 little",  runner: Wine },
    Target { triple: "wasm32-wasip1",                 expect: "wasm32 little",  runner: Node },
    Target { triple: BARE_WASM,                       expect: "wasm32 little",  runner: Node },
];

/// What cargo must be told in order to link and start a target's programs.
#[derive(Default)]
struct Tools {
    linker: Option<String>,
    runner: Vec<String>,
    flags: Vec<String>,
}

pub(crate) fn run(sh: &Shell, args: &[&str]) -> Result<()> {
    let [name, args @ ..] = args else {
        return TARGETS.iter().try_for_each(|target| target.test(sh, &[]));
    };
    let mut named = TARGETS.iter().filter(|it| it.triple.contains(name));
    let target = named.next().filter(|_| named.next().is_none());
    let target = target.with_context(|| {
        let known: Vec<_> = TARGETS.iter().map(|it| it.triple).collect();
        format!("{name} must be part of just one of {}", known.join(", "))
    })?;
    target.test(sh, args)
}

impl Target {
    fn test(&self, sh: &Shell, args: &[&str]) -> Result<()> {
        let Tools {
            linker,
            mut runner,
            flags,
        } = self.tools(sh)?;
        // Tests that compile and run C programs find the linker and the emulator in these.
        let prefix = format!("CARGO_TARGET_{}", self.triple.replace('-', "_")).to_uppercase();
        let mut variables = Vec::from_iter(linker.map(|it| (format!("{prefix}_LINKER"), it)));
        if matches!(self.runner, Qemu(..)) && !runner.is_empty() {
            variables.push((format!("{prefix}_RUNNER"), runner.join(" ")));
            runner.clear();
        }
        let settings = [
            (!runner.is_empty()).then(|| format!("runner={runner:?}")),
            Some(format!("rustflags={flags:?}")),
            Some(format!("rustdocflags={flags:?}")),
        ];
        let settings = settings.into_iter().flatten();
        let settings = settings.map(|it| format!("--config=target.{}.{it}", self.triple));

        let args = if args.is_empty() {
            self.everything()
        } else {
            args.to_vec()
        };
        let target = cargo::target_args(sh, self.triple, "std")?;
        let dir = cargo::target_dir(sh).join("cross");
        let test = cmd!(
            sh,
            "cargo test --target-dir {dir} {target...} {settings...} {args...}"
        )
        .envs(variables)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUNTIME_CORE_EXPECT_TARGET", self.expect)
        // One backtrace takes most of a minute under qemu-sparc64.
        .env("RUST_BACKTRACE", "0");
        Ok(test.run()?)
    }

    /// The arguments that select every test that can be built for this target.
    fn everything(&self) -> Vec<&'static str> {
        match self.runner {
            Node if self.triple == BARE_WASM => SMOKE_TEST.to_vec(),
            // `--tests` leaves out a shared library, which static musl cannot build, and the
            // documentation's examples, which start processes.
            Node | Native => [PRODUCT, &["--all-features", "--tests"]].concat(),
            Qemu(..) | Wine => [PRODUCT, &["--all-features"]].concat(),
        }
    }

    fn tools(&self, sh: &Shell) -> Result<Tools> {
        match self.runner {
            Qemu(gnu, debian, qemu) => qemu_tools(sh, gnu, debian, qemu),
            Native => {
                cargo::require_target(sh, self.triple)?;
                Ok(Tools::default())
            }
            Wine => {
                cargo::require_target(sh, self.triple)?;
                wine_tools(sh)
            }
            Node => {
                cargo::require_target(sh, self.triple)?;
                cargo::require(sh, "node", "apt-get install nodejs")?;
                let script = sh.current_dir().join("xtask/runners/wasm.mjs");
                // With fast calls, Node 20 aborts in a WASI call once the memory has grown large.
                let node = ["node", "--no-warnings", "--no-turbo-fast-api-calls"];
                let runner = node.into_iter().chain(script.to_str());
                Ok(Tools {
                    runner: runner.map(String::from).collect(),
                    ..Tools::default()
                })
            }
        }
    }
}

fn qemu_tools(sh: &Shell, gnu: &str, debian: &str, qemu: &str) -> Result<Tools> {
    let (gcc, qemu) = (format!("{gnu}-gcc"), format!("qemu-{qemu}"));
    let install = format!("apt-get install gcc-{gnu} libc6-dev-{debian}-cross");
    cargo::require(sh, &gcc, &install)?;
    let mut tools = Tools {
        linker: Some(gcc),
        runner: Vec::new(),
        flags: vec!["--cfg=runtime_core_sparc_asm".into()],
    };
    // qemu-i386 gives a thread another's thread-locals after a signal, so this target runs on the
    // CPU itself wherever the kernel allows it.
    let loader = format!("/usr/{gnu}/lib/ld-linux.so.2");
    if debian == "i386" && cmd!(sh, "{loader} --version").output().is_ok() {
        let flag = format!("-Clink-arg=-Wl,--dynamic-linker={loader},-rpath=/usr/{gnu}/lib");
        tools.flags.push(flag);
    } else {
        cargo::require(sh, &qemu, "apt-get install qemu-user")?;
        tools.runner = vec![qemu, "-L".into(), format!("/usr/{gnu}")];
    }
    Ok(tools)
}

/// Wine gets a prefix of its own, so that the user's is left alone.
fn wine_tools(sh: &Shell) -> Result<Tools> {
    let gcc = "x86_64-w64-mingw32-gcc";
    cargo::require(sh, gcc, "apt-get install gcc-mingw-w64-x86-64")?;
    cargo::require(sh, "wine", "apt-get install wine wine64")?;
    let dir = sh.create_dir(cargo::target_dir(sh).join("wine"))?;
    cmd!(
        sh,
        "{gcc} -shared -o {dir}/bcryptprimitives.dll xtask/runners/bcryptprimitives.c"
    )
    .run()?;
    let runner = vec![
        "env".into(),
        format!("WINEPREFIX={}/prefix", dir.display()),
        format!("WINEPATH={}", dir.display()),
        "WINEDEBUG=-all".into(),
        // Otherwise a new prefix asks to install Mono and Gecko.
        "WINEDLLOVERRIDES=mscoree,mshtml=".into(),
        "wine".into(),
    ];
    Ok(Tools {
        runner,
        ..Tools::default()
    })
}
