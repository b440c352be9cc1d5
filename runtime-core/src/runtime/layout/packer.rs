//! Where the fields of a class go.

use super::header::ALIGN;
use super::run::Run;
use super::types::Type;

/// The most fields that one class can declare, as in Java.
pub(crate) const MAX_FIELDS: usize = u16::MAX as usize;
/// The most superclasses that a class can have. Each class lists all of its own.
pub(crate) const MAX_DEPTH: usize = u8::MAX as usize;

const TAGGED: usize = 0;
const REFERENCES: usize = 1;
const GROUPS: usize = 6;

/// Traced fields come first, so that the collector scans one run; then the rest, largest first.
const fn group(ty: Type) -> usize {
    match ty {
        Type::Tagged => TAGGED,
        Type::Reference => REFERENCES,
        _ => GROUPS - 1 - ty.size().ilog2() as usize,
    }
}

/// Lays out the fields that one class declares, with no gaps but one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packer {
    start: usize,
    /// For each group, the bytes of all its fields, and of those that have been placed.
    bytes: [usize; GROUPS],
    placed: [usize; GROUPS],
}

impl Packer {
    /// `start` is aligned.
    pub(crate) const fn new(start: usize) -> Self {
        Self {
            start,
            bytes: [0; GROUPS],
            placed: [0; GROUPS],
        }
    }

    /// Makes room for a field. Every field is added before any is placed.
    pub(crate) const fn add(&mut self, ty: Type) {
        self.bytes[group(ty)] += ty.size();
    }

    /// The offset of the next field, in order of declaration.
    pub(crate) const fn place(&mut self, ty: Type) -> usize {
        let offset = self.start_of(group(ty)) + self.placed[group(ty)];
        self.placed[group(ty)] += ty.size();
        offset
    }

    /// The aligned offset that follows the fields.
    pub(crate) const fn end(&self) -> usize {
        self.start_of(GROUPS).next_multiple_of(ALIGN)
    }

    /// Adds the traced fields to `runs`.
    pub(crate) fn append_runs(&self, runs: &mut Vec<Run>) {
        for ty in [Type::Tagged, Type::Reference] {
            let count = self.bytes[group(ty)] / ty.size();
            Run::new(self.start_of(group(ty)), count, ty).append_to(runs);
        }
    }

    const fn start_of(&self, group: usize) -> usize {
        let (mut offset, mut before) = (self.start, 0);
        while before < group {
            offset += self.bytes[before];
            // The gap: it keeps 64-bit fields aligned after an odd number of 32-bit references.
            if before == REFERENCES {
                offset = offset.next_multiple_of(ALIGN);
            }
            before += 1;
        }
        offset
    }
}
