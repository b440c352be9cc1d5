//! Choices that affect speed and never correctness.

mod backoff;
mod class;
mod rate_limit;

pub(crate) use backoff::{Backoff, Snooze, Try};
pub(crate) use class::Verdict;
pub use class::{Class, Policy};
pub(crate) use rate_limit::RateLimit;
