//! The inline sequences of `docs/abi.md` for fields, with the write barrier, in Cranelift IR.

use super::{TRUSTED, Translator};
use crate::bytecode::{Field, Obj};
use cranelift_codegen::ir::condcodes::IntCC::{Equal, NotEqual};
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use runtime_core::abi::{HELPERS, LAYOUT, Status};
use runtime_core::{Class, FieldId, Type};
use std::ptr;
use std::sync::Arc;

impl Translator<'_, '_> {
    pub(super) fn get(&mut self, register: Obj, field: &Field) -> Value {
        let ty = ir_type(field.ty);
        let value = if let Some(id) = self.resolve(field) {
            let (object, layout) = (self.instance(register, id.class()), id.layout());
            if layout.is_volatile || field.ty == Type::Reference {
                self.load_atomic(ty, object, layout.instance_offset)
            } else {
                self.b
                    .ins()
                    .load(ty, TRUSTED, object, layout.instance_offset as i32)
            }
        } else {
            self.access_by_name(HELPERS.get_field as usize, register, field);
            self.b.ins().stack_load(I64, ty, self.scratch, 0)
        };
        match field.ty {
            Type::Byte | Type::Short | Type::Int => self.b.ins().sextend(I64, value),
            Type::Boolean | Type::Char | Type::Float | Type::U8 | Type::U32 => {
                self.b.ins().uextend(I64, value)
            }
            Type::Long | Type::Double | Type::U64 | Type::Reference | Type::Tagged => value,
        }
    }

    pub(super) fn put(&mut self, register: Obj, field: &Field, value: Value) {
        let value = match field.ty {
            Type::Boolean => self.b.ins().icmp_imm_u(NotEqual, value, 0),
            Type::Long | Type::Double | Type::U64 | Type::Reference => value,
            narrow => self.b.ins().ireduce(ir_type(narrow), value),
        };
        let slow = |t: &mut Self| {
            t.b.ins().stack_store(I64, value, t.scratch, 0);
            t.access_by_name(HELPERS.set_field as usize, register, field);
        };
        let Some(id) = self.resolve(field) else {
            return slow(self);
        };
        let (object, layout) = (self.instance(register, id.class()), id.layout());
        let store = |t: &mut Self| {
            if field.ty == Type::Reference {
                t.write_barrier(object, layout.instance_offset, value);
            }
            match field.ty {
                _ if layout.is_volatile => t.store_volatile(value, object, layout.instance_offset),
                Type::Reference => t.store_release(value, object, layout.instance_offset),
                _ => t.store(value, object, layout.instance_offset),
            }
        };
        if layout.target_word == 0 {
            return store(self);
        }
        let checked_store = |t: &mut Self, slow| {
            let (accepted, null) = (t.b.create_block(), t.word(0));
            t.branch(Equal, value, null, accepted);
            let differs = t.class_differs(value, layout.target_word);
            t.b.ins().brif(differs, slow, &[], accepted, &[]);
            t.b.switch_to_block(accepted);
            store(t);
        };
        self.split(checked_store, slow);
    }

    /// Comes before each store of a reference. The helper never collects.
    fn write_barrier(&mut self, object: Value, offset: usize, value: Value) {
        let fast = |t: &mut Self, slow| {
            let table =
                t.b.ins()
                    .band_imm_s(object, !LAYOUT.barrier_chunk_mask as i64);
            let page =
                t.b.ins()
                    .ushr_imm_u(object, i64::from(LAYOUT.barrier_page_shift));
            let index = t.b.ins().band_imm_u(page, LAYOUT.barrier_table_mask as i64);
            let entry = t.b.ins().iadd(table, index);
            // Only a call can change it, and Cranelift merges no load across one.
            let state = t.b.ins().load(I8, TRUSTED, entry, 0);
            let watched =
                t.b.ins()
                    .band_imm_u(state, i64::from(LAYOUT.barrier_watched));
            t.branch_if(watched, slow);
        };
        self.split(fast, |t| {
            let slot = t.address(object, offset);
            t.call(HELPERS.write_barrier as usize, &[object, slot, value]);
        });
    }

    /// The field, if it exists by now and is what the instruction says.
    fn resolve<'f>(&self, field: &'f Field) -> Option<&'f FieldId> {
        let id = field.name.resolve(self.runtime).ok()?;
        let is_plain = !id.is_static() && id.layout().tail_length_offset == 0;
        (is_plain && id.class().runtime() == self.runtime && id.ty() == field.ty).then_some(id)
    }

    /// Has a helper resolve the field when the code runs, and move it to or from the scratch slot.
    fn access_by_name(&mut self, helper: usize, register: Obj, field: &Field) {
        let name = self.word(Arc::as_ptr(&field.name).expose_provenance());
        let arguments = [
            name,
            self.object(register),
            self.word(field.ty as usize),
            self.scratch(),
        ];
        self.call(helper, &arguments);
    }

    pub(super) fn non_null(&mut self, register: Obj) -> Value {
        let object = self.object(register);
        if self.classes[register as usize].is_none() {
            let is_null = self.b.ins().icmp_imm_u(Equal, object, 0);
            let status = self.b.ins().iconst(I32, Status::NullPointer as i64);
            self.fail_if(is_null, status);
        }
        object
    }

    /// The bytecode is untyped, so an access checks the class unless an earlier one has. The class
    /// itself is recognised inline, and a subclass by a helper.
    fn instance(&mut self, register: Obj, class: &Class) -> Value {
        let (object, word) = (self.non_null(register), class.layout().word);
        let exact = |t: &mut Self, slow| {
            let differs = t.class_differs(object, word);
            t.branch_if(differs, slow);
        };
        let inherited = |t: &mut Self| {
            let class = t.word(ptr::from_ref(class).expose_provenance());
            let arguments = [object, class, t.scratch()];
            t.call(HELPERS.is_instance as usize, &arguments);
            let is_instance = t.b.ins().stack_load(I64, I8, t.scratch, 0);
            let is_not = t.b.ins().icmp_imm_u(Equal, is_instance, 0);
            let status = t.b.ins().iconst(I32, Status::WrongClass as i64);
            t.fail_if(is_not, status);
        };
        if self.classes[register as usize].replace(word) != Some(word) {
            self.split(exact, inherited);
        }
        object
    }

    fn class_differs(&mut self, object: Value, class_word: u32) -> Value {
        let found = self
            .b
            .ins()
            .load(I32, TRUSTED, object, LAYOUT.object_class as i32);
        self.b
            .ins()
            .icmp_imm_u(NotEqual, found, i64::from(class_word))
    }
}

/// The integer type with the same size, since Cranelift's atomics take no floats.
fn ir_type(ty: Type) -> ir::Type {
    ir::Type::int_with_byte_size(ty.size() as u16).expect("sizes are 1, 2, 4 or 8")
}
