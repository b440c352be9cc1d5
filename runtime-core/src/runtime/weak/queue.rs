//! The objects to be queued when they die, and the queue.

use super::Address;
use super::list::{Budget, List, Refused};
use alloc_point::Scope;
use std::collections::LinkedList;

/// Its nodes pass to another chain with no allocation.
type Chain = LinkedList<Address>;

#[derive(Default)]
pub(crate) struct Queue {
    /// Each entry is the one node that it will need in the queue.
    watched: List<Chain>,
    /// What marking has found dead and has yet to trace. Minor collections run meanwhile.
    dead_old: Chain,
    /// The same for a minor or whole collection.
    dead: Chain,
    /// The part of the queue that the trace in progress has yet to come to.
    untraced: Chain,
    /// The rest of the queue. Every object in it is old.
    ready: Chain,
}

impl Queue {
    pub(crate) fn watch(&mut self, object: Address) -> Result<(), Refused> {
        self.watched.push(Chain::from([object]))
    }

    pub(crate) fn pop(&mut self) -> Option<Address> {
        self.untraced.pop_front().or_else(|| self.ready.pop_front())
    }

    pub(crate) fn queued(&self) -> impl Iterator<Item = Address> {
        self.untraced.iter().chain(&self.ready).copied()
    }

    /// Starts a pass of [`trace_queued`](Self::trace_queued).
    pub(super) fn rewind_queued(&mut self, scope: Scope) {
        if scope != Scope::Young {
            self.untraced.append(&mut self.ready);
            // Only marking that was cancelled leaves any.
            self.untraced.append(&mut self.dead_old);
        }
    }

    /// Keeps the next piece of the queue alive.
    pub(super) fn trace_queued(
        &mut self,
        budget: &mut Budget,
        trace: impl FnMut(Address) -> Address,
    ) {
        if budget.scope() != Scope::Young {
            transfer(&mut self.untraced, &mut self.ready, budget, trace);
        }
    }

    /// Starts a pass of [`select`](Self::select), and says whether it could find anything.
    pub(super) fn rewind_watched(&mut self, scope: Scope) -> bool {
        self.watched.rewind(scope);
        self.watched.has_entries(scope)
    }

    /// Sets aside the next piece's dead objects. They are traced only once all have been found, so
    /// that those which refer to each other are queued together.
    pub(super) fn select(
        &mut self,
        budget: &mut Budget,
        mut survivor: impl FnMut(Address) -> Option<Address>,
    ) {
        let dead = match budget.scope() {
            Scope::Old => &mut self.dead_old,
            Scope::Young | Scope::Whole => &mut self.dead,
        };
        let keep = |node: &mut Chain| {
            let object = node.front_mut().expect("an entry is one node");
            survivor(*object).map(|new| *object = new).is_some()
        };
        self.watched
            .retain(budget, keep, |mut node| dead.append(&mut node));
        self.watched.promote(budget.scope());
    }

    /// Keeps and queues the next piece of what was set aside.
    pub(super) fn resurrect(&mut self, budget: &mut Budget, trace: impl FnMut(Address) -> Address) {
        let dead = match budget.scope() {
            Scope::Old => &mut self.dead_old,
            Scope::Young | Scope::Whole => &mut self.dead,
        };
        transfer(dead, &mut self.ready, budget, trace);
    }
}

fn transfer(
    from: &mut Chain,
    to: &mut Chain,
    budget: &mut Budget,
    mut trace: impl FnMut(Address) -> Address,
) {
    for _ in 0..budget.take(from.len()) {
        let mut node = from.split_off(from.len() - 1);
        node.iter_mut().for_each(|object| *object = trace(*object));
        to.append(&mut node);
    }
}
