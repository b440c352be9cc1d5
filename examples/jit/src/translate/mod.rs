//! The first stage: from bytecode to Cranelift IR. This file has the control flow and the calls.

mod fields;
mod inline;

use crate::bytecode::{Int, Obj, Op, REGISTERS};
use crate::compiler::Results;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, Function, Inst, InstBuilder, MemFlagsData, Signature, StackSlot,
    StackSlotData, StackSlotKind, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use runtime_core::Runtime;
use runtime_core::abi::{HELPERS, Status};
use std::collections::HashMap;
use std::mem::offset_of;

/// Aligned, and never a trap.
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// How many parameters a method has. The stub has as many.
pub(crate) const PARAMETERS: usize = 5;

/// Every function takes words and returns a [`Status`].
pub(crate) fn signature(module: &JITModule, parameters: usize) -> Signature {
    let mut signature = module.make_signature();
    signature.params = vec![AbiParam::new(I64); parameters];
    signature.returns = vec![AbiParam::new(I32)];
    signature
}

pub(crate) struct Callees {
    pub(crate) methods: Vec<FuncId>,
    pub(crate) stub: FuncId,
}

fn build(
    module: &mut JITModule,
    body: impl FnOnce(&mut JITModule, &mut FunctionBuilder, [Value; PARAMETERS]),
) -> Function {
    let (mut function, mut context) = (Function::new(), FunctionBuilderContext::new());
    function.signature = signature(module, PARAMETERS);
    let mut b = FunctionBuilder::new(&mut function, &mut context);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let parameters = std::array::from_fn(|index| b.block_params(entry)[index]);
    body(module, &mut b, parameters);
    b.seal_all_blocks();
    b.finalize(module.target_config());
    function
}

/// Leaves its frame in the anchor and calls a helper, which ignores any argument that it lacks.
pub(crate) fn stub(module: &mut JITModule) -> Function {
    build(
        module,
        |module, b, [thread, anchor, helper, first, second]| {
            let frame = b.ins().get_frame_pointer(I64);
            b.ins().store(TRUSTED, frame, anchor, 0);
            let signature = b.import_signature(signature(module, 3));
            let call = b
                .ins()
                .call_indirect(signature, helper, &[thread, first, second]);
            let status = b.inst_results(call)[0];
            b.ins().return_(&[status]);
        },
    )
}

pub(crate) fn method(
    module: &mut JITModule,
    callees: &Callees,
    runtime: &Runtime,
    code: &[Op],
) -> Function {
    build(module, |module, b, [thread, anchor, object, int, out]| {
        let scratch =
            StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Results>() as u32, 3);
        let mut translator = Translator {
            ints: [(); REGISTERS].map(|()| b.declare_var(I64)),
            objects: [(); REGISTERS].map(|()| b.declare_var(I64)),
            classes: [None; REGISTERS],
            labels: code
                .iter()
                .filter_map(Op::target)
                .map(|to| (to, b.create_block()))
                .collect(),
            scratch: b.create_sized_stack_slot(scratch),
            b,
            module,
            callees,
            runtime,
            thread,
            anchor,
            out,
        };
        translator.prologue(object, int);
        translator.body(code);
    })
}

struct Translator<'a, 'f> {
    b: &'a mut FunctionBuilder<'f>,
    module: &'a mut JITModule,
    callees: &'a Callees,
    runtime: &'a Runtime,
    thread: Value,
    anchor: Value,
    out: Value,
    /// Receives the results of calls. No stack map has it, so it is read at once.
    scratch: StackSlot,
    ints: [Variable; REGISTERS],
    objects: [Variable; REGISTERS],
    /// The word of the class that each reference has been checked against since the last label.
    classes: [Option<u32>; REGISTERS],
    labels: HashMap<usize, Block>,
}

impl Translator<'_, '_> {
    fn prologue(&mut self, object: Value, int: Value) {
        // Cranelift then spills each live reference around a call, and reloads it afterwards.
        for variable in self.objects {
            self.b.declare_var_needs_stack_map(variable);
        }
        for variable in self.ints.into_iter().chain(self.objects) {
            let zero = self.word(0);
            self.b.def_var(variable, zero);
        }
        self.set_object(Obj::O0, object);
        self.set_int(Int::I0, int);
        self.poll();
    }

    fn body(&mut self, code: &[Op]) {
        let mut is_reached = true;
        for (at, op) in code.iter().enumerate() {
            if let Some(&label) = self.labels.get(&at) {
                if is_reached {
                    self.b.ins().jump(label, &[]);
                }
                self.b.switch_to_block(label);
                (self.classes, is_reached) = ([None; REGISTERS], true);
            }
            if is_reached {
                if op.target().is_some_and(|to| to <= at) {
                    self.poll();
                }
                self.instruction(op);
                is_reached = op.falls_through();
            }
        }
    }

    fn instruction(&mut self, op: &Op) {
        match *op {
            Op::Const(to, value) => {
                let value = self.b.ins().iconst(I64, value);
                self.set_int(to, value);
            }
            Op::Add(to, a, b) | Op::Mul(to, a, b) => {
                let (a, b) = (self.int(a), self.int(b));
                let value = match op {
                    Op::Add(..) => self.b.ins().iadd(a, b),
                    _ => self.b.ins().imul(a, b),
                };
                self.set_int(to, value);
            }
            Op::Jump(to) => _ = self.b.ins().jump(self.labels[&to], &[]),
            Op::JumpIfLess(a, b, to) => {
                let (a, b) = (self.int(a), self.int(b));
                self.branch(IntCC::SignedLessThan, a, b, self.labels[&to]);
            }
            Op::JumpIfNull(object, to) => {
                let (object, null) = (self.object(object), self.word(0));
                self.branch(IntCC::Equal, object, null, self.labels[&to]);
            }
            Op::New(to, ref class) => self.allocate(to, class),
            Op::Get(to, object, ref field) => {
                let value = self.get(object, field);
                self.set_int(to, value);
            }
            Op::GetRef(to, object, ref field) => {
                let value = self.get(object, field);
                self.set_object(to, value);
            }
            Op::Put(object, ref field, from) => {
                let value = self.int(from);
                self.put(object, field, value);
            }
            Op::PutRef(object, ref field, from) => {
                let value = self.object(from);
                self.put(object, field, value);
            }
            Op::Enter(object) => self.enter(object),
            Op::Exit(object) => self.exit(object),
            Op::Wait(object) => {
                let arguments = [self.object(object), self.b.ins().iconst(I64, -1)];
                self.call_collecting(HELPERS.wait as usize, arguments);
            }
            Op::NotifyAll(object) => {
                let object = self.object(object);
                self.call(HELPERS.notify_all as usize, &[object]);
            }
            Op::Call(callee, object, int) => {
                let arguments = [self.object(object), self.int(int), self.scratch()];
                self.call_compiled(self.callees.methods[callee], arguments);
                let results =
                    [offset_of!(Results, object), offset_of!(Results, int)].map(|offset| {
                        self.b
                            .ins()
                            .stack_load(I64, I64, self.scratch, offset as i32)
                    });
                self.set_object(object, results[0]);
                self.set_int(int, results[1]);
            }
            Op::Return(object, int) => {
                let (object, int) = (self.object(object), self.int(int));
                self.store(object, self.out, offset_of!(Results, object));
                self.store(int, self.out, offset_of!(Results, int));
                let status = self.b.ins().iconst(I32, Status::Ok as i64);
                self.b.ins().return_(&[status]);
            }
        }
    }

    fn int(&mut self, register: Int) -> Value {
        self.b.use_var(self.ints[register as usize])
    }

    fn set_int(&mut self, register: Int, value: Value) {
        self.b.def_var(self.ints[register as usize], value);
    }

    fn object(&mut self, register: Obj) -> Value {
        self.b.use_var(self.objects[register as usize])
    }

    fn set_object(&mut self, register: Obj, value: Value) {
        self.b.def_var(self.objects[register as usize], value);
        self.classes[register as usize] = None;
    }

    fn word(&mut self, value: usize) -> Value {
        self.b.ins().iconst(I64, value as i64)
    }

    fn scratch(&mut self) -> Value {
        self.b.ins().stack_addr(I64, self.scratch, 0)
    }

    fn store(&mut self, value: Value, base: Value, offset: usize) {
        self.b.ins().store(TRUSTED, value, base, offset as i32);
    }

    fn cold_block(&mut self) -> Block {
        let block = self.b.create_block();
        self.b.set_cold_block(block);
        block
    }

    /// Goes to `target` if the comparison holds, and carries on if not.
    fn branch(&mut self, comparison: IntCC, a: Value, b: Value, target: Block) {
        let condition = self.b.ins().icmp(comparison, a, b);
        self.branch_if(condition, target);
    }

    fn branch_if(&mut self, condition: Value, target: Block) {
        let next = self.b.create_block();
        self.b.ins().brif(condition, target, &[], next, &[]);
        self.b.switch_to_block(next);
    }

    /// Returns `status` from the method unless `condition` is zero.
    fn fail_if(&mut self, condition: Value, status: Value) {
        let (failed, next) = (self.cold_block(), self.b.create_block());
        self.b.ins().brif(condition, failed, &[], next, &[]);
        self.b.switch_to_block(failed);
        self.b.ins().return_(&[status]);
        self.b.switch_to_block(next);
    }

    fn propagate(&mut self, call: Inst) {
        let status = self.b.inst_results(call)[0];
        self.fail_if(status, status);
    }

    /// Calls a helper that never collects.
    fn call(&mut self, helper: usize, arguments: &[Value]) {
        let arguments = [&[self.thread], arguments].concat();
        let signature = self
            .b
            .import_signature(signature(self.module, arguments.len()));
        let helper = self.word(helper);
        let call = self.b.ins().call_indirect(signature, helper, &arguments);
        self.propagate(call);
    }

    /// Calls a helper that may collect, through the stub.
    fn call_collecting(&mut self, helper: usize, [first, second]: [Value; 2]) {
        let helper = self.word(helper);
        self.call_compiled(self.callees.stub, [helper, first, second]);
    }

    fn call_compiled(&mut self, callee: FuncId, [a, b, c]: [Value; 3]) {
        let callee = self.module.declare_func_in_func(callee, self.b.func);
        let call = self
            .b
            .ins()
            .call(callee, &[self.thread, self.anchor, a, b, c]);
        self.propagate(call);
    }
}
