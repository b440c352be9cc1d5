//! The command line of a bench binary, and the kinds of experiment that it can hold.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use crate::outside::Processes;
use crate::{Chart, Done, Entrant, Line, Record, Row, Side, program};

const ROW_BUDGET: Duration = Duration::from_secs(1);
const POINT_BUDGET: Duration = Duration::from_millis(100);

pub(crate) enum Mode {
    Once,
    Rounds,
    #[cfg(feature = "criterion")]
    Criterion(Box<criterion::Criterion>),
}

/// The experiments of one bench binary. Each runs as it is declared, if it is selected.
///
/// A chart is drawn to `docs/charts/ID.svg`. Ids of the form `FILE/PANEL` become the panels of
/// `FILE.svg`. Criterion runs rows and bars only.
pub struct Suite {
    pub(crate) mode: Mode,
    pub(crate) processes: Processes,
    filters: Vec<String>,
    exact: bool,
    out: Option<File>,
}

impl Suite {
    /// Reads the command line; see the [crate documentation](crate).
    pub fn from_args() -> Self {
        let mut suite = Self {
            mode: Mode::Once,
            processes: Processes::default(),
            filters: Vec::new(),
            exact: false,
            out: None,
        };
        #[cfg(feature = "criterion")]
        if std::env::args().any(|arg| arg == "--bench") {
            let criterion = criterion::Criterion::default()
                .sample_size(10)
                .warm_up_time(ROW_BUDGET / 4)
                .measurement_time(ROW_BUDGET);
            suite.mode = Mode::Criterion(Box::new(criterion.configure_from_args()));
            return suite;
        }
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            suite.mode = Mode::Rounds;
            match arg.as_str() {
                "--bench" => {}
                "--exact" => suite.exact = true,
                "--out" => {
                    let path = args.next().expect("--out needs a file");
                    let file = File::options().append(true).create(true).open(path);
                    suite.out = Some(file.expect("cannot open the --out file"));
                }
                _ => suite.filters.push(arg),
            }
        }
        suite
    }

    /// One workload, timed for about a second.
    pub fn row(&mut self, id: &str, define: impl FnOnce(Row<'_>) -> Done) {
        if self.selects(id) {
            let Done(records) = define(Row::new(self, id, None, ROW_BUDGET));
            self.finish(records);
        }
    }

    /// A row that is also drawn, with one bar for each contender.
    pub fn bars(&mut self, id: &str, title: &str, define: impl FnOnce(Row<'_>) -> Done) {
        self.start_chart(id, title, "", "ns");
        self.row(id, define);
    }

    /// A row for each of `xs`, timed for about 0.1 s, and drawn with one line for each contender.
    ///
    /// An axis is logarithmic if its values are positive and span a wide range.
    pub fn sweep(
        &mut self,
        id: &str,
        title: &str,
        x_label: &str,
        xs: impl IntoIterator<Item = usize>,
        mut define: impl FnMut(Row<'_>, usize) -> Done,
    ) {
        if self.start_chart(id, title, x_label, "ns") {
            let points = xs.into_iter();
            let records = points
                .flat_map(|x| define(Row::new(self, id, Some(x), POINT_BUDGET), x).0)
                .collect();
            self.finish(records);
        }
    }

    /// Figures that the caller measures, such as pauses or memory, drawn as bars. Less is better.
    pub fn figures(
        &mut self,
        id: &str,
        title: &str,
        unit: &str,
        measure: impl FnOnce() -> Vec<(Side, String, f64)>,
    ) {
        if self.start_chart(id, title, "", unit) {
            let record = |(side, name, value)| Record {
                id: id.to_owned(),
                x: None,
                side,
                name,
                value,
                unit: unit.to_owned(),
                spread: 0.0,
            };
            self.finish(measure().into_iter().map(record).collect());
        }
    }

    /// A whole program, whose entrants each answer `STEPS WORKLOAD` with a [`Pass`](crate::Pass).
    ///
    /// It gives five rows. `ID` is the time, `ID_stall` the longest gap and `ID_p999` the 99.9th
    /// percentile of the gaps, each the median of the passes. `ID_worst_stall` is the longest gap
    /// of any pass, and `ID_memory` the peak of resident memory. Selecting one measures them all.
    pub fn program(&mut self, id: &str, workload: &str, steps: u64, entrants: &[Entrant]) {
        let selected = |ending| self.selects(&format!("{id}{ending}"));
        if matches!(self.mode, Mode::Rounds) && program::FIGURES.iter().any(selected) {
            self.finish(program::measure(id, workload, steps, entrants));
        }
    }

    fn selects(&self, id: &str) -> bool {
        let matches = |filter: &String| id == filter || !self.exact && id.starts_with(filter);
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    /// Announces a chart, and returns whether it is wanted.
    fn start_chart(&mut self, id: &str, title: &str, x_label: &str, unit: &str) -> bool {
        let wanted = matches!(self.mode, Mode::Rounds) && self.selects(id);
        if wanted {
            let [id, title, x_label, unit] = [id, title, x_label, unit].map(str::to_owned);
            self.write(&Line::Chart(Chart {
                id,
                title,
                x_label,
                unit,
            }));
        }
        wanted
    }

    fn finish(&mut self, records: Vec<Record>) {
        // A JVM's profile from one workload would slow the next.
        self.processes = Processes::default();
        print!("{}", crate::table(&records));
        for record in records {
            self.write(&Line::Record(record));
        }
    }

    fn write(&mut self, line: &Line) {
        if let Some(out) = &mut self.out {
            writeln!(out, "{line}").expect("cannot write the --out file");
        }
    }
}

impl std::fmt::Debug for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Suite").finish_non_exhaustive()
    }
}
