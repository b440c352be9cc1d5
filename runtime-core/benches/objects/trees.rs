//! Binary-trees in plain recursion. Each tree is built with no roots, and collections come between trees.

use gc_arena::{Arena, Collect, Gc, Mutation, Rootable};
use harness::{Suite, repeat};
use runtime_core::{Class, Error, Mutator, Ref, class};

const DEPTH: u32 = 16;
const NODES: u64 = 8_449_775;

/// The depth of each short-lived tree.
fn depths() -> impl Iterator<Item = u32> {
    let trees = |depth: u32| std::iter::repeat_n(depth, 1_usize << (DEPTH - depth + 4));
    (4..=DEPTH).step_by(4).flat_map(trees)
}

class! {
    struct Node { left: Node, right: Node }
}

fn build<'m>(m: &'m Mutator, nodes: &Class<Node>, depth: u32) -> Result<Ref<'m, Node>, Error> {
    let node = m.alloc(nodes)?;
    if depth > 0 {
        node.set(Node::left, build(m, nodes, depth - 1)?);
        node.set(Node::right, build(m, nodes, depth - 1)?);
    }
    Ok(node)
}

fn count(node: Ref<Node>) -> u64 {
    1 + node.get(Node::left).map_or(0, count) + node.get(Node::right).map_or(0, count)
}

fn run(m: &mut Mutator, nodes: &Class<Node>) -> Result<u64, Error> {
    let kept = m.retry(|m| Ok(build(m, nodes, DEPTH)?.root()))?;
    let mut total = 0;
    for depth in depths() {
        total += m.retry(|m| Ok(count(build(m, nodes, depth)?)))?;
    }
    Ok(total + count(kept.get(m)))
}

#[derive(Collect)]
#[collect(no_drop)]
struct ArenaNode<'gc> {
    left: Option<Gc<'gc, ArenaNode<'gc>>>,
    right: Option<Gc<'gc, ArenaNode<'gc>>>,
}

fn arena_build<'gc>(mc: &Mutation<'gc>, depth: u32) -> Gc<'gc, ArenaNode<'gc>> {
    let child = || (depth > 0).then(|| arena_build(mc, depth - 1));
    Gc::new(
        mc,
        ArenaNode {
            left: child(),
            right: child(),
        },
    )
}

fn arena_count<'gc>(node: Gc<'gc, ArenaNode<'gc>>) -> u64 {
    1 + node.left.map_or(0, arena_count) + node.right.map_or(0, arena_count)
}

fn arena_run(pacing: gc_arena::metrics::Pacing) -> u64 {
    let mut arena = Arena::<Rootable![Gc<'_, ArenaNode<'_>>]>::new(|mc| arena_build(mc, DEPTH));
    arena.metrics().set_pacing(pacing);
    let mut total = 0;
    for depth in depths() {
        total += arena.mutate(|mc, _| arena_count(arena_build(mc, depth)));
        arena.collect_debt();
    }
    total + arena.mutate(|_, kept| arena_count(*kept))
}

pub(crate) fn bench(suite: &mut Suite) {
    use gc_arena::metrics::Pacing;
    suite.row("objects.trees_arena", |row| {
        let mut m = crate::mutator();
        let nodes = m.runtime().class().unwrap();
        let arena = |pacing| move |n| repeat(n, || assert_eq!(arena_run(pacing), NODES));
        row.ops(NODES)
            .ours("alloc", |n| {
                repeat(n, || assert_eq!(run(&mut m, &nodes).unwrap(), NODES))
            })
            .peer("gc-arena", arena(Pacing::DEFAULT))
            .peer("gc-arena, stop the world", arena(Pacing::STOP_THE_WORLD))
            .run()
    });
}
