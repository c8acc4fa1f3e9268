//! Turns cases into tests that need no dependency.

use std::ops::Range;

use proc_macro2::TokenTree;

use super::imports::{Imports, statement};
use super::text::{Blank, Edits, above_comments, indentation, line_end};
use crate::index::mentions::{Usage, mentions};
use crate::index::parse::{braced, is_word};

const TOKIO_BLOCK_ON: &str =
    "tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on";

const BLOCK_ON: &str = "\
#[cfg(test)]
fn block_on<F: core::future::Future>(future: F) -> F::Output {
    let mut future = core::pin::pin!(future);
    let mut context = core::task::Context::from_waker(core::task::Waker::noop());
    loop {
        if let core::task::Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
}

";

/// `attribute` is the place of `#[selftest::case]`, `meta` its content, and `rest` the tokens after it.
/// The cases of one module share one `block_on`.
pub fn convert_case(
    edits: &mut Edits,
    has_block_on: &mut bool,
    attribute: Range<usize>,
    meta: &[TokenTree],
    rest: &[TokenTree],
) {
    edits.replace(attribute.clone(), "#[test]");
    let keyword = rest
        .iter()
        .take_while(|token| !is_word(token, "fn"))
        .find(|token| is_word(token, "async"));
    let body = rest.iter().find_map(braced);
    let (Some(keyword), Some(body)) = (keyword, body) else {
        return;
    };
    let on_tokio = matches!(meta.last(), Some(TokenTree::Group(options)) if options.stream().into_iter().any(|token| is_word(&token, "tokio")));
    edits.remove(edits.range(keyword.span()), Blank::Keep);
    let block_on = if on_tokio { TOKIO_BLOCK_ON } else { "block_on" };
    edits.replace(
        edits.range(body.span_open()),
        &format!("{{\n    {block_on}(async {{"),
    );
    edits.replace(edits.range(body.span_close()), "    })\n}");
    if !on_tokio && !std::mem::replace(has_block_on, true) {
        let at = above_comments(edits.text(), attribute.start);
        edits.replace(at..at, BLOCK_ON);
    }
}

/// The tokens up to the end of the function, if it expects external calls or checks a state. As a
/// plain test it would really make those calls, or run in a state that nothing has checked.
pub fn scripted_case<'t>(
    rest: &'t [TokenTree],
    imports: &Imports,
    helpers: &[String],
) -> Option<&'t [TokenTree]> {
    let function = &rest[..=rest.iter().position(|token| braced(token).is_some())?];
    let paths = imports.paths_in(function.iter().cloned().collect());
    let needs_runtime =
        |(_, path): &(usize, String)| is_expectation(path) || path.starts_with("state::");
    let mut named = mentions(function.iter().cloned().collect()).into_iter();
    let calls_helper = named.any(|call| {
        call.usage == Usage::Call && matches!(&call.path[..], [name] if helpers.contains(name))
    });
    (calls_helper || paths.iter().any(needs_runtime)).then_some(function)
}

/// The name and the tokens of the function that the tokens start with, if all it does is to expect a call.
pub fn expectation_at<'t>(
    tokens: &'t [TokenTree],
    imports: &Imports,
) -> Option<(String, &'t [TokenTree])> {
    let function = tokens.get(..4)?;
    let [
        keyword,
        name,
        TokenTree::Group(params),
        TokenTree::Group(body),
    ] = function
    else {
        return None;
    };
    let body: Vec<TokenTree> = body.stream().into_iter().collect();
    let (path, _) = imports.path_at(&body)?;
    let is_all = statement(&body)?.len() == body.len();
    (is_word(keyword, "fn") && params.stream().is_empty() && is_expectation(&path) && is_all)
        .then(|| (name.to_string(), function))
}

fn is_expectation(path: &str) -> bool {
    matches!(path, "expect" | "expect_alongside" | "expect_cancelled")
}

pub fn remove_case(edits: &mut Edits, case: Range<usize>) {
    let start = above_comments(edits.text(), case.start);
    edits.remove(start..case.end, Blank::Merge);
}

/// What a person wrote is only commented out, since it may be in no commit yet.
pub fn comment_out(edits: &mut Edits, item: Range<usize>) {
    let text = edits.text();
    let start = above_comments(text, item.start);
    let margin = indentation(text, item.start);
    let lines = text[start..item.end].lines().map(|line| {
        let line = line.strip_prefix(margin).unwrap_or(line);
        format!("// {line}").trim_end().to_owned()
    });
    let mut comment = itertools::join(lines, "\n");
    if !text[item.end..line_end(text, item.end)].trim().is_empty() {
        comment.push('\n');
    }
    edits.replace(start..item.end, &comment);
}

/// What stands in for `selftest::mount!(name);`.
pub fn module(name: &str, suite: &str, is_file: bool) -> String {
    if is_file {
        format!("#[cfg(test)]\n#[path = \"{suite}/{name}.rs\"]\nmod selftest_{name};")
    } else {
        // In an inline module, `#[path]` would lead through a directory that does not exist.
        format!("#[cfg(test)]\nmod selftest_{name} {{\n    include!(\"{suite}/{name}.rs\");\n}}")
    }
}
