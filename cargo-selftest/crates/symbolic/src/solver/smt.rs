//! A formula in SMT-LIB, over bit-vectors and floats. The variables are `v0`, `v1`, ….

use selftest_source::term::{Op, Sort};

use super::formula::{Formula, Gate};

/// About how many Boolean gates z3 makes of the formula.
pub fn size(formula: &Formula) -> usize {
    formula.gates.iter().map(|gate| weight(formula, gate)).sum()
}

pub fn script(formula: &Formula) -> String {
    let mut script = String::new();
    for (at, variable) in formula.variables.iter().enumerate() {
        script += &format!(
            "(declare-const v{at} (_ BitVec {}))\n",
            variable.sort.width()
        );
    }
    script += "(assert ";
    let mut asserted = String::new();
    for (at, gate) in formula.gates.iter().enumerate() {
        script += &format!("(let ((t{at} {}))\n", expression(gate));
        if gate.is_asserted {
            asserted += &format!(" t{at}");
        }
    }
    format!(
        "{script}(and true{asserted}){}",
        ")".repeat(formula.size() + 1)
    )
}

fn weight(formula: &Formula, gate: &Gate) -> usize {
    let width = gate.operand.width() as usize;
    let has_constant = || {
        gate.args
            .iter()
            .any(|&arg| formula.gates[arg].op == Op::Constant)
    };
    match gate.op {
        Op::Mul | Op::MulOverflows if has_constant() => 16 * width,
        Op::Mul | Op::MulOverflows | Op::Div | Op::Rem | Op::Sqrt => 4 * width * width,
        _ if gate.operand.is_float() => 32 * width,
        _ => width,
    }
}

fn to_float(sort: Sort) -> &'static str {
    if sort.width() == 32 { "8 24" } else { "11 53" }
}

fn from_bits(sort: Sort, bits: String) -> String {
    match sort {
        Sort::Bool => format!("(= {bits} #b1)"),
        Sort::Float(_) => format!("((_ to_fp {}) {bits})", to_float(sort)),
        _ => bits,
    }
}

fn constant(sort: Sort, bits: u128) -> String {
    from_bits(sort, format!("(_ bv{bits} {})", sort.width()))
}

fn expression(gate: &Gate) -> String {
    let args: Vec<String> = gate.args.iter().map(|arg| format!("t{arg}")).collect();
    let (sort, all) = (gate.operand, args.join(" "));
    let signed = |signed, unsigned| if sort.is_signed() { signed } else { unsigned };
    let name = match (gate.op, sort) {
        (Op::Constant | Op::Sampled, _) => return constant(gate.sort, gate.bits),
        (Op::Variable, _) => return from_bits(gate.sort, format!("v{}", gate.args[0])),
        (Op::Labelled, _) => return all,
        (Op::Cast, _) => return cast(&all, sort, gate.sort),
        (Op::MulOverflows, Sort::Unsigned(_)) => return format!("(not (bvumul_noovfl {all}))"),
        (Op::AddOverflows, _) => return overflows("bvadd", &args, sort, 1),
        (Op::SubOverflows, _) => return overflows("bvsub", &args, sort, 1),
        (Op::MulOverflows, _) => return overflows("bvmul", &args, sort, sort.width()),
        (Op::Lt, Sort::Bool) => return format!("(and (not {}) {})", args[0], args[1]),
        (Op::Choose, _) => "ite",
        (Op::Le, Sort::Bool) => "=>",
        (Op::And, Sort::Bool) => "and",
        (Op::Or, Sort::Bool) => "or",
        (Op::Xor, Sort::Bool) => "xor",
        (Op::Not, Sort::Bool) => "not",
        (Op::Add, Sort::Float(_)) => "fp.add RNE",
        (Op::Sub, Sort::Float(_)) => "fp.sub RNE",
        (Op::Mul, Sort::Float(_)) => "fp.mul RNE",
        (Op::Div, Sort::Float(_)) => "fp.div RNE",
        (Op::Neg, Sort::Float(_)) => "fp.neg",
        (Op::Eq, Sort::Float(_)) => "fp.eq",
        (Op::Lt, Sort::Float(_)) => "fp.lt",
        (Op::Le, Sort::Float(_)) => "fp.leq",
        (Op::Abs, _) => "fp.abs",
        (Op::Sqrt, _) => "fp.sqrt RNE",
        (Op::Floor, _) => "fp.roundToIntegral RTN",
        (Op::Ceil, _) => "fp.roundToIntegral RTP",
        (Op::Round, _) => "fp.roundToIntegral RNA",
        (Op::Trunc, _) => "fp.roundToIntegral RTZ",
        (Op::IsSignNegative, _) => "fp.isNegative",
        (Op::Add, _) => "bvadd",
        (Op::Sub, _) => "bvsub",
        (Op::Mul, _) => "bvmul",
        (Op::Div, _) => signed("bvsdiv", "bvudiv"),
        (Op::Rem, _) => signed("bvsrem", "bvurem"),
        (Op::And, _) => "bvand",
        (Op::Or, _) => "bvor",
        (Op::Xor, _) => "bvxor",
        (Op::Shl, _) => "bvshl",
        (Op::Shr, _) => signed("bvashr", "bvlshr"),
        (Op::Not, _) => "bvnot",
        (Op::Neg, _) => "bvneg",
        (Op::Eq, _) => "=",
        (Op::Lt, _) => signed("bvslt", "bvult"),
        (Op::Le, _) => signed("bvsle", "bvule"),
    };
    format!("({name} {all})")
}

fn extended(term: &str, sort: Sort, by: u32) -> String {
    format!(
        "((_ {}_extend {by}) {term})",
        if sort.is_signed() { "sign" } else { "zero" }
    )
}

/// The wrapped result differs from the one that has room.
fn overflows(name: &str, args: &[String], sort: Sort, room: u32) -> String {
    let [left, right] = [0, 1].map(|at| extended(&args[at], sort, room));
    let low = format!("((_ extract {} 0) exact)", sort.width() - 1);
    format!(
        "(let ((exact ({name} {left} {right}))) (distinct exact {}))",
        extended(&low, sort, room)
    )
}

fn cast(term: &str, from: Sort, to: Sort) -> String {
    match (from, to) {
        (Sort::Bool, _) => cast(&format!("(ite {term} #x01 #x00)"), Sort::U8, to),
        (Sort::Float(_) | Sort::Signed(_), Sort::Float(_)) => {
            format!("((_ to_fp {}) RNE {term})", to_float(to))
        }
        (_, Sort::Float(_)) => format!("((_ to_fp_unsigned {}) RNE {term})", to_float(to)),
        (Sort::Float(_), _) => {
            let limit = |value: f64| constant(from, from.float_bits(value));
            let (below, above) = (
                limit(to.extended(to.min()) as f64),
                limit(to.max() as f64 + 1.0),
            );
            let [zero, least, most] = [0, to.min(), to.max()].map(|bits| constant(to, bits));
            let exact = format!(
                "((_ fp.to_{}bv {}) RTZ {term})",
                if to.is_signed() { "s" } else { "u" },
                to.width()
            );
            format!(
                "(ite (fp.isNaN {term}) {zero} (ite (fp.leq {term} {below}) {least} (ite (fp.geq {term} {above}) {most} {exact})))"
            )
        }
        _ if to.width() <= from.width() => format!("((_ extract {} 0) {term})", to.width() - 1),
        _ => extended(term, from, to.width() - from.width()),
    }
}
