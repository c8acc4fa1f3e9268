//! Small helpers for the text of messages and of source.

/// `1 test`, `2 tests`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// It could forge a line on a terminal, or reorder the source that it stands in.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name as it must be written in source.
pub fn identifier(name: &str) -> String {
    let is_keyword = syn::parse_str::<syn::Ident>(name).is_err() || name == "gen";
    if is_keyword && name.starts_with(char::is_alphabetic) && !name.starts_with("r#") {
        format!("r#{name}")
    } else {
        name.to_owned()
    }
}
