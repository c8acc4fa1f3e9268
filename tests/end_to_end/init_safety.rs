//! `init` changes only what is the package's, and leaves it building as before.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use crate::project::{Project, assert_has, assert_has_code};

const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const FUNCTION: &str = "pub fn total(price: u32) -> u32 {\n    price / 2\n}\n";

#[track_caller]
fn assert_undone(project: &Project) {
    project.selftest("init --undo --workspace", 0);
    assert_eq!(
        project.git("status --short -- :!target :!Cargo.lock", 0),
        ""
    );
}

#[test]
fn files_that_belong_to_others_stay_as_they_are() {
    let marked = format!("#[selftest::service]\n{FUNCTION}");
    let outside = Project::new(&[
        ("one.rs", FUNCTION),
        ("many/mod.rs", FUNCTION),
        ("marked.rs", &marked),
    ]);
    let project = Project::new(&[
        (
            "Cargo.toml",
            &format!("{MANIFEST}[workspace]\nmembers = [\"till\"]\n"),
        ),
        (
            "src/lib.rs",
            "pub mod one;\npub mod many;\npub mod marked;\npub mod lent;\npub mod own;\n#[path = \"../till/src/borrowed.rs\"]\npub mod borrowed;\n",
        ),
        ("src/own.rs", FUNCTION),
        ("src/lent.rs", FUNCTION),
        ("till/Cargo.toml", &MANIFEST.replace("shop", "till")),
        (
            "till/src/lib.rs",
            "#[path = \"../../src/lent.rs\"]\npub mod lent;\n",
        ),
        ("till/src/borrowed.rs", FUNCTION),
    ]);
    let link = |from: &str, to: &str| {
        symlink(outside.path().join(to), project.path().join(from)).unwrap();
        project.commit();
    };
    for name in ["one.rs", "many", "marked.rs"] {
        link(&format!("src/{name}"), name);
    }
    assert_has(
        &project.selftest("init", 0),
        "its file is outside the package",
    );
    assert_eq!(
        project.git("diff --name-only", 0),
        "Cargo.toml\nsrc/own.rs\n"
    );
    assert_eq!(outside.git("status --short", 0), "");
    assert_undone(&project);

    link("tests", "many");
    assert_has(
        &project.selftest("init", 3),
        "a link leads it out of the package",
    );
    assert_eq!(outside.git("status --short", 0), "");
}

/// A package whose lock file has these versions, though its manifest would take newer ones.
fn locked_at(versions: &[(&str, &str)]) -> Project {
    let manifest = |operator: &str| {
        let lines = versions
            .iter()
            .map(|(name, version)| format!("{name} = \"{operator}{version}\"\n"));
        format!("{MANIFEST}\n[dependencies]\n{}", String::from_iter(lines))
    };
    let library = "pub struct Price(u32);\nimpl<'de> serde::Deserialize<'de> for Price {\n    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Price, D::Error> {\n        u32::deserialize(from).map(Price)\n    }\n}\npub fn cents(price: Price) -> u32 {\n    price.0\n}\n";
    let project = Project::new(&[("Cargo.toml", &manifest("=")), ("src/lib.rs", library)]);
    project.cargo("generate-lockfile", 0);
    project.write("Cargo.toml", &manifest(""));
    project.commit();
    project
}

#[test]
fn no_locked_dependency_moves() {
    let releases = |lock: &str| -> BTreeSet<String> {
        let entries = lock.split("[[package]]").skip(1);
        entries
            .map(|entry| entry.lines().take(3).collect())
            .collect()
    };
    for (parser, is_too_old) in [(["1.0.95", "1.0.35"], false), (["1.0.29", "1.0.9"], true)] {
        let project = locked_at(&[
            ("proc-macro2", parser[0]),
            ("quote", parser[1]),
            ("serde", "1.0.130"),
        ]);
        let before = project.read("Cargo.lock");
        project.selftest("init", 0);
        let after = project.read("Cargo.lock");
        assert!(releases(&before).is_subset(&releases(&after)), "{after}");
        assert_has(&after, "name = \"serde_json\"");
        assert_eq!(project.path().join("selftest-vendor").exists(), is_too_old);
        if is_too_old {
            let printed = project.cargo("check --tests --locked", 0);
            assert!(!printed.contains("warning"), "{printed}");
        }
        assert_undone(&project);
        assert_eq!(project.read("Cargo.lock"), before);
    }
}

#[test]
fn the_copy_outlasts_cargo_vendor_and_is_no_member() {
    for exclude in ["", "exclude = [\"old\"]\n"] {
        let manifest = format!("{MANIFEST}\n[workspace]\n{exclude}");
        let project = Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", FUNCTION)]);
        project.selftest("init --vendor", 0);
        project.cargo("vendor", 0);
        let members = project.cargo("tree --workspace --depth 0 --edges normal --locked", 0);
        assert_eq!(members.lines().count(), 1, "{members}");
        std::fs::remove_dir_all(project.path().join("vendor")).unwrap();
        assert_undone(&project);
    }
}

const STRICT: &str = r#"[workspace]
members = ["kiosk", "rates"]
resolver = "2"

[workspace.lints.rust]
missing_docs = "deny"
unreachable_pub = "deny"
unsafe_code = "forbid"
unused_crate_dependencies = "deny"
unused_qualifications = "deny"
unused_results = "deny"
warnings = "deny"
"#;

const RENAMED: &str = r#"//! A kiosk, whose API has other names than its source.

mod text {
    /// The number in the text.
    pub fn parse(digits: &str) -> Option<u32> {
        digits.parse().ok().map(rates::fee)
    }

    /// How full a bag is.
    #[derive(Debug, PartialEq)]
    pub enum Level {
        /// Nothing is in it.
        Empty,
        /// This much is.
        Holds(u8),
    }

    /// Holds things.
    #[derive(Debug)]
    pub struct Bag {
        /// How many.
        pub count: u8,
    }

    impl Bag {
        /// How full it is.
        pub fn level(&self) -> Level {
            if self.count == 0 { Level::Empty } else { Level::Holds(self.count) }
        }
    }

    /// What has a weight.
    pub trait Heavy {
        /// In grams.
        fn grams(&self, level: Level) -> u8;
    }

    impl Heavy for Bag {
        fn grams(&self, level: Level) -> u8 {
            self.count / 2 + u8::from(level == Level::Empty)
        }
    }

    /// Taxes.
    pub mod vat {
        /// On this amount.
        pub fn on(amount: u32) -> u32 {
            amount / 5
        }
    }
}
pub use text::{Bag as Basket, Heavy as Weighed, Level as Fill, parse as parse_price, vat as tax};

#[test]
fn works() {
    assert_eq!(parse_price("12"), Some(4));
    assert_eq!(Basket { count: 3 }.level(), Fill::Holds(3));
    assert_eq!(Basket { count: 4 }.grams(Fill::Holds(1)), 2);
    assert_eq!(tax::on(10), 2);
}
"#;

#[test]
fn strict_lints_stay_quiet_and_renamed_exports_get_tests() {
    let member = |name: &str| MANIFEST.replace("shop", name) + "\n[lints]\nworkspace = true\n";
    let project = Project::buildable(&[
        ("Cargo.toml", STRICT),
        (
            "kiosk/Cargo.toml",
            &(member("kiosk") + "\n[dependencies]\nrates.path = \"../rates\"\n"),
        ),
        ("kiosk/src/lib.rs", RENAMED),
        ("rates/Cargo.toml", &member("rates")),
        (
            "rates/src/lib.rs",
            "//! Rates.\n\n/// For this weight.\npub fn fee(grams: u32) -> u32 {\n    if grams > 500 { 9 } else { 4 }\n}\n",
        ),
        (
            "rates/tests/own.rs",
            "//! Tests.\n\n#[test]\nfn fees() {\n    assert_eq!(rates::fee(900), 9);\n}\n",
        ),
    ]);
    project.selftest("init --workspace", 0);
    project.cargo("test --tests", 0);
    let events = project.events("generate --workspace", 0);
    assert_eq!(events.untested(), Default::default());
    project.cargo("test --tests", 0);
    for call in [
        "parse_price(\"",
        "Basket { count:",
        "Fill::Holds(",
        "Weighed",
        "tax::on",
    ] {
        assert_has_code(&project.suite(), call);
    }
    assert_undone(&project);
}
