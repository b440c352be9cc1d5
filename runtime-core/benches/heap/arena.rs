//! The single-threaded programs on gc-arena. Each pays its debt to the collector after every step.

use crate::server::{ITEMS, PAYLOAD, REPLACE_EVERY};
use crate::window::MESSAGE;
use crate::{Random, Running};
use gc_arena::{Arena, Collect, Gc, Lock, Mutation, Rootable, barrier::unlock};
use harness::{Gaps, Pass};

/// gc-arena traces an object again, whole, after each store to it. So a table is split into pages.
const PAGE: usize = 64;

type Page<'gc, T> = Gc<'gc, [Lock<Option<Gc<'gc, T>>>; PAGE]>;

#[derive(Collect)]
#[collect(no_drop)]
struct Table<'gc, T: 'gc>(Vec<Page<'gc, T>>);

impl<'gc, T: Collect<'gc>> Table<'gc, T> {
    fn new(mc: &Mutation<'gc>, size: usize) -> Self {
        let page = |_| Gc::new(mc, std::array::from_fn(|_| Lock::new(None)));
        Self((0..size.div_ceil(PAGE)).map(page).collect())
    }

    fn get(&self, at: usize) -> Option<Gc<'gc, T>> {
        self.0[at / PAGE][at % PAGE].get()
    }

    fn set(&self, mc: &Mutation<'gc>, at: usize, value: Gc<'gc, T>) {
        let page = Gc::write(mc, self.0[at / PAGE]);
        page[at % PAGE].unlock().set(Some(value));
    }
}

#[derive(Collect)]
#[collect(no_drop)]
struct Entry<'gc> {
    payload: Gc<'gc, [u8; PAYLOAD]>,
    key: u64,
    version: u64,
}

#[derive(Collect)]
#[collect(no_drop)]
struct Item<'gc> {
    next: Option<Gc<'gc, Item<'gc>>>,
    value: u64,
}

fn replace<'gc>(mc: &Mutation<'gc>, table: &Table<'gc, Entry<'gc>>, key: usize) {
    let entry = Entry {
        payload: Gc::new(mc, [(key % 100) as u8; PAYLOAD]),
        key: key as u64,
        version: table.get(key).map_or(0, |old| old.version + 1),
    };
    table.set(mc, key, Gc::new(mc, entry));
}

fn respond<'gc>(mc: &Mutation<'gc>, entry: &Entry<'gc>) -> u64 {
    let mut list = None;
    for &byte in &entry.payload[..ITEMS] {
        list = Some(Gc::new(
            mc,
            Item {
                next: list,
                value: byte.into(),
            },
        ));
    }
    entry.key
        + std::iter::successors(list, |it| it.next)
            .map(|it| it.value)
            .sum::<u64>()
}

pub(crate) fn server(size: usize) -> Running {
    let mut arena = Arena::<Rootable![Table<'_, Entry<'_>>]>::new(|mc| Table::new(mc, size));
    arena.mutate(|mc, table| (0..size).for_each(|key| replace(mc, table, key)));
    arena.finish_cycle();
    let mut seed = 0;
    Box::new(move |steps| {
        seed += 1;
        let (mut random, mut sum, mut gaps) = (Random(seed), 0, Gaps::start(steps));
        for step in 0..steps {
            let key = random.below(size);
            arena.mutate(|mc, table| {
                sum += respond(mc, &table.get(key).expect("an entry"));
                if step % REPLACE_EVERY == 0 {
                    replace(mc, table, key);
                }
            });
            arena.collect_debt();
            gaps.after(step);
        }
        sum += arena.mutate(|_, table| {
            (0..size)
                .filter_map(|key| table.get(key))
                .map(|it| it.version)
                .sum::<u64>()
        });
        Ok(Pass::of(&[gaps], sum))
    })
}

pub(crate) fn window(size: usize) -> Running {
    let mut arena = Arena::<Rootable![Table<'_, [u8; MESSAGE]>]>::new(|mc| Table::new(mc, size));
    let mut sent = 0;
    let mut push = move || {
        let last = arena.mutate(|mc, ring| {
            let oldest = ring.get(sent % size);
            ring.set(mc, sent % size, Gc::new(mc, [(sent % 101) as u8; MESSAGE]));
            oldest.map_or(0, |it| it[MESSAGE - 1])
        });
        sent += 1;
        arena.collect_debt();
        u64::from(last)
    };
    for _ in 0..size {
        push();
    }
    Box::new(move |steps| {
        let (mut sum, mut gaps) = (0, Gaps::start(steps));
        for step in 0..steps {
            sum += push();
            gaps.after(step);
        }
        Ok(Pass::of(&[gaps], sum))
    })
}

#[derive(Collect, Default)]
#[collect(no_drop)]
struct Vertex<'gc> {
    left: Lock<Option<Gc<'gc, Vertex<'gc>>>>,
    right: Lock<Option<Gc<'gc, Vertex<'gc>>>>,
    label: Lock<Option<Gc<'gc, (u64, u64)>>>,
    id: u64,
}

fn rewire<'gc>(
    mc: &Mutation<'gc>,
    vertices: &[Gc<'gc, Vertex<'gc>>],
    at: usize,
    target: usize,
    step: u64,
) -> u64 {
    let vertex = Gc::write(mc, vertices[at]);
    let right = unlock!(vertex, Vertex, right).replace(Some(vertices[target]));
    let left = unlock!(vertex, Vertex, left).replace(right);
    let label = unlock!(vertex, Vertex, label).replace(Some(Gc::new(mc, (step, target as u64))));
    left.map_or(0, |it| it.id) + label.map_or(0, |it| it.0 + it.1)
}

pub(crate) fn graph(size: usize) -> Running {
    let mut random = Random(1);
    let mut arena = Arena::<Rootable![Vec<Gc<'_, Vertex<'_>>>]>::new(|mc| {
        let vertex = |id| {
            Gc::new(
                mc,
                Vertex {
                    id,
                    ..Vertex::default()
                },
            )
        };
        (0..size as u64).map(vertex).collect()
    });
    for at in 0..2 * size {
        arena.mutate(|mc, vertices| rewire(mc, vertices, at % size, random.below(size), 0));
        arena.collect_debt();
    }
    Box::new(move |steps| {
        let (mut sum, mut gaps) = (0, Gaps::start(steps));
        for step in 0..steps {
            let (at, target) = (random.below(size), random.below(size));
            sum += arena.mutate(|mc, vertices| rewire(mc, vertices, at, target, step));
            arena.collect_debt();
            gaps.after(step);
        }
        Ok(Pass::of(&[gaps], sum))
    })
}
