//! Where the state of each fast path is.

use super::Thread;
use crate::runtime::layout::{Header, Sequence};
use crate::{Class, FieldId, Type};
use alloc_point::AllocationPoint;
use barriers::sync::AtomicU64;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr;

/// Offsets in bytes, and constants. They depend on the target and on the version of this crate.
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
    /// In an array: its first element.
    pub array_elements: usize,
    /// The bit of a ticket that sends an exit to the helper.
    pub ticket_closed: u32,
    /// Whether 64-bit atomics are instructions here. If not, 64-bit fields need the helpers.
    pub native_64: bool,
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
    array_elements: size_of::<Sequence>(),
    ticket_closed: monitors::layout::TICKET_CLOSED,
    native_64: AtomicU64::is_always_lock_free(),
};

/// What generated code needs to allocate or recognise an instance. It never changes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClassLayout {
    /// The class word of every object of the class.
    pub word: u32,
    /// An instance's size, a multiple of 8. It is zero for arrays and strings.
    pub size: usize,
}

/// What generated code needs to access a field. It stays good as long as the runtime.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FieldLayout {
    /// The class word of the objects that have the field.
    pub class_word: u32,
    /// An instance field's offset in its object, or zero for a static field.
    pub offset: usize,
    /// A static field's address, or null for an instance field.
    pub address: *mut c_void,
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
        let (offset, address) = match self.is_static() {
            true => (
                0,
                self.class
                    .data()
                    .statics
                    .as_ptr()
                    .wrapping_add(field.offset),
            ),
            false => (field.offset, ptr::null_mut()),
        };
        let target_word = if let Some(target) = field.target {
            let target = self.class.runtime.model().classes.find_type(target.id);
            target.map_or(NO_CLASS, |word| word.0)
        } else {
            0
        };
        FieldLayout {
            class_word: self.class.word.0,
            offset,
            address: address.cast(),
            ty: field.ty,
            is_volatile: field.is_volatile,
            target_word,
        }
    }
}
