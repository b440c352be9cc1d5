//! The second half of `cargo xtask bench`: runs the bench binaries, holds their rows to the
//! floors, and writes the reports and charts.

mod chart;
mod overview;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use harness::{Chart, Line, Record, Side};

/// A row that has a floor, as measured.
struct Outcome<'a> {
    id: &'a str,
    ratio: f64,
    peer: &'a str,
}

/// The fields of each row of a table that has comments and a heading.
fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = table.lines().filter(|line| !line.starts_with('#')).skip(1);
    rows.map(|row| row.split('\t').collect())
}

fn floors() -> impl Iterator<Item = (&'static str, f64)> {
    let rows = rows(include_str!("../../../floors.tsv"));
    rows.map(|row| (row[0], row[1].parse().expect("a floor is a number")))
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [dir, scope, prefix, benches @ ..] = &args[..] else {
        bail!("usage: report DIRECTORY floors|charts PREFIX BENCH...");
    };
    let floors: Vec<_> = floors().filter(|(id, _)| id.starts_with(prefix)).collect();
    let mut filter = vec![prefix.as_str()];
    if scope == "floors" && !floors.is_empty() {
        filter = floors
            .iter()
            .map(|&(id, _)| id)
            .chain(["--exact"])
            .collect();
    }

    let [details, report] = ["details.tsv", "report.tsv"].map(|name| Path::new(dir).join(name));
    fs::create_dir_all(dir)?;
    // A run that fails must not leave the last one's figures behind.
    fs::write(&details, "")?;
    fs::write(&report, "")?;
    for bench in benches {
        let status = Command::new(bench)
            .arg("--out")
            .arg(&details)
            .args(&filter)
            .status()?;
        ensure!(status.success(), "{bench} failed: {status}");
    }

    let (charts, records) = read(&details)?;
    ensure!(
        !records.is_empty(),
        "no benchmark's id starts with `{prefix}`"
    );
    let (text, outcomes) = judge(&floors, &records);
    fs::write(report, text)?;
    print_summary(&floors, &outcomes);
    println!("\nwrote report.tsv and details.tsv in {dir}");

    let latest = remember(&Path::new(dir).join("latest.tsv"), &records)?;
    let dir = &chart_directory(Path::new(dir), scope);
    fs::create_dir_all(dir)?;
    chart::draw_all(dir, &charts, &records)?;
    // Partial results must not replace a whole chart of the manual.
    let whole_only = scope == "charts";
    overview::draw_programs(dir, &latest, whole_only)?;
    let all_floors: Vec<_> = self::floors().collect();
    overview::draw_ratios(dir, &judge(&all_floors, &latest).1, whole_only)
}

fn read(results: &Path) -> Result<(Vec<Chart>, Vec<Record>)> {
    let (mut charts, mut records) = (Vec::new(), Vec::new());
    for line in fs::read_to_string(results)?.lines() {
        match Line::parse(line).with_context(|| format!("unreadable result: {line}"))? {
            Line::Chart(chart) => charts.push(chart),
            Line::Record(record) => records.push(record),
        }
    }
    Ok((charts, records))
}

/// Keeps the latest results of every row, so that several short runs add up to one overview.
fn remember(file: &Path, fresh: &[Record]) -> Result<Vec<Record>> {
    let mut records = if file.exists() {
        read(file)?.1
    } else {
        Vec::new()
    };
    records.retain(|old| fresh.iter().all(|it| it.id != old.id));
    records.extend_from_slice(fresh);
    let lines = records
        .iter()
        .map(|it| format!("{}\n", Line::Record(it.clone())));
    fs::write(file, lines.collect::<String>())?;
    Ok(records)
}

/// A row's primary interface, and then each peer once. A second binary may time the same peers
/// again, beside another of our interfaces.
fn contenders<'a>(records: &'a [Record], id: &str) -> Vec<&'a Record> {
    let row = || records.iter().filter(|it| it.id == id);
    let Some(ours) = row().find(|it| it.side == Side::Ours) else {
        return Vec::new();
    };
    let mut seen = std::collections::HashSet::new();
    let peers = row().filter(|it| it.side == Side::Peer && seen.insert(&it.name));
    [ours].into_iter().chain(peers).collect()
}

/// The manual's charts are tracked, so they change only when that was asked for.
fn chart_directory(results: &Path, scope: &str) -> PathBuf {
    match scope {
        "charts" => PathBuf::from("docs/charts"),
        _ => results.join("charts"),
    }
}

/// Returns the text of report.tsv, and each row's primary interface against its fastest peer.
fn judge<'a>(floors: &[(&'a str, f64)], records: &'a [Record]) -> (String, Vec<Outcome<'a>>) {
    let mut report = "id\tpeer\tours_ns\tpeer_ns\n".to_owned();
    let mut outcomes = Vec::new();
    for &(id, _) in floors {
        let row = contenders(records, id);
        let Some((&ours, peers)) = row.split_first() else {
            continue;
        };
        for peer in peers {
            let _ = writeln!(
                report,
                "{id}\t{}\t{}\t{}",
                peer.name, ours.value, peer.value
            );
        }
        outcomes.extend(harness::fastest_peer(row).map(|peer| Outcome {
            id,
            ratio: peer.value / ours.value,
            peer: &peer.name,
        }));
    }
    (report, outcomes)
}

fn print_summary(floors: &[(&str, f64)], outcomes: &[Outcome<'_>]) {
    if !floors.is_empty() {
        println!("\n{:32} {:>6} {:>7}  fastest peer", "id", "floor", "ratio");
    }
    for (id, floor) in floors {
        match outcomes.iter().find(|it| it.id == *id) {
            Some(Outcome { ratio, peer, .. }) => {
                let verdict = if ratio < floor {
                    "  BELOW THE FLOOR"
                } else {
                    ""
                };
                println!("{id:32} {floor:6.2} {ratio:7.2}  {peer}{verdict}");
            }
            None => println!("{id:32} {floor:6.2} {:>7}  no peer was measured", "-"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tracked_charts_change_only_on_request() {
        let results = Path::new("target/bench");
        assert!(chart_directory(results, "floors").starts_with(results));
        assert!(chart_directory(results, "charts").starts_with("docs"));
    }

    #[test]
    fn the_first_interface_meets_each_peer_once() {
        let record = |side, name: &str, value| Record {
            id: "row".into(),
            x: None,
            side,
            name: name.into(),
            value,
            unit: "ns".into(),
            spread: 0.0,
        };
        let records = [
            record(Side::Ours, "raw", 2.0),
            record(Side::Ours, "guard", 1.0),
            record(Side::Peer, "slow", 9.0),
            record(Side::Peer, "quick", 6.0),
            record(Side::Peer, "quick", 5.0),
        ];
        let (report, outcomes) = judge(&[("row", 1.0), ("absent", 1.0)], &records);
        assert_eq!(
            report,
            "id\tpeer\tours_ns\tpeer_ns\nrow\tslow\t2\t9\nrow\tquick\t2\t6\n"
        );
        let outcomes: Vec<_> = outcomes.iter().map(|it| (it.peer, it.ratio)).collect();
        assert_eq!(outcomes, [("quick", 3.0)]);
    }
}
