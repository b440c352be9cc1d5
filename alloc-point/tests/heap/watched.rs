//! A host that promises the write barrier, and has ephemerons.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use runtime_core_alloc_point::{
    Config, Error, Format, Heap, Host, Mutator, Progress, Scope, Survivors, Tracer, WeakTracer,
};

use crate::host::{Object, Slot, Tables, size_for};

#[derive(Debug)]
pub(crate) struct Watched {
    pub(crate) tables: Tables,
    /// Each is kept for as long as the weak slot of the same index is.
    pub(crate) values: Vec<Slot>,
    /// Whether no trace has seen them yet.
    are_values_new: AtomicBool,
    /// How many slots the collector has been shown, in objects.
    pub(crate) scanned: AtomicUsize,
    pub(crate) weak_passes: AtomicUsize,
    /// While set, the leader of a slice waits for another thread to scan something.
    pub(crate) awaits_help: AtomicBool,
    pub(crate) helped: AtomicBool,
}

thread_local! {
    pub(crate) static IS_LEADER: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

impl AsRef<Tables> for Watched {
    fn as_ref(&self) -> &Tables {
        &self.tables
    }
}

pub(crate) fn watched(length: usize, config: Config) -> Heap<Watched> {
    let host = Watched {
        tables: Tables::new(length),
        values: (0..length).map(|_| Slot::default()).collect(),
        are_values_new: AtomicBool::new(true),
        scanned: AtomicUsize::new(0),
        weak_passes: AtomicUsize::new(0),
        awaits_help: AtomicBool::new(false),
        helped: AtomicBool::new(false),
    };
    Heap::new(host, config).unwrap()
}

/// Stores a reference through the barrier.
pub(crate) fn store(
    mutator: &Mutator<Watched>,
    object: Object,
    index: usize,
    target: Option<Object>,
) {
    let raw = |object: Option<Object>| object.map_or(std::ptr::null_mut(), |it| it.0.as_ptr());
    let slot = NonNull::new(object.slot(index)).unwrap().cast();
    // SAFETY: these are objects, and the store follows.
    unsafe { mutator.write_barrier(object.0, slot, || raw(object.get(index)), raw(target)) };
    object.set(index, target);
}

/// Runs slices until a whole marking cycle has begun and ended.
pub(crate) fn cycle(mutator: &mut Mutator<Watched>) {
    while mutator.collect_slice().unwrap() == Progress::Unfinished {}
}

/// Scales a count down where the tests are interpreted.
pub(crate) const fn many(count: usize) -> usize {
    if cfg!(miri) { count / 500 } else { count }
}

pub(crate) fn link(mutator: &mut Mutator<Watched>, id: usize) -> Object {
    Object::new(mutator, id as u64, 2, size_for(2, 0))
}

/// Puts `count` new links on a list.
pub(crate) fn build(mutator: &mut Mutator<Watched>, list: &Slot, count: usize) {
    for id in 0..count {
        let object = link(mutator, id);
        store(mutator, object, 0, list.get());
        list.set(Some(object));
    }
}

/// An array of nulls that no minor collection scans.
pub(crate) fn blank_array(mutator: &mut Mutator<Watched>, length: usize) -> Object {
    let size = size_for(length, 0);
    // SAFETY: with an id of zero, the header is all that it needs.
    let array = Object(unsafe { mutator.zeroed(size) }.unwrap());
    array.set_header(size, length);
    array
}

pub(crate) fn missed_barrier(mutator: &mut Mutator<Watched>) -> Option<usize> {
    match mutator.verify() {
        Err(Error::Corrupt { address, problem }) if problem.contains("barrier") => Some(address),
        result => result.map(|()| None).unwrap(),
    }
}

impl Watched {
    /// # Safety
    ///
    /// As for `Format::scan`.
    unsafe fn scan_slots(&self, object: Object, slots: Range<usize>, tracer: &mut impl Tracer) {
        let scanned = self.scanned.fetch_add(slots.len(), Relaxed);
        if self.awaits_help.load(Relaxed) && scanned % 64 < 2 {
            match IS_LEADER.get() {
                true if !self.helped.load(Relaxed) => {
                    std::thread::sleep(std::time::Duration::from_micros(20))
                }
                true => {}
                false => self.helped.store(true, Relaxed),
            }
        }
        for index in slots {
            // SAFETY: each slot is null or a reference.
            unsafe { tracer.trace_slot(object.slot(index)) };
        }
    }
}

// SAFETY: these describe `Object`, and each block passes on its method's contract.
#[expect(clippy::undocumented_unsafe_blocks)]
unsafe impl Format for Watched {
    const ALIGN: usize = 8;
    const SCANS_IN_PARTS: bool = true;

    unsafe fn size(&self, object: NonNull<u8>) -> usize {
        unsafe { self.tables.size(object) }
    }

    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
        unsafe { self.scan_slots(Object(object), 0..Object(object).refs(), tracer) }
    }

    unsafe fn scan_part(&self, object: NonNull<u8>, bytes: Range<usize>, tracer: &mut impl Tracer) {
        let object = Object(object);
        let index = |offset: usize| {
            offset
                .saturating_sub(16)
                .div_ceil(size_of::<usize>())
                .min(object.refs())
        };
        unsafe { self.scan_slots(object, index(bytes.start)..index(bytes.end), tracer) }
    }

    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        unsafe { self.tables.forward(object, copy) }
    }

    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        unsafe { self.tables.forwarded(object) }
    }

    unsafe fn pad(&self, _: NonNull<u8>, _: usize) {
        unreachable!("the heap needs no padding")
    }

    unsafe fn is_padding(&self, _: NonNull<u8>) -> bool {
        false
    }
}

// SAFETY: the tests keep in these tables whatever they use after a collection, and store through
// `store`. Each block passes on its method's contract.
#[expect(clippy::undocumented_unsafe_blocks)]
unsafe impl Host for Watched {
    const WRITE_BARRIER: bool = true;

    unsafe fn ambiguous_roots(&self, pin: &mut impl FnMut(usize)) {
        unsafe { self.tables.ambiguous_roots(pin) }
    }

    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        unsafe { self.tables.roots(tracer) }
    }

    unsafe fn trace_weak(&self, tracer: &mut impl WeakTracer) -> Progress {
        if tracer.scope() == Scope::Young && !self.are_values_new.load(Relaxed) {
            return Progress::Finished;
        }
        self.weak_passes.fetch_add(1, Relaxed);
        for (key, value) in self.tables.weak.iter().zip(&self.values) {
            if let Some((key, value)) = key.get().zip(value.get()) {
                unsafe { tracer.trace_if(key.0, value.0) };
            }
        }
        Progress::Finished
    }

    unsafe fn after_trace(&self, survivors: &Survivors<'_, Self>) {
        self.are_values_new.store(false, Relaxed);
        let follow = |slot: &Slot| {
            slot.get()
                .and_then(|it| unsafe { survivors.get(it.0) })
                .map(Object)
        };
        for (key, value) in self.tables.weak.iter().zip(&self.values) {
            key.set(follow(key));
            value.set(key.get().and(follow(value)));
        }
    }
}
