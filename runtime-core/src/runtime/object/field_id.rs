//! Fields that are found at run time, as JNI and interpreters find them.

use super::class::Class;
use super::place::Place;
use super::reference::Ref;
use super::slice::Slice;
use super::value::{Assign, Store, Value};
use crate::runtime::class::{FieldData, Managed, Object, RustType, Scope};
use crate::runtime::error::{ClassMismatch, ClassName, Error};
use crate::runtime::layout::{Tail, Type};
use crate::runtime::state::{Mutator, Runtime};
use std::sync::OnceLock;

/// A resolved field. Every access checks the class and the type, and honours the volatile flag.
///
/// ```
/// use runtime_core::{Config, Error, FieldSpec, Runtime, Type};
///
/// let runtime = Runtime::new(Config::default())?;
/// let clock = runtime.define("Clock", &[
///     FieldSpec::new("ticks", Type::Long).volatile(),
///     FieldSpec::new("count", Type::Int).per_class(),
/// ])?;
/// let mut m = runtime.attach("main")?;
/// clock.field("count")?.set_static(&m, 1_i32)?;
///
/// let (ticks, object) = (clock.field("ticks")?, m.new_object(&clock)?);
/// ticks.set(object, 1_i64 << 40)?;
/// assert_eq!(ticks.get::<i64>(object), Ok(1 << 40));
/// assert!(matches!(ticks.get::<f64>(object), Err(Error::WrongType { .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FieldId {
    pub(crate) class: Class,
    pub(crate) data: FieldData,
}

impl<T> Class<T> {
    /// Looks up a field or tail of this class, or else of the nearest superclass that has one.
    ///
    /// # Errors
    /// [`Error::UnknownField`].
    pub fn field(&self, name: &str) -> Result<FieldId, Error> {
        // SAFETY: the ancestors are this runtime's, and every object is an `Object`.
        let found = self.data().ancestors().find_map(|word| unsafe {
            let data = *self.runtime.model().classes.get(word).fields.get(name)?;
            Some(FieldId {
                class: Class::new(self.runtime.clone(), word),
                data,
            })
        });
        found.ok_or_else(|| Error::UnknownField(name.into()))
    }
}

impl FieldId {
    /// The class that declares it.
    pub fn class(&self) -> &Class {
        &self.class
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.data.ty
    }

    /// Whether accesses are sequentially consistent.
    pub fn is_volatile(&self) -> bool {
        self.data.is_volatile
    }

    /// Whether it belongs to the class, and not to each instance.
    pub fn is_static(&self) -> bool {
        self.data.scope == Scope::Static
    }

    /// Reads the field of `object`, which is of the declaring class or a subclass. Read a reference
    /// as [`Object`], or as a narrower type to check it.
    ///
    /// # Errors
    /// [`Error::WrongType`], [`Error::WrongClass`], [`Error::WrongScope`] or [`Error::WrongRuntime`].
    #[inline]
    pub fn get<'m, T: Value>(&self, object: Ref<'m, impl Managed>) -> Result<T::Read<'m>, Error> {
        T::narrow(self.instance_place::<T>(object)?.load())
    }

    /// Writes the field of `object`.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn set<T: Value>(
        &self,
        object: Ref<'_, impl Managed>,
        value: impl Assign<T>,
    ) -> Result<(), Error> {
        self.instance_place::<T>(object)?
            .store(self.admit(value, object.mutator)?);
        Ok(())
    }

    /// Like [`Ref::swap`]. An old reference comes back as an [`Object`].
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn swap<'m, T: Value>(
        &self,
        object: Ref<'m, impl Managed>,
        value: impl Assign<T>,
    ) -> Result<Erased<'m, T>, Error> {
        Ok(self
            .instance_place::<T>(object)?
            .swap(self.admit(value, object.mutator)?))
    }

    /// Like [`Ref::compare_and_set`]. An old reference comes back as an [`Object`].
    ///
    /// # Errors
    /// As for [`get`](Self::get). The inner result says whether the values matched.
    #[inline]
    pub fn compare_and_set<'m, T: Value>(
        &self,
        object: Ref<'m, impl Managed>,
        expected: impl Store<T::Erased>,
        new: impl Assign<T>,
    ) -> Result<Result<Erased<'m, T>, Erased<'m, T>>, Error> {
        let (place, m) = (self.instance_place::<T>(object)?, object.mutator);
        let expected = expected.resolve(m).ok_or(Error::WrongRuntime)?;
        Ok(place.compare_and_set(expected, self.admit(new, m)?))
    }

    /// The elements of `object`'s tail. `T` is exactly the type that they were declared with.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn tail<'m, T: Value>(&self, object: Ref<'m, impl Managed>) -> Result<Slice<'m, T>, Error> {
        self.check::<T>(object.mutator, Scope::Tail)?;
        self.check_holder(object)?;
        let [declared, used] =
            [self.data.target, T::TARGET.0].map(|ty| ty.unwrap_or(RustType::of::<Object>()));
        if declared.id != used.id {
            let (expected, found) = (ClassName::Rust(used.name), ClassName::Rust(declared.name));
            return Err(Error::WrongClass(ClassMismatch { expected, found }));
        }
        let tail = Tail {
            length_offset: self.data.offset,
            element: T::TYPE,
        };
        // SAFETY: the object has this tail of `T`s, which follows its class's fields.
        unsafe {
            let first = object.slot(self.class.instance_size);
            Ok(Slice::new(
                object.upcast(),
                first,
                tail.length(object.object),
            ))
        }
    }

    /// Reads a static field.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn get_static<'m, T: Value>(&self, mutator: &'m Mutator) -> Result<T::Read<'m>, Error> {
        T::narrow(self.static_place::<T>(mutator)?.load())
    }

    /// Writes a static field.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn set_static<T: Value>(
        &self,
        mutator: &Mutator,
        value: impl Assign<T>,
    ) -> Result<(), Error> {
        self.static_place::<T>(mutator)?
            .store(self.admit(value, mutator)?);
        Ok(())
    }

    #[inline(always)]
    fn check<T: Value>(&self, mutator: &Mutator, scope: Scope) -> Result<(), Error> {
        let (declared, used) = (self.data.ty, T::TYPE);
        if mutator.runtime != self.class.runtime {
            Err(Error::WrongRuntime)
        } else if self.data.scope != scope {
            Err(Error::WrongScope)
        } else if declared != used {
            Err(Error::WrongType { declared, used })
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn check_holder(&self, object: Ref<'_, impl Managed>) -> Result<(), Error> {
        match object.is_instance_of(&self.class) {
            true => Ok(()),
            false => Err(object.class_data().is_not(self.class.data().label.clone())),
        }
    }

    /// Only what [`admit`](Self::admit) gives may be stored there.
    #[inline(always)]
    fn instance_place<'m, T: Value>(
        &self,
        object: Ref<'m, impl Managed>,
    ) -> Result<Place<'m, T::Erased>, Error> {
        self.check::<T>(object.mutator, Scope::Instance)?;
        self.check_holder(object)?;
        // SAFETY: the object has the field, whose type is `T`'s.
        Ok(unsafe {
            Place::new(
                object.upcast(),
                object.slot(self.data.offset),
                self.data.is_volatile,
            )
        })
    }

    /// As for [`instance_place`](Self::instance_place).
    #[inline(always)]
    fn static_place<'m, T: Value>(
        &self,
        mutator: &'m Mutator,
    ) -> Result<Place<'m, T::Erased>, Error> {
        self.check::<T>(mutator, Scope::Static)?;
        // SAFETY: the class is this runtime's and has the field, whose type is `T`'s.
        unsafe {
            let class = mutator.model().classes.get(self.class.word);
            Ok(Place::of_class(
                mutator,
                class,
                self.data.offset,
                self.data.is_volatile,
            ))
        }
    }

    /// `value`, if it is of the right runtime and class for this field.
    #[inline(always)]
    fn admit<'m, T: Value>(
        &self,
        value: impl Assign<T>,
        mutator: &'m Mutator,
    ) -> Result<Erased<'m, T>, Error> {
        let Some(value) = value.resolve(mutator) else {
            return Err(Error::WrongRuntime);
        };
        let value = T::erase(value);
        if let (Some(target), Some(object)) = (&self.data.target, T::Erased::referent(value))
            && T::TYPE == Type::Reference
            && !object.class_data().is_a(target)
        {
            return Err(object.class_data().is_not(ClassName::Rust(target.name)));
        }
        Ok(value)
    }
}

/// A `T` as it is read from a field that may hold other references too.
type Erased<'m, T> = <<T as Value>::Erased as Value>::Read<'m>;

/// A field that may not exist yet: an entry in a constant pool.
///
/// ```
/// use runtime_core::{Config, FieldName, FieldSpec, Runtime, Type};
///
/// let (runtime, ticks) = (Runtime::new(Config::default())?, FieldName::new("Clock", "ticks"));
/// assert!(ticks.resolve(&runtime).is_err());
/// runtime.define("Clock", &[FieldSpec::new("ticks", Type::Long).volatile()])?;
/// assert!(ticks.resolve(&runtime)?.is_volatile());
/// # Ok::<(), runtime_core::Error>(())
/// ```
#[derive(Debug)]
pub struct FieldName {
    class: Box<str>,
    field: Box<str>,
    id: OnceLock<FieldId>,
}

impl FieldName {
    /// Names a field, and looks nothing up.
    pub fn new(class: &str, field: &str) -> Self {
        Self {
            class: class.into(),
            field: field.into(),
            id: OnceLock::new(),
        }
    }

    /// The field, if it has been resolved.
    #[inline]
    pub fn resolved(&self) -> Option<&FieldId> {
        self.id.get()
    }

    /// Looks the field up, until that first succeeds. Every thread then gets the same id, which
    /// belongs to the runtime of that first success.
    ///
    /// # Errors
    /// [`Error::UnknownClass`] or [`Error::UnknownField`]. A later call may succeed.
    #[inline]
    pub fn resolve(&self, runtime: &Runtime) -> Result<&FieldId, Error> {
        self.resolved().map_or_else(|| self.look_up(runtime), Ok)
    }

    #[cold]
    fn look_up(&self, runtime: &Runtime) -> Result<&FieldId, Error> {
        let id = runtime.find_class(&self.class)?.field(&self.field)?;
        Ok(self.id.get_or_init(|| id))
    }
}
