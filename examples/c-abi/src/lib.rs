//! runtime-core as a static library for C.
//!
//! The helpers and offsets come from [`runtime_core::abi`]. This adds what a host written in Rust
//! would do for itself: it makes and frees runtimes, classes, threads and roots.
//!
//! # Safety
//! Every function has the contract of [`Helpers`]: each pointer is null, which is reported, or
//! valid. Names end with a NUL. A handle is not used after it is freed.

#![allow(clippy::missing_safety_doc, reason = "one contract covers them all")]
#![allow(non_upper_case_globals, reason = "these are C's names")]

use runtime_core::abi::{
    ClassLayout, HELPERS, Helpers, LAYOUT, Layout, Pin, RawObject, Scanner, Status, Thread,
};
use runtime_core::monitors::Handle;
use runtime_core::{
    Array, Class, Config, FieldName, FieldSpec, Mutator, Object, Ref, Root, Runtime, Tagged, Type,
};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

/// The helpers: `rc_helpers.enter(thread, object)`.
#[unsafe(no_mangle)]
pub static rc_helpers_v2: Helpers = HELPERS;

/// The offsets for inline paths: `rc_layout.object_class`.
#[unsafe(no_mangle)]
pub static rc_layout_v2: Layout = LAYOUT;

/// One field of a class that is being defined.
#[repr(C)]
pub struct FieldDeclaration {
    /// Its name, in UTF-8.
    pub name: *const c_char,
    /// An `RcType`.
    pub ty: u32,
    /// Whether accesses are sequentially consistent.
    pub is_volatile: bool,
    /// Whether it belongs to the class, and not to each instance.
    pub is_static: bool,
}

impl FieldDeclaration {
    unsafe fn spec(&self) -> Result<FieldSpec<'_>, Status> {
        // SAFETY: the crate's contract.
        let mut spec = FieldSpec::new(unsafe { text(self.name) }?, self.ty.try_into()?);
        if self.is_volatile {
            spec = spec.volatile();
        }
        if self.is_static {
            spec = spec.per_class();
        }
        Ok(spec)
    }
}

/// What a runtime has done so far.
#[repr(C)]
pub struct Counters {
    /// Garbage collections.
    pub collections: u64,
    /// Biases that were taken from their owners.
    pub revocations: u64,
    /// Locks that were given a full monitor.
    pub inflations: u64,
}

/// Tells the collector of one reference, which may be null, and updates it.
pub type Visit = unsafe extern "C" fn(collector: *mut c_void, slot: *mut *mut RawObject);

/// Calls `visit(collector, slot)` for each reference that `data` keeps. It runs on any thread while
/// the others are stopped, and calls nothing else in this library.
pub type Scan =
    Option<unsafe extern "C" fn(data: *mut c_void, visit: Visit, collector: *mut c_void)>;

unsafe fn borrow<'a, T>(pointer: *const T) -> Result<&'a T, Status> {
    // SAFETY: the crate's contract.
    unsafe { pointer.as_ref() }.ok_or(Status::NullPointer)
}

unsafe fn text<'a>(name: *const c_char) -> Result<&'a str, Status> {
    if name.is_null() {
        return Err(Status::NullPointer);
    }
    // SAFETY: the crate's contract.
    unsafe { CStr::from_ptr(name) }
        .to_str()
        .map_err(|_| Status::BadArgument)
}

unsafe fn object<'a>(thread: *const Thread<'a>, raw: *mut RawObject) -> Result<Ref<'a>, Status> {
    // SAFETY: the crate's contract.
    unsafe { Ref::from_raw(raw, borrow(thread)?.mutator()?) }.ok_or(Status::NullPointer)
}

/// Gives C a new handle.
unsafe fn give<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T, Status>) -> Status {
    // SAFETY: the crate's contract.
    unsafe { Status::writing(out, || Ok(Box::into_raw(Box::new(make()?)))) }
}

/// Takes a handle back from C. Like `free`, it ignores null.
unsafe fn take<T>(handle: *mut T, finish: impl FnOnce(T)) -> Status {
    Status::of(|| {
        if !handle.is_null() {
            // SAFETY: `give` made it, and C gives it up.
            finish(*unsafe { Box::from_raw(handle) });
        }
        Ok(())
    })
}

/// Makes a runtime with a heap of at most `limit` bytes. `stress` collects at every allocation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_runtime_new(
    limit: usize,
    stress: bool,
    out: *mut *mut Runtime,
) -> Status {
    let config = Config::default().limit(limit).stress(stress);
    // SAFETY: the crate's contract.
    unsafe { give(out, || Ok(Runtime::new(config)?)) }
}

/// Frees the handle. The runtime goes once its threads, classes and other handles have gone too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_runtime_free(runtime: *mut Runtime) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(runtime, drop) }
}

/// Reads the counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_runtime_counters(
    runtime: *const Runtime,
    out: *mut Counters,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe {
        Status::writing(out, || {
            let stats = borrow(runtime)?.stats();
            Ok(Counters {
                collections: stats.heap.collections,
                revocations: stats.monitors.revocations as u64,
                inflations: stats.monitors.inflations as u64,
            })
        })
    }
}

/// Attaches a thread. From now on it must poll, or be blocked, for others to collect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_attach(
    runtime: *const Runtime,
    name: *const c_char,
    out: *mut *mut Thread<'static>,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe {
        give(out, || {
            let mutator = borrow(runtime)?.attach(text(name)?)?;
            Ok(Thread::new(Box::leak(Box::new(mutator))))
        })
    }
}

/// Releases the thread's locks, and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_detach(thread: *mut Thread<'static>) -> Status {
    // SAFETY: the crate's contract, and `rc_attach` leaked the mutator from a box.
    unsafe {
        take(thread, |thread| {
            drop(Box::<Mutator>::from_raw(thread.into_mutator()))
        })
    }
}

/// Makes a handle by which any thread can interrupt or unpark this one, or read its state. It may
/// outlive the thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_handle_new(thread: *const Thread, out: *mut *mut Handle) -> Status {
    // SAFETY: the crate's contract.
    unsafe { give(out, || Ok(borrow(thread)?.mutator()?.handle().clone())) }
}

/// The same as `rc_helpers.interrupt`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_handle_interrupt(handle: *const Handle) -> Status {
    // SAFETY: the crate's contract.
    unsafe { (HELPERS.interrupt)(handle) }
}

/// Frees the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_handle_free(handle: *mut Handle) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(handle, drop) }
}

/// Defines a class with `count` fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_class_define(
    runtime: *const Runtime,
    name: *const c_char,
    fields: *const FieldDeclaration,
    count: usize,
    out: *mut *mut Class,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe { rc_class_extend(runtime, name, null(), fields, count, null(), out) }
}

/// Defines a class that adds `count` fields to those of `superclass`, which may be null. Unless
/// `tail` is null, each instance ends with elements of that type, and the class has no subclasses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_class_extend(
    runtime: *const Runtime,
    name: *const c_char,
    superclass: *const Class,
    fields: *const FieldDeclaration,
    count: usize,
    tail: *const FieldDeclaration,
    out: *mut *mut Class,
) -> Status {
    // SAFETY: the crate's contract, by which there are `count` fields.
    unsafe {
        give(out, || {
            if count > u16::MAX.into() {
                return Err(Status::TooMany);
            }
            let fields = (0..count).map(|index| borrow(fields.wrapping_add(index))?.spec());
            let tail = tail.as_ref().map(|tail| Ok(tail.spec()?.tail()));
            let specs = fields.chain(tail).collect::<Result<Vec<_>, Status>>()?;
            let (runtime, name) = (borrow(runtime)?, text(name)?);
            match superclass.as_ref() {
                None => Ok(runtime.define(name, &specs)?),
                Some(class) if class.runtime() == runtime => Ok(class.extend(name, &specs)?),
                Some(_) => Err(Status::WrongRuntime),
            }
        })
    }
}

/// The class of arrays whose elements have the `RcType` `element`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_class_of_arrays(
    runtime: *const Runtime,
    element: u32,
    out: *mut *mut Class,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe {
        give(out, || {
            let runtime = borrow(runtime)?;
            Ok(match element.try_into()? {
                Type::Boolean => runtime.class::<Array<bool>>()?.upcast(),
                Type::Byte => runtime.class::<Array<i8>>()?.upcast(),
                Type::Char => runtime.class::<Array<u16>>()?.upcast(),
                Type::Short => runtime.class::<Array<i16>>()?.upcast(),
                Type::Int => runtime.class::<Array<i32>>()?.upcast(),
                Type::Long => runtime.class::<Array<i64>>()?.upcast(),
                Type::Float => runtime.class::<Array<f32>>()?.upcast(),
                Type::Double => runtime.class::<Array<f64>>()?.upcast(),
                Type::Reference => runtime.class::<Array<Object>>()?.upcast(),
                Type::Tagged => runtime.class::<Array<Tagged>>()?.upcast(),
                Type::U8 => runtime.class::<Array<u8>>()?.upcast(),
                Type::U32 => runtime.class::<Array<u32>>()?.upcast(),
                Type::U64 => runtime.class::<Array<u64>>()?.upcast(),
            })
        })
    }
}

/// The class's word and size, for inline allocation and class checks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_class_layout(klass: *const Class, out: *mut ClassLayout) -> Status {
    // SAFETY: the crate's contract.
    unsafe { Status::writing(out, || Ok(borrow(klass)?.layout())) }
}

/// Frees the handle. The class itself lasts as long as its runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_class_free(klass: *mut Class) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(klass, drop) }
}

/// Names a field, which need not exist yet. Threads may share the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_field_new(
    klass: *const c_char,
    field: *const c_char,
    out: *mut *mut FieldName,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe { give(out, || Ok(FieldName::new(text(klass)?, text(field)?))) }
}

/// Frees the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_field_free(field: *mut FieldName) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(field, drop) }
}

/// Keeps an object alive, and follows it when it moves. Threads may share the root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_root_new(
    thread: *const Thread,
    target: *mut RawObject,
    out: *mut *mut Root,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe { give(out, || Ok(object(thread, target)?.root())) }
}

/// The present address of the root's object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_root_get(
    thread: *const Thread,
    root: *const Root,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe {
        Status::writing(out, || {
            let found = borrow(root)?.try_get(borrow(thread)?.mutator()?);
            found.map(Ref::as_raw).ok_or(Status::WrongRuntime)
        })
    }
}

/// Frees the root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_root_free(root: *mut Root) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(root, drop) }
}

/// Keeps an object alive and in place, for a system call in a blocked region for example.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_pin_new(
    thread: *const Thread,
    target: *mut RawObject,
    out: *mut *mut Pin,
) -> Status {
    // SAFETY: the crate's contract.
    unsafe { give(out, || Ok(object(thread, target)?.pin())) }
}

/// Lets the object move again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_pin_free(pin: *mut Pin) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(pin, drop) }
}

/// Has each pause of the collector call `scan` with `data`, to find references in C's own memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_scanner_new(
    runtime: *const Runtime,
    scan: Scan,
    data: *mut c_void,
    out: *mut *mut Scanner,
) -> Status {
    type Collector<'a> = &'a mut dyn FnMut(*mut *mut RawObject);

    unsafe extern "C" fn visit(collector: *mut c_void, slot: *mut *mut RawObject) {
        if !slot.is_null() {
            // SAFETY: `scan` passes on the pointer that it was given below.
            unsafe { (*collector.cast::<Collector>())(slot) }
        }
    }

    let data = data.expose_provenance();
    // SAFETY: the crate's contract, and that of `Scan`.
    unsafe {
        give(out, || {
            let scan = scan.ok_or(Status::NullPointer)?;
            Ok(
                borrow(runtime)?.add_scanner(move |mut collector: Collector| {
                    let data = std::ptr::with_exposed_provenance_mut(data);
                    scan(data, visit, (&raw mut collector).cast());
                }),
            )
        })
    }
}

/// Withdraws the scanner. It will not be called after this returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rc_scanner_free(scanner: *mut Scanner) -> Status {
    // SAFETY: the crate's contract.
    unsafe { take(scanner, drop) }
}
