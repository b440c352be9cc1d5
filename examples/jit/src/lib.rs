//! A small virtual machine on runtime-core: a bytecode, an interpreter and a compiler.
//!
//! The [interpreter](interpret) uses only the safe API. The [compiler](Compiled) uses
//! [`runtime_core::abi`]: it inlines allocation, biased locking, polls, field access and the write
//! barrier, and calls helpers for the rest. Threads of both kinds can share objects.
//!
//! ```
//! use jit::{Compiled, Int::*, Obj::*, Op::*, Program, Values, interpret};
//! use runtime_core::{Config, Runtime};
//!
//! let runtime = Runtime::new(Config::default())?;
//! let square = vec![Mul(I0, I0, I0), Return(O0, I0)];
//! let program = Program::new(&runtime, vec![square])?;
//! let compiled = Compiled::new(&program)?;
//!
//! let mut m = runtime.attach("main")?;
//! assert_eq!(interpret(&program, &mut m, 0, Values(None, 7)).unwrap().1, 49);
//! assert_eq!(compiled.run(&mut m, 0, Values(None, 7)).unwrap().1, 49);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bytecode;
mod compiler;
mod frames;
mod interpreter;
mod translate;

pub use bytecode::{Field, Int, Invalid, Obj, Op, Program, Values};
pub use compiler::Compiled;
pub use interpreter::interpret;
