//! Walking and checking a stopped heap. Neither changes it, so a panic in the host does no harm.

use core::ptr::NonNull;

use super::Stopped;
use crate::heap::Host;
use crate::heap::memory::{Bits, Card, Chunk, Space, Span, State, Table};
use crate::heap::store::Store;
use crate::{Error, Format, Tracer};

impl<H: Host> Store<H> {
    /// Each committed object, but for those that are about to be swept.
    pub(in crate::heap) fn objects<'a>(
        &'a self,
        stopped: &Stopped<'a, H>,
    ) -> impl Iterator<Item = Span<H>> {
        let (host, has_judged) = (stopped.host, self.cycle.has_judged());
        // SAFETY: the mutators are stopped, and nothing is forwarded between collections.
        self.space
            .spans()
            .flat_map(move |span| unsafe { span.objects(host, span.intact(has_judged)) })
    }

    /// Checks every object's size, that every reference and root leads to an object, and that the
    /// barrier reported each reference that a later pause must find.
    pub(in crate::heap) fn verify(&mut self, stopped: &Stopped<'_, H>) -> Result<(), Error> {
        self.log.sort();
        let (host, starts) = (stopped.host, Set::new(&self.space)?);
        for object in self.objects(stopped) {
            let Span { chunk, start, end } = object;
            let bits = object.granules();
            let room = if object.state().has(State::LARGE) {
                chunk.end()
            } else {
                chunk.span_around(object.split(1).0.pages().start).end
            };
            if start == end
                || end > room
                || !end.is_multiple_of(H::ALIGN)
                || chunk.occupied().find(false, bits.clone()) < bits.end
            {
                return Err(corrupt(object.first(), "the object's size is impossible"));
            }
            starts.put(object.first(), true);
        }

        let mut stray = None;
        // SAFETY: the mutators are stopped.
        unsafe {
            host.roots(&mut Visitor(|target| {
                stray = stray.or((!starts.has(target)).then_some(target))
            }))
        };
        if let Some(target) = stray {
            return Err(corrupt(
                target,
                "a root points here, but no object starts here",
            ));
        }
        for object in self.objects(stopped).map(Span::first) {
            if any_referent(host, object, |target| !starts.has(target)) {
                return Err(corrupt(object, "the object has a reference to no object"));
            }
        }
        if self.is_generational() {
            self.verify_barrier(stopped)
        } else {
            Ok(())
        }
    }

    /// An old object may refer to a young one, and a scanned one to an object that the marker does
    /// not know of, only through a logged slot or under a dirty card (heap.barrier).
    fn verify_barrier(&self, stopped: &Stopped<'_, H>) -> Result<(), Error> {
        let (host, is_marking) = (stopped.host, self.cycle.is_marking());
        let (logged, grey) = (Set::new(&self.space)?, Set::new(&self.space)?);
        if is_marking {
            stopped.grey.inspect(|object, _| grey.put(object, true));
        }
        let mut unscanned = Table::default();
        stopped
            .grey
            .inspect(|object, is_large| _ = is_large && is_marking && unscanned.push(object));
        unscanned.sort_unstable();

        let watched = self
            .objects(stopped)
            .filter(|it| it.state().has(State::WATCHED) && !it.has_card(Card::Dirty));
        for span in watched {
            let (object, slots) = (span.first(), self.log.within(span.first(), span.size()));
            // SAFETY: every reference leads to an object, and logged slots are in objects.
            let is_missed = unsafe {
                let is_black = span.state().has(State::YOUNG) || Chunk::<H>::is_marked(object);
                let is_scanned = is_marking
                    && is_black
                    && !span.has_card(Card::Grey)
                    && unscanned.binary_search(&object).is_err();
                let note = |value| {
                    slots.clone().for_each(|slot| {
                        host.scan_slot(slot, &mut Visitor(|it| logged.put(it, value)))
                    })
                };
                note(true);
                let is_missed = any_referent(host, object, |target| {
                    let is_young = Chunk::<H>::state_of(target).has(State::YOUNG);
                    let is_hidden =
                        is_scanned && !Chunk::<H>::is_marked(target) && !grey.has(target);
                    (is_young || is_hidden) && !logged.has(target)
                });
                note(false);
                is_missed
            };
            if is_missed {
                return Err(corrupt(
                    object,
                    "a reference was stored in the object without the write barrier",
                ));
            }
        }
        Ok(())
    }
}

fn corrupt(at: NonNull<u8>, problem: &'static str) -> Error {
    let address = at.addr().get();
    Error::Corrupt { address, problem }
}

/// Whether an object that a walk found has a reference for which `test` holds.
fn any_referent(
    format: &impl Format,
    object: NonNull<u8>,
    test: impl Fn(NonNull<u8>) -> bool,
) -> bool {
    let mut any = false;
    // SAFETY: it is a committed object, and the mutators are stopped.
    unsafe { format.scan(object, &mut Visitor(|target| any |= test(target))) };
    any
}

/// A tracer that moves nothing.
struct Visitor<V>(V);

impl<V: FnMut(NonNull<u8>)> Tracer for Visitor<V> {
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8> {
        self.0(object);
        object
    }
}

/// A set of the addresses at which objects can start.
struct Set<'a, F: Format> {
    space: &'a Space<F>,
    bits: Bits,
    _words: Table<u64>,
}

impl<'a, F: Format> Set<'a, F> {
    fn new(space: &'a Space<F>) -> Result<Self, Error> {
        let bits = space.len().max(1) * Chunk::<F>::GRANULES;
        let size = Bits::size(bits);
        // SAFETY: zero is a word, and the table outlives the view of it.
        unsafe {
            let words = Table::zeroed(size / 8).ok_or(Error::OutOfMemory { size })?;
            Ok(Self {
                space,
                bits: Bits::new(words.start().cast(), bits),
                _words: words,
            })
        }
    }

    fn index(&self, address: NonNull<u8>) -> Option<usize> {
        let (rank, byte) = self.space.locate(address.addr().get())?;
        let granule = byte.start / F::ALIGN;
        let is_possible = byte.start.is_multiple_of(F::ALIGN) && granule < Chunk::<F>::GRANULES;
        is_possible.then_some(rank * Chunk::<F>::GRANULES + granule)
    }

    fn has(&self, address: NonNull<u8>) -> bool {
        self.index(address)
            .is_some_and(|index| self.bits.get(index))
    }

    fn put(&self, address: NonNull<u8>, value: bool) {
        match self.index(address) {
            Some(index) if value => self.bits.set(index..index + 1),
            Some(index) => self.bits.clear(index..index + 1),
            None => {}
        }
    }
}
