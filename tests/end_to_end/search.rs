//! What `generate` finds in a crate that has no tests.

use crate::project::{Project, assert_has, assert_has_code};

const SOURCE: &str = r#"
pub fn tier(code: &str, points: u32) -> u8 {
    match code.strip_prefix("VIP-") {
        Some(_) if points.wrapping_mul(points) == 1_522_756 && points < 5_000 => 2,
        Some(_) => 1,
        None => 0,
    }
}

#[inline(always)]
pub fn midpoint(low: u8, high: u8) -> u8 {
    (low + high) / 2
}

/// # Panics
///
/// On zero.
pub fn share(parts: u8) -> u8 {
    100 / parts
}

#[selftest::external(read_only)]
pub fn rate(day: u8) -> std::io::Result<u8> {
    std::fs::read("rates").map(|rates| rates[usize::from(day)])
}

pub fn is_lucky() -> bool {
    matches!(rate(3), Ok(77))
}

pub fn wait_if(is_patient: bool) -> bool {
    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    is_patient && receiver.recv().is_ok()
}

pub fn wait_for_ever() {
    wait_if(true);
}

/// # Panics
///
/// Only in a debug build.
pub fn scaled(amount: u8, factor: u8) -> u8 {
    debug_assert!(factor != 7, "not by seven");
    amount * factor
}

/// Too late a time panics before the call.
pub fn is_early(time: std::time::SystemTime) -> bool {
    time < std::time::UNIX_EPOCH
}

pub struct Stack(Vec<u8>);

impl Stack {
    pub fn empty() -> Stack {
        Stack(Vec::new())
    }

    pub fn push(&mut self, item: u8) {
        self.0.push(item);
    }

    pub fn is_run(&self) -> bool {
        matches!(self.0[..], [first, second, third] if first < second && second < third)
    }
}
"#;

#[test]
fn with_nothing_recorded_it_finds_branches_sequences_and_panics() {
    let mut project = Project::annotated(SOURCE);
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    let events = project.events("generate", 0);
    let reason = "replayed, it waits for something that never comes";
    assert_eq!(events.untested(), [("wait_for_ever", reason)].into());
    let [finding] = events.of("finding")[..] else {
        panic!("{:?}", events.of("finding"));
    };
    assert_eq!(finding["service"], "midpoint");
    let [low, high] = ["low", "high"].map(|name| finding["witness"][name].as_u64().unwrap());
    assert_eq!(low + high, 256);

    let suite = project.suite();
    assert_has_code(&suite, r#"assert_eq!(tier("VIP-", 1234), 2);"#);
    assert_has_code(&suite, "assert_eq!(stack.is_run(), true);");
    assert_has(&suite, "attempt to divide by zero");
    assert!(
        !suite.contains("overflow") && !suite.contains("seven"),
        "{suite}"
    );
    assert!(!project.read("selftest/small.json").contains("weak_accept"));

    assert_has_code(
        &suite,
        r#"selftest::stub::<std::io::Result<u8>>("small::rate", &[("day", "3")], || Ok(77));"#,
    );
    // The provider would fail, and is not asked for an answer that it never gave.
    project.selftest("run --live", 0);

    let files = project.suite_files();
    assert_has(
        &project.selftest("generate --deny-findings", 0),
        "Known midpoint",
    );
    assert_eq!(project.suite_files(), files);
}

#[test]
fn one_seed_gives_one_suite_though_the_code_walks_a_hash_map() {
    const SOURCE: &str = "pub fn peaks(text: &str) -> u32 {
    let mut counts = std::collections::HashMap::new();
    text.bytes().for_each(|byte| *counts.entry(byte).or_insert(0_u32) += 1);
    let mut top = 0;
    for (byte, count) in counts {
        if u32::from(byte) + count > top {
            top = u32::from(byte) + count;
        }
    }
    top
}
";
    let mut project = Project::annotated(SOURCE);
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project.commit();
    let [first, second] = [(); 2].map(|()| {
        project.git("checkout --quiet .", 0);
        project.git("clean --quiet --force -d", 0);
        let explored = project.events("generate", 0).summary()["explored"].clone();
        (explored, project.suite())
    });
    assert_eq!(first, second);
}
