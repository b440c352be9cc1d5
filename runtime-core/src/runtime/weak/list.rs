//! A list that a collection visits in part: its young end, or a bounded piece of the rest.

use crate::runtime::error::Error;
use alloc_point::Scope;
use std::ops::{Index, IndexMut, Range};

/// The system has refused so many bytes for a table to grow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refused(pub(super) usize);

impl From<Refused> for Error {
    fn from(Refused(size): Refused) -> Self {
        Self::refused(size)
    }
}

/// How many more entries one call of a hook may visit.
pub(super) struct Budget {
    scope: Scope,
    left: usize,
}

impl Budget {
    const PIECE: usize = if cfg!(miri) { 4 } else { 1024 };

    /// Only the old space is processed in pieces.
    pub(super) fn new(scope: Scope) -> Self {
        let left = match scope {
            Scope::Old => Self::PIECE,
            Scope::Young | Scope::Whole => usize::MAX,
        };
        Self { scope, left }
    }

    pub(super) fn scope(&self) -> Scope {
        self.scope
    }

    /// Grants as many of `wanted` visits as it can.
    pub(super) fn take(&mut self, wanted: usize) -> usize {
        let granted = wanted.min(self.left);
        self.left -= granted;
        granted
    }

    /// If not, everything that was asked for has been granted.
    pub(super) fn is_spent(&self) -> bool {
        self.left == 0
    }
}

/// A vector in small segments. Growing it never copies more than one, and `pop` gives memory back
/// without calling the allocator for more, which a hook must not do.
pub(super) struct Segments<E> {
    segments: Vec<Vec<E>>,
    len: usize,
}

impl<E> Default for Segments<E> {
    fn default() -> Self {
        Self {
            segments: Vec::new(),
            len: 0,
        }
    }
}

impl<E> Segments<E> {
    const SEGMENT: usize = if cfg!(miri) { 8 } else { 512 };

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Makes room for one `push`.
    #[inline]
    pub(super) fn reserve(&mut self) -> Result<(), Refused> {
        match self.segments.get(self.len / Self::SEGMENT) {
            Some(last) if last.len() < last.capacity() => Ok(()),
            _ => self.grow(),
        }
    }

    #[cold]
    fn grow(&mut self) -> Result<(), Refused> {
        let index = self.len / Self::SEGMENT;
        // The first segment starts small, since most tables stay so.
        let more = self.len.clamp(4, Self::SEGMENT);
        let refused = |_| Refused(more * size_of::<E>());
        if index == self.segments.len() {
            self.segments.shrink_to(4 * (index + 1));
            self.segments.try_reserve(1).map_err(refused)?;
            self.segments.push(Vec::new());
        }
        self.segments[index]
            .try_reserve_exact(more)
            .map_err(refused)
    }

    /// Follows a successful [`reserve`](Self::reserve).
    #[inline]
    pub(super) fn push(&mut self, item: E) {
        self.segments[self.len / Self::SEGMENT].push(item);
        self.len += 1;
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<E> {
        self.len = self.len.checked_sub(1)?;
        let index = self.len / Self::SEGMENT;
        self.segments.truncate(index + 1);
        self.segments[index].pop()
    }

    #[inline]
    fn swap(&mut self, a: usize, b: usize) {
        let (a_at, b_at) = (a % Self::SEGMENT, b % Self::SEGMENT);
        match (a / Self::SEGMENT, b / Self::SEGMENT) {
            (a, b) if a == b => self.segments[a].swap(a_at, b_at),
            (a, b) => {
                let [a, b] = self.segments.get_disjoint_mut([a, b]).expect("both exist");
                std::mem::swap(&mut a[a_at], &mut b[b_at]);
            }
        }
    }
}

impl<E> Index<usize> for Segments<E> {
    type Output = E;

    #[inline]
    fn index(&self, index: usize) -> &E {
        &self.segments[index / Self::SEGMENT][index % Self::SEGMENT]
    }
}

impl<E> IndexMut<usize> for Segments<E> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut E {
        &mut self.segments[index / Self::SEGMENT][index % Self::SEGMENT]
    }
}

/// Entries with no gaps between them.
///
/// ```text
/// 0                      unvisited           old                         len
/// | old, not yet visited | old, visited      | made since the last pause |
/// ```
///
/// Passes go downwards, so the entry that fills a gap has been visited already, or will be.
pub(super) struct List<E> {
    pub(super) items: Segments<E>,
    old: usize,
    unvisited: usize,
}

impl<E> Default for List<E> {
    fn default() -> Self {
        Self {
            items: Segments::default(),
            old: 0,
            unvisited: 0,
        }
    }
}

impl<E> List<E> {
    #[inline]
    pub(super) fn push(&mut self, entry: E) -> Result<(), Refused> {
        self.items.reserve()?;
        self.items.push(entry);
        Ok(())
    }

    /// Starts a pass over the entries that are old now. The other scopes take one piece, so they
    /// need no cursor.
    pub(super) fn rewind(&mut self, scope: Scope) {
        if scope == Scope::Old {
            self.unvisited = self.old;
        }
    }

    /// Whether a pass would have anything to visit.
    pub(super) fn has_entries(&self, scope: Scope) -> bool {
        self.items.len() > if scope == Scope::Young { self.old } else { 0 }
    }

    /// The indexes of the pass's next piece.
    pub(super) fn piece(&mut self, budget: &mut Budget) -> Range<usize> {
        match budget.scope() {
            Scope::Young => self.old..self.items.len(),
            Scope::Whole => 0..self.items.len(),
            Scope::Old => {
                let end = self.unvisited;
                self.unvisited -= budget.take(end);
                self.unvisited..end
            }
        }
    }

    /// Ends a minor or whole collection: what has survived it is old.
    pub(super) fn promote(&mut self, scope: Scope) {
        if scope != Scope::Old {
            self.old = self.items.len();
        }
    }

    /// Removes an entry. `moving` is called before any other one moves, with its old and new index.
    #[inline]
    pub(super) fn remove(
        &mut self,
        mut gap: usize,
        mut moving: impl FnMut(&mut Segments<E>, usize, usize),
    ) -> E {
        // A young entry must stay among the young, so the last old one fills a gap among the old.
        let last_old = (gap < self.old).then(|| {
            self.old -= 1;
            self.unvisited = self.unvisited.min(self.old);
            self.old
        });
        for filler in last_old.into_iter().chain([self.items.len() - 1]) {
            if filler != gap {
                moving(&mut self.items, filler, gap);
                self.items.swap(filler, gap);
                gap = filler;
            }
        }
        self.items.pop().expect("the entry is last")
    }

    /// Visits the pass's next piece, and hands `removed` each entry that `keep` rejects.
    pub(super) fn retain(
        &mut self,
        budget: &mut Budget,
        mut keep: impl FnMut(&mut E) -> bool,
        mut removed: impl FnMut(E),
    ) {
        for index in self.piece(budget).rev() {
            if !keep(&mut self.items[index]) {
                removed(self.remove(index, |_, _, _| {}));
            }
        }
    }
}
