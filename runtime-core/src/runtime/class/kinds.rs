//! The Rust types that stand for classes.

use super::spec::{FieldSpec, RustType};
use crate::runtime::layout::{Header, Type};
use std::any::{TypeId, type_name};

/// A type of managed object: [`Object`], [`Str`], an [`Array`](crate::Array), or one from
/// [`class!`](crate::class).
///
/// It has no values of its own. Objects are reached through [`Ref`](crate::Ref) and
/// [`Root`](crate::Root).
///
/// # Safety
/// Only this crate and its macro may implement it.
pub unsafe trait Managed: 'static {
    #[doc(hidden)]
    type Super: Managed;

    #[doc(hidden)]
    const FORM: Form;

    /// The number of superclasses. It stands apart from the form, whose fields may name this type.
    #[doc(hidden)]
    const DEPTH: usize = <Self::Super as Managed>::DEPTH + 1;

    /// An instance's size without its tail, or zero if the type is not of instances.
    #[doc(hidden)]
    const SIZE: usize = Self::FORM.size(
        <Self::Super as Managed>::FORM,
        <Self::Super as Managed>::SIZE,
    );
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Any,
    Instance(&'static [FieldSpec<'static>]),
    Array(Type),
    Str,
    Data,
}

impl Form {
    /// Fails to compile for a declaration that breaks a rule.
    const fn size(self, superclass: Self, start: usize) -> usize {
        let Self::Instance(fields) = self else {
            return 0;
        };
        let can_extend = match superclass {
            Self::Instance(inherited) => matches!(FieldSpec::tails(inherited), Some(0)),
            other => matches!(other, Self::Any),
        };
        assert!(
            can_extend,
            "a superclass must come from `class!`, and have no tail"
        );
        assert!(
            FieldSpec::tails(fields).is_some(),
            "a class has at most one tail, which is not volatile"
        );
        FieldSpec::pack(fields, start, false).end()
    }
}

impl RustType {
    pub(crate) const fn of<T: Managed>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            depth: T::DEPTH,
            name: type_name::<T>,
        }
    }
}

/// Says that every object of this type is an `A`: it is `A`, or one of its subclasses.
///
/// ```
/// use runtime_core::{Extends, Ref, class};
///
/// class! {
///     struct Shape { sides: i32 }
///     struct Square: Shape { width: f64 }
/// }
///
/// fn sides(shape: Ref<impl Extends<Shape>>) -> i32 {
///     shape.get(Shape::sides)
/// }
///
/// fn perimeter(square: Ref<Square>) -> f64 {
///     f64::from(sides(square)) * square.get(Square::width)
/// }
/// ```
///
/// # Safety
/// Only this crate and its macro may implement it.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither `{A}` nor a subclass of it")]
pub unsafe trait Extends<A: Managed>: Managed {}

// SAFETY: a `T` is a `T`.
unsafe impl<T: Managed> Extends<T> for T {}

/// Any object. Instances of classes that are defined at run time need have no other type.
#[derive(Debug)]
pub enum Object {}

// SAFETY: it promises nothing but a header.
unsafe impl Managed for Object {
    type Super = Self;
    const FORM: Form = Form::Any;
    const DEPTH: usize = 0;
    const SIZE: usize = size_of::<Header>();
}

/// An immutable string, stored as Latin-1 if it can be and as UTF-16 if not.
#[derive(Debug)]
pub enum Str {}

// SAFETY: it is the string type.
unsafe impl Managed for Str {
    type Super = Object;
    const FORM: Form = Form::Str;
}

// SAFETY: every object is an `Object`.
unsafe impl Extends<Object> for Str {}
