//! An old space that takes many slices to mark: a table of records, which threads hide, replace,
//! revive and finalise meanwhile.
//!
//! All of a record follows from its key, so any thread can check one, wherever it finds it.

use crate::Worker;
use runtime_core::barriers::Microlock;
use runtime_core::{
    Array, Class, Data, Error, FieldId, FieldSpec, Mutator, Ref, Root, Runtime, Str, Tagged, Val,
    Weak, WeakMap, class,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, panic, thread};

class! {
    struct Record { key: u32, name: Str, token: Data<Token>, heirloom: Tagged }
    /// A record's value in the weak map. It refers to its key, which must die all the same.
    struct Note { about: Record }
}

const RECORDS: usize = 40_000;
const NAMES: usize = 30_000;
const GHOSTS: usize = 4096;
const RUN: usize = 64;

#[derive(Default)]
struct Counts {
    tokens: AtomicUsize,
    watched: AtomicUsize,
    finalised: AtomicUsize,
    revived: AtomicUsize,
}

/// What a destructor does besides counting.
enum Habit {
    Quiet,
    Panics,
    Blocks,
    Reenters(Runtime),
    DropsRoot(#[expect(dead_code)] Root<Str>),
}

struct Token {
    key: u32,
    habit: Habit,
    counts: Arc<Counts>,
}

impl Drop for Token {
    fn drop(&mut self) {
        self.counts.tokens.fetch_sub(1, Relaxed);
        self.key = u32::MAX;
        match &self.habit {
            Habit::Quiet | Habit::DropsRoot(_) => {}
            // This skips the panic hook, which would end the run.
            Habit::Panics => panic::resume_unwind(Box::new(())),
            Habit::Blocks => thread::yield_now(),
            Habit::Reenters(runtime) => {
                let mut m = runtime.attach("destructor").expect("it attaches");
                m.new_string("from a destructor").expect("it allocates");
            }
        }
    }
}

pub(crate) struct Records {
    records: Class<Record>,
    notes: Class<Note>,
    tokens: Class<Data<Token>>,
    arrays: Class<Array<Tagged>>,
    /// By key. A thread that swaps a record out has that place to itself until it puts one back.
    table: Root<Array<Tagged>>,
    map: WeakMap<Record, Note>,
    /// Records that have been replaced, and so are dead or about to be.
    ghosts: Vec<Microlock<Option<Weak<Record>>>>,
    /// The ghost that was last revived.
    haunted: FieldId,
    counts: Arc<Counts>,
}

impl Records {
    pub(crate) fn new(w: &mut Worker) -> Result<Self, Error> {
        let runtime = w.m.runtime().clone();
        let statics = [FieldSpec::of::<Tagged>("haunted").per_class()];
        let records = Self {
            records: runtime.class()?,
            notes: runtime.class()?,
            tokens: runtime.class()?,
            arrays: runtime.class()?,
            table: w.m.new_array(&runtime.class()?, RECORDS)?.root(),
            map: WeakMap::new(&runtime),
            ghosts: (0..GHOSTS).map(|_| Microlock::default()).collect(),
            haunted: runtime.define("Records", &statics)?.field("haunted")?,
            counts: Arc::default(),
        };
        for key in 0..RECORDS {
            w.m.retry(|m| {
                let record = records.create(m, key, u32::MAX)?;
                record.set(Record::heirloom, m.alloc_string(&key.to_string())?);
                records.table.get(m).store(key, record)
            })?;
        }
        Ok(records)
    }

    fn create<'m>(&self, m: &'m Mutator, key: usize, luck: u32) -> Result<Ref<'m, Record>, Error> {
        let (record, note) = (m.alloc(&self.records)?, m.alloc(&self.notes)?);
        let name = m.intern(&(key % NAMES).to_string())?;
        let habit = match luck {
            0 => Habit::Panics,
            1 => Habit::Blocks,
            2 => Habit::Reenters(m.runtime().clone()),
            3..16 => Habit::DropsRoot(name.root()),
            _ => Habit::Quiet,
        };
        let (key, counts) = (key as u32, self.counts.clone());
        counts.tokens.fetch_add(1, Relaxed);
        let token = m.alloc_data(&self.tokens, Token { key, habit, counts })?;
        token.set_size(luck as usize % 64);
        record.set(Record::key, key);
        record.set(Record::name, name);
        record.set(Record::token, token);
        note.set(Note::about, record);
        self.map.insert(record, note)?;
        Ok(record)
    }

    /// Gives the key.
    fn check(&self, value: Val<'_>) -> Result<usize, Error> {
        let record = value.downcast::<Record>().expect("it is a record");
        let key = record.get(Record::key);
        assert_eq!(record.get(Record::token).expect("a token").value().key, key);
        let name = record.get(Record::name).expect("a name");
        assert!(name.intern()?.is(name), "an interned string has a twin");
        assert_eq!(name.to_string().parse(), Ok(key as usize % NAMES));
        let heirloom = record.get(Record::heirloom).downcast::<Str>();
        assert_eq!(heirloom.expect("an heirloom").to_string().parse(), Ok(key));
        let about = self.map.get(record).and_then(|note| note.get(Note::about));
        assert!(about.is_some_and(|it| it.is(record)), "an entry was lost");
        Ok(key as usize)
    }

    /// Takes a record out of the table, so that for a while only a root of some kind leads to it.
    pub(crate) fn hide(&self, w: &mut Worker) -> Result<(), Error> {
        let key = w.rng.usize(..RECORDS);
        let taken = self.table.get(&w.m).as_slice().swap(key, Val::default())?;
        let Some(record) = taken.downcast::<Record>() else {
            return Ok(());
        };
        match w.rng.u32(..8) {
            0 => {
                let pin = record.pin();
                w.dawdle()?;
                assert_eq!(pin.get(&w.m).pin().as_ptr(), pin.as_ptr(), "a pin moved");
                self.put_back(&w.m, key, pin.get(&w.m).into())
            }
            1..4 => {
                let root = taken.root();
                w.dawdle()?;
                self.put_back(&w.m, key, root.get(&w.m))
            }
            _ => {
                w.m.stack().push(record)?;
                w.dawdle()?;
                self.put_back(&w.m, key, w.m.stack().pop().expect("it was pushed"))
            }
        }
    }

    fn put_back(&self, m: &Mutator, key: usize, record: Val<'_>) -> Result<(), Error> {
        assert_eq!(self.check(record)?, key);
        self.table.get(m).store(key, record)
    }

    /// Replaces a record by a young one, which inherits an old object from it.
    pub(crate) fn replace(&self, w: &mut Worker) -> Result<(), Error> {
        let (key, luck, ghost) = (
            w.rng.usize(..RECORDS),
            w.rng.u32(..256),
            w.rng.usize(..GHOSTS),
        );
        let is_watched = w.one_in(4);
        w.m.retry(|m| {
            let table = self.table.get(m);
            let Some(old) = table.load(key)?.downcast::<Record>() else {
                return Ok(());
            };
            let new = self.create(m, key, luck)?;
            new.set(Record::heirloom, old.get(Record::heirloom));
            if table.as_slice().compare_and_set(key, old, new)?.is_ok() {
                *self.ghosts[ghost].lock() = Some(old.downgrade());
                if is_watched {
                    old.queue_when_dead()?;
                    self.counts.watched.fetch_add(1, Relaxed);
                }
            }
            Ok(())
        })
    }

    /// Reads a weak reference to garbage. If that gives it, all of it must live on.
    pub(crate) fn revive(&self, w: &mut Worker) -> Result<(), Error> {
        let ghost = self.ghosts[w.rng.usize(..GHOSTS)].lock().clone();
        if let Some(record) = ghost.and_then(|ghost| ghost.get(&w.m)) {
            self.haunted.set_static::<Tagged>(&w.m, Val::from(record))?;
            self.counts.revived.fetch_add(1, Relaxed);
            w.dawdle()?;
            self.check(self.haunted.get_static::<Tagged>(&w.m)?)?;
        }
        Ok(())
    }

    /// Drains some of the queue.
    pub(crate) fn finalise(&self, w: &mut Worker) -> Result<(), Error> {
        for _ in 0..RUN {
            let Some(dead) = w.m.next_dead().map(Ref::root) else {
                break;
            };
            self.counts.finalised.fetch_add(1, Relaxed);
            w.dawdle()?;
            self.check(dead.get(&w.m).into())?;
        }
        Ok(())
    }

    /// Copies a run of the table into an array that may be old by then.
    pub(crate) fn copy(&self, w: &mut Worker) -> Result<(), Error> {
        let (copy, first) = (
            w.m.new_array(&self.arrays, RUN)?.root(),
            w.rng.usize(..RECORDS - RUN),
        );
        w.dawdle()?;
        let run = self.table.get(&w.m).slice(first..first + RUN)?;
        copy.get(&w.m).as_slice().copy_from(run)?;
        w.dawdle()?;
        for (key, value) in (first..).zip(copy.get(&w.m)) {
            assert!(value.as_constant().is_some() || self.check(value)? == key);
        }
        Ok(())
    }

    /// No other thread runs. `collect` finds all that is garbage when it is called.
    pub(crate) fn audit(
        &self,
        w: &mut Worker,
        collect: fn(&mut Mutator) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let count = |of: &AtomicUsize| of.load(Relaxed);
        self.haunted.set_static::<Tagged>(&w.m, Val::default())?;
        collect(&mut w.m)?;
        while count(&self.counts.finalised) < count(&self.counts.watched) {
            let before = count(&self.counts.finalised);
            self.finalise(w)?;
            assert!(count(&self.counts.finalised) > before, "one was not queued");
        }
        collect(&mut w.m)?;
        assert!(w.m.next_dead().is_none(), "one was queued twice");
        assert_eq!(
            (count(&self.counts.tokens), self.map.len()),
            (RECORDS, RECORDS)
        );
        let is_gone = |ghost: &Weak<Record>| ghost.get(&w.m).is_none();
        assert!(
            self.ghosts
                .iter()
                .all(|it| it.lock().as_ref().is_none_or(is_gone))
        );
        for (key, record) in self.table.get(&w.m).iter().enumerate() {
            assert_eq!(self.check(record)?, key);
        }
        Ok(())
    }
}

impl fmt::Display for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [revived, finalised] =
            [&self.counts.revived, &self.counts.finalised].map(|it| it.load(Relaxed));
        write!(f, "{revived} revived, {finalised} finalised")
    }
}
