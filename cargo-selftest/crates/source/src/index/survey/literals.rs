//! Texts and long numbers, and the code in doc comments.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use syn::Lit;

use crate::index::parse::{is_word, walk_tokens};

/// Adds the literals among the tokens to `literals`, and the text of doc comments to `docs`.
pub fn collect(tokens: TokenStream, literals: &mut BTreeSet<String>, docs: &mut String) {
    walk_tokens(tokens, &mut |tokens, at| {
        let is_doc = matches!(tokens, [name, _, _] if is_word(name, "doc"));
        if let TokenTree::Literal(literal) = &tokens[at] {
            match Lit::new(literal.clone()) {
                Lit::Str(text) if is_doc => docs.extend([text.value().as_str(), "\n"]),
                Lit::Str(text) => _ = literals.insert(text.value()),
                Lit::ByteStr(bytes) => {
                    _ = literals.insert(String::from_utf8_lossy(&bytes.value()).into_owned())
                }
                Lit::CStr(text) => _ = literals.insert(text.value().to_string_lossy().into_owned()),
                // A PIN or a card number in the source is no more secret than a text.
                Lit::Int(number) if number.base10_digits().len() >= 4 => {
                    _ = literals.insert(number.base10_digits().to_owned())
                }
                _ => {}
            }
        }
    });
}

/// The fenced code blocks, with the lines that rustdoc hides.
pub fn code_blocks(markdown: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    // The fence's indentation, and the code so far.
    let mut open: Option<(usize, String)> = None;
    for line in markdown.lines() {
        let text = line.trim_start();
        let indentation = line.len() - text.len();
        if text.starts_with("```") || text.starts_with("~~~") {
            match open.take() {
                Some((_, code)) => blocks.push(code),
                None => open = Some((indentation, String::new())),
            }
        } else if let Some((margin, code)) = &mut open {
            let hidden = text.strip_prefix("# ").or((text == "#").then_some(""));
            code.extend([
                hidden
                    .or(line.get(indentation.min(*margin)..))
                    .unwrap_or(text),
                "\n",
            ]);
        }
    }
    blocks
}
