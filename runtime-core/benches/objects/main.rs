//! What a dynamic language needs from the object model, beside gc-arena, Lua and plain Rust.

mod lox;
mod sequences;
mod trees;
mod values;

use runtime_core::{Config, Mutator, Runtime};

/// The inputs that one iteration goes through.
const BATCH: usize = 256;

fn mutator() -> Mutator {
    let runtime = Runtime::new(Config::default()).unwrap();
    runtime.attach("bench").unwrap()
}

fn main() {
    let mut suite = harness::Suite::from_args();
    trees::bench(&mut suite);
    lox::bench(&mut suite);
    values::bench(&mut suite);
    sequences::bench(&mut suite);
}
