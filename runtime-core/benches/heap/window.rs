//! A ring of 1 KiB messages, in which each new one takes the place of the oldest.

use crate::Running;
use harness::{Gaps, Pass};
use runtime_core::{Array, Class, Error, Mutator, Root, intrinsics};

pub(crate) const MESSAGE: usize = 1024;

struct Window {
    ring: Root<Array<Array<i8>>>,
    bytes: Class<Array<i8>>,
    sent: usize,
}

impl Window {
    /// Returns the last byte of the message that drops out.
    fn push(&mut self, m: &mut Mutator) -> Result<u64, Error> {
        let message = m.new_array(&self.bytes, MESSAGE)?;
        intrinsics::array::fill(message.elements(), (self.sent % 101) as i8);
        let ring = self.ring.get(message.mutator());
        let at = self.sent % ring.len();
        let oldest = ring.load(at)?;
        ring.store(at, message)?;
        self.sent += 1;
        Ok(oldest.map_or(Ok(0), |it| it.load(MESSAGE - 1))? as u64)
    }
}

pub(crate) fn start(mut m: Mutator, size: usize) -> Result<Running, Error> {
    let runtime = m.runtime().clone();
    let mut window = Window {
        ring: m.new_array(&runtime.class()?, size)?.root(),
        bytes: runtime.class()?,
        sent: 0,
    };
    for _ in 0..size {
        window.push(&mut m)?;
    }
    Ok(Box::new(move |steps| {
        let (mut sum, mut gaps) = (0, Gaps::start(steps));
        for step in 0..steps {
            sum += window.push(&mut m)?;
            gaps.after(step);
        }
        Ok(Pass::of(&[gaps], sum))
    }))
}
