//! The dispatch loop.
//!
//! It has only a shared borrow of the mutator, so nothing collects while it runs, and it keeps
//! references in plain variables. It returns to [`Thread`](super::thread::Thread) for whatever
//! may collect or wait. An instruction that allocates changes nothing until it has its memory, so
//! it can run again after a poll.

use super::class::{self, Property};
use super::fault::Fault;
use super::frame::{self, Call, Callee, Frame, MAX_CALLS};
use super::program::Program;
use super::value::{self, BoundMethod, Cell, Closure, Instance, LoxClass, Native, code_of};
use crate::bytecode::{CALLEE, Capture, Op, Register, THIS, Target};
use crate::syntax::tree::Name;
use runtime_core::{Array, Error, Mutator, Ref, Str, Tagged, Val};

/// Why the loop stopped. A `base` is an index into the stack.
pub enum Exit {
    /// The call that the thread began has returned.
    Returned,
    /// A collection is due, or the stack is too short for the new frame.
    Poll,
    Print {
        from: Register,
    },
    Class {
        base: usize,
        index: u32,
    },
    Native {
        base: usize,
        index: u32,
        arguments: u8,
    },
    Fault(Fault),
}

/// An exit in one word, made out of line. A wider error would take up the processor's registers
/// on the fast paths too.
struct Stop(Box<Exit>);

#[cold]
#[inline(never)]
fn stop(exit: Exit) -> Result<(), Stop> {
    Err(Stop(Box::new(exit)))
}

impl<F: Into<Fault>> From<F> for Stop {
    #[cold]
    #[inline(never)]
    fn from(fault: F) -> Self {
        Self(Box::new(Exit::Fault(fault.into())))
    }
}

const NOT_NUMBERS: Fault = Fault::Plain("Operands must be numbers.");
const NOT_ADDABLE: Fault = Fault::Plain("Operands must be two numbers or two strings.");

/// Runs the last of `calls`, at most until only `floor` of them are left.
pub fn run(m: &Mutator, program: &Program, calls: &mut Vec<Call>, floor: usize) -> Exit {
    let Call { base, pc } = calls.pop().expect("a call to run");
    let frame = Frame::at(m, base);
    let mut machine = Machine {
        m,
        program,
        globals: program.globals.get(m),
        callers: calls,
        caller_ops: &mut [None; MAX_CALLS],
        floor,
        base,
        frame,
        ops: &code_of(frame.object(CALLEE)).ops,
        pc,
    };
    let exit = loop {
        if let Err(Stop(exit)) = machine.step() {
            break *exit;
        }
    };
    let (base, pc) = (machine.base, machine.pc);
    if !matches!(exit, Exit::Returned) {
        calls.push(Call { base, pc });
    }
    exit
}

/// Every method is inlined, so that these fields can live in the processor's registers.
struct Machine<'m, 'r> {
    m: &'m Mutator,
    program: &'m Program,
    globals: Ref<'m, Array<Tagged>>,
    callers: &'r mut Vec<Call>,
    /// The code of each caller, if it has run since the loop was entered.
    caller_ops: &'r mut [Option<&'m [Op]>; MAX_CALLS],
    floor: usize,
    base: usize,
    frame: Frame<'m>,
    ops: &'m [Op],
    pc: usize,
}

impl<'m> Machine<'m, '_> {
    #[inline(always)]
    fn step(&mut self) -> Result<(), Stop> {
        let (frame, classes) = (self.frame, &self.program.classes);
        let op = &self.ops[self.pc];
        self.pc += 1;
        let number = |register| frame.get(register).as_float().ok_or(NOT_NUMBERS);
        match *op {
            Op::Move { to, from } => frame.set(to, frame.get(from)),
            Op::Literal { to, literal } => frame.set(to, value::literal(literal)),
            Op::Number { to, number } => frame.set(to, number),
            Op::Constant { to, index } => frame.set(to, constant(frame, index)?),

            Op::DefineGlobal { name, from } => self.globals.store(name.index(), frame.get(from))?,
            Op::GetGlobal { to, name } => frame.set(to, self.global(name)?),
            Op::SetGlobal { name, from } => {
                self.global(name)?;
                self.globals.store(name.index(), frame.get(from))?;
            }
            Op::NewCell { register } => {
                let cell = self.m.alloc(&classes.cell)?;
                cell.set(Cell::value, frame.get(register));
                frame.set(register, cell);
            }
            Op::GetCell { to, cell } => frame.set(to, frame.object::<Cell>(cell).get(Cell::value)),
            Op::SetCell { cell, from } => {
                frame.object::<Cell>(cell).set(Cell::value, frame.get(from))
            }
            Op::GetUpvalue { to, index } => frame.set(to, upvalue(frame, index).get(Cell::value)),
            Op::SetUpvalue { index, from } => {
                upvalue(frame, index).set(Cell::value, frame.get(from))
            }
            Op::GetProperty { to, object, name } => {
                let instance = instance(frame.get(object), "Only instances have properties.")?;
                match class::get(instance, name).ok_or(Fault::UndefinedProperty(name))? {
                    Property::Field(value) => frame.set(to, value),
                    Property::Method(method) => frame.set(to, self.bind(instance.into(), method)?),
                }
            }
            Op::SetProperty { object, name, from } => {
                let instance = instance(frame.get(object), "Only instances have fields.")?;
                class::set(classes, instance, name, frame.get(from))?;
            }
            Op::GetSuper { base, name } => {
                let method = super_method(frame.object(base), name)?;
                frame.set(base, self.bind(frame.get(base + THIS), method)?);
            }

            Op::Add { to, left, right } => {
                let (left, right) = (frame.get(left), frame.get(right));
                match (left.as_float(), right.as_float()) {
                    (Some(left), Some(right)) => frame.set(to, left + right),
                    _ => frame.set(to, concatenate(left, right)?),
                }
            }
            Op::Subtract { to, left, right } => frame.set(to, number(left)? - number(right)?),
            Op::Multiply { to, left, right } => frame.set(to, number(left)? * number(right)?),
            Op::Divide { to, left, right } => frame.set(to, number(left)? / number(right)?),
            Op::AddNumber { to, left, right } => {
                let left = frame.get(left).as_float().ok_or(NOT_ADDABLE)?;
                frame.set(to, left + f64::from(right));
            }
            Op::SubtractNumber { to, left, right } => {
                frame.set(to, number(left)? - f64::from(right))
            }
            Op::MultiplyNumber { to, left, right } => {
                frame.set(to, number(left)? * f64::from(right))
            }
            Op::DivideNumber { to, left, right } => frame.set(to, number(left)? / f64::from(right)),
            Op::Negate { to, from } => {
                let operand = frame.get(from).as_float();
                frame.set(
                    to,
                    -operand.ok_or(Fault::Plain("Operand must be a number."))?,
                );
            }

            Op::Jump { target } => self.jump_if(true, target),
            Op::Loop { target } => {
                self.jump_if(true, target);
                self.check_for_poll()?;
            }
            Op::IfTruthy {
                when,
                value,
                target,
            } => {
                self.jump_if(value::is_truthy(frame.get(value)) == when, target);
            }
            Op::IfLiteral {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if(frame.get(left).is(value::literal(right)) == when, target);
            }
            Op::IfEqual {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if(
                    value::are_equal(frame.get(left), frame.get(right)) == when,
                    target,
                );
            }
            Op::IfLess {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if((number(left)? < number(right)?) == when, target);
            }
            Op::IfGreater {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if((number(left)? > number(right)?) == when, target);
            }
            Op::IfEqualNumber {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if(
                    (frame.get(left).as_float() == Some(right.into())) == when,
                    target,
                );
            }
            Op::IfLessNumber {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if((number(left)? < right.into()) == when, target);
            }
            Op::IfGreaterNumber {
                when,
                left,
                right,
                target,
            } => {
                self.jump_if((number(left)? > right.into()) == when, target);
            }

            Op::Call { base, arguments } => self.call(base, frame.get(base), arguments)?,
            Op::Invoke {
                base,
                object,
                name,
                arguments,
            } => {
                let instance = instance(frame.get(object), "Only instances have methods.")?;
                match class::get(instance, name).ok_or(Fault::UndefinedProperty(name))? {
                    Property::Field(value) => self.call(base, value, arguments)?,
                    Property::Method(method) => {
                        frame.set(base + THIS, instance);
                        self.enter(base, method, arguments)?;
                    }
                }
            }
            Op::InvokeSuper {
                base,
                name,
                arguments,
            } => {
                self.enter(base, super_method(frame.object(base), name)?, arguments)?;
            }
            Op::Return { from } => {
                frame.set(CALLEE, frame.get(from));
                self.leave()?;
            }

            Op::Closure { to, index } => frame.set(to, new_closure(self.program, frame, index)?),
            Op::Class { base, index } => {
                return stop(Exit::Class {
                    base: self.base + base as usize,
                    index,
                });
            }
            Op::Print { from } => return stop(Exit::Print { from }),
        }
        Ok(())
    }

    #[inline(always)]
    fn jump_if(&mut self, taken: bool, target: Target) {
        if taken {
            // A conditional move would make the next fetch wait for the test.
            std::hint::cold_path();
            self.pc = target as usize;
        }
    }

    /// Every loop and every call checks, so no thread keeps a collection waiting for long.
    #[inline(always)]
    fn check_for_poll(&self) -> Result<(), Stop> {
        if self.m.is_poll_due() {
            stop(Exit::Poll)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn global(&self, name: Name) -> Result<Val<'m>, Fault> {
        value::present(self.globals.load(name.index())?).ok_or(Fault::UndefinedVariable(name))
    }

    #[inline(always)]
    fn bind(&self, receiver: Val, method: Ref<Closure>) -> Result<Ref<'m, BoundMethod>, Error> {
        let bound = self.m.alloc(&self.program.classes.bound_method)?;
        bound.set(BoundMethod::receiver, receiver);
        bound.set(BoundMethod::method, method);
        Ok(bound)
    }

    #[inline(always)]
    fn call(&mut self, base: Register, value: Val<'m>, arguments: u8) -> Result<(), Stop> {
        match frame::callee(&self.program.classes, self.frame, base, value, arguments)? {
            Callee::Closure(closure) => self.enter(base, closure, arguments),
            Callee::Native(native) => stop(Exit::Native {
                base: self.base + base as usize,
                index: native.get(Native::index),
                arguments,
            }),
            Callee::Finished => Ok(()),
        }
    }

    #[inline(always)]
    fn enter(
        &mut self,
        base: Register,
        closure: Ref<'m, Closure>,
        arguments: u8,
    ) -> Result<(), Stop> {
        let code = code_of(closure);
        frame::check_arity(code.arity, arguments)?;
        if self.callers.len() >= MAX_CALLS - 1 {
            return Err(Error::StackOverflow.into());
        }
        self.frame.set(base + CALLEE, closure);
        self.caller_ops[self.callers.len()] = Some(self.ops);
        self.callers.push(Call {
            base: self.base,
            pc: self.pc,
        });
        self.base += base as usize;
        (self.frame, self.ops, self.pc) = (Frame::at(self.m, self.base), &code.ops, 0);
        if self.base + code.registers as usize > self.m.stack().len() {
            return stop(Exit::Poll);
        }
        self.check_for_poll()
    }

    #[inline(always)]
    fn leave(&mut self) -> Result<(), Stop> {
        if self.callers.len() == self.floor {
            return stop(Exit::Returned);
        }
        let Call { base, pc } = self.callers.pop().expect("a caller");
        (self.base, self.frame) = (base, Frame::at(self.m, base));
        self.ops = match self.caller_ops[self.callers.len()] {
            Some(ops) => ops,
            None => &code_of(self.frame.object(CALLEE)).ops,
        };
        self.pc = pc;
        Ok(())
    }
}

#[inline(always)]
fn constant(frame: Frame<'_>, index: u32) -> Result<Val<'_>, Error> {
    let constants = frame.object::<Closure>(CALLEE).get(Closure::constants);
    constants
        .expect("a closure has constants")
        .load(index as usize)
}

#[inline(always)]
fn upvalue(frame: Frame<'_>, index: u8) -> Ref<'_, Cell> {
    let cells = frame.object::<Closure>(CALLEE).tail(Closure::cells);
    cells
        .get(index.into())
        .flatten()
        .expect("a captured variable")
}

#[inline(always)]
fn instance<'m>(value: Val<'m>, otherwise: &'static str) -> Result<Ref<'m, Instance>, Fault> {
    value.downcast().ok_or(Fault::Plain(otherwise))
}

#[inline(always)]
fn super_method(class: Ref<'_, LoxClass>, name: Name) -> Result<Ref<'_, Closure>, Fault> {
    class::method(class, name).ok_or(Fault::UndefinedProperty(name))
}

#[inline(never)]
fn concatenate<'m>(left: Val<'m>, right: Val<'m>) -> Result<Ref<'m, Str>, Fault> {
    let strings = left.downcast::<Str>().zip(right.downcast::<Str>());
    let (left, right) = strings.ok_or(NOT_ADDABLE)?;
    Ok(left.concat(right)?)
}

#[inline(never)]
fn new_closure<'m>(
    program: &Program,
    frame: Frame<'m>,
    index: u32,
) -> Result<Ref<'m, Closure>, Error> {
    let function = constant(frame, index)?
        .downcast::<Closure>()
        .expect("a function");
    let captures = &code_of(function).captures;
    let closure = function
        .mutator()
        .alloc_with_tail(&program.classes.closure, captures.len())?;
    closure.set(Closure::code, function.get(Closure::code));
    closure.set(Closure::constants, function.get(Closure::constants));
    for (at, &capture) in captures.iter().enumerate() {
        let cell = match capture {
            Capture::Register(register) => frame.object(register),
            Capture::Upvalue(index) => upvalue(frame, index),
        };
        closure.tail(Closure::cells).store(at, cell)?;
    }
    Ok(closure)
}
