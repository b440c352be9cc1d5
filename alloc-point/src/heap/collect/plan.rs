//! Which spans a whole collection empties.

use crate::Format;
use crate::heap::memory::{Space, Span, State};
use crate::heap::policy::Aim;

const GRADES: usize = 64;

/// Sets the old spans moving, sparsest first, as far as `budget` bytes of copies allow. It goes by
/// their noted occupancy.
pub(super) fn choose<F: Format>(space: &Space<F>, aim: Aim, mut budget: usize) {
    let grades = match aim {
        Aim::Routine => GRADES / 2,
        Aim::Thorough => GRADES,
        Aim::Compact { .. } => GRADES - 1,
    };
    let candidate = |span: Span<F>| {
        // Emptying a part of a span frees little, so only a thorough collection tries.
        let is_anchored = || {
            span.is_held()
                || span
                    .pages()
                    .any(|page| span.chunk.state(page).has(State::PINNED))
        };
        if span.state().has(State::YOUNG | State::LARGE) || aim != Aim::Thorough && is_anchored() {
            return None;
        }
        let bytes = span.occupancy();
        Some((bytes.saturating_sub(1) * GRADES / span.size(), bytes))
            .filter(|&(grade, _)| grade < grades)
    };

    let mut allowed = [0; GRADES];
    for (grade, bytes) in space.spans().filter_map(candidate) {
        allowed[grade] += bytes;
    }
    for bytes in &mut allowed {
        *bytes = budget.min(*bytes);
        budget -= *bytes;
    }
    for span in space.spans() {
        // A compaction also finds room in holes, so its last span may exceed the budget.
        let fits = |&(grade, bytes): &(usize, usize)| match aim {
            Aim::Compact { .. } => allowed[grade] > 0,
            _ => allowed[grade] >= bytes,
        };
        if let Some((grade, bytes)) = candidate(span).filter(fits) {
            allowed[grade] = allowed[grade].saturating_sub(bytes);
            span.chunk
                .change_states(span.pages(), |state| state | State::MOVING);
        }
    }
}
