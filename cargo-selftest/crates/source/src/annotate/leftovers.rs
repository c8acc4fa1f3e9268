//! The uses of `selftest` that only the user can replace.

use super::imports::Imports;
use super::own_name::set_apart;
use super::text::Edits;

pub struct Leftover {
    pub line: usize,
    /// The path that follows `selftest::`.
    pub path: String,
}

/// The uses that remain in `stripped`. The imports are read from `original`, which still has them.
pub fn leftovers(original: &str, stripped: &str) -> Vec<Leftover> {
    let (Some((_, before)), Some((_, after))) = (Edits::new(original), Edits::new(stripped)) else {
        return Vec::new();
    };
    let paths = Imports::of(set_apart(before))
        .paths_in(set_apart(after))
        .into_iter();
    paths.map(|(line, path)| Leftover { line, path }).collect()
}

impl Leftover {
    pub fn help(&self) -> &'static str {
        match self.path.split_once("::").unwrap_or((&self.path, "")) {
            ("source", "random") => {
                "draw the number from another crate, as with `rand::random::<u64>()`"
            }
            ("source", "id") => {
                "make the id with another crate, as with `uuid::Uuid::new_v4().to_string()`"
            }
            ("trace", _) => {
                "delete the code that sends or receives the header, and keep the work that it wraps"
            }
            ("deploy" | "deploy_hook", _) => {
                "delete the call, since there are no embedded cases to run"
            }
            ("block_on", _) => "run the future on an executor of your own",
            _ => "delete or rewrite that code, since the dependency is gone",
        }
    }
}
