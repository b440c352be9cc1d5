//! A tiny threaded interpreter. The tutorial in the manual explains it step by step.

use runtime_core::{Class, Config, Error, Mutator, Root, Runtime, Tagged, Val, class};
use std::thread;

class! {
    struct Pair { head: Tagged, tail: Tagged }
}

class! {
    struct Global { value: Tagged }
}

#[derive(Clone, Copy)]
enum Op {
    Push(i32),
    Duplicate,
    Add,
    /// Replaces the top two values by a pair of them.
    Pair,
    LoadGlobal,
    StoreGlobal,
    Lock,
    Unlock,
    JumpIfPositive(usize),
}

struct Machine {
    pairs: Class<Pair>,
    global: Root<Global>,
}

impl Machine {
    /// Returns the target of a jump, if it takes one.
    fn step(&self, m: &Mutator, op: Op) -> Result<Option<usize>, Error> {
        let stack = m.stack();
        let peek = |depth| stack.peek(depth).expect("an operand");
        let pop = || stack.pop().expect("an operand");
        let pop_int = || pop().as_int().expect("an integer");
        match op {
            Op::Push(number) => stack.push(number)?,
            Op::Duplicate => stack.push(peek(0))?,
            Op::Add => stack.push(pop_int().wrapping_add(pop_int()))?,
            Op::Pair => {
                let pair = m.alloc(&self.pairs)?;
                pair.set(Pair::tail, pop());
                pair.set(Pair::head, pop());
                stack.push(pair)?;
            }
            Op::LoadGlobal => stack.push(self.global.get(m).get(Global::value))?,
            Op::StoreGlobal => self.global.get(m).set(Global::value, pop()),
            Op::JumpIfPositive(target) => return Ok((pop_int() > 0).then_some(target)),
            Op::Lock | Op::Unlock => unreachable!("`run` does these"),
        }
        Ok(None)
    }

    fn run(&self, m: &mut Mutator, code: &[Op]) -> Result<(), Error> {
        let mut next = 0;
        while let Some(&op) = code.get(next) {
            next += 1;
            match op {
                Op::Lock => m.enter(&self.global),
                Op::Unlock => m.exit(&self.global)?,
                _ => next = m.retry(|m| self.step(m, op))?.unwrap_or(next),
            }
        }
        Ok(())
    }
}

/// Adds each number from 1,000 down to 1 to the front of the global list.
#[rustfmt::skip]
const PROGRAM: &[Op] = &[
    Op::Push(1000),
    Op::Duplicate, Op::Lock, Op::LoadGlobal, Op::Pair, Op::StoreGlobal, Op::Unlock,
    Op::Push(-1), Op::Add, Op::Duplicate, Op::JumpIfPositive(1),
];

pub(crate) fn sum_on_threads(config: Config, threads: usize) -> Result<i32, Error> {
    let runtime = Runtime::new(config)?;
    let mut m = runtime.attach("main")?;
    let machine = Machine {
        pairs: runtime.class()?,
        global: m.new_object(&runtime.class()?)?.root(),
    };
    let work = || machine.run(&mut runtime.attach("worker")?, PROGRAM);
    m.blocked(|| {
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|it| it.join().unwrap())
        })
    })?;
    Ok(sum(machine.global.get(&m).get(Global::value)))
}

fn sum(mut list: Val) -> i32 {
    let mut total = 0;
    while let Some(pair) = list.downcast::<Pair>() {
        total += pair.get(Pair::head).as_int().expect("an integer");
        list = pair.get(Pair::tail);
    }
    total
}

fn main() -> Result<(), Error> {
    println!("{}", sum_on_threads(Config::default(), 4)?);
    Ok(())
}
