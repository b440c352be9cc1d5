//! Offsets and constants for generated code that inlines enter and exit.
//!
//! Offsets count bytes from [`Owner::as_ptr`](crate::Owner::as_ptr). Below, `p` is that pointer.
//! Each failure has the same slow path: call the ordinary `enter` or `exit`, with no safepoint in
//! between. Inline code and calls mix freely on one lock.
//!
//! Loads are relaxed, the compare-and-swap is acquire, and stores are release. The compiler must
//! neither merge nor reorder them.
//!
//! ```text
//! biased enter(word):                           biased exit(word):
//!   if p[TOP_OFFSET] != null: slow                if p[TOP_OFFSET] != word: slow
//!   seen = *word                                  p[TOP_OFFSET] = null
//!   if seen != p[TICKET_OFFSET]: slow             compiler barrier
//!   p[TOP_OFFSET] = word                          if p[TICKET_OFFSET] & TICKET_CLOSED:
//!   compiler barrier                                p[TOP_OFFSET] = word
//!   if seen != p[TICKET_OFFSET]:                    slow
//!     p[TOP_OFFSET] = null
//!     compiler barrier
//!     slow
//!
//! thin enter(word), optional:                   thin exit(word), optional:
//!   if p[TOP_OFFSET] != null: slow                if p[TOP_OFFSET] != word + THIN_ENTRY: slow
//!   if not CAS(word, UNLOCKED_WORD,               p[TOP_OFFSET] = null
//!              p[THIN_WORD_OFFSET]): slow         compiler barrier
//!   p[TOP_OFFSET] = word + THIN_ENTRY             if p[TICKET_OFFSET] & TICKET_CLOSED:
//!                                                   p[TOP_OFFSET] = word + THIN_ENTRY
//!                                                   slow
//!                                                 *word = UNLOCKED_WORD
//! ```
//!
//! The first test of the ticket only saves work, and may be replaced by `seen & 3 == 0`. The thin
//! sequences rely on the host to report every locked word that it frees or moves.

use std::mem::offset_of;

use crate::owner::{CLOSED, Entry, Record};
use crate::word::Word;

/// A `u32`: the lock word of an object that is biased to this owner, unless the ticket is closed.
pub const TICKET_OFFSET: usize = offset_of!(Record, ticket);

/// A constant `u32`: the lock word of an unhashed thin lock that this owner holds.
pub const THIN_WORD_OFFSET: usize = offset_of!(Record, thin);

/// A pointer: the top of the lock stack. It is null if it is free, and the address of a lock word
/// for a biased hold. Any other value sends a biased enter or exit to the slow path.
pub const TOP_OFFSET: usize = offset_of!(Record, stack.top.entry);

/// The bit of the ticket that sends an exit to the slow path.
pub const TICKET_CLOSED: u32 = CLOSED;

/// The lock word of an object that is neither locked, hashed nor open to bias.
pub const UNLOCKED_WORD: u32 = Word::UNLOCKED.0;

/// What is added to the address in the top when the hold is a thin lock.
pub const THIN_ENTRY: usize = Entry::THIN;
