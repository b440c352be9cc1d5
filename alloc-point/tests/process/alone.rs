//! Tests that each take a process, to measure its peak or to limit it.

use runtime_core_alloc_point::{Config, Error, Mutator};

use crate::host::{self, KIB, MIB, Object, Slot, heap};
use crate::watched::{Watched, blank_array, store, watched};
use crate::{figure, sanitized, status};

/// Whether this process runs only the test of that name. If not, it runs the test in one that does.
fn is_alone(test: &str) -> bool {
    const CHILD: &str = "RUNTIME_CORE_TEST_CHILD";
    let is_child = std::env::var_os(CHILD).is_some();
    if sanitized() {
        eprintln!("skipped: a sanitizer's shadow memory would be counted too");
    } else if !is_child {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.arg(test).env(CHILD, "").output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("1 passed"),
            "{output:?}"
        );
    }
    is_child
}

/// Has the system refuse any more addresses than these.
fn refuse_more_than(bytes: usize) {
    let most = (status("VmSize:") + bytes) as _;
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: it only reads `limit`.
    let outcome = unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) };
    assert_eq!(outcome, 0);
}

/// Puts a new object at the head of a list, through the barrier.
fn push(mutator: &mut Mutator<Watched>, list: &Slot, size: usize) -> Result<Object, Error> {
    let object = Object::try_new(mutator, 1, 2, size)?;
    store(mutator, object, 0, list.get());
    list.set(Some(object));
    Ok(object)
}

#[test]
fn the_process_stays_near_the_limit_whatever_the_size_of_its_objects() {
    const LIMIT: usize = 64 * MIB;
    if !is_alone("stays_near_the_limit") {
        return;
    }
    let before = status("VmRSS:");
    for kib in [1, 17, 33, 700, 1400, 2048, 3072, 4096, 9000] {
        let heap = watched(1, host::limit(LIMIT));
        let mut mutator = heap.attach("main");
        while push(&mut mutator, &heap.host().tables.roots[0], kib * KIB).is_ok() {}
        let (told, grown) = (heap.stats().bytes_resident, status("VmRSS:") - before);
        assert!(grown < told + told / 12, "{kib} KiB: {grown} for {told}");
    }
    assert!(status("VmHWM:") - before < LIMIT + LIMIT / 8);
}

/// Each round keeps a few objects on every page, in gaps too short for the next round's.
#[test]
fn holes_that_nothing_fits_do_not_grow_the_process_past_twice_the_live_data() {
    const ROUND: usize = 48 * MIB;
    if !is_alone("holes_that_nothing_fits") {
        return;
    }
    let before = status("VmRSS:");
    let heap = watched(4, Config::default());
    let mut mutator = heap.attach("main");
    for (list, size) in heap
        .host()
        .tables
        .roots
        .iter()
        .zip([32, 256, 2048, 16 * KIB])
    {
        (0..ROUND / size).for_each(|_| _ = push(&mut mutator, list, size).unwrap());
        let mut link = list.get();
        while let Some(kept) = link {
            link = (0..8).try_fold(kept, |object, _| object.get(0));
            store(&mutator, kept, 0, link);
        }
    }
    let (peak, live) = (status("VmHWM:") - before, ROUND + 3 * ROUND / 8);
    assert!(
        peak < 2 * live + 32 * MIB,
        "{} MiB, {:?}",
        peak / MIB,
        heap.stats()
    );
}

/// Whichever child is scanned first, one of the lists leaves a leaf on the work list for each link.
#[test]
fn a_collection_finishes_when_the_system_refuses_its_work_lists() {
    if !is_alone("refuses_its_work_lists") {
        return;
    }
    refuse_more_than(40 * MIB);
    for (next, leaf) in [(0, 1), (1, 0)] {
        let heap = watched(2, Config::default());
        let (mut mutator, roots) = (heap.attach("main"), &heap.host().tables.roots);
        let mut count = 0;
        while let Ok(object) = Object::try_new(&mut mutator, count, 0, 16) {
            roots[1].set(Some(object));
            let Ok(link) = Object::try_new(&mut mutator, 0, 2, 32) else {
                break;
            };
            store(&mutator, link, next, roots[0].get());
            store(&mutator, link, leaf, roots[1].get());
            roots[0].set(Some(link));
            count += 1;
        }
        let mut links = std::iter::successors(roots[0].get(), |link| link.get(next));
        (0..count)
            .rev()
            .for_each(|id| links.next().unwrap().get(leaf).unwrap().check(id));
        assert!(count as usize * 48 > 20 * MIB);
        roots[0].set(None);
        Object::new(&mut mutator, 0, 0, 8 * MIB);
    }
}

#[test]
fn free_pages_are_given_back_to_make_room_for_a_mapping_that_the_system_refuses() {
    if !is_alone("a_mapping_that_the_system_refuses") {
        return;
    }
    let heap = watched(1, Config::default().min_size(256 * MIB));
    let (list, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    (0..64 * KIB).for_each(|_| _ = push(&mut mutator, list, KIB).unwrap());
    list.set(None);
    mutator.collect().unwrap();
    assert!(heap.stats().bytes_resident > 60 * MIB);
    refuse_more_than(8 * MIB);
    Object::new(&mut mutator, 1, 0, 32 * MIB).check(1);
}

#[test]
fn a_large_zeroed_object_leaves_fresh_pages_untouched() {
    if !is_alone("leaves_fresh_pages_untouched") {
        return;
    }
    let (heap, before) = (watched(0, Config::default()), status("VmRSS:"));
    let array = blank_array(&mut heap.attach("main"), 16 * MIB);
    assert_eq!(array.get(16 * MIB - 1), None);
    assert!(status("VmRSS:") - before < 8 * MIB);
}

#[test]
fn a_heap_gets_huge_pages_for_all_but_its_first_chunks() {
    const LIVE: usize = 64 * MIB;
    if !is_alone("gets_huge_pages") {
        return;
    }
    let heap = watched(1, Config::default());
    let (list, mut mutator) = (&heap.host().tables.roots[0], heap.attach("main"));
    let refusals = || figure("/proc/vmstat", "thp_fault_fallback ");
    let before = refusals();
    (0..LIVE / KIB).for_each(|_| _ = push(&mut mutator, list, KIB).unwrap());
    let huge = figure("/proc/self/smaps_rollup", "AnonHugePages:").unwrap_or(0) * KIB;
    if huge == 0 || refusals() != before {
        return eprintln!("inconclusive: the kernel has no huge pages to give");
    }
    assert!(huge > LIVE / 4 * 3, "{} MiB", huge / MIB);
}

/// Fills a heap with tiny objects, drops every other one, and allocates again.
fn riddle_with_holes(config: Config) {
    let heap = heap(1, config);
    let list = &heap.host().roots[0];
    let mut mutator = heap.attach("main");
    while let Ok(object) = Object::try_new(&mut mutator, 1, 1, 24) {
        list.push(object);
    }
    let mut link = list.get();
    while let Some(kept) = link {
        link = kept.get(0).and_then(|dropped| dropped.get(0));
        kept.set(0, link);
    }
    for _ in 0..2 {
        mutator.collect().unwrap();
        Object::new(&mut mutator, 2, 0, 24).check(2);
    }
}

#[test]
fn a_million_holes_neither_pass_the_limit_nor_need_memory_that_the_system_refuses() {
    if !is_alone("a_million_holes") {
        return;
    }
    let before = status("VmRSS:");
    riddle_with_holes(host::limit(48 * MIB));
    assert!(status("VmHWM:") - before < 54 * MIB);

    refuse_more_than(48 * MIB);
    riddle_with_holes(Config::default());
}
