//! A whole collection: pin, choose what moves, trace, and sweep, all in one pause.

use super::Stopped;
use super::copy::{Copier, Destination};
use super::mark::Marker;
use super::plan::choose;
use super::weak::Ephemerons;
use crate::heap::memory::{Card, Effort, Span, State};
use crate::heap::policy::{Aim, Census};
use crate::heap::store::Store;
use crate::heap::{Host, Scope};

impl<H: Host> Store<H> {
    pub(in crate::heap) fn collect_whole(&mut self, stopped: &Stopped<'_, H>, aim: Aim) {
        self.abandon_cycle(stopped.host);
        // Everything will be traced, so what the barrier recorded is of no use.
        self.log.drain(|_, _| {});
        let mut hint = 0;
        for card in [Card::Dirty, Card::Grey] {
            while self.space.take_cards(card, &mut hint).is_some() {}
        }
        if self.policy.is_generational() {
            self.space.spans().for_each(Span::note_occupancy);
        }
        let (census, young_survivors) = self.trace_whole(stopped, aim);
        self.space.end_trace();
        self.space.sweep_all();
        self.holes.rewind();
        self.members.note_whole_collection();
        // Where threads allocate in holes, what they put there says nothing of what will survive.
        if !self.is_generational() {
            self.space.spans().for_each(Span::note_occupancy);
        }
        self.stats.bytes_live = self.space.old();
        self.stats.whole_collections += 1;
        let young_survivors = (aim == Aim::Routine).then_some(young_survivors);
        self.policy.end_whole(
            census,
            young_survivors,
            self.usage(),
            self.is_generational(),
        );
        self.space.keep(self.policy.worth_keeping());
        self.space.trim(usize::MAX);
    }

    /// Returns what it found, and about how many bytes of that were young.
    fn trace_whole(&mut self, stopped: &Stopped<'_, H>, aim: Aim) -> (Census, usize) {
        let (host, used, old) = (stopped.host, self.space.used(), self.space.old());
        let plan = self.policy.plan_whole(aim, used);
        self.reset_work_list(stopped.grey, used);
        self.reset_work_list(&self.copies, used);
        self.space.begin_trace();
        if !plan.moves_young {
            for span in self.space.spans() {
                span.chunk
                    .change_states(span.pages(), |state| state.without(State::MOVING));
            }
        }
        let mut ephemerons = Ephemerons::new(used);
        let to = Destination {
            space: &mut self.space,
            holes: &mut self.holes,
            effort: matches!(aim, Aim::Compact { .. }).then_some(Effort::Brief),
            span: self.limits.span,
            ceiling: plan.ceiling,
        };
        to.holes.rewind();
        let marker = Marker::new(host, stopped.grey, &mut ephemerons);
        let mut copier = Copier::<H, true>::new(marker, to, &self.copies, used);
        copier.recruit = stopped.recruit.filter(|_| copier.to.effort.is_none());
        // SAFETY: the mutators are stopped.
        unsafe { host.begin(Scope::Whole) };
        self.pins.take_recent();
        stopped.keep_ambiguous(
            &self.members,
            self.pins.from(0).map(|(_, address)| address),
            &mut copier,
        );
        choose(copier.to.space, aim, plan.old_copies);
        // SAFETY: as above.
        unsafe { host.roots(&mut copier) };
        let roots = copier.references;
        copier.finish();
        let mut tally = copier.marker.tally;
        tally.add(copier.tally);
        let young_survivors = self.space.young_survivors() + (self.space.old() - old);
        (
            Census {
                live: tally.bytes,
                work: tally.work,
                roots,
            },
            young_survivors,
        )
    }
}
