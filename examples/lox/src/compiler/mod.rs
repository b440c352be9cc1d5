//! From the tree to bytecode. This file has functions, variables and statements.
//!
//! Registers are given out like a stack: a block's variables, and above them the temporaries of
//! the statement at hand. The parser has found every error, so nothing here fails.

mod expression;

use crate::bytecode::{Capture, ClassCode, Compiled, Constant, Op, Register, THIS, Target};
use crate::syntax::tree::{
    Class, Expression, Function, Literal, Local, Program, Role, Statement, Variable,
};
use std::collections::HashMap;

pub fn compile(program: &Program) -> Compiled {
    Compiler::function(&program.captured, &program.script)
}

/// The indexes of jumps whose target is not yet known.
type Jumps = Vec<usize>;

/// Compiles one function.
struct Compiler<'p> {
    captured: &'p [bool],
    function: &'p Function,
    compiled: Compiled,
    registers: HashMap<usize, Register>,
    /// The first free register.
    top: Register,
    line: u32,
}

impl<'p> Compiler<'p> {
    fn function(captured: &'p [bool], function: &'p Function) -> Compiled {
        let mut compiler = Self {
            captured,
            function,
            compiled: Compiled::default(),
            registers: HashMap::new(),
            top: THIS,
            line: function.line,
        };
        for &parameter in &function.parameters {
            let register = compiler.temporary();
            compiler.bind(parameter, register);
        }
        compiler.block(&function.body);
        compiler.return_nothing();
        let code = &mut compiler.compiled.code;
        code.name = (function.role != Role::Script).then_some(function.name);
        code.arity = (function.parameters.len() - 1) as u8;
        compiler.compiled
    }

    fn emit(&mut self, op: Op) -> usize {
        let code = &mut self.compiled.code;
        code.ops.push(op);
        code.lines.push(self.line);
        code.ops.len() - 1
    }

    fn here(&self) -> Target {
        self.compiled.code.ops.len() as Target
    }

    fn land(&mut self, jumps: Jumps) {
        for jump in jumps {
            *self.compiled.code.ops[jump].target_mut().expect("a jump") = self.here();
        }
    }

    fn constant(&mut self, constant: Constant) -> u32 {
        self.compiled.constants.push(constant);
        self.compiled.constants.len() as u32 - 1
    }

    fn temporary(&mut self) -> Register {
        self.top += 1;
        self.compiled.code.registers = self.compiled.code.registers.max(self.top);
        self.top - 1
    }

    /// Frees the registers that `work` takes.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let top = self.top;
        let result = work(self);
        self.top = top;
        result
    }

    fn copy(&mut self, to: Register, from: Register) {
        if to != from {
            self.emit(Op::Move { to, from });
        }
    }

    /// Makes a register, which holds the first value, the home of a variable.
    fn bind(&mut self, local: Local, register: Register) {
        self.registers.insert(local.0, register);
        if self.captured[local.0] {
            self.emit(Op::NewCell { register });
        }
    }

    /// The register that holds the variable's value, unless that is in the heap.
    fn register_of(&self, variable: Variable) -> Option<Register> {
        match variable {
            Variable::Local(local) if !self.captured[local.0] => Some(self.registers[&local.0]),
            _ => None,
        }
    }

    fn load(&mut self, to: Register, variable: Variable) {
        if let Some(from) = self.register_of(variable) {
            return self.copy(to, from);
        }
        self.emit(match variable {
            Variable::Local(local) => Op::GetCell {
                to,
                cell: self.registers[&local.0],
            },
            Variable::Upvalue(index) => Op::GetUpvalue { to, index },
            Variable::Global(name) => Op::GetGlobal { to, name },
        });
    }

    fn store(&mut self, variable: Variable, from: Register) {
        if let Some(to) = self.register_of(variable) {
            return self.copy(to, from);
        }
        self.emit(match variable {
            Variable::Local(local) => Op::SetCell {
                cell: self.registers[&local.0],
                from,
            },
            Variable::Upvalue(index) => Op::SetUpvalue { index, from },
            Variable::Global(name) => Op::SetGlobal { name, from },
        });
    }

    fn block(&mut self, body: &'p [Statement]) {
        self.scoped(|it| body.iter().for_each(|statement| it.statement(statement)));
    }

    fn statement(&mut self, statement: &'p Statement) {
        match statement {
            Statement::Expression(value) => self.discard(value),
            Statement::Print(value) => {
                let from = self.scoped(|it| it.operand(value));
                self.emit(Op::Print { from });
            }
            Statement::Var(Variable::Local(local), value) => self.local(*local, value),
            Statement::Var(variable, value) => self.define(*variable, |it| it.operand(value)),
            Statement::Function(variable, function) => {
                self.define(*variable, |it| it.closure(function))
            }
            Statement::Class(variable, class) => self.define(*variable, |it| it.class(class)),
            Statement::Return(None) => self.return_nothing(),
            Statement::Return(Some(value)) => {
                let from = self.scoped(|it| it.operand(value));
                self.emit(Op::Return { from });
            }
            Statement::Block(body) => self.block(body),
            Statement::If(condition, then, otherwise) => {
                let mut onwards = self.branch(condition, false);
                self.statement(then);
                if let Some(otherwise) = otherwise {
                    let over = self.emit(Op::Jump { target: 0 });
                    self.land(std::mem::replace(&mut onwards, vec![over]));
                    self.statement(otherwise);
                }
                self.land(onwards);
            }
            Statement::While(condition, body) => {
                let target = self.here();
                let exits = condition.as_ref().map(|it| self.branch(it, false));
                self.statement(body);
                self.emit(Op::Loop { target });
                self.land(exits.unwrap_or_default());
            }
        }
    }

    fn local(&mut self, local: Local, value: &Expression) {
        let register = self.push(value);
        self.bind(local, register);
    }

    /// Declares a variable before its value is made, since a function or a class may refer to itself.
    fn define(&mut self, variable: Variable, value: impl FnOnce(&mut Self) -> Register) {
        if let Variable::Local(local) = variable {
            let to = self.temporary();
            self.emit(Op::Literal {
                to,
                literal: Literal::Nil,
            });
            self.bind(local, to);
        }
        let from = self.scoped(value);
        match variable {
            Variable::Global(name) => _ = self.emit(Op::DefineGlobal { name, from }),
            _ => self.store(variable, from),
        }
    }

    fn return_nothing(&mut self) {
        let this = Variable::Local(self.function.parameters[0]);
        let from = self.scoped(|it| {
            if it.function.role == Role::Initializer {
                return it.variable(this);
            }
            let to = it.temporary();
            it.emit(Op::Literal {
                to,
                literal: Literal::Nil,
            });
            to
        });
        self.emit(Op::Return { from });
    }

    fn closure(&mut self, function: &'p Function) -> Register {
        let mut compiled = Self::function(self.captured, function);
        let captures = function.captures.iter().map(|&variable| match variable {
            Variable::Local(local) => Capture::Register(self.registers[&local.0]),
            Variable::Upvalue(index) => Capture::Upvalue(index),
            Variable::Global(_) => unreachable!("globals are not captured"),
        });
        compiled.code.captures = captures.collect();
        let (to, index) = (
            self.temporary(),
            self.constant(Constant::Function(compiled)),
        );
        self.line = function.line;
        self.emit(Op::Closure { to, index });
        to
    }

    fn class(&mut self, class: &'p Class) -> Register {
        if let Some((local, value)) = &class.superclass {
            self.local(*local, value);
        }
        let base = self.temporary();
        for method in &class.methods {
            self.closure(method);
        }
        self.line = class.line;
        if let Some((local, value)) = &class.superclass {
            self.load(base, Variable::Local(*local));
            self.line = value.line;
        }
        let index = self.compiled.code.classes.len() as u32;
        self.compiled.code.classes.push(ClassCode {
            name: class.name,
            inherits: class.superclass.is_some(),
            fields: class.fields.clone(),
            methods: class.methods.iter().map(|it| it.name).collect(),
        });
        self.emit(Op::Class { base, index });
        base
    }
}
