//! The host that the heap's tests share.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use runtime_core_alloc_point::{Config, Format, Heap, Host, Pool, Survivors, Tracer};

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

/// Divides the length of the longest tests where they are probably emulated.
pub(crate) const SLOWNESS: usize = if cfg!(target_arch = "x86_64") { 1 } else { 4 };

/// `native`, or what Miri has time for.
pub(crate) const fn scaled(native: usize, miri: usize) -> usize {
    if cfg!(miri) { miri } else { native }
}

/// An object: a header, an id, `refs` references, and then bytes that all hold the id's low byte.
///
/// The header is a forwarding address, or else `size << 32 | refs << 2 | tag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object(pub(crate) NonNull<u8>);

const FIELDS: usize = 16;
const OBJECT: u64 = 1;
const PADDING: u64 = 2;

/// The size of an object with `refs` references and at least `bytes` bytes after them.
pub(crate) fn size_for(refs: usize, bytes: usize) -> usize {
    (FIELDS + refs * size_of::<usize>() + bytes).next_multiple_of(8)
}

// These are not marked unsafe, for the sake of the tests' legibility. Each needs a valid object.
impl Object {
    fn word(self, index: usize) -> *mut u64 {
        self.0.cast::<u64>().as_ptr().wrapping_add(index)
    }

    fn header(self) -> u64 {
        // SAFETY: objects and padding have a header.
        unsafe { self.word(0).read() }
    }

    pub(crate) fn set_header(self, size: usize, refs: usize) {
        // SAFETY: objects have a header.
        unsafe {
            self.word(0)
                .write((size as u64) << 32 | (refs as u64) << 2 | OBJECT)
        };
    }

    /// Makes reserved memory an object whose references are null.
    pub(crate) fn initialise(at: NonNull<u8>, id: u64, refs: usize, size: usize) -> Self {
        let object = Self(at);
        object.set_header(size, refs);
        // SAFETY: the memory is `size` bytes long.
        unsafe {
            object.word(1).write(id);
            object.slot(0).write_bytes(0, refs);
            object
                .bytes()
                .cast::<u8>()
                .write_bytes(id as u8, object.bytes().len());
        }
        object
    }

    pub(crate) fn new<P: Pool>(pool: &mut P, id: u64, refs: usize, size: usize) -> Self {
        Self::try_new(pool, id, refs, size).unwrap()
    }

    pub(crate) fn try_new<P: Pool>(
        pool: &mut P,
        id: u64,
        refs: usize,
        size: usize,
    ) -> Result<Self, runtime_core_alloc_point::Error> {
        // SAFETY: the closure writes a whole object.
        unsafe { pool.allocate(size, |at| _ = Self::initialise(at, id, refs, size)) }.map(Self)
    }

    pub(crate) fn address(self) -> usize {
        self.0.addr().get()
    }

    pub(crate) fn size(self) -> usize {
        (self.header() >> 32) as usize
    }

    pub(crate) fn refs(self) -> usize {
        (self.header() as u32 >> 2) as usize
    }

    pub(crate) fn id(self) -> u64 {
        // SAFETY: objects have an id.
        unsafe { self.word(1).read() }
    }

    pub(crate) fn slot(self, index: usize) -> *mut *mut u8 {
        self.word(2).cast::<*mut u8>().wrapping_add(index)
    }

    fn bytes(self) -> *mut [u8] {
        let start = self.slot(self.refs()).cast::<u8>();
        ptr::slice_from_raw_parts_mut(start, self.address() + self.size() - start.addr())
    }

    pub(crate) fn get(self, index: usize) -> Option<Self> {
        assert!(index < self.refs());
        // SAFETY: the slot is in the object. A signal may update it between any two reads.
        NonNull::new(unsafe { self.slot(index).read_volatile() }).map(Self)
    }

    pub(crate) fn set(self, index: usize, target: Option<Self>) {
        assert!(index < self.refs());
        // SAFETY: the slot is in the object.
        unsafe { self.slot(index).write_volatile(raw(target)) };
    }

    /// Asserts that this is the object `id`, and that its bytes are as they were made.
    #[track_caller]
    pub(crate) fn check(self, id: u64) {
        assert_eq!((self.header() & 3, self.id()), (OBJECT, id));
        // SAFETY: the bytes are in the object.
        let bytes = unsafe { &*self.bytes() };
        // Each byte equals the next. One comparison of slices is quick even under Miri.
        if let Some((&first, rest)) = bytes.split_first() {
            assert!(first == id as u8 && bytes.starts_with(rest));
        }
    }
}

fn raw(object: Option<Object>) -> *mut u8 {
    object.map_or(ptr::null_mut(), |object| object.0.as_ptr())
}

#[derive(Debug, Default)]
pub(crate) struct Slot(AtomicPtr<u8>);

impl Slot {
    pub(crate) fn get(&self) -> Option<Object> {
        NonNull::new(self.0.load(Acquire)).map(Object)
    }

    pub(crate) fn set(&self, object: Option<Object>) {
        self.0.store(raw(object), Release);
    }

    /// Puts `object` at the head of the list here, linked by its first reference.
    pub(crate) fn push(&self, object: Object) {
        object.set(0, self.get());
        self.set(Some(object));
    }

    pub(crate) fn list(&self) -> impl Iterator<Item = Object> {
        std::iter::successors(self.get(), |object| object.get(0))
    }
}

#[derive(Debug)]
pub(crate) struct Tables<const ALIGN: usize = 8> {
    pub(crate) roots: Vec<Slot>,
    pub(crate) weak: Vec<Slot>,
    pub(crate) ambiguous: Vec<AtomicUsize>,
}

impl<const ALIGN: usize> Tables<ALIGN> {
    pub(crate) fn new(length: usize) -> Self {
        Self {
            roots: (0..length).map(|_| Slot::default()).collect(),
            weak: (0..length).map(|_| Slot::default()).collect(),
            ambiguous: (0..length).map(|_| AtomicUsize::new(0)).collect(),
        }
    }
}

impl AsRef<Self> for Tables {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// A heap whose host has `length` slots of each kind.
pub(crate) fn heap(length: usize, config: Config) -> Heap<Tables> {
    Heap::new(Tables::new(length), config).unwrap()
}

pub(crate) fn limit(bytes: usize) -> Config {
    Config::default().limit(bytes)
}

// SAFETY: these describe `Object`.
unsafe impl<const ALIGN: usize> Format for Tables<ALIGN> {
    const ALIGN: usize = ALIGN;

    unsafe fn size(&self, object: NonNull<u8>) -> usize {
        assert_ne!(
            Object(object).header() & 3,
            0,
            "the size of a forwarded object"
        );
        Object(object).size()
    }

    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
        let object = Object(object);
        assert_eq!(object.header() & 3, OBJECT, "scanned what is no object");
        for index in 0..object.refs() {
            // SAFETY: each slot is null or a reference.
            unsafe { tracer.trace_slot(object.slot(index)) };
        }
    }

    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
        // SAFETY: objects have a header.
        unsafe { object.cast().write(copy.expose_provenance().get() as u64) };
    }

    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        let header = Object(object).header();
        NonNull::new(ptr::with_exposed_provenance_mut(header as usize)).filter(|_| header & 3 == 0)
    }

    unsafe fn pad(&self, start: NonNull<u8>, size: usize) {
        assert!(size > 0 && size <= 32 * KIB && (size | start.addr().get()).is_multiple_of(ALIGN));
        // SAFETY: there is room for a header.
        unsafe { start.cast().write((size as u64) << 32 | PADDING) };
    }

    unsafe fn is_padding(&self, object: NonNull<u8>) -> bool {
        Object(object).header() & 3 == PADDING
    }
}

// SAFETY: the tests keep in these tables whatever they use after a collection.
unsafe impl<const ALIGN: usize> Host for Tables<ALIGN> {
    unsafe fn ambiguous_roots(&self, pin: &mut impl FnMut(usize)) {
        self.ambiguous
            .iter()
            .for_each(|word| pin(word.load(Relaxed)));
    }

    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        for root in &self.roots {
            // SAFETY: a root is null or a reference.
            root.set(
                root.get()
                    .map(|object| Object(unsafe { tracer.trace(object.0) })),
            );
        }
    }

    unsafe fn after_trace(&self, survivors: &Survivors<'_, Self>) {
        for weak in &self.weak {
            // SAFETY: a weak slot is null or an object that outlived the last collection.
            weak.set(
                weak.get()
                    .and_then(|object| unsafe { survivors.get(object.0) })
                    .map(Object),
            );
        }
    }
}
