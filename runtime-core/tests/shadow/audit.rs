//! Between rounds: compares the whole graph with the threads' models.

use crate::steps::{Model, Place, Worker};
use crate::world::{Id, Item, Node, Slot, World};
use runtime_core::{Error, Mutator, Ref};
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, RwLock};

pub(crate) struct Audit {
    barrier: Barrier,
    /// By column.
    models: RwLock<Vec<Model>>,
}

/// Ends the process if its thread panics, since the others would wait for that one for ever.
pub(crate) struct Alarm {
    pub(crate) seed: u64,
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // Unlike `eprintln!`, this is not captured. `--nocapture` shows the panic too.
            let report = format!("the shadow model failed with seed {}\n", self.seed);
            _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
            std::process::exit(101);
        }
    }
}

impl Audit {
    pub(crate) fn new(threads: usize) -> Self {
        Self {
            barrier: Barrier::new(threads),
            models: RwLock::new(vec![Model::default(); threads]),
        }
    }

    fn meet(&self, m: &mut Mutator) {
        m.blocked(|| self.barrier.wait());
    }

    /// Every thread calls this. One round in three leaves marking as it is, and the others first
    /// collect all garbage, by marking or at once.
    pub(crate) fn run(
        &self,
        worker: &mut Worker<'_>,
        m: &mut Mutator,
        round: usize,
    ) -> Result<(), Error> {
        let settle = [None, Some(mark as fn(&mut _) -> _), Some(Mutator::collect)][round % 3];
        self.meet(m);
        if let (0, Some(settle)) = (worker.column, settle) {
            // A finaliser's store can kill another watched node.
            settle(m)?;
            while worker.finalise(m) {
                while worker.finalise(m) {}
                settle(m)?;
            }
            m.verify()?;
        }
        self.models.write().unwrap()[worker.column] = worker.model.clone();
        self.meet(m);

        let models = self.models.read().unwrap();
        compare(worker, m, &models);
        let live = reachable(&models);
        for (id, weak) in &worker.weak {
            let is_kept = weak.get(m).is_some();
            assert!(is_kept || !live.contains(id), "live node {id} was cleared");
            assert!(
                !is_kept || live.contains(id) || settle.is_none(),
                "{id} is dead"
            );
        }
        if settle.is_some() {
            check_the_dead(worker.world, &live);
            let entries = worker.model.places.iter().filter(|(place, item)| {
                matches!(place, Place::In(key, Slot::Entry) if live.contains(key))
                    && **item != Item::Nil
            });
            assert_eq!(worker.world.maps[worker.column].len(), entries.count());
            worker.model.places.retain(|place, _| match place {
                Place::In(node, _) => live.contains(node),
                _ => true,
            });
        }
        drop(models);
        self.meet(m);
        Ok(())
    }
}

/// The cycle in progress may keep what has died since it began, and the next keeps nothing dead.
fn mark(m: &mut Mutator) -> Result<(), Error> {
    for _ in 0..2 {
        while !m.collect_slice()? {}
    }
    Ok(())
}

/// Checks every slot of every node that this thread can reach.
fn compare(worker: &Worker<'_>, m: &Mutator, models: &[Model]) {
    let outer = Worker::outer_places().filter_map(|place| worker.load(m, place).downcast());
    let (world, mut seen, mut pending) = (
        worker.world,
        HashSet::new(),
        Vec::<Ref<Node>>::from_iter(outer),
    );
    while let Some(node) = pending.pop() {
        let id = world.id(node);
        if !seen.insert(id) {
            continue;
        }
        let times_locked = models.iter().filter_map(|it| it.times_locked.get(&id));
        assert_eq!(node.get(Node::times_locked), times_locked.sum());
        for (column, model) in models.iter().enumerate() {
            for slot in Slot::ALL {
                let (value, place) = (world.load(node, column, slot), Place::In(id, slot));
                assert_eq!(world.item(value), model.get(place), "{place:?} in {column}");
                pending.extend(value.downcast());
            }
        }
    }
}

/// The live nodes, by the models alone.
fn reachable(models: &[Model]) -> HashSet<Id> {
    let held = |place| models.iter().map(move |model| model.get(place));
    let (mut live, mut pending) = (
        HashSet::new(),
        Vec::from_iter(Worker::outer_places().flat_map(held)),
    );
    while let Some(item) = pending.pop() {
        if let Item::Node(id) = item
            && live.insert(id)
        {
            pending.extend(
                Slot::ALL
                    .into_iter()
                    .flat_map(|slot| held(Place::In(id, slot))),
            );
        }
    }
    live
}

fn check_the_dead(world: &World, live: &HashSet<Id>) {
    for id in world.fates.born() {
        let (fate, is_dead) = (world.fates.of(id), !live.contains(&id));
        assert_eq!(fate.dropped.load(Relaxed), is_dead, "the data of {id}");
        let is_due = is_dead && fate.watched.load(Relaxed);
        assert_eq!(fate.queued.load(Relaxed), is_due, "the queue and {id}");
    }
}
