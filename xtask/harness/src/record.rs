//! Results: as a table for people, and as tab-separated lines for `cargo xtask bench`.

use std::fmt::{self, Write};

/// Whose code a contender is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// One of this project's interfaces.
    Ours,
    /// What a user would use otherwise.
    Peer,
}

/// The result of one contender.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The row or chart.
    pub id: String,
    /// The point of a sweep.
    pub x: Option<usize>,
    /// Whose code ran.
    pub side: Side,
    /// The contender.
    pub name: String,
    /// The median. Less is better.
    pub value: f64,
    /// The unit of `value`.
    pub unit: String,
    /// The interquartile range as a share of `value`.
    pub spread: f64,
}

/// How to draw the records of one id.
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// `FILE` or `FILE/PANEL`.
    pub id: String,
    /// The caption.
    pub title: String,
    /// What a sweep varies. Empty for bars.
    pub x_label: String,
    /// The unit of the values.
    pub unit: String,
}

/// One line of a bench binary's `--out` file.
#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    /// A chart to draw.
    Chart(Chart),
    /// A result.
    Record(Record),
}

impl Line {
    /// Reads what `Display` wrote.
    pub fn parse(line: &str) -> Option<Self> {
        Some(match line.split('\t').collect::<Vec<_>>()[..] {
            ["chart", id, title, x_label, unit] => Self::Chart(Chart {
                id: id.into(),
                title: title.into(),
                x_label: x_label.into(),
                unit: unit.into(),
            }),
            [side @ ("ours" | "peer"), id, x, name, value, unit, spread] => Self::Record(Record {
                id: id.into(),
                x: x.parse().ok(),
                side: if side == "ours" {
                    Side::Ours
                } else {
                    Side::Peer
                },
                name: name.into(),
                value: value.parse().ok()?,
                unit: unit.into(),
                spread: spread.parse().ok()?,
            }),
            _ => return None,
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chart(it) => write!(
                f,
                "chart\t{}\t{}\t{}\t{}",
                it.id, it.title, it.x_label, it.unit
            ),
            Self::Record(it) => {
                let side = if it.side == Side::Ours {
                    "ours"
                } else {
                    "peer"
                };
                let x = it.x.map(|x| x.to_string()).unwrap_or_default();
                write!(f, "{side}\t{}\t{x}\t{}\t", it.id, it.name)?;
                write!(f, "{:.4}\t{}\t{:.3}", it.value, it.unit, it.spread)
            }
        }
    }
}

/// The peer to beat among the records of one row.
pub fn fastest_peer<'a>(row: impl IntoIterator<Item = &'a Record>) -> Option<&'a Record> {
    let peers = row.into_iter().filter(|it| it.side == Side::Peer);
    peers.min_by(|a, b| a.value.total_cmp(&b.value))
}

/// Lays out records, with each of ours as a multiple of the speed of its row's fastest peer.
pub fn table(records: &[Record]) -> String {
    let mut text = String::new();
    for row in records.chunk_by(|a, b| (&a.id, a.x) == (&b.id, b.x)) {
        let mut label = match row[0].x {
            Some(x) => format!("{} {x}", row[0].id),
            None => row[0].id.clone(),
        };
        for Record {
            side,
            name,
            value,
            unit,
            spread,
            ..
        } in row
        {
            let spread = spread * 50.0;
            let (shown, unit) = match unit.as_str() {
                "ns" if row.iter().any(|it| it.value >= 1e6) => (value / 1e6, "ms"),
                unit => (*value, unit),
            };
            let _ = write!(
                text,
                "{label:32} {name:32} {shown:13.2} {unit} ±{spread:2.0}%"
            );
            if let (Side::Ours, Some(peer)) = (side, fastest_peer(row)) {
                let _ = write!(text, " {:7.2}x {}", peer.value / value, peer.name);
            }
            text.push('\n');
            label.clear();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_a_round_trip() {
        for text in [
            "chart\ta/b\tA title\t\tms",
            "ours\ta\t7\traw\t1.5000\tns\t0.010",
        ] {
            assert_eq!(Line::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(Line::parse("peer\ta\t\traw\tfast\tns\t0"), None);
    }
}
