//! What the threads share: the kinds of object, and the places that can hold one.

use runtime_core::{
    Array, Class, Data, Error, Field, FieldId, FieldSpec, Mutator, Ref, Root, Runtime, Str, Tagged,
    Unpacked, Val, WeakMap, class,
};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The most threads.
pub(crate) const COLUMNS: usize = 3;
/// A column's share of a node's tail.
pub(crate) const TAIL: usize = 2;
/// A column's share of the one array that is large enough to be scanned in parts.
pub(crate) const LARGE: usize = if cfg!(miri) { 8 } else { 2000 };

class! {
    pub(crate) struct Node {
        pub(crate) id: u32,
        /// A node that will be queued takes no stores, so that its finaliser revives only its child.
        pub(crate) is_sealed: bool,
        pub(crate) times_locked: u32,
        token: Data<Token>,
        first: Node,
        second: Node,
        third: Node,
        elements: Array<Node>,
        tail: [Tagged],
    }
}

const FIELDS: [Field<Node, Node>; COLUMNS] = [Node::first, Node::second, Node::third];

pub(crate) type Id = u32;

/// What has been seen to happen to a node.
#[derive(Default)]
pub(crate) struct Fate {
    pub(crate) watched: AtomicBool,
    pub(crate) cleared: AtomicBool,
    pub(crate) queued: AtomicBool,
    pub(crate) dropped: AtomicBool,
}

pub(crate) struct Fates {
    all: Vec<Fate>,
    count: AtomicU32,
}

impl Fates {
    pub(crate) fn of(&self, id: Id) -> &Fate {
        &self.all[id as usize]
    }

    pub(crate) fn born(&self) -> Range<Id> {
        0..self.count.load(Relaxed)
    }
}

pub(crate) struct Token(Id, Arc<Fates>);

impl Drop for Token {
    fn drop(&mut self) {
        if self.1.of(self.0).dropped.swap(true, Relaxed) {
            // The runtime would catch a panic.
            eprintln!("the data of node {} was dropped twice", self.0);
            std::process::abort();
        }
    }
}

/// A value, as the model knows it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Item {
    #[default]
    Nil,
    Int(i32),
    Float(u64),
    /// The interned string of this number.
    Name(u16),
    Node(Id),
}

/// One of a column's slots in a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Field,
    Element,
    Tail(usize),
    /// The node's entry in the column's weak map.
    Entry,
}

impl Slot {
    pub(crate) const ALL: [Self; 3 + TAIL] = [
        Self::Field,
        Self::Element,
        Self::Tail(0),
        Self::Tail(1),
        Self::Entry,
    ];
}

pub(crate) struct World {
    pub(crate) fates: Arc<Fates>,
    pub(crate) large: Root<Array<Tagged>>,
    pub(crate) statics: Vec<FieldId>,
    pub(crate) maps: Vec<WeakMap<Node, Tagged>>,
    nodes: Class<Node>,
    arrays: Class<Array<Node>>,
    tokens: Class<Data<Token>>,
}

impl World {
    pub(crate) fn new(runtime: &Runtime, steps: usize) -> Result<Self, Error> {
        let names: [_; COLUMNS] = ["first", "second", "third"];
        let fields = names.map(|name| FieldSpec::of::<Tagged>(name).per_class());
        let holder = runtime.define("Statics", &fields)?;
        let mut m = runtime.attach("setup")?;
        Ok(Self {
            fates: Arc::new(Fates {
                all: (0..4 * steps).map(|_| Fate::default()).collect(),
                count: AtomicU32::new(0),
            }),
            large: m.new_array(&runtime.class()?, COLUMNS * LARGE)?.root(),
            statics: Result::from_iter(names.map(|name| holder.field(name)))?,
            maps: (0..COLUMNS).map(|_| WeakMap::new(runtime)).collect(),
            nodes: runtime.class()?,
            arrays: runtime.class()?,
            tokens: runtime.class()?,
        })
    }

    pub(crate) fn node<'m>(&self, m: &'m Mutator) -> Result<Ref<'m, Node>, Error> {
        let node = m.alloc_with_tail(&self.nodes, COLUMNS * TAIL)?;
        node.set(Node::elements, m.alloc_array(&self.arrays, COLUMNS)?);
        let id = self.fates.count.fetch_add(1, Relaxed);
        node.set(Node::id, id);
        let token = Token(id, self.fates.clone());
        node.set(Node::token, m.alloc_data(&self.tokens, token)?);
        Ok(node)
    }

    /// Checks that a node is intact, and that nothing has taken it for dead.
    pub(crate) fn id(&self, node: Ref<'_, Node>) -> Id {
        let id = node.get(Node::id);
        assert!(!self.fates.of(id).dropped.load(Relaxed), "{id} was dropped");
        assert_eq!(node.get(Node::token).expect("a token").value().0, id);
        id
    }

    pub(crate) fn item(&self, value: Val<'_>) -> Item {
        match value.unpack() {
            Unpacked::Constant(0) => Item::Nil,
            Unpacked::Constant(other) => panic!("nobody stores constant {other}"),
            Unpacked::Int(int) => Item::Int(int),
            Unpacked::Float(float) => Item::Float(float.to_bits()),
            Unpacked::Object(object) => match object.downcast::<Str>() {
                Some(name) => {
                    assert!(name.intern().unwrap().is(name), "{name} has a twin");
                    Item::Name(name.to_string().parse().expect("a number"))
                }
                None => {
                    let id = self.id(object.cast().expect("a node"));
                    assert!(!self.fates.of(id).cleared.load(Relaxed), "{id} was cleared");
                    Item::Node(id)
                }
            },
        }
    }

    pub(crate) fn load<'m>(&self, node: Ref<'m, Node>, column: usize, slot: Slot) -> Val<'m> {
        match slot {
            Slot::Field => nullable(node.get(FIELDS[column])),
            Slot::Element => nullable(elements(node).load(column).unwrap()),
            Slot::Tail(index) => tail(node, column).load(index).unwrap(),
            Slot::Entry => self.maps[column].get(node),
        }
    }

    /// A slot for references takes any other value as null. `how` picks among the ways to store.
    pub(crate) fn store(
        &self,
        node: Ref<'_, Node>,
        column: usize,
        slot: Slot,
        value: Val<'_>,
        how: u8,
    ) {
        let (field, object) = (FIELDS[column], value.downcast::<Node>());
        match (slot, how % 3) {
            (Slot::Field, 0) => _ = node.swap(field, object),
            (Slot::Field, 1) => {
                _ = node
                    .compare_and_set(field, node.get(field), object)
                    .unwrap()
            }
            (Slot::Field, _) => node.set(field, object),
            (Slot::Element, 0) => _ = elements(node).as_slice().swap(column, object).unwrap(),
            (Slot::Element, _) => elements(node).store(column, object).unwrap(),
            (Slot::Tail(index), 0) => _ = tail(node, column).swap(index, value).unwrap(),
            (Slot::Tail(index), 1) => {
                let (tail, old) = (tail(node, column), self.load(node, column, slot));
                tail.compare_and_set(index, old, value).unwrap().unwrap();
            }
            (Slot::Tail(index), _) => tail(node, column).store(index, value).unwrap(),
            (Slot::Entry, _) if value.as_constant().is_some() => _ = self.maps[column].remove(node),
            (Slot::Entry, _) => self.maps[column].insert(node, value).unwrap(),
        }
    }
}

pub(crate) fn nullable(node: Option<Ref<'_, Node>>) -> Val<'_> {
    node.map_or_else(Val::default, Val::from)
}

fn elements(node: Ref<'_, Node>) -> Ref<'_, Array<Node>> {
    node.get(Node::elements).expect("a node has elements")
}

pub(crate) fn tail(node: Ref<'_, Node>, column: usize) -> runtime_core::Slice<'_, Tagged> {
    let whole = node.tail(Node::tail);
    whole.slice(column * TAIL..(column + 1) * TAIL).unwrap()
}
