//! Predecessors, and edits that meet.

use super::{
    FILE, Origin, document, double, export, import, refused, shown_calls, suite, views, with_editor,
};
use crate::suite::{Standing, Test};

const FILLED: &str = "<Operation Name='filled'>
    <Constructor Name='Stack&lt;u8>'><Result Name='stack'/></Constructor>
    <MethodCall Name='push' Target='stack'><Arg>7</Arg></MethodCall>
    <MethodCall Name='is_empty' Target='stack'><Result><Exp>false</Exp></Result></MethodCall></Operation>";
const POPS: &str = "<Operation Name='pops'><Pre Name='Filled'/>
    <MethodCall Name='pop' Target='stack'><Result><Exp>Some(7)</Exp></Result></MethodCall></Operation>";
const WORKBENCH: Origin = Origin {
    file: None,
    overwrites: false,
};

fn statements(tests: &[Test], title: &str) -> String {
    shown_calls(
        &tests
            .iter()
            .find(|test| test.title() == title)
            .unwrap()
            .case,
    )
    .join(" ")
}

fn two() -> Vec<Test> {
    suite(
        &(double("one", "1", "<Result><Exp>2</Exp></Result>")
            + &double("two", "3", "<Result><Exp>6</Exp></Result>")),
    )
}

#[test]
fn a_predecessor_gives_its_calls_and_keeps_its_checks_and_an_edit_reaches_those_after_it() {
    let mut tests = suite(&format!("{POPS}{FILLED}"));
    let pops =
        "let mut stack = Stack::<u8>::new(); stack.push(7); assert_eq!(stack.pop(), Some(7));";
    assert_eq!(statements(&tests, "pops"), pops);
    import(&mut tests, &document(&FILLED.replace(">7<", ">8<")), FILE).unwrap();
    assert_eq!(
        statements(&tests, "pops"),
        pops.replace("push(7)", "push(8)")
    );

    let before = tests.clone();
    let mistake = import(
        &mut tests,
        &document(&FILLED.replace("'stack'", "'pile'")),
        FILE,
    )
    .unwrap_err();
    assert!(
        mistake.cause.starts_with("`pops` follows what was changed"),
        "{mistake:?}"
    );
    assert_eq!(tests, before);
}

#[test]
fn predecessors_must_exist_and_not_go_in_a_circle() {
    refused(POPS, 2, "there is no such operation");
    refused(
        &(FILLED.replace("'filled'>", "'filled'><Pre Name='pops'/>") + POPS),
        5,
        "go in a circle",
    );
}

#[test]
fn two_copies_that_each_change_another_operation_lose_neither() {
    let mut tests = two();
    let exported = export(&tests);
    let other = Origin {
        file: Some("other.xml"),
        ..FILE
    };
    import(
        &mut tests,
        &exported.replace(">2<", ">20<"),
        Origin {
            file: Some("mine.xml"),
            ..FILE
        },
    )
    .unwrap();
    assert_eq!(
        import(&mut tests, &exported.replace(">6<", ">60<"), other).unwrap(),
        ["one"]
    );
    assert_eq!(
        statements(&tests, "one") + &statements(&tests, "two"),
        "assert_eq!(double(1), 20);assert_eq!(double(3), 60);"
    );
    // Its author goes on, and then takes the edit back.
    import(&mut tests, &exported.replace(">6<", ">61<"), other).unwrap();
    assert!(statements(&tests, "two").contains("61"));
    import(&mut tests, &exported, other).unwrap();
    assert_eq!(
        statements(&tests, "one") + &statements(&tests, "two"),
        "assert_eq!(double(1), 20);assert_eq!(double(3), 6);"
    );
}

#[test]
fn the_second_edit_of_one_operation_is_refused_unless_it_is_to_overwrite() {
    let mut tests = two();
    let copy = views(&tests)
        .into_iter()
        .find(|operation| operation.name == "one")
        .unwrap();
    let save = |tests: &mut Vec<Test>, value: &str| {
        let mut edited = copy.clone();
        edited.calls[0].result.expected.as_mut().unwrap().value.text = value.to_owned();
        with_editor(|editor| editor.take_in(tests, &[edited], WORKBENCH).map(drop))
    };
    save(&mut tests, "20").unwrap();
    assert!(
        save(&mut tests, "30")
            .unwrap_err()
            .cause
            .contains("since you began to edit it")
    );
    let by_hand = |value: &str| {
        document(&double(
            "one",
            "1",
            &format!("<Result><Exp>{value}</Exp></Result>"),
        ))
    };
    assert_eq!(import(&mut tests, &by_hand("2"), FILE).unwrap(), ["one"]);
    assert!(
        import(&mut tests, &by_hand("40"), FILE)
            .unwrap_err()
            .cause
            .contains("both here and in the suite")
    );
    assert!(statements(&tests, "one").contains("20"));
    import(
        &mut tests,
        &by_hand("40"),
        Origin {
            overwrites: true,
            ..FILE
        },
    )
    .unwrap();
    assert!(statements(&tests, "one").contains("40"));
}

#[test]
fn a_value_that_is_typed_over_a_computed_one_is_specified() {
    let mut tests = suite(&double(
        "one",
        "1",
        "<Result Standing='pending'><Exp>2</Exp></Result>",
    ));
    let edited = export(&tests).replace(">2<", ">3<");
    import(&mut tests, &edited, FILE).unwrap();
    assert_eq!(tests[0].lowest_standing(), Standing::Specified);
}
