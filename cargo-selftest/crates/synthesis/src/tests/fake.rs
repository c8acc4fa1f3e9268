//! An executor that asks a closure in place of compiled code.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expr};
use selftest_cases::executor::{
    Executor, Fault, Hit, Inputs, Reach, Reached, Request, Run, Runner, Seen, Shown, SiteId, Trials,
};
use selftest_cases::subject::Subject;
use selftest_source::mutants::{Mutant, MutantId, Schemata};

/// One call of a service.
pub struct Invocation<'i> {
    args: &'i [Value],
    variation: u32,
    edges: Vec<SiteId>,
    operands: Vec<(u64, u64)>,
    inputs: Inputs,
    mutant: Option<MutantId>,
    reached: &'i RefCell<Vec<Reached>>,
}

/// What a run is like.
#[derive(Default)]
struct Setting {
    variation: u32,
    mutant: Option<MutantId>,
    reached: RefCell<Vec<Reached>>,
}

/// What the mutants are seeded in.
pub const SOURCE: &str = "pub fn f(a: u8) { if a > 1 { g(2); } }
pub fn land(code: &str) { match code {
\"DE\" => {}
\"NL\" => {}
_ => {} } }";

/// The mutant that takes this keyword out of the `match` of [`SOURCE`].
pub fn arm(keyword: &str) -> Option<MutantId> {
    let is_it = |mutant: &Mutant| mutant.change.starts_with(&format!("`{keyword:?}`"));
    MUTANTS.iter().position(is_it).map(|at| at as MutantId)
}

/// The closure gives each its meaning.
static MUTANTS: LazyLock<Vec<Mutant>> = LazyLock::new(|| {
    let sources = [("lib.rs".into(), SOURCE.to_owned())].into();
    Schemata::new(&Subject::of_source(SOURCE).index, &sources).mutants
});

impl Invocation<'_> {
    pub fn int(&self, position: usize) -> i128 {
        match self.args[position] {
            Value::Int(number) => number,
            ref other => panic!("{other} is no integer"),
        }
    }

    /// Takes one of the two edges of the branch with this number.
    pub fn branch(&mut self, number: SiteId, condition: bool) -> bool {
        self.edges.push(2 * number + SiteId::from(condition));
        condition
    }

    /// The same, and tells the search what was compared.
    pub fn equals(&mut self, number: SiteId, one: i128, other: i128) -> bool {
        self.operands.push((one as u64, other as u64));
        self.branch(number, one == other)
    }

    /// Whether this mutant is on. `sides` are what the code compares there.
    pub fn is_mutated(&self, mutant: MutantId, sides: Option<(f64, f64)>) -> bool {
        self.reached.borrow_mut().push(Reached {
            mutant,
            may_differ: true,
            sides,
        });
        self.mutant == Some(mutant)
    }

    pub fn float(&self, position: usize) -> f64 {
        match self.args[position] {
            Value::Float(bits) => f64::from_bits(bits),
            ref other => panic!("{other} is no float"),
        }
    }

    pub fn text(&self, position: usize) -> &str {
        match &self.args[position] {
            Value::Str(text) => text,
            other => panic!("{other} is no text"),
        }
    }

    /// It is 0 unless the run is a variation.
    pub fn clock(&mut self) -> u32 {
        self.inputs = Inputs::WALL_CLOCK;
        self.variation
    }
}

/// The result as `Debug` prints it, or the message of a panic.
pub type Returned = std::result::Result<String, &'static str>;

/// It knows calls of services and plain data. Any other step does not compile.
pub struct Fake(pub fn(&mut Invocation) -> Returned);

impl Fake {
    fn run_in(&self, case: &Case, setting: &Setting) -> Run {
        let mut run = Run::default();
        for step in &case.steps {
            let mut hits = Vec::new();
            match self.evaluate(case, &step.expr, setting, &mut run, &mut hits) {
                Ok(value) => run.steps.push(Seen {
                    comparable: true,
                    has_debug: true,
                    ty: Some(step.ty.clone()),
                    variant: match &value {
                        Value::Record { name, .. } => name.clone(),
                        _ => String::new(),
                    },
                    value: Some(value),
                    hits,
                    ..Seen::default()
                }),
                Err(fault) => {
                    return Run {
                        fault: Some(fault),
                        ..run
                    };
                }
            }
        }
        run
    }

    fn evaluate(
        &self,
        case: &Case,
        expr: &Expr,
        setting: &Setting,
        run: &mut Run,
        hits: &mut Vec<Hit>,
    ) -> std::result::Result<Value, Fault> {
        let form = match expr {
            Expr::Data { value, .. } => return Ok(value.clone()),
            Expr::Var(id, _) => {
                let position = case.steps.iter().position(|step| step.id == *id);
                return position
                    .and_then(|at| run.steps[at].value.clone())
                    .ok_or(Fault::Misfit);
            }
            Expr::Form(form) => form,
        };
        if form.calls.is_none() {
            return Err(Fault::DoesNotCompile(form.rust.clone()));
        }
        let args = form
            .args
            .iter()
            .map(|arg| self.evaluate(case, arg, setting, run, hits));
        let args = args.collect::<std::result::Result<Vec<_>, _>>()?;
        let mut call = Invocation {
            args: &args,
            variation: setting.variation,
            mutant: setting.mutant,
            reached: &setting.reached,
            edges: Vec::new(),
            operands: Vec::new(),
            inputs: run.inputs,
        };
        let result = (self.0)(&mut call);
        hits.extend(call.edges.iter().map(|&site| Hit::Edge { site, count: 1 }));
        (run.operands, run.inputs) = (call.operands.into(), call.inputs);
        result
            .map(|text| Value::from_debug(&text))
            .map_err(|message| Fault::Panicked {
                message: message.to_owned(),
                origin: None,
                hits: hits.clone(),
            })
    }
}

impl Executor for Fake {
    fn prepare(&mut self, _: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        Ok(())
    }

    fn prepare_other_build(&mut self, _: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        Ok(())
    }

    fn prepare_mutants(&mut self) -> Result<()> {
        Ok(())
    }

    fn in_lanes(&mut self, count: usize, work: &(dyn Fn(usize, &mut dyn Runner) + Sync)) {
        selftest_base::parallel::map(0..count, |lane| work(lane, &mut Fake(self.0)));
    }
}

impl Runner for Fake {
    fn compile_error(&self, _: &Case) -> Option<String> {
        None
    }

    fn novelty(&self, _: &Case) -> usize {
        0
    }

    fn run(&mut self, case: &Case, _: Request) -> Result<Run> {
        Ok(self.run_in(case, &Setting::default()))
    }

    fn run_together(&mut self, cases: &[&Case], _: Request) -> Result<Option<Vec<Run>>> {
        Ok(Some(
            cases
                .iter()
                .map(|case| self.run_in(case, &Setting::default()))
                .collect(),
        ))
    }

    fn vary(&mut self, case: &Case, variations: RangeInclusive<u32>, _: Shown) -> Result<Vec<Run>> {
        Ok(variations
            .map(|variation| {
                self.run_in(
                    case,
                    &Setting {
                        variation,
                        ..Setting::default()
                    },
                )
            })
            .collect())
    }

    fn has_crashed(&self, _: &str) -> bool {
        false
    }

    fn function_at(&self, _: SiteId) -> Option<&str> {
        None
    }

    fn mutants(&self) -> &[Mutant] {
        &MUTANTS
    }

    fn reach(&mut self, case: &Case) -> Result<Reach> {
        let setting = Setting::default();
        Ok(Reach {
            run: self.run_in(case, &setting),
            mutants: setting.reached.into_inner(),
            work: 1,
        })
    }

    fn try_mutants(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials> {
        let with = |id| Setting {
            mutant: Some(id),
            ..Setting::default()
        };
        Ok(Trials {
            differing: mutants
                .iter()
                .map(|id| (*id, self.run_in(case, &with(*id))))
                .collect(),
            unsteady: Vec::new(),
        })
    }

    fn is_costly(&self, _: MutantId) -> bool {
        false
    }
}
