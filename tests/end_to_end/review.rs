//! Decisions on expected results, and what becomes of them.

use crate::project::{Project, SELFTEST, assert_has, assert_has_code};

const SOURCE: &str = "pub fn area(side: u32) -> u32 { side + side }
pub fn label(count: u8) -> String { format!(\"{count} item\") }
pub fn next(number: u8) -> u8 { number + 1 }

#[test]
fn calls() { area(3); label(2); next(1); }
";

const EDGES: &str = "pub fn root(number: f64) -> f64 { number.sqrt() }
pub fn boom(number: u8) { assert!(number > 0, \"zero\") }
pub async fn later(number: u8) { boom(number) }
pub fn low(number: i64) -> i64 { number % 10 }
pub struct One;
impl One { pub fn new() -> One { One } pub fn get(&self) -> u8 { 1 } }
pub struct Two;
impl Two { pub fn new() -> Two { Two } pub fn get(&self) -> u8 { 2 } }

#[test]
fn calls() { root(-1.0); }
";

const HARD: &str = r#"<Component Name="small">
<Implementation Name="Rust" Lang="rust" Type="One"/><Implementation Name="Other" Lang="rust" Type="Two"/>
<Implementation Name="C" Lang="c"><Source>low.c</Source></Implementation>
<TestSet Name="hard">
<Operation Name="early"><FunctionCall Name="boom"><Arg>0</Arg></FunctionCall>
<FunctionCall Name="boom"><Arg>1</Arg><Result><Exp Way="panics">zero</Exp></Result></FunctionCall></Operation>
<Operation Name="late"><FunctionCall Name="boom"><Arg>1</Arg></FunctionCall>
<FunctionCall Name="later"><Arg>0</Arg><Result><Exp Way="panics">zero</Exp></Result></FunctionCall></Operation>
<Operation Name="wide"><FunctionCall Name="low"><Arg>5000000001</Arg><Result><Exp>1</Exp></Result></FunctionCall></Operation>
<Operation Name="one"><Constructor Name="One"><Result Name="it"/></Constructor>
<MethodCall Name="get" Target="it"><Result><Exp>1</Exp></Result></MethodCall></Operation>
<Operation Name="open"><FunctionCall Name="low"><Arg>2</Arg><Result Save="y"/></FunctionCall></Operation>
</TestSet></Component>"#;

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

#[test]
fn no_result_passes_or_is_lost_by_accident() {
    let project = Project::annotated(EDGES);
    project.selftest("generate", 0);
    project.commit();
    for (branch, value) in [("left", "1"), ("right", "2")] {
        project.git(&format!("checkout --quiet -b {branch} main"), 0);
        project.selftest(&format!("review --correct root {value}"), 0);
        project.commit();
    }
    assert_has_code(&project.suite(), "assert_eq!(root(-1.0), 2.0);");
    project.git("merge left", 1);
    assert_has(
        &project.selftest("review", 3),
        "both sides of a merge have ruled on",
    );
    project.git("checkout --quiet --force main", 0);

    project.write("low.c", "int low(int number) { return number % 10; }");
    project.write("hard.xml", HARD);
    project.selftest("import hard.xml", 0);
    let failed = project.events("run", 1);
    let failed = failed
        .of("verdict")
        .into_iter()
        .filter(|event| event["verdict"] != "pass");
    assert_eq!(
        Vec::from_iter(failed.map(|event| &event["test"])),
        ["small::early"]
    );

    project.replace("src/lib.rs", "Two", "Second");
    project.selftest("review --rename Two Second --drop early", 0);
    let compared = project.selftest("compare", 1);
    assert_has(&compared, "an argument does not fit the type that C takes");
    assert_has(&compared, "Other: 2  <- at fault");
    assert_has(&project.selftest("history", 0), "4 passed");
}
