//! Random graphs, checked against a model, while several threads allocate and collect.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;
use runtime_core_alloc_point::{Config, Heap, Host, Mutator, Pool};

use crate::host::{KIB, MIB, Object, SLOWNESS, Slot, Tables, heap, limit, scaled, size_for};
use crate::watched::{self, Watched};

const THREADS: usize = 4;
/// Each thread's roots. One more root for each is a mailbox, which all the threads read.
const ROOTS: usize = 16;
const SLOTS: usize = THREADS * (ROOTS + 1);

/// What differs between a thread that polls and one that is stopped by signal.
pub(crate) trait Worker: Pool {
    /// Lets other threads collect.
    fn pause(&mut self);
    fn verify(&mut self);

    fn store(&mut self, object: Object, index: usize, target: Option<Object>) {
        object.set(index, target);
    }
}

impl Worker for Mutator<Watched> {
    /// Slices come far more often than they would by themselves, so that marking is mostly in progress.
    fn pause(&mut self) {
        self.collect_slice().unwrap();
    }

    fn verify(&mut self) {
        Mutator::verify(self).unwrap();
    }

    fn store(&mut self, object: Object, index: usize, target: Option<Object>) {
        watched::store(self, object, index, target);
        // A missed store seldom loses an object, but the verifier sees it at once.
        // SAFETY: these are objects.
        let hides = |it: Object| unsafe {
            self.is_watched(object.0) && self.is_reached(object.0) && !self.is_reached(it.0)
        };
        if target.is_some_and(hides) {
            Worker::verify(self);
        }
    }
}

impl Worker for Mutator<Tables> {
    fn pause(&mut self) {
        self.blocked(thread::yield_now);
    }

    fn verify(&mut self) {
        Mutator::verify(self).unwrap();
    }
}

/// One thread's graph, by id. An id that `fields` lacks is a leaf from some thread's mailbox.
struct Model<'a, W> {
    worker: W,
    random: Rng,
    next_id: u64,
    slots: &'a [Slot],
    mailboxes: &'a [Slot],
    roots: [Option<u64>; ROOTS],
    fields: HashMap<u64, Vec<Option<u64>>>,
    retries: &'a AtomicUsize,
}

impl<W: Worker> Model<'_, W> {
    fn allocate(&mut self, sources: &[usize]) -> (Object, u64) {
        let bytes = match self.random.u32(..200) {
            0 => self.random.usize(..12 * KIB),
            1..10 => self.random.usize(..KIB),
            _ => self.random.usize(..64),
        };
        let (id, size) = (self.next_id, size_for(sources.len(), bytes));
        self.next_id += THREADS as u64;
        loop {
            let reservation = self.worker.reserve(size).unwrap();
            let object = Object::initialise(reservation.object(), id, sources.len(), size);
            for (index, &source) in sources.iter().enumerate() {
                object.set(index, self.slots[source].get());
            }
            if self.random.u32(..scaled(256, 3) as u32) == 0 {
                self.worker.pause();
            }
            // SAFETY: the object is whole.
            match unsafe { self.worker.commit(reservation) } {
                Some(object) => return (Object(object), id),
                None => self.retries.fetch_add(1, Relaxed),
            };
        }
    }

    fn set_root(&mut self, root: usize, object: Option<Object>, id: Option<u64>) {
        self.slots[root].set(object);
        self.roots[root] = id;
    }

    fn step(&mut self) {
        let [a, b, c, d] = [(); 4].map(|()| self.random.usize(..ROOTS));
        let fields = self.roots[a].and_then(|id| self.fields.get_mut(&id));
        let field = fields.and_then(|fields| Some((b.checked_rem(fields.len())?, fields)));
        match (self.random.u32(..16), field) {
            (0..3, Some((index, fields))) => {
                fields[index] = self.roots[c];
                self.worker
                    .store(self.slots[a].get().unwrap(), index, self.slots[c].get());
            }
            (3..5, Some((index, fields))) => {
                let id = fields[index];
                self.set_root(c, self.slots[a].get().unwrap().get(index), id);
            }
            (5, _) => self.set_root(a, None, None),
            (6, _) => self.mailboxes[a % THREADS].set(Some(self.allocate(&[]).0)),
            (7, _) => {
                let leaf = self.mailboxes[a % THREADS].get();
                self.set_root(b, leaf, leaf.map(Object::id));
            }
            _ => {
                let sources = &[b, c, d][..self.random.usize(..4)];
                let (object, id) = self.allocate(sources);
                self.fields
                    .insert(id, sources.iter().map(|&root| self.roots[root]).collect());
                self.set_root(a, Some(object), Some(id));
            }
        }
    }

    /// Compares the heap with the model, and drops what is unreachable from both.
    fn compare(&mut self) {
        let mut reached = HashMap::new();
        for root in 0..ROOTS {
            let object = self.slots[root].get();
            if reached.len() > 100 {
                self.set_root(root, None, None);
            } else {
                self.visit(object, self.roots[root], &mut reached);
            }
        }
        self.fields = reached;
    }

    /// Recursive, so that a signal finds every object in hand on the stack.
    fn visit(
        &self,
        object: Option<Object>,
        id: Option<u64>,
        reached: &mut HashMap<u64, Vec<Option<u64>>>,
    ) {
        assert_eq!(object.is_some(), id.is_some());
        let Some((object, id)) = object.zip(id) else {
            return;
        };
        object.check(id);
        let fields = self.fields.get(&id).cloned().unwrap_or_default();
        assert_eq!(object.refs(), fields.len());
        if reached.insert(id, fields.clone()).is_none() {
            for (index, id) in fields.into_iter().enumerate() {
                self.visit(object.get(index), id, reached);
            }
        }
    }
}

/// How many commits must fail. Miri has no time to wait for several.
const RETRIES: usize = scaled(10, 1);

/// A run that goes on until it has seen enough collections, and enough commits fail.
pub(crate) struct Run<H: Host = Tables> {
    pub(crate) heap: Heap<H>,
    collections: u64,
    retries: AtomicUsize,
}

impl Run {
    pub(crate) fn start(config: Config, collections: usize, thread: impl Fn(&Self, usize) + Sync) {
        Self::on(heap(SLOTS, config), collections, thread);
    }
}

impl<H: Host + AsRef<Tables>> Run<H> {
    fn on(heap: Heap<H>, collections: usize, thread: impl Fn(&Self, usize) + Sync) {
        let run = Self {
            heap,
            collections: scaled(collections / SLOWNESS, 6) as u64,
            retries: AtomicUsize::new(0),
        };
        thread::scope(|scope| {
            let (run, thread) = (&run, &thread);
            (0..THREADS).for_each(|index| drop(scope.spawn(move || thread(run, index))));
        });
        assert!(
            run.retries.into_inner() >= RETRIES,
            "hardly a commit failed"
        );
        run.heap.verify().unwrap();
    }

    pub(crate) fn work(&self, index: usize, worker: impl Worker) {
        let (mailboxes, slots) = self.heap.host().as_ref().roots.split_at(THREADS);
        let mut model = Model {
            worker,
            random: Rng::with_seed(index as u64),
            next_id: index as u64,
            slots: &slots[index * ROOTS..][..ROOTS],
            mailboxes,
            roots: [None; ROOTS],
            fields: HashMap::new(),
            retries: &self.retries,
        };
        loop {
            let progress = self.heap.stats().collections / self.collections;
            if progress >= 50 || progress >= 1 && self.retries.load(Relaxed) >= RETRIES {
                return;
            }
            (0..scaled(200, 5)).for_each(|_| model.step());
            model.compare();
            if model.random.u32(..64) == 0 {
                model.worker.verify();
            }
        }
    }
}

fn polling<H: Host + AsRef<Tables>>(run: &Run<H>, index: usize)
where
    Mutator<H>: Worker,
{
    run.work(index, run.heap.attach("polling"));
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn graphs_survive_collections_at_safepoints() {
    Run::start(limit(256 * KIB), 2000, polling);
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn graphs_survive_in_a_heap_that_sizes_itself() {
    Run::start(Config::default().min_size(MIB), 100, polling);
}

#[test]
fn graphs_survive_stress() {
    Run::start(limit(MIB).stress(true), 8000, polling);
}

#[test]
fn graphs_survive_being_rewired_while_they_are_marked() {
    let configs = [limit(256 * KIB), Config::default(), limit(MIB).stress(true)];
    // Miri has time only for the last, which collects at every allocation.
    for config in configs.into_iter().skip(scaled(0, 2)) {
        let heap = watched::watched(SLOTS, config);
        Run::on(heap.clone(), 4000, polling);
        let stats = heap.stats();
        assert!(
            cfg!(miri) || stats.marking_cycles > 0 && stats.slices > 2 * stats.marking_cycles,
            "{stats:?}"
        );
    }
}
