//! Rewrites the paths and the literals in a piece of Rust, and leaves its layout as it is.
//!
//! It goes by tokens, since a form has holes such as `$0`, which no parser of expressions takes.

use std::ops::Range;

use proc_macro2::{Spacing, TokenStream, TokenTree};

#[derive(Default)]
struct Places {
    paths: Vec<Range<usize>>,
    literals: Vec<Range<usize>>,
}

/// Each path of two names or more that starts with a crate, a module or a primitive type, up to any generic arguments.
pub fn rewrite_paths(code: &str, rewrite: impl FnMut(&str) -> String) -> String {
    spliced(code, Places::of(code).paths, rewrite)
}

/// Each literal as it is written. A doc comment counts as one.
pub fn rewrite_texts(code: &str, rewrite: impl FnMut(&str) -> String) -> String {
    spliced(code, Places::of(code).literals, rewrite)
}

/// The start of a path, as far as its first capitalised name.
pub fn up_to_type(path: &str) -> Option<&str> {
    let mut starts = path.match_indices("::").map(|(at, _)| at + 2);
    let start = starts.find(|&at| path[at..].starts_with(char::is_uppercase))?;
    Some(
        path[start..]
            .find("::")
            .map_or(path, |length| &path[..start + length]),
    )
}

fn spliced(
    code: &str,
    places: Vec<Range<usize>>,
    mut rewrite: impl FnMut(&str) -> String,
) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for place in places {
        result += &code[copied..place.start];
        copied = place.end;
        result += &rewrite(&code[place]);
    }
    result + &code[copied..]
}

impl Places {
    /// Code that has no valid tokens has none, and rustc will say what is wrong with it.
    fn of(code: &str) -> Places {
        let mut places = Places::default();
        places.add(code.parse().unwrap_or_default());
        places
    }

    fn add(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let is_separator = |at: usize| {
            matches!(tokens.get(at..at + 2), Some([TokenTree::Punct(first), TokenTree::Punct(second)])
                if first.as_char() == ':' && first.spacing() == Spacing::Joint && second.as_char() == ':')
        };
        for (at, token) in tokens.iter().enumerate() {
            let place = token.span().byte_range();
            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Literal(_) => self.literals.push(place),
                TokenTree::Ident(name) if at < 2 || !is_separator(at - 2) => {
                    let mut last = at;
                    while is_separator(last + 1)
                        && matches!(tokens.get(last + 3), Some(TokenTree::Ident(_)))
                    {
                        last += 3;
                    }
                    if last > at && !name.to_string().starts_with(char::is_uppercase) {
                        self.paths
                            .push(place.start..tokens[last].span().byte_range().end);
                    }
                }
                _ => {}
            }
        }
    }
}

#[test]
fn a_path_is_found_beside_holes_and_not_in_texts_or_comments() {
    let code = r##"$0.f::<a::B>(c::r#in(u8::MAX), <d::E>::g::h, r#"i::J"#, 'é', K::L) // m::N"##;
    assert_eq!(
        rewrite_paths(code, |path| format!("[{path}]")),
        r##"$0.f::<[a::B]>([c::r#in]([u8::MAX]), <[d::E]>::g::h, r#"i::J"#, 'é', K::L) // m::N"##
    );
}
