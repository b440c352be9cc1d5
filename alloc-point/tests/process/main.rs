//! What only a process of its own can observe: calls to the allocator, and resident memory.

#![cfg(all(target_os = "linux", not(any(loom, miri))))]

#[expect(dead_code, reason = "the heap's other tests use the rest")]
#[path = "../heap/host.rs"]
mod host;
#[expect(dead_code, reason = "the heap's other tests use the rest")]
#[path = "../heap/watched.rs"]
mod watched;

// An emulator cannot start a child, or limit its memory.
#[cfg(target_arch = "x86_64")]
mod alone;

use std::sync::Mutex;

use runtime_core_alloc_point::Config;

use host::{KIB, MIB, Object, heap};

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

fn sanitized() -> bool {
    option_env!("RUSTFLAGS").is_some_and(|flags| flags.contains("sanitizer"))
}

/// The number that follows `field` in one of the kernel's files.
fn figure(file: &str, field: &str) -> Option<usize> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, rest) = text.split_once(field)?;
    rest.split_whitespace().next()?.parse().ok()
}

fn status(field: &str) -> usize {
    figure("/proc/self/status", field).unwrap() * KIB
}

/// Builds a list of `live` bytes among three times as much garbage, replaces it, and drops it.
fn resident_memory_follows(live: usize) {
    const SLACK: usize = 16 * MIB;
    if sanitized() {
        return eprintln!("skipped: a sanitizer's shadow memory would be counted too");
    }
    let _alone = ONE_AT_A_TIME.lock();
    let before = status("VmRSS:");
    let heap = heap(16, Config::default());
    let lists = &heap.host().roots;
    let mut mutator = heap.attach("main");
    for list in lists.iter().chain(lists) {
        list.set(None);
        for _ in 0..live / lists.len() / 256 {
            list.push(Object::new(&mut mutator, 1, 1, 256));
            Object::new(&mut mutator, 2, 0, 768);
        }
    }
    let peak = status("VmHWM:") - before;
    assert!(
        (live..2 * live + 32 * MIB).contains(&peak),
        "{} MiB",
        peak / MIB
    );
    assert_eq!(
        lists.iter().flat_map(|list| list.list()).count(),
        live / 256
    );
    // Each collection waits for allocation in proportion to the live data.
    assert!(heap.stats().collections < 90, "{:?}", heap.stats());

    lists.iter().for_each(|list| list.set(None));
    mutator.collect().unwrap();
    assert!(status("VmRSS:") < before + SLACK);
}

#[test]
fn resident_memory_stays_within_twice_the_live_data_and_is_given_back() {
    resident_memory_follows(64 * MIB);
}

#[test]
#[cfg(target_arch = "x86_64")] // An emulator shows its own mappings.
fn the_kernel_is_told_not_to_fill_in_what_was_given_back() {
    let _alone = ONE_AT_A_TIME.lock();
    let heap = heap(512, Config::default());
    let roots = &heap.host().roots;
    let mut mutator = heap.attach("main");
    roots
        .iter()
        .for_each(|root| root.set(Some(Object::new(&mut mutator, 1, 0, 64 * KIB))));
    // One object is left in each chunk, so none can be unmapped.
    roots
        .chunks(31)
        .flat_map(|run| &run[1..])
        .for_each(|root| root.set(None));
    mutator.collect().unwrap();
    let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let (mut kib, mut wanting_huge_pages) = (0, 0);
    for line in maps.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Size:", size, _] => kib = size.parse().unwrap(),
            ["VmFlags:", ref flags @ ..] if flags.contains(&"hg") => {
                wanting_huge_pages += kib * KIB
            }
            _ => {}
        }
    }
    assert!(wanting_huge_pages <= 16 * MIB, "{wanting_huge_pages}");
}

#[test]
#[ignore = "needs 8 GiB of memory"]
#[cfg(target_pointer_width = "64")]
fn gigabytes_of_live_data_behave_the_same() {
    resident_memory_follows(2560 * MIB);
}

#[test]
#[cfg(feature = "tracing")]
fn each_kind_of_pause_has_a_span() {
    use tracing::span::{Attributes, Id, Record};

    static SPANS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    struct Counter;

    impl tracing::Subscriber for Counter {
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, span: &Attributes<'_>) -> Id {
            if span.metadata().target().contains("alloc_point") {
                SPANS.lock().unwrap().push(span.metadata().name());
            }
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn event(&self, _: &tracing::Event<'_>) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }

    let _alone = ONE_AT_A_TIME.lock();
    let heap = watched::watched(0, Config::default());
    let mut mutator = heap.attach("main");
    tracing::subscriber::with_default(Counter, || {
        mutator.collect_young().unwrap();
        mutator.collect_slice().unwrap();
        mutator.collect().unwrap();
    });
    assert_eq!(*SPANS.lock().unwrap(), ["minor", "slice", "collect"]);
    let stats = heap.stats();
    assert_eq!(
        (
            stats.minor_collections,
            stats.slices,
            stats.whole_collections
        ),
        (2, 1, 1)
    );
}

#[cfg(feature = "signals")]
mod quiet {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    use std::time::{Duration, Instant};
    use std::{io, thread};

    use super::*;

    /// Advanced by a preemptible thread.
    static HEARTBEAT: AtomicUsize = AtomicUsize::new(0);

    thread_local! {
        static WATCHED: Cell<bool> = const { Cell::new(false) };
    }

    /// To watched threads, the preemptible thread holds this allocator's lock whenever it stops.
    struct NeedsHeartbeat;

    fn await_heartbeat() {
        let (before, start) = (HEARTBEAT.load(SeqCst), Instant::now());
        while HEARTBEAT.load(SeqCst) == before {
            if start.elapsed() > Duration::from_secs(120) {
                std::process::abort();
            }
            thread::yield_now();
        }
    }

    // SAFETY: it only delays the system's allocator.
    unsafe impl GlobalAlloc for NeedsHeartbeat {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            WATCHED.get().then(await_heartbeat);
            // SAFETY: the same contract.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
            WATCHED.get().then(await_heartbeat);
            // SAFETY: the same contract.
            unsafe { System.dealloc(memory, layout) };
        }
    }

    #[global_allocator]
    static ALLOCATOR: NeedsHeartbeat = NeedsHeartbeat;

    #[test]
    fn a_collection_needs_no_lock_that_a_stopped_thread_may_hold() {
        let _alone = ONE_AT_A_TIME.lock();
        let heap = heap(50_000, Config::default());
        let host = heap.host();
        let done = AtomicBool::new(false);
        // Both kinds of worker contend for this lock, and for `malloc`'s.
        let print = || drop((io::stdout().lock(), std::hint::black_box(vec![0_u8; 5000])));
        thread::scope(|scope| {
            scope.spawn(|| {
                // SAFETY: it is dropped here, and the hooks only read and write slots.
                let mut preemptible = unsafe { heap.attach_preemptible("preemptible") }.unwrap();
                while !done.load(SeqCst) {
                    Object::new(&mut preemptible, 0, 0, 16);
                    (0..100).for_each(|_| print());
                    HEARTBEAT.fetch_add(1, SeqCst);
                    thread::yield_now();
                }
            });
            scope.spawn(|| {
                let mut mutator = heap.attach("polling");
                while !done.load(SeqCst) {
                    print();
                    mutator.blocked(thread::yield_now);
                }
            });
            // Enough roots to outgrow the work list, and enough pins to outgrow the other tables.
            let mut mutator = heap.attach("collector");
            for (id, (root, word)) in (0..).zip(host.roots.iter().zip(&host.ambiguous)) {
                let object = Object::new(&mut mutator, id, 0, 128);
                root.set(Some(object));
                word.store(if id % 5 == 0 { object.address() } else { 0 }, SeqCst);
            }
            drop(mutator);
            await_heartbeat();
            WATCHED.set(true);
            let result = (0..10).try_for_each(|_| heap.collect().and(heap.verify()));
            WATCHED.set(false);
            done.store(true, SeqCst);
            result.unwrap();
        });
        (0..)
            .zip(&host.roots)
            .for_each(|(id, root)| root.get().unwrap().check(id));
    }
}
