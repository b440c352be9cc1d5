//! The interpreter, which defines what each instruction means. Its references are roots.

use crate::bytecode::{Field, Obj, Op, Program, REGISTERS, Values};
use runtime_core::abi::Status;
use runtime_core::monitors::Wake;
use runtime_core::{FieldId, Mutator, Object, Ref, Root, Type};

#[derive(Default)]
struct References([Option<Root>; REGISTERS]);

impl References {
    fn root(&self, register: Obj) -> Result<&Root, Status> {
        self.0[register as usize]
            .as_ref()
            .ok_or(Status::NullPointer)
    }

    fn get<'m>(&self, register: Obj, m: &'m Mutator) -> Option<Ref<'m>> {
        self.0[register as usize].as_ref().map(|root| root.get(m))
    }

    fn field<'f, 'm>(
        &self,
        register: Obj,
        field: &'f Field,
        m: &'m Mutator,
    ) -> Result<(&'f FieldId, Ref<'m>), Status> {
        Ok((
            field.name.resolve(m.runtime())?,
            self.root(register)?.get(m),
        ))
    }
}

/// Runs a method. An error ends it and its callers, and leaves their locks held.
///
/// # Panics
/// If there is no such method, or if the argument belongs to another runtime.
pub fn interpret(
    program: &Program,
    m: &mut Mutator,
    method: usize,
    arguments: Values,
) -> Result<Values, Status> {
    let (mut objects, mut ints) = (References::default(), [0; REGISTERS]);
    Values(objects.0[0], ints[0]) = arguments;
    let (code, mut at) = (&program.methods[method], 0);
    m.poll();
    loop {
        let mut next = at + 1;
        match code[at] {
            Op::Const(to, value) => ints[to as usize] = value,
            Op::Add(to, a, b) => {
                ints[to as usize] = ints[a as usize].wrapping_add(ints[b as usize])
            }
            Op::Mul(to, a, b) => {
                ints[to as usize] = ints[a as usize].wrapping_mul(ints[b as usize])
            }
            Op::Jump(to) => next = to,
            Op::JumpIfLess(a, b, to) if ints[a as usize] < ints[b as usize] => next = to,
            Op::JumpIfNull(object, to) if objects.root(object).is_err() => next = to,
            Op::JumpIfLess(..) | Op::JumpIfNull(..) => {}
            Op::New(to, ref class) => objects.0[to as usize] = Some(m.new_object(class)?.root()),
            Op::Get(to, object, ref field) => {
                let (id, object) = objects.field(object, field, m)?;
                ints[to as usize] = get(id, object, field.ty)?;
            }
            Op::Put(object, ref field, from) => {
                let (id, object) = objects.field(object, field, m)?;
                put(id, object, field.ty, ints[from as usize])?;
            }
            Op::GetRef(to, object, ref field) => {
                let (id, object) = objects.field(object, field, m)?;
                objects.0[to as usize] = id.get::<Object>(object)?.map(Ref::root);
            }
            Op::PutRef(object, ref field, from) => {
                let (id, object) = objects.field(object, field, m)?;
                id.set::<Object>(object, objects.get(from, m))?;
            }
            Op::Enter(object) => m.enter(objects.root(object)?),
            Op::Exit(object) => m.exit(objects.root(object)?)?,
            Op::Wait(object) => {
                if m.wait(objects.root(object)?, None)? == Wake::Interrupted {
                    return Err(Status::Interrupted);
                }
            }
            Op::NotifyAll(object) => m.notify_all(objects.root(object)?)?,
            Op::Call(callee, object, int) => {
                let (object, int) = (&mut objects.0[object as usize], &mut ints[int as usize]);
                Values(*object, *int) = interpret(program, m, callee, Values(object.take(), *int))?;
            }
            Op::Return(object, int) => {
                return Ok(Values(
                    objects.0[object as usize].take(),
                    ints[int as usize],
                ));
            }
        }
        if next <= at {
            m.poll();
        }
        at = next;
    }
}

fn get(id: &FieldId, object: Ref, ty: Type) -> Result<i64, Status> {
    Ok(match ty {
        Type::Boolean => id.get::<bool>(object)?.into(),
        Type::Byte => id.get::<i8>(object)?.into(),
        Type::Char => id.get::<u16>(object)?.into(),
        Type::Short => id.get::<i16>(object)?.into(),
        Type::Int => id.get::<i32>(object)?.into(),
        Type::Long => id.get::<i64>(object)?,
        Type::Float => id.get::<f32>(object)?.to_bits().into(),
        Type::Double => id.get::<f64>(object)?.to_bits() as i64,
        Type::U8 => id.get::<u8>(object)?.into(),
        Type::U32 => id.get::<u32>(object)?.into(),
        Type::U64 => id.get::<u64>(object)? as i64,
        Type::Reference | Type::Tagged => unreachable!("the verifier refuses it"),
    })
}

fn put(id: &FieldId, object: Ref, ty: Type, value: i64) -> Result<(), Status> {
    Ok(match ty {
        Type::Boolean => id.set(object, value != 0),
        Type::Byte => id.set(object, value as i8),
        Type::Char => id.set(object, value as u16),
        Type::Short => id.set(object, value as i16),
        Type::Int => id.set(object, value as i32),
        Type::Long => id.set(object, value),
        Type::Float => id.set(object, f32::from_bits(value as u32)),
        Type::Double => id.set(object, f64::from_bits(value as u64)),
        Type::U8 => id.set(object, value as u8),
        Type::U32 => id.set(object, value as u32),
        Type::U64 => id.set(object, value as u64),
        Type::Reference | Type::Tagged => unreachable!("the verifier refuses it"),
    }?)
}
