//! The virtual machine. This is the only part that uses the object model.

mod class;
mod dispatch;
mod fault;
mod frame;
mod natives;
mod print;
mod program;
mod thread;
mod value;

use crate::bytecode::Compiled;
use fault::Fault;
use program::Program;
use runtime_core::{Config, Runtime, Val};
use thread::{OUTPUT_FAILED, Thread};

/// The exit code after a runtime error.
pub const RUNTIME_ERROR: u8 = 70;

/// Runs a script and waits for its threads. A runtime error on any of them ends the process.
/// The error returned is one from before or after the script.
pub fn run(config: Config, script: Compiled, names: Vec<String>) -> Result<(), String> {
    try_run(config, script, names).map_err(|fault| fault.message(&[]))
}

fn try_run(config: Config, script: Compiled, names: Vec<String>) -> Result<(), Fault> {
    let mut m = Runtime::new(config)?.attach("main")?;
    let mut program = Program::new(&mut m, names)?;
    natives::define(&mut m, &program)?;
    let script = program.load(&mut m, script)?;
    let script = Val::from(script.get(&m)).root();
    std::thread::scope(|scope| {
        let mut thread = Thread::new(&program, scope);
        if let Err(fault) = thread.call(&mut m, &script) {
            thread.fail(&mut m, &fault);
        }
        // Detaches, so that the other threads can collect while the scope waits for them.
        drop(m);
    });
    program.output.flush().or(Err(OUTPUT_FAILED))
}
