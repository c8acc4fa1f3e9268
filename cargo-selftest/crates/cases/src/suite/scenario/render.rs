//! Scenarios as Rust. They are laid out here, since rustfmt leaves a chain with a long text as it is.

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::text::is_unprintable;
use selftest_runner::json::Json;

use super::helpers::Helpers;
use super::links::{Link, as_bytes, link, unchain};
use crate::case::{Case, Expect, Expr, Part, Step, print};

const WIDTH: usize = 84;
/// A step of the set-up that is longer, and that several tests have, becomes a function.
const LONGEST_REPEATED: usize = 100;

/// A statement, or the start of one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    root: String,
    calls: Vec<String>,
    /// It comes before the request that the test is about.
    is_setup: bool,
}

impl Chain {
    fn code(&self) -> String {
        let line = format!("{}{}", self.root, self.calls.concat());
        match line.len() <= WIDTH && !line.contains('\n') {
            true => line,
            false => format!("{}\n{}", self.root, self.calls.join("\n")).replace('\n', "\n    "),
        }
    }
}

fn quoted(text: &str) -> String {
    let is_raw = text.contains('"') && !text.contains("\"#") && !text.contains(is_unprintable);
    if is_raw {
        format!("r#\"{text}\"#")
    } else {
        format!("{text:?}")
    }
}

/// With `is_json`, the layout of the text makes no difference to the runner.
fn literal(value: &Value, is_json: bool) -> String {
    match value {
        Value::Str(text) => match Json::parse(text)
            .filter(|_| is_json)
            .map(|json| json.to_string())
        {
            Some(json)
                if json.lines().all(|line| !line.contains(is_unprintable))
                    && json.contains('"')
                    && !json.contains("\"#") =>
            {
                format!("r#\"{json}\"#")
            }
            _ if text.trim_end_matches('\n').contains('\n') && text.len() > WIDTH / 2 => {
                let lines = text
                    .split_inclusive('\n')
                    .map(|line| format!("    {},\n", quoted(line)));
                format!("concat!(\n{})", String::from_iter(lines))
            }
            _ => quoted(text),
        },
        Value::Seq(items) => match as_bytes(value).filter(|bytes| !bytes.is_empty()) {
            Some(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            None => format!(
                "&[{}]",
                items.iter().map(|item| literal(item, false)).join(", ")
            ),
        },
        other => other.to_string(),
    }
}

fn call(Link { method, args }: &Link, last: Option<String>) -> String {
    let args = args.iter().map(|arg| literal(arg, false));
    match args.chain(last).join(", ") {
        json if json.starts_with("r#") && json.contains('\n') => {
            format!(".{method}(\n    {},\n)", json.replace('\n', "\n    "))
        }
        args => format!(".{method}({args})"),
    }
}

fn checks(observers: &[Step]) -> Vec<String> {
    let is_json = observers.iter().any(|step| {
        let expected = step.expect.as_ref().and_then(Expect::exact_value);
        step.literals()
            .any(|name| *name == Value::Str("content-type".to_owned()))
            && expected.is_some_and(|kind| kind.to_string().contains("json"))
    });
    let each = observers.iter().filter_map(|step| {
        let Some(Expect::Equals {
            value,
            literal: included,
        }) = &step.expect
        else {
            return None;
        };
        let (_, mut links) = unchain(&step.expr);
        let look = links.pop()?;
        let expected = match included {
            Some(included) => print::expression(included, &mut |_, _| String::new()),
            None => literal(value, is_json && look.method == "body"),
        };
        links.extend(step.is_rejected.then(|| link("anything_but", [])));
        Some(links.iter().map(|it| call(it, None)).join("") + &call(&look, Some(expected)))
    });
    each.collect()
}

/// The program up to its start, and then each turn with its checks.
fn chains(case: &Case) -> Vec<Chain> {
    let turns = case.steps.chunk_by(|_, next| next.part == Part::Observer);
    let each = turns.map(|steps| {
        let is_setup = steps[0].id < case.steps[case.target()].id;
        let (root, links) = unchain(&steps[0].expr);
        let (keeps, links): (Vec<_>, Vec<_>) =
            links.iter().partition(|it| it.method.starts_with("keep"));
        let calls = |links: Vec<&Link>| Vec::from_iter(links.into_iter().map(|it| call(it, None)));
        let root = match root {
            Expr::Var(..) => "server".to_owned(),
            program => print::expression(program, &mut |_, _| String::new()),
        };
        Chain {
            root,
            calls: [calls(links), checks(&steps[1..]), calls(keeps)].concat(),
            is_setup,
        }
    });
    each.collect()
}

fn statement(chain: &Chain) -> String {
    let starts_server = chain.calls.last().is_some_and(|call| call == ".serve()");
    format!(
        "{}{};",
        if starts_server { "let server = " } else { "" },
        chain.code()
    )
}

pub fn statements(case: &Case) -> Vec<String> {
    chains(case).iter().map(statement).collect()
}

/// A file's imports and functions, and the body of each case.
pub fn bodies(cases: &[&Case]) -> (String, Vec<String>) {
    let mut all = Vec::from_iter(cases.iter().map(|case| chains(case)));
    let (mut functions, mut names) = (BTreeMap::<String, String>::new(), vec!["program"]);
    let starts = Vec::from_iter(all.iter().map(|chains| &chains[0]));
    let is_shared = |call: &&String| {
        !call.starts_with(".serve(")
            && !call.starts_with(".run(")
            && starts.iter().all(|it| it.calls.contains(call))
    };
    let shared = Vec::from_iter(starts[0].calls.iter().take_while(is_shared).cloned());
    if starts.len() > 1 && !shared.is_empty() {
        let app = Chain {
            root: starts[0].root.clone(),
            calls: shared.clone(),
            is_setup: true,
        };
        functions.insert(
            "app".to_owned(),
            format!(
                "fn app() -> Program {{\n    {}\n}}\n",
                app.code().replace('\n', "\n    ")
            ),
        );
        names.push("Program");
        for start in all.iter_mut().map(|chains| &mut chains[0]) {
            start.root = "app()".to_owned();
            start.calls.retain(|call| !shared.contains(call));
        }
    }
    let requests = all
        .iter()
        .flat_map(|chains| &chains[1..])
        .filter(|it| it.is_setup)
        .cloned()
        .sorted();
    let often = Vec::from_iter(
        requests
            .dedup_with_count()
            .sorted_by_key(|(count, it)| (it.calls.len(), usize::MAX - count)),
    );
    let (mut called, mut helpers) = (BTreeMap::new(), Helpers::default());
    for (_, chain) in often
        .into_iter()
        .filter(|(count, it)| *count > 1 && it.code().len() > LONGEST_REPEATED)
    {
        let name = helpers.name(&chain.calls);
        let body = statement(&chain).replace('\n', "\n    ");
        functions.insert(
            name.clone(),
            format!("fn {name}(server: &Server) {{\n    {body}\n}}\n"),
        );
        called.insert(chain, format!("{name}(&server);"));
    }
    names.extend((!called.is_empty()).then_some("Server"));
    let body = |chains: &Vec<Chain>| {
        let mut lines = chains
            .iter()
            .map(|it| called.get(it).cloned().unwrap_or_else(|| statement(it)));
        lines.join("\n").replace('\n', "\n    ")
    };
    let imports = format!("use {}::{{{}}};\n", super::RUNNER, names.join(", "));
    (
        [imports]
            .into_iter()
            .chain(functions.into_values())
            .join("\n"),
        all.iter().map(body).collect(),
    )
}
