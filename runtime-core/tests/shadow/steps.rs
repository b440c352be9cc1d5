//! One thread's random steps, and its model of its own column.

use crate::world::{COLUMNS, Id, Item, LARGE, Node, Slot, TAIL, World, nullable, tail};
use fastrand::Rng;
use runtime_core::{Error, Mutator, Pin, Ref, Tagged, Val, ValRoot, Weak};
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

const ROOTS: usize = 8;
const PINS: usize = 2;
const STACK: usize = if cfg!(miri) { 4 } else { 100 };
const PADDING: usize = if cfg!(miri) { 8 } else { 128 };
const NAMES: u16 = if cfg!(miri) { 4 } else { 2000 };

/// Where a thread can keep a value. `N` is a node: its `Ref`, or its id in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place<N> {
    Root(usize),
    Pin(usize),
    Stack(usize),
    Static,
    Large(usize),
    In(N, Slot),
}

#[derive(Clone, Default)]
pub(crate) struct Model {
    /// A place that is absent holds nil.
    pub(crate) places: HashMap<Place<Id>, Item>,
    pub(crate) times_locked: HashMap<Id, u32>,
}

impl Model {
    pub(crate) fn get(&self, place: Place<Id>) -> Item {
        self.places.get(&place).copied().unwrap_or_default()
    }
}

pub(crate) struct Worker<'w> {
    pub(crate) world: &'w World,
    pub(crate) column: usize,
    pub(crate) model: Model,
    pub(crate) weak: Vec<(Id, Weak<Node>)>,
    /// The nodes before this one were made before the thread's last slice.
    first_young: Id,
    rng: Rng,
    roots: [ValRoot; ROOTS],
    pins: [Option<Pin>; PINS],
}

impl<'w> Worker<'w> {
    pub(crate) fn new(
        world: &'w World,
        m: &Mutator,
        column: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        m.stack().extend(STACK)?;
        Ok(Self {
            world,
            column,
            model: Model::default(),
            weak: Vec::new(),
            first_young: 0,
            rng: Rng::with_seed(seed * COLUMNS as u64 + column as u64),
            roots: Default::default(),
            pins: Default::default(),
        })
    }

    pub(crate) fn step(&mut self, m: &mut Mutator) -> Result<(), Error> {
        // A step that can be retried allocates before it changes anything.
        match self.rng.u32(..100) {
            0..25 => m.retry(|m| self.create(m))?,
            25..28 => m.retry(|m| self.create_watched(m))?,
            28..36 => m.retry(|m| self.store_leaf(m))?,
            36..66 => self.move_value(m),
            66..72 => self.copy_run(m)?,
            72..82 => self.read_weak(m),
            82..85 => self.downgrade(m),
            85..88 => _ = self.finalise(m),
            88..90 => self.renew_stack(m)?,
            90..92 => self.lock(m)?,
            _ => self.pause(m)?,
        }
        m.poll();
        Ok(())
    }

    fn pause(&mut self, m: &mut Mutator) -> Result<(), Error> {
        match self.rng.u32(..1000) {
            0 => m.collect(),
            1 => m.verify(),
            2..200 => m.collect_young(),
            _ => self.slice(m),
        }
    }

    /// The reads that matter come after marking has decided, and before it has cleared their cells.
    /// So this adds cells, which take slices to clear. When an old one turns out to be cleared, all
    /// that the others give is checked, and held over the next slice.
    fn slice(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let world = self.world;
        let padding = Vec::from_iter((0..PADDING).map(|_| world.large.get(m).downgrade()));
        m.collect_slice()?;
        drop(padding);
        let mut has_decided = false;
        for (id, _) in self.weak.extract_if(.., |(_, weak)| weak.get(m).is_none()) {
            world.fates.of(id).cleared.store(true, Relaxed);
            has_decided |= id < self.first_young;
        }
        self.first_young = world.fates.born().end;
        if has_decided {
            let held = Vec::from_iter(
                self.weak
                    .iter()
                    .filter_map(|(_, it)| Some(it.get(m)?.root())),
            );
            m.collect_slice()?;
            for node in held.iter().map(|root| root.get(m)) {
                for slot in Slot::ALL {
                    world.item(world.load(node, self.column, slot));
                }
                world.item(node.into());
            }
        }
        Ok(())
    }

    fn create(&mut self, m: &Mutator) -> Result<(), Error> {
        let node = self.world.node(m)?;
        if self.rng.bool() {
            self.weak.push((self.world.id(node), node.downgrade()));
        }
        // The new node takes over what its place held, which may leave an old object under a young one.
        let (place, slot) = (self.place(m), self.slot());
        self.store(m, Place::In(node, slot), self.load(m, place));
        self.store(m, place, node.into());
        Ok(())
    }

    fn create_watched(&mut self, m: &Mutator) -> Result<(), Error> {
        let (node, child) = (self.world.node(m)?, self.world.node(m)?);
        self.store(m, Place::In(node, Slot::Field), child.into());
        node.set(Node::is_sealed, true);
        node.queue_when_dead()?;
        let id = self.world.id(node);
        self.world.fates.of(id).watched.store(true, Relaxed);
        self.weak.push((id, node.downgrade()));
        self.store_anywhere(m, node.into());
        Ok(())
    }

    fn store_leaf(&mut self, m: &Mutator) -> Result<(), Error> {
        let value = match self.rng.u32(..4) {
            0 => Val::int(self.rng.i32(..)),
            1 => Val::float(f64::from_bits(self.rng.u64(..))),
            _ => m.intern(&self.rng.u16(..NAMES).to_string())?.into(),
        };
        self.store_anywhere(m, value);
        Ok(())
    }

    /// Marking must not lose an object that moves from where it has yet to look to where it has.
    fn move_value(&mut self, m: &Mutator) {
        let from = self.place(m);
        let value = self.load(m, from);
        if self.rng.bool() {
            self.store(m, from, Val::default());
        }
        self.store_anywhere(m, value);
    }

    fn copy_run(&mut self, m: &Mutator) -> Result<(), Error> {
        let Some(node) = self.open_node(m) else {
            return Ok(());
        };
        let (id, start) = (self.world.id(node), self.rng.usize(..=LARGE - TAIL));
        let at = self.column * LARGE + start;
        let large = self.world.large.get(m).slice(at..at + TAIL)?;
        let in_large: [_; TAIL] = std::array::from_fn(|index| Place::Large(start + index));
        let in_tail = std::array::from_fn(|index| Place::In(id, Slot::Tail(index)));
        let (to, items) = match self.rng.u32(..3) {
            0 => {
                large.copy_from(tail(node, self.column))?;
                (in_large, in_tail.map(|it| self.model.get(it)))
            }
            1 => {
                tail(node, self.column).copy_from(large)?;
                (in_tail, in_large.map(|it| self.model.get(it)))
            }
            _ => {
                large.fill(node)?;
                (in_large, [Item::Node(id); TAIL])
            }
        };
        self.model.places.extend(to.into_iter().zip(items));
        Ok(())
    }

    /// What a weak reference gives must stay alive, whatever marking had made of it so far.
    fn read_weak(&mut self, m: &Mutator) {
        let Some(index) = self.rng.choice(0..self.weak.len()) else {
            return;
        };
        let (id, weak) = &self.weak[index];
        match weak.get(m) {
            Some(node) => {
                assert_eq!(self.world.item(node.into()), Item::Node(*id));
                self.store_anywhere(m, node.into());
            }
            None => {
                self.world.fates.of(*id).cleared.store(true, Relaxed);
                self.weak.swap_remove(index);
            }
        }
    }

    fn downgrade(&mut self, m: &Mutator) {
        if let Some(node) = self.open_node(m) {
            let weak = node.downgrade();
            assert!(weak.get(m).is_some_and(|it| it.is(node)));
            self.weak.push((self.world.id(node), weak));
        }
    }

    /// Takes a dead node and revives its child. It says whether there was one.
    pub(crate) fn finalise(&mut self, m: &Mutator) -> bool {
        let Some(node) = m.next_dead() else {
            return false;
        };
        let node = node.cast::<Node>().expect("only nodes are watched");
        let fate = self.world.fates.of(self.world.id(node));
        assert!(fate.watched.load(Relaxed) && !fate.queued.swap(true, Relaxed));
        // Its weak reference must have been cleared, so nobody may meet it again.
        fate.cleared.store(true, Relaxed);
        let child = (0..COLUMNS).find_map(|it| self.world.load(node, it, Slot::Field).downcast());
        let child = child.expect("a watched node has a child");
        self.weak.push((self.world.id(child), child.downgrade()));
        self.store_anywhere(m, child.into());
        true
    }

    fn renew_stack(&mut self, m: &Mutator) -> Result<(), Error> {
        let (stack, keep) = (m.stack(), self.rng.usize(..STACK));
        let mut popped: Vec<_> = (keep..STACK).map_while(|_| stack.pop()).collect();
        self.rng.shuffle(&mut popped);
        for (index, value) in (keep..).zip(popped) {
            stack.push(value)?;
            let item = self.world.item(value);
            self.model.places.insert(Place::Stack(index), item);
        }
        Ok(())
    }

    fn lock(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let Some(node) = self.open_node(m) else {
            return Ok(());
        };
        *self
            .model
            .times_locked
            .entry(self.world.id(node))
            .or_default() += 1;
        let node = node.root();
        m.synchronized(&node, |m| {
            let before = node.get(m).get(Node::times_locked);
            self.pause(m)?;
            assert!(m.holds_lock(&node));
            node.get(m).set(Node::times_locked, before + 1);
            Ok(())
        })
    }

    /// The places that are not in a node.
    pub(crate) fn outer_places<N>() -> impl Iterator<Item = Place<N>> {
        ((0..ROOTS).map(Place::Root))
            .chain((0..PINS).map(Place::Pin))
            .chain((0..STACK).map(Place::Stack))
            .chain([Place::Static])
            .chain((0..LARGE).map(Place::Large))
    }

    fn outer_place<N>(&mut self) -> Place<N> {
        match self.rng.u32(..16) {
            0..2 => Place::Root(self.rng.usize(..ROOTS)),
            2 => Place::Pin(self.rng.usize(..PINS)),
            3..6 => Place::Stack(self.rng.usize(..STACK)),
            6 => Place::Static,
            _ => Place::Large(self.rng.usize(..LARGE)),
        }
    }

    fn slot(&mut self) -> Slot {
        Slot::ALL[self.rng.usize(..Slot::ALL.len())]
    }

    /// The end of a random walk, through any thread's column.
    fn open_node<'m>(&mut self, m: &'m Mutator) -> Option<Ref<'m, Node>> {
        let open = |value: Val<'m>| {
            value
                .downcast()
                .filter(|it: &Ref<Node>| !it.get(Node::is_sealed))
        };
        let place = self.outer_place();
        let mut node = open(match self.rng.u32(..4) {
            0 => (self.world.statics[self.rng.usize(..COLUMNS)].get_static::<Tagged>(m)).unwrap(),
            1 => (self
                .world
                .large
                .get(m)
                .load(self.rng.usize(..COLUMNS * LARGE)))
            .unwrap(),
            _ => self.load(m, place),
        })?;
        for _ in 0..self.rng.u32(..16) {
            let (column, slot) = (self.rng.usize(..COLUMNS), self.slot());
            node = open(self.world.load(node, column, slot)).unwrap_or(node);
        }
        Some(node)
    }

    fn place<'m>(&mut self, m: &'m Mutator) -> Place<Ref<'m, Node>> {
        match self.open_node(m).filter(|_| self.rng.bool()) {
            Some(node) => Place::In(node, self.slot()),
            None => self.outer_place(),
        }
    }

    fn in_model(&self, place: Place<Ref<'_, Node>>) -> Place<Id> {
        match place {
            Place::Root(index) => Place::Root(index),
            Place::Pin(index) => Place::Pin(index),
            Place::Stack(index) => Place::Stack(index),
            Place::Static => Place::Static,
            Place::Large(index) => Place::Large(index),
            Place::In(node, slot) => Place::In(self.world.id(node), slot),
        }
    }

    fn read<'m>(&self, m: &'m Mutator, place: Place<Ref<'m, Node>>) -> Val<'m> {
        let (world, column) = (self.world, self.column);
        match place {
            Place::Root(index) => self.roots[index].get(m),
            Place::Pin(index) => nullable(self.pins[index].as_ref().map(|pin| {
                assert_eq!(
                    pin.get(m).pin().as_ptr(),
                    pin.as_ptr(),
                    "a pinned node moved"
                );
                pin.get(m).cast().unwrap()
            })),
            Place::Stack(index) => m.stack().get(index).unwrap(),
            Place::Static => world.statics[column].get_static::<Tagged>(m).unwrap(),
            Place::Large(index) => world.large.get(m).load(column * LARGE + index).unwrap(),
            Place::In(node, slot) => world.load(node, column, slot),
        }
    }

    /// Reads a place, and checks it against the model.
    pub(crate) fn load<'m>(&self, m: &'m Mutator, place: Place<Ref<'m, Node>>) -> Val<'m> {
        let (value, place) = (self.read(m, place), self.in_model(place));
        assert_eq!(self.world.item(value), self.model.get(place), "{place:?}");
        value
    }

    fn store<'m>(&mut self, m: &'m Mutator, place: Place<Ref<'m, Node>>, value: Val<'m>) {
        let (world, column) = (self.world, self.column);
        let value = match place {
            Place::Pin(_) | Place::In(_, Slot::Field | Slot::Element) => nullable(value.downcast()),
            _ => value,
        };
        match place {
            Place::Root(index) if self.rng.bool() => self.roots[index] = value.root(),
            Place::Root(index) => self.roots[index].set(value),
            Place::Pin(index) => self.pins[index] = value.downcast::<Node>().map(Ref::pin),
            Place::Stack(index) => m.stack().set(index, value).unwrap(),
            Place::Static => world.statics[column]
                .set_static::<Tagged>(m, value)
                .unwrap(),
            Place::Large(index) => world
                .large
                .get(m)
                .store(column * LARGE + index, value)
                .unwrap(),
            Place::In(node, slot) => world.store(node, column, slot, value, self.rng.u8(..)),
        }
        let place = self.in_model(place);
        self.model.places.insert(place, world.item(value));
    }

    fn store_anywhere<'m>(&mut self, m: &'m Mutator, value: Val<'m>) {
        let place = self.place(m);
        self.store(m, place, value);
    }
}
