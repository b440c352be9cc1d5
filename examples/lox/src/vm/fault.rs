//! Runtime errors.

use crate::syntax::tree::Name;
use runtime_core::Error;

#[derive(Debug)]
pub enum Fault {
    Plain(&'static str),
    Arity {
        expected: u8,
        got: u8,
    },
    UndefinedVariable(Name),
    UndefinedProperty(Name),
    /// From the library. [`Error::PollNeeded`] is never reported: the instruction runs again.
    Library(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl Fault {
    pub fn message(&self, names: &[String]) -> String {
        match self {
            Self::Plain(message) => (*message).to_owned(),
            Self::Arity { expected, got } => {
                format!("Expected {expected} arguments but got {got}.")
            }
            Self::UndefinedVariable(name) => {
                format!("Undefined variable '{}'.", names[name.index()])
            }
            Self::UndefinedProperty(name) => {
                format!("Undefined property '{}'.", names[name.index()])
            }
            Self::Library(Error::StackOverflow) => "Stack overflow.".to_owned(),
            Self::Library(Error::Heap(_) | Error::TooLong { .. }) => "Out of memory.".to_owned(),
            Self::Library(error) => format!("Runtime failure: {error}."),
        }
    }
}
