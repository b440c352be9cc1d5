//! Handles on classes.

use super::reference::Ref;
use crate::runtime::class::{ClassData, FieldSpec, Form, Managed, Object};
use crate::runtime::error::Error;
use crate::runtime::layout::{ClassWord, RawHeader, Shape, Tail};
use crate::runtime::state::{Model, Runtime};
use std::fmt;
use std::marker::PhantomData;
use std::ptr;

/// A class of one runtime, whose objects are `T`s. It keeps the runtime alive.
///
/// Get one from [`Runtime::class`] or [`Runtime::define`], once, and allocate with it.
pub struct Class<T = Object> {
    pub(crate) runtime: Runtime,
    pub(crate) word: ClassWord,
    pub(crate) header: RawHeader,
    /// Without any tail. It is zero for arrays, strings and Rust data.
    pub(crate) instance_size: usize,
    pub(super) tail: Option<Tail>,
    /// The number of its superclasses.
    depth: usize,
    /// The address of the runtime's model if the fast path can allocate it, and otherwise zero. So
    /// one comparison checks both the runtime and the size.
    fast_in: usize,
    kind: PhantomData<fn(T) -> T>,
}

impl<T: Managed> Class<T> {
    /// # Safety
    /// `word` is a class of `runtime`, and its objects are `T`s.
    pub(crate) unsafe fn new(runtime: Runtime, word: ClassWord) -> Self {
        // SAFETY: the caller's promise.
        let data = unsafe { runtime.model().classes.get(word) };
        let depth = data.depth();
        let (instance_size, tail) = match data.shape {
            Shape::Instance { size, tail } if !data.is_data => (size, tail),
            _ => (0, None),
        };
        let is_fast =
            instance_size > 0 && Self::known_size().is_none_or(|size| size == instance_size);
        Self {
            fast_in: if is_fast {
                ptr::from_ref(runtime.model()).addr()
            } else {
                0
            },
            runtime,
            word,
            header: RawHeader::fresh(word),
            instance_size,
            tail,
            depth,
            kind: PhantomData,
        }
    }

    /// The size of a `T`. A `Class<T>` may be a subclass, and larger.
    #[inline(always)]
    fn known_size() -> Option<usize> {
        const {
            if matches!(T::FORM, Form::Any) {
                None
            } else {
                Some(T::SIZE)
            }
        }
    }

    /// An instance's size, as a constant if it can be, when the fast path of `model` can allocate it.
    #[inline(always)]
    pub(super) fn fast_size(&self, model: &Model) -> Option<usize> {
        let size = Self::known_size().unwrap_or(self.instance_size);
        (self.fast_in == ptr::from_ref(model).addr()).then_some(size)
    }

    /// Defines a subclass at run time. Its fields may hide inherited ones of the same names.
    ///
    /// ```
    /// use runtime_core::{Config, FieldSpec, Runtime, Type};
    ///
    /// let runtime = Runtime::new(Config::default())?;
    /// let shape = runtime.define("Shape", &[FieldSpec::new("sides", Type::Int)])?;
    /// let square = shape.extend("Square", &[FieldSpec::new("width", Type::Double)])?;
    /// let m = runtime.attach("main")?;
    /// let object = m.alloc(&square)?;
    /// assert!(object.is_instance_of(&shape));
    /// shape.field("sides")?.set(object, 4)?;
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::BadSuperclass`], or as for [`Runtime::define`].
    pub fn extend(&self, name: &str, fields: &[FieldSpec<'_>]) -> Result<Self, Error> {
        let word = self
            .runtime
            .model()
            .classes
            .define(name, self.data(), fields)?;
        // SAFETY: the class is this runtime's, and extends one whose objects are `T`s.
        Ok(unsafe { Self::new(self.runtime.clone(), word) })
    }
}

impl<T> Class<T> {
    #[inline]
    pub(crate) fn data(&self) -> &ClassData {
        // SAFETY: promised to `new`.
        unsafe { self.runtime.model().classes.get(self.word) }
    }

    /// The runtime that it belongs to.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The name that it was defined with. That of a Rust type is its path.
    pub fn name(&self) -> &str {
        &self.data().name
    }

    /// The class that it extends. Only [`Object`] has none.
    pub fn superclass(&self) -> Option<Class> {
        // SAFETY: it is this runtime's, and every object is an `Object`.
        Some(unsafe { Class::new(self.runtime.clone(), self.data().ancestors().nth(1)?) })
    }

    /// Forgets the Rust type.
    pub fn upcast(&self) -> Class {
        // SAFETY: every object is an `Object`.
        unsafe { Class::new(self.runtime.clone(), self.word) }
    }
}

impl<T> Clone for Class<T> {
    fn clone(&self) -> Self {
        Self {
            runtime: self.runtime.clone(),
            ..*self
        }
    }
}

impl<T, U> PartialEq<Class<U>> for Class<T> {
    fn eq(&self, other: &Class<U>) -> bool {
        std::ptr::eq(self.data(), other.data())
    }
}

impl<T> Eq for Class<T> {}

impl<T> fmt::Debug for Class<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Class").field(&self.name()).finish()
    }
}

impl Runtime {
    /// The class of a Rust type. It takes a lock, so keep the answer.
    ///
    /// # Errors
    /// [`Error::TooManyClasses`].
    pub fn class<T: Managed>(&self) -> Result<Class<T>, Error> {
        let word = self.model().classes.of::<T>()?;
        // SAFETY: the table made the class from `T`.
        Ok(unsafe { Class::new(self.clone(), word) })
    }

    /// Defines a class at run time. [`FieldId`](crate::FieldId) has an example.
    ///
    /// # Errors
    /// If a name is taken or a limit is passed, or [`Error::BadTail`].
    pub fn define(&self, name: &str, fields: &[FieldSpec<'_>]) -> Result<Class, Error> {
        self.class::<Object>()?.extend(name, fields)
    }

    /// The class of this name.
    ///
    /// # Errors
    /// [`Error::UnknownClass`].
    pub fn find_class(&self, name: &str) -> Result<Class, Error> {
        let word = self.model().classes.find(name)?;
        // SAFETY: the class is this runtime's.
        Ok(unsafe { Class::new(self.clone(), word) })
    }
}

impl<'m, T: Managed> Ref<'m, T> {
    /// The object's own class, which may be a subclass of `T`.
    pub fn class(self) -> Class<T> {
        // SAFETY: the word is from this runtime, and its objects are `T`s.
        unsafe { Class::new(self.mutator.runtime().clone(), self.class_word()) }
    }

    /// Whether the object is of `class` or a subclass: Java's `instanceof`. It takes constant time.
    #[inline(always)]
    pub fn is_instance_of<U>(self, class: &Class<U>) -> bool {
        let is_subclass =
            || class.tail.is_none() && self.class_data().extends(class.word, class.depth);
        self.mutator.runtime == class.runtime && (self.class_word() == class.word || is_subclass())
    }

    /// The same object as a `U`, if it [is an instance of](Self::is_instance_of) `class`.
    ///
    /// It is faster than [`downcast`](Self::downcast) when the object is of exactly that class, or the
    /// class has a tail, since it then compares one word.
    #[inline(always)]
    pub fn as_instance_of<U: Managed>(self, class: &Class<U>) -> Option<Ref<'m, U>> {
        // SAFETY: the objects of `class` and its subclasses are `U`s.
        self.is_instance_of(class)
            .then(|| unsafe { Ref::new(self.object, self.mutator) })
    }
}
