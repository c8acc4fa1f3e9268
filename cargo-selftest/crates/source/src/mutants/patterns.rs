//! A pattern takes no switch, so a guard keeps out what its mutants do not match.

use syn::visit::Visit;
use syn::{Arm, Expr, Pat, RangeLimits};

use super::scan::{Scan, range_of};
use super::{Change, constants, quoted};

/// The name that the guard has for the matched value.
pub const MATCHED: &str = "selftest_matched";

/// How the words for a mutant end that takes a value out of a pattern.
pub const UNMATCHED: &str = "is no longer matched";

/// Whether it matches everything.
pub fn is_catch_all(scan: &Scan, pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(name) => {
            name.subpat.is_none() && !scan.code(name).starts_with(char::is_uppercase)
        }
        _ => matches!(pattern, Pat::Wild(_)),
    }
}

fn binds(pattern: &Pat) -> bool {
    struct Names(bool);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0 |= !name.ident.to_string().starts_with(char::is_uppercase);
        }
    }
    let mut names = Names(false);
    names.visit_pat(pattern);
    names.0
}

/// The single values that a pattern of literals can lose: each of several, and the ends of each range.
pub fn values<'s>(scan: &Scan<'s>, pattern: &Pat) -> Vec<(&'s str, usize)> {
    let cases = match pattern {
        Pat::Or(all) => Vec::from_iter(&all.cases),
        Pat::Range(_) => vec![pattern],
        _ => Vec::new(),
    };
    let mut values = Vec::new();
    for case in cases {
        match case {
            Pat::Lit(_) => values.push(range_of(case)),
            Pat::Range(range) => {
                let is_closed = matches!(range.limits, RangeLimits::Closed(_));
                let ends = range
                    .start
                    .iter()
                    .chain(range.end.iter().filter(|_| is_closed));
                values.extend(ends.map(range_of));
            }
            _ => return Vec::new(),
        }
    }
    let sampled = constants::sample(values.len()).map(|at| values[at].clone());
    sampled
        .map(|range| (&scan.text[range.clone()], range.start))
        .collect()
}

pub fn unmatched(code: impl Into<String>, (value, at): (&str, usize)) -> Change {
    Change::new(code, format!("{} {UNMATCHED}", quoted(value)), at)
}

/// The guards for an arm that a catch-all follows, and whether they need the matched value.
pub fn guards(scan: &Scan, pattern: &Pat) -> (Vec<Change>, bool) {
    let guard =
        |value: (&str, usize)| unmatched(format!("!matches!({MATCHED}, {})", value.0), value);
    let guards = Vec::from_iter(values(scan, pattern).into_iter().map(guard));
    match guards.is_empty() {
        true => {
            let whole = (scan.code(pattern), range_of(pattern).start);
            (vec![unmatched("false", whole)], false)
        }
        false => (guards, true),
    }
}

/// The result of `next` in the place of that of `arm`, where both are short and need nothing from their patterns.
pub fn swapped(scan: &Scan, arm: &Arm, next: &Arm) -> Option<Change> {
    let is_simple = |arm: &Arm| {
        !binds(&arm.pat)
            && matches!(
                *arm.body,
                Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Field(_)
            )
    };
    let (old, new) = (scan.code(&arm.body), scan.code(&next.body));
    (is_simple(arm) && is_simple(next) && old != new)
        .then(|| Change::of(new, (old, new), range_of(&arm.body).start))
}
