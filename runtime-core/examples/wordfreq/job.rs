//! The threads: workers that count into tables of their own and merge them, and one that waits.

use super::Failure;
use super::input::Input;
use super::options::Options;
use super::table::{self, Table, Tables};
use runtime_core::{Error, Mutator, Root, Runtime, class};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;
use std::{mem, thread};

class! {
    struct Progress { bytes: i64 as volatile, finished: i32 }
}

/// Counts the words of `input`, and prints the most frequent to `out`.
pub(crate) fn count_words(
    runtime: &Runtime,
    options: &Options,
    input: Input<'_>,
    out: impl Write,
) -> Result<(), Failure> {
    let tables = Tables::new(runtime)?;
    let mut m = runtime.attach("main")?;
    let total = tables.create(&mut m)?;
    let progress = m.new_object(&runtime.class()?)?.root();
    drop(m);

    let job = Job {
        options,
        runtime,
        tables,
        total,
        progress,
        size: input.size(),
        input: Mutex::new(Some(input)),
    };
    job.run_workers()?;
    job.print(out)
}

/// What the threads share.
struct Job<'a, 'i> {
    options: &'a Options,
    runtime: &'a Runtime,
    tables: Tables,
    total: Root<Table>,
    progress: Root<Progress>,
    /// The bytes to read, if that is known.
    size: Option<u64>,
    /// Taken away by the first worker to fail, which stops the others.
    input: Mutex<Option<Input<'i>>>,
}

impl Job<'_, '_> {
    fn run_worker(&self) -> Result<(), Failure> {
        let mut m = self.runtime.attach("worker")?;
        let result = self.count(&mut m);
        m.blocked(|| self.input.lock().unwrap().take_if(|_| result.is_err()));
        m.synchronized(&self.progress, |m| {
            self.progress.get(m).cell(Progress::finished).add(1);
            m.notify_all(&self.progress)
        })?;
        result
    }

    fn count(&self, m: &mut Mutator) -> Result<(), Failure> {
        // The workers' own tables are kept to a small share of the heap.
        let Options { heap, threads, .. } = *self.options;
        let batch_words = (heap.unwrap_or(usize::MAX) / threads / 512).clamp(16, 1 << 14);
        let next_piece = || {
            self.input
                .lock()
                .unwrap()
                .as_mut()
                .map_or(Ok(None), Input::next_piece)
        };

        let mut batch = self.tables.create(m)?;
        while let Some((text, bytes)) = m.blocked(next_piece)? {
            for word in text.split_whitespace() {
                let word = m.new_string(word)?.root();
                if self.tables.add(m, &batch, &word, 1)? == batch_words {
                    let full = mem::replace(&mut batch, self.tables.create(m)?);
                    self.tables.merge(m, full, &self.total)?;
                }
            }
            self.progress.get(m).cell(Progress::bytes).add(bytes as i64);
        }
        Ok(self.tables.merge(m, batch, &self.total)?)
    }

    fn run_workers(&self) -> Result<(), Failure> {
        thread::scope(|scope| {
            let workers = (0..self.options.threads)
                .map(|_| thread::Builder::new().spawn_scoped(scope, || self.run_worker()))
                .collect::<io::Result<Vec<_>>>()?;
            self.follow(|| workers.iter().all(|worker| worker.is_finished()))?;
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap())
        })
    }

    /// Waits for the workers, and draws their progress on a terminal. `all_ended` covers a worker
    /// that panics, and so never reports.
    fn follow(&self, all_ended: impl Fn() -> bool) -> Result<(), Error> {
        const WIDTH: u64 = 40;
        let threads = self.options.threads as i32;
        let size = self.size.unwrap_or(0).max(1);
        let draw = |line: &str| {
            if self.size.is_some() && io::stderr().is_terminal() {
                _ = write!(io::stderr(), "\r\x1b[K{line}");
            }
        };
        let mut m = self.runtime.attach("main")?;
        m.synchronized(&self.progress, |m| {
            while self.progress.get(m).get(Progress::finished) < threads && !all_ended() {
                let bytes = self.progress.get(m).get(Progress::bytes) as u64;
                let bar = "#".repeat((bytes.min(size) * WIDTH / size) as usize);
                m.blocked(|| draw(&format!("[{bar:0$}] {1} MiB", WIDTH as usize, bytes >> 20)));
                m.wait(&self.progress, Some(Duration::from_millis(100)))?;
            }
            draw("");
            Ok(())
        })
    }

    fn print(&self, out: impl Write) -> Result<(), Failure> {
        let mut m = self.runtime.attach("main")?;
        let written = m.synchronized(&self.total, |m| {
            let mut best = BinaryHeap::new();
            for (word, count) in table::counts(self.total.get(m)) {
                let row = (Reverse(count), word);
                if self.options.top == 0 || best.len() < self.options.top {
                    best.push(row);
                } else if let Some(mut worst) = best.peek_mut().filter(|worst| row < **worst) {
                    *worst = row;
                }
            }
            let mut rows = best.into_vec();
            rows.sort_unstable();
            let mut out = BufWriter::new(out);
            rows.iter()
                .try_for_each(|(count, word)| writeln!(out, "{}\t{word}", count.0))?;
            out.flush()
        });
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}
