use crate::index::cfg::Cfg;
use crate::index::{Index, Role};
use crate::testing::tree_of;

fn index_of(source: &str, expanded: &str, is_mirrored: bool) -> Index {
    let cfg = Cfg::Build {
        set: Default::default(),
        has_build_script: false,
    };
    let mut tree = tree_of(source, cfg).unwrap();
    assert!(tree.may_hide_items());
    tree.roots[0].is_mirrored = is_mirrored;
    tree.add_expansion(expanded).unwrap();
    crate::analysis::index(&tree)
}

fn services(index: &Index) -> Vec<String> {
    let services = index.functions_with(Role::Service);
    services
        .map(|f| format!("{} {}-{}", f.id, f.line, f.last_line))
        .collect()
}

const SIZES: &str = "pub struct Size(pub u64);
macro_rules! from {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Size {
            fn from(number: $ty) -> Size {
                assert!(number > 0);
                Size(number as u64)
            }
        }
    )*};
}
from!(u8, u16);
impl Size {
    pub fn get(&self) -> u64 { self.0 }
    other::getters!(twice);
}";

const SIZES_EXPANDED: &str = "#![feature(prelude_import)]
extern crate std;
#[prelude_import] use std::prelude::rust_2021::*;
pub struct Size(pub u64);
impl From<u8> for Size { fn from(number: u8) -> Size { if !(number > 0) { ::core::panicking::panic(\"\") }; Size(number as u64) } }
impl From<u16> for Size { fn from(number: u16) -> Size { Size(number as u64) } }
impl Size {
    pub fn get(&self) -> u64 { unstable syntax; self.0 }
    pub fn twice(&self) -> u64 { let two = 2; ::std::fs::remove_file(\"a\"); self.0 * two }
}";

#[test]
fn a_function_of_a_macro_is_a_service_with_a_place_and_its_effects() {
    let index = index_of(SIZES, SIZES_EXPANDED, true);
    assert_eq!(
        services(&index),
        [
            "Size::get 14-14",
            "<Size as From<u8>>::from 5-8",
            "<Size as From<u16>>::from 5-8",
            "Size::twice 15-15"
        ]
    );
    assert_eq!(index.impls.len(), 2);
    assert_eq!(index.functions[1].assertions[0].lines, 6..=6);
    assert!(!index.functions[3].effects.harms.is_empty());
}

#[test]
fn after_init_it_follows_the_written_functions_of_its_type_and_its_own_attributes() {
    assert!(services(&index_of(SIZES, SIZES_EXPANDED, false)).is_empty());
    let annotated = SIZES.replace("pub fn get", "#[selftest::service] pub fn get");
    assert_eq!(
        services(&index_of(&annotated, SIZES_EXPANDED, false)).len(),
        4
    );
    let skipped = annotated.replace("fn from", "#[selftest::skip] fn from");
    assert_eq!(
        services(&index_of(&skipped, SIZES_EXPANDED, false)).len(),
        2
    );
}

#[test]
fn a_type_of_a_build_script_or_a_macro_has_its_fields_and_derives() {
    let source = "pub mod model { include!(concat!(env!(\"OUT_DIR\"), \"/a.rs\")); }\nflags! { pub struct Mode: u8; }";
    let expanded = "pub mod model {
        pub struct Vat { pub litres: u32 }
        #[automatically_derived] impl ::core::clone::Clone for Vat { fn clone(&self) -> Vat { todo!() } }
        #[automatically_derived] impl ::core::fmt::Display for Vat { fn fmt(&self, f: &mut F) -> R { todo!() } }
        impl clap::Args for Vat { fn augment_args(app: App) -> App { app } }
        pub mod inner { pub fn one() -> u8 { 1 } }
    }
    pub struct Mode(u8);
    const _: () = {
        pub struct Hidden;
        impl Hidden { pub fn no() {} }
        impl Mode { pub fn bits(&self) -> u8 { self.0 } }
    };";
    let index = index_of(source, expanded, true);
    assert_eq!(
        services(&index),
        ["<Vat as Display>::fmt 1-1", "one 1-1", "Mode::bits 2-2"]
    );
    assert_eq!(index.types["crate::model::Vat"].fields().count(), 1);
    assert_eq!(index.types["crate::Mode"].fields().count(), 1);
    let derived = index.impls.iter().filter(|found| found.derived);
    assert_eq!(
        Vec::from_iter(derived.map(|found| &found.trait_ref.path)),
        ["std::clone::Clone"]
    );
}

#[test]
fn a_trait_of_core_is_known_behind_the_hidden_module_of_a_macro() {
    let expanded = "pub struct Mode(u8);
        impl ::core::ops::Neg for Mode { type Output = u8; fn neg(self) -> u8 { 1 } }
        impl ::flags::__private::core::ops::Not for Mode { type Output = u8; fn not(self) -> u8 { 1 } }";
    let index = index_of("flags! { pub struct Mode: u8; }", expanded, true);
    assert_eq!(
        Vec::from_iter(index.impls.iter().map(|found| &found.trait_ref.path)),
        ["std::ops::Neg", "std::ops::Not"]
    );
}
