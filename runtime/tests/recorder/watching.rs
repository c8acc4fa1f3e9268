//! `selftest::Calls`, with nothing being recorded.

use selftest::Calls;

struct Catalog;

#[selftest::component]
impl Catalog {
    pub fn detail(&self) {
        images::load();
    }
}

impl Catalog {
    #[selftest::service]
    fn price(&self) {}
}

#[selftest::component]
mod images {
    pub fn load() {}
}

#[selftest::service]
fn view(catalog: &Catalog) {
    catalog.detail();
    layout();
    catalog.price();
}

#[selftest::service]
fn layout() {
    images::load();
}

#[selftest::case]
fn lists_the_outermost_calls_that_services_make() {
    let calls = Calls::to(&["Catalog", "images"]);
    images::load();
    view(&Catalog);
    assert_eq!(
        calls.made(),
        ["Catalog::detail", "images::load", "Catalog::price"]
    );
}

#[test]
fn sees_through_components_that_it_does_not_watch() {
    let calls = Calls::to(&["images"]);
    view(&Catalog);
    assert_eq!(calls.made(), ["images::load", "images::load"]);
}

#[test]
fn a_newer_one_replaces_an_older_one() {
    let older = Calls::to(&["images"]);
    layout();
    let newer = Calls::to(&["images"]);
    layout();
    assert_eq!(older.made(), ["images::load"]);
    drop(older);
    layout();
    assert_eq!(newer.made().len(), 2);
}

#[test]
fn other_threads_are_not_watched() {
    let calls = Calls::to(&["images"]);
    std::thread::spawn(layout).join().unwrap();
    assert!(calls.made().is_empty());
}
