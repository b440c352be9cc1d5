//! The inline sequences of `docs/abi.md` for polls, allocation and locks, in Cranelift IR.

use super::{TRUSTED, Translator};
use crate::bytecode::Obj;
use cranelift_codegen::ir::condcodes::IntCC::{NotEqual, UnsignedGreaterThan};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AtomicRmwOp, Block, InstBuilder, Value};
use runtime_core::Class;
use runtime_core::abi::{HELPERS, LAYOUT};
use std::ptr;

const IS_X86: bool = cfg!(target_arch = "x86_64");

/// A larger object is left to the helper, since inline code clears it word by word.
const MOST_INLINE_BYTES: usize = 256;

impl Translator<'_, '_> {
    /// One of the thread's constant addresses, which Cranelift may load once or many times.
    fn state(&mut self, offset: usize) -> Value {
        let constant = TRUSTED.with_readonly().with_can_move();
        self.b.ins().load(I64, constant, self.thread, offset as i32)
    }

    pub(super) fn address(&mut self, base: Value, offset: usize) -> Value {
        self.b.ins().iadd_imm_u(base, offset as i64)
    }

    /// Cranelift merges and hoists plain loads, but never this.
    pub(super) fn load_atomic(&mut self, ty: ir::Type, base: Value, offset: usize) -> Value {
        let address = self.address(base, offset);
        self.b.ins().atomic_load(ty, TRUSTED, address)
    }

    /// A release store, and then a compiler barrier: the light fence.
    pub(super) fn store_release(&mut self, value: Value, base: Value, offset: usize) {
        if IS_X86 {
            // Every store is a release there, and `atomic_store` would add an `mfence`.
            self.b.ins().sequence_point();
            self.store(value, base, offset);
            self.b.ins().sequence_point();
        } else {
            self.store_volatile(value, base, offset);
        }
    }

    pub(super) fn store_volatile(&mut self, value: Value, base: Value, offset: usize) {
        let (address, ty) = (
            self.address(base, offset),
            self.b.func.dfg.value_type(value),
        );
        if IS_X86 {
            // As strong as the `mfence` of `atomic_store`, and much cheaper.
            self.b
                .ins()
                .atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, value);
        } else {
            self.b.ins().atomic_store(TRUSTED, value, address);
        }
    }

    /// Emits `fast`, which may branch to the block that it is given, and `slow` in that block.
    pub(super) fn split(
        &mut self,
        fast: impl FnOnce(&mut Self, Block),
        slow: impl FnOnce(&mut Self),
    ) {
        let (cold, done) = (self.cold_block(), self.b.create_block());
        fast(self, cold);
        self.b.ins().jump(done, &[]);
        self.b.switch_to_block(cold);
        slow(self);
        self.b.ins().jump(done, &[]);
        self.b.switch_to_block(done);
    }

    pub(super) fn poll(&mut self) {
        let fast = |t: &mut Self, slow| {
            let word = t.state(LAYOUT.thread_poll);
            let armed = t.load_atomic(I32, word, 0);
            t.branch_if(armed, slow);
        };
        self.split(fast, |t| {
            t.call_collecting(HELPERS.poll as usize, [t.thread; 2])
        });
    }

    pub(super) fn allocate(&mut self, to: Obj, class: &Class) {
        let layout = class.layout();
        let fast = |t: &mut Self, slow| {
            let point = t.state(LAYOUT.thread_point);
            let object =
                t.b.ins()
                    .load(I64, TRUSTED, point, LAYOUT.point_init as i32);
            let limit =
                t.b.ins()
                    .load(I64, TRUSTED, point, LAYOUT.point_limit as i32);
            let end = t.address(object, layout.size);
            t.branch(UnsignedGreaterThan, end, limit, slow);
            t.store(end, point, LAYOUT.point_init);
            // The class word and a zero lock word, as one little-endian store.
            let header = t.word((layout.word as usize) << (8 * LAYOUT.object_class));
            t.store(header, object, 0);
            let zero = t.word(0);
            for offset in (8..layout.size).step_by(8) {
                t.store(zero, object, offset);
            }
            t.set_object(to, object);
        };
        let slow = |t: &mut Self| {
            let arguments = [
                t.word(ptr::from_ref(class).expose_provenance()),
                t.scratch(),
            ];
            t.call_collecting(HELPERS.new_object as usize, arguments);
            let object = t.b.ins().stack_load(I64, I64, t.scratch, 0);
            t.set_object(to, object);
        };
        if layout.size <= MOST_INLINE_BYTES {
            self.split(fast, slow);
        } else {
            slow(self);
        }
        self.classes[to as usize] = Some(layout.word);
    }

    pub(super) fn enter(&mut self, register: Obj) {
        let (object, owner) = (self.non_null(register), self.state(LAYOUT.thread_owner));
        let fast = |t: &mut Self, slow| {
            let top = t.b.ins().load(I64, TRUSTED, owner, LAYOUT.owner_top as i32);
            t.branch_if(top, slow);
            let seen = t.load_atomic(I32, object, LAYOUT.object_lock);
            let ticket = t.load_atomic(I32, owner, LAYOUT.owner_ticket);
            t.branch(NotEqual, seen, ticket, slow);
            let word = t.address(object, LAYOUT.object_lock);
            t.store_release(word, owner, LAYOUT.owner_top);
            let ticket = t.load_atomic(I32, owner, LAYOUT.owner_ticket);
            let changed = t.b.ins().icmp(NotEqual, seen, ticket);
            let null = t.word(0);
            t.restore_top_if(changed, owner, null, slow);
        };
        self.split(fast, |t| {
            t.call_collecting(HELPERS.enter as usize, [object; 2])
        });
    }

    pub(super) fn exit(&mut self, register: Obj) {
        let (object, owner) = (self.non_null(register), self.state(LAYOUT.thread_owner));
        let fast = |t: &mut Self, slow| {
            let word = t.address(object, LAYOUT.object_lock);
            let top = t.b.ins().load(I64, TRUSTED, owner, LAYOUT.owner_top as i32);
            t.branch(NotEqual, top, word, slow);
            let null = t.word(0);
            t.store_release(null, owner, LAYOUT.owner_top);
            let ticket = t.load_atomic(I32, owner, LAYOUT.owner_ticket);
            let closed =
                t.b.ins()
                    .band_imm_u(ticket, i64::from(LAYOUT.ticket_closed));
            t.restore_top_if(closed, owner, word, slow);
        };
        self.split(fast, |t| t.call(HELPERS.exit as usize, &[object]));
    }

    /// Undoes an enter or exit that raced with a revocation, and leaves it to the helper.
    fn restore_top_if(&mut self, raced: Value, owner: Value, top: Value, slow: Block) {
        let (undo, next) = (self.cold_block(), self.b.create_block());
        self.b.ins().brif(raced, undo, &[], next, &[]);
        self.b.switch_to_block(undo);
        self.store_release(top, owner, LAYOUT.owner_top);
        self.b.ins().jump(slow, &[]);
        self.b.switch_to_block(next);
    }
}
