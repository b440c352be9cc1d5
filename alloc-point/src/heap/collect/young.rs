//! A minor collection. It visits the survivors, and of the rest only what was written since the last
//! pause. Whatever survives is old (heap.minor).

use super::Stopped;
use super::copy::{Copier, Destination};
use super::mark::Marker;
use super::prefetch::prefetch;
use crate::heap::memory::{Effort, State};
use crate::heap::policy::{Minor, Usage};
use crate::heap::store::Store;
use crate::heap::{Host, Scope};

impl<H: Host> Store<H> {
    /// If `wholesale`, every young object is promoted where it is, untraced.
    pub(in crate::heap) fn collect_young(&mut self, stopped: &Stopped<'_, H>, wholesale: bool) {
        let (host, young) = (stopped.host, self.policy.allocated().min(self.space.used()));
        let (is_marking, has_judged) = (self.cycle.is_marking(), self.cycle.has_judged());
        let usage = Usage {
            pages: self.space.used() - young,
            ..self.usage()
        };
        let effort = match self.policy.depends_on_holes(usage) {
            true => Effort::Patient,
            false => Effort::Brief,
        };
        self.reset_work_list(&self.copies, (young + 1).saturating_mul(2));
        let mut marker = Marker::new(host, stopped.grey, &mut self.cycle.ephemerons);
        if wholesale {
            // They become black, so what they refer to must be shaded (heap.shade).
            self.space.mark_young();
            for span in self
                .space
                .young_spans()
                .filter(|span| is_marking && !span.state().has(State::WATCHED))
            {
                // SAFETY: nothing has moved, and a young object refers only to intact ones.
                unsafe {
                    for object in span.objects(host, span.chunk.occupied()) {
                        host.scan(object.first(), &mut marker);
                    }
                }
            }
            self.space.sweep_young();
        }
        let to = Destination {
            space: &mut self.space,
            holes: &mut self.holes,
            effort: Some(effort),
            span: self.limits.span,
            ceiling: self.limits.ceiling,
        };
        let mut copier = Copier::<H, false>::new(marker, to, &self.copies, young);
        (copier.is_marking, copier.has_judged) = (is_marking, has_judged);
        // SAFETY: the mutators are stopped.
        unsafe { host.begin(Scope::Young) };
        let recent = self.pins.take_recent();
        stopped.keep_ambiguous(
            &self.members,
            self.pins.from(recent).map(|(_, address)| address),
            &mut copier,
        );
        let before = copier.references;
        // SAFETY: as above.
        unsafe { host.new_roots(&mut copier) };
        let roots = copier.references - before;
        let needs_log = is_marking || !wholesale;
        let overflowed = self.log.drain(|slot, later| {
            if needs_log {
                prefetch(later);
                // SAFETY: the barrier logged it, and its object has been neither moved nor swept.
                unsafe { host.scan_slot(slot, &mut copier) };
                // At once, so that what the slot leads to ends up together.
                copier.scan_nearby();
            }
        });
        if overflowed {
            copier.expect_cards();
        }
        copier.finish();
        let (survivors, references) = (copier.tally, copier.references);
        self.cycle.tally.add(copier.marker.finish());
        self.space.sweep_young();
        self.stats.minor_collections += 1;
        let minor = Minor {
            survivors: survivors.bytes,
            work: survivors.work + references - roots,
            roots,
        };
        self.policy
            .end_minor((!wholesale).then_some(minor), self.usage());
    }
}
