//! Every error that the attributes can report.

#[test]
fn each_mistake_gives_one_error_and_leaves_the_item_usable() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
