//! The limits of the book's C interpreter, which are part of the language as its tests see it.
//!
//! That interpreter has one byte for a constant's index and two for a jump. Our bytecode has
//! neither limit, so the parser counts the constants and the bytes that the book's would need.

use super::parser::Parser;

pub const ARGUMENTS: usize = 255;
pub const LOCALS: usize = 256;
pub const UPVALUES: usize = 256;
const CONSTANTS: usize = 256;
const JUMP: usize = 65_535;

/// The deepest tree. This limit is our own: the parser and the compiler recurse.
const NESTING: usize = 10_000;

/// The size that one function would have in the book's bytecode.
#[derive(Default)]
pub struct Size {
    bytes: usize,
    constants: usize,
}

/// A place in that bytecode.
#[derive(Clone, Copy)]
pub struct Offset(usize);

impl Parser<'_> {
    pub fn count_bytes(&mut self, bytes: usize) {
        self.function_scope().size.bytes += bytes;
    }

    pub fn count_constant(&mut self) {
        let size = &mut self.function_scope().size;
        size.constants += 1;
        if size.constants > CONSTANTS {
            self.error("Too many constants in one chunk.");
        }
    }

    pub fn offset(&mut self) -> Offset {
        Offset(self.function_scope().size.bytes)
    }

    /// Counts a forward jump, to be ended by [`land`](Self::land).
    pub fn count_jump(&mut self) -> Offset {
        self.count_bytes(3);
        self.offset()
    }

    /// Counts a conditional jump, and the pop of its condition.
    pub fn count_branch(&mut self) -> Offset {
        let jump = self.count_jump();
        self.count_bytes(1);
        jump
    }

    pub fn land(&mut self, jump: Offset) {
        if self.offset().0 - jump.0 > JUMP {
            self.error("Too much code to jump over.");
        }
    }

    pub fn count_loop(&mut self, start: Offset) {
        if self.count_jump().0 - start.0 > JUMP {
            self.error("Loop body too large.");
        }
    }

    /// Checks that a tree of this height fits below the level that is being parsed.
    ///
    /// The parser's own depth is not enough to go by: it reads `a + b + c` in a loop, and each
    /// operator pushes all that came before it one level down.
    pub fn check_height(&mut self, height: usize) {
        if self.nesting + height > NESTING {
            self.abandon("Too much nesting.");
        }
    }

    /// Parses one level further down the tree.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        self.check_height(0);
        let tree = parse(self);
        self.nesting -= 1;
        tree
    }
}
