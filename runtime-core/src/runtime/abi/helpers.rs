//! The table of helpers.

use super::locking::{self, LockUsage};
use super::{FieldLayout, RawObject, Status, Thread};
use super::{elements, exchange, fields, kernels, objects, thread, weak};
use crate::{Class, FieldName, Weak};
use monitors::Handle;
use std::ffi::c_void;

/// The slow paths, and the operations that are too long to inline. New ones go at the end.
///
/// None unwinds. Only those that say so may collect, which moves objects: afterwards a reference is
/// good only if a scanner, a root or a pin kept it. Each runs the write barrier for its own stores.
/// The rest do not poll, so copy or fill many megabytes in pieces, and poll in between.
///
/// # Safety
/// Each pointer is null, which is reported, or valid. One system thread at a time uses a `thread`.
/// Each reference is the present address of an object in that thread's runtime. Nothing borrowed
/// from a thread is used after a helper that may collect, and a blocked thread is not leaked.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[non_exhaustive]
pub struct Helpers {
    /// Allocates an instance whose fields are zero. It may collect.
    pub new_object: unsafe extern "C" fn(
        thread: *mut Thread,
        klass: *const Class,
        out: *mut *mut RawObject,
    ) -> Status,
    /// Allocates an array of zeros. It may collect.
    pub new_array: unsafe extern "C" fn(
        thread: *mut Thread,
        klass: *const Class,
        length: usize,
        out: *mut *mut RawObject,
    ) -> Status,
    /// Allocates a string from Latin-1 if `unit` is `Byte`, or from UTF-16 if it is `Char`. It may
    /// collect, so `units` must not point into an object unless that is pinned.
    pub new_string: unsafe extern "C" fn(
        thread: *mut Thread,
        unit: u32,
        units: *const c_void,
        length: usize,
        out: *mut *mut RawObject,
    ) -> Status,
    /// Takes the object's lock, waiting if it must. It may collect.
    pub enter: unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject) -> Status,
    /// Gives up one hold of the lock.
    pub exit: unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject) -> Status,
    /// Waits to be notified, without limit if `nanoseconds` is negative. It may collect.
    ///
    /// Zero releases the lock and times out at once. So pass a negative number for Java's `wait()`
    /// and `wait(0)`, and throw for Java's negative times yourself.
    pub wait: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        nanoseconds: i64,
    ) -> Status,
    /// Wakes the thread that has waited longest.
    pub notify: unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject) -> Status,
    /// Wakes every waiting thread.
    pub notify_all: unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject) -> Status,
    /// `System.identityHashCode`.
    pub identity_hash:
        unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject, out: *mut u32) -> Status,
    /// Does what the poll word asks: waits for another thread's collection, or collects.
    pub poll: unsafe extern "C" fn(thread: *mut Thread) -> Status,
    /// Collects now.
    pub collect: unsafe extern "C" fn(thread: *mut Thread) -> Status,
    /// Starts a region in which this thread touches only pinned objects. It may collect.
    pub enter_blocked: unsafe extern "C" fn(thread: *mut Thread) -> Status,
    /// Ends the region. Outside one it is a poll. It may collect.
    pub leave_blocked: unsafe extern "C" fn(thread: *mut Thread) -> Status,
    /// A volatile load of a `long`, or of the bits of a `double`.
    pub load_64: unsafe extern "C" fn(address: *mut i64, out: *mut i64) -> Status,
    /// A volatile store of the same.
    pub store_64: unsafe extern "C" fn(address: *mut i64, value: i64) -> Status,
    /// Stores `value` if the field holds `expected`, and gives what it held.
    pub compare_and_set_64:
        unsafe extern "C" fn(address: *mut i64, expected: i64, value: i64, out: *mut i64) -> Status,
    /// Resolves a field, so that later accesses can be inline.
    pub resolve_field: unsafe extern "C" fn(
        thread: *mut Thread,
        field: *const FieldName,
        out: *mut FieldLayout,
    ) -> Status,
    /// Resolves and reads an instance field, as a volatile if it is one. `out` has room for a `ty`.
    pub get_field: unsafe extern "C" fn(
        thread: *mut Thread,
        field: *const FieldName,
        object: *mut RawObject,
        ty: u32,
        out: *mut c_void,
    ) -> Status,
    /// Resolves and writes an instance field, as a volatile if it is one. `value` points to a `ty`.
    pub set_field: unsafe extern "C" fn(
        thread: *mut Thread,
        field: *const FieldName,
        object: *mut RawObject,
        ty: u32,
        value: *const c_void,
    ) -> Status,
    /// Like `get_field`, for a static field.
    pub get_static: unsafe extern "C" fn(
        thread: *mut Thread,
        field: *const FieldName,
        ty: u32,
        out: *mut c_void,
    ) -> Status,
    /// Like `set_field`, for a static field.
    pub set_static: unsafe extern "C" fn(
        thread: *mut Thread,
        field: *const FieldName,
        ty: u32,
        value: *const c_void,
    ) -> Status,
    /// `Arrays.equals`, for primitive arrays of one class.
    pub array_equals: unsafe extern "C" fn(
        thread: *mut Thread,
        a: *mut RawObject,
        b: *mut RawObject,
        out: *mut bool,
    ) -> Status,
    /// `Arrays.mismatch`, for the same: an index, or -1.
    pub array_mismatch: unsafe extern "C" fn(
        thread: *mut Thread,
        a: *mut RawObject,
        b: *mut RawObject,
        out: *mut i32,
    ) -> Status,
    /// `Arrays.compare`, for the same.
    pub array_compare: unsafe extern "C" fn(
        thread: *mut Thread,
        a: *mut RawObject,
        b: *mut RawObject,
        out: *mut i32,
    ) -> Status,
    /// `Arrays.hashCode`, for a primitive array.
    pub array_hash_code:
        unsafe extern "C" fn(thread: *mut Thread, array: *mut RawObject, out: *mut i32) -> Status,
    /// `System.arraycopy`, for any two arrays of one class.
    pub array_copy: unsafe extern "C" fn(
        thread: *mut Thread,
        source: *mut RawObject,
        from: usize,
        destination: *mut RawObject,
        to: usize,
        count: usize,
    ) -> Status,
    /// `Arrays.fill`, for a range of an array that `set_element` accepts. `value` points to a `ty`.
    pub array_fill: unsafe extern "C" fn(
        thread: *mut Thread,
        array: *mut RawObject,
        at: usize,
        count: usize,
        ty: u32,
        value: *const c_void,
    ) -> Status,
    /// Counts the ASCII at the start of a range of a `byte` array.
    pub count_ascii: unsafe extern "C" fn(
        thread: *mut Thread,
        bytes: *mut RawObject,
        at: usize,
        count: usize,
        out: *mut usize,
    ) -> Status,
    /// Narrows `char`s to Latin-1, and gives how many come before the first that does not fit. The
    /// rest of the range of `bytes` may be overwritten.
    pub compress: unsafe extern "C" fn(
        thread: *mut Thread,
        chars: *mut RawObject,
        from: usize,
        bytes: *mut RawObject,
        to: usize,
        count: usize,
        out: *mut usize,
    ) -> Status,
    /// Widens Latin-1 to `char`s.
    pub inflate: unsafe extern "C" fn(
        thread: *mut Thread,
        bytes: *mut RawObject,
        from: usize,
        chars: *mut RawObject,
        to: usize,
        count: usize,
    ) -> Status,
    /// `String.length`.
    pub string_length: unsafe extern "C" fn(
        thread: *mut Thread,
        string: *mut RawObject,
        out: *mut usize,
    ) -> Status,
    /// `String.charAt`.
    pub string_char_at: unsafe extern "C" fn(
        thread: *mut Thread,
        string: *mut RawObject,
        at: usize,
        out: *mut u16,
    ) -> Status,
    /// `String.equals`.
    pub string_equals: unsafe extern "C" fn(
        thread: *mut Thread,
        a: *mut RawObject,
        b: *mut RawObject,
        out: *mut bool,
    ) -> Status,
    /// `String.compareTo`.
    pub string_compare: unsafe extern "C" fn(
        thread: *mut Thread,
        a: *mut RawObject,
        b: *mut RawObject,
        out: *mut i32,
    ) -> Status,
    /// `String.hashCode`.
    pub string_hash_code:
        unsafe extern "C" fn(thread: *mut Thread, string: *mut RawObject, out: *mut i32) -> Status,
    /// `String.indexOf` of a string: an index, or -1. Where Java's `from` is negative, pass zero.
    pub string_index_of: unsafe extern "C" fn(
        thread: *mut Thread,
        string: *mut RawObject,
        needle: *mut RawObject,
        from: usize,
        out: *mut i32,
    ) -> Status,
    /// `String.indexOf` of a code point: an index, or -1. Where Java's `from` is negative, pass zero.
    pub string_index_of_char: unsafe extern "C" fn(
        thread: *mut Thread,
        string: *mut RawObject,
        code_point: i32,
        from: usize,
        out: *mut i32,
    ) -> Status,
    /// The slow path of the write barrier. Call it before storing `value` in `slot` of `object`.
    pub write_barrier: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        slot: *mut *mut RawObject,
        value: *mut RawObject,
    ) -> Status,
    /// The same for a tagged value.
    pub write_barrier_tagged: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        slot: *mut u64,
        value: u64,
    ) -> Status,
    /// Checks the whole heap, and gives `Broken` if a store has missed the barrier. It may collect.
    pub verify: unsafe extern "C" fn(thread: *mut Thread) -> Status,
    /// Reads an element of the tail that `tail` names, or of an array if `tail` is null. `out` has
    /// room for a `ty`. It refuses one that Rust declared for a single type of object.
    pub get_element: unsafe extern "C" fn(
        thread: *mut Thread,
        tail: *const FieldName,
        object: *mut RawObject,
        index: usize,
        ty: u32,
        out: *mut c_void,
    ) -> Status,
    /// Writes an element of the same. `value` points to a `ty`.
    pub set_element: unsafe extern "C" fn(
        thread: *mut Thread,
        tail: *const FieldName,
        object: *mut RawObject,
        index: usize,
        ty: u32,
        value: *const c_void,
    ) -> Status,
    /// Allocates an instance whose tail has `length` zeros. It may collect.
    pub new_object_with_tail: unsafe extern "C" fn(
        thread: *mut Thread,
        klass: *const Class,
        length: usize,
        out: *mut *mut RawObject,
    ) -> Status,
    /// Whether the object is of the class or of a subclass. It takes constant time.
    pub is_instance: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        klass: *const Class,
        out: *mut bool,
    ) -> Status,
    /// The tagged value that refers to the object.
    pub tag_object:
        unsafe extern "C" fn(thread: *mut Thread, object: *mut RawObject, out: *mut u64) -> Status,
    /// The object that a tagged value refers to, or null if it is not a reference.
    pub untag_object:
        unsafe extern "C" fn(thread: *mut Thread, value: u64, out: *mut *mut RawObject) -> Status,
    /// Makes a reference that follows the object but does not keep it alive. Threads may share it.
    pub weak_new: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        out: *mut *mut Weak,
    ) -> Status,
    /// The present address of its object, or null once that is dead.
    pub weak_get: unsafe extern "C" fn(
        thread: *mut Thread,
        weak: *const Weak,
        out: *mut *mut RawObject,
    ) -> Status,
    /// Frees what `weak_new` made, on any thread. It ignores null.
    pub weak_free: unsafe extern "C" fn(weak: *mut Weak) -> Status,
    /// `Thread.sleep`. It gives `Ok` when the time has passed, `Interrupted` with the interrupt
    /// cleared, or `BadArgument` for a negative time. It may collect.
    pub sleep: unsafe extern "C" fn(thread: *mut Thread, nanoseconds: i64) -> Status,
    /// `LockSupport.park`. It gives `Ok` with the permit used up, `TimedOut`, or `Interrupted` with
    /// the interrupt still pending. A negative time is no limit, so pass -1 where `Unsafe.park` has
    /// a relative time of zero. It may collect.
    pub park: unsafe extern "C" fn(thread: *mut Thread, nanoseconds: i64) -> Status,
    /// `Thread.interrupted`: clears a pending interrupt, and says whether there was one.
    pub take_interrupt: unsafe extern "C" fn(thread: *mut Thread, out: *mut bool) -> Status,
    /// Makes a boolean field of `object` the thread's interrupt flag. To interrupt the thread from
    /// then on, set the field and then call `interrupt`.
    pub keep_interrupt_in: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        field: *const FieldName,
    ) -> Status,
    /// Gives the thread a number that appears in `lock_usage`, in dumps and in a late stop's error.
    pub set_tag: unsafe extern "C" fn(thread: *mut Thread, tag: u64) -> Status,
    /// Ends the present or next wait, sleep or park of the handle's thread. Any thread may call it.
    pub interrupt: unsafe extern "C" fn(handle: *const Handle) -> Status,
    /// `LockSupport.unpark`. Any thread may call it.
    pub unpark: unsafe extern "C" fn(handle: *const Handle) -> Status,
    /// The ordinal of `Thread.State`: 1 runnable, 2 blocked, 3 waiting, 4 timed waiting or
    /// 5 terminated. Any thread may call it.
    pub thread_state: unsafe extern "C" fn(handle: *const Handle, out: *mut u32) -> Status,
    /// Who uses the object's lock. Up to `capacity` tags go to `tags`: those of the entrants and
    /// then those of the waiters, oldest first.
    pub lock_usage: unsafe extern "C" fn(
        thread: *mut Thread,
        object: *mut RawObject,
        tags: *mut u64,
        capacity: usize,
        out: *mut LockUsage,
    ) -> Status,
}

/// The helpers.
pub const HELPERS: Helpers = Helpers {
    new_object: objects::new_object,
    new_array: objects::new_array,
    new_string: objects::new_string,
    enter: locking::enter,
    exit: locking::exit,
    wait: locking::wait,
    notify: locking::notify,
    notify_all: locking::notify_all,
    identity_hash: locking::identity_hash,
    poll: thread::poll,
    collect: thread::collect,
    enter_blocked: thread::set_blocked::<true>,
    leave_blocked: thread::set_blocked::<false>,
    load_64: fields::load_64,
    store_64: fields::store_64,
    compare_and_set_64: fields::compare_and_set_64,
    resolve_field: fields::resolve_field,
    get_field: fields::get_field,
    set_field: fields::set_field,
    get_static: fields::get_static,
    set_static: fields::set_static,
    array_equals: kernels::array_equals,
    array_mismatch: kernels::array_mismatch,
    array_compare: kernels::array_compare,
    array_hash_code: kernels::array_hash_code,
    array_copy: kernels::array_copy,
    array_fill: elements::array_fill,
    count_ascii: kernels::count_ascii,
    compress: kernels::compress,
    inflate: kernels::inflate,
    string_length: kernels::string_length,
    string_char_at: kernels::string_char_at,
    string_equals: kernels::string_equals,
    string_compare: kernels::string_compare,
    string_hash_code: kernels::string_hash_code,
    string_index_of: kernels::string_index_of,
    string_index_of_char: kernels::string_index_of_char,
    write_barrier: elements::write_barrier,
    write_barrier_tagged: elements::write_barrier_tagged,
    verify: thread::verify,
    get_element: elements::get_element,
    set_element: elements::set_element,
    new_object_with_tail: objects::new_object_with_tail,
    is_instance: objects::is_instance,
    tag_object: exchange::tag_object,
    untag_object: exchange::untag_object,
    weak_new: weak::new,
    weak_get: weak::get,
    weak_free: weak::free,
    sleep: locking::sleep,
    park: locking::park,
    take_interrupt: locking::take_interrupt,
    keep_interrupt_in: locking::keep_interrupt_in,
    set_tag: locking::set_tag,
    interrupt: locking::interrupt,
    unpark: locking::unpark,
    thread_state: locking::thread_state,
    lock_usage: locking::lock_usage,
};
