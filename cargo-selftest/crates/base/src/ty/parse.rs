//! Types from text: what `type_name` prints, and what descriptors store.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bound, Ty};

const DEEPEST: usize = 64;

impl Ty {
    /// Never fails: a part that is not understood, such as a closure, or that lies too deep, becomes `Other`.
    pub fn parse(text: &str) -> Ty {
        Ty::within(text, DEEPEST)
    }

    fn within(text: &str, levels: usize) -> Ty {
        let text = text.trim();
        let other = || Ty::Other(text.to_owned());
        let Some(levels) = levels.checked_sub(1) else {
            return other();
        };
        let nested = |part: &str| Ty::within(part, levels);
        if let Some(target) = text.strip_prefix('&') {
            let (mutable, target) = target
                .strip_prefix("mut ")
                .map_or((false, target), |rest| (true, rest));
            return nested(target).borrowed(mutable);
        }
        if let Some(bounds) = text.strip_prefix("dyn ") {
            let bounds: Option<Vec<Bound>> = split(bounds, '+')
                .into_iter()
                .map(|bound| parse_bound(bound, levels))
                .collect();
            return bounds.map_or_else(other, Ty::Dyn);
        }
        if let Some(inner) = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
        {
            return match split(inner, ',').as_slice() {
                [only] if !inner.trim_end().ends_with(',') => nested(only),
                parts => Ty::Tuple(parts.iter().map(|part| nested(part)).collect()),
            };
        }
        if let Some(inner) = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            return match split(inner, ';').as_slice() {
                [element] => Ty::Slice(Box::new(nested(element))),
                [element, length] => Ty::Array(Box::new(nested(element)), Box::new(nested(length))),
                _ => other(),
            };
        }
        if text.starts_with('\'') {
            return if text.ends_with('\'') {
                Ty::Const(text.to_owned())
            } else {
                Ty::Lifetime
            };
        }
        if text.parse::<i128>().is_ok() || text.parse::<bool>().is_ok() {
            return Ty::Const(text.to_owned());
        }
        match path_and_args(text) {
            Some((path, args)) => Ty::named(path, args.into_iter().map(nested)),
            None => other(),
        }
    }
}

fn parse_bound(text: &str, levels: usize) -> Option<Bound> {
    let (path, all) = path_and_args(text)?;
    let mut bound = Bound {
        path: path.to_owned(),
        args: Vec::new(),
        associated: Vec::new(),
        callable: None,
    };
    for arg in all {
        match split(arg, '=').as_slice() {
            [name, ty] => bound
                .associated
                .push(((*name).to_owned(), Ty::within(ty, levels))),
            _ => bound.args.push(Ty::within(arg, levels)),
        }
    }
    Some(bound)
}

fn path_and_args(text: &str) -> Option<(&str, Vec<&str>)> {
    let (path, args) = match text.split_once('<') {
        Some((path, rest)) => (path, rest.strip_suffix('>')?),
        None => (text, ""),
    };
    let is_path = path != "_"
        && !path.is_empty()
        && path
            .chars()
            .all(|c| c.is_alphanumeric() || "_:#".contains(c));
    // `Outer<A>::Inner<B>` also ends in `>`, but closes its first bracket early.
    (is_path && depths(args).all(|(_, _, depth)| depth >= 0)).then(|| (path, split(args, ',')))
}

/// Each character with the number of brackets open after it.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    let mut depth = 0;
    text.char_indices().map(move |(at, c)| {
        match c {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        (at, c, depth)
    })
}

fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = depths(text)
        .filter(|&(_, c, depth)| c == separator && depth == 0)
        .map(|(at, ..)| at);
    let mut start = 0;
    let parts = cuts
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}

impl Serialize for Ty {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Ty {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Ty, D::Error> {
        Ok(Ty::parse(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_types_read_back() {
        for text in [
            "&mut a::B<'_, (u8, &str), [char; 3]>",
            "(u8,)",
            "()",
            "&[std::option::Option<i32>]",
            "std::boxed::Box<dyn std::future::Future<Output = (u8, bool)> + std::marker::Send>",
            "&(dyn a::B + a::C)",
        ] {
            let ty = Ty::parse(text);
            assert!(!ty.any(&|part| matches!(part, Ty::Other(_))), "{ty:?}");
            assert_eq!(ty.to_string(), text);
        }
    }

    #[test]
    fn only_the_part_that_has_no_name_is_lost() {
        for nameless in [
            "t::f<u8, u8>::{{closure}}",
            "fn(u8, u8) -> u8",
            "*const u8",
            "a::B<u8>::new::C<u8>",
        ] {
            let expected = Ty::named("m::Map", [Ty::Other(nameless.into()), Ty::plain("u8")]);
            assert_eq!(Ty::parse(&format!("m::Map<{nameless}, u8>")), expected);
        }
    }
}
