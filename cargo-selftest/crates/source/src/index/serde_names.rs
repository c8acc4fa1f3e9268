//! What `#[serde(…)]` says of a type, a variant or a field.

use syn::Meta;

use super::cfg::{Attr, Attrs};
use super::listed;
use super::parse::{last_name, split_commas, string_in};

/// The options that leave the shape of the data alone.
const HARMLESS: &str = "alias borrow bound crate default deny_unknown_fields expecting into other rename \
    rename_all serialize_with skip_serializing skip_serializing_if skip_serializing_none transparent";

/// Each option with its text. `rename(serialize = "a")` is `rename.serialize`.
#[derive(Clone, Debug, Default)]
pub struct Serde(Vec<(String, String)>);

impl Serde {
    pub fn of(attrs: &Attrs) -> Serde {
        let text = |meta: &Meta| {
            let pair = meta.require_name_value().ok();
            pair.and_then(|pair| string_in(&pair.value))
                .unwrap_or_default()
        };
        let mut options = Vec::new();
        if attrs.has("serde_as") {
            options.push(("with".to_owned(), String::new()));
        }
        let mut names = attrs.0.iter().map(|attr| last_name(attr.meta.path()));
        if let Some(name) = names.find(|name| name == "skip_serializing_none") {
            options.push((name, String::new()));
        }
        for option in attrs.named("serde").flat_map(Attr::arguments) {
            match syn::parse2(option) {
                Ok(Meta::List(list)) => {
                    let parts = split_commas(list.tokens).into_iter();
                    for part in parts.flat_map(syn::parse2::<Meta>) {
                        let name = format!("{}.{}", last_name(&list.path), last_name(part.path()));
                        options.push((name, text(&part)));
                    }
                }
                Ok(option) => options.push((last_name(option.path()), text(&option))),
                Err(_) => {}
            }
        }
        Serde(options)
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(known, _)| known == name);
        named.map(|(_, text)| text.as_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn has(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    fn keeps_shape(&self) -> bool {
        self.0.iter().all(|(name, _)| listed(HARMLESS, name))
    }

    /// What a derived `Deserialize` calls the member. `None` if an option such as `flatten`, `tag` or `with` gives it another shape.
    pub fn plain_key(&self, name: &str, container: &Serde) -> Option<String> {
        let is_unwrapped = container.has("transparent") && name != "0";
        (self.keeps_shape() && container.keeps_shape() && !is_unwrapped).then_some(())?;
        match (self.text("rename"), container.text("rename_all")) {
            (Some(renamed), _) => Some(renamed.to_owned()),
            (_, Some(rule)) => in_case(name, rule),
            _ => Some(name.to_owned()),
        }
    }
}

/// The name after `rename_all = rule`.
pub fn in_case(name: &str, rule: &str) -> Option<String> {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    let capital = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
        first.to_ascii_uppercase() + rest
    };
    let pascal: String = snake.split('_').map(capital).collect();
    Some(match rule {
        "lowercase" => name.to_ascii_lowercase(),
        "UPPERCASE" => name.to_ascii_uppercase(),
        "PascalCase" => pascal,
        "camelCase" => pascal.get(..1)?.to_ascii_lowercase() + &pascal[1..],
        "snake_case" => snake,
        "SCREAMING_SNAKE_CASE" => snake.to_ascii_uppercase(),
        "kebab-case" => snake.replace('_', "-"),
        "SCREAMING-KEBAB-CASE" => snake.replace('_', "-").to_ascii_uppercase(),
        _ => return None,
    })
}
