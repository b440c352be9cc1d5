//! Every kernel, on every back end and every kind of array, against scalar references.

#![cfg(not(loom))]

#[macro_use]
mod support;

mod arrays;
mod guarded;
mod java;
mod races;
mod strings;
mod transfers;
