//! Closures, iterators and futures.

use super::Given;

const GIVEN: Given = Given(
    "fn twice(f: impl Fn() -> bool) { f(); f(); }
     async fn both() { p().await; a(); }
     #[service] pub fn takes(f: impl Fn() -> bool) { f(); }
     #[service] pub fn lazy(v: &[u8]) -> impl Iterator<Item = bool> { b(); v.iter().map(|_| a()) }
     struct Stored { f: Box<dyn Fn() -> bool> }",
    "(x: bool, o: Option<u8>, r: Result<u8, u8>, v: Vec<u8>, f: impl Fn(), given: impl Iterator)",
);

#[test]
fn combinators_run_at_most_once() {
    GIVEN.is("o.map(|_| a()).unwrap_or_else(b); x.then(c)", "a? b? c?");
    GIVEN.is("r.map_or_else(|_| a(), |_| b())", "a|b");
    GIVEN.is("o.unwrap_or(a() as u8)", "a");
    GIVEN.is("o.and_then(|_| { o?; a(); return None }); b()", "a? b");
}

#[test]
fn adaptors_run_per_item_when_consumed() {
    GIVEN.is("v.iter().filter(|_| a()).map(|_| b()).count()", "(a b?)*");
    GIVEN.is(
        "let it = v.iter().map(|_| a()); b(); for _ in it { c(); }",
        "b (a c)*",
    );
    GIVEN.is("let _unused = v.iter().map(|_| a());", "");
    GIVEN.is(
        "v.iter().map(|_| a()).next(); v.iter().any(|_| b())",
        "a? b*",
    );
    GIVEN.is(
        "v.iter().take_while(|_| a()).for_each(|_| { b(); })",
        "(a b)* a?",
    );
    GIVEN.is(
        "v.iter().map(|_| a()).zip(v.iter().map(|_| b())).count()",
        "(a b)* a?",
    );
    GIVEN.is(
        "v.iter().flat_map(|_| [a()]).map(|_| b()).collect::<Vec<_>>()",
        "(a|b)*",
    );
    GIVEN.is(
        "v.retain(|_| a()); v.extend(v.iter().map(|_| b() as u8))",
        "a* b*",
    );
    GIVEN.is("for _ in lazy(&v) { c(); }", "lazy (a c)*");
    GIVEN.doubts(
        "given.count(); b()",
        "a* b",
        &["it runs an iterator that may hold any code"],
    );
}

#[test]
fn closures_run_where_they_are_called() {
    GIVEN.is("let g = || a(); b(); g(); g()", "b a a");
    GIVEN.is("let a = || b(); a()", "b");
    GIVEN.is("let g = if x { a } else { b }; g()", "a|b");
    GIVEN.is("twice(|| a()); takes(|| b())", "a a takes");
    GIVEN.is(
        "std::thread::spawn(|| a()); tokio::spawn(async { p().await }); b()",
        "b",
    );
    let doubt = "it is not known how often `retry` runs what it is given";
    GIVEN.doubts("other::retry(|| { a(); b() }); c()", "(a b)* c", &[doubt]);
    GIVEN.doubts("f(); a()", "a", &["it calls the closure `f`"]);
    let doubts = [
        "it calls the closure `s.f`",
        "it may run code that it stored",
    ];
    GIVEN.doubts(
        "let s = Stored { f: Box::new(a) }; b(); (s.f)()",
        "b a*",
        &doubts,
    );
}

#[test]
fn futures_start_when_polled() {
    GIVEN.is("let later = p(); a(); later.await; q();", "a p");
    GIVEN.is(
        "let later = async { a(); return; }; b(); Box::pin(later).await; both().await",
        "b a p a",
    );
    GIVEN.is("tokio::join!(p(), q()); a()", "(p q|q p) a");
    GIVEN.doubts(
        "join!(both(), q())",
        "(p|q|a)*",
        &["it runs futures side by side"],
    );
    let select = "select! { biased; _ = p() => { a(); } _ = q(), if x => b(), }";
    GIVEN.is(select, "(p q?|q p?)? (a|b)");
    let doubt = "it is not known how often `timeout` runs what it is given";
    GIVEN.doubts("tokio::time::timeout(1, p()).await; a()", "p* a", &[doubt]);
}
