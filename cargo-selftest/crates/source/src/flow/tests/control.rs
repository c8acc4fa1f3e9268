use super::{Given, flow_of, states_after};

const PLAIN: Given = Given("", "(x: bool, n: u32, o: Option<u32>) -> Option<u32>");

#[test]
fn sequences_and_branches() {
    PLAIN.is(
        "for _ in 0..n { a(); } b(); if x { b() } else { c() }",
        "a* b (b|c)",
    );
    PLAIN.is("other(a(), [b()]).more(unsafe { c() })", "a b c");
    PLAIN.is(
        "if let Some(_) = o && a() { b(); } else { c(); }",
        "a b | a? c",
    );
    PLAIN.is("let Some(_) = o else { a(); return None }; b()", "a|b");
    PLAIN.is("match o { Some(_) if a() => b(), _ => c() }", "a b | a? c");
    PLAIN.is(
        "let mut m = [0]; m[a() as usize] += b() as u8; m[a() as usize] = c() as u8;",
        "b a c a",
    );
}

#[test]
fn conditions_short_circuit() {
    PLAIN.is("let _ = a() && b();", "a b?");
    PLAIN.is("if a() || b() { c(); }", "a c | a b c?");
    PLAIN.is("if !(a() && b()) { c(); }", "a c | a b c?");
    PLAIN.is("if a() & b() { c(); }", "a b c?");
}

#[test]
fn loops_and_jumps() {
    PLAIN.is("while a() { b(); }", "a (b a)*");
    PLAIN.is("loop { a(); if x { break } b(); }", "a (b a)*");
    PLAIN.is(
        "'o: for _ in 0..n { a(); loop { b(); if x { continue 'o } if x { break 'o } } }",
        "(a b+)*",
    );
    PLAIN.is("'o: loop { loop { a(); break 'o } b(); } c()", "a c");
    PLAIN.is("'l: { if x { break 'l } a(); } b()", "a? b");
    PLAIN.is("a(); o?; b(); if x { return None } c()", "a (b c?)?");
    PLAIN.is(
        "ensure!(a(), \"{}\", b()); if x { bail!(\"no\") } c()",
        "a (b|c)?",
    );
}

#[test]
fn a_panic_is_a_dead_end() {
    PLAIN.is(
        "if x { a(); unreachable!() } if x { std::process::exit(1) } b()",
        "b",
    );
    let body = "assert!(a(), \"{}\", b()); debug_assert_eq!(c(), x);";
    PLAIN.is(body, "a c?");
    assert!(!states_after(&flow_of(&PLAIN.index(body), "subject"), &["a", "b"]).is_empty());
}

#[test]
fn cfg_on_statements() {
    PLAIN.is(
        "#[cfg(windows)] a(); #[cfg(unix)] b(); #[cfg(test)] { c(); }",
        "b c?",
    );
}

#[test]
fn macros() {
    PLAIN.is("println!(\"{} {y}\", a(), y = b()); vec![c(); 2];", "a b c");
    PLAIN.is("matches!(a(), true if b()); stringify!(c());", "a b?");
    PLAIN.is("other!(x => n); a()", "a");
    let doubt = ["the macro `other!` is not expanded"];
    PLAIN.doubts("other!(a(), n); b()", "a* b", &doubt);
    PLAIN.doubts("other!(x => a()); b()", "a* b", &doubt);
    let own = Given("macro_rules! other { () => { if a() { return } } }", "()");
    own.doubts("other!(); b();", "a* b?", &doubt);
}

#[test]
fn helpers_are_followed_and_services_are_not() {
    let given = Given(
        "fn helper(x: bool) { if x { return } a(); }
         #[service] pub const fn constant() { helper(true) }
         #[selftest::skip] pub fn skipped() { b(); }
         #[service] pub fn outer() { a(); }
         fn again(n: u32) { a(); if n > 0 { again(n - 1) } b(); }
         fn silent(n: u32) { silent(n) }
         mod inner { pub fn a() {} }",
        "(x: bool)",
    );
    given.is("helper(x); c()", "a? c");
    given.is("constant(); skipped(); outer(); silent(1)", "a? b outer");
    given.doubts("again(3)", "a (a|b)* b", &["`again` is recursive"]);
    given.is("local(); fn local() { b(); } { use inner::a; a() }", "b");
    given.doubts(
        "fn down() { if a() { down() } } down()",
        "a+",
        &["`down` is recursive"],
    );
}
