//! The built-in functions. All but `clock` are additions to the book's language.

use super::fault::Fault;
use super::frame::{self, Frame};
use super::program::Program;
use super::thread::Thread;
use super::value::{NIL, Native, Spawned, present};
use crate::bytecode::{CALLEE, Register, THIS};
use runtime_core::{Error, Mutator, Root, Val, ValRoot};

type Body = fn(&mut Thread, &mut Mutator, &[ValRoot]) -> Result<ValRoot, Fault>;

/// Each one's name, number of parameters and body. The book's `clock` ignores any arguments.
const NATIVES: [(&str, Option<u8>, Body); 7] = [
    ("clock", None, clock),
    ("spawn", Some(1), spawn),
    ("join", Some(1), join),
    ("synchronized", Some(2), synchronized),
    ("wait", Some(1), |_, m, it| {
        with_lock_held(m, &it[0], |m, it| m.wait(it, None).map(drop))
    }),
    ("notify", Some(1), |_, m, it| {
        with_lock_held(m, &it[0], |m, it| m.notify(it))
    }),
    ("notifyAll", Some(1), |_, m, it| {
        with_lock_held(m, &it[0], |m, it| m.notify_all(it))
    }),
];

/// Defines those that the program mentions.
pub fn define(m: &mut Mutator, program: &Program) -> Result<(), Error> {
    for (index, (name, ..)) in (0_u32..).zip(NATIVES) {
        if let Some(global) = program.names.iter().position(|it| it == name) {
            let native = m.new_object(&program.classes.native)?;
            native.set(Native::index, index);
            program
                .globals
                .get(native.mutator())
                .store(global, native)?;
        }
    }
    Ok(())
}

pub fn call(
    thread: &mut Thread,
    m: &mut Mutator,
    base: usize,
    index: u32,
    count: u8,
) -> Result<(), Fault> {
    let (_, arity, body) = NATIVES[index as usize];
    frame::check_arity(arity.unwrap_or(count), count)?;
    let argument = |at| Frame::at(m, base).get(THIS + Register::from(at)).root();
    let arguments: Vec<_> = (1..=count).map(argument).collect();
    let result = body(thread, m, &arguments)?;
    Frame::at(m, base).set(CALLEE, result.get(m));
    Ok(())
}

fn clock(thread: &mut Thread, _: &mut Mutator, _: &[ValRoot]) -> Result<ValRoot, Fault> {
    Ok(Val::float(thread.program.started.elapsed().as_secs_f64()).root())
}

/// `spawn(function)` calls the function on a new thread, and returns the thread.
fn spawn(parent: &mut Thread, m: &mut Mutator, arguments: &[ValRoot]) -> Result<ValRoot, Fault> {
    let (program, scope) = (parent.program, parent.scope);
    let spawned = m.new_object(&program.classes.spawned)?.root();
    let result = Val::from(spawned.get(m)).root();
    let (runtime, function) = (m.runtime().clone(), arguments[0].clone());
    let started = m.blocked(|| {
        let mut m = runtime.attach("lox")?;
        let run = move || {
            let mut thread = Thread::new(program, scope);
            let finished = thread.call(&mut m, &function).and_then(|result| {
                m.synchronized(&spawned, |m| {
                    spawned.get(m).set(Spawned::result, &result);
                    Ok(m.notify_all(&spawned)?)
                })
            });
            finished.unwrap_or_else(|fault| thread.fail(&mut m, &fault));
        };
        Ok::<_, Error>(std::thread::Builder::new().spawn_scoped(scope, run))
    });
    started?.or(Err(Fault::Plain("Could not start a thread.")))?;
    Ok(result)
}

/// `join(thread)` waits for the thread to end, and returns what its function returned.
fn join(_: &mut Thread, m: &mut Mutator, arguments: &[ValRoot]) -> Result<ValRoot, Fault> {
    let spawned = arguments[0].get(m).downcast::<Spawned>();
    let spawned = spawned
        .ok_or(Fault::Plain("Can only join threads."))?
        .root();
    m.synchronized(&spawned, |m| {
        loop {
            if let Some(result) = present(spawned.get(m).get(Spawned::result)) {
                return Ok(result.root());
            }
            m.wait(&spawned, None)?;
        }
    })
}

/// `synchronized(object, function)` calls the function with the object's lock held.
fn synchronized(
    thread: &mut Thread,
    m: &mut Mutator,
    arguments: &[ValRoot],
) -> Result<ValRoot, Fault> {
    let object = lockable(m, &arguments[0])?;
    m.synchronized(&object, |m| thread.call(m, &arguments[1]))
}

fn with_lock_held(
    m: &mut Mutator,
    object: &ValRoot,
    operation: fn(&mut Mutator, &Root) -> Result<(), Error>,
) -> Result<ValRoot, Fault> {
    let object = lockable(m, object)?;
    if !m.holds_lock(&object) {
        return Err(Fault::Plain("The object's lock is not held."));
    }
    operation(m, &object)?;
    Ok(NIL.root())
}

fn lockable(m: &Mutator, value: &ValRoot) -> Result<Root, Fault> {
    let object = value.get(m).as_object();
    Ok(object
        .ok_or(Fault::Plain("Only objects have locks."))?
        .root())
}
