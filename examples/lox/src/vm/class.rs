//! Classes, and the properties of their instances.
//!
//! A class has one hash table for its methods and for the fields that those methods assign,
//! inherited ones included. Each such field has a slot in every instance. Any other field goes on
//! the instance's own list. So classes never change, and threads use properties without a lock.

use super::program::Classes;
use super::value::{Closure, Extra, Instance, LoxClass, class_of, present};
use crate::bytecode::ClassCode;
use crate::syntax::tree::Name;
use runtime_core::{Error, Mutator, Ref, Val};
use std::collections::BTreeMap;

/// What one name means to a class. The table holds it in one word, and zero where it is empty.
#[derive(Clone, Copy)]
struct Member {
    slot: u8,
    method: u32,
}

impl Member {
    /// Both indexes are out of range in every class.
    const NONE: Self = Self {
        slot: u8::MAX,
        method: Name::LIMIT - 1,
    };

    fn pack(self, name: u32) -> u64 {
        u64::from(self.method) << 40 | u64::from(self.slot) << 32 | u64::from(name + 1)
    }

    #[inline(always)]
    fn unpack(entry: u64) -> Option<(u32, Self)> {
        let member = Self {
            slot: (entry >> 32) as u8,
            method: (entry >> 40) as u32,
        };
        Some(((entry as u32).checked_sub(1)?, member))
    }

    /// The table's length is a power of two, and it is never full.
    #[inline(always)]
    fn find(class: Ref<LoxClass>, name: Name) -> Self {
        let table = class.tail(LoxClass::members);
        let mut at = name.index();
        loop {
            match table.get(at & (table.len() - 1)).and_then(Self::unpack) {
                Some((found, member)) if found == name.0 => return member,
                Some(_) => at += 1,
                None => return Self::NONE,
            }
        }
    }

    #[inline(always)]
    fn method(self, class: Ref<'_, LoxClass>) -> Option<Ref<'_, Closure>> {
        class
            .get(LoxClass::methods)?
            .as_slice()
            .get(self.method as usize)?
    }
}

/// `own_method` gives the closure for each of `code.methods`.
pub fn new_class<'m>(
    m: &'m Mutator,
    classes: &Classes,
    code: &ClassCode,
    superclass: Option<Ref<'m, LoxClass>>,
    own_method: impl Fn(usize) -> Option<Ref<'m, Closure>>,
) -> Result<Ref<'m, LoxClass>, Error> {
    let (mut members, mut methods, mut slots) = (BTreeMap::new(), Vec::new(), 0);
    if let Some(superclass) = superclass {
        members.extend(
            superclass
                .tail(LoxClass::members)
                .into_iter()
                .filter_map(Member::unpack),
        );
        methods.extend(superclass.get(LoxClass::methods).into_iter().flatten());
        slots = superclass.get(LoxClass::slots) as u8;
    }
    for name in &code.fields {
        let member = members.entry(name.0).or_insert(Member::NONE);
        if member.slot == Member::NONE.slot && slots < Member::NONE.slot {
            member.slot = slots;
            slots += 1;
        }
    }
    for (index, name) in code.methods.iter().enumerate() {
        let member = members.entry(name.0).or_insert(Member::NONE);
        if member.method == Member::NONE.method {
            member.method = methods.len() as u32;
            methods.push(None);
        }
        methods[member.method as usize] = own_method(index);
    }

    let array = m.alloc_array(&classes.methods, methods.len())?;
    for (index, method) in methods.into_iter().enumerate() {
        array.store(index, method)?;
    }
    let length = (2 * members.len()).next_power_of_two();
    let class = m.alloc_with_tail(&classes.class, length)?;
    let table = class.tail(LoxClass::members);
    for (name, member) in members {
        let mut at = name as usize % length;
        while table.load(at)? != 0 {
            at = (at + 1) % length;
        }
        table.store(at, member.pack(name))?;
    }
    class.set(LoxClass::name, code.name.0);
    class.set(LoxClass::slots, u32::from(slots));
    class.set(LoxClass::methods, array);
    class.set(LoxClass::init, method(class, Name::INIT));
    Ok(class)
}

#[inline(always)]
pub fn method(class: Ref<'_, LoxClass>, name: Name) -> Option<Ref<'_, Closure>> {
    Member::find(class, name).method(class)
}

pub enum Property<'m> {
    Field(Val<'m>),
    Method(Ref<'m, Closure>),
}

/// A field hides a method of the same name.
#[inline(always)]
pub fn get(instance: Ref<'_, Instance>, name: Name) -> Option<Property<'_>> {
    let class = class_of(instance);
    let member = Member::find(class, name);
    let field = match instance.tail(Instance::slots).get(member.slot.into()) {
        Some(value) => present(value),
        None => find_extra(instance.get(Instance::extras), name).map(|it| it.get(Extra::value)),
    };
    match field {
        Some(value) => Some(Property::Field(value)),
        None => member.method(class).map(Property::Method),
    }
}

#[inline(always)]
pub fn set(
    classes: &Classes,
    instance: Ref<Instance>,
    name: Name,
    value: Val,
) -> Result<(), Error> {
    match Member::find(class_of(instance), name).slot {
        slot if slot == Member::NONE.slot => set_extra(classes, instance, name, value),
        slot => instance.tail(Instance::slots).store(slot.into(), value),
    }
}

#[inline(always)]
fn find_extra(first: Option<Ref<'_, Extra>>, name: Name) -> Option<Ref<'_, Extra>> {
    std::iter::successors(first, |it| it.get(Extra::next)).find(|it| it.get(Extra::name) == name.0)
}

/// If another thread adds a field meanwhile, this looks again, so neither assignment is lost.
#[inline(never)]
fn set_extra(
    classes: &Classes,
    instance: Ref<Instance>,
    name: Name,
    value: Val,
) -> Result<(), Error> {
    loop {
        let first = instance.get(Instance::extras);
        if let Some(extra) = find_extra(first, name) {
            extra.set(Extra::value, value);
            return Ok(());
        }
        let extra = instance.mutator().alloc(&classes.extra)?;
        extra.set(Extra::name, name.0);
        extra.set(Extra::value, value);
        extra.set(Extra::next, first);
        if instance
            .compare_and_set(Instance::extras, first, extra)
            .is_ok()
        {
            return Ok(());
        }
    }
}
