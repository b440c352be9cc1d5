//! Compiled code beside the interpreter, and beside Rust.

mod agreement;
mod heap;
mod locking;
mod ordering;
mod trees;

use jit::{Compiled, Program, Values, interpret};
use runtime_core::abi::Status;
use runtime_core::{Mutator, Root};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs a method in the compiled tier if there is one, and else in the interpreter.
fn run(
    program: &Program,
    tier: Option<&Compiled>,
    m: &mut Mutator,
    method: usize,
    object: &Root,
    int: i64,
) -> Result<Values, Status> {
    let arguments = Values(Some(object.get(m).root()), int);
    match tier {
        Some(compiled) => compiled.run(m, method, arguments),
        None => interpret(program, m, method, arguments),
    }
}

/// Parallel tests would leave a racing pair one core between them.
fn take_the_cores() -> MutexGuard<'static, ()> {
    static CORES: Mutex<()> = Mutex::new(());
    CORES.lock().unwrap_or_else(PoisonError::into_inner)
}

const TYPES: [runtime_core::Type; 12] = {
    use runtime_core::Type::*;
    [
        Boolean, Byte, Char, Short, Int, Long, Float, Double, U8, U32, U64, Reference,
    ]
};
