//! Where objects are: chunks from the system, their pages, and the bitmaps that say what is in them.
//!
//! Nothing here knows why a collection runs. None of it calls `malloc` on Unix or Windows, and all
//! of it goes on when the system refuses memory (heap.stop.quiet).

mod bits;
mod cards;
mod chunk;
mod holes;
mod os;
mod space;
mod span;
mod table;
mod walk;

pub(super) use bits::Bits;
pub(super) use cards::Card;
pub(super) use chunk::{CHUNK, Chunk, LARGE, LEAST_PAGE, STATE_WINDOW, State};
pub(super) use holes::{Effort, Holes};
pub(super) use os::container_memory;
pub(super) use space::{Request, Space};
pub(super) use span::Span;
pub(super) use table::Table;
