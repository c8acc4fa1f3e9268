//! An executor that asks a closure in place of compiled code.

use std::ops::RangeInclusive;

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expr};
use selftest_cases::executor::{Executor, Fault, Hit, Inputs, Request, Run, Seen, Shown, SiteId};

/// One call of a service.
pub struct Invocation<'i> {
    args: &'i [Value],
    variation: u32,
    edges: Vec<SiteId>,
    operands: Vec<(u64, u64)>,
    inputs: Inputs,
}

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
    fn run_in(&self, case: &Case, variation: u32) -> Run {
        let mut run = Run::default();
        for step in &case.steps {
            let mut hits = Vec::new();
            match self.evaluate(case, &step.expr, variation, &mut run, &mut hits) {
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
        variation: u32,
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
            .map(|arg| self.evaluate(case, arg, variation, run, hits));
        let args = args.collect::<std::result::Result<Vec<_>, _>>()?;
        let mut call = Invocation {
            args: &args,
            variation,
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

    fn compile_error(&self, _: &Case) -> Option<String> {
        None
    }

    fn novelty(&self, _: &Case) -> usize {
        0
    }

    fn run(&mut self, case: &Case, _: Request) -> Result<Run> {
        Ok(self.run_in(case, 0))
    }

    fn run_together(&mut self, cases: &[&Case], _: Request) -> Result<Option<Vec<Run>>> {
        Ok(Some(
            cases.iter().map(|case| self.run_in(case, 0)).collect(),
        ))
    }

    fn vary(&mut self, case: &Case, variations: RangeInclusive<u32>, _: Shown) -> Result<Vec<Run>> {
        Ok(variations
            .map(|variation| self.run_in(case, variation))
            .collect())
    }

    fn has_crashed(&self, _: &str) -> bool {
        false
    }

    fn function_at(&self, _: SiteId) -> Option<&str> {
        None
    }
}
