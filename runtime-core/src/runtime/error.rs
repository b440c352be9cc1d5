//! The one error type of the object model.

use crate::runtime::layout::{ClassWord, Sequence};
use crate::runtime::layout::{MAX_DEPTH, MAX_FIELDS, Type};
use monitors::{NotOwner, TooManyOwners};
use std::fmt;
use std::sync::Arc;

/// Why a call failed. It has changed nothing, and the runtime still works.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The heap refused, most often for lack of memory.
    Heap(alloc_point::Error),
    /// A call that never collects needs a collection. [Poll](crate::Mutator::poll) and try again.
    PollNeeded,
    /// The thread's [`Stack`](crate::Stack) is at its limit.
    StackOverflow,
    /// An array, tail or string would have more than `i32::MAX` elements.
    TooLong(usize),
    /// An array, tail, string or stack has no such element.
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
    /// An object is not of the class that the cast, field or call needs.
    WrongClass(ClassMismatch),
    /// A field was used as a type that it does not have.
    WrongType {
        /// The field's type.
        declared: Type,
        /// The type of the access.
        used: Type,
    },
    /// A static field, an instance field or a tail was used as one of the others.
    WrongScope,
    /// No class has this name yet.
    UnknownClass(Box<str>),
    /// The class has no field of this name.
    UnknownField(Box<str>),
    /// A class of this name exists already.
    DuplicateClass(Box<str>),
    /// Two fields of a class have this name.
    DuplicateField(Box<str>),
    /// This class cannot be extended: it is of arrays or strings, has a tail, or has 255 superclasses.
    BadSuperclass(Box<str>),
    /// This class declares two tails or a static or volatile one, or has none where one is needed.
    BadTail(Box<str>),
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
            Self::PollNeeded => f.write_str("the heap must collect first: poll and try again"),
            Self::StackOverflow => f.write_str("the stack of values is at its limit"),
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
            Self::WrongClass(ClassMismatch { expected, found }) => {
                write!(
                    f,
                    "expected {expected}, but found an object of class {found}"
                )
            }
            Self::WrongType { declared, used } => {
                write!(f, "a field of type {declared} was used as {used}")
            }
            Self::WrongScope => {
                f.write_str("static, instance and tail access do not match the field")
            }
            Self::UnknownClass(name) => write!(f, "no class is named {name:?}"),
            Self::UnknownField(name) => write!(f, "the class has no field named {name:?}"),
            Self::DuplicateClass(name) => write!(f, "class {name:?} is defined already"),
            Self::DuplicateField(name) => write!(f, "field {name:?} is declared twice"),
            Self::BadSuperclass(name) => write!(
                f,
                "class {name:?} cannot be extended: a superclass has instances, no tail and fewer than {MAX_DEPTH} superclasses"
            ),
            Self::BadTail(name) => {
                write!(
                    f,
                    "class {name:?} needs exactly one tail, neither static nor volatile"
                )
            }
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
        match error {
            alloc_point::Error::PollNeeded { .. } => Self::PollNeeded,
            error => Self::Heap(error),
        }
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

impl Error {
    /// The system, and not the heap, has refused `size` bytes.
    pub(crate) fn refused(size: usize) -> Self {
        Self::Heap(alloc_point::Error::OutOfMemory { size })
    }
}

/// The two classes of an [`Error::WrongClass`]. Rust types are named without their paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassMismatch {
    pub(crate) expected: ClassName,
    pub(crate) found: ClassName,
}

impl ClassMismatch {
    /// The class that was needed.
    pub fn expected(&self) -> String {
        self.expected.to_string()
    }

    /// The class that was found.
    pub fn found(&self) -> String {
        self.found.to_string()
    }
}

/// A class's name, which a failed cast can copy without allocating.
#[derive(Clone)]
pub(crate) enum ClassName {
    Rust(fn() -> &'static str),
    Defined(Arc<str>),
}

impl ClassName {
    /// The name with the paths by which a user knows its types.
    pub(crate) fn qualified(&self) -> Arc<str> {
        match self {
            Self::Defined(name) => name.clone(),
            Self::Rust(name) => paths(name())
                .flat_map(
                    |(path, name)| match path.starts_with("runtime_core::runtime::") {
                        true => ["runtime_core::", name],
                        false => [path, name],
                    },
                )
                .collect::<String>()
                .into(),
        }
    }
}

/// Splits a Rust type's name into pairs of a module path and what follows it.
fn paths(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.split_inclusive(['<', '>', '(', '[', '&', ',', ' '])
        .map(|piece| piece.split_at(piece.rfind("::").map_or(0, |at| at + "::".len())))
}

impl fmt::Display for ClassName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Defined(name) => f.write_str(name),
            Self::Rust(name) => paths(name()).try_for_each(|(_, name)| f.write_str(name)),
        }
    }
}

impl fmt::Debug for ClassName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl PartialEq for ClassName {
    fn eq(&self, other: &Self) -> bool {
        self.qualified() == other.qualified()
    }
}

impl Eq for ClassName {}
