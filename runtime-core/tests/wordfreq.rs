//! The wordfreq example, against a plain `HashMap` count.
// It needs files and threads, and megabytes of text.
#![cfg(all(feature = "runtime", not(any(loom, miri, target_family = "wasm"))))]

#[allow(dead_code, reason = "its `main`")]
#[path = "../examples/wordfreq/main.rs"]
mod example;

use runtime_core::{Config, Runtime};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

fn file(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("wordfreq-{name}"));
    fs::write(&path, contents).unwrap();
    path
}

fn arguments(options: &str, files: &[&Path]) -> Vec<OsString> {
    let options = options.split_whitespace().map(OsString::from);
    options.chain(files.iter().map(OsString::from)).collect()
}

/// The exit code, standard output and standard error. Standard input holds three words.
fn run(options: &str, files: &[&Path]) -> (ExitCode, String, String) {
    let (mut out, mut log) = (Vec::new(), Vec::new());
    let stdin = "b piped b".as_bytes();
    let code = example::wordfreq(arguments(options, files), stdin, &mut out, &mut log);
    (
        code,
        String::from_utf8(out).unwrap(),
        String::from_utf8(log).unwrap(),
    )
}

fn table(options: &str, files: &[&Path]) -> String {
    let (code, out, log) = run(options, files);
    assert_eq!((code, &*log), (ExitCode::SUCCESS, ""));
    out
}

#[track_caller]
fn assert_fails(options: &str, files: &[&Path], cause: &str) {
    let (code, out, log) = run(options, files);
    assert_eq!(
        (code, &*out, log.lines().count()),
        (ExitCode::FAILURE, "", 1),
        "{log}"
    );
    assert!(log.contains(cause), "{log}");
}

fn expected(text: &str) -> String {
    let mut counts = HashMap::<_, u64>::new();
    text.split_whitespace()
        .for_each(|word| *counts.entry(word).or_default() += 1);
    let mut rows: Vec<_> = counts.into_iter().collect();
    rows.sort_by_cached_key(|&(word, count)| {
        (Reverse(count), word.encode_utf16().collect::<Vec<_>>())
    });
    rows.iter()
        .map(|(word, count)| format!("{count}\t{word}\n"))
        .collect()
}

/// Words in several scripts, some far more frequent than others, between every kind of space.
fn mixed_text(bytes: usize, vocabulary: usize) -> String {
    let scripts = [
        '!'..='~',
        '¡'..='ÿ',
        'Ā'..='я',
        '一'..='丟',
        'ﬀ'..='ﬆ',
        '😀'..='😏',
    ];
    let spaces: Vec<_> = ('\0'..='\u{3000}').filter(|c| c.is_whitespace()).collect();
    let mut random = fastrand::Rng::with_seed(7);
    let words: Vec<String> = (0..vocabulary)
        .map(|_| {
            let pair = [0; 2].map(|_| random.choice(&scripts).unwrap());
            let length = if random.u8(..50) == 0 { 70 } else { 9 };
            (0..random.usize(1..length))
                .map(|_| {
                    let script = pair[usize::from(random.u8(..9) == 0)];
                    random.char(script.clone())
                })
                .collect()
        })
        .collect();
    let mut text = String::new();
    while text.len() < bytes {
        let common = random.usize(..vocabulary);
        text.push_str(&words[random.usize(..=common)]);
        text.extend(random.choice(&spaces));
    }
    text
}

#[test]
fn equals_a_hash_map_for_any_thread_count_through_hundreds_of_collections() {
    let text = mixed_text(9 << 20, 1000);
    let (path, expected) = (file("mixed", &text), expected(&text));
    // Emulators are slow.
    let step = if cfg!(target_arch = "x86_64") { 1 } else { 5 };
    for threads in (1..=16).step_by(step) {
        let (code, out, log) = run(
            &format!("--threads {threads} --heap 256K --top 0 --stats"),
            &[&path],
        );
        assert_eq!(code, ExitCode::SUCCESS, "{log}");
        assert!(out == expected, "{threads} threads");
        let stats: HashMap<_, _> = log
            .lines()
            .map(|line| line.split_once(": ").unwrap())
            .collect();
        assert!(stats["collections"].parse::<u32>().unwrap() >= 200, "{log}");
        for name in [
            "longest pause",
            "bytes allocated",
            "revocations",
            "inflations",
            "SIMD level",
        ] {
            assert!(stats.contains_key(name), "{log}");
        }
    }
}

#[test]
fn top_defaults_to_twenty() {
    let text = mixed_text(50_000, 300);
    let first = |lines| {
        expected(&text)
            .split_inclusive('\n')
            .take(lines)
            .collect::<String>()
    };
    let path = file("top", &text);
    assert_eq!(table("", &[&path]), first(20));
    assert_eq!(table("--top 3 --heap 1G", &[&path]), first(3));
    assert_eq!(table("--top 9999", &[&path]), expected(&text));
}

#[test]
fn ties_are_in_utf16_order_and_case_is_kept() {
    let path = file("ties", "ﬁ 😀 é Ā a A");
    assert_eq!(table("", &[&path]), "1\tA\n1\ta\n1\té\n1\tĀ\n1\t😀\n1\tﬁ\n");
}

#[test]
fn byte_order_marks_are_honoured() {
    let text = mixed_text(200_000, 300);
    let marked = format!("\u{FEFF}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert!(table("--top 0", &[&file("marked", bytes)]) == expected(&text));
    }
}

#[test]
fn words_end_with_their_file_and_may_be_very_long() {
    let long = "é".repeat(300_000);
    let files = [
        file("first", "a b"),
        file("empty", ""),
        file("last", format!("b {long}")),
    ];
    assert!(table("", &files.each_ref().map(|path| &**path)) == format!("2\tb\n1\ta\n1\t{long}\n"));
    assert_eq!(table("", &[&files[1]]), "");
}

#[test]
fn a_dash_is_standard_input() {
    assert_eq!(table("-", &[]), "2\tb\n1\tpiped\n");
    assert_eq!(
        table("- -", &[&file("beside", "a b")]),
        "3\tb\n1\ta\n1\tpiped\n"
    );
}

#[test]
fn a_bulk_rebias_counts_as_one_revocation() {
    let mut stats = Runtime::new(Config::default()).unwrap().stats();
    (stats.monitors.revocations, stats.monitors.bulk_rebiases) = (20, 1);
    assert!(example::report(&stats).contains("\nrevocations: 20\n"));
}

#[test]
fn failures_are_one_line_and_no_table() {
    let good = file("good", mixed_text(400_000, 20_000));
    assert_fails("", &[&good, Path::new("no\nsuch")], r#""no\nsuch": "#);
    assert_fails(
        "",
        &[&good, &file("latin1", b"caf\xE9 au lait")],
        "latin1\": not valid UTF-8",
    );
    assert_fails("", &[&file("cut", b"\xFF\xFEa\0b")], "not valid UTF-16LE");
    assert_fails("--heap 256K", &[&good], "out of memory");
    assert_fails("--heap 1K", &[&good], "at least");
    assert_fails("--heap 99999999999999G", &[&good], "--heap takes");
    assert_fails("--threads 0", &[&good], "--threads takes");
    assert_fails("--fast", &[&good], "--fast");
    assert_fails("", &[], "no file");
}

#[test]
fn a_closed_pipe_is_fine() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut log = Vec::new();
    let code = example::wordfreq(arguments("-", &[]), "a b".as_bytes(), writer, &mut log);
    assert_eq!((code, log), (ExitCode::SUCCESS, Vec::new()));
}
