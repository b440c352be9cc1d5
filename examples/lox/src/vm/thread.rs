//! One thread of a program: it runs the dispatch loop, and does whatever may collect or wait.

use super::dispatch::{self, Exit};
use super::fault::Fault;
use super::frame::{self, Call, Callee, Frame, MAX_CALLS};
use super::program::Program;
use super::value::{Native, code_of};
use super::{class, natives, print};
use crate::bytecode::{CALLEE, Register};
use runtime_core::{Error, Mutator, ValRoot};
use std::thread::Scope;

const SPARE_REGISTERS: usize = 128;

pub const OUTPUT_FAILED: Fault = Fault::Plain("Could not write to standard output.");

pub struct Thread<'scope, 'env> {
    pub program: &'env Program,
    /// The program ends when all the threads of this scope have.
    pub scope: &'scope Scope<'scope, 'env>,
    calls: Vec<Call>,
}

impl<'scope, 'env> Thread<'scope, 'env> {
    pub fn new(program: &'env Program, scope: &'scope Scope<'scope, 'env>) -> Self {
        Self {
            program,
            scope,
            calls: Vec::with_capacity(MAX_CALLS),
        }
    }

    /// Calls a value with no arguments. After a fault the calls stay in place, for the trace.
    pub fn call(&mut self, m: &mut Mutator, value: &ValRoot) -> Result<ValRoot, Fault> {
        let (base, floor) = (m.stack().len(), self.calls.len());
        self.make_room(m, base)?;
        while let Err(fault) = self.begin(m, base, value) {
            only_poll_needed(fault)?;
            m.poll();
        }
        while self.calls.len() > floor {
            self.resume(m, floor)?;
        }
        let result = Frame::at(m, base).get(CALLEE).root();
        m.stack().truncate(base);
        Ok(result)
    }

    fn begin(&mut self, m: &mut Mutator, base: usize, value: &ValRoot) -> Result<(), Fault> {
        let frame = Frame::at(m, base);
        match frame::callee(&self.program.classes, frame, 0, value.get(m), 0)? {
            Callee::Closure(closure) => {
                frame::check_arity(code_of(closure).arity, 0)?;
                if self.calls.len() == MAX_CALLS {
                    return Err(Error::StackOverflow.into());
                }
                frame.set(CALLEE, closure);
                self.calls.push(Call { base, pc: 0 });
                Ok(())
            }
            Callee::Native(native) => {
                let index = native.get(Native::index);
                natives::call(self, m, base, index, 0)
            }
            Callee::Finished => Ok(()),
        }
    }

    /// Polls, runs the dispatch loop until it stops, and deals with the reason.
    fn resume(&mut self, m: &mut Mutator, floor: usize) -> Result<(), Fault> {
        self.make_room(m, self.base())?;
        let exit = dispatch::run(m, self.program, &mut self.calls, floor);
        if !matches!(exit, Exit::Returned) {
            // What finished calls have left on the stack must not keep objects alive.
            let registers = code_of(self.frame(m).object(CALLEE)).registers;
            m.stack().truncate(self.base() + registers as usize);
        }
        match exit {
            Exit::Returned | Exit::Poll => {}
            Exit::Print { from } => self.print(m, from)?,
            Exit::Class { base, index } => self.define_class(m, base, index)?,
            Exit::Native {
                base,
                index,
                arguments,
            } => natives::call(self, m, base, index, arguments)?,
            Exit::Fault(fault) => {
                only_poll_needed(fault)?;
                self.calls.last_mut().expect("a call in progress").pc -= 1;
            }
        }
        Ok(())
    }

    /// Polls, and lengthens the stack for any frame up to `base` and for some calls beyond.
    fn make_room(&self, m: &mut Mutator, base: usize) -> Result<(), Error> {
        let wanted = base + self.program.frame_size + SPARE_REGISTERS;
        m.retry(|m| m.stack().extend(wanted.saturating_sub(m.stack().len())))
    }

    fn base(&self) -> usize {
        self.calls.last().expect("a call in progress").base
    }

    fn frame<'m>(&self, m: &'m Mutator) -> Frame<'m> {
        Frame::at(m, self.base())
    }

    fn print(&self, m: &mut Mutator, from: Register) -> Result<(), Fault> {
        let text = print::show(self.frame(m).get(from), &self.program.names);
        m.blocked(|| self.program.output.line(&text))
            .or(Err(OUTPUT_FAILED))
    }

    /// A class takes two allocations, which `retry` makes room for together.
    fn define_class(&self, m: &mut Mutator, base: usize, index: u32) -> Result<(), Fault> {
        m.retry(|m| {
            let code = &code_of(self.frame(m).object(CALLEE)).classes[index as usize];
            let parts = Frame::at(m, base);
            let superclass = parts.get(0).downcast().filter(|_| code.inherits);
            if code.inherits && superclass.is_none() {
                return Ok(Err(Fault::Plain("Superclass must be a class.")));
            }
            let method = |index| parts.get(1 + index as Register).downcast();
            parts.set(
                0,
                class::new_class(m, &self.program.classes, code, superclass, method)?,
            );
            Ok(Ok(()))
        })?
    }

    /// Prints the fault and the calls that led to it, and ends the whole program.
    pub fn fail(&self, m: &mut Mutator, fault: &Fault) -> ! {
        let names = &self.program.names;
        let mut report = fault.message(names);
        for call in self.calls.iter().rev() {
            let code = code_of(Frame::at(m, call.base).object(CALLEE));
            let name = code.name.map(|name| format!("{}()", names[name.index()]));
            let line = code.lines[call.pc.saturating_sub(1)];
            report += &format!("\n[line {line}] in {}", name.as_deref().unwrap_or("script"));
        }
        m.blocked(|| {
            // The fault matters more than output that cannot be written.
            let _ = self.program.output.flush();
            eprintln!("{report}");
            std::process::exit(super::RUNTIME_ERROR.into())
        })
    }
}

/// Passes on any fault but "poll and try again".
fn only_poll_needed(fault: Fault) -> Result<(), Fault> {
    match fault {
        Fault::Library(Error::PollNeeded) => Ok(()),
        fault => Err(fault),
    }
}
