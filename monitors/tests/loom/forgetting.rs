//! Words that are forgotten or moved while their holder runs and a rival revokes.

use std::ptr::NonNull;

use super::*;

#[test]
fn forgetting_a_held_word_races_with_a_revocation() {
    for (policy, inflated) in [(ONE_BY_ONE, false), (IN_BULK, false), (ONE_BY_ONE, true)] {
        shallow_model(1, move || {
            let mut holder = Actor::first(policy);
            let mut forgetter = holder.another();
            holder.visit(0);
            holder.enter(1);
            if inflated {
                forgetter.hash(1);
            }
            let forgetter = forgetter.spawn(|it| {
                it.world.monitors.forget(&it.world.objects[1].word).unwrap();
                it.try_visit(1);
            });
            let rival = holder.another().spawn(|rival| rival.try_visit(0));
            holder.try_visit(0);
            forgetter.join().unwrap();
            assert!(!holder.owner.holds(&holder.world.objects[1].word));
            holder.visit(1);
            holder.finish([rival]);
        });
    }
}

#[test]
fn a_held_word_moves_while_its_holder_uses_another() {
    for policy in [ONE_BY_ONE, THIN] {
        shallow_model(2, move || {
            let mut holder = Actor::first(policy);
            let mut from = Box::new(LockWord::new());
            assert!(holder.owner.try_enter(&from, || &holder.world.class));
            let mover = holder.another().spawn(move |mover| {
                let address = NonNull::from(&*from);
                // Both boxes are alive, so the addresses differ.
                let moved = Box::new(std::mem::take(&mut *from));
                mover.world.monitors.moved(address, &moved);
                assert!(!mover.owner.try_enter(&moved, || &mover.world.class));
                moved
            });
            holder.visit(0);
            let moved = mover.join().unwrap();
            holder.owner.exit(&moved).unwrap();
            holder.finish::<()>([]);
        });
    }
}
