//! What all the threads of a program share, and how compiled code gets into the heap.

use super::value::{BoundMethod, Cell, Closure, Extra, Instance, LoxClass, Native, Spawned};
use crate::bytecode::{Code, Compiled, Constant};
use runtime_core::{Array, Class, Data, Error, Mutator, Root, Runtime, Tagged};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::Mutex;
use std::time::Instant;

pub struct Classes {
    pub cell: Class<Cell>,
    pub closure: Class<Closure>,
    pub code: Class<Data<Code>>,
    pub values: Class<Array<Tagged>>,
    pub native: Class<Native>,
    pub class: Class<LoxClass>,
    pub methods: Class<Array<Closure>>,
    pub instance: Class<Instance>,
    pub extra: Class<Extra>,
    pub bound_method: Class<BoundMethod>,
    pub spawned: Class<Spawned>,
}

impl Classes {
    fn new(runtime: &Runtime) -> Result<Self, Error> {
        Ok(Self {
            cell: runtime.class()?,
            closure: runtime.class()?,
            code: runtime.class()?,
            values: runtime.class()?,
            native: runtime.class()?,
            class: runtime.class()?,
            methods: runtime.class()?,
            instance: runtime.class()?,
            extra: runtime.class()?,
            bound_method: runtime.class()?,
            spawned: runtime.class()?,
        })
    }
}

pub struct Program {
    pub classes: Classes,
    pub names: Vec<String>,
    /// A slot for each name.
    pub globals: Root<Array<Tagged>>,
    /// The most registers that any function has.
    pub frame_size: usize,
    pub started: Instant,
    pub output: Output,
}

impl Program {
    pub fn new(m: &mut Mutator, names: Vec<String>) -> Result<Self, Error> {
        let classes = Classes::new(m.runtime())?;
        Ok(Self {
            globals: m.new_array(&classes.values, names.len())?.root(),
            classes,
            names,
            frame_size: 0,
            started: Instant::now(),
            output: Output::new(),
        })
    }

    /// Moves a function into the heap, which from then on owns its bytecode.
    pub fn load(&mut self, m: &mut Mutator, function: Compiled) -> Result<Root<Closure>, Error> {
        let Compiled { code, constants } = function;
        self.frame_size = self.frame_size.max(code.registers as usize);
        let table = m.new_array(&self.classes.values, constants.len())?.root();
        for (index, constant) in constants.into_iter().enumerate() {
            match constant {
                Constant::String(text) => {
                    m.retry(|m| table.get(m).store(index, m.intern(&text)?))?
                }
                Constant::Function(inner) => {
                    let inner = self.load(m, inner)?;
                    table.get(m).store(index, &inner)?;
                }
            }
        }
        let size = size_of_val(&*code.ops) + size_of_val(&*code.lines);
        let code = m.new_data(&self.classes.code, code)?;
        code.set_size(size);
        let code = code.root();
        let closure = m.new_object(&self.classes.closure)?;
        closure.set(Closure::code, &code);
        closure.set(Closure::constants, &table);
        Ok(closure.root())
    }
}

/// Standard output, buffered as C's is. Its methods can wait, so call them in a blocked region.
pub struct Output {
    buffer: Mutex<BufWriter<Stdout>>,
    interactive: bool,
}

impl Output {
    fn new() -> Self {
        Self {
            buffer: Mutex::new(BufWriter::new(io::stdout())),
            interactive: io::stdout().is_terminal(),
        }
    }

    pub fn line(&self, text: &str) -> io::Result<()> {
        let mut buffer = self.buffer.lock().expect("printing does not panic");
        writeln!(buffer, "{text}")?;
        if self.interactive {
            buffer.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.buffer.lock().expect("printing does not panic").flush()
    }
}
