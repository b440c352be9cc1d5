//! What an interpreter needs of the object model, across every kind of collection.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

mod allocation;
mod barrier;
mod classes;
mod roots;
mod slices;
mod stack;
mod strings;
mod tagged;

use runtime_core::{Config, Error, Mutator, Runtime, Str, Val};

type Outcome = Result<(), Error>;

fn attach_with(config: Config) -> (Runtime, Mutator) {
    let runtime = Runtime::new(config).unwrap();
    let mutator = runtime.attach("test").unwrap();
    (runtime, mutator)
}

fn attach() -> (Runtime, Mutator) {
    attach_with(Config::default())
}

/// A count that Miri has time for.
fn scaled(count: usize) -> usize {
    if cfg!(miri) { count.isqrt() } else { count }
}

/// A minor collection, a marking cycle and a whole collection, each checked before and after.
fn collect_every_way(m: &mut Mutator) -> Outcome {
    m.verify()?;
    m.collect_young()?;
    m.verify()?;
    while !m.collect_slice()? {}
    m.verify()?;
    m.collect()?;
    m.verify()
}

fn text(value: Val<'_>) -> String {
    value.downcast::<Str>().expect("a string").to_string()
}
