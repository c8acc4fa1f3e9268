//! Turns the full paths of cases into short names and `use` lines.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::{Ty, last_segment};

use super::tokens::{rewrite_paths, rewrite_texts, up_to_type};
use crate::case::helpers;

/// What every file can name without a `use`.
const PRELUDE: [&str; 11] = [
    "std::convert::From",
    "std::convert::Into",
    "std::convert::AsRef",
    "std::convert::AsMut",
    "std::marker::Send",
    "std::marker::Sync",
    "std::string::String",
    "std::vec::Vec",
    "std::option::Option",
    "std::result::Result",
    "std::boxed::Box",
];
const TAKEN: [&str; 13] = [
    "Some",
    "None",
    "Ok",
    "Err",
    "drop",
    "Default",
    "Clone",
    "From",
    "Into",
    "Iterator",
    "IntoIterator",
    "ToString",
    "Unpin",
];

/// Writes each text whose only escapes are its quotes as `r#"…"#`.
pub fn with_raw_texts(code: &str) -> String {
    rewrite_texts(code, |literal| {
        let text = literal
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .map(|text| text.replace("\\\"", "\""));
        match text
            .filter(|text| text.contains('"') && !text.contains('\\') && !text.contains("\"#"))
        {
            Some(text) => format!("r#\"{text}\"#"),
            None => literal.to_owned(),
        }
    })
}

/// The code as another crate must write it.
pub fn from_outside(code: &str, crate_name: &str) -> String {
    with_path_renamed(code, "crate", crate_name)
}

/// The code with each path that is `old`, or leads through it, changed to `new`.
pub fn with_path_renamed(code: &str, old: &str, new: &str) -> String {
    rewrite_paths(code, |path| match path.strip_prefix(old) {
        Some(rest) if rest.is_empty() || rest.starts_with("::") => format!("{new}{rest}"),
        _ => path.to_owned(),
    })
}

/// The start of a path that a `use` should name: up to its type, or all of a function of ours.
fn importable<'a>(path: &'a str, own_root: &str) -> Option<&'a str> {
    let root = path.split("::").next()?;
    if let Some(ty) = up_to_type(path) {
        // `u8::MAX` cannot be imported, and `io::Error` or `selftest::Calls` read better as they are.
        let stays_long = Ty::plain(root).is_scalar()
            || root == "selftest"
            || (ty.ends_with("::Error") && root != own_root);
        return (!stays_long).then_some(ty);
    }
    path.strip_prefix(own_root)
        .is_some_and(|rest| rest.starts_with("::"))
        .then_some(path)
}

pub struct Shortened {
    pub uses: String,
    pub code: String,
    /// The other crates that it names.
    pub crates: BTreeSet<String>,
}

/// `own_root` is how the code names the crate under test. A name that two paths end in stays long.
pub fn shorten(code: &str, traits: &BTreeSet<String>, own_root: &str) -> Shortened {
    let mut by_name: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut crates = BTreeSet::new();
    let mut note = |path: &str| {
        let root = path.split("::").next();
        // `usize::MAX` names no crate.
        let is_crate = |root: &&str| !Ty::plain(root).is_scalar() && *root != "str";
        crates.extend(root.filter(is_crate).map(str::to_owned));
        if let Some(path) = importable(path, own_root) {
            let paths = by_name.entry(last_segment(path).to_owned()).or_default();
            paths.insert(path.to_owned());
        }
        String::new()
    };
    rewrite_paths(code, &mut note);
    traits.iter().for_each(|path| drop(note(path)));
    let is_free = |name: &str| {
        !TAKEN.contains(&name)
            && !helpers::is_called(name)
            && PRELUDE.iter().all(|path| last_segment(path) != name)
    };
    let imported: BTreeSet<&str> = by_name
        .iter()
        .filter(|(name, paths)| paths.len() == 1 && is_free(name))
        .flat_map(|(_, paths)| paths)
        .map(String::as_str)
        .collect();
    let code = rewrite_paths(code, |path| match importable(path, own_root) {
        Some(start) if imported.contains(start) || PRELUDE.contains(&start) => {
            format!("{}{}", last_segment(start), &path[start.len()..])
        }
        _ => path.to_owned(),
    });
    let mut by_module: BTreeMap<(bool, &str), Vec<String>> = BTreeMap::new();
    for path in &imported | &traits.iter().map(String::as_str).collect() {
        let Some((module, name)) = path.rsplit_once("::") else {
            continue;
        };
        let name = if imported.contains(path) {
            name.to_owned()
        } else {
            format!("{name} as _")
        };
        by_module
            .entry((!module.starts_with("std"), module))
            .or_default()
            .push(name);
    }
    let mut uses = String::new();
    let mut was_standard = false;
    for ((is_other, module), names) in by_module {
        uses += if is_other && was_standard { "\n" } else { "" };
        was_standard = !is_other;
        uses += &if let [name] = names.as_slice() {
            format!("use {module}::{name};\n")
        } else {
            format!("use {module}::{{{}}};\n", names.join(", "))
        };
    }
    Shortened { uses, code, crates }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_imported_unless_they_clash_or_are_text() {
        let code = r#"shop::total(shop::a::Id::new(), shop::b::Id(1), std::time::Duration::ZERO, '"', "shop::Cart", std::vec::Vec::<u8>::new())"#;
        let shortened = shorten(code, &BTreeSet::from(["shop::Priced".to_owned()]), "shop");
        assert_eq!(
            shortened.uses,
            "use std::time::Duration;\n\nuse shop::{Priced, total};\n"
        );
        assert_eq!(
            shortened.code,
            r#"total(shop::a::Id::new(), shop::b::Id(1), Duration::ZERO, '"', "shop::Cart", Vec::<u8>::new())"#
        );
    }

    #[test]
    fn a_text_is_raw_only_where_that_says_the_same() {
        let code =
            with_raw_texts(r##"f("{\"a\":\"shop::Cart\"}", "\"#", "\"\n", "\\\"", b"\"", '"')"##);
        assert_eq!(
            code,
            r##"f(r#"{"a":"shop::Cart"}"#, "\"#", "\"\n", "\\\"", b"\"", '"')"##
        );
        assert_eq!(shorten(&code, &BTreeSet::new(), "shop").code, code);
    }

    #[test]
    fn a_primitive_is_no_crate() {
        let crates = shorten("shop::f(usize::MAX, f64::NAN)", &BTreeSet::new(), "shop").crates;
        assert_eq!(Vec::from_iter(crates), ["shop"]);
    }

    #[test]
    fn a_type_named_like_the_prelude_stays_qualified() {
        assert_eq!(
            shorten("shop::Result::Ok(u8::MAX)", &BTreeSet::new(), "shop").code,
            "shop::Result::Ok(u8::MAX)"
        );
    }
}
