//! Where the state of each fast path is.

use super::Thread;
use crate::runtime::class::Scope;
use crate::runtime::layout::{Header, Sequence, Word};
use crate::{Class, FieldId, Type};
use alloc_point::{AllocationPoint, barrier};
use barriers::sync::AtomicU64;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr;

/// Offsets in bytes, and constants. They depend on the target and on the version of this crate.
///
/// ```text
/// poll        if the 32 bits at [thread + thread_poll] are not zero: poll(thread)
///
/// allocate    point = [thread + thread_point]
///             object = [point + point_init]
///             if object + size > [point + point_limit]: call new_object
///             [point + point_init] = object + size
///             store the class word at object_class, and zero the rest
///
/// store a     table = object & ~barrier_chunk_mask
/// reference   state = the byte at table + ((object >> barrier_page_shift) & barrier_table_mask)
///             if state & barrier_watched: write_barrier(thread, object, slot, value)
///             [slot] = value, with release
/// ```
///
/// The sequences for locks are those of the `monitors` crate's `layout` module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[non_exhaustive]
pub struct Layout {
    /// In a thread: the constant address of its allocation point.
    pub thread_point: usize,
    /// In a thread: the constant address of its lock owner.
    pub thread_owner: usize,
    /// In a thread: the constant address of its 32-bit poll word.
    pub thread_poll: usize,
    /// In an allocation point: where the next object goes.
    pub point_init: usize,
    /// In an allocation point: the address that an object may reach but not pass.
    pub point_limit: usize,
    /// In an owner: the 32-bit lock word of an object that is biased to it.
    pub owner_ticket: usize,
    /// In an owner: the top of its lock stack, which is zero when free.
    pub owner_top: usize,
    /// In an object: its 32-bit class word.
    pub object_class: usize,
    /// In an object: its 32-bit lock word.
    pub object_lock: usize,
    /// In an array: its 32-bit length.
    pub array_length: usize,
    /// In an array of primitives: its first element.
    pub primitive_elements: usize,
    /// In an array of references or tagged values: its first element. Stores need the write barrier.
    pub traced_elements: usize,
    /// The bit of a ticket that sends an exit to the helper.
    pub ticket_closed: u32,
    /// Whether 64-bit atomics are instructions here. If not, 64-bit fields need the helpers.
    pub native_64: bool,
    /// The bits of an object's address that are cleared to find its table of page states.
    pub barrier_chunk_mask: usize,
    /// The shift that turns an address into a page number.
    pub barrier_page_shift: u32,
    /// The bits of a page number that index the table.
    pub barrier_table_mask: usize,
    /// The bit of a page's state that sends a store to the write barrier's helper.
    pub barrier_watched: u8,
    /// The least tagged value that is a reference. Those below it are the host's constants.
    pub tagged_first_reference: u64,
    /// How many tagged values, from that one, are references.
    pub tagged_references: u64,
    /// Whether a tagged reference is the object's address. If not, it needs the helpers.
    pub tagged_is_address: bool,
    /// What is added to the 32 bits of an integer to tag it.
    pub tagged_int: u64,
    /// What is added to the bits of a float to tag it. A NaN for which that carries is replaced by
    /// the one whose bits are `0x7FF8 << 48`.
    pub tagged_float_offset: u64,
}

/// The layout on this target.
pub const LAYOUT: Layout = Layout {
    thread_point: offset_of!(Thread, point),
    thread_owner: offset_of!(Thread, owner),
    thread_poll: offset_of!(Thread, poll),
    point_init: AllocationPoint::INIT_OFFSET,
    point_limit: AllocationPoint::LIMIT_OFFSET,
    owner_ticket: monitors::layout::TICKET_OFFSET,
    owner_top: monitors::layout::TOP_OFFSET,
    object_class: offset_of!(Header, class),
    object_lock: offset_of!(Header, lock),
    array_length: offset_of!(Sequence, length),
    primitive_elements: size_of::<Sequence>(),
    traced_elements: size_of::<Sequence>(),
    ticket_closed: monitors::layout::TICKET_CLOSED,
    native_64: AtomicU64::is_always_lock_free(),
    barrier_chunk_mask: barrier::CHUNK_MASK,
    barrier_page_shift: barrier::PAGE_SHIFT,
    barrier_table_mask: barrier::TABLE_MASK,
    barrier_watched: barrier::WATCHED,
    tagged_first_reference: Word::FIRST_ADDRESS,
    tagged_references: 1 << Word::ADDRESS_BITS,
    tagged_is_address: Word::IS_POINTER || usize::BITS < u64::BITS,
    tagged_int: Word::INT_TAG,
    tagged_float_offset: Word::FLOAT_OFFSET,
};

/// What generated code needs to allocate or recognise an instance. It never changes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClassLayout {
    /// The class word of every object of the class.
    pub word: u32,
    /// An instance's size, a multiple of 8, with an empty tail if it has one. It is zero for arrays,
    /// strings and any other class whose objects cannot be made from zeros.
    pub size: usize,
}

/// What generated code needs to access a field. It stays good as long as the runtime.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FieldLayout {
    /// The word of the class that declares the field. Its subclasses have the field too.
    pub class_word: u32,
    /// An instance field's offset, or that of a tail's first element; zero for a static field.
    /// Storing a reference or a tagged value there needs the write barrier.
    pub instance_offset: usize,
    /// The offset of a tail's 32-bit length, or zero if the field is not a tail.
    pub tail_length_offset: usize,
    /// A static field's address, or null. Only the `set_static` helper may store a reference or a
    /// tagged value there.
    pub static_address: *mut c_void,
    /// The field's type.
    pub ty: Type,
    /// Whether accesses must be sequentially consistent.
    pub is_volatile: bool,
    /// Zero, unless it takes references of one Rust type only. Then only null and objects with this
    /// class word may be stored inline, and any other is for the helper to judge.
    pub target_word: u32,
}

impl<T> Class<T> {
    /// Its class word and size.
    pub fn layout(&self) -> ClassLayout {
        ClassLayout {
            word: self.word.0,
            size: self.instance_size,
        }
    }
}

/// No object has this class word, since it is odd. It stands for a type that has no class yet.
const NO_CLASS: u32 = u32::MAX;

impl FieldId {
    /// Where the field is, and how to access it.
    pub fn layout(&self) -> FieldLayout {
        let field = self.data;
        let statics = self.class.data().statics.as_ptr();
        let (instance_offset, tail_length_offset, address) = match field.scope {
            Scope::Instance => (field.offset, 0, ptr::null_mut()),
            Scope::Tail => (self.class.instance_size, field.offset, ptr::null_mut()),
            Scope::Static => (0, 0, statics.wrapping_add(field.offset)),
        };
        let target_word = if let Some(target) = field.target {
            let target = self.class.runtime.model().classes.find_type(target.id);
            target.map_or(NO_CLASS, |word| word.0)
        } else {
            0
        };
        FieldLayout {
            class_word: self.class.word.0,
            instance_offset,
            tail_length_offset,
            static_address: address.cast(),
            ty: field.ty,
            is_volatile: field.is_volatile,
            target_word,
        }
    }
}
