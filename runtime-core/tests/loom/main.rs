//! Models of the root table. The rest of the object model overlays atomics on raw memory, which
//! loom cannot follow, so the table's own files are compiled here without it.
#![cfg(all(loom, feature = "barriers", feature = "std"))]

#[path = "../../src/runtime/roots/chunk.rs"]
mod chunk;
#[allow(dead_code, reason = "only the rest reports a refusal")]
#[path = "../../src/runtime/roots/lease.rs"]
mod lease;
#[path = "../../src/runtime/roots/orphans.rs"]
mod orphans;
#[path = "../../src/runtime/roots/table.rs"]
mod table;

/// All that those files need of the rest.
mod runtime {
    pub(crate) mod layout {
        pub(crate) type Header = u8;
    }
}

use barriers::sync::{Arc, model, thread};
use chunk::RootSlot;
use lease::Lease;
use std::num::NonZero;
use std::ptr::NonNull;
use table::RootTable;

fn address(number: usize) -> NonNull<u8> {
    NonNull::without_provenance(NonZero::new(number).unwrap())
}

/// A table that no model traces while it fills a slot.
#[derive(Clone, Default)]
struct Table(Arc<RootTable>);

/// A lease, with what keeps its table in place.
struct Thread(Lease, Table);

impl Table {
    fn attach(&self) -> Thread {
        // SAFETY: see the two types.
        Thread(unsafe { Lease::new(&self.0) }, self.clone())
    }

    fn contents(&self) -> Vec<usize> {
        let mut all = Vec::new();
        self.0.trace_all(|object| {
            all.push(object.addr().get());
            object
        });
        all.sort_unstable();
        all
    }
}

impl Thread {
    fn root(&self, number: usize) -> RootSlot {
        self.0.fill(address(number)).unwrap()
    }

    fn read(&self, root: &RootSlot) -> usize {
        // SAFETY: no model traces the table meanwhile.
        unsafe { root.borrow().get(&self.0) }.unwrap().addr().get()
    }
}

fn moved(object: NonNull<u8>) -> NonNull<u8> {
    address(object.addr().get() + 100)
}

#[test]
fn a_drop_during_a_collection_wins() {
    model(|| {
        let table = Table::default();
        let main = table.attach();
        let (kept, dropped) = (main.root(1), main.root(2));
        let dropper = thread::spawn(move || drop(dropped));
        table.0.trace_written(moved);
        dropper.join().unwrap();
        assert_eq!((main.read(&kept), table.contents()), (101, vec![101]));
    });
}

#[test]
fn a_slot_is_refilled_only_after_its_last_read() {
    model(|| {
        let table = Table::default();
        let (main, other) = (table.attach(), table.attach());
        let (sent, _kept) = (main.root(1), main.root(2));
        let reader = thread::spawn(move || assert_eq!(other.read(&sent), 1));
        let _new = main.root(3);
        reader.join().unwrap();
        assert_eq!(table.contents(), [2, 3]);
    });
}

#[test]
fn the_last_of_two_clones_empties_the_slot_for_reuse() {
    model(|| {
        let table = Table::default();
        let main = table.attach();
        let (first, _kept) = (main.root(1), main.root(2));
        let readers = [first.clone(), first].map(|root| {
            let other = table.attach();
            thread::spawn(move || {
                assert_eq!(other.read(&root), 1);
                // The lease ends later, so that its lock orders nothing here.
                other
            })
        });
        let new = main.root(3);
        let _leases = readers.map(|reader| reader.join().unwrap());
        assert_eq!(table.contents(), [2, 3]);
        drop(new);
        assert_eq!(table.contents(), [2]);
    });
}

#[test]
fn a_chunk_is_freed_only_after_its_last_drop() {
    for is_marking in [false, true] {
        model(move || {
            let table = Table::default();
            let root = table.attach().root(1);
            table.0.forget_written();
            table.0.begin_marking();
            let dropper = thread::spawn(move || drop(root.clone()));
            match is_marking {
                true => assert!(table.0.mark_some(1000, |object| object)),
                false => table.0.trace_all(moved),
            }
            dropper.join().unwrap();
            assert_eq!(table.contents(), []);
        });
    }
}

#[test]
fn two_threads_never_fill_one_slot() {
    model(|| {
        let table = Table::default();
        let work = |thread: Thread, first| {
            let root = thread.root(first);
            thread.0.release();
            (root, thread.root(first + 1), thread.1)
        };
        let other = table.attach();
        let other = thread::spawn(move || work(other, 1));
        let _roots = (work(table.attach(), 3), other.join().unwrap());
        let mut written = 0;
        table.0.trace_written(|object| {
            written += 1;
            object
        });
        assert_eq!((written, table.contents()), (4, vec![1, 2, 3, 4]));
    });
}

#[test]
fn orphans_are_freed_once_while_runtimes_end_and_roots_are_dropped() {
    model(|| {
        // Loom orders the first use of a static before all others, so it comes first.
        drop(Table::default());
        let ends = [1, 2].map(|number| {
            let table = Table::default();
            let root = table.attach().root(number);
            thread::spawn(move || {
                drop(table);
                drop(root.clone());
            })
        });
        ends.into_iter().for_each(|end| end.join().unwrap());
        (0..3).for_each(|_| drop(Table::default()));
        assert!(orphans::is_empty());
    });
}
