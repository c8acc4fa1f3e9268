use itertools::Itertools;

use super::cfg::Cfg;
use super::{Function, Index, Reach};
use crate::testing::tree_of;

#[track_caller]
fn check(source: &str, view: impl Fn(&Index) -> Vec<String>, expected: &[&str]) {
    let set = ["unix", "feature=\"std\""].map(str::to_owned).into();
    let lines = match tree_of(
        source,
        Cfg::Build {
            set,
            has_build_script: true,
        },
    ) {
        Ok(tree) => view(&crate::analysis::index(&tree)),
        Err(error) => vec![error.cause],
    };
    assert_eq!(lines, expected);
}

fn each(show: impl Fn(&Function) -> String) -> impl Fn(&Index) -> Vec<String> {
    move |index| {
        index
            .functions
            .iter()
            .map(|f| format!("{}: {}", f.id, show(f)))
            .collect()
    }
}

fn signature(function: &Function) -> String {
    let params = function.params.iter().map(|param| &param.ty).join(", ");
    let bounds = function
        .bounds
        .iter()
        .map(|(ty, bound)| format!(", {ty}: {bound}"))
        .join("");
    format!("({params}) -> {}{bounds}", function.result)
}

fn reach(reach: &Reach) -> String {
    match reach {
        Reach::Public => "public".to_owned(),
        Reach::Within(module) => format!("in /{}", module.join("/")),
    }
}

fn place(function: &Function) -> String {
    format!("{}:{}", function.file.display(), function.line)
}

fn types(index: &Index) -> Vec<String> {
    index
        .types
        .iter()
        .map(|(path, ty)| format!("{path} {}", reach(&ty.reach)))
        .collect()
}

#[test]
fn follows_module_declarations() {
    check(
        "mod a; mod b; #[cfg_attr(unix, path = \"sys/u.rs\")] #[cfg_attr(windows, path = \"w.rs\")] mod sys;
mod inline { mod deep; }
//- a.rs\nmod child; #[path = \"beside.rs\"] mod other;
//- a/child.rs\nfn child() {}
//- beside.rs\nfn beside() {}
//- b/mod.rs\n\u{feff}#!/bin/run\r\n\r\nfn marked() {}\r
//- sys/u.rs\nmod near;
//- sys/near.rs\nfn near() {}
//- inline/deep.rs\nfn deep() {}",
        each(place),
        &["child: a/child.rs:1", "beside: beside.rs:1", "marked: b/mod.rs:3", "near: sys/near.rs:1", "deep: inline/deep.rs:1"],
    );
}

#[test]
fn names_the_place_of_bad_source() {
    check(
        "mod a;\n//- a.rs\n\nstruct 1;",
        types,
        &["could not parse a.rs:2: expected identifier"],
    );
    check(
        "\nmod gone;",
        types,
        &["lib.rs:2: there is no file for module `gone`"],
    );
}

#[test]
fn evaluates_cfg() {
    let source = r#"
#[cfg(all(unix, feature = "std"))] fn on() {}
#[cfg(feature = "extra")] #[selftest::service] pub fn off() {}
#[cfg(test)] fn test_only() {}
#[cfg(from_script)] fn either() {}
#[cfg(not(from_script))] fn either() {}
cfg_if! { if #[cfg(windows)] { fn windows() {} } else { fn other() {} } }
feature! { #![feature = "std"] fn gated() {} }
macro_rules! with_net { ($($item:item)*) => { $(#[cfg(feature = "net")] $item)* } }
with_net! { fn net() {} }"#;
    check(
        source,
        each(place),
        &[
            "on: lib.rs:2",
            "either: lib.rs:5",
            "other: lib.rs:7",
            "gated: lib.rs:8",
        ],
    );
    let not_built = |index: &Index| {
        index
            .not_built
            .iter()
            .map(|(id, why)| format!("{id}: {why}"))
            .collect()
    };
    check(source, not_built, &["off: feature = \"extra\""]);
}

#[test]
fn picks_the_shortest_encouraged_public_path() {
    check(
        "mod inner { pub struct A; pub struct B; pub struct C; pub struct E; pub(crate) struct D; struct F; }
        pub mod long { pub use crate::inner::{A, B as Renamed}; pub mod path { pub use super::super::inner::C; } }
        pub use long::*;
        #[doc(hidden)] pub use inner::C;
        pub type Alias = inner::E;",
        types,
        &["crate::A public", "crate::Alias public", "crate::Renamed public", "crate::inner::D in /", "crate::inner::F in /inner", "crate::path::C public"],
    );
}

#[test]
fn resolves_imports_aliases_and_the_prelude() {
    check(
        "extern crate alloc as heap;
        use core::{fmt, str}; use std::io::prelude::*; use anyhow::anyhow; use sqlx::Pool as Db;
        pub struct Error; pub struct View<'a, T = u8>(&'a T); const N: usize = 4;
        type Result<T, E = Error> = core::result::Result<T, E>;
        bitflags! { pub struct Flags: u8 { const A = 1; } }
        fn a(_: View, _: &str, _: [Flags; N]) -> Result<heap::vec::Vec<Db>> {}
        fn b(_: &mut fmt::Formatter) -> fmt::Result {}
        fn c<R: Read + ?Sized>(_: impl Into<String>) -> anyhow::Result<R::Out> where R: Fn(u8) -> bool {}",
        each(signature),
        &[
            "a: (crate::View<'_, u8>, &str, [crate::Flags; 4]) -> std::result::Result<std::vec::Vec<sqlx::Pool>, crate::Error>",
            "b: (&mut std::fmt::Formatter<'_>) -> std::result::Result<(), std::fmt::Error>",
            "c: (impl std::convert::Into<std::string::String>) -> std::result::Result<R::Out, anyhow::Error>, R: std::io::Read, R: std::ops::Fn(u8) -> bool",
        ],
    );
}

#[test]
fn expands_self_and_associated_types() {
    check(
        "pub struct Iter<T>(T);
        impl<T> Iterator for Iter<T> { type Item = (usize, T); fn next(&mut self) -> Option<Self::Item> {} }
        impl<U> DoubleEndedIterator for Iter<U> { fn next_back(self: Box<Self>) -> Self::Item {} }
        pub trait Ext { fn twice(&self) -> Self::Out {} }",
        each(signature),
        &[
            "<Iter as Iterator>::next: (&mut crate::Iter<T>) -> std::option::Option<(usize, T)>",
            "<Iter as DoubleEndedIterator>::next_back: (std::boxed::Box<crate::Iter<U>>) -> (usize, U)",
            "Ext::twice: (&Self) -> Self::Out",
        ],
    );
}

#[test]
fn reads_edition_2015() {
    check(
        "//- old.rs\nmod a { pub struct A; pub trait T { fn f(&self, u8, Vec<(u8, u8)>); } }
        mod b { use a::A; fn async(_: A, _: &::a::T, _: Box<Fn(u8) + Send>) { let dyn = try!(g()); } }",
        each(signature),
        &["async: (crate::a::A, &dyn crate::a::T, std::boxed::Box<dyn std::ops::Fn(u8) + std::marker::Send>) -> ()"],
    );
}

#[test]
fn knows_the_public_types_of_path_dependencies() {
    let source = "//- main.rs\nuse money::*; pub struct Till; fn pay(_: Price) {}
//- money.rs\nmod inner { pub struct Cents(u64); struct Hidden; } pub use inner::Cents; pub type Price = Option<Cents>;";
    check(
        source,
        each(signature),
        &["pay: (std::option::Option<money::Cents>) -> ()"],
    );
    check(source, types, &["crate::Till in /", "money::Cents public"]);
    let printed = |index: &Index| index.canonical.keys().cloned().collect();
    check(
        source,
        printed,
        &["money_types::inner::Cents", "shop::Till"],
    );
}

#[test]
fn ids_grow_only_where_they_clash() {
    check(
        "pub mod fast { pub struct Queue; impl Queue { fn push() {} fn only() {} } pub fn new() {} }
        pub mod slow { pub struct Queue; impl Queue { fn push() {} } }
        pub fn new() {} pub struct Cart<T>(T);
        impl From<u8> for Cart<u8> { fn from() {} } impl From<&str> for Cart<u8> { fn from() {} }
        impl Cart<u8> { fn size() {} } impl Cart<i8> { fn size() {} }
        impl<T> std::ops::Add<u8> for &Cart<T> { fn add() {} }",
        each(|function| function.component.clone()),
        &[
            "fast::Queue::push: fast::Queue", "fast::Queue::only: fast::Queue", "fast::new: fast", "slow::Queue::push: slow::Queue", "new: shop",
            "<Cart as From<u8>>::from: Cart", "<Cart as From<&str>>::from: Cart", "Cart<u8>::size: Cart", "Cart<i8>::size: Cart", "<&Cart as Add>::add: Cart",
        ],
    );
}

#[test]
fn roles_follow_the_attributes() {
    check(
        "use selftest::service as offered; pub struct A; trait Private { fn f(); }
        #[::selftest::component] impl A {
            pub fn open() {} fn closed() {} #[offered] fn chosen() {}
            #[selftest::skip] pub fn left() {} pub unsafe fn raw() {}
        }
        #[selftest::component] impl Private for A { fn f() {} }
        #[selftest::component] mod till { pub mod deep { pub(crate) fn sum() {} } fn round() {} }
        #[cfg(test)] mod tests { #[selftest::fixture] pub fn pool() {} fn helper() {} }",
        each(|function| format!("{:?} {}", function.role, reach(&function.reach))),
        &[
            "A::open: Service public",
            "A::closed: Plain in /",
            "A::chosen: Service in /",
            "A::left: Skipped public",
            "A::raw: Unwrapped(\"it is an `unsafe fn`\") public",
            "<A as Private>::f: Service in /",
            "sum: Service in /",
            "round: Plain in /till",
            "pool: Fixture in /",
        ],
    );
}

#[test]
fn options_add_to_those_of_the_component() {
    check(
        r#"pub struct A; #[selftest::component(name = "till", ignore("a"), state = Self::total)]
        impl A { #[selftest::service(ignore("b"), tolerance = 0.5)] pub fn total(&self) {} }"#,
        each(|function| {
            let options = &function.options;
            format!(
                "{} {:?}",
                function.component,
                (&options.ignore, options.tolerance, &options.state)
            )
        }),
        &[r#"A::total: till (["a", "b"], Some(0.5), Some("A::total"))"#],
    );
}

#[test]
fn io_spreads_to_callers() {
    check(
        "use std::fs::File; use std::net::Ipv4Addr; struct Repo(sqlx::Pool);
        fn opens() { File::open(\"a\"); } fn caller() { println!(\"{:?}\", opens()); }
        fn pure() { Ipv4Addr::new(1, 2, 3, 4); Vec::new(); } fn queries(_: &Repo) {}",
        each(|function| function.effects.may_do_io.to_string()),
        &[
            "opens: true",
            "caller: true",
            "pure: false",
            "queries: true",
        ],
    );
}

#[test]
fn shared_mutability_spreads_to_holders() {
    check(
        "struct Cell(std::sync::Mutex<u8>); struct Holder(Vec<Cell>); struct Plain(Vec<u8>); struct Db(sqlx::Pool);",
        |index| {
            index
                .types
                .iter()
                .filter(|(_, ty)| ty.shared_mutable)
                .map(|(path, _)| path.clone())
                .collect()
        },
        &["crate::Cell", "crate::Db", "crate::Holder"],
    );
}
