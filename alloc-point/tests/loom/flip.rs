//! Commit against the flip that leaves threads running.

use std::ptr::NonNull;

use barriers::sync::Ordering::Relaxed;
use barriers::sync::{Arc, AtomicUsize, Mutex, model, thread};
use runtime_core_alloc_point::{AllocationPoint, Error, Pool};

const OBJECTS: usize = 2;

/// One buffer of one-byte objects, with a cell standing in for the contents of each.
#[derive(Default)]
struct Space {
    point: AllocationPoint,
    lock: Mutex<()>,
    memory: [u8; OBJECTS],
    contents: [AtomicUsize; OBJECTS],
    published: AtomicUsize,
}

struct Owner(Arc<Space>);

// SAFETY: the point is this pool's alone, and no fill succeeds.
unsafe impl Pool for Owner {
    const ALIGN: usize = 1;

    fn point(&self) -> &AllocationPoint {
        &self.0.point
    }

    fn fill(&mut self, size: usize) -> Result<(), Error> {
        let _lock = self.0.lock.lock();
        Err(Error::OutOfMemory { size })
    }
}

fn space() -> Arc<Space> {
    let space = Arc::new(Space::default());
    // SAFETY: no other thread exists yet, and the memory is never written.
    unsafe {
        space
            .point
            .attach(NonNull::from(&space.memory).cast(), OBJECTS)
    };
    space
}

/// Allocates until a flip stops it, and returns how many commits succeeded.
fn mutate(space: &Arc<Space>) -> thread::JoinHandle<usize> {
    let mut owner = Owner(space.clone());
    thread::spawn(move || {
        let commits = (0..OBJECTS).map_while(|index| {
            let reservation = owner.reserve(1).ok()?;
            owner.0.contents[index].store(1, Relaxed);
            // SAFETY: it is the latest reservation.
            unsafe { owner.commit(reservation) }?;
            owner.0.published.store(index + 1, Relaxed);
            Some(())
        });
        commits.count()
    })
}

/// Flips the points, and returns how many objects each has committed, having read them all.
fn flip<const N: usize>(spaces: [&Space; N]) -> [usize; N] {
    let _locks = spaces.map(|space| space.lock.lock());
    // SAFETY: the locks exclude fills.
    unsafe { AllocationPoint::flip_running(spaces.map(|space| &space.point)) };
    spaces.map(|space| {
        let committed = space.point.buffer().unwrap().committed;
        assert!(
            space.contents[..committed]
                .iter()
                .all(|object| object.load(Relaxed) == 1)
        );
        committed
    })
}

#[test]
fn the_flip_learns_exactly_which_commits_succeed() {
    model(|| {
        let space = space();
        let mutator = mutate(&space);
        assert_eq!(flip([&space]), [mutator.join().unwrap()]);
    });
}

#[test]
fn a_second_flip_agrees_with_the_first() {
    model(|| {
        let space = space();
        let mutator = mutate(&space);
        let flips = [flip([&space]), flip([&space])];
        assert_eq!(flips, [[mutator.join().unwrap()]; 2]);
    });
}

#[test]
fn one_heavy_fence_serves_every_point() {
    model(|| {
        let spaces = [space(), space()];
        let mutators = spaces.each_ref().map(mutate);
        let committed = flip([&spaces[0], &spaces[1]]);
        assert_eq!(committed, mutators.map(|mutator| mutator.join().unwrap()));
    });
}

#[test]
fn a_plain_store_publishes_a_committed_object() {
    model(|| {
        let space = space();
        let mutator = mutate(&space);
        let published = space.published.load(Relaxed);
        barriers::fence::acquire();
        assert!(
            space.contents[..published]
                .iter()
                .all(|object| object.load(Relaxed) == 1)
        );
        mutator.join().unwrap();
    });
}

/// The mode is chosen once for a process, so this runs a model above in another.
#[test]
fn the_flip_is_exact_with_the_fallback_fences_too() {
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "flip::the_flip_learns_exactly_which_commits_succeed",
        ])
        .env("RUNTIME_CORE_FENCES", "fallback")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}
