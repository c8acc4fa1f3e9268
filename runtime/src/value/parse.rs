//! Turns `Debug` output into a [`Value`].
//!
//! Each piece is first read as structure. If that fails, or does not end where the piece must, the
//! piece is read again as text, so one hand-written `Debug` does not cost the structure around it.

use super::display::{CAPPED, OPAQUE};
use super::{Value, literal};

const MAX_DEPTH: usize = 64;

pub(super) fn value(text: &str) -> Value {
    let mut parser = Parser {
        rest: text.trim(),
        depth: 0,
    };
    match parser.structured() {
        Some(value) if parser.rest.is_empty() => value,
        _ => Value::Text(text.to_owned()),
    }
}

/// Where a piece stands, which decides what ends it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Item,
    /// Directly inside braces, where a colon ends it too.
    Key,
}

impl Place {
    fn ends_at(self, text: &str) -> bool {
        matches!(text.as_bytes().first(), Some(b',' | b')' | b']' | b'}'))
            || self == Place::Key && text.starts_with(": ")
    }
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn piece(&mut self, place: Place) -> Option<Value> {
        self.skip_space();
        if self.depth == MAX_DEPTH {
            return self.text(place).map(|_| Value::Capped);
        }
        let start = self.rest;
        // Buffers and tables are long lists of these.
        if let Some((number, rest)) = literal::number(start).filter(|(_, rest)| place.ends_at(rest))
        {
            self.rest = rest;
            return Some(number);
        }
        self.depth += 1;
        let structured = self.structured();
        self.depth -= 1;
        self.skip_space();
        if structured.is_some() && place.ends_at(self.rest) {
            return structured;
        }
        self.rest = start;
        self.text(place).map(|text| Value::Text(text.to_owned()))
    }

    /// Everything up to the end of the piece, with brackets and quotes kept together.
    fn text(&mut self, place: Place) -> Option<&'t str> {
        let mut rest = self.rest;
        let mut open = 0_usize;
        while open > 0 || !place.ends_at(rest) {
            if let Some((_, after)) = literal::string(rest).or_else(|| literal::character(rest)) {
                rest = after;
                continue;
            }
            let mut chars = rest.chars();
            match chars.next()? {
                '(' | '[' | '{' => open += 1,
                ')' | ']' | '}' => open -= 1,
                _ => {}
            }
            rest = chars.as_str();
        }
        Some(self.take(self.rest.len() - rest.len()).trim_ascii_end())
    }

    fn structured(&mut self) -> Option<Value> {
        let start = if self.rest.starts_with("..") {
            None
        } else {
            Some(self.atom()?)
        };
        if !self.eat("..") {
            return start;
        }
        let inclusive = self.eat("=");
        let next = self.rest.trim_ascii_start();
        let end = if inclusive || !(next.is_empty() || Place::Key.ends_at(next)) {
            Some(self.atom()?)
        } else {
            None
        };
        Some(Value::range(start, end, inclusive))
    }

    fn atom(&mut self) -> Option<Value> {
        if let Some((value, rest)) = literal::any(self.rest) {
            self.rest = rest;
            Some(value)
        } else if self.eat("[") {
            self.items("]", Value::Capped).map(Value::Seq)
        } else if self.eat("(") {
            self.tuple()
        } else if self.eat("{") {
            self.set_or_map()
        } else if self.eat(CAPPED) {
            Some(Value::Capped)
        } else {
            self.named()
        }
    }

    /// Reads comma-separated entries up to `close`. Returns whether a `..` stood for more of them.
    fn entries(
        &mut self,
        close: &str,
        mut entry: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<bool> {
        loop {
            self.skip_space();
            if self.eat(close) {
                return Some(false);
            }
            let after_dots = self.rest.strip_prefix("..").map(str::trim_ascii_start);
            if let Some(rest) = after_dots.and_then(|rest| rest.strip_prefix(close)) {
                self.rest = rest;
                return Some(true);
            }
            if self.rest.starts_with(',') {
                return None;
            }
            entry(self)?;
            if !self.eat(",") {
                return self.eat(close).then_some(false);
            }
        }
    }

    fn items(&mut self, close: &str, for_hidden: Value) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        let hidden = self.entries(close, |parser| {
            items.push(parser.piece(Place::Item)?);
            Some(())
        })?;
        items.extend(hidden.then_some(for_hidden));
        Some(items)
    }

    fn tuple(&mut self) -> Option<Value> {
        let start = self.rest;
        let items = self.items(")", Value::Opaque)?;
        let inside = start[..start.len() - self.rest.len() - 1].trim_ascii_end();
        (items.len() != 1 || inside.ends_with(',')).then_some(Value::Tuple(items))
    }

    fn set_or_map(&mut self) -> Option<Value> {
        let (mut members, mut pairs) = (Vec::new(), Vec::new());
        let hidden = self.entries("}", |parser| {
            let key = parser.piece(Place::Key)?;
            if parser.eat(":") {
                pairs.push((key, parser.piece(Place::Item)?));
            } else {
                members.push(key);
            }
            Some(())
        })?;
        if members.is_empty() {
            pairs.extend(hidden.then_some((Value::Capped, Value::Capped)));
            Some(Value::Map(pairs).sorted())
        } else {
            members.extend(hidden.then_some(Value::Capped));
            pairs.is_empty().then(|| Value::Set(members).sorted())
        }
    }

    fn named(&mut self) -> Option<Value> {
        let name = self.path()?;
        if self.eat("(") {
            return Some(Value::variant(name, self.items(")", Value::Opaque)?));
        }
        if self.eat(" {") {
            return self.fields(name);
        }
        match name {
            "true" => Some(Value::Bool(true)),
            "false" => Some(Value::Bool(false)),
            OPAQUE => Some(Value::Opaque),
            // A lone lower-case word is far more often text than a unit struct.
            _ => (name.starts_with(char::is_uppercase) || name.contains("::"))
                .then(|| Value::variant(name, [])),
        }
    }

    fn fields(&mut self, name: &str) -> Option<Value> {
        let mut fields = Vec::new();
        self.entries("}", |parser| {
            let field = parser.word()?;
            parser.eat(":").then_some(())?;
            fields.push((field, parser.piece(Place::Item)?));
            Some(())
        })?;
        Some(Value::record(name, fields))
    }

    /// `Cart`, `shop::Cart` or `PhantomData<(u8, u8)>`.
    fn path(&mut self) -> Option<&'t str> {
        let start = self.rest;
        loop {
            if self.word()?.starts_with(|first: char| first.is_numeric()) {
                return None;
            }
            if self.rest.starts_with('<') {
                self.generic_arguments()?;
            }
            if !self.eat("::") {
                return Some(&start[..start.len() - self.rest.len()]);
            }
        }
    }

    fn word(&mut self) -> Option<&'t str> {
        self.eat("r#");
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let word = self.take(length.unwrap_or(self.rest.len()));
        (!word.is_empty()).then_some(word)
    }

    fn generic_arguments(&mut self) -> Option<()> {
        let mut open = 0_usize;
        loop {
            if self.eat("->") {
                continue;
            }
            match self.take(self.rest.chars().next()?.len_utf8()) {
                "<" => open += 1,
                ">" if open == 1 => return Some(()),
                ">" => open -= 1,
                "\"" => return None,
                _ => {}
            }
        }
    }
}
