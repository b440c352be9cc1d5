//! Tools for finding out what fills the heap, and why.

use crate::runtime::class::Scope;
use crate::runtime::layout::{ClassWord, Sequence, Shape, Type};
use crate::runtime::state::Model;
use crate::runtime::weak::{Address, Visitor, referent};
use crate::{Class, Error, Managed, Mutator, Ref, Root, Weak};
use alloc_point::Format;
use foldhash::HashMap;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fmt;
use std::ptr::NonNull;

/// One line of a [histogram](Mutator::histogram).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClassUsage {
    /// The class. Its subclasses have lines of their own.
    pub class: Class,
    /// How many objects it has.
    pub objects: usize,
    /// Their size in the heap, without what they refer to or own.
    pub bytes: usize,
}

/// A chain of references from a root to an object, from [`Mutator::path_to`].
///
/// It prints as `a root -> Session.users -> Array<User>[3] -> User`, and keeps those objects alive.
#[derive(Debug)]
pub struct RootPath {
    origin: &'static str,
    /// Each object, and its class with the way on.
    steps: Vec<(Root, String)>,
}

impl RootPath {
    /// The objects, from the one that is rooted to the one that was asked about.
    pub fn objects(&self) -> impl Iterator<Item = &Root> {
        self.steps.iter().map(|(object, _)| object)
    }
}

impl fmt::Display for RootPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.origin)?;
        self.steps
            .iter()
            .try_for_each(|(_, step)| write!(f, " -> {step}"))
    }
}

impl Mutator {
    /// Collects, and then counts the objects of each class that has any, most bytes first.
    ///
    /// It stops the other threads twice, and counts what they allocate in between as well.
    ///
    /// # Errors
    /// As for [`collect`](Self::collect).
    pub fn histogram(&mut self) -> Result<Vec<ClassUsage>, Error> {
        self.collect()?;
        let (runtime, mut lines) = (&self.runtime, HashMap::default());
        self.heap.walk(|object| {
            // SAFETY: the walk gives objects of this runtime, which start with their class.
            let (word, size) = unsafe {
                (
                    object.cast::<ClassWord>().read(),
                    runtime.model().size(object),
                )
            };
            let line = lines.entry(word.index()).or_insert_with(|| ClassUsage {
                // SAFETY: as above.
                class: unsafe { Class::new(runtime.clone(), word) },
                objects: 0,
                bytes: 0,
            });
            line.objects += 1;
            line.bytes += size;
        })?;
        let mut lines = Vec::from_iter(lines.into_values());
        lines.sort_by_key(|line| (Reverse(line.bytes), line.class.word.index()));
        Ok(lines)
    }

    /// A shortest path from a root to the object, or `None` if nothing keeps it alive.
    ///
    /// The other threads are stopped for the search, which takes some tens of bytes for each object
    /// that it meets. A [`Root`] that is inside [`Data`](crate::Data) starts a path, as any root does.
    ///
    /// ```
    /// # let mut m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
    /// let string = m.alloc_string("forgotten")?;
    /// m.stack().push(string)?;
    /// let suspect = string.downgrade();
    /// assert_eq!(m.path_to(&suspect).unwrap().to_string(), "a stack -> Str");
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `object` is of another runtime.
    #[track_caller]
    pub fn path_to<T: Managed>(&mut self, object: &Weak<T>) -> Option<RootPath> {
        // SAFETY: the participant is not replaced.
        let _stop = unsafe { self.heap.participant_mut() }.stop_others();
        let target = object.get(self)?.object.into();
        // SAFETY: the other mutators are stopped. What is reachable is alive.
        unsafe {
            let (parents, mut steps) = (search(self.model(), target), Vec::new());
            let (mut object, mut child) = (target, None);
            let origin = loop {
                let parent = *parents.get(&object)?;
                let handle = <Ref>::new(object.header(), self);
                let way_on = child.map(|child| way_to(handle, child)).unwrap_or_default();
                steps.push((
                    handle.root(),
                    format!("{}{way_on}", handle.class_data().label),
                ));
                match parent {
                    Parent::Origin(origin) => break *origin,
                    Parent::Object(parent) => (object, child) = (parent, Some(object)),
                }
            };
            steps.reverse();
            Some(RootPath { origin, steps })
        }
    }
}

#[derive(Clone, Copy)]
enum Parent {
    /// A thin reference, since there is one of these for each object.
    Origin(&'static &'static str),
    Object(Address),
}

#[derive(Default)]
struct Search {
    parents: HashMap<Address, Parent>,
    pending: VecDeque<Address>,
}

impl Search {
    /// Visits the children of `parent`.
    fn from(&mut self, parent: Parent) -> impl FnMut(NonNull<u8>) -> NonNull<u8> {
        move |object| {
            if let Entry::Vacant(entry) = self.parents.entry(Address(object)) {
                entry.insert(parent);
                self.pending.push_back(Address(object));
            }
            object
        }
    }
}

/// Searches breadth first until it finds `target`, and gives the parent of each object that it met.
///
/// # Safety
/// The mutators are stopped.
unsafe fn search(model: &Model, target: Address) -> HashMap<Address, Parent> {
    let (mut search, mut values) = (Search::default(), HashMap::<_, Vec<_>>::default());
    (model.weak.ephemerons).edges(|key, value| values.entry(key).or_default().push(value));
    // SAFETY: the caller's promise, and the visitors move nothing.
    unsafe {
        model
            .roots
            .trace_all(search.from(Parent::Origin(&"a root")));
        model
            .stacks
            .trace_all(&mut Visitor(search.from(Parent::Origin(&"a stack"))));
        model
            .classes
            .trace_all(&mut Visitor(search.from(Parent::Origin(&"a static field"))));
        #[cfg(feature = "abi")]
        model
            .scanners
            .trace(&mut Visitor(search.from(Parent::Origin(&"a scanner"))));
        for object in model.weak.queue.lock().queued() {
            search.from(Parent::Origin(&"the queue of dead objects"))(object.0);
        }
        while !search.parents.contains_key(&target)
            && let Some(object) = search.pending.pop_front()
        {
            let mut children = Visitor(search.from(Parent::Object(object)));
            model.scan(object.0, &mut children);
            for value in values.remove(&object).unwrap_or_default() {
                children.0(value.0);
            }
        }
    }
    search.parents
}

/// Names the field or element of `parent` that holds `child`.
///
/// # Safety
/// The other mutators are stopped.
unsafe fn way_to(parent: Ref<'_>, child: Address) -> String {
    let find = |offset, length, ty: Type| {
        // SAFETY: the callers below pass runs of slots within the object.
        (0..length).find(
            |index| unsafe { referent(parent.slot(offset + index * ty.size()), ty) } == Some(child),
        )
    };
    let (class, classes) = (parent.class_data(), &parent.mutator.model().classes);
    // SAFETY: its superclasses are of the same runtime.
    let fields_of = |word| &unsafe { classes.get(word) }.fields;
    let mut fields = class.ancestors().flat_map(fields_of);
    let found = match class.shape {
        Shape::Str => None,
        Shape::Array(element) => {
            // SAFETY: it is an array.
            let length = unsafe { Sequence::length(parent.object) } as usize;
            find(size_of::<Sequence>(), length, element).map(|index| format!("[{index}]"))
        }
        Shape::Instance { size, tail } => fields.find_map(|(name, field)| match field.scope {
            Scope::Static => None,
            Scope::Instance => find(field.offset, 1, field.ty).map(|_| format!(".{name}")),
            Scope::Tail => {
                // SAFETY: it is the object's tail.
                let length = unsafe { tail?.length(parent.object) };
                find(size, length, field.ty).map(|index| format!(".{name}[{index}]"))
            }
        }),
    };
    found.unwrap_or_else(|| " (as a weak map's key)".into())
}
