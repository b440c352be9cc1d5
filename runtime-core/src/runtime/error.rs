//! The one error type of the object model.

use crate::runtime::class::MAX_FIELDS;
use crate::runtime::layout::Type;
use crate::runtime::layout::{ClassWord, Sequence};
use monitors::{NotOwner, TooManyOwners};
use std::fmt;

/// Why a call failed. It has changed nothing, and the runtime still works.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The heap refused, most often for lack of memory.
    Heap(alloc_point::Error),
    /// An array or string would have more than `i32::MAX` elements.
    TooLong(usize),
    /// An array has no such element.
    OutOfBounds {
        /// The index used.
        index: usize,
        /// The array's length.
        length: usize,
    },
    /// The thread does not hold the object's lock.
    NotOwner,
    /// An object, class or field belongs to another runtime.
    WrongRuntime,
    /// An object of this class is not what the cast, field or call needs.
    WrongClass(Box<str>),
    /// A field was used as a type that it does not have.
    WrongType {
        /// The field's type.
        declared: Type,
        /// The type of the access.
        used: Type,
    },
    /// A static field was used as an instance field, or the reverse.
    WrongScope,
    /// No class has this name yet.
    UnknownClass(Box<str>),
    /// The class has no field of this name.
    UnknownField(Box<str>),
    /// A class of this name exists already.
    DuplicateClass(Box<str>),
    /// Two fields of a class have this name.
    DuplicateField(Box<str>),
    /// The runtime has 1,048,575 classes.
    TooManyClasses,
    /// A class has more than 65,535 fields.
    TooManyFields,
    /// The runtime has 1,048,575 attached threads.
    TooManyThreads,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Heap(error) => error.fmt(f),
            Self::TooLong(length) => {
                write!(
                    f,
                    "length {length} is above the limit of {}",
                    Sequence::MAX_LENGTH
                )
            }
            Self::OutOfBounds { index, length } => {
                write!(f, "index {index} is out of bounds for length {length}")
            }
            Self::NotOwner => NotOwner.fmt(f),
            Self::WrongRuntime => {
                f.write_str("the object, class or field belongs to another runtime")
            }
            Self::WrongClass(class) => {
                write!(f, "an object of class {class:?} cannot be used here")
            }
            Self::WrongType { declared, used } => {
                write!(f, "a field of type {declared} was used as {used}")
            }
            Self::WrongScope => f.write_str("static and instance access do not match the field"),
            Self::UnknownClass(name) => write!(f, "no class is named {name:?}"),
            Self::UnknownField(name) => write!(f, "the class has no field named {name:?}"),
            Self::DuplicateClass(name) => write!(f, "class {name:?} is defined already"),
            Self::DuplicateField(name) => write!(f, "field {name:?} is declared twice"),
            Self::TooManyClasses => {
                write!(
                    f,
                    "a runtime can have at most {} classes",
                    ClassWord::INDEXES - 1
                )
            }
            Self::TooManyFields => write!(f, "a class can have at most {MAX_FIELDS} fields"),
            Self::TooManyThreads => TooManyOwners.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<alloc_point::Error> for Error {
    fn from(error: alloc_point::Error) -> Self {
        Self::Heap(error)
    }
}

impl From<NotOwner> for Error {
    fn from(NotOwner: NotOwner) -> Self {
        Self::NotOwner
    }
}

/// The infallible, typed calls panic on mixed runtimes, as indexing does out of bounds.
#[cold]
#[track_caller]
pub(crate) fn wrong_runtime() -> ! {
    panic!("{}", Error::WrongRuntime)
}
