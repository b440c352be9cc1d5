//! Classes that are declared in Rust, and their fields.

use super::place::Place;
use super::reference::Ref;
use super::slice::Slice;
use super::value::{Primitive, Store, Value};
use crate::runtime::class::{Extends, FieldSpec, Form, Managed};
use crate::runtime::error::wrong_runtime;
use crate::runtime::layout::Tail;
use crate::runtime::state::Mutator;
use barriers::Volatile;
use std::marker::PhantomData;

/// Declares classes whose layout is known at compile time.
///
/// Each struct becomes a [`Managed`] type with one [`Field`] constant for each field. A field's
/// type is a [`Primitive`], [`Tagged`](crate::Tagged), or a managed type for a nullable reference.
/// Fields start as zero, and `as volatile` makes each access sequentially consistent.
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
/// A class may name one superclass. One field may be a *tail*, written `[T]`, whose length is fixed
/// when an instance is allocated. A class with a tail has no subclasses.
///
/// ```
/// use runtime_core::{Config, Runtime, Str, Tagged, class};
///
/// class! {
///     struct Callable { name: Str }
///     struct Closure: Callable { captured: [Tagged] }
/// }
///
/// let runtime = Runtime::new(Config::default())?;
/// let m = runtime.attach("main")?;
/// let closure = m.alloc_with_tail(&runtime.class::<Closure>()?, 2)?;
/// closure.set(Callable::name, m.alloc_string("adder")?);
/// closure.tail(Closure::captured).store(1, 2.5)?;
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// runtime_core::class! {
///     struct Tuple { items: [i64] }
///     struct Overlapping: Tuple { extra: i64 }
/// }
/// ```
///
/// ```compile_fail,E0080
/// runtime_core::class!(struct Overlapping: runtime_core::Str { extra: i64 });
/// ```
///
/// A static field needs [`Runtime::define`](crate::Runtime::define).
///
/// ```compile_fail
/// runtime_core::class!(struct Counter { count: i64 as per_class });
/// ```
///
/// A field of one class does not compile with an object of another, unless that is a subclass.
///
/// ```compile_fail,E0277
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
    (@super) => { $crate::Object };
    (@super $super:ty) => { $super };
    (@flag $spec:expr,) => { $spec };
    (@flag $spec:expr, volatile) => { $spec.volatile() };
    (@flag $spec:expr, $other:ident) => {
        ::core::compile_error!("the only flag of a field is `as volatile`")
    };
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $class:ident $(: $super:ty)? {
            $($(#[doc = $field_doc:literal])* $field_vis:vis $field:ident: $type:ty $(as $flag:ident)?),* $(,)?
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        $vis enum $class {}

        // SAFETY: the form is a list of fields, from which `Field::named` works out each offset.
        unsafe impl $crate::Managed for $class {
            type Super = $crate::class!(@super $($super)?);
            const FORM: $crate::Form = $crate::Form::Instance(&[$($crate::class!(
                @flag $crate::FieldSpec::declared::<$type>($crate::__stringify!($field)), $($flag)?
            )),*]);
        }

        // SAFETY: its instances start with the fields of its superclass. That is not named here,
        // where the type parameter could change what the caller's tokens mean.
        unsafe impl<__Ancestor: $crate::Managed> $crate::Extends<__Ancestor> for $class
        where
            <$class as $crate::Managed>::Super: $crate::Extends<__Ancestor>,
        {
        }

        // Checks the declaration even if the class is never used.
        const _: usize = <$class as $crate::Managed>::SIZE;

        #[allow(non_upper_case_globals, dead_code)]
        impl $class {$(
            $(#[doc = $field_doc])*
            $field_vis const $field: $crate::Field<$class, $type> =
                // SAFETY: the field was declared with this type just above.
                unsafe { $crate::Field::named($crate::__stringify!($field)) };
        )*}
    )+};
}

/// What `class!` accepts as the type of a field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a field",
    note = "a field is a `bool`, `i8`, `u8`, `i16`, `u16`, `i32`, `u32`, `i64`, `u64`, `f32`, `f64` or `Tagged`; a reference to an `Object`, `Str`, `Array<T>`, `Data<T>` or class; or a tail `[T]` of one of those"
)]
pub trait Member {
    type Element: Value;
    const IS_TAIL: bool;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Member for T {
    type Element = T;
    const IS_TAIL: bool = false;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Member for [T] {
    type Element = T;
    const IS_TAIL: bool = true;
}

impl<'a> FieldSpec<'a> {
    /// A plain instance field of a Rust type. A reference field then accepts only that type and its
    /// subclasses.
    pub const fn of<T: Value>(name: &'a str) -> Self {
        Self {
            target: T::TARGET.0,
            ..Self::new(name, T::TYPE)
        }
    }

    #[doc(hidden)]
    pub const fn declared<T: Member + ?Sized>(identifier: &'a str) -> Self {
        Self {
            is_tail: T::IS_TAIL,
            ..Self::of::<T::Element>(unescaped(identifier))
        }
    }
}

/// The name that an identifier such as `r#type` stands for.
const fn unescaped(identifier: &str) -> &str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at("r#".len()).1,
        _ => identifier,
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

/// A field of type `T` in class `C`, from [`class!`](crate::class).
///
/// It is a constant, so a read compiles to one load with no check. So does a write, apart from the
/// collector's barrier on a reference.
#[derive(Debug)]
pub struct Field<C, T: ?Sized> {
    /// A tail's is of its length.
    offset: usize,
    is_volatile: bool,
    types: PhantomData<fn(&mut C, &mut T)>,
}

impl<C: Managed, T: ?Sized> Field<C, T> {
    /// # Safety
    /// `C` declares its first field of this name as a `T`.
    #[doc(hidden)]
    pub const unsafe fn named(identifier: &str) -> Self {
        let Form::Instance(fields) = C::FORM else {
            unreachable!()
        };
        let (mut packer, mut index) = (FieldSpec::pack(fields, C::Super::SIZE, false), 0);
        loop {
            let field = &fields[index];
            let offset = packer.place(field.stored());
            if same_bytes(field.name.as_bytes(), unescaped(identifier).as_bytes()) {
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

impl<C, T: ?Sized> Clone for Field<C, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C, T: ?Sized> Copy for Field<C, T> {}

/// `value` as a `T` of `mutator`'s runtime, for the calls that panic if it is not.
#[inline(always)]
#[track_caller]
fn resolve<T: Value>(value: impl Store<T>, mutator: &Mutator) -> T::Read<'_> {
    let Some(value) = value.resolve(mutator) else {
        wrong_runtime()
    };
    value
}

/// The fields of the object's class, and of its superclasses.
impl<'m, C: Managed> Ref<'m, C> {
    #[inline(always)]
    fn place<T: Value, A: Managed>(self, field: Field<A, T>) -> Place<'m, T>
    where
        C: Extends<A>,
    {
        // SAFETY: an `A` has this field in every runtime.
        unsafe { Place::new(self.upcast(), self.slot(field.offset), field.is_volatile) }
    }

    /// Reads a field.
    #[inline(always)]
    pub fn get<T: Value, A: Managed>(self, field: Field<A, T>) -> T::Read<'m>
    where
        C: Extends<A>,
    {
        self.place(field).load()
    }

    /// Writes a field.
    ///
    /// # Panics
    /// If `value` is an object of another runtime.
    #[inline(always)]
    #[track_caller]
    pub fn set<T: Value, A: Managed>(self, field: Field<A, T>, value: impl Store<T>)
    where
        C: Extends<A>,
    {
        self.place(field).store(resolve(value, self.mutator));
    }

    /// Writes a field and returns what it held, in one sequentially consistent step.
    ///
    /// # Panics
    /// As for [`set`](Self::set).
    #[inline]
    #[track_caller]
    pub fn swap<T: Value, A: Managed>(self, field: Field<A, T>, value: impl Store<T>) -> T::Read<'m>
    where
        C: Extends<A>,
    {
        self.place(field).swap(resolve(value, self.mutator))
    }

    /// Writes `new` if the field holds `expected`, in one sequentially consistent step. References
    /// compare by identity, and floats and tagged values by their bits.
    ///
    /// # Errors
    /// The value found, if it is another. It never fails spuriously.
    ///
    /// # Panics
    /// If either value is an object of another runtime.
    #[inline]
    #[track_caller]
    pub fn compare_and_set<T: Value, A: Managed>(
        self,
        field: Field<A, T>,
        expected: impl Store<T>,
        new: impl Store<T>,
    ) -> Result<T::Read<'m>, T::Read<'m>>
    where
        C: Extends<A>,
    {
        let (expected, new) = (resolve(expected, self.mutator), resolve(new, self.mutator));
        self.place(field).compare_and_set(expected, new)
    }

    /// A primitive field as a volatile cell, for its other atomic operations.
    #[inline(always)]
    pub fn cell<T: Primitive, A: Managed>(self, field: Field<A, T>) -> &'m Volatile<T>
    where
        C: Extends<A>,
    {
        // SAFETY: an `A` has this field, and stays in place for `'m`.
        unsafe { super::place::cell(self.slot(field.offset)) }
    }

    /// The elements of the object's tail.
    #[inline(always)]
    pub fn tail<T: Value>(self, field: Field<C, [T]>) -> Slice<'m, T> {
        let tail = Tail {
            length_offset: field.offset,
            element: T::TYPE,
        };
        // SAFETY: a class with a tail has no subclasses, so the elements follow a `C`'s fields.
        unsafe { Slice::new(self.upcast(), self.slot(C::SIZE), tail.length(self.object)) }
    }
}
