//! Tells a hand edit to a generated Rust file from what `cargo selftest` wrote there.
//!
//! A file beside the descriptors has a digest of each item that was written. One digest of a whole
//! file would be wrong after any merge, and a new rendering differs between versions of the command.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use selftest_base::files;
use selftest_cases::suite::{self, table};
use selftest_source::index::parse::walk_tokens;
use syn::Item;
use syn::spanned::Spanned;

/// In the suite's directory.
const FILE: &str = "generated.sum";
/// Stands for the header, and the comments between the items.
const REST: &str = "comments";

/// The name and the digest of one piece of a file.
type Piece = (String, String);

/// What was last written into each generated Rust file of a package.
pub struct Written {
    package: PathBuf,
    /// The pieces of each file, by its path in the package.
    pieces: BTreeMap<String, Vec<Piece>>,
}

impl Written {
    pub fn load(package: &Path) -> Written {
        let text = files::read(&package.join(suite::DIRECTORY).join(FILE));
        Written::parse(package, &text.unwrap_or_default())
    }

    /// Reads the digests. After a merge conflict the text has the lines of both sides, and all are
    /// kept.
    pub fn parse(package: &Path, text: &str) -> Written {
        let mut written = Written {
            package: package.to_owned(),
            pieces: BTreeMap::new(),
        };
        for line in text.lines() {
            if let [file, name, digest] = Vec::from_iter(line.split(' '))[..]
                && file.ends_with(".rs")
            {
                let pieces = written.pieces.entry(file.to_owned()).or_default();
                pieces.push((name.to_owned(), digest.to_owned()));
            }
        }
        written
    }

    pub fn path(&self) -> PathBuf {
        self.package.join(suite::DIRECTORY).join(FILE)
    }

    fn key(&self, file: &Path) -> String {
        let inside = file.strip_prefix(&self.package).unwrap_or(file);
        inside.to_string_lossy().replace('\\', "/")
    }

    /// The pieces that were written and the text that is on disk, unless nothing is known of the file
    /// or a merge has left it in conflict.
    fn known(&self, file: &Path) -> Option<(&[Piece], String)> {
        let text = files::read(file).ok()?;
        let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<<"));
        let pieces = self.pieces.get(&self.key(file));
        Some((pieces.filter(|_| !has_conflict)?, text))
    }

    /// Says what a person wrote in the file that `replacement` would wipe out.
    pub fn edit_in(&self, file: &Path, replacement: Option<&str>) -> Option<String> {
        let (written, text) = self.known(file)?;
        let Some(found) = pieces(&text) else {
            return Some("it is no longer valid Rust".to_owned());
        };
        let kept = replacement.and_then(pieces).unwrap_or_default();
        let is_lost = |piece: &&Piece| !written.contains(piece) && !kept.contains(piece);
        let (name, _) = found.iter().find(is_lost)?;
        Some(match written.iter().any(|(known, _)| known == name) {
            _ if name == REST => "a comment or an attribute was changed".to_owned(),
            true => format!("`{name}` was changed"),
            false => format!("`{name}` was added"),
        })
    }

    /// The items that were taken out of the file, and that `replacement` brings back.
    pub fn restored_in(&self, file: &Path, replacement: &str) -> Vec<String> {
        let Some((written, text)) = self.known(file) else {
            return Vec::new();
        };
        let names = |pieces: &[Piece]| BTreeSet::from_iter(pieces.iter().map(|one| one.0.clone()));
        let names_in = |text| names(&pieces(text).unwrap_or_default());
        Vec::from_iter(&(&names(written) & &names_in(replacement)) - &names_in(&text))
    }

    /// Notes the Rust files among these as written. A content of `None` means that the file is removed.
    pub fn note<'f>(&mut self, files: impl IntoIterator<Item = (&'f PathBuf, &'f Option<String>)>) {
        for (file, content) in files {
            if files::has_extension(file, "rs") {
                match content.as_deref().and_then(pieces) {
                    Some(pieces) => self.pieces.insert(self.key(file), pieces),
                    None => self.pieces.remove(&self.key(file)),
                };
            }
        }
    }

    /// The text of the digests' file. A package with no cases has no such file.
    pub fn text(&self) -> Option<String> {
        let mut text =
            "# By these, `cargo selftest` sees a hand edit to a generated file.\n".to_owned();
        for (file, pieces) in &self.pieces {
            let line = |(name, digest): &Piece| format!("{file} {name} {digest}\n");
            text.extend(pieces.iter().map(line));
        }
        let has_cases = |file: &String| file.starts_with(suite::DIRECTORY);
        self.pieces.keys().any(has_cases).then_some(text)
    }
}

/// The pieces of a file, or `None` if it does not parse. Imports and our macro calls are no pieces,
/// since a merge mixes their parts.
fn pieces(source: &str) -> Option<Vec<Piece>> {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut pieces, mut rest, mut end) = (Vec::new(), String::new(), 0);
    for item in syn::parse_file(&source).ok()?.items {
        let range = item.span().byte_range();
        rest += source.get(end..range.start)?;
        end = range.end;
        if let Item::Macro(call) = &item
            && let Some(table) = table::read(&call.mac)
        {
            pieces.extend(pieces_of_table(&table, &source, range)?);
            continue;
        }
        let name = match &item {
            Item::Use(_) | Item::ExternCrate(_) => continue,
            Item::Macro(call) if call.mac.path.segments[0].ident == "selftest" => continue,
            Item::Fn(function) => function.sig.ident.to_string(),
            Item::Mod(module) => module.ident.to_string(),
            _ => "item".to_owned(),
        };
        pieces.push((name, digest(source.get(range)?, item.to_token_stream())));
    }
    rest += source.get(end..)?;
    pieces.insert(0, (REST.to_owned(), digest(&rest, TokenStream::new())));
    Some(pieces)
}

/// Each row is a piece, since a merge mixes rows as it does functions. It has the body too.
fn pieces_of_table(
    table: &table::Written,
    source: &str,
    whole: Range<usize>,
) -> Option<Vec<Piece>> {
    let mut start = table.template.span().byte_range().end;
    let body = source.get(whole.start..start)?;
    let each = table.rows.iter().enumerate().map(|(position, row)| {
        let is_last = position + 1 == table.rows.len();
        let end = if is_last {
            whole.end
        } else {
            row.values.span().byte_range().end
        };
        let text = format!(
            "{body}{}",
            source.get(std::mem::replace(&mut start, end)..end)?
        );
        let (template, values) = (&table.template, &row.values);
        Some((
            row.name.to_string(),
            digest(&text, quote::quote!(#template #values)),
        ))
    });
    each.collect()
}

/// A digest of only what rustfmt leaves as it is, whatever its settings.
fn digest(text: &str, tokens: TokenStream) -> String {
    let mut hasher = fnv::FnvHasher::default();
    let is_layout = |c: char| c.is_whitespace() || ",;{}()/\\".contains(c);
    text.replace(is_layout, "").hash(&mut hasher);
    walk_tokens(tokens, &mut |tokens, at| {
        // A doc comment is a literal too, and may be wrapped anew.
        if let TokenTree::Literal(literal) = &tokens[at]
            && (literal.span().source_text()).is_none_or(|text| !text.starts_with('/'))
            && let syn::Lit::Str(text) = syn::Lit::new(literal.clone())
        {
            hasher.write(text.value().as_bytes());
        }
    });
    format!("{:08x}", hasher.finish() >> 32)
}

#[cfg(test)]
mod tests {
    use super::Written;

    const SOURCE: &str = "//! Generated.\nuse a::{b, c};\n\n/// Adds.\n#[selftest::case]\nfn adds() {\n    assert_eq!(b(|| 1, \"x y\"), 2);\n}\n";

    #[test]
    fn an_edit_is_seen_and_a_change_of_layout_is_not() {
        let package = tempfile::tempdir().unwrap();
        let file = package.path().join("selftest/cart.rs");
        let mut written = Written::load(package.path());
        selftest_base::files::write(&file, "fn of_an_earlier_version() {}").unwrap();
        assert_eq!(written.edit_in(&file, None), None);
        written.note([(&file, &Some(SOURCE.to_owned()))]);
        std::fs::write(written.path(), written.text().unwrap()).unwrap();
        let written = Written::load(package.path());
        let changed = Some("`adds` was changed");
        for (old, new, edit) in [
            ("\n", "\r\n", None),
            ("|| 1, \"x y\")", "\n|| {\n1\n},\n\t\"x y\",\n)", None),
            ("use a::{b, c};", "use a::c;\nuse a::b;", None),
            ("fn adds", "<<<<<<< HEAD\nfn adds", None),
            ("2)", "3)", changed),
            ("x y", "xy", changed),
            ("fn adds", "#[ignore]\nfn adds", changed),
            ("2);", "2); // Why?", changed),
            ("}\n", "}\nfn mine() {}", Some("`mine` was added")),
            (
                "}\n",
                "}\n// Mine.",
                Some("a comment or an attribute was changed"),
            ),
            ("}\n", "", Some("it is no longer valid Rust")),
        ] {
            let text = SOURCE.replace(old, new);
            std::fs::write(&file, &text).unwrap();
            assert_eq!(
                written.edit_in(&file, Some(SOURCE)).as_deref(),
                edit,
                "{text}"
            );
        }
        let merged = SOURCE.replace("2)", "3)");
        std::fs::write(&file, &merged).unwrap();
        assert_eq!(written.edit_in(&file, Some(&merged)), None);
        std::fs::write(&file, "//! Generated.\n").unwrap();
        assert_eq!(written.restored_in(&file, SOURCE), ["adds"]);
    }
}
