//! Peers in other languages, each a process that stays up between turns.
//!
//! A request is one line: `ITERATIONS WORKLOAD [ARGUMENT...]`. The answer is one line with one
//! integer, normally nanoseconds. A peer whose result is wrong exits instead. `drivers/` has the
//! other end for Java and for C.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::rc::Rc;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::rounds;

/// A peer's source file, embedded by [`source!`](crate::source).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The path given to the macro. A Java file is named after its main class.
    pub path: &'static str,
    /// The contents.
    pub text: &'static str,
}

/// Embeds a peer's [`Source`], by its path from the current file.
#[macro_export]
macro_rules! source {
    ($path:literal) => {
        $crate::Source {
            path: $path,
            text: include_str!($path),
        }
    };
}

impl Source {
    fn write_to(self, dir: &Path) -> PathBuf {
        let file = dir.join(Path::new(self.path).file_name().expect("a file name"));
        fs::write(&file, self.text).expect("cannot write a peer's source");
        file
    }
}

/// A version of the JDK, found through `JAVA17_HOME` or `JAVA25_HOME`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jdk {
    /// The last long-term release with biased locking.
    V17 = 17,
    /// The current long-term release.
    V25 = 25,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Language {
    Java(Jdk),
    Boehm,
    Go,
    ThisBinary,
}

/// How to build and start an outside peer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Outside {
    language: Language,
    source: Source,
    flags: Vec<String>,
}

impl Outside {
    /// A Java class whose `main` calls `Driver.serve`, run with these JVM flags.
    pub fn java(jdk: Jdk, source: Source, flags: &[&str]) -> Self {
        Self::new(Language::Java(jdk), source, flags)
    }

    /// A C program that includes `driver.h`, linked with Boehm GC and run with these arguments.
    pub fn boehm(source: Source, args: &[&str]) -> Self {
        Self::new(Language::Boehm, source, args)
    }

    /// A Go program in one file, run with these `NAME=VALUE` variables. `go` is found on the `PATH`.
    pub fn go(source: Source, variables: &[&str]) -> Self {
        Self::new(Language::Go, source, variables)
    }

    /// The running bench binary again, with these arguments.
    pub fn this_binary(args: &[&str]) -> Self {
        Self::new(Language::ThisBinary, Source { path: "", text: "" }, args)
    }

    fn new(language: Language, source: Source, flags: &[&str]) -> Self {
        let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        Self {
            language,
            source,
            flags,
        }
    }

    /// Builds and starts the peer, or says on standard error what is missing.
    pub fn start(&self) -> Option<Process> {
        let command = match self.language {
            Language::Java(jdk) => self.java_command(jdk),
            Language::Boehm => self.boehm_command(),
            Language::Go => self.go_command(),
            Language::ThisBinary => {
                let mut command = Command::new(bench_binary());
                command.args(&self.flags);
                Ok(command)
            }
        };
        let mut command = command
            .inspect_err(|missing| eprintln!("skipping {missing}"))
            .ok()?;
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("cannot start a peer");
        Some(Process {
            answers: BufReader::new(child.stdout.take().expect("piped")),
            child,
            warm: HashSet::new(),
        })
    }

    fn java_command(&self, jdk: Jdk) -> Result<Command, String> {
        let variable = format!("JAVA{}_HOME", jdk as u8);
        let bin = env::var_os(&variable)
            .map(|home| Path::new(&home).join("bin"))
            .filter(|bin| bin.is_dir())
            .ok_or_else(|| format!("HotSpot {}: {variable} does not name a JDK", jdk as u8))?;
        let dir = self.build(Some(source!("../drivers/Driver.java")), |dir, peer| {
            let mut javac = Command::new(bin.join("javac"));
            javac
                .args(["-encoding", "UTF-8", "-d"])
                .args([dir, &dir.join("Driver.java"), peer]);
            javac
        });
        let class = Path::new(self.source.path)
            .file_stem()
            .expect("a file name");
        let mut java = Command::new(bin.join("java"));
        java.args(["-XX:+DisplayVMOutputToStderr", "-XX:-PrintWarnings"]);
        // The log would go to standard output, among the answers.
        java.args(["-Xlog:disable", "-Xlog:all=error:stderr"]);
        java.args(&self.flags).arg("-cp").arg(dir).arg(class);
        Ok(java)
    }

    fn boehm_command(&self) -> Result<Command, String> {
        let mut probe = Command::new("cc");
        probe.args(["-E", "-include", "gc.h", "-xc", "-"]);
        if !probe.output().is_ok_and(|probe| probe.status.success()) {
            return Err("Boehm GC: cc cannot find gc.h (apt-get install libgc-dev)".to_owned());
        }
        let dir = self.build(Some(source!("../drivers/driver.h")), |dir, peer| {
            let mut cc = Command::new("cc");
            cc.args(["-O3", "-pthread", "-o"]).arg(dir.join("peer"));
            cc.arg(peer).arg("-lgc");
            cc
        });
        let mut peer = Command::new(dir.join("peer"));
        peer.args(&self.flags);
        Ok(peer)
    }

    fn go_command(&self) -> Result<Command, String> {
        if Command::new("go").arg("version").output().is_err() {
            return Err("Go: `go` is not on the PATH".to_owned());
        }
        let dir = self.build(None, |dir, peer| {
            let mut go = Command::new("go");
            go.args(["build", "-o"]).arg(dir.join("peer")).arg(peer);
            go
        });
        let mut peer = Command::new(dir.join("peer"));
        peer.envs(self.flags.iter().filter_map(|it| it.split_once('=')));
        Ok(peer)
    }

    /// Compiles into a directory beside the bench binary, once for each version of the sources.
    fn build(
        &self,
        driver: Option<Source>,
        compiler: impl FnOnce(&Path, &Path) -> Command,
    ) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (self.language, self.source, driver).hash(&mut hasher);
        let dir = bench_binary().with_file_name(format!("peer-{:016x}", hasher.finish()));
        let stamp = dir.join("built");
        if !stamp.exists() {
            fs::create_dir_all(&dir).expect("cannot create a peer's directory");
            if let Some(driver) = driver {
                driver.write_to(&dir);
            }
            let status = compiler(&dir, &self.source.write_to(&dir)).status();
            let built = status.is_ok_and(|status| status.success());
            assert!(built, "cannot compile {}", self.source.path);
            fs::write(stamp, "").expect("cannot write to a peer's directory");
        }
        dir
    }
}

fn bench_binary() -> PathBuf {
    env::current_exe().expect("cannot find the bench binary")
}

/// A running outside peer. Dropping it ends the process.
#[derive(Debug)]
pub struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
    warm: HashSet<String>,
}

impl Process {
    /// Runs a workload and returns the number that it answers.
    pub fn ask(&mut self, workload: &str, iterations: u64) -> u64 {
        self.request(workload, iterations);
        let answer = read_line(&mut self.answers);
        let number = answer.trim().parse().ok();
        number.unwrap_or_else(|| panic!("the peer failed on `{workload}`: it answered {answer:?}"))
    }

    /// Runs a workload and returns the line that it answers, which is empty if the peer has ended.
    /// A peer that takes too long, as one can in a heap that is too small for it, is ended.
    pub(crate) fn exchange_within(
        &mut self,
        workload: &str,
        iterations: u64,
        limit: Duration,
    ) -> String {
        self.request(workload, iterations);
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| sender.send(read_line(&mut self.answers)));
            receiver.recv_timeout(limit).unwrap_or_else(|_| {
                // This fails only if the peer has already ended.
                let _ = self.child.kill();
                String::new()
            })
        })
    }

    /// A failure shows as an empty answer.
    fn request(&mut self, workload: &str, iterations: u64) {
        let requests = self.child.stdin.as_mut().expect("piped");
        let _ = requests.write_all(format!("{iterations} {workload}\n").as_bytes());
    }

    /// The process id, for reading its memory use.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn time(&mut self, workload: &str, iterations: u64) -> Duration {
        Duration::from_nanos(self.ask(workload, iterations))
    }

    /// Makes many short calls, so that a JIT compiles the whole method and not only its loop.
    pub(crate) fn warm_up(&mut self, workload: &str) {
        let name = workload.split(' ').next().unwrap_or_default();
        // New arguments to a known workload need time only for a recompilation.
        let steps = if self.warm.insert(name.to_owned()) {
            10
        } else {
            1
        };
        let start = Instant::now();
        for step in 1..=steps {
            if start.elapsed() > Duration::from_secs(2) {
                break;
            }
            let n = rounds::calibrate(|n| self.time(workload, n), Duration::from_micros(100));
            while start.elapsed() < step * Duration::from_millis(80) {
                self.time(workload, n);
            }
        }
    }
}

fn read_line(answers: &mut impl BufRead) -> String {
    answers
        .lines()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default()
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the peer has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The peers of one row or sweep, each started or found missing once.
#[derive(Default)]
pub(crate) struct Processes(HashMap<Outside, Option<Rc<RefCell<Process>>>>);

impl Processes {
    pub(crate) fn get(&mut self, program: &Outside) -> Option<Rc<RefCell<Process>>> {
        let start = || program.start().map(|process| Rc::new(process.into()));
        self.0.entry(program.clone()).or_insert_with(start).clone()
    }
}
