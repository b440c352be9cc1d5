//! Handles on classes, and classes that are declared in Rust.

use crate::runtime::class::ClassData;
use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::layout::Packer;
use crate::runtime::layout::{ClassWord, Header, RawHeader, Shape};
use crate::runtime::object::FieldId;
use crate::runtime::object::Ref;
use crate::runtime::object::value::{self, Assign, Form, Managed, Object, Primitive, Value};
use crate::runtime::state::Runtime;
use barriers::Volatile;
use std::fmt;
use std::marker::PhantomData;

/// A class of one runtime, whose objects are `T`s. It keeps the runtime alive.
///
/// Get one from [`Runtime::class`] or [`Runtime::define`], once, and allocate with it.
pub struct Class<T = Object> {
    pub(crate) runtime: Runtime,
    pub(crate) word: ClassWord,
    pub(crate) header: RawHeader,
    /// Zero for arrays and strings, which sends `new_object` to its slow path.
    pub(crate) instance_size: usize,
    kind: PhantomData<fn(T) -> T>,
}

impl<T> Class<T> {
    /// # Safety
    /// `word` is a class of `runtime`, and its objects are `T`s.
    pub(crate) unsafe fn new(runtime: Runtime, word: ClassWord) -> Self {
        // SAFETY: the caller's promise.
        let instance_size = match unsafe { runtime.model().classes.get(word) }.shape {
            Shape::Instance { size, .. } => size,
            Shape::Array(_) | Shape::Str => 0,
        };
        Self {
            runtime,
            word,
            header: RawHeader::fresh(word),
            instance_size,
            kind: PhantomData,
        }
    }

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

    /// Looks up an instance or static field.
    ///
    /// # Errors
    /// [`Error::UnknownField`].
    pub fn field(&self, name: &str) -> Result<FieldId, Error> {
        let data = *self
            .data()
            .fields
            .get(name)
            .ok_or_else(|| Error::UnknownField(name.into()))?;
        // SAFETY: every object is an `Object`.
        let class = unsafe { Class::new(self.runtime.clone(), self.word) };
        Ok(FieldId { class, data })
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

/// Declares classes whose layout is known at compile time.
///
/// Each struct becomes a [`Managed`] type with one [`Field`] constant for each field. A field's
/// type is a [`Primitive`], or a managed type for a nullable reference. Fields start as zero.
///
/// ```
/// use runtime_core::{Config, Runtime, Str, class};
///
/// class! {
///     struct Account {
///         owner: Str,
///         balance: i64 as volatile,
///     }
/// }
///
/// let runtime = Runtime::new(Config::default())?;
/// let (accounts, mut m) = (runtime.class::<Account>()?, runtime.attach("main")?);
/// let owner = m.new_string("shop")?.root();
/// let account = m.new_object(&accounts)?;
/// account.set(Account::owner, &owner);
/// account.cell(Account::balance).add(40);
/// assert_eq!(account.get(Account::balance), 40);
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// A field of one class does not compile with an object of another.
///
/// ```compile_fail,E0308
/// runtime_core::class! {
///     struct Small {}
///     struct Large { last: i64 }
/// }
///
/// fn overrun(object: runtime_core::Ref<Small>) -> i64 {
///     object.get(Large::last)
/// }
/// ```
#[macro_export]
macro_rules! class {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $class:ident {
            $($(#[doc = $field_doc:literal])* $field_vis:vis $field:ident: $type:ty $(as $flag:ident)?),* $(,)?
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        $vis enum $class {}

        // SAFETY: the form is a list of fields, from which `Field::named` works out each offset.
        unsafe impl $crate::Managed for $class {
            const FORM: $crate::Form = $crate::Form::Instance(&[
                $($crate::FieldSpec::of::<$type>($crate::__stringify!($field))$(.$flag())?),*
            ]);
        }

        #[allow(non_upper_case_globals, dead_code)]
        impl $class {$(
            $(#[doc = $field_doc])*
            $field_vis const $field: $crate::Field<$class, $type> =
                // SAFETY: the field was declared with this type just above.
                unsafe { $crate::Field::named($crate::__stringify!($field)) };
        )*}
    )+};
}

/// A field of type `T` in class `C`, from [`class!`](crate::class).
///
/// It is a constant, so an access compiles to one load or store with no check.
#[derive(Debug)]
pub struct Field<C, T> {
    offset: usize,
    is_volatile: bool,
    types: PhantomData<fn(&mut C, &mut T)>,
}

impl<C: Managed, T: Value> Field<C, T> {
    /// # Safety
    /// `C` declares its first field of this name as a `T`.
    #[doc(hidden)]
    pub const unsafe fn named(name: &str) -> Self {
        let Form::Instance(fields) = C::FORM else {
            unreachable!()
        };
        let (mut packer, mut index) = (Packer::new(fields, false), 0);
        loop {
            let field = &fields[index];
            assert!(!field.is_static, "`class!` declares instance fields only");
            let offset = size_of::<Header>() + packer.place(field.ty);
            if same_bytes(field.name.as_bytes(), name.as_bytes()) {
                return Self {
                    offset,
                    is_volatile: field.is_volatile,
                    types: PhantomData,
                };
            }
            index += 1;
        }
    }
}

/// `==` is not `const`.
const fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b)
        && *x == *y
    {
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

impl<C, T> Clone for Field<C, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C, T> Copy for Field<C, T> {}

impl<'m, C: Managed> Ref<'m, C> {
    /// Reads a field.
    #[inline(always)]
    pub fn get<T: Value>(self, field: Field<C, T>) -> T::Read<'m> {
        // SAFETY: a `C` has this field in every runtime.
        unsafe { T::read(self.slot(field.offset), field.is_volatile, self.mutator) }
    }

    /// Writes a field.
    ///
    /// # Panics
    /// If `value` is an object of another runtime.
    #[inline(always)]
    #[track_caller]
    pub fn set<T: Value>(self, field: Field<C, T>, value: impl Assign<T>) {
        let Some(value) = value.resolve(self.mutator) else {
            wrong_runtime()
        };
        // SAFETY: a `C` has this field, and the value is a `T` of the same runtime.
        unsafe { T::write(self.slot(field.offset), field.is_volatile, value) }
    }

    /// A primitive field as a volatile cell, for swap, compare-and-set and add.
    #[inline(always)]
    pub fn cell<T: Primitive>(self, field: Field<C, T>) -> &'m Volatile<T> {
        // SAFETY: a `C` has this field, and stays in place for `'m`.
        unsafe { value::cell(self.slot(field.offset)) }
    }
}
