//! A runtime's classes. They are never unloaded.

use crate::runtime::error::Error;
use crate::runtime::layout::{ClassWord, Header, Shape};
use crate::runtime::layout::{FieldSpec, Packer, Type};
use crate::runtime::object::{Form, Managed, Object, Str};
use barriers::Volatile;
use barriers::sync::{AtomicPtr, Mutex, Ordering};
use monitors::Policy;
use std::any::{TypeId, type_name};
use std::collections::HashMap;

/// The most fields that one class can have, as in Java.
pub(crate) const MAX_FIELDS: usize = u16::MAX as usize;

pub(crate) struct ClassData {
    pub(crate) name: Box<str>,
    pub(crate) shape: Shape,
    /// The Rust type that stands for it: [`Object`] if it was defined at run time.
    pub(crate) rust_type: TypeId,
    pub(crate) fields: HashMap<Box<str>, FieldData>,
    pub(crate) bias: monitors::Class,
    /// Outside the heap, so that generated code can use their addresses.
    statics: Box<[Volatile<u64>]>,
    static_references: usize,
}

impl ClassData {
    #[inline]
    pub(crate) fn statics(&self) -> *mut u8 {
        self.statics.as_ptr().cast_mut().cast()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldData {
    /// From the object's start, or from the class's first static field.
    pub(crate) offset: usize,
    pub(crate) ty: Type,
    pub(crate) target: TypeId,
    pub(crate) is_volatile: bool,
    pub(crate) is_static: bool,
}

pub(crate) struct ClassTable {
    /// Owns each class. It has room for them all, in pages that are untouched until needed, so
    /// that readers take no lock.
    by_index: Box<[AtomicPtr<ClassData>]>,
    directory: Mutex<Directory>,
    policy: Policy,
}

#[derive(Default)]
struct Directory {
    count: usize,
    by_name: HashMap<Box<str>, ClassWord>,
    by_type: HashMap<TypeId, ClassWord>,
    with_static_references: Vec<ClassWord>,
}

impl ClassTable {
    pub(crate) fn new(policy: Policy) -> Self {
        // SAFETY: zero is a null pointer.
        let by_index = unsafe { Box::new_zeroed_slice(ClassWord::INDEXES).assume_init() };
        let table = Self {
            by_index,
            directory: Mutex::default(),
            policy,
        };
        assert_eq!(table.of::<Str>(), Ok(ClassWord::STR));
        table
    }

    /// # Safety
    /// The word came from this table.
    #[inline]
    pub(crate) unsafe fn get(&self, word: ClassWord) -> &ClassData {
        // SAFETY: the table made the word, so the entry is filled until the table is dropped.
        // ORDERING: Relaxed has no partner; whatever passed the word on published the entry.
        unsafe {
            &*self
                .by_index
                .get_unchecked(word.index())
                .load(Ordering::Relaxed)
        }
    }

    pub(crate) fn find(&self, name: &str) -> Result<ClassWord, Error> {
        let found = self.directory.lock().by_name.get(name).copied();
        found.ok_or_else(|| Error::UnknownClass(name.into()))
    }

    /// The class of a Rust type, if it has been used.
    #[cfg(feature = "abi")]
    pub(crate) fn find_type(&self, rust_type: TypeId) -> Option<ClassWord> {
        self.directory.lock().by_type.get(&rust_type).copied()
    }

    /// The class of a Rust type, which is defined at its first use.
    pub(crate) fn of<T: Managed>(&self) -> Result<ClassWord, Error> {
        let (mut directory, rust_type) = (self.directory.lock(), TypeId::of::<T>());
        if let Some(&word) = directory.by_type.get(&rust_type) {
            return Ok(word);
        }
        let (shape, fields) = match T::FORM {
            Form::Any => (None, &[][..]),
            Form::Instance(fields) => (None, fields),
            Form::Array(element) => (Some(Shape::Array(element)), &[][..]),
            Form::Str => (Some(Shape::Str), &[][..]),
        };
        let word = self.add(&mut directory, type_name::<T>(), rust_type, shape, fields)?;
        directory.by_type.insert(rust_type, word);
        Ok(word)
    }

    pub(crate) fn define(&self, name: &str, fields: &[FieldSpec<'_>]) -> Result<ClassWord, Error> {
        let mut directory = self.directory.lock();
        if directory.by_name.contains_key(name) {
            return Err(Error::DuplicateClass(name.into()));
        }
        self.add(&mut directory, name, TypeId::of::<Object>(), None, fields)
    }

    /// Adds an instance class, unless `shape` says otherwise.
    fn add(
        &self,
        directory: &mut Directory,
        name: &str,
        rust_type: TypeId,
        shape: Option<Shape>,
        specs: &[FieldSpec<'_>],
    ) -> Result<ClassWord, Error> {
        let index = directory.count + 1;
        let entry = self.by_index.get(index).ok_or(Error::TooManyClasses)?;
        if specs.len() > MAX_FIELDS {
            return Err(Error::TooManyFields);
        }
        let (mut instance, mut statics) = (Packer::new(specs, false), Packer::new(specs, true));
        let mut fields = HashMap::with_capacity(specs.len());
        for &FieldSpec {
            name,
            ty,
            is_volatile,
            is_static,
            target,
        } in specs
        {
            let offset = match is_static {
                true => statics.place(ty),
                false => size_of::<Header>() + instance.place(ty),
            };
            let field = FieldData {
                offset,
                ty,
                target,
                is_volatile,
                is_static,
            };
            if fields.insert(name.into(), field).is_some() {
                return Err(Error::DuplicateField(name.into()));
            }
        }
        let shape = shape.unwrap_or(Shape::Instance {
            size: size_of::<Header>() + instance.size,
            references: instance.references,
        });
        let word = ClassWord::new(index, shape);
        let class = ClassData {
            name: name.into(),
            shape,
            rust_type,
            fields,
            bias: monitors::Class::with_policy(self.policy),
            statics: (0..statics.size / size_of::<u64>())
                .map(|_| Volatile::new(0))
                .collect(),
            static_references: statics.references,
        };
        // ORDERING: Relaxed has no partner; see `get`.
        entry.store(Box::into_raw(Box::new(class)), Ordering::Relaxed);
        directory.count = index;
        directory.by_name.entry(name.into()).or_insert(word);
        if statics.references > 0 {
            directory.with_static_references.push(word);
        }
        Ok(word)
    }

    /// Passes `visit` the address and length of each run of static reference fields.
    pub(crate) fn static_references(&self, mut visit: impl FnMut(*mut u8, usize)) {
        for &word in &self.directory.lock().with_static_references {
            // SAFETY: `add` listed the word.
            let class = unsafe { self.get(word) };
            visit(class.statics(), class.static_references);
        }
    }
}

impl Drop for ClassTable {
    fn drop(&mut self) {
        for entry in &mut self.by_index[1..=self.directory.get_mut().count] {
            // SAFETY: `add` filled these entries from boxes.
            drop(unsafe { Box::from_raw(*entry.get_mut()) });
        }
    }
}
