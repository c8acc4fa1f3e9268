//! What a function's source says of the panics that it means to have.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use regex::Regex;
use syn::spanned::Spanned;
use syn::visit::Visit;

use super::known::listed;
use super::parse::{is_punct, last_name, split_commas, words_in};

static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    let denial = r"(?:never|not|n't|cannot|without|instead of|rather than|no|non)[\s-]+(?:\w+ )?[`*]*panic|panic-free";
    Regex::new(denial).expect("the pattern is valid")
});

/// Whether the docs speak of a panic, other than to deny it. Examples do not count, unless they are to panic.
pub fn are_mentioned(docs: impl Iterator<Item = String>) -> bool {
    let docs = itertools::join(docs, "\n").to_lowercase();
    let mut parts = docs.split("```").enumerate();
    parts.any(|(position, part)| match position % 2 {
        0 => DENIAL.replace_all(part, "").contains("panic"),
        _ => part
            .lines()
            .next()
            .is_some_and(|kind| kind.contains("should_panic")),
    })
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub lines: RangeInclusive<usize>,
    /// Its condition names a parameter. `self` counts only before all other statements, since a
    /// later assertion checks the function's own work.
    pub is_on_argument: bool,
    /// A release build does not have it.
    pub is_debug: bool,
}

pub fn assertions(sig: &syn::Signature, body: &syn::Block) -> Vec<Assertion> {
    let mut checks = Checks::default();
    for input in &sig.inputs {
        if let syn::FnArg::Typed(typed) = input {
            checks.params.extend(words_in(typed.pat.to_token_stream()));
        }
    }
    checks.params.push("self".to_owned());
    for statement in &body.stmts {
        if !matches!(statement, syn::Stmt::Macro(_)) {
            checks.params.retain(|name| name != "self");
        }
        checks.visit_stmt(statement);
    }
    checks.found
}

#[derive(Default)]
struct Checks {
    params: Vec<String>,
    found: Vec<Assertion>,
}

impl Visit<'_> for Checks {
    fn visit_macro(&mut self, call: &syn::Macro) {
        let lines = call.span().start().line..=call.span().end().line;
        let name = last_name(&call.path);
        self.found
            .extend(assertion(&name, call.tokens.clone(), lines, &self.params));
    }
}

/// The assertions in a body that does not parse, as that of a macro.
pub fn assertions_in_tokens(body: TokenStream, params: &[String]) -> Vec<Assertion> {
    let (tokens, mut found) = (Vec::from_iter(body), Vec::new());
    for (position, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        match &tokens[..position] {
            [.., name, bang] if is_punct(bang, '!') => {
                let lines = name.span().start().line..=group.span().end().line;
                found.extend(assertion(&name.to_string(), group.stream(), lines, params));
            }
            _ => found.extend(assertions_in_tokens(group.stream(), params)),
        }
    }
    found
}

/// What a call of the macro `written` asserts, if it is an assertion.
fn assertion(
    written: &str,
    arguments: TokenStream,
    lines: RangeInclusive<usize>,
    params: &[String],
) -> Option<Assertion> {
    let name = written.trim_start_matches("debug_");
    let operands = if name == "assert" { 1 } else { 2 };
    let condition = split_commas(arguments).into_iter().take(operands);
    listed("assert assert_eq assert_ne", name).then(|| Assertion {
        lines,
        is_on_argument: condition
            .flat_map(words_in)
            .any(|word| params.contains(&word)),
        is_debug: written != name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_mentioned_in_any_words_but_a_denial() {
        let check = |docs: &str| are_mentioned(docs.lines().map(str::to_owned));
        for docs in [
            "# Panics",
            "***Panics*** if empty.",
            "This will\npanic for 0.",
            "```should_panic\nf(0);\n```",
        ] {
            assert!(check(docs), "{docs}");
        }
        for docs in [
            "Adds.",
            "It never panics.",
            "Fails instead of panicking.",
            "A non-panicking `get`.",
            "```\npanic!();\n```",
        ] {
            assert!(!check(docs), "{docs}");
        }
    }

    #[test]
    fn an_assertion_on_an_argument_is_told_from_one_on_the_work() {
        let source = "fn f(&self, n: u8) {
            assert!(self.is_open());
            let half = n / 2;
            assert!(half > 0, \"{}\", n);
            if half > 1 { assert_ne!(3, n); }
            assert!(self.is_sorted());
        }";
        let function: syn::ItemFn = syn::parse_str(source).unwrap();
        let found = assertions(&function.sig, &function.block).into_iter();
        let on_arguments = found.filter(|found| found.is_on_argument);
        assert_eq!(
            Vec::from_iter(on_arguments.map(|found| found.lines)),
            [2..=2, 5..=5]
        );
    }
}
