//! An interpreter for Lox, the language of Robert Nystrom's book *Crafting Interpreters*, with
//! threads and locks added. README.md describes those, and the files.

#![forbid(unsafe_code)]

mod bytecode;
mod compiler;
mod syntax;
mod vm;

use lexopt::prelude::*;
use runtime_core::Config;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, thread};

const USAGE: &str = "Usage: lox [--heap MIB] [--stress] FILE";
const BAD_USAGE: u8 = 64;
const COMPILE_ERROR: u8 = 65;
const UNREADABLE: u8 = 74;

/// Enough for the deepest tree that the parser accepts, even without optimisation.
const STACK_BYTES: usize = 256 << 20;

fn arguments() -> Result<(PathBuf, Config), lexopt::Error> {
    let (mut path, mut config) = (None, Config::default());
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("heap") => {
                config = config.limit(parser.value()?.parse::<usize>()?.saturating_mul(1 << 20))
            }
            Long("stress") => config = config.stress(true),
            Value(value) if path.is_none() => path = Some(value.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok((path.ok_or("no file was given")?, config))
}

/// Returns the file's text with `\n` for each line end, so that a comment ends, and a string has
/// the same value, wherever the file was saved.
fn read(path: &Path) -> Result<String, String> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|_| format!("Could not open file \"{name}\"."))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        (_, encoding, true) => Err(format!(
            "File \"{name}\" is not valid {}. Save it as UTF-8.",
            encoding.name()
        )),
    }
}

/// An error is an exit code and its message.
fn run() -> Result<(), (u8, String)> {
    let (path, config) = arguments().map_err(|error| (BAD_USAGE, format!("{error}\n{USAGE}")))?;
    let source = read(&path).map_err(|message| (UNREADABLE, message))?;
    let (script, names) = {
        let tree = syntax::parse(&source);
        let tree = tree.map_err(|errors| (COMPILE_ERROR, errors.join("\n")))?;
        (compiler::compile(&tree), tree.names)
    };
    vm::run(config, script, names).map_err(|message| (vm::RUNTIME_ERROR, message))
}

fn main() -> ExitCode {
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    match thread.expect("cannot start a thread").join() {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err((code, message))) => {
            eprintln!("{message}");
            code.into()
        }
        Err(panic) => std::panic::resume_unwind(panic),
    }
}
