//! Precise, ambiguous and weak references, pins, the verifier and the stress mode.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use runtime_core_alloc_point::{Config, Error, Format, Heap, Host, Pool, Tracer};

use crate::host::{KIB, MIB, Object, heap, scaled, size_for};

#[test]
fn small_objects_move_and_large_ones_do_not() {
    for (size, moves) in [
        (16, true),
        (32 * KIB, true),
        (32 * KIB + 8, false),
        (scaled(6 * MIB, 300 * KIB), false),
    ] {
        let heap = heap(1, Config::default());
        let (root, weak) = (&heap.host().roots[0], &heap.host().weak[0]);
        let mut mutator = heap.attach("main");
        root.set(Some(Object::new(&mut mutator, 1, 0, size)));
        weak.set(root.get());
        for _ in 0..3 {
            let before = root.get();
            mutator.collect().unwrap();
            assert_eq!(root.get() != before, moves, "{size} bytes");
            assert_eq!(weak.get(), root.get());
            assert_eq!(heap.stats().bytes_live, size);
            root.get().unwrap().check(1);
        }
        root.set(None);
        mutator.collect().unwrap();
        assert_eq!((weak.get(), heap.stats().bytes_live), (None, 0));
    }
}

#[test]
fn any_byte_of_an_object_pins_it_and_the_address_past_its_end_does_not() {
    for size in [32, 4 * KIB, 100 * KIB + 8, scaled(6 * MIB, 300 * KIB) + 8]
        .into_iter()
        .step_by(scaled(1, 3))
    {
        for offset in [0, 1, size / 2, size - 1, size] {
            let heap = heap(2, Config::default());
            let host = heap.host();
            let mut mutator = heap.attach("main");
            host.roots[0].set(Some(Object::new(&mut mutator, 1, 0, 16)));
            let object = Object::new(&mut mutator, 2, 1, size);
            let child = host.roots[0].get();
            object.set(0, child);
            host.roots[0].set(None);
            host.weak[0].set(Some(object));
            host.ambiguous[0].store(object.address() + offset, Relaxed);
            mutator.collect().unwrap();
            if offset == size {
                assert_eq!(host.weak[0].get(), None);
            } else {
                assert_eq!(host.weak[0].get(), Some(object), "{offset} of {size}");
                assert_ne!(
                    object.get(0),
                    child,
                    "a pin holds one object, not its block"
                );
                object.get(0).unwrap().check(1);
            }
        }
    }
}

#[test]
fn stray_words_keep_nothing_and_revive_nothing() {
    let heap = heap(scaled(4096, 64), Config::default());
    let host = heap.host();
    let mut mutator = heap.attach("main");
    let [dead, kept] = [1, 2].map(|id| Object::new(&mut mutator, id, 0, 64));
    let _pin = heap.pin(kept.0);
    mutator.collect().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let nearby = || {
        kept.address()
            .wrapping_add_signed(random.isize(-(8 << 20)..8 << 20))
    };
    let words = [0, usize::MAX, dead.address()]
        .into_iter()
        .chain(std::iter::repeat_with(nearby));
    host.ambiguous
        .iter()
        .zip(words)
        .for_each(|(slot, word)| slot.store(word, Relaxed));
    mutator.collect().unwrap();
    assert_eq!(heap.stats().bytes_live, 64);
    mutator.verify().unwrap();
}

#[test]
fn a_pin_holds_until_its_last_guard_is_dropped_on_any_thread() {
    let heap = heap(1, Config::default().stress(true));
    let weak = &heap.host().weak[0];
    let mut mutator = heap.attach("main");
    let object = Object::new(&mut mutator, 1, 0, 64);
    weak.set(Some(object));
    for pin in [heap.pin(object.0), heap.pin(object.0)] {
        mutator.collect().unwrap();
        assert_eq!(weak.get(), Some(object));
        object.check(1);
        std::thread::spawn(|| drop(pin)).join().unwrap();
    }
    mutator.collect().unwrap();
    assert_eq!(weak.get(), None);
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn tiny_pinned_objects_between_dead_arrays_cost_only_their_own_bytes() {
    for collect_each_time in [false, true] {
        let heap = heap(1000, Config::default().min_size(0));
        let mut mutator = heap.attach("main");
        let mut pinned = Vec::new();
        for (id, word) in (0..).zip(&heap.host().ambiguous) {
            // SAFETY: with no references, the header is all that an object needs.
            unsafe { mutator.allocate(MIB, |at| Object(at).set_header(MIB, 0)) }.unwrap();
            pinned.push(Object::new(&mut mutator, id, 0, 24));
            word.store(pinned[id as usize].address() + 9, Relaxed);
            if collect_each_time {
                mutator.collect().unwrap();
            }
        }
        (0..).zip(pinned).for_each(|(id, object)| object.check(id));
        mutator.collect().unwrap();
        let stats = heap.stats();
        assert!(
            stats.bytes_live == 24_000 && stats.bytes_resident < 3 * MIB,
            "{stats:?}"
        );
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs megabytes")]
fn scattered_pins_do_not_make_collections_frequent() {
    const COUNT: usize = 3000;
    let heap = heap(COUNT, Config::default());
    let mut mutator = heap.attach("main");
    // SAFETY: with no references, the header is all that an object needs.
    let mut blank =
        |size| unsafe { mutator.allocate(size, |at| Object(at).set_header(size, 0)) }.unwrap();
    for word in &heap.host().ambiguous {
        word.store(blank(16).addr().get(), Relaxed);
        blank(32 * KIB - 16);
    }
    let before = heap.stats().collections;
    (0..COUNT).for_each(|_| _ = blank(64 * KIB));
    // Each collection visits every pinned block, so their number must not grow with the pins.
    assert!(heap.stats().collections - before < 50, "{:?}", heap.stats());
}

#[test]
fn wide_and_deep_graphs_are_traced() {
    const COUNT: usize = scaled(200_000, 60);
    let heap = heap(2, Config::default());
    let (array, list) = (&heap.host().roots[0], &heap.host().roots[1]);
    let mut mutator = heap.attach("main");
    array.set(Some(Object::new(
        &mut mutator,
        0,
        COUNT,
        size_for(COUNT, 0),
    )));
    for id in 0..COUNT {
        let element = Object::new(&mut mutator, id as u64, 0, 16);
        array.get().unwrap().set(id, Some(element));
        list.push(Object::new(&mut mutator, id as u64, 2, size_for(2, 0)));
        let leaf = Object::new(&mut mutator, id as u64, 0, 16);
        list.get().unwrap().set(1, Some(leaf));
    }
    mutator.collect().unwrap();
    mutator.verify().unwrap();
    for (id, link) in (0..COUNT).rev().zip(list.list()) {
        array.get().unwrap().get(id).unwrap().check(id as u64);
        link.get(1).unwrap().check(id as u64);
    }
    assert_eq!(list.list().count(), COUNT);
}

#[test]
fn the_verifier_finds_bad_sizes_references_and_roots() {
    let heap = heap(1, Config::default());
    let mut mutator = heap.attach("main");
    let object = Object::new(&mut mutator, 1, 1, 32);
    let mut fault = || match mutator.verify() {
        Err(Error::Corrupt { address, .. }) => Some(address),
        result => result.map(|()| None).unwrap(),
    };
    let inside = Object(object.0.map_addr(|at| at.saturating_add(8)));
    for stray in [inside, Object(NonNull::dangling())] {
        object.set(0, Some(stray));
        assert_eq!(fault(), Some(object.address()));
        object.set(0, Some(object));
        heap.host().roots[0].set(Some(stray));
        assert_eq!(fault(), Some(stray.address()));
        heap.host().roots[0].set(Some(object));
    }
    for size in [0, 20, MIB] {
        object.set_header(size, 1);
        assert_eq!(fault(), Some(object.address()));
    }
    object.set_header(32, 1);
    assert_eq!(fault(), None);
    mutator.collect().unwrap();
    assert_eq!(heap.stats().bytes_live, 32);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_panic_in_the_verifier_leaves_the_heap_as_it_was() {
    let heap = heap(1, Config::default());
    let mut mutator = heap.attach("main");
    let [child, large] = [16, 100 * KIB].map(|size| Object::new(&mut mutator, 1, size / KIB, size));
    large.set(0, Some(child));
    heap.host().roots[0].set(Some(large));
    // The host refuses to scan an object with both tags.
    // SAFETY: the header is put right below.
    unsafe { child.0.cast().write(16_u64 << 32 | 3) };
    let verify = std::panic::AssertUnwindSafe(|| mutator.verify());
    assert!(std::panic::catch_unwind(verify).is_err());
    child.set_header(16, 0);
    mutator.collect().unwrap();
    assert_eq!(heap.stats().bytes_live, 16 + 100 * KIB);
}

#[test]
fn stress_collects_at_every_allocation_and_wrecks_what_was_not_rooted() {
    let heap = heap(1, Config::default().stress(true));
    let root = &heap.host().roots[0];
    let mut mutator = heap.attach("main");
    root.set(Some(Object::new(&mut mutator, 0, 0, 64)));
    for count in 1..scaled(50, 4) as u64 {
        let forgotten = Object::new(&mut mutator, 1, 0, 64);
        let before = root.get();
        Object::new(&mut mutator, 2, 0, 64);
        assert_ne!(root.get(), before);
        assert_ne!(forgotten.id(), 1);
        assert_eq!(heap.stats().collections, 1 + 2 * count);
    }
}

/// Unaligned strings: a length byte, a flag for forwarding, then text. A zero byte is padding.
struct Strings(std::sync::Mutex<Vec<usize>>);

// SAFETY: these describe the strings, each of which has room for a forwarding address.
unsafe impl Format for Strings {
    const ALIGN: usize = 1;

    unsafe fn size(&self, object: NonNull<u8>) -> usize {
        // SAFETY: see above.
        unsafe { object.read().max(1).into() }
    }

    unsafe fn scan(&self, _: NonNull<u8>, _: &mut impl Tracer) {}

    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        // SAFETY: see above.
        unsafe {
            object.add(1).write(0);
            object.add(2).cast().write_unaligned(copy);
        }
    }

    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        // SAFETY: see above.
        unsafe { (object.add(1).read() == 0).then(|| object.add(2).cast().read_unaligned()) }
    }

    unsafe fn pad(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: see above.
        unsafe { start.write_bytes(0, size) };
    }

    unsafe fn is_padding(&self, object: NonNull<u8>) -> bool {
        // SAFETY: see above.
        unsafe { object.read() == 0 }
    }
}

fn string(address: usize) -> NonNull<u8> {
    NonNull::new(std::ptr::with_exposed_provenance_mut(address)).unwrap()
}

// SAFETY: the test keeps its strings in the table, whose lock it never holds while allocating.
unsafe impl Host for Strings {
    unsafe fn ambiguous_roots(&self, pin: &mut impl FnMut(usize)) {
        self.0
            .lock()
            .unwrap()
            .iter()
            .step_by(7)
            .for_each(|address| pin(address + 3));
    }

    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        for address in self.0.lock().unwrap().iter_mut() {
            // SAFETY: see above.
            *address = unsafe { tracer.trace(string(*address)) }
                .expose_provenance()
                .get();
        }
    }
}

#[test]
fn objects_need_no_alignment() {
    let heap = Heap::new(
        Strings(Vec::new().into()),
        Config::default().limit(128 * KIB),
    )
    .unwrap();
    let mut mutator = heap.attach("main");
    for count in 0..scaled(20_000, 200) {
        let size = 10 + count % 101;
        // SAFETY: that is a whole string.
        let object = unsafe { mutator.allocate(size, |at| at.write_bytes(size as u8, size)) };
        if cfg!(miri) && count % 30 == 1 {
            mutator.collect().unwrap();
        }
        if count % 50 == 0 {
            heap.host()
                .0
                .lock()
                .unwrap()
                .push(object.unwrap().expose_provenance().get());
        }
    }
    mutator.verify().unwrap();
    for (index, &address) in heap.host().0.lock().unwrap().iter().enumerate() {
        let size = 10 + index * 50 % 101;
        // SAFETY: the string is rooted.
        let text = unsafe { NonNull::slice_from_raw_parts(string(address), size).as_ref() };
        assert_eq!(text, vec![size as u8; size]);
    }
    assert!(heap.stats().collections > 5);
}
