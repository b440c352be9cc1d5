//! A synchronized hash table of managed objects, from words to counts.

use runtime_core::{Array, Class, Error, Mutator, Ref, Root, Runtime, Str, class};

class! {
    pub(super) struct Table { buckets: Array<Entry>, size: i32 }
    pub(super) struct Entry { word: Str, hash: i32, count: i64, next: Entry }
}

/// A chained hash table in the manner of `java.util.Hashtable`.
///
/// A `Ref` is an address, and the compiler rejects one that is kept across a call that may collect.
/// Whatever must survive such a call is held in a `Root`.
pub(super) struct Tables {
    tables: Class<Table>,
    buckets: Class<Array<Entry>>,
    entries: Class<Entry>,
}

impl Tables {
    pub(super) fn new(runtime: &Runtime) -> Result<Self, Error> {
        Ok(Self {
            tables: runtime.class()?,
            buckets: runtime.class()?,
            entries: runtime.class()?,
        })
    }

    pub(super) fn create(&self, m: &mut Mutator) -> Result<Root<Table>, Error> {
        let buckets = m.new_array(&self.buckets, 16)?.root();
        let table = m.new_object(&self.tables)?;
        table.set(Table::buckets, &buckets);
        Ok(table.root())
    }

    /// Adds `count` to a word's entry, and returns the number of entries.
    #[inline]
    pub(super) fn add(
        &self,
        m: &mut Mutator,
        table: &Root<Table>,
        word: &Root<Str>,
        count: i64,
    ) -> Result<usize, Error> {
        m.synchronized(table, |m| {
            let (this, key) = (table.get(m), word.get(m));
            let (buckets, hash) = (buckets_of(this), key.hash_code());
            let found = chain(buckets.load(bucket(hash, buckets))?)
                .find(|entry| entry.get(Entry::hash) == hash && word_of(*entry) == key);
            match found {
                Some(entry) => entry.set(Entry::count, entry.get(Entry::count) + count),
                None => self.insert(m, table, word, count)?,
            }
            Ok(table.get(m).get(Table::size) as usize)
        })
    }

    fn insert(
        &self,
        m: &mut Mutator,
        table: &Root<Table>,
        word: &Root<Str>,
        count: i64,
    ) -> Result<(), Error> {
        let size = table.get(m).get(Table::size);
        if size as usize > buckets_of(table.get(m)).len() / 2 {
            let length = buckets_of(table.get(m)).len() * 2;
            let larger = m.new_array(&self.buckets, length)?;
            let this = table.get(larger.mutator());
            entries(this).try_for_each(|entry| link(entry, larger))?;
            this.set(Table::buckets, larger);
        }
        let entry = m.new_object(&self.entries)?;
        let (this, word) = (table.get(entry.mutator()), word.get(entry.mutator()));
        entry.set(Entry::word, word);
        entry.set(Entry::hash, word.hash_code());
        entry.set(Entry::count, count);
        this.set(Table::size, size + 1);
        link(entry, buckets_of(this))
    }

    /// Adds every count of `from` to `into`.
    pub(super) fn merge(
        &self,
        m: &mut Mutator,
        from: Root<Table>,
        into: &Root<Table>,
    ) -> Result<(), Error> {
        let rooted = |(word, count): (Ref<Str>, i64)| (word.root(), count);
        let counts: Vec<_> = m.synchronized(&from, |m| counts(from.get(m)).map(rooted).collect());
        drop(from);
        m.synchronized(into, |m| {
            counts
                .into_iter()
                .try_for_each(|(word, count)| self.add(m, into, &word, count).map(drop))
        })
    }
}

/// Each word of `table`, with its count.
pub(super) fn counts(table: Ref<Table>) -> impl Iterator<Item = (Ref<Str>, i64)> {
    entries(table).map(|entry| (word_of(entry), entry.get(Entry::count)))
}

fn buckets_of(table: Ref<Table>) -> Ref<Array<Entry>> {
    table.get(Table::buckets).expect("a table has buckets")
}

fn word_of(entry: Ref<Entry>) -> Ref<Str> {
    entry.get(Entry::word).expect("an entry has a word")
}

fn bucket(hash: i32, buckets: Ref<Array<Entry>>) -> usize {
    (hash ^ hash >> 16) as usize & (buckets.len() - 1)
}

fn link(entry: Ref<Entry>, buckets: Ref<Array<Entry>>) -> Result<(), Error> {
    let index = bucket(entry.get(Entry::hash), buckets);
    entry.set(Entry::next, buckets.load(index)?);
    buckets.store(index, entry)
}

fn chain(mut next: Option<Ref<Entry>>) -> impl Iterator<Item = Ref<Entry>> {
    std::iter::from_fn(move || next.inspect(|entry| next = entry.get(Entry::next)))
}

/// Each entry's successor is read first, so the caller may relink the entry.
fn entries(table: Ref<Table>) -> impl Iterator<Item = Ref<Entry>> {
    buckets_of(table).iter().flat_map(chain)
}
