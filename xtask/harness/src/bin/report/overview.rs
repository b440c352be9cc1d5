//! The README's charts: whole programs first, and then loops.
//!
//! | File | Shows |
//! |---|---|
//! | `programs.svg` | the heap's programs with no settings, and the locking programs |
//! | `programs_3x.svg`, `programs_1.5x.svg` | the same, with the heap's programs in equal heaps |
//! | `ratios.svg` | every other program, and then each loop, against its fastest peer |

use std::path::Path;

use anyhow::Result;
use harness::{Record, Side};

use crate::Outcome;
use crate::chart::{self, Area, Bar, Layout, OURS, PEERS};

const SETTINGS: [(&str, &str, &str); 3] = [
    ("programs.svg", "heap_default", "with default settings"),
    ("programs_3x.svg", "heap", "in 3 times its live data"),
    (
        "programs_1.5x.svg",
        "heap_tight",
        "in 1.5 times its live data",
    ),
];
const FIGURES: [(&str, &str); 3] = [
    ("", "Time"),
    ("_stall", "Longest stall"),
    ("_memory", "Peak memory"),
];
const ROW: u32 = 19;
const HEADING: u32 = 30;
const NAMES: u32 = 170;

/// The ids and labels of one section of labels.tsv.
fn section(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = crate::rows(include_str!("../../../labels.tsv"));
    rows.filter(move |row| row[1] == name)
        .map(|row| (row[0], row[2]))
}

/// A title over panels of bars, side by side.
struct Band {
    title: String,
    panels: Vec<(&'static str, Vec<Bar>)>,
    /// Whether the first panel's names serve for all.
    shared_names: bool,
}

impl Band {
    fn height(&self) -> u32 {
        let bars = self.panels.iter().map(|it| it.1.len()).max().unwrap_or(0);
        2 * HEADING + ROW * bars as u32
    }

    fn draw(&mut self, area: &Area<'_>) -> Result<()> {
        chart::write(area, &self.title, 12, 18)?;
        let area = area.margin(HEADING - 6, 0, if self.shared_names { NAMES } else { 0 }, 0);
        let areas = area.split_evenly((1, self.panels.len()));
        for (at, (area, (caption, bars))) in areas.iter().zip(&mut self.panels).enumerate() {
            if self.shared_names && at > 0 {
                bars.iter_mut().for_each(|bar| bar.label.clear());
            }
            let left = if self.shared_names { 0 } else { 110 };
            chart::write(area, caption, if self.shared_names { 0 } else { 12 }, 15)?;
            let area = area.margin(HEADING - 4, 10, 0, 0);
            chart::draw_bars(
                &area,
                bars,
                Layout {
                    left,
                    right: 80,
                    font: 14,
                },
            )?;
        }
        Ok(())
    }
}

fn bars(records: &[Record], id: &str) -> Vec<Bar> {
    let row = crate::contenders(records, id).into_iter();
    let named = |record: &Record| match record.side {
        Side::Ours => Bar {
            label: "runtime-core".to_owned(),
            ..Bar::of(record)
        },
        Side::Peer => Bar::of(record),
    };
    row.map(named).collect()
}

/// A library's name is the first word of its contenders' names.
fn best_of_each_library(mut bars: Vec<Bar>) -> Vec<Bar> {
    for bar in &mut bars {
        bar.label
            .truncate(bar.label.find([',', ' ']).unwrap_or(usize::MAX));
    }
    bars.dedup_by(|later, kept| {
        if later.label == kept.label && later.value < kept.value {
            std::mem::swap(later, kept);
        }
        later.label == kept.label
    });
    bars
}

/// With `whole_only`, a chart that lacks a row is left as it was.
pub(crate) fn draw_programs(dir: &Path, records: &[Record], whole_only: bool) -> Result<()> {
    for (file, prefix, setting) in SETTINGS {
        let heap = section("heap").map(|(name, label)| Band {
            title: format!("{label}, {setting} (less is better)"),
            panels: Vec::from(FIGURES.map(|(ending, caption)| {
                (caption, bars(records, &format!("{prefix}.{name}{ending}")))
            })),
            shared_names: true,
        });
        let locks = Band {
            title: "Threads that share data under locks: time for each operation".to_owned(),
            panels: section("locks")
                .map(|(id, label)| (label, best_of_each_library(bars(records, id))))
                .collect(),
            shared_names: false,
        };
        let mut bands: Vec<_> = heap.chain([locks]).collect();
        let wanted = bands.len();
        bands.retain(|band| band.panels.iter().all(|it| !it.1.is_empty()));
        if !bands.iter().any(|it| it.shared_names) || whole_only && bands.len() < wanted {
            continue;
        }
        chart::draw(
            &dir.join(file),
            8 + bands.iter().map(Band::height).sum::<u32>(),
            |area| {
                let mut rest = area.margin(8, 0, 0, 0);
                for band in &mut bands {
                    let top;
                    (top, rest) = rest.split_vertically(band.height());
                    band.draw(&top)?;
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}

pub(crate) fn draw_ratios(dir: &Path, outcomes: &[Outcome<'_>], whole_only: bool) -> Result<()> {
    // Bars start at a quarter, and grow by one for each doubling.
    let length = |ratio: f64| (ratio.log2() + 2.0).max(0.0);
    let mut bars = Vec::new();
    let mut whole = true;
    for (name, heading) in [("programs", "WHOLE PROGRAMS"), ("loops", "LOOPS")] {
        bars.push(Bar::heading(heading));
        for (id, label) in section(name) {
            let outcome = outcomes.iter().find(|it| it.id == id);
            whole &= outcome.is_some();
            bars.extend(outcome.map(|it| Bar {
                label: label.to_owned(),
                value: length(it.ratio),
                note: format!("{:.2}× {}", it.ratio, it.peer),
                colour: if it.ratio < 0.995 { PEERS[1] } else { OURS[0] },
                mark: Some(length(1.0)),
            }));
        }
    }
    if bars.iter().all(|it| it.mark.is_none()) || whole_only && !whole {
        return Ok(());
    }
    let title = "Speed as a multiple of the fastest peer's (log scale; the line marks 1×)";
    chart::draw(
        &dir.join("ratios.svg"),
        chart::bars_height(bars.len()),
        |area| chart::draw_titled_bars(area, title, &bars),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_floor_is_in_a_chart() {
        let mut shown: Vec<_> = ["locks", "programs", "loops"]
            .into_iter()
            .flat_map(section)
            .map(|it| it.0.to_owned())
            .collect();
        for (name, _) in section("heap") {
            shown.extend(FIGURES.map(|(ending, _)| format!("heap.{name}{ending}")));
        }
        for (id, _) in crate::floors() {
            assert!(
                shown.iter().any(|it| it == id.trim_end_matches("_cpu")),
                "{id} needs a row in labels.tsv"
            );
        }
    }
}
