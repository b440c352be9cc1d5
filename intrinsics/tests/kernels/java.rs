//! Differential tests against a JDK, whose answers come from `tests/java/Answers.java`.

use crate::support::*;
use runtime_core_intrinsics::{Str, array, latin1};
use std::{env, path::Path, process::Command};

#[test]
fn recorded_answers_of_a_jdk_are_reproduced() {
    assert_eq!(check_answers(include_str!("../java/answers.txt")), 240);
}

#[test]
#[ignore = "needs a JDK, in JAVA25_HOME or on the PATH"]
fn a_live_jdk_gives_the_same_answers() {
    let java =
        env::var_os("JAVA25_HOME").map_or("java".into(), |home| Path::new(&home).join("bin/java"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/java/Answers.java");
    let output = Command::new(java)
        .args([source, "2", "60000", "400"])
        .output()
        .expect("java should start");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(
        check_answers(str::from_utf8(&output.stdout).unwrap()),
        60_000
    );
}

/// Returns the number of cases.
fn check_answers(text: &str) -> usize {
    let cases = || text.lines().filter(|line| !line.starts_with('#'));
    on_every_level(|| cases().step_by(scaled(1, 19)).for_each(check_case));
    cases().count()
}

fn check_case(line: &str) {
    let fields: Vec<&str> = line.split(' ').collect();
    let [kind, a, b, numbers @ ..] = &fields[..] else {
        panic!("malformed case: {line}")
    };
    let numbers: Vec<i32> = numbers
        .iter()
        .map(|number| number.parse().unwrap())
        .collect();
    let check = match *kind {
        "boolean" => check_arrays::<bool>,
        "byte" => check_arrays::<i8>,
        "char" => check_arrays::<u16>,
        "short" => check_arrays::<i16>,
        "int" => check_arrays::<i32>,
        "long" => check_arrays::<i64>,
        "float" => check_arrays::<f32>,
        "double" => check_arrays::<f64>,
        "String" => check_strings,
        _ => panic!("unknown type: {line}"),
    };
    check(a, b, &numbers);
}

fn parse<T: Sample>(list: &str) -> Vec<T> {
    list.split_terminator(',')
        .map(|bits| T::from_bits(u64::from_str_radix(bits, 16).unwrap()))
        .collect()
}

fn java_index(index: Option<usize>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

fn check_arrays<T: Sample>(a: &str, b: &str, answers: &[i32]) {
    let (a, b): (&[T], &[T]) = (&parse(a), &parse(b));
    let ours = [
        array::equals(a, b).into(),
        java_index(array::mismatch(a, b)),
        array::compare(a, b),
        array::hash_code(a),
    ];
    assert_eq!(ours, answers, "{a:?} {b:?}");
}

fn check_strings(a: &str, b: &str, numbers: &[i32]) {
    let [code_point, from, ref answers @ ..] = *numbers else {
        panic!("too few numbers")
    };
    let from = from.max(0) as usize;
    let (a, b) = (Encodings::new(a), Encodings::new(b));
    for (x, y) in a.all().flat_map(|x| b.all().map(move |y| (x, y))) {
        let ours = [
            x.equals(y).into(),
            x.compare(y),
            x.hash_code(),
            java_index(x.index_of_char(code_point, from)),
            java_index(x.index_of(y, from)),
            a.latin1_prefix.len() as i32,
            latin1::count_ascii(&a.latin1_prefix[..]) as i32,
        ];
        assert_eq!(ours, answers, "{x:?} {y:?} {code_point} {from}");
    }
}

struct Encodings {
    units: Vec<u16>,
    latin1_prefix: Vec<u8>,
}

impl Encodings {
    fn new(list: &str) -> Self {
        let units = parse::<u16>(list);
        let mut latin1_prefix = vec![0; units.len()];
        let kept = latin1::compress(&units[..], &mut latin1_prefix[..]).unwrap();
        latin1_prefix.truncate(kept);
        Self {
            units,
            latin1_prefix,
        }
    }

    fn all(&self) -> impl Iterator<Item = Str<'_>> {
        let fits = self.latin1_prefix.len() == self.units.len();
        fits.then_some(Str::Latin1(&self.latin1_prefix))
            .into_iter()
            .chain([Str::Utf16(&self.units)])
    }
}
