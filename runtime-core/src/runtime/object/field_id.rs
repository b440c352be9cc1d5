//! Fields that are found at run time, as JNI and interpreters find them.

use crate::runtime::class::FieldData;
use crate::runtime::error::Error;
use crate::runtime::layout::Type;
use crate::runtime::object::Class;
use crate::runtime::object::Ref;
use crate::runtime::object::{Assign, Managed, Value};
use crate::runtime::state::Mutator;
use crate::runtime::state::Runtime;
use std::any::TypeId;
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
        self.data.is_static
    }

    /// Reads the field of `object`. Read a reference as [`Object`](crate::Object), or as a
    /// narrower type to check it.
    ///
    /// # Errors
    /// [`Error::WrongType`], [`Error::WrongClass`], [`Error::WrongScope`] or [`Error::WrongRuntime`].
    #[inline]
    pub fn get<'m, T: Value>(&self, object: Ref<'m, impl Managed>) -> Result<T::Read<'m>, Error> {
        // SAFETY: the slot is this field's, in this runtime.
        unsafe { self.read::<T>(self.instance_slot(object)?, object.mutator) }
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
        // SAFETY: the slot is this field's, in this runtime.
        unsafe { self.write(self.instance_slot(object)?, object.mutator, value) }
    }

    /// Reads a static field.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[inline]
    pub fn get_static<'m, T: Value>(&self, mutator: &'m Mutator) -> Result<T::Read<'m>, Error> {
        // SAFETY: the slot is this field's, in this runtime.
        unsafe { self.read::<T>(self.static_slot(mutator)?, mutator) }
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
        // SAFETY: the slot is this field's, in this runtime.
        unsafe { self.write(self.static_slot(mutator)?, mutator, value) }
    }

    #[inline(always)]
    fn check_scope(&self, mutator: &Mutator, is_static: bool) -> Result<(), Error> {
        if mutator.runtime != self.class.runtime {
            Err(Error::WrongRuntime)
        } else if self.data.is_static != is_static {
            Err(Error::WrongScope)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn instance_slot(&self, object: Ref<'_, impl Managed>) -> Result<*mut u8, Error> {
        self.check_scope(object.mutator, false)?;
        if object.class_word() != self.class.word {
            return Err(object.wrong_class());
        }
        // SAFETY: the object's class declares the field.
        Ok(unsafe { object.slot(self.data.offset) })
    }

    #[inline(always)]
    fn static_slot(&self, mutator: &Mutator) -> Result<*mut u8, Error> {
        self.check_scope(mutator, true)?;
        Ok(self.class.data().statics().wrapping_add(self.data.offset))
    }

    #[inline(always)]
    fn check_type(&self, used: Type) -> Result<(), Error> {
        match self.data.ty {
            declared if declared == used => Ok(()),
            declared => Err(Error::WrongType { declared, used }),
        }
    }

    /// # Safety
    /// `slot` is this field, in `mutator`'s runtime.
    #[inline(always)]
    unsafe fn read<'m, T: Value>(
        &self,
        slot: *mut u8,
        mutator: &'m Mutator,
    ) -> Result<T::Read<'m>, Error> {
        self.check_type(T::TYPE)?;
        // SAFETY: the representation matches, and a reference's class is checked before any use.
        let value = unsafe { T::read(slot, self.data.is_volatile, mutator) };
        T::check(value, TypeId::of::<T>())?;
        Ok(value)
    }

    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn write<T: Value>(
        &self,
        slot: *mut u8,
        mutator: &Mutator,
        value: impl Assign<T>,
    ) -> Result<(), Error> {
        self.check_type(T::TYPE)?;
        let Some(value) = value.resolve(mutator) else {
            return Err(Error::WrongRuntime);
        };
        T::check(value, self.data.target)?;
        // SAFETY: the type, runtime and class have been checked.
        unsafe { T::write(slot, self.data.is_volatile, value) };
        Ok(())
    }
}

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
