//! Which seeds are played, and how each is reported.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::io::{Write, stderr};

const VARIABLE: &str = "DERIG_SEEDS";
/// A seed is part of many names, whose length is limited.
const LARGEST_DRAWN: u64 = 999_999_999;

/// Those of `DERIG_SEEDS`, or else the usual ones.
pub fn chosen(family: &str, usual: &[u64]) -> Vec<u64> {
    let seeds = env::var(VARIABLE).map_or(usual.to_vec(), |text| {
        parse(&text).expect("DERIG_SEEDS is 7, 7,12, 0..100 or random:100")
    });
    assert!(!seeds.is_empty(), "there is no seed to play");
    // A run that is cut short has still named its seeds.
    say(format!("{family} plays the seeds {seeds:?}"));
    seeds
}

pub fn report(family: &str, seed: u64, has_passed: bool) {
    let verdict = if has_passed { "passed" } else { "FAILED" };
    say(format!("{family} seed {seed} {verdict}"));
}

fn parse(text: &str) -> Option<Vec<u64>> {
    if let Some(count) = text.strip_prefix("random:") {
        let state = RandomState::new();
        let draw = |at: u64| state.hash_one(at) % (LARGEST_DRAWN + 1);
        Some((0..count.parse().ok()?).map(draw).collect())
    } else if let Some((first, end)) = text.split_once("..") {
        Some((first.parse().ok()?..end.parse().ok()?).collect())
    } else {
        text.split(',').map(|seed| seed.parse().ok()).collect()
    }
}

/// With `DERIG_SEEDS` the line appears at once, since the test harness captures only `println!`.
fn say(line: String) {
    if env::var_os(VARIABLE).is_some() {
        stderr().write_all((line + "\n").as_bytes()).unwrap();
    } else {
        println!("{line}");
    }
}

#[test]
fn are_listed_counted_or_drawn_anew() {
    assert_eq!(parse("7"), Some(vec![7]));
    assert_eq!(parse("7,12"), Some(vec![7, 12]));
    assert_eq!(parse("3..5"), Some(vec![3, 4]));
    assert_eq!(parse("random:5").unwrap().len(), 5);
    assert_ne!(parse("random:5"), parse("random:5"));
    assert_eq!(
        ["", "random", "random:", "1.."].map(parse),
        [const { None }; 4]
    );
}
