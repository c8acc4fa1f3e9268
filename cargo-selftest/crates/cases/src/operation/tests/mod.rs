//! XML in, the statements of a test out.

mod decisions;
mod edits;
mod files;

use super::edit::{Editor, Origin};
use super::xml::{self, Document};
use super::{Checked, Operation};
use crate::subject::Subject;
use crate::suite::spec::Spec;
use crate::suite::{Test, shown_calls};

const SOURCE: &str = "
    #[derive(Debug)] pub struct Stack<T>(Vec<T>);
    impl<T> Stack<T> {
        pub fn new() -> Self { todo!() }
        pub fn push(&mut self, item: T) {}
        pub fn pop(&mut self) -> Option<T> { todo!() }
        pub fn is_empty(&self) -> bool { todo!() }
        pub fn into_list(self) -> Vec<T> { todo!() }
    }
    #[derive(Debug)] pub struct Word { text: String }
    impl Word {
        pub fn parse(text: &str) -> Result<Word, String> { todo!() }
        pub fn repeated(letter: char, times: usize) -> Word { todo!() }
        pub fn text(&self) -> &str { todo!() }
    }
    #[derive(Debug, PartialEq)] pub enum Size { Small, Large(u8) }
    pub fn size(word: &Word) -> Size { todo!() }
    #[derive(Debug, PartialEq)] pub struct Point { pub x: i32, pub y: f64 }
    pub fn shift(point: Point) -> Result<Point, Size> { todo!() }
    pub fn half(number: f64) -> f64 { todo!() }
    pub fn double(number: u8) -> u8 { todo!() }
";

const FILE: Origin = Origin {
    file: Some("suite.xml"),
    overwrites: false,
};

fn with_editor<T>(work: impl FnOnce(&Editor) -> T) -> T {
    let (subject, spec) = (Subject::of_source(SOURCE), Spec::default());
    work(&Editor {
        crates: vec![(None, &subject)],
        spec: &spec,
    })
}

/// The operations start on line 2.
fn document(operations: &str) -> String {
    format!("<Component Name='c'><TestSet Name='s'>\n{operations}</TestSet></Component>")
}

fn import(tests: &mut Vec<Test>, text: &str, origin: Origin) -> Checked<Vec<String>> {
    let operations = xml::read(text.as_bytes())?.operations;
    with_editor(|editor| Ok(editor.take_in(tests, &operations, origin)?.kept))
}

fn views(tests: &[Test]) -> Vec<Operation> {
    with_editor(|editor| tests.iter().map(|test| editor.view(test)).collect())
}

fn export(tests: &[Test]) -> String {
    let spec = Spec {
        name: Some("c".to_owned()),
        ..Spec::default()
    };
    xml::write(&Document {
        spec,
        operations: views(tests),
        runs: Vec::new(),
    })
}

fn suite(operations: &str) -> Vec<Test> {
    let mut tests = Vec::new();
    import(&mut tests, &document(operations), FILE).unwrap();
    tests
}

fn double(name: &str, arg: &str, result: &str) -> String {
    format!(
        "<Operation Name='{name}'><FunctionCall Name='double'><Arg>{arg}</Arg>{result}</FunctionCall></Operation>"
    )
}

/// It also comes back the same from its own export.
#[track_caller]
fn check(calls: &str, expected: &[&str]) {
    let tests = suite(&format!("<Operation Name='o'>{calls}</Operation>"));
    assert_eq!(shown_calls(&tests[0].case), expected);
    let (exported, mut again) = (export(&tests), Vec::new());
    import(&mut again, &exported, FILE).unwrap();
    assert_eq!(again[0].case, tests[0].case);
    assert_eq!(export(&again), exported);
}

#[track_caller]
fn refused(operations: &str, line: usize, cause: &str) {
    let mistake = import(&mut Vec::new(), &document(operations), FILE).unwrap_err();
    assert!(mistake.cause.contains(cause), "{mistake:?}");
    assert_eq!(mistake.line.0, line, "{mistake:?}");
}

#[test]
fn a_generic_type_is_made_at_the_type_that_is_named() {
    check(
        "<Constructor Name='Stack&lt;String>'><Result Name='stack'/></Constructor>
         <MethodCall Name='Push' Target='stack'><Arg>a b</Arg></MethodCall>
         <MethodCall Name='pop' Target='stack'><Result Unwrap='y'><Exp>a b</Exp></Result></MethodCall>
         <MethodCall Name='IsEmpty' Target='stack'><Result><Exp>true</Exp></Result></MethodCall>",
        &[
            "let mut stack = Stack::<String>::new();",
            r#"stack.push("a b".to_string());"#,
            r#"assert_eq!(stack.pop().unwrap(), "a b");"#,
            "assert!(stack.is_empty());",
        ],
    );
}

#[test]
fn the_arguments_choose_the_constructor_and_the_type_the_comparison() {
    check(
        "<Constructor Name='Word'><Arg>x</Arg><Arg>2</Arg><Result Name='word'><Exp>Word { text: \"xx\" }</Exp></Result></Constructor>
         <FunctionCall Name='size'><Arg source='word'/><Result><Exp>Large(2)</Exp></Result></FunctionCall>
         <FunctionCall Name='half'><Arg>3</Arg><Result><Exp Tolerance='0.1'>1.5</Exp></Result></FunctionCall>",
        &[
            "let word = Word::repeated('x', 2);",
            r#"assert_eq!(format!("{:?}", word), "Word { text: \"xx\" }");"#,
            "assert_eq!(size(&word), Size::Large(2));",
            "assert!((half(3.0) - 1.5).abs() <= 0.1);",
        ],
    );
}

#[test]
fn a_text_stays_text_with_all_its_spaces() {
    check(
        r#"<Constructor Name='Word'><Arg>"); panic!("$0 &lt;b></Arg><Result Name='word'/></Constructor>
           <MethodCall Name='text' Target='word'><Result><Exp Quoted='y'>" a\r\n\0"</Exp></Result></MethodCall>"#,
        &[
            r#"let word = Word::parse("\"); panic!(\"$0 <b>").unwrap();"#,
            r#"assert_eq!(word.text(), " a\r\n\0");"#,
        ],
    );
}

#[test]
fn code_cannot_leave_its_place() {
    let expression = |code: &str| {
        format!(
            "<Operation Name='o'><Expression Code='{code}'><Result DataType='u8'><Exp>1</Exp></Result></Expression></Operation>"
        )
    };
    for code in ["1 } fn f() { 1", "1 // rest", "1; 2"] {
        refused(&expression(code), 2, "is not one Rust expression");
    }
    refused(
        &double(
            "o",
            "1",
            "<Result><Exp Way='equals'>std::process::id()</Exp></Result>",
        ),
        2,
        "is no `u8`",
    );
    refused(
        &double("o", "1) + f(", "<Result Save='y'/>"),
        2,
        "is no `u8`",
    );
}

#[test]
fn each_mistake_has_its_line() {
    let stack =
        "<Operation Name='o'><Constructor Name='Stack&lt;u8>'><Result Name='s'/></Constructor>\n";
    for (call, cause) in [
        (
            "<MethodCall Name='peek' Target='s'/>",
            "has no method `peek`",
        ),
        (
            "<MethodCall Name='pop' Target='t'/>",
            "no earlier result is called `t`",
        ),
        (
            "<MethodCall Name='push' Target='s'/>",
            "is given 0 arguments",
        ),
        (
            "<MethodCall Name='push' Target='s'><Arg>256</Arg></MethodCall>",
            "`256` is no `u8`",
        ),
        (
            "<FunctionCall Name='size'><Arg source='s'/></FunctionCall>",
            "a `&Word` is needed",
        ),
        (
            "<MethodCall Name='pop' Target='s'><Result Name='s'/></MethodCall>",
            "two results are called `s`",
        ),
        (
            "<MethodCall Name='into_list' Target='s'/><MethodCall Name='pop' Target='s'/>",
            "used up",
        ),
        (
            "<MethodCall Name='pop' Target='s'><Result Standing='sure'/></MethodCall>",
            "cannot be `sure`",
        ),
        (
            "<MethodCall Name='pop' Target='s' Taget='s'/>",
            "no attribute `Taget`",
        ),
        ("<Methodcall/>", "cannot hold `Methodcall`"),
        (
            "<MethodCall Name='pop' Target='s'></Method>",
            "not well-formed",
        ),
    ] {
        refused(&format!("{stack}{call}\n</Operation>"), 3, cause);
    }
    refused(&format!("{stack}</Operation>"), 2, "checks nothing");
}

#[test]
fn a_value_of_the_crate_is_held_against_its_fields_and_variants() {
    let call = |expected: &str| {
        format!(
            "<FunctionCall Name='shift'><Arg>Point {{ y: 2, x: 1 }}</Arg><Result><Exp>{expected}</Exp></Result></FunctionCall>"
        )
    };
    let same = |expected| {
        suite(&format!(
            "<Operation Name='o'>{}</Operation>",
            call(expected)
        ))
        .remove(0)
        .case
    };
    assert_eq!(
        same("Ok(Point { y: 1, x: 3 })"),
        same("Ok(Point { x: 3, y: 1.0 })")
    );
    check(
        &call("Ok(Point { y: 1, x: 3 })"),
        &["assert_eq!(shift(Point { x: 1, y: 2.0 }), Ok(Point { x: 3, y: 1.0 }));"],
    );
    for wrong in [
        "7",
        "Err(Huge)",
        "Err(Large(256))",
        "Ok(Point { x: 1 })",
        "Ok(Spot { x: 1, y: 1 })",
        "Some(1)",
    ] {
        refused(
            &format!("<Operation Name='o'>{}</Operation>", call(wrong)),
            2,
            "is no `Result<Point, Size>`",
        );
    }
}
