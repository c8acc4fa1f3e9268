mod control;
mod deferred;
mod dispatch;

use std::collections::BTreeSet;

use regex::Regex;

use super::{Flow, derive};
use crate::index::cfg::Cfg;
use crate::index::{self, Index};
use crate::testing::tree_of;

const MAX_LENGTH: usize = 5;

const SERVICES: &str = "
    use selftest::{component, service};
    #[service] pub fn a() -> bool { true }
    #[service] pub fn b() -> bool { true }
    #[service] pub fn c() -> bool { true }
    #[service] pub async fn p() -> bool { true }
    #[service] pub async fn q() -> bool { true }
";

fn index_of(source: &str) -> Index {
    let cfg = Cfg::Build {
        set: ["unix".to_owned()].into(),
        has_build_script: false,
    };
    crate::analysis::index(&tree_of(source, cfg).unwrap_or_else(|error| panic!("{}", error.cause)))
}

/// The states that the word leads to.
fn states_after(flow: &Flow, word: &[&str]) -> BTreeSet<usize> {
    let moved = |states: &BTreeSet<usize>, symbol: Option<&str>| -> BTreeSet<usize> {
        let edges = flow.edges.iter();
        let taken = edges.filter(|edge| states.contains(&edge.0) && edge.1.as_deref() == symbol);
        taken.map(|edge| edge.2).collect()
    };
    let closed = |mut states: BTreeSet<usize>| loop {
        let more = moved(&states, None);
        if more.is_subset(&states) {
            return states;
        }
        states.extend(more);
    };
    let step = |states, symbol: &&str| closed(moved(&states, Some(symbol)));
    word.iter().fold(closed([0].into()), step)
}

fn flow_of(index: &Index, id: &str) -> Flow {
    let position = index.functions.iter().position(|found| found.id == id);
    derive(index, position.expect("the subject is declared"))
}

/// `language` is a regular expression over services, each as `name`, `Component::name` or its id.
#[track_caller]
fn check(index: &Index, id: &str, language: &str, doubts: &[&str]) {
    let flow = flow_of(index, id);
    let mut alphabet: Vec<&str> = Vec::new();
    let letter = |position: usize| char::from(b'A' + position as u8);
    let names = Regex::new(r"[\w:]+").unwrap();
    let pattern = names.replace_all(language, |name: &regex::Captures| {
        let mut services = index
            .functions
            .iter()
            .filter(|found| found.role == index::Role::Service);
        let service = services.find(|found| {
            let qualified = format!("{}::{}", found.component, found.name);
            [&found.id, &found.name, &qualified]
                .iter()
                .any(|known| **known == name[0])
        });
        let id = service.expect("the language names services").id.as_str();
        if !alphabet.contains(&id) {
            alphabet.push(id);
        }
        letter(alphabet.iter().position(|known| *known == id).unwrap()).to_string()
    });
    let pattern = Regex::new(&format!("^({})$", pattern.replace(' ', ""))).unwrap();
    let called = flow.edges.iter().filter_map(|edge| edge.1.as_deref());
    alphabet.extend(
        called
            .filter(|id| !alphabet.contains(id))
            .collect::<BTreeSet<_>>(),
    );
    let mut words = std::collections::VecDeque::from([Vec::new()]);
    while let Some(word) = words.pop_front() {
        let ids: Vec<&str> = word.iter().map(|&position| alphabet[position]).collect();
        let text: String = word.iter().map(|&position| letter(position)).collect();
        let is_accepted = states_after(&flow, &ids).contains(&1);
        assert_eq!(
            is_accepted,
            pattern.is_match(&text),
            "{ids:?} in `{language}`: {flow:?}"
        );
        if word.len() < MAX_LENGTH {
            words.extend((0..alphabet.len()).map(|next| [&word[..], &[next]].concat()));
        }
    }
    assert_eq!(flow.doubts, doubts, "in `{language}`");
}

/// A crate with some items, and the parameters that its service `subject` takes.
struct Given(&'static str, &'static str);

impl Given {
    fn index(&self, body: &str) -> Index {
        let Given(items, params) = self;
        index_of(&format!(
            "{SERVICES} {items} #[service] pub async fn subject{params} {{ {body} }}"
        ))
    }

    #[track_caller]
    fn is(&self, body: &str, language: &str) {
        self.doubts(body, language, &[]);
    }

    #[track_caller]
    fn doubts(&self, body: &str, language: &str, doubts: &[&str]) {
        check(&self.index(body), "subject", language, doubts);
    }
}

#[test]
fn the_webshop_has_the_invariants_of_the_paper() {
    let index = index_of(concat!(
        "//- lib.rs\n",
        include_str!("../../../../../../examples/webshop/src/lib.rs"),
        "//- cart.rs\n",
        include_str!("../../../../../../examples/webshop/src/cart.rs"),
        "//- catalog.rs\n",
        include_str!("../../../../../../examples/webshop/src/catalog.rs"),
        "//- images.rs\n",
        include_str!("../../../../../../examples/webshop/src/images.rs"),
    ));
    let page = "(Catalog::item_detail ImageUtility::load_image?)*";
    check(&index, "Cart::view_cart", page, &[]);
    check(&index, "Cart::add_item", "Catalog::item_detail?", &[]);
}

#[test]
fn adopted_services_are_symbols() {
    let money = "pub struct Coin; #[selftest::component] impl Coin { pub fn cents(&self) {} }
        pub fn plain() {}";
    let mut index = index_of(&format!(
        "//- lib.rs\nfn total(coin: &money::Coin) {{ coin.cents(); money::plain() }}\n//- money.rs\n{money}"
    ));
    index.adopt(Index {
        crate_name: "money".to_owned(),
        ..index_of(money)
    });
    check(
        &index,
        "total",
        "money::Coin::cents",
        &["`money::plain` is in another crate"],
    );
}

#[test]
fn generic_impls_that_may_all_call_each_other_stay_small() {
    let wrapper = |n| {
        format!(
            "pub struct W{n}<T>(T); impl<T: Go> Go for W{n}<T> {{ fn go(&self) {{ a(); self.0.go() }} }}"
        )
    };
    let wrappers: String = (0..12).map(wrapper).collect();
    let source = format!(
        "{SERVICES} pub trait Go {{ fn go(&self); }} {wrappers} fn any(t: impl Go) {{ t.go() }}"
    );
    let flow = flow_of(&index_of(&source), "any");
    assert!(states_after(&flow, &["a"; 20]).contains(&1));
    assert!(flow.edges.len() < 5_000, "{}", flow.edges.len());
}

#[test]
fn code_that_doubles_at_each_level_falls_back_to_a_star() {
    let level = |n| format!("fn h{n}() {{ h{0}(); h{0}() }}", n + 1);
    let helpers: String = (0..60).map(level).collect();
    let index = index_of(&format!("{SERVICES} {helpers} fn h60() {{ a(); }}"));
    let flow = flow_of(&index, "h0");
    assert!(flow.edges.len() < 40_000);
    assert!(flow.doubts.iter().any(|doubt| doubt.ends_with("to follow")));

    let closures = "let f = || { f(); f() }; let x = (x, x);".repeat(60);
    let index = index_of(&format!(
        "{SERVICES} fn deep(x: u8) {{ let f = || a(); {closures} f() }}"
    ));
    let flow = flow_of(&index, "deep");
    assert!(states_after(&flow, &["a", "a", "a"]).contains(&1));
    assert_eq!(flow.doubts, ["`deep` is too large to follow"]);
}
