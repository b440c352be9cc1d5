//! A random graph. Each step rewires an old vertex and hangs a new label on it.

use crate::{Random, Running};
use harness::{Gaps, Pass};
use runtime_core::{Array, Class, Error, Mutator, Root, class};

class! {
    struct Vertex { left: Vertex, right: Vertex, label: Label, id: i64 }
}

class! {
    struct Label { step: i64, weight: i64 }
}

struct Graph {
    vertices: Root<Array<Vertex>>,
    labels: Class<Label>,
    random: Random,
}

impl Graph {
    /// Returns a sum of what the vertex loses.
    fn rewire(&mut self, m: &mut Mutator, at: usize, step: u64) -> Result<u64, Error> {
        let label = m.new_object(&self.labels)?;
        let vertices = self.vertices.get(label.mutator());
        let vertex = vertices.load(at)?.expect("a vertex");
        let target = self.random.below(vertices.len());
        let lost_edge = vertex.get(Vertex::left).map_or(0, |it| it.get(Vertex::id));
        let lost_label = vertex
            .get(Vertex::label)
            .map_or(0, |it| it.get(Label::step) + it.get(Label::weight));
        label.set(Label::step, step as i64);
        label.set(Label::weight, target as i64);
        vertex.set(Vertex::left, vertex.get(Vertex::right));
        vertex.set(Vertex::right, vertices.load(target)?);
        vertex.set(Vertex::label, label);
        Ok((lost_edge + lost_label) as u64)
    }
}

pub(crate) fn start(mut m: Mutator, size: usize) -> Result<Running, Error> {
    let runtime = m.runtime().clone();
    let mut graph = Graph {
        vertices: m.new_array(&runtime.class()?, size)?.root(),
        labels: runtime.class()?,
        random: Random(1),
    };
    let class = runtime.class::<Vertex>()?;
    for id in 0..size {
        let vertex = m.new_object(&class)?;
        vertex.set(Vertex::id, id as i64);
        graph.vertices.get(vertex.mutator()).store(id, vertex)?;
    }
    // Twice round, for the two edges.
    for at in 0..2 * size {
        graph.rewire(&mut m, at % size, 0)?;
    }
    Ok(Box::new(move |steps| {
        let (mut sum, mut gaps) = (0, Gaps::start(steps));
        for step in 0..steps {
            let at = graph.random.below(size);
            sum += graph.rewire(&mut m, at, step)?;
            gaps.after(step);
        }
        Ok(Pass::of(&[gaps], sum))
    }))
}
