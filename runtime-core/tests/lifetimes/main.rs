//! Weak references, weak maps, interning, Rust data, the queue, pins and the leak tools.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

mod data;
mod leaks;
mod marking;
mod weak;

use runtime_core::{Config, Data, Error, Mutator, Ref, Root, Runtime, class};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

class! {
    struct Link { next: Link, value: i32, data: Data<Counted> }
}

/// Several times what one piece of weak processing takes.
const MANY: usize = if cfg!(miri) { 12 } else { 5000 };

/// A kind of collection that finds all garbage of its age.
#[derive(Clone, Copy, Debug)]
enum Kind {
    Minor,
    Marking,
    Whole,
}

impl Kind {
    /// Runs `test` once with each kind, in a fresh runtime.
    fn each(test: impl Fn(Self, &mut Mutator) -> Result<(), Error>) -> Result<(), Error> {
        for kind in [Self::Minor, Self::Marking, Self::Whole] {
            println!("{kind:?}");
            let mut m = attach();
            test(kind, &mut m)?;
            m.verify()?;
        }
        Ok(())
    }

    /// Call this while everything is still rooted, so that only this kind of collection can free it.
    fn age(self, m: &mut Mutator) -> Result<(), Error> {
        match self {
            Self::Minor => Ok(()),
            Self::Marking | Self::Whole => m.collect(),
        }
    }

    fn collect(self, m: &mut Mutator) -> Result<(), Error> {
        match self {
            Self::Minor => m.collect_young(),
            Self::Marking => finish_marking(m).map(drop),
            Self::Whole => m.collect(),
        }
    }
}

/// Runs a marking cycle, or the rest of one, and counts the slices.
fn finish_marking(m: &mut Mutator) -> Result<usize, Error> {
    let mut slices = 1;
    while !m.collect_slice()? {
        slices += 1;
    }
    Ok(slices)
}

fn attach() -> Mutator {
    let runtime = Runtime::new(Config::default()).unwrap();
    runtime.attach("test").unwrap()
}

fn link(m: &mut Mutator, value: i32) -> Result<Root<Link>, Error> {
    let link = m.new_object(&m.runtime().class()?)?;
    link.set(Link::value, value);
    Ok(link.root())
}

fn links(m: &mut Mutator, count: usize) -> Result<Vec<Root<Link>>, Error> {
    (0..count as i32).map(|value| link(m, value)).collect()
}

fn value(link: Option<Ref<'_, Link>>) -> Option<i32> {
    link.map(|it| it.get(Link::value))
}

#[derive(Clone, Default)]
struct Drops(Arc<AtomicUsize>);

struct Counted(Drops);

impl Drops {
    fn count(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn token(&self) -> Counted {
        Counted(self.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, Relaxed);
    }
}

fn data<T: Send + Sync + 'static>(m: &mut Mutator, value: T) -> Result<Root<Data<T>>, Error> {
    Ok(m.new_data(&m.runtime().class()?, value)?.root())
}
