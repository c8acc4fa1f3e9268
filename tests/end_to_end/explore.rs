//! `explore`, on a crate that has no tests and no recording.

use crate::project::{Project, SELFTEST, assert_has};

pub fn finds_the_needles(program: &str) -> Project {
    let project = Project::copy_of("tests/fixtures/needles");
    // Free functions at the root are the component that has the crate's name.
    let events = project.events_of(program, "explore needles", 1);
    let findings = events.of("finding");
    let services: Vec<_> = findings.iter().map(|finding| &finding["service"]).collect();
    assert_eq!(
        services,
        [
            "needle_linear",
            "needle_midpoint",
            "needle_order",
            "needle_checksum",
            "needle_char_boundary"
        ]
    );
    assert_eq!(findings[0]["witness"]["x"], 486_419_751);
    for path in events
        .of("path")
        .into_iter()
        .filter(|path| path["outcome"] != "undecided")
    {
        assert_eq!(path["confirmed"], true, "{path}");
    }
    project
}

#[test]
fn needles_are_found_and_confirmed_and_safe_functions_yield_nothing() {
    let project = finds_the_needles(SELFTEST);
    let printed = project.selftest("explore safe_loop --path TTTF --trace", 0);
    assert_has(&printed, "when steps >= 5 && steps <= 6");
    assert_has(&printed, "3x   69 |         reached += 2;");
}

#[test]
fn constructors_and_outside_answers_are_part_of_a_confirmed_input() {
    let project = Project::annotated(
        "pub struct Till { cents: u8 }

        #[selftest::external]
        pub fn price(_item: u8) -> std::io::Result<u8> { std::fs::read(\"prices\").map(|prices| prices[0]) }

        impl Till {
            pub fn new(cents: u8) -> Option<Till> { (cents > 200).then_some(Till { cents }) }

            pub fn refund(&self) -> u8 { price(4).map_or(0, |price| self.cents - price) }

            /// # Panics
            /// If `parts` is zero.
            pub fn share(&self, parts: u8) -> u8 { self.cents / parts }

            pub fn address(&self) -> usize { &raw const self.cents as usize % 1 }

            pub fn tip(&self, millis: u16) -> u8 { 1 / u8::from(std::time::Duration::from_millis(millis.into()).as_millis() != 4321) }
        }",
    );
    let events = project.events("explore Till::refund", 1);
    assert_eq!(events.of("finding")[0]["witness"]["price()"], "Ok(202)");
    assert!(
        events
            .of("path")
            .iter()
            .all(|path| path["confirmed"] == true)
    );
    assert_has(
        &project.selftest("explore Till::share", 0),
        "attempt to divide by zero",
    );
    assert_has(
        &project.selftest("explore Till::address --budget 1", 4),
        "is not modelled at src/lib.rs:",
    );
    // The search takes over where the interpreter cannot follow.
    assert_eq!(
        project.events("explore Till::tip", 1).of("finding")[0]["witness"]["millis"],
        4321
    );
}
