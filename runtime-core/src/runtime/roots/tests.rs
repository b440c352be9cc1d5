//! How many roots each kind of pause visits. The addresses are never followed.

use super::{Lease, OwnedStack, RootSlot, RootTable, StackTable};
use crate::runtime::layout::Word;
use alloc_point::Tracer;
use std::collections::HashSet;
use std::num::NonZero;
use std::ptr::NonNull;

const MANY: usize = if cfg!(miri) { 2000 } else { 100_000 };

fn address<T>(number: usize) -> NonNull<T> {
    NonNull::without_provenance(NonZero::new((number + 1000) * 8).unwrap())
}

#[derive(Default)]
struct Seen(Vec<NonNull<u8>>);

impl Seen {
    fn add(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        self.0.push(object);
        object
    }

    fn by(visit: impl FnOnce(&mut Self)) -> Vec<NonNull<u8>> {
        let mut seen = Self::default();
        visit(&mut seen);
        seen.0
    }
}

impl Tracer for Seen {
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        self.add(object)
    }
}

fn lease(table: &RootTable) -> Lease {
    // SAFETY: each test has one thread, and drops its leases first.
    unsafe { Lease::new(table) }
}

fn fill(lease: &Lease, numbers: std::ops::Range<usize>) -> Vec<RootSlot> {
    numbers
        .map(|number| lease.fill(address::<u8>(number)).unwrap())
        .collect()
}

#[test]
fn a_minor_collection_visits_no_unchanged_chunk_or_idle_thread() {
    let table = RootTable::default();
    let minor = || Seen::by(|seen| table.trace_written(|object| seen.add(object)));
    let leases: Vec<_> = (0..20).map(|_| lease(&table)).collect();
    let _kept: Vec<_> = leases
        .iter()
        .map(|lease| fill(lease, 0..MANY / 20))
        .collect();
    assert_eq!(minor().len(), MANY);
    assert_eq!(minor().len(), 0);
    let _new = fill(&leases[7], MANY..MANY + 1);
    let seen = minor();
    assert!(seen.contains(&address(MANY)) && seen.len() <= 2 * super::chunk::SLOTS);
}

#[test]
fn marking_visits_every_root_in_bounded_pieces_while_others_come_and_go() {
    let table = RootTable::default();
    let (lease, mut marked) = (lease(&table), HashSet::new());
    let (_kept, mut doomed) = (fill(&lease, 0..MANY), fill(&lease, MANY..2 * MANY));
    table.forget_written();
    table.begin_marking();
    let mut is_finished = false;
    while !is_finished {
        let piece = Seen::by(|seen| is_finished = table.mark_some(200, |object| seen.add(object)));
        assert!(piece.len() < 200 + super::chunk::SLOTS);
        marked.extend(piece);
        doomed.truncate(doomed.len().saturating_sub(1000));
        drop(fill(&lease, 3 * MANY..3 * MANY + 300));
        table.trace_written(|object| object);
    }
    assert!((0..MANY).all(|number| marked.contains(&address(number))));
}

fn stack(table: &StackTable, numbers: std::ops::Range<usize>) -> OwnedStack {
    // SAFETY: each test has one thread, drops its stacks first, and follows no address.
    unsafe {
        let stack = OwnedStack::new(table);
        for number in numbers {
            stack
                .slots()
                .push(Word::reference(address(number)))
                .unwrap();
        }
        stack
    }
}

#[test]
fn a_minor_collection_visits_only_the_changed_part_of_a_stack() {
    let table = StackTable::default();
    // SAFETY: the tracer follows no address.
    let minor = || Seen::by(|seen| unsafe { table.trace_written(seen) });
    let (gone, _idle, deep) = (
        stack(&table, 0..10),
        stack(&table, 0..MANY),
        stack(&table, 0..MANY),
    );
    drop(gone);
    assert_eq!(minor().len(), 2 * MANY);
    assert_eq!(minor().len(), 0);

    let ([bottom, top], deep) = ([MANY, MANY + 1].map(address), deep.slots());
    deep.pop();
    // SAFETY: nothing follows the addresses.
    unsafe {
        deep.set(3, Word::reference(bottom))
            .and(deep.push(Word::reference(top)))
    }
    .unwrap();
    let seen = minor();
    assert!(seen.contains(&bottom.cast()) && seen.contains(&top.cast()) && seen.len() <= 200);
}

#[test]
fn marking_visits_every_stack_in_bounded_pieces() {
    let table = StackTable::default();
    let mut stacks = vec![
        stack(&table, 0..MANY),
        stack(&table, MANY..MANY + 5),
        stack(&table, 0..MANY),
    ];
    let (mut marked, mut is_finished) = (HashSet::new(), false);
    table.begin_marking();
    while !is_finished {
        // SAFETY: the tracer follows no address.
        let piece = Seen::by(|seen| is_finished = unsafe { table.mark_some(200, seen) });
        assert!(piece.len() <= 200);
        marked.extend(piece);
        stacks.truncate(2);
    }
    assert_eq!(marked.len(), MANY + 5);
}
