//! All the chunks of one runtime's roots.

use super::chunk::{ChunkPtr, Link, SLOTS, TableId};
use super::orphans;
use barriers::sync::Mutex;
use std::iter;
use std::ptr::NonNull;
// Not the shim, whose atomics cannot be statics in a model.
#[cfg(not(loom))]
use barriers::sync::{AtomicU64, Ordering};
#[cfg(loom)]
use std::sync::atomic::{AtomicU64, Ordering};

const RECENT: usize = if cfg!(loom) { 1 } else { 32 };

/// It must not move once it has a lease. Only a new chunk allocates, so a pause never does.
pub(crate) struct RootTable {
    pub(crate) id: TableId,
    chunks: Mutex<Chunks>,
}

/// No thread polls while it holds the lock on this.
#[derive(Default)]
struct Chunks {
    first: Link,
    /// Where the search for a chunk with room goes on. It goes round the list like a clock hand.
    hand: Link,
    /// The chunk that was last given up with room to spare.
    spare: Link,
    /// The last chunks to be found crowded, from the oldest at `oldest`. That is tried first, so that
    /// a batch of short-lived roots goes round a few chunks, which stay in the cache.
    recent: [Link; RECENT],
    oldest: usize,
    /// The list of the chunks that have been written since the last pause.
    written: Link,
    /// The next chunk for this marking cycle to visit.
    unmarked: Link,
}

impl Default for RootTable {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            // ORDERING: Relaxed has no partner; the numbers only have to differ.
            id: TableId(NEXT.fetch_add(1, Ordering::Relaxed)),
            chunks: Mutex::default(),
        }
    }
}

/// What running mutators do.
impl RootTable {
    /// Exchanges `crowded` for a written chunk that is at most half full. If the system refuses a
    /// new one, any empty slot will do.
    ///
    /// A new chunk goes before the last of `PROBES` crowded ones, where the same search finds it in the
    /// next round. So the time for each root and the memory for each live root are both constant.
    pub(super) fn lease(&self, crowded: Link) -> Link {
        const PROBES: usize = 5;

        let mut chunks = self.chunks.lock();
        if let Some(chunk) = crowded {
            chunk.is_leased.set(false);
        }
        let oldest = crowded.and_then(|chunk| chunks.remember(chunk));
        let chunk = (chunks.spare.take().into_iter())
            .chain(oldest)
            .chain(iter::from_fn(|| chunks.advance()).take(PROBES))
            .find(|chunk| chunk.is_available(SLOTS / 2))
            .or_else(|| Some(chunks.insert(ChunkPtr::new(self.id)?)))
            .or_else(|| chunks.all().find(|chunk| chunk.is_available(SLOTS - 1)))?;
        chunk.is_leased.set(true);
        chunks.mark_written(chunk);
        Some(chunk)
    }

    /// Ends the caller's lease of `chunk`.
    pub(super) fn release(&self, chunk: ChunkPtr) {
        let mut chunks = self.chunks.lock();
        chunk.is_leased.set(false);
        chunks.spare = Some(chunk);
    }

    /// The holder of its lease is about to fill `chunk`.
    pub(super) fn mark_written(&self, chunk: ChunkPtr) {
        if !chunk.is_written.get() {
            self.chunks.lock().mark_written(chunk);
        }
    }
}

/// What a pause does. Each root is replaced by `trace` of it, and empty chunks are freed.
impl RootTable {
    pub(crate) fn trace_all(&self, mut trace: impl FnMut(NonNull<u8>) -> NonNull<u8>) {
        let mut chunks = self.chunks.lock();
        for chunk in chunks.all() {
            chunk.trace(&mut trace);
            chunks.free_if_empty(chunk);
        }
    }

    /// Traces the chunks that have been written since the last pause.
    pub(crate) fn trace_written(&self, mut trace: impl FnMut(NonNull<u8>) -> NonNull<u8>) {
        /// So that dropped roots give their memory back even if no marking cycle comes.
        const MOST_FREED: usize = 64;

        let mut chunks = self.chunks.lock();
        while let Some(chunk) = chunks.take_written() {
            chunk.trace(&mut trace);
        }
        for _ in 0..MOST_FREED {
            if !chunks
                .advance()
                .is_some_and(|chunk| chunks.free_if_empty(chunk))
            {
                break;
            }
        }
    }

    /// For a pause that traces everything.
    pub(crate) fn forget_written(&self) {
        let mut chunks = self.chunks.lock();
        while chunks.take_written().is_some() {}
    }

    pub(crate) fn begin_marking(&self) {
        let mut chunks = self.chunks.lock();
        chunks.unmarked = chunks.first;
    }

    /// Marks from about `budget` roots, and says whether that was the last of them.
    pub(crate) fn mark_some(
        &self,
        mut budget: usize,
        mut trace: impl FnMut(NonNull<u8>) -> NonNull<u8>,
    ) -> bool {
        /// What a chunk costs even when it is empty, in roots.
        const VISIT: usize = 16;

        let mut chunks = self.chunks.lock();
        while budget > 0
            && let Some(chunk) = chunks.unmarked
        {
            chunks.unmarked = chunk.next.get();
            budget = budget.saturating_sub(VISIT.max(chunk.trace(&mut trace)));
            chunks.free_if_empty(chunk);
        }
        chunks.unmarked.is_none()
    }
}

impl Chunks {
    /// Each chunk may be freed as soon as it has been given.
    fn all(&self) -> impl Iterator<Item = ChunkPtr> + use<> {
        iter::successors(self.first, |chunk| chunk.next.get())
    }

    /// Exchanges `chunk` for the oldest of the recent ones.
    fn remember(&mut self, chunk: ChunkPtr) -> Link {
        let oldest = self.recent[self.oldest].replace(chunk);
        self.oldest = (self.oldest + 1) % RECENT;
        oldest
    }

    /// Moves the hand on by one chunk.
    fn advance(&mut self) -> Link {
        self.hand = self.hand.and_then(|chunk| chunk.next.get()).or(self.first);
        self.hand
    }

    /// Links `chunk` in before the hand, which moves back to it.
    fn insert(&mut self, chunk: ChunkPtr) -> ChunkPtr {
        let next = self.hand.or(self.first);
        self.join(next.and_then(|next| next.previous.get()), Some(chunk));
        self.join(Some(chunk), next);
        self.hand = Some(chunk);
        chunk
    }

    fn join(&mut self, previous: Link, next: Link) {
        match previous {
            Some(previous) => previous.next.set(next),
            None => self.first = next,
        }
        if let Some(next) = next {
            next.previous.set(previous);
        }
    }

    fn free_if_empty(&mut self, chunk: ChunkPtr) -> bool {
        if chunk.is_written.get() || !chunk.is_available(0) {
            return false;
        }
        let (previous, next) = (chunk.previous.get(), chunk.next.get());
        self.join(previous, next);
        for (link, instead) in [
            (&mut self.hand, previous),
            (&mut self.spare, None),
            (&mut self.unmarked, next),
        ] {
            if *link == Some(chunk) {
                *link = instead;
            }
        }
        self.recent
            .iter_mut()
            .for_each(|link| _ = link.take_if(|recent| *recent == chunk));
        // SAFETY: it is empty and not leased, and no list or cursor leads to it now.
        unsafe { chunk.free() };
        true
    }

    fn mark_written(&mut self, chunk: ChunkPtr) {
        if !chunk.is_written.replace(true) {
            chunk.next_written.set(self.written.replace(chunk));
        }
    }

    fn take_written(&mut self) -> Link {
        let chunk = self.written?;
        self.written = chunk.next_written.get();
        chunk.clear_written();
        Some(chunk)
    }
}

impl Drop for RootTable {
    fn drop(&mut self) {
        // SAFETY: each lease has ended, since it needs the table.
        unsafe { orphans::adopt(self.chunks.get_mut().first) }
    }
}
