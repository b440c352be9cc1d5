//! Everything that the heap's lock guards, and how buffers are handed out and taken back.

use core::ops::RangeInclusive;

use super::barrier::Log;
use super::collect::{Cycle, Pins, WorkList};
use super::member::{Member, Members};
use super::memory::{Chunk, Effort, Holes, LARGE, Request, Space, Span, State};
use super::policy::{Limits, Policy, Usage, span_sizes};
use super::stress::Stress;
use super::{Config, Host, Stats};
use crate::{Buffer, Error};

/// A shorter hole costs a thread more to get than it saves, unless nothing else is left.
const WORTHWHILE_HOLE: usize = 256;

/// What a thread asks for.
#[derive(Clone, Copy)]
pub(super) struct Want {
    pub(super) size: usize,
    /// Whether it is a large object that starts with no references, and has all its stores logged.
    pub(super) is_blank: bool,
}

/// What a new buffer holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Zero,
    Unknown,
}

pub(super) struct Store<H: Host> {
    pub(super) space: Space<H>,
    pub(super) holes: Holes,
    pub(super) limits: Limits,
    pub(super) policy: Policy,
    pub(super) members: Members,
    pub(super) log: Log,
    pub(super) pins: Pins,
    pub(super) cycle: Cycle,
    /// The copier's work list, kept to spare each collection a mapping.
    pub(super) copies: WorkList,
    /// The bytes that objects own outside the heap.
    pub(super) external: usize,
    /// Its `bytes_allocated` counts only the buffers that have been taken back.
    pub(super) stats: Stats,
    pub(super) stress: Option<Stress>,
}

// SAFETY: its pointers lead only to memory that it owns, and to members, which are `Sync`.
unsafe impl<H: Host> Send for Store<H> {}

impl<H: Host> Store<H> {
    pub(super) fn new(config: &Config) -> Self {
        let limits = Limits::new(config, Chunk::<H>::PAGE);
        let policy = Policy::new(limits, H::WRITE_BARRIER);
        let mut space = Space::new(limits.limit, config.stress);
        space.keep(policy.worth_keeping());
        Self {
            space,
            holes: Holes::default(),
            limits,
            policy,
            members: Members::default(),
            log: Log::default(),
            pins: Pins::default(),
            cycle: Cycle::default(),
            copies: WorkList::default(),
            external: 0,
            stats: Stats::default(),
            stress: config.stress.then(Stress::default),
        }
    }

    /// Whether the barrier has seen every store since the last pause.
    pub(super) fn is_generational(&self) -> bool {
        H::WRITE_BARRIER && self.members.are_watched()
    }

    /// What the old space holds, while nothing is young.
    pub(super) fn usage(&self) -> Usage {
        Usage {
            objects: self.space.old(),
            pages: self.space.used(),
            external: self.external,
        }
    }

    /// Whether a pause should come before `size` more bytes are allocated.
    pub(super) fn is_due(&self, size: usize) -> bool {
        let is_pressed = self.is_generational() && (self.log.is_due() || self.policy.is_in_debt());
        self.policy.is_due(size) || is_pressed || self.stress.is_some()
    }

    pub(super) fn check_size(&self, size: usize) -> Result<(), Error> {
        crate::pool::check_size(size, H::ALIGN)?;
        if size > self.limits.largest {
            Err(Error::TooLarge { size })
        } else {
            Ok(())
        }
    }

    /// Whether `size` bytes would fit beside the old objects, if they were packed.
    pub(super) fn might_fit(&self, size: usize) -> bool {
        size <= self.limits.ceiling.saturating_sub(self.space.old())
    }

    /// Empties a work list, and bounds it for a trace of `bytes` bytes.
    pub(super) fn reset_work_list(&self, list: &WorkList, bytes: usize) {
        list.reset(if self.stress.is_some() { 0 } else { bytes });
    }

    /// Attaches a buffer, unless the ceiling or the system refuses.
    ///
    /// # Safety
    ///
    /// The caller owns `member`, which is attached and has no buffer. The size has been checked.
    pub(super) unsafe fn fill(
        &mut self,
        member: &Member,
        Want { size, is_blank }: Want,
    ) -> Option<Contents> {
        let is_single = size > LARGE || self.stress.is_some();
        let (buffer, contents) = if size > LARGE {
            let watched = if is_blank {
                State::WATCHED
            } else {
                State::YOUNG
            };
            self.take_young(size..=size, State::YOUNG | State::LARGE | watched)?
        } else {
            (self.find_small(size, is_single)?, Contents::Unknown)
        };
        let buffer = if is_single {
            buffer.split(size).0
        } else {
            buffer
        };
        // SAFETY: the memory is free and aligned, and the heap's lock excludes flips.
        unsafe {
            self.members.activate(member);
            if is_single {
                member.point.attach_single(buffer.first(), size);
            } else {
                member.point.attach(buffer.first(), buffer.size());
            }
        }
        if buffer.state().has(State::YOUNG) {
            buffer.chunk.occupied().set(buffer.granules());
        } else {
            buffer.occupy_as_old();
            self.holes.used(buffer);
            // Where only whole collections run, holes are there to be used up first.
            self.policy.count(if self.is_generational() {
                buffer.size()
            } else {
                0
            });
        }
        Some(contents)
    }

    /// Young pages, or a hole among old objects: those are for survivors, if there are minor collections.
    fn find_small(&mut self, size: usize, is_single: bool) -> Option<Span<H>> {
        let worthwhile = size.max(WORTHWHILE_HOLE);
        let hole = (!self.is_generational())
            .then(|| self.holes.find(&self.space, worthwhile, Effort::Brief));
        let share = if is_single {
            0
        } else {
            self.policy.buffer_size(self.members.active().len())
        };
        let take = |bytes| Some(self.take_young(bytes, State::YOUNG | State::MOVING)?.0);
        let span = hole
            .flatten()
            .or_else(|| span_sizes(size, share).into_iter().find_map(take));
        span.or_else(|| self.holes.find(&self.space, size, Effort::Exhaustive))
    }

    fn take_young(
        &mut self,
        bytes: RangeInclusive<usize>,
        state: State,
    ) -> Option<(Span<H>, Contents)> {
        let (span, is_zero) = self.space.take(&Request {
            bytes,
            state,
            ceiling: self.limits.ceiling,
        })?;
        self.policy.count(span.size());
        Some((
            span,
            if is_zero {
                Contents::Zero
            } else {
                Contents::Unknown
            },
        ))
    }

    /// Empties a member's point, and makes the unused part of its buffer available. Returns the bytes
    /// that were committed.
    ///
    /// # Safety
    ///
    /// As for [`AllocationPoint::detach`](crate::AllocationPoint::detach), and the member is this heap's.
    pub(super) unsafe fn take_back(&mut self, member: &Member) -> usize {
        // SAFETY: by the caller's promise.
        let Some(buffer) = (unsafe { member.point.detach() }) else {
            return 0;
        };
        self.stats.bytes_allocated += buffer.committed as u64;
        let rest = if member.is_held.take() {
            release::<H>(buffer)
        } else {
            Some(self.settle(buffer))
        };
        if let Some(rest) = rest.filter(|rest| !rest.state().has(State::LARGE)) {
            let is_young = rest.state().has(State::YOUNG);
            let freed = self.space.free_empty(rest.chunk, rest.pages());
            self.policy.refund(if is_young { freed } else { 0 });
        }
        buffer.committed
    }

    /// Makes a buffer's committed bytes objects for good, and returns the rest.
    fn settle(&mut self, buffer: Buffer) -> Span<H> {
        let (objects, rest) = split::<H>(buffer);
        rest.chunk.occupied().clear(rest.granules());
        if !objects.state().has(State::YOUNG) {
            rest.chunk.marks().clear(rest.granules());
            self.space.count_old(objects.size());
            // They were initialised without the barrier.
            if self.is_generational() && objects.size() > 0 {
                self.log.dirty(objects);
            }
        }
        rest
    }

    /// Flips every active point, so that the heap can be walked. Returns the bytes of the large
    /// objects whose commits will now fail.
    ///
    /// # Safety
    ///
    /// Every mutator is stopped, or is the caller.
    pub(super) unsafe fn flip(&mut self) -> usize {
        let (mut interrupted, active) = (0, self.members.active().len());
        for place in (0..active).rev() {
            // SAFETY: by the caller's promise, and the heap's lock is held, which excludes fills.
            unsafe {
                let member = self.members.get(place);
                member.log.close();
                // A preempted thread may be between testing the limit and storing `alloc`.
                match member
                    .point
                    .flip()
                    .filter(|buffer| buffer.reserved || member.is_preemptible)
                {
                    Some(_) if member.is_held.replace(true) => {}
                    Some(buffer) => {
                        let rest = self.settle(buffer);
                        rest.set_held(true);
                        interrupted += if rest.state().has(State::LARGE) {
                            rest.size()
                        } else {
                            0
                        };
                    }
                    None => {
                        self.take_back(member);
                        self.members.deactivate(member);
                    }
                }
            }
        }
        interrupted
    }

    pub(super) fn stats(&self) -> Stats {
        let buffers = self.members.active().filter_map(|it| it.point.buffer());
        let in_buffers: u64 = buffers.map(|buffer| buffer.committed as u64).sum();
        Stats {
            collections: self.stats.minor_collections + self.stats.whole_collections,
            bytes_allocated: self.stats.bytes_allocated + in_buffers,
            bytes_resident: self.space.resident(),
            ..self.stats
        }
    }
}

/// A buffer's committed bytes, and the rest.
fn split<H: Host>(buffer: Buffer) -> (Span<H>, Span<H>) {
    // SAFETY: this heap's buffers lie in its chunks.
    unsafe { Span::new(buffer.start, buffer.size) }.split(buffer.committed)
}

/// Ends the hold on a flipped buffer, and returns what was held. With nothing held, its chunk may be gone.
fn release<H: Host>(buffer: Buffer) -> Option<Span<H>> {
    let rest = (buffer.committed < buffer.size).then(|| split::<H>(buffer).1)?;
    rest.set_held(false);
    Some(rest)
}
