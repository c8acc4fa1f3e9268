//! Decisions on expected results, and what becomes of them.

use crate::project::{Project, SELFTEST, assert_has, assert_has_code};

const SOURCE: &str = "pub fn area(side: u32) -> u32 { side + side }
pub fn label(count: u8) -> String { format!(\"{count} item\") }
pub fn next(number: u8) -> u8 { number + 1 }

#[test]
fn calls() { area(3); label(2); next(1); }
";

const UNKNOWN: &str = r#"<Component Name="small"><TestSet Name="more"><Operation Name="after nine">
<FunctionCall Name="next"><Arg>9</Arg><Result Save="y"/></FunctionCall></Operation></TestSet></Component>"#;

#[test]
fn decisions_survive_regeneration_and_a_rejected_result_fails_until_the_code_is_fixed() {
    let project = Project::annotated(SOURCE);
    project.selftest("generate", 0);
    project.write("more.xml", UNKNOWN);
    project.selftest("import more.xml", 0);
    assert!(!project.suite().contains("after_nine"));
    assert_has(&project.selftest("generate", 0), "Computed after nine");
    assert_has(
        &project.selftest("generate --check --require weak-accept", 1),
        "Unconfirmed after nine: pending",
    );

    project.write("answers", "what?\nv\n");
    project.write(
        "walk.sh",
        &format!("exec {SELFTEST} selftest review --interactive <answers"),
    );
    let walked = project.run("sh", "walk.sh", 0);
    assert_has(&walked, "1. next(9) = 10 (pending)");
    assert_has(&walked, "Verified after nine");
    assert_eq!(
        project
            .events("review --require strong-accept", 1)
            .of("unconfirmed")
            .len(),
        3
    );

    assert_has(
        &project.selftest("review --correct area nine", 2),
        "`nine` is no `u32`",
    );
    project.selftest("review --correct area 9 --reject label --reason plural", 0);
    let decided = project.suite_files();
    assert_has_code(&project.suite(), r#"assert_ne!(label(2), "2 item");"#);
    assert_has(&project.suite(), "fn area_of_3_is_9()");
    assert_has(
        &project.selftest("generate", 1),
        "label_of_2_is_not_as_rejected: plural",
    );
    project.selftest("review --accept-all --accept-pending", 1);
    assert_eq!(project.suite_files(), decided);
    assert_eq!(project.events("run", 1).summary()["failed"], 2);

    project.replace("src/lib.rs", "side + side", "side * side");
    project.replace("src/lib.rs", " item\"", " items\"");
    project.selftest("generate --max-tests 1", 0);
    project.selftest("review --accept-all --require weak-accept", 0);
    for part in [
        "assert_eq!(area(3), 9);",
        r#"assert_eq!(label(2), "2 items");"#,
        "assert_eq!(next(9), 10);",
    ] {
        assert_has_code(&project.suite(), part);
    }
}
