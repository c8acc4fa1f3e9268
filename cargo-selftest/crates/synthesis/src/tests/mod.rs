//! Each test has some source, a closure that does what the compiled code would, and the Rust that comes out.

mod fake;
mod hunt;
mod made_up;
mod oracle;
mod rebuild;
mod search;
mod select;

use std::collections::BTreeSet;
use std::sync::Arc;

use selftest::recording::{Call, Outcome, Signature, Site};
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::Case;
use selftest_cases::subject::Subject;
use selftest_cases::suite::shown_calls;
use selftest_models::learn::Models;

use self::fake::Fake;
use crate::rebuild::{Candidate, Rebuilder};
use crate::select::Scorer;

/// A recorded call, written as `Cart::add(Cart { n: 1 }, 2) => Cart { n: 3 } -> ()`. What follows
/// `=>` is the first argument afterwards. A value of one of the crate's types is an object.
fn call(subject: &Subject, text: &str, start: u64) -> Call {
    let (text, result) = text.split_once(" -> ").unwrap_or((text, "()"));
    let (text, after) = text
        .split_once(" => ")
        .map_or((text, None), |(text, after)| (text, Some(after)));
    let (id, args) = text.split_once('(').unwrap();
    let function = subject.function(id).unwrap();
    let type_name = |ty: &Ty| ty.to_string().replace("crate::", "shop::");
    let observed = |ty: &Ty, view: Value| {
        let value = match subject.index.type_def(ty.peeled()) {
            Some(_) => Value::Object(Box::new(selftest::value::Object {
                type_name: type_name(ty.peeled()),
                address: 4096,
                print: Vec::new(),
                view,
                serialized: None,
            })),
            None => view,
        };
        match ty.is_ref() {
            true => Value::Ref {
                address: 4096,
                target: Box::new(value),
            },
            false => value,
        }
    };
    let args = Value::from_debug(&format!("[{}]", args.strip_suffix(')').unwrap()));
    let params = || function.params.iter();
    let site = Site {
        package: "shop".into(),
        module: "shop".into(),
        file: "lib.rs".into(),
        line: function.line as u32,
        owner: id.split_once("::").map(|(owner, _)| owner.to_owned()),
        trait_name: None,
        is_external: false,
        function: function.name.clone(),
    };
    Call {
        signature: Arc::new(Signature {
            site,
            self_type: function.self_ty.as_ref().map(type_name),
            generics: Vec::new(),
            params: params()
                .map(|param| (param.name.clone(), type_name(&param.ty)))
                .collect(),
            result: type_name(&function.result),
        }),
        start,
        end: start + 1,
        parent: None,
        thread: 1,
        args: params()
            .zip(args.children())
            .map(|(param, arg)| observed(&param.ty, arg.clone()))
            .collect(),
        after: Vec::from_iter(after.map(|after| {
            (
                0,
                observed(&function.params[0].ty, Value::from_debug(after)),
            )
        })),
        outcome: Outcome::Returned(observed(&function.result, Value::from_debug(result))),
        truncated: false,
    }
}

fn rebuilt(subject: &Subject, calls: &[&str]) -> Vec<Candidate> {
    let literals = BTreeSet::new();
    let mut rebuilder = Rebuilder::new(subject, &literals, true);
    for (start, text) in (1..).step_by(2).zip(calls) {
        rebuilder.feed(call(subject, text, start), None, true);
    }
    rebuilder.end_process(true);
    rebuilder.take()
}

/// It counts branches, and knows no models.
fn with_scorer<T>(subject: &Subject, executor: &mut Fake, work: impl FnOnce(Scorer) -> T) -> T {
    let literals = BTreeSet::new();
    let models = &mut Models::new(subject, &literals, std::iter::empty());
    work(Scorer {
        executor,
        models,
        counts_branches: true,
        judge: None,
    })
}

/// Paths are shortened, as if the test had imported them.
fn shown<'c>(cases: impl IntoIterator<Item = &'c Case>) -> Vec<String> {
    cases
        .into_iter()
        .map(|case| shown_calls(case).join(" "))
        .collect()
}
