//! The pieces of plain data in a case, which the probe takes at run time.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Expr, Part, helpers};
use selftest_cases::emit::literal::conform;

const LARGEST_SIZE: i128 = 1_100;

/// Text that the test itself parses is no input of the service, and a recorded answer is not ours to change.
fn is_closed(expr: &Expr) -> bool {
    matches!(expr, Expr::Form(form) if form.rust == helpers::FIELD || form.applies(&["parse"]))
}

fn gather<'e>(expr: &'e Expr, found: &mut Vec<(&'e Ty, &'e Value)>) {
    match expr {
        Expr::Data { value, ty, .. } => found.push((ty, value)),
        Expr::Form(form) if !is_closed(expr) => form.args.iter().for_each(|arg| gather(arg, found)),
        _ => {}
    }
}

pub fn leaves(case: &Case) -> Vec<(&Ty, &Value)> {
    let mut found = Vec::new();
    let open = case.steps.iter().filter(|step| step.part != Part::Outside);
    open.for_each(|step| gather(&step.expr, &mut found));
    found
}

fn leaf_mut(case: &mut Case, mut position: usize) -> Option<&mut Expr> {
    fn visit<'e>(expr: &'e mut Expr, position: &mut usize) -> Option<&'e mut Expr> {
        let is_closed = is_closed(expr);
        match expr {
            Expr::Data { .. } if *position == 0 => Some(expr),
            Expr::Data { .. } => {
                *position -= 1;
                None
            }
            Expr::Form(form) if !is_closed => {
                form.args.iter_mut().find_map(|arg| visit(arg, position))
            }
            _ => None,
        }
    }
    let mut open = case
        .steps
        .iter_mut()
        .filter(|step| step.part != Part::Outside);
    open.find_map(|step| visit(&mut step.expr, &mut position))
}

/// Returns whether the value fits the leaf at that position, which it then replaces.
pub fn set(case: &mut Case, position: usize, new: &Value) -> bool {
    let Some(Expr::Data { value, ty, .. }) = leaf_mut(case, position) else {
        return false;
    };
    conform(ty, new).map(|new| *value = new).is_some()
}

/// Puts any expression in the place of the leaf at that position.
pub fn replace(case: &mut Case, position: usize, new: Expr) {
    if let Some(leaf) = leaf_mut(case, position) {
        *leaf = new;
    }
}

pub fn with(case: &Case, position: usize, new: &Value) -> Option<Case> {
    let mut changed = case.clone();
    set(&mut changed, position, new).then_some(changed)
}

/// Whether a size in its set-up is so large that every case made from it would be slow.
pub fn is_bulky(case: &Case) -> bool {
    fn is_large(value: &Value) -> bool {
        matches!(value, Value::Int(number) if *number > LARGEST_SIZE)
            || value.children().any(is_large)
    }
    let mut found = Vec::new();
    let setup = case.steps.iter().filter(|step| step.part == Part::Setup);
    setup.for_each(|step| gather(&step.expr, &mut found));
    found
        .into_iter()
        .any(|(ty, value)| ty.any(&|part| part.is("usize")) && is_large(value))
}

/// About how hard a case is to read.
pub fn size(case: &Case) -> usize {
    fn of(value: &Value) -> usize {
        match value {
            Value::Str(text) => 1 + text.len(),
            Value::Int(number) => 1 + number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize,
            Value::Float(bits) if (f64::from_bits(*bits) * 4.0).fract() == 0.0 => 3,
            Value::Float(_) => 8,
            other => 1 + other.children().map(|part| 1 + of(part)).sum::<usize>(),
        }
    }
    let nodes = case.steps.iter().flat_map(|step| step.expr.nodes());
    let data = nodes.map(|node| node.value().map_or(6, of));
    10 * case.steps.len() + data.sum::<usize>()
}
