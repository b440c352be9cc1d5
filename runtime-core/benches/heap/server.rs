//! A server with a big table. Each request reads an entry and makes a list of short-lived objects
//! from it, and one request in four replaces the entry. Several threads share the table under its lock.

use crate::{Random, Running};
use harness::{Gaps, Pass};
use runtime_core::{Array, Class, Error, Mutator, Root, class, intrinsics};
use std::thread;

pub(crate) const PAYLOAD: usize = 72;
pub(crate) const ITEMS: usize = 32;
pub(crate) const REPLACE_EVERY: u64 = 4;

class! {
    struct Entry { payload: Array<i8>, key: i64, version: i64 }
}

class! {
    struct Item { next: Item, value: i64 }
}

struct Server<const THREADS: usize> {
    table: Root<Array<Entry>>,
    entries: Class<Entry>,
    items: Class<Item>,
    bytes: Class<Array<i8>>,
}

impl<const THREADS: usize> Server<THREADS> {
    fn with_table<R>(&self, m: &mut Mutator, body: impl FnOnce(&mut Mutator) -> R) -> R {
        if THREADS > 1 {
            m.synchronized(&self.table, body)
        } else {
            body(m)
        }
    }

    /// Puts a new entry in the table, with the next version.
    fn replace(&self, m: &mut Mutator, key: usize) -> Result<(), Error> {
        let entry = m.retry(|m| {
            let payload = m.alloc_array(&self.bytes, PAYLOAD)?;
            intrinsics::array::fill(payload.elements(), (key % 100) as i8);
            let entry = m.alloc(&self.entries)?;
            entry.set(Entry::payload, payload);
            entry.set(Entry::key, key as i64);
            Ok(entry.root())
        })?;
        self.with_table(m, |m| {
            let (table, entry) = (self.table.get(m), entry.get(m));
            let version = table
                .load(key)?
                .map_or(0, |old| old.get(Entry::version) + 1);
            entry.set(Entry::version, version);
            table.store(key, entry)
        })
    }

    fn respond(&self, m: &mut Mutator, key: usize) -> Result<u64, Error> {
        let entry = self.with_table(m, |m| {
            Ok::<_, Error>(self.table.get(m).load(key)?.expect("an entry").root())
        })?;
        m.retry(|m| {
            let entry = entry.get(m);
            let payload = entry.get(Entry::payload).expect("a payload");
            let mut list = None;
            for at in 0..ITEMS {
                let item = m.alloc(&self.items)?;
                item.set(Item::value, i64::from(payload.load(at)?));
                item.set(Item::next, list);
                list = Some(item);
            }
            let mut sum = entry.get(Entry::key);
            while let Some(item) = list {
                sum += item.get(Item::value);
                list = item.get(Item::next);
            }
            Ok(sum as u64)
        })
    }

    fn work(&self, m: &mut Mutator, seed: u64, steps: u64) -> Result<(Gaps, u64), Error> {
        let size = self.table.get(m).len();
        let (mut random, mut sum, mut gaps) = (Random(seed), 0, Gaps::start(steps));
        for step in 0..steps {
            let key = random.below(size);
            sum += self.respond(m, key)?;
            if step % REPLACE_EVERY == 0 {
                self.replace(m, key)?;
            }
            gaps.after(step);
        }
        Ok((gaps, sum))
    }

    fn pass(&self, m: &mut Mutator, seed: u64, steps: u64) -> Result<Pass, Error> {
        let runtime = m.runtime().clone();
        let worker = |seed| self.work(&mut runtime.attach("worker")?, seed, steps / THREADS as u64);
        let results: Result<Vec<_>, _> = m.blocked(|| {
            thread::scope(|scope| {
                let seeds = seed..seed + THREADS as u64;
                let threads: Vec<_> = seeds
                    .map(|seed| scope.spawn(move || worker(seed)))
                    .collect();
                threads.into_iter().map(|it| it.join().unwrap()).collect()
            })
        });
        let (gaps, sums): (Vec<_>, Vec<_>) = results?.into_iter().unzip();
        let entries = self.table.get(m).iter().flatten();
        let versions: i64 = entries.map(|entry| entry.get(Entry::version)).sum();
        Ok(Pass::of(&gaps, sums.iter().sum::<u64>() + versions as u64))
    }
}

pub(crate) fn start<const THREADS: usize>(mut m: Mutator, size: usize) -> Result<Running, Error> {
    let runtime = m.runtime().clone();
    let server = Server::<THREADS> {
        table: m.new_array(&runtime.class()?, size)?.root(),
        entries: runtime.class()?,
        items: runtime.class()?,
        bytes: runtime.class()?,
    };
    for key in 0..size {
        server.replace(&mut m, key)?;
    }
    let mut seed = 0;
    Ok(Box::new(move |steps| {
        seed += THREADS as u64;
        server.pass(&mut m, seed, steps)
    }))
}
