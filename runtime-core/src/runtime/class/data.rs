//! One class: its layout, its fields and its superclasses.

use super::kinds::{Form, Object};
use super::spec::{FieldSpec, RustType, Scope};
use super::statics::Statics;
use crate::runtime::error::{ClassMismatch, ClassName, Error};
use crate::runtime::layout::{
    ClassWord, DATA_SIZE, Header, MAX_DEPTH, MAX_FIELDS, Run, Shape, Tail, Type,
};
use monitors::Policy;
use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

/// A type test for a class with up to this many superclasses saves a load and a branch.
const SHALLOW: usize = 4;

pub(crate) struct ClassData {
    /// The Rust types of `lineage[1..]`, with `Object` where there is no such entry.
    shallow: [TypeId; SHALLOW],
    /// Its superclasses from `Object` down, and then itself. A class has the same index in the
    /// lineage of each of its subclasses, so a type test looks at one entry.
    lineage: Box<[Ancestor]>,
    pub(crate) word: ClassWord,
    pub(crate) name: Arc<str>,
    pub(crate) label: ClassName,
    pub(crate) shape: Shape,
    /// Its objects point to Rust values, so they cannot be made blank, even as a subclass's.
    pub(crate) is_data: bool,
    /// The traced fields, with the inherited ones and without the tail.
    pub(crate) runs: Vec<Run>,
    /// Without the inherited ones.
    pub(crate) fields: HashMap<Box<str>, FieldData>,
    pub(crate) bias: monitors::Class,
    pub(crate) statics: Statics,
}

#[derive(Clone, Copy)]
struct Ancestor {
    word: ClassWord,
    /// [`Object`] if it was defined at run time.
    rust_type: TypeId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldData {
    /// From the object's start, or from the class's first static field. A tail's is of its length.
    pub(crate) offset: usize,
    pub(crate) ty: Type,
    /// The Rust type that a reference field is restricted to.
    pub(crate) target: Option<RustType>,
    pub(crate) is_volatile: bool,
    pub(crate) scope: Scope,
}

/// What a class is made from.
pub(super) struct Declaration<'a> {
    pub(super) label: ClassName,
    pub(super) rust_type: TypeId,
    pub(super) superclass: Option<&'a ClassData>,
    /// Its fields are ignored, since they need not last as long as those of a Rust type.
    pub(super) form: Form,
    pub(super) fields: &'a [FieldSpec<'a>],
}

impl ClassData {
    pub(super) fn new(
        index: usize,
        declared: Declaration<'_>,
        policy: Policy,
    ) -> Result<Self, Error> {
        let Declaration {
            label,
            rust_type,
            superclass,
            form,
            fields: specs,
        } = declared;
        let name = label.qualified();
        if specs.len() > MAX_FIELDS {
            return Err(Error::TooManyFields);
        }
        FieldSpec::tails(specs).ok_or_else(|| Error::BadTail((*name).into()))?;
        let start = superclass.map_or(Ok(size_of::<Header>()), Self::subclass_start)?;

        let mut instance = FieldSpec::pack(specs, start, false);
        let mut statics = FieldSpec::pack(specs, 0, true);
        let (mut fields, mut tail) = (HashMap::with_capacity(specs.len()), None);
        for spec @ &FieldSpec {
            name,
            ty,
            is_volatile,
            target,
            ..
        } in specs
        {
            let (scope, offset) = match (spec.is_static, spec.is_tail) {
                (true, _) => (Scope::Static, statics.place(ty)),
                (_, true) => (Scope::Tail, instance.place(spec.stored())),
                _ => (Scope::Instance, instance.place(ty)),
            };
            if scope == Scope::Tail {
                tail = Some(Tail {
                    length_offset: offset,
                    element: ty,
                });
            }
            let field = FieldData {
                offset,
                ty,
                target,
                is_volatile,
                scope,
            };
            if fields.insert(name.into(), field).is_some() {
                return Err(Error::DuplicateField(name.into()));
            }
        }

        let shape = match form {
            Form::Array(element) => Shape::Array(element),
            Form::Str => Shape::Str,
            Form::Data => Shape::Instance {
                size: DATA_SIZE,
                tail: None,
            },
            Form::Any | Form::Instance(_) => Shape::Instance {
                size: instance.end(),
                tail,
            },
        };
        let mut runs = superclass.map_or_else(Vec::new, |class| class.runs.clone());
        instance.append_runs(&mut runs);
        let word = ClassWord::new(index, shape, Run::leading(&runs));
        let inherited = superclass
            .into_iter()
            .flat_map(|class| class.lineage.iter().copied());
        let lineage: Box<[_]> = inherited.chain([Ancestor { word, rust_type }]).collect();
        Ok(Self {
            shallow: std::array::from_fn(|index| {
                lineage
                    .get(index + 1)
                    .map_or(TypeId::of::<Object>(), |class| class.rust_type)
            }),
            lineage,
            word,
            name,
            label,
            shape,
            is_data: matches!(form, Form::Data),
            runs,
            fields,
            bias: monitors::Class::with_policy(policy),
            statics: Statics::new(&statics),
        })
    }

    /// Where the fields of a subclass start.
    fn subclass_start(&self) -> Result<usize, Error> {
        match self.shape {
            Shape::Instance { size, tail: None } if self.depth() < MAX_DEPTH && !self.is_data => {
                Ok(size)
            }
            _ => Err(Error::BadSuperclass((*self.name).into())),
        }
    }

    /// The number of its superclasses.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.lineage.len() - 1
    }

    /// Itself, and then its superclasses up to `Object`.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = ClassWord> {
        self.lineage.iter().rev().map(|class| class.word)
    }

    /// Whether it is `other`, which has `depth` superclasses, or a subclass of it.
    #[inline]
    pub(crate) fn extends(&self, other: ClassWord, depth: usize) -> bool {
        self.lineage
            .get(depth)
            .is_some_and(|class| class.word == other)
    }

    /// Whether its objects are of the Rust type `target`.
    #[inline(always)]
    pub(crate) fn is_a(&self, target: &RustType) -> bool {
        match target.depth {
            0 => true,
            depth @ ..=SHALLOW => self.shallow[depth - 1] == target.id,
            depth => self
                .lineage
                .get(depth)
                .is_some_and(|class| class.rust_type == target.id),
        }
    }

    #[cold]
    pub(crate) fn is_not(&self, expected: ClassName) -> Error {
        Error::WrongClass(ClassMismatch {
            expected,
            found: self.label.clone(),
        })
    }
}
