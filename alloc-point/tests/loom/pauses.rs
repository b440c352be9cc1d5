//! The barrier's log against a minor collection, and marking on two threads, on the real heap.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use barriers::sync::{shallow_model, thread};
use runtime_core_alloc_point::{Config, Format, Heap, Host, Mutator, Pool, Progress, Tracer};

#[repr(C)]
struct Node {
    copy: *mut u8,
    id: usize,
    children: [*mut u8; 2],
}

/// Its atomics are std's, which loom does not see: the heap's own orderings are what is modelled.
#[derive(Default)]
struct Nodes {
    root: AtomicPtr<u8>,
    scans: AtomicUsize,
    /// The thread that scanned first.
    scanner: std::sync::Mutex<Option<thread::ThreadId>>,
    was_shared: AtomicBool,
}

fn node<'a>(at: *mut u8) -> &'a mut Node {
    // SAFETY: the models pass only nodes, and loom runs one thread at a time.
    unsafe { &mut *at.cast() }
}

// SAFETY: these describe `Node`.
unsafe impl Format for Nodes {
    const ALIGN: usize = size_of::<Node>();

    unsafe fn size(&self, _: NonNull<u8>) -> usize {
        size_of::<Node>()
    }

    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
        self.scans.fetch_add(1, Relaxed);
        let me = thread::current().id();
        if *self.scanner.lock().unwrap().get_or_insert(me) != me {
            self.was_shared.store(true, Relaxed);
        }
        for child in &mut node(object.as_ptr()).children {
            // SAFETY: it is null or a node.
            unsafe { tracer.trace_slot(child) };
        }
    }

    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        node(object.as_ptr()).copy = copy.as_ptr();
    }

    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        NonNull::new(node(object.as_ptr()).copy)
    }

    unsafe fn pad(&self, _: NonNull<u8>, _: usize) {}

    unsafe fn is_padding(&self, _: NonNull<u8>) -> bool {
        false
    }
}

// SAFETY: only the root outlives a poll, and every later store goes through `store`.
unsafe impl Host for Nodes {
    const WRITE_BARRIER: bool = true;

    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        // SAFETY: it is null or a node.
        unsafe { tracer.trace_slot(self.root.as_ptr()) };
    }
}

fn make(mutator: &Mutator<Nodes>, id: usize, children: [*mut u8; 2]) -> *mut u8 {
    // SAFETY: it is initialised at once.
    unsafe {
        let size = size_of::<Node>();
        let at = mutator
            .bump_shared(size)
            .unwrap_or_else(|| mutator.take(size).unwrap());
        at.cast().write(Node {
            copy: ptr::null_mut(),
            id,
            children,
        });
        at.as_ptr()
    }
}

fn tree(mutator: &Mutator<Nodes>, depth: usize) -> *mut u8 {
    let child = || {
        if depth > 0 {
            tree(mutator, depth - 1)
        } else {
            ptr::null_mut()
        }
    };
    make(mutator, depth, [child(), child()])
}

fn store(mutator: &Mutator<Nodes>, object: *mut u8, index: usize, target: *mut u8) {
    let slot = &raw mut node(object).children[index];
    // SAFETY: these are nodes, and the store follows.
    unsafe {
        let (object, at) = (NonNull::new(object).unwrap(), NonNull::new(slot).unwrap());
        mutator.write_barrier(object, at.cast(), || slot.read(), target);
        slot.write(target);
    }
}

/// A heap whose root is an old tree.
fn heap_with_tree(depth: usize) -> (Heap<Nodes>, Mutator<Nodes>) {
    let heap = Heap::new(Nodes::default(), Config::default()).unwrap();
    let mut mutator = heap.attach("main");
    heap.host().root.store(tree(&mutator, depth), Relaxed);
    mutator.collect_young().unwrap();
    (heap, mutator)
}

/// The log has room for two of the four slots, so the others go to cards.
#[test]
fn a_minor_collection_finds_every_store_that_came_before_it() {
    shallow_model(2, || {
        let (heap, mut main) = heap_with_tree(1);
        let parent = |mutator: &Mutator<Nodes>, side: usize| {
            node(mutator.heap().host().root.load(Relaxed)).children[side]
        };
        let hang_two = move |mutator: &Mutator<Nodes>, side| {
            for index in 0..2 {
                store(
                    mutator,
                    parent(mutator, side),
                    index,
                    make(mutator, 10 * side + index, [ptr::null_mut(); 2]),
                );
            }
        };
        let mut other = heap.attach("other");
        let other = thread::spawn(move || {
            hang_two(&other, 1);
            other.poll();
        });
        hang_two(&main, 0);
        main.collect_young().unwrap();
        main.blocked(|| other.join().unwrap());
        for (side, index) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let child = node(parent(&main, side)).children[index];
            assert_eq!(node(child).id, 10 * side + index);
            // SAFETY: it is a node.
            assert!(unsafe { main.is_watched(NonNull::new(child).unwrap()) });
        }
        assert_eq!(heap.stats().bytes_live, 7 * size_of::<Node>());
    });
}

/// Runs `pause` beside a thread that polls, on a tree whose two halves share their leaves.
fn share(was_shared: &'static AtomicBool, pause: fn(&mut Mutator<Nodes>)) {
    shallow_model(2, move || {
        let (heap, mut main) = heap_with_tree(2);
        let halves = || node(heap.host().root.load(Relaxed)).children.map(node);
        let [left, right] = halves();
        right.children = left.children;
        heap.host().scans.store(0, Relaxed);
        let mut helper = heap.attach("helper");
        let helper = thread::spawn(move || helper.poll());
        pause(&mut main);
        main.blocked(|| helper.join().unwrap());
        assert_eq!(heap.host().scans.load(Relaxed), 5);
        assert_eq!(heap.stats().bytes_live, 5 * size_of::<Node>());
        let [left, right] = halves();
        assert_eq!(left.children, right.children);
        was_shared.fetch_or(heap.host().was_shared.load(Relaxed), Relaxed);
    });
    assert!(was_shared.load(Relaxed));
}

#[test]
fn threads_that_share_a_slice_scan_each_object_once() {
    static WAS_SHARED: AtomicBool = AtomicBool::new(false);
    share(&WAS_SHARED, |main| {
        while main.collect_slice() == Ok(Progress::Unfinished) {}
    });
}

#[test]
fn threads_that_share_a_whole_collection_copy_each_object_once() {
    static WAS_SHARED: AtomicBool = AtomicBool::new(false);
    share(&WAS_SHARED, |main| main.collect().unwrap());
}

#[test]
fn of_two_threads_that_need_a_pause_each_gets_its_buffer() {
    shallow_model(2, || {
        let heap = Heap::new(Nodes::default(), Config::default().stress(true)).unwrap();
        let threads = ["first", "second"].map(|name| {
            let heap = heap.clone();
            thread::spawn(move || heap.attach(name).fill(size_of::<Node>()))
        });
        assert_eq!(
            threads.map(|thread| thread.join().unwrap()),
            [Ok(()), Ok(())]
        );
        assert_eq!(heap.stats().collections, 2);
    });
}
