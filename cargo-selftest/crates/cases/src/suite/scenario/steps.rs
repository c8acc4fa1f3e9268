//! A scenario as the steps of a case, and back.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_runner::json::Json;
use selftest_runner::{Content, Keep, Launch, Look, Request, Stub};

use super::links::{Link, as_bytes, as_text, bytes, chain, link, text, unchain};
use super::{Check, Played, Scenario, Turn};
use crate::case::{Access, Case, Expect, Expr, Part, Step};
use crate::executor::{Fault, Run, Seen};

const PROGRAM: &str = "program!($0)";
const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
const JSON: (&str, &str) = ("content-type", "application/json");

fn launch_links(launch: &Launch) -> Vec<Link> {
    let one = |method, value: &String| link(method, [text(value)]);
    let mut links = Vec::from_iter(
        launch
            .env
            .iter()
            .map(|(name, value)| link("env", [text(name), text(value)])),
    );
    links.extend(launch.migrations.iter().map(|path| one("migrations", path)));
    links.extend(
        launch
            .postgres_from
            .iter()
            .map(|name| one("postgres_from", name)),
    );
    links.extend(launch.servers.iter().map(|address| one("allow", address)));
    links.extend(
        (launch.listener > 0).then(|| link("listener", [Value::Int(launch.listener as i128)])),
    );
    links.extend(launch.is_answered.then(|| link("recorded_answers", [])));
    let args = Value::Seq(launch.args.iter().map(|arg| text(arg)).collect());
    links.extend((!launch.args.is_empty()).then(|| link("args", [args])));
    links.extend(launch.files.iter().map(|(name, content)| match content {
        Content::Bytes(content) => link("file", [text(name), bytes(content)]),
        Content::Copy(from) => link("copy", [text(name), text(from)]),
        Content::Directory => one("directory", name),
        Content::Sqlite => one("sqlite", name),
    }));
    links.extend((!launch.stdin.is_empty()).then(|| link("stdin", [bytes(&launch.stdin)])));
    let stub = |it: &Stub| {
        link(
            "stub",
            [text(&it.call), Value::Int(it.status.into()), text(&it.body)],
        )
    };
    links.extend(launch.stubs.iter().map(stub));

    links
}

fn launch_of(links: &[Link]) -> Option<Launch> {
    let mut launch = Launch::default();
    for Link { method, args } in links {
        let (arg, content) = (
            |at: usize| as_text(args.get(at)?),
            |at: usize| as_bytes(args.get(at)?),
        );
        match &**method {
            "env" => launch.env.push((arg(0)?, arg(1)?)),
            "migrations" => launch.migrations = Some(arg(0)?),
            "postgres_from" => launch.postgres_from = Some(arg(0)?),
            "allow" => launch.servers.push(arg(0)?),
            "listener" => launch.listener = arg(0)?.parse().ok()?,
            "args" => launch
                .args
                .extend(args.first()?.children().filter_map(as_text)),
            "file" => launch.files.push((arg(0)?, Content::Bytes(content(1)?))),
            "copy" => launch.files.push((arg(0)?, Content::Copy(arg(1)?))),
            "directory" => launch.files.push((arg(0)?, Content::Directory)),
            "sqlite" => launch.files.push((arg(0)?, Content::Sqlite)),
            "stdin" => launch.stdin = content(0)?,
            "stub" => launch.stubs.push(Stub {
                call: arg(0)?,
                status: arg(1)?.parse().ok()?,
                body: arg(2)?,
            }),
            "recorded_answers" => launch.is_answered = true,
            "serve" | "run" => {}
            _ => return None,
        }
    }
    Some(launch)
}

fn turn_links(request: &Request, keeps: &[(String, Keep)]) -> Vec<Link> {
    let (method, mut headers) = (request.method.to_lowercase(), request.headers.clone());
    let mut links = vec![match METHODS.contains(&&*method) {
        true => link(&method, [text(&request.target)]),
        false => link("request", [text(&request.method), text(&request.target)]),
    }];
    let is_json = str::from_utf8(&request.body)
        .ok()
        .and_then(Json::parse)
        .is_some();
    let is_json = is_json
        && headers
            .extract_if(.., |it| (&*it.0, &*it.1) == JSON)
            .count()
            > 0;
    links.extend(
        headers
            .iter()
            .map(|(name, value)| link("header", [text(name), text(value)])),
    );
    let body = link(
        if is_json { "json" } else { "body" },
        [bytes(&request.body)],
    );
    links.extend(
        (!request.body.is_empty())
            .then_some(body)
            .into_iter()
            .chain([link("send", [])]),
    );
    links.extend(keeps.iter().map(|(name, keep)| match keep {
        Keep::Field(pointer) => link("keep", [text(name), text(pointer)]),
        Keep::After(start) => link("keep_after", [text(name), text(start)]),
    }));
    links
}

fn turn_of(links: &[Link]) -> Option<Turn> {
    let (mut request, mut keeps) = (Request::default(), Vec::new());
    for Link { method, args } in links {
        let arg = |at: usize| as_text(args.get(at)?);
        match &**method {
            "request" => (request.method, request.target) = (arg(0)?, arg(1)?),
            "header" => request.headers.push((arg(0)?, arg(1)?)),
            "json" | "body" => {
                request
                    .headers
                    .extend((method == "json").then(|| (JSON.0.to_owned(), JSON.1.to_owned())));
                request.body = as_bytes(args.first()?)?;
            }
            "keep" => keeps.push((arg(0)?, Keep::Field(arg(1)?))),
            "keep_after" => keeps.push((arg(0)?, Keep::After(arg(1)?))),
            "send" => {}
            _ => {
                (request.method, request.target) = (
                    METHODS
                        .contains(&&**method)
                        .then(|| method.to_uppercase())?,
                    arg(0)?,
                )
            }
        }
    }
    Some(Turn {
        keeps,
        ..Turn::of(request)
    })
}

/// The looks that take no argument, by their methods.
const LOOKS: [(&str, Look); 6] = [
    ("status", Look::Status),
    ("body", Look::Body),
    ("calls", Look::Calls),
    ("stdout", Look::Stdout),
    ("stderr", Look::Stderr),
    ("changes", Look::Changes),
];

fn look_link(look: &Look) -> Link {
    match look {
        Look::Header(name) => link("header", [text(name)]),
        Look::File(name) => link("file", [text(name)]),
        _ => link(
            LOOKS.iter().find(|it| it.1 == *look).map_or("", |it| it.0),
            [],
        ),
    }
}

fn check_of(step: &Step) -> Option<Check> {
    let (_, links) = unchain(&step.expr);
    let Link { method, args } = links.last()?;
    let look = match &**method {
        "header" => Look::Header(as_text(args.first()?)?),
        "file" => Look::File(as_text(args.first()?)?),
        _ => LOOKS.iter().find(|it| it.0 == method)?.1.clone(),
    };
    let expected = step
        .expect
        .as_ref()
        .and_then(Expect::exact_value)
        .and_then(as_text);
    Some(Check {
        look,
        expected: expected.unwrap_or_default(),
        is_unordered: links.len() > 1,
    })
}

fn value_of(look: &Look, seen: String) -> Value {
    match seen.parse() {
        Ok(status) if *look == Look::Status => Value::Int(status),
        _ => Value::Str(seen),
    }
}

impl Case {
    pub fn is_scenario(&self) -> bool {
        self.steps
            .first()
            .is_some_and(|step| unchain(&step.expr).0.is(PROGRAM))
    }
}

impl Scenario {
    /// `service` is the endpoint that it is about, or the name of the command.
    pub fn to_case(&self, service: &str) -> Case {
        let mut steps: Vec<Step> = Vec::new();
        let mut push = |part, expr, ty: &str, expect| {
            let id = steps.len() as u32;
            steps.push(Step {
                expect,
                ..Step::new(id, part, expr, Ty::parse(ty))
            });
            Expr::Var(id, Access::Read)
        };
        let program = chain(
            Expr::text(&self.program).wrapped(PROGRAM),
            launch_links(&self.launch),
        );
        let start = match self.is_command() {
            true => program,
            false => push(
                Part::Setup,
                program.wrapped("$0.serve()"),
                "selftest_runner::Server",
                None,
            ),
        };
        for (position, turn) in self.turns.iter().enumerate() {
            let links = turn
                .request
                .as_ref()
                .map_or(vec![link("run", [])], |it| turn_links(it, &turn.keeps));
            let part = if position == self.target {
                Part::Target
            } else {
                Part::Setup
            };
            let answer = push(
                part,
                chain(start.clone(), links),
                "selftest_runner::Answer",
                None,
            );
            for Check {
                look,
                expected,
                is_unordered,
            } in &turn.checks
            {
                let links = is_unordered
                    .then(|| link("unordered", []))
                    .into_iter()
                    .chain([look_link(look)]);
                let ty = if *look == Look::Status { "i32" } else { "&str" };
                let expect = Expect::Equals {
                    value: value_of(look, expected.clone()),
                    literal: None,
                };
                push(
                    Part::Observer,
                    chain(answer.clone(), links.collect()),
                    ty,
                    Some(expect),
                );
            }
        }
        Case {
            service: service.to_owned(),
            steps,
            ..Case::default()
        }
    }

    /// `None` unless each step is one of the runner's calls.
    pub fn of_case(case: &Case) -> Option<Scenario> {
        let (root, links) = unchain(&case.steps.first()?.expr);
        let name = root
            .nodes()
            .into_iter()
            .find_map(Expr::value)
            .filter(|_| root.is(PROGRAM));
        let mut scenario = Scenario {
            program: as_text(name?)?,
            launch: launch_of(&links)?,
            ..Scenario::default()
        };
        scenario
            .turns
            .extend((links.last()?.method == "run").then(Turn::default));
        for step in &case.steps[1..] {
            match step.part {
                Part::Observer => scenario.turns.last_mut()?.checks.extend(check_of(step)),
                Part::Target => scenario.target = scenario.turns.len(),
                _ => {}
            }
            if step.part != Part::Observer {
                scenario.turns.push(turn_of(&unchain(&step.expr).1)?);
            }
        }
        Some(scenario)
    }
}

/// What each step of a scenario's case gave. A result that fits its pattern is that pattern.
pub fn run_of(case: &Case, played: &Played) -> Run {
    let (mut run, mut outcomes, mut outcome) = (Run::default(), played.outcomes.iter(), None);
    for step in &case.steps {
        if step.part != Part::Observer && !step.expr.is("$0.serve()") {
            outcome = outcomes.next();
            if outcome.is_none() {
                break;
            }
        }
        let check = check_of(step)
            .filter(|_| step.part == Part::Observer)
            .zip(outcome);
        let value = check
            .map(|(check, outcome)| value_of(&check.look, check.seen(outcome, &played.variables)));
        run.steps.push(Seen {
            has_debug: true,
            value,
            ..Seen::default()
        });
    }
    Run {
        fault: played.complaint().map(Fault::Program),
        ..run
    }
}
