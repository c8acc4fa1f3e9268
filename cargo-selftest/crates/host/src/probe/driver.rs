//! The generated half of the probe: one function for each shape of step.
//!
//! A shape is a step without its data, so one build serves every input that differs only in
//! literals, and every order of steps.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use fnv::FnvHashMap;
use itertools::Itertools;
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Scope, Step, helpers, print};
use selftest_cases::samples;
use selftest_cases::subject::Subject;
use selftest_cases::suite::STD_IN_NO_STD;
use selftest_source::tokio;
use selftest_synthesis::rebuild::START;

/// The name of the test that serves cases.
pub const ENTRY: &str = "selftest_probe_serves_cases";

#[derive(Clone)]
struct Shape {
    scope: Scope,
    body: String,
    /// Each build adds a module, so that rustc can reuse the earlier ones.
    batch: usize,
    error: Option<String>,
}

#[derive(Default)]
pub struct Driver {
    shapes: Vec<Shape>,
    /// The position of each shape, by its [`key`].
    known: FnvHashMap<u64, usize>,
    batch: usize,
    /// How many shapes the last build had.
    built: usize,
}

/// A source file, and the shape on each of its lines.
#[derive(Default)]
pub struct Source {
    pub text: String,
    pub shape_on_line: BTreeMap<usize, usize>,
}

fn body(case: &Case, step: &Step) -> String {
    let (mut body, mut holes) = (String::new(), 0);
    for path in step.expr.forms().filter_map(|form| form.uses.as_ref()) {
        write!(body, "use {path} as _; ").ok();
    }
    let mut expr = print::with_leaves(&step.expr, &mut |leaf| {
        holes += 1;
        let type_of = |id| {
            case.step(id)
                .map_or("_".to_owned(), |step| step.ty.to_string())
        };
        let (hole, is_place) = match leaf {
            Expr::Var(id, Access::Move) => (format!("h.take::<{}>()", type_of(*id)), false),
            Expr::Var(id, Access::Read) => (format!("&*h.place::<{}>()", type_of(*id)), true),
            Expr::Var(id, Access::Write) => (format!("h.place::<{}>()", type_of(*id)), true),
            Expr::Data { ty, .. } => (format!("h.data::<{ty}>()"), false),
            Expr::Form(_) => unreachable!("a form is not a leaf"),
        };
        write!(body, "let hole{holes} = {hole}; ").ok();
        if is_place {
            format!("(*hole{holes})")
        } else {
            format!("hole{holes}")
        }
    });
    if matches!(&step.expr, Expr::Form(form) if form.rust == START) {
        expr = format!("{{ let future: {} = {expr}; future }}", step.ty);
    }
    if step.part == Part::Outside {
        // A test has literals in the closure, and the probe its variables.
        expr = expr.replacen(", || ", ", move || ", 1);
    }
    let kept = format!("selftest_probe::keep!({expr})");
    let begun = if step.expr.awaits() {
        format!("Running(Box::pin(async move {{ {kept} }}))")
    } else {
        format!("Done({kept})")
    };
    format!("{body}selftest_probe::Begun::{begun}").replace('\n', " ")
}

/// A hash of all that [`body`] reads. Every run looks its steps up, and printing them would take longer than the run.
fn key(case: &Case, step: &Step) -> u64 {
    let mut hasher = DefaultHasher::new();
    let started = step.expr.is(START).then_some(&step.ty);
    (&case.scope, step.part == Part::Outside, started).hash(&mut hasher);
    step.expr.visit(&mut |node| match node {
        Expr::Var(id, access) => (0_u8, access, case.step(*id).map(|it| &it.ty)).hash(&mut hasher),
        Expr::Data { ty, .. } => (1_u8, ty).hash(&mut hasher),
        Expr::Form(form) => (2_u8, &form.rust, &form.uses, form.args.len()).hash(&mut hasher),
    });
    hasher.finish()
}

/// The steps of a case, and a look at each of its variables, which the oracle will start with.
fn with_looks(case: &Case) -> impl Iterator<Item = Cow<'_, Step>> {
    let is_variable = |step: &&Step| step.part == Part::Setup && case.is_used(step.id);
    let look = |step: &Step| {
        let read = Expr::Var(step.id, Access::Read).borrowed(false);
        Cow::Owned(Step::new(0, Part::Observer, read, Ty::unknown()))
    };
    let looks = case.steps.iter().filter(is_variable).map(look);
    case.steps.iter().map(Cow::Borrowed).chain(looks)
}

impl Driver {
    pub fn add(&mut self, case: &Case) {
        for step in with_looks(case) {
            self.known.entry(key(case, &step)).or_insert_with(|| {
                self.shapes.push(Shape {
                    scope: case.scope.clone(),
                    body: body(case, &step),
                    batch: self.batch,
                    error: None,
                });
                self.shapes.len() - 1
            });
        }
    }

    pub fn keep_only(&mut self, cases: &[&Case]) {
        let keys = (cases.iter()).flat_map(|case| with_looks(case).map(|step| key(case, &step)));
        let wanted: HashSet<u64> = keys.collect();
        for (_, position) in self.known.extract_if(|key, _| !wanted.contains(key)) {
            self.shapes[position].error = Some("it was retired".to_owned());
        }
    }

    /// How many shapes the case would add.
    pub fn novelty(&self, case: &Case) -> usize {
        let is_new = |step: &&Step| !self.known.contains_key(&key(case, step));
        case.steps.iter().filter(is_new).count()
    }

    /// The step's place in the probe's table, or why it has none.
    pub fn lookup(&self, case: &Case, step: &Step) -> Result<usize, String> {
        match self.known.get(&key(case, step)) {
            Some(&position) if position < self.built => {
                let error = self.shapes[position].error.clone();
                error.map_or(Ok(position), Err)
            }
            _ => Err("the probe was not prepared for it".to_owned()),
        }
    }

    /// rustc's objection to one of the steps.
    pub fn compile_error(&self, case: &Case) -> Option<String> {
        let mut compiled = case.steps.iter().filter(|_| !case.is_scenario());
        compiled.find_map(|step| self.lookup(case, step).err())
    }

    /// Takes on the shapes that `other` has built since the last time, as a batch of its own.
    pub fn follow(&mut self, other: &Driver) {
        let added = other.shapes[self.shapes.len()..other.built].iter();
        let batch = self.batch;
        self.shapes.extend(added.map(|shape| Shape {
            batch,
            ..shape.clone()
        }));
        self.known.clone_from(&other.known);
    }

    pub fn needs_build(&self) -> bool {
        self.built < self.shapes.len()
    }

    pub fn mark_built(&mut self) {
        (self.built, self.batch) = (self.shapes.len(), self.batch + 1);
    }

    /// Leaves the shape out from now on. Returns whether that is news.
    pub fn reject(&mut self, shape: usize, error: &str) -> bool {
        let slot = &mut self.shapes[shape].error;
        let is_news = slot.is_none();
        slot.get_or_insert_with(|| error.to_owned());
        is_news
    }

    pub fn reject_all(&mut self, error: &str) {
        (0..self.shapes.len()).for_each(|shape| _ = self.reject(shape, error));
        self.mark_built();
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    /// The positions of the shapes from `start` on that are not left out.
    pub fn live_from(&self, start: usize) -> Vec<usize> {
        (start..self.shapes.len())
            .filter(|at| self.shapes[*at].error.is_none())
            .collect()
    }

    pub fn mentions(&self, positions: &[usize], code: &str) -> bool {
        positions
            .iter()
            .any(|at| self.shapes[*at].body.contains(code))
    }

    /// One file for each of the `scopes` inside the crate. The first also holds the entry point.
    pub fn sources(
        &self,
        subject: &Subject,
        policy: Option<&[u8]>,
        scopes: &[&Scope],
    ) -> Vec<Source> {
        let source = |(number, scope): (usize, &&Scope)| {
            let own = Vec::from_iter(
                self.live_from(0)
                    .into_iter()
                    .filter(|at| self.shapes[*at].scope == **scope),
            );
            let code = own.iter().map(|at| &self.shapes[*at].body).join("\n");
            let samples = subject
                .serde_derives
                .and_then(|derives| samples::module_for(&code, derives));
            let start = subject
                .index
                .no_std
                .then_some(STD_IN_NO_STD)
                .into_iter()
                .chain(samples.as_deref());
            self.source(subject, &start.collect::<String>(), &own, number)
        };
        let mut sources = Vec::from_iter(scopes.iter().enumerate().map(source));
        if let Some(first) = sources.first_mut() {
            first.text += &self.entry(subject, policy, scopes.len());
        }
        sources
    }

    /// The test that serves the shapes of so many sources. With the recorder's `policy`, it can trace calls.
    pub fn entry(&self, subject: &Subject, policy: Option<&[u8]>, sources: usize) -> String {
        let executor = match subject.has_tokio {
            true => format!("Some(|case| {}.block_on(case))", tokio::RUNTIME),
            false => "None".to_owned(),
        };
        let hooks = policy.map_or("None".to_owned(), |policy| {
            format!("Some(selftest_probe::Hooks {{ tap: |on, values| selftest::__private::tap(b\"{}\", on, values), isolate: selftest::__private::isolate }})", policy.escape_ascii())
        });
        // Private modules cannot see each other, so the sources meet by symbol name.
        format!(
            "unsafe extern \"Rust\" {{ {} }}\n#[test]\nfn {ENTRY}() {{ let absent: selftest_probe::Shape = |_| loop {{}}; let mut table = vec![absent; {}]; unsafe {{ {} }} selftest_probe::serve(&table, {executor}, {hooks}); }}\n",
            (0..sources)
                .map(|number| format!(
                    "fn selftest_shapes_{number}(table: &mut [selftest_probe::Shape]);"
                ))
                .join(" "),
            self.shapes.len(),
            (0..sources)
                .map(|number| format!("selftest_shapes_{number}(&mut table);"))
                .join(" "),
        )
    }

    /// The shapes at these positions, after the items in `start`.
    pub fn source(
        &self,
        subject: &Subject,
        start: &str,
        positions: &[usize],
        number: usize,
    ) -> Source {
        // Those that name axum or are `async` must not fail the probe of a crate that has no use for them.
        let is_usable = |call: &str| match call {
            helpers::PANICS | helpers::PANICS_ASYNC => false,
            helpers::LATER => self.mentions(positions, "after_a_pause("),
            helpers::REPLY => {
                subject.dependencies.contains("axum") && self.mentions(positions, "reply(")
            }
            _ => true,
        };
        let usable = helpers::ALL.into_iter().filter(|(call, _)| is_usable(call));
        let items = [start].into_iter().chain(usable.map(|(_, source)| source));
        let mut lines = Vec::from_iter(items.map(|item| item.replace('\n', " ")));
        let (mut source, mut entries) = (Source::default(), String::new());
        for (batch, own) in &positions.iter().chunk_by(|at| self.shapes[**at].batch) {
            lines.push(format!("mod batch{batch} {{ use super::*;"));
            for &position in own {
                let body = match &self.shapes[position] {
                    Shape {
                        scope: None, body, ..
                    } => selftest_cases::suite::from_outside(body, &subject.index.crate_name),
                    shape => shape.body.clone(),
                };
                lines.push(format!("pub fn shape{position}(h: &mut selftest_probe::Holes) -> selftest_probe::Begun {{ {body} }}"));
                source.shape_on_line.insert(lines.len(), position);
                write!(
                    entries,
                    "table[{position}] = self::batch{batch}::shape{position}; "
                )
                .ok();
            }
            lines.push("}".to_owned());
        }
        lines.push(format!("#[unsafe(export_name = \"selftest_shapes_{number}\")] pub fn fill(table: &mut [selftest_probe::Shape]) {{ {entries} }}\n"));
        source.text = lines.join("\n");
        source
    }
}
