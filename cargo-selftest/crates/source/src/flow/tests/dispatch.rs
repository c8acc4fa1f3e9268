//! Which function a call means.

use super::Given;

#[test]
fn methods_go_by_the_type_of_the_receiver() {
    let given = Given(
        "use std::{collections::HashMap, sync::{Arc, Mutex}};
         pub struct Bag { items: Vec<u8> }
         #[component] impl Bag { pub fn len(&self) -> usize { self.items.len() } }
         pub struct Pair<T>(T, u8);
         impl<T> Pair<T> { fn first(&self) -> &T { &self.0 } }
         pub enum Slot { Full { bag: Bag }, Text(String) }",
        "(bag: &Bag, all: Vec<Bag>, map: HashMap<u8, Bag>, shared: Arc<Mutex<Bag>>, pair: Pair<Bag>, slot: Slot)",
    );
    given.is("bag.items.len(); all.len(); \"\".trim().len()", "");
    given.is(
        "bag.len(); Bag::len(bag); all[0].len(); Bag { items: vec![] }.len()",
        "len len len len",
    );
    given.is(
        "shared.lock().unwrap().len(); pair.first().len(); map.get(&1)?.len()",
        "len len len?",
    );
    given.is(
        "match &slot { Slot::Full { bag } => bag.len(), Slot::Text(bag) => { a(); bag.len() } }",
        "len|a",
    );
    given.is(
        "for (_, each) in all.iter().enumerate() { each.len(); a(); }",
        "(len a)*",
    );
    given.is("map.values().map(Bag::len).sum::<usize>()", "len*");
    given.is(
        "let x: Bag = other::make(); x.len(); other::make().len(1)",
        "len",
    );
    given.doubts(
        "let x = other::make(); x.len()",
        "len?",
        &["the type of `x` in `x.len()` is not known"],
    );
}

#[test]
fn a_method_that_a_macro_makes_is_a_doubt() {
    let given = Given("pub struct Lock; make_methods!(Lock);", "(lock: Lock)");
    given.doubts(
        "lock.wait()",
        "",
        &["the source of `Lock::wait` is not known"],
    );
}

#[test]
fn a_trait_call_is_a_choice_of_impls() {
    let given = Given(
        "pub struct A; pub struct B;
         trait Shape { fn area(&self); fn twice(&self) { self.area(); self.area() } }
         #[component] impl Shape for A { fn area(&self) {} }
         #[component] impl Shape for B { fn area(&self) {} }
         pub trait Open { fn go(&self); }
         #[component] impl Open for A { fn go(&self) {} }
         fn generic<T: Shape>(shape: &T) { shape.area() }",
        "<T: Open>(shape: Box<dyn Shape>, open: T)",
    );
    given.is("shape.area()", "A::area|B::area");
    given.is(
        "generic(&B); A.twice(); Shape::area(&B)",
        "B::area A::area A::area B::area",
    );
    given.doubts(
        "open.go()",
        "go?",
        &["the type of `open` in `open.go()` is not known"],
    );
}

const SUGAR: Given = Given(
    "use std::{fmt, ops::*, str::FromStr};
     pub struct N(u8); pub struct Fault; pub struct Count;
     #[derive(Clone)] pub struct Holder(N);
     #[component] mod impls {
         use super::*;
         impl PartialEq for N { fn eq(&self, _: &N) -> bool { true } }
         impl PartialOrd for N { fn partial_cmp(&self, _: &N) -> Option<Ordering> { None } }
         impl Add for N { type Output = N; fn add(self, _: N) -> N { self } }
         impl BitOrAssign<u8> for N { fn bitor_assign(&mut self, _: u8) {} }
         impl Neg for N { type Output = N; fn neg(self) -> N { self } }
         impl Not for N { type Output = N; fn not(self) -> N { self } }
         impl Index<u8> for N { type Output = u8; fn index(&self, _: u8) -> &u8 { &0 } }
         impl IndexMut<u8> for N { fn index_mut(&mut self, _: u8) -> &mut u8 { &mut self.0 } }
         impl Deref for N { type Target = [u8]; fn deref(&self) -> &[u8] { &[] } }
         impl Clone for N { fn clone(&self) -> N { N(0) } }
         impl Default for N { fn default() -> N { N(0) } }
         impl fmt::Display for N { fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result { Ok(()) } }
         impl From<u8> for N { fn from(n: u8) -> N { N(n) } }
         impl From<N> for Fault { fn from(_: N) -> Fault { Fault } }
         impl FromStr for N { type Err = Fault; fn from_str(_: &str) -> Result<N, Fault> { Err(Fault) } }
         impl FromIterator<u8> for N { fn from_iter<I>(_: I) -> N { N(0) } }
         impl IntoIterator for &N { type Item = u8; type IntoIter = Count; fn into_iter(self) -> Count { Count } }
         impl Iterator for Count { type Item = u8; fn next(&mut self) -> Option<u8> { None } }
     }
     fn slice(_: &[u8]) {}",
    "(n: N, k: u8, r: Result<u8, N>, h: Holder, f: &mut fmt::Formatter) -> Result<N, Fault>",
);

#[test]
fn operators_call_their_impls() {
    SUGAR.is("n != n; n < n; -n + !n;", "eq partial_cmp neg not add");
    SUGAR.is("n |= 1; n[0]; n[0] = 1;", "bitor_assign index index_mut");
    SUGAR.is("k != 1; k < k + 1; !k;", "");
    SUGAR.is("n.len(); slice(&n);", "deref deref");
    SUGAR.doubts(
        "other::x() == other::y();",
        "eq?",
        &["it uses `PartialEq` on a type that is not known"],
    );
}

#[test]
fn conversions_go_by_the_expected_type() {
    SUGAR.is(
        "let _: N = k.into(); let _: u32 = k.into(); N::from(n);",
        "N::from",
    );
    SUGAR.is("r?; a();", "Fault::from|a");
    SUGAR.is("let _: N = \"\".parse()?; \"\".parse::<u8>();", "from_str");
    SUGAR.is(
        "(0..k).collect::<N>(); (0..k).collect::<Vec<u8>>();",
        "from_iter",
    );
    SUGAR.is(
        "n.clone(); k.clone(); Ok(Default::default())",
        "clone default",
    );
    SUGAR.doubts(
        "h.clone();",
        "clone*",
        &["it uses `Clone` through a derive or the standard library"],
    );
}

#[test]
fn formatting_calls_display() {
    SUGAR.is(
        "format!(\"{n} {{}} {} {k}\", a()); n.to_string();",
        "a fmt fmt",
    );
    SUGAR.is("format!(\"{n:?}\"); k.to_string();", "");
    SUGAR.is("write!(f, \"<{n}>\");", "fmt?");
}

#[test]
fn the_crates_iterators_call_next() {
    SUGAR.is("for _ in &n { a(); }", "into_iter next (a next)*");
    SUGAR.is("Count.map(|_| a()).count();", "next (a next)*");
}

#[test]
fn a_value_may_be_dropped_once_it_is_held() {
    let given = Given(
        "struct Guard; impl Drop for Guard { fn drop(&mut self) { c(); } }",
        "(borrowed: &Guard)",
    );
    given.is("let same = borrowed; a();", "a");
    let doubt = "it is not known when a value of `Guard` is dropped";
    given.doubts("a(); let _guard = Guard; b();", "a c* b c*", &[doubt]);
    let local = "struct Local; impl Drop for Local { fn drop(&mut self) { b(); } } a();";
    let doubt = "it is not known when the methods of a type that it declares run";
    given.doubts(local, "b* a b*", &[doubt]);
}

#[test]
fn a_glob_in_the_body_hides_the_module_only_in_its_own_block() {
    let given = Given("mod other { pub fn a() -> bool { super::b() } }", "()");
    given.is("{ use other::*; a(); } a()", "b a");
    given.is("{ fn a() { c(); } a(); } a()", "c a");
}
