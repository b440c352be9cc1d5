//! From ambiguous words and pins to the objects that they point into (heap.pin.first).

use core::ptr::NonNull;
use std::collections::BTreeMap;

use super::Stopped;
use super::copy::Copier;
use super::mark::Marker;
use crate::heap::Host;
use crate::heap::member::Members;
use crate::heap::memory::{Chunk, Space, Span, State, Table};
use crate::{Format, Tracer};

/// The addresses that [`Pinned`](crate::Pinned) guards hold, by serial number.
#[derive(Default)]
pub(in crate::heap) struct Pins {
    addresses: BTreeMap<u64, usize>,
    next: u64,
    /// The first that was made since the last pause. Only those can be of young objects.
    recent: u64,
}

impl Pins {
    pub(in crate::heap) fn insert(&mut self, address: usize) -> u64 {
        self.addresses.insert(self.next, address);
        self.next += 1;
        self.next - 1
    }

    pub(in crate::heap) fn remove(&mut self, key: u64) {
        self.addresses.remove(&key);
    }

    /// Each key from `first` on, with its address.
    pub(super) fn from(&self, first: u64) -> impl Iterator<Item = (u64, usize)> {
        self.addresses
            .range(first..)
            .map(|(&key, &address)| (key, address))
    }

    /// The first key made since this was last called.
    pub(super) fn take_recent(&mut self) -> u64 {
        core::mem::replace(&mut self.recent, self.next)
    }
}

/// Something that keeps the objects that ambiguous words point into.
pub(super) trait Keeper<F: Format> {
    fn space(&self) -> &Space<F>;

    /// Whether objects in such a page concern it.
    fn wants(&self, state: State) -> bool;

    /// # Safety
    ///
    /// `object` is a committed object in such a page, and nothing has moved.
    unsafe fn keep(&mut self, object: NonNull<u8>);
}

impl<F: Format, const WHOLE: bool> Keeper<F> for Copier<'_, F, WHOLE> {
    fn space(&self) -> &Space<F> {
        self.to.space
    }

    fn wants(&self, state: State) -> bool {
        self.is_marking || state.has(State::YOUNG)
    }

    unsafe fn keep(&mut self, object: NonNull<u8>) {
        // SAFETY: by the caller's promise.
        unsafe {
            if WHOLE || Chunk::<F>::state_of(object).has(State::YOUNG) {
                self.pin(object);
            } else {
                _ = self.marker.trace(object);
            }
        }
    }
}

impl<F: Format> Keeper<F> for (&Space<F>, &mut Marker<'_, F>) {
    fn space(&self) -> &Space<F> {
        self.0
    }

    fn wants(&self, _: State) -> bool {
        true
    }

    unsafe fn keep(&mut self, object: NonNull<u8>) {
        // SAFETY: by the caller's promise.
        _ = unsafe { self.1.trace(object) };
    }
}

impl<H: Host> Stopped<'_, H> {
    /// Keeps whatever the stacks, the host's ambiguous words and `pins` point into. Nothing has moved.
    pub(super) fn keep_ambiguous(
        &self,
        members: &Members,
        pins: impl Iterator<Item = usize>,
        keeper: &mut impl Keeper<H>,
    ) {
        self.keep_all(keeper, |mut suspect| {
            pins.for_each(&mut suspect);
            self.stacks.scan(&mut suspect);
            // A preempted commit may hold only the end of its object in a register (heap.pin.last).
            let preemptible = members.active().filter(|member| member.is_preemptible);
            for buffer in preemptible.filter_map(|member| member.point.buffer()) {
                if buffer.committed > 0 {
                    suspect(buffer.rest().addr().get() - 1);
                }
            }
            // SAFETY: the mutators are stopped.
            unsafe { self.host.ambiguous_roots(&mut suspect) };
        });
    }

    /// Keeps whatever the addresses that `list` gives point into.
    pub(super) fn keep_all(
        &self,
        keeper: &mut impl Keeper<H>,
        list: impl FnOnce(&mut dyn FnMut(usize)),
    ) {
        const FEW: usize = 64;
        // Sorted, they need one walk of each span. The first few go at once, to spare most pauses a table.
        let (mut seen, mut later) = (0, Table::default());
        list(&mut |address| {
            if let Some(byte) = locate(keeper, address) {
                seen += 1;
                if seen <= FEW || !later.push(address) {
                    self.keep_around(byte, None, keeper);
                }
            }
        });
        later.sort_unstable();
        let mut previous = None;
        for &address in later.iter() {
            if let Some(byte) = locate(keeper, address) {
                previous = self.keep_around(byte, previous, keeper).or(previous);
            }
        }
    }

    /// Keeps and returns the object around a byte. `previous` is one that starts no later.
    fn keep_around(
        &self,
        byte: Span<H>,
        previous: Option<Span<H>>,
        keeper: &mut impl Keeper<H>,
    ) -> Option<Span<H>> {
        let span = byte.chunk.span_around(byte.pages().end - 1);
        let nearer =
            previous.filter(|it| it.chunk.at(0) == byte.chunk.at(0) && it.start > span.start);
        let before = Span {
            start: nearer.unwrap_or(span).start,
            end: byte.end.next_multiple_of(H::ALIGN),
            ..byte
        };
        // SAFETY: the walk starts at a span or an object, and nothing has moved.
        unsafe {
            let object = before
                .objects(self.host, byte.chunk.occupied())
                .last()
                .filter(|it| it.end > byte.start)?;
            keeper.keep(object.first());
            Some(object)
        }
    }
}

/// The byte at an address, if it is in a page that the keeper wants.
fn locate<F: Format>(keeper: &impl Keeper<F>, address: usize) -> Option<Span<F>> {
    let (_, byte) = keeper.space().locate(address)?;
    keeper.wants(byte.state()).then_some(byte)
}
