//! What a derived `Deserialize` calls a type's fields and variants.

use syn::Meta;

use super::cfg::{Attr, Attrs};
use super::listed;
use super::parse::string_in;

/// The options that leave the shape of the data alone.
const HARMLESS: &str = "alias borrow bound crate default deny_unknown_fields expecting into other rename \
    rename_all serialize_with skip_serializing skip_serializing_if transparent";

fn options(attrs: &Attrs) -> impl Iterator<Item = Meta> {
    let options = attrs.named("serde").flat_map(Attr::arguments);
    options.filter_map(|option| syn::parse2(option).ok())
}

fn text(attrs: &Attrs, name: &str) -> Option<String> {
    let option = options(attrs).find(|option| option.path().is_ident(name))?;
    string_in(&option.require_name_value().ok()?.value)
}

fn keeps_shape(attrs: &Attrs) -> bool {
    !attrs.has("serde_as")
        && options(attrs).all(|option| {
            let name = option.path().get_ident().map(ToString::to_string);
            !matches!(option, Meta::List(_)) && name.is_some_and(|name| listed(HARMLESS, &name))
        })
}

/// `None` if an option such as `flatten`, `tag` or `with` gives the member another shape.
pub fn key(name: &str, own: &Attrs, container: &Attrs) -> Option<String> {
    let is_unwrapped = container.lists("serde", "transparent") && name != "0";
    (keeps_shape(own) && keeps_shape(container) && !is_unwrapped).then_some(())?;
    if let Some(renamed) = text(own, "rename") {
        return Some(renamed);
    }
    let Some(rule) = text(container, "rename_all") else {
        return Some(name.to_owned());
    };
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
    Some(match rule.as_str() {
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
