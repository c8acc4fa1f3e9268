//! Reads an invariant back from its text, by the templates that wrote it.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use selftest::model::{Datum, ITEM_NAMES, Op, Term, Variables};
use selftest::value::Value;

const LONGEST: usize = 600;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:r#)?\w+";
    let hop = format!(r"\?|\[\.\.\]|\.(?:len|keys|values|err)\(\)|\.{name}| as {name}\)");
    Regex::new(&format!(
        r"^\(*(?:after(?:_[a-z]+)?\({name}\)|{name})(?:{hop})*$"
    ))
    .expect("the pattern is valid")
});

/// The error is the part that could not be read.
pub fn parse(text: &str, variables: &mut Variables) -> Result<Term, String> {
    if text.len() > LONGEST {
        return Err(text.to_owned());
    }
    match term(text, &[], variables) {
        Ok(term @ Term::Apply(..)) if !term.variables().is_empty() => Ok(term),
        Ok(_) => Err(text.to_owned()),
        Err(part) => Err(part.to_owned()),
    }
}

/// The offsets that are in no bracket and no quote. A bracket itself is outside.
fn outer_offsets(text: &str) -> Vec<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let outer = text.char_indices().filter(|&(_, c)| {
        let is_outer = depth == 0 && quote.is_none();
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = (open != c).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            // Nothing after a bracket that closes none is outside.
            (None, ')' | ']') if depth == 0 => depth = i32::MIN / 2,
            (None, ')' | ']') => depth -= 1,
            _ => {}
        }
        is_outer
    });
    let mut offsets: Vec<usize> = outer.map(|(at, _)| at).collect();
    offsets.extend((depth == 0 && quote.is_none()).then_some(text.len()));
    offsets
}

/// The texts of the operands, if `text` has the form of `template`. An operand is as long as it can be.
fn split<'t>(template: &str, text: &'t str, mut operands: Vec<&'t str>) -> Option<Vec<&'t str>> {
    let Some((before, rest)) = template.split_once('$') else {
        return (template == text).then_some(operands);
    };
    let (text, (number, rest)) = (text.strip_prefix(before)?, rest.split_at(1));
    if let Some(known) = operands.get(number.parse::<usize>().ok()?) {
        return split(rest, text.strip_prefix(known)?, operands);
    }
    operands.push("");
    outer_offsets(text)
        .into_iter()
        .rev()
        .filter(|end| *end > 0)
        .find_map(|end| {
            *operands.last_mut()? = &text[..end];
            split(rest, &text[end..], operands.clone())
        })
}

/// `items` are the positions of the [`ITEM_NAMES`] that are in scope.
fn term<'t>(text: &'t str, items: &[usize], variables: &mut Variables) -> Result<Term, &'t str> {
    let text = text.trim();
    if let Some(&item) = items.iter().find(|&&item| ITEM_NAMES[item] == text) {
        return Ok(Term::Item(item));
    }
    if let Some(value) = constant(text) {
        return Ok(Term::Constant(value));
    }
    if let Some(inner) = split("($0)", text, Vec::new()) {
        return term(inner[0], items, variables);
    }
    // Operators of one level group from the left, so the last of them binds loosest.
    let fitting = Op::ALL
        .iter()
        .filter_map(|&op| Some((op, split(op.template(), text, Vec::new())?)));
    let loosest = fitting.min_by_key(|(op, operands)| {
        let is_infix = op.template().starts_with("$0 ");
        (op.level(), is_infix.then(|| Reverse(operands[0].len())))
    });
    let Some((op, mut operands)) = loosest else {
        return if VARIABLE.is_match(text) {
            Ok(Term::Variable(variables.named(text)))
        } else {
            Err(text)
        };
    };
    while let Some(choices) = split(
        "$0 | $1",
        operands.get(1).filter(|_| op == Op::OneOf).unwrap_or(&""),
        Vec::new(),
    ) {
        operands.splice(1..2, choices);
    }
    let body = operands.len() - 1;
    let terms = operands.into_iter().enumerate().map(|(position, operand)| {
        let items = match op {
            Op::All if position == body => &[0][..],
            Op::AllPairs if position == body => &[1, 2],
            _ => items,
        };
        term(operand, items, variables)
    });
    Ok(Term::Apply(op, terms.collect::<Result<_, _>>()?))
}

fn constant(text: &str) -> Option<Value> {
    let value = Value::from_debug(text);
    let is_constant = match &value {
        Value::Record { name, fields } => {
            fields.is_empty()
                && name.starts_with(char::is_uppercase)
                && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        }
        Value::Float(_) => text.starts_with(|c: char| c == '-' || c.is_ascii_digit()),
        Value::Seq(items) => items.iter().all(|item| Datum::of(item).is_ok()),
        other => Datum::of(other).is_ok(),
    };
    is_constant.then_some(value)
}
