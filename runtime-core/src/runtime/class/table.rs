//! A runtime's classes. They are never unloaded.

use super::data::{ClassData, Declaration};
use super::kinds::{Form, Managed, Object, Str};
use super::spec::FieldSpec;
use crate::runtime::error::{ClassName, Error};
use crate::runtime::layout::ClassWord;
use alloc_point::Tracer;
use barriers::sync::{AtomicPtr, Mutex, Ordering};
use monitors::Policy;
use std::any::{TypeId, type_name};
use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

type Entry = AtomicPtr<ClassData>;

pub(crate) struct ClassTable {
    /// The last of `Directory::indexes`, for readers that take no lock.
    by_index: AtomicPtr<Entry>,
    directory: Mutex<Directory>,
    policy: Policy,
}

/// No thread polls while it holds the lock on this.
#[derive(Default)]
struct Directory {
    /// Each is twice as long as the one before, which is kept for readers that are still in it.
    /// The last owns the classes.
    indexes: Vec<Vec<Entry>>,
    count: usize,
    by_name: HashMap<Arc<str>, ClassWord>,
    by_type: HashMap<TypeId, ClassWord>,
    /// The classes whose static fields are roots.
    with_roots: Vec<ClassWord>,
    /// Those that have been written since the last pause.
    written: Vec<ClassWord>,
    /// How many of `with_roots` this marking cycle has yet to visit.
    unmarked: usize,
}

impl ClassTable {
    /// Keeps other threads out, across a fork.
    #[cfg(unix)]
    pub(crate) fn freeze(&self) -> impl Sized {
        self.directory.lock()
    }

    pub(crate) fn new(policy: Policy) -> Self {
        let table = Self {
            by_index: AtomicPtr::default(),
            directory: Mutex::default(),
            policy,
        };
        assert_eq!(table.of::<Object>(), Ok(ClassWord::OBJECT));
        assert_eq!(table.of::<Str>(), Ok(ClassWord::STR));
        table
    }

    /// # Safety
    /// The word came from this table.
    #[inline(always)]
    pub(crate) unsafe fn get(&self, word: ClassWord) -> &ClassData {
        // ORDERING: Acquire pairs with the Release in `grow`, for an index that is newer than the word.
        let entries = self.by_index.load(Ordering::Acquire);
        // SAFETY: the entry is filled in each index from the one that the word was made in.
        // ORDERING: Relaxed has no partner; whatever passed the word on published the entry.
        unsafe { &*(*entries.add(word.index())).load(Ordering::Relaxed) }
    }

    pub(crate) fn find(&self, name: &str) -> Result<ClassWord, Error> {
        let found = self.directory.lock().by_name.get(name).copied();
        found.ok_or_else(|| Error::UnknownClass(name.into()))
    }

    /// The class of a Rust type, if it has been used.
    pub(crate) fn find_type(&self, rust_type: TypeId) -> Option<ClassWord> {
        self.directory.lock().by_type.get(&rust_type).copied()
    }

    /// The class of a Rust type, which is defined at its first use.
    pub(crate) fn of<T: Managed>(&self) -> Result<ClassWord, Error> {
        let rust_type = TypeId::of::<T>();
        if let Some(word) = self.find_type(rust_type) {
            return Ok(word);
        }
        let superclass = (T::DEPTH > 0).then(|| self.of::<T::Super>()).transpose()?;
        let declared = Declaration {
            label: ClassName::Rust(type_name::<T>),
            rust_type,
            // SAFETY: the word is from this table.
            superclass: superclass.map(|word| unsafe { self.get(word) }),
            form: T::FORM,
            fields: match T::FORM {
                Form::Instance(fields) => fields,
                _ => &[],
            },
        };
        let mut directory = self.directory.lock();
        if let Some(&word) = directory.by_type.get(&rust_type) {
            return Ok(word);
        }
        let word = self.add(&mut directory, declared)?;
        directory.by_type.insert(rust_type, word);
        Ok(word)
    }

    /// `superclass` is from this table.
    pub(crate) fn define(
        &self,
        name: &str,
        superclass: &ClassData,
        fields: &[FieldSpec<'_>],
    ) -> Result<ClassWord, Error> {
        let mut directory = self.directory.lock();
        if directory.by_name.contains_key(name) {
            return Err(Error::DuplicateClass(name.into()));
        }
        let declared = Declaration {
            label: ClassName::Defined(name.into()),
            rust_type: TypeId::of::<Object>(),
            superclass: Some(superclass),
            form: Form::Any,
            fields,
        };
        self.add(&mut directory, declared)
    }

    fn add(
        &self,
        directory: &mut Directory,
        declared: Declaration<'_>,
    ) -> Result<ClassWord, Error> {
        let index = directory.count + 1;
        if index == ClassWord::INDEXES {
            return Err(Error::TooManyClasses);
        }
        let class = Box::new(ClassData::new(index, declared, self.policy)?);
        let word = class.word;
        if index >= directory.index().len() {
            self.grow(directory);
        }
        directory.by_name.entry(class.name.clone()).or_insert(word);
        if class.statics.traced_slots() > 0 {
            directory.with_roots.push(word);
            // So that a store never has to allocate.
            directory.written.reserve(directory.with_roots.len());
        }
        // ORDERING: Relaxed has no partner; see `get`.
        directory.index()[index].store(Box::into_raw(class), Ordering::Relaxed);
        directory.count = index;
        Ok(word)
    }

    fn grow(&self, directory: &mut Directory) {
        const FIRST_LENGTH: usize = 16;

        let old = directory.index();
        // ORDERING: Relaxed has no partner; writers hold the lock.
        let class = |index| {
            old.get(index)
                .map_or(ptr::null_mut(), |it: &Entry| it.load(Ordering::Relaxed))
        };
        let new = (0..FIRST_LENGTH.max(old.len() * 2))
            .map(class)
            .map(Entry::new)
            .collect();
        directory.indexes.push(new);
        // ORDERING: Release pairs with the Acquire in `get`.
        self.by_index
            .store(directory.index().as_ptr().cast_mut(), Ordering::Release);
    }
}

/// Static fields as roots. The `unsafe` methods need a tracer of this runtime's heap, and the
/// mutators stopped.
impl ClassTable {
    /// The write barrier of a static field: a running mutator is about to store a reference.
    #[inline]
    pub(crate) fn mark_written(&self, class: &ClassData) {
        #[cold]
        fn list(table: &ClassTable, class: &ClassData) {
            let mut directory = table.directory.lock();
            if !class.statics.is_written() {
                class.statics.set_written(true);
                directory.written.push(class.word);
            }
        }
        if !class.statics.is_written() {
            list(self, class);
        }
    }

    /// Passes `visit` each class that has been written since the last call.
    pub(crate) fn take_written(&self, mut visit: impl FnMut(&ClassData)) {
        for word in self.directory.lock().written.drain(..) {
            // SAFETY: the word is from this table.
            let class = unsafe { self.get(word) };
            class.statics.set_written(false);
            visit(class);
        }
    }

    pub(crate) unsafe fn trace_written(&self, tracer: &mut impl Tracer) {
        // SAFETY: the caller's promise.
        self.take_written(|class| unsafe { class.statics.trace(tracer) });
    }

    pub(crate) unsafe fn trace_all(&self, tracer: &mut impl Tracer) {
        for &word in &self.directory.lock().with_roots {
            // SAFETY: the word is from this table, and the caller promises the rest.
            unsafe { self.get(word).statics.trace(tracer) }
        }
    }

    pub(crate) fn begin_marking(&self) {
        let mut directory = self.directory.lock();
        directory.unmarked = directory.with_roots.len();
    }

    /// Marks from about `budget` slots, and says whether that was the last of them.
    pub(crate) unsafe fn mark_some(&self, mut budget: usize, tracer: &mut impl Tracer) -> bool {
        let Directory {
            with_roots,
            unmarked,
            ..
        } = &mut *self.directory.lock();
        while budget > 0 && *unmarked > 0 {
            *unmarked -= 1;
            // SAFETY: the word is from this table, and the caller promises the rest.
            unsafe {
                let statics = &self.get(with_roots[*unmarked]).statics;
                statics.trace(tracer);
                budget = budget.saturating_sub(statics.traced_slots());
            }
        }
        *unmarked == 0
    }
}

impl Directory {
    fn index(&self) -> &[Entry] {
        self.indexes.last().map_or(&[], |index| index)
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        for entry in self.index().iter().skip(1).take(self.count) {
            // SAFETY: `add` filled these entries from boxes.
            // ORDERING: Relaxed has no partner; nobody else has the table.
            drop(unsafe { Box::from_raw(entry.load(Ordering::Relaxed)) });
        }
    }
}
